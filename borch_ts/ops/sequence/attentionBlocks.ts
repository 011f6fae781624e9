/**
 * Attention and its gradients from ordinary ops, a block of queries at a time, so that few weights exist at once.
 * It serves the CPU, whatever the GPU's kernels do not take, and `create_graph`.
 */

import { differentiable, Position } from "../../dispatch";
import { type DType, float } from "../../dtype";
import { tidy } from "../../lifetime";
import { contiguousStrides } from "../../shape";
import type { Tensor } from "../../tensor";
import { type HashedMask, maskPart } from "../random/dropout";
import { attentionWeights, type Scoring, softmaxOf, spreadHeads } from "./attentionWeights";

/** More weights than this are not made at once. */
export const MOST_WEIGHTS = 2 ** 22;
/** Products of fewer rows than this are slow. */
const FEWEST_QUERIES = 16;

/** The leading dimensions agree, except that the keys and the values may have fewer heads. */
export interface Blockwise {
  query: Tensor;
  key: Tensor;
  value: Tensor;
  mask: Tensor | null;
  isCausal: boolean;
  scale: number;
  drop: HashedMask | null;
}

/** What sums are kept in. */
export const wideDtype = ({ dtype }: Tensor): DType => (dtype === "float64" ? dtype : "float32");

interface Block {
  /** The block's part of a tensor with a row for each query, or for each key. */
  ofQueries(tensor: Tensor): Tensor;
  ofKeys(tensor: Tensor): Tensor;
  query: Tensor;
  key: Tensor;
  value: Tensor;
  scoring: Scoring;
  dropped(weights: Tensor): Tensor;
}

function forEachBlock(attention: Blockwise, visit: (block: Block) => void): void {
  const { mask, isCausal, scale, drop } = attention;
  const dtype = wideDtype(attention.query);
  const query = attention.query.cast(dtype);
  const [key, value] = [attention.key, attention.value].map((shared) =>
    query.rank > 2 ? spreadHeads(shared.cast(dtype), query) : shared.cast(dtype),
  );
  const [queries, keys] = [query.size(-2), key.size(-2)];
  const strides = contiguousStrides(query.shape.with(-1, keys));
  const perQuery = (query.count / query.size(-1) / queries) * keys;
  const step = Math.max(FEWEST_QUERIES, Math.floor(MOST_WEIGHTS / 4 / perQuery));
  for (let first = 0; first < queries; first += step) {
    const count = Math.min(step, queries - first);
    const seen = isCausal ? Math.min(keys, first + count) : keys;
    const ofQueries = (tensor: Tensor): Tensor => tensor.narrow(-2, first, count);
    const ofKeys = (tensor: Tensor): Tensor => tensor.narrow(-2, 0, seen);
    tidy(() => {
      const parts = { query: ofQueries(query), key: ofKeys(key), value: ofKeys(value) };
      const whole = mask?.expand([...mask.shape.slice(0, -2), queries, keys]);
      const scores = parts.query.matmul(parts.key.transpose(-1, -2));
      const part = whole ? ofQueries(whole).narrow(-1, 0, seen) : null;
      const scoring = { scores, mask: part, isCausal, scale, firstQuery: first };
      const factors =
        drop && maskPart(1, new Position(scores.shape, strides, (first * keys) | 0), drop, dtype);
      visit({ ...parts, ofQueries, ofKeys, scoring, dropped: (all) => (factors ? all.mul(factors) : all) });
    });
  }
}

export function attendInBlocks(attention: Blockwise, output: Tensor, peak: Tensor, total: Tensor): void {
  forEachBlock(attention, ({ ofQueries, scoring, dropped, value }) => {
    const weights = softmaxOf(scoring, 0, { peak: ofQueries(peak), total: ofQueries(total) });
    ofQueries(output).copy_(dropped(weights).matmul(value));
  });
}

/** The gradients of the queries, the keys and the values. */
export function gradientsInBlocks(attention: Blockwise, outputGrad: Tensor): Tensor[] {
  const { query, key, value, isCausal, scale } = attention;
  const leading = query.shape.slice(0, -2);
  const grads = [query, key, value].map(({ shape }) => outputGrad.newZeros([...leading, ...shape.slice(-2)]));
  forEachBlock(attention, (block) => {
    const { scoring, dropped, ofQueries, ofKeys } = block;
    const weights = attentionWeights(scoring.scores, scoring.mask, isCausal, scale, 0, scoring.firstQuery);
    const grad = ofQueries(outputGrad);
    const pull = dropped(grad.matmul(block.value.transpose(-1, -2)));
    const slope = differentiable(
      "scale * weights * (pull - sum(pull * weights))",
      { weights, pull, scale: float(scale) },
      { dims: [weights.rank - 1] },
    );
    ofQueries(grads[0]).add_(slope.matmul(block.key));
    ofKeys(grads[1]).add_(slope.transpose(-1, -2).matmul(block.query));
    ofKeys(grads[2]).add_(dropped(weights).transpose(-1, -2).matmul(grad));
  });
  const overGroups = (grad: Tensor, { shape, count }: Tensor): Tensor =>
    grad.count === count ? grad : grad.reshape(shape.toSpliced(-2, 0, -1)).sum([-3]);
  return [grads[0], overGroups(grads[1], key), overGroups(grads[2], value)];
}
