/** Arithmetic on shapes and strides. */

import { IndexError, RuntimeError } from "./errors";

export type Shape = readonly number[];

/** Where the elements of a tensor lie in its storage, counted in elements. */
export interface Geometry {
  readonly shape: Shape;
  readonly strides: Shape;
  readonly offset: number;
}

export function product(sizes: Shape): number {
  let count = 1;
  for (let i = 0; i < sizes.length; i++) count *= sizes[i];
  return count;
}

export function range(count: number, start = 0): number[] {
  const values = [];
  for (let i = 0; i < count; i++) values.push(start + i);
  return values;
}

export const powerOfTwoFrom = (count: number): number => 2 ** Math.ceil(Math.log2(Math.max(count, 1)));

export const showShape = (shape: Shape): string => `[${shape.join(", ")}]`;

export function sameShape(a: Shape, b: Shape): boolean {
  if (a.length !== b.length) return false;
  for (let i = 0; i < a.length; i++) if (a[i] !== b[i]) return false;
  return true;
}

export function contiguousStrides(shape: Shape): number[] {
  const strides = shape.slice();
  for (let dim = shape.length - 1, step = 1; dim >= 0; dim--) {
    strides[dim] = step;
    step *= Math.max(shape[dim], 1);
  }
  return strides;
}

export function isContiguous(shape: Shape, strides: Shape): boolean {
  for (let dim = shape.length - 1, step = 1; dim >= 0; dim--) {
    if (shape[dim] !== 1 && strides[dim] !== step) return shape.includes(0);
    step *= shape[dim];
  }
  return true;
}

/** Gapless strides for `shape` whose dimensions lie in memory in the same order as in `model`. */
export function stridesLike(shape: Shape, model: Shape): number[] {
  const movable = range(shape.length).filter((dim) => model[dim] !== 0 && shape[dim] !== 1);
  const sorted = movable.toSorted((a, b) => model[b] - model[a]);
  const order = range(shape.length).map((dim) => sorted[movable.indexOf(dim)] ?? dim);
  const packed = contiguousStrides(order.map((dim) => shape[dim]));
  return range(shape.length).map((dim) => packed[order.indexOf(dim)]);
}

/** Whether every storage element between the first and the last belongs to the tensor exactly once. */
export function isDense({ shape, strides }: Geometry): boolean {
  const order = range(shape.length).sort((a, b) => strides[b] - strides[a]);
  return isContiguous(pick(shape, order), pick(strides, order));
}

export const pick = (values: Shape, dims: Shape): number[] => dims.map((dim) => values[dim]);

/** How many storage elements lie from the tensor's first element to its last. */
export function span(shape: Shape, strides: Shape): number {
  let last = 0;
  for (let dim = 0; dim < shape.length; dim++) {
    if (shape[dim] === 0) return 0;
    last += (shape[dim] - 1) * strides[dim];
  }
  return last + 1;
}

export function broadcastShapes(a: Shape, b: Shape): Shape {
  if (b.length === 0 || sameShape(a, b)) return a;
  if (a.length === 0) return b;
  const rank = Math.max(a.length, b.length);
  const shape = range(rank);
  for (let dim = rank - 1; dim >= 0; dim--) {
    const [left, right] = [a[dim - rank + a.length] ?? 1, b[dim - rank + b.length] ?? 1];
    if (left !== right && left !== 1 && right !== 1) {
      throw new RuntimeError(
        `The size of tensor a (${left}) must match the size of tensor b (${right}) ` +
          `at non-singleton dimension ${dim}`,
      );
    }
    shape[dim] = left === 1 ? right : left;
  }
  return shape;
}

export function broadcastsTo(from: Shape, to: Shape): boolean {
  const lead = to.length - from.length;
  return lead >= 0 && from.every((size, dim) => size === 1 || size === to[lead + dim]);
}

/** Resolves a negative `dim`. As in PyTorch, a 0-d tensor accepts 0 and -1. */
export function wrapDim(dim: number, rank: number): number {
  const count = Math.max(rank, 1);
  if (dim < -count || dim >= count) {
    throw new IndexError(
      `Dimension out of range (expected to be in range of [${-count}, ${count - 1}], but got ${dim})`,
    );
  }
  return dim < 0 ? dim + count : dim;
}

export function wrapDims(dims: Shape, rank: number): number[] {
  const wrapped = dims.map((dim) => wrapDim(dim, rank));
  const repeated = wrapped.find((dim, i) => wrapped.indexOf(dim) !== i);
  if (repeated !== undefined) {
    throw new RuntimeError(`dim ${repeated} appears multiple times in the list of dims`);
  }
  return wrapped;
}

/** `shape` with a 1 for each of `dims`. */
export const collapse = (shape: Shape, dims: Shape): number[] =>
  shape.map((size, dim) => (dims.includes(dim) ? 1 : size));

export const without = (values: Shape, dims: Shape): number[] =>
  values.filter((_, dim) => !dims.includes(dim));

/** The storage position of every element, in row-major order. */
export function positions({ shape, strides, offset }: Geometry): Int32Array {
  const all = new Int32Array(product(shape));
  if (all.length === 0) return all;
  all[0] = offset;
  for (let dim = shape.length - 1, filled = 1; dim >= 0; filled *= shape[dim--]) {
    for (let i = filled; i < filled * shape[dim]; i++) all[i] = all[i - filled] + strides[dim];
  }
  return all;
}
