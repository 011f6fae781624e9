/** `tensor[index]`, on both sides of the equals sign. */

import { isRecording, op } from "../../dispatch";
import { toInt } from "../../dispatch/bind";
import { typeNameOf } from "../../dispatch/mismatch";
import { ELLIPSIS, Slice } from "../../dispatch/values";
import { isIntegral, isScalar, labelOf } from "../../dtype";
import { ArgumentError, IndexError, RuntimeError, ValueError } from "../../errors";
import {
  broadcastShapes,
  broadcastsTo,
  contiguousStrides,
  range,
  type Shape,
  showShape,
  without,
} from "../../shape";
import { Tensor } from "../../tensor";
import { fromArray, hostValues, tensorOf } from "../transfer/values";
import { filled } from "./creation";
import { checkedIndex, isIndexType, lookUp, putInto_ } from "./lookup";

/** For each dimension of `mask`, the int32 coordinates of its nonzero elements. This reads it on the CPU. */
export function nonzeroCoordinates(mask: Tensor): Tensor[] {
  const values = hostValues(mask);
  const found = new Int32Array(values.length);
  let count = 0;
  for (let i = 0; i < values.length; i++) if (Number(values[i]) !== 0) found[count++] = i;
  return contiguousStrides(mask.shape).map((step, dim) => {
    const coordinates = found.slice(0, count);
    for (let i = 0; i < count; i++) coordinates[i] = ((coordinates[i] / step) | 0) % mask.shape[dim];
    return fromArray(coordinates, [count], "int32");
  });
}

const isMask = (item: unknown): boolean =>
  item instanceof Tensor && (item.dtype === "bool" || item.dtype === "uint8");

/** How many of the tensor's dimensions an index item uses up. */
function dimsUsedBy(item: unknown): number {
  if (item === null || item === ELLIPSIS || typeof item === "boolean") return 0;
  return isMask(item) ? (item as Tensor).rank : 1;
}

function sliceBound(value: unknown): number | null {
  const bound = value === null ? null : toInt(value, true);
  if (bound === undefined)
    throw new ArgumentError("slice indices must be integers or None or have an __index__ method");
  return bound;
}

const outOfBounds = (index: number, dim: number, size: number): Error =>
  new IndexError(`index ${index} is out of bounds for dimension ${dim} with size ${size}`);

/** An index, split into the view that its integers and slices select and the tensors that choose within it. */
export class Selection {
  view: Tensor;
  readonly dims: number[] = [];
  private readonly choosers: Tensor[] = [];
  private dim = 0;
  private originalDim = 0;

  constructor(input: Tensor, given: unknown[]) {
    const items = given.map((item) => (Array.isArray(item) ? listAsIndex(item) : item));
    const spare = input.rank - items.reduce((total: number, item) => total + dimsUsedBy(item), 0);
    if (spare < 0 && input.rank === 0 && typeof items[0] === "number") {
      throw new IndexError(
        "invalid index of a 0-dim tensor. Use `tensor.item()` in Python or `tensor.item<T>()` in C++ to convert a 0-dim tensor to a number",
      );
    }
    if (spare < 0) throw new IndexError(`too many indices for tensor of dimension ${input.rank}`);
    this.view = input;
    for (const item of items) {
      if (item === ELLIPSIS) this.dim += spare;
      else this.apply(item, items.length === 1);
      this.originalDim += item === ELLIPSIS ? spare : dimsUsedBy(item);
    }
  }

  private apply(item: unknown, alone: boolean): void {
    const size = this.view.shape[this.dim];
    // A 0-d index on the GPU stays a tensor, which spares a wait; the result is then a copy.
    const index =
      item instanceof Tensor
        ? toInt(item, item.rank === 0 && !isMask(item) && !item.storage.onlyOnGpu)
        : toInt(item, false);
    if (index !== undefined) {
      if (index < -size || index >= size) throw outOfBounds(index, this.originalDim, size);
      this.view = this.view.select(this.dim, index);
    } else if (item instanceof Slice) {
      const [start, stop, step] = [sliceBound(item.start), sliceBound(item.stop), sliceBound(item.step) ?? 1];
      if (step <= 0)
        throw new ValueError(step === 0 ? "slice step cannot be zero" : "step must be greater than zero");
      const whole = !start && step === 1 && (stop ?? size) >= size;
      if (!whole || alone) this.view = this.view.slice(this.dim, start, stop, step);
      this.dim++;
    } else if (item === null) {
      this.view = this.view.unsqueeze(this.dim++);
    } else if (typeof item === "boolean" || (isMask(item) && (item as Tensor).rank === 0)) {
      this.view = this.view.unsqueeze(this.dim);
      this.chooseByMask(item instanceof Tensor ? item.unsqueeze(0) : filled([1], item as boolean, "bool"));
    } else if (item instanceof Tensor) {
      if (isMask(item)) this.chooseByMask(item);
      else this.choose(item);
    } else {
      throw new IndexError(
        `only integers, slices (\`:\`), ellipsis (\`...\`), None and long or byte Variables are valid indices (got ${typeNameOf(item)})`,
      );
    }
  }

  private choose(index: Tensor): void {
    if (!isIndexType(index)) {
      throw new IndexError("tensors used as indices must be long, int, byte or bool tensors");
    }
    this.dims.push(this.dim++);
    this.choosers.push(index);
  }

