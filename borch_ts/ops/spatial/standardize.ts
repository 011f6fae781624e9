/** The one primitive behind every norm that measures its own input: `(input - mean) / deviation * weight + bias`. */

import { gradMode, noGrad } from "../../autograd/mode";
import { compute, computeAll, differentiable, op } from "../../dispatch";
import { collapse, contiguousStrides, pick, product, range, type Shape, sameShape } from "../../shape";
import { Tensor } from "../../tensor";
import { channelsLastStrides, laidOut } from "../structure/layout";
import { arithmeticOf } from "./shared";

export interface Layout {
  gradFn: string;
  /** The input is seen in this shape, and measured over `dims`. */
  shape: Shape;
  dims: Shape;
  /** The weight and the bias are seen in this one, of the same rank. */
  affine: Shape;
  eps: number;
  /** Takes the mean to be zero, as RMS norm does. */
  uncentered?: boolean;
  /** Of the result and of the input's gradient. `shape` must then be a view of such a tensor. */
  channelsLast?: boolean;
}

/** Estimates, shaped as the measurements are, that move towards them by `momentum`. */
export interface Running {
  runningMean: Tensor;
  runningVar: Tensor;
  momentum: number;
}

/** A workgroup makes all the passes over a row up to this long. Longer ones are worth more dispatches. */
const SHORT_ROW = 4096;

const SCALE = "scale = 1 / sqrt(variance + eps);";
const NORMED = "normed = (input - center) * scale;";
const AFFINE = `${NORMED} result = normed * weight + bias;`;
const UPDATE = `nextMean = (1 - momentum) * runningMean + momentum * center;
  nextVar = (1 - momentum) * runningVar + momentum * variance * unbias;`;
/** One pass, so that a row can be split. Measuring from one of its own values avoids the cancellation. */
const MEASURE_LONG = `shifted = input - pivot; drift = mean(shifted); center = pivot + drift;
  variance = max(mean(shifted * shifted) - drift * drift, 0); ${SCALE}`;

const measure = ({ uncentered }: Layout): string =>
  `center = ${uncentered ? "0" : "mean(input)"}; deviation = input - center; variance = mean(deviation * deviation); ${SCALE}`;

const rowLength = ({ shape, dims }: Layout): number => product(pick(shape, dims));

function middleOfRows(input: Tensor, dims: Shape): Tensor {
  const offset = dims.reduce((at, dim) => at + (input.shape[dim] >> 1) * input.strides[dim], input.offset);
  return input.over({ shape: collapse(input.shape, dims), strides: input.strides, offset });
}

function forward(
  given: Tensor,
  weight: Tensor | null,
  bias: Tensor | null,
  layout: Layout,
  running: Running | null,
): Tensor[] {
  const { shape, dims, affine, eps } = layout;
  const options = { dims, compute: arithmeticOf(given) };
  const output = Tensor.allocate(
    given.shape,
    given.dtype,
    layout.channelsLast ? channelsLastStrides(given.shape) : undefined,
  );
  const input = given.reshape(shape);
  const result = layout.channelsLast
    ? output.view(shape)
    : output.over({ shape, strides: contiguousStrides(shape), offset: 0 });
  const statistic = (): Tensor => Tensor.allocate(collapse(shape, dims), options.compute);
  const [center, scale, length] = [statistic(), statistic(), rowLength(layout)];
  const operands = {
    input,
    eps,
    weight: weight?.reshape(affine) ?? 1,
    bias: bias?.reshape(affine) ?? 0,
    unbias: length / (length - 1),
    ...running,
  };
  const updates =
    running && input.count > 0 ? { nextMean: running.runningMean, nextVar: running.runningVar } : null;
  if (length <= SHORT_ROW || layout.uncentered || input.count === 0) {
    computeAll(
      measure(layout) + AFFINE + (updates ? UPDATE : ""),
      operands,
      { result, center, scale, ...updates },
      options,
    );
  } else {
    const measured = { center, scale, variance: statistic() };
    computeAll(MEASURE_LONG, { input, eps, pivot: middleOfRows(input, dims) }, measured, options);
    compute(AFFINE, { ...operands, ...measured }, { ...options, into: result });
    // Last, because an op that has to wait for the GPU starts again.
    if (updates) computeAll(UPDATE, { ...operands, ...measured }, updates, options);
  }
  return [output, center, scale];
}

