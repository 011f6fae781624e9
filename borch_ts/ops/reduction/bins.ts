/** Finding the places of values among boundaries, and counting how many fall in each bin. */

import { compute, computeAll, notImplementedFor, type Operand, op } from "../../dispatch";
import { type DType, isFloating, isIntegral, isScalar, resultType } from "../../dtype";
import { RuntimeError } from "../../errors";
import { range, sameShape, showShape } from "../../shape";
import type { Tensor } from "../../tensor";
import { lookUp, putInto_ } from "../structure/lookup";
import { hostValues } from "../transfer/values";
import { sort } from "./sorting";

const HALVE = `open = from < to; probe = (from + to) >> 1;
  low = open && beyond ? probe + 1 : from; high = open && !beyond ? probe : to; middle = min((low + high) >> 1, last)`;

/** A binary search of the last dimension of `boundaries`, for all of `values` at once. */
export function bisect(boundaries: Tensor, values: Operand, right: boolean, into: DType): Tensor {
  const shape = isScalar(values) ? [] : values.shape;
  const dim = boundaries.rank - 1;
  const length = boundaries.shape[dim];
  const walk = range(shape.length).map((at) => (at < dim ? at : -1));
  const [low, high, middle] = [0, length, length >> 1].map((start) =>
    compute("start", { start }, { shape, compute: "int32" }),
  );
  for (let left = length; left > 0; left >>= 1) {
    const boundary = lookUp(boundaries, [middle], [dim], walk, shape);
    const beyond = compute(
      `!(boundary ${right ? ">" : ">="} values)`,
      { boundary, values },
      {
        compute: resultType([boundaries, values]),
        into: "bool",
      },
    );
    computeAll(
      HALVE,
      { from: low, to: high, beyond, last: length - 1 },
      { low, high, middle },
      { compute: "int32" },
    );
  }
  return low.cast(into);
}

export const searchsorted = op(
  "torch.searchsorted(sorted_sequence: Tensor, input: Operand, *, out_int32: bool = False, right: bool? = None, side: str? = None, sorter: Tensor? = None)",
  "Where each of `input` would go to keep the last dimension of `sorted_sequence` in order.",
).primitive({
  forward(sequence, input, narrow, right, side, sorter) {
    const refuse = (reason: string): Error => new RuntimeError(`torch.searchsorted(): ${reason}`);
    const shape = isScalar(input) ? [] : input.shape;
    if (side !== null && side !== "left" && side !== "right") {
      throw refuse(`side can only be 'left' or 'right' but got ${side}`);
    }
    if (side === "left" && right)
      throw refuse("side and right can't be set to opposites, got side of left while right was True");
    if (sequence.rank === 0)
      throw refuse("boundaries tensor should have positive dimension, but got 0 dimension");
    if (sequence.rank > 1 && !sameShape(sequence.shape.slice(0, -1), shape.slice(0, -1))) {
      throw refuse(
        "boundaries tensor should be 1 dimension or the first N-1 dimensions of boundaries tensor and input value " +
          `tensor must match, but we got boundaries tensor ${showShape(sequence.shape)} and input value tensor ${showShape(shape)}`,
      );
    }
    if (sorter && !sameShape(sorter.shape, sequence.shape))
      throw refuse("boundary and sorter must have the same size");
    if (sorter && sorter.dtype !== "int64") throw refuse("sorter must be a tensor of long dtype");
    const boundaries = sorter ? sequence.gather(-1, sorter) : sequence;
    return bisect(boundaries, input, side === "right" || right === true, narrow ? "int32" : "int64");
  },
});

export const bucketize = op(
  "torch.bucketize(input: Operand, boundaries: Tensor, *, out_int32: bool = False, right: bool = False)",
  "The bucket of each element, among those that the increasing `boundaries` mark.",
).composite((input, boundaries, narrow, right) => {
  if (boundaries.rank !== 1)
    throw new RuntimeError(`boundaries tensor must be 1 dimension, but got dim(${boundaries.rank})`);
  return searchsorted(boundaries, input, narrow, right);
});

export const isin = op(
  "torch.isin(elements: Operand, test_elements: Operand, *, assume_unique: bool = False, invert: bool = False)",
  "Whether each of `elements` is among `test_elements`.",
).primitive({
  forward(elements, tests, _, invert) {
    const source = `${invert ? "!" : ""}(elements == nearest)`;
    const options = { compute: resultType([elements, tests]), into: "bool" } as const;
    if (isScalar(tests)) return compute(source, { elements, nearest: tests }, options);
    const shape = isScalar(elements) ? [] : elements.shape;
    if (tests.count === 0) return compute("invert", { invert }, { shape });
    const [sorted] = sort(tests.reshape([-1]));
    const searchable = isFloating(sorted.dtype) ? sorted.maskedFill(sorted.isnan(), Infinity) : sorted;
    const place = bisect(searchable, elements, false, "int32").clampMax(tests.count - 1);
    const nearest = lookUp(
      sorted,
      [place],
      [0],
      shape.map(() => -1),
      shape,
    );
    return compute(source, { elements, nearest }, options);
  },
});

/** The total of `weights` in each of `count` bins. `bins` is in bounds, and as long as `weights`. */
export function tally(bins: Tensor, weights: Tensor, count: number): Tensor {
  return putInto_(weights.newZeros([count]), [bins.cast("int32")], [0], [-1], weights, "add");
}

export const bincount = op(
  "bincount(input: Tensor, weights: Tensor? = None, minlength: int = 0) -> Promise<Tensor>",
  "How often each whole number from 0 occurs, or the total of its `weights`.",
).primitive({
  forward(input, weights, minlength) {
    if (!isIntegral(input.dtype) || input.dtype === "bool")
      throw notImplementedFor("bincount_cpu", input.dtype);
    if (minlength < 0) throw new RuntimeError("minlength should be >= 0");
    let [lowest, highest] = [0, minlength - 1];
    for (const value of hostValues(input)) {
      lowest = Math.min(lowest, Number(value));
      highest = Math.max(highest, Number(value));
    }
    if (input.rank !== 1 || lowest < 0)
      throw new RuntimeError("bincount only supports 1-d non-negative integral inputs.");
    if (weights && !sameShape(weights.shape, input.shape)) {
      throw new RuntimeError("weights should be 1-d and have the same length as input");
    }
    if (!weights || input.count === 0)
      return tally(input, input.cast("int64").newOnes(input.shape), highest + 1);
    return tally(input, weights.dtype === "float32" ? weights : weights.cast("float64"), highest + 1);
  },
});
