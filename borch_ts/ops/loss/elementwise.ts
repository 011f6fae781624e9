/** Losses that compare two tensors element by element. Each is fused with its reduction. */

import type { Fault } from "../../backend/formula/call";
import { compute, differentiable, notImplementedFor, op } from "../../dispatch";
import { checkResultFits } from "../../dispatch/write";
import { type DType, isFloating, labelOf, resultType } from "../../dtype";
import { RuntimeError, ValueError } from "../../errors";
import { broadcastShapes, product, range, sameShape } from "../../shape";
import type { Tensor } from "../../tensor";
import { warn } from "../../warnings";
import { dropDims } from "../reduction/totals";
import { type Reduction, reduceLosses, reductionOf, showSize } from "./reduction";

/** Formulas over `input`, `target` and the loss's own parameter `knob`. */
interface Loss {
  gradFn: string;
  /** PyTorch's name for the kernel, as its errors give it. */
  kernel: string;
  /** Statements that the other formulas share. */
  terms: string;
  value: string;
  /** The derivatives of `value`. */
  input: string;
  target: string;
  check?: [source: string, fault: Fault];
}

const GAP = "gap = input - target";
const symmetric = (slope: string) => ({ input: slope, target: `-(${slope})` });
/** `abs` is avoided, since its derivative at 0 would spoil the second derivative there. */
const softplusOf = (x: string): string =>
  `small = exp(${x} >= 0 ? -${x} : ${x}); softplus = (${x} >= 0 ? ${x} : 0) + log1p(small);
   sigmoid = (${x} >= 0 ? 1 : small) / (1 + small)`;

const LOSSES = {
  squared: {
    gradFn: "MseLossBackward0",
    kernel: "mse_cpu",
    terms: GAP,
    value: "gap * gap",
    ...symmetric("2 * gap"),
  },
  absolute: {
    gradFn: "MeanBackward0",
    kernel: "l1_cpu",
    terms: GAP,
    value: "abs(gap)",
    ...symmetric("sign(gap)"),
  },
  smooth: {
    gradFn: "SmoothL1LossBackward0",
    kernel: "smooth_l1_cpu",
    terms: GAP,
    value: "abs(gap) < knob ? 0.5 * gap * gap / knob : abs(gap) - 0.5 * knob",
    ...symmetric("abs(gap) >= knob ? sign(gap) : gap / knob"),
  },
  huber: {
    gradFn: "HuberLossBackward0",
    kernel: "huber_cpu",
    terms: GAP,
    value: "abs(gap) < knob ? 0.5 * gap * gap : knob * (abs(gap) - 0.5 * knob)",
    ...symmetric("abs(gap) >= knob ? knob * sign(gap) : gap"),
  },
  binary: {
    gradFn: "BinaryCrossEntropyBackward0",
    kernel: "binary_cross_entropy",
    terms: "yes = log(input); no = log1p(-input)",
    value: "(target - 1) * max(no, -100) - target * max(yes, -100)",
    input: "(input - target) / max((1 - input) * input, 1e-12)",
    target: "no - yes",
    check: [
      "fits = input >= 0 && input <= 1; check(fits && target >= 0 && target <= 1, fits)",
      (fits) => new RuntimeError(`all elements of ${fits ? "target" : "input"} should be between 0 and 1`),
    ],
  },
  logits: {
    gradFn: "BinaryCrossEntropyWithLogitsBackward0",
    kernel: "log_sigmoid_cpu",
    terms: `against = -input; ${softplusOf("against")}; boost = 1 + (knob - 1) * target`,
    value: "(1 - target) * input + boost * softplus",
    input: "1 - target - boost * sigmoid",
    target: "(knob - 1) * softplus - input",
  },
  softMargin: {
    gradFn: "SoftMarginLossBackward0",
    kernel: "soft_margin_loss",
    terms: `against = -input * target; ${softplusOf("against")}`,
    value: "softplus",
    input: "-target * sigmoid",
    target: "-input * sigmoid",
  },
} satisfies Record<string, Loss>;

type Kind = keyof typeof LOSSES;
const lossOf = (kind: string): Loss => LOSSES[kind as Kind];

