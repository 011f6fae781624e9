/** Turns a broadcast over several strided operands into as few nested loops as possible. */

import { type Geometry, product, type Shape } from "../shape";

type Layout = Pick<Geometry, "shape" | "strides">;

export interface Axes {
  /** Loop lengths, outermost first. Never empty. */
  readonly sizes: number[];
  /** For each operand, its stride in each loop. */
  readonly strides: number[][];
  readonly count: number;
}

/** The stride of `operand` along `dim` once it is broadcast to `rank` dimensions. */
export function strideAlong(operand: Layout, dim: number, rank: number): number {
  const own = dim - rank + operand.shape.length;
  return own < 0 || operand.shape[own] === 1 ? 0 : operand.strides[own];
}

/** Loops over `dims` of `shape`, ordered so that `leader` is walked through memory in order. */
export function planAxes(shape: Shape, dims: Shape, operands: readonly Layout[], leader?: Layout): Axes {
  const rank = shape.length;
  const order: number[] = [];
  for (const dim of dims) {
    if (shape[dim] === 1) continue;
    let at = order.length;
    const stride = leader ? strideAlong(leader, dim, rank) : 0;
    while (leader && at > 0 && strideAlong(leader, order[at - 1], rank) < stride) order[at] = order[--at];
    order[at] = dim;
  }
  const sizes: number[] = [];
  const strides = operands.map((): number[] => []);
  for (const dim of order) {
    let last = sizes.length - 1;
    let merges = last >= 0;
    for (let i = 0; merges && i < operands.length; i++) {
      merges = strides[i][last] === strideAlong(operands[i], dim, rank) * shape[dim];
    }
    if (merges) sizes[last] *= shape[dim];
    else sizes[++last] = shape[dim];
    for (let i = 0; i < operands.length; i++) strides[i][last] = strideAlong(operands[i], dim, rank);
  }
  if (sizes.length === 0) return { sizes: [1], strides: operands.map(() => [0]), count: 1 };
  return { sizes, strides, count: product(sizes) };
}
