/** Runs a convolution, or one of its two gradients, on whichever back end suits it. */

import { product } from "../../shape";
import { convolveOnCpu } from "../cpu/convolution";
import { isMeta } from "../meta";
import { runsOnGpu } from "../placement";
import { repeatable, unprepared } from "../repeatable";
import { convolveOnGpu } from "../webgpu/convolution";
import { MULTIPLY_ADDS_PER_STEP } from "./matmul";
import type { Convolution, ConvolutionPart } from "./sliding";

/** Computes `wanted` from the other two parts. All are float32 or all float64, and none is empty. */
export function convolve(convolution: Convolution, wanted: ConvolutionPart): void {
  const { image, weight, features, bias } = convolution;
  const out = convolution[wanted];
  if (isMeta(out)) return;
  const work = (product(features.shape) * product(weight.shape.slice(1))) / MULTIPLY_ADDS_PER_STEP;
  const inputs = [image, weight, features, bias ?? out].filter((part) => part !== out);
  if (runsOnGpu(Math.max(work, product(image.shape)), inputs, [out])) convolveOnGpu(convolution, wanted);
  else repeatable(convolution, unprepared, (own) => convolveOnCpu(own, wanted));
}
