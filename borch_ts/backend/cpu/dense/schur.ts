/** Eigenvalues and eigenvectors of a general real matrix, from its real Schur form (Francis's QR steps). */

import { applyAll, Reflector, toHessenberg } from "./householder";
import { Matrix, MOST_SWEEPS_PER_VALUE, withSignOf } from "./matrix";

type Complex = readonly [real: number, imaginary: number];

const minus = (a: Complex, b: Complex): Complex => [a[0] - b[0], a[1] - b[1]];
const times = (a: Complex, b: Complex): Complex => [a[0] * b[0] - a[1] * b[1], a[0] * b[1] + a[1] * b[0]];

/** A divisor that rounding cannot tell from zero, as for a repeated eigenvalue, counts as that small. */
function over(a: Complex, b: Complex): Complex {
  const size = Math.hypot(...b);
  if (size < Number.EPSILON) return [a[0] / Number.EPSILON, a[1] / Number.EPSILON];
  return times(a, [b[0] / size / size, -b[1] / size / size]);
}

const blockAt = (t: Matrix, at: number): number[] => [
  t.get(at, at),
  t.get(at, at + 1),
  t.get(at + 1, at),
  t.get(at + 1, at + 1),
];

/** Makes the 2 x 2 block at `at` triangular if its eigenvalues are real. */
function splitPair(t: Matrix, basis: Matrix, at: number): void {
  const [a, b, c, d] = blockAt(t, at);
  const half = (a - d) / 2;
  const discriminant = half * half + b * c;
  if (discriminant < 0) return;
  const lean = b === 0 ? a - d : half + withSignOf(Math.sqrt(discriminant), half);
  const length = Math.hypot(lean, c);
  const rotation = b === 0 ? { cos: 0, sin: 1 } : { cos: lean / length, sin: c / length };
  t.rotateRows(at, at + 1, rotation);
  t.rotateColumns(at, at + 1, rotation);
  basis.rotateColumns(at, at + 1, rotation);
  t.set(at + 1, at, 0);
}

/** One double-shift sweep. `unstick` takes shifts unrelated to the last rows, which breaks cycles. */
function sweep(t: Matrix, basis: Matrix, top: number, bottom: number, unstick: boolean): void {
  let [a, b, c, d] = blockAt(t, bottom - 1);
  if (unstick) {
    c = Math.abs(c) + Math.abs(t.get(bottom - 1, bottom - 2));
    [a, b, d] = [d + 0.75 * c, -0.4375 * c, d + 0.75 * c];
  }
  const discriminant = ((a - d) / 2) ** 2 + b * c;
  // Of two real shifts, the one nearer to the last element is taken twice.
  const shift = (a + d) / 2 - withSignOf(Math.sqrt(Math.max(discriminant, 0)), a - d);
  const [p, q, r, s] = blockAt(t, top);
  const firstColumn = [
    (p - shift) ** 2 - Math.min(discriminant, 0) + q * r,
    r * (p - shift + (s - shift)),
    r * t.get(top + 2, top + 1),
  ];
  for (let k = top; k < bottom; k++) {
    const end = Math.min(k + 3, bottom + 1);
    const reflector =
      k === top ? new Reflector(k, Float64Array.from(firstColumn)) : Reflector.ofColumn(t, k - 1, k, end);
    reflector.applyLeft(t, Math.max(k - 1, top));
    reflector.applyRight(t);
    reflector.applyRight(basis);
    if (k > top) for (let i = k + 1; i < end; i++) t.set(i, k - 1, 0);
  }
}

/** Leaves below the diagonal of `t` only what couples conjugate pairs. False if that does not happen. */
function toSchurForm(t: Matrix, basis: Matrix): boolean {
  const isCoupled = (row: number): boolean =>
    Math.abs(t.get(row, row - 1)) >
    Number.EPSILON * (Math.abs(t.get(row - 1, row - 1)) + Math.abs(t.get(row, row)) || 1);
  let [budget, stalled] = [MOST_SWEEPS_PER_VALUE * Math.max(t.rows, 10), 0];
  for (let bottom = t.rows - 1; bottom > 0; ) {
    let top = bottom;
    while (top > 0 && isCoupled(top)) top--;
    if (top > 0) t.set(top, top - 1, 0);
    if (bottom - top < 2) {
      if (top < bottom) splitPair(t, basis, top);
      [bottom, stalled] = [top - 1, 0];
    } else if (budget-- === 0) return false;
    else sweep(t, basis, top, bottom, ++stalled % 10 === 0);
  }
  return true;
}

