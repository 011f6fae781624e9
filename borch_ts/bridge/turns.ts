/**
 * Keeps one task's modes from the others. On a desktop no other task runs during `loss.item()`. Here they
 * do, so a task sets aside the modes of its `no_grad` blocks while it waits, and takes them up afterwards.
 */

import { anomalyMode, autocast, gradMode } from "../autograd/mode";
import { meta } from "../backend/meta";

/** One bit for each mode, so that they cross the bridge as a number. */
type Modes = number;
const [GRAD, INFERENCE, ANOMALY, BFLOAT16, FLOAT16, META, BITS] = [1, 2, 4, 8, 16, 32, 6];

const current = (): Modes =>
  (gradMode.enabled ? GRAD : 0) |
  (gradMode.inference ? INFERENCE : 0) |
  (anomalyMode.enabled ? ANOMALY : 0) |
  (meta.isDefault ? META : 0) |
  (autocast.dtype === "bfloat16" ? BFLOAT16 : autocast.dtype ? FLOAT16 : 0);

function install(modes: Modes): void {
  gradMode.enabled = (modes & GRAD) !== 0;
  gradMode.inference = (modes & INFERENCE) !== 0;
  anomalyMode.enabled = (modes & ANOMALY) !== 0;
  meta.isDefault = (modes & META) !== 0;
  autocast.dtype = modes & BFLOAT16 ? "bfloat16" : modes & FLOAT16 ? "float16" : null;
}

/** A stretch in which one task runs. */
interface Turn {
  /** The modes that the other tasks left. */
  readonly found: Modes;
  /** Those that this task began with, before any of its waits. */
  readonly initial: Modes;
}

/** A task's own modes, and above them its initial ones. */
export type SetAside = number;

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
    return own | (initial << BITS);
  }

  takeUp(modes: SetAside): void {
    this.close();
    this.open(modes >> BITS);
    install(modes);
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
    if (turn && current() === turn.initial) install(turn.found);
  }
}
