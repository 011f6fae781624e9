/** Ops that only move values: between channels and pixels, and between images and their patches. */

import { reachOf, type Sliding } from "../../backend/kernels/sliding";
import { compute, op, Position } from "../../dispatch";
import { RuntimeError } from "../../errors";
import { product, range, type Shape, showShape } from "../../shape";
import type { Tensor } from "../../tensor";
import { lookUp, putInto_ } from "../structure/lookup";
import { axesArgument } from "./windows";

/** A copy in which the dimensions from `lead` on are split into `parts`, reordered, and merged into `merged`. */
function shuffled(input: Tensor, lead: number, parts: Shape, order: Shape, merged: Shape): Tensor {
  const kept = input.shape.slice(0, lead);
  const moved = input
    .reshape([...kept, ...parts])
    .permute([...range(lead), ...order.map((dim) => lead + dim)]);
  return moved.clone("contiguous_format").view([...kept, ...merged]);
}

function imageSizes(name: string, input: Tensor, factor: number): Shape {
  if (input.rank < 3) {
    throw new RuntimeError(
      `${name} expects input to have at least 3 dimensions, but got input with ${input.rank} dimension(s)`,
    );
  }
  if (factor <= 0) throw new RuntimeError(`${name} expects a positive factor, but got ${factor}`);
  return input.shape.slice(-3);
}

export const pixelShuffle = op(
  "F.pixelShuffle(input: Tensor, upscale_factor: int)",
  "Spreads channels over squares of pixels.",
  { also: ["torch.pixelShuffle"] },
).composite((input, side) => {
  const [channels, height, width] = imageSizes("pixel_shuffle", input, side);
  const left = channels / side ** 2;
  if (!Number.isInteger(left)) {
    throw new RuntimeError(
      "pixel_shuffle expects its input's 'channel' dimension to be divisible by the square of upscale_factor, " +
        `but input.size(-3)=${channels} is not divisible by ${side ** 2}`,
    );
  }
  return shuffled(
    input,
    input.rank - 3,
    [left, side, side, height, width],
    [0, 3, 1, 4, 2],
    [left, height * side, width * side],
  );
}, "PixelShuffleBackward0");

export const pixelUnshuffle = op(
  "F.pixelUnshuffle(input: Tensor, downscale_factor: int)",
  "Gathers squares of pixels into channels.",
  { also: ["torch.pixelUnshuffle"] },
).composite((input, side) => {
  const [channels, ...image] = imageSizes("pixel_unshuffle", input, side);
  const [height, width] = image.map((size, axis) => {
    if (size % side === 0) return size / side;
    throw new RuntimeError(
      `pixel_unshuffle expects ${["height", "width"][axis]} to be divisible by downscale_factor, ` +
        `but input.size(${axis - 2})=${size} is not divisible by ${side}`,
    );
  });
  return shuffled(
    input,
    input.rank - 3,
    [channels, height, side, width, side],
    [0, 2, 4, 1, 3],
    [channels * side ** 2, height, width],
  );
}, "PixelUnshuffleBackward0");

export const channelShuffle = op(
  "F.channelShuffle(input: Tensor, groups: int)",
  "Interleaves the channels of `groups` groups.",
  { also: ["torch.channelShuffle"] },
).composite((input, groups) => {
  const [, channels, ...image] = input.shape;
  if (input.rank <= 2) {
    throw new RuntimeError(
      `channel_shuffle expects input with > 2 dims, but got input with sizes ${showShape(input.shape)}`,
    );
  }
  if (groups <= 0)
    throw new RuntimeError(
      `Number of groups to divide channels in must be positive. Value of groups:${groups}`,
    );
  if (channels % groups !== 0) {
    throw new RuntimeError(
      `Number of channels must be divisible by groups. Got ${channels} channels and ${groups} groups.`,
    );
  }
  return shuffled(input, 1, [groups, channels / groups, product(image)], [1, 0, 2], [channels, ...image]);
}, "ChannelShuffleBackward0");

const pair = (values: Shape): string => `(${values.join(", ")})`;