const endsPair = (t: Matrix, row: number): boolean => row > 0 && row < t.rows && t.get(row, row - 1) !== 0;

/** Of a conjugate pair, the value with the positive imaginary part comes first. */
function eigenvalueAt(t: Matrix, row: number): Complex {
  const second = endsPair(t, row);
  if (!second && !endsPair(t, row + 1)) return [t.get(row, row), 0];
  const [a, b, c, d] = blockAt(t, second ? row - 1 : row);
  const half = (a - d) / 2;
  return [(a + d) / 2, (second ? -1 : 1) * Math.sqrt(-(half * half + b * c))];
}

/** The eigenvector of `t` for the value at `row`, by back substitution. Its two columns are the two parts. */
function schurVector(t: Matrix, row: number, value: Complex): Matrix {
  const x = new Matrix(t.rows, 2);
  const put = (i: number, element: Complex): void => x.values.set(element, 2 * i);
  const shifted = (i: number, j: number): Complex => minus([t.get(i, j), 0], i === j ? value : [0, 0]);
  const rightSide = (i: number): Complex => {
    const sum = new Matrix(1, 2);
    for (let j = i + 1; j < t.rows; j++) sum.addRow(0, -t.get(i, j), x, j);
    return [sum.values[0], sum.values[1]];
  };
  const start = endsPair(t, row) ? row - 1 : row;
  put(start, [1, 0]);
  if (endsPair(t, start + 1)) put(start + 1, times(shifted(start, start), [-1 / t.get(start, start + 1), 0]));
  for (let i = start - 1; i >= 0; i--) {
    if (endsPair(t, i)) {
      const [first, second] = [i - 1, i].map((at) => [shifted(at, i - 1), shifted(at, i), rightSide(at)]);
      const inOrder = Math.hypot(...first[0]) >= Math.hypot(...second[0]);
      const [[a, b, upper], [c, d, lower]] = inOrder ? [first, second] : [second, first];
      const factor = over(c, a);
      const last = over(minus(lower, times(factor, upper)), minus(d, times(factor, b)));
      put(i, last);
      put(--i, over(minus(upper, times(b, last)), a));
    } else put(i, over(rightSide(i), shifted(i, i)));
    x.normalize();
  }
  return x;
}

/** Scales to unit length and, if `complex`, turns the largest element onto the real axis. */
function unitVector(x: Matrix, complex: boolean): Complex[] {
  const elements = Array.from({ length: x.rows }, (_, i): Complex => [x.get(i, 0), x.get(i, 1)]);
  const sizes = elements.map((element) => Math.hypot(...element));
  const length = Math.hypot(...sizes);
  if (!complex) return elements.map(([real]) => [real / length, 0]);
  const largest = sizes.indexOf(Math.max(...sizes));
  const [real, imaginary] = elements[largest].map((part) => part / sizes[largest] / length);
  return elements
    .map((element) => times(element, [real, -imaginary]))
    .with(largest, [sizes[largest] / length, 0]);
}

/**
 * Overwrites `a`, whose elements are finite. Both results interleave real and imaginary parts, and the
 * vectors are the columns of a matrix. Null if the iteration does not converge.
 */
export function generalEigen(
  a: Matrix,
  withVectors: boolean,
): { values: number[]; vectors: number[] } | null {
  const scale = a.normalize();
  const reflectors = toHessenberg(a);
  const basis = withVectors ? applyAll(reflectors, Matrix.identity(a.rows)) : new Matrix(0, a.rows);
  if (!toSchurForm(a, basis)) return null;
  const values = Array.from({ length: a.rows }, (_, row) => eigenvalueAt(a, row));
  const columns = (withVectors ? values : []).map((value, row) =>
    unitVector(basis.times(schurVector(a, row, value)), value[1] !== 0),
  );
  return {
    values: values.flat().map((part) => part * scale),
    vectors: columns.flatMap((_, row) => columns.flatMap((column) => column[row])),
  };
}
