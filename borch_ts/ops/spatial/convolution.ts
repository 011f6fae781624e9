/** Convolutions and their transposes, in one to three dimensions. */

import { countMultiplyAdds } from "../../backend/flops";
import { convolve } from "../../backend/kernels/convolution";
import { type ConvolutionPart, reachOf, type Sliding } from "../../backend/kernels/sliding";
import { op } from "../../dispatch";
import { DTYPES, labelOf } from "../../dtype";
import { RuntimeError } from "../../errors";
import { product, range, type Shape, showShape } from "../../shape";
import { Tensor } from "../../tensor";
import { writeInto } from "../structure/copy";
import { laidOut, looksChannelsLast } from "../structure/layout";
import { checkExact, magnitudes, perAxis, repeated, workingDtype } from "./shared";

/** One convolution's geometry, with the shapes of its three parts. */
interface Plan {
  groups: number;
  sliding: Sliding;
  shapes: Record<ConvolutionPart, Shape>;
  /** How each part that is computed lies in memory. The kernels themselves take contiguous ones. */
  channelsLast: boolean;
}

/** The two parts that each is computed from. */
const SOURCES: Record<ConvolutionPart, ConvolutionPart[]> = {
  features: ["image", "weight"],
  image: ["features", "weight"],
  weight: ["image", "features"],
};

/** The gradient of the `index`th source of `wanted` is the same convolution, solved for that source. */
function gradientOf(
  index: number,
  grad: Tensor,
  other: Tensor,
  wanted: ConvolutionPart,
  plan: unknown,
): Tensor {
  const source = SOURCES[wanted][index];
  const [first, second] = SOURCES[source].map((part) => (part === wanted ? grad : other));
  return convolutionPart(first, second, null, source, plan);
}

export const convolutionPart = op(
  "runtime.convolutionPart(first: Tensor, second: Tensor, bias: Tensor?, wanted: str, plan: any)",
  "A convolution's features, or the gradient of its image or its weight, from the other two.",
).primitive({
  forward(first, second, bias, name, plan) {
    const [wanted, { groups, sliding, shapes, channelsLast }] = [name as ConvolutionPart, plan as Plan];
    const out = Tensor.allocate(shapes[wanted], first.dtype);
    if (out.count === 0) return out;
    if (first.count === 0 || second.count === 0) {
      return writeInto(out, bias?.view([-1, ...repeated(1, out.rank - 2)]) ?? 0);
    }
    const parts = {
      image: out,
      weight: out,
      features: out,
      bias: bias?.contiguous() ?? null,
      groups,
      sliding,
    };
    parts[SOURCES[wanted][0]] = first.contiguous();
    parts[SOURCES[wanted][1]] = second.contiguous();
    // PyTorch counts the weight's gradient as if each filter saw all the channels.
    const taps = (parts.weight.count / shapes.weight[0]) * (wanted === "weight" ? groups : 1);
    countMultiplyAdds("convolution", parts.features.count * taps);
    convolve(parts, wanted);
    return channelsLast ? laidOut(out, true) : out;
  },
  gradFn: "ConvolutionBackward0",
  saves: { first: ["second"], second: ["first"] },
  // The input's gradient comes last, so that the formulas which follow can fuse into its kernel.
  backward: (grad, { first, second, wanted, plan }, needed) => ({
    bias: needed.bias ? grad.sum([0, ...range(grad.rank - 2, 2)]) : null,
    second: needed.second ? gradientOf(1, grad, first, wanted as ConvolutionPart, plan) : null,
    first: needed.first ? gradientOf(0, grad, second, wanted as ConvolutionPart, plan) : null,
  }),
});

interface Settings {
  stride: Shape;
  /** `same` may pad the end of an axis by one more than its start. */
  padding: Shape | "same";
  dilation: Shape;
  groups: number;
  /** Set for a transposed convolution. */
  outputPadding?: Shape;
}

