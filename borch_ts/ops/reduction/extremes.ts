/** The largest and the smallest, and where they are. */

import { computeAll, differentiable, op, Position } from "../../dispatch";
import { IndexError, RuntimeError } from "../../errors";
import { contiguousStrides, type Shape } from "../../shape";
import type { Tensor } from "../../tensor";
import { dropDims, reduce, reducedDims, restoreDims } from "./totals";

type Extreme = "max" | "min";

export function checkSomethingToReduce(name: string, input: Tensor, dim: Shape | null): void {
  const empty = reducedDims(input, dim).find((at) => input.shape[at] === 0);
  if (empty === undefined) return;
  if (dim?.length) throw new IndexError(`${name}(): Expected reduction dim ${empty} to have non-zero size.`);
  throw new RuntimeError(
    `${name}(): Expected reduction dim to be specified for input.numel() == 0. Specify the reduction dim with the 'dim' argument.`,
  );
}

function extreme(name: string, which: Extreme, input: Tensor, dim: Shape | null, keepdim: boolean): Tensor {
  checkSomethingToReduce(name, input, dim);
  return reduce(`a${which}(input)`, input, dim, keepdim, input.dtype);
}

/** Shares `grad` evenly among the elements that equal `result`. */
export function shareAmongTies(grad: Tensor, input: Tensor, result: Tensor, dim: Shape | null): Tensor {
  return differentiable(
    "won = input == result || (isnan(input) && isnan(result)); grad * won / sum(won)",
    { input, grad: restoreDims(grad, input, dim), result: restoreDims(result, input, dim) },
    { dims: reducedDims(input, dim) },
  );
}

/** Gives `grad` to the one element along `dim` that `index` names. */
export function sendToIndex(grad: Tensor, input: Tensor, index: Tensor, dim: number): Tensor {
  const at = Position.along(input.shape, reducedDims(input, [dim])[0]);
  const operands = { at, grad: restoreDims(grad, input, [dim]), index: restoreDims(index, input, [dim]) };
  return differentiable("at == index ? grad : 0", operands);
}

/** The extreme and its first position, along `dim` or else in row-major order. NaN beats every number. */
function locate(name: string, which: Extreme, input: Tensor, dim: number | null, keepdim: boolean): Tensor[] {
  const named = dim === null ? null : [dim];
  checkSomethingToReduce(name, input, named);
  const { shape, dtype } = input;
  const dims = reducedDims(input, named);
  const at = dim === null ? new Position(shape, contiguousStrides(shape)) : Position.along(shape, dims[0]);
  return computeAll(
    `best = a${which}(input); index = amin(input == best || isnan(input) ? at : NO_POSITION)`,
    { input, at },
    { best: dtype, index: "int64" },
    { dims, compute: dtype },
  ).map((result) => dropDims(result, dims, keepdim));
}

export const amax = op(
  "amax(input: Tensor, dim: int[]? = None, keepdim: bool = False)",
  "The largest value over `dim`.",
).primitive({
  forward: (input, dim, keepdim) => extreme("amax", "max", input, dim, keepdim),
  saves: ["input", "result"],
  derivative: { input: (grad, { input, result, dim }) => shareAmongTies(grad, input, result, dim) },
});

export const amin = op(
  "amin(input: Tensor, dim: int[]? = None, keepdim: bool = False)",
  "The smallest value over `dim`.",
).primitive({
  forward: (input, dim, keepdim) => extreme("amin", "min", input, dim, keepdim),
  saves: ["input", "result"],
  derivative: { input: (grad, { input, result, dim }) => shareAmongTies(grad, input, result, dim) },
});

export const aminmax = op(
  "aminmax(input: Tensor, *, dim: int? = None, keepdim: bool = False) -> (min, max)",
  "The smallest and the largest value along `dim`.",
  { out: { sameDtype: true } },
).composite((input, dim, keepdim) => {
  checkSomethingToReduce("aminmax", input, dim === null ? null : [dim]);
  return [amin(input, dim, keepdim), amax(input, dim, keepdim)];
});

export const maxAll = op("max(input: Tensor)", "The largest value.").composite((input) => {
  checkSomethingToReduce("max", input, null);
  return amax(input);
}, "MaxBackward1");

export const maxOfTwo = op("max(input: Tensor, other: Tensor)", "`maximum(input, other)`").composite(
  (input, other) => input.maximum(other),
);

export const maxAlong = op(
  "max(input: Tensor, dim: int, keepdim: bool = False) -> (values, indices)",
  "The largest value along `dim`, and where it first occurs.",
).primitive({
  forward: (input, dim, keepdim) => locate("max", "max", input, dim, keepdim),
  saves: ["resultIndices"],
  derivative: { input: (grad, { input, results, dim }) => sendToIndex(grad, input, results[1], dim) },
});

export const minAll = op("min(input: Tensor)", "The smallest value.").composite((input) => {
  checkSomethingToReduce("min", input, null);
  return amin(input);
}, "MinBackward1");

export const minOfTwo = op("min(input: Tensor, other: Tensor)", "`minimum(input, other)`").composite(
  (input, other) => input.minimum(other),
);

export const minAlong = op(
  "min(input: Tensor, dim: int, keepdim: bool = False) -> (values, indices)",
  "The smallest value along `dim`, and where it first occurs.",
).primitive({
  forward: (input, dim, keepdim) => locate("min", "min", input, dim, keepdim),
  saves: ["resultIndices"],
  derivative: { input: (grad, { input, results, dim }) => sendToIndex(grad, input, results[1], dim) },
});

function positionOf(which: Extreme, input: Tensor, dim: number | null, keepdim: boolean): Tensor {
  const name = `arg${which}`;
  if (input.dtype === "bool") throw new RuntimeError(`${name}(): does not support bool input`);
  if (dim === null && input.count === 0) {
    throw new IndexError(`${name}(): Expected reduction dim to be specified for input.numel() == 0.`);
  }
  return locate(name, which, input, dim, keepdim)[1];
}

export const argmax = op(
  "argmax(input: Tensor, dim: int? = None, keepdim: bool = False)",
  "Where the largest value first occurs, along `dim` or in the flattened tensor.",
).primitive({ forward: (input, dim, keepdim) => positionOf("max", input, dim, keepdim) });

export const argmin = op(
  "argmin(input: Tensor, dim: int? = None, keepdim: bool = False)",
  "Where the smallest value first occurs, along `dim` or in the flattened tensor.",
).primitive({ forward: (input, dim, keepdim) => positionOf("min", input, dim, keepdim) });
