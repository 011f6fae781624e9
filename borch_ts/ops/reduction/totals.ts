/** Sums, means and products over dimensions. */

import { compute, differentiable, op } from "../../dispatch";
import { type DType, isIntegral, labelOf } from "../../dtype";
import { RuntimeError } from "../../errors";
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

/** The dimensions that a `dim` argument names. None, or an empty list, means all of them. */
export function reducedDims({ rank }: Tensor, dim: Shape | null): number[] {
  if (rank > 64 && dim?.length) throw new RuntimeError("only tensors with up to 64 dims are supported");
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
    return reduce("stored(sum(input)) / COUNT", input, dim, keepdim, dtype ?? input.dtype);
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
  if (size.length === 0) return sum(input);
  if (sameShape(size, input.shape)) return input;
  const lead = input.rank - size.length;
  const dims = range(input.rank).filter((dim) => dim < lead || size[dim - lead] !== input.shape[dim]);
  return sum(input, dims, true).view(size);
});

export const nansum = op(
  "nansum(input: Tensor, dim: int[]? = None, keepdim: bool = False, *, dtype: dtype? = None)",
  "The sum over `dim` of all that is not NaN.",
).composite(
  (input, dim, keepdim, dtype) => sum(input.maskedFill(input.isnan(), 0), dim, keepdim, dtype),
  "NansumBackward0",
);

export const nanmean = op(
  "nanmean(input: Tensor, dim: int[]? = None, keepdim: bool = False, *, dtype: dtype? = None)",
  "The mean over `dim` of all that is not NaN.",
).composite((input, dim, keepdim, dtype) => {
  if (isIntegral(input.dtype)) {
    throw new RuntimeError(
      `nanmean(): expected input to have floating point or complex dtype but got ${labelOf(input.dtype)}`,
    );
  }
  return nansum(input, dim, keepdim, dtype).div(sum(input.isnan().logicalNot(), dim, keepdim));
});

/** The product of the other factors. Zeros are set apart, in a way that keeps the second derivative. */
const PRODUCT_SLOPE = `zero = input == 0; zeros = sum(zero); factor = zero ? 1 : input; rest = prod(factor);
  partner = zeros == 1 ? 1 : zeros == 2 ? sum(zero ? input : 0) - input : 0;
  grad * rest * (zero ? partner : prod(zero ? input : 1) / factor)`;

export const prod = op(
  "prod(input: Tensor, dim: int? = None, keepdim: bool = False, *, dtype: dtype? = None)",
  "The product along `dim`, or of everything.",
).primitive({
  forward: (input, dim, keepdim, dtype) =>
    reduce("prod(input)", input, dim === null ? null : [dim], keepdim, dtype ?? accumulatingDtype(input)),
  gradFn: (_, dim) => (dim === null ? "ProdBackward0" : "ProdBackward1"),
  saves: ["input"],
  derivative: {
    input(grad, { input, dim }) {
      const dims = reducedDims(input, dim === null ? null : [dim]);
      return differentiable(PRODUCT_SLOPE, { input, grad: restoreDims(grad, input, dims) }, { dims });
    },
  },
});
