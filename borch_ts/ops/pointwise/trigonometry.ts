/** Circular and hyperbolic functions, and their inverses. `sin`, `cos` and `tanh` are in `elementary.ts`. */

import { op } from "../../dispatch";

export const tan = op("tan[_](input: Tensor)", "The tangent.").pointwise({
  dtype: "float",
  formula: "tan(input)",
  derivative: { input: "grad * stored(1 + stored(result * result))" },
});

export const asin = op("asin[_](input: Tensor)", "The inverse sine.", { also: ["arcsin"] }).pointwise({
  dtype: "float",
  formula: "asin(input)",
  derivative: { input: "grad / sqrt(1 - input * input)" },
});

export const acos = op("acos[_](input: Tensor)", "The inverse cosine.", { also: ["arccos"] }).pointwise({
  dtype: "float",
  formula: "acos(input)",
  derivative: { input: "-grad / sqrt(1 - input * input)" },
});

export const atan = op("atan[_](input: Tensor)", "The inverse tangent.", { also: ["arctan"] }).pointwise({
  dtype: "float",
  formula: "atan(input)",
  derivative: { input: "grad / stored(1 + stored(input * input))" },
});

export const atan2 = op(
  "atan2[_](input: Tensor, other: Tensor)",
  "The angle of the point `(other, input)`.",
  {
    also: ["arctan2"],
  },
).pointwise({
  dtype: "float",
  formula: "atan2(input, other)",
  derivative: {
    input: "size = input * input + other * other; size == 0 ? 0 : grad * other / size",
    other: "size = input * input + other * other; size == 0 ? 0 : -grad * input / size",
  },
});

// Both square `exp(|input| / 2)`, because `exp(|input|)` overflows before they do.
export const sinh = op("sinh[_](input: Tensor)", "The hyperbolic sine.").pointwise({
  dtype: "float",
  formula: `size = abs(input); grown = expm1(size); root = exp(size / 2);
    sign(input) * (size < 20 ? (grown + grown / (grown + 1)) / 2 : root / 2 * root)`,
  derivative: { input: "grad * (exp(input) + exp(-input)) / 2" },
});

export const cosh = op("cosh[_](input: Tensor)", "The hyperbolic cosine.").pointwise({
  dtype: "float",
  formula: "root = exp(abs(input) / 2); root / 2 * root + 0.5 / root / root",
  derivative: { input: "grad * (expm1(input) - expm1(-input)) / 2" },
});

export const asinh = op("asinh[_](input: Tensor)", "The inverse hyperbolic sine.", {
  also: ["arcsinh"],
}).pointwise({
  dtype: "float",
  formula: `size = abs(input);
    sign(input) * (size > 1e9 ? log(size) + LN2 : log1p(size + size * size / (1 + sqrt(1 + size * size))))`,
  derivative: { input: "grad / sqrt(input * input + 1)" },
});

export const acosh = op("acosh[_](input: Tensor)", "The inverse hyperbolic cosine.", {
  also: ["arccosh"],
}).pointwise({
  dtype: "float",
  formula: `above = input - 1;
    input < 1 ? NAN : input > 1e9 ? log(input) + LN2 : log1p(above + sqrt(above * (above + 2)))`,
  derivative: { input: "grad / sqrt(input * input - 1)" },
});

export const atanh = op("atanh[_](input: Tensor)", "The inverse hyperbolic tangent.", {
  also: ["arctanh"],
}).pointwise({
  dtype: "float",
  formula: "(log1p(input) - log1p(-input)) / 2",
  derivative: { input: "grad / (1 - input * input)" },
});

export const sinc = op("sinc[_](input: Tensor)", "`sin(pi * input) / (pi * input)`", {
  also: ["special.sinc"],
}).pointwise({
  dtype: "float",
  formula: "angle = stored(PI * input); input == 0 ? 1 : sin(angle) / angle",
  derivative: {
    input: `near = abs(input) < 1e-3; angle = PI * input; apart = near ? 1 : angle;
      grad * PI * (near ? angle * (angle * angle / 30 - 1 / 3) : (cos(apart) - sin(apart) / apart) / apart)`,
  },
});

export const deg2rad = op("deg2rad[_](input: Tensor)", "Degrees as radians.").pointwise({
  dtype: "float",
  formula: `input * ${Math.PI / 180}`,
  gradFn: "Deg2RadBackward0",
  derivative: { input: `grad * ${Math.PI / 180}` },
});

export const rad2deg = op("rad2deg[_](input: Tensor)", "Radians as degrees.").pointwise({
  dtype: "float",
  formula: `input * ${180 / Math.PI}`,
  gradFn: "Rad2DegBackward0",
  derivative: { input: `grad * ${180 / Math.PI}` },
});
