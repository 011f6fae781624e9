/**
 * Lets a file call, which is synchronous, wait for the store.
 *
 * A call that needs an answer starts the work and gives up. Python then suspends, and the call runs again from its
 * beginning, with the answers so far at hand. So a call must ask the same things in the same order each time, and
 * do anything else either `once` or with an `undo`.
 */

type Answer = { value: unknown } | { error: unknown } | { finish(): unknown };

/** Thrown through Emscripten's file system, which lets an error of this name end a call quietly. */
const GIVING_UP = { name: "ErrnoError", errno: 1 };

export class Call {
  readonly answers: Answer[] = [];
  asked = 0;
  undo: (() => void)[] = [];
  /** Set when the latest attempt gave up. */
  waitingFor: Promise<void> | null = null;

  constructor(readonly canWait: () => boolean) {}
}

export class CannotWait extends Error {}

export class Calls {
  private current: Call | null = null;

  get canWait(): boolean {
    return this.current?.canWait() ?? false;
  }

  get isGivingUp(): boolean {
    return Boolean(this.current?.waitingFor);
  }

  /** Unless `call.waitingFor` is set afterwards, the outcome is final. */
  attempt<T>(call: Call, body: () => T): T | undefined {
    const outer = this.current;
    this.current = Object.assign(call, { asked: 0, undo: [], waitingFor: null });
    try {
      return body();
    } catch (error) {
      if (!call.waitingFor) throw error;
      return undefined;
    } finally {
      this.current = outer;
      if (call.waitingFor) for (const undo of (call.undo as Call["undo"]).reverse()) undo();
    }
  }

  /** For file calls that JavaScript makes. */
  async run<T>(body: () => T): Promise<T> {
    for (const call = new Call(() => true); ; await call.waitingFor) {
      const result = this.attempt(call, body);
      if (!call.waitingFor) return result as T;
    }
  }

  /**
   * `start` gives the answer or a promise of it. `finish` then runs once, inside the call, and its result is all
   * that is kept. Only there may Python's memory be touched, since a suspended stack may be lent out.
   */
  ask<T, Kept = T>(start: () => T | Promise<T>, finish = (value: T) => value as unknown as Kept): Kept {
    const call = this.current ?? new Call(() => false);
    if (call.waitingFor) throw GIVING_UP;
    const index = call.asked++;
    try {
      call.answers[index] ??= this.begin(call, index, start, finish);
      const answer = call.answers[index];
      if ("finish" in answer) call.answers[index] = { value: answer.finish() };
    } catch (error) {
      call.answers[index] = { error };
    }
    const answer = call.answers[index];
    if ("error" in answer) throw answer.error;
    return (answer as { value: Kept }).value;
  }

  once<T>(effect: () => T): T {
    return this.ask(effect);
  }

  /** For `start` to wrap around work that it has no answer for yet. */
  wait<T>(work: () => Promise<T>): Promise<T> {
    if (!this.canWait) throw new CannotWait();
    return work();
  }

  undo(step: () => void): void {
    this.current?.undo.push(step);
  }

  private begin<T>(
    call: Call,
    index: number,
    start: () => T | Promise<T>,
    finish: (value: T) => unknown,
  ): Answer {
    const started = start();
    if (!(started instanceof Promise)) return { finish: () => finish(started) };
    call.waitingFor = started.then(
      (value) => {
        call.answers[index] = { finish: () => finish(value) };
      },
      (error) => {
        call.answers[index] = { error };
      },
    );
    return { error: GIVING_UP };
  }
}
