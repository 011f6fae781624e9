/** Multi-head attention with its projections. */

import { compute, op } from "../../dispatch";
import { type DType, isFloating } from "../../dtype";
import { AssertionError, RuntimeError } from "../../errors";
import { type Shape, sameShape, showShape } from "../../shape";
import type { Tensor } from "../../tensor";
import { linear } from "../linalg";
import { dropout } from "../random";
import { cat } from "../structure";
import { type Attending, attendWithoutWeights } from "./attention";
import { attentionWeights } from "./attentionWeights";

type Optional = Tensor | null;

const showSize = (shape: Shape): string => `torch.Size(${showShape(shape)})`;

function ensure(condition: unknown, message: string): asserts condition {
  if (!condition) throw new AssertionError(message);
}

export const additiveMask = op(
  "runtime.additiveMask(mask: Tensor, dtype: dtype, name: str)",
  "A mask to add to scores. A boolean one is true where attention is forbidden.",
).composite((mask, dtype, name) => {
  if (isFloating(mask.dtype)) return mask;
  ensure(mask.dtype === "bool", `only bool and floating types of ${name} are supported`);
  return compute("mask ? -INF : 0", { mask }, { compute: dtype });
});

function checkRanks(query: Tensor, key: Tensor, value: Tensor, padding: Optional, mask: Optional): void {
  const { rank } = query;
  ensure(
    rank === 2 || rank === 3,
    `query should be unbatched 2D or batched 3D tensor but received ${rank}-D query tensor`,
  );
  const lead = `For ${rank === 3 ? "batched" : "unbatched"} (${rank}-D) \`query\`, expected`;
  ensure(
    key.rank === rank && value.rank === rank,
    `${lead} \`key\` and \`value\` to be ${rank}-D but found ${key.rank}-D and ${value.rank}-D tensors respectively`,
  );
  ensure(
    !padding || padding.rank === rank - 1,
    `${lead} \`key_padding_mask\` to be \`None\` or ${rank - 1}-D but found ${padding?.rank}-D tensor instead`,
  );
  ensure(
    !mask || mask.rank === 2 || mask.rank === 3,
    `${lead} \`attn_mask\` to be \`None\`, 2-D or 3-D but found ${mask?.rank}-D tensor instead`,
  );
}

/** `linear` on (length, batch, features), without a copy if the batch is outermost in memory. */
function project(input: Tensor, weight: Tensor, bias: Optional): Tensor {
  return input.packed
    ? linear(input, weight, bias)
    : linear(input.transpose(0, 1), weight, bias).transpose(0, 1);
}

/** Inputs that are one tensor share one matrix product. */
function projectWithPackedWeight([query, key, value]: Tensor[], weight: Tensor, bias: Optional): Tensor[] {
  if (query === key && key === value) return project(query, weight, bias).chunk(3, -1);
  const size = query.size(-1);
  const sizes = key === value ? [size, 2 * size] : [size, size, size];
  const biases = bias?.splitWithSizes(sizes);
  return weight
    .splitWithSizes(sizes)
    .flatMap((part, i) => project([query, key, value][i], part, biases?.[i] ?? null).split(size, -1));
}

/** Both masks as one, which broadcasts to `shape`: (batch, heads, queries, keys). */
function mergeMasks(mask: Optional, padding: Optional, shape: Shape, dtype: DType): Optional {
  const [batch, heads, queries, keys] = shape;
  const parts: Tensor[] = [];
  if (mask) {
    const expected = mask.rank === 2 ? [queries, keys] : [batch * heads, queries, keys];
    if (!sameShape(mask.shape, expected)) {
      throw new RuntimeError(
        `The shape of the ${mask.rank}D attn_mask is ${showSize(mask.shape)}, but should be (${expected.join(", ")}).`,
      );
    }
    parts.push(additiveMask(mask.rank === 2 ? mask : mask.reshape(shape), dtype, "attn_mask"));
  }
  if (padding) {
    const rows = padding.rank === 1 ? padding.unsqueeze(0) : padding;
    for (const [dim, size] of [batch, keys].entries()) {
      ensure(
        rows.shape[dim] === size,
        `Expected key_padded_mask.shape[${dim}] to be ${size}, but got ${rows.shape[dim]}`,
      );
    }
    parts.push(additiveMask(rows, dtype, "key_padding_mask").reshape([batch, 1, 1, keys]));
  }
  return parts.length === 2 ? parts[0].add(parts[1]) : (parts[0] ?? null);
}

const withZeros = (input: Tensor, dim: number, count: number): Tensor =>
  count === 0 ? input : cat([input, input.newZeros(input.shape.with(dim, count))], dim);

/** The strides of (batch, heads, length, features) in which the output's projection wants it. */
const lengthOutermost = ([batch, heads, , size]: Shape): Shape => [
  heads * size,
  size,
  batch * heads * size,
  1,
];

/** The heads' outputs, and their weights if needed. */
function attendByHead(attending: Attending, needWeights: boolean): [Tensor, Optional] {
  const output = needWeights ? null : attendWithoutWeights(attending, lengthOutermost);
  if (output) return [output, null];
  const { query, key, value, mask, rate, isCausal, scale } = attending;
  const ifAllMasked = needWeights ? Number.NaN : 0;
  const all = attentionWeights(query.matmul(key.transpose(2, 3)), mask, isCausal, scale, ifAllMasked);
  const weights = rate > 0 ? dropout(all, rate, true) : all;
  return [weights.matmul(value), needWeights ? weights : null];
}

