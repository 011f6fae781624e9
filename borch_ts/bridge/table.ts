/** Numbers that stand for objects across the bridge, in both directions. */

import type { Counted } from "../lifetime";
import type { Callback } from "../task";

/** Handle 0 stands for a tensor whose scope has ended. */
const objects: (object | null)[] = [null];
const freeHandles: number[] = [];

export function handleFor(object: object): number {
  (object as Partial<Counted>).retain?.();
  const handle = freeHandles.pop() ?? objects.length;
  objects[handle] = object;
  return handle;
}

export const objectAt = (handle: number): object | null => objects[handle];

export function releaseHandle(handle: number): void {
  const object = objects[handle] as Partial<Counted> | null;
  if (!object) return;
  objects[handle] = null;
  freeHandles.push(handle);
  object.release?.();
}

const lent = new Map<number, Lent>();
/** The ids of lent objects that the runtime is done with. The caller collects them. */
export const returned: number[] = [];

/** An object of the caller's, which it keeps alive until the id comes back through `returned`. */
export class Lent implements Callback {
  private constructor(readonly id: number) {}

  static of(id: number): Lent {
    if (!lent.has(id)) lent.set(id, new Lent(id));
    return lent.get(id) as Lent;
  }

  static all(): Iterable<Lent> {
    return lent.values();
  }

  release(): void {
    if (lent.delete(this.id)) returned.push(this.id);
  }
}
