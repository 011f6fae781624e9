/** Steps a whole parameter group in one call, reading each `.grad` here so that Python need not. */

import { noGrad } from "../../autograd/mode";
import { verdict } from "../../autograd/verdict";
import { checkNotInference } from "../../autograd/views";
import { parse } from "../../backend/formula/parse";
import { computeAll, op } from "../../dispatch";
import { scalarOf } from "../../dispatch/bind";
import { typeNameOf } from "../../dispatch/mismatch";
import { storagesIn } from "../../dispatch/registry";
import { defaults, isComplex, realOf } from "../../dtype";
import { ArgumentError, RuntimeError } from "../../errors";
import { adopt, tidy } from "../../lifetime";
import { sameShape, showShape } from "../../shape";
import { patiently, type Task } from "../../task";
import { Tensor } from "../../tensor";
import { allocateLike } from "../structure/creation";
import { viewAsReal } from "../structure/view";
import { fromValues } from "../transfer/values";
import { RULES, type Rule, type Settings } from "./rules";

/** One parameter's state, in the order of its rule's counters and then buffers. Null is yet to be made. */
type State = (Tensor | null)[];

/** A piece of state that a step had to make. */
export type Made = [parameter: number, slot: number, tensor: Tensor];

const real = (tensor: Tensor): Tensor => (isComplex(tensor.dtype) ? viewAsReal(tensor) : tensor);

function plainSetting(name: string, value: unknown): unknown {
  if (Array.isArray(value)) return value.map((item) => plainSetting(name, item));
  const number = Number(value instanceof Tensor ? scalarOf(value) : value);
  if (typeof value !== "string" && !Number.isNaN(number)) return number;
  throw new ArgumentError(`the optimizer's '${name}' must be a number, not ${typeNameOf(value)}`);
}

class GroupStep {
  readonly made: Made[] = [];
  private readonly settings: Settings;
  private readonly source: string;
  private readonly initial: Record<string, number>;
  private readonly buffers: readonly string[];

  constructor(
    private readonly rule: Rule,
    values: unknown[],
  ) {
    const entries = rule.settings.map((name, i) => [name, plainSetting(name, values[i])]);
    this.settings = Object.fromEntries(entries);
    this.source = rule.formula(this.settings);
    this.initial = rule.initial?.(this.settings) ?? {};
    this.buffers = rule.buffers.filter((name) => parse(this.source).values.has(name));
  }

  /** Whatever may have to wait comes before the kernel or is the kernel, so a retry repeats nothing. */
  update(index: number, parameter: Tensor, grad: Tensor, given: State): void {
    const { rule, settings, initial } = this;
    checkNotInference(parameter);
    const state = given.slice();
    const counters: Record<string, number> = {};
    rule.counters.forEach((name, slot) => {
      state[slot] ??= fromValues(
        [initial[name] ?? 0],
        [],
        defaults.dtype === "float64" ? "float64" : "float32",
      );
      counters[name] = Number(scalarOf(state[slot])) + (name === "step" ? 1 : 0);
    });
    const written: Record<string, Tensor> = { param: real(parameter) };
    let isFirst = false;
    for (const name of this.buffers) {
      const slot = rule.counters.length + rule.buffers.indexOf(name);
      isFirst ||= !state[slot];
      state[slot] ??= allocateLike(parameter);
      checkShape(name, state[slot], parameter);
      written[name] = real(state[slot]);
      if (!given[slot]) written[name].fill_(initial[name] ?? 0);
    }
    checkShape("grad", grad, parameter);
    const operands = {
      ...settings,
      ...rule.factors?.(settings, counters, isFirst),
      ...written,
      grad: real(grad),
    };
    computeAll(this.source, operands, written, { compute: realOf(parameter.dtype) });
    for (const name in written) written[name].version.writes++;
    rule.counters.forEach((name, slot) => {
      const { storage, offset, dtype } = state[slot] as Tensor;
      storage.hostForWrite()[offset] = dtype === "int64" ? BigInt(counters[name]) : counters[name];
    });
    state.forEach((tensor, slot) => {
      if (tensor && !given[slot]) this.made.push([index, slot, tensor.retain()]);
    });
  }
}

function checkShape(name: string, { shape }: Tensor, parameter: Tensor): void {
  if (sameShape(shape, parameter.shape)) return;
  throw new RuntimeError(
    `'${name}' has shape ${showShape(shape)}, but its parameter has shape ${showShape(parameter.shape)}. ` +
      "Was the optimizer's state saved for another model, or the parameter resized?",
  );
}

function* stepAll(name: string, parameters: Tensor[], states: unknown, settings: unknown): Task<unknown> {
  const inputs = () => storagesIn([settings, states, parameters, parameters.map(({ grad }) => grad)]);
  yield* verdict();
  const step = yield* patiently(() => new GroupStep(RULES[name], settings as unknown[]), inputs);
  try {
    for (const [index, parameter] of parameters.entries()) {
      const { grad } = parameter;
      const state = (states as (State | null)[])[index] ?? [];
      if (grad)
        yield* patiently(() => tidy(() => noGrad(() => step.update(index, parameter, grad, state))), inputs);
    }
    for (const [, , tensor] of step.made) adopt(tensor.retain());
    return step.made.length > 0 ? step.made : null;
  } finally {
    for (const [, , tensor] of step.made) tensor.release();
  }
}

export const stepGroup = op(
  "runtime.stepGroup(rule: str, parameters: Tensor[], states: any, settings: any) -> any",
  "Updates each parameter that has a gradient. Returns the state that it had to make, as (parameter, slot, tensor).",
).task(stepAll);

export const describeRule = op(
  "runtime.describeRule(rule: str) -> any",
  "The names of the settings and of the state that `stepGroup` takes for `rule`, in order.",
).composite((name) => {
  const { settings, counters, buffers } = RULES[name];
  return [settings, [...counters, ...buffers]];
});
