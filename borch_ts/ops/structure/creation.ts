/** Tensors made from nothing. */

import { compute, notImplementedFor, type Operand, op, Position } from "../../dispatch";
import { scalarOf } from "../../dispatch/bind";
import {
  type DType,
  defaults,
  dtypeOfScalar,
  isIntegral,
  realOf,
  resultType,
  type Scalar,
  toInt64,
} from "../../dtype";
import { RuntimeError, ValueError } from "../../errors";
import { contiguousStrides, isContiguous, pick, range, type Shape, span, stridesLike } from "../../shape";
import { Tensor } from "../../tensor";
import { fromValues } from "../transfer/values";
import { checkScalarFits } from "./overflow";

export function filled(shape: Shape, value: Scalar, dtype: DType): Tensor {
  return Tensor.allocate(shape, dtype).fill_(value);
}

const CHANNELS_LAST_RANKS: Record<string, number> = { channels_last: 4, channels_last_3d: 5 };

function stridesIn(shape: Shape, format: string | null): Shape {
  const rank = CHANNELS_LAST_RANKS[format ?? ""];
  if (!rank) return contiguousStrides(shape);
  if (shape.length !== rank) throw new RuntimeError(`required rank ${rank} tensor to use ${format} format`);
  const [batch, ...rest] = contiguousStrides([shape[0], ...shape.slice(2), shape[1]]);
  return [batch, 1, ...rest.slice(0, -1)];
}

/** Whether `input` has the strides of a memory format. */
export function liesIn(input: Tensor, format: string | null): boolean {
  const rank = CHANNELS_LAST_RANKS[format ?? ""];
  if (!rank) return input.packed;
  const order = [0, ...range(rank - 2, 2), 1];
  return input.rank === rank && isContiguous(pick(input.shape, order), pick(input.strides, order));
}

/** New storage of `input`'s shape, whose dimensions lie in the same order unless `format` names another. */
export function allocateLike(
  input: Tensor,
  dtype: DType | null = null,
  format: string | null = null,
): Tensor {
  const { shape, strides } = input;
  if (format && format !== "preserve_format")
    return Tensor.allocate(shape, dtype ?? input.dtype, stridesIn(shape, format));
  return Tensor.allocate(shape, dtype ?? input.dtype, input.packed ? undefined : stridesLike(shape, strides));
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
  "torch.full(size: Size, fill_value: Scalar, *, dtype: dtype? = None, **options)",
  "A tensor of one value.",
).composite((size, value, dtype) => filled(size, value, dtype ?? dtypeOfScalar(value)));

export const emptyLike = op(
  "torch.emptyLike(input: Tensor, *, dtype: dtype? = None, memory_format: str? = None, **options)",
  "A tensor like `input`, with no set values.",
).composite(allocateLike);

export const zerosLike = op(
  "torch.zerosLike(input: Tensor, *, dtype: dtype? = None, memory_format: str? = None, **options)",
  "Zeros like `input`.",
).composite((input, dtype, format) => allocateLike(input, dtype, format).fill_(0));

export const onesLike = op(
  "torch.onesLike(input: Tensor, *, dtype: dtype? = None, memory_format: str? = None, **options)",
  "Ones like `input`.",
).composite((input, dtype, format) => allocateLike(input, dtype, format).fill_(1));

export const fullLike = op(
  "torch.fullLike(input: Tensor, fill_value: Scalar, *, dtype: dtype? = None, memory_format: str? = None, **options)",
  "One value, in a tensor like `input`.",
).composite((input, value, dtype, format) => allocateLike(input, dtype, format).fill_(value));

export const newZeros = op(
  "Tensor.newZeros(input: Tensor, *size: int[], dtype: dtype? = None, **options)",
  "Zeros of this tensor's dtype.",
).composite((input, size, dtype) => filled(size, 0, dtype ?? input.dtype));

export const newOnes = op(
  "Tensor.newOnes(input: Tensor, *size: int[], dtype: dtype? = None, **options)",
  "Ones of this tensor's dtype.",
).composite((input, size, dtype) => filled(size, 1, dtype ?? input.dtype));

function checkRange(start: number, end: number, step: number): void {
  if (step === 0) throw new RuntimeError("step must be nonzero");
  if (!Number.isFinite((end - start) / step)) throw new RuntimeError(`unsupported range: ${start} -> ${end}`);
  if ((end - start) * step < 0)
    throw new RuntimeError("upper bound and lower bound inconsistent with step sign");
}

/** The distance between the bounds and the step, both made positive, with none of float64's rounding. */
function wholeStride(bounds: Scalar[]): [distance: bigint, step: bigint] {
  for (const bound of bounds) checkScalarFits(bound, "int64");
  const [start, end, step] = bounds.map(toInt64);
  if (step === 0n) throw new ValueError("step must be nonzero");
  const distance = step > 0n ? end - start : start - end;
  if (distance < 0n || distance >= 2n ** 63n) throw new RuntimeError("invalid size, possible overflow?");
  return [distance, step > 0n ? step : -step];
}

/** An integer dtype truncates `start` and `step`, and not each value. */
function progression(start: Scalar, step: Scalar, count: number, dtype: DType): Tensor {
  if (dtype === "bool") throw notImplementedFor("arange_cpu", dtype);
  const fitsLanes = isIntegral(resultType([start, step])) && dtype !== "float64";
  return compute(
    "start + index * step",
    { start, step, index: Position.along([Math.abs(count)], 0) },
    { compute: isIntegral(dtype) || fitsLanes ? "int64" : "float64", into: dtype },
  );
}

