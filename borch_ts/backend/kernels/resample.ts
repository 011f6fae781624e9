/** Resamples one axis by a table of weights: the kernel behind `interpolate` and its gradient. */

import { product } from "../../shape";
import { movingWork, runsOnGpu } from "../placement";
import type { Strided } from "../storage";
import { main } from "../webgpu/launch";
import { type Carry, launchLooping, needsStages } from "../webgpu/stages";
import { declareVariants } from "../webgpu/variants";
import { OPERANDS_PER_STEP } from "../webgpu/weight";

/**
 * `out[a, o, b]` is the sum of `weights[o, j] * source[a, terms[o, 1 + j], b]` for `j` below `terms[o, 0]`.
 * `terms` is int32. All are contiguous, and the tables start their storage.
 */
export interface Resampling {
  source: Strided;
  out: Strided;
  terms: Strided;
  weights: Strided;
  /** For uint8 images, whose weights are int32 with this many bits after the point. */
  fractionBits: number;
}

type Numbers = Uint8Array | Int32Array | Float32Array | Float64Array;

const THREADS = 256;
const resampleVariant = declareVariants("resample", ["whole", "staged"]);

function onGpu({ source, out, terms, weights, fractionBits }: Resampling): void {
  const count = product(out.shape);
  const [zero, finished] =
    out.dtype === "uint8"
      ? ["0", "clamp((total + (1 << u32(p.bits - 1))) >> u32(p.bits), 0, 255)"]
      : ["0.0", "total"];
  const sum = (carry: Carry | null): string => {
    const [start, end] = carry ? ["p.stage_start", "min(p.stage_end, count)"] : ["0", "count"];
    const loop = `for (var j = ${start}; j < ${end}; j++) { total += weights(o * p.width + j) * source(first + terms(row + 1 + j) * p.inner); }`;
    return carry?.around(loop, { total: out.dtype === "uint8" ? "i32" : "f32" }) ?? loop;
  };
  resampleVariant(needsStages(weights.shape[1]) ? "staged" : "whole").runs++;
  launchLooping({
    name: "resample",
    source: (carry) =>
      main(
        THREADS,
        `if (thread >= p.count) { return; }
        let o = thread / p.inner % p.new_size;
        let first = thread / (p.inner * p.new_size) * p.old_size * p.inner + thread % p.inner;
        var total = ${zero};
        let row = o * (p.width + 1);
        let count = terms(row);
        ${sum(carry)}
        set_out(thread, ${finished});`,
      ),
    inputs: { source, terms, weights },
    outputs: { out },
    integers: {
      count,
      old_size: source.shape[1],
      new_size: out.shape[1],
      inner: out.shape[2],
      width: weights.shape[1],
      bits: fractionBits,
    },
    groups: Math.ceil(count / THREADS),
    threads: count,
    work: (count * (weights.shape[1] + 1)) / OPERANDS_PER_STEP,
    turns: weights.shape[1],
  });
}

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

function onCpu({ source, out, terms, weights, fractionBits }: Resampling): void {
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

export function resample(resampling: Resampling): void {
  const { source, out, terms, weights } = resampling;
  const count = product(out.shape);
  if (count === 0) return;
  // An image that the CPU holds is most likely on its way into a batch, so it is not uploaded for this.
  (runsOnGpu(movingWork(count, source), [source, terms, weights], [out]) ? onGpu : onCpu)(resampling);
}
