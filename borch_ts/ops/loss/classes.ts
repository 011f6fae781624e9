/** Losses over class scores. With class indices they take two kernels forward and one backward. */

import { gradMode } from "../../autograd/mode";
import { computeAll, differentiable, isRecording, notImplementedFor, op, Position } from "../../dispatch";
import { roundingOnce } from "../../dispatch/precision";
import { type DType, float, isFloating, labelOf } from "../../dtype";
import { IndexError, RuntimeError, ValueError } from "../../errors";
import { collapse, product, range, sameShape, showShape, without } from "../../shape";
import type { Tensor } from "../../tensor";
import { linear } from "../linalg/matmul";
import { dropDims } from "../reduction/totals";
import { type Reduction, reduceLosses, reductionOf } from "./reduction";

const classDim = ({ rank }: Tensor): number => (rank > 1 ? 1 : 0);

/** A value for each class, shaped to broadcast against the scores. */
function perClass(values: Tensor, input: Tensor): Tensor {
  return input.rank > 2 ? values.reshape([-1, ...input.shape.slice(2).fill(1)]) : values;
}

function checkWeight(weight: Tensor | null, input: Tensor, prefix = ""): void {
  const classes = input.shape[classDim(input)];
  if (!weight || sameShape(weight.shape, [classes])) return;
  throw new RuntimeError(
    `${prefix}weight tensor should be defined either for all ${classes} classes or no classes ` +
      `but got weight tensor of shape: ${showShape(weight.shape)}`,
  );
}

function checkLabelShape({ rank, shape }: Tensor, target: Tensor): void {
  if (rank === 0) throw new ValueError("Expected 1 or more dimensions (got 0)");
  const batch = target.shape[0] ?? 0;
  if (rank === 1 && target.rank === 1 && batch !== 1)
    throw new ValueError(`For 1D input, 1D target must have size 1, but got target size: ${batch}`);
  if (rank > 1 && shape[0] !== batch)
    throw new ValueError(`Expected input batch_size (${shape[0]}) to match target batch_size (${batch}).`);
  if (rank <= 2 && target.rank > 1)
    throw new RuntimeError("0D or 1D target tensor expected, multi-target not supported");
  const expected = without(shape, [1]);
  if (rank === 1 || sameShape(target.shape, expected)) return;
  if (rank !== 4)
    throw new RuntimeError(`Expected target size ${showShape(expected)}, got ${showShape(target.shape)}`);
  throw new RuntimeError(
    target.rank === 3
      ? `size mismatch (got input: ${showShape(shape)} , target: ${showShape(target.shape)}`
      : `only batches of spatial targets supported (3D tensors) but got targets of dimension: ${target.rank}`,
  );
}

const LABEL_DTYPES: DType[] = ["int64", "uint8"];

function checkLabels(input: Tensor, target: Tensor, weight: Tensor | null): void {
  checkLabelShape(input, target);
  if (!LABEL_DTYPES.includes(target.dtype))
    throw new RuntimeError(`expected target dtype to be Long or Byte, but got ${labelOf(target.dtype)}`);
  checkWeight(weight, input);
  if (weight && weight.dtype !== input.dtype)
    throw new RuntimeError(`expected scalar type ${labelOf(input.dtype)} but found ${labelOf(weight.dtype)}`);
  if (isRecording([weight])) {
    throw new RuntimeError(
      "The function 'nll_loss_forward' is not differentiable with respect to argument 'weight'. " +
        "This input cannot have requires_grad True.",
    );
  }
}

/** `wanted` is the weighted target distribution, of which the loss is the cross-entropy. */
const LABELS = "counted = target != ignored; hit = at == target; wanted = weight * (hit ? peaked : flat)";
const ROW = `${LABELS}; check(!counted || (target >= 0 && target < COUNT), target);
  share = counted ? sum(hit ? weight : 0) : 0`;
const SOFTMAX = "peak = amax(input); mass = sum(exp(input - peak)); gain = sum(wanted) / mass";

