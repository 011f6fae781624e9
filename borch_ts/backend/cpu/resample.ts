/** Resampling in JavaScript, with totals in float64. */

import type { Resampling } from "../kernels/resample";

type Numbers = Uint8Array | Int32Array | Float32Array | Float64Array;

/** The last axis, along which each term is one value. */
function sumAlongRow(
  totals: Float64Array,
  values: Numbers,
  start: number,
  terms: Numbers,
  weights: Numbers,
  width: number,
): void {
  for (let o = 0; o < totals.length; o++) {
    let total = 0;
    for (let j = o * width, end = j + terms[j + o]; j < end; j++) {
      total += weights[j] * values[start + terms[j + o + 1]];
    }
    totals[o] = total;
  }
}

/** Any other axis, along which whole rows of `inner` values are scaled and added. */
function sumRows(
  totals: Float64Array,
  values: Numbers,
  start: number,
  terms: Numbers,
  weights: Numbers,
  width: number,
  inner: number,
): void {
  totals.fill(0);
  for (let o = 0; o * inner < totals.length; o++) {
    for (let j = o * width, end = j + terms[j + o]; j < end; j++) {
      const weight = weights[j];
      let at = start + terms[j + o + 1] * inner;
      for (let to = o * inner, last = to + inner; to < last; to++, at++) totals[to] += weight * values[at];
    }
  }
}

function roundToBytes(totals: Float64Array, fractionBits: number): void {
  const half = 1 << (fractionBits - 1);
  for (let i = 0; i < totals.length; i++)
    totals[i] = Math.min(Math.max((totals[i] + half) >> fractionBits, 0), 255);
}

export function resampleOnCpu({ source, out, terms, weights, fractionBits }: Resampling): void {
  const [values, pixels, factors] = [source, terms, weights].map(({ storage }) => storage.host() as Numbers);
  const results = out.storage.hostForWrite() as Numbers;
  const [outer, oldSize, inner] = source.shape;
  const [totals, sum] = [new Float64Array(out.shape[1] * inner), inner === 1 ? sumAlongRow : sumRows];
  for (let a = 0; a < outer; a++) {
    sum(totals, values, source.offset + a * oldSize * inner, pixels, factors, weights.shape[1], inner);
    if (out.dtype === "uint8") roundToBytes(totals, fractionBits);
    results.set(totals, out.offset + a * totals.length);
  }
}
