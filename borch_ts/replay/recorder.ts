/** Watches a call as it runs: the storages that it makes and drops, and the steps that it takes on them. */

import { nextNodeId } from "../autograd/node";
import { recency } from "../backend/placement";
import type { Storage } from "../backend/storage";
import type { Tensor } from "../tensor";
import { type Action, spoil, type Tracer, trace } from "../trace";
import { type Operand, residenceOf } from "./key";
import type { Step, Turnover } from "./recipe";

/** Each step looks at all the storages that are held, so the cost of a recording grows with its square. */
const MOST_STEPS = 1024;

export class Recorder implements Tracer {
  readonly firstNode = nextNodeId();
  readonly steps: Step[] = [];
  readonly tensors: Tensor[] = [];
  /** By slot. */
  readonly storages: Storage[];
  /** The slots of the call's own storages that were held when it was last looked at. */
  held: number[] = [];
  /** By slot, as the last step left it. */
  private readonly residences: number[];
  /** Made by the call, and not yet seen to be held. */
  private unseen: Storage[] = [];

  constructor(readonly operands: readonly Operand[]) {
    this.storages = operands.map(({ storage }) => storage as Storage);
    this.residences = this.storages.map(residenceOf);
  }

  madeStorage(storage: Storage): void {
    this.unseen.push(storage);
  }

  madeTensor(tensor: Tensor): void {
    this.tensors.push(tensor);
  }

  step<T>(action: Action<T>, data: T, storages: readonly Storage[]): void {
    const { dropped, made } = this.turnover();
    const slots = storages.map((storage) => this.slotOf(storage));
    const isSound = trace.current === this && !slots.includes(-1) && this.steps.length < MOST_STEPS;
    // If the step throws and the op goes on, its course has depended on that.
    spoil();
    const placed = recency.kernels;
    action(data, storages);
    // A step that chose a processor might choose the other next time.
    if (!isSound || recency.kernels !== placed) return;
    trace.current = this;
    this.steps.push({ dropped, made, action: action as Action<unknown>, data, slots });
    this.storages.forEach((storage, slot) => {
      if (storages.includes(storage)) this.residences[slot] = residenceOf(storage);
    });
  }

  /** Gives -1 for a storage that the call was not given and did not make, or does not hold. */
  slotOf(storage: Storage): number {
    const slot = this.storages.indexOf(storage);
    return slot < this.operands.length || this.held.includes(slot) ? slot : -1;
  }

  /** What has changed since the last step. Only a step may give a storage its values. */
  turnover(): Turnover {
    const { storages, residences } = this;
    const dropped = this.held.filter((slot) => storages[slot].refs === 0);
    const made = this.unseen.filter(({ refs }) => refs > 0);
    if (dropped.length > 0) this.held = this.held.filter((slot) => storages[slot].refs > 0);
    if (made.length > 0) this.unseen = this.unseen.filter(({ refs }) => refs === 0);
    for (const storage of made) {
      this.held.push(storages.push(storage) - 1);
      residences.push(0);
    }
    if (storages.some((storage, slot) => storage.refs > 0 && residenceOf(storage) !== residences[slot]))
      spoil();
    return { dropped, made: made.map(({ dtype, length }) => ({ dtype, length })) };
  }
}
