/** Decides, for each kernel, whether the GPU or JavaScript runs it. */

import { type DType, fitsGpu, isComplex, isHalf } from "../dtype";
import { NotImplementedError, noData } from "../errors";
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

/** Counts of the kernels that have been placed. A close call is one that went by how recent the last large one was. */
export const recency = { kernels: AMONG_LARGE.kernels, latestLarge: 0, closeCalls: 0 };

const [SOON_AFTER, IN_BETWEEN, LONG_AFTER] = [0, 1, 2];

/** Replay keys a call by this, and not by the exact count. */
export function recencyClass({ kernels, latestLarge } = recency): number {
  const since = kernels - latestLarge;
  return since >= AMONG_LARGE.kernels
    ? LONG_AFTER
    : 2 * since < AMONG_LARGE.kernels
      ? SOON_AFTER
      : IN_BETWEEN;
}

/** Whether the kernels since `start` would have been placed alike from any start of its class. */
export function isSettledRecency(start: typeof recency): boolean {
  if (recency.closeCalls === start.closeCalls || recencyClass(start) === LONG_AFTER) return true;
  return recencyClass(start) === SOON_AFTER && 2 * (recency.kernels - start.kernels) <= AMONG_LARGE.kernels;
}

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
    if (storage.isMeta) throw noData();
    if (!fitsGpu(dtype) || (written && storage.isShared)) possible = false;
    if (storage.onlyOnGpu) resident = true;
  }
  recency.kernels++;
  if (possible && work >= WORTH_A_DISPATCH) recency.latestLarge = recency.kernels;
  if (!possible || resident) return possible;
  if (attempt.prefersHost) return false;
  if (placement.mode === "webgpu" || work >= WORTH_A_DISPATCH) return true;
  if (work < AMONG_LARGE.worthADispatch) return false;
  recency.closeCalls++;
  return recency.kernels - recency.latestLarge < AMONG_LARGE.kernels;
}

/** Whether a kernel of this much `work` would join the large ones around it. It only foretells, and places nothing. */
export const wouldJoinGpu = (work: number): boolean =>
  placement.mode === "auto" && work >= AMONG_LARGE.worthADispatch && recencyClass() !== LONG_AFTER;

/** Whether real numbers of this `count` would go to the GPU at their first kernel, and be used only there. */
export const wouldStayOnGpu = (count: number, dtype: DType): boolean =>
  placement.mode !== "cpu" && count >= WORTH_A_DISPATCH && (dtype === "float32" || isHalf(dtype));

/** The work of a kernel that only moves elements: never worth an upload for its own sake. */
export const movingWork = (count: number, source: Strided): number => (source.storage.gpuValid ? count : 0);
