/** Sorting, and taking the first few in sorted order. */

import { rowsAlong } from "../../backend/kernels/rows";
import { sortRows } from "../../backend/kernels/sort";
import { op } from "../../dispatch";
import { RuntimeError } from "../../errors";
import { range, wrapDim } from "../../shape";
import { Tensor } from "../../tensor";
import { putInto_ } from "../structure/lookup";

function firstInOrder(input: Tensor, dim: number, descending: boolean, count?: number): Tensor[] {
  const along = wrapDim(dim, input.rank);
  const rows = rowsAlong(input.shape, along);
  const keep = input.rank === 0 ? 1 : (count ?? rows.length);
  const shape = input.shape.map((size, at) => (at === along ? keep : size));
  const [values, indices] = [Tensor.allocate(shape, input.dtype), Tensor.allocate(shape, "int64")];
  sortRows({ input: input.contiguous(), rows, descending, keep, values, indices });
  return [values, indices];
}

/** Adds each element of `grad` at the place along `dim` of `input` that it came from. */
export function returnToOrigins(grad: Tensor, input: Tensor, origins: Tensor, dim: number): Tensor {
  if (input.rank === 0) return grad;
  const along = wrapDim(dim, input.rank);
  const walk = range(input.rank).with(along, -1);
  return putInto_(grad.newZeros(input.shape), [origins.cast("int32")], [along], walk, grad, "add");
}

export const sort = op(
  "sort(input: Tensor, dim: int = -1, descending: bool = False, *, stable: bool? = None) -> (values, indices)",
  "The values in order along `dim`, and where each came from. Equal values always keep their order.",
).primitive({
  forward: (input, dim, descending) => firstInOrder(input, dim, descending),
  saves: ["resultIndices"],
  derivative: { input: (grad, { input, results, dim }) => returnToOrigins(grad, input, results[1], dim) },
});

export const argsort = op(
  "argsort(input: Tensor, dim: int = -1, descending: bool = False, *, stable: bool = False)",
  "The indices that `sort` gives.",
).primitive({ forward: (input, dim, descending) => firstInOrder(input, dim, descending)[1] });

export const msort = op("msort(input: Tensor)", "The values in order along the first dimension.").composite(
  (input) => sort(input, 0)[0],
);

export const topk = op(
  "topk(input: Tensor, k: int, dim: int = -1, largest: bool = True, sorted: bool = True) -> (values, indices)",
  "The `k` largest or smallest values along `dim`, always in order, and where each came from.",
).primitive({
  forward(input, k, dim, largest) {
    if (k < 0 || k > (input.shape[wrapDim(dim, input.rank)] ?? 1))
      throw new RuntimeError("selected index k out of range");
    return firstInOrder(input, dim, largest, k);
  },
  saves: ["resultIndices"],
  derivative: { input: (grad, { input, results, dim }) => returnToOrigins(grad, input, results[1], dim) },
});