export const multiHeadAttentionForward = op(
  "F.multiHeadAttentionForward(query: Tensor, key: Tensor, value: Tensor, embed_dim_to_check: int, num_heads: int, in_proj_weight: Tensor?, in_proj_bias: Tensor?, bias_k: Tensor?, bias_v: Tensor?, add_zero_attn: bool, dropout_p: float, out_proj_weight: Tensor, out_proj_bias: Tensor?, training: bool = True, key_padding_mask: Tensor? = None, need_weights: bool = True, attn_mask: Tensor? = None, use_separate_proj_weight: bool = False, q_proj_weight: Tensor? = None, k_proj_weight: Tensor? = None, v_proj_weight: Tensor? = None, static_k: Tensor? = None, static_v: Tensor? = None, average_attn_weights: bool = True, is_causal: bool = False) -> Tensor?[]",
  "What `nn.MultiheadAttention` computes, on inputs of (length, batch, features): the output, and the weights if needed.",
).composite(
  (
    query,
    key,
    value,
    embedDim,
    heads,
    inWeight,
    inBias,
    keyBias,
    valueBias,
    addZeros,
    rate,
    outWeight,
    outBias,
    training,
    padding,
    needWeights,
    givenMask,
    separate,
    queryWeight,
    keyWeight,
    valueWeight,
    staticKeys,
    staticValues,
    averageWeights,
    causalHint,
  ) => {
    checkRanks(query, key, value, padding, givenMask);
    if (causalHint && !givenMask) {
      throw new RuntimeError(
        "Need attn_mask if specifying the is_causal hint. `nn.Transformer.generate_square_subsequent_mask` makes one.",
      );
    }
    const batched = query.rank === 3;
    const inputs = [query, key, value].map((input) => (batched ? input : input.unsqueeze(1)));
    const [length, batch, features] = inputs[0].shape;
    ensure(features === embedDim, `was expecting embedding dimension of ${embedDim}, but got ${features}`);
    ensure(embedDim % heads === 0, `embed_dim ${embedDim} not divisible by num_heads ${heads}`);
    ensure(!keyBias === !valueBias, "bias_k and bias_v must be given together");
    ensure(!keyBias || !(staticKeys || staticValues), "bias cannot be added to static key or value.");

    let projected: Tensor[];
    if (separate) {
      const [keyLead, valueLead] = inputs.slice(1).map(({ shape }) => showSize(shape.slice(0, 2)));
      ensure(
        keyLead === valueLead,
        `key's sequence and batch dims ${keyLead} do not match value's ${valueLead}`,
      );
      ensure(
        queryWeight && keyWeight && valueWeight,
        "use_separate_proj_weight is True but a weight is None",
      );
      const biases = inBias?.chunk(3);
      projected = [queryWeight, keyWeight, valueWeight].map((weight, i) =>
        project(inputs[i], weight, biases?.[i] ?? null),
      );
    } else {
      const [keySize, valueSize] = inputs.slice(1).map(({ shape }) => showSize(shape));
      ensure(keySize === valueSize, `key shape ${keySize} does not match value shape ${valueSize}`);
      ensure(inWeight, "use_separate_proj_weight is False but in_proj_weight is None");
      projected = projectWithPackedWeight(inputs, inWeight, inBias);
    }

    const headSize = embedDim / heads;
    const byHead = (input: Tensor): Tensor =>
      input.reshape([input.shape[0], batch, heads, headSize]).permute([1, 2, 0, 3]);
    const memory = (own: Tensor, fixed: Optional, bias: Optional): Tensor => {
      const all = fixed
        ? fixed.reshape([batch, heads, fixed.shape[1], headSize])
        : byHead(bias ? cat([own, bias.expand([1, batch, embedDim])]) : own);
      return withZeros(all, 2, Number(addZeros));
    };
    const [keys, values] = [
      memory(projected[1], staticKeys, keyBias),
      memory(projected[2], staticValues, valueBias),
    ];

    // PyTorch trusts the hint, and so never looks at the mask, exactly when this holds.
    const isCausal = causalHint && !padding && !needWeights;
    const addedKeys = Number(addZeros) + Number(keyBias !== null);
    const maskShape = [batch, heads, length, keys.shape[2] - addedKeys];
    const merged = mergeMasks(isCausal ? null : givenMask, padding, maskShape, query.dtype);
    const attending = {
      query: byHead(projected[0]),
      key: keys,
      value: values,
      mask: merged && withZeros(merged, -1, addedKeys),
      rate: training ? rate : 0,
      isCausal,
      scale: headSize ** -0.5,
      grouped: false,
    };
    const [mixed, weights] = attendByHead(attending, needWeights);
    const output = linear(mixed.permute([2, 0, 1, 3]).reshape([length, batch, embedDim]), outWeight, outBias);
    const reported = weights && averageWeights ? weights.mean([1]) : weights;
    return batched ? [output, reported] : [output.squeeze(1), reported?.squeeze(0) ?? null];
  },
);
