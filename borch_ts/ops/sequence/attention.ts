/** Scaled dot-product attention: two matrix products around one kernel that scales, masks and normalises. */

import { compute, differentiable, op, Position } from "../../dispatch";
import { roundingOnce } from "../../dispatch/precision";
import { DTYPES, float, isFloating } from "../../dtype";
import { RuntimeError } from "../../errors";
import { broadcastShapes, sameShape, showShape } from "../../shape";
import type { Tensor } from "../../tensor";
import { dropout } from "../random";

const lastDim = ({ rank }: Tensor): { dims: number[] } => ({ dims: [rank - 1] });

export const attentionWeights = op(
  "runtime.attentionWeights(scores: Tensor, mask: Tensor?, is_causal: bool, scale: float, if_all_masked: float)",
  "The softmax of scaled and masked scores. A boolean mask is true where attention is allowed.",
).primitive({
  forward(scores, mask, isCausal, scale, if_all_masked) {
    const { shape, rank } = scores;
    const whole = mask ? broadcastShapes(shape, mask.shape) : shape;
    if (!sameShape(whole, shape)) {
      throw new RuntimeError(
        `output with shape ${showShape(shape)} doesn't match the broadcast shape ${showShape(whole)}`,
      );
    }
    let logit = "scores * scale";
    if (mask) logit = mask.dtype === "bool" ? `(mask ? ${logit} : -INF)` : `${logit} + mask`;
    if (isCausal) logit = `key <= query ? ${logit} : -INF`;
    const [query, key] = [Position.along(shape, rank - 2), Position.along(shape, rank - 1)];
    return compute(
      `logit = ${logit}; weight = logit == -INF ? 0 : exp(logit - amax(logit)); total = sum(weight);
       total == 0 ? if_all_masked : weight / total`,
      { scores, mask, scale, query, key, if_all_masked },
      { ...lastDim(scores), compute: scores.dtype },
    );
  },
  gradFn: "SoftmaxBackward0",
  saves: ["result"],
  backward(grad, { result, scale }, needed) {
    const source = "factor * result * (grad - sum(grad * result))";
    const scaled = (factor: number): Tensor =>
      differentiable(source, { grad, result, factor: float(factor) }, lastDim(result));
    return { scores: needed.scores ? scaled(scale) : null, mask: needed.mask ? scaled(1) : null };
  },
});

function checkOperands(query: Tensor, key: Tensor, value: Tensor, mask: Tensor | null): void {
  const type = ({ dtype }: Tensor): string => DTYPES[dtype].cType;
  if (key.dtype !== query.dtype || value.dtype !== query.dtype) {
    throw new RuntimeError(
      "Expected query, key, and value to have the same dtype, but got " +
        `query.dtype: ${type(query)} key.dtype: ${type(key)} and value.dtype: ${type(value)} instead.`,
    );
  }
  if (!isFloating(query.dtype))
    throw new RuntimeError(`attention needs floating-point inputs, but got ${type(query)}`);
  if (Math.min(query.rank, key.rank, value.rank) < 2) {
    throw new RuntimeError(
      "Expected query, key, and value to all be at least 2 dimensional, but got " +
        `query.dim: ${query.rank} key.dim: ${key.rank} and value.dim: ${value.rank} instead.`,
    );
  }
  if (mask && !["bool", "float32", query.dtype].includes(mask.dtype)) {
    throw new RuntimeError(
      "Expected attn_mask dtype to be bool or float or to match query dtype, but got " +
        `attn_mask.dtype: ${type(mask)} and query.dtype: ${type(query)} instead.`,
    );
  }
}

/** Repeats each head of `shared` for its group of `query`'s heads. */
function spreadHeads(shared: Tensor, query: Tensor): Tensor {
  const [heads, own] = [query.size(-3), shared.size(-3)];
  if (heads % own !== 0) {
    throw new RuntimeError("Number of heads in key and value must divide the number of heads in query");
  }
  const { shape } = shared;
  return shared
    .unsqueeze(-3)
    .expand(shape.toSpliced(-2, 0, heads / own))
    .reshape(shape.with(-3, heads));
}

/** Whether PyTorch would take its fused kernel, which takes both kinds of mask and keeps the query's layout. */
function isFusedInPyTorch(
  query: Tensor,
  key: Tensor,
  value: Tensor,
  mask: Tensor | null,
  rate: number,
): boolean {
  const fits = ({ rank, shape }: Tensor): boolean =>
    rank === 4 && shape[0] === query.shape[0] && shape[3] === query.shape[3];
  return [query, key, value].every(fits) && rate === 0 && !mask?.requiresGrad;
}

export const scaledDotProductAttention = op(
  "F.scaledDotProductAttention(query: Tensor, key: Tensor, value: Tensor, attn_mask: Tensor? = None, dropout_p: float = 0.0, is_causal: bool = False, *, scale: float? = None, enable_gqa: bool = False)",
  "`softmax(query @ key.mT * scale + attn_mask) @ value`. A query that may attend to nothing gives zeros.",
).composite(
  (query, key, value, mask, rate, isCausal, scale, grouped) => {
    checkOperands(query, key, value, mask);
    const fused = isFusedInPyTorch(query, key, value, mask, rate);
    if (mask && isCausal && !fused) {
      throw new RuntimeError(
        "_scaled_dot_product_attention: Explicit attn_mask should not be set when is_causal=True",
      );
    }
    const output = roundingOnce((queries: Tensor, key: Tensor, value: Tensor) => {
      const [keys, values] = [key, value].map((shared) => (grouped ? spreadHeads(shared, query) : shared));
      const scores = queries.matmul(keys.transpose(-1, -2));
      const weights = attentionWeights(
        scores,
        mask,
        isCausal,
        scale ?? Math.max(query.size(-1), 1) ** -0.5,
        0,
      );
      return (rate > 0 ? dropout(weights, rate, true) : weights).matmul(values);
    })(query, key, value);
    // Course code transposes the heads back and calls `view`, which needs this layout.
    const headsAreInner = fused && query.strides[1] < query.strides[2];
    return headsAreInner ? output.transpose(1, 2).contiguous().transpose(1, 2) : output;
  },
  (query, key, value, mask, rate) =>
    isFusedInPyTorch(query, key, value, mask, rate)
      ? "ScaledDotProductFlashAttentionForCpuBackward0"
      : "UnsafeViewBackward0",
);
