/** Batch, instance, layer, group, RMS and local response norms. */

import { noGrad } from "../../autograd/mode";
import { compute, computeAll, differentiable, notImplementedFor, type Operand, op } from "../../dispatch";
import { keepingStatistics } from "../../dispatch/conventions";
import { type DType, float, isFloating } from "../../dtype";
import { RuntimeError, ValueError } from "../../errors";
import { product, range, type Shape, sameShape, showShape, without } from "../../shape";
import { Tensor } from "../../tensor";
import { liesIn } from "../structure/creation";
import { laidOut, looksChannelsLast } from "../structure/layout";
import { arithmeticOf, repeated, workingDtype } from "./shared";
import { type Layout, standardize } from "./standardize";
import { averageWindows, slidingWindows } from "./windows";

type Optional = Tensor | null;

/** Half-precision inputs may have float32 parameters. */
function checkDtypes(kernel: string, input: Tensor, parameters: Optional[]): void {
  if (!isFloating(input.dtype)) throw notImplementedFor(kernel, input.dtype);
  if (parameters.some((own) => own && own.dtype !== input.dtype && own.dtype !== arithmeticOf(input))) {
    throw new RuntimeError("mixed dtype (CPU): all inputs must share same datatype.");
  }
}

/** Statistics are returned in the parameters' dtype, which may be wider than the input's. */
const statisticsDtype = (input: Tensor, parameters: Optional[]): DType =>
  (parameters.find(Boolean) ?? input).dtype;

/** The input as samples, channels and everything else. */
function channelShape({ shape }: Tensor): Shape {
  if (shape.length >= 2) return [shape[0], shape[1], product(shape.slice(2))];
  throw new RuntimeError(`Expected at least 2 dimensions for input tensor but received ${shape.length}`);
}

interface PerChannel {
  running_mean: Optional;
  running_var: Optional;
  weight: Optional;
  bias: Optional;
}

function checkPerChannel(input: Tensor, parameters: PerChannel): void {
  const channels = channelShape(input)[1];
  for (const [name, own] of Object.entries(parameters)) {
    if (own && own.count !== channels)
      throw new RuntimeError(`${name} should contain ${channels} elements not ${own.count}`);
  }
  if (!parameters.running_mean !== !parameters.running_var) {
    throw new ValueError("running_mean and running_var must either both be None or neither be None");
  }
  checkDtypes("batch_norm", input, Object.values(parameters));
}

const alongChannels = (vector: Tensor, rank: number): Tensor =>
  vector.reshape([vector.count, ...repeated(1, rank - 2)]);

/** `operands`, with each vector among them laid along the channels of its `input`. */
function broadcasting<T extends { input: Tensor }>(operands: T): T {
  const laid: Record<string, unknown> = { ...operands };
  for (const name of ["center", "variance", "weight", "bias"]) {
    const vector = laid[name];
    if (vector instanceof Tensor) laid[name] = alongChannels(vector, operands.input.rank);
  }
  return laid as T;
}

const perChannel = (terms: Tensor, vector: Operand): Tensor =>
  terms.sum(without(range(terms.rank), [1])).reshape((vector as Tensor).shape);

export const normalizeBy = op(
  "runtime.normalizeBy(input: Tensor, center: Tensor, variance: Tensor, weight: Operand, bias: Operand, eps: float)",
  "Batch norm with given statistics, one for each channel.",
).primitive({
  forward: (input, center, variance, weight, bias, eps) =>
    compute(
      "(input - center) * (weight / sqrt(variance + eps)) + bias",
      broadcasting({ input, center, variance, weight, bias, eps }),
      { compute: arithmeticOf(input), into: input.dtype },
    ),
  gradFn: "NativeBatchNormBackward0",
  saves: { input: ["variance", "weight"], weight: ["input", "center", "variance"] },
  derivative: {
    input: (_, context) =>
      laidOut(
        differentiable("grad * weight / sqrt(variance + eps)", broadcasting(context)),
        !context.input.packed,
      ),
    center: null,
    variance: null,
    weight(_, context) {
      const options = { compute: arithmeticOf(context.input) };
      const terms = differentiable(
        "grad * (input - center) / sqrt(variance + eps)",
        broadcasting(context),
        options,
      );
      return perChannel(terms, context.weight);
    },
    bias: (grad, { bias }) => perChannel(grad, bias),
  },
});

