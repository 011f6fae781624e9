/** The functions through which a kernel loads and stores a tensor's elements, whichever way its buffer is bound. */

import { DTYPES, type DType, isHalf, type Lane } from "../../../dtype";
import { activeGpu } from "../device/gpu";
import { narrowed } from "./dialect";

export const WGSL_TYPES: Record<Lane, string> = { f32: "f32", i32: "i32", i64: "vec2u" };
export const wgslType = (dtype: DType): string => WGSL_TYPES[DTYPES[dtype].lane];

/** How a buffer is used. One that is bound in `fours` is never stored to singly. */
export type Usage = "fours" | "read singly" | "written singly";

/** A buffer's cells. The rest is WGSL in `at`, an element's index, and in the `value` or the four `values` to store. */
interface Cells {
  type: string;
  load: string;
  store?: string;
  /** For a store to an element that other threads may store to as well, if the plain one could mix their values. */
  contestedStore?: string;
  load4?: string;
  store4?: string;
}

const FOUR = [0, 1, 2, 3];

function wholeCells(array: string, dtype: DType, usage: Usage): Cells {
  const [lane, cell] = [wgslType(dtype), dtype === "float16" ? "f16" : wgslType(dtype)];
  const stored = (value: string): string => `${cell}(${narrowed(value, dtype)})`;
  if (usage !== "fours")
    return { type: cell, load: `${lane}(${array}[at])`, store: `${array}[at] = ${stored("value")};` };
  return {
    type: `vec4<${cell}>`,
    load: `${lane}(${array}[at >> 2u][at & 3])`,
    load4: `vec4<${lane}>(${array}[at >> 2u])`,
    store4: `${array}[at >> 2u] = vec4(${FOUR.map((j) => stored(`values[${j}]`))});`,
  };
}

/** Two elements in a word. The other one may be another thread's, so a single store is atomic. */
function pairedCells(array: string, dtype: DType, usage: Usage): Cells {
  const [shift, word] = ["(u32(at & 1) * 16u)", `${array}[at >> 1u]`];
  const halfOf = (both: string): string => `unpack_${dtype}(${both} >> ${shift}).x`;
  const bits = (value: string): string => `bits_of_${dtype}(${value})`;
  if (usage === "read singly") return { type: "u32", load: halfOf(word) };
  if (usage === "fours") {
    const words = `${array}[at >> 2u]`;
    const pair = (j: number): string => `${bits(`values[${j}]`)} | (${bits(`values[${j + 1}]`)} << 16u)`;
    return {
      type: "vec2u",
      load: halfOf(`${words}[(at >> 1u) & 1]`),
      load4: `unpack4_${dtype}(${words})`,
      store4: `${words} = vec2(${pair(0)}, ${pair(2)});`,
    };
  }
  const placed = `let mask = 0xffffu << ${shift}; let bits = ${bits("value")} << ${shift};`;
  return {
    type: "atomic<u32>",
    load: halfOf(`atomicLoad(&${word})`),
    store: `${placed} atomicAnd(&${word}, ~mask); atomicOr(&${word}, bits);`,
    // A thread that finds the element changed lets that store win, so that few ever try again.
    contestedStore: `${placed}
      var old = atomicLoad(&${word});
      loop {
        let swap = atomicCompareExchangeWeak(&${word}, old, (old & ~mask) | bits);
        if (swap.exchanged || ((swap.old_value ^ old) & mask) != 0u) { break; }
        old = swap.old_value;
      }`,
  };
}

/** `f16` cannot carry bfloat16's bits: those of its infinities would be NaNs, which a GPU may rewrite. */
export const cellsOf = (array: string, dtype: DType, usage: Usage): Cells =>
  (isHalf(dtype) && !(dtype === "float16" && activeGpu().hasFloat16) ? pairedCells : wholeCells)(
    array,
    dtype,
    usage,
  );

export interface Role {
  isVector: boolean;
  isOutput: boolean;
  isContested: boolean;
}

/** `name(i)`, and as its role asks `set_name(i, value)`, `name4(i)` and `set_name4(i, values)`. */
export function accessors(name: string, dtype: DType, cells: Cells, role: Role): string[] {
  const [type, at] = [wgslType(dtype), `let at = p.${name}_offset + i;`];
  const store = (role.isContested && cells.contestedStore) || cells.store;
  const lines = [`fn ${name}(i: i32) -> ${type} { ${at} return ${cells.load}; }`];
  if (role.isOutput && store) lines.push(`fn set_${name}(i: i32, value: ${type}) { ${at} ${store} }`);
  if (!role.isVector) return lines;
  const four = cells.load4 ?? `vec4(${FOUR.map((j) => `${name}(i + ${j})`)})`;
  lines.push(`fn ${name}4(i: i32) -> vec4<${type}> { ${at} return ${four}; }`);
  const storeFour = cells.store4 ?? FOUR.map((j) => `set_${name}(i + ${j}, values[${j}]);`).join(" ");
  if (role.isOutput) lines.push(`fn set_${name}4(i: i32, values: vec4<${type}>) { ${at} ${storeFour} }`);
  return lines;
}
