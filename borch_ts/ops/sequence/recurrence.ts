/**
 * The time loop of one direction of one recurrent layer: a matrix product and a kernel for each step.
 *
 * Sequences are packed: step `t` owns the next `batch_sizes[t]` rows, which belong to the first
 * sequences of the batch. States are updated in place, so one that a step leaves out keeps its value.
 */

import { gradMode } from "../../autograd/mode";
import { countMultiplyAdds } from "../../backend/flops";
import { multiply } from "../../backend/kernels/matmul";
import type { Strided } from "../../backend/storage";
import { computeAll, differentiable, op } from "../../dispatch";
import { tidy } from "../../lifetime";
import type { Shape } from "../../shape";
import { Tensor } from "../../tensor";
import { cat } from "../structure";
import { CELLS, type Cell } from "./cells";

interface Step {
  start: number;
  count: number;
}

type Named = Record<string, Tensor>;

interface Gradients {
  projected: Tensor;
  states: Tensor[];
  /** The state `h` before each step, row for row with `projected`. */
  history: Tensor;
}

export function stepsOf(batchSizes: Shape, reverse: boolean): Step[] {
  let end = 0;
  const steps = batchSizes.map((count) => {
    end += count;
    return { start: end - count, count };
  });
  return reverse ? steps.reverse() : steps;
}

const named = (names: string[], tensors: Tensor[], prefix = ""): Named =>
  Object.fromEntries(names.map((name, i) => [prefix + name, tensors[i]]));

/** Some rows of a matrix, outside the graph. */
function rowsOf(matrix: Tensor, start: number, count: number): Tensor {
  const { shape, strides, offset } = matrix;
  return matrix.over({ shape: [count, shape[1]], strides, offset: offset + start * strides[0] });
}

/** The part that `step` uses of matrices with a row for each element, and of those with one for each sequence. */
function sliced({ start, count }: Step, perElement: Named, perSequence: Named): Named {
  const slices: Named = {};
  for (const name in perElement) slices[name] = rowsOf(perElement[name], start, count);
  for (const name in perSequence) slices[name] = rowsOf(perSequence[name], 0, count);
  return slices;
}

function asBatch({ storage, dtype, offset, shape, strides }: Tensor): Strided {
  return { storage, dtype, offset, shape: [1, 1, ...shape], strides: [0, 0, ...strides] };
}

function multiplyInto(out: Tensor, left: Tensor, right: Tensor, addend?: Tensor): void {
  countMultiplyAdds(addend ? "addmm" : "mm", out.count * left.shape[1]);
  multiply({
    left: asBatch(left),
    right: asBatch(right),
    addend: addend ? asBatch(addend) : null,
    out: asBatch(out),
  });
}

const rowMajorCopy = (input: Tensor): Tensor => Tensor.allocate(input.shape, input.dtype).copy_(input);

class Loop {
  private readonly cell: Cell;
  private readonly steps: Step[];
  private readonly rows: number;
  private readonly hidden: number;
  /** How many columns of `projected` the state is added to. A GRU has one block more. */
  private readonly width: number;

  constructor(
    private readonly projected: Tensor,
    private readonly weight: Tensor,
    mode: string,
    batchSizes: Shape,
    reverse: boolean,
  ) {
    this.cell = CELLS[mode];
    this.steps = stepsOf(batchSizes, reverse);
    [this.rows] = projected.shape;
    [this.width, this.hidden] = weight.shape;
  }

  forward(initial: Tensor[], tape: Tensor): Tensor[] {
    const { cell, projected } = this;
    const { totals, history } = this.read(tape);
    const output = Tensor.allocate([this.rows, this.hidden], projected.dtype);
    const states = initial.map(rowMajorCopy);
    const [addend, rest] = this.divide(projected);
    const transposed = this.weight.t();
    const source = `${cell.forward}; output = next_h; ${cell.states.map((s) => `old_${s} = ${s}`).join(";")}`;
    const reads = [{ ...this.blocksOf(totals, rest), totals, addend }, named(cell.states, states)] as const;
    const writes = [
      { output, ...named(cell.states, history, "old_") },
      named(cell.states, states, "next_"),
    ] as const;
    for (const step of this.steps) {
      tidy(() => {
        const operands = sliced(step, ...reads);
        multiplyInto(operands.totals, operands.h, transposed, operands.addend);
        computeAll(source, operands, sliced(step, ...writes));
      });
    }
    return [output, ...states];
  }

  backward(gradOutput: Tensor, gradFinal: Tensor[], tape: Tensor): Gradients {
    const { cell } = this;
    const { totals, history } = this.read(tape);
    // Each block is overwritten by its gradient, which lets all of them share one binding.
    const projected = cat([totals, this.divide(this.projected)[1]], 1);
    const blocks = projected.split(this.hidden, 1);
    const states = gradFinal.map(rowMajorCopy);
    const viaWeight = states[0].newZeros(states[0].shape);
    const source = `grad_next_h = grad_output + direct + via_weight; ${cell.forward}; ${cell.backward}`;
    const reads = [
      {
        ...named(cell.blocks, blocks),
        ...named(cell.states, history),
        grad_output: gradOutput,
        grad_totals: this.divide(projected)[0],
      },
      {
        ...named(cell.states.slice(1), states.slice(1), "grad_next_"),
        direct: states[0],
        via_weight: viaWeight,
      },
    ] as const;
    const writes = [named(cell.blocks, blocks, "grad_"), named(cell.states, states, "grad_")] as const;
    for (const step of this.steps.toReversed()) {
      tidy(() => {
        const operands = sliced(step, ...reads);
        computeAll(source, operands, sliced(step, ...writes));
        multiplyInto(operands.via_weight, operands.grad_totals, this.weight);
      });
    }
    return { projected, states: states.with(0, states[0].add(viaWeight)), history: history[0] };
  }

