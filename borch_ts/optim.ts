/** Optimisers for JavaScript callers. They run the same kernels as Python's. */

import { ValueError } from "./errors";
import { dispose, keepAlive } from "./lifetime";
import { clearGrads, stepGroup } from "./ops/index";
import { RULES, type Settings } from "./ops/optim/rules";
import type { Made } from "./ops/optim/update";
import type { Tensor } from "./tensor";

abstract class Optimizer {
  private readonly states: Tensor[][];

  /** `settings` may be changed between steps, as a schedule changes `lr`. */
  constructor(
    private readonly rule: string,
    readonly parameters: Tensor[],
    readonly settings: Partial<Settings>,
  ) {
    if (parameters.length === 0) throw new ValueError("optimizer got an empty parameter list");
    this.states = parameters.map(() => []);
  }

  zeroGrad(): void {
    clearGrads(this.parameters, true);
  }

  /** Returns a promise only if it has to read the GPU, which float32 parameters never make it do. */
  step(): void | Promise<void> {
    const values = RULES[this.rule].settings.map((name) => this.settings[name] ?? false);
    const made = stepGroup(this.rule, this.parameters, this.states, values);
    const keep = (pieces: unknown): void => {
      for (const [index, slot, tensor] of (pieces ?? []) as Made[])
        this.states[index][slot] = keepAlive(tensor);
    };
    return made instanceof Promise ? made.then(keep) : keep(made);
  }

  /** Releases the state, which no scope does. */
  dispose(): void {
    for (const state of this.states) state.splice(0).forEach(dispose);
  }
}

export class SGD extends Optimizer {
  constructor(
    parameters: Tensor[],
    { lr = 1e-3, momentum = 0, dampening = 0, weightDecay = 0, nesterov = false } = {},
  ) {
    super("sgd", parameters, { lr, momentum, dampening, nesterov, weight_decay: weightDecay });
  }
}

export class Adam extends Optimizer {
  constructor(
    parameters: Tensor[],
    { lr = 1e-3, betas = [0.9, 0.999], eps = 1e-8, weightDecay = 0, amsgrad = false } = {},
  ) {
    super("adam", parameters, { lr, betas, eps, amsgrad, weight_decay: weightDecay });
  }
}

export class AdamW extends Adam {
  constructor(parameters: Tensor[], options: ConstructorParameters<typeof Adam>[1] = {}) {
    super(parameters, { weightDecay: 1e-2, ...options });
    this.settings.decoupled_weight_decay = true;
  }
}
