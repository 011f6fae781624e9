/** borch.ts: tensors, autograd and WGSL kernels. Every declared op is a function of `torch`. */

import type { Placement } from "./backend/placement";
import { type GpuOptions, openGpu } from "./backend/webgpu/device/gpu";
import { functions } from "./dispatch/registry";
import type { Functions } from "./dispatch/types";
import type { DType } from "./dtype";
import * as ops from "./ops/index";
import type { Tensor } from "./tensor";

export { noGrad } from "./autograd/mode";
export { simdRuns } from "./backend/cpu/simd/formula";
export { gpuIfAny } from "./backend/webgpu/device/gpu";
export { shaders } from "./backend/webgpu/pipelines";
export { adjustableTuning as tuning } from "./backend/webgpu/tuning";
export { variantRuns } from "./backend/webgpu/variants";
export { Bridge } from "./bridge";
export { userOp as op } from "./dispatch";
export { dispose, keepAlive, scope, tidy } from "./lifetime";
export * as nn from "./nn";
export * as optim from "./optim";
export { Tensor } from "./tensor";

export const torch = functions as Functions<typeof ops>;
export const {
  backend,
  emptyCache,
  manualSeed,
  memory,
  pooled,
  startProfile,
  statistics,
  stopProfile,
  synchronize,
} = ops;

/** A tensor from a number or from nested arrays. Numbers become float32 unless `dtype` says otherwise. */
export const tensor = (data: unknown, dtype: DType = "float32"): Tensor => ops.tensor(data, dtype);

export interface InitOptions extends GpuOptions {
  backend?: Placement;
}

/** Brings up the GPU, if there is one, and says what will compute. */
export async function init({ backend: mode = "auto", ...options }: InitOptions = {}): Promise<string> {
  if (mode !== "cpu") await openGpu(options, mode === "webgpu");
  ops.setBackend(mode);
  return backend();
}

/** The engine of Python's `tokenizers`, which is a bundle of its own beside this one. */
export const loadTokenizers = (): Promise<unknown> => import(new URL("tokenizers.js", import.meta.url).href);
