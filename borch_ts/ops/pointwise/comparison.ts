/** Comparisons, logic, and choosing by a condition. */

import { notImplementedFor, op } from "../../dispatch";
import { DTYPES, floatOf, isComplex, isIntegral, isScalar, labelOf } from "../../dtype";
import { RuntimeError } from "../../errors";
import { checkScalarFits } from "../structure/overflow";

export const eq = op("eq[_](input: Tensor, other: Operand)", "`input == other`", {
  operator: "eq",
}).pointwise({
  result: "bool",
  formula: "input == other",
});

export const ne = op("ne[_](input: Tensor, other: Operand)", "`input != other`", {
  operator: "ne",
  also: ["notEqual"],
}).pointwise({
  result: "bool",
  formula: "input != other",
});

export const lt = op("lt[_](input: Tensor, other: Operand)", "`input < other`", {
  operator: "lt",
  also: ["less"],
}).pointwise({
  result: "bool",
  formula: "input < other",
});

export const le = op("le[_](input: Tensor, other: Operand)", "`input <= other`", {
  operator: "le",
  also: ["lessEqual"],
}).pointwise({
  result: "bool",
  formula: "input <= other",
});

export const gt = op("gt[_](input: Tensor, other: Operand)", "`input > other`", {
  operator: "gt",
  also: ["greater"],
}).pointwise({
  result: "bool",
  formula: "input > other",
});

export const ge = op("ge[_](input: Tensor, other: Operand)", "`input >= other`", {
  operator: "ge",
  also: ["greaterEqual"],
}).pointwise({
  result: "bool",
  formula: "input >= other",
});

export const logicalAnd = op(
  "logicalAnd[_](input: Tensor, other: Tensor)",
  "Whether both are nonzero.",
).pointwise({
  result: "bool",
  formula: "input && other",
});

export const logicalOr = op(
  "logicalOr[_](input: Tensor, other: Tensor)",
  "Whether either is nonzero.",
).pointwise({
  result: "bool",
  formula: "input || other",
});

export const logicalNot = op("logicalNot[_](input: Tensor)", "Whether it is zero.").pointwise({
  result: "bool",
  formula: "!input",
});

export const where = op(
  "torch.where(condition: Tensor, input: Operand, other: Operand)",
  "`input` where `condition` holds, else `other`.",
).pointwise({
  check({ dtype }) {
    if (dtype === "bool" || dtype === "uint8") return;
    throw new RuntimeError(
      `where expected condition to be a boolean tensor, but got a tensor with dtype ${labelOf(dtype)}`,
    );
  },
  formula: "condition ? input : other",
  derivative: { input: "condition ? grad : 0", other: "condition ? 0 : grad" },
});

export const whereMethod = op(
  "Tensor.where(input: Tensor, condition: Tensor, other: Operand)",
  "This tensor where `condition` holds, else `other`.",
).composite((input, condition, other) => where(condition, input, other));

export const maskedFill = op(
  "maskedFill[_](input: Tensor, mask: Tensor, value: Operand)",
  "`value` where `mask` holds.",
).pointwise({
  dtype: ({ input }) => input.dtype,
  check(input, mask, value) {
    if (mask.dtype !== "bool") {
      throw new RuntimeError(
        `masked_fill_ only supports boolean masks, but got mask with dtype ${DTYPES[mask.dtype].cType}`,
      );
    }
    if (isScalar(value)) checkScalarFits(value, input.dtype);
    else if (value.rank > 0) {
      throw new RuntimeError(
        `masked_fill_ only supports a 0-dimensional value tensor, but got tensor with ${value.rank} dimension(s).`,
      );
    }
  },
  contiguous: true,
  formula: "mask ? value : input",
  derivative: { input: "mask ? 0 : grad", value: "mask ? grad : 0" },
});

export const logicalXor = op(
  "logicalXor[_](input: Tensor, other: Tensor)",
  "Whether exactly one is nonzero.",
).pointwise({ result: "bool", formula: "!input != !other" });

export const isnan = op("isnan(input: Tensor)", "Whether it is NaN.").pointwise({
  result: "bool",
  formula: "isnan(input)",
});

export const isinf = op("isinf(input: Tensor)", "Whether it is infinite.").pointwise({
  result: "bool",
  formula: "isinf(input)",
});

export const isposinf = op("isposinf(input: Tensor)", "Whether it is `inf`.").pointwise({
  result: "bool",
  formula: "isinf(input) && !signbit(input)",
});

export const isneginf = op("isneginf(input: Tensor)", "Whether it is `-inf`.").pointwise({
  result: "bool",
  formula: "isinf(input) && signbit(input)",
});

export const isfinite = op("isfinite(input: Tensor)", "Whether it is neither infinite nor NaN.").pointwise({
  result: "bool",
  formula: "!isnan(input) && !isinf(input)",
});

export const signbit = op("signbit(input: Tensor)", "Whether the sign is negative, as -0's is.").pointwise({
  result: "bool",
  formula: "signbit(input)",
});

export const isclose = op(
  "isclose(input: Tensor, other: Tensor, rtol: float = 1e-05, atol: float = 1e-08, equal_nan: bool = False)",
  "Whether `|input - other| <= atol + rtol * |other|`.",
).pointwise({
  // With no tolerance, integers are not rounded to floats.
  dtype: ({ rtol, atol }, promoted) => (rtol === 0 && atol === 0 ? promoted : floatOf(promoted)),
  result: "bool",
  check(input, other, rtol, atol) {
    if (input.dtype !== other.dtype)
      throw new RuntimeError(`${labelOf(input.dtype)} did not match ${labelOf(other.dtype)}`);
    if (isComplex(input.dtype)) throw notImplementedFor("isclose", input.dtype);
    if (rtol >= 0 && atol >= 0) return;
    const [name, value] = rtol < 0 ? ["rtol", rtol] : ["atol", atol];
    throw new RuntimeError(`${name} must be greater than or equal to zero, but got ${value}`);
  },
  formula: (_, dtype) =>
    isIntegral(dtype)
      ? "input == other"
      : `gap = abs(input - other);
    input == other || (equal_nan && isnan(input) && isnan(other))
      || (!isnan(gap) && !isinf(gap) && gap <= atol + rtol * abs(other))`,
});
