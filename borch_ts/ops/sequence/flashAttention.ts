/** Attention as one op that saves no weights, so that its memory grows with the length and not with its square. */

import { gradMode } from "../../autograd/mode";
import { countMultiplyAdds, uncounted } from "../../backend/flops";
import { attend, attendBackward, attendsOnGpu, partsOf } from "../../backend/kernels/attention";
import { computeAll, op } from "../../dispatch";
import { contiguousStrides, product, type Shape, stridesLike } from "../../shape";
import { Tensor } from "../../tensor";
import type { HashedMask } from "../random/dropout";
import { attendInBlocks, gradientsInBlocks, wideDtype } from "./attentionBlocks";

const dropOf = (keep: number, scale: number, seed: Tensor | null): HashedMask | null =>
  seed && keep < 1 ? { keep, scale, seed } : null;

/** In the order of `input`, so that the views which made it can be undone without a copy. */
const blankGradient = ({ shape, strides }: Tensor): Tensor =>
  Tensor.allocate(
    shape,
    "float32",
    strides.at(-1) === 1 ? stridesLike(shape, strides) : contiguousStrides(shape),
  );

const column = (table: Tensor, index: number): Tensor =>
  table.over({ shape: table.shape.with(-1, 1), strides: table.strides, offset: table.offset + index });

function inOneStorage([first, second]: Shape[]): Tensor[] {
  const whole = Tensor.allocate([product(first) + product(second)], "float32");
  const at = (shape: Shape, offset: number): Tensor =>
    whole.over({ shape, strides: contiguousStrides(shape), offset });
  return [at(first, 0), at(second, product(first))];
}

/** All that the backward kernels need to know of each query, in one tensor since they have no binding to spare. */
function summarise(totals: Tensor, output: Tensor, grad: Tensor, summary: Tensor): void {
  computeAll(
    "top = peak == -INF ? 0 : peak; share = total == 0 ? 0 : 1 / total; pull = sum(output * grad)",
    { peak: column(totals, 0), total: column(totals, 1), output, grad },
    { top: column(summary, 0), share: column(summary, 1), pull: column(summary, 2) },
    { dims: [output.rank - 1] },
  );
}

const pairsOf = ({ shape }: Tensor, key: Tensor): number => product(shape.with(-1, key.size(-2)));

export const flashAttention = op(
  "runtime.flashAttention(query: Tensor, key: Tensor, value: Tensor, mask: Tensor?, is_causal: bool, scale: float, keep: float, boost: float, seed: Tensor?, strides: int[], trains: bool) -> Tensor[]",
  "Attention's output, with `strides` and in at least float32, and each query's totals for the backward pass.",
).primitive({
  forward(query, key, value, mask, isCausal, scale, keep, boost, seed, strides, trains) {
    const attention = { query, key, value, mask, isCausal, scale, drop: dropOf(keep, boost, seed) };
    const output = Tensor.allocate(query.shape.with(-1, value.size(-1)), wideDtype(query), strides);
    const totals = Tensor.allocate(query.shape.with(-1, 2), output.dtype);
    countMultiplyAdds("bmm", pairsOf(query, key) * (query.size(-1) + value.size(-1)));
    if (attendsOnGpu(attention)) attend(attention, output, totals, trains);
    else uncounted(() => attendInBlocks(attention, output, column(totals, 0), column(totals, 1)));
    return [output, totals];
  },
  gradFn: "ScaledDotProductFlashAttentionForCpuBackward0",
  saves: ["query", "key", "value", "mask", "seed", "result"],
  backward(given, { query, key, value, mask, is_causal, scale, keep, boost, seed, results }, needed) {
    const attention = {
      query,
      key,
      value,
      mask,
      isCausal: is_causal,
      scale,
      drop: dropOf(keep, boost, seed),
    };
    const [output, totals] = results;
    // As many as if the weights had been kept.
    const ofLogits = needed.query || needed.key;
    const widths =
      (+needed.query + +needed.key) * query.size(-1) + (+ofLogits + +needed.value) * value.size(-1);
    countMultiplyAdds("bmm", pairsOf(query, key) * widths);
    if (gradMode.enabled || !attendsOnGpu(attention)) {
      const grads = uncounted(() => gradientsInBlocks(attention, given));
      return { query: grads[0], key: grads[1], value: grads[2] };
    }
    const grad = given.strides.at(-1) === 1 ? given : given.contiguous();
    const [summary, parts] = inOneStorage([totals.shape.with(-1, 4), partsOf(attention)]);
    summarise(totals, output, grad, summary);
    const grads = [query, key, value].map(blankGradient);
    attendBackward(attention, grad, summary, parts, grads);
    return { query: grads[0], key: grads[1], value: grads[2] };
  },
});
