/** Ops on how floats are represented. The GPU may flush the smallest ones to zero, so the CPU computes them. */

import { notImplementedFor, op } from "../../dispatch";
import { type DType, isFloating, resultType } from "../../dtype";
import { RuntimeError } from "../../errors";
import { mapOnHost } from "./onHost";

interface Format {
  /** Bits after the point. */
  fraction: number;
  largestExponent: number;
}

const FORMATS: Partial<Record<DType, Format>> = {
  float16: { fraction: 10, largestExponent: 15 },
  bfloat16: { fraction: 7, largestExponent: 127 },
  float32: { fraction: 23, largestExponent: 127 },
  float64: { fraction: 52, largestExponent: 1023 },
};

const bits = new DataView(new ArrayBuffer(8));

/** The `e` that puts the size of `x / 2 ** e` in [0.5, 1), or 0 if there is none. */
function exponentOf(x: number): number {
  if (x === 0 || !Number.isFinite(x)) return 0;
  bits.setFloat64(0, Math.abs(x));
  const biased = bits.getUint16(0) >> 4;
  return biased === 0 ? exponentOf(x * 2 ** 64) - 64 : biased - 1022;
}

/** In two steps, since the whole power of two may be out of range. */
function mantissaOf(x: number): number {
  const exponent = exponentOf(x);
  return x / 2 ** (exponent >> 1) / 2 ** (exponent - (exponent >> 1));
}

export const frexp = op(
  "frexp(input: Tensor) -> Promise<(mantissa, exponent)>",
  "`input = mantissa * 2 ** exponent`, with the mantissa's size in [0.5, 1).",
).primitive({
  forward(input) {
    if (!isFloating(input.dtype)) throw new RuntimeError("torch.frexp() only supports floating-point dtypes");
    return [
      mapOnHost([input], input.dtype, mantissaOf),
      mapOnHost([input], input.dtype, exponentOf, "int32"),
    ];
  },
  saves: ["result"],
  derivative: { input: (grad, { results }) => grad.div(results[1].cast("float64").exp2()) },
});

function neighbour(from: number, to: number, { fraction, largestExponent }: Format): number {
  if (!(from < to || from > to)) return from === to ? to : NaN;
  if (!Number.isFinite(from)) return Math.sign(from) * (2 - 2 ** -fraction) * 2 ** largestExponent;
  const [direction, smallestExponent] = [from < to ? 1 : -1, 1 - largestExponent];
  // Floats lie twice as close just below a power of two.
  const exponent =
    from === 0 ? -Infinity : exponentOf(from) - (mantissaOf(from) * direction === -0.5 ? 2 : 1);
  const gap = 2 ** Math.max(exponent, smallestExponent) / 2 ** fraction;
  return from + direction * gap || 0 * from;
}

export const nextafter = op(
  "nextafter[_](input: Tensor, other: Tensor) -> Promise<Tensor>",
  "The float next to `input`, in the direction of `other`.",
).primitive({
  forward(input, other) {
    const dtype = resultType([input, other]);
    const format = FORMATS[dtype];
    if (!format) throw notImplementedFor("nextafter_cpu", dtype);
    return mapOnHost([input, other], dtype, (from, to) => neighbour(from, to, format));
  },
  saves: { input: ["input", "other"] },
  derivative: {
    input: (grad, { input, other }) => grad.maskedFill(input.eq(other), 0),
    other: (_, { other }) => other.newZeros(other.shape),
  },
});
