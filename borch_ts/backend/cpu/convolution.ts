/** A convolution and its two gradients, each as one contraction over a padded image. Nothing is unfolded. */

import { contiguousStrides, product, type Shape } from "../../shape";
import { type Convolution, type ConvolutionPart, reachOf } from "../kernels/sliding";
import { Storage, type Strided } from "../storage";
import { copyOnCpu } from "./formula";
import { toOverwrite } from "./heap";
import { type Axis, contract, type Floats, type Operand } from "./simd/contraction";

/** Samples are worked on together until their padded images and features have this many elements. */
const ENOUGH_ELEMENTS = 2 ** 20;

type Loop = Axis<ConvolutionPart>;

const loop = (size: number, image: number, weight: number, features: number): Loop => ({
  size,
  image,
  weight,
  features,
});

function loopsOf({ image, weight, features, groups, sliding }: Convolution) {
  const [pixel, tap, place] = [image.strides, contiguousStrides(weight.shape), features.strides];
  const [filters, channels] = [weight.shape[0] / groups, weight.shape[1]];
  return {
    groups: loop(groups, channels * pixel[1], filters * tap[0], filters * place[1]),
    samples: loop(image.shape[0], pixel[0], 0, place[0]),
    filters: loop(filters, 0, tap[0], place[1]),
    channels: loop(channels, pixel[1], tap[1], 0),
    places: sliding.grid.map((size, i) => loop(size, sliding.stride[i] * pixel[i + 2], 0, place[i + 2])),
    taps: sliding.kernel.map((size, i) => loop(size, sliding.dilation[i] * pixel[i + 2], tap[i + 2], 0)),
  };
}

/** `image` includes its padding. */
function addTo(convolution: Convolution, wanted: ConvolutionPart, accumulates: boolean): void {
  const { groups, samples, filters, channels, places, taps } = loopsOf(convolution);
  const [everyPlace, everyTap] = [
    [samples, ...places],
    [channels, ...taps],
  ];
  const roles = {
    features: { left: "weight", right: "image", rows: [filters], columns: everyPlace, depth: everyTap },
    weight: { left: "features", right: "image", rows: [filters], columns: everyTap, depth: everyPlace },
    // With taps outermost, the rows of a tile add to different channels, and so do not wait for each other.
    image: {
      left: "weight",
      right: "features",
      rows: [...taps, channels],
      columns: everyPlace,
      depth: [filters],
    },
  } as const;
  const { left, right, rows, columns, depth } = roles[wanted];
  const axes = (loops: readonly Loop[]): Axis<"left" | "right" | "out">[] =>
    loops.map((each) => ({ size: each.size, left: each[left], right: each[right], out: each[wanted] }));
  const operand = (part: ConvolutionPart): Operand => ({
    values: convolution[part].storage.host() as Floats,
    offset: convolution[part].offset,
  });
  contract({
    left: operand(left),
    right: operand(right),
    out: operand(wanted),
    batches: axes([groups]),
    rows: axes(rows),
    columns: axes(columns),
    depth: axes(depth),
    accumulates,
  });
}

function seenAs(
  { storage, dtype }: Strided,
  offset: number,
  shape: Shape,
  strides = contiguousStrides(shape),
) {
  return { storage, dtype, offset, shape, strides };
}

function samplesOf(batch: Strided, first: number, count: number): Strided {
  return seenAs(batch, batch.offset + first * product(batch.shape.slice(1)), batch.shape.with(0, count));
}

/** Gives `use` an image with room for all that the kernel reaches. */
function withPadding(
  part: Convolution,
  room: Shape,
  isWritten: boolean,
  use: (image: Strided) => void,
): void {
  const { image, sliding } = part;
  const shape = [...image.shape.slice(0, 2), ...room];
  const storage = new Storage(image.dtype, product(shape)).retain();
  try {
    storage.hostForWrite();
    const padded = { storage, dtype: image.dtype, offset: 0, shape, strides: contiguousStrides(shape) };
    const corner = sliding.padding.reduce((at, margin, i) => at + margin * padded.strides[i + 2], 0);
    const middle = seenAs(padded, corner, image.shape, padded.strides);
    copyOnCpu(middle, image);
    use(padded);
    if (isWritten) copyOnCpu(image, middle);
  } finally {
    storage.release();
  }
}

export function convolveOnCpu(convolution: Convolution, wanted: ConvolutionPart): void {
  const { image, weight, features, bias, sliding } = convolution;
  const out = convolution[wanted];
  for (const part of [image, weight, features, bias]) if (part !== out) part?.storage.host();
  toOverwrite(out);
  out.storage.hostForWrite();
  const start = bias ? seenAs(bias, bias.offset, [bias.shape[0], ...sliding.grid.map(() => 1)]) : 0;
  const room = sliding.image.map((size, i) => {
    const reached =
      (sliding.grid[i] - 1) * sliding.stride[i] + reachOf(sliding.kernel[i], sliding.dilation[i]);
    return Math.max(size + sliding.padding[i], reached);
  });
  const perSample = image.shape[1] * product(room) + product(features.shape.slice(1));
  const most = Math.ceil(ENOUGH_ELEMENTS / perSample);
  for (let first = 0; first < image.shape[0]; first += most) {
    const count = Math.min(most, image.shape[0] - first);
    const part = {
      ...convolution,
      image: samplesOf(image, first, count),
      features: samplesOf(features, first, count),
    };
    const isStarted = wanted === "image" || (wanted === "features" && bias !== null);
    if (isStarted) copyOnCpu(part[wanted], start);
    const accumulates = isStarted || (wanted === "weight" && first > 0);
    if (product(room) === product(sliding.image)) addTo(part, wanted, accumulates);
    else
      withPadding(part, room, wanted === "image", (image) => addTo({ ...part, image }, wanted, accumulates));
  }
}
