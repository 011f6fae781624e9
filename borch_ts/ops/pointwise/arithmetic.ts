/** The arithmetic operators. */

import { type Operand, op } from "../../dispatch";
import { scaling } from "../../dispatch/conventions";
import { DTYPES, type DType, dtypeOfScalar, floatOf, isIntegral, isScalar, type Scalar } from "../../dtype";
import { RuntimeError } from "../../errors";
import { checkScalarFits } from "../structure/overflow";
import { needsATensor } from "./operands";

const isOne = (value: Scalar): boolean => Number(value) === 1;
const isBool = (value: Operand): boolean =>
  isScalar(value) ? typeof value === "boolean" : value.dtype === "bool";

function checkAlpha({ alpha }: { alpha: Scalar }, dtype: DType): DType {
  if (typeof alpha === "boolean" && dtype !== "bool")
    throw new RuntimeError("Boolean alpha only supported for Boolean results.");
  if (isIntegral(dtype) && !isIntegral(dtypeOfScalar(alpha))) {
    throw new RuntimeError("For integral input tensors, argument alpha must not be a floating point number.");
  }
  return dtype;
}

export const add = op(
  "add[_](input: Operand, other: Operand, *, alpha: Scalar = 1)",
  "`input + alpha * other`",
  {
    operator: "add",
  },
).pointwise({
  dtype: checkAlpha,
  formula: ({ alpha }) => (isOne(alpha) ? "input + other" : "input + alpha * other"),
  derivative: { input: "grad", other: ({ alpha }) => (isOne(alpha) ? "grad" : "grad * alpha") },
});

export const sub = op(
  "sub[_](input: Operand, other: Operand, *, alpha: Scalar = 1)",
  "`input - alpha * other`",
  {
    operator: "sub",
    also: ["subtract"],
  },
).pointwise({
  dtype: checkAlpha,
  check(input, other) {
    if (!isBool(input) && !isBool(other)) return;
    throw new RuntimeError(
      isBool(input) && isBool(other)
        ? "Subtraction, the `-` operator, with two bool tensors is not supported. Use the `^` or `logical_xor()` operator instead."
        : "Subtraction, the `-` operator, with a bool tensor is not supported. If you are trying to invert a mask, use the `~` or `logical_not()` operator instead.",
    );
  },
  formula: ({ alpha }) => (isOne(alpha) ? "input - other" : "input - alpha * other"),
  gradFn: (input) => (isScalar(input) ? "RsubBackward1" : "SubBackward0"),
  derivative: { input: "grad", other: "-grad * alpha" },
});

export const mul = op("mul[_](input: Operand, other: Operand)", "`input * other`", {
  operator: "mul",
  also: ["multiply"],
  convention: scaling,
}).pointwise({
  formula: "input * other",
  derivative: { input: "grad * other", other: "grad * input" },
});

const divisionByZero = (): Error => new RuntimeError("ZeroDivisionError");

// Taking the remainder off first keeps a quotient just under a whole number from rounding up to it.
const FLOORED_QUOTIENT = `rest = input % other; below = rest != 0 && (rest < 0) != (other < 0);
  quotient = other == 0 ? input / other : round((input - rest) / other) - below`;

const QUOTIENTS: Record<string, { float: string; int: string }> = {
  trunc: { float: "trunc(stored(input / other))", int: "check(other != 0); input / other" },
  floor: {
    float: `${FLOORED_QUOTIENT}; quotient`,
    int: "check(other != 0); input / other - (input % other != 0 && (input < 0) != (other < 0))",
  },
};

export const div = op(
  "div[_](input: Operand, other: Operand, *, rounding_mode: str? = None)",
  "`input / other`, rounded if `rounding_mode` is 'trunc' or 'floor'.",
  { operator: "truediv", also: ["divide", "trueDivide"], convention: scaling },
).pointwise({
  dtype: ({ rounding_mode }, promoted) => (rounding_mode ? promoted : floatOf(promoted)),
  check(_, __, mode) {
    if (mode === null || mode in QUOTIENTS) return;
    throw new RuntimeError(
      `div expected rounding_mode to be one of None, 'trunc', or 'floor' but found '${mode}'`,
    );
  },
  formula: ({ rounding_mode: mode }, dtype) =>
    mode ? QUOTIENTS[mode][isIntegral(dtype) ? "int" : "float"] : "input / other",
  fault: divisionByZero,
  gradFn: (_, __, mode) => (mode ? "DivBackward2" : "DivBackward0"),
  derivative: {
    input: ({ rounding_mode }) => (rounding_mode ? "0" : "grad / other"),
    other: ({ rounding_mode }) => (rounding_mode ? "0" : "-grad * stored(stored(input / other) / other)"),
  },
});

