/** How the layers below tell a recording what a call does. `replay/` makes a recipe of it. */

import type { Storage } from "./backend/storage";
import type { Tensor } from "./tensor";

/** All that it does follows from `data` and from the storages, which it must not keep. */
export type Action<T> = (data: T, storages: readonly Storage[]) => void;

export interface Tracer {
  /** Nodes of the graph with a lower id are older than the call. */
  readonly firstNode: number;
  madeStorage(storage: Storage): void;
  madeTensor(tensor: Tensor): void;
  /** Runs `action`, untraced, and notes it as something that each replay does again. */
  step<T>(action: Action<T>, data: T, storages: readonly Storage[]): void;
}

export const trace = { current: null as Tracer | null };

/** The call that is being recorded has read or changed something that a recipe cannot hold, and gets none. */
export function spoil(): void {
  trace.current = null;
}
