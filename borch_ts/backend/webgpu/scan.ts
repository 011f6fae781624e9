/**
 * A thread scans one chunk of a row. A long row takes three steps: total each chunk, scan those totals,
 * and scan each chunk from the total before it.
 */

import { DTYPES } from "../../dtype";
import type { Rows } from "../kernels/rows";
import type { Scan } from "../kernels/scan";
import { Storage, type Strided } from "../storage";
import { launch, main } from "./launch";
import { apply } from "./wgsl/dialect";
import { ROW_START } from "./wgsl/indexing";

const THREADS = 64;
const CHUNK = 64;

export function scanOnGpu(how: Scan, input: Strided, output: Strided, rows: Rows): void {
  const { lane } = DTYPES[input.dtype];
  const chunks = Math.ceil(rows.length / CHUNK);
  const threads = rows.count * chunks;
  const combine = (a: string, b: string): string => apply(how, [a, b], lane);
  const run = (variant: string, inputs: Record<string, Strided>, into: Strided, parts: string[]): void => {
    const [before, each, after] = parts;
    const body = `if (thread >= p.rows * p.chunks) { return; }
      let row = thread % p.rows;
      let chunk = thread / p.rows;
      var at = row_start(row) + chunk * ${CHUNK} * p.step;
      var total = input(at);
      ${before}
      ${each}
      for (var left = min(${CHUNK}, p.length - chunk * ${CHUNK}) - 1; left > 0; left--) {
        at += p.step;
        total = ${combine("total", "input(at)")};
        ${each}
      }
      ${after}`;
    launch({
      name: "scan",
      variant: how + variant,
      source: () => ROW_START + main(THREADS, body),
      inputs,
      outputs: { output: into },
      integers: { rows: rows.count, length: rows.length, step: rows.step, chunks },
      groups: Math.ceil(threads / THREADS),
      work: rows.count * rows.length,
      turns: Math.min(rows.length, CHUNK),
    });
  };
  if (chunks === 1) {
    run("whole", { input }, output, ["", "set_output(at, total);", ""]);
    return;
  }
  const dtype = WIDEST[lane];
  const storage = new Storage(dtype, threads).retain();
  const totals: Strided = { storage, dtype, shape: [threads], strides: [1], offset: 0 };
  try {
    run("totals", { input }, totals, ["", "", "set_output(thread, total);"]);
    scanOnGpu(how, totals, totals, { count: rows.count, length: chunks, step: rows.count });
    // The carry comes in last, so that a chunk's small terms are not rounded against it one by one.
    const carried = `set_output(at, select(total, ${combine("carry", "total")}, chunk > 0));`;
    run("carried", { input, totals }, output, ["let carry = totals(max(thread - p.rows, 0));", carried, ""]);
  } finally {
    storage.release();
  }
}

const WIDEST = { f32: "float32", i32: "int32", i64: "int64" } as const;
