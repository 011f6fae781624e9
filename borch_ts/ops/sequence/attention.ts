/** Scaled dot-product attention: what it accepts, which way it is computed, and how its result lies in memory. */

import { attendsOnGpu, mayAttendOnGpu } from "../../backend/kernels/attention";
import { isRecording, op } from "../../dispatch";
import { roundingOnce } from "../../dispatch/precision";
import { DTYPES, isFloating } from "../../dtype";
import { IndexError, RuntimeError } from "../../errors";
import {
  broadcastShapes,
  contiguousStrides,
  isContiguous,
  product,
  range,
  type Shape,
  sameShape,
  showShape,
  stridesLike,
} from "../../shape";
import type { Tensor } from "../../tensor";
import { drawHashedMask, dropout, LARGEST_SEEDED_MASK } from "../random/dropout";
import { MOST_WEIGHTS } from "./attentionBlocks";
import { attentionWeights, spreadHeads } from "./attentionWeights";
import { flashAttention } from "./flashAttention";

export interface Attending {
  query: Tensor;
  key: Tensor;
  value: Tensor;
  mask: Tensor | null;
  rate: number;
  isCausal: boolean;
  scale: number;
  /** Whether several heads of the queries may share one of the keys and the values. */
  grouped: boolean;
}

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

const broadcastsTo = (shape: Shape, whole: Shape): boolean =>
  shape.length <= whole.length &&
  shape.every((size, dim) => size === 1 || size === whole[dim + whole.length - shape.length]);

const expanded = (tensor: Tensor, leading: Shape): Tensor =>
  sameShape(tensor.shape.slice(0, -2), leading)
    ? tensor
    : tensor.expand([...leading, ...tensor.shape.slice(-2)]);

/** PyTorch saves a converted copy of a boolean mask, which may therefore change before the backward pass. */
const compactCopy = (mask: Tensor): Tensor =>
  mask.strides.reduce((rest, step, dim) => (step === 0 ? rest.narrow(dim, 0, 1) : rest), mask).clone();

const headsOf = ({ shape }: Tensor): number => shape.at(-3) ?? 1;

/**
 * Attention that keeps no weights, with the strides that `layout` gives for its shape. Null if the weights are needed,
 * are few enough that keeping them is quicker, or do not fit together, which the plain form then reports.
 */
export function attendWithoutWeights(attending: Attending, layout: (shape: Shape) => Shape): Tensor | null {
  const { query, key, value, mask, rate, isCausal, scale, grouped } = attending;
  const operands = [query, key, value];
  if (key.size(-1) !== query.size(-1) || key.size(-2) !== value.size(-2)) return null;
  if (operands.some(({ count, dtype }) => count === 0 || dtype !== query.dtype)) return null;
  if (!(rate < 1) || isRecording([mask])) return null;
  if (grouped && operands.some((operand) => operand.rank < 3 || headsOf(query) % headsOf(operand) !== 0))
    return null;
  const leadingOf = ({ shape }: Tensor): Shape =>
    (grouped ? shape.with(-3, headsOf(query)) : shape).slice(0, -2);
  const leading = broadcastShapes(leadingOf(query), leadingOf(key));
  const weights = [...leading, query.size(-2), key.size(-2)];
  if (!broadcastsTo(leadingOf(value), leading) || (mask && !broadcastsTo(mask.shape, weights))) return null;
  const count = product(weights);
  if (rate > 0 && count <= LARGEST_SEEDED_MASK) return null;
  // A checkpoint expects the same graph when it computes again, wherever the operands are by then.
  const trains = isRecording(operands);
  if (count <= MOST_WEIGHTS && !(trains ? mayAttendOnGpu : attendsOnGpu)(attending)) return null;

  const sharesHeads = leading.length > 0 && headsOf(key) === headsOf(value);
  const [keys, values] = [key, value].map((shared) =>
    sharesHeads
      ? expanded(shared, leading.with(-1, headsOf(key)))
      : expanded(grouped ? spreadHeads(shared, query) : shared, leading),
  );
  const drop = rate > 0 ? drawHashedMask(rate, query.dtype) : { keep: 1, scale: 1, seed: null };
  const strides = layout(weights.with(-1, value.size(-1)));
  const queries = expanded(query, leading);
  const settings = [isCausal, scale, drop.keep, drop.scale, drop.seed, strides, trains] as const;
  const kept = trains && mask?.dtype === "bool" ? compactCopy(mask) : mask;
  const [output] = flashAttention(queries, keys, values, kept, ...settings);
  return output.cast(query.dtype);
}

