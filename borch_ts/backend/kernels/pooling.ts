/** Runs max and average pooling, and their gradients, on whichever back end suits them. */

import { product } from "../../shape";
import { poolOnCpu } from "../cpu/pooling";
import { isMeta } from "../meta";
import { runsOnGpu } from "../placement";
import { repeatable, unprepared } from "../repeatable";
import type { Strided } from "../storage";
import { poolOnGpu } from "../webgpu/pooling";
import type { Sliding } from "./sliding";

export interface Windows extends Sliding {
  /** Adaptive windows ignore the kernel, and divide each axis as evenly as they can. */
  adaptive: boolean;
  /** What an average divides by: the taps on the image, those on its padding too, or a fixed number. */
  divisor: "image" | "padded" | number;
}

/** Contiguous planes of pixels and of their pooled values. A max has `winners`, an average has none. */
export interface Pooling {
  image: Strided;
  pooled: Strided;
  /** For each pooled value, the int32 position in its plane of the pixel that it came from. */
  winners: Strided | null;
  windows: Windows;
}

/** Computes `pooled` and `winners`; or, going backward, the gradient of `image` from that of `pooled`. */
export function pool(pooling: Pooling, backward: boolean): void {
  const { image, pooled, winners } = pooling;
  const results = winners ? [pooled, winners] : [pooled];
  const [inputs, outputs] = backward ? [results, [image]] : [[image], results];
  if (product(outputs[0].shape) === 0 || isMeta(outputs[0])) return;
  if (runsOnGpu(product(image.shape), inputs, outputs)) poolOnGpu(pooling, backward);
  else repeatable(pooling, unprepared, (own) => poolOnCpu(own, backward));
}