export const arangeTo = op(
  "torch.arange(end: Scalar, *, dtype: dtype? = None, **options)",
  "0, 1, 2, ... up to but without `end`.",
).composite((end, dtype) => arange(0, end, 1, dtype));

export const arange = op(
  "torch.arange(start: Scalar, end: Scalar, step: Scalar = 1, *, dtype: dtype? = None, **options)",
  "Evenly spaced values from `start` up to but without `end`.",
).composite((start, end, step, asked) => {
  checkRange(Number(start), Number(end), Number(step));
  const dtype = asked ?? resultType([0, start, end, step]);
  if (dtype !== "int64")
    return progression(start, step, Math.ceil((Number(end) - Number(start)) / Number(step)), dtype);
  const [distance, stride] = wholeStride([start, end, step]);
  return progression(start, step, Number((distance + stride - 1n) / stride), dtype);
});

export const newEmpty = op(
  "Tensor.newEmpty(input: Tensor, *size: int[], dtype: dtype? = None, **options)",
  "A tensor of this one's dtype, with no set values.",
).composite((input, size, dtype) => Tensor.allocate(size, dtype ?? input.dtype));

export const newFull = op(
  "Tensor.newFull(input: Tensor, size: Size, fill_value: Scalar, *, dtype: dtype? = None, **options)",
  "One value, in this tensor's dtype.",
).composite((input, size, value, dtype) => filled(size, value, dtype ?? input.dtype));

export const emptyStrided = op(
  "torch.emptyStrided(size: int[], stride: int[], *, dtype: dtype? = None, **options)",
  "A tensor with the given strides and no set values.",
).composite((size, stride, dtype) =>
  Tensor.allocate([span(size, stride)], dtype ?? defaults.dtype)
    .asStrided(size, stride)
    .detach(),
);

export const newEmptyStrided = op(
  "Tensor.newEmptyStrided(input: Tensor, size: int[], stride: int[], *, dtype: dtype? = None, **options)",
  "A tensor of this one's dtype, with the given strides and no set values.",
).composite((input, size, stride, dtype) => emptyStrided(size, stride, dtype ?? input.dtype));

export const scalarTensor = op(
  "torch.scalarTensor(s: Scalar, *, dtype: dtype? = None, **options)",
  "A 0-d tensor, of the default dtype unless another is given.",
).composite((value, dtype) => filled([], value, dtype ?? defaults.dtype));

export const eye = op(
  "torch.eye(n: int, m: int? = None, *, dtype: dtype? = None, **options)",
  "A matrix with ones on the diagonal and zeros elsewhere.",
).composite((n, m, dtype) => {
  if (n < 0) throw new RuntimeError(`n must be greater or equal to 0, got ${n}`);
  if (m !== null && m < 0) throw new RuntimeError(`m must be greater or equal to 0, got ${m}`);
  const result = filled([n, m ?? n], 0, dtype ?? defaults.dtype);
  result.diagonal().fill_(1);
  return result;
});

/** PyTorch works out an integer sequence from whole ends. */
function endsOf(name: string, given: Operand[], dtype: DType | null): Scalar[] {
  const ends = given.map((end) => {
    if (!(end instanceof Tensor)) return end;
    if (end.rank === 0) return scalarOf(end);
    throw new RuntimeError(
      `${name} only supports 0-dimensional start and end tensors, but got one with ${end.rank} dimension(s).`,
    );
  });
  return dtype && isIntegral(dtype) ? ends.map(toInt64) : ends;
}

/** Each half counts from its own end, so that both ends are exact. */
function evenlySpaced(
  ends: Scalar[],
  steps: number,
  dtype: DType,
  through?: (value: number) => number,
): Tensor {
  if (steps < 0) throw new RuntimeError("number of steps must be non-negative");
  if (steps === 1 && !through) return filled([1], ends[0], dtype);
  const round = realOf(dtype) === "float32" ? Math.fround : Number;
  const [start, end] = ends.map((value) => round(Number(value)));
  const step = steps > 1 ? round(round(end - start) / (steps - 1)) : 0;
  const half = Math.max(steps >> 1, 1);
  const values = range(steps).map((i) => (i < half ? start + step * i : end - step * (steps - 1 - i)));
  return fromValues(through ? values.map(through) : values, [steps], dtype);
}

export const linspace = op(
  "torch.linspace(start: Operand, end: Operand, steps: int, *, dtype: dtype? = None, **options)",
  "`steps` evenly spaced values from `start` to `end`, with both.",
).composite((start, end, steps, dtype) => {
  const ends = endsOf("linspace", [start, end], dtype);
  return evenlySpaced(ends, steps, dtype ?? defaults.dtype);
});

export const logspace = op(
  "torch.logspace(start: Operand, end: Operand, steps: int, base: float = 10.0, *, dtype: dtype? = None, **options)",
  "`base` to the power of each of `steps` evenly spaced values.",
).composite((start, end, steps, base, dtype) => {
  const ends = endsOf("logspace", [start, end], dtype);
  return evenlySpaced(ends, steps, "float64", (exponent) => base ** exponent).cast(dtype ?? defaults.dtype);
});

export const closedRange = op(
  "torch.range(start: Scalar, end: Scalar, step: Scalar = 1, *, dtype: dtype? = None, **options)",
  "An old form of `arange` that includes `end`.",
).composite((start, end, step, asked) => {
  checkRange(Number(start), Number(end), Number(step));
  const dtype = asked ?? defaults.dtype;
  if (!isIntegral(dtype))
    return progression(start, step, Math.floor((Number(end) - Number(start)) / Number(step)) + 1, dtype);
  const [distance, stride] = wholeStride([start, end, step]);
  return progression(start, step, Number(distance / stride) + 1, dtype);
});
