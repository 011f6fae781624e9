/** Resampling with a thread for each result. */

import { product } from "../../shape";
import type { Resampling } from "../kernels/resample";
import { launchLooping, main } from "./launch";
import { type Carry, needsStages } from "./stages";
import { declareVariants } from "./variants";
import { OPERANDS_PER_STEP } from "./weight";

const THREADS = 256;
const resampleVariant = declareVariants("resample", ["whole", "staged"]);

export function resampleOnGpu({ source, out, terms, weights, fractionBits }: Resampling): void {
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
