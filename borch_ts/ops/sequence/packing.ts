/** Sequences of different lengths: as a list, padded into one tensor, or packed step by step. */

import { op } from "../../dispatch";
import { float, labelOf } from "../../dtype";
import { RuntimeError, ValueError } from "../../errors";
import { tidy } from "../../lifetime";
import { range, type Shape } from "../../shape";
import type { Tensor } from "../../tensor";
import { filled } from "../structure/creation";
import { lookUp, putInto_ } from "../structure/lookup";
import { fromValues, hostValues } from "../transfer/values";

const integersIn = (input: Tensor): number[] =>
  Array.from(hostValues(input) as ArrayLike<number | bigint>, Number);
const longTensor = (values: Shape): Tensor => fromValues(values, [values.length], "int64");

/** Turns lengths, longest first, into batch sizes, and the other way round. */
function conjugate(sizes: Shape): number[] {
  const counts: number[] = [];
  for (let i = sizes.length - 1; i >= 0; i--) while (counts.length < sizes[i]) counts.push(i + 1);
  return counts;
}

function inverse(permutation: Shape): number[] {
  const places = new Array<number>(permutation.length);
  for (const [place, item] of permutation.entries()) places[item] = place;
  return places;
}

/** The lookup that finds each packed row in `padded`. `order` lists the sequences, longest first. */
function placesOfRows(
  padded: Tensor,
  batchSizes: Shape,
  order: Shape,
  batchFirst: boolean,
): [Tensor[], Shape, Shape] {
  const steps = batchSizes.flatMap((count, step) => new Array<number>(count).fill(step));
  const sequences = batchSizes.flatMap((count) => order.slice(0, count));
  const features = range(padded.rank - 2, 2);
  const indices = [steps, sequences].map((values) =>
    fromValues(values, [values.length, ...features.map(() => 1)], "int32"),
  );
  return [indices, batchFirst ? [1, 0] : [0, 1], [-1, ...features]];
}

function checkLengths(lengths: Shape, steps: number, batch: number): void {
  if (lengths.length !== batch) {
    throw new RuntimeError(
      `Expected \`len(lengths)\` to be equal to batch_size, but got ${lengths.length} (batch_size=${batch})`,
    );
  }
  if (lengths.some((length) => length <= 0)) {
    throw new RuntimeError(
      "Length of all samples has to be greater than 0, but found an element in 'lengths' that is <= 0",
    );
  }
  const excessive = lengths.find((length) => length > steps);
  if (excessive)
    throw new RuntimeError(`A length of ${excessive} exceeds the ${steps} steps of the padded input`);
}

export const packPadded = op(
  "runtime.packPadded(input: Tensor, lengths: Tensor, batch_first: bool, enforce_sorted: bool) -> Promise<Tensor[]>",
  "The packed data and batch sizes, then the order of the sequences and its inverse if they had to be sorted.",
).composite((input, lengthsTensor, batchFirst, enforceSorted) => {
  if (lengthsTensor.rank !== 1) {
    throw new RuntimeError(
      `'lengths' argument should be a 1D CPU int64 tensor, but got ${lengthsTensor.rank}D cpu ${labelOf(lengthsTensor.dtype)} tensor`,
    );
  }
  if (input.count === 0) throw new RuntimeError("Cannot pack empty tensors.");
  const lengths = integersIn(lengthsTensor);
  const [steps, batch, ...features] = (batchFirst ? input.transpose(0, 1) : input).shape;
  checkLengths(lengths, steps, batch);
  const order = range(batch).sort((a, b) => lengths[b] - lengths[a]);
  if (enforceSorted && order.some((sequence, place) => sequence !== place)) {
    throw new RuntimeError(
      "`lengths` array must be sorted in decreasing order when `enforce_sorted` is True. " +
        "Pass `enforce_sorted=False` to have them sorted for you.",
    );
  }
  const batchSizes = conjugate(order.map((sequence) => lengths[sequence]));
  const [indices, dims, walk] = placesOfRows(input, batchSizes, order, batchFirst);
  const data = lookUp(input, indices, dims, walk, [indices[0].count, ...features]);
  return [data, ...(enforceSorted ? [batchSizes] : [batchSizes, order, inverse(order)]).map(longTensor)];
}, "PackPaddedSequenceBackward0");

