/** Eigenvalues and eigenvectors of a symmetric matrix, by implicit QR on its tridiagonal form. */

import { range } from "../../../shape";
import { type Band, diagonalize } from "./band";
import { applyAll, toHessenberg } from "./householder";
import { givens, Matrix, type Rotation, withSignOf } from "./matrix";

/** The rotation that diagonalizes `[[a, b], [b, c]]` with the eigenvalue of larger magnitude first. */
function pairRotation(a: number, b: number, c: number): Rotation {
  const lean = a - c + withSignOf(Math.hypot(a - c, 2 * b), a - c);
  const length =
    a === c ? -withSignOf(Math.hypot(lean, 2 * b), b) : withSignOf(Math.hypot(lean, 2 * b), lean);
  const [cos, sin] = [(-2 * b) / length, lean / length];
  return a + c < 0 === a < c ? { cos: -sin, sin: cos } : { cos, sin };
}

/** `vectors` holds one a row. */
function diagonalizeTridiagonal(band: Band, vectors: Matrix): boolean {
  const { diagonal, coupling } = band;
  const rotate = (i: number, j: number, rotation: Rotation): void => {
    const { cos, sin } = rotation;
    const between = Math.min(i, j);
    const [a, b, c] = [diagonal[i], coupling[between], diagonal[j]];
    const moved = sin * (sin * (c - a) + 2 * cos * b);
    diagonal[i] = a + moved;
    diagonal[j] = c - moved;
    coupling[between] = cos * sin * (c - a) + (cos * cos - sin * sin) * b;
    vectors.rotateRows(i, j, rotation);
  };
  return diagonalize(band, {
    convergesAtBottom: (top, bottom) => Math.abs(diagonal[bottom]) < Math.abs(diagonal[top]),
    solvePair: (at) => rotate(at, at + 1, pairRotation(diagonal[at], coupling[at], diagonal[at + 1])),
    sweep(from, to) {
      const step = Math.sign(to - from);
      const after = (row: number): number => Math.min(row, row + step);
      // Wilkinson's shift: the eigenvalue of the last two rows that is nearer to the last element.
      const last = coupling[after(to - step)];
      const ratio = (diagonal[to - step] - diagonal[to]) / (2 * last);
      const shift = diagonal[to] - last / (ratio + withSignOf(Math.hypot(ratio, 1), ratio));
      let [lead, bulge] = [diagonal[from] - shift, coupling[after(from)]];
      for (let row = from; row !== to; row += step) {
        const rotation = givens(lead, bulge, Math.abs(lead) > Math.abs(bulge) ? lead : 1);
        if (row !== from) coupling[after(row - step)] = rotation.length;
        rotate(row, row + step, rotation);
        if (row + step === to) break;
        lead = coupling[after(row)];
        bulge = rotation.sin * coupling[after(row + step)];
        coupling[after(row + step)] *= rotation.cos;
      }
    },
  });
}

/** Reads one triangle. Values ascend and vectors are columns. Null if the iteration does not converge. */
export function symmetricEigen(
  source: Matrix,
  upper: boolean,
  withVectors: boolean,
): { values: number[]; vectors: Matrix } | null {
  const n = source.rows;
  // LAPACK reduces an upper triangle from its far corner, and the vectors' signs depend on that.
  const mirror = upper ? range(n).reverse() : range(n);
  const a = Matrix.of(n, n, (i, j) => source.get(mirror[Math.max(i, j)], mirror[Math.min(i, j)]));
  const scale = a.normalize();
  const reflectors = toHessenberg(a);
  const [diagonal, coupling] = [a.diagonal(), a.transposed().diagonal(1)].map((line) =>
    upper ? line.reverse() : line,
  );
  const rotations = Matrix.identity(n, withVectors ? n : 0).rowsInOrder(mirror);
  if (!diagonalizeTridiagonal({ diagonal, coupling, single: source.single }, rotations)) return null;
  const order = range(n).sort((i, j) => diagonal[i] - diagonal[j]);
  const vectors = rotations.rowsInOrder(order).transposed();
  return {
    values: order.map((i) => diagonal[i] * scale),
    vectors: withVectors ? applyAll(reflectors, vectors).rowsInOrder(mirror) : vectors,
  };
}
