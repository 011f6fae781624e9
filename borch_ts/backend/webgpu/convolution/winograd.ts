/**
 * Wide 3 x 3 convolutions by Winograd's F(2 x 2, 3 x 3), which takes 16 multiplications for a tile of results in place of 36.
 *
 * Two parts are transformed into 16 planes, each plane is one matrix product, and the third part is transformed back.
 * Larger tiles would save more, but a result would then feel the rounding of pixels outside its window.
 */

import type { Routine } from "../../../schedule/kernel";
import { product, type Shape } from "../../../shape";
import { multiply } from "../../kernels/matmul";
import type { Convolution, ConvolutionPart } from "../../kernels/sliding";
import type { Strided } from "../../storage";
import { activeGpu } from "../device/gpu";
import { prepare, relaunch } from "../launch";
import { tuning } from "../tuning";
import { declareVariants } from "../variants";
import { OPERANDS_PER_STEP } from "../weight";
import { type Way, withScratch } from "./shared";
import { PLANES, THREADS, TRANSFORMS } from "./winogradShaders";

/** What WebGPU can always bind. */
const MOST_TAP_BYTES = 2 ** 27;

const winogradVariant = declareVariants("convolution/winograd", ["features", "image", "weight"]);

export function suitsWinograd({
  weight,
  groups,
  sliding: { kernel, stride, dilation },
}: Convolution): boolean {
  const [filters, channels] = weight.shape;
  return (
    groups === 1 &&
    kernel.length === 2 &&
    kernel.every((size, axis) => size === 3 && stride[axis] === 1 && dilation[axis] === 1) &&
    Math.min(filters, channels) >= tuning.winogradFrom &&
    Math.max(filters, channels) * product(kernel) <= tuning.longestLoop &&
    4 * PLANES * filters * channels <= MOST_TAP_BYTES &&
    !activeGpu().avoidBarriers
  );
}

type Tensors = Record<string, Strided>;
/** Takes a thread for each element of one of the `planes`, whose tiles start at the batch's `first`. */
type Transform = (planes: Strided, out: Strided, inputs: Tensors, first?: number) => void;

function transform(name: keyof typeof TRANSFORMS, integers: Record<string, number | Shape>): Transform {
  let routine: Routine | null = null;
  return ({ shape: [, , lines, width] }, out, inputs, first = 0) => {
    const [count, hasBias] = [lines * width, "bias" in inputs];
    routine ??= prepare({
      name: `winograd_${name}`,
      source: () => TRANSFORMS[name](hasBias),
      inputs,
      outputs: { out },
      integers: { ...integers, count },
      scalars: [{ name: "first", lane: "i32" }],
      groups: Math.ceil(count / THREADS),
      work: (2 * PLANES * count) / OPERANDS_PER_STEP,
      turns: 1,
    });
    relaunch(routine, [out, ...Object.values(inputs)], [first]);
  };
}

/** A batch of `source` planes, padded by `padding`, whose `result` planes are cut into tiles. */
function tilingOf(
  [samples, sources, ...source]: Shape,
  [, results, ...result]: Shape,
  padding: Shape,
  most: number,
) {
  const cells = result.map((size) => Math.ceil(size / 2));
  const tiles = samples * product(cells);
  const room = Math.min(most, tuning.winogradBytes / (4 * PLANES * Math.max(sources, results)));
  const slab = Math.ceil(tiles / Math.ceil(tiles / Math.max(room, 1)) / 4) * 4;
  return { sources, source, results, result, padding, cells, tiles, slab };
}

const planesOf = (lines: number, width: number): Shape => [1, PLANES, lines, width];

const transposed = (planes: Strided): Strided => {
  const swap = ([major, minor, rows, columns]: Shape): Shape => [major, minor, columns, rows];
  return { ...planes, shape: swap(planes.shape), strides: swap(planes.strides) };
};

/** The image's gradient is a convolution of the features' with the weight turned round. */
function planTiles(example: Convolution, wanted: "features" | "image"): Way {
  const backward = wanted === "image";
  const from = backward ? "features" : "image";
  const padding = example.sliding.padding.map((size) => (backward ? 2 - size : size));
  const tiling = tilingOf(example[from].shape, example[wanted].shape, padding, Infinity);
  const { sources, results, tiles, slab } = tiling;
  const [filters, channels] = example.weight.shape;
  const integers = { ...tiling, backward: Number(backward) };
  const [fromTaps, fromPixels, toResults] = (["taps", "pixels", "results"] as const).map((name) =>
    transform(name, integers),
  );
  const shapes = [planesOf(filters, channels), planesOf(sources, slab), planesOf(results, slab)];
  return ({ [from]: source, [wanted]: out, weight, bias }) =>
    withScratch(shapes, (taps, pixels, sums) => {
      fromTaps(taps, taps, { weight });
      for (let first = 0; first < tiles; first += slab) {
        fromPixels(pixels, pixels, { source }, first);
        multiply({ left: backward ? transposed(taps) : taps, right: pixels, addend: null, out: sums });
        toResults(sums, out, bias ? { sums, source, weight, bias } : { sums, source, weight }, first);
      }
    });
}

function planWeight(example: Convolution): Way {
  const tiling = tilingOf(
    example.image.shape,
    example.features.shape,
    example.sliding.padding,
    tuning.longestLoop / 2,
  );
  const { sources, results, tiles, slab } = tiling;
  const [fromPixels, fromSlopes, toTaps] = (["pixels", "slopes", "gradient"] as const).map((name) =>
    transform(name, { ...tiling, backward: 0 }),
  );
  const shapes = [planesOf(sources, slab), planesOf(results, slab), planesOf(results, sources)];
  return ({ image: source, features, weight }) =>
    withScratch(shapes, (pixels, slopes, sums) => {
      for (let first = 0; first < tiles; first += slab) {
        fromPixels(pixels, pixels, { source }, first);
        fromSlopes(slopes, slopes, { features }, first);
        multiply({ left: slopes, right: transposed(pixels), addend: null, out: sums });
        toTaps(sums, weight, { sums, pixels, slopes, source, features }, first);
      }
    });
}

/** Takes the batch's tiles a slab at a time, which bounds the memory of the planes. */
export function planWinograd(example: Convolution, wanted: ConvolutionPart): Way {
  const way = wanted === "weight" ? planWeight(example) : planTiles(example, wanted);
  const variant = winogradVariant(wanted);
  return (convolution) => {
    variant.runs++;
    way(convolution);
  };
}
