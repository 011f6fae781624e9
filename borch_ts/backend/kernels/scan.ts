/**
 * Running totals along rows. On the GPU a thread scans one chunk of a row. A long row takes three
 * steps: total each chunk, scan those totals, and scan each chunk from the total before it.
 */

import { DTYPES, type Lane, toElement } from "../../dtype";
import { runsOnGpu } from "../placement";
import { Storage, type Strided } from "../storage";
import { launch, main } from "../webgpu/launch";
import { apply } from "../webgpu/wgsl/dialect";
import { ROW_START, type Rows, rowStart } from "./rows";

export type Scan = "+" | "*" | "max" | "min" | "logaddexp";

const THREADS = 64;
const CHUNK = 64;

function scanOnGpu(how: Scan, input: Strided, output: Strided, rows: Rows): void {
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

type Combine = (a: never, b: never) => number | bigint;

const ON_CPU: Record<Lane, Partial<Record<Scan, Combine>>> = {
  f32: {
    "+": (a: number, b: number) => a + b,
    "*": (a: number, b: number) => a * b,
    max: Math.max,
    min: Math.min,
    logaddexp: (a: number, b: number) =>
      a === b ? a + Math.LN2 : Math.max(a, b) + Math.log1p(Math.exp(-Math.abs(a - b))),
  },
  i32: { "+": (a: number, b: number) => (a + b) | 0, "*": Math.imul, max: Math.max, min: Math.min },
  i64: {
    "+": (a: bigint, b: bigint) => a + b,
    "*": (a: bigint, b: bigint) => BigInt.asIntN(64, a * b),
    max: (a: bigint, b: bigint) => (a > b ? a : b),
    min: (a: bigint, b: bigint) => (a < b ? a : b),
  },
};

function scanOnCpu(how: Scan, input: Strided, output: Strided, rows: Rows): void {
  const { dtype, offset } = input;
  const combine = ON_CPU[DTYPES[dtype].lane][how] as Combine;
  const [from, to] = [input.storage.host(input), output.storage.hostForWrite()];
  const needsRounding = dtype === "bfloat16" || dtype === "bool";
  for (let row = 0; row < rows.count; row++) {
    let at = rowStart(rows, row);
    let total = from[offset + at];
    for (let i = 0; i < rows.length; i++, at += rows.step) {
      if (i > 0) total = combine(total as never, from[offset + at] as never);
      to[at] = needsRounding ? toElement(total, dtype) : total;
    }
  }
}

/** `input` is packed, and `output` is a new tensor like it. */
export function scan(how: Scan, input: Strided, output: Strided, rows: Rows): void {
  const work = rows.count * rows.length;
  if (work > 0) (runsOnGpu(work, [input], [output]) ? scanOnGpu : scanOnCpu)(how, input, output, rows);
}
