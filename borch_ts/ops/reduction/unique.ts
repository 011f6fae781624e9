/** Distinct values. How many there are decides the result's shape, so the CPU finds them. */

import { op } from "../../dispatch";
import type { HostArray } from "../../dtype";
import { range, wrapDim } from "../../shape";
import type { Tensor } from "../../tensor";
import { fromValues, hostValues } from "../transfer/values";

/** Orders slices of `width` elements as a dictionary would. NaN comes last, and equals nothing. */
function compareSlices(values: HostArray, width: number): (a: number, b: number) => number {
  return (a, b) => {
    for (let i = 0; i < width; i++) {
      const [left, right] = [values[a * width + i], values[b * width + i]];
      if (left !== right) return left < right || (Number.isNaN(right) && !Number.isNaN(left)) ? -1 : 1;
    }
    return 0;
  };
}

function distinct(
  input: Tensor,
  dim: number | null,
  sortFirst: boolean,
  wanted: [inverse: boolean, counts: boolean],
): Tensor | Tensor[] {
  const along = dim === null ? 0 : wrapDim(dim, input.rank);
  const slices = dim === null || input.rank === 0 ? input.reshape([-1]) : input.movedim(along, 0);
  const [length] = slices.shape;
  const compare = compareSlices(hostValues(slices), slices.count / length);
  const order = sortFirst ? range(length).sort(compare) : range(length);
  const [firsts, counts, inverse]: number[][] = [[], [], range(length)];
  order.forEach((at, i) => {
    if (i === 0 || compare(order[i - 1], at) !== 0) counts[firsts.push(at) - 1] = 0;
    inverse[at] = firsts.length - 1;
    counts[inverse[at]]++;
  });
  const values = slices
    .indexSelect(0, fromValues(firsts, [firsts.length], "int64"))
    .movedim(0, along)
    .contiguous();
  const extras = [
    fromValues(inverse, dim === null ? input.shape : [length], "int64"),
    fromValues(counts, [counts.length], "int64"),
  ].filter((_, i) => wanted[i]);
  return extras.length > 0 ? [values, ...extras] : values;
}

export const unique = op(
  "unique(input: Tensor, sorted: bool = True, return_inverse: bool = False, return_counts: bool = False, dim: int? = None) -> Promise<any>",
  "The distinct elements, or slices along `dim`, always in order; and if asked, which each one is and how often each occurs.",
).primitive({
  forward: (input, _, inverse, counts, dim) => distinct(input, dim, true, [inverse, counts]),
  gradFn: "Unique2Backward0",
  derivative: {},
});

export const uniqueConsecutive = op(
  "uniqueConsecutive(input: Tensor, return_inverse: bool = False, return_counts: bool = False, dim: int? = None) -> Promise<any>",
  "Like `unique`, but merges only neighbours that are equal.",
).primitive({
  forward: (input, inverse, counts, dim) => distinct(input, dim, false, [inverse, counts]),
  derivative: {},
});
