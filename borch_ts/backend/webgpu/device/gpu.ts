/** Brings up the GPU and holds the one device that all kernels share. */

import { RuntimeError } from "../../../errors";
import { tuning } from "../tuning";
import { ADAPTER_WANTED, adapterName, isSoftware } from "./adapter";
import { Pool } from "./pool";
import { Stream } from "./stream";

export interface GpuOptions {
  /** Stay within WebGPU's default limits instead of asking for the adapter's. */
  defaultLimits?: boolean;
  /** Use the kernels written for real GPUs even on a software adapter, in order to test them. */
  hardwareKernels?: boolean;
  /** Let `auto` give work to a software adapter, in order to test mixed placement. */
  autoUsesSoftware?: boolean;
}

export interface Gpu {
  readonly device: GPUDevice;
  readonly stream: Stream;
  readonly pool: Pool;
  readonly name: string;
  readonly software: boolean;
  /** A software adapter is many times slower than the CPU back end, so `auto` passes it over. */
  readonly suitsAuto: boolean;
  /** Barriers are very slow on a software adapter, so kernels keep a variant without them. */
  readonly avoidBarriers: boolean;
  readonly workgroupBytes: number;
  readonly hasSubgroups: boolean;
  /** Whether a shader can store a float16 by itself. */
  readonly hasFloat16: boolean;
}

const RAISED_LIMITS = [
  "maxBufferSize",
  "maxStorageBufferBindingSize",
  "maxStorageBuffersPerShaderStage",
  "maxComputeWorkgroupStorageSize",
] as const;

const WANTED_FEATURES = ["timestamp-query", "subgroups", "shader-f16"] as const;

let active: Gpu | null = null;

export const gpuIfAny = (): Gpu | null => active;

/** Whether kernels may ask `main` for subgroups. A subgroup has any power of two from 4 to 128 threads. */
export const usesSubgroups = (): boolean => activeGpu().hasSubgroups && tuning.subgroups;

export function activeGpu(): Gpu {
  if (!active) throw new RuntimeError("there is no WebGPU device: call `await init()` first");
  return active;
}

/** A driver starts its compiler at the first shader, and the first step need not wait for that. */
function wakeCompiler(device: GPUDevice): void {
  const module = device.createShaderModule({ code: "@compute @workgroup_size(1) fn main() {}" });
  // A device that cannot compile this says so at the first kernel.
  device.createComputePipelineAsync({ layout: "auto", compute: { module } }).catch(() => {});
}

/** Null when the browser offers no adapter, or when it refuses a GPU that is not `required`. */
export async function openGpu(
  { defaultLimits, hardwareKernels, autoUsesSoftware = false }: GpuOptions,
  required: boolean,
): Promise<Gpu | null> {
  if (active) return active;
  let adapter: GPUAdapter | null;
  let device: GPUDevice;
  try {
    adapter = await navigator.gpu?.requestAdapter(ADAPTER_WANTED);
    if (!adapter) return null;
    const { limits, features } = adapter;
    const raised = defaultLimits ? [] : RAISED_LIMITS.map((name) => [name, limits[name]]);
    device = await adapter.requestDevice({
      requiredLimits: Object.fromEntries(raised),
      requiredFeatures: WANTED_FEATURES.filter((name) => features.has(name)),
    });
  } catch (error) {
    const refusal = `this browser refused to start WebGPU (${error})`;
    if (required) throw new RuntimeError(refusal);
    console.warn(refusal);
    return null;
  }
  const [name, software] = [adapterName(adapter.info), isSoftware(adapter.info)];
  if (!software) wakeCompiler(device);
  const stream = new Stream(device, software);
  active = {
    device,
    stream,
    pool: new Pool(device, stream),
    name,
    software,
    suitsAuto: !software || autoUsesSoftware,
    avoidBarriers: software && !hardwareKernels,
    hasSubgroups: device.features.has("subgroups") && navigator.gpu.wgslLanguageFeatures.has("subgroup_id"),
    hasFloat16: device.features.has("shader-f16"),
    workgroupBytes: device.limits.maxComputeWorkgroupStorageSize,
  };
  return active;
}
