/** Questions about a tensor that need none of its values. */

import { DTYPES, isComplex, isFloating } from "../../dtype";
import { IndexError } from "../../errors";
import { wrapDim } from "../../shape";
import type { Tensor } from "../../tensor";
import { op } from "../declare";

export const shapeOf = op("property.shape(input: Tensor) -> Size", "The size of each dimension.").composite(
  (input) => input.shape,
);

export const dtypeOf = op("property.dtype(input: Tensor) -> dtype", "The type of the elements.").composite(
  (input) => input.dtype,
);

export const strides = op(
  "Tensor.stride(input: Tensor) -> int[]",
  "The step in storage along each dimension.",
).composite((input) => input.strides);

function along(input: Tensor, dim: number): number {
  if (input.rank === 0) throw new IndexError(`Dimension specified as ${dim} but tensor has no dimensions`);
  return wrapDim(dim, input.rank);
}

export const stride = op(
  "Tensor.stride(input: Tensor, dim: int) -> int",
  "The step in storage along `dim`.",
).composite((input, dim) => input.strides[along(input, dim)]);

export const sizes = op("Tensor.size(input: Tensor) -> Size", "The size of each dimension.").composite(
  (input) => input.shape,
);

export const size = op(
  "Tensor.size(input: Tensor, dim: int) -> int",
  "The size of dimension `dim`.",
).composite((input, dim) => input.shape[along(input, dim)]);

export const dim = op("Tensor.dim(input: Tensor) -> int", "The number of dimensions.", {
  also: ["Tensor.ndimension", "property.ndim"],
}).composite((input) => input.rank);

export const numel = op("numel(input: Tensor) -> int", "The number of elements.", {
  also: ["Tensor.nelement"],
}).composite((input) => input.count);

export const storageOffset = op(
  "Tensor.storageOffset(input: Tensor) -> int",
  "Where the first element lies in storage.",
).composite((input) => input.offset);

export const storageLength = op(
  "runtime.storageLength(input: Tensor) -> int",
  "How many of this tensor's elements its storage has room for.",
).composite((input) => input.storage.length / (isComplex(input.dtype) ? 2 : 1));

export const isContiguous = op(
  "Tensor.isContiguous(input: Tensor, memory_format: str? = None) -> bool",
  "Whether the elements lie in row-major order with no gaps.",
).composite((input, format) =>
  format === "channels_last" ? input.rank === 4 && input.permute([0, 2, 3, 1]).packed : input.packed,
);

export const elementSize = op("Tensor.elementSize(input: Tensor) -> int", "Bytes in one element.", {
  also: ["property.itemsize"],
}).composite((input) => DTYPES[input.dtype].bytes);

export const isFloatingPoint = op(
  "isFloatingPoint(input: Tensor) -> bool",
  "Whether the dtype is a floating-point one.",
).composite((input) => isFloating(input.dtype));

export const isComplexTensor = op(
  "isComplex(input: Tensor) -> bool",
  "Whether the dtype is a complex one.",
).composite((input) => isComplex(input.dtype));
