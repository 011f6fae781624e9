/** NumPy's ways to join and to cut, in terms of those in `join.ts`. */

import { op } from "../../dispatch";
import { splitting } from "../../dispatch/conventions";
import { RuntimeError } from "../../errors";
import { range, type Shape, wrapDim } from "../../shape";
import type { Tensor } from "../../tensor";
import { hostValues } from "../transfer/values";
import { meshgrid, withRankAtLeast } from "./arrangement";
import { cat, split, splitWithSizes, stack } from "./join";

function lifted(name: string, tensors: Tensor[], rank: 1 | 2 | 3): Tensor[] {
  if (tensors.length === 0) throw new RuntimeError(`${name} expects a non-empty TensorList`);
  return tensors.map((tensor) => withRankAtLeast(tensor, rank));
}

export const hstack = op(
  "torch.hstack(tensors: Tensor[])",
  "Joins vectors end to end, and other tensors along dimension 1.",
).composite((tensors) => cat(lifted("hstack", tensors, 1), tensors[0].rank <= 1 ? 0 : 1));

export const vstack = op(
  "torch.vstack(tensors: Tensor[])",
  "Joins along dimension 0, with vectors as rows.",
  {
    also: ["torch.rowStack"],
  },
).composite((tensors) => cat(lifted("vstack", tensors, 2), 0));

export const dstack = op("torch.dstack(tensors: Tensor[])", "Joins along dimension 2.").composite((tensors) =>
  cat(lifted("dstack", tensors, 3), 2),
);

export const columnStack = op(
  "torch.columnStack(tensors: Tensor[])",
  "Joins along dimension 1, with vectors as columns.",
).composite((tensors) =>
  hstack(
    lifted("column_stack", tensors, 1).map((tensor) => (tensor.rank === 1 ? tensor.unsqueeze(1) : tensor)),
  ),
);

export const cartesianProd = op(
  "torch.cartesianProd(*tensors: Tensor[])",
  "A row for every way to take one element from each vector.",
).composite((tensors) => {
  if (tensors.some(({ rank }) => rank !== 1)) throw new RuntimeError("Expect a 1D vector for each argument");
  return tensors.length === 1 ? tensors[0] : stack(meshgrid(tensors), -1).flatten(0, -2);
});

export const chunk = op(
  "chunk(input: Tensor, chunks: int, dim: int = 0) -> Tensor[]",
  "Views of at most `chunks` pieces of one size; the last may be short.",
  { also: ["unsafeChunk"], convention: splitting },
).composite((input, chunks, dim) => {
  if (input.rank === 0) throw new RuntimeError("chunk expects at least a 1-dimensional tensor");
  if (chunks <= 0) throw new RuntimeError(`chunk expects \`chunks\` to be greater than 0, got: ${chunks}`);
  const length = input.size(dim);
  if (length === 0) return splitWithSizes(input, range(chunks).fill(0), dim);
  return split(input, Math.ceil(length / chunks), dim);
});

function cutAt(input: Tensor, cuts: Shape, dim: number): Tensor[] {
  if (input.rank === 0)
    throw new RuntimeError(
      "tensor_split expected at least a 1-dimensional tensor, but got a tensor with 0 dims",
    );
  return [0, ...cuts].map((start, i) => input.slice(dim, start, cuts[i] ?? null));
}

export const tensorSplit = op(
  "tensorSplit(input: Tensor, sections: int, dim: int = 0) -> Tensor[]",
  "Views of exactly `sections` pieces, the longer ones first.",
).composite((input, sections, dim) => {
  if (sections <= 0) throw new RuntimeError(`number of sections must be larger than 0, got ${sections}`);
  const length = input.shape[wrapDim(dim, input.rank)];
  const cuts = range(sections - 1, 1).map(
    (i) => i * Math.floor(length / sections) + Math.min(i, length % sections),
  );
  return cutAt(input, cuts, dim);
});

export const tensorSplitAt = op(
  "tensorSplit(input: Tensor, indices: int[], dim: int = 0) -> Tensor[]",
  "Views of the pieces between the given indices.",
).composite(cutAt);

export const tensorSplitByTensor = op(
  "tensorSplit(input: Tensor, tensor_indices_or_sections: Tensor, dim: int = 0) -> Promise<Tensor[]>",
  "The same, with the count or the indices in a tensor.",
).composite((input, where, dim) => {
  if (where.dtype !== "int64" || where.rank > 1)
    throw new RuntimeError(
      "tensor_split expected a zero-dimensional or one-dimensional tensor of dtype long",
    );
  const numbers = Array.from(hostValues(where) as BigInt64Array, Number);
  return where.rank === 0 ? tensorSplit(input, numbers[0], dim) : cutAt(input, numbers, dim);
});

for (const [name, leastRank, usualDim] of [
  ["hsplit", 1, 1],
  ["vsplit", 2, 0],
  ["dsplit", 3, 2],
] as const) {
  const dimOf = ({ rank }: Tensor): number => {
    if (rank >= leastRank) return Math.min(usualDim, rank - 1);
    throw new RuntimeError(
      `torch.${name} requires a tensor with at least ${leastRank} dimension, but got a tensor with ${rank} dimensions!`,
    );
  };
  const doc = `Views of pieces along dimension ${usualDim}.`;
  op(`${name}(input: Tensor, sections: int) -> Tensor[]`, doc).composite((input, sections) => {
    const dim = dimOf(input);
    if (input.shape[dim] % sections === 0) return tensorSplit(input, sections, dim);
    throw new RuntimeError(
      `torch.${name} attempted to split along dimension ${dim}, but the size of the dimension ` +
        `${input.shape[dim]} is not divisible by the split_size ${sections}!`,
    );
  });
  op(`${name}(input: Tensor, indices: int[]) -> Tensor[]`, doc).composite((input, indices) =>
    cutAt(input, indices, dimOf(input)),
  );
}
