/**
 * Work that may have to pause is a generator, and yields what it needs to its driver. The runtime so
 * never calls Python, which could not suspend for `.item()` beneath a JavaScript frame.
 */

import type { Storage } from "./backend/storage";
import { attempt, MustWait, NeedsDevice, NeedsRead } from "./backend/waiting";
import { gpuIfAny } from "./backend/webgpu/device/gpu";
import { OutOfMemoryError, RuntimeError } from "./errors";
import { closeArena, openArena, ownedCount, releaseSince } from "./lifetime";
import { flush } from "./schedule/queue";
import type { Tensor } from "./tensor";

/** A hook or a custom backward. One with no `call` is known only to the driver. */
export interface Callback {
  call?(tensors: (Tensor | null)[]): (Tensor | null)[] | null;
  release(): void;
}

export type Need =
  | { kind: "wait"; ready: Promise<unknown> }
  | { kind: "call"; callback: Callback; tensors: (Tensor | null)[] }
  | { kind: "collect garbage" };

/** It is resumed with the promise's value, or with what the callback returned. */
export type Task<T> = Generator<Need, T, unknown>;

export function* waitFor<T>(ready: Promise<T>): Task<T> {
  return (yield { kind: "wait", ready }) as T;
}

/** An op that keeps meeting new large sizes goes on unconfirmed after this many waits. */
const MOST_DEVICE_WAITS = 16;

/** One try at `run`. If that has to wait, its temporaries go, and what it did outside of tensors is taken back. */
export function tryOnce<T, Given = undefined>(
  run: (given: Given) => T,
  canWait: boolean,
  prefersHost: boolean,
  given?: Given,
): T | MustWait {
  const before = ownedCount();
  attempt.running = true;
  attempt.canWait = canWait;
  attempt.prefersHost = prefersHost;
  try {
    return run(given as Given);
  } catch (error) {
    if (!(error instanceof MustWait)) throw error;
    for (const undo of attempt.undo.toReversed()) undo();
    releaseSince(before);
    return error;
  } finally {
    attempt.running = attempt.canWait = attempt.prefersHost = false;
    if (attempt.undo.length > 0) attempt.undo.length = 0;
  }
}

/** Waits for what `first` asked for and tries `run` again, until it gets through. */
export function* retry<T>(first: MustWait, run: () => T, inputs: () => Storage[]): Task<T> {
  let [deviceWaits, hasRead, hasCollected] = [0, false, false];
  let outcome: T | MustWait = first;
  while (outcome instanceof MustWait) {
    if (outcome instanceof NeedsRead) {
      // A temporary died with the try. With the inputs on the CPU, the next try makes it there.
      const wanted: Storage[] = outcome.storage.refs > 0 ? [outcome.storage] : inputs();
      const missing = wanted.filter((storage) => storage.onlyOnGpu);
      if (hasRead && missing.length === 0)
        throw new Error("an op keeps asking for a temporary that is on the GPU");
      yield* waitFor(Promise.all(missing.map((storage) => storage.download())));
      hasRead = true;
    } else if (outcome instanceof NeedsDevice) {
      deviceWaits++;
      try {
        yield* waitFor(outcome.ready);
      } catch (error) {
        if (!(error instanceof OutOfMemoryError) || hasCollected) throw error;
        hasCollected = true;
        yield { kind: "collect garbage" };
        flush();
        gpuIfAny()?.pool.empty();
        // Destroyed buffers give their memory back only once the work that used them is done.
        yield* waitFor(gpuIfAny()?.stream.finish() ?? Promise.resolve());
      }
    }
    outcome = tryOnce(run, driver.canWait && deviceWaits < MOST_DEVICE_WAITS, hasRead);
  }
  return outcome;
}

/** Above zero while the runtime's own code runs, whose calls of ops are not the user's. */
export const nesting = { depth: 0 };

export function nested<T>(body: () => T, levels = 1): T {
  nesting.depth += levels;
  try {
    return body();
  } finally {
    nesting.depth -= levels;
  }
}

/** Whether the task that is running can pause at all. */
export const driver = { canWait: true };

export function* patiently<T>(run: () => T, inputs: () => Storage[]): Task<T> {
  const outcome = tryOnce(run, driver.canWait, false);
  return outcome instanceof MustWait ? yield* retry(outcome, run, inputs) : outcome;
}

function answer(need: Need): unknown {
  if (need.kind !== "call") return undefined;
  if (!need.callback.call)
    throw new RuntimeError("this graph has Python hooks: run its backward pass from Python");
  return nested(() => need.callback.call?.(need.tensors), -1);
}

/** Drives a task for a JavaScript caller, and returns a promise only if it has to wait. */
export function drive<T>(
  task: Task<T>,
  resume: () => IteratorResult<Need, T> = () => task.next(),
): T | Promise<T> {
  driver.canWait = false;
  nesting.depth++;
  const mark = openArena();
  let result: T | undefined;
  try {
    let step = resume();
    while (!step.done) {
      if (step.value.kind === "wait") {
        return step.value.ready.then(
          (value) => drive(task, () => task.next(value)),
          (error) => drive(task, () => task.throw(error)),
        );
      }
      step = task.next(answer(step.value));
    }
    result = step.value;
    return result;
  } catch (error) {
    task.throw(error);
    throw error;
  } finally {
    driver.canWait = true;
    nesting.depth--;
    closeArena(mark, result);
  }
}
