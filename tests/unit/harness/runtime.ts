/** Starts the whole runtime on a stub device. Each test file is a process, and so has a runtime of its own. */

import { init, synchronize, type Tensor, torch, tuning } from "../../../borch_ts";
import { flush } from "../../../borch_ts/schedule/queue";
import { DEFAULT_LIMITS, Log, StubDevice } from "./device";

export async function startRuntime(limits = DEFAULT_LIMITS, features: string[] = []): Promise<StubDevice> {
  const device = new StubDevice(limits, features);
  const adapter = {
    limits,
    features: device.features,
    info: { vendor: "stub", architecture: "", description: "", isFallbackAdapter: false },
    requestDevice: async () => device,
  };
  const gpu = { requestAdapter: async () => adapter, wgslLanguageFeatures: new Set() };
  Object.defineProperty(globalThis, "navigator", { value: { gpu }, configurable: true });
  await init({ backend: "webgpu" });
  // With the tuner, what a step dispatches depends on the steps before it.
  tuning.tunes = false;
  return device;
}

/** A tensor whose values are on the GPU alone, with no kernel still waiting. */
export function resident(...shape: number[]): Tensor {
  const values = torch.ones(shape).exp();
  flush();
  return values;
}

/** What `body` asks of the device, once all of it has been submitted. Raises what the device refused. */
export async function record(device: StubDevice, body: () => unknown): Promise<Log> {
  await synchronize();
  const log = new Log();
  device.log = log;
  await body();
  await synchronize();
  device.log = new Log();
  return log;
}