const fusedLoss = op(
  "runtime.elementLoss(input: Tensor, target: Tensor, kind: str, reduction: str, knob: Operand, weight: Operand, dtype: dtype)",
  "One of the elementwise losses, times `weight`, reduced.",
).primitive({
  forward(input, target, kind, reduction, knob, weight, dtype) {
    const { terms, value, check, kernel } = lossOf(kind);
    if (!isFloating(dtype)) throw notImplementedFor(kernel, dtype);
    const operands = { input, target, knob, weight };
    // A kernel that checks its operands cannot split a long sum, so it leaves the sum to another.
    if (reduction === "none" || check) {
      const source = `${terms}; ${check ? `${check[0]};` : ""} weight * (${value})`;
      return reduceLosses(
        compute(source, operands, { compute: dtype, fault: check?.[1] }),
        reduction as Reduction,
      );
    }
    const dims = range(Math.max(input.rank, target.rank));
    const source = `${terms}; ${reduction}(weight * (${value}))`;
    return dropDims(compute(source, operands, { compute: dtype, dims }), dims, false);
  },
  gradFn: (_input, _target, kind, reduction) =>
    kind === "absolute" && reduction !== "mean"
      ? `${reduction === "sum" ? "Sum" : "Abs"}Backward0`
      : lossOf(kind).gradFn,
  saves: ["input", "target", "knob", "weight"],
  backward(grad, context, needed) {
    const loss = lossOf(context.kind);
    const shape = broadcastShapes(context.input.shape, context.target.shape);
    const operands = { ...context, grad, count: context.reduction === "mean" ? product(shape) : 1 };
    const gradient = (slope: string): Tensor =>
      differentiable(`${loss.terms}; grad / count * weight * (${slope})`, operands, {
        compute: context.dtype,
        shape,
      });
    return {
      input: needed.input ? gradient(loss.input) : null,
      target: needed.target ? gradient(loss.target) : null,
    };
  },
});

function sizesDiffer(input: Tensor, target: Tensor): string {
  return `Using a target size (${showSize(target.shape)}) that is different to the input size (${showSize(input.shape)})`;
}

/** The losses of regression, which broadcast with a warning. */
function distanceLoss(kind: Kind, input: Tensor, target: Tensor, reduction: Reduction, knob = 0): Tensor {
  if (!sameShape(input.shape, target.shape)) {
    warn(
      `${sizesDiffer(input, target)}. This will likely lead to incorrect results due to broadcasting. ` +
        "Please ensure they have the same size.",
    );
  }
  const dtype = resultType([input, target]);
  if (kind === "absolute" && !isFloating(dtype)) return reduceLosses(input.sub(target).abs(), reduction);
  return fusedLoss(input, target, kind, reduction, knob, 1, dtype);
}

function weighted(losses: Tensor, weight: Tensor): Tensor {
  if (!sameShape(weight.shape, losses.shape))
    throw new ValueError("Weights and input must have the same size.");
  return losses.mul(weight);
}

/** With weights, the mean is the weighted one. */
function weightedDistance(
  kind: Kind,
  input: Tensor,
  target: Tensor,
  reduction: Reduction,
  weight: Tensor | null,
): Tensor {
  if (!weight) return distanceLoss(kind, input, target, reduction);
  const losses = weighted(distanceLoss(kind, input, target, "none"), weight);
  return reduction === "mean" ? losses.sum().div(weight.sum()) : reduceLosses(losses, reduction);
}

export const mseLoss = op(
  "F.mseLoss(input: Tensor, target: Tensor, size_average: bool? = None, reduce: bool? = None, reduction: str = 'mean', weight: Tensor? = None)",
  "The squared difference.",
).composite((input, target, sizeAverage, reduce, reduction, weight) =>
  weightedDistance("squared", input, target, reductionOf(reduction, sizeAverage, reduce), weight),
);

export const l1Loss = op(
  "F.l1Loss(input: Tensor, target: Tensor, size_average: bool? = None, reduce: bool? = None, reduction: str = 'mean', weight: Tensor? = None)",
  "The absolute difference.",
).composite((input, target, sizeAverage, reduce, reduction, weight) =>
  weightedDistance("absolute", input, target, reductionOf(reduction, sizeAverage, reduce), weight),
);