function checkOperands(input: Tensor, weight: Tensor, bias: Tensor | null, settings: Settings): void {
  const { groups, outputPadding } = settings;
  const weightSize = `weight of size ${showShape(weight.shape)}`;
  if (groups <= 0) throw new RuntimeError("non-positive groups is not supported");
  if (input.rank !== weight.rank) {
    throw new RuntimeError(
      `Expected ${weight.rank}-dimensional input for ${weight.rank}-dimensional weight ${showShape(weight.shape)}, ` +
        `but got ${input.rank}-dimensional input of size ${showShape(input.shape)} instead`,
    );
  }
  if (weight.shape[0] < groups || weight.shape[0] % groups !== 0) {
    const demand = weight.shape[0] < groups ? "at least" : "divisible by";
    throw new RuntimeError(
      `Given groups=${groups}, expected weight to be ${demand} ${groups} at dimension 0, but got ${weightSize} instead`,
    );
  }
  const sides = [weight.shape[1] * groups, weight.shape[0]];
  const [channels, outputs] = outputPadding ? sides.reverse() : sides;
  if (input.shape[1] !== channels) {
    throw new RuntimeError(
      `Given ${outputPadding ? "transposed=1" : `groups=${groups}`}, ${weightSize}, expected input${showShape(input.shape)} ` +
        `to have ${channels} channels, but got ${input.shape[1]} channels instead`,
    );
  }
  if (bias && (bias.rank !== 1 || bias.count !== outputs)) {
    throw new RuntimeError(
      `Given ${outputPadding ? "transposed=1, " : ""}${weightSize}, expected bias to be 1-dimensional with ${outputs} ` +
        `elements, but got bias of size ${showShape(bias.shape)} instead`,
    );
  }
  if (bias && bias.dtype !== input.dtype) {
    throw new RuntimeError(
      `Input type (${DTYPES[input.dtype].cType}) and bias type (${DTYPES[bias.dtype].cType}) should be the same`,
    );
  }
  if (weight.dtype !== input.dtype) {
    throw new RuntimeError(`expected scalar type ${labelOf(input.dtype)} but found ${labelOf(weight.dtype)}`);
  }
}

function slidingOf(given: Shape, kernel: Shape, settings: Settings): Sliding {
  const rank = kernel.length;
  const [stride, dilation] = [
    perAxis("stride", settings.stride, rank),
    perAxis("dilation", settings.dilation, rank),
  ];
  if (stride.some((step) => step <= 0)) throw new RuntimeError("non-positive stride is not supported");
  if (dilation.some((step) => step <= 0)) {
    throw new RuntimeError(`dilation should be greater than zero, but got ${showShape(dilation)}`);
  }
  if (kernel.includes(0))
    throw new RuntimeError(`kernel size should be greater than zero, but got ${showShape(kernel)}`);
  const reach = kernel.map((size, axis) => reachOf(size, dilation[axis]));
  if (settings.padding === "same") {
    if (stride.some((step) => step > 1))
      throw new RuntimeError("padding='same' is not supported for strided convolutions");
    return {
      image: given,
      grid: given,
      kernel,
      stride,
      dilation,
      padding: reach.map((size) => (size - 1) >> 1),
    };
  }
  const padding = perAxis("padding", settings.padding, rank);
  if (padding.some((size) => size < 0)) throw new RuntimeError("negative padding is not supported");
  if (!settings.outputPadding) {
    const padded = given.map((size, axis) => size + 2 * padding[axis]);
    if (padded.some((size, axis) => size < reach[axis])) {
      throw new RuntimeError(
        `Calculated padded input size per channel: (${padded.join(" x ")}). Kernel size: (${reach.join(" x ")}). ` +
          "Kernel size can't be greater than actual input size",
      );
    }
    const grid = padded.map((size, axis) => Math.floor((size - reach[axis]) / stride[axis]) + 1);
    return { image: given, grid, kernel, stride, padding, dilation };
  }
  const extra = perAxis("output_padding", settings.outputPadding, rank);
  if (extra.some((size) => size < 0)) throw new RuntimeError("negative output_padding is not supported");
  if (extra.some((size, axis) => size >= Math.max(stride[axis], dilation[axis]))) {
    throw new RuntimeError(
      "output padding must be smaller than either stride or dilation, but got " +
        `output_padding=${showShape(extra)}, stride=${showShape(stride)}, dilation=${showShape(dilation)}`,
    );
  }
  const image = given.map(
    (size, axis) => (size - 1) * stride[axis] - 2 * padding[axis] + reach[axis] + extra[axis],
  );
  if (image.some((size) => size <= 0)) {
    throw new RuntimeError(
      `Given input size per channel: (${given.join(" x ")}). Calculated output size per channel: ` +
        `(${image.join(" x ")}). Output size is too small`,
    );
  }
  return { image, grid: given, kernel, stride, padding, dilation };
}

