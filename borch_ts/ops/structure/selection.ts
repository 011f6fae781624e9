/** Elements chosen by a mask, by flat position or by a list of index tensors. */

import { compute, op } from "../../dispatch";
import { toInt } from "../../dispatch/bind";
import { Slice } from "../../dispatch/values";
import { DTYPES, dtypeOfScalar, isComplex, labelOf } from "../../dtype";
import { ArgumentError, IndexError, RuntimeError, ValueError } from "../../errors";
import { broadcastShapes, contiguousStrides, range, showShape } from "../../shape";
import type { Tensor } from "../../tensor";
import { fromValues, hostValues } from "../transfer/values";
import { withRankAtLeast } from "./arrangement";
import { filled } from "./creation";
import { nonzeroCoordinates, Selection } from "./indexing";
import { stack } from "./join";
import { checkedIndex, lookUp } from "./lookup";
import { defineTwin, type Places, updateOp, vector } from "./update";

function coordinatesOf(input: Tensor): Tensor[] {
  const values = isComplex(input.dtype) ? input.cast("bool") : input;
  return nonzeroCoordinates(withRankAtLeast(values, 1)).map((coordinates) => coordinates.long());
}

export const nonzero = op(
  "nonzero(input: Tensor) -> Promise<Tensor>",
  "A row of coordinates for each nonzero element.",
  { also: ["argwhere"] },
).composite((input) => {
  const coordinates = coordinatesOf(input);
  return input.rank === 0 ? filled([coordinates[0].count, 0], 0, "int64") : stack(coordinates, 1);
});

export const nonzeroAsTuple = op(
  "nonzero(input: Tensor, *, as_tuple: bool) -> Promise<any>",
  "With `as_tuple`, a vector of coordinates for each dimension.",
).composite((input, asTuple) => (asTuple ? coordinatesOf(input) : nonzero(input)));

export const whereTrue = op(
  "torch.where(condition: Tensor) -> Promise<Tensor[]>",
  "For each dimension, the coordinates of the nonzero elements.",
).composite(coordinatesOf);

export const nonzeroStatic = op(
  "nonzeroStatic(input: Tensor, *, size: int, fill_value: Scalar = -1) -> Promise<Tensor>",
  "`nonzero`, cut or padded to `size` rows.",
).composite((input, size, fillValue) => {
  if (dtypeOfScalar(fillValue) !== "int64")
    throw new ArgumentError("nonzero_static(): argument 'fill_value' must be int");
  const found = nonzero(input).slice(0, 0, size);
  const result = filled([size, input.rank], fillValue, "int64");
  result.slice(0, 0, found.shape[0]).copy_(found);
  return result;
});

export const maskedSelect = op(
  "maskedSelect(input: Tensor, mask: Tensor) -> Promise<Tensor>",
  "The elements where `mask` is true, as a vector.",
  { out: { sameDtype: true, apart: true } },
).composite((input, mask) => {
  if (mask.dtype !== "bool") throw new RuntimeError("masked_select: expected BoolTensor for mask");
  const shape = broadcastShapes(input.shape, mask.shape);
  return input.expand(shape).index([mask.expand(shape)]);
}, "MaskedSelectBackward0");

function fillFromSource(target: Tensor, mask: Tensor, source: Tensor): Tensor {
  if (mask.dtype !== "bool") {
    throw new RuntimeError(
      `masked_scatter_ only supports boolean masks, but got mask with dtype ${labelOf(mask.dtype)}`,
    );
  }
  if (source.dtype !== target.dtype) {
    throw new RuntimeError(
      `masked_scatter: expected self and source to have same dtypes but got${labelOf(target.dtype)} and ${labelOf(source.dtype)}`,
    );
  }
  const wanted = mask.expand(target.shape);
  const count = (hostValues(mask).filter(Boolean).length * wanted.count) / (mask.count || 1);
  if (source.count < count) throw new RuntimeError("Number of elements of source < number of ones in mask");
  // The copy lets `source` be a part of `target`.
  new Selection(target, [wanted]).write(source.flatten().slice(0, 0, count).clone(), "set");
  return target;
}

export const maskedScatter = op(
  "maskedScatter[_](input: Tensor, mask: Tensor, source: Tensor) -> Promise<Tensor>",
  "Writes the elements of `source`, in order, where `mask` is true.",
).composite((input, mask, source) => {
  const whole = input.expand(broadcastShapes(input.shape, mask.shape));
  return fillFromSource(whole.clone("contiguous_format"), mask, source);
}, "MaskedScatterBackward0");

defineTwin(maskedScatter, "MaskedScatterBackward0", fillFromSource);

