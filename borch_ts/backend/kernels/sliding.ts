/** The geometry that convolution and pooling share. */

import type { Shape } from "../../shape";
import type { Strided } from "../storage";

/**
 * A kernel that visits a `grid` of places on an `image`. Each list has an entry for each spatial axis,
 * along which tap `t` at place `o` lies on pixel `o * stride - padding + t * dilation`.
 */
export interface Sliding {
  image: Shape;
  grid: Shape;
  kernel: Shape;
  stride: Shape;
  padding: Shape;
  dilation: Shape;
}

/**
 * The three contiguous tensors of a convolution, any of which can be computed from the other two:
 * `image` is `[samples, channels, ...image]`, `weight` is `[filters, channels / groups, ...kernel]` and
 * `features` is `[samples, filters, ...grid]`. `bias` is added to each channel of the one computed.
 */
export interface Convolution {
  image: Strided;
  weight: Strided;
  features: Strided;
  bias: Strided | null;
  groups: number;
  sliding: Sliding;
}

export type ConvolutionPart = "image" | "weight" | "features";

/** How many pixels lie from a kernel's first tap to its last. */
export const reachOf = (kernel: number, dilation: number): number => dilation * (kernel - 1) + 1;
