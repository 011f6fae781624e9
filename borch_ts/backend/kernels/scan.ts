/** Running totals along rows. */

import { scanOnCpu } from "../cpu/scan";
import { isMeta } from "../meta";
import { runsOnGpu } from "../placement";
import type { Strided } from "../storage";
import { scanOnGpu } from "../webgpu/scan";
import type { Rows } from "./rows";

export type Scan = "+" | "*" | "max" | "min" | "logaddexp";

/** `input` is packed, and `output` is a new tensor like it. */
export function scan(how: Scan, input: Strided, output: Strided, rows: Rows): void {
  const work = rows.count * rows.length;
  if (work === 0 || isMeta(output)) return;
  (runsOnGpu(work, [input], [output]) ? scanOnGpu : scanOnCpu)(how, input, output, rows);
}
