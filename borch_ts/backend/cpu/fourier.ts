/** The discrete Fourier transform of any length, in float64. Arrays interleave real and imaginary parts. */

/** Overwrites a signal with its unscaled forward transform. */
type Transform = (signal: Float64Array) => void;

/** `exp(-2 pi i turns)` for each `turns`, exact at the quarter turns so that simple spectra are too. */
function phasors(count: number, turnsAt: (index: number) => number): Float64Array {
  const table = new Float64Array(2 * count);
  const snapped = (value: number): number => (Math.abs(value) < 1e-15 ? 0 : value);
  for (let i = 0; i < count; i++) {
    const angle = -2 * Math.PI * turnsAt(i);
    table[2 * i] = snapped(Math.cos(angle));
    table[2 * i + 1] = snapped(Math.sin(angle));
  }
  return table;
}

function smallestFactor(n: number): number {
  for (let factor = 2; factor * factor <= n; factor++) if (n % factor === 0) return factor;
  return n;
}

function factorsOf(n: number): number[] {
  return n === 1 ? [] : [smallestFactor(n), ...factorsOf(n / smallestFactor(n))];
}

/** Stockham's form of Cooley and Tukey's algorithm: one pass for each factor, and no reordering. */
function byFactors(n: number, factors: number[]): Transform {
  const roots = phasors(n, (i) => i / n);
  const spare: Float64Array = new Float64Array(2 * n);
  return (signal) => {
    let [from, to, done] = [signal, spare, 1];
    for (const radix of factors) {
      // `from` interleaves `rest * radix` transforms of length `done`, and `to` gets `rest` longer ones.
      const rest = n / done / radix;
      for (let k = 0; k < done * radix; k++) {
        const start = 2 * k * rest;
        let source = 2 * (k % done) * rest * radix;
        for (let j = 0; j < 2 * rest; j++) to[start + j] = from[source++];
        for (let term = 1; term < radix; term++) {
          const root = 2 * ((term * k * rest) % n);
          const cos = roots[root];
          const sin = roots[root + 1];
          for (let at = start; at < start + 2 * rest; at += 2, source += 2) {
            to[at] += from[source] * cos - from[source + 1] * sin;
            to[at + 1] += from[source] * sin + from[source + 1] * cos;
          }
        }
      }
      [from, to, done] = [to, from, done * radix];
    }
    if (from !== signal) signal.set(from);
  };
}

/** `target = conj(a) * b` if `conjugate`, or else `a * b`, over the length of `b`. */
function multiply(target: Float64Array, a: Float64Array, b: Float64Array, conjugate: boolean): void {
  for (let i = 0; i < b.length; i += 2) {
    const real = a[i];
    const imaginary = conjugate ? -a[i + 1] : a[i + 1];
    target[i] = real * b[i] - imaginary * b[i + 1];
    target[i + 1] = real * b[i + 1] + imaginary * b[i];
  }
}

/** Bluestein's algorithm: the transform as a convolution with a chirp, whose length is a power of two. */
function byConvolution(n: number): Transform {
  const size = 2 ** Math.ceil(Math.log2(2 * n - 1));
  const transform = byFactors(size, factorsOf(size));
  const chirp = phasors(n, (i) => ((i * i) % (2 * n)) / (2 * n));
  const [filter, work] = [new Float64Array(2 * size), new Float64Array(2 * size)];
  for (let i = 1 - n; i < n; i++) {
    const [at, source] = [2 * ((i + size) % size), 2 * Math.abs(i)];
    [filter[at], filter[at + 1]] = [chirp[source] / size, chirp[source + 1] / size];
  }
  transform(filter);
  return (signal) => {
    multiply(work.fill(0), signal, chirp, false);
    transform(work);
    // Conjugating before and after makes the second transform an inverse one.
    multiply(work, work, filter, true);
    transform(work);
    multiply(signal, work, chirp, true);
  };
}

/** A pass costs its factor, so above this one the convolution is cheaper. */
const LARGEST_RADIX = 100;

function planFor(n: number): Transform {
  const factors = factorsOf(n);
  return factors.every((factor) => factor <= LARGEST_RADIX) ? byFactors(n, factors) : byConvolution(n);
}

/** Transforms, in place and unscaled, every line of `length` numbers that lie `stride` numbers apart. */
export function transformLines(values: Float64Array, length: number, stride: number, inverse: boolean): void {
  const [transform, line] = [planFor(length), new Float64Array(2 * length)];
  // Swapping the two parts, before and after, turns the forward transform into the inverse.
  const [real, imaginary] = inverse ? [1, 0] : [0, 1];
  for (let block = 0; block < values.length; block += 2 * length * stride) {
    for (let start = block; start < block + 2 * stride; start += 2) {
      for (let i = 0, at = start; i < line.length; i += 2, at += 2 * stride) {
        line[i + real] = values[at];
        line[i + imaginary] = values[at + 1];
      }
      transform(line);
      for (let i = 0, at = start; i < line.length; i += 2, at += 2 * stride) {
        values[at] = line[i + real];
        values[at + 1] = line[i + imaginary];
      }
    }
  }
}