/** The elements of `table` at row-major positions, whatever its strides. */
function flatPlaces(name: string, table: Tensor, index: Tensor): Places {
  if (index.dtype !== "int64")
    throw new RuntimeError(`${name}(): Expected a long tensor for index, but got ${labelOf(index.dtype)}`);
  const { count, shape, rank } = table;
  if (count === 0 && index.count > 0) throw new IndexError(`${name}(): tried to index an empty tensor`);
  const fault = (value: number) =>
    new IndexError(`out of range: tried to access index ${value} on a tensor of ${count} elements.`);
  const flat = checkedIndex(index, count, "wrap", fault);
  const coordinates = contiguousStrides(shape).map((step, dim) =>
    rank === 1 ? flat : compute("flat / step % size", { flat, step, size: shape[dim] }, { compute: "int32" }),
  );
  return { at: [coordinates, range(rank), index.shape.map(() => -1)], shape: index.shape };
}

export const take = op(
  "take(input: Tensor, index: Tensor)",
  "The elements at the given row-major positions.",
  { out: { sameDtype: true, apart: true } },
).composite((input, index) => {
  const table = input.packed ? input.flatten() : input;
  return lookUp(table, ...flatPlaces("take", table, index).at, index.shape);
}, "TakeBackward0");

export const put = updateOp(
  "put[_](input: Tensor, index: Tensor, source: Tensor, accumulate: bool = False)",
  "Writes or adds `source` at the given row-major positions.",
  "PutBackward0",
).planned((input, index, source, accumulate) => {
  if (source.dtype !== input.dtype)
    throw new RuntimeError("put_(): self and source expected to have the same dtype");
  if (source.count !== index.count)
    throw new IndexError("put_(): Expected source and index to have the same number of elements");
  const places = flatPlaces("put_", vector(input), index);
  return { ...places, source: source.reshape(index.shape), reduce: accumulate ? "sum" : "set" };
});

export const indexPut_ = op(
  "indexPut_(input: Tensor, indices: Tensor?[], values: Tensor, accumulate: bool = False)",
  "`input[indices] = values`, or with `accumulate` a sum in which repeated indices all count.",
).composite((input, indices, values, accumulate) => {
  if (!indices.some(Boolean)) throw new IndexError("index_put_(): at least one index must be provided");
  const items = indices.map((index) => (index?.rank === 0 ? index.unsqueeze(0) : (index ?? new Slice())));
  new Selection(input, items).write(values, accumulate ? "add" : "set");
  return input;
});

export const indexPut = op(
  "indexPut(input: Tensor, indices: Tensor?[], values: Tensor, accumulate: bool = False)",
  "`index_put_` on a copy.",
).composite((input, indices, values, accumulate) => indexPut_(input.clone(), indices, values, accumulate));

/** An `int[]` argument would round sizes beyond 2**53. */
function exactSizes(shape: unknown): bigint[] {
  return [shape].flat().map((given) => {
    const size = typeof given === "bigint" ? given : toInt(given, true);
    if (size === undefined) throw new ArgumentError("expected 'shape' to be int or sequence of ints");
    if (size < 0) throw new ValueError(`'shape' cannot have negative values, but got ${size}`);
    return BigInt(size);
  });
}

export const unravelIndex = op(
  "torch.unravelIndex(indices: Tensor, shape: any) -> Tensor[]",
  "The coordinates of row-major positions within `shape`.",
).composite((indices, shape) => {
  if (DTYPES[indices.dtype].category !== "int")
    throw new ArgumentError(`expected 'indices' to be integer dtype, but got torch.${indices.dtype}`);
  const sizes = exactSizes(shape);
  const elementsFrom = (dim: number): bigint => sizes.slice(dim).reduce((count, size) => count * size, 1n);
  const total = elementsFrom(0);
  if (total >= 2n ** 63n) throw new RuntimeError("unravel_index: the shape has too many elements");
  const source = "rest = indices % total; (rest < 0 ? rest + total : rest) / step % size";
  return sizes.map((size, dim) =>
    compute(source, { indices, total, step: elementsFrom(dim + 1), size }, { compute: "int64" }),
  );
});

export const combinations = op(
  "torch.combinations(input: Tensor, r: int = 2, with_replacement: bool = False)",
  "Every choice of `r` elements of a vector, as rows.",
).composite((input, r, withReplacement) => {
  if (input.rank !== 1) throw new RuntimeError(`Expect a 1D vector, but got shape ${showShape(input.shape)}`);
  if (r < 0) throw new RuntimeError(`Expect a non-negative number, but got ${r}`);
  if (r === 0) return input.newEmpty([0]);
  let rows: number[][] = [[]];
  for (let column = 0; column < r; column++) {
    rows = rows.flatMap((row) => {
      const first = column === 0 ? 0 : row[column - 1] + Number(!withReplacement);
      return range(input.count - first, first).map((index) => [...row, index]);
    });
  }
  return take(input, fromValues(rows.flat(), [rows.length, r], "int64"));
});

export const isNonzero = op(
  "isNonzero(input: Tensor) -> Promise<bool>",
  "The truth of a one-element tensor.",
).composite((input) => {
  if (input.count === 1) return hostValues(input).some((part) => Number(part) !== 0);
  throw new RuntimeError(
    `Boolean value of Tensor with ${input.count ? "more than one value" : "no values"} is ambiguous`,
  );
});
