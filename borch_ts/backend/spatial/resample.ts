/** Resamples one axis by a table of weights: the kernel behind `interpolate` and its gradient. */

import { product } from "../../shape";
import { movingWork, runsOnGpu } from "../placement";
import type { Strided } from "../storage";
import { main } from "../webgpu/launch";
import { type Carry, launchLooping } from "../webgpu/stages";
import { OPERANDS_PER_STEP } from "../webgpu/weight";

/**
 * `out[a, o, b]` is the sum of `weights[o, j] * source[a, first + j, b]` for `j` below `count`, where
 * `spans[o]` is the int32 pair `first, count`. All are contiguous, and the tables start their storage.
 */
export interface Resampling {
  source: Strided;
  out: Strided;
  spans: Strided;
  weights: Strided;
  /** For uint8 images, whose weights are int32 with this many bits after the point. */
  fractionBits: number;
}

type Numbers = Uint8Array | Int32Array | Float32Array | Float64Array;

const THREADS = 256;

function onGpu({ source, out, spans, weights, fractionBits }: Resampling): void {
  const count = product(out.shape);
  const [zero, finished] =
    out.dtype === "uint8"
      ? ["0", "clamp((total + (1 << u32(p.bits - 1))) >> u32(p.bits), 0, 255)"]
      : ["0.0", "total"];
  const sum = (carry: Carry | null): string => {
    const [start, end] = carry ? ["p.stage_start", "min(p.stage_end, terms)"] : ["0", "terms"];
    const loop = `for (var j = ${start}; j < ${end}; j++) { total += weights(o * p.width + j) * source(first + j * p.inner); }`;
    return carry?.around(loop, { total: out.dtype === "uint8" ? "i32" : "f32" }) ?? loop;
  };
  launchLooping({
    name: "resample",
    source: (carry) =>
      main(
        THREADS,
        `if (thread >= p.count) { return; }
        let o = thread / p.inner % p.new_size;
        let first = (thread / (p.inner * p.new_size) * p.old_size + spans(2 * o)) * p.inner + thread % p.inner;
        var total = ${zero};
        let terms = spans(2 * o + 1);
        ${sum(carry)}
        set_out(thread, ${finished});`,
      ),
    inputs: { source, spans, weights },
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

/** The last axis, along which the terms of each sum are neighbours. */
function sumAlongRow(
  totals: Float64Array,
  values: Numbers,
  start: number,
  spans: Numbers,
  weights: Numbers,
  width: number,
): void {
  for (let o = 0; o < totals.length; o++) {
    let total = 0;
    for (let j = o * width, end = j + spans[2 * o + 1], at = start + spans[2 * o]; j < end; j++, at++) {
      total += weights[j] * values[at];
    }
    totals[o] = total;
  }
}

/** Any other axis, along which whole rows of `inner` values are scaled and added. */
function sumRows(
  totals: Float64Array,
  values: Numbers,
  start: number,
  spans: Numbers,
  weights: Numbers,
  width: number,
  inner: number,
): void {
  totals.fill(0);
  for (let o = 0; o * inner < totals.length; o++) {
    for (let j = o * width, end = j + spans[2 * o + 1], at = start + spans[2 * o] * inner; j < end; j++) {
      const weight = weights[j];
      for (let to = o * inner, last = to + inner; to < last; to++, at++) totals[to] += weight * values[at];
    }
  }
}

function roundToBytes(totals: Float64Array, fractionBits: number): void {
  const half = 1 << (fractionBits - 1);
  for (let i = 0; i < totals.length; i++)
    totals[i] = Math.min(Math.max((totals[i] + half) >> fractionBits, 0), 255);
}

function onCpu({ source, out, spans, weights, fractionBits }: Resampling): void {
  const [values, ranges, factors] = [source, spans, weights].map(({ storage }) => storage.host() as Numbers);
  const results = out.storage.hostForWrite() as Numbers;
  const [outer, oldSize, inner] = source.shape;
  const [totals, sum] = [new Float64Array(out.shape[1] * inner), inner === 1 ? sumAlongRow : sumRows];
  for (let a = 0; a < outer; a++) {
    sum(totals, values, source.offset + a * oldSize * inner, ranges, factors, weights.shape[1], inner);
    if (out.dtype === "uint8") roundToBytes(totals, fractionBits);
    results.set(totals, out.offset + a * totals.length);
  }
}

export function resample(resampling: Resampling): void {
  const { source, out, spans, weights } = resampling;
  const count = product(out.shape);
  if (count === 0) return;
  // An image that the CPU holds is most likely on its way into a batch, so it is not uploaded for this.
  (runsOnGpu(movingWork(count, source), [source, spans, weights], [out]) ? onGpu : onCpu)(resampling);
}
