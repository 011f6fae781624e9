/** Distances between all pairs of rows. */

import { compute, differentiable, op } from "../../dispatch";
import { float, isFloating, labelOf } from "../../dtype";
import { RuntimeError, ValueError } from "../../errors";
import { broadcastShapes } from "../../shape";
import type { Tensor } from "../../tensor";
import { batchedProduct, flipped } from "./matmul";

/** For each order, the distance and its derivative in `gap`, the difference of one coordinate. */
function formulasFor(p: number): { distance: string; slope: string } {
  if (p === 0) return { distance: "sum(gap != 0)", slope: "0 * gap" };
  if (p === 1) return { distance: "sum(abs(gap))", slope: "sign(gap)" };
  if (p === 2)
    return { distance: "sqrt(stored(sum(stored(gap * gap))))", slope: "(gap == 0 ? 0 : gap / result)" };
  if (p === Infinity) return { distance: "amax(abs(gap))", slope: "sign(gap) * (abs(gap) == result)" };
  return {
    distance: "pow(stored(sum(stored(pow(abs(gap), p)))), 1 / p)",
    slope: "(gap == 0 ? 0 : sign(gap) * pow(abs(gap) / result, p - 1))",
  };
}

export const pairDistances = op(
  "runtime.pairDistances(x1: Tensor, x2: Tensor, p: float)",
  "`cdist` coordinate by coordinate, for rows of one batch shape.",
).primitive({
  forward(x1, x2, p) {
    if (x1.shape.at(-1) === 0) return batchedProduct(x1, flipped(x2));
    const operands = { a: x1.unsqueeze(-2), b: x2.unsqueeze(-3), p: float(p) };
    return compute(`gap = a - b; ${formulasFor(p).distance}`, operands, { dims: [x1.rank] }).squeeze(-1);
  },
  gradFn: "CdistBackward0",
  saves: ["x1", "x2", "result"],
  backward(grad, { x1, x2, p, result }, needed) {
    const [a, b] = [x1.unsqueeze(-2), x2.unsqueeze(-3)];
    // Only a stored difference is rounded as the largest one was, and so can be compared with it.
    const sides = p === Infinity ? { a: a.sub(b), b: 0 } : { a, b };
    const operands = { ...sides, p: float(p), grad: grad.unsqueeze(-1), result: result.unsqueeze(-1) };
    const summedOver = (dim: number): Tensor =>
      differentiable(`gap = a - b; sum(grad * ${formulasFor(p).slope})`, operands, { dims: [dim] }).squeeze(
        dim,
      );
    return {
      x1: needed.x1 ? summedOver(x1.rank - 1) : null,
      x2: needed.x2 ? summedOver(x1.rank - 2).neg() : null,
    };
  },
});

export const euclideanDistances = op(
  "runtime.euclideanDistances(x1: Tensor, x2: Tensor)",
  "`cdist` by a matrix product: much faster for long rows, but less exact for near ones.",
).primitive({
  forward(x1, x2) {
    const squares = (x: Tensor): Tensor => compute("sum(x * x)", { x }, { dims: [x.rank - 1] });
    const operands = { a: squares(x1), b: flipped(squares(x2)), both: batchedProduct(x1, flipped(x2)) };
    return compute("sqrt(max(a + b - 2 * both, 0))", operands);
  },
  gradFn: "ViewBackward0",
  saves: ["x1", "x2", "result"],
  backward(grad, { x1, x2, result }, needed) {
    const ratio = differentiable("result == 0 ? 0 : grad / result", { grad, result });
    const pull = (weights: Tensor, own: Tensor, other: Tensor): Tensor =>
      own.mul(weights.sum(-1, true)).sub(batchedProduct(weights, other));
    return {
      x1: needed.x1 ? pull(ratio, x1, x2) : null,
      x2: needed.x2 ? pull(flipped(ratio), x2, x1) : null,
    };
  },
});

/** For each `compute_mode`, the most rows for which Euclidean distances are taken coordinate by coordinate. */
const MOST_DIRECT_ROWS: Record<string, number> = {
  use_mm_for_euclid_dist_if_necessary: 25,
  use_mm_for_euclid_dist: 0,
  donot_use_mm_for_euclid_dist: Infinity,
};

export const cdist = op(
  "torch.cdist(x1: Tensor, x2: Tensor, p: float = 2, compute_mode: str = 'use_mm_for_euclid_dist_if_necessary')",
  "The `p`-norm distance from each row of `x1` to each row of `x2`.",
).composite((x1, x2, p, mode) => {
  if (!(mode in MOST_DIRECT_ROWS)) throw new ValueError(`${mode} is not a valid value for compute_mode`);
  for (const [name, { rank, dtype }] of Object.entries({ X1: x1, X2: x2 })) {
    if (rank < 2) throw new RuntimeError(`cdist only supports at least 2D tensors, ${name} got: ${rank}D`);
    if (!isFloating(dtype))
      throw new RuntimeError(`cdist only supports floating-point dtypes, ${name} got: ${labelOf(dtype)}`);
  }
  const [[rows1, columns1], [rows2, columns2]] = [x1.shape.slice(-2), x2.shape.slice(-2)];
  if (columns1 !== columns2)
    throw new RuntimeError(`X1 and X2 must have the same number of columns. X1: ${columns1} X2: ${columns2}`);
  if (x1.dtype !== x2.dtype)
    throw new RuntimeError(`expected scalar type ${labelOf(x1.dtype)} but found ${labelOf(x2.dtype)}`);
  if (!(p >= 0)) throw new RuntimeError("cdist only supports non-negative p values");
  if (p === 2 && Math.max(rows1, rows2) > MOST_DIRECT_ROWS[mode]) return euclideanDistances(x1, x2);
  const batch = broadcastShapes(x1.shape.slice(0, -2), x2.shape.slice(0, -2));
  return pairDistances(x1.expand([...batch, rows1, columns1]), x2.expand([...batch, rows2, columns2]), p);
});
