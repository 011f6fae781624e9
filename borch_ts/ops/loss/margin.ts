/** Losses that ask one score or distance to beat another by a margin. */

import { compute, op, Position } from "../../dispatch";
import { float, labelOf } from "../../dtype";
import { RuntimeError, ValueError } from "../../errors";
import { sameShape, showShape } from "../../shape";
import type { Tensor } from "../../tensor";
import { checkedIndex } from "../structure/lookup";
import { pairwiseDistance } from "./distance";
import { binaryCrossEntropyWithLogits } from "./elementwise";
import { reduceLosses, reductionOf, showSize } from "./reduction";

/** `losses` where `chosen`, and zero elsewhere even if they are not finite. */
const only = (losses: Tensor, chosen: Tensor): Tensor => losses.where(chosen, 0);

/** How far `lead` falls short of `margin`. */
const shortfall = (lead: Tensor, margin: number): Tensor => lead.neg().add(float(margin)).clampMin(0);

export const hingeEmbeddingLoss = op(
  "F.hingeEmbeddingLoss(input: Tensor, target: Tensor, margin: float = 1.0, size_average: bool? = None, reduce: bool? = None, reduction: str = 'mean')",
  "The distance `input` where the target is 1, and its shortfall from `margin` where it is -1.",
).composite((input, target, margin, sizeAverage, reduce, reduction) => {
  const losses = only(shortfall(input, margin), target.ne(1)).add(only(input, target.ne(-1)));
  return reduceLosses(losses, reductionOf(reduction, sizeAverage, reduce));
});

export const marginRankingLoss = op(
  "F.marginRankingLoss(input1: Tensor, input2: Tensor, target: Tensor, margin: float = 0, size_average: bool? = None, reduce: bool? = None, reduction: str = 'mean')",
  "How far the input that should rank higher, the first where the target is 1, falls short of leading by `margin`.",
).composite((first, second, target, margin, sizeAverage, reduce, reduction) => {
  const how = reductionOf(reduction, sizeAverage, reduce);
  if (first.rank !== second.rank || first.rank !== target.rank) {
    throw new RuntimeError(
      "margin_ranking_loss : All input tensors should have same dimension but got sizes: " +
        `input1: ${showSize(first.shape)}, input2: ${showSize(second.shape)}, target: ${showSize(target.shape)}`,
    );
  }
  return reduceLosses(shortfall(target.mul(first.sub(second)), margin), how);
});

export const cosineEmbeddingLoss = op(
  "F.cosineEmbeddingLoss(input1: Tensor, input2: Tensor, target: Tensor, margin: float = 0, size_average: bool? = None, reduce: bool? = None, reduction: str = 'mean')",
  "One minus the cosine where the target is 1, and the cosine's excess over `margin` where it is -1.",
).composite((first, second, target, margin, sizeAverage, reduce, reduction) => {
  const how = reductionOf(reduction, sizeAverage, reduce);
  const dim = target.rank;
  if (dim > 1) throw new RuntimeError("0D or 1D target tensor expected, multi-target not supported");
  if (first.rank !== dim + 1 || second.rank !== dim + 1) {
    throw new RuntimeError(
      `${dim}D target tensor expects ${dim + 1}D input tensors, but found inputs with sizes ` +
        `${showShape(first.shape)} and ${showShape(second.shape)}.`,
    );
  }
  const dot = (a: Tensor, b: Tensor): Tensor => a.mul(b).sum(dim);
  const lengths = dot(first, first).add(1e-12).mul(dot(second, second).add(1e-12)).sqrt();
  const cosine = dot(first, second).div(lengths);
  const apart = only(cosine.sub(margin).clampMin(0), target.eq(-1));
  return reduceLosses(only(cosine.neg().add(1), target.eq(1)).add(apart), how);
});

export const tripletLoss = op(
  "runtime.tripletLoss(near: Tensor, far: Tensor, margin: float, reduction: str)",
  "How far the distance `far` falls short of exceeding `near` by `margin`.",
).composite((near, far, margin, reduction) => {
  if (margin <= 0) throw new ValueError(`margin must be greater than 0, got ${margin}`);
  return reduceLosses(shortfall(far.sub(near), margin), reductionOf(reduction));
});

export const tripletMarginLoss = op(
  "F.tripletMarginLoss(anchor: Tensor, positive: Tensor, negative: Tensor, margin: float = 1.0, p: float = 2, eps: float = 1e-6, swap: bool = False, size_average: bool? = None, reduce: bool? = None, reduction: str = 'mean')",
  "How far the negative falls short of being `margin` further from the anchor than the positive is.",
).composite((anchor, positive, negative, margin, p, eps, swap, sizeAverage, reduce, reduction) => {
  if (anchor.rank !== positive.rank || anchor.rank !== negative.rank) {
    throw new RuntimeError(
      "The anchor, positive, and negative tensors are expected to have the same number of dimensions, but got: " +
        `anchor ${anchor.rank}D, positive ${positive.rank}D, and negative ${negative.rank}D inputs`,
    );
  }
  const distance = (a: Tensor, b: Tensor): Tensor => pairwiseDistance(a, b, p, eps);
  const far = distance(anchor, negative);
  return tripletLoss(
    distance(anchor, positive),
    swap ? far.minimum(distance(positive, negative)) : far,
    margin,
    reductionOf(reduction, sizeAverage, reduce),
  );
});

