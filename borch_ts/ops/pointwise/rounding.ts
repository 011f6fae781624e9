/** Rounding, signs, and keeping values within bounds. */

import { notImplementedFor, type Operand, op } from "../../dispatch";
import { type DType, isIntegral, isScalar } from "../../dtype";
import { RuntimeError } from "../../errors";
import { checkScalarFits } from "../structure/overflow";

/** Integers are whole already. */
function toWhole(name: string): (args: unknown, dtype: DType) => string {
  return (_, dtype) => (isIntegral(dtype) ? "input" : `${name}(input)`);
}

export const floor = op("floor[_](input: Tensor)", "Rounds down.").pointwise({
  formula: toWhole("floor"),
  derivative: { input: "0" },
});

export const ceil = op("ceil[_](input: Tensor)", "Rounds up.").pointwise({
  formula: toWhole("ceil"),
  derivative: { input: "0" },
});

export const trunc = op("trunc[_](input: Tensor)", "Rounds towards zero.", { also: ["fix"] }).pointwise({
  formula: toWhole("trunc"),
  derivative: { input: "0" },
});

export const round = op(
  "round[_](input: Tensor, *, decimals: int = 0)",
  "Rounds, with halves going to even.",
  {
    also: ["special.round"],
  },
).pointwise({
  check({ dtype }, decimals) {
    if (decimals !== 0 && isIntegral(dtype)) throw notImplementedFor("round", dtype);
  },
  formula({ decimals }, dtype) {
    if (decimals === 0) return toWhole("round")(null, dtype);
    const scale = `1e${Math.abs(decimals)}`;
    return decimals > 0
      ? `round(stored(input * ${scale})) / ${scale}`
      : `round(stored(input / ${scale})) * ${scale}`;
  },
  gradFn: (_, decimals) => (decimals === 0 ? "RoundBackward0" : "RoundBackward1"),
  derivative: { input: "0" },
});

export const frac = op("frac[_](input: Tensor)", "`input - trunc(input)`").pointwise({
  dtype: "floatOnly",
  formula: "input - trunc(input)",
  derivative: { input: "grad" },
});

export const sgn = op("sgn[_](input: Tensor)", "-1, 0 or 1.").pointwise({
  formula: "sign(input)",
  derivative: { input: "0" },
});

export const copysign = op(
  "copysign[_](input: Tensor, other: Operand)",
  "The size of `input` with the sign of `other`.",
).pointwise({
  dtype: "float",
  formula: "signbit(input) != signbit(other) ? -input : input",
  derivative: { input: "grad * sign(input) * sign(result)", other: "0" },
});

export const heaviside = op(
  "heaviside[_](input: Tensor, values: Tensor)",
  "0 below zero, 1 above it, and `values` at it.",
).pointwise({
  check(input, values) {
    if (input.dtype === values.dtype) return;
    throw new RuntimeError("heaviside is not yet implemented for tensors with different dtypes.");
  },
  formula: "input == 0 ? values : input > 0",
});

export const maximum = op("maximum(input: Tensor, other: Tensor)", "The larger; NaN wins.").pointwise({
  formula: "max(input, other)",
  derivative: {
    input: "input == other ? grad / 2 : input < other ? 0 : grad",
    other: "input == other ? grad / 2 : input > other ? 0 : grad",
  },
});

export const minimum = op("minimum(input: Tensor, other: Tensor)", "The smaller; NaN wins.").pointwise({
  formula: "min(input, other)",
  derivative: {
    input: "input == other ? grad / 2 : input > other ? 0 : grad",
    other: "input == other ? grad / 2 : input < other ? 0 : grad",
  },
});

function preferringNumbers(comparison: string) {
  const first = `input ${comparison} other || isnan(other)`;
  return {
    formula: `${first} ? input : other`,
    derivative: { input: `${first} ? grad : 0`, other: `${first} ? 0 : grad` },
  };
}

export const fmax = op("fmax(input: Tensor, other: Tensor)", "The larger; NaN loses.").pointwise(
  preferringNumbers(">="),
);

export const fmin = op("fmin(input: Tensor, other: Tensor)", "The smaller; NaN loses.").pointwise(
  preferringNumbers("<="),
);

function checkBounds({ min, max }: { min?: Operand | null; max?: Operand | null }, dtype: DType): DType {
  for (const bound of [min, max]) if (isScalar(bound)) checkScalarFits(bound, dtype);
  return dtype;
}

export const clamp = op(
  "clamp[_](input: Tensor, min: Operand? = None, max: Operand? = None)",
  "`input`, kept between `min` and `max`.",
  { also: ["clip"] },
).pointwise({
  dtype: checkBounds,
  check(_, min, max) {
    if (min !== null || max !== null) return;
    throw new RuntimeError("torch.clamp: At least one of 'min' or 'max' must not be None");
  },
  formula: ({ min, max }) =>
    min === null ? "min(input, max)" : max === null ? "max(input, min)" : "min(max(input, min), max)",
  gradFn: (_, min, max) => (isScalar(min ?? max) ? "ClampBackward1" : "ClampBackward0"),
  derivative: {
    input: ({ min, max }) =>
      `${min === null ? "input <= max" : max === null ? "input >= min" : "input >= min && input <= max"} ? grad : 0`,
    min: ({ max }) => (max === null ? "input < min ? grad : 0" : "input < min && min < max ? grad : 0"),
    max: ({ min }) => (min === null ? "input > max ? grad : 0" : "input > max || max < min ? grad : 0"),
  },
});

export const clampMin = op("clampMin[_](input: Tensor, min: Operand)", "`input`, raised to `min`.").pointwise(
  {
    dtype: checkBounds,
    formula: "max(input, min)",
    derivative: { input: "input >= min ? grad : 0", min: "input < min ? grad : 0" },
  },
);

export const clampMax = op(
  "clampMax[_](input: Tensor, max: Operand)",
  "`input`, lowered to `max`.",
).pointwise({
  dtype: checkBounds,
  formula: "min(input, max)",
  derivative: { input: "input <= max ? grad : 0", max: "input > max ? grad : 0" },
});

const LARGEST: Partial<Record<DType, string>> = {
  float16: "65504",
  bfloat16: "3.3895313892515355e38",
  float32: "3.4028234663852886e38",
  float64: String(Number.MAX_VALUE),
};

export const nanToNum = op(
  "nanToNum[_](input: Tensor, nan: float? = 0, posinf: float? = None, neginf: float? = None)",
  "Replaces NaN and the infinities, by default with 0 and the dtype's extremes.",
).pointwise({
  formula({ nan, posinf, neginf }, dtype) {
    if (isIntegral(dtype)) return "input";
    const above = posinf === null ? LARGEST[dtype] : "posinf";
    const below = neginf === null ? `-${LARGEST[dtype]}` : "neginf";
    return `isnan(input) ? ${nan === null ? "0" : "nan"} : !isinf(input) ? input : signbit(input) ? ${below} : ${above}`;
  },
  derivative: { input: "isnan(input) || isinf(input) ? 0 : grad" },
});
