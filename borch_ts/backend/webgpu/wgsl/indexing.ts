/** Turns a flat index into each operand's position, in WGSL. */

import { range } from "../../../shape";
import type { Axes } from "../../axes";

/**
 * Statements that define `${name}${operand}` for each of `operands`, at the flat `index` into `axes`.
 * They read the parameters `${name}_size` and `${name}_step`: the sizes, and all strides in one list.
 */
export function locate(name: string, axes: Axes, index: string, operands: number[]): string {
  const rank = axes.sizes.length;
  const lines = [`var ${name}_rest = u32(${index});`];
  for (let dim = rank - 1; dim > 0; dim--) {
    lines.push(`let ${name}_index${dim} = i32(${name}_rest % u32(p.${name}_size${dim}));`);
    lines.push(`${name}_rest /= u32(p.${name}_size${dim});`);
  }
  lines.push(`let ${name}_index0 = i32(${name}_rest);`);
  for (const operand of operands) {
    const steps = range(rank).map((dim) => `${name}_index${dim} * p.${name}_step${operand * rank + dim}`);
    lines.push(`let ${name}${operand} = ${steps.join(" + ")};`);
  }
  return lines.join("\n");
}

/** `rowStart` for a kernel that has `length` and `step` among its parameters. */
export const ROW_START =
  "fn row_start(row: i32) -> i32 { return row / p.step * p.length * p.step + row % p.step; }";
