/** What the QR iterations on tridiagonal and on bidiagonal matrices share. */

import { MOST_SWEEPS_PER_VALUE } from "./matrix";

export interface Band {
  diagonal: Float64Array;
  /** Element `i` couples rows `i` and `i + 1`. */
  coupling: Float64Array;
  /** Whether to stop at float32's precision. LAPACK does, and further sweeps could flip a vector's sign. */
  single: boolean;
}

export interface Iteration {
  /** Diagonalizes rows `at` and `at + 1`. */
  solvePair(at: number): void;
  /** One shifted sweep from row `from` to row `to`, which may lie either way. Values converge at `to`. */
  sweep(from: number, to: number): void;
  /** Where the values of an unreduced block should converge. */
  convergesAtBottom(top: number, bottom: number): boolean;
}

/** Iterates until no coupling is left. False if that does not happen. */
export function diagonalize({ diagonal, coupling, single }: Band, iteration: Iteration): boolean {
  const size = [...diagonal, ...coupling].reduce((largest, value) => Math.max(largest, Math.abs(value)), 0);
  const negligible = (at: number): number =>
    Math.max(
      Number.EPSILON * size,
      single ? 2 ** -24 * Math.sqrt(Math.abs(diagonal[at] * diagonal[at + 1])) : 0,
    );
  const isCoupled = (at: number): boolean => !(Math.abs(coupling[at]) <= negligible(at));
  let budget = MOST_SWEEPS_PER_VALUE * diagonal.length;
  let [blockTop, downwards] = [diagonal.length, true];
  for (let bottom = diagonal.length - 1; bottom > 0; ) {
    let top = bottom;
    while (top > 0 && isCoupled(top - 1)) top--;
    if (bottom - top < 2) {
      if (top < bottom) iteration.solvePair(top);
      bottom = top - 1;
      continue;
    }
    if (budget-- === 0) return false;
    if (bottom < blockTop) [blockTop, downwards] = [top, iteration.convergesAtBottom(top, bottom)];
    if (downwards) iteration.sweep(top, bottom);
    else iteration.sweep(bottom, top);
  }
  return true;
}
