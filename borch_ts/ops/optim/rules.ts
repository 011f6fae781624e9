/** Each optimiser's update of one parameter, as a formula that runs as one kernel. */

/** A parameter group's settings, under PyTorch's names. A rule sees those that it lists. */
export type Settings = Record<"betas" | "etas" | "step_sizes", readonly number[]> &
  Record<"maximize" | "nesterov" | "amsgrad" | "centered" | "decoupled_weight_decay", boolean> &
  Record<
    | "lr"
    | "eps"
    | "weight_decay"
    | "momentum"
    | "dampening"
    | "alpha"
    | "rho"
    | "lr_decay"
    | "initial_accumulator_value"
    | "momentum_decay"
    | "lambd"
    | "t0",
    number
  >;

type Numbers = Record<string, number>;

export interface Rule {
  settings: readonly (keyof Settings)[];
  /** The state that is one number a parameter. It stays on the CPU. `step` is counted for the rule. */
  counters: readonly string[];
  /** The state that has the parameter's shape. Those that the formula names are made and updated. */
  buffers: readonly string[];
  /** Where state starts, if not at zero. */
  initial?(settings: Settings): Numbers;
  /** Assigns to `param` and to buffers. It may name `grad`, the settings and the `factors`. */
  formula(settings: Settings): string;
  /** Numbers worked out in double precision. It may change `counters`. */
  factors?(settings: Settings, counters: Numbers, isFirst: boolean): Numbers;
}

const when = (condition: unknown, statements: string): string => (condition ? `${statements};` : "");

const DECAY = ["lr", "maximize", "weight_decay"] as const;

/** The direction of descent, and weight decay of either kind. */
const descent = ({ maximize, weight_decay, decoupled_weight_decay }: Settings): string =>
  when(maximize, "grad = -grad") +
  when(
    weight_decay,
    decoupled_weight_decay ? "param = param * (1 - lr * weight_decay)" : "grad = grad + weight_decay * param",
  );

const AVERAGE = "exp_avg = exp_avg + (grad - exp_avg) * rest1;";
const MOMENTS = `${AVERAGE} exp_avg_sq = exp_avg_sq * beta2 + rest2 * grad * grad;`;

/** `1 - beta` would lose most of its digits in float32, so it is a factor of its own. */
function momentFactors({ betas: [beta1, beta2] }: Settings, { step }: Numbers): Numbers {
  return { beta2, rest1: 1 - beta1, rest2: 1 - beta2, bias1: 1 - beta1 ** step, bias2: 1 - beta2 ** step };
}

const sgd: Rule = {
  settings: [...DECAY, "momentum", "dampening", "nesterov"],
  counters: [],
  buffers: ["momentum_buffer"],
  formula: (settings) => `${descent(settings)}
    ${when(settings.momentum, "momentum_buffer = momentum_buffer * momentum + undamped * grad")}
    ${when(settings.momentum, `grad = ${settings.nesterov ? "grad + momentum *" : ""} momentum_buffer`)}
    param = param - lr * grad`,
  factors: ({ dampening }, _, isFirst) => ({ undamped: isFirst ? 1 : 1 - dampening }),
};

const adam: Rule = {
  settings: [...DECAY, "betas", "eps", "amsgrad", "decoupled_weight_decay"],
  counters: ["step"],
  buffers: ["exp_avg", "exp_avg_sq", "max_exp_avg_sq"],
  formula: (settings) => `${descent(settings)} ${MOMENTS}
    ${when(settings.amsgrad, "max_exp_avg_sq = max(max_exp_avg_sq, exp_avg_sq)")}
    param = param - lr / bias1 * (exp_avg / (sqrt(${settings.amsgrad ? "max_" : ""}exp_avg_sq) / sqrt(bias2) + eps))`,
  factors: momentFactors,
};

const adamax: Rule = {
  settings: [...DECAY, "betas", "eps"],
  counters: ["step"],
  buffers: ["exp_avg", "exp_inf"],
  formula: (settings) => `${descent(settings)} ${AVERAGE}
    exp_inf = max(exp_inf * beta2, abs(grad) + eps);
    param = param - lr / bias1 * (exp_avg / exp_inf)`,
  factors: momentFactors,
};

const nadam: Rule = {
  settings: [...DECAY, "betas", "eps", "momentum_decay", "decoupled_weight_decay"],
  counters: ["step", "mu_product"],
  buffers: ["exp_avg", "exp_avg_sq"],
  initial: () => ({ mu_product: 1 }),
  formula: (settings) => `${descent(settings)} ${MOMENTS}
    param = param - lr * (present * grad + ahead * exp_avg) / (sqrt(exp_avg_sq / bias2) + eps)`,
  factors(settings, counters) {
    const [mu, next] = [counters.step, counters.step + 1].map(
      (step) => settings.betas[0] * (1 - 0.5 * 0.96 ** (step * settings.momentum_decay)),
    );
    counters.mu_product *= mu;
    return {
      ...momentFactors(settings, counters),
      present: (1 - mu) / (1 - counters.mu_product),
      ahead: next / (1 - counters.mu_product * next),
    };
  },
};

