/** Questions about all the elements at once. */

import { compute, op } from "../../dispatch";
import { type Shape, sameShape } from "../../shape";
import { patiently, type Task } from "../../task";
import type { Tensor } from "../../tensor";
import { hostValues, readable } from "../transfer/values";
import { dropDims, reducedDims } from "./totals";

function decide(source: string, input: Tensor, dim: Shape | null, keepdim: boolean): Tensor {
  // Unlike a sum, these take an empty list to mean no dimensions.
  const dims = dim?.length === 0 ? [] : reducedDims(input, dim);
  const into = input.dtype === "uint8" ? "uint8" : "bool";
  return dropDims(compute(source, { input }, { dims, into }), dims, keepdim);
}

export const any = op(
  "any(input: Tensor, dim: int[]? = None, keepdim: bool = False)",
  "Whether some element over `dim` is nonzero.",
).primitive({ forward: (input, dim, keepdim) => decide("sum(input != 0) != 0", input, dim, keepdim) });

export const all = op(
  "all(input: Tensor, dim: int[]? = None, keepdim: bool = False)",
  "Whether every element over `dim` is nonzero.",
).primitive({ forward: (input, dim, keepdim) => decide("sum(!input) == 0", input, dim, keepdim) });

export const countNonzero = op(
  "countNonzero(input: Tensor, dim: int[]? = None)",
  "How many elements over `dim` are nonzero.",
).composite((input, dim) => input.cast("bool").sum(dim));

/** Reads one flag back from the GPU, rather than the tensors that were compared. */
function* holdsEverywhere(input: Tensor, other: Tensor, compare: () => Tensor): Task<boolean> {
  const flag = yield* patiently(
    () => all(compare()),
    () => [input.storage, other.storage],
  );
  return hostValues(yield* readable(flag))[0] !== 0;
}

export const equal = op(
  "equal(input: Tensor, other: Tensor) -> Promise<bool>",
  "Whether the shapes and all the elements are the same.",
).task(function* (input, other) {
  return sameShape(input.shape, other.shape) && (yield* holdsEverywhere(input, other, () => input.eq(other)));
});

export const allclose = op(
  "allclose(input: Tensor, other: Tensor, rtol: float = 1e-05, atol: float = 1e-08, equal_nan: bool = False) -> Promise<bool>",
  "Whether `isclose` holds everywhere.",
).task(function* (input, other, rtol, atol, equalNan) {
  return yield* holdsEverywhere(input, other, () => input.isclose(other, rtol, atol, equalNan));
});