  /** `backward` in recorded ops, from the same formulas, for `create_graph`. */
  recordedBackward(gradOutput: Tensor, gradFinal: Tensor[], initial: Tensor[]): Gradients {
    const { cell, steps, weight } = this;
    const evaluate = (source: string, names: string[], operands: Named, prefix: string): Tensor[] =>
      names.map((name) => differentiable(`${source}; ${prefix}${name}`, operands));
    const leading = (tensors: Tensor[], { count }: Step): Tensor[] =>
      tensors.map((one) => one.narrow(0, 0, count));
    const updated = (tensors: Tensor[], heads: Tensor[]): Tensor[] =>
      tensors.map((one, i) =>
        cat([heads[i], one.narrow(0, heads[i].shape[0], one.shape[0] - heads[i].shape[0])]),
      );

    let states = initial;
    const seen = steps.map((step) => {
      const before = leading(states, step);
      const [addend, rest] = this.divide(this.projected.narrow(0, step.start, step.count));
      const totals = before[0].mm(weight.t()).add(addend);
      const operands = { ...this.blocksOf(totals, rest), ...named(cell.states, before) };
      states = updated(states, evaluate(cell.forward, cell.states, operands, "next_"));
      return { step, operands };
    });

    let grads = gradFinal;
    const source = `${cell.forward}; ${cell.backward}`;
    const pieces = seen.toReversed().map(({ step, operands }) => {
      const after = leading(grads, step);
      after[0] = after[0].add(gradOutput.narrow(0, step.start, step.count));
      const known = { ...operands, ...named(cell.states, after, "grad_next_") };
      const projected = cat(evaluate(source, cell.blocks, known, "grad_"), 1);
      const before = evaluate(source, cell.states, known, "grad_");
      grads = updated(grads, before.with(0, before[0].add(this.divide(projected)[0].mm(weight))));
      return { start: step.start, projected, history: operands.h };
    });
    pieces.sort((a, b) => a.start - b.start);
    const joined = (part: "projected" | "history"): Tensor => cat(pieces.map((piece) => piece[part]));
    return { projected: joined("projected"), states: grads, history: joined("history") };
  }

  /** The columns that the state is added to, and the rest. */
  divide(matrix: Tensor): Tensor[] {
    return matrix.splitWithSizes([this.width, matrix.shape[1] - this.width], 1);
  }

  private blocksOf(totals: Tensor, rest: Tensor): Named {
    return named(this.cell.blocks, [...totals.split(this.hidden, 1), rest]);
  }

  /** The tape holds each step's affine part, and then each state before each step. */
  private read(tape: Tensor): { totals: Tensor; history: Tensor[] } {
    const { rows, width, hidden } = this;
    const matrix = (skipped: number, columns: number): Tensor =>
      tape.over({ shape: [rows, columns], strides: [columns, 1], offset: rows * skipped });
    return {
      totals: matrix(0, width),
      history: this.cell.states.map((_, i) => matrix(width + i * hidden, hidden)),
    };
  }
}

/** The tape is an argument rather than a result, so that the results need not be saved and may be overwritten. */
export const tapedRecurrence = op(
  "runtime.tapedRecurrence(projected: Tensor, states: Tensor[], weight: Tensor, mode: str, batch_sizes: int[], reverse: bool, tape: Tensor) -> Tensor[]",
  "The outputs and then the final states of a recurrence. It fills `tape` for its derivative.",
).primitive({
  forward: (projected, states, weight, mode, batchSizes, reverse, tape) =>
    new Loop(projected, weight, mode, batchSizes, reverse).forward(states, tape),
  saves: ["projected", "states", "weight", "tape"],
  backward(grad, { projected, states, weight, mode, batch_sizes, reverse, tape, grads }, needed) {
    const loop = new Loop(projected, weight, mode, batch_sizes, reverse);
    const gradFinal = states.map((state, i) => grads[i + 1] ?? state.newZeros([]).expand(state.shape));
    const found = gradMode.enabled
      ? loop.recordedBackward(grad, gradFinal, states)
      : loop.backward(grad, gradFinal, tape);
    return {
      projected: found.projected,
      states: found.states,
      weight: needed.weight ? loop.divide(found.projected)[0].t().mm(found.history) : null,
    };
  },
});

/** `projected` holds, for all steps, the input's share of each block of the cell, with the biases. */
export function recurrence(
  projected: Tensor,
  states: Tensor[],
  weight: Tensor,
  mode: string,
  batchSizes: Shape,
  reverse: boolean,
): Tensor[] {
  const [width, hidden] = weight.shape;
  const tape = Tensor.allocate([projected.shape[0] * (width + states.length * hidden)], projected.dtype);
  return tapedRecurrence(projected, states, weight, mode, batchSizes, reverse, tape);
}
