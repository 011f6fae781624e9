/** Questions about a tensor that need none of its values. */

import { isMeta } from "../../backend/meta";
import { op } from "../../dispatch";
import { canCast, DTYPES, isComplex, isFloating, promoteTypes, resultType } from "../../dtype";
import { IndexError, RuntimeError } from "../../errors";
import { broadcastShapes, sameShape, showShape, wrapDim } from "../../shape";
import type { Tensor } from "../../tensor";
import { liesIn } from "./creation";

export const shapeOf = op("property.shape(input: Tensor) -> Size", "The size of each dimension.").composite(
  (input) => input.shape,
);

export const dtypeOf = op("property.dtype(input: Tensor) -> dtype", "The type of the elements.").composite(
  (input) => input.dtype,
);

export const deviceOf = op(
  "property.device(input: Tensor) -> device",
  "`meta` for a tensor with no values, and else `cpu`, wherever its bytes are.",
).composite((input) => (isMeta(input) ? "meta" : "cpu"));

export const isOnMeta = op(
  "property.isMeta(input: Tensor) -> bool",
  "Whether it has a shape and a dtype, and no values.",
).composite(isMeta);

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
).composite((input, format) => liesIn(input, format));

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

export const isSigned = op(
  "isSigned(input: Tensor) -> bool",
  "Whether the dtype has negative values.",
).composite(({ dtype }) => dtype !== "bool" && dtype !== "uint8");

export const nbytes = op("property.nbytes(input: Tensor) -> int", "Bytes in all the elements.").composite(
  (input) => input.count * DTYPES[input.dtype].bytes,
);

export const isSameSize = op(
  "isSameSize(input: Tensor, other: Tensor) -> bool",
  "Whether the shapes are equal.",
  { crossesDevices: true },
).composite((input, other) => sameShape(input.shape, other.shape));

export const broadcastPair = op(
  "runtime.broadcastPair(a: int[], b: int[]) -> Size",
  "The shape that both broadcast to.",
).composite((a, b) => {
  const negative = b.find((size) => size < 0);
  if (negative !== undefined)
    throw new RuntimeError(
      `Trying to create tensor with negative dimension (${negative}): (${showShape(b)})`,
    );
  return broadcastShapes(a, b);
});

export const resultTypeOf = op(
  "torch.resultType(tensor: Operand, other: Operand) -> dtype",
  "The dtype that arithmetic on the two would have.",
  { crossesDevices: true },
).composite((...operands) => resultType(operands));

export const promoteTwo = op(
  "torch.promoteTypes(type1: dtype, type2: dtype) -> dtype",
  "The smallest dtype that holds both.",
).composite(promoteTypes);

export const canCastTo = op(
  "torch.canCast(from_: dtype, to: dtype) -> bool",
  "Whether a result of one dtype may be written into a tensor of the other.",
).composite(canCast);
