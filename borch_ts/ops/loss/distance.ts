/** Distances and angles between vectors. */

import { op } from "../../dispatch";
import { float, isFloating, labelOf, resultType } from "../../dtype";
import { RuntimeError } from "../../errors";
import { broadcastShapes } from "../../shape";
import type { Tensor } from "../../tensor";
import { vectorNorm } from "../reduction/norms";
import { triuIndices } from "../structure/triangles";

/** `input`, raised to `least` where it is smaller, with the gradient that it would have had untouched. */
export const atLeast = op(
  "runtime.atLeast(input: Tensor, least: float)",
  "`clamp_min` that autograd does not see.",
).primitive({
  forward: (input, least) => input.clampMin(least),
  derivative: { input: (grad) => grad },
});

export const pairwiseDistance = op(
  "F.pairwiseDistance(x1: Tensor, x2: Tensor, p: float = 2.0, eps: float = 1e-6, keepdim: bool = False)",
  "The `p`-norm of `x1 - x2 + eps`, along the last dimension.",
  { also: ["torch.pairwiseDistance"] },
).composite(
  (x1, x2, p, eps, keepdim) => vectorNorm(x1.sub(x2).add(float(eps)), p, [-1], keepdim),
  "NormBackward1",
);

export const cosineSimilarity = op(
  "F.cosineSimilarity(x1: Tensor, x2: Tensor, dim: int = 1, eps: float = 1e-8)",
  "The cosine of the angle between vectors that lie along `dim`. No length counts as less than `eps`.",
  { also: ["torch.cosineSimilarity"] },
).composite((x1, x2, dim, eps) => {
  const dtype = resultType([x1, x2]);
  if (!isFloating(dtype))
    throw new RuntimeError(
      `expected common dtype to be floating point, yet common dtype is ${labelOf(dtype)}`,
    );
  if (eps < 0) throw new RuntimeError(`eps must be non-negative, got: ${eps}`);
  const shape = broadcastShapes(x1.shape, x2.shape);
  const unit = (vectors: Tensor): Tensor => {
    const whole = vectors.cast(dtype).expand(shape);
    return whole.div(atLeast(vectorNorm(whole, 2, [dim], true), eps));
  };
  return unit(x1).mul(unit(x2)).sum(dim);
});

export const pdist = op(
  "F.pdist(input: Tensor, p: float = 2.0)",
  "The `p`-norm distance between each row and each later row.",
  { also: ["torch.pdist"] },
).composite((input, p) => {
  if (input.rank !== 2) throw new RuntimeError(`pdist only supports 2D tensors, got: ${input.rank}D`);
  if (!isFloating(input.dtype)) throw new RuntimeError("pdist only supports floating-point dtypes");
  if (p < 0) throw new RuntimeError("pdist only supports non-negative p values");
  const [rows, columns] = input.shape;
  const pairs = triuIndices(rows, rows, 1);
  const gaps = input.indexSelect(0, pairs.select(0, 0)).sub(input.indexSelect(0, pairs.select(0, 1)));
  return columns === 0 ? gaps.sum(1) : vectorNorm(gaps, p, [1]);
}, "PdistBackward0");
