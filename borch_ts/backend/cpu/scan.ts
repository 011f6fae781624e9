/** Running totals in JavaScript, a row at a time. */

import { DTYPES, type Lane, toElement } from "../../dtype";
import { type Rows, rowStart } from "../kernels/rows";
import type { Scan } from "../kernels/scan";
import type { Strided } from "../storage";

type Combine = (a: never, b: never) => number | bigint;

const COMBINES: Record<Lane, Partial<Record<Scan, Combine>>> = {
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

export function scanOnCpu(how: Scan, input: Strided, output: Strided, rows: Rows): void {
  const { dtype, offset } = input;
  const combine = COMBINES[DTYPES[dtype].lane][how] as Combine;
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
