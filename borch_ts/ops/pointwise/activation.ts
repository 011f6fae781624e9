/** Activation functions. */

import { op } from "../declare";

export const relu = op("relu[_](input: Tensor, inplace: bool = False)", "`max(input, 0)`", {
  also: ["F.relu"],
}).pointwise({
  formula: "max(input, 0)",
  derivative: { input: "result <= 0 ? 0 : grad" },
});

export const sigmoid = op("sigmoid[_](input: Tensor)", "`1 / (1 + exp(-input))`", {
  also: ["F.sigmoid", "special.expit"],
}).pointwise({
  dtype: "float",
  // Only a negative number is exponentiated, so nothing overflows.
  formula: "small = exp(-abs(input)); (input < 0 ? small : 1) / (1 + small)",
  derivative: { input: "grad * result * (1 - result)" },
});
