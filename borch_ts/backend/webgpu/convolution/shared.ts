/** What the ways of convolving have in common. */

import { contiguousStrides, product, type Shape } from "../../../shape";
import type { Convolution, ConvolutionPart } from "../../kernels/sliding";
import { Storage, type Strided } from "../../storage";

export const PARTS: readonly ConvolutionPart[] = ["features", "weight", "image"];

/** Computes one part of any convolution with the shapes that it was planned for. */
export type Way = (convolution: Convolution) => void;

/** The tensors that `wanted` is computed from, by name. */
export function sourcesOf(convolution: Convolution, wanted: ConvolutionPart): Record<string, Strided> {
  const sources: Record<string, Strided> = {};
  for (const part of PARTS) if (part !== wanted) sources[part] = convolution[part];
  if (convolution.bias) sources.bias = convolution.bias;
  return sources;
}

/** A kernel's parameters. `channels` and `filters` are those of one group. */
export function geometryOf({ weight, groups, sliding: { image, grid, padding } }: Convolution) {
  return {
    groups,
    channels: weight.shape[1],
    filters: weight.shape[0] / groups,
    extent: image,
    extent_step: contiguousStrides(image),
    pixels: product(image),
    grid,
    grid_step: contiguousStrides(grid),
    places: product(grid),
    padding,
  };
}

/** Lends `use` a contiguous float32 tensor of each shape. */
export function withScratch(shapes: readonly Shape[], use: (...scratch: Strided[]) => void): void {
  const scratch: Strided[] = [];
  try {
    for (const shape of shapes) {
      const storage = new Storage("float32", product(shape)).retain();
      scratch.push({ storage, dtype: "float32", shape, strides: contiguousStrides(shape), offset: 0 });
    }
    use(...scratch);
  } finally {
    for (const { storage } of scratch) storage.release();
  }
}

export const each = <T>(items: readonly T[], line: (item: T, index: number) => string): string =>
  items.map(line).join("\n");
