/** A rule with one group's settings, and the three stages of updating a parameter by it. */

import { checkNotInference } from "../../autograd/views";
import { parse } from "../../backend/formula/parse";
import { computeAll } from "../../dispatch";
import { scalarOf } from "../../dispatch/bind";
import { typeNameOf } from "../../dispatch/mismatch";
import { defaults } from "../../dtype";
import { ArgumentError, RuntimeError } from "../../errors";
import { flush } from "../../schedule/queue";
import { sameShape, showShape } from "../../shape";
import { Tensor } from "../../tensor";
import { allocateLike } from "../structure/creation";
import { fromValues } from "../transfer/values";
import type { Rule, Settings } from "./rules";

/** One parameter's state, in the order of its rule's counters and then buffers. Null is yet to be made. */
export type State = readonly (Tensor | null)[];

/** A piece of state that a step had to make. */
export type Made = [parameter: number, slot: number, tensor: Tensor];

/** A parameter that has a gradient, and its place in the group. */
export interface Pending {
  readonly index: number;
  readonly parameter: Tensor;
  readonly grad: Tensor;
  readonly given: State;
}

export interface Update {
  readonly pending: Pending;
  readonly counters: Tensor[];
  /** The counters' values for this step. */
  readonly counts: number[];
  /** The gradient, the parameter, and the buffers that the formula names. All but the first are written. */
  readonly tensors: Tensor[];
  /** A bit for each buffer that was made just now. */
  readonly fresh: number;
}

function plainSetting(name: string, value: unknown): unknown {
  if (Array.isArray(value)) return value.map((item) => plainSetting(name, item));
  const number = Number(value instanceof Tensor ? scalarOf(value) : value);
  if (typeof value !== "string" && !Number.isNaN(number)) return number;
  throw new ArgumentError(`the optimizer's '${name}' must be a number, not ${typeNameOf(value)}`);
}

function checkShape(name: string, { shape }: Tensor, parameter: Tensor): void {
  if (sameShape(shape, parameter.shape)) return;
  throw new RuntimeError(
    `'${name}' has shape ${showShape(shape)}, but its parameter has shape ${showShape(parameter.shape)}. ` +
      "Was the optimizer's state saved for another model, or the parameter resized?",
  );
}

export class GroupStep {
  readonly made: Made[] = [];
  /** Where the buffers that the formula names are in a parameter's state. */
  readonly slots: readonly number[];
  private readonly buffers: readonly string[];
  private readonly settings: Settings;
  private readonly source: string;
  private readonly initial: Record<string, number>;

  constructor(
    private readonly rule: Rule,
    values: unknown[],
  ) {
    const entries = rule.settings.map((name, i) => [name, plainSetting(name, values[i])]);
    this.settings = Object.fromEntries(entries);
    this.source = rule.formula(this.settings);
    this.initial = rule.initial?.(this.settings) ?? {};
    this.buffers = rule.buffers.filter((name) => parse(this.source).values.has(name));
    this.slots = this.buffers.map((name) => rule.counters.length + rule.buffers.indexOf(name));
  }

  /** Checks, reads and allocates, and changes nothing: so it may have to wait and be run again. */
  begin(pending: Pending): Update {
    const { parameter, grad, given } = pending;
    checkNotInference(parameter);
    const [counters, counts, tensors] = [[] as Tensor[], [] as number[], [grad, parameter]];
    for (const name of this.rule.counters) {
      const counter = given[counters.length] ?? this.newCounter(name);
      counters.push(counter);
      counts.push(Number(scalarOf(counter)) + (name === "step" ? 1 : 0));
    }
    let fresh = 0;
    for (let i = 0; i < this.slots.length; i++) {
      const buffer = given[this.slots[i]];
      if (buffer) checkShape(this.buffers[i], buffer, parameter);
      else fresh |= 1 << i;
      tensors.push(buffer ?? allocateLike(parameter));
    }
    checkShape("grad", grad, parameter);
    return { pending, counters, counts, tensors, fresh };
  }

  /** Runs the formula on real tensors that stand for the update's own. Returns the counters' next values. */
  apply({ counts, fresh }: Update, [grad, param, ...buffers]: Tensor[]): number[] {
    const { rule, settings } = this;
    const written: Record<string, Tensor> = { param };
    this.buffers.forEach((name, i) => {
      written[name] = buffers[i];
      if (fresh & (1 << i)) buffers[i].fill_(this.initial[name] ?? 0);
    });
    // Fused with the fills, the first step's formula would be a shader that no later step uses.
    if (fresh !== 0) flush();
    const counters = Object.fromEntries(rule.counters.map((name, i) => [name, counts[i]]));
    const operands = { ...settings, ...rule.factors?.(settings, counters, fresh !== 0), ...written, grad };
    computeAll(this.source, operands, written, { compute: param.dtype });
    return rule.counters.map((name) => counters[name]);
  }

  finish({ pending: { index, given }, counters, tensors, fresh }: Update, counts: readonly number[]): void {
    for (let i = 1; i < tensors.length; i++) tensors[i].version.writes++;
    for (let slot = 0; slot < counters.length; slot++) {
      const { storage, offset, dtype } = counters[slot];
      storage.hostForWrite()[offset] = dtype === "int64" ? BigInt(counts[slot]) : counts[slot];
      if (!given[slot]) this.made.push([index, slot, counters[slot].retain()]);
    }
    for (let i = 0; fresh >> i !== 0; i++)
      if (fresh & (1 << i)) this.made.push([index, this.slots[i], tensors[2 + i].retain()]);
  }

  private newCounter(name: string): Tensor {
    return fromValues([this.initial[name] ?? 0], [], defaults.dtype === "float64" ? "float64" : "float32");
  }
}
