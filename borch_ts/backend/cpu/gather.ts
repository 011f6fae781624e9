/** Gathers and scatters in JavaScript, in the order of the dense side's elements. */

import type { DType } from "../../dtype";
import { homeOf } from "../aliases";
import type { Axes } from "../axes";
import type { Combine, Lookup } from "../kernels/gather";
import type { Strided } from "../storage";

type Loop = (axes: Axes, starts: number[], dense: unknown, table: unknown, offsets: unknown) => void;
const loops = new Map<string, Loop>();

/** A loop of its own for each statement and dtype stays monomorphic. */
function loopFor(statement: string, dtype: DType): Loop {
  const loop =
    loops.get(statement + dtype) ??
    (new Function(
      "{ sizes, strides }, starts, dense, table, offsets",
      `const last = sizes.length - 1;
      (function visit(dim, at, base, offset) {
        const step = strides[0][dim], baseStep = strides[1][dim], offsetStep = strides[2][dim];
        for (let n = sizes[dim]; n > 0; n--, at += step, base += baseStep, offset += offsetStep) {
          if (dim < last) visit(dim + 1, at, base, offset);
          else { const entry = base + offsets[offset]; ${statement} }
        }
      })(0, ...starts);`,
    ) as Loop);
  loops.set(statement + dtype, loop);
  return loop;
}

function runLoop({ dense, table, offsets }: Lookup, axes: Axes, statement: string, written: Strided): void {
  const arrays = [
    dense.storage.host(dense),
    table.storage.host(table),
    offsets.storage.host(offsets),
  ] as const;
  written.storage.hostForWrite(written);
  loopFor(statement, table.dtype)(axes, [dense.offset, table.offset, offsets.offset], ...arrays);
}

/** NumPy's own int32 elements, for a table that would otherwise widen all of them to give a few. */
function narrowOf({ storage, shape, strides, offset }: Strided): Strided | null {
  const home = homeOf(storage);
  return home?.isNarrower ? { storage: home.storage, dtype: "int32", shape, strides, offset } : null;
}

export function gatherOnCpu(lookup: Lookup, axes: Axes): void {
  const narrow = narrowOf(lookup.table);
  if (narrow) runLoop({ ...lookup, table: narrow }, axes, "dense[at] = BigInt(table[entry]);", lookup.dense);
  else runLoop(lookup, axes, "dense[at] = table[entry];", lookup.dense);
}

const UPDATES: Record<Combine, string> = {
  set: "table[entry] = dense[at];",
  add: "table[entry] += dense[at];",
  multiply: "table[entry] *= dense[at];",
  max: "const value = dense[at]; if (value > table[entry] || value !== value) table[entry] = value;",
  min: "const value = dense[at]; if (value < table[entry] || value !== value) table[entry] = value;",
};

export function scatterOnCpu(lookup: Lookup, axes: Axes, combine: Combine): void {
  runLoop(lookup, axes, UPDATES[combine], lookup.table);
}
