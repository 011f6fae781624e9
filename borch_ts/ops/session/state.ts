/** The state of the runtime as a whole: its back end, its memory and its defaults. */

import { tally } from "../../backend/flops";
import { meta } from "../../backend/meta";
import { placement } from "../../backend/placement";
import { usage } from "../../backend/storage";
import { gpuIfAny } from "../../backend/webgpu/device/gpu";
import { hasThinSlabs, shrinkSlabs } from "../../backend/webgpu/slabs";
import { op } from "../../dispatch";
import { defaults, isFloating } from "../../dtype";
import { ArgumentError, RuntimeError, ValueError } from "../../errors";
import { activity } from "../../profiler";
import { replayCounts } from "../../replay";
import { flush } from "../../schedule/queue";
import { driver, waitFor } from "../../task";

function describeBackend(): string {
  const gpu = gpuIfAny();
  if (!gpu || placement.mode === "cpu") return "cpu";
  return `webgpu: ${gpu.name}${gpu.software ? " (software)" : ""}`;
}

export const backend = op(
  "torch.backend() -> str",
  "What really computes: the WebGPU adapter, or `cpu`.",
).composite(describeBackend);

export const setBackend = op(
  "torch.setBackend(mode: str) -> None",
  "Pins where ops run: 'auto' weighs each one, 'webgpu' uses the GPU for all that it can compute, 'cpu' never uses it.",
).composite((mode) => {
  if (mode !== "auto" && mode !== "webgpu" && mode !== "cpu") {
    throw new ValueError(`the back end must be 'auto', 'webgpu' or 'cpu', not '${mode}'`);
  }
  if (mode === "webgpu" && !gpuIfAny()) throw new RuntimeError("this browser offers no WebGPU adapter");
  placement.mode = mode === "auto" && !gpuIfAny()?.suitsAuto ? "cpu" : mode;
});

export const useDeterministicAlgorithms = op(
  "torch.useDeterministicAlgorithms(mode: bool, *, warn_only: bool = False) -> None",
  "Makes writes through index tensors, and the gradients of such reads, run in order on the CPU.",
).composite((mode) => {
  placement.deterministic = mode;
});

export const areDeterministicAlgorithmsEnabled = op(
  "torch.areDeterministicAlgorithmsEnabled() -> bool",
  "Whether `use_deterministic_algorithms` is on.",
).composite(() => placement.deterministic);

export const memory = op(
  "torch.memory() -> any",
  "The count and bytes of live storages, wherever they are. The pool is left out.",
).composite(() => ({ tensors: usage.tensors, bytes: usage.bytes }));

export const pooled = op(
  "torch.pooled() -> any",
  "The count and bytes of GPU buffers that wait for reuse.",
).composite(() => {
  flush();
  const pool = gpuIfAny()?.pool;
  return { count: pool?.count ?? 0, bytes: pool?.bytes ?? 0 };
});

export const emptyCache = op("torch.emptyCache() -> None", "Gives the pool's buffers back to the GPU.").task(
  function* () {
    flush();
    gpuIfAny()?.pool.empty();
    if (!driver.canWait || !hasThinSlabs()) return;
    yield* waitFor(shrinkSlabs());
    gpuIfAny()?.pool.empty();
  },
);

export const synchronize = op(
  "runtime.synchronize() -> Promise<None>",
  "Waits for all queued GPU work, and raises its faults.",
).task(function* () {
  const gpu = gpuIfAny();
  flush();
  if (gpu) yield* waitFor(gpu.stream.finish());
});

export const statistics = op(
  "runtime.statistics() -> any",
  "Counts of GPU work so far, and peaks of memory.",
).composite(() => {
  const gpu = gpuIfAny();
  flush();
  const peaks = { peak_bytes: usage.peakBytes, peak_gpu_bytes: gpu?.pool.peakReservedBytes ?? 0 };
  return {
    ...gpu?.stream.counts,
    ...peaks,
    ...replayCounts,
    pool_bound: gpu?.pool.bound ?? 0,
    steps_a_second: gpu?.stream.pace.rate ?? 0,
  };
});

export const startProfile = op("runtime.startProfile() -> None", "Starts timing ops and kernels.").composite(
  () => {
    activity.start();
  },
);

export const stopProfile = op(
  "runtime.stopProfile() -> Promise<any>",
  "The times since `startProfile`.",
).task(function* () {
  return yield* waitFor(activity.stop());
});

export const takeFlops = op(
  "runtime.takeFlops(goes_on: bool) -> any",
  "What has been counted since the last call. Counting then starts anew if it `goes_on`.",
).composite((goesOn) => {
  const { counts } = tally;
  tally.counts = goesOn ? [] : null;
  return counts ?? [];
});

export const getDefaultDtype = op(
  "torch.getDefaultDtype() -> dtype",
  "The dtype that Python floats become.",
).composite(() => defaults.dtype);

export const setDefaultDtype = op(
  "torch.setDefaultDtype(d: dtype) -> None",
  "Sets the dtype that Python floats become.",
).composite((dtype) => {
  if (!isFloating(dtype))
    throw new ArgumentError("only floating-point types are supported as the default type");
  defaults.dtype = dtype;
});

export const deviceNamed = op(
  "runtime.deviceNamed(device: device) -> device",
  "The device that a name stands for. It raises for one that a tab lacks.",
).composite((device) => device);

export const swapDefaultDevice = op(
  "runtime.swapDefaultDevice(device: device?) -> device",
  "Returns the device of tensors that are made from nothing, and sets it unless `device` is None.",
).composite((device) => {
  const before = meta.isDefault ? "meta" : "cpu";
  if (device) meta.isDefault = device === "meta";
  return before;
});