export const padPacked = op(
  "runtime.padPacked(data: Tensor, batch_sizes: Tensor, sorted_indices: Tensor?, batch_first: bool, padding_value: Scalar, total_length: int?) -> Promise<Tensor[]>",
  "The padded sequences in their first order, and their lengths.",
).composite(
  (data, batchSizesTensor, sortedIndices, batchFirst, paddingValue, totalLength) => {
    const batchSizes = integersIn(batchSizesTensor);
    const [batch] = batchSizes;
    const order = sortedIndices ? integersIn(sortedIndices) : range(batch);
    const steps = totalLength ?? batchSizes.length;
    if (steps < batchSizes.length) {
      throw new ValueError(
        "Expected total_length to be at least the length of the longest sequence in input, " +
          `but got total_length=${steps} and max sequence length being ${batchSizes.length}`,
      );
    }
    if (batchSizes.reduce((a, b) => a + b, 0) !== data.shape[0]) {
      throw new RuntimeError(`batch_sizes must sum to the ${data.shape[0]} rows of the data`);
    }
    // As in PyTorch, putting the sequences back in order leaves a contiguous tensor, and otherwise time is outermost.
    const outermost = batchFirst && sortedIndices !== null;
    const shape = [...(outermost ? [batch, steps] : [steps, batch]), ...data.shape.slice(1)];
    const padded = filled(shape, paddingValue, data.dtype);
    putInto_(padded, ...placesOfRows(padded, batchSizes, order, outermost), data, "set");
    const lengths = conjugate(batchSizes);
    return [
      batchFirst && !outermost ? padded.transpose(0, 1) : padded,
      longTensor(inverse(order).map((place) => lengths[place])),
    ];
  },
  (_data, _sizes, sortedIndices, batchFirst) =>
    sortedIndices ? "IndexSelectBackward0" : batchFirst ? "TransposeBackward0" : "CopySlices",
);

/** Where sequence number `index` lies in `padded`. */
function slotOf(padded: Tensor, index: number, length: number, batchFirst: boolean, side: string): Tensor {
  const whole = padded.select(batchFirst ? 0 : 1, index);
  return whole.narrow(0, side === "left" ? whole.shape[0] - length : 0, length);
}

export const padSequence = op(
  "runtime.padSequence(sequences: Tensor[], batch_first: bool, padding_value: float, padding_side: str)",
  "Stacks sequences, padded to the length of the longest.",
).primitive({
  forward(sequences, batchFirst, paddingValue, side) {
    if (sequences.length === 0) throw new RuntimeError("received an empty list of sequences");
    if (side !== "left" && side !== "right") {
      throw new RuntimeError(`Expected padding_side to be one of left or right, but got ${side}.`);
    }
    if (sequences.some(({ rank }) => rank === 0))
      throw new RuntimeError("a sequence needs at least one dimension");
    const steps = sequences.reduce((longest, { shape }) => Math.max(longest, shape[0]), 0);
    const outer = batchFirst ? [sequences.length, steps] : [steps, sequences.length];
    const padded = filled(
      [...outer, ...sequences[0].shape.slice(1)],
      float(paddingValue),
      sequences[0].dtype,
    );
    for (const [i, sequence] of sequences.entries()) {
      tidy(() => void slotOf(padded, i, sequence.shape[0], batchFirst, side).copy_(sequence));
    }
    return padded;
  },
  gradFn: "CopySlices",
  derivative: {
    sequences: (grad, { sequences, batch_first, padding_side }) =>
      sequences.map(({ shape }, i) => slotOf(grad, i, shape[0], batch_first, padding_side)),
  },
});
