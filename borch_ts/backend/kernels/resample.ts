/** Resamples one axis by a table of weights: the kernel behind `interpolate` and its gradient. */

import { product } from "../../shape";
import { resampleOnCpu } from "../cpu/resample";
import { isMeta } from "../meta";
import { movingWork, runsOnGpu } from "../placement";
import type { Strided } from "../storage";
import { resampleOnGpu } from "../webgpu/resample";

/**
 * `out[a, o, b]` is the sum of `weights[o, j] * source[a, terms[o, 1 + j], b]` for `j` below `terms[o, 0]`.
 * `terms` is int32. All are contiguous, and the tables start their storage.
 */
export interface Resampling {
  source: Strided;
  out: Strided;
  terms: Strided;
  weights: Strided;
  /** For uint8 images, whose weights are int32 with this many bits after the point. */
  fractionBits: number;
}

export function resample(resampling: Resampling): void {
  const { source, out, terms, weights } = resampling;
  const count = product(out.shape);
  if (count === 0 || isMeta(out)) return;
  // An image that the CPU holds is most likely on its way into a batch, so it is not uploaded for this.
  if (runsOnGpu(movingWork(count, source), [source, terms, weights], [out])) resampleOnGpu(resampling);
  else resampleOnCpu(resampling);
}