/** PyTorch keeps the layout of volumes only where it uses oneDNN, which is for all but small float32 samples. */
function givesChannelsLast(input: Tensor, weight: Tensor, groups: number): boolean {
  if (!looksChannelsLast(weight) && (input.rank === 3 || !looksChannelsLast(input))) return false;
  if (input.rank < 5) return true;
  const isLarge = product(input.shape.slice(0, 4)) > 20_480 || Math.min(...weight.shape.slice(-2)) > 3;
  return input.dtype === "float32" && (input.shape[0] > 1 || groups > 1 || isLarge);
}

function convolveBatch(input: Tensor, weight: Tensor, bias: Tensor | null, settings: Settings): Tensor {
  checkOperands(input, weight, bias, settings);
  const { groups, outputPadding } = settings;
  const sliding = slidingOf(input.shape.slice(2), weight.shape.slice(2), settings);
  const shapes = {
    image: [input.shape[0], weight.shape[1] * groups, ...sliding.image],
    weight: weight.shape,
    features: [input.shape[0], weight.shape[0], ...sliding.grid],
  };
  const dtype = workingDtype("convolution", input);
  checkExact("convolution", input, () =>
    magnitudes(input)
      .max()
      .mul(magnitudes(weight).sum())
      .add(bias ? magnitudes(bias).sum() : 0),
  );
  const wanted = outputPadding ? "image" : "features";
  const plan: Plan = { groups, sliding, shapes, channelsLast: givesChannelsLast(input, weight, groups) };
  return convolutionPart(input.cast(dtype), weight.cast(dtype), bias?.cast(dtype) ?? null, wanted, plan).cast(
    input.dtype,
  );
}

/** Also takes a single sample, which has no batch dimension. */
function convolveAny(
  rank: number,
  input: Tensor,
  weight: Tensor,
  bias: Tensor | null,
  settings: Settings,
): Tensor {
  if (input.rank === rank + 2) return convolveBatch(input, weight, bias, settings);
  if (input.rank === rank + 1) return convolveBatch(input.unsqueeze(0), weight, bias, settings).squeeze(0);
  throw new RuntimeError(
    `Expected ${rank + 1}D (unbatched) or ${rank + 2}D (batched) input to ` +
      `conv${settings.outputPadding ? "_transpose" : ""}${rank}d, but got input of size: ${showShape(input.shape)}`,
  );
}

export const convolution = op(
  "torch.convolution(input: Tensor, weight: Tensor, bias: Tensor?, stride: int[], padding: int[], dilation: int[], transposed: bool, output_padding: int[], groups: int)",
  "A convolution or its transpose, of any rank.",
).composite((input, weight, bias, stride, padding, dilation, transposed, extra, groups) => {
  if (weight.rank < 3 || weight.rank > 5)
    throw new RuntimeError("weight should have three to five dimensions");
  return convolveBatch(input, weight, bias, {
    stride,
    padding,
    dilation,
    groups,
    outputPadding: transposed ? extra : undefined,
  });
});

function namedPadding(name: string): Settings["padding"] {
  if (name === "same") return name;
  if (name === "valid") return [0];
  throw new RuntimeError(`Invalid padding string: '${name}'`);
}

export const conv1d = op(
  "F.conv1d(input: Tensor, weight: Tensor, bias: Tensor? = None, stride: int[] = [1], padding: int[] = [0], dilation: int[] = [1], groups: int = 1)",
  "Slides filters over sequences.",
  { also: ["torch.conv1d"] },
).composite((input, weight, bias, stride, padding, dilation, groups) =>
  convolveAny(1, input, weight, bias, { stride, padding, dilation, groups }),
);

