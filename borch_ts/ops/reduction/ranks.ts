/** Statistics that are read off the sorted values: medians, modes and quantiles. */

import { compute, type Operand, op, Position } from "../../dispatch";
import { isScalar } from "../../dtype";
import { RuntimeError } from "../../errors";
import { collapse, without, wrapDim } from "../../shape";
import type { Tensor } from "../../tensor";
import { checkSomethingToReduce, sendToIndex, shareAmongTies } from "./extremes";
import { sort } from "./sorting";
import { dropDims, reducedDims } from "./totals";

/** Gives the place in sorted order that is wanted of each row, with `dim` kept as size 1. */
type Chooser = (sorted: Tensor, dim: number) => Tensor;

function chooseInOrder(
  name: string,
  input: Tensor,
  dim: number,
  keepdim: boolean,
  choose: Chooser,
): Tensor[] {
  checkSomethingToReduce(name, input, [dim]);
  const ordered = sort(input, dim);
  if (input.rank === 0) return ordered;
  const dims = reducedDims(input, [dim]);
  const place = choose(ordered[0], dims[0]);
  return ordered.map((part) => dropDims(part.gather(dim, place), dims, keepdim));
}

/** NaN sorts last. A row that has any gives its first, unless they are to be skipped. */
function middle(skipNan: boolean): Chooser {
  return (sorted, dim) =>
    compute(
      `numbers = sum(!missing); ${skipNan ? "((numbers > 0 ? numbers : COUNT) - 1) / 2" : "numbers < COUNT ? numbers : (COUNT - 1) / 2"}`,
      { missing: sorted.isnan() },
      { dims: [dim], compute: "int32", into: "int64" },
    );
}

function middleOfAll(input: Tensor, skipNan: boolean): Tensor {
  if (input.count === 0) return compute("missing", { missing: NaN }, { compute: input.dtype });
  return chooseInOrder("median", input.reshape([-1]), 0, false, middle(skipNan))[0];
}

export const medianOfAll = op(
  "median(input: Tensor)",
  "The middle value, or the lower of the middle two.",
).primitive({
  forward: (input) => middleOfAll(input, false),
  saves: ["input", "result"],
  derivative: { input: (grad, { input, result }) => shareAmongTies(grad, input, result, null) },
});

export const median = op(
  "median(input: Tensor, dim: int, keepdim: bool = False) -> (values, indices)",
  "The middle value along `dim`, and where it is.",
).primitive({
  forward: (input, dim, keepdim) => chooseInOrder("median", input, dim, keepdim, middle(false)),
  gradFn: "MedianBackward1",
  saves: ["resultIndices"],
  derivative: { input: (grad, { input, results, dim }) => sendToIndex(grad, input, results[1], dim) },
});

export const nanmedianOfAll = op("nanmedian(input: Tensor)", "The median of all that is not NaN.").primitive({
  forward: (input) => middleOfAll(input, true),
  saves: ["input", "result"],
  derivative: { input: (grad, { input, result }) => shareAmongTies(grad, input, result, null) },
});

export const nanmedian = op(
  "nanmedian(input: Tensor, dim: int, keepdim: bool = False) -> (values, indices)",
  "The median along `dim` of all that is not NaN, and where it is.",
).primitive({
  forward: (input, dim, keepdim) => chooseInOrder("median", input, dim, keepdim, middle(true)),
  gradFn: "NanmedianBackward1",
  saves: ["resultIndices"],
  derivative: { input: (grad, { input, results, dim }) => sendToIndex(grad, input, results[1], dim) },
});

export const kthvalue = op(
  "kthvalue(input: Tensor, k: int, dim: int = -1, keepdim: bool = False) -> (values, indices)",
  "The `k`th smallest value along `dim`, counting from 1, and where it is.",
  { out: { sameDtype: true, apart: true } },
).primitive({
  forward(input, k, dim, keepdim) {
    const along = wrapDim(dim, input.rank);
    checkSomethingToReduce("kthvalue", input, [dim]);
    if (k < 1 || k > (input.shape[along] ?? 1)) {
      throw new RuntimeError(`kthvalue(): selected number k out of range for dimension ${along}`);
    }
    return chooseInOrder("kthvalue", input, dim, keepdim, ({ shape }) =>
      compute("k - 1", { k }, { shape: shape.with(along, 1), compute: "int64" }),
    );
  },
  saves: ["resultIndices"],
  derivative: { input: (grad, { input, results, dim }) => sendToIndex(grad, input, results[1], dim) },
});

