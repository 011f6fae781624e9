/** Reflections, and the reductions made of them. Signs follow LAPACK, so that factors print as PyTorch's do. */

import { Matrix, withSignOf } from "./matrix";

/** `I - tau v v^T` on the coordinates from `start` on, where `v[0]` is 1. */
export class Reflector {
  readonly tau: number;
  readonly v: Float64Array;

  /** The reflection that zeroes all but the first of `x`, which it takes over. */
  constructor(
    readonly start: number,
    x: Float64Array,
  ) {
    const head = x[0];
    const tail = x.subarray(1).reduce((norm, value) => Math.hypot(norm, value), 0);
    const image = -withSignOf(Math.hypot(head, tail), head);
    this.tau = tail === 0 ? 0 : (image - head) / image;
    if (tail !== 0) for (let i = 1; i < x.length; i++) x[i] /= head - image;
    x[0] = 1;
    this.v = x;
  }

  static ofColumn(a: Matrix, column: number, start: number, end = a.rows): Reflector {
    return new Reflector(
      start,
      new Float64Array(end - start).map((_, i) => a.get(start + i, column)),
    );
  }

  static ofRow(a: Matrix, row: number, start: number): Reflector {
    return new Reflector(start, a.values.slice(row * a.columns + start, (row + 1) * a.columns));
  }

  /** `a = H a`, in the columns from `firstColumn` on. */
  applyLeft(a: Matrix, firstColumn = 0): void {
    const { start, tau, v } = this;
    if (tau === 0) return;
    const projection = new Matrix(1, a.columns);
    for (let i = 0; i < v.length; i++) projection.addRow(0, v[i], a, start + i, firstColumn);
    for (let i = 0; i < v.length; i++) a.addRow(start + i, -tau * v[i], projection, 0, firstColumn);
  }

  /** `a = a H`, in the rows from `firstRow` on. */
  applyRight({ values, rows, columns }: Matrix, firstRow = 0): void {
    const { start, tau, v } = this;
    if (tau === 0) return;
    for (let row = firstRow; row < rows; row++) {
      const at = row * columns + start;
      let projection = 0;
      for (let j = 0; j < v.length; j++) projection += values[at + j] * v[j];
      projection *= tau;
      for (let j = 0; j < v.length; j++) values[at + j] -= projection * v[j];
    }
  }
}

/** Overwrites `a` with the product of the reflections and `a`. */
export function applyAll(reflectors: Reflector[], a: Matrix): Matrix {
  for (const reflector of reflectors.toReversed()) reflector.applyLeft(a);
  return a;
}

/** Leaves R in the upper triangle of `a`. The product of the reflections is Q. */
export function triangularize(a: Matrix): Reflector[] {
  return Array.from({ length: Math.min(a.rows, a.columns) }, (_, k) => {
    const reflector = Reflector.ofColumn(a, k, k);
    reflector.applyLeft(a, k);
    return reflector;
  });
}

/** Leaves B on the diagonal and the superdiagonal of `a`, which is not wide: `a = left B right^T`. */
export function bidiagonalize(a: Matrix): { left: Reflector[]; right: Reflector[] } {
  const [left, right]: Reflector[][] = [[], []];
  for (let k = 0; k < a.columns; k++) {
    left.push(Reflector.ofColumn(a, k, k));
    left[k].applyLeft(a, k);
    if (k + 1 === a.columns) break;
    right.push(Reflector.ofRow(a, k, k + 1));
    right[k].applyRight(a, k);
  }
  return { left, right };
}

/** Leaves H, zero below its subdiagonal, in `a = Q H Q^T`. For a symmetric matrix H is tridiagonal. */
export function toHessenberg(a: Matrix): Reflector[] {
  return Array.from({ length: Math.max(a.rows - 2, 0) }, (_, k) => {
    const reflector = Reflector.ofColumn(a, k, k + 1);
    reflector.applyLeft(a, k);
    reflector.applyRight(a);
    for (let i = k + 2; i < a.rows; i++) a.set(i, k, 0);
    return reflector;
  });
}
