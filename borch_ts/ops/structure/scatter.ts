/** Reading and writing along one dimension, at the places that an index tensor names. */

import { DTYPES, type DType, isIntegral, isScalar, labelOf, type Scalar } from "../../dtype";
import { IndexError, RuntimeError } from "../../errors";
import { broadcastShapes, range, type Shape, sameShape, showShape, wrapDim } from "../../shape";
import type { Tensor } from "../../tensor";
import { type Operand, op } from "../declare";
import { withRankAtLeast } from "./arrangement";
import { checkScalarFits } from "./copy";
import { filled } from "./creation";
import { checkedIndex, isIndexType, lookUp, putInto_ } from "./lookup";

/** The leading arguments of `lookUp` and `putInto_` after the table, and the dense side's shape. */
interface Places {
  at: [indices: Tensor[], dims: Shape, walk: Shape];
  shape: Shape;
}

const vector = (input: Tensor): Tensor => withRankAtLeast(input, 1);

function along(table: Tensor, dim: number, checked: Tensor, shape: Shape): Places {
  return { at: [[checked], [dim], range(table.rank).with(dim, -1)], shape };
}

/** For `gather` and `scatter`: an index for every element. */
function elementPlaces(name: string, table: Tensor, dim: number, given: Tensor): Places {
  const [at, index] = [wrapDim(dim, table.rank), vector(given)];
  if (!isIndexType(index)) throw new RuntimeError(`${name}(): Expected dtype int32/int64 for index`);
  if (index.rank !== table.rank) {
    const which = name === "gather" ? "input" : "self";
    throw new RuntimeError(`Index tensor must have the same number of dimensions as ${which} tensor`);
  }
  const odd = index.shape.findIndex((size, other) => other !== at && size > table.shape[other]);
  if (odd >= 0) {
    throw new RuntimeError(
      `${name === "gather" ? `Size does not match at dimension ${odd} expected` : "Expected"} index ` +
        `${showShape(index.shape)} to be no larger than self ${showShape(table.shape)} apart from dimension ${at}`,
    );
  }
  const size = table.shape[at];
  const fault = (value: number) =>
    new RuntimeError(`index ${value} is out of bounds for dimension ${at} with size ${size}`);
  return along(table, at, checkedIndex(index, size, "refuse", fault), index.shape);
}

/** For `index_select` and its kin: one index for each whole slice. */
function slicePlaces(name: string, table: Tensor, dim: number, index: Tensor): Places {
  const at = wrapDim(dim, table.rank);
  if (index.rank > 1) throw new IndexError(`${name}(): Index is supposed to be a vector`);
  if (!isIndexType(index)) throw new RuntimeError(`${name}(): Expected dtype int32 or int64 for index`);
  const size = table.shape[at];
  const fault = (value: number) =>
    new IndexError(
      name === "index_select" || name === "index_add_"
        ? "index out of range in self"
        : `index ${value} is out of bounds for dimension ${at} with size ${size}`,
    );
  const checked = checkedIndex(index, size, name === "index_fill_" ? "wrap" : "refuse", fault);
  const lined = checked.view(table.shape.map((_, other) => (other === at ? index.count : 1)));
  return along(table, at, lined, table.shape.with(at, index.count));
}

export const gather = op(
  "gather(input: Tensor, dim: int, index: Tensor, *, sparse_grad: bool = False)",
  "For each element of `index`, the element of `input` at that place along `dim`.",
).composite((input, dim, index) => {
  if (index.count === 0) return input.flatten().slice(0, 0, 0).view(index.shape).clone();
  const { at, shape } = elementPlaces("gather", vector(input), dim, index);
  const result = lookUp(vector(input), ...at, shape);
  return index.rank === 0 ? result.view([]) : result;
}, "GatherBackward0");

