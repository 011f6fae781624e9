/** The error function in float64, quick enough for GELU. "Scaled" means `exp(x * x) * erfc(x)`. */

const PEAK_SLOPE = 2 / Math.sqrt(Math.PI);

/** A Taylor series with no cancellation; it needs about `2 * x * x` terms. */
function erfSeries(x: number): number {
  let [term, total] = [x, x];
  for (let n = 3; Math.abs(term) > 1e-17 * Math.abs(total); n += 2) {
    term *= (2 * x * x) / n;
    total += term;
  }
  return PEAK_SLOPE * Math.exp(-x * x) * total;
}

/** Laplace's continued fraction, for `x >= 2`. */
function scaledTail(x: number): number {
  let fraction = x;
  for (let n = 60; n > 0; n--) fraction = x + n / 2 / fraction;
  return PEAK_SLOPE / 2 / fraction;
}

const NODES_PER_UNIT = 32;
const LAST_NODE = 6;
const TERMS = 9;

/** The scaled function's Taylor coefficients at each node, which follow from `y' = 2xy - PEAK_SLOPE`. */
const TAYLOR = new Float64Array((LAST_NODE * NODES_PER_UNIT + 1) * TERMS);
for (let start = 0; start < TAYLOR.length; start += TERMS) {
  const x = start / TERMS / NODES_PER_UNIT;
  TAYLOR[start] = x < 2 ? Math.exp(x * x) * (1 - erfSeries(x)) : scaledTail(x);
  TAYLOR[start + 1] = 2 * x * TAYLOR[start] - PEAK_SLOPE;
  for (let n = 2; n < TERMS; n++)
    TAYLOR[start + n] = (2 * (x * TAYLOR[start + n - 1] + TAYLOR[start + n - 2])) / n;
}

function scaled(x: number): number {
  if (!(x < LAST_NODE)) return scaledTail(x);
  const node = (x * NODES_PER_UNIT + 0.5) | 0;
  const offset = x - node / NODES_PER_UNIT;
  let total = 0;
  for (let n = TERMS - 1; n >= 0; n--) total = total * offset + TAYLOR[node * TERMS + n];
  return total;
}

export function erfc(x: number): number {
  const tail = Math.exp(-x * x) * scaled(Math.abs(x));
  return x < 0 ? 2 - tail : tail;
}

export const erf = (x: number): number =>
  Math.abs(x) < 0.25 ? erfSeries(x) : Math.sign(x) * (1 - erfc(Math.abs(x)));
