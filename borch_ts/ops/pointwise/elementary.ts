/** Roots, exponentials and trigonometry. */

import { op } from "../../dispatch";
import { isScalar } from "../../dtype";
import { needsATensor } from "./operands";

export const exp = op("exp[_](input: Tensor)", "The exponential.").pointwise({
  dtype: "float",
  formula: "exp(input)",
  derivative: { input: "grad * result" },
});

export const log = op("log[_](input: Tensor)", "The natural logarithm.").pointwise({
  dtype: "float",
  formula: "log(input)",
  derivative: { input: "grad / input" },
});

export const sqrt = op("sqrt[_](input: Tensor)", "The square root.").pointwise({
  dtype: "float",
  formula: "sqrt(input)",
  derivative: { input: "grad / (2 * result)" },
});

export const sin = op("sin[_](input: Tensor)", "The sine.").pointwise({
  dtype: "float",
  formula: "sin(input)",
  derivative: { input: "grad * stored(cos(input))" },
});

export const cos = op("cos[_](input: Tensor)", "The cosine.").pointwise({
  dtype: "float",
  formula: "cos(input)",
  derivative: { input: "-grad * stored(sin(input))" },
});

export const tanh = op("tanh[_](input: Tensor)", "The hyperbolic tangent.", { also: ["F.tanh"] }).pointwise({
  dtype: "float",
  formula: "tanh(input)",
  derivative: { input: "grad * stored(1 - result * result)" },
});

export const abs = op("abs[_](input: Tensor)", "The absolute value.", {
  operator: "abs",
  also: ["absolute"],
}).pointwise({
  formula: "abs(input)",
  derivative: { input: "grad * sign(input)" },
});

export const sign = op("sign[_](input: Tensor)", "-1, 0 or 1.").pointwise({
  formula: "sign(input)",
  derivative: { input: "0" },
});

export const rsqrt = op("rsqrt[_](input: Tensor)", "`1 / sqrt(input)`").pointwise({
  dtype: "float",
  formula: "1 / stored(sqrt(input))",
  derivative: { input: "-0.5 * grad * stored(stored(result * result) * result)" },
});

export const hypot = op(
  "hypot[_](input: Tensor, other: Tensor)",
  "`sqrt(input ** 2 + other ** 2)`",
).pointwise({
  dtype: "floatOnly",
  // Scaling by the longer side keeps the squares from overflowing.
  formula: `long = max(abs(input), abs(other)); ratio = min(abs(input), abs(other)) / long;
    isinf(input) || isinf(other) ? INF : long == 0 ? 0 : long * sqrt(1 + ratio * ratio)`,
  derivative: { input: "grad * stored(input / result)", other: "grad * stored(other / result)" },
});

export const expm1 = op("expm1[_](input: Tensor)", "`exp(input) - 1`, accurate near 0.", {
  also: ["special.expm1"],
}).pointwise({
  dtype: "float",
  formula: "expm1(input)",
  derivative: { input: "grad * stored(result + 1)" },
});

export const exp2 = op("exp2[_](input: Tensor)", "`2 ** input`", { also: ["special.exp2"] }).pointwise({
  dtype: "float",
  formula: "exp2(input)",
  derivative: { input: "stored(grad * result) * stored(LN2)" },
});

export const log1p = op("log1p[_](input: Tensor)", "`log(1 + input)`, accurate near 0.", {
  also: ["special.log1p"],
}).pointwise({
  dtype: "float",
  formula: "log1p(input)",
  gradFn: "Log1PBackward0",
  derivative: { input: "grad / stored(1 + input)" },
});

export const log2 = op("log2[_](input: Tensor)", "The logarithm to base 2.").pointwise({
  dtype: "float",
  formula: "log2(input)",
  derivative: { input: "grad / stored(input * stored(LN2))" },
});

export const log10 = op("log10[_](input: Tensor)", "The logarithm to base 10.").pointwise({
  dtype: "float",
  formula: "log10(input)",
  derivative: { input: "grad / stored(input * stored(LN10))" },
});

export const logaddexp = op(
  "logaddexp(input: Tensor, other: Tensor)",
  "`log(exp(input) + exp(other))`",
).pointwise({
  dtype: "floatOnly",
  formula: "isinf(input) && input == other ? input : max(input, other) + log1p(exp(-abs(input - other)))",
  derivative: { input: "grad / (1 + exp(other - input))", other: "grad / (1 + exp(input - other))" },
});

export const logaddexp2 = op(
  "logaddexp2(input: Tensor, other: Tensor)",
  "`log2(2 ** input + 2 ** other)`",
).pointwise({
  dtype: "floatOnly",
  formula:
    "isinf(input) && input == other ? input : max(input, other) + log1p(exp2(-abs(input - other))) / LN2",
  derivative: { input: "grad / (1 + exp2(other - input))", other: "grad / (1 + exp2(input - other))" },
});

export const logit = op(
  "logit[_](input: Tensor, eps: float? = None)",
  "The inverse of `sigmoid`, after clamping to `[eps, 1 - eps]`.",
  { also: ["special.logit"] },
).pointwise({
  dtype: "float",
  formula: ({ eps }) =>
    `p = ${eps === null ? "input" : "input < eps ? eps : min(input, stored(1 - eps))"}; log(p / (1 - p))`,
  derivative: {
    input: ({ eps }) =>
      `${eps === null ? "input < 0 || input > 1 ? NAN" : "input < eps || input > stored(1 - eps) ? 0"} : grad / (input * (1 - input))`,
  },
});

export const xlogy = op(
  "xlogy[_](input: Operand, other: Operand)",
  "`input * log(other)`, and 0 where `input` is.",
  {
    also: ["special.xlogy"],
  },
).pointwise({
  dtype: "float",
  check: needsATensor("xlogy"),
  formula: "input == 0 && !isnan(other) ? 0 : input * log(other)",
  gradFn: (input, other) => `XlogyBackward${isScalar(other) ? 2 : Number(isScalar(input))}`,
  derivative: {
    input: "(input == 0 && other <= 0) || (grad == 0 && !isnan(other)) ? 0 : grad * log(other)",
    other: "grad * input / other",
  },
});

export const xlog1py = op(
  "special.xlog1py(input: Operand, other: Operand)",
  "`input * log1p(other)`, and 0 where `input` is.",
).pointwise({
  dtype: "float",
  check: needsATensor("special_xlog1py"),
  formula: "input == 0 && !isnan(other) ? 0 : input * log1p(other)",
  gradFn: "SpecialXlog1PyBackward0",
  derivative: {
    input: "(input == 0 && other <= -1) || (grad == 0 && !isnan(other)) ? 0 : grad * log1p(other)",
    other: "grad * input / (1 + other)",
  },
});

export const entr = op("special.entr(input: Tensor)", "`-input * log(input)`, and 0 at 0.").pointwise({
  dtype: "float",
  formula: "input == 0 ? 0 : input < 0 ? -INF : -input * log(input)",
  gradFn: "SpecialEntrBackward0",
  derivative: { input: "-grad * (1 + log(input))" },
});