/** Scores as one row for each sample. */
function asRows(input: Tensor): Tensor {
  if (input.rank <= 2 && input.shape.at(-1) !== 0) return input.rank === 2 ? input : input.reshape([1, -1]);
  throw new RuntimeError(
    `Expected non-empty vector or matrix with optional 0-dim batch size, but got: ${showShape(input.shape)}`,
  );
}

function checkLong({ dtype }: Tensor): void {
  if (dtype !== "int64") throw new RuntimeError(`expected scalar type Long but found ${labelOf(dtype)}`);
}

export const multiMarginLoss = op(
  "F.multiMarginLoss(input: Tensor, target: Tensor, p: float = 1, margin: float = 1.0, weight: Tensor? = None, size_average: bool? = None, reduce: bool? = None, reduction: str = 'mean')",
  "The mean, over the classes, of how far the target's score falls short of leading by `margin`, to the power `p`.",
).composite((input, target, p, margin, weight, sizeAverage, reduce, reduction) => {
  const how = reductionOf(reduction, sizeAverage, reduce);
  if (p !== 1 && p !== 2) throw new ValueError("only p == 1 and p == 2 supported");
  if (weight && weight.rank !== 1) throw new ValueError("weight must be one-dimensional");
  const scores = asRows(input);
  const [samples, classes] = scores.shape;
  if (target.rank > 1 || target.count !== samples) {
    throw new RuntimeError(
      "multi_margin_loss: target tensor should be 1-D with size equal to the number of input samples (batch size). " +
        `Expected target size [${samples}], but got ${showShape(target.shape)}.`,
    );
  }
  if (weight && !sameShape(weight.shape, [classes]))
    throw new RuntimeError(
      `inconsistent weight size, expected ${classes} but got ${showShape(weight.shape)}`,
    );
  checkLong(target);
  const outOfRange = () => new RuntimeError("target out of range");
  const labels = checkedIndex(target, classes, "refuse", outOfRange).cast("int64").reshape([samples, 1]);
  const isOther = compute("at != labels", { at: Position.along(scores.shape, 1), labels }, { into: "bool" });
  const hinges = only(scores.sub(scores.gather(1, labels)).add(margin).relu().pow(p), isOther).mean(1);
  const losses = weight ? hinges.mul(weight.indexSelect(0, labels.reshape([samples]))) : hinges;
  return reduceLosses(target.rank === 0 ? losses.reshape([]) : losses, how);
});

export const multilabelMarginLoss = op(
  "F.multilabelMarginLoss(input: Tensor, target: Tensor, size_average: bool? = None, reduce: bool? = None, reduction: str = 'mean')",
  "The hinge loss between each target class and each other class. A row of targets ends at its first -1.",
).composite((input, target, sizeAverage, reduce, reduction) => {
  const how = reductionOf(reduction, sizeAverage, reduce);
  const scores = asRows(input);
  const classes = scores.shape[1];
  if (target.count !== input.count || Math.max(target.rank, 1) !== Math.max(input.rank, 1)) {
    throw new RuntimeError(
      `inconsistent target size: ${showShape(target.shape)} for input of size: ${showShape(input.shape)}`,
    );
  }
  checkLong(target);
  const labels = target.reshape(scores.shape).unsqueeze(2);
  const shape = [...scores.shape, classes];
  // How often each row names each class.
  const times = compute(
    `check(labels >= -1 && labels < COUNT, 0);
     sum(place < amin(labels < 0 ? place : NO_POSITION) && labels == at)`,
    { labels, place: Position.along(shape, 1), at: Position.along(shape, 2) },
    {
      dims: [1],
      compute: input.dtype,
      fault: () => new RuntimeError("argument #2 'target' is out of range"),
    },
  );
  const hinges = scores.unsqueeze(1).sub(scores.unsqueeze(2)).add(1).relu();
  const losses = only(hinges.mul(times.transpose(1, 2)), times.eq(0))
    .sum([1, 2])
    .div(classes);
  return reduceLosses(input.rank < 2 ? losses.reshape([]) : losses, how);
});

export const multilabelSoftMarginLoss = op(
  "F.multilabelSoftMarginLoss(input: Tensor, target: Tensor, weight: Tensor? = None, size_average: bool? = None, reduce: bool? = None, reduction: str = 'mean')",
  "The logistic loss of each class, averaged over the classes.",
).composite((input, target, weight, sizeAverage, reduce, reduction) => {
  const wanted = target.cast(input.dtype).expand(input.shape);
  const terms = binaryCrossEntropyWithLogits(input, wanted, null, null, null, "none");
  return reduceLosses(
    (weight ? terms.mul(weight) : terms).mean(-1),
    reductionOf(reduction, sizeAverage, reduce),
  );
});