// Selecting the label's score, in place of multiplying by `wanted`, lets other scores be -inf.
const FORWARD = {
  likelihood: `${ROW}; loss = counted ? -share * sum(hit ? input : 0) : 0`,
  logits: `${ROW}; ${SOFTMAX}; loss = counted ? share * (log(mass) - (sum(hit ? input : 0) - peak)) : 0`,
  smoothed: `${ROW}; ${SOFTMAX}; loss = counted ? sum(wanted * (log(mass) - (input - peak))) : 0`,
};
const LOGITS_GRADIENT = "counted ? grad / total * (gain * exp(input - peak) - wanted) : 0";
const BACKWARD = {
  likelihood: `${LABELS}; counted && hit ? -grad / total * weight : 0`,
  logits: `${LABELS}; ${LOGITS_GRADIENT}`,
  // The saved row statistics have no history, so a second derivative computes them again.
  recorded: `${LABELS}; ${SOFTMAX}; ${LOGITS_GRADIENT}`,
};

function labelOperands(
  input: Tensor,
  target: Tensor,
  weight: Tensor | null,
  ignored: number,
  smoothing: number,
) {
  const dim = classDim(input);
  const flat = smoothing / input.shape[dim];
  return {
    input,
    target: input.rank > 1 ? target.unsqueeze(1) : target,
    weight: weight ? perClass(weight, input) : 1,
    at: Position.along(input.shape, dim),
    ignored,
    flat,
    peaked: 1 - smoothing + flat,
  };
}

/** What the backward pass needs comes in as arguments: were it an output, `loss /= n` would invalidate it. */
const withHistory = op(
  "runtime.labelLoss(input: Tensor, loss: Tensor, target: Tensor, weight: Tensor?, total: Tensor?, softmax: Tensor[], ignored: int, smoothing: float)",
  "`loss`, as the function of `input` that `nll_loss` or `cross_entropy` has found it to be.",
).primitive({
  forward: (_, loss) => loss.over(loss),
  gradFn: (input, _loss, _target, _weight, _total, _softmax, _ignored, smoothing) =>
    smoothing > 0 ? "AddBackward0" : input.rank > 2 ? "NllLoss2DBackward0" : "NllLossBackward0",
  saves: ["input", "target", "weight", "total", "softmax"],
  derivative: {
    input(grad, { input, target, weight, total, softmax: [peak, gain], ignored, smoothing }) {
      const dims = [classDim(input)];
      const operands = {
        ...labelOperands(input, target, weight, ignored, smoothing),
        grad: grad.rank > 0 ? grad.reshape(collapse(input.shape, dims)) : grad,
        total: total ?? 1,
        peak,
        gain,
      };
      const source = BACKWARD[peak ? (gradMode.enabled ? "recorded" : "logits") : "likelihood"];
      return differentiable(source, operands, { dims, compute: input.dtype, shape: input.shape });
    },
  },
});

const outOfBounds = (label: number): Error => new IndexError(`Target ${label} is out of bounds.`);

function labelLoss(
  kind: keyof typeof FORWARD,
  input: Tensor,
  target: Tensor,
  weight: Tensor | null,
  ignored: number,
  reduction: Reduction,
  smoothing: number,
): Tensor {
  checkLabels(input, target, weight);
  const dims = [classDim(input)];
  const wide = input.dtype === "float64" ? "float64" : "float32";
  const recording = isRecording([input]);
  const perRow = { loss: reduction === "none" ? input.dtype : wide, share: wide } as const;
  const [losses, shares, ...softmax] = computeAll(
    FORWARD[kind],
    labelOperands(input, target, weight, ignored, smoothing),
    recording && kind !== "likelihood" ? { ...perRow, peak: wide, gain: wide } : perRow,
    { dims, compute: wide, fault: outOfBounds },
  );
  const all = range(input.rank);
  const [loss, total = null] =
    reduction === "none"
      ? [dropDims(losses, dims, false)]
      : computeAll(
          reduction === "mean" ? "total = sum(shares); loss = sum(losses) / total" : "loss = sum(losses)",
          { losses, shares },
          reduction === "mean" ? { loss: input.dtype, total: wide } : { loss: input.dtype },
          { dims: all, compute: wide },
        ).map((result) => dropDims(result, all, false));
  return recording ? withHistory(input, loss, target, weight, total, softmax, ignored, smoothing) : loss;
}

