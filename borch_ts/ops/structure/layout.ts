/** The order in which a tensor's dimensions lie in memory. */

import { defaults } from "../../dtype";
import { RuntimeError } from "../../errors";
import { contiguousStrides, pick, type Shape } from "../../shape";
import { Tensor } from "../../tensor";
import { op } from "../declare";

/** Gapless strides under which the dimensions lie in `order`, the outermost first. */
function stridesInOrder(shape: Shape, order: Shape): Shape {
  const strides = contiguousStrides(pick(shape, order));
  return shape.map((_, dim) => strides[order.indexOf(dim)]);
}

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
