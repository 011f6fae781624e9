/** The arithmetic operators. */

import { DTYPES, type DType, floatOf, isIntegral, isScalar, type Scalar } from "../../dtype";
import { RuntimeError } from "../../errors";
import { type Operand, op } from "../declare";

const isOne = (value: Scalar): boolean => Number(value) === 1;
const isBool = (value: Operand): boolean =>
  isScalar(value) ? typeof value === "boolean" : value.dtype === "bool";

function checkAlpha({ alpha }: { alpha: Scalar }, dtype: DType): DType {
  if (isIntegral(dtype) && !Number.isInteger(alpha) && typeof alpha !== "boolean") {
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
}).pointwise({
  formula: "input * other",
  derivative: { input: "grad * other", other: "grad * input" },
});

export const divisionByZero = (): Error => new RuntimeError("ZeroDivisionError");

const QUOTIENTS: Record<string, { float: string; int: string }> = {
  trunc: { float: "trunc(input / other)", int: "check(other != 0); input / other" },
  floor: {
    // Taking the remainder off first keeps a quotient just under a whole number from rounding up to it.
    float: `rest = input % other; below = rest != 0 && (rest < 0) != (other < 0);
      other == 0 ? input / other : round((input - rest) / other) - below`,
    int: "check(other != 0); input / other - (input % other != 0 && (input < 0) != (other < 0))",
  },
};

export const div = op(
  "div[_](input: Operand, other: Operand, *, rounding_mode: str? = None)",
  "`input / other`, rounded if `rounding_mode` is 'trunc' or 'floor'.",
  { operator: "truediv", also: ["divide", "trueDivide"] },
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
  gradFn: (input, _, mode) => (isScalar(input) ? "MulBackward0" : mode ? "DivBackward2" : "DivBackward0"),
  derivative: {
    input: ({ rounding_mode }) => (rounding_mode ? "0" : "grad / other"),
    other: ({ rounding_mode }) => (rounding_mode ? "0" : "-grad * (input / other / other)"),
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

export const pow = op("pow[_](input: Operand, exponent: Operand)", "`input ** exponent`", {
  operator: "pow",
}).pointwise({
  dtype({ exponent }, promoted) {
    if (isIntegral(promoted) && isScalar(exponent) && Number(exponent) < 0) {
      throw new RuntimeError("Integers to negative integer powers are not allowed.");
    }
    return promoted;
  },
  formula: ({ exponent }) =>
    isScalar(exponent) && Number(exponent) === 2 ? "input * input" : "pow(input, exponent)",
  gradFn: (input, exponent) => `PowBackward${isScalar(exponent) ? 0 : isScalar(input) ? 2 : 1}`,
  derivative: {
    input: ({ exponent }) =>
      isScalar(exponent) && Number(exponent) === 2
        ? "grad * 2 * input"
        : "exponent == 0 ? 0 : grad * exponent * pow(input, exponent - 1)",
    exponent: "input == 0 && exponent >= 0 ? 0 : grad * result * log(input)",
  },
});
