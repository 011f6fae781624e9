/** The singular value decomposition, by implicit QR on the bidiagonal form (Golub and Kahan). */

import { range } from "../../../shape";
import { type Band, diagonalize } from "./band";
import { applyAll, bidiagonalize, triangularize } from "./householder";
import { givens, Matrix } from "./matrix";

/** The smaller singular value of `[[f, g], [0, h]]`. */
function smallerValue(f: number, g: number, h: number): number {
  const [a, b] = [Math.abs(f), Math.abs(h)];
  return (2 * a * b) / (Math.hypot(a + b, g) + Math.hypot(a - b, g));
}

/** Takes the band for an upper bidiagonal matrix. `left` and `right` hold one vector a row. */
function diagonalizeBidiagonal(band: Band, left: Matrix, right: Matrix): boolean {
  const { diagonal, coupling } = band;
  return diagonalize(band, {
    convergesAtBottom: (top, bottom) => Math.abs(diagonal[top]) >= Math.abs(diagonal[bottom]),
    solvePair(at) {
      const [f, g, h] = [diagonal[at], coupling[at], diagonal[at + 1]];
      const angle = Math.atan2(2 * g * h, f * f + g * g - h * h) / 2;
      const sign = Math.abs(h) > Math.abs(f) && angle < 0 ? -1 : 1;
      const [cos, sin] = [sign * Math.cos(angle), sign * Math.sin(angle)];
      const rotation = givens(cos * f, cos * g + sin * h);
      left.rotateRows(at, at + 1, { cos, sin });
      right.rotateRows(at, at + 1, rotation);
      diagonal[at] = rotation.length;
      diagonal[at + 1] = (f * h) / rotation.length;
    },
    sweep(from, to) {
      const step = Math.sign(to - from);
      const after = (row: number): number => Math.min(row, row + step);
      // Going up is going down in the transpose.
      const [rows, columns] = step > 0 ? [left, right] : [right, left];
      const rounding = Number.EPSILON * Math.abs(coupling[after(from)]);
      // A zero would stop the bulge, and a value within rounding error of it changes nothing else.
      for (let row = from; row !== to; row += step)
        if (Math.abs(diagonal[row]) < rounding) diagonal[row] = rounding;
      const shift = smallerValue(diagonal[to - step], coupling[after(to - step)], diagonal[to]);
      let lead = (diagonal[from] - shift) * (1 + shift / diagonal[from]);
      let bulge = coupling[after(from)];
      for (let row = from; row !== to; row += step) {
        const [next, between] = [row + step, after(row)];
        const first = givens(lead, bulge);
        if (row !== from) coupling[after(row - step)] = first.length;
        const second = givens(
          first.cos * diagonal[row] + first.sin * coupling[between],
          first.sin * diagonal[next],
        );
        const above = first.cos * coupling[between] - first.sin * diagonal[row];
        const below = first.cos * diagonal[next];
        diagonal[row] = second.length;
        coupling[between] = lead = second.cos * above + second.sin * below;
        diagonal[next] = second.cos * below - second.sin * above;
        columns.rotateRows(row, next, first);
        rows.rotateRows(row, next, second);
        if (next === to) break;
        bulge = second.sin * coupling[after(next)];
        coupling[after(next)] *= second.cos;
      }
    },
  });
}

/** Turns a lower bidiagonal band into an upper one, by rotations of its rows. */
function raiseBand({ diagonal, coupling }: Band, left: Matrix): void {
  for (let i = 0; i < coupling.length; i++) {
    const rotation = givens(diagonal[i], coupling[i]);
    diagonal[i] = rotation.length;
    coupling[i] = rotation.sin * diagonal[i + 1];
    diagonal[i + 1] *= rotation.cos;
    left.rotateRows(i, i + 1, rotation);
  }
}

export interface SingularFactors {
  u: Matrix;
  /** In descending order. */
  values: number[];
  vh: Matrix;
}

/** From this ratio of rows to columns, it pays to start with a QR factorization. */
const VERY_TALL = 1.5;

/** Overwrites `source`, whose elements are finite. Null if the iteration does not converge. */
export function singularFactors(
  source: Matrix,
  vectors: "none" | "reduced" | "full",
): SingularFactors | null {
  const scale = source.normalize();
  const wide = source.rows < source.columns;
  const tall = wide ? source.transposed() : source;
  const { rows, columns: k } = tall;
  const outer = rows > k && rows >= Math.floor(VERY_TALL * k) ? triangularize(tall) : [];
  const core = outer.length > 0 ? tall.upperTriangle(k) : tall;
  const reflectors = bidiagonalize(core);
  const band = { diagonal: core.diagonal(), coupling: core.diagonal(1), single: source.single };
  const [left, right] = range(2).map(() => Matrix.identity(k, vectors === "none" ? 0 : k));
  if (wide) raiseBand(band, left);
  if (!diagonalizeBidiagonal(band, left, right)) return null;

  for (let i = 0; i < k; i++) if (band.diagonal[i] < 0) right.divideRow(i, -1);
  const magnitudes = band.diagonal.map(Math.abs);
  const order = range(k).sort((i, j) => magnitudes[j] - magnitudes[i]);
  const values = order.map((i) => magnitudes[i] * scale);
  if (vectors === "none") return { u: left, values, vh: right };

  const [ownLeft, ownRight] = wide
    ? [reflectors.right, reflectors.left]
    : [reflectors.left, reflectors.right];
  const expand = (rotations: Matrix, own: typeof outer, isLong: boolean): Matrix => {
    const size = isLong ? rows : k;
    const basis = rotations
      .rowsInOrder(order)
      .transposed()
      .extendedTo(size, vectors === "full" ? size : k);
    return applyAll(isLong ? [...outer, ...own] : own, basis);
  };
  return { u: expand(left, ownLeft, !wide), values, vh: expand(right, ownRight, wide).transposed() };
}