  private chooseByMask(mask: Tensor): void {
    const odd = mask.shape.findIndex((size, i) => size !== this.view.shape[this.dim + i]);
    if (odd >= 0) {
      throw new IndexError(
        `The shape of the mask ${showShape(mask.shape)} at index ${odd} does not match the shape of the ` +
          `indexed tensor ${showShape(this.view.shape)} at index ${this.dim + odd}`,
      );
    }
    for (const coordinates of nonzeroCoordinates(mask)) this.choose(coordinates);
  }

  private chosenShape(): Shape {
    try {
      return this.choosers.map(({ shape }) => shape).reduce(broadcastShapes);
    } catch {
      const shapes = this.choosers.map(({ shape }) => showShape(shape)).join(", ");
      throw new IndexError(
        `shape mismatch: indexing tensors could not be broadcast together with shapes ${shapes}`,
      );
    }
  }

  /** As in NumPy, the chosen dimensions stay in place if they are adjacent and otherwise come first. */
  lookup(): { indices: Tensor[]; walk: number[]; shape: number[] } {
    const { view, dims } = this;
    const chosen = this.chosenShape();
    const at = dims.every((dim, i) => dim === dims[0] + i) ? dims[0] : 0;
    const others = without(range(view.rank), dims);
    const trailing = others.slice(at).map(() => 1);
    const indices = this.choosers.map((index, i) => {
      const size = view.shape[dims[i]];
      if (size === 0 && index.count > 0)
        throw new IndexError("index is out of bounds for dimension with size 0");
      // PyTorch's message counts only the dimensions that tensors index.
      const checked = checkedIndex(index, size, "wrap", (value) => outOfBounds(value, i, size));
      return checked.reshape([...index.shape, ...trailing]);
    });
    return {
      indices,
      walk: others.toSpliced(at, 0, ...chosen.map(() => -1)),
      shape: without(view.shape, dims).toSpliced(at, 0, ...chosen),
    };
  }

  read(): Tensor {
    const { indices, walk, shape } = this.lookup();
    return lookUp(this.view, indices, this.dims, walk, shape);
  }

  write(values: Tensor, combine: "set" | "add"): void {
    const { indices, walk, shape } = this.lookup();
    if (values.dtype !== this.view.dtype) {
      throw new RuntimeError(
        "Index put requires the source and destination dtypes match, got " +
          `${labelOf(this.view.dtype)} for the destination and ${labelOf(values.dtype)} for the source.`,
      );
    }
    const trimmed = withoutLeadingOnes(values, shape.length);
    if (!broadcastsTo(trimmed.shape, shape)) {
      throw new RuntimeError(
        `shape mismatch: value tensor of shape ${showShape(values.shape)} cannot be broadcast to indexing result of shape ${showShape(shape)}`,
      );
    }
    putInto_(this.view, indices, this.dims, walk, trimmed.expand(shape), combine);
  }
}

function listAsIndex(items: unknown[]): Tensor {
  const index = tensorOf(items, null);
  return isIntegral(index.dtype) && index.count > 0 ? index : index.long();
}

function withoutLeadingOnes(values: Tensor, rank: number): Tensor {
  let trimmed = values;
  while (trimmed.rank > rank && trimmed.shape[0] === 1) trimmed = trimmed.squeeze(0);
  return trimmed;
}

export const index = op(
  "runtime.index(input: Tensor, items: any)",
  "`input[items]`, with one item for each part of the index.",
).composite((input, items) => {
  const selection = new Selection(input, items as unknown[]);
  if (selection.dims.length > 0) return selection.read();
  return selection.view === input ? alias(input) : selection.view;
});

export const alias = op("runtime.alias(input: Tensor)", "A view of the whole tensor.").view({
  geometry: (input) => input,
  derivative: { input: (grad) => grad },
});

export const nameGradFn = op(
  "runtime.nameGradFn(input: Tensor, name: str)",
  "Names the node that made `input`, for an op that is composed outside the runtime.",
).composite((input, name) => {
  if (input.gradFn) input.gradFn.name = name;
  return input;
});

export const assign = op(
  "runtime.assign(input: Tensor, items: any, value: Operand) -> None",
  "`input[items] = value`",
).composite((input, given, assigned) => {
  const items = given as unknown[];
  // An assignment rounds a number to float16, where a fill would refuse one that is too large.
  const value = isScalar(assigned) && input.dtype === "float16" ? Math.f16round(Number(assigned)) : assigned;
  const [mask] = items;
  // One value through one mask needs no coordinates, and so no wait for the GPU.
  const leads =
    mask instanceof Tensor &&
    mask.dtype === "bool" &&
    mask.shape.every((size, dim) => size === input.shape[dim]);
  if (leads && items.length === 1 && (isScalar(value) || value.rank === 0)) {
    input.maskedFill_(mask.reshape(input.shape.map((_, dim) => mask.shape[dim] ?? 1)), value);
    if (!input.base && input.gradFn && isRecording([input])) input.gradFn.name = "IndexPutBackward0";
    return;
  }
  const selection = new Selection(input, items);
  if (selection.dims.length > 0) {
    const single = isScalar(value)
      ? filled([], value, input.dtype)
      : value.rank === 0
        ? value.cast(input.dtype)
        : value;
    selection.write(single, "set");
    return;
  }
  const target = selection.view === input ? alias(input) : selection.view;
  if (isScalar(value)) target.fill_(value);
  else target.copy_(withoutLeadingOnes(value, target.rank).expand(target.shape));
});
