/** Modified Bessel functions of the first kind, of orders 0 and 1. */

import { op } from "../../dispatch";
import { range } from "../../shape";

/** Statements that leave in `name` the series `1 + ratio(1) * (1 + ratio(2) * (...))`. */
function series(name: string, terms: number, ratio: (k: number) => string): string {
  return range(terms, 1).reduceRight(
    (text, k) => `${text} ${name} = 1 + ${ratio(k)} * ${name};`,
    `${name} = 1;`,
  );
}

/** Defines `e0` or `e1`, the function times `exp(-|input|)`: its power series up to 20, then its asymptotic one. */
function scaledBessel(order: 0 | 1): string {
  return `near = min(abs(input), 20); far = max(abs(input), 20); squared = near * near;
    ${series("power", 36, (k) => `squared * ${1 / (4 * k * (k + order))}`)}
    ${series("asymptotic", 16, (k) => `${((2 * k - 1) ** 2 - 4 * order) / (8 * k)} / far`)}
    e${order} = abs(input) > 20 ? ${order ? "sign(input) *" : ""} asymptotic / sqrt(2 * PI * far)
      : ${order ? "input / 2 *" : ""} power * exp(-near);`;
}

const [E0, E1] = [scaledBessel(0), scaledBessel(1)];
const GROWTH = "exp(abs(input))";

export const i0 = op("i0[_](input: Tensor)", "The modified Bessel function of order 0.", {
  also: ["special.i0", "special.modifiedBesselI0"],
}).pointwise({
  dtype: "float",
  formula: `${E0} e0 * ${GROWTH}`,
  derivative: { input: `${E1} grad * e1 * ${GROWTH}` },
});

export const i0e = op("special.i0e(input: Tensor)", "`exp(-|input|) * i0(input)`").pointwise({
  dtype: "float",
  formula: `${E0} e0`,
  gradFn: "SpecialI0EBackward0",
  derivative: { input: `${E1} grad * (e1 - sign(input) * result)` },
});

export const i1 = op("special.i1(input: Tensor)", "The modified Bessel function of order 1.", {
  also: ["special.modifiedBesselI1"],
}).pointwise({
  dtype: "float",
  formula: `${E1} e1 * ${GROWTH}`,
  gradFn: "SpecialI1Backward0",
  derivative: { input: `${E0} grad * (input == 0 ? 0.5 : e0 * ${GROWTH} - result / input)` },
});

export const i1e = op("special.i1e(input: Tensor)", "`exp(-|input|) * i1(input)`").pointwise({
  dtype: "float",
  formula: `${E1} e1`,
  gradFn: "SpecialI1EBackward0",
  derivative: { input: `${E0} grad * (input == 0 ? 0.5 : e0 - result * (sign(input) + 1 / input))` },
});
