/**
 * A merge sort with no barriers. Each pass joins `WAYS` sorted runs: an element finds its new place by a
 * binary search of each other run. When only the first few of a row are wanted, every run is cut to that
 * many, so the later passes are small.
 */

import { DTYPES, type DType } from "../../dtype";
import type { Sort } from "../kernels/sort";
import { Storage, type Strided } from "../storage";
import { launch, main } from "./launch";
import { wgslType } from "./wgsl/accessors";
import { ROW_START } from "./wgsl/indexing";

const THREADS = 64;
const WAYS = 8;
/** Neighbouring threads probe much the same keys, which the cache then holds. */
const PROBES_PER_STEP = 2;

const PRECEDES = { f32: "ordered_bits(a) < ordered_bits(b)", i32: "a < b", i64: "lt_i64(a, b)" };

function mergeSource(dtype: DType, isFirst: boolean, isLast: boolean): string {
  const type = wgslType(dtype);
  return `${ROW_START}
    fn less(a: ${type}, b: ${type}) -> bool { return ${PRECEDES[DTYPES[dtype].lane]}; }
    fn precedes(a: ${type}, b: ${type}) -> bool { return select(less(a, b), less(b, a), p.descending != 0); }
    ${main(
      THREADS,
      `if (thread >= p.rows * p.length) { return; }
      let row = thread / p.length;
      let at = thread % p.length;
      let start = row_start(row);
      let key = keys(start + at * p.step);
      let own = at / p.run;
      let first = own - own % ${WAYS};
      var place = at % p.run;
      for (var run = first; run < first + ${WAYS} && place < p.keep; run++) {
        if (run == own) { continue; }
        var low = run * p.run;
        var high = min(low + p.run, p.length);
        while (low < high) {
          let middle = (low + high) / 2;
          let other = keys(start + middle * p.step);
          // Of two equal keys, the one from the earlier run stays ahead.
          if (select(precedes(other, key), !precedes(key, other), run < own)) { low = middle + 1; } else { high = middle; }
        }
        place += low - run * p.run;
      }
      if (place >= p.keep) { return; }
      place += own / ${WAYS} * p.keep;
      let to = row / p.step * p.merged * p.step + row % p.step + place * p.step;
      let origin = ${isFirst ? "at" : "origins(start + at * p.step)"};
      set_values(to, key);
      set_indices(to, ${isLast ? "i32_to_i64(origin)" : "origin"});`,
    )}`;
}

export function sortOnGpu({ input, rows, descending, keep, values, indices }: Sort): void {
  const held: Strided[] = [];
  const scratch = (dtype: DType, count: number): Strided => {
    const tensor = {
      storage: new Storage(dtype, count).retain(),
      dtype,
      shape: [count],
      strides: [1],
      offset: 0,
    };
    held.push(tensor);
    return tensor;
  };
  let inputs: Record<string, Strided> = { keys: input };
  try {
    for (let [run, length, isLast] = [1, rows.length, false]; !isLast; ) {
      const [joined, isFirst] = [run * WAYS, inputs.keys === input];
      const kept = Math.min(joined, keep);
      const merged = Math.floor(length / joined) * kept + Math.min(length % joined, kept);
      const count = rows.count * merged;
      isLast = joined >= length;
      const outputs = isLast
        ? { values, indices }
        : { values: scratch(input.dtype, count), indices: scratch("int32", count) };
      const turns = Math.min(WAYS, length / run) * Math.log2(2 * run);
      launch({
        name: "sort",
        variant: `${isFirst}${isLast}`,
        source: () => mergeSource(input.dtype, isFirst, isLast),
        inputs,
        outputs,
        integers: {
          rows: rows.count,
          length,
          step: rows.step,
          run,
          keep: kept,
          merged,
          descending: Number(descending),
        },
        groups: Math.ceil((rows.count * length) / THREADS),
        work: (rows.count * length * turns) / PROBES_PER_STEP,
        turns,
      });
      if (!isFirst) for (const { storage } of held.splice(0, 2)) storage.release();
      inputs = { keys: outputs.values, origins: outputs.indices };
      [run, length] = [kept, merged];
    }
  } finally {
    for (const { storage } of held) storage.release();
  }
}
