/** Attention in kernels that store no weights. Only the GPU has them: elsewhere it is made of products. */

import { product } from "../../shape";
import { runsOnGpu } from "../placement";
import type { Strided } from "../storage";
import { LARGEST_HEAD, MOST_DIMENSIONS, runAttention } from "../webgpu/attention";
import { MULTIPLY_ADDS_PER_STEP } from "./matmul";

/**
 * The operands are (..., heads, rows, features), and are read in place. Their leading dimensions agree, except that
 * neighbouring heads of the queries may share one of the keys and the values.
 */
export interface Attention {
  query: Strided;
  key: Strided;
  value: Strided;
  /** Broadcasts to the weights. A boolean one is true where attention is allowed, and any other is added. */
  mask: Strided | null;
  isCausal: boolean;
  scale: number;
  /** A weight is kept, and scaled, if the hash of its position and `seed` is below `keep`. */
  drop: { keep: number; scale: number; seed: number } | null;
}

export function attendsOnGpu(query: Strided, key: Strided, value: Strided, mask: Strided | null): boolean {
  const inputs = mask ? [query, key, value, mask] : [query, key, value];
  const [keySize, valueSize] = [key, value].map(({ shape }) => shape[shape.length - 1]);
  if (Math.max(keySize, valueSize) > LARGEST_HEAD) return false;
  if (inputs.some(({ shape }) => shape.length > MOST_DIMENSIONS)) return false;
  const weights = (product(query.shape) / keySize) * key.shape[key.shape.length - 2];
  return runsOnGpu(weights * (1 + (keySize + valueSize) / MULTIPLY_ADDS_PER_STEP), inputs, []);
}

/**
 * Computes `out`, whose rows are contiguous. `totals` is contiguous, and gets two numbers for each query: its largest
 * logit, and the sum of the exponentials of its logits less that. A model that `trains` is not writing token by token.
 */
export function attend(attention: Attention, out: Strided, totals: Strided, trains: boolean): void {
  runAttention("output", attention, [out, totals], [], trains);
}

/**
 * Computes `grads`: that of the queries, or those of the keys and the values. `summary` is contiguous, with four places
 * for each query: its largest logit, the reciprocal of its total, and the product of its output with `grad`.
 */
export function attendBackward(
  attention: Attention,
  grad: Strided,
  summary: Strided,
  grads: Strided[],
): void {
  runAttention(grads.length === 1 ? "queries" : "keys", attention, grads, [grad, summary], true);
}
