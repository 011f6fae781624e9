/** An inference tensor is refused where PyTorch would save it, which is not always where our ops do. */

import { checkSavable } from "../autograd/saved";
import { isIntegral } from "../dtype";
import { Tensor } from "../tensor";
import type { Declaration } from "./registry";

const SAVING_ONLY_RESULTS =
  /^(l1Loss|rmsNorm|marginRankingLoss|polar|takeAlongDim|indexAdd_?|scaledDotProductAttention)$/;
const COPYING_BATCHES = /^(linear|matmul|multiHeadAttentionForward)$/;
const PLACES = new Set(["index", "indices", "target", "mask", "condition", "offsets"]);

/** Whether what PyTorch saves is something that it has made from `tensor`. */
function isSavedIndirectly(name: string, args: unknown[], tensor: Tensor): boolean {
  if (COPYING_BATCHES.test(name)) return tensor.rank > 2 && !tensor.packed;
  return SAVING_ONLY_RESULTS.test(name) || (tensor === args[0] && args.includes("same"));
}

export function withSavableArguments({ schema: { name } }: Declaration, args: unknown[]): unknown[] {
  return args.map((arg, i) => {
    const isTarget = i === 0 && name.endsWith("_");
    if (!(arg instanceof Tensor) || !arg.inference || isTarget || !isSavedIndirectly(name, args, arg))
      return arg;
    if (arg.requiresGrad) return arg;
    const plain = arg.over(arg);
    plain.inference = null;
    return plain;
  });
}

/** PyTorch saves indices, labels and masks as they are given, where we save a converted copy. */
export function checkPlacesSavable({ schema }: Declaration, args: unknown[]): void {
  const isIndexing = schema.name === "index";
  schema.parameters.forEach(({ name }, i) => {
    if (!PLACES.has(name) && !isIndexing && !schema.name.startsWith("embedding")) return;
    for (const item of [args[i]].flat()) {
      // Between brackets, a single index is read as a number.
      if (item instanceof Tensor && isIntegral(item.dtype) && !(isIndexing && item.rank === 0))
        checkSavable(item);
    }
  });
}
