/** Stable sorting of rows, in which NaN is the largest value. */

import { sortOnCpu } from "../cpu/sort";
import { isMeta } from "../meta";
import { runsOnGpu } from "../placement";
import type { Strided } from "../storage";
import { sortOnGpu } from "../webgpu/sort";
import type { Rows } from "./rows";

export interface Sort {
  /** Packed. */
  input: Strided;
  rows: Rows;
  descending: boolean;
  /** How many of each row to keep, which is the length of the outputs' rows. */
  keep: number;
  values: Strided;
  indices: Strided;
}

export function sortRows(sort: Sort): void {
  const { input, rows, keep, values, indices } = sort;
  if (rows.count * keep === 0 || isMeta(values)) return;
  (runsOnGpu(rows.count * rows.length, [input], [values, indices]) ? sortOnGpu : sortOnCpu)(sort);
}
