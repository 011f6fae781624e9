/** Losses that compare distributions, or score observations under one. */

import { compute, op } from "../../dispatch";
import { roundingOnce } from "../../dispatch/precision";
import { float, isFloating, labelOf } from "../../dtype";
import { RuntimeError, ValueError } from "../../errors";
import { sameShape } from "../../shape";
import { Tensor } from "../../tensor";
import { warn } from "../../warnings";
import { atLeast } from "./distance";
import { reduceLosses, reductionOf } from "./reduction";

export const klDiv = op(
  "F.klDiv(input: Tensor, target: Tensor, size_average: bool? = None, reduce: bool? = None, reduction: str = 'mean', log_target: bool = False)",
  "The Kullback-Leibler divergence of `target` from the log-probabilities `input`. Reduce it by 'batchmean'.",
).composite(
  roundingOnce((input, target, sizeAverage, reduce, reduction, isLogarithm) => {
    if (!isFloating(input.dtype) || !isFloating(target.dtype))
      throw new RuntimeError(
        `kl_div: Integral inputs not supported, got ${labelOf(input.dtype)} and ${labelOf(target.dtype)}.`,
      );
    if (reduction === "mean" && sizeAverage === null && reduce === null) {
      warn(
        "reduction: 'mean' divides the total loss by both the batch size and the support size. " +
          "The divergence, as mathematics defines it, is reduction='batchmean'.",
      );
    }
    const perSample = reduction === "batchmean";
    const terms = isLogarithm
      ? target.exp().mul(target.sub(input))
      : target.xlogy(target).sub(target.mul(input));
    const loss = reduceLosses(terms, reductionOf(perSample ? "sum" : reduction, sizeAverage, reduce));
    return perSample && input.rank > 0 ? loss.div(input.shape[0]) : loss;
  }),
);

/** Stirling's approximation of `log(count!)`, and 0 for counts of at most 1. */
function logFactorial(count: Tensor): Tensor {
  const series = count
    .mul(count.log())
    .sub(count)
    .add(
      count
        .mul(2 * Math.PI)
        .log()
        .mul(0.5),
    );
  return series.maskedFill(count.le(1), 0);
}

export const poissonNllLoss = op(
  "F.poissonNllLoss(input: Tensor, target: Tensor, log_input: bool = True, full: bool = False, size_average: bool? = None, eps: float = 1e-8, reduce: bool? = None, reduction: str = 'mean')",
  "The negated log-likelihood of the counts `target` at the rate `input`. `full` adds the term that is constant.",
).composite((input, target, isLogarithm, full, sizeAverage, eps, reduce, reduction) => {
  const how = reductionOf(reduction, sizeAverage, reduce);
  const losses = isLogarithm
    ? input.exp().sub(target.mul(input))
    : input.sub(target.mul(input.add(float(eps)).log()));
  return reduceLosses(full ? losses.add(logFactorial(target)) : losses, how);
});

const negativeVariance = (): Error => new ValueError("var has negative entry/entries");

/** `variance` shaped to broadcast against `input`: it may lack the last dimension, or have one of size 1. */
function varianceFor(input: Tensor, variance: Tensor): Tensor {
  if (sameShape(variance.shape, input.shape)) return variance;
  if (sameShape(variance.shape, input.shape.slice(0, -1))) return variance.unsqueeze(-1);
  const odd = variance.shape.filter((size, dim) => size !== input.shape[dim]);
  if (variance.rank === input.rank && sameShape(odd, [1])) return variance;
  throw new ValueError("var is of incorrect size");
}

export const gaussianNllLoss = op(
  "F.gaussianNllLoss(input: Tensor, target: Tensor, var: Operand, full: bool = False, eps: float = 1e-6, reduction: str = 'mean')",
  "The negated log-likelihood of `target` under normals of mean `input`. `full` adds the term that is constant.",
).composite((input, target, given, full, eps, reduction) => {
  const unchecked = given instanceof Tensor ? given : input.newZeros(input.shape).fill_(given);
  compute("check(!(unchecked < 0), 0); unchecked", { unchecked }, { fault: negativeVariance });
  const variance = atLeast(varianceFor(input, unchecked), eps);
  const losses = variance.log().add(input.sub(target).pow(2).div(variance)).mul(0.5);
  return reduceLosses(full ? losses.add(0.5 * Math.log(2 * Math.PI)) : losses, reductionOf(reduction));
});
