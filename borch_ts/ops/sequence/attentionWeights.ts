/** The parts of attention when its weights are a tensor: between two matrix products, one kernel. */

import { computeAll, differentiable, op, Position } from "../../dispatch";
import { float } from "../../dtype";
import { RuntimeError } from "../../errors";
import { broadcastShapes, sameShape, showShape } from "../../shape";
import type { Tensor } from "../../tensor";

const lastDim = ({ rank }: Tensor): { dims: number[] } => ({ dims: [rank - 1] });

/** Scores of the queries from `firstQuery` on, and what makes logits of them. */
export interface Scoring {
  scores: Tensor;
  mask: Tensor | null;
  isCausal: boolean;
  scale: number;
  firstQuery: number;
}

/** Records nothing. Each row's largest logit, and its sum before it is normalised, may be kept in `peak` and `total`. */
export function softmaxOf(
  { scores, mask, isCausal, scale, firstQuery }: Scoring,
  ifAllMasked: number,
  totals?: { peak: Tensor; total: Tensor },
): Tensor {
  const { shape, rank } = scores;
  let logit = "scores * scale";
  if (mask) logit += mask.dtype === "bool" ? " + (mask ? 0 : -INF)" : " + mask";
  if (isCausal) logit = `key <= query ? ${logit} : -INF`;
  const [row, key] = [Position.along(shape, rank - 2), Position.along(shape, rank - 1)];
  const query = new Position(row.shape, row.strides, firstQuery);
  return computeAll(
    `logit = ${logit}; peak = amax(logit); weight = logit == -INF ? 0 : exp(logit - peak); total = sum(weight);
     total == 0 ? if_all_masked : weight / total`,
    { scores, mask, scale, query, key, if_all_masked: ifAllMasked },
    { result: null, ...totals },
    { ...lastDim(scores), compute: scores.dtype },
  )[0];
}

export const attentionWeights = op(
  "runtime.attentionWeights(scores: Tensor, mask: Tensor?, is_causal: bool, scale: float, if_all_masked: float, first_query: int = 0)",
  "The softmax of scaled and masked scores. A boolean mask is true where attention is allowed.",
).primitive({
  forward(scores, mask, isCausal, scale, ifAllMasked, firstQuery) {
    const { shape } = scores;
    const whole = mask ? broadcastShapes(shape, mask.shape) : shape;
    if (!sameShape(whole, shape)) {
      throw new RuntimeError(
        `output with shape ${showShape(shape)} doesn't match the broadcast shape ${showShape(whole)}`,
      );
    }
    return softmaxOf({ scores, mask, isCausal, scale, firstQuery }, ifAllMasked);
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

/** Repeats each head of `shared` for its group of `query`'s heads. */
export function spreadHeads(shared: Tensor, query: Tensor): Tensor {
  const [heads, own] = [query.size(-3), shared.size(-3)];
  if (heads % own !== 0) {
    throw new RuntimeError("Number of heads in key and value must divide the number of heads in query");
  }
  if (heads === own) return shared;
  const { shape } = shared;
  return shared
    .unsqueeze(-3)
    .expand(shape.toSpliced(-2, 0, heads / own))
    .reshape(shape.with(-3, heads));
}