function withRunningStatistics(
  input: Tensor,
  { running_mean, running_var, weight, bias }: PerChannel,
  eps: number,
  channelsLast: boolean,
): Tensor {
  if (!running_mean || !running_var)
    throw new RuntimeError("running_mean must be defined in evaluation mode");
  return normalizeBy(laidOut(input, channelsLast), running_mean, running_var, weight ?? 1, bias ?? 0, eps);
}

function channelLayout(input: Tensor, dims: Shape, eps: number, gradFn: string): Layout {
  const shape = channelShape(input);
  return { gradFn, shape, dims, affine: [1, shape[1], 1], eps };
}

/** The vector's own elements as `[1, channels, 1]`, so that a kernel can update them. */
const asEstimate = (vector: Tensor): Tensor =>
  vector.over({
    shape: [1, vector.count, 1],
    strides: [0, vector.strides.at(-1) ?? 0, 0],
    offset: vector.offset,
  });

/** Unlike other ops, batch norm disregards the strides of dimensions of size 1 in a tensor without gaps. */
function batchNormIsChannelsLast(input: Tensor): boolean {
  if (input.packed || input.rank < 4) return false;
  return liesIn(input, input.rank === 4 ? "channels_last" : "channels_last_3d") || looksChannelsLast(input);
}

function normalizeBatch(
  input: Tensor,
  parameters: PerChannel,
  training: boolean,
  momentum: number,
  eps: number,
): Tensor[] {
  checkPerChannel(input, parameters);
  const channelsLast = batchNormIsChannelsLast(input);
  if (!training) return [withRunningStatistics(input, parameters, eps, channelsLast)];
  const { running_mean, running_var, weight, bias } = parameters;
  const running = running_mean &&
    running_var && { runningMean: asEstimate(running_mean), runningVar: asEstimate(running_var), momentum };
  return standardize(
    input,
    weight,
    bias,
    { ...channelLayout(input, [0, 2], eps, "NativeBatchNormBackward0"), channelsLast },
    running,
  );
}

export const batchNorm = op(
  "F.batchNorm(input: Tensor, running_mean: Tensor?, running_var: Tensor?, weight: Tensor? = None, bias: Tensor? = None, training: bool = False, momentum: float = 0.1, eps: float = 1e-05)",
  "Standardizes each channel over the batch when training, and otherwise by the running statistics.",
  { convention: keepingStatistics },
).composite((input, running_mean, running_var, weight, bias, training, momentum, eps) => {
  if (input.count === 0 && input.rank === 1) return input.clone();
  const [samples, , pixels] = channelShape(input);
  if (training && samples * pixels === 1) {
    throw new ValueError(
      `Expected more than 1 value per channel when training, got input size torch.Size(${showShape(input.shape)})`,
    );
  }
  if (training && eps <= 0)
    throw new ValueError(`batch_norm eps must be positive during training, but got ${eps}`);
  if (eps < 0) throw new ValueError(`batch_norm eps must be non-negative, but got ${eps}`);
  return normalizeBatch(input, { running_mean, running_var, weight, bias }, training, momentum, eps)[0];
});

export const torchBatchNorm = op(
  "torch.batchNorm(input: Tensor, weight: Tensor?, bias: Tensor?, running_mean: Tensor?, running_var: Tensor?, training: bool, momentum: float, eps: float, cudnn_enabled: bool)",
  "`F.batch_norm` with the parameters first.",
  { convention: keepingStatistics },
).composite(
  (input, weight, bias, running_mean, running_var, training, momentum, eps) =>
    normalizeBatch(input, { running_mean, running_var, weight, bias }, training, momentum, eps)[0],
);

export const nativeBatchNorm = op(
  "torch.nativeBatchNorm(input: Tensor, weight: Tensor?, bias: Tensor?, running_mean: Tensor?, running_var: Tensor?, training: bool, momentum: float, eps: float) -> Tensor[]",
  "Batch norm, with each channel's mean and reciprocal deviation if they were measured.",
  { convention: keepingStatistics },
).composite((input, weight, bias, running_mean, running_var, training, momentum, eps) => {
  const [result, ...measured] = normalizeBatch(
    input,
    { running_mean, running_var, weight, bias },
    training,
    momentum,
    eps,
  );
  const dtype = statisticsDtype(input, [weight, bias, running_mean]);
  return [result, ...[0, 1].map((i) => (measured[i]?.flatten() ?? input.newZeros([0])).cast(dtype))];
});

