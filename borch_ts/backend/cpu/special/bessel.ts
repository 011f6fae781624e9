/** Bessel's and Airy's functions of one float64. */

const EULER = 0.5772156649015329;
/** From here on, Hankel's series reaches float64's precision before it diverges. */
const FAR = 25;

/** The functions of the first and the second kind, J and Y. */
type Kinds = [first: number, second: number];

function hankel(order: number, x: number): Kinds {
  // The terms are multiplied by 1, i, -1 and -i in turn.
  const sums = [0, 0, 0, 0];
  for (let k = 0, term = 1; Math.abs(term) > 1e-17; k++) {
    sums[k % 4] += term;
    term *= (4 * order * order - (2 * k + 1) ** 2) / (8 * (k + 1) * x);
  }
  const [real, imaginary] = [sums[0] - sums[2], sums[1] - sums[3]];
  // Subtracting the lag from a large `x` would round it away.
  const lag = (order / 2 + 0.25) * Math.PI;
  const cos = Math.cos(x) * Math.cos(lag) + Math.sin(x) * Math.sin(lag);
  const sin = Math.sin(x) * Math.cos(lag) - Math.cos(x) * Math.sin(lag);
  const size = Math.sqrt(2 / Math.PI) / Math.sqrt(x);
  return [size * (real * cos - imaginary * sin), size * (real * sin + imaginary * cos)];
}

/** J of each order that is not negligible. Their ratios recur stably downwards, and J0 + 2 J2 + 2 J4 + ... is 1. */
function wholeOrders(x: number): number[] {
  const values = new Array<number>(2 * Math.ceil(x) + 22).fill(1);
  for (let n = values.length - 1, ratio = 0; n > 0; n--) {
    ratio = x / (2 * n - x * ratio || Number.EPSILON);
    values[n] = ratio;
  }
  let total = 1;
  for (let n = 1; n < values.length; n++) {
    values[n] *= values[n - 1];
    if (n % 2 === 0) total += 2 * values[n];
  }
  return values.map((value) => value / total);
}

export function besselJ(order: 0 | 1, x: number): number {
  if (x < 0) return (order ? -1 : 1) * besselJ(order, -x);
  return x < FAR ? wholeOrders(x)[order] : hankel(order, x)[0];
}

/** Near zero, Neumann's expansion of Y0 in the J, and minus its derivative for Y1. */
export function besselY(order: 0 | 1, x: number): number {
  if (x <= 0) return x === 0 ? -Infinity : NaN;
  if (!(x < FAR)) return hankel(order, x)[1];
  const j = wholeOrders(x);
  let total = (Math.log(x) - Math.LN2 + EULER) * j[order] - (order ? j[0] / x : 0);
  for (let k = 1; 2 * k + 1 < j.length; k++)
    total += ((-1) ** k / k) * (order ? j[2 * k - 1] - j[2 * k + 1] : -2 * j[2 * k]);
  return (2 / Math.PI) * total;
}

/** The integral of `exp(x - x cosh t) cosh(order t)` from 0, on which the trapezoid rule converges geometrically. */
function integrateK(order: number, x: number): number {
  const step = Math.min(0.2, 0.5 / Math.sqrt(x));
  let total = 0.5;
  for (let k = 1, term = 1; term > 1e-17 * total; k++) {
    term = Math.exp(-2 * Math.sinh((k * step) / 2) ** 2 * x) * Math.cosh(order * k * step);
    total += term;
  }
  return step * total;
}

/** `exp(x)` times the modified function of the second kind. */
export function scaledBesselK(order: 0 | 1, x: number): number {
  if (x === Infinity) return 0;
  if (x > 1e-9) return integrateK(order, x);
  if (x < 0) return NaN;
  return Math.exp(x) * (order ? 1 / Math.abs(x) : Math.LN2 - Math.log(x) - EULER);
}

const GAMMA_OF_A_THIRD = 2.6789385347077475;
const GAMMA_OF_TWO_THIRDS = (2 * Math.PI) / Math.sqrt(3) / GAMMA_OF_A_THIRD;

/** Follows `y'' = x y` from 0 by Taylor series, in steps short enough that their terms do not cancel. */
function followAiry(x: number): number {
  let [value, slope] = [3 ** (-2 / 3) / GAMMA_OF_TWO_THIRDS, -(3 ** (-1 / 3)) / GAMMA_OF_A_THIRD];
  const steps = Math.ceil(Math.abs(x));
  const step = x / steps;
  for (let i = 0; i < steps; i++) {
    let [before, last, term] = [0, value, slope * step];
    value += term;
    for (let n = 2; n < 36; n++) {
      [before, last, term] = [last, term, (step ** 3 * (i * last + before)) / (n * (n - 1))];
      value += term;
      slope += (n * term) / step;
    }
  }
  return value;
}

/** Away from zero it is a Bessel function of order 1/3. PyTorch has NaN at both infinities. */
export function airyAi(x: number): number {
  if (!Number.isFinite(x)) return NaN;
  const phase = (2 / 3) * Math.abs(x) ** 1.5;
  if (x > 1)
    return phase > 746 ? 0 : (Math.sqrt(x / 3) / Math.PI) * integrateK(1 / 3, phase) * Math.exp(-phase);
  if (phase < FAR) return followAiry(x);
  const [first, second] = hankel(1 / 3, phase);
  return (Math.sqrt(-x) / 2) * (first - second / Math.sqrt(3));
}