function attendPlainly({ query, key, value, mask, rate, isCausal, scale, grouped }: Attending): Tensor {
  return roundingOnce((queries: Tensor, key: Tensor, value: Tensor) => {
    const [keys, values] = [key, value].map((shared) => (grouped ? spreadHeads(shared, query) : shared));
    const weights = attentionWeights(queries.matmul(keys.transpose(-1, -2)), mask, isCausal, scale, 0);
    return (rate > 0 ? dropout(weights, rate, true) : weights).matmul(values);
  })(query, key, value);
}

function laidOut(output: Tensor, layout: (shape: Shape) => Shape): Tensor {
  const strides = layout(output.shape);
  if (isContiguous(output.shape, strides)) return output;
  const order = range(output.rank).sort((a, b) => strides[b] - strides[a]);
  return output
    .permute(order)
    .contiguous()
    .permute(range(output.rank).map((dim) => order.indexOf(dim)));
}

/** Whether PyTorch would so much as consider its fused kernel. */
function mayBeFusedInPyTorch(
  operands: Tensor[],
  mask: Tensor | null,
  rate: number,
  grouped: boolean,
): boolean {
  const [query, key, value] = operands;
  const batchesFit = operands.every(({ rank, shape }) => rank === 4 && shape[0] === query.shape[0]);
  const headsFit = headsOf(key) === headsOf(value) && (grouped || headsOf(key) === headsOf(query));
  return batchesFit && headsFit && !mask?.requiresGrad && rate === 0;
}

/** Whether it would take that kernel, which takes both kinds of mask and keeps the query's layout. */
function isFusedInPyTorch(operands: Tensor[], mask: Tensor | null, rate: number, grouped: boolean): boolean {
  const fits = ({ shape, strides }: Tensor): boolean =>
    shape[3] === operands[0].shape[3] && shape[2] > 0 && strides[3] === 1;
  return mayBeFusedInPyTorch(operands, mask, rate, grouped) && operands.every(fits) && mask?.rank !== 3;
}

function checkMaskRank(operands: Tensor[], mask: Tensor | null, rate: number, grouped: boolean): void {
  if (!mask || mask.rank >= 2 || operands.some(({ count }) => count === 0)) return;
  if (!mayBeFusedInPyTorch(operands, mask, rate, grouped)) return;
  throw new IndexError(
    "Dimension out of range (attn_mask needs one for the queries and one for the keys, " +
      `but has the shape ${showShape(mask.shape)})`,
  );
}

export const scaledDotProductAttention = op(
  "F.scaledDotProductAttention(query: Tensor, key: Tensor, value: Tensor, attn_mask: Tensor? = None, dropout_p: float = 0.0, is_causal: bool = False, *, scale: float? = None, enable_gqa: bool = False)",
  "`softmax(query @ key.mT * scale + attn_mask) @ value`. A query that may attend to nothing gives zeros.",
).composite(
  (query, key, value, mask, rate, isCausal, givenScale, grouped) => {
    checkOperands(query, key, value, mask);
    checkMaskRank([query, key, value], mask, rate, grouped);
    const fused = isFusedInPyTorch([query, key, value], mask, rate, grouped);
    if (mask && isCausal && !fused) {
      throw new RuntimeError(
        "_scaled_dot_product_attention: Explicit attn_mask should not be set when is_causal=True",
      );
    }
    const scale = givenScale ?? Math.max(query.size(-1), 1) ** -0.5;
    const attending = { query, key, value, mask, rate, isCausal, scale, grouped };
    // Course code transposes the heads back and calls `view`, which needs PyTorch's layout.
    const layout = (shape: Shape): Shape =>
      fused ? stridesLike(shape, query.strides) : contiguousStrides(shape);
    const output = attendWithoutWeights(attending, layout);
    // The backward pass needs the output. PyTorch's unfused form does not, and so lets it be overwritten.
    if (output) return !fused && output.requiresGrad ? output.clone() : output;
    return laidOut(attendPlainly(attending), layout);
  },
  (query, key, value, mask, rate, _isCausal, _scale, grouped) => {
    if (isFusedInPyTorch([query, key, value], mask, rate, grouped))
      return "ScaledDotProductFlashAttentionForCpuBackward0";
    return Math.max(query.rank, key.rank, value.rank) === 2 ? "MmBackward0" : "UnsafeViewBackward0";
  },
);
