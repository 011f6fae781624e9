/** Differences and integrals of sampled functions. */

import { type Operand, op } from "../../dispatch";
import { isScalar } from "../../dtype";
import { RuntimeError } from "../../errors";
import { range, wrapDim, wrapDims } from "../../shape";
import { Tensor } from "../../tensor";
import { cat } from "../structure/join";

/** All but the last along `dim`, and all but the first. */
function neighbours(input: Tensor, dim: number): Tensor[] {
  const length = input.shape[wrapDim(dim, input.rank)];
  return [0, Math.min(1, length)].map((start) => input.narrow(dim, start, Math.max(length - 1, 0)));
}

export const diff = op(
  "diff(input: Tensor, n: int = 1, dim: int = -1, prepend: Tensor? = None, append: Tensor? = None)",
  "The differences of neighbours along `dim`, taken `n` times.",
).composite((input, n, dim, prepend, append) => {
  if (input.rank === 0) throw new RuntimeError("diff expects input to be at least one-dimensional");
  if (n < 0) throw new RuntimeError(`order must be non-negative but got ${n}`);
  if (n === 0) return input.clone();
  let result = prepend || append ? cat([prepend ?? [], input, append ?? []].flat(), dim) : input;
  for (let i = 0; i < n; i++) {
    const [before, after] = neighbours(result, dim);
    result = result.dtype === "bool" ? after.ne(before) : after.sub(before);
  }
  return result;
});

/** A vector, shaped to lie along `dim` of a tensor of `rank` dimensions. */
function lyingAlong(vector: Tensor, dim: number, rank: number): Tensor {
  return vector.reshape(range(rank).map((at) => (at === wrapDim(dim, rank) ? vector.count : 1)));
}

function trapezia(y: Tensor, x: Tensor | null, dx: Operand | null, dim: number): Tensor {
  if (x && dx !== null) throw new RuntimeError("trapezoid: give either `x` or `dx`, not both");
  if (y.dtype === "bool" || x?.dtype === "bool") {
    throw new RuntimeError("trapezoid: received a bool input for `x` or `y`, but bool is not supported");
  }
  const along = wrapDim(dim, y.rank);
  if (x?.rank === 1 && x.count !== y.shape[along]) {
    throw new RuntimeError("trapezoid: There must be one `x` value for each sample point");
  }
  const padded = x?.reshape([...range(Math.max(y.rank - x.rank, 0)).fill(1), ...x.shape]);
  const widths = padded
    ? diff(x?.rank === 1 ? lyingAlong(padded, along, y.rank) : padded, 1, along)
    : (dx ?? 1);
  const [left, right] = neighbours(y, along);
  return left.add(right).mul(widths).div(2);
}

export const trapezoid = op(
  "torch.trapezoid(y: Tensor, x: Tensor? = None, *, dx: Scalar? = None, dim: int = -1)",
  "The integral along `dim` by the trapezoid rule, with samples at `x` or else `dx` apart.",
  { also: ["torch.trapz"] },
).composite((y, x, dx, dim) => trapezia(y, x, dx, dim).sum(wrapDim(dim, y.rank)));

export const cumulativeTrapezoid = op(
  "torch.cumulativeTrapezoid(y: Tensor, x: Tensor? = None, *, dx: Scalar? = None, dim: int = -1)",
  "The running value of `trapezoid`.",
).composite((y, x, dx, dim) => trapezia(y, x, dx, dim).cumsum(wrapDim(dim, y.rank)));

/** The slope at each sample of the parabola through it and its neighbours; at the ends, of a line if `order` is 1. */
function slopesAlong(input: Tensor, spacing: Operand, dim: number, order: number): Tensor {
  const length = input.shape[dim];
  if (length <= order)
    throw new RuntimeError("torch.gradient expected each dimension size to be at least edge_order+1");
  const steps =
    isScalar(spacing) || spacing.rank === 0 ? input.newOnes([length - 1]).mul(spacing) : diff(spacing);
  const widths = lyingAlong(steps, dim, input.rank);
  const chords = diff(input, 1, dim).div(widths);
  const [[before, after], [left, right]] = [neighbours(chords, dim), neighbours(widths, dim)];
  const bends = after.sub(before).div(left.add(right));
  const end = (at: number, direction: number): Tensor => {
    const [chord, width] = [chords.narrow(dim, at, 1), widths.narrow(dim, at, 1)];
    return order === 1 ? chord : chord.add(bends.narrow(dim, at, 1).mul(width), direction);
  };
  return cat([end(0, -1), before.add(bends.mul(left)), end(-1, 1)], dim);
}

export const gradient = op(
  "torch.gradient(input: Tensor, *, spacing: any = None, dim: int[]? = None, edge_order: int = 1) -> Tensor[]",
  "Estimates the derivative along each `dim`. `spacing` is a step, or a list of steps or of coordinates.",
).composite((input, spacing, dim, order) => {
  if (order !== 1 && order !== 2)
    throw new RuntimeError("torch.gradient only supports edge_order=1 and edge_order=2.");
  const dims = dim ? wrapDims(dim, input.rank) : range(input.rank);
  const spacings: unknown[] = Array.isArray(spacing) ? spacing : dims.map(() => spacing ?? 1);
  if (spacings.length !== dims.length || !spacings.every((one) => isScalar(one) || one instanceof Tensor)) {
    throw new RuntimeError(
      `torch.gradient expected spacing to be a scalar, or a list of ${dims.length} scalars or tensors`,
    );
  }
  return dims.map((at, i) => slopesAlong(input, spacings[i], at, order));
});