type Operands = {
  grad: Tensor;
  input: Tensor;
  weight: Tensor | number;
  center: Tensor;
  scale: Tensor;
};

const TOTALS = `${NORMED} toWeight = sum(grad * normed); toBias = sum(grad);`;
const FROM_TOTALS = "result = scale * weight * (grad - (toBias + normed * toWeight) / length);";

const toInput = ({ uncentered }: Layout): string =>
  `${NORMED} pull = grad * weight; scale * (pull - ${uncentered ? "0" : "mean(pull)"} - normed * mean(pull * normed))`;

/** The gradients of the input, the weight and the bias. */
type Found = (Tensor | null)[];

function fusedGradients(operands: Operands, layout: Layout, forInput: boolean, forAffine: boolean): Found {
  const { shape, dims, affine } = layout;
  const arithmetic = arithmeticOf(operands.input);
  const shared = range(shape.length).filter((dim) => affine[dim] === 1);
  const totals = (): Record<string, Tensor> => ({
    toWeight: Tensor.allocate(affine, arithmetic),
    toBias: Tensor.allocate(affine, arithmetic),
  });
  const options = { dims, compute: arithmetic };
  if (!forInput || layout.uncentered || !sameShape(affine, collapse(shape, dims))) {
    return [
      forInput ? compute(toInput(layout), operands, options) : null,
      ...(forAffine ? computeAll(TOTALS, operands, totals(), { ...options, dims: shared }) : []),
    ];
  }
  // With a weight for each row, the input's gradient is made of the same two sums as the others.
  const [all, sums] = [{ ...operands, length: rowLength(layout) }, totals()];
  if (all.length <= SHORT_ROW)
    return computeAll(TOTALS + FROM_TOTALS, all, { result: null, ...sums }, options);
  computeAll(TOTALS, all, sums, options);
  return [compute(NORMED + FROM_TOTALS, { ...all, ...sums }, options), sums.toWeight, sums.toBias];
}

/** The statistics are measured again, so that the graph knows how they depend on the input. */
function recordedGradients({ grad, input, weight }: Operands, layout: Layout): Found {
  const { dims, affine, eps } = layout;
  const recorded = (source: string): Tensor =>
    differentiable(measure(layout) + source, { grad, input, weight, eps }, { dims });
  return [
    recorded(toInput(layout)),
    recorded(`${NORMED} grad * normed`).sumToSize(affine),
    grad.sumToSize(affine),
  ];
}

/** The statistics are arguments, not results, so that saving them leaves the result free to be overwritten. */
export const withStatistics = op(
  "runtime.withStatistics(input: Tensor, weight: Tensor?, bias: Tensor?, values: Tensor, center: Tensor, scale: Tensor, layout: any)",
  "`values`, with the history of being `input` standardized.",
).primitive({
  forward: (_input, _weight, _bias, values) => values.over(values),
  gradFn: (...args) => (args[6] as Layout).gradFn,
  saves: ["input", "weight", "center", "scale"],
  backward(grad, { input, weight, bias, center, scale, layout: given }, needed) {
    const layout = given as Layout;
    const { shape, affine } = layout;
    const operands = {
      grad: grad.reshape(shape),
      input: input.reshape(shape),
      weight: weight?.reshape(affine) ?? 1,
      center,
      scale,
    };
    const [ofInput, ofWeight, ofBias] = gradMode.enabled
      ? recordedGradients(operands, layout)
      : fusedGradients(operands, layout, needed.input, needed.weight || needed.bias);
    return {
      input: ofInput && laidOut(ofInput.reshape(input.shape), layout.channelsLast ?? false),
      weight: weight && ofWeight?.reshape(weight.shape),
      bias: bias && ofBias?.reshape(bias.shape),
    };
  },
});

/** The result, and for each row its mean and the reciprocal of its deviation. */
export function standardize(
  input: Tensor,
  weight: Tensor | null,
  bias: Tensor | null,
  layout: Layout,
  running: Running | null = null,
): Tensor[] {
  const [values, center, scale] = noGrad(() => forward(input, weight, bias, layout, running));
  return [withStatistics(input, weight, bias, values, center, scale, layout), center, scale];
}