export const floorDivide = op("floorDivide[_](input: Operand, other: Operand)", "`input // other`", {
  operator: "floordiv",
}).composite((input, other) => div(input, other, "floor"));

export const neg = op("neg[_](input: Tensor)", "`-input`", { operator: "neg", also: ["negative"] }).pointwise(
  {
    check(input) {
      if (DTYPES[input.dtype].category !== "bool") return;
      throw new RuntimeError(
        "Negation, the `-` operator, on a bool tensor is not supported. If you are trying to invert a mask, use the `~` or `logical_not()` operator instead.",
      );
    },
    formula: "-input",
    derivative: { input: "-grad" },
  },
);

/** The powers that PyTorch takes without `pow`, with its roundings. */
const SIMPLE_POWERS: Record<number, string> = {
  1: "input",
  2: "input * input",
  3: "stored(input * input) * input",
  0.5: "sqrt(input)",
  [-0.5]: "1 / stored(sqrt(input))",
  [-1]: "1 / input",
  [-2]: "1 / stored(input * input)",
};

/** `input ** (exponent - 1)`, to the bit as someone who writes the power rule out would get it. */
function lowerPower(exponent: Operand): string {
  const given = isScalar(exponent) ? Number(exponent) : Number.NaN;
  // In float32, 0.3 - 1 is not -0.7. Only short exponents go into the formula, or each would need a kernel.
  const isShort = Math.abs(given) < 10 && given === Number(given.toFixed(2));
  return SIMPLE_POWERS[given - 1] ?? `pow(input, stored(${isShort ? given - 1 : "exponent - 1"}))`;
}

export const pow = op("pow[_](input: Operand, exponent: Operand)", "`input ** exponent`", {
  operator: "pow",
}).pointwise({
  dtype({ exponent }, promoted) {
    if (isIntegral(promoted) && isScalar(exponent) && Number(exponent) < 0) {
      throw new RuntimeError("Integers to negative integer powers are not allowed.");
    }
    if (isIntegral(promoted) && isScalar(exponent)) checkScalarFits(exponent, promoted);
    return promoted;
  },
  check: needsATensor("pow"),
  formula({ exponent }, dtype) {
    const simple = isScalar(exponent) && (Number(exponent) === 2 || !isIntegral(dtype));
    return (simple && SIMPLE_POWERS[Number(exponent)]) || "pow(input, exponent)";
  },
  gradFn: (input, exponent) => `PowBackward${isScalar(exponent) ? 0 : isScalar(input) ? 2 : 1}`,
  derivative: {
    input({ exponent }) {
      const slope = `grad * stored(exponent * stored(${lowerPower(exponent)}))`;
      return isScalar(exponent) && Number(exponent) !== 0 ? slope : `exponent == 0 ? 0 : ${slope}`;
    },
    exponent: "input == 0 && exponent >= 0 ? 0 : grad * stored(result * stored(log(input)))",
  },
});

export const rsub = op(
  "torch.rsub(input: Tensor, other: Operand, alpha: Scalar = 1)",
  "`other - alpha * input`",
).composite((input, other, alpha) => sub(other, input, alpha), "RsubBackward1");

export const positive = op("positive(input: Tensor)", "`input` itself.", { operator: "pos" }).composite(
  (input) => {
    if (input.dtype !== "bool") return input;
    throw new RuntimeError("The `+` operator, on a bool tensor is not supported.");
  },
);

export const square = op("square[_](input: Tensor)", "`input * input`").pointwise({
  dtype: (_, promoted) => (promoted === "bool" ? "int64" : promoted),
  formula: "input * input",
  gradFn: "PowBackward0",
  derivative: { input: "grad * 2 * input" },
});

export const floatPower = op(
  "floatPower[_](input: Operand, exponent: Operand)",
  "`input ** exponent` in float64.",
).composite((input, exponent) => {
  const widen = (value: Operand): Operand => (isScalar(value) ? value : value.cast("float64"));
  return pow(widen(input), widen(exponent));
});

