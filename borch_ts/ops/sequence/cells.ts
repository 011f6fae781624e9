/** One step of each kind of recurrent network, as formulas. */

export interface Cell {
  /** The blocks of columns that a step's affine part is cut into. */
  blocks: string[];
  /** What is carried from step to step. The first, `h`, is also the step's output. */
  states: string[];
  /** Defines `next_s` for each state `s`. */
  forward: string;
  /** Follows `forward`. From `grad_next_s` it defines `grad_x` for each block and state `x`. */
  backward: string;
}

// The bound keeps `exp` finite, which a shader may assume that it is.
const sigmoid = (x: string): string => `1 / (1 + exp(min(-${x}, 80)))`;

const simple = (activation: string, derivative: string): Cell => ({
  blocks: ["total"],
  states: ["h"],
  forward: `next_h = ${activation}`,
  backward: `grad_total = ${derivative}; grad_h = 0`,
});

export const CELLS: Record<string, Cell> = {
  RNN_TANH: simple("tanh(total)", "grad_next_h * (1 - next_h * next_h)"),
  RNN_RELU: simple("max(total, 0)", "total <= 0 ? 0 : grad_next_h"),
  LSTM: {
    blocks: ["admit", "forget", "content", "emit"],
    states: ["h", "c"],
    forward: `
      i = ${sigmoid("admit")}; f = ${sigmoid("forget")}; g = tanh(content); o = ${sigmoid("emit")};
      next_c = f * c + i * g;
      squashed = tanh(next_c);
      next_h = o * squashed`,
    backward: `
      grad_cell = grad_next_c + grad_next_h * o * (1 - squashed * squashed);
      grad_admit = grad_cell * g * i * (1 - i);
      grad_forget = grad_cell * c * f * (1 - f);
      grad_content = grad_cell * i * (1 - g * g);
      grad_emit = grad_next_h * squashed * o * (1 - o);
      grad_c = grad_cell * f;
      grad_h = 0`,
  },
  GRU: {
    // The reset gate scales only the state's share of the candidate, so the input's share stays apart.
    blocks: ["reset", "update", "from_state", "from_input"],
    states: ["h"],
    forward: `
      r = ${sigmoid("reset")}; z = ${sigmoid("update")};
      n = tanh(from_input + r * from_state);
      next_h = n + z * (h - n)`,
    backward: `
      grad_from_input = grad_next_h * (1 - z) * (1 - n * n);
      grad_from_state = grad_from_input * r;
      grad_reset = grad_from_input * from_state * r * (1 - r);
      grad_update = grad_next_h * (h - n) * z * (1 - z);
      grad_h = grad_next_h * z`,
  },
};
