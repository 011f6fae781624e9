/** Steps a whole parameter group in one call, reading each `.grad` here so that Python need not. */

import { noGrad } from "../../autograd/mode";
import { verdict } from "../../autograd/verdict";
import { op } from "../../dispatch";
import { storagesIn } from "../../dispatch/registry";
import { isComplex } from "../../dtype";
import { adopt, tidy } from "../../lifetime";
import { patiently, type Task } from "../../task";
import type { Tensor } from "../../tensor";
import { viewAsReal } from "../structure/view";
import { openParameterSlabs } from "./packs";
import { RULES } from "./rules";
import { enrol, packable, updateTogether } from "./together";
import { GroupStep, type Pending, type State } from "./update";

const NO_STATE: State = [];

const real = (tensor: Tensor): Tensor => (isComplex(tensor.dtype) ? viewAsReal(tensor) : tensor);

/** Whatever may have to wait comes before the kernel or is the kernel, so a retry repeats nothing. */
function updateAlone(step: GroupStep, pending: Pending): void {
  const update = step.begin(pending);
  step.finish(update, step.apply(update, update.tensors.map(real)));
}

function* stepAll(name: string, parameters: Tensor[], states: unknown, settings: unknown): Task<unknown> {
  const inputs = () => storagesIn([settings, states, parameters, parameters.map(({ grad }) => grad)]);
  const attempt = <T>(work: () => T): Task<T> => patiently(() => tidy(() => noGrad(work)), inputs);
  // Another task may drop a gradient while this one waits, so gradients are looked up after each wait.
  const pendingAt = (index: number): Pending | null => {
    const parameter = parameters[index];
    const given = (states as (State | null)[])[index] ?? NO_STATE;
    return parameter.grad && { index, parameter, grad: parameter.grad, given };
  };
  yield* verdict();
  const step = yield* patiently(() => new GroupStep(RULES[name], settings as unknown[]), inputs);
  const toPack = (): Pending[] =>
    packable(
      step,
      parameters.map((_, index) => pendingAt(index)).filter((one) => one !== null),
    );
  try {
    const isDone = new Uint8Array(parameters.length);
    const packed = toPack();
    if (packed.length > 0) {
      enrol(step, packed);
      let hasWaited = yield* openParameterSlabs(packed.map(({ parameter }) => parameter));
      yield* attempt(() => {
        const current = hasWaited ? toPack() : packed;
        // This runs again only after a wait.
        hasWaited = true;
        for (const { index } of updateTogether(step, current)) isDone[index] = 1;
      });
    }
    for (let index = 0; index < parameters.length; index++) {
      const pending = isDone[index] ? null : pendingAt(index);
      if (pending) yield* attempt(() => updateAlone(step, pending));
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
