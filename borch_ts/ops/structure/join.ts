/** Joining tensors along a dimension, and cutting them apart. */

import { gather } from "../../backend/kernels/gather";
import { op } from "../../dispatch";
import { splitting } from "../../dispatch/conventions";
import { type DType, isComplex, promoteTypes } from "../../dtype";
import { IndexError, RuntimeError, ValueError } from "../../errors";
import { type Geometry, product, range, type Shape, sameShape, showShape, wrapDim } from "../../shape";
import { Tensor } from "../../tensor";
import { fromValues } from "../transfer/values";
import { writeInto } from "./copy";

export function commonDtype(tensors: Tensor[]): DType {
  return tensors.map(({ dtype }) => dtype).reduce(promoteTypes);
}

/** For old code's sake, `cat` skips a tensor of shape [0] whatever the others' shape. */
const isSkipped = ({ shape }: Tensor): boolean => shape.length === 1 && shape[0] === 0;

/** The geometry of consecutive pieces of `whole` along `dim`. */
function pieces({ shape, strides, offset }: Geometry, dim: number, sizes: Shape): Geometry[] {
  let start = 0;
  return sizes.map((size) => {
    start += size;
    return { shape: shape.with(dim, size), strides, offset: offset + (start - size) * strides[dim] };
  });
}

/** Whether the pieces are plain runs of CPU memory, which the GPU would first have to be sent. */
function joinsOnHost(tensors: Tensor[], dtype: DType): boolean {
  const plain = tensors.every((piece) => piece.dtype === dtype && piece.storage.hostValid && piece.packed);
  return plain && !isComplex(dtype) && tensors.some(({ storage }) => !storage.gpuValid);
}

/** Below this length a loop beats making a subarray to copy from. */
const SHORT_RUN = 32;

/** Copies the pieces into `whole`, which has `rows` runs of each in turn. */
function interleave(whole: Tensor, tensors: Tensor[], rows: number): void {
  const target = whole.storage.hostForWrite();
  const width = whole.count / rows;
  let column = 0;
  for (const piece of tensors) {
    const { storage, offset, count } = piece;
    const [source, run] = [storage.host(piece), count / rows];
    for (let row = 0; row < rows; row++) {
      const [from, to] = [offset + row * run, row * width + column];
      if (run >= SHORT_RUN) target.set(source.subarray(from, from + run) as never, to);
      else for (let i = 0; i < run; i++) target[to + i] = source[from + i];
    }
    column += run;
  }
}

function joined(tensors: Tensor[], dim: number, dtype: DType): Tensor {
  const sizes = tensors.map(({ shape }) => shape[dim]);
  const length = sizes.reduce((a, b) => a + b);
  const whole = Tensor.allocate(tensors[0].shape.with(dim, length), dtype);
  if (joinsOnHost(tensors, dtype)) {
    interleave(whole, tensors, product(whole.shape.slice(0, dim)));
    return whole;
  }
  // A piece on the GPU goes first and draws the others there. Otherwise the whole would be sent, at every call.
  const places = pieces(whole, dim, sizes);
  const first = Math.max(
    tensors.findIndex(({ storage, count }) => storage.onlyOnGpu && count > 0),
    0,
  );
  for (const i of [first, ...range(tensors.length).toSpliced(first, 1)])
    writeInto(whole.over(places[i]), tensors[i]);
  return whole;
}

/** Whether these are like slices of one tensor on the GPU, as the samples of a batch often are. */
function areSlicesOnGpu(tensors: Tensor[]): boolean {
  const [{ storage, strides }] = tensors;
  const alike = (other: Tensor) =>
    other.storage === storage && sameShape(other.strides, strides) && !isComplex(other.dtype);
  return storage.onlyOnGpu && tensors.length > 2 && tensors.every(alike);
}

/** Stacks such slices in one kernel. */
function gathered(slices: Tensor[], dim: number): Tensor {
  const [first] = slices;
  const dense = Tensor.allocate(first.shape.toSpliced(dim, 0, slices.length), first.dtype);
  const offsets = fromValues(
    slices.map(({ offset }) => offset - first.offset),
    dense.shape.map((size, other) => (other === dim ? size : 1)),
    "int32",
  );
  gather({ dense, table: first, walk: first.strides.toSpliced(dim, 0, 0), offsets });
  return dense;
}

function checkJoinable(tensors: Tensor[], first: Tensor, dim: number): void {
  tensors.forEach((tensor, i) => {
    if (isSkipped(tensor)) return;
    if (tensor.rank !== first.rank) {
      throw new RuntimeError(
        `Tensors must have same number of dimensions: got ${first.rank} and ${tensor.rank}`,
      );
    }
    const odd = tensor.shape.findIndex((size, other) => other !== dim && size !== first.shape[other]);
    if (odd < 0) return;
    throw new RuntimeError(
      `Sizes of tensors must match except in dimension ${dim}. Expected size ${first.shape[odd]} ` +
        `but got size ${tensor.shape[odd]} for tensor number ${i} in the list.`,
    );
  });
}

