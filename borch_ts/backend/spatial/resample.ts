/** Resamples one axis by a table of weights: the kernel behind `interpolate` and its gradient. */

import { product } from "../../shape";
import { movingWork, runsOnGpu } from "../placement";
import type { Strided } from "../storage";
import { launch, main } from "../webgpu/launch";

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
  launch({
    name: "resample",
    source: () =>
      main(
        THREADS,
        `if (thread >= p.count) { return; }
        let o = thread / p.inner % p.new_size;
        let first = (thread / (p.inner * p.new_size) * p.old_size + spans(2 * o)) * p.inner + thread % p.inner;
        var total = ${zero};
        for (var j = 0; j < spans(2 * o + 1); j++) { total += weights(o * p.width + j) * source(first + j * p.inner); }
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
    work: count * weights.shape[1],
  });
}

function onCpu({ source, out, spans, weights, fractionBits }: Resampling): void {
  const [values, ranges, factors] = [source, spans, weights].map(({ storage }) => storage.host() as Numbers);
  const results = out.storage.hostForWrite() as Numbers;
  const [[outer, newSize, inner], oldSize, width] = [out.shape, source.shape[1], weights.shape[1]];
  const [bytes, half] = [out.dtype === "uint8", 1 << (fractionBits - 1)];
  for (let a = 0, at = out.offset; a < outer; a++) {
    for (let o = 0; o < newSize; o++) {
      const first = source.offset + (a * oldSize + ranges[2 * o]) * inner;
      const end = o * width + ranges[2 * o + 1];
      for (let b = 0; b < inner; b++) {
        let total = 0;
        for (let j = o * width, from = first + b; j < end; j++, from += inner)
          total += factors[j] * values[from];
        results[at++] = bytes ? Math.min(Math.max((total + half) >> fractionBits, 0), 255) : total;
      }
    }
  }
}

export function resample(resampling: Resampling): void {
  const { source, out, spans, weights } = resampling;
  const count = product(out.shape);
  if (count === 0) return;
  // An image that the CPU holds is most likely on its way into a batch, so it is not uploaded for this.
  (runsOnGpu(movingWork(count, source), [source, spans, weights], [out]) ? onGpu : onCpu)(resampling);
}
