/** The tasks for whose sake Python is suspended now. */

import type { SetAside, Turns } from "./turns";

interface Sleeper {
  modes: SetAside;
  wake(isInterrupted: boolean): void;
}

export class Sleepers {
  private readonly sleeping = new Map<number, Sleeper>();

  constructor(private readonly turns: Turns) {}

  /** Resolves once `over` does, or at Stop, and says whether it was Stop. `end` must follow. */
  begin(task: number, over: Promise<unknown>): Promise<boolean> {
    return new Promise((wake) => {
      this.sleeping.set(task, { modes: this.turns.setAside(), wake });
      void over.then(() => wake(false));
    });
  }

  end(task: number): void {
    const { modes } = this.sleeping.get(task) as Sleeper;
    this.sleeping.delete(task);
    this.turns.takeUp(modes);
  }

  /** Returns whether there was any. */
  interrupt(): boolean {
    for (const { wake } of this.sleeping.values()) wake(true);
    return this.sleeping.size > 0;
  }
}