export const indexSelect = op(
  "indexSelect(input: Tensor, dim: int, index: Tensor)",
  "The slices along `dim` that `index` names.",
).composite((input, dim, index) => {
  const { at, shape } = slicePlaces("index_select", vector(input), dim, index);
  const result = lookUp(vector(input), ...at, shape);
  return input.rank === 0 ? result.view([]) : result;
}, "IndexSelectBackward0");

export const takeAlongDim = op(
  "takeAlongDim(input: Tensor, indices: Tensor, dim: int? = None)",
  "`gather`, with the other dimensions broadcast.",
).composite((input, indices, dim) => {
  if (dim === null) return gather(input.flatten(), 0, indices.flatten());
  if (input.rank !== indices.rank) {
    throw new RuntimeError(
      "torch.take_along_dim(): input and indices should have the same number of dimensions, but got " +
        `${input.rank} dimensions for input, and ${indices.rank} dimensions for indices`,
    );
  }
  if (!isIndexType(indices))
    throw new RuntimeError(
      `torch.take_along_dim(): dtype of indices should be Long but got ${labelOf(indices.dtype)}`,
    );
  const at = wrapDim(dim, input.rank);
  const shape = broadcastShapes(input.shape.with(at, 1), indices.shape.with(at, 1));
  const size = input.shape[at];
  const fault = (value: number) =>
    new RuntimeError(`index ${value} is out of bounds for dimension ${at} with size ${size}`);
  const wrapped = checkedIndex(indices, size, "wrap", fault);
  return gather(input.expand(shape.with(at, size)), at, wrapped.expand(shape.with(at, indices.shape[at])));
});

const COMBINERS: Record<string, string> = { prod: "multiply", amax: "max", amin: "min" };

export const reduceInto = op(
  "runtime.reduceInto(table: Tensor, indices: Tensor[], dims: int[], walk: int[], dense: Tensor, reduce: str)",
  "A copy of `table` with `dense` folded into the named elements, by `prod`, `amax` or `amin`.",
).primitive({
  forward: (table, indices, dims, walk, dense, reduce) =>
    putInto_(table.clone(), indices, dims, walk, dense, COMBINERS[reduce]),
  saves: ["table", "indices", "dense", "result"],
  backward(grad, { table, indices, dims, walk, dense, reduce, result }) {
    const at = [indices, dims, walk] as const;
    const pick = (whole: Tensor): Tensor => lookUp(whole, ...at, dense.shape);
    const count = (start: Tensor, marks: Tensor): Tensor =>
      putInto_(start.convert(grad.dtype), ...at, marks.cast(grad.dtype), "add");
    if (reduce !== "prod") {
      // Equal extremes share the gradient.
      const [kept, won] = [table.eq(result), dense.eq(pick(result))];
      const share = grad.div(count(kept, won));
      return { table: share.mul(kept), dense: pick(share).mul(won) };
    }
    const isZero = dense.eq(0);
    const nonzero = dense.maskedFill(isZero, 1);
    const noOtherZero = pick(count(grad.newZeros(table.shape), isZero)).eq(isZero);
    const others = pick(reduceInto(table, ...at, nonzero, "prod").mul(grad)).div(nonzero);
    return { table: reduceInto(grad, ...at, dense, "prod"), dense: others.mul(noOtherZero) };
  },
});

/** The value that changes nothing under `reduce`. */
function neutral(reduce: string, dtype: DType): Scalar {
  if (reduce !== "amax" && reduce !== "amin") return reduce === "prod" ? 1 : 0;
  if (!isIntegral(dtype)) return reduce === "amax" ? -Infinity : Infinity;
  if (dtype === "bool" || dtype === "uint8") return reduce === "amax" ? 0 : 255;
  const bound = 1n << BigInt(8 * DTYPES[dtype].bytes - 1);
  return reduce === "amax" ? -bound : bound - 1n;
}

