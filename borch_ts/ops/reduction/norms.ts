/** Vector norms, and scaling by them. */

import { differentiable, op } from "../../dispatch";
import { type DType, isFloating, labelOf, promoteTypes } from "../../dtype";
import { RuntimeError } from "../../errors";
import { range, type Shape, wrapDim } from "../../shape";
import type { Tensor } from "../../tensor";
import { reduce, reducedDims, restoreDims } from "./totals";

const EXTREME_SLOPE = "won = abs(input) == result || isnan(input); sign(input) * grad * won / sum(won)";

/**
 * For each order, the norm and its derivative. The norm of zeros has the subgradient 0. Powers and their
 * sum are rounded, so that they overflow and vanish where PyTorch's do.
 */
const NORMS: Record<number, [value: string, slope: string]> = {
  0: ["sum(input != 0)", "0"],
  1: ["sum(abs(input))", "grad * sign(input)"],
  2: [
    "sqrt(stored(sum(stored(input * input))))",
    "result == 0 ? 0 : grad * stored(input / (result == 0 ? 1 : result))",
  ],
  [Infinity]: ["amax(abs(input))", EXTREME_SLOPE],
  [-Infinity]: ["amin(abs(input))", EXTREME_SLOPE],
};
const ANY_ORDER = [
  "pow(stored(sum(stored(pow(abs(input), ord)))), 1 / ord)",
  "input == 0 || result == 0 ? 0 : grad * sign(input) * pow(abs(input) / result, ord - 1)",
];

function checkNormable(input: Tensor, ord: number, dim: Shape | null, dtype: DType | null): void {
  if (!isFloating(input.dtype)) {
    throw new RuntimeError(
      `linalg.vector_norm: Expected a floating point or complex tensor as input. Got ${labelOf(input.dtype)}`,
    );
  }
  if (dtype && promoteTypes(input.dtype, dtype) !== dtype) {
    throw new RuntimeError(
      `linalg.vector_norm: the dtype of the input (${labelOf(input.dtype)}) should be convertible without narrowing to the specified dtype (${labelOf(dtype)})`,
    );
  }
  if ((ord < 0 || ord === Infinity) && reducedDims(input, dim).some((at) => input.shape[at] === 0)) {
    throw new RuntimeError(`linalg.vector_norm cannot compute the ${ord < 0 ? ord : "inf"} norm of nothing`);
  }
}

export const vectorNorm = op(
  "linalg.vectorNorm(input: Tensor, ord: float = 2, dim: int[]? = None, keepdim: bool = False, *, dtype: dtype? = None)",
  "`sum(|input| ** ord) ** (1 / ord)` over `dim`.",
).primitive({
  forward(input, ord, dim, keepdim, dtype) {
    checkNormable(input, ord, dim, dtype);
    const isOneElement = ord !== 0 && reducedDims(input, dim).every((at) => input.shape[at] === 1);
    return reduce(
      (NORMS[isOneElement ? 1 : ord] ?? ANY_ORDER)[0],
      input,
      dim,
      keepdim,
      dtype ?? input.dtype,
      { ord },
    );
  },
  gradFn: "LinalgVectorNormBackward0",
  saves: ["input", "result"],
  derivative: {
    input: (grad, { input, ord, dim, result }) =>
      differentiable(
        (NORMS[ord] ?? ANY_ORDER)[1],
        { input, ord, grad: restoreDims(grad, input, dim), result: restoreDims(result, input, dim) },
        { dims: reducedDims(input, dim), shape: input.shape, compute: result.dtype },
      ),
  },
});

export const dist = op(
  "dist(input: Tensor, other: Tensor, p: float = 2)",
  "The `p`-norm of `input - other`.",
).composite((input, other, p) => vectorNorm(input.sub(other), p), "DistBackward0");

export const normalize = op(
  "F.normalize(input: Tensor, p: float = 2.0, dim: int[]? = 1, eps: float = 1e-12)",
  "`input` divided by its `p`-norm over `dim`, or by `eps` if that is larger.",
).composite((input, p, dim, eps) => input.div(vectorNorm(input, p, dim, true).clampMin(eps)));

export const renorm = op(
  "renorm[_](input: Tensor, p: float, dim: int, maxnorm: float)",
  "Scales down each slice along `dim` whose `p`-norm exceeds `maxnorm`.",
).composite((input, p, dim, maxnorm) => {
  if (p <= 0) throw new RuntimeError("renorm: non-positive-norm not supported");
  if (maxnorm < 0) throw new RuntimeError(`renorm: expected maxnorm to be >= 0 but got ${maxnorm}`);
  if (input.rank < 2)
    throw new RuntimeError(`renorm: input needs at least 2 dimensions, got ${input.rank} dimensions`);
  const norms = vectorNorm(input, p, range(input.rank).toSpliced(wrapDim(dim, input.rank), 1), true);
  return input.contiguous().mul(norms.add(1e-7).reciprocal().mul(maxnorm).where(norms.gt(maxnorm), 1));
}, "RenormBackward0");
