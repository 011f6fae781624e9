/** Ops that show a storage under another geometry and move no data. */

import { gradientThroughStorage } from "../../autograd/views";
import { op } from "../../dispatch";
import { refusingConjugates } from "../../dispatch/conventions";
import { isComplex, realOf } from "../../dtype";
import { IndexError, RuntimeError } from "../../errors";
import {
  contiguousStrides,
  type Geometry,
  pick,
  product,
  range,
  type Shape,
  showShape,
  span,
  without,
  wrapDim,
  wrapDims,
} from "../../shape";
import type { Tensor } from "../../tensor";

/** `size` with its -1 worked out. */
export function inferSize(size: Shape, count: number): Shape {
  const unknown = size.indexOf(-1);
  if (unknown !== size.lastIndexOf(-1)) throw new RuntimeError("only one dimension can be inferred");
  const invalid = size.find((length) => length < -1);
  if (invalid !== undefined)
    throw new RuntimeError(
      `invalid shape dimension ${invalid} at index ${size.indexOf(invalid)} of shape ${showShape(size)}`,
    );
  const known = Math.abs(product(size));
  if (unknown >= 0 && known === 0 && count === 0) {
    throw new RuntimeError(
      `cannot reshape tensor of 0 elements into shape ${showShape(size)} because the unspecified ` +
        "dimension size -1 can be any value and is ambiguous",
    );
  }
  if (unknown < 0 ? known !== count : count % known !== 0) {
    throw new RuntimeError(`shape '${showShape(size)}' is invalid for input of size ${count}`);
  }
  return unknown < 0 ? size : size.with(unknown, count / known);
}

/** Strides that show the same elements in the same order as `shape`, or null if there are none. */
function stridesFor(input: Tensor, shape: Shape): Shape | null {
  if (input.packed) return contiguousStrides(shape);
  // Runs of dimensions that are contiguous among themselves, innermost first.
  const runs: { size: number; stride: number }[] = [];
  for (let dim = input.rank - 1; dim >= 0; dim--) {
    const [size, stride, inner] = [input.shape[dim], input.strides[dim], runs.at(-1)];
    if (size === 1) continue;
    if (inner && stride === inner.size * inner.stride) inner.size *= size;
    else runs.push({ size, stride });
  }
  const strides = range(shape.length);
  for (let dim = shape.length - 1; dim >= 0; dim--) {
    if (runs[0].size === 1 && shape[dim] !== 1) runs.shift();
    if (runs[0].size % shape[dim] !== 0) return null;
    strides[dim] = runs[0].stride;
    runs[0] = { size: runs[0].size / shape[dim], stride: runs[0].stride * shape[dim] };
  }
  return strides;
}

const reshapeBack = (grad: Tensor, { input }: { input: Tensor }): Tensor => reshape(grad, input.shape);

export const view = op(
  "Tensor.view(input: Tensor, *size: int[])",
  "The same elements under another shape.",
).view({
  geometry(input, size) {
    const shape = inferSize(size, input.count);
    const strides = stridesFor(input, shape);
    if (strides) return { shape, strides, offset: input.offset };
    throw new RuntimeError(
      "view size is not compatible with input tensor's size and stride (at least one dimension spans " +
        "across two contiguous subspaces). Use .reshape(...) instead.",
    );
  },
  derivative: { input: reshapeBack },
});

export const reshape = op(
  "reshape(input: Tensor, *shape: int[])",
  "A view under another shape, or a copy where there is none.",
).composite((input, size) => {
  const shape = inferSize(size, input.count);
  if (input.packed || stridesFor(input, shape)) return view(input, shape);
  const copy = view(input.contiguous(), shape);
  if (copy.gradFn) copy.gradFn.name = "UnsafeViewBackward0";
  return copy;
});

export const flatten = op(
  "flatten(input: Tensor, start_dim: int = 0, end_dim: int = -1)",
  "Merges a run of dimensions.",
).composite((input, startDim, endDim) => {
  const [start, end] = [wrapDim(startDim, input.rank), wrapDim(endDim, input.rank)];
  if (start > end) throw new RuntimeError("flatten() has invalid args: start_dim cannot come after end_dim");
  if (start === end && input.rank > 0) return input;
  return reshape(
    input,
    input.shape.toSpliced(start, end - start + 1, product(input.shape.slice(start, end + 1))),
  );
});

const reordered = (input: Tensor, order: Shape): Geometry => ({
  shape: pick(input.shape, order),
  strides: pick(input.strides, order),
  offset: input.offset,
});

export const permute = op("permute(input: Tensor, *dims: int[])", "Reorders the dimensions.").view({
  geometry(input, dims) {
    if (dims.length !== input.rank) {
      throw new RuntimeError(
        "permute(sparse_coo): number of dimensions in the tensor input does not match the length of the " +
          `desired ordering of dimensions i.e. input.dim() = ${input.rank} is not equal to len(dims) = ${dims.length}`,
      );
    }
    const order = dims.map((dim) => wrapDim(dim, input.rank));
    if (new Set(order).size < order.length)
      throw new RuntimeError("permute(): duplicate dims are not allowed.");
    return reordered(input, order);
  },
  derivative: {
    input(grad, { dims }) {
      const order = wrapDims(dims, grad.rank);
      return permute(
        grad,
        range(grad.rank).map((dim) => order.indexOf(dim)),
      );
    },
  },
});

