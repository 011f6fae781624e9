/** Softmax and its logarithm, each one kernel forward and one backward. */

import { compute, differentiable, notImplementedFor, op } from "../../dispatch";
import type { DType } from "../../dtype";
import { floatOf, isFloating } from "../../dtype";
import type { Tensor } from "../../tensor";
import { warn } from "../../warnings";
import { reduce, reducedDims, restoreDims } from "./totals";

const dimsOf = (input: Tensor, dim: number): number[] => reducedDims(input, [dim]);

function normalise(name: string, source: string, input: Tensor, dim: number, dtype: DType | null): Tensor {
  if (!isFloating(dtype ?? input.dtype)) throw notImplementedFor(name, input.dtype);
  return compute(source, { input }, { dims: dimsOf(input, dim), compute: dtype ?? input.dtype });
}

export const softmax = op(
  "softmax(input: Tensor, dim: int, dtype: dtype? = None)",
  "Exponentials that sum to 1 along `dim`.",
  { also: ["special.softmax"] },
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
  "logSoftmax(input: Tensor, dim: int, dtype: dtype? = None)",
  "The logarithm of `softmax`, computed stably.",
  { also: ["special.logSoftmax"] },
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

/** `torch.nn.functional` still lets `dim` out, and guesses it from the rank. */
function guessedDim(name: string, { rank }: Tensor): number {
  warn(
    `Implicit dimension choice for ${name} has been deprecated. Change the call to include dim=X as an argument.`,
  );
  return [0, 1, 3].includes(rank) ? 0 : 1;
}

export const functionalSoftmax = op(
  "F.softmax(input: Tensor, dim: int? = None, _stacklevel: int = 3, dtype: dtype? = None)",
  "`torch.softmax`, which guesses a `dim` that is left out.",
).composite((input, dim, _, dtype) => softmax(input, dim ?? guessedDim("softmax", input), dtype));

export const functionalLogSoftmax = op(
  "F.logSoftmax(input: Tensor, dim: int? = None, _stacklevel: int = 3, dtype: dtype? = None)",
  "`torch.log_softmax`, which guesses a `dim` that is left out.",
).composite((input, dim, _, dtype) => logSoftmax(input, dim ?? guessedDim("log_softmax", input), dtype));

export const softmin = op(
  "F.softmin(input: Tensor, dim: int? = None, _stacklevel: int = 3, dtype: dtype? = None)",
  "`softmax(-input)`",
).composite((input, dim, _, dtype) => softmax(input.neg(), dim ?? guessedDim("softmin", input), dtype));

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
