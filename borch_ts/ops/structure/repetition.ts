/** Copies whose elements are repeated, reversed or rotated. */

import { op } from "../../dispatch";
import { NotImplementedError, RuntimeError } from "../../errors";
import { range, type Shape, showShape, wrapDim, wrapDims } from "../../shape";
import { Tensor } from "../../tensor";
import { fromArray, hostValues } from "../transfer/values";
import { writeInto } from "./copy";
import { allocateLike } from "./creation";
import { cat } from "./join";
import { isIndexType } from "./lookup";

const withLeadingOnes = (sizes: Shape, rank: number): Shape =>
  range(Math.max(rank - sizes.length, 0))
    .fill(1)
    .concat(sizes);

export const repeat = op(
  "Tensor.repeat(input: Tensor, *repeats: int[])",
  "Copies of the whole tensor, side by side along each dimension.",
).composite((input, repeats) => {
  if (repeats.length < input.rank) {
    throw new RuntimeError(
      "Number of dimensions of repeat dims can not be smaller than number of dimensions of tensor",
    );
  }
  const sizes = withLeadingOnes(input.shape, repeats.length);
  const shape = sizes.map((size, dim) => size * repeats[dim]);
  const negative = shape.find((size) => size < 0);
  if (negative !== undefined)
    throw new RuntimeError(
      `Trying to create tensor with negative dimension ${negative}: ${showShape(shape)}`,
    );
  const spread = input
    .view(sizes.flatMap((size) => [1, size]))
    .expand(sizes.flatMap((size, dim) => [repeats[dim], size]));
  return ownCopy(spread, shape);
}, "RepeatBackward0");

/** The elements of `input` in new storage under `shape`. Autograd does not take it for a view. */
export const ownCopy = op(
  "runtime.ownCopy(input: Tensor, shape: int[])",
  "A row-major copy under another shape.",
).primitive({
  forward(input, shape) {
    const result = Tensor.allocate(shape, input.dtype);
    writeInto(result.view(input.shape), input);
    return result;
  },
  gradFn: "ViewBackward0",
  derivative: { input: (grad, { input }) => grad.reshape(input.shape) },
});

export const tile = op(
  "tile(input: Tensor, *dims: int[])",
  "Like `repeat`, with missing leading counts taken as 1.",
).composite((input, dims) => repeat(input, withLeadingOnes(dims, input.rank)));

export const repeatIndices = op(
  "torch.repeatInterleave(repeats: Tensor, *, output_size: int? = None) -> Promise<Tensor>",
  "Each index `i`, `repeats[i]` times.",
).composite((repeats, outputSize) => {
  if (repeats.rank !== 1) throw new RuntimeError("repeat_interleave only accept 1D vector as repeat");
  if (!isIndexType(repeats)) throw new RuntimeError("repeats has to be Long or Int tensor");
  const counts = Array.from(hostValues(repeats) as ArrayLike<number | bigint>, Number);
  if (counts.some((count) => count < 0)) throw new RuntimeError("repeats can not be negative");
  const indices = new Int32Array(counts.reduce((a, b) => a + b, 0));
  checkOutputSize(outputSize, indices.length);
  let end = 0;
  counts.forEach((count, i) => {
    indices.fill(i, end, end + count);
    end += count;
  });
  return fromArray(indices, [indices.length], "int32").cast(repeats.dtype);
});

function checkOutputSize(given: number | null, actual: number): void {
  if (given !== null && given !== actual)
    throw new RuntimeError("allocated size does not match required size");
}

export const repeatInterleave = op(
  "repeatInterleave(input: Tensor, repeats: int, dim: int? = None, *, output_size: int? = None)",
  "Each slice along `dim`, `repeats` times in a row.",
).composite((input, repeats, dim, outputSize) => {
  if (repeats < 0) throw new RuntimeError("Repeats must be non-negative");
  const source = dim === null ? input.flatten() : input;
  const at = wrapDim(dim ?? 0, source.rank);
  checkOutputSize(outputSize, source.shape[at] * repeats);
  const spread = source.unsqueeze(at + 1).expand(source.shape.toSpliced(at + 1, 0, repeats));
  return ownCopy(spread, source.shape.with(at, source.shape[at] * repeats));
});

