/** Rows of a table chosen by index, and indices as one-hot rows. */

import { noGrad } from "../../autograd/mode";
import { compute, op, Position } from "../../dispatch";
import { roundingOnce } from "../../dispatch/precision";
import { labelOf } from "../../dtype";
import { AssertionError, IndexError, NotImplementedError, RuntimeError, ValueError } from "../../errors";
import { sameShape } from "../../shape";
import { Tensor } from "../../tensor";
import { fromArray, hostValues } from "../transfer/values";
import { checkedIndex, isIndexType, lookUp, putInto_ } from "./lookup";

/** The arguments of a lookup of whole rows, one for each element of `rows`. */
const rowLookup = (rows: Tensor): [Tensor[], number[], number[]] => [
  [rows.unsqueeze(-1)],
  [0],
  [...rows.shape.map(() => -1), 1],
];

/** For each element of `rows`, how many elements name the same row. */
function frequencies(rows: Tensor, rowCount: number, like: Tensor): Tensor {
  const ones = like.newOnes([]).expand([...rows.shape, 1]);
  const counts = putInto_(like.newZeros([rowCount, 1]), ...rowLookup(rows), ones, "add");
  return lookUp(counts, ...rowLookup(rows), ones.shape);
}

export const embedRows = op(
  "runtime.embedRows(weight: Tensor, rows: Tensor, padding_idx: int?, scale_grad_by_freq: bool)",
  "The rows of `weight` that `rows`, which is int32 and in bounds, names.",
).primitive({
  forward: (weight, rows) => lookUp(weight, ...rowLookup(rows), [...rows.shape, weight.shape[1]]),
  gradFn: "EmbeddingBackward0",
  saves: ["rows"],
  derivative: {
    weight(grad, { weight, rows, padding_idx, scale_grad_by_freq }) {
      const sum = roundingOnce((terms: Tensor) => {
        const scaled = scale_grad_by_freq ? terms.div(frequencies(rows, weight.shape[0], terms)) : terms;
        const total = putInto_(terms.newZeros(weight.shape), ...rowLookup(rows), scaled, "add");
        if (padding_idx !== null) total.select(0, padding_idx).zero_();
        return total;
      });
      return sum(grad);
    },
  },
});

/** Shrinks, in place, those of the named rows whose norm is above `limit`. */
function limitNorms(weight: Tensor, rows: Tensor, limit: number, power: number): void {
  const chosen = embedRows(weight, rows, null, false);
  const norm = power === Infinity ? "amax(abs(chosen))" : "pow(sum(pow(abs(chosen), power)), 1 / power)";
  const limited = compute(
    `norm = ${norm}; norm > limit ? chosen * (limit / (norm + 1e-7)) : chosen`,
    { chosen, limit, power },
    { dims: [rows.rank] },
  );
  putInto_(weight, ...rowLookup(rows), limited, "set");
}

function paddingRow(weight: Tensor, index: number | null): number | null {
  const [count] = weight.shape;
  if (index === null) return null;
  if (index < -count || index >= count) throw new AssertionError("Padding_idx must be within num_embeddings");
  return index < 0 ? index + count : index;
}

export const embedding = op(
  "F.embedding(input: Tensor, weight: Tensor, padding_idx: int? = None, max_norm: float? = None, norm_type: float = 2.0, scale_grad_by_freq: bool = False, sparse: bool = False)",
  "The row of `weight` for each index. With `sparse`, Python makes the gradient of `weight` sparse.",
  { rewording: ["'input' (position 1)", "'indices' (position 2)"] },
).composite((input, weight, paddingIdx, maxNorm, normType, scaleGradByFreq) => {
  if (weight.rank !== 2) throw new RuntimeError("'weight' must be 2-D");
  if (!isIndexType(input)) {
    throw new RuntimeError(
      "Expected tensor for argument #1 'indices' to have one of the following scalar types: Long, Int; " +
        `but got torch.${labelOf(input.dtype)}Tensor instead (while checking arguments for embedding)`,
    );
  }
  const padding = paddingRow(weight, paddingIdx);
  const rows = checkedIndex(
    input,
    weight.shape[0],
    "refuse",
    () => new IndexError("index out of range in self"),
  );
  if (maxNorm !== null) noGrad(() => limitNorms(weight, rows, maxNorm, normType));
  return embedRows(weight, rows, padding, scaleGradByFreq);
});

function classCount(labels: Tensor): number {
  if (labels.count === 0) throw new RuntimeError("Can not infer total number of classes from empty tensor.");
  let highest = 0;
  for (const label of hostValues(labels)) highest = Math.max(highest, Number(label));
  return highest + 1;
}

