/** Max, average and power-average pooling, with fixed or adaptive windows, and unpooling. */

import type { Windows } from "../../backend/kernels/pooling";
import { isRecording, op } from "../../dispatch";
import { RuntimeError, ValueError } from "../../errors";
import { product, range, type Shape, sameShape, showShape } from "../../shape";
import type { Tensor } from "../../tensor";
import { laidOut, looksChannelsLast, withChannelsLastGradient } from "../structure/layout";
import { checkedIndex, putInto_ } from "../structure/lookup";
import { checkExact, magnitudes, oneOrBoth, workingDtype } from "./shared";
import {
  adaptiveWindows,
  averageWindows,
  axesArgument,
  largestOfWindows,
  type Settings,
  slidingWindows,
} from "./windows";

/** PyTorch keeps a batch channels-last, though of the poolings of volumes only `max_pool3d` does. */
function keepsChannelsLast(input: Tensor, { image, adaptive }: Windows, isMax: boolean): boolean {
  return (
    input.rank === image.length + 2 && (image.length < 3 || (isMax && !adaptive)) && looksChannelsLast(input)
  );
}

function largest(input: Tensor, windows: Windows, withIndices: boolean): Tensor[] {
  checkExact("max_pool", input, () => magnitudes(input).max());
  const working = input.cast(workingDtype("max_pool", input));
  // `max_pool1d` has a contiguous kernel of its own for when nothing needs the positions.
  const isPlain = windows.image.length === 1 && !windows.adaptive && !withIndices && !isRecording([input]);
  const channelsLast = !isPlain && keepsChannelsLast(input, windows, true);
  const [found, winners] = largestOfWindows(
    channelsLast ? withChannelsLastGradient(working) : working,
    windows,
  );
  const results = withIndices ? [found.cast(input.dtype), winners.cast("int64")] : [found.cast(input.dtype)];
  return channelsLast ? results.map((result) => laidOut(result, true)) : results;
}

const maxPool = (rank: number, input: Tensor, settings: Settings, withIndices: boolean): Tensor[] =>
  largest(input, slidingWindows("max_pool", rank, input, settings), withIndices);

const adaptiveMaxPool = (rank: number, input: Tensor, size: unknown, withIndices: boolean): Tensor[] =>
  largest(input, adaptiveWindows("max_pool", rank, input, size), withIndices);

function average(input: Tensor, windows: Windows): Tensor {
  checkExact("avg_pool", input, () => magnitudes(input).sum());
  const working = input.cast(workingDtype("avg_pool", input));
  if (!keepsChannelsLast(input, windows, false)) return averageWindows(working, windows).cast(input.dtype);
  return laidOut(averageWindows(withChannelsLastGradient(working), windows).cast(input.dtype), true);
}

function avgPool(rank: number, input: Tensor, settings: Settings): Tensor {
  if (settings.divisor === 0) throw new RuntimeError("divisor must be not zero");
  return average(input, slidingWindows("avg_pool", rank, input, settings));
}

const divisorOf = (countPadding: boolean, override: number | null = null): Windows["divisor"] =>
  override ?? (countPadding ? "padded" : "image");

export function adaptiveAvgPool(rank: number, input: Tensor, size: unknown): Tensor {
  const windows = adaptiveWindows("avg_pool", rank, input, size);
  // A reduction shares a long row among threads, where pooling would give it to one.
  if (product(windows.grid) !== 1) return average(input, windows);
  const means = input.mean(range(rank, -rank), true);
  return input.rank === rank + 2 && looksChannelsLast(input) ? laidOut(means, true) : means;
}

function lpPool(rank: number, input: Tensor, power: number, settings: Settings): Tensor {
  if (power === 0) throw new ValueError("norm_type must be a non-zero value, but got 0");
  if (power === Infinity) return maxPool(rank, input.abs(), settings, false)[0];
  if (power === -Infinity) return maxPool(rank, input.abs().neg(), settings, false)[0].neg();
  const windows = slidingWindows("avg_pool", rank, input, settings);
  const mean = average(input.pow(power), windows);
  // `relu` gives a window of zeros a gradient of zero, where the root alone would give NaN.
  return mean
    .sign()
    .mul(mean.abs().relu())
    .mul(product(windows.kernel))
    .pow(1 / power);
}

function unpooledSize(
  rank: number,
  input: Tensor,
  settings: Omit<Settings, "ceilMode">,
  wanted: Shape | null,
): Shape {
  const name = `max_unpool${rank}d`;
  const kernel = axesArgument(name, "kernel_size", settings.kernel, rank);
  const stride = axesArgument(name, "stride", settings.stride ?? kernel, rank);
  const padding = axesArgument(name, "padding", settings.padding, rank);
  const usual = input.shape
    .slice(-rank)
    .map((size, axis) => (size - 1) * stride[axis] + kernel[axis] - 2 * padding[axis]);
  if (!wanted) return usual;
  if (wanted.length !== rank && wanted.length !== rank + 2) {
    throw new ValueError(
      `output_size should be a sequence containing ${rank} or ${rank + 2} elements, but it has a length of '${wanted.length}'`,
    );
  }
  const size = wanted.slice(-rank);
  const axis = size.findIndex((own, at) => Math.abs(own - usual[at]) >= stride[at]);
  if (axis < 0) return size;
  throw new ValueError(
    `invalid output_size "${showShape(size)}" (dim ${axis} must be between ${usual[axis] - stride[axis]} and ${usual[axis] + stride[axis]})`,
  );
}