export const cat = op(
  "torch.cat(tensors: Tensor[], dim: int = 0)",
  "Joins tensors along a dimension that they have.",
  {
    also: ["torch.concat", "torch.concatenate"],
    out: { apart: true },
  },
).primitive({
  forward(tensors, dim) {
    if (tensors.length === 0) throw new ValueError("torch.cat(): expected a non-empty list of Tensors");
    const scalar = tensors.findIndex(({ rank }) => rank === 0);
    if (scalar >= 0)
      throw new RuntimeError(`zero-dimensional tensor (at position ${scalar}) cannot be concatenated`);
    const used = tensors.filter((tensor) => !isSkipped(tensor));
    if (used.length === 0) return Tensor.allocate([0], commonDtype(tensors));
    const at = wrapDim(dim, used[0].rank);
    checkJoinable(tensors, used[0], at);
    return joined(used, at, commonDtype(tensors));
  },
  derivative: {
    tensors(grad, { tensors, dim }) {
      if (tensors.every(isSkipped)) return tensors.map(() => grad);
      const parts = splitWithSizes(
        grad,
        tensors.map((tensor) => (isSkipped(tensor) ? 0 : (tensor.shape.at(dim) ?? 0))),
        dim,
      );
      return parts.map((part, i) => (isSkipped(tensors[i]) ? grad.newZeros([0]) : part));
    },
  },
});

export const stack = op(
  "torch.stack(tensors: Tensor[], dim: int = 0)",
  "Joins tensors along a new dimension.",
).primitive({
  forward(tensors, dim) {
    if (tensors.length === 0) throw new RuntimeError("stack expects a non-empty TensorList");
    const odd = tensors.findIndex(({ shape }) => !sameShape(shape, tensors[0].shape));
    if (odd >= 0) {
      throw new RuntimeError(
        `stack expects each tensor to be equal size, but got ${showShape(tensors[0].shape)} at entry 0 ` +
          `and ${showShape(tensors[odd].shape)} at entry ${odd}`,
      );
    }
    const at = wrapDim(dim, tensors[0].rank + 1);
    if (areSlicesOnGpu(tensors)) return gathered(tensors, at);
    const lifted = tensors.map((tensor) => {
      const { shape, strides, offset } = tensor;
      return tensor.over({ shape: shape.toSpliced(at, 0, 1), strides: strides.toSpliced(at, 0, 0), offset });
    });
    return joined(lifted, at, commonDtype(tensors));
  },
  derivative: { tensors: (grad, { dim }) => unbind(grad, dim) },
});

export const splitWithSizes = op(
  "splitWithSizes(input: Tensor, split_sizes: int[], dim: int = 0) -> Tensor[]",
  "Views of consecutive pieces of the given sizes.",
  { convention: splitting },
).view({
  geometry(input, sizes, dim) {
    if (input.rank === 0) throw new RuntimeError("split expects at least a 1-dimensional tensor");
    const at = wrapDim(dim, input.rank);
    if (sizes.reduce((a, b) => a + b, 0) !== input.shape[at] || sizes.some((size) => size < 0)) {
      throw new RuntimeError(
        `split_with_sizes expects split_sizes to sum exactly to ${input.shape[at]} (input tensor's size at ` +
          `dimension ${dim}), but got split_sizes=${showShape(sizes)}`,
      );
    }
    return pieces(input, at, sizes);
  },
  derivative: { input: (grad, { grads, results, dim }) => cat(orZeros(grads, results, grad), dim) },
});

const orZeros = (grads: (Tensor | null)[], results: Tensor[], like: Tensor): Tensor[] =>
  grads.map((grad, i) => grad ?? like.newZeros([]).expand(results[i].shape));

export const split = op(
  "split(input: Tensor, split_size_or_sections: int, dim: int = 0) -> Tensor[]",
  "Views of pieces of one size; the last may be short.",
  { also: ["unsafeSplit"], convention: splitting },
).composite((input, size, dim) => {
  const length = input.shape[wrapDim(dim, input.rank)] ?? 0;
  if (size < 0 || (size === 0 && length > 0)) {
    throw new RuntimeError(
      `split_size can only be 0 if dimension size is 0, and never negative, but got ${size}`,
    );
  }
  const sizes = range(Math.ceil(length / size) || 1).map((i) => Math.min(size, length - i * size));
  return splitWithSizes(input, sizes, dim);
}, "SplitBackward0");

export const splitSections = op(
  "split(input: Tensor, split_size_or_sections: Size, dim: int = 0) -> Tensor[]",
  "Views of pieces of the given sizes.",
  { convention: splitting },
).composite((input, sizes, dim) => splitWithSizes(input, sizes, dim));

export const unbind = op(
  "unbind(input: Tensor, dim: int = 0) -> Tensor[]",
  "A view of each slice along `dim`.",
  { convention: splitting },
).view({
  geometry({ shape, strides, offset }, dim) {
    if (shape.length === 0)
      throw new IndexError(`Dimension specified as ${dim} but tensor has no dimensions`);
    const at = wrapDim(dim, shape.length);
    const slice = { shape: shape.toSpliced(at, 1), strides: strides.toSpliced(at, 1) };
    return range(shape[at]).map((i) => ({ ...slice, offset: offset + i * strides[at] }));
  },
  derivative: { input: (grad, { grads, results, dim }) => stack(orZeros(grads, results, grad), dim) },
});
