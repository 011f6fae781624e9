/** Reading and writing along one dimension, at the places that an index tensor names. */

import { compute, isRecording, type Operand, op, Position } from "../../dispatch";
import { isScalar, labelOf } from "../../dtype";
import { IndexError, RuntimeError } from "../../errors";
import { broadcastShapes, range, type Shape, sameShape, showShape, wrapDim } from "../../shape";
import type { Tensor } from "../../tensor";
import { filled } from "./creation";
import { checkedIndex, isIndexType, lookUp } from "./lookup";
import { checkScalarFits } from "./overflow";
import { type Places, ranksOf, type Update, updateOp, vector } from "./update";

/** An empty part of `input`, through which the graph still reaches it. */
const noneOf = (input: Tensor): Tensor => vector(input).slice(0, 0, 0).flatten();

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
  { out: { sameDtype: true, apart: true } },
).composite((input, dim, index) => {
  if (index.count === 0) return noneOf(input).view(index.shape).clone();
  const { at, shape } = elementPlaces("gather", vector(input), dim, index);
  const result = lookUp(vector(input), ...at, shape);
  return index.rank === 0 ? result.view([]) : result;
}, "GatherBackward0");

export const indexSelect = op(
  "indexSelect(input: Tensor, dim: int, index: Tensor)",
  "The slices along `dim` that `index` names.",
  { out: { sameDtype: true, apart: true } },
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
  if (indices.dtype !== "int64")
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

function scattered(
  input: Tensor,
  dim: number,
  index: Tensor,
  source: Operand,
  reduce: string,
  includeSelf = true,
): Update {
  if (!isScalar(source) && source.dtype !== input.dtype)
    throw new RuntimeError("scatter(): Expected self.dtype to be equal to src.dtype");
  if (index.count === 0) {
    const at: Places["at"] = [[filled([0], 0, "int32")], [0], [-1]];
    return { at, shape: [0], source: isScalar(source) ? source : noneOf(source), reduce: "set" };
  }
  const places = elementPlaces("scatter", vector(input), dim, index);
  if (isScalar(source)) return { ...places, source, reduce, includeSelf };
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
  return { ...places, source: used, reduce, includeSelf };
}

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

export const scatter = updateOp(
  "scatter[_](input: Tensor, dim: int, index: Tensor, src: Tensor, *, reduce: str? = None)",
  "Writes each element of `src` at the place along `dim` that `index` names.",
  "ScatterBackward0",
).planned((input, dim, index, src, reduce) => scattered(input, dim, index, src, legacyReduction(reduce)));

export const scatterValue = updateOp(
  "scatter[_](input: Tensor, dim: int, index: Tensor, value: Scalar, *, reduce: str? = None)",
  "Writes `value` at the places along `dim` that `index` names.",
  "ScatterBackward1",
).planned((input, dim, index, value, reduce) => {
  checkScalarFits(value, input.dtype);
  return scattered(input, dim, index, value, legacyReduction(reduce));
});

export const scatterAdd = updateOp(
  "scatterAdd[_](input: Tensor, dim: int, index: Tensor, src: Tensor)",
  "Adds each element of `src` at the place along `dim` that `index` names.",
  "ScatterAddBackward0",
).planned((input, dim, index, src) => scattered(input, dim, index, src, "sum"));

export const scatterReduce = updateOp(
  "scatterReduce[_](input: Tensor, dim: int, index: Tensor, src: Tensor, reduce: str, *, include_self: bool = True)",
  "Folds each element of `src` into the place along `dim` that `index` names.",
  "ScatterReduceBackward0",
).planned((input, dim, index, src, reduce, includeSelf) => {
  const reduction = checkedReduction(reduce, ["sum", "prod", "mean", "amax", "amin"]);
  return scattered(input, dim, index, src, reduction, includeSelf);
});

function slicesUpdate(
  name: string,
  [input, dim, index, source]: [Tensor, number, Tensor, Tensor],
  reduce: string,
  includeSelf = true,
): Update {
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
  return { ...places, source, reduce, includeSelf };
}

export const indexAdd = updateOp(
  "indexAdd[_](input: Tensor, dim: int, index: Tensor, source: Tensor, *, alpha: Scalar = 1)",
  "Adds each slice of `source`, times `alpha`, to the slice that `index` names.",
  "IndexAddBackward0",
).planned((input, dim, index, source, alpha) => {
  const scaled = Number(alpha) === 1 ? source : source.mul(filled([], alpha, source.dtype));
  return slicesUpdate("index_add_", [input, dim, index, scaled], "sum");
});

export const indexCopy = updateOp(
  "indexCopy[_](input: Tensor, dim: int, index: Tensor, source: Tensor)",
  "Writes each slice of `source` over the slice that `index` names.",
  "IndexCopyBackward0",
).planned((input, dim, index, source) => {
  if (index.dtype !== "int64")
    throw new RuntimeError(
      `index_copy_(): Expected a long tensor for index, but got ${labelOf(index.dtype)}`,
    );
  return slicesUpdate("index_copy_", [input, dim, index, source], "set");
});

export const indexReduce = updateOp(
  "indexReduce[_](input: Tensor, dim: int, index: Tensor, source: Tensor, reduce: str, *, include_self: bool = True)",
  "Folds each slice of `source` into the slice that `index` names.",
  "IndexReduceBackward0",
).planned((input, dim, index, source, reduce, includeSelf) => {
  const reduction = checkedReduction(reduce, ["prod", "mean", "amax", "amin"]);
  return slicesUpdate("index_reduce_", [input, dim, index, source], reduction, includeSelf);
});

function isFirstMention(indices: Tensor): Tensor {
  const order = indices.flatten().sort()[1];
  const first = lookUp(order, [ranksOf(indices).flatten()], [0], [-1], order.shape);
  return compute("first == own", { first, own: Position.along(order.shape, 0) }, { into: "bool" }).view(
    indices.shape,
  );
}

export const indexFill = updateOp(
  "indexFill[_](input: Tensor, dim: int, index: Tensor, value: Operand)",
  "Sets the slices that `index` names to `value`.",
  "IndexFillBackward0",
).planned((input, dim, index, value) => {
  if (!isScalar(value) && value.rank > 0) {
    throw new RuntimeError(
      `index_fill_ only supports a 0-dimensional value tensor, but got tensor with ${value.rank} dimension(s).`,
    );
  }
  if (index.dtype !== "int64") throw new IndexError("index_fill_(): Expected dtype int64 for index.");
  const places = slicePlaces("index_fill_", vector(input), dim, index);
  if (isScalar(value)) checkScalarFits(value, input.dtype);
  const source = isScalar(value) ? value : value.convert(input.dtype);
  if (isScalar(source) || !isRecording([source])) return { ...places, source, reduce: "set" };
  // A slice that is named twice gives `value` its gradient once.
  const once = source.where(isFirstMention(places.at[0][0]), source.detach());
  return { ...places, source: once, reduce: "set" };
});
