/** The GPU reports a bad label or index late. Whatever would train on the batch waits here for that report. */

import { attempt, NeedsDevice } from "../backend/waiting";
import { type Check, checksIssued } from "../backend/webgpu/device/faults";
import { gpuIfAny } from "../backend/webgpu/device/gpu";
import { driver, type Task, waitFor } from "../task";
import type { Node } from "./node";

/** Some other read may get the report first, so `node` is made to remember it. Its op issued the latest check. */
export function refuseIfChecksFail(node: Node): void {
  const held = new WeakRef(node);
  (checksIssued.latest as Check).onFailure = (error) => {
    const refused = held.deref();
    if (refused) refused.refusal = error;
  };
}

/** Asks for the report ahead of the work that follows, so that it comes while the GPU is still busy. */
export function requestVerdict(): void {
  if (driver.canWait) gpuIfAny()?.stream.requestVerdict();
}

export const awaitsVerdict = (): boolean => driver.canWait && (gpuIfAny()?.stream.awaitsVerdict ?? false);

/** As `verdict`, for an op that is no task. */
export function requireVerdict(): void {
  const ready = attempt.canWait && gpuIfAny()?.stream.takeVerdict();
  if (ready) throw new NeedsDevice(ready);
}

/** Raises what the checks so far have found. It does not wait if there were none. */
export function* verdict(): Task<void> {
  const ready = driver.canWait && gpuIfAny()?.stream.takeVerdict();
  if (ready) yield* waitFor(ready);
}