/** The end of the first of the longest runs. */
function commonest(sorted: Tensor, dim: number): Tensor {
  const at = Position.along(sorted.shape, dim);
  const starts = compute(
    "changed ? at : 0",
    { at, changed: sorted.ne(sorted.roll(1, dim)) },
    { compute: "int32" },
  );
  return compute("at - start", { at, start: starts.cummax(dim)[0] }, { compute: "int32" }).argmax(dim, true);
}

export const mode = op(
  "mode(input: Tensor, dim: int = -1, keepdim: bool = False) -> (values, indices)",
  "The smallest of the commonest values along `dim`, and where it last occurs.",
).primitive({
  forward: (input, dim, keepdim) => chooseInOrder("mode", input, dim, keepdim, commonest),
  saves: ["resultIndices"],
  derivative: { input: (grad, { input, results, dim }) => sendToIndex(grad, input, results[1], dim) },
});

/** How each interpolation rounds a fractional place. Those that give none take from both neighbours. */
const ROUNDINGS: Record<string, "floor" | "ceil" | "round" | null> = {
  linear: null,
  lower: "floor",
  higher: "ceil",
  midpoint: null,
  nearest: "round",
};

function checkedFractions(name: string, { dtype, count }: Tensor, q: Operand, interpolation: string): Tensor {
  const refuse = (reason: string): Error => new RuntimeError(`${name}() ${reason}`);
  if (!(interpolation in ROUNDINGS)) {
    throw refuse(
      `interpolation must be one of linear, lower, higher, midpoint or nearest, but got ${interpolation}`,
    );
  }
  if (count === 0) throw refuse("input tensor must be non-empty");
  if (dtype !== "float32" && dtype !== "float64")
    throw refuse("input tensor must be either float or double dtype");
  if (isScalar(q)) {
    if (!(Number(q) >= 0 && Number(q) <= 1)) throw refuse(`q must be in the range [0, 1] but got ${q}`);
    return compute("q", { q }, { compute: dtype });
  }
  if (q.rank > 1) throw refuse("q must be a scalar or 1D tensor");
  if (q.dtype !== dtype) throw refuse("q tensor must be same dtype as the input tensor");
  const fault = (): Error => refuse("q values must be in the range [0, 1]");
  return q.where(compute("valid = q >= 0 && q <= 1; check(valid); valid", { q }, { into: "bool", fault }), 0);
}

function quantiles(
  name: "quantile" | "nanquantile",
  ...[input, q, dim, keepdim, interpolation]: [Tensor, Operand, number | null, boolean, string]
): Tensor {
  const fractions = checkedFractions(name, input, q, interpolation);
  const dims = reducedDims(input, dim === null ? null : [dim]);
  const [sorted] = sort(dim === null || input.rank === 0 ? input.reshape([-1]) : input.movedim(dim, -1));
  const last = sorted.shape[sorted.rank - 1] - 1;
  const missing = sorted.isnan().sum(-1, true);
  const places =
    name === "quantile"
      ? fractions.mul(last).where(missing.eq(0), last)
      : fractions.mul(missing.neg().add(last).clampMin(0));
  const take = (rounding: "floor" | "ceil" | "round"): Tensor =>
    sorted.gather(-1, places[rounding]().cast("int64"));
  const rounding = ROUNDINGS[interpolation];
  const found = rounding
    ? take(rounding)
    : take("floor").lerp(take("ceil"), interpolation === "linear" ? places.frac() : 0.5);
  const shape = keepdim ? collapse(input.shape, dims) : without(input.shape, dims);
  return found.movedim(-1, 0).reshape([...fractions.shape, ...shape]);
}

export const quantile = op(
  "quantile(input: Tensor, q: Operand, dim: int? = None, keepdim: bool = False, *, interpolation: str = 'linear')",
  "The values below which the fractions `q` of the elements lie.",
).composite((...args) => quantiles("quantile", ...args));

export const nanquantile = op(
  "nanquantile(input: Tensor, q: Operand, dim: int? = None, keepdim: bool = False, *, interpolation: str = 'linear')",
  "The quantiles of all that is not NaN.",
).composite((...args) => quantiles("nanquantile", ...args));
