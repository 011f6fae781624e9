/** The classical orthogonal polynomials, of a whole degree from 0. */

/** Gives an infinity for what the result's dtype cannot hold, since an overflow on the way ends in NaN. */
export type Overflow = (value: number) => number;
export type Family = (x: number, degree: number, overflow: Overflow) => number;

/** `divisor * P(k + 1) = factor * P(k) - drag * P(k - 1)` */
type Step = (x: number, k: number) => [factor: number, drag: number, divisor: number];

const recurring =
  (linear: (x: number) => number, step: Step): Family =>
  (x, degree, overflow) => {
    if (degree === 0) return 1;
    let [previous, current] = [1, overflow(linear(x))];
    for (let k = 1; k < degree && !Number.isNaN(current); k++) {
      const [factor, drag, divisor] = step(x, k);
      const next = overflow(overflow(factor * current) - overflow(drag * previous)) / divisor;
      [previous, current] = [current, next];
    }
    return current;
  };

export const hermiteH = recurring(
  (x) => 2 * x,
  (x, k) => [2 * x, 2 * k, 1],
);

export const hermiteHe = recurring(
  (x) => x,
  (x, k) => [x, k, 1],
);

export const laguerreL = recurring(
  (x) => 1 - x,
  (x, k) => [2 * k + 1 - x, k, k + 1],
);

export const legendreP = recurring(
  (x) => x,
  (x, k) => [(2 * k + 1) * x, k, k + 1],
);

/** Up to this degree the recurrence is as quick as the closed form, and exact for simple arguments. */
const LOW_DEGREE = 32;

/**
 * The four kinds differ only in their polynomial of degree 1. Each is therefore `U(n) + lead * U(n - 1)`,
 * where `U(n)` is `sin((n + 1) t) / sin(t)` at `x = cos(t)`.
 */
function chebyshev(linear: (x: number) => number): Family {
  const recur = recurring(linear, (x) => [2 * x, 1, 1]);
  return (x, degree, overflow) => {
    if (degree <= LOW_DEGREE || !(Math.abs(x) <= 1)) return recur(x, degree, overflow);
    const angle = Math.acos(Math.abs(x));
    const secondKind = (n: number): number =>
      (x < 0 && n % 2 ? -1 : 1) * (angle === 0 ? n + 1 : Math.sin((n + 1) * angle) / Math.sin(angle));
    return secondKind(degree) + (linear(x) - 2 * x) * secondKind(degree - 1);
  };
}

export const chebyshevT = chebyshev((x) => x);
export const chebyshevU = chebyshev((x) => 2 * x);
export const chebyshevV = chebyshev((x) => 2 * x - 1);
export const chebyshevW = chebyshev((x) => 2 * x + 1);

/** Moves a family from [-1, 1] to [0, 1]. */
export const shifted =
  (family: Family): Family =>
  (x, degree, overflow) =>
    family(2 * x - 1, degree, overflow);
