/** Decides, for each kernel, whether the GPU or JavaScript runs it. */

import { fitsGpu, isComplex } from "../dtype";
import { NotImplementedError } from "../errors";
import type { Strided } from "./storage";
import { attempt } from "./waiting";

/** `auto` weighs each kernel, `webgpu` uses the GPU for all it can compute, `cpu` never uses it. */
export type Placement = "auto" | "webgpu" | "cpu";

export const placement = {
  mode: "cpu" as Placement,
  /** Keeps off the GPU the kernels whose result depends on the order of its threads. */
  deterministic: false,
};

/** Below this many element-steps JavaScript finishes before the GPU could have answered. */
const WORTH_A_DISPATCH = 65_536;
/** Among large kernels, a result such as a mask is likely to join them, and making it there saves an upload. */
const AMONG_LARGE = { kernels: 64, worthADispatch: 4096 };
let sinceLargeKernel = Infinity;

/**
 * Whether the GPU should run a kernel of about `work` element-steps. When the answer is no and an
 * operand is valid only on the GPU, the CPU kernel's first look at it throws `NeedsRead`.
 */
export function runsOnGpu(work: number, inputs: readonly Strided[], outputs: readonly Strided[]): boolean {
  let possible = placement.mode !== "cpu";
  let resident = false;
  for (let i = 0; i < inputs.length + outputs.length; i++) {
    const written = i >= inputs.length;
    const { dtype, storage } = written ? outputs[i - inputs.length] : inputs[i];
    if (isComplex(dtype)) throw new NotImplementedError("this op does not support complex tensors");
    if (!fitsGpu(dtype) || (written && storage.isShared)) possible = false;
    if (storage.onlyOnGpu) resident = true;
  }
  sinceLargeKernel = possible && work >= WORTH_A_DISPATCH ? 0 : sinceLargeKernel + 1;
  if (!possible || resident) return possible;
  const isWorthIt = sinceLargeKernel < AMONG_LARGE.kernels && work >= AMONG_LARGE.worthADispatch;
  return !attempt.prefersHost && (placement.mode === "webgpu" || isWorthIt);
}

/** The work of a kernel that only moves elements: never worth an upload for its own sake. */
export const movingWork = (count: number, source: Strided): number => (source.storage.gpuValid ? count : 0);
