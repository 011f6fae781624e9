/** Recurrent layers and cells. */

import { withMeta } from "../../backend/meta";
import { op } from "../../dispatch";
import { labelOf } from "../../dtype";
import { RuntimeError } from "../../errors";
import { range, type Shape } from "../../shape";
import type { Tensor } from "../../tensor";
import { linear } from "../linalg";
import { dropout } from "../random";
import { cat, stack } from "../structure";
import { putInto_ } from "../structure/lookup";
import { fromValues, hostValues } from "../transfer/values";
import { recurrence, stepsOf } from "./recurrence";

/** One direction's `weight_ih`, `weight_hh`, `bias_ih`, `bias_hh` and `weight_hr`. */
type Weights = [Tensor, Tensor, Tensor | null, Tensor | null, Tensor | null];
const WEIGHTS_PER_DIRECTION = 5;

/** The input's share of the cell's blocks, with both biases, as one matrix product for all steps. */
function project(mode: string, input: Tensor, [weight, , inputBias, stateBias]: Weights): Tensor {
  if (mode !== "GRU")
    return linear(
      input,
      weight,
      inputBias && stateBias ? inputBias.add(stateBias) : (inputBias ?? stateBias),
    );
  const hidden = weight.shape[0] / 3;
  const withGap = (whole: Tensor, at: number): Tensor => {
    const [before, after] = whole.splitWithSizes([at * hidden, (3 - at) * hidden]);
    return cat([before, whole.newZeros([]).expand(whole.shape.with(0, hidden)), after]);
  };
  const biases = [inputBias && withGap(inputBias, 2), stateBias && withGap(stateBias, 3)];
  return project("", input, [withGap(weight, 2), weight, biases[0], biases[1], null]);
}

/** The row at which each sequence is first met. */
function firstRows(batchSizes: Shape, reverse: boolean): Tensor {
  const rows: number[] = [];
  for (const { start, count } of stepsOf(batchSizes, reverse)) {
    while (rows.length < count) rows.push(start + rows.length);
  }
  return fromValues(rows, [rows.length, 1], "int32");
}

/** One direction of one layer: its outputs, and then its final states. */
function runDirection(
  mode: string,
  input: Tensor,
  states: Tensor[],
  weights: Weights,
  batchSizes: Shape,
  reverse: boolean,
): Tensor[] {
  const [, stateWeight, , , projection] = weights;
  const odd = states.find(({ dtype }) => dtype !== stateWeight.dtype);
  if (odd) {
    throw new RuntimeError(
      `mat1 and mat2 must have the same dtype, but got ${labelOf(odd.dtype)} and ${labelOf(stateWeight.dtype)}`,
    );
  }
  const projected = project(mode, input, weights);
  if (!projection) return recurrence(projected, states, stateWeight, mode, batchSizes, reverse);

  // The projection is linear, so it folds into the weight and the loop carries the unprojected state.
  // The initial state has no such form, and enters as a part of each sequence's first input.
  const [h, c] = states;
  putInto_(projected, [firstRows(batchSizes, reverse)], [0], [-1, 1], linear(h, stateWeight), "add");
  const folded = stateWeight.mm(projection);
  const [output, lastH, lastC] = recurrence(
    projected,
    [c.newZeros(c.shape), c],
    folded,
    mode,
    batchSizes,
    reverse,
  );
  return [linear(output, projection), linear(lastH, projection), lastC];
}

function named(tensor: Tensor, gradFn: string): Tensor {
  if (tensor.gradFn) tensor.gradFn.name = gradFn;
  return tensor;
}

