/** Attention in kernels that store no weights. Only the GPU has them: elsewhere it is made of products. */

import { fitsGpu } from "../../dtype";
import { product } from "../../shape";
import { isMeta } from "../meta";
import { placement, runsOnGpu } from "../placement";
import type { Strided } from "../storage";
import { LARGEST_HEAD, runAttention, runBackward } from "../webgpu/attention";
import { MOST_DIMENSIONS } from "../webgpu/attention/layouts";
import { MULTIPLY_ADDS_PER_STEP } from "./matmul";

export { partsOf } from "../webgpu/attention";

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
  drop: { keep: number; scale: number; seed: Strided } | null;
}

type Operands = Pick<Attention, "query" | "key" | "value" | "mask">;

const inputsOf = ({ query, key, value, mask }: Operands): Strided[] =>
  mask ? [query, key, value, mask] : [query, key, value];

const headSizeOf = ({ shape }: Strided): number => shape[shape.length - 1];

/** Whether the kernels could run, wherever the operands are and however small. */
export const mayAttendOnGpu = (operands: Operands): boolean =>
  placement.mode !== "cpu" &&
  !isMeta(operands.query) &&
  Math.max(headSizeOf(operands.key), headSizeOf(operands.value)) <= LARGEST_HEAD &&
  inputsOf(operands).every(({ dtype, shape }) => fitsGpu(dtype) && shape.length <= MOST_DIMENSIONS);

export function attendsOnGpu(operands: Operands): boolean {
  const { query, key, value } = operands;
  const weights = (product(query.shape) / headSizeOf(query)) * key.shape[key.shape.length - 2];
  const work = weights * (1 + (headSizeOf(key) + headSizeOf(value)) / MULTIPLY_ADDS_PER_STEP);
  return mayAttendOnGpu(operands) && runsOnGpu(work, inputsOf(operands), []);
}

/**
 * Computes `out`, whose rows are contiguous. `totals` is contiguous, and gets two numbers for each query: its largest
 * logit, and the sum of the exponentials of its logits less that. A model that `trains` is not writing token by token.
 */
export function attend(attention: Attention, out: Strided, totals: Strided, trains: boolean): void {
  runAttention("output", attention, [out, totals], [], trains);
}

/**
 * Computes `grads`, those of the queries, the keys and the values. `summary` is contiguous, with four places for each
 * query: its largest logit, the reciprocal of its total, and the product of its output with `grad`. `parts` is
 * contiguous room of the shape `partsOf(attention)`. The two share a storage, since there is no binding to spare.
 */
export function attendBackward(
  attention: Attention,
  grad: Strided,
  summary: Strided,
  parts: Strided,
  grads: Strided[],
): void {
  runBackward(attention, [grad, summary], parts, grads);
}
