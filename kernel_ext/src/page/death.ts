/** The owner's side of `worker/fatal.ts`. */

import type { WorkerEvent } from "../protocol";
import { say } from "../say";

/** Resolves with the cause when `worker` can run no more Python, which includes its owner terminating it. */
export function deathOf(worker: Worker): Promise<string> {
  return new Promise((resolve) => {
    worker.addEventListener("error", ({ message }) => resolve(message ?? say("its worker did not load")));
    worker.addEventListener("message", ({ data: { died, lifeline } }: MessageEvent<WorkerEvent>) => {
      if (died) resolve(died);
      if (lifeline) void navigator.locks.request(lifeline, () => resolve(say("its worker has ended")));
    });
  });
}