const radam: Rule = {
  settings: [...DECAY, "betas", "eps", "decoupled_weight_decay"],
  counters: ["step"],
  buffers: ["exp_avg", "exp_avg_sq"],
  formula: (settings) => `${descent(settings)} ${MOMENTS}
    param = param - lr / bias1 * exp_avg * (rectifier > 0 ? rectifier / (sqrt(exp_avg_sq) + eps) : 1)`,
  factors(settings, counters) {
    const factors = momentFactors(settings, counters);
    const { beta2, bias2 } = factors;
    const limit = 2 / (1 - beta2) - 1;
    const length = limit - (2 * counters.step * beta2 ** counters.step) / bias2;
    const ratio = ((length - 4) * (length - 2) * limit) / ((limit - 4) * (limit - 2) * length);
    return { ...factors, rectifier: length > 5 ? Math.sqrt(ratio * bias2) : 0 };
  },
};

const rmsprop: Rule = {
  settings: [...DECAY, "alpha", "eps", "momentum", "centered"],
  counters: ["step"],
  buffers: ["square_avg", "momentum_buffer", "grad_avg"],
  formula: (settings) => `${descent(settings)}
    square_avg = square_avg * alpha + rest * grad * grad;
    ${when(settings.centered, "grad_avg = grad_avg + (grad - grad_avg) * rest")}
    change = grad / (sqrt(square_avg ${settings.centered ? "- grad_avg * grad_avg" : ""}) + eps);
    ${when(settings.momentum, "momentum_buffer = momentum_buffer * momentum + change; change = momentum_buffer")}
    param = param - lr * change`,
  factors: ({ alpha }) => ({ rest: 1 - alpha }),
};

const adagrad: Rule = {
  settings: [...DECAY, "lr_decay", "eps", "initial_accumulator_value"],
  counters: ["step"],
  buffers: ["sum"],
  initial: (settings) => ({ sum: settings.initial_accumulator_value }),
  formula: (settings) =>
    `${descent(settings)} sum = sum + grad * grad; param = param - rate * (grad / (sqrt(sum) + eps))`,
  factors: ({ lr, lr_decay }, { step }) => ({ rate: lr / (1 + (step - 1) * lr_decay) }),
};

const adadelta: Rule = {
  settings: [...DECAY, "rho", "eps"],
  counters: ["step"],
  buffers: ["square_avg", "acc_delta"],
  formula: (settings) => `${descent(settings)}
    square_avg = square_avg * rho + rest * grad * grad;
    delta = sqrt(acc_delta + eps) / sqrt(square_avg + eps) * grad;
    acc_delta = acc_delta * rho + rest * delta * delta;
    param = param - lr * delta`,
  factors: ({ rho }) => ({ rest: 1 - rho }),
};

const asgd: Rule = {
  settings: [...DECAY, "lambd", "alpha", "t0"],
  counters: ["step", "eta", "mu"],
  buffers: ["ax"],
  initial: ({ lr }) => ({ eta: lr, mu: 1 }),
  formula: (settings) => `${descent(settings)}
    param = param * kept - eta * grad;
    ax = mu == 1 ? param : ax + (param - ax) * mu`,
  factors({ lr, lambd, alpha, t0 }, counters) {
    const { step, eta, mu } = counters;
    counters.eta = lr / (1 + lambd * lr * step) ** alpha;
    counters.mu = 1 / Math.max(1, step - t0);
    return { eta, mu, kept: 1 - lambd * eta };
  },
};

const rprop: Rule = {
  settings: ["lr", "maximize", "etas", "step_sizes"],
  counters: ["step"],
  buffers: ["prev", "step_size"],
  initial: ({ lr }) => ({ step_size: lr }),
  formula: (settings) => `${descent(settings)}
    trend = grad * prev;
    step_size = min(max(step_size * (trend > 0 ? grow : trend < 0 ? shrink : 1), least), most);
    prev = trend < 0 ? 0 : grad;
    param = param - sign(prev) * step_size`,
  factors: ({ etas: [shrink, grow], step_sizes: [least, most] }) => ({ shrink, grow, least, most }),
};

export const RULES: Record<string, Rule> = {
  sgd,
  adam,
  adamax,
  nadam,
  radam,
  rmsprop,
  adagrad,
  adadelta,
  asgd,
  rprop,
};