export const packedRecurrentLayers = op(
  "runtime.packedRecurrentLayers(input: Tensor, batch_sizes: Tensor, states: Tensor[], weights: Tensor?[], mode: str, bidirectional: bool, dropout: float) -> Promise<Tensor[]>",
  "A stack of recurrent layers on packed sequences: the outputs, and then each final state.",
).composite((input, batchSizes, states, weights, mode, bidirectional, dropoutRate) => {
  const sizes = Array.from(hostValues(batchSizes) as ArrayLike<number | bigint>, Number);
  const sorted = sizes.every((size, step) => size >= 0 && size <= (sizes[step - 1] ?? size));
  if (!sorted || sizes.reduce((a, b) => a + b, 0) !== input.shape[0]) {
    throw new RuntimeError(
      `batch_sizes must never grow, and must sum to the ${input.shape[0]} rows of the data`,
    );
  }
  if (sizes.length === 0) throw new RuntimeError("Expected sequence length to be larger than 0 in RNN");
  const directions = bidirectional ? 2 : 1;
  const finals: Tensor[][] = [];
  let rows = input;
  for (let first = 0; first < states[0].shape[0]; first += directions) {
    const source = first > 0 && dropoutRate > 0 ? dropout(rows, dropoutRate, true) : rows;
    const outputs = range(directions, first).map((at) => {
      const own = weights.slice(at * WEIGHTS_PER_DIRECTION, (at + 1) * WEIGHTS_PER_DIRECTION) as Weights;
      const initial = states.map((state) => state.select(0, at));
      const [output, ...final] = runDirection(mode, source, initial, own, sizes, at > first);
      finals.push(final);
      return output;
    });
    rows = bidirectional ? cat(outputs, 1) : named(outputs[0], "CatBackward0");
  }
  return [rows, ...states.map((_, i) => stack(finals.map((final) => final[i])))];
});

export const recurrentLayers = op(
  "runtime.recurrentLayers(input: Tensor, batch_first: bool, states: Tensor[], weights: Tensor?[], mode: str, bidirectional: bool, dropout: float) -> Tensor[]",
  "A stack of recurrent layers on sequences of one length: the outputs, and then each final state.",
).composite((input, batchFirst, ...settings) => {
  const timeFirst = batchFirst ? input.transpose(0, 1) : input;
  const [length, batch, features] = timeFirst.shape;
  const batchSizes = withMeta(false, () => fromValues(new Array(length).fill(batch), [length], "int32"));
  const rows = timeFirst.reshape([length * batch, features]);
  const [packed, ...finals] = packedRecurrentLayers(rows, batchSizes, ...settings);
  const [, , mode, bidirectional] = settings;
  const output = packed.view([length, batch, packed.shape[1]]);
  if (batchFirst)
    return [named(output.transpose(0, 1), `TransposeBackward${mode === "LSTM" ? 0 : 1}`), ...finals];
  const gradFn = bidirectional
    ? "CatBackward0"
    : mode === "LSTM"
      ? "MkldnnRnnLayerBackward0"
      : "StackBackward0";
  return [named(output, gradFn), ...finals];
});

const CELL_NODES: Record<string, string> = {
  RNN_TANH: "TanhBackward0",
  RNN_RELU: "ReluBackward0",
  LSTM: "MulBackward0",
  GRU: "AddBackward0",
};

export const recurrentCell = op(
  "runtime.recurrentCell(input: Tensor, states: Tensor[], weights: Tensor?[], mode: str) -> Tensor[]",
  "The states after one step on a batch.",
).composite(
  (input, states, weights, mode) => {
    const [inputSize, hiddenSize] = (weights.slice(0, 2) as Tensor[]).map(({ shape }) => shape[1]);
    const [batch, features] = input.shape;
    if (features !== inputSize) {
      throw new RuntimeError(`input has inconsistent input_size: got ${features} expected ${inputSize}`);
    }
    states.forEach(({ shape }, i) => {
      if (shape[0] !== batch) {
        throw new RuntimeError(`Input batch size ${batch} doesn't match hidden${i} batch size ${shape[0]}`);
      }
      if (shape[1] !== hiddenSize) {
        throw new RuntimeError(
          `hidden${i} has inconsistent hidden_size: got ${shape[1]}, expected ${hiddenSize}`,
        );
      }
    });
    return runDirection(mode, input, states, [...weights, null] as Weights, [batch], false).slice(1);
  },
  (_input, _states, _weights, mode) => CELL_NODES[mode],
);
