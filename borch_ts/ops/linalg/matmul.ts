/** Matrix products. */

import { strideAlong } from "../../backend/axes";
import { countMultiplyAdds, uncounted } from "../../backend/flops";
import { multiply } from "../../backend/kernels/matmul";
import type { Strided } from "../../backend/storage";
import { notImplementedFor, op } from "../../dispatch";
import { roundingOnce } from "../../dispatch/precision";
import { DTYPES, isComplex, labelOf } from "../../dtype";
import { RuntimeError } from "../../errors";
import { broadcastShapes, product, type Shape, showShape } from "../../shape";
import { Tensor } from "../../tensor";

/** `input` broadcast to `batch` and then two more dimensions, as the kernel's rank 4. */
function asOperand(input: Tensor, batch: Shape, rows: number, columns: number): Strided {
  const shape = [product(batch.slice(0, -1)), batch.at(-1) ?? 1, rows, columns];
  const source = batch.length > 2 ? input.expand([...batch, rows, columns]).reshape(shape) : input;
  const { storage, dtype, offset } = source;
  return { storage, dtype, offset, shape, strides: [0, 1, 2, 3].map((dim) => strideAlong(source, dim, 4)) };
}

function asMatrix(
  { storage, dtype, offset }: Tensor,
  rows: number,
  columns: number,
  down: number,
  across: number,
): Strided {
  return { storage, dtype, offset, shape: [1, 1, rows, columns], strides: [0, 0, down, across] };
}

/** `left @ right` for operands of two or more dimensions, unrecorded and already checked. */
function matrixProduct(left: Tensor, right: Tensor): Tensor {
  const batch = broadcastShapes(left.shape.slice(0, -2), right.shape.slice(0, -2));
  const [m, k, n] = [left.shape[left.rank - 2], left.shape[left.rank - 1], right.shape[right.rank - 1]];
  const out = Tensor.allocate([...batch, m, n], left.dtype);
  countMultiplyAdds(batch.length > 0 ? "bmm" : "mm", out.count * k);
  multiply({
    left: asOperand(left, batch, m, k),
    right: asOperand(right, batch, k, n),
    addend: null,
    out: asOperand(out, batch, m, n),
  });
  return out;
}

function checkInnerSizes(rows: number, inner: number, [otherInner, columns]: Shape): void {
  if (inner === otherInner) return;
  throw new RuntimeError(
    `mat1 and mat2 shapes cannot be multiplied (${rows}x${inner} and ${otherInner}x${columns})`,
  );
}

function checkSameDtype({ dtype }: Tensor, other: Tensor): void {
  if (dtype !== other.dtype) {
    throw new RuntimeError(
      `expected m1 and m2 to have the same dtype, but got: ${DTYPES[dtype].cType} != ${DTYPES[other.dtype].cType}`,
    );
  }
  if (dtype === "bool" || isComplex(dtype)) throw notImplementedFor("addmm_impl_cpu_", dtype);
}

export function flipped(input: Tensor): Tensor {
  return input.transpose(-1, -2);
}

/** Whether the matrix lies column by column, in which case its gradient should too. */
const isColumnMajor = ({ rank, strides, shape }: Tensor): boolean =>
  rank === 2 && strides[0] === 1 && strides[1] === shape[0] && shape[0] > 1;

/** `left @ right` in the layout of `model`, so that a leaf takes it as its gradient with no copy. */
function productLike(model: Tensor, left: Tensor, right: Tensor): Tensor {
  return isColumnMajor(model)
    ? flipped(batchedProduct(flipped(right), flipped(left)))
    : batchedProduct(left, right);
}

export const batchedProduct = op(
  "runtime.batchedProduct(input: Tensor, other: Tensor)",
  "Matrix products over broadcast batches.",
).primitive({
  forward(input, other) {
    checkSameDtype(input, other);
    return matrixProduct(input, other);
  },
  gradFn: (input, other) => (input.rank + other.rank === 4 ? "MmBackward0" : "UnsafeViewBackward0"),
  saves: { input: ["other"], other: ["input"] },
  // The input's comes last, so that what is done to it next can be its epilogue.
  backward: (grad, { input, other }, needed) => ({
    other: needed.other ? productLike(other, flipped(input), grad) : null,
    input: needed.input ? productLike(input, grad, flipped(other)) : null,
  }),
});