export const oneHot = op(
  "F.oneHot(tensor: Tensor, num_classes: int = -1)",
  "A row for each label, with a 1 at its index. Without `num_classes` the labels are read on the CPU.",
).composite((labels, numClasses) => {
  if (labels.dtype !== "int64")
    throw new RuntimeError("one_hot is only applicable to index tensor of type LongTensor.");
  const classes = numClasses === -1 ? classCount(labels) : numClasses;
  const fault = (label: number) =>
    new RuntimeError(`Class values must be ${label < 0 ? "non-negative" : "smaller than num_classes"}.`);
  const label = checkedIndex(labels, classes, "refuse", fault).unsqueeze(-1);
  const into = Tensor.allocate([...labels.shape, classes], "int64");
  return compute("label == column", { label, column: Position.along([classes], 0) }, { into });
});

/** The bag that each index belongs to, and how many bags there are. An index of none gets that count. */
function bagsOf(input: Tensor, offsets: Tensor | null, includeLastOffset: boolean): [Tensor, number] {
  if (input.rank === 2) {
    if (offsets) throw new ValueError("if input is 2D, then offsets has to be None, as each row is one bag");
    const row = Position.along(input.shape, 0);
    return [compute("row", { row }, { shape: input.shape }).flatten(), input.shape[0]];
  }
  if (input.rank !== 1)
    throw new ValueError(`input has to be 1D or 2D Tensor, but got Tensor of dimension ${input.rank}`);
  if (!offsets) throw new ValueError("offsets has to be a 1D Tensor but got None");
  if (offsets.rank !== 1) throw new ValueError("offsets has to be a 1D Tensor");
  const starts = Array.from(hostValues(offsets) as BigInt64Array, Number);
  if (starts.length > 0 && starts[0] !== 0)
    throw new RuntimeError(
      "offsets[0] has to be 0, i.e., the first sequence in the mini-batch has to start from position 0.",
    );
  if (starts.some((start, i) => start > (starts[i + 1] ?? input.count)))
    throw new RuntimeError(`offsets must not decrease, nor be greater than input's length ${input.count}`);
  const bags = new Int32Array(input.count);
  for (const [bag, start] of starts.entries()) bags.fill(bag, start, starts[bag + 1]);
  return [fromArray(bags, input.shape, "int32"), starts.length - Number(includeLastOffset)];
}

export const embeddingBag = op(
  "F.embeddingBag(input: Tensor, weight: Tensor, offsets: Tensor? = None, max_norm: float? = None, norm_type: float = 2, scale_grad_by_freq: bool = False, mode: str = 'mean', sparse: bool = False, per_sample_weights: Tensor? = None, include_last_offset: bool = False, padding_idx: int? = None) -> Promise<Tensor>",
  "The sum, mean or maximum of the embeddings in each bag of indices.",
).composite(
  (
    input,
    weight,
    offsets,
    maxNorm,
    normType,
    scaleGradByFreq,
    mode,
    _,
    weights,
    includeLastOffset,
    paddingIdx,
  ) => {
    if (!["sum", "mean", "max"].includes(mode))
      throw new ValueError("mode has to be one of sum, mean or max");
    if (weights && mode !== "sum")
      throw new NotImplementedError(
        `embedding_bag: per_sample_weights is only supported for mode='sum' (got mode='${mode}')`,
      );
    if (weights && !sameShape(weights.shape, input.shape))
      throw new ValueError("embedding_bag: per_sample_weights must have the same shape as the input");
    const [members, count] = bagsOf(input, offsets, includeLastOffset);
    const [indices, padding] = [input.flatten(), paddingRow(weight, paddingIdx)];
    const bags = padding === null ? members : members.maskedFill(indices.eq(padding), count);
    const rows = embedding(indices, weight, null, maxNorm, normType, scaleGradByFreq);
    const pool = roundingOnce((values: Tensor, factors: Tensor | null) => {
      // A spare bag takes what belongs to none.
      const empty = values.newZeros([count + 1, weight.shape[1]]);
      const pooled =
        mode === "sum"
          ? empty.indexAdd(0, bags, factors ? values.mul(factors.reshape([-1, 1])) : values)
          : empty.indexReduce(0, bags, values, mode === "max" ? "amax" : "mean", false);
      return pooled.slice(0, 0, count).clone();
    });
    return pool(rows, weights);
  },
  "EmbeddingBagBackward0",
);

export const embeddingOfTable = op(
  "torch.embedding(weight: Tensor, indices: Tensor, padding_idx: int = -1, scale_grad_by_freq: bool = False, sparse: bool = False)",
  "`F.embedding` with the table first, and -1 for no padding.",
).composite((weight, indices, paddingIdx, scaleGradByFreq) =>
  embedding(indices, weight, paddingIdx < 0 ? null : paddingIdx, null, 2, scaleGradByFreq),
);
