/** The regularised incomplete gamma functions. They iterate until they converge, so the CPU computes them. */

import { notImplementedFor, op } from "../../dispatch";
import { isFloating, resultType } from "../../dtype";
import { broadcastShapes } from "../../shape";
import type { Tensor } from "../../tensor";
import { fromValues, hostValues } from "../transfer/values";

/** The lower function from its power series, or else the upper from its continued fraction, by Lentz's method. */
function lowerAndUpper(a: number, x: number, logGamma: number): [number, number] {
  if (!(a >= 0 && x >= 0) || (a === x && (a === 0 || a === Infinity))) return [NaN, NaN];
  if (x === 0 || a === Infinity) return [0, 1];
  if (a === 0 || x === Infinity) return [1, 0];
  const scale = Math.exp(a * Math.log(x) - x - logGamma);
  if (x < a + 1) {
    let lower = scale / a;
    for (let [term, n] = [lower, 1]; term > lower * Number.EPSILON; n++) {
      term *= x / (a + n);
      lower += term;
    }
    return [lower, 1 - lower];
  }
  let [top, bottom] = [Infinity, 1 / (x + 1 - a)];
  let upper = scale * bottom;
  for (let n = 1; Math.abs(top * bottom - 1) > 4 * Number.EPSILON; n++) {
    const [numerator, denominator] = [n * (a - n), x + 1 - a + 2 * n];
    [top, bottom] = [denominator + numerator / top, 1 / (denominator + numerator * bottom)];
    upper *= top * bottom;
  }
  return [1 - upper, upper];
}

function evaluate(side: 0 | 1, input: Tensor, other: Tensor): Tensor {
  const [dtype, shape] = [resultType([input, other]), broadcastShapes(input.shape, other.shape)];
  if (!isFloating(dtype)) throw notImplementedFor("igamma_cpu", dtype);
  const [a, x, logGamma] = [input, other, input.cast("float64").lgamma()].map(
    (part) => hostValues(part.expand(shape)) as ArrayLike<number>,
  );
  return fromValues(
    Array.from(a, (_, i) => lowerAndUpper(a[i], x[i], logGamma[i])[side]),
    shape,
    dtype,
  );
}

function density(a: Tensor, x: Tensor): Tensor {
  return a.sub(1).mul(x.log()).sub(x).sub(a.lgamma()).exp();
}

export const igamma = op(
  "igamma[_](input: Tensor, other: Tensor) -> Promise<Tensor>",
  "The probability that a gamma variable of shape `input` is below `other`.",
  { also: ["special.gammainc"] },
).primitive({
  forward: (input, other) => evaluate(0, input, other),
  saves: ["input", "other"],
  derivative: { other: (grad, { input, other }) => grad.mul(density(input, other)) },
});

export const igammac = op(
  "igammac[_](input: Tensor, other: Tensor) -> Promise<Tensor>",
  "`1 - igamma(input, other)`, accurate in the tail.",
  { also: ["special.gammaincc"] },
).primitive({
  forward: (input, other) => evaluate(1, input, other),
  saves: ["input", "other"],
  derivative: { other: (grad, { input, other }) => grad.neg().mul(density(input, other)) },
});
