/** Softmax and its logarithm, each one kernel forward and one backward. */

import type { DType } from "../../dtype";
import { floatOf, isFloating } from "../../dtype";
import type { Tensor } from "../../tensor";
import { compute, differentiable, notImplementedFor, op } from "../declare";
import { reduce, reducedDims, restoreDims } from "./totals";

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

export const softmin = op(
  "F.softmin(input: Tensor, dim: int? = None, dtype: dtype? = None)",
  "`softmax(-input)`",
).composite((input, dim, dtype) => softmax(input.neg(), dim, dtype));

export const logsumexp = op(
  "logsumexp(input: Tensor, dim: int[], keepdim: bool = False)",
  "`log(sum(exp(input)))` over `dim`, computed stably.",
  { also: ["special.logsumexp"] },
).primitive({
  forward: (input, dim, keepdim) =>
    reduce(
      "peak = amax(input); shift = isinf(peak) ? 0 : peak; shift + log(sum(exp(input - shift)))",
      input,
      dim,
      keepdim,
      floatOf(input.dtype),
    ),
  saves: ["input", "result"],
  derivative: {
    input: (grad, { input, result, dim }) =>
      differentiable("grad * exp(input - result)", {
        input,
        grad: restoreDims(grad, input, dim),
        result: restoreDims(result, input, dim),
      }),
  },
});