export const instanceNorm = op(
  "F.instanceNorm(input: Tensor, running_mean: Tensor? = None, running_var: Tensor? = None, weight: Tensor? = None, bias: Tensor? = None, use_input_stats: bool = True, momentum: float = 0.1, eps: float = 1e-05)",
  "Standardizes each channel of each sample.",
  { convention: keepingStatistics },
).composite((input, running_mean, running_var, weight, bias, measuring, momentum, eps) => {
  const parameters = { running_mean, running_var, weight, bias };
  checkPerChannel(input, parameters);
  if (!measuring) return withRunningStatistics(input, parameters, eps, false);
  const layout = channelLayout(input, [2], eps, "ViewBackward0");
  const [samples, channels, pixels] = layout.shape;
  if (pixels === 1) {
    throw new ValueError(
      `Expected more than 1 spatial element when training, got input size torch.Size(${showShape(input.shape)})`,
    );
  }
  if (!running_mean || !running_var || input.count === 0) return standardize(input, weight, bias, layout)[0];
  // Each sample updates its own copy of the estimates, and the copies are then averaged.
  const outputs = { nextMean: asEstimate(running_mean), nextVar: asEstimate(running_var) };
  const [runningMean, runningVar] = Object.values(outputs).map((estimate) =>
    noGrad(() => Tensor.allocate([samples, channels, 1], estimate.dtype).copy_(estimate)),
  );
  const [result] = standardize(input, weight, bias, layout, { runningMean, runningVar, momentum });
  computeAll(
    "nextMean = mean(runningMean); nextVar = mean(runningVar)",
    { runningMean, runningVar },
    outputs,
    { dims: [0] },
  );
  return result;
});

function trailingLayout(
  input: Tensor,
  normalized: Shape,
  parameters: Record<string, Optional>,
  eps: number,
): Layout {
  const shown = showShape(normalized);
  if (normalized.length === 0) {
    throw new RuntimeError(
      "Expected normalized_shape to be at least 1-dimensional, i.e., containing at least one element, but got normalized_shape = []",
    );
  }
  for (const [name, own] of Object.entries(parameters)) {
    if (!own || sameShape(own.shape, normalized)) continue;
    throw new RuntimeError(
      `Expected ${name} to be of same shape as normalized_shape, but got ${name} of shape ${showShape(own.shape)} ` +
        `and normalized_shape = ${shown}`,
    );
  }
  if (!sameShape(input.shape.slice(-normalized.length), normalized)) {
    throw new RuntimeError(
      `Given normalized_shape=${shown}, expected input with shape [*, ${normalized.join(", ")}], ` +
        `but got input of size${showShape(input.shape)}`,
    );
  }
  const [rows, length] = [product(input.shape.slice(0, -normalized.length)), product(normalized)];
  return { gradFn: "NativeLayerNormBackward0", shape: [rows, length], dims: [1], affine: [1, length], eps };
}

function normalizeLayer(
  input: Tensor,
  normalized: Shape,
  weight: Optional,
  bias: Optional,
  eps: number,
): Tensor[] {
  const layout = trailingLayout(input, normalized, { weight, bias }, eps);
  checkDtypes("LayerNormKernelImpl", input, [weight, bias]);
  return standardize(input, weight, bias, layout);
}

export const layerNorm = op(
  "F.layerNorm(input: Tensor, normalized_shape: int[], weight: Tensor? = None, bias: Tensor? = None, eps: float = 1e-05)",
  "Standardizes over the last dimensions.",
  { also: ["torch.layerNorm"] },
).composite(
  (input, normalized, weight, bias, eps) => normalizeLayer(input, normalized, weight, bias, eps)[0],
);

export const nativeLayerNorm = op(
  "torch.nativeLayerNorm(input: Tensor, normalized_shape: int[], weight: Tensor?, bias: Tensor?, eps: float) -> Tensor[]",
  "Layer norm, with each row's mean and reciprocal deviation.",
).composite((input, normalized, weight, bias, eps) => {
  const [result, ...measured] = normalizeLayer(input, normalized, weight, bias, eps);
  const shape = input.shape.map((size, dim) => (dim < input.rank - normalized.length ? size : 1));
  const dtype = statisticsDtype(input, [weight, bias]);
  return [result, ...measured.map((statistic) => statistic.view(shape).cast(dtype))];
});

