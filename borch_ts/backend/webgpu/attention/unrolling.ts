/** Loops that are written out, since a driver's compiler cannot be relied on to do so. */

import { range } from "../../../shape";

export const each = (count: number, line: (i: number) => string): string => range(count).map(line).join("\n");
export const four = (item: (i: number) => string): string => `vec4(${range(4).map(item)})`;

/** An array stays in registers only if all its indices are constants. */
export const unrolled = (index: string, count: number, body: string): string =>
  each(count, (i) => `{ const ${index} = ${i}u; ${body} }`);

/** Runs `body` for each `i` below `count`, up to `most` in one turn of a loop. The last turn may go beyond. */
export function turns(count: number, most: number, body: string): string {
  const atOnce = Math.min(count, most);
  return `for (var turn = 0u; turn < ${Math.ceil(count / atOnce)}u; turn++) {
    ${unrolled("step", atOnce, `let i = turn * ${atOnce}u + step; ${body}`)}
  }`;
}
