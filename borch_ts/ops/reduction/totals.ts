/** Sums, means and extremes over dimensions. */

import { type DType, isIntegral, labelOf } from "../../dtype";
import { IndexError, RuntimeError } from "../../errors";
import {
  broadcastsTo,
  collapse,
  pick,
  product,
  range,
  type Shape,
  sameShape,
  showShape,
  without,
  wrapDims,
} from "../../shape";
import type { Tensor } from "../../tensor";
import { compute, computeAll, differentiable, op, Position } from "../declare";

/** The dimensions that a `dim` argument names. None, or an empty list, means all of them. */
export function reducedDims({ rank }: Tensor, dim: Shape | null): number[] {
  const dims = dim?.length ? wrapDims(dim, rank) : range(rank);
  return rank === 0 ? [] : dims;
}

/** Takes the reduced dimensions out of a fresh result that still has them, unless they are to be kept. */
export function dropDims(result: Tensor, dims: Shape, keepdim: boolean): Tensor {
  if (keepdim) return result;
  return result.over({
    shape: without(result.shape, dims),
    strides: without(result.strides, dims),
    offset: 0,
  });
}

/** Puts the reduced dimensions back as size 1, so that `reduced` broadcasts against `input`. */
export const restoreDims = (reduced: Tensor, input: Tensor, dim: Shape | null): Tensor =>
  reduced.reshape(collapse(input.shape, reducedDims(input, dim)));

/** A formula of `input` and perhaps more, reduced over `dim` in `dtype`. */
export function reduce(
  source: string,
  input: Tensor,
  dim: Shape | null,
  keepdim: boolean,
  dtype: DType,
  more = {},
): Tensor {
  const dims = reducedDims(input, dim);
  return dropDims(compute(source, { input, ...more }, { dims, compute: dtype }), dims, keepdim);
}

export function accumulatingDtype({ dtype }: Tensor): DType {
  return isIntegral(dtype) ? "int64" : dtype;
}

export const sum = op(
  "sum(input: Tensor, dim: int[]? = None, keepdim: bool = False, *, dtype: dtype? = None)",
  "The sum over `dim`, or of everything.",
).primitive({
  forward: (input, dim, keepdim, dtype) =>
    reduce("sum(input)", input, dim, keepdim, dtype ?? accumulatingDtype(input)),
  gradFn: (_, dim) => (dim ? "SumBackward1" : "SumBackward0"),
  derivative: { input: (grad, { input, dim }) => restoreDims(grad, input, dim).expand(input.shape) },
});

export const mean = op(
  "mean(input: Tensor, dim: int[]? = None, keepdim: bool = False, *, dtype: dtype? = None)",
  "The mean over `dim`, or of everything.",
).primitive({
  forward(input, dim, keepdim, dtype) {
    if (isIntegral(dtype ?? input.dtype)) {
      throw new RuntimeError(
        `mean(): could not infer output dtype. ${dtype ? "Optional" : "Input"} dtype must be either a floating ` +
          `point or complex dtype. Got: ${labelOf(dtype ?? input.dtype)}`,
      );
    }
    return reduce("mean(input)", input, dim, keepdim, dtype ?? input.dtype);
  },
  gradFn: (_, dim) => (dim ? "MeanBackward1" : "MeanBackward0"),
  derivative: {
    input(grad, { input, dim }) {
      const count = product(pick(input.shape, reducedDims(input, dim)));
      return restoreDims(grad, input, dim).div(count).expand(input.shape);
    },
  },
});

export const sumToSize = op(
  "Tensor.sumToSize(input: Tensor, *size: int[])",
  "Sums away what broadcasting `size` would add.",
).composite((input, size) => {
  if (!broadcastsTo(size, input.shape)) {
    throw new RuntimeError(
      `size {${showShape(size)}} is not expandable to size {${showShape(input.shape)}}.`,
    );
  }
  if (sameShape(size, input.shape)) return input;
  const lead = input.rank - size.length;
  const dims = range(input.rank).filter((dim) => dim < lead || size[dim - lead] !== input.shape[dim]);
  return sum(input, dims, true).view(size);
});

export function checkSomethingToReduce(name: string, input: Tensor, dim: Shape | null): void {
  const empty = reducedDims(input, dim).find((at) => input.shape[at] === 0);
  if (empty === undefined) return;
  if (dim?.length) throw new IndexError(`${name}(): Expected reduction dim ${empty} to have non-zero size.`);
  throw new RuntimeError(
    `${name}(): Expected reduction dim to be specified for input.numel() == 0. Specify the reduction dim with the 'dim' argument.`,
  );
}

export const amax = op(
  "amax(input: Tensor, dim: int[]? = None, keepdim: bool = False)",
  "The largest value over `dim`.",
).primitive({
  forward(input, dim, keepdim) {
    checkSomethingToReduce("amax", input, dim);
    return reduce("amax(input)", input, dim, keepdim, input.dtype);
  },
  saves: ["input", "result"],
  derivative: {
    input(grad, { input, result, dim }) {
      const operands = {
        input,
        grad: restoreDims(grad, input, dim),
        result: restoreDims(result, input, dim),
      };
      return differentiable("won = input == result; grad * won / sum(won)", operands, {
        dims: reducedDims(input, dim),
      });
    },
  },
});

export const maxAlong = op(
  "max(input: Tensor, dim: int, keepdim: bool = False) -> (values, indices)",
  "The largest value along `dim`, and where it first occurs.",
).primitive({
  forward(input, dim, keepdim) {
    checkSomethingToReduce("max", input, [dim]);
    const dims = reducedDims(input, [dim]);
    return computeAll(
      "best = amax(input); index = amin(input == best || isnan(input) ? at : NO_POSITION)",
      { input, at: Position.along(input.shape, dims[0]) },
      { best: input.dtype, index: "int64" },
      { dims, compute: input.dtype },
    ).map((result) => dropDims(result, dims, keepdim));
  },
  saves: ["result"],
  derivative: {
    input(grad, { input, results, dim }) {
      const at = Position.along(input.shape, reducedDims(input, [dim])[0]);
      const operands = {
        at,
        grad: restoreDims(grad, input, [dim]),
        index: restoreDims(results[1], input, [dim]),
      };
      return differentiable("at == index ? grad : 0", operands);
    },
  },
});