/** A copy of `input` with `source` written or folded into it. */
function merged(
  input: Tensor,
  { at, shape }: Places,
  source: Operand,
  reduce: string,
  includeSelf = true,
): Tensor {
  const spread = (value: Scalar): Tensor => filled([], value, input.dtype).expand(shape);
  const dense = isScalar(source) ? spread(source) : source.expand(shape);
  let table = vector(input).clone("contiguous_format");
  if (!includeSelf) putInto_(table, ...at, spread(neutral(reduce, input.dtype)), "set");
  if (reduce in COMBINERS) table = reduceInto(table, ...at, dense, reduce);
  else putInto_(table, ...at, dense, reduce === "set" ? "set" : "add");
  if (reduce === "mean") {
    const counts = putInto_(filled(table.shape, Number(includeSelf), input.dtype), ...at, spread(1), "add");
    table = table.div(counts.maskedFill(counts.eq(0), 1), isIntegral(input.dtype) ? "floor" : null);
  }
  return input.rank === 0 ? table.view([]) : table;
}

function scattered(
  input: Tensor,
  dim: number,
  index: Tensor,
  source: Operand,
  reduce: string,
  includeSelf = true,
): Tensor {
  if (!isScalar(source) && source.dtype !== input.dtype)
    throw new RuntimeError("scatter(): Expected self.dtype to be equal to src.dtype");
  if (index.count === 0) return isScalar(source) ? input.clone() : untouched(input, source);
  const places = elementPlaces("scatter", vector(input), dim, index);
  if (isScalar(source)) return merged(input, places, source, reduce, includeSelf);
  const whole = vector(source);
  if (whole.rank !== places.shape.length)
    throw new RuntimeError("Index tensor must have the same number of dimensions as src tensor");
  if (places.shape.some((size, other) => size > whole.shape[other])) {
    throw new RuntimeError(
      `Expected index ${showShape(index.shape)} to be no larger than self ${showShape(input.shape)} apart from ` +
        `dimension ${wrapDim(dim, input.rank)} and to be no larger size than src ${showShape(source.shape)}`,
    );
  }
  const used = places.shape.reduce(
    (part, size, other) => (size === part.shape[other] ? part : part.narrow(other, 0, size)),
    whole,
  );
  return merged(input, places, used, reduce, includeSelf);
}

export const untouched = op(
  "runtime.untouched(input: Tensor, source: Tensor)",
  "A copy of `input` into which nothing of `source` was written, and whose graph still reaches both.",
).primitive({
  forward: (input) => input.clone(),
  derivative: { input: (grad) => grad, source: (grad, { source }) => grad.newZeros(source.shape) },
});

function legacyReduction(reduce: string | null): string {
  if (reduce === null) return "set";
  if (reduce === "add" || reduce === "multiply") return reduce === "add" ? "sum" : "prod";
  throw new RuntimeError("reduce argument must be either add or multiply.");
}

function checkedReduction(reduce: string, allowed: string[]): string {
  if (allowed.includes(reduce)) return reduce;
  const list = `${allowed.slice(0, -1).join(", ")} or ${allowed.at(-1)}`;
  throw new RuntimeError(`reduce argument must be either ${list}, got ${reduce}`);
}

export const scatter = op(
  "scatter[_](input: Tensor, dim: int, index: Tensor, src: Tensor, *, reduce: str? = None)",
  "Writes each element of `src` at the place along `dim` that `index` names.",
).composite(
  (input, dim, index, src, reduce) => scattered(input, dim, index, src, legacyReduction(reduce)),
  "ScatterBackward0",
);

export const scatterValue = op(
  "scatter[_](input: Tensor, dim: int, index: Tensor, value: Scalar, *, reduce: str? = None)",
  "Writes `value` at the places along `dim` that `index` names.",
).composite((input, dim, index, value, reduce) => {
  checkScalarFits(value, input.dtype);
  return scattered(input, dim, index, value, legacyReduction(reduce));
}, "ScatterBackward1");

export const scatterAdd = op(
  "scatterAdd[_](input: Tensor, dim: int, index: Tensor, src: Tensor)",
  "Adds each element of `src` at the place along `dim` that `index` names.",
).composite((input, dim, index, src) => scattered(input, dim, index, src, "sum"), "ScatterAddBackward0");