function maxUnpool(rank: number, input: Tensor, indices: Tensor, size: Shape): Tensor {
  const lead = input.rank - rank;
  if (indices.dtype !== "int64") throw new RuntimeError("elements in indices should be type int64");
  if (lead !== 1 && lead !== 2) {
    throw new RuntimeError(
      `Input to max_unpooling${rank}d should be a ${rank + 1}d or ${rank + 2}d Tensor, but got a tensor with ${input.rank} dimensions.`,
    );
  }
  if (!sameShape(input.shape, indices.shape)) {
    throw new RuntimeError(
      `Expected shape of indices to be same as that of the input tensor (${showShape(input.shape)}) but got ` +
        `indices tensor with shape: (${showShape(indices.shape)})`,
    );
  }
  const fault = (index: number): Error =>
    new RuntimeError(`Found an invalid max index: ${index} (output volumes are of size ${size.join("x")})`);
  const at = checkedIndex(indices, product(size), "refuse", fault);
  const planes = input.shape.slice(0, lead);
  const walk = range(input.rank).map((dim) => (dim < lead ? dim : -1));
  const flat = putInto_(input.newZeros([...planes, product(size)]), [at], [lead], walk, input, "set");
  return laidOut(flat.view([...planes, ...size]), rank === 2 && lead === 2 && looksChannelsLast(input));
}

export const maxPool1d = op(
  "F.maxPool1d(input: Tensor, kernel_size: int[], stride: int[]? = None, padding: int[] = [0], dilation: int[] = [1], ceil_mode: bool = False, return_indices: bool = False)",
  "The largest value of each window.",
  { also: ["torch.maxPool1d"] },
).composite((input, kernel, stride, padding, dilation, ceilMode, withIndices) =>
  oneOrBoth(maxPool(1, input, { kernel, stride, padding, dilation, ceilMode }, withIndices)),
);

export const maxPool1dWithIndices = op(
  "F.maxPool1dWithIndices(input: Tensor, kernel_size: int[], stride: int[]? = None, padding: int[] = [0], dilation: int[] = [1], ceil_mode: bool = False, return_indices: bool = False) -> Tensor[]",
  "The largest value of each window, and its position.",
).composite((input, kernel, stride, padding, dilation, ceilMode) =>
  maxPool(1, input, { kernel, stride, padding, dilation, ceilMode }, true),
);

export const avgPool1d = op(
  "F.avgPool1d(input: Tensor, kernel_size: int[], stride: int[]? = None, padding: int[] = [0], ceil_mode: bool = False, count_include_pad: bool = True)",
  "The average of each window.",
  { also: ["torch.avgPool1d"] },
).composite((input, kernel, stride, padding, ceilMode, countPadding) =>
  avgPool(1, input, { kernel, stride, padding, ceilMode, divisor: divisorOf(countPadding) }),
);

export const adaptiveMaxPool1d = op(
  "F.adaptiveMaxPool1d(input: Tensor, output_size: any, return_indices: bool = False)",
  "Max pooling down to `output_size`.",
).composite((input, size, withIndices) => oneOrBoth(adaptiveMaxPool(1, input, size, withIndices)));

export const adaptiveAvgPool1d = op(
  "F.adaptiveAvgPool1d(input: Tensor, output_size: any)",
  "Average pooling down to `output_size`.",
  { also: ["torch.adaptiveAvgPool1d"] },
).composite((input, size) => adaptiveAvgPool(1, input, size));

export const lpPool1d = op(
  "F.lpPool1d(input: Tensor, norm_type: float, kernel_size: int[], stride: int[]? = None, ceil_mode: bool = False)",
  "The root of each window's sum of powers.",
).composite((input, power, kernel, stride, ceilMode) =>
  lpPool(1, input, power, { kernel, stride, padding: [0], ceilMode }),
);

export const maxUnpool1d = op(
  "F.maxUnpool1d(input: Tensor, indices: Tensor, kernel_size: int[], stride: int[]? = None, padding: int[] = [0], output_size: int[]? = None)",
  "Puts pooled values back where they came from, among zeros.",
).composite((input, indices, kernel, stride, padding, size) =>
  maxUnpool(1, input, indices, unpooledSize(1, input, { kernel, stride, padding }, size)),
);

export const maxPool2d = op(
  "F.maxPool2d(input: Tensor, kernel_size: int[], stride: int[]? = None, padding: int[] = [0], dilation: int[] = [1], ceil_mode: bool = False, return_indices: bool = False)",
  "The largest value of each window.",
  { also: ["torch.maxPool2d"] },
).composite((input, kernel, stride, padding, dilation, ceilMode, withIndices) =>
  oneOrBoth(maxPool(2, input, { kernel, stride, padding, dilation, ceilMode }, withIndices)),
);