function swapped(input: Tensor, dim0: number, dim1: number): Geometry {
  const [a, b] = [wrapDim(dim0, input.rank), wrapDim(dim1, input.rank)];
  return reordered(
    input,
    range(input.rank).map((dim) => (dim === a ? b : dim === b ? a : dim)),
  );
}

export const transpose = op("transpose[_](input: Tensor, dim0: int, dim1: int)", "Swaps two dimensions.", {
  also: ["swapdims", "swapaxes"],
}).view({
  geometry: swapped,
  derivative: { input: (grad, { dim0, dim1 }) => transpose(grad, dim0, dim1) },
});

export const t = op("t[_](input: Tensor)", "Transposes a matrix.").view({
  geometry(input) {
    if (input.rank > 2)
      throw new RuntimeError(`t() expects a tensor with <= 2 dimensions, but self is ${input.rank}D`);
    return swapped(input, 0, -1);
  },
  derivative: { input: (grad) => t(grad) },
});

export const T = op("property.T(input: Tensor)", "The dimensions in reverse order.").composite((input) =>
  permute(input, range(input.rank).reverse()),
);

export const expand = op(
  "Tensor.expand(input: Tensor, *size: int[])",
  "Repeats dimensions of size 1 without copying.",
).view({
  geometry(input, size) {
    const lead = size.length - input.rank;
    if (lead < 0) {
      throw new RuntimeError(
        `expand(${showShape(input.shape)}, size=${showShape(size)}): the number of sizes provided (${size.length}) ` +
          `must be greater or equal to the number of dimensions in the tensor (${input.rank})`,
      );
    }
    const [shape, strides] = [size.slice(), size.slice()];
    for (let dim = size.length - 1; dim >= 0; dim--) {
      const own = input.shape[dim - lead] ?? 1;
      if (size[dim] === -1 && dim >= lead) shape[dim] = own;
      if (shape[dim] < 0) {
        throw new RuntimeError(
          `The expanded size of the tensor (${size[dim]}) isn't allowed in a leading, non-existing dimension ${dim}`,
        );
      }
      if (own !== shape[dim] && own !== 1) {
        throw new RuntimeError(
          `The expanded size of the tensor (${size[dim]}) must match the existing size (${own}) at non-singleton ` +
            `dimension ${dim}.  Target sizes: ${showShape(size)}.  Tensor sizes: ${showShape(input.shape)}`,
        );
      }
      strides[dim] =
        own !== shape[dim]
          ? 0
          : (input.strides[dim - lead] ?? (shape[dim + 1] ?? 0) * (strides[dim + 1] ?? 0));
    }
    return { shape, strides, offset: input.offset };
  },
  derivative: { input: (grad) => grad },
});

export const squeeze = op(
  "squeeze[_](input: Tensor, *dim: int[]? = None)",
  "Drops dimensions of size 1.",
).view({
  geometry(input, dims) {
    const named = dims ? wrapDims(dims, input.rank) : range(input.rank);
    return reordered(
      input,
      without(
        range(input.rank),
        named.filter((dim) => input.shape[dim] === 1),
      ),
    );
  },
  gradFn: (_, dims) => `SqueezeBackward${dims === null ? 0 : dims.length === 1 ? 1 : 2}`,
  derivative: { input: reshapeBack },
});

export const unsqueeze = op("unsqueeze[_](input: Tensor, dim: int)", "Inserts a dimension of size 1.").view({
  geometry({ shape, strides, offset }, dim) {
    const at = wrapDim(dim, shape.length + 1);
    const stride = (shape[at] ?? 1) * (strides[at] ?? 1);
    return { shape: shape.toSpliced(at, 0, 1), strides: strides.toSpliced(at, 0, stride), offset };
  },
  derivative: { input: reshapeBack },
});

/** Zeros like `input`, with `grad` written into the part that `window` shows. */
export function placeInZeros(grad: Tensor, input: Tensor, window: (whole: Tensor) => Tensor): Tensor {
  const whole = grad.newZeros(input.shape);
  window(whole).copy_(grad);
  return whole;
}

export const select = op(
  "select(input: Tensor, dim: int, index: int)",
  "One slice along `dim`, without that dimension.",
).view({
  geometry({ shape, strides, offset }, dim, index) {
    if (shape.length === 0) throw new IndexError("select() cannot be applied to a 0-dim tensor.");
    const at = wrapDim(dim, shape.length);
    if (index < -shape[at] || index >= shape[at]) {
      throw new IndexError(
        `select(): index ${index} out of range for tensor of size ${showShape(shape)} at dimension ${at}`,
      );
    }
    const start = (index < 0 ? index + shape[at] : index) * strides[at];
    return { shape: shape.toSpliced(at, 1), strides: strides.toSpliced(at, 1), offset: offset + start };
  },
  derivative: {
    input: (grad, { input, dim, index }) => placeInZeros(grad, input, (whole) => select(whole, dim, index)),
  },
});