export const nllLoss = op(
  "F.nllLoss(input: Tensor, target: Tensor, weight: Tensor? = None, size_average: bool? = None, ignore_index: int = -100, reduce: bool? = None, reduction: str = 'mean')",
  "The negated log-probability that `input` gives to each target class.",
  { rewording: ["nll_loss(): argument", "nll_loss_nd(): argument"] },
).composite((input, target, weight, sizeAverage, ignored, reduce, reduction) => {
  const how = reductionOf(reduction, sizeAverage, reduce);
  if (!isFloating(input.dtype)) throw notImplementedFor("nll_loss_out_frame", input.dtype);
  return labelLoss("likelihood", input, target, weight, ignored, how, 0);
});

function probabilityLoss(
  input: Tensor,
  target: Tensor,
  weight: Tensor | null,
  reduction: Reduction,
  smoothing: number,
): Tensor {
  checkWeight(weight, input, "cross_entropy: ");
  const dim = classDim(input);
  const classes = input.shape[dim];
  const wanted = smoothing > 0 ? target.mul(float(1 - smoothing)).add(smoothing / classes) : target;
  const terms = input.logSoftmax(dim).mul(weight ? wanted.mul(perClass(weight, input)) : wanted);
  if (reduction === "none") return terms.sum(dim).neg();
  const total = reduceLosses(terms, "sum").neg();
  return reduction === "sum" ? total : total.div(product(input.shape) / classes);
}

export const crossEntropy = op(
  "F.crossEntropy(input: Tensor, target: Tensor, weight: Tensor? = None, size_average: bool? = None, ignore_index: int = -100, reduce: bool? = None, reduction: str = 'mean', label_smoothing: float = 0.0)",
  "The cross-entropy between `softmax(input)` and targets given as class indices or as probabilities.",
  { rewording: ["cross_entropy(): argument", "cross_entropy_loss(): argument"] },
).composite((input, target, weight, sizeAverage, ignored, reduce, reduction, smoothing) => {
  const how = reductionOf(reduction, sizeAverage, reduce);
  if (smoothing > 1) throw new RuntimeError(`label_smoothing must be between 0.0 and 1.0. Got: ${smoothing}`);
  const hasLabels = !sameShape(input.shape, target.shape);
  if (!hasLabels && !isFloating(target.dtype)) {
    throw new RuntimeError(
      `Expected floating point type for target with class probabilities, got ${labelOf(target.dtype)}`,
    );
  }
  if (!isFloating(input.dtype)) throw notImplementedFor("log_softmax_lastdim_kernel_impl", input.dtype);
  if (hasLabels)
    return labelLoss(
      smoothing > 0 ? "smoothed" : "logits",
      input,
      target,
      weight,
      ignored,
      how,
      Math.max(smoothing, 0),
    );
  if (ignored >= 0) throw new RuntimeError("ignore_index is not supported for floating point target");
  const loss = probabilityLoss(input, target, weight, how, smoothing);
  if (how === "mean" && loss.gradFn) loss.gradFn.name = "DivBackward1";
  return loss;
});

export const linearCrossEntropy = op(
  "F.linearCrossEntropy(input: Tensor, linear_weight: Tensor, target: Tensor, *, linear_bias: Tensor? = None, weight: Tensor? = None, reduction: str = 'mean', ignore_index: int? = None, label_smoothing: float = 0.0, options: any = None)",
  "`cross_entropy` of a linear layer's output. The layer's weight is (classes, ..., features). `options` only tune PyTorch's use of memory.",
).composite(
  roundingOnce((input, layer, target, bias, weight, reduction, ignored, smoothing) => {
    if (input.rank < 1 || input.rank > 2)
      throw new RuntimeError(`expected input with dimensionality 1 or 2, got ${input.rank}`);
    const outputs = layer.shape.slice(0, -1);
    if (input.rank === 1 && outputs.length > 1)
      throw new RuntimeError(
        "linear_cross_entropy needs a batch dimension when its weight has more than 2 dimensions",
      );
    const flat = linear(
      input,
      layer.reshape([product(outputs), ...layer.shape.slice(-1)]),
      bias?.reshape([-1]) ?? null,
    );
    const scores = flat.reshape([...input.shape.slice(0, -1), ...outputs]);
    return crossEntropy(scores, target, weight, null, ignored ?? -100, null, reduction, smoothing);
  }),
);
