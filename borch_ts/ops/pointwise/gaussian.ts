/** The error function and the normal distribution. */

import { op } from "../declare";

const BELL = `${2 / Math.sqrt(Math.PI)} * exp(-input * input)`;

export const erf = op("erf[_](input: Tensor)", "The error function.", { also: ["special.erf"] }).pointwise({
  dtype: "float",
  formula: "erf(input)",
  derivative: { input: `grad * ${BELL}` },
});

export const erfc = op("erfc[_](input: Tensor)", "`1 - erf(input)`, accurate in the tail.", {
  also: ["special.erfc"],
}).pointwise({
  dtype: "float",
  formula: "erfc(input)",
  derivative: { input: `-grad * ${BELL}` },
});