export const slice = op(
  "runtime.slice(input: Tensor, dim: int, start: int? = None, end: int? = None, step: int = 1)",
  "Python's `start:end:step` along `dim`.",
).view({
  geometry({ shape, strides, offset }, dim, start, end, step) {
    const at = wrapDim(dim, shape.length);
    const clamp = (index: number): number =>
      Math.min(Math.max(index < 0 ? index + shape[at] : index, 0), shape[at]);
    const first = clamp(start ?? 0);
    const count = Math.ceil(Math.max(clamp(end ?? shape[at]) - first, 0) / step);
    return {
      shape: shape.with(at, count),
      strides: strides.with(at, strides[at] * step),
      offset: offset + first * strides[at],
    };
  },
  derivative: {
    input: (grad, { input, dim, start, end, step }) =>
      placeInZeros(grad, input, (whole) => slice(whole, dim, start, end, step)),
  },
});

export const narrow = op(
  "narrow(input: Tensor, dim: int, start: int, length: int)",
  "`length` slices along `dim`, from `start`.",
).composite((input, dim, start, length) => {
  if (input.rank === 0) throw new RuntimeError("narrow() cannot be applied to a 0-dim tensor.");
  if (length < 0) throw new RuntimeError("narrow(): length must be non-negative.");
  const size = input.shape[wrapDim(dim, input.rank)];
  if (start < -size || start > size) {
    throw new IndexError(
      `start out of range (expected to be in range of [${-size}, ${size}], but got ${start})`,
    );
  }
  const first = start < 0 ? start + size : start;
  if (first + length > size)
    throw new RuntimeError(`start (${first}) + length (${length}) exceeds dimension size (${size}).`);
  return slice(input, dim, first, first + length);
});

export const asStrided = op(
  "asStrided[_](input: Tensor, size: int[], stride: int[], storage_offset: int? = None)",
  "A view of the storage with any geometry.",
).view({
  geometry(input, shape, strides, storageOffset) {
    const offset = storageOffset ?? input.offset;
    if (shape.length !== strides.length) throw new RuntimeError("mismatch in length of strides and shape");
    if (Math.min(offset, ...strides, ...shape) < 0)
      throw new RuntimeError("as_strided: Negative sizes, strides and offsets are not supported");
    const needed = (offset + span(shape, strides)) * (isComplex(input.dtype) ? 2 : 1);
    if (product(shape) > 0 && needed > input.storage.length) {
      throw new RuntimeError(
        `setStorage: sizes ${showShape(shape)}, strides ${showShape(strides)} and storage offset ${offset} ` +
          `are out of bounds for storage of ${input.storage.length} elements`,
      );
    }
    return { shape, strides, offset };
  },
  derivative: { input: (grad, { input, result }) => gradientThroughStorage(grad, input, result) },
});

export const viewAsReal = op(
  "torch.viewAsReal(input: Tensor)",
  "A complex tensor's parts along a last dimension of size 2.",
  { convention: refusingConjugates },
).view({
  geometry({ shape, strides, offset, dtype }) {
    if (!isComplex(dtype)) throw new RuntimeError("view_as_real is only supported for complex tensors");
    return {
      shape: [...shape, 2],
      strides: [...strides.map((stride) => 2 * stride), 1],
      offset: 2 * offset,
      dtype: realOf(dtype),
    };
  },
  derivative: { input: (grad) => viewAsComplex(grad.clone("contiguous_format")) },
});

export const viewAsComplex = op(
  "torch.viewAsComplex(input: Tensor)",
  "Pairs along the last dimension as complex numbers.",
).view({
  geometry({ shape, strides, offset, dtype }) {
    if (dtype !== "float32" && dtype !== "float64")
      throw new RuntimeError("view_as_complex is only supported for float and double tensors");
    if (shape.at(-1) !== 2) throw new RuntimeError("Tensor must have a last dimension of size 2");
    if (strides.at(-1) !== 1) throw new RuntimeError("Tensor must have a last dimension with stride 1");
    const outer = strides.slice(0, -1);
    if (offset % 2 !== 0 || outer.some((stride, dim) => stride % 2 !== 0 && shape[dim] > 1)) {
      throw new RuntimeError("Tensor must have a stride divisible by 2 for all but last dimension");
    }
    const halved = outer.map((stride) => stride >> 1);
    return {
      shape: shape.slice(0, -1),
      strides: halved,
      offset: offset / 2,
      dtype: dtype === "float32" ? "complex64" : "complex128",
    };
  },
  derivative: { input: (grad) => viewAsReal(grad) },
});

export const real = op("runtime.real(input: Tensor)", "The real part, as a view.", {
  also: ["torch.real", "property.real"],
}).composite((input) => (isComplex(input.dtype) ? select(viewAsReal(input), -1, 0) : input));