export const maxPool2dWithIndices = op(
  "F.maxPool2dWithIndices(input: Tensor, kernel_size: int[], stride: int[]? = None, padding: int[] = [0], dilation: int[] = [1], ceil_mode: bool = False, return_indices: bool = False) -> Tensor[]",
  "The largest value of each window, and its position.",
).composite((input, kernel, stride, padding, dilation, ceilMode) =>
  maxPool(2, input, { kernel, stride, padding, dilation, ceilMode }, true),
);

export const avgPool2d = op(
  "F.avgPool2d(input: Tensor, kernel_size: int[], stride: int[]? = None, padding: int[] = [0], ceil_mode: bool = False, count_include_pad: bool = True, divisor_override: int? = None)",
  "The average of each window.",
).composite((input, kernel, stride, padding, ceilMode, countPadding, override) =>
  avgPool(2, input, { kernel, stride, padding, ceilMode, divisor: divisorOf(countPadding, override) }),
);

export const adaptiveMaxPool2d = op(
  "F.adaptiveMaxPool2d(input: Tensor, output_size: any, return_indices: bool = False)",
  "Max pooling down to `output_size`.",
).composite((input, size, withIndices) => oneOrBoth(adaptiveMaxPool(2, input, size, withIndices)));

export const adaptiveAvgPool2d = op(
  "F.adaptiveAvgPool2d(input: Tensor, output_size: any)",
  "Average pooling down to `output_size`.",
).composite((input, size) => adaptiveAvgPool(2, input, size));

export const lpPool2d = op(
  "F.lpPool2d(input: Tensor, norm_type: float, kernel_size: int[], stride: int[]? = None, ceil_mode: bool = False)",
  "The root of each window's sum of powers.",
).composite((input, power, kernel, stride, ceilMode) =>
  lpPool(2, input, power, { kernel, stride, padding: [0], ceilMode }),
);

export const maxUnpool2d = op(
  "F.maxUnpool2d(input: Tensor, indices: Tensor, kernel_size: int[], stride: int[]? = None, padding: int[] = [0], output_size: int[]? = None)",
  "Puts pooled values back where they came from, among zeros.",
).composite((input, indices, kernel, stride, padding, size) =>
  maxUnpool(2, input, indices, unpooledSize(2, input, { kernel, stride, padding }, size)),
);

export const maxPool3d = op(
  "F.maxPool3d(input: Tensor, kernel_size: int[], stride: int[]? = None, padding: int[] = [0], dilation: int[] = [1], ceil_mode: bool = False, return_indices: bool = False)",
  "The largest value of each window.",
  { also: ["torch.maxPool3d"] },
).composite((input, kernel, stride, padding, dilation, ceilMode, withIndices) =>
  oneOrBoth(maxPool(3, input, { kernel, stride, padding, dilation, ceilMode }, withIndices)),
);

export const maxPool3dWithIndices = op(
  "F.maxPool3dWithIndices(input: Tensor, kernel_size: int[], stride: int[]? = None, padding: int[] = [0], dilation: int[] = [1], ceil_mode: bool = False, return_indices: bool = False) -> Tensor[]",
  "The largest value of each window, and its position.",
).composite((input, kernel, stride, padding, dilation, ceilMode) =>
  maxPool(3, input, { kernel, stride, padding, dilation, ceilMode }, true),
);

export const avgPool3d = op(
  "F.avgPool3d(input: Tensor, kernel_size: int[], stride: int[]? = None, padding: int[] = [0], ceil_mode: bool = False, count_include_pad: bool = True, divisor_override: int? = None)",
  "The average of each window.",
).composite((input, kernel, stride, padding, ceilMode, countPadding, override) =>
  avgPool(3, input, { kernel, stride, padding, ceilMode, divisor: divisorOf(countPadding, override) }),
);

export const adaptiveMaxPool3d = op(
  "F.adaptiveMaxPool3d(input: Tensor, output_size: any, return_indices: bool = False)",
  "Max pooling down to `output_size`.",
).composite((input, size, withIndices) => oneOrBoth(adaptiveMaxPool(3, input, size, withIndices)));

export const adaptiveAvgPool3d = op(
  "F.adaptiveAvgPool3d(input: Tensor, output_size: any)",
  "Average pooling down to `output_size`.",
).composite((input, size) => adaptiveAvgPool(3, input, size));

export const lpPool3d = op(
  "F.lpPool3d(input: Tensor, norm_type: float, kernel_size: int[], stride: int[]? = None, ceil_mode: bool = False)",
  "The root of each window's sum of powers.",
).composite((input, power, kernel, stride, ceilMode) =>
  lpPool(3, input, power, { kernel, stride, padding: [0], ceilMode }),
);

export const maxUnpool3d = op(
  "F.maxUnpool3d(input: Tensor, indices: Tensor, kernel_size: int[], stride: int[]? = None, padding: int[] = [0], output_size: int[]? = None)",
  "Puts pooled values back where they came from, among zeros.",
).composite((input, indices, kernel, stride, padding, size) =>
  maxUnpool(3, input, indices, unpooledSize(3, input, { kernel, stride, padding }, size)),
);
