/** Operations on the bits and the divisors of integers. */

import { op } from "../../dispatch";
import { needsATensor } from "./operands";

export const bitwiseAnd = op("bitwiseAnd[_](input: Operand, other: Operand)", "`input & other`", {
  operator: "and",
}).pointwise({ dtype: "integerOnly", check: needsATensor("bitwise_and"), formula: "input & other" });

export const bitwiseOr = op("bitwiseOr[_](input: Operand, other: Operand)", "`input | other`", {
  operator: "or",
}).pointwise({ dtype: "integerOnly", check: needsATensor("bitwise_or"), formula: "input | other" });

export const bitwiseXor = op("bitwiseXor[_](input: Operand, other: Operand)", "`input ^ other`", {
  operator: "xor",
}).pointwise({ dtype: "integerOnly", check: needsATensor("bitwise_xor"), formula: "input ^ other" });

export const bitwiseNot = op("bitwiseNot[_](input: Tensor)", "`~input`").pointwise({
  dtype: "integerOnly",
  formula: (_, dtype) => (dtype === "bool" ? "!input" : "~input"),
});

export const bitwiseLeftShift = op(
  "bitwiseLeftShift[_](input: Operand, other: Operand)",
  "`input << other`",
  {
    operator: "lshift",
  },
).pointwise({ dtype: "integerOnly", check: needsATensor("bitwise_left_shift"), formula: "input << other" });

export const bitwiseRightShift = op(
  "bitwiseRightShift[_](input: Operand, other: Operand)",
  "`input >> other`",
  {
    operator: "rshift",
  },
).pointwise({ dtype: "integerOnly", check: needsATensor("bitwise_right_shift"), formula: "input >> other" });

export const gcd = op("gcd[_](input: Tensor, other: Tensor)", "The greatest common divisor.").pointwise({
  dtype: "integerOnly",
  formula: "gcd(input, other)",
});

export const lcm = op("lcm[_](input: Tensor, other: Tensor)", "The least common multiple.").pointwise({
  dtype: "integerOnly",
  formula: "divisor = gcd(input, other); divisor == 0 ? 0 : abs(input / divisor * other)",
});