export const repeatEach = op(
  "repeatInterleave(input: Tensor, repeats: Tensor, dim: int? = None, *, output_size: int? = None) -> Promise<Tensor>",
  "Each slice along `dim`, as often as its own count says.",
).composite((input, repeats, dim, outputSize) => {
  const source = dim === null ? input.flatten() : input;
  const at = wrapDim(dim ?? 0, source.rank);
  if (repeats.rank > 1) throw new RuntimeError("repeats must be 0-dim or 1-dim tensor");
  if (repeats.count !== 1 && repeats.count !== source.shape[at]) {
    throw new RuntimeError(
      "repeats must have the same size as input along dim, but got " +
        `repeats.size(0) = ${repeats.count} and input.size(${at}) = ${source.shape[at]}`,
    );
  }
  return source.indexSelect(at, repeatIndices(repeats.expand([source.shape[at]]), outputSize));
});

export const flip = op("flip(input: Tensor, *dims: int[])", "A copy, reversed along `dims`.").primitive({
  forward(input, dims) {
    const reversed = wrapDims(dims, input.rank).filter((dim) => input.shape[dim] > 1);
    const result = allocateLike(input);
    const { shape } = result;
    // Only kernels ever see a negative stride, and only on this fresh storage.
    const strides = result.strides.map((stride, dim) => (reversed.includes(dim) ? -stride : stride));
    const offset = reversed.reduce((total, dim) => total + (shape[dim] - 1) * result.strides[dim], 0);
    writeInto(result.over({ shape, strides, offset }), input);
    return result;
  },
  derivative: { input: (grad, { dims }) => flip(grad, dims) },
});

export const fliplr = op("fliplr(input: Tensor)", "A copy with the columns reversed.").composite((input) => {
  if (input.rank < 2) throw new RuntimeError("Input must be >= 2-d.");
  return flip(input, [1]);
});

export const flipud = op("flipud(input: Tensor)", "A copy with the rows reversed.").composite((input) => {
  if (input.rank < 1) throw new RuntimeError("Input must be >= 1-d.");
  return flip(input, [0]);
});

function rolledAlong(input: Tensor, shift: number, dim: number): Tensor {
  const size = input.size(dim);
  const cut = (((size - shift) % size) + size) % size;
  return cat([input.slice(dim, cut), input.slice(dim, 0, cut)], dim);
}

/** An `int` argument arrives as a float64, whose remainder is then no longer that of the integer given. */
function checkPeriodic(name: string, amounts: Shape): void {
  if (!amounts.every(Number.isSafeInteger))
    throw new NotImplementedError(`${name} takes only amounts below 2**53`);
}

export const roll = op(
  "roll(input: Tensor, shifts: int[], dims: int[]? = None)",
  "Shifts elements along `dims`; those that fall off one end come back at the other.",
).composite((input, shifts, dims) => {
  if (shifts.length === 0) throw new RuntimeError("`shifts` required");
  if (shifts.length !== (dims?.length || 1)) {
    throw new RuntimeError(
      `shifts and dimensions must align. shifts: ${shifts.length}, dims:${dims?.length ?? 0}`,
    );
  }
  checkPeriodic("roll", shifts);
  if (input.count === 0) return input.clone();
  if (!dims?.length) return rolledAlong(input.flatten(), shifts[0], 0).view(input.shape);
  return dims.reduce((partial, dim, i) => rolledAlong(partial, shifts[i], dim), input);
}, "RollBackward0");

export const rot90 = op(
  "rot90(input: Tensor, k: int = 1, dims: int[] = [0,1])",
  "A copy turned `k` quarter turns, from the first of `dims` towards the second.",
).composite((input, k, dims) => {
  if (dims.length !== 2)
    throw new RuntimeError(`expected total rotation dims == 2, but got dims = ${dims.length}`);
  if (input.rank < 2) throw new RuntimeError(`expected total dims >= 2, but got total dims = ${input.rank}`);
  const [first, second] = wrapDims(dims, input.rank);
  checkPeriodic("rot90", [k]);
  const turns = k & 3;
  const flipped = flip(
    turns === 0 ? input.contiguous() : input,
    [[], [second], [first, second], [first]][turns],
  );
  return turns % 2 === 0 ? flipped : flipped.transpose(first, second);
}, "Rot90Backward0");
