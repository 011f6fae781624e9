/** The error function and the normal distribution. */

import { op } from "../../dispatch";
import { DTYPES } from "../../dtype";
import { range } from "../../shape";
import { NORMAL_CDF, NORMAL_DENSITY } from "./normal";

const ROOT_PI = Math.sqrt(Math.PI);
const BELL = `${2 / ROOT_PI} * exp(-input * input)`;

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

/** Defines `scaled = exp(t * t) * erfc(t)`, by Laplace's continued fraction where `erfc` would underflow. */
const SCALED_ERFC = `far = max(t, 8); near = min(t, 8); fraction = far;
  ${range(12, 1)
    .reverse()
    .map((n) => `fraction = far + ${n / 2} / fraction;`)
    .join("")}
  scaled = t > 8 ? ${1 / ROOT_PI} / fraction : exp(near * near) * erfc(near)`;

export const erfcx = op("special.erfcx(input: Tensor)", "`exp(input ** 2) * erfc(input)`").pointwise({
  dtype: "float",
  formula: `t = input; ${SCALED_ERFC}; scaled`,
  gradFn: "SpecialErfcxBackward0",
  derivative: { input: `grad * (2 * input * result - ${2 / ROOT_PI})` },
});

/**
 * Defines the `root` at which `erf` is `centre` and `erfc` is `tail`: Winitzki's estimate, then Halley's
 * steps. Whichever of the two is smaller is known more precisely.
 */
const INVERSE_ERF = `logged = log(tail * (1 + centre)); middle = ${2 / Math.PI / 0.147} + logged / 2;
  root = sqrt(max(sqrt(middle * middle - logged / 0.147) - middle, 0));
  ${`step = (centre < 0.5 ? erf(root) - centre : tail - erfc(root)) * exp(root * root / 2) * exp(root * root / 2) * ${ROOT_PI / 2};
  root = root - step / (1 + root * step);`.repeat(4)}
  root = tail == 0 ? INF : root`;

export const erfinv = op("erfinv[_](input: Tensor)", "The inverse of `erf`.", {
  also: ["special.erfinv"],
}).pointwise({
  dtype: "float",
  formula: `centre = abs(input); tail = 1 - centre; ${INVERSE_ERF}; sign(input) * root`,
  derivative: {
    // The exponential would magnify the rounding of a half-precision result.
    input: (_, dtype) =>
      DTYPES[dtype].bytes === 2
        ? `centre = abs(input); tail = 1 - centre; ${INVERSE_ERF}; grad * ${ROOT_PI / 2} * exp(root * root)`
        : `grad * ${ROOT_PI / 2} * exp(result * result)`,
  },
});

export const ndtr = op("special.ndtr(input: Tensor)", "The standard normal distribution function.").pointwise(
  {
    dtype: "float",
    formula: NORMAL_CDF,
    gradFn: "MulBackward1",
    derivative: { input: `grad * ${NORMAL_DENSITY}` },
  },
);

export const logNdtr = op("special.logNdtr(input: Tensor)", "`log(ndtr(input))`, computed stably.").pointwise(
  {
    dtype: "float",
    formula: `t = input * -${Math.SQRT1_2}; ${SCALED_ERFC}; input < -1 ? log(scaled / 2) - t * t : log1p(-erfc(-t) / 2)`,
    gradFn: "SpecialLogNdtrBackward0",
    derivative: { input: `grad * exp(-(result + input * input / 2)) / ${Math.SQRT2 * ROOT_PI}` },
  },
);

export const ndtri = op("special.ndtri(input: Tensor)", "The inverse of `ndtr`.").pointwise({
  dtype: "float",
  formula: `centre = abs(2 * input - 1); tail = 2 * min(input, 1 - input); ${INVERSE_ERF};
    sign(input - 0.5) * ${Math.SQRT2} * root`,
  gradFn: "SpecialNdtriBackward0",
  derivative: { input: `grad * ${Math.SQRT2 * ROOT_PI} * exp(result * result / 2)` },
});