export const scatterReduce = op(
  "scatterReduce[_](input: Tensor, dim: int, index: Tensor, src: Tensor, reduce: str, *, include_self: bool = True)",
  "Folds each element of `src` into the place along `dim` that `index` names.",
).composite((input, dim, index, src, reduce, includeSelf) => {
  const reduction = checkedReduction(reduce, ["sum", "prod", "mean", "amax", "amin"]);
  return scattered(input, dim, index, src, reduction, includeSelf);
}, "ScatterReduceBackward0");

function mergedSlices(
  name: string,
  [input, dim, index, source]: [Tensor, number, Tensor, Tensor],
  reduce: string,
  includeSelf = true,
): Tensor {
  if (source.dtype !== input.dtype) {
    throw new RuntimeError(
      `${name}(): self (${labelOf(input.dtype)}) and source (${labelOf(source.dtype)}) must have the same scalar type`,
    );
  }
  const places = slicePlaces(name, vector(input), dim, index);
  const { shape } = vector(source);
  if (shape.length === places.shape.length && shape.at(dim) !== index.count) {
    throw new RuntimeError(
      `${name}(): Number of indices (${index.count}) should be equal to source.size(dim): (${shape.at(dim)}), for dim: ${dim}`,
    );
  }
  if (!sameShape(shape, places.shape)) {
    throw new RuntimeError(
      "source tensor shape must match self tensor shape, excluding the specified dimension. " +
        `Got self.shape = ${showShape(input.shape)} source.shape = ${showShape(source.shape)}`,
    );
  }
  return merged(input, places, source, reduce, includeSelf);
}

export const indexAdd = op(
  "indexAdd[_](input: Tensor, dim: int, index: Tensor, source: Tensor, *, alpha: Scalar = 1)",
  "Adds each slice of `source`, times `alpha`, to the slice that `index` names.",
).composite((input, dim, index, source, alpha) => {
  const scaled = Number(alpha) === 1 ? source : source.mul(filled([], alpha, source.dtype));
  return mergedSlices("index_add_", [input, dim, index, scaled], "sum");
}, "IndexAddBackward0");

export const indexCopy = op(
  "indexCopy[_](input: Tensor, dim: int, index: Tensor, source: Tensor)",
  "Writes each slice of `source` over the slice that `index` names.",
).composite((...args) => mergedSlices("index_copy_", args, "set"), "IndexCopyBackward0");

export const indexReduce = op(
  "indexReduce[_](input: Tensor, dim: int, index: Tensor, source: Tensor, reduce: str, *, include_self: bool = True)",
  "Folds each slice of `source` into the slice that `index` names.",
).composite((input, dim, index, source, reduce, includeSelf) => {
  const reduction = checkedReduction(reduce, ["prod", "mean", "amax", "amin"]);
  return mergedSlices("index_reduce_", [input, dim, index, source], reduction, includeSelf);
}, "IndexReduceBackward0");

export const indexFill = op(
  "indexFill[_](input: Tensor, dim: int, index: Tensor, value: Operand)",
  "Sets the slices that `index` names to `value`.",
).composite((input, dim, index, value) => {
  if (!isScalar(value) && value.rank > 0) {
    throw new RuntimeError(
      `index_fill_ only supports a 0-dimensional value tensor, but got tensor with ${value.rank} dimension(s).`,
    );
  }
  const table = vector(input);
  const { at } = slicePlaces("index_fill_", table, dim, index);
  // Through a mask, a slice that is named twice gives `value` its gradient once.
  const line = table.shape.map((size, other) => (other === wrapDim(dim, input.rank) ? size : 1));
  const mask = merged(filled(line, false, "bool"), { at, shape: at[0][0].shape }, true, "set");
  return input.maskedFill(input.rank === 0 ? mask.view([]) : mask, value);
}, "IndexFillBackward0");