export const mm = op("mm(input: Tensor, mat2: Tensor)", "The product of two matrices.").composite(
  (input, mat2) => {
    if (input.rank !== 2) throw new RuntimeError("self must be a matrix");
    if (mat2.rank !== 2) throw new RuntimeError("mat2 must be a matrix");
    checkInnerSizes(input.shape[0], input.shape[1], mat2.shape);
    return batchedProduct(input, mat2);
  },
);

function checkBatchSizes(batch: number, inner: number, [otherBatch, otherInner]: Shape): void {
  if (batch === otherBatch && inner === otherInner) return;
  throw new RuntimeError(
    "Expected size for first two dimensions of batch2 tensor to be: " +
      `${showShape([batch, inner])} but got: ${showShape([otherBatch, otherInner])}.`,
  );
}

export const bmm = op(
  "bmm(input: Tensor, mat2: Tensor)",
  "The products of two batches of matrices.",
).composite((input, mat2) => {
  if (input.rank !== 3) throw new RuntimeError("batch1 must be a 3D tensor");
  if (mat2.rank !== 3) throw new RuntimeError("batch2 must be a 3D tensor");
  checkBatchSizes(input.shape[0], input.shape[2], mat2.shape);
  return batchedProduct(input, mat2);
}, "BmmBackward0");

export const mv = op("mv(input: Tensor, vec: Tensor)", "A matrix times a vector.").composite((input, vec) => {
  if (input.rank !== 2 || vec.rank !== 1)
    throw new RuntimeError(`vector + matrix @ vector expected, got 1, ${input.rank}, ${vec.rank}`);
  if (input.shape[1] !== vec.shape[0]) {
    throw new RuntimeError(
      `size mismatch, got input (${input.shape[0]}), mat (${input.shape.join("x")}), vec (${vec.shape[0]})`,
    );
  }
  // PyTorch counts no FLOPs for it, nor for its derivative, which the counter knows by the node's name.
  const column = uncounted(() => batchedProduct(input, vec.unsqueeze(1)));
  if (column.gradFn) column.gradFn.name = "MvBackward0";
  return column.squeeze(1);
}, "MvBackward0");

export const dot = op("dot(input: Tensor, tensor: Tensor)", "The inner product of two vectors.").composite(
  (input, other) => {
    if (input.rank !== 1 || other.rank !== 1)
      throw new RuntimeError(`1D tensors expected, but got ${input.rank}D and ${other.rank}D tensors`);
    if (input.dtype !== other.dtype) {
      throw new RuntimeError(
        `dot : expected both vectors to have same dtype, but found ${labelOf(input.dtype)} and ${labelOf(other.dtype)}`,
      );
    }
    if (input.count !== other.count) {
      throw new RuntimeError(
        `inconsistent tensor size, expected tensor [${input.count}] and src [${other.count}] to have the same number ` +
          `of elements, but got ${input.count} and ${other.count} elements respectively`,
      );
    }
    return input.mul(other).sum(null, false, input.dtype);
  },
  "DotBackward0",
);

/** All leading dimensions as the rows of one matrix. */
const asRows = (input: Tensor): Tensor =>
  input.rank === 2 ? input : input.reshape([product(input.shape.slice(0, -1)), input.shape[input.rank - 1]]);

function anyProduct(input: Tensor, other: Tensor): Tensor {
  if (other.rank === 1)
    return input.rank === 1 ? dot(input, other) : mv(asRows(input), other).view(input.shape.slice(0, -1));
  if (input.rank === 1) return anyProduct(input.unsqueeze(0), other).squeeze(-2);
  if (other.rank === 2) {
    const rows = mm(asRows(input), other);
    return input.rank === 2 ? rows : rows.view(input.shape.with(-1, other.shape[1]));
  }
  const batch = product(broadcastShapes(input.shape.slice(0, -2), other.shape.slice(0, -2)));
  checkBatchSizes(batch, input.shape[input.rank - 1], [batch, other.shape[other.rank - 2]]);
  // The gradient of a broadcast operand is a sum of products.
  const isBroadcast = [input, other].some(({ shape }) => product(shape.slice(0, -2)) !== batch);
  return (isBroadcast ? roundingOnce(batchedProduct) : batchedProduct)(input, other);
}

