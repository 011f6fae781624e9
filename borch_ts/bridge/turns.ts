/**
 * Keeps one task's modes from the others. On a desktop no other task runs during `loss.item()`. Here they
 * do, so a task sets aside the modes of its `no_grad` blocks while it waits, and takes them up afterwards.
 */

import { anomalyMode, autocast, gradMode } from "../autograd/mode";

const HOLDERS = [gradMode, autocast, anomalyMode];
type Modes = object[];

const current = (): Modes => HOLDERS.map((holder) => ({ ...holder }));

function install(modes: Modes): void {
  for (const [i, holder] of HOLDERS.entries()) Object.assign(holder, modes[i]);
}

/** A stretch in which one task runs. */
interface Turn {
  /** The modes that the other tasks left. */
  readonly found: Modes;
  /** Those that this task began with, before any of its waits. */
  readonly initial: Modes;
}

export interface SetAside {
  readonly own: Modes;
  readonly initial: Modes;
}

export class Turns {
  private turn: Turn | null = null;

  /** Comes before anything that could change a mode. */
  begin(): Turn {
    return this.turn ?? this.open();
  }

  setAside(): SetAside {
    const [{ found, initial }, own] = [this.begin(), current()];
    install(found);
    this.turn = null;
    return { own, initial };
  }

  takeUp({ own, initial }: SetAside): void {
    this.close();
    this.open(initial);
    install(own);
  }

  private open(initial?: Modes): Turn {
    const found = current();
    const turn = { found, initial: initial ?? found };
    this.turn = turn;
    queueMicrotask(() => this.turn === turn && this.close());
    return turn;
  }

  /** A task that ends with a mode changed, as by `set_grad_enabled`, changes it for all. */
  private close(): void {
    const { turn } = this;
    this.turn = null;
    if (!turn || turn.found === turn.initial) return;
    if (JSON.stringify(current()) === JSON.stringify(turn.initial)) install(turn.found);
  }
}
