/**
 * Ops are synchronous. One that cannot go on until the GPU has answered throws a `MustWait` before
 * any side effect; whoever drives the op waits and then runs it again.
 */

import type { Storage } from "./storage";

export class MustWait extends Error {}

/** The op needs on the CPU bytes that are valid only on the GPU. */
export class NeedsRead extends MustWait {
  constructor(readonly storage: Storage) {
    super("this op needs GPU values on the CPU: `await tensor.download()` on its inputs first");
  }
}

/** The GPU has to confirm a large allocation, or to catch up with queued work. */
export class NeedsDevice extends MustWait {
  constructor(readonly ready: Promise<unknown>) {
    super("waiting for the GPU");
  }
}

/** The state of the current try at an op. */
export const attempt = {
  running: false,
  /** Whether a driver is there to catch `NeedsDevice`. Plain JavaScript calls have none. */
  canWait: false,
  /** Set once the inputs have been read, so that the op's temporaries stay on the CPU as well. */
  prefersHost: false,
  /** Takes back, newest first, what an abandoned try did to state outside of tensors. */
  undo: [] as (() => void)[],
};
