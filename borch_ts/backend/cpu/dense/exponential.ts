/** The matrix exponential, by scaling and squaring. */

import { Matrix } from "./matrix";

/** Enough for float64 once the norm is at most 1: the next term is below 1 / 19!. */
const TAYLOR_DEGREE = 18;

export function exponential(a: Matrix): Matrix {
  const n = a.rows;
  const norm = a.values.reduce((total, value) => Math.hypot(total, value), 0);
  if (!Number.isFinite(norm)) return Matrix.of(n, n, () => NaN);
  const squarings = Math.max(Math.ceil(Math.log2(norm)), 0);
  let result = Matrix.identity(n);
  for (let degree = TAYLOR_DEGREE; degree > 0; degree--) {
    const term = a.times(result);
    result = Matrix.of(n, n, (i, j) => term.get(i, j) / 2 ** squarings / degree + +(i === j));
  }
  for (let i = 0; i < squarings; i++) result = result.times(result);
  return result;
}