export const reciprocal = op("reciprocal[_](input: Tensor)", "`1 / input`").pointwise({
  dtype: "float",
  formula: "1 / input",
  derivative: { input: "-grad * stored(result * result)" },
});

const refusingZero = (source: string, dtype: DType): string =>
  isIntegral(dtype) ? `check(other != 0); ${source}` : source;

export const fmod = op(
  "fmod[_](input: Tensor, other: Operand)",
  "What a division leaves over, with the sign of `input`.",
).pointwise({
  formula: (_, dtype) => refusingZero("input % other", dtype),
  fault: divisionByZero,
  gradFn: (_, other) => (isScalar(other) ? "FmodBackward0" : "FmodBackward1"),
  derivative: { input: "grad", other: "-grad * round((input - input % other) / other)" },
});

export const remainder = op(
  "remainder[_](input: Operand, other: Operand)",
  "What a division leaves over, with the sign of `other`.",
  { operator: "mod" },
).pointwise({
  check: needsATensor("remainder"),
  formula: (_, dtype) =>
    refusingZero("rest = input % other; rest != 0 && (rest < 0) != (other < 0) ? rest + other : rest", dtype),
  fault: divisionByZero,
  gradFn: (_, other) => (isScalar(other) ? "RemainderBackward0" : "RemainderBackward1"),
  derivative: { input: "grad", other: `${FLOORED_QUOTIENT}; -grad * quotient` },
});

export const lerp = op(
  "lerp[_](input: Tensor, end: Tensor, weight: Operand)",
  "`input + weight * (end - input)`",
).pointwise({
  dtype: "floatOnly",
  // Measuring from the nearer end makes both ends exact.
  formula: "gap = end - input; abs(weight) < 0.5 ? input + weight * gap : end - gap * (1 - weight)",
  gradFn: (_, __, weight) => (isScalar(weight) ? "LerpBackward0" : "LerpBackward1"),
  derivative: { input: "grad * (1 - weight)", end: "grad * weight", weight: "grad * (end - input)" },
});

export const addcmul = op(
  "addcmul[_](input: Tensor, tensor1: Tensor, tensor2: Tensor, *, value: Scalar = 1)",
  "`input + value * tensor1 * tensor2`",
).pointwise({
  formula: "input + value * tensor1 * tensor2",
  derivative: { input: "grad", tensor1: "grad * value * tensor2", tensor2: "grad * value * tensor1" },
});

export const addcdiv = op(
  "addcdiv[_](input: Tensor, tensor1: Tensor, tensor2: Tensor, *, value: Scalar = 1)",
  "`input + value * tensor1 / tensor2`",
).pointwise({
  check(_, tensor1, tensor2) {
    if (!isIntegral(tensor1.dtype) || !isIntegral(tensor2.dtype)) return;
    throw new RuntimeError("Integer division with addcdiv is no longer supported: convert to a float first.");
  },
  formula: "input + value * tensor1 / tensor2",
  derivative: {
    input: "grad",
    tensor1: "grad * value / tensor2",
    tensor2: "-grad * value * (tensor1 / tensor2 / tensor2)",
  },
});

export const ldexp = op("ldexp[_](input: Tensor, other: Tensor)", "`input * 2 ** other`").pointwise({
  dtype: "float",
  formula: "input * pow(2, other)",
  derivative: { input: "grad * pow(2, other)", other: "grad * result * LN2" },
});

const FACTOR_FIRST = "The deprecated order of the arguments, which older books use in their optimisers.";

op("add[_](input: Tensor, alpha: Scalar, other: Tensor)", FACTOR_FIRST).composite((input, alpha, other) =>
  add(input, other, alpha),
);

op("sub[_](input: Tensor, alpha: Scalar, other: Tensor)", FACTOR_FIRST).composite((input, alpha, other) =>
  sub(input, other, alpha),
);

op("addcmul[_](input: Tensor, value: Scalar, tensor1: Tensor, tensor2: Tensor)", FACTOR_FIRST).composite(
  (input, value, tensor1, tensor2) => addcmul(input, tensor1, tensor2, value),
);

op("addcdiv[_](input: Tensor, value: Scalar, tensor1: Tensor, tensor2: Tensor)", FACTOR_FIRST).composite(
  (input, value, tensor1, tensor2) => addcdiv(input, tensor1, tensor2, value),
);