export const conv1dNamedPadding = op(
  "F.conv1d(input: Tensor, weight: Tensor, bias: Tensor? = None, stride: int[] = [1], padding: str = 'valid', dilation: int[] = [1], groups: int = 1)",
  "With `same` or `valid` padding.",
  { also: ["torch.conv1d"] },
).composite((input, weight, bias, stride, padding, dilation, groups) =>
  convolveAny(1, input, weight, bias, { stride, padding: namedPadding(padding), dilation, groups }),
);

export const convTranspose1d = op(
  "F.convTranspose1d(input: Tensor, weight: Tensor, bias: Tensor? = None, stride: int[] = [1], padding: int[] = [0], output_padding: int[] = [0], groups: int = 1, dilation: int[] = [1])",
  "The adjoint of `conv1d`, which upsamples by its stride.",
  { also: ["torch.convTranspose1d"] },
).composite((input, weight, bias, stride, padding, outputPadding, groups, dilation) =>
  convolveAny(1, input, weight, bias, { stride, padding, dilation, groups, outputPadding }),
);

export const conv2d = op(
  "F.conv2d(input: Tensor, weight: Tensor, bias: Tensor? = None, stride: int[] = [1], padding: int[] = [0], dilation: int[] = [1], groups: int = 1)",
  "Slides filters over images.",
  { also: ["torch.conv2d"] },
).composite((input, weight, bias, stride, padding, dilation, groups) =>
  convolveAny(2, input, weight, bias, { stride, padding, dilation, groups }),
);

export const conv2dNamedPadding = op(
  "F.conv2d(input: Tensor, weight: Tensor, bias: Tensor? = None, stride: int[] = [1], padding: str = 'valid', dilation: int[] = [1], groups: int = 1)",
  "With `same` or `valid` padding.",
  { also: ["torch.conv2d"] },
).composite((input, weight, bias, stride, padding, dilation, groups) =>
  convolveAny(2, input, weight, bias, { stride, padding: namedPadding(padding), dilation, groups }),
);

export const convTranspose2d = op(
  "F.convTranspose2d(input: Tensor, weight: Tensor, bias: Tensor? = None, stride: int[] = [1], padding: int[] = [0], output_padding: int[] = [0], groups: int = 1, dilation: int[] = [1])",
  "The adjoint of `conv2d`, which upsamples by its stride.",
  { also: ["torch.convTranspose2d"] },
).composite((input, weight, bias, stride, padding, outputPadding, groups, dilation) =>
  convolveAny(2, input, weight, bias, { stride, padding, dilation, groups, outputPadding }),
);

export const conv3d = op(
  "F.conv3d(input: Tensor, weight: Tensor, bias: Tensor? = None, stride: int[] = [1], padding: int[] = [0], dilation: int[] = [1], groups: int = 1)",
  "Slides filters over volumes.",
  { also: ["torch.conv3d"] },
).composite((input, weight, bias, stride, padding, dilation, groups) =>
  convolveAny(3, input, weight, bias, { stride, padding, dilation, groups }),
);

export const conv3dNamedPadding = op(
  "F.conv3d(input: Tensor, weight: Tensor, bias: Tensor? = None, stride: int[] = [1], padding: str = 'valid', dilation: int[] = [1], groups: int = 1)",
  "With `same` or `valid` padding.",
  { also: ["torch.conv3d"] },
).composite((input, weight, bias, stride, padding, dilation, groups) =>
  convolveAny(3, input, weight, bias, { stride, padding: namedPadding(padding), dilation, groups }),
);

export const convTranspose3d = op(
  "F.convTranspose3d(input: Tensor, weight: Tensor, bias: Tensor? = None, stride: int[] = [1], padding: int[] = [0], output_padding: int[] = [0], groups: int = 1, dilation: int[] = [1])",
  "The adjoint of `conv3d`, which upsamples by its stride.",
  { also: ["torch.convTranspose3d"] },
).composite((input, weight, bias, stride, padding, outputPadding, groups, dilation) =>
  convolveAny(3, input, weight, bias, { stride, padding, dilation, groups, outputPadding }),
);
