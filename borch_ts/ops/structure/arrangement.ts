/** Views that rearrange dimensions, most of them other spellings of those in `view.ts`. */

import { gradientThroughStorage } from "../../autograd/views";
import { op } from "../../dispatch";
import { scalarOf } from "../../dispatch/bind";
import { DTYPES } from "../../dtype";
import { RuntimeError } from "../../errors";
import { broadcastShapes, product, range, type Shape, showShape, without, wrapDim } from "../../shape";
import type { Tensor } from "../../tensor";
import { expand, inferSize, narrow, permute, placeInZeros, reshape, transpose, view } from "./view";

export const viewAs = op(
  "Tensor.viewAs(input: Tensor, other: Tensor)",
  "A view with the shape of `other`.",
).composite((input, other) => view(input, other.shape));

export const reshapeAs = op(
  "Tensor.reshapeAs(input: Tensor, other: Tensor)",
  "This tensor in the shape of `other`.",
).composite((input, other) => reshape(input, other.shape));

export const expandAs = op(
  "Tensor.expandAs(input: Tensor, other: Tensor)",
  "This tensor broadcast to the shape of `other`.",
).composite((input, other) => expand(input, other.shape));

export const broadcastTo = op(
  "broadcastTo(input: Tensor, *size: int[])",
  "A view broadcast to `size`.",
).composite((input, size) => expand(input, size));

export const broadcastTensors = op(
  "torch.broadcastTensors(*tensors: Tensor[] = []) -> Tensor[]",
  "Views of the tensors, broadcast to one shape.",
).composite((tensors) => {
  const shape = tensors.map((tensor) => tensor.shape).reduce(broadcastShapes, []);
  return tensors.map((tensor) => expand(tensor, shape));
});

op(
  "narrow(input: Tensor, dim: int, start: Tensor, length: int) -> Promise<Tensor>",
  "`length` slices along `dim`, from where a 0-d tensor says.",
).composite((input, dim, start, length) => {
  if (start.rank > 0 || DTYPES[start.dtype].category !== "int")
    throw new RuntimeError("start must be an 0-dim integral Tensor.");
  return narrow(input, dim, Number(scalarOf(start)), length);
});

export const ravel = op("ravel(input: Tensor)", "The elements as one contiguous vector.").composite((input) =>
  view(input.contiguous(), [-1]),
);

export const unflatten = op(
  "unflatten(input: Tensor, dim: int, sizes: int[])",
  "Splits one dimension into several.",
).composite((input, dim, sizes) => {
  const at = wrapDim(dim, input.rank);
  if (sizes.length === 0) throw new RuntimeError("unflatten: sizes must be non-empty");
  const [length, known] = [input.shape[at], Math.abs(product(sizes))];
  if (sizes.includes(-1) ? length % known !== 0 : known !== length) {
    throw new RuntimeError(
      `unflatten: Provided sizes ${showShape(sizes)} don't multiply up to the size of dim ${at} (${length}) in the input tensor`,
    );
  }
  return view(input, input.shape.toSpliced(at, 1, ...inferSize(sizes, length)));
});

export const movedim = op(
  "movedim(input: Tensor, source: int[], destination: int[])",
  "Moves dimensions to new places; the others keep their order.",
  { also: ["moveaxis"] },
).composite((input, source, destination) => {
  if (source.length !== destination.length) {
    throw new RuntimeError(
      `movedim: Invalid source or destination dims: source (${showShape(source)} dims) should contain the same ` +
        `number of dims as destination (${showShape(destination)} dims)`,
    );
  }
  const [from, to] = Object.entries({ source, destination }).map(([name, dims]) => {
    const wrapped = dims.map((dim) => wrapDim(dim, input.rank));
    if (new Set(wrapped).size === dims.length) return wrapped;
    throw new RuntimeError(`movedim: repeated dim in \`${name}\` (${showShape(dims)})`);
  });
  const others = without(range(input.rank), from);
  return permute(
    input,
    range(input.rank).map((dim) => from[to.indexOf(dim)] ?? others.shift()),
  );
});

export const mT = op("property.mT(input: Tensor)", "The last two dimensions swapped.").composite((input) => {
  if (input.rank === 1)
    throw new RuntimeError("tensor.mT is only supported on matrices or batches of matrices. Got 1-D tensor.");
  return input.rank === 0 ? input : transpose(input, -2, -1);
});

