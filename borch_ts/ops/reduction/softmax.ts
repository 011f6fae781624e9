/** Softmax and its logarithm, each one kernel forward and one backward. */

import type { DType } from "../../dtype";
import { isFloating } from "../../dtype";
import type { Tensor } from "../../tensor";
import { compute, differentiable, notImplementedFor, op } from "../declare";
import { reducedDims } from "./totals";

/** With no `dim`, PyTorch guesses it from the rank. */
const dimsOf = (input: Tensor, dim: number | null): number[] =>
  reducedDims(input, [dim ?? ([0, 1, 3].includes(input.rank) ? 0 : 1)]);

function normalise(
  name: string,
  source: string,
  input: Tensor,
  dim: number | null,
  dtype: DType | null,
): Tensor {
  if (!isFloating(dtype ?? input.dtype)) throw notImplementedFor(name, input.dtype);
  return compute(source, { input }, { dims: dimsOf(input, dim), compute: dtype ?? input.dtype });
}

export const softmax = op(
  "softmax(input: Tensor, dim: int? = None, dtype: dtype? = None)",
  "Exponentials that sum to 1 along `dim`.",
  {
    also: ["F.softmax", "special.softmax"],
  },
).primitive({
  forward: (input, dim, dtype) =>
    normalise(
      "softmax_lastdim_kernel_impl",
      "weight = exp(input - amax(input)); weight / sum(weight)",
      input,
      dim,
      dtype,
    ),
  saves: ["result"],
  derivative: {
    input: (grad, { result, dim }) =>
      differentiable("result * (grad - sum(grad * result))", { grad, result }, { dims: dimsOf(result, dim) }),
  },
});

export const logSoftmax = op(
  "logSoftmax(input: Tensor, dim: int? = None, dtype: dtype? = None)",
  "The logarithm of `softmax`, computed stably.",
  {
    also: ["F.logSoftmax", "special.logSoftmax"],
  },
).primitive({
  forward: (input, dim, dtype) =>
    normalise(
      "log_softmax_lastdim_kernel_impl",
      "shifted = input - amax(input); shifted - log(sum(exp(shifted)))",
      input,
      dim,
      dtype,
    ),
  saves: ["result"],
  derivative: {
    input: (grad, { result, dim }) =>
      differentiable("grad - exp(result) * sum(grad)", { grad, result }, { dims: dimsOf(result, dim) }),
  },
});