const MATMUL_NODES: Record<string, string> = {
  "1,1": "DotBackward0",
  "2,1": "MvBackward0",
  "1,2": "SqueezeBackward4",
  "2,2": "MmBackward0",
};

export const matmul = op(
  "matmul(input: Tensor, other: Tensor)",
  "`input @ other`, with vectors and broadcast batches.",
  {
    operator: "matmul",
    also: ["linalg.matmul"],
  },
).composite(
  (input, other) => {
    if (input.rank > 0 && other.rank > 0) return anyProduct(input, other);
    throw new RuntimeError(
      `both arguments to matmul need to be at least 1D, but they are ${input.rank}D and ${other.rank}D`,
    );
  },
  (input, other) => MATMUL_NODES[`${input.rank},${other.rank}`] ?? "UnsafeViewBackward0",
);

export const linear = op(
  "F.linear(input: Tensor, weight: Tensor, bias: Tensor? = None)",
  "`input @ weight.T + bias`",
).composite((input, weight, bias) => {
  if (input.rank > 0 && weight.rank === 2 && (!bias || bias.rank <= 1)) return affine(input, weight, bias);
  const result = matmul(input, weight.t());
  return bias ? result.add(bias) : result;
});

export const affine = op(
  "runtime.affine(input: Tensor, weight: Tensor, bias: Tensor?)",
  "`linear` as one node and one kernel.",
).primitive({
  forward(input, weight, bias) {
    const [rows, outputs] = [asRows(input), weight.shape[0]];
    if (bias && input.dtype !== weight.dtype) {
      throw new RuntimeError(
        `mat1 and mat2 must have the same dtype, but got ${labelOf(input.dtype)} and ${labelOf(weight.dtype)}`,
      );
    }
    checkSameDtype(input, weight);
    checkInnerSizes(rows.shape[0], rows.shape[1], [weight.shape[1], outputs]);
    if (bias) checkSameDtype(bias, weight);
    if (bias && bias.count !== outputs) bias.expand([rows.shape[0], outputs]);
    const out = Tensor.allocate(input.shape.with(-1, outputs), input.dtype);
    const [m, k] = rows.shape;
    countMultiplyAdds(bias ? "addmm" : "mm", out.count * k);
    multiply({
      left: asMatrix(rows, m, k, strideAlong(rows, 0, 2), strideAlong(rows, 1, 2)),
      right: asMatrix(weight, k, outputs, strideAlong(weight, 1, 2), strideAlong(weight, 0, 2)),
      addend: bias && asOperand(bias, [], m, outputs),
      out: asMatrix(out, m, outputs, outputs, 1),
    });
    return out;
  },
  savedAsViews: ({ rank }) => (rank === 2 ? ["weight"] : ["input", "weight"]),
  gradFn: ({ rank }, _, bias) =>
    rank === 2
      ? bias
        ? "AddmmBackward0"
        : "MmBackward0"
      : bias
        ? "ViewBackward0"
        : rank === 1
          ? "SqueezeBackward4"
          : "UnsafeViewBackward0",
  saves: { input: ["weight"], weight: ["input"] },
  // The input's comes last, so that what is done to it next can be its epilogue.
  backward(grad, { input, weight, bias }, needed) {
    const rows = asRows(grad);
    const ofInput = (): Tensor => {
      const gradient = batchedProduct(rows, weight);
      return input.rank === 2 ? gradient : gradient.view(input.shape);
    };
    return {
      bias: bias && needed.bias ? rows.sumToSize(bias.shape) : null,
      weight: needed.weight ? productLike(weight, rows.t(), asRows(input)) : null,
      input: needed.input ? ofInput() : null,
    };
  },
});
