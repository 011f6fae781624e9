/**
 * Who releases a tensor. Each new one belongs to the innermost open arena, and closing the arena
 * releases all but its result. Every op opens one, so it frees its own temporaries; so does `scope`.
 */

export interface Counted {
  retain(): unknown;
  release(): void;
}

const owned: Counted[] = [];
/** What is left to the user's own `dispose`: made outside every scope, or passed to `keepAlive`. */
const userOwned = new WeakSet<Counted>();
let depth = 0;

/** Hands one reference to the innermost arena. */
export function adopt<T extends Counted>(item: T): T {
  if (depth > 0) owned.push(item);
  else userOwned.add(item);
  return item;
}

export function openArena(): number {
  depth++;
  return owned.length;
}

export const ownedCount = (): number => owned.length;

/** Releases what the innermost arena has adopted since it owned `count` items. */
export function releaseSince(count: number): void {
  for (const item of owned.splice(count)) item.release();
}

/** Most lists are a few results, for which a set would cost more than the op. */
const itemsOf = (list: unknown[]): unknown[] | Set<unknown> =>
  list.length > 8 || list.some(Array.isArray) ? new Set(list.flat()) : list;

/** `result`, or its items if it is an array, pass to the enclosing arena. */
export function closeArena(mark: number, result: unknown): void {
  depth--;
  if (owned.length === mark) return;
  const results = Array.isArray(result) ? itemsOf(result) : null;
  let kept = mark;
  for (let i = mark; i < owned.length; i++) {
    const item = owned[i];
    if (item !== result && !(results instanceof Set ? results.has(item) : results?.includes(item)))
      item.release();
    else if (depth > 0) owned[kept++] = item;
    else userOwned.add(item);
  }
  while (owned.length > kept) owned.pop();
}

/** Runs `body` and releases the tensors that it made, except those it returns. */
export function tidy<T>(body: () => T): T {
  const mark = openArena();
  let result: T | undefined;
  try {
    result = body();
    return result;
  } finally {
    closeArena(mark, result);
  }
}

export interface Scope {
  /** Hands `tensor` to the enclosing scope, which releases it. */
  keep<T extends Counted>(tensor: T): T;
}

/** Releases the tensors made while `body` runs, except those it returns or keeps. Scopes must nest. */
export async function scope<T>(body: (scope: Scope) => T | Promise<T>): Promise<T> {
  const mark = openArena();
  const kept: unknown[] = [];
  try {
    const result = await body({
      keep(tensor) {
        kept.push(tensor);
        return tensor;
      },
    });
    kept.push(result);
    return result;
  } finally {
    closeArena(mark, kept);
  }
}

/** No scope releases `tensor` from now on; `dispose` does. */
export function keepAlive<T extends Counted>(tensor: T): T {
  if (!userOwned.has(tensor)) {
    userOwned.add(tensor);
    tensor.retain();
  }
  return tensor;
}

/** Releases `tensor` now, whoever was going to. */
export function dispose(tensor: Counted): void {
  if (userOwned.delete(tensor)) tensor.release();
  const at = owned.lastIndexOf(tensor);
  if (at < 0) return;
  // Open arenas remember positions in the list, so the place is kept.
  owned[at] = { retain() {}, release() {} };
  tensor.release();
}
