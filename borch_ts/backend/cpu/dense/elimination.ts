/** Gaussian elimination: the LU and Cholesky factorizations, and substitution. */

import { Matrix } from "./matrix";

export interface LuFactors {
  /** U on and above the diagonal, and below it L, whose diagonal is ones. */
  packed: Matrix;
  /** Step `i` swapped row `i` with row `swaps[i]`. */
  swaps: number[];
  /** Counting from 1, the first pivot that is zero; 0 if none is. */
  info: number;
}

/** Far below what float32 can express, and far above float64's rounding error. */
const CANCELLED = 2 ** -44;

/** Whether all that elimination left of an element is rounding error. */
function hasCancelled(a: Matrix, row: number, column: number): boolean {
  let subtracted = 0;
  for (let j = 0; j < column; j++) subtracted += Math.abs(a.get(row, j) * a.get(j, column));
  return Math.abs(a.get(row, column)) < CANCELLED * subtracted;
}

/** Factors `a` in place, with partial pivoting. A singular matrix of float32 values gets a pivot of exactly 0. */
export function factorLu(a: Matrix): LuFactors {
  const swaps: number[] = [];
  let info = 0;
  for (let k = 0; k < Math.min(a.rows, a.columns); k++) {
    if (a.single) for (let i = k; i < a.rows; i++) if (hasCancelled(a, i, k)) a.set(i, k, 0);
    let best = k;
    for (let i = k + 1; i < a.rows; i++) if (Math.abs(a.get(i, k)) > Math.abs(a.get(best, k))) best = i;
    swaps.push(best);
    a.swapRows(k, best);
    if (a.get(k, k) === 0) {
      info ||= k + 1;
      continue;
    }
    for (let i = k + 1; i < a.rows; i++) {
      const factor = a.get(i, k) / a.get(k, k);
      a.set(i, k, factor);
      a.addRow(i, -factor, a, k, k + 1);
    }
  }
  return { packed: a, swaps, info };
}

/** Numbers whose product is the determinant. */
export function determinantFactors({ packed, swaps }: LuFactors): Float64Array {
  return packed.diagonal().map((pivot, i) => (swaps[i] === i ? pivot : -pivot));
}

/** Overwrites `b` with the solution of `a x = b`, reading one triangle of `a`. */
export function substitute(a: Matrix, b: Matrix, upper: boolean, unitDiagonal: boolean): Matrix {
  const n = a.rows;
  for (let step = 0; step < n; step++) {
    const i = upper ? n - 1 - step : step;
    for (let k = upper ? i + 1 : 0; k < (upper ? n : i); k++) b.addRow(i, -a.get(i, k), b, k);
    if (!unitDiagonal) b.divideRow(i, a.get(i, i));
  }
  return b;
}

/** Overwrites `b` with the solution. */
export function solveWithLu({ packed, swaps }: LuFactors, b: Matrix): Matrix {
  for (const [row, other] of swaps.entries()) b.swapRows(row, other);
  return substitute(packed, substitute(packed, b, false, true), true, false);
}

/** Reads the lower triangle. `info` is the order of the first leading minor that is not positive, or 0. */
export function factorCholesky(a: Matrix): { lower: Matrix; info: number } {
  const lower = Matrix.of(a.rows, a.rows, (i, j) => (j <= i ? a.get(i, j) : 0));
  for (let j = 0; j < a.rows; j++) {
    for (let i = j; i < a.rows; i++) {
      let rest = lower.get(i, j);
      for (let k = 0; k < j; k++) rest -= lower.get(i, k) * lower.get(j, k);
      if (i === j && !(rest > 0)) {
        lower.set(j, j, rest);
        return { lower, info: j + 1 };
      }
      lower.set(i, j, i === j ? Math.sqrt(rest) : rest / lower.get(j, j));
    }
  }
  return { lower, info: 0 };
}
