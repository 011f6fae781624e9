/** Who has a file open. The browser drops a client's locks when it goes, so a closed tab holds nothing. */

import type { Id, Node } from "./schema";
import { CLIENT } from "./tree";

const DAY = 86_400_000;
const lockName = (id: Id): string => `borch-notebook file ${id}`;

export interface Hold {
  /** From then on, every client knows. */
  granted: Promise<void>;
  release(): Promise<void>;
}

const own = new Set<{ id: Id }>();

export function hold(id: Id): Hold {
  const entry = { id };
  own.add(entry);
  const [granted, released] = [Promise.withResolvers<void>(), Promise.withResolvers<void>()];
  const keep = (): Promise<void> => {
    granted.resolve();
    return released.promise;
  };
  const ended = navigator.locks ? navigator.locks.request(lockName(id), { mode: "shared" }, keep) : keep();
  ended.catch(granted.reject);
  return {
    granted: granted.promise,
    async release() {
      own.delete(entry);
      released.resolve();
      await ended;
    },
  };
}

/** Those of `unnamed` that nobody has open. */
export async function unheld(unnamed: Node[]): Promise<Node[]> {
  const mine = new Set([...own].map(({ id }) => id));
  const others = unnamed.filter(({ id }) => !mine.has(id));
  // Plain http:// has no locks, so there a client leaves alone what another one may still be using.
  if (!navigator.locks)
    return others.filter(({ unnamed }) => unnamed?.by === CLIENT || Date.now() - (unnamed?.at ?? 0) > DAY);
  const held = new Set((await navigator.locks.query()).held?.map(({ name }) => name));
  return others.filter(({ id }) => !held.has(lockName(id)));
}