function patchesOf(name: string, image: Shape, given: Record<string, Shape>): Sliding {
  const [kernel, dilation, padding, stride] = Object.entries(given).map(([argument, values]) => {
    const least = argument === "padding" ? 0 : 1;
    if (Math.min(...values) >= least) return axesArgument(name, argument, values, 2);
    throw new RuntimeError(
      `${argument} should be ${least ? "greater than zero" : "non-negative"}, but got ${pair(values)}`,
    );
  });
  const grid = image.map(
    (size, axis) =>
      Math.floor((size + 2 * padding[axis] - reachOf(kernel[axis], dilation[axis])) / stride[axis]) + 1,
  );
  if (Math.min(...grid) >= 1) return { image, grid, kernel, stride, padding, dilation };
  throw new RuntimeError(
    `Given input with spatial size ${pair(image)}, kernel_size=${pair(kernel)}, dilation=${pair(dilation)}, ` +
      `padding=${pair(padding)}, calculated shape of the array of sliding blocks as ${pair(grid)}, ` +
      "but its components must be at least one.",
  );
}

/** Zeros for `planes` of the padded image, the image's own part of them, and the lookup of their patches. */
function canvasFor(like: Tensor, planes: Shape, { image, grid, kernel, stride, padding, dilation }: Sliding) {
  const lead = planes.length;
  const canvas = like.newZeros([...planes, ...image.map((size, axis) => size + 2 * padding[axis])]);
  const indices = [0, 1].map((axis) => {
    const sizes = [1, 1, 1, 1].with(axis, kernel[axis]).with(axis + 2, grid[axis]);
    return compute("at", { at: new Position(sizes, [...dilation, ...stride]) }, { compute: "int32" });
  });
  return {
    canvas,
    interior: () => canvas.narrow(-2, padding[0], image[0]).narrow(-1, padding[1], image[1]),
    lookup: [indices, [lead, lead + 1], [...range(lead), -1, -1, -1, -1]] as const,
    shape: [...planes, ...kernel, ...grid],
  };
}

export const unfoldPatches = op(
  "F.unfold(input: Tensor, kernel_size: int[], dilation: int[] = [1], padding: int[] = [0], stride: int[] = [1])",
  "Lays each patch of an image out as a column.",
).composite((input, kernel_size, dilation, padding, stride) => {
  if ((input.rank !== 3 && input.rank !== 4) || input.shape.slice(-3).includes(0)) {
    throw new RuntimeError(
      "Expected 3D or 4D (batch mode) tensor with possibly 0 batch size and other non-zero dimensions for input, " +
        `but got: ${showShape(input.shape)}`,
    );
  }
  const sliding = patchesOf("unfold", input.shape.slice(-2), { kernel_size, dilation, padding, stride });
  const { canvas, interior, lookup, shape } = canvasFor(input, input.shape.slice(0, -2), sliding);
  interior().copy_(input);
  return lookUp(canvas, ...lookup, shape)
    .flatten(-2)
    .flatten(-4, -2);
}, "Im2ColBackward0");

export const foldPatches = op(
  "F.fold(input: Tensor, output_size: int[], kernel_size: int[], dilation: int[] = [1], padding: int[] = [0], stride: int[] = [1])",
  "Adds columns back onto an image as patches.",
).composite((input, size, kernel_size, dilation, padding, stride) => {
  if (input.rank !== 2 && input.rank !== 3) {
    throw new RuntimeError(
      `Expected 2D or 3D (batch mode) tensor for input, but got: ${showShape(input.shape)}`,
    );
  }
  const sliding = patchesOf("fold", axesArgument("fold", "output_size", size, 2), {
    kernel_size,
    dilation,
    padding,
    stride,
  });
  const [[rows, columns], { kernel, grid }] = [input.shape.slice(-2), sliding];
  if (rows % product(kernel) !== 0) {
    throw new RuntimeError(
      "Expected size of input's dimension 1 to be divisible by the product of kernel_size, " +
        `but got input.size(1)=${rows} and kernel_size=${pair(kernel)}.`,
    );
  }
  if (columns !== product(grid)) {
    throw new RuntimeError(
      `Given output_size=${pair(sliding.image)}, kernel_size=${pair(kernel)}, dilation=${pair(sliding.dilation)}, ` +
        `padding=${pair(sliding.padding)}, stride=${pair(sliding.stride)}, expected size of input's dimension 2 to match ` +
        `the calculated number of sliding blocks ${grid.join(" * ")} = ${product(grid)}, but got input.size(2)=${columns}.`,
    );
  }
  const planes = [...input.shape.slice(0, -2), rows / product(kernel)];
  const { canvas, interior, lookup, shape } = canvasFor(input, planes, sliding);
  putInto_(canvas, ...lookup, input.reshape(shape), "add");
  return interior().clone("contiguous_format");
}, "Col2ImBackward0");