export const rmsNorm = op(
  "F.rmsNorm(input: Tensor, normalized_shape: int[], weight: Tensor? = None, eps: float? = None)",
  "Divides by the root mean square over the last dimensions.",
  { also: ["torch.rmsNorm"] },
).composite((input, normalized, weight, eps) => {
  const layout = trailingLayout(
    input,
    normalized,
    { weight },
    eps ?? 2 ** (input.dtype === "float64" ? -52 : -23),
  );
  checkDtypes("rms_norm", input, []);
  return standardize(input, weight, null, { ...layout, gradFn: "MulBackward0", uncentered: true })[0];
});

function normalizeGroups(
  input: Tensor,
  groups: number,
  weight: Optional,
  bias: Optional,
  eps: number,
): Tensor[] {
  const [samples, channels, pixels] = channelShape(input);
  if (groups <= 0) throw new RuntimeError(`Expected num groups to be greater than 0, got ${groups}`);
  if (channels % groups !== 0) {
    throw new RuntimeError(
      "Expected number of channels in input to be divisible by num_groups, but got input of shape " +
        `${showShape(input.shape)} and num_groups=${groups}`,
    );
  }
  for (const [name, own] of Object.entries({ weight, bias })) {
    if (!own || sameShape(own.shape, [channels])) continue;
    throw new RuntimeError(
      `Expected ${name} to be a vector of size equal to the number of channels in input, but got ${name} of shape ` +
        `${showShape(own.shape)} and input of shape ${showShape(input.shape)}`,
    );
  }
  checkDtypes("GroupNormKernelImpl", input, [weight, bias]);
  const [shape, affine] = [
    [samples, groups, channels / groups, pixels],
    [1, groups, channels / groups, 1],
  ];
  return standardize(input, weight, bias, {
    gradFn: "NativeGroupNormBackward0",
    shape,
    dims: [2, 3],
    affine,
    eps,
    channelsLast: input.rank > 3 && looksChannelsLast(input),
  });
}

export const groupNorm = op(
  "F.groupNorm(input: Tensor, num_groups: int, weight: Tensor? = None, bias: Tensor? = None, eps: float = 1e-05)",
  "Standardizes each group of channels of each sample.",
  { also: ["torch.groupNorm"] },
).composite((input, groups, weight, bias, eps) => {
  if (input.rank >= 2 && input.count === groups) {
    throw new ValueError(
      `Expected more than 1 value per channel when training, got input size ${showShape(input.shape)}`,
    );
  }
  return normalizeGroups(input, groups, weight, bias, eps)[0];
});

export const nativeGroupNorm = op(
  "torch.nativeGroupNorm(input: Tensor, weight: Tensor?, bias: Tensor?, N: int, C: int, HxW: int, group: int, eps: float) -> Tensor[]",
  "Group norm, with each group's mean and reciprocal deviation.",
).composite((input, weight, bias, samples, channels, pixels, groups, eps) => {
  const [result] = normalizeGroups(input.reshape([samples, channels, pixels]), groups, weight, bias, eps);
  // Measured again in recorded ops, since PyTorch differentiates these two as well.
  const rows = input.reshape([samples, groups, (channels / groups) * pixels]);
  const center = rows.mean([2], true);
  const scale = rows.sub(center).square().mean([2]).add(eps).rsqrt();
  return [result.view(input.shape), center.squeeze([2]), scale];
});

export const localResponseNorm = op(
  "F.localResponseNorm(input: Tensor, size: int, alpha: float = 0.0001, beta: float = 0.75, k: float = 1.0)",
  "Damps each value by the squares of those in `size` neighbouring channels.",
).composite((input, size, alpha, beta, k) => {
  if (input.rank < 3)
    throw new ValueError(`Expected 3D or higher dimensionality input (got ${input.rank} dimensions)`);
  if (input.count === 0) return input;
  const squares = input.mul(input).reshape(channelShape(input));
  const settings = {
    kernel: [size, 1],
    stride: [1],
    padding: [size >> 1, 0],
    ceilMode: false,
    divisor: size,
  };
  const windows = slidingWindows("local_response_norm", 2, squares, settings);
  const means = averageWindows(squares.cast(workingDtype("local_response_norm", input)), {
    ...windows,
    grid: windows.image,
  });
  return input.div(means.cast(input.dtype).view(input.shape).mul(float(alpha)).add(k).pow(beta));
});