export const diagonal = op(
  "diagonal(input: Tensor, offset: int = 0, dim1: int = 0, dim2: int = 1)",
  "A view of the diagonals across two dimensions, as the last dimension.",
).view({
  geometry({ shape, strides, offset: start }, offset, dim1, dim2) {
    const [row, column] = [wrapDim(dim1, shape.length), wrapDim(dim2, shape.length)];
    if (row === column) throw new RuntimeError(`diagonal dimensions cannot be identical ${dim1}, ${dim2}`);
    const [down, right] = [Math.max(-offset, 0), Math.max(offset, 0)];
    const length = Math.max(Math.min(shape[row] - down, shape[column] - right), 0);
    return {
      shape: [...without(shape, [row, column]), length],
      strides: [...without(strides, [row, column]), strides[row] + strides[column]],
      offset: length === 0 ? start : start + down * strides[row] + right * strides[column],
    };
  },
  derivative: {
    input: (grad, { input, offset, dim1, dim2 }) =>
      placeInZeros(grad, input, (whole) => diagonal(whole, offset, dim1, dim2)),
  },
});

export const unfoldDimension = op(
  "Tensor.unfold(input: Tensor, dimension: int, size: int, step: int)",
  "A view of every window of `size` along a dimension, as a new last dimension.",
).view({
  geometry({ shape, strides, offset }, dimension, size, step) {
    const at = wrapDim(dimension, shape.length);
    const length = shape[at] ?? 1;
    if (size < 0) throw new RuntimeError(`size is ${size} but must be >= 0`);
    if (size > length)
      throw new RuntimeError(`maximum size for tensor at dimension ${at} is ${length} but size is ${size}`);
    if (step <= 0) throw new RuntimeError(`step is ${step} but must be > 0`);
    if (shape.length === 0) return { shape: [size], strides: [1], offset };
    return {
      shape: [...shape.with(at, Math.floor((length - size) / step) + 1), size],
      strides: [...strides.with(at, strides[at] * step), strides[at]],
      offset,
    };
  },
  derivative: {
    input(grad, { input, dimension, size, step }) {
      const whole = grad.newEmpty(input.shape);
      return gradientThroughStorage(grad, whole, unfoldDimension(whole, dimension, size, step));
    },
  },
});

/** The shapes that NumPy gives to tensors of too few dimensions. */
const PADDED_SHAPES: Record<number, (shape: Shape) => Shape> = {
  1: () => [1],
  2: ([length = 1]) => [1, length],
  3: (shape) => (shape.length === 2 ? [...shape, 1] : [1, shape[0] ?? 1, 1]),
};

export function withRankAtLeast(input: Tensor, rank: 1 | 2 | 3): Tensor {
  return input.rank >= rank ? input : view(input, PADDED_SHAPES[rank](input.shape));
}

for (const rank of [1, 2, 3] as const) {
  const doc = `Views with at least ${rank} dimensions.`;
  op(`torch.atleast_${rank}d(input: Tensor)`, doc).composite((input) => withRankAtLeast(input, rank));
  op(`torch.atleast_${rank}d(*tensors: Tensor[] = []) -> Tensor[]`, doc).composite((tensors) =>
    tensors.map((tensor) => withRankAtLeast(tensor, rank)),
  );
}

export const meshgrid = op(
  "torch.meshgrid(*tensors: Tensor[], indexing: str? = None) -> Tensor[]",
  "Each vector broadcast along its own dimension of a grid.",
).composite((tensors, indexing) => {
  if (tensors.length === 0) throw new RuntimeError("meshgrid expects a non-empty TensorList");
  if (![null, "ij", "xy"].includes(indexing))
    throw new RuntimeError(`torch.meshgrid: indexing must be one of "xy" or "ij", but received: ${indexing}`);
  if (tensors.some(({ dtype }) => dtype !== tensors[0].dtype))
    throw new RuntimeError("meshgrid expects all tensors to have the same dtype");
  if (tensors.some(({ rank }) => rank > 1))
    throw new RuntimeError("torch.meshgrid: Expected 0D or 1D tensor in the tensor list");
  const place = (i: number): number => (indexing === "xy" && tensors.length > 1 && i < 2 ? 1 - i : i);
  const shape = tensors.map((_, dim) => tensors[place(dim)].count);
  return tensors.map((tensor, i) =>
    view(
      tensor,
      shape.map((size, dim) => (dim === place(i) ? size : 1)),
    ).expand(shape),
  );
});
