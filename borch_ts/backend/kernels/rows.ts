/** The layout that scans and sorts share: a packed tensor, seen as rows along one dimension. */

import { product, type Shape } from "../../shape";

export interface Rows {
  count: number;
  length: number;
  /** How far apart a row's neighbouring elements lie. */
  step: number;
}

export function rowsAlong(shape: Shape, dim: number): Rows {
  const step = product(shape.slice(dim + 1));
  return { count: product(shape.slice(0, dim)) * step, length: shape[dim] ?? 1, step };
}

export const rowStart = ({ length, step }: Rows, row: number): number =>
  Math.floor(row / step) * length * step + (row % step);
