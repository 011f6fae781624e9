/** Variances, standard deviations and covariances. */

import { compute, differentiable, op } from "../../dispatch";
import { roundingOnce } from "../../dispatch/precision";
import { isFloating, isIntegral } from "../../dtype";
import { RuntimeError } from "../../errors";
import { pick, product, type Shape } from "../../shape";
import type { Tensor } from "../../tensor";
import { reduce, reducedDims, restoreDims } from "./totals";

interface Spread {
  input: Tensor;
  dim: Shape | null;
  unbiased: boolean;
  correction: number | null;
}

/** What the sum of squares is divided by. */
function degreesOfFreedom({ input, dim, unbiased, correction }: Spread): number {
  return Math.max(product(pick(input.shape, reducedDims(input, dim))) - (correction ?? Number(unbiased)), 0);
}

/** The mean is a kernel of its own, because only a formula of one pass can split a long row. */
function measure(finish: "" | "sqrt", spread: Spread, keepdim: boolean): Tensor {
  const { input, dim } = spread;
  if (!isFloating(input.dtype))
    throw new RuntimeError("std and var only support floating point and complex dtypes");
  const wide = input.dtype === "float64" ? "float64" : "float32";
  const centre = compute("mean(input)", { input }, { dims: reducedDims(input, dim), compute: wide });
  const source = `gap = input - centre; ${finish}(sum(gap * gap) / freedom)`;
  return reduce(source, input, dim, keepdim, input.dtype, { centre, freedom: degreesOfFreedom(spread) });
}

/** `slope` is the gradient of the variance. */
function pullFromMean(slope: string, grad: Tensor, spread: Spread & { result: Tensor }): Tensor {
  const { input, dim, result } = spread;
  return differentiable(`stored(stored(2 / freedom) * ${slope}) * stored(input - centre)`, {
    input,
    centre: input.mean(dim, true),
    grad: restoreDims(grad, input, dim),
    result: restoreDims(result, input, dim),
    freedom: degreesOfFreedom(spread),
  });
}

export const variance = op(
  "var(input: Tensor, dim: int[]? = None, unbiased: bool = True, keepdim: bool = False, *, correction: float? = None)",
  "The variance over `dim`, dividing by the count less `correction`, which is 1 if `unbiased`.",
).primitive({
  forward: (input, dim, unbiased, keepdim, correction) =>
    measure("", { input, dim, unbiased, correction }, keepdim),
  saves: ["input"],
  derivative: { input: (grad, context) => pullFromMean("grad", grad, context) },
});

export const varianceOfAll = op(
  "var(input: Tensor, unbiased: bool)",
  "The variance of everything.",
).composite((input, unbiased) => variance(input, null, unbiased));

export const std = op(
  "std(input: Tensor, dim: int[]? = None, unbiased: bool = True, keepdim: bool = False, *, correction: float? = None)",
  "The square root of `var`.",
).primitive({
  forward: (input, dim, unbiased, keepdim, correction) =>
    measure("sqrt", { input, dim, unbiased, correction }, keepdim),
  saves: ["input", "result"],
  derivative: {
    input: (grad, context) => pullFromMean("(result == 0 ? 0 : stored(grad / result) / 2)", grad, context),
  },
});

export const stdOfAll = op(
  "std(input: Tensor, unbiased: bool)",
  "The standard deviation of everything.",
).composite((input, unbiased) => std(input, null, unbiased));

export const varMean = op(
  "torch.varMean(input: Tensor, dim: int[]? = None, unbiased: bool = True, keepdim: bool = False, *, correction: float? = None) -> Tensor[]",
  "`var` and `mean` together.",
).composite((input, dim, unbiased, keepdim, correction) => [
  variance(input, dim, unbiased, keepdim, correction),
  input.mean(dim, keepdim),
]);

export const varMeanOfAll = op(
  "torch.varMean(input: Tensor, unbiased: bool) -> Tensor[]",
  "The variance and the mean of everything.",
).composite((input, unbiased) => varMean(input, null, unbiased));

export const stdMean = op(
  "torch.stdMean(input: Tensor, dim: int[]? = None, unbiased: bool = True, keepdim: bool = False, *, correction: float? = None) -> Tensor[]",
  "`std` and `mean` together.",
).composite((input, dim, unbiased, keepdim, correction) => [
  std(input, dim, unbiased, keepdim, correction),
  input.mean(dim, keepdim),
]);

export const stdMeanOfAll = op(
  "torch.stdMean(input: Tensor, unbiased: bool) -> Tensor[]",
  "The standard deviation and the mean of everything.",
).composite((input, unbiased) => stdMean(input, null, unbiased));

function checkWeights(name: string, weights: Tensor | null, observations: number, whole: boolean): void {
  if (!weights) return;
  if (weights.rank > 1 || weights.count !== observations) {
    throw new RuntimeError(
      `cov(): expected ${name} to be a vector with one weight for each of the ${observations} observations`,
    );
  }
  if (isIntegral(weights.dtype) !== whole) {
    throw new RuntimeError(`cov(): expected ${name} to have ${whole ? "integral" : "floating point"} dtype`);
  }
  compute(
    "check(weights >= 0); weights",
    { weights },
    {
      fault: () => new RuntimeError(`cov(): ${name} cannot be negative`),
    },
  );
}

export const cov = op(
  "cov(input: Tensor, *, correction: int = 1, fweights: Tensor? = None, aweights: Tensor? = None)",
  "The covariance matrix of the rows, whose columns are observations.",
).composite(
  roundingOnce((input, correction, fweights, aweights) => {
    if (input.rank > 2) {
      throw new RuntimeError(
        `cov(): expected input to have two or fewer dimensions but got an input with ${input.rank} dimensions`,
      );
    }
    if (input.dtype === "bool") throw new RuntimeError("cov(): bool dtype is not supported for input");
    const rows = input.rank < 2 ? input.reshape([1, input.count]) : input;
    const [, observations] = rows.shape;
    checkWeights("fweights", fweights, observations, true);
    checkWeights("aweights", aweights, observations, false);
    const weights = rows
      .newOnes([observations])
      .mul(fweights ?? 1)
      .mul(aweights ?? 1);
    const total = weights.sum();
    const centred = rows.sub(rows.mul(weights).sum(1, true).div(total));
    const lost = aweights ? weights.mul(aweights).sum().div(total).mul(correction) : correction;
    return centred.mm(centred.mul(weights).t()).div(total.sub(lost).clampMin(0)).squeeze();
  }),
);

export const corrcoef = op(
  "corrcoef(input: Tensor)",
  "The correlation matrix of the rows, whose columns are observations.",
).composite(
  roundingOnce((input) => {
    const covariance = cov(input);
    if (covariance.rank === 0) return covariance.div(covariance);
    const deviations = covariance.diagonal().sqrt();
    return covariance.div(deviations.unsqueeze(1)).div(deviations).clamp(-1, 1);
  }),
);
