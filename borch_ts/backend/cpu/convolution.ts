/** A convolution and its two gradients as matrix products of an image unfolded a few samples at a time. */

import { contiguousStrides, product, type Shape } from "../../shape";
import { parse } from "../formula/parse";
import { runFormula } from "../kernels/formula";
import { multiply } from "../kernels/matmul";
import type { Convolution, ConvolutionPart, Sliding } from "../kernels/sliding";
import { Storage, type Strided } from "../storage";

type Floats = Float32Array | Float64Array;

/** Samples are unfolded together until they fill this many columns, or this many elements. */
const ENOUGH = { columns: 1024, elements: 2 ** 21 };

/**
 * One channel's unfolding as runs along the last axis, with the padding left out: for each, where it
 * starts in rows of `width` columns, where it starts in the image, and its length.
 */
function runsOf({ image, grid, kernel, stride, padding, dilation }: Sliding, width: number): Int32Array {
  const runs: number[] = [];
  const visit = (axis: number, tap: number, place: number, pixel: number): void => {
    for (let t = 0; t < kernel[axis]; t++) {
      const shift = t * dilation[axis] - padding[axis];
      const first = Math.max(0, Math.ceil(-shift / stride[axis]));
      const end = Math.min(grid[axis], Math.ceil((image[axis] - shift) / stride[axis]));
      const [row, column, origin] = [tap * kernel[axis] + t, place * grid[axis], pixel * image[axis] + shift];
      if (axis < image.length - 1) {
        for (let o = first; o < end; o++) visit(axis + 1, row, column + o, origin + o * stride[axis]);
      } else if (first < end)
        runs.push(row * width + column + first, origin + first * stride[axis], end - first);
    }
  };
  visit(0, 0, 0, 0);
  return Int32Array.from(runs);
}

function unfold(
  runs: Int32Array,
  step: number,
  columns: Floats,
  at: number,
  image: Floats,
  plane: number,
): void {
  for (let run = 0; run < runs.length; run += 3) {
    let to = at + runs[run];
    for (let from = plane + runs[run + 1], end = to + runs[run + 2]; to < end; to++, from += step) {
      columns[to] = image[from];
    }
  }
}

function fold(
  runs: Int32Array,
  step: number,
  columns: Floats,
  at: number,
  image: Floats,
  plane: number,
): void {
  for (let run = 0; run < runs.length; run += 3) {
    let from = at + runs[run];
    for (let to = plane + runs[run + 1], end = from + runs[run + 2]; from < end; from++, to += step) {
      image[to] += columns[from];
    }
  }
}

function seenAs(
  { storage, dtype, offset }: Strided,
  shape: Shape,
  strides: Shape = contiguousStrides(shape),
): Strided {
  return { storage, dtype, offset, shape, strides };
}

function scratch({ dtype }: Strided, shape: Shape): Strided {
  const storage = new Storage(dtype, product(shape));
  storage.hostForWrite();
  return { storage, dtype, offset: 0, shape, strides: contiguousStrides(shape) };
}

function transposed(matrices: Strided): Strided {
  const swap = ([a, b, c, d]: Shape): Shape => [a, b, d, c];
  return seenAs(matrices, swap(matrices.shape), swap(matrices.strides));
}

const [COPY, ADD] = [parse("source"), parse("source + more")];

function assign(target: Strided, source: Strided, more: Strided | null = null): void {
  runFormula({
    formula: more ? ADD : COPY,
    inputs: more ? [source, more] : [source],
    outputNames: ["result"],
    outputs: [target],
    shape: target.shape,
    dims: [],
    compute: target.dtype,
  });
}

/** Working memory for `size` samples, laid side by side as the columns of one matrix for each group. */
class Chunk {
  readonly columns: Strided;
  readonly features: Strided;
  private readonly runs: Int32Array;

  constructor(
    private readonly convolution: Convolution,
    readonly size: number,
  ) {
    const { weight, groups, sliding } = convolution;
    const width = size * product(sliding.grid);
    this.columns = scratch(weight, [1, groups, product(weight.shape.slice(1)), width]);
    this.features = scratch(weight, [1, groups, weight.shape[0] / groups, width]);
    this.runs = runsOf(sliding, width);
  }

  /** Moves every channel of the samples from `first` on between the image and the columns. */
  eachPlane(first: number, move: typeof unfold): void {
    const { image, sliding } = this.convolution;
    const [channels, pixels, places] = [image.shape[1], product(sliding.image), product(sliding.grid)];
    const [columns, values] = [this.columns.storage.host() as Floats, image.storage.host() as Floats];
    const [step, perChannel] = [sliding.stride[sliding.stride.length - 1], columns.length / channels];
    for (let channel = 0; channel < channels; channel++) {
      for (let sample = 0; sample < this.size; sample++) {
        const plane = image.offset + ((first + sample) * channels + channel) * pixels;
        move(this.runs, step, columns, channel * perChannel + sample * places, values, plane);
      }
    }
  }

  /** The features of the samples from `first` on, as the caller lays them out and as this chunk does. */
  featuresFrom(first: number): { theirs: Strided; ours: Strided } {
    const { features, sliding } = this.convolution;
    const [filters, places] = [features.shape[1], product(sliding.grid)];
    const shape = [this.size, filters, places];
    return {
      theirs: { ...seenAs(features, shape), offset: features.offset + first * filters * places },
      ours: seenAs(this.features, shape, [places, this.size * places, 1]),
    };
  }
}

export function convolveOnCpu(convolution: Convolution, wanted: ConvolutionPart): void {
  const { image, weight, features, bias, groups, sliding } = convolution;
  const [samples, places, depth] = [image.shape[0], product(sliding.grid), product(weight.shape.slice(1))];
  const filters = seenAs(weight, [1, groups, weight.shape[0] / groups, depth]);
  const channelBias = bias && seenAs(bias, [bias.shape[0], 1]);
  for (const part of [image, weight, features, bias]) part?.storage.host();
  convolution[wanted].storage.hostForWrite();
  if (wanted === "image" && channelBias) {
    assign(seenAs(image, [samples, image.shape[1], product(sliding.image)]), channelBias);
  }
  const share = wanted === "weight" ? scratch(weight, filters.shape) : filters;
  const most = Math.ceil(Math.min(ENOUGH.columns, ENOUGH.elements / (groups * depth)) / places);
  let chunk: Chunk | undefined;
  for (let first = 0; first < samples; first += most) {
    const size = Math.min(most, samples - first);
    if (chunk?.size !== size) chunk = new Chunk(convolution, size);
    const { theirs, ours } = chunk.featuresFrom(first);
    if (wanted !== "image") chunk.eachPlane(first, unfold);
    if (wanted !== "features") assign(ours, theirs);
    if (wanted === "features") {
      multiply({ left: filters, right: chunk.columns, addend: null, out: chunk.features });
      assign(theirs, ours, channelBias);
    } else if (wanted === "weight") {
      multiply({ left: chunk.features, right: transposed(chunk.columns), addend: null, out: share });
      assign(filters, share, filters);
    } else {
      multiply({ left: transposed(filters), right: chunk.features, addend: null, out: chunk.columns });
      chunk.eachPlane(first, fold);
    }
  }
}
