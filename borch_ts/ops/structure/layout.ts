/** The order in which a tensor's dimensions lie in memory. */

import { op } from "../../dispatch";
import { defaults } from "../../dtype";
import { RuntimeError } from "../../errors";
import { contiguousStrides, pick, range, type Shape, sameShape } from "../../shape";
import { Tensor } from "../../tensor";

/** Gapless strides under which the dimensions lie in `order`, the outermost first. */
function stridesInOrder(shape: Shape, order: Shape): Shape {
  const strides = contiguousStrides(pick(shape, order));
  return shape.map((_, dim) => strides[order.indexOf(dim)]);
}

const channelsLastOrder = (rank: number): Shape => [0, ...range(rank - 2, 2), 1];

export const channelsLastStrides = (shape: Shape): Shape =>
  stridesInOrder(shape, channelsLastOrder(shape.length));

/**
 * Whether PyTorch takes a batch to be channels-last, and so lays results out that way. It may have gaps. The
 * strides of dimensions of size 1 count too, since only they tell the two layouts of a grey image apart.
 */
export function looksChannelsLast({ shape, strides, rank, count }: Tensor): boolean {
  if (rank < 3 || rank > 5 || strides[1] === 0 || strides[1] > strides[rank - 1] || count === 0) return false;
  let taken = 0;
  for (const dim of channelsLastOrder(rank).toReversed()) {
    if (strides[dim] < taken || (dim === 0 && taken === strides[1])) return false;
    taken = strides[dim] * shape[dim];
  }
  return true;
}

/** `input`, or a copy of it, that is channels-last or else contiguous. */
export function laidOut(input: Tensor, channelsLast: boolean): Tensor {
  if (!channelsLast) return input.packed ? input : input.contiguous();
  if (sameShape(input.strides, channelsLastStrides(input.shape))) return input;
  return toChannelsLast(input);
}

export const toChannelsLast = op(
  "runtime.toChannelsLast(input: Tensor)",
  "A copy in which the channels vary fastest, for sequences as well as images and volumes.",
).primitive({
  forward: (input) =>
    Tensor.allocate(input.shape, input.dtype, channelsLastStrides(input.shape)).copy_(input),
  // The copy finishes the op that made `input`, whose name is the one that PyTorch prints.
  gradFn: (input) => input.gradFn?.name ?? "CloneBackward0",
  derivative: { input: (grad) => grad },
});

export const withChannelsLastGradient = op(
  "runtime.withChannelsLastGradient(input: Tensor)",
  "`input`, for an op whose own gradient is contiguous where PyTorch's is channels-last.",
).primitive({
  forward: (input) => input.over(input),
  gradFn: "AliasBackward0",
  derivative: { input: (grad): Tensor => laidOut(grad, true) },
});

export const emptyPermuted = op(
  "torch.emptyPermuted(size: Size, physical_layout: Size, *, dtype: dtype? = None, **options)",
  "A tensor with no set values, whose dimensions lie in memory in the given order, the outermost first.",
).composite((size, order, dtype) => {
  if (order.length !== size.length) {
    throw new RuntimeError(
      "Number of dimensions in size does not match the length of the physical_layout; i.e. " +
        `len(size) = ${size.length} is not equal to len(physical_layout) = ${order.length}`,
    );
  }
  order.forEach((dim, at) => {
    if (dim < 0 || dim >= size.length) {
      throw new RuntimeError(
        `Dimension out of range (expected to be between 0 and ${size.length - 1}, but got ${dim} at index ${at}).`,
      );
    }
    if (order.indexOf(dim) < at) throw new RuntimeError("Duplicate dim not allowed");
  });
  return Tensor.allocate(size, dtype ?? defaults.dtype, stridesInOrder(size, order));
});
