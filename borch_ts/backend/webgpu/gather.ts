/** Gathers and scatters with a thread for each element of the dense side. */

import { DTYPES, type DType } from "../../dtype";
import type { Axes } from "../axes";
import type { Combine, Lookup } from "../kernels/gather";
import { activeGpu } from "./device/gpu";
import { compileAhead, type Launch, launch, main } from "./launch";
import { locate } from "./wgsl/indexing";

const THREADS = 256;
/** Scattered positions miss the cache. */
const STEPS_PER_LOOKUP = 2;
/** Updates of one element queue up, and all of them may be of one. */
const UPDATES_PER_TURN = 64;

function kernelOf(
  name: string,
  axes: Axes,
  statement: string,
  bindings: Pick<Launch, "inputs" | "outputs" | "atomic" | "isContested" | "fault">,
): Launch {
  const locateAll = `if (thread >= p.count) { return; }\n${locate("at", axes, "thread", [0, 1, 2])}`;
  return {
    name,
    variant: `${axes.sizes.length}${bindings.fault ? " guarded" : ""}`,
    source: () => main(THREADS, `${locateAll}\nlet entry = at1 + offsets(at2);\n${statement}`),
    ...bindings,
    integers: { count: axes.count, at_size: axes.sizes, at_step: axes.strides.flat() },
    groups: Math.ceil(axes.count / THREADS),
    work: axes.count * STEPS_PER_LOOKUP,
    turns: bindings.atomic ? axes.count / UPDATES_PER_TURN : 1,
  };
}

const gatherKernel = ({ dense, table, offsets }: Lookup, axes: Axes): Launch =>
  kernelOf("gather", axes, "set_dense(at0, table(entry));", {
    inputs: { table, offsets },
    outputs: { dense },
  });

export const gatherOnGpu = (lookup: Lookup, axes: Axes): void => launch(gatherKernel(lookup, axes));

export const compileGather = (lookup: Lookup, axes: Axes): void => compileAhead(gatherKernel(lookup, axes));

const INTEGER_ATOMICS: Partial<Record<Combine, string>> = {
  add: "atomicAdd",
  max: "atomicMax",
  min: "atomicMin",
};
/** The bits of the float that each update leaves unchanged: -0, 1 and the infinities. */
const NEUTRAL_BITS = { set: 0, add: 0x80000000, multiply: 0x3f800000, max: 0xff800000, min: 0x7f800000 };

/**
 * WGSL has no float atomics. A thread takes the element, leaving a neutral value, and puts the result back;
 * what others left there meanwhile is its next update. Retrying a compare-exchange would take, for an
 * element that many threads update, as many turns as the GPU has threads.
 */
function atomicUpdate(combine: Combine, dtype: DType): string {
  const word = "&table_atomic[table_word(entry)]";
  if (dtype === "int64" && combine === "add") {
    return `let value = dense(at0);
      let low = u32(atomicAdd(${word}, i32(value.x)));
      atomicAdd(&table_atomic[table_word(entry) + 1], i32(value.y + u32(low + value.x < low)));`;
  }
  const { lane } = DTYPES[dtype];
  if (lane === "i32" && INTEGER_ATOMICS[combine]) return `${INTEGER_ATOMICS[combine]}(${word}, dense(at0));`;
  const neutral = `bitcast<i32>(${lane === "i32" ? 1 : NEUTRAL_BITS[combine]}u)`;
  const extreme = `${combine}_f32(old, value)`;
  const updated = combine === "add" ? "old + value" : combine === "multiply" ? "old * value" : extreme;
  return `var value = dense(at0);
    loop {
      let old = bitcast<${lane}>(atomicExchange(${word}, ${neutral}));
      let left = atomicExchange(${word}, bitcast<i32>(${updated}));
      if (left == ${neutral}) { break; }
      value = bitcast<${lane}>(left);
    }`;
}

/** An index that failed its check stands as 0 until the next read raises, and nothing may be written there. */
const UNLESS_REFUSED = "if (atomicLoad(&fault_flag[0]) != 0) { return; }\n";
/** Only a kernel with a fault of its own is shown the flag. */
const neverFails = (): Error => new Error("a scatter checks nothing");

/** Whether WGSL's 32-bit atomics can make this update. */
export const scattersOnGpu = (combine: Combine, dtype: DType): boolean =>
  combine === "set" || dtype === "float32" || dtype === "int32" || (dtype === "int64" && combine === "add");

export function scatterOnGpu({ dense, table, offsets }: Lookup, axes: Axes, combine: Combine): void {
  const statement = combine === "set" ? "set_table(entry, dense(at0));" : atomicUpdate(combine, table.dtype);
  const bindings = {
    inputs: { dense, offsets },
    outputs: { table },
    atomic: combine !== "set",
    isContested: true,
  };
  if (activeGpu().stream.faults.hasChecks)
    launch(
      kernelOf(`scatter_${combine}`, axes, UNLESS_REFUSED + statement, { ...bindings, fault: neverFails }),
    );
  else launch(kernelOf(`scatter_${combine}`, axes, statement, bindings));
}