export const smoothL1Loss = op(
  "F.smoothL1Loss(input: Tensor, target: Tensor, size_average: bool? = None, reduce: bool? = None, reduction: str = 'mean', beta: float = 1.0)",
  "The absolute difference, rounded off to a parabola within `beta` of zero.",
).composite((input, target, sizeAverage, reduce, reduction, beta) => {
  if (beta < 0) throw new RuntimeError("smooth_l1_loss does not support negative values for beta.");
  const how = reductionOf(reduction, sizeAverage, reduce);
  return distanceLoss(beta === 0 ? "absolute" : "smooth", input, target, how, beta);
});

export const huberLoss = op(
  "F.huberLoss(input: Tensor, target: Tensor, reduction: str = 'mean', delta: float = 1.0, weight: Tensor? = None)",
  "Half the squared difference within `delta` of zero, and linear beyond.",
).composite((input, target, reduction, delta, weight) => {
  if (delta <= 0) throw new RuntimeError("huber_loss does not support non-positive values for delta.");
  const how = reductionOf(reduction);
  const loss = distanceLoss("huber", input, target, weight ? "none" : how, delta);
  return weight ? reduceLosses(weighted(loss, weight), how) : loss;
});

/** `factor`, which may broadcast to the losses but not enlarge them. */
function factorFor(input: Tensor, factor: Tensor | null): Tensor | number {
  if (factor) checkResultFits(input, broadcastShapes(input.shape, factor.shape), input.dtype);
  return factor ?? 1;
}

function checkDtype(found: DType, expected: DType): void {
  if (found !== expected)
    throw new RuntimeError(`Found dtype ${labelOf(found)} but expected ${labelOf(expected)}`);
}

export const binaryCrossEntropy = op(
  "F.binaryCrossEntropy(input: Tensor, target: Tensor, weight: Tensor? = None, size_average: bool? = None, reduce: bool? = None, reduction: str = 'mean')",
  "The cross-entropy between two probabilities, with logarithms held above -100.",
).composite((input, target, weight, sizeAverage, reduce, reduction) => {
  const how = reductionOf(reduction, sizeAverage, reduce);
  if (!sameShape(input.shape, target.shape))
    throw new ValueError(
      `${sizesDiffer(input, target)} is deprecated. Please ensure they have the same size.`,
    );
  checkDtype(target.dtype, input.dtype);
  return fusedLoss(input, target, "binary", how, 0, factorFor(input, weight), input.dtype);
});

export const binaryCrossEntropyWithLogits = op(
  "F.binaryCrossEntropyWithLogits(input: Tensor, target: Tensor, weight: Tensor? = None, size_average: bool? = None, reduce: bool? = None, reduction: str = 'mean', pos_weight: Tensor? = None)",
  "`binary_cross_entropy` of `sigmoid(input)`, computed stably. `pos_weight` scales the positive term.",
).composite((input, target, weight, sizeAverage, reduce, reduction, positiveWeight) => {
  const how = reductionOf(reduction, sizeAverage, reduce);
  if (!sameShape(input.shape, target.shape)) {
    throw new ValueError(
      `Target size (${showSize(target.shape)}) must be the same as input size (${showSize(input.shape)})`,
    );
  }
  checkResultFits(target, input.shape, input.dtype);
  const [boost, factor] = [factorFor(input, positiveWeight), factorFor(input, weight)];
  return fusedLoss(input, target, "logits", how, boost, factor, target.dtype);
});

export const softMarginLoss = op(
  "F.softMarginLoss(input: Tensor, target: Tensor, size_average: bool? = None, reduce: bool? = None, reduction: str = 'mean')",
  "`log(1 + exp(-target * input))`, for targets of 1 and -1.",
).composite((input, target, sizeAverage, reduce, reduction) =>
  fusedLoss(input, target, "softMargin", reductionOf(reduction, sizeAverage, reduce), 0, 1, input.dtype),
);
