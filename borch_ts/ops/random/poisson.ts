/** Poisson counts. */

import { op } from "../../dispatch";
import { RuntimeError } from "../../errors";
import type { Generator } from "../../generator";
import { allocateLike } from "../structure/creation";
import { drawFrom, fillFrom, forgetsItsInput, requireFloating } from "./draw";

function logFactorial(k: number): number {
  // Stirling's series is exact to double precision from here on.
  if (k < 30) return k < 2 ? 0 : Math.log(k) + logFactorial(k - 1);
  const series = 1 / (12 * k) - 1 / (360 * k ** 3) + 1 / (1260 * k ** 5);
  return (k + 0.5) * Math.log(k) - k + 0.5 * Math.log(2 * Math.PI) + series;
}

/** Knuth's method: how many uniform factors a product takes to fall to `exp(-rate)`. */
function byMultiplying(rate: number, source: Generator): number {
  const floor = Math.exp(-rate);
  let count = 0;
  for (let product = source.float64(); product > floor; product *= source.float64()) count++;
  return count;
}

/** Hörmann's transformed rejection with squeeze (1993), for a rate of 10 or more. */
function byRejection(rate: number, source: Generator): number {
  const b = 0.931 + 2.53 * Math.sqrt(rate);
  const a = -0.059 + 0.02483 * b;
  const [hatArea, squeeze] = [1.1239 + 1.1328 / (b - 3.4), 0.9277 - 3.6224 / (b - 2)];
  while (true) {
    const [u, v] = [source.float64() - 0.5, source.float64()];
    const margin = 0.5 - Math.abs(u);
    const k = Math.floor(((2 * a) / margin + b) * u + rate + 0.43);
    if (margin >= 0.07 && v <= squeeze) return k;
    if (k < 0 || (margin < 0.013 && v > margin)) continue;
    const logHat = Math.log((v * hatArea) / (a / margin ** 2 + b));
    if (logHat <= k * Math.log(rate) - rate - logFactorial(k)) return k;
  }
}

export const poisson = op(
  "torch.poisson(input: Tensor, generator: Generator? = None) -> Promise<Tensor>",
  "A Poisson count for each rate.",
).primitive({
  forward(input, generator) {
    requireFloating("poisson_cpu", input.dtype);
    const source = drawFrom(generator);
    return fillFrom(allocateLike(input, null, "contiguous_format"), [input], (rate) => {
      if (!(rate >= 0)) throw new RuntimeError("invalid Poisson rate, expected rate to be non-negative");
      if (rate === 0 || rate === Infinity) return rate;
      return (rate < 10 ? byMultiplying : byRejection)(rate, source);
    });
  },
  derivative: forgetsItsInput,
});
