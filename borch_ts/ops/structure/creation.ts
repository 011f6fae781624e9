/** Tensors made from nothing. */

import { type DType, defaults, dtypeOfScalar, resultType, type Scalar } from "../../dtype";
import { RuntimeError } from "../../errors";
import { type Shape, stridesLike } from "../../shape";
import { Tensor } from "../../tensor";
import { compute, op, Position } from "../declare";

export function filled(shape: Shape, value: Scalar, dtype: DType): Tensor {
  return Tensor.allocate(shape, dtype).fill_(value);
}

/** New storage of `input`'s shape, whose dimensions lie in the same order. */
export function allocateLike(input: Tensor, dtype: DType | null = null): Tensor {
  return Tensor.allocate(
    input.shape,
    dtype ?? input.dtype,
    input.packed ? undefined : stridesLike(input.shape, input.strides),
  );
}

export const empty = op(
  "torch.empty(*size: int[], dtype: dtype? = None, **options)",
  "A tensor with no set values.",
).composite((size, dtype) => Tensor.allocate(size, dtype ?? defaults.dtype));

export const zeros = op(
  "torch.zeros(*size: int[], dtype: dtype? = None, **options)",
  "A tensor of zeros.",
).composite((size, dtype) => filled(size, 0, dtype ?? defaults.dtype));

export const ones = op(
  "torch.ones(*size: int[], dtype: dtype? = None, **options)",
  "A tensor of ones.",
).composite((size, dtype) => filled(size, 1, dtype ?? defaults.dtype));

export const full = op(
  "torch.full(size: int[], fill_value: Scalar, *, dtype: dtype? = None, **options)",
  "A tensor of one value.",
).composite((size, value, dtype) => filled(size, value, dtype ?? dtypeOfScalar(value)));

export const emptyLike = op(
  "torch.emptyLike(input: Tensor, *, dtype: dtype? = None, **options)",
  "A tensor like `input`, with no set values.",
).composite(allocateLike);

export const zerosLike = op(
  "torch.zerosLike(input: Tensor, *, dtype: dtype? = None, **options)",
  "Zeros like `input`.",
).composite((input, dtype) => allocateLike(input, dtype).fill_(0));

export const onesLike = op(
  "torch.onesLike(input: Tensor, *, dtype: dtype? = None, **options)",
  "Ones like `input`.",
).composite((input, dtype) => allocateLike(input, dtype).fill_(1));

export const fullLike = op(
  "torch.fullLike(input: Tensor, fill_value: Scalar, *, dtype: dtype? = None, **options)",
  "One value, in a tensor like `input`.",
).composite((input, value, dtype) => allocateLike(input, dtype).fill_(value));

export const newZeros = op(
  "Tensor.newZeros(input: Tensor, *size: int[], dtype: dtype? = None, **options)",
  "Zeros of this tensor's dtype.",
).composite((input, size, dtype) => filled(size, 0, dtype ?? input.dtype));

export const newOnes = op(
  "Tensor.newOnes(input: Tensor, *size: int[], dtype: dtype? = None, **options)",
  "Ones of this tensor's dtype.",
).composite((input, size, dtype) => filled(size, 1, dtype ?? input.dtype));

export const arangeTo = op(
  "torch.arange(end: Scalar, *, dtype: dtype? = None, **options)",
  "0, 1, 2, ... up to but without `end`.",
).composite((end, dtype) => arange(0, end, 1, dtype));

export const arange = op(
  "torch.arange(start: Scalar, end: Scalar, step: Scalar = 1, *, dtype: dtype? = None, **options)",
  "Evenly spaced values from `start` up to but without `end`.",
).composite((start, end, step, dtype) => {
  if (Number(step) === 0) throw new RuntimeError("step must be nonzero");
  const count = Math.ceil((Number(end) - Number(start)) / Number(step));
  if (!Number.isFinite(count)) throw new RuntimeError(`unsupported range: ${start} -> ${end}`);
  if ((Number(end) - Number(start)) * Number(step) < 0) {
    throw new RuntimeError("upper bound and lower bound inconsistent with step sign");
  }
  const natural = resultType([0, start, end, step]);
  const operands = { start, step, index: Position.along([Math.abs(count)], 0) };
  return compute("start + index * step", operands, {
    compute: natural === "int64" ? "int64" : "float64",
    into: dtype ?? natural,
  });
});
