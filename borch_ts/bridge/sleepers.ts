/** The tasks for whose sake Python is suspended now. */

import type { SetAside, Turns } from "./turns";

interface Sleeper {
  modes: SetAside;
  isInterrupted: boolean;
  wake(): void;
}

export class Sleepers {
  private readonly sleeping = new Map<number, Sleeper>();

  constructor(private readonly turns: Turns) {}

  /** Resolves once `over` does, or at Stop. `end` must follow. */
  begin(task: number, over: Promise<unknown>): Promise<void> {
    return new Promise((resolve) => {
      const wake = (): void => resolve();
      this.sleeping.set(task, { modes: this.turns.setAside(), isInterrupted: false, wake });
      void over.then(wake);
    });
  }

  /** Returns whether Stop was pressed meanwhile. */
  end(task: number): boolean {
    const { modes, isInterrupted } = this.sleeping.get(task) as Sleeper;
    this.sleeping.delete(task);
    this.turns.takeUp(modes);
    return isInterrupted;
  }

  /** Returns whether there was any. */
  interrupt(): boolean {
    for (const sleeper of this.sleeping.values()) {
      sleeper.isInterrupted = true;
      sleeper.wake();
    }
    return this.sleeping.size > 0;
  }
}
