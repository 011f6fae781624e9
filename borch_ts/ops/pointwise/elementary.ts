/** Roots, exponentials and trigonometry. */

import { op } from "../declare";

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
  derivative: { input: "grad * cos(input)" },
});

export const cos = op("cos[_](input: Tensor)", "The cosine.").pointwise({
  dtype: "float",
  formula: "cos(input)",
  derivative: { input: "-grad * sin(input)" },
});

export const tanh = op("tanh[_](input: Tensor)", "The hyperbolic tangent.", { also: ["F.tanh"] }).pointwise({
  dtype: "float",
  formula: "tanh(input)",
  derivative: { input: "grad * (1 - result * result)" },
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
