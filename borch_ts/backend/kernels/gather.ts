/** Reads and writes at computed positions: the two kernels behind all indexing by tensors. */

import { DTYPES, type DType, isFloating } from "../../dtype";
import { type Geometry, product, range, type Shape, span } from "../../shape";
import { homeOf } from "../aliases";
import { type Axes, planAxes } from "../axes";
import { movingWork, placement, runsOnGpu } from "../placement";
import type { Strided } from "../storage";
import { activeGpu } from "../webgpu/device/gpu";
import { type Launch, launch, main } from "../webgpu/launch";
import { locate } from "../webgpu/wgsl/indexing";

/**
 * Pairs each element of `dense` with the element of `table` that lies `walk` plus `offsets` past the
 * table's own offset. `walk` holds a stride for each dimension of `dense`; `offsets` is int32, in
 * bounds, and broadcasts to `dense`.
 */
export interface Lookup {
  dense: Strided;
  table: Strided;
  walk: Shape;
  offsets: Strided;
}

export type Combine = "set" | "add" | "multiply" | "max" | "min";

const THREADS = 256;
/** Scattered positions miss the cache. */
const STEPS_PER_LOOKUP = 2;
/** Updates of one element queue up, and all of them may be of one. */
const UPDATES_PER_TURN = 64;
/** Fetching the offsets from the GPU beats sending it a table of this many elements for each one wanted. */
const WORTH_A_READ = 64;

function axesOf({ dense, walk, offsets }: Lookup): Axes {
  const through: Geometry = { shape: dense.shape, strides: walk, offset: 0 };
  return planAxes(dense.shape, range(dense.shape.length), [dense, through, offsets]);
}

function onGpu(
  name: string,
  axes: Axes,
  statement: string,
  bindings: Pick<Launch, "inputs" | "outputs" | "atomic" | "fault">,
): void {
  const locateAll = `if (thread >= p.count) { return; }\n${locate("at", axes, "thread", [0, 1, 2])}`;
  launch({
    name,
    variant: `${axes.sizes.length}${bindings.fault ? " guarded" : ""}`,
    source: () => main(THREADS, `${locateAll}\nlet entry = at1 + offsets(at2);\n${statement}`),
    ...bindings,
    integers: { count: axes.count, at_size: axes.sizes, at_step: axes.strides.flat() },
    groups: Math.ceil(axes.count / THREADS),
    work: axes.count * STEPS_PER_LOOKUP,
    turns: bindings.atomic ? axes.count / UPDATES_PER_TURN : 1,
  });
}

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

function onCpu({ dense, table, offsets }: Lookup, axes: Axes, statement: string, written: Strided): void {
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

/** `dense = table[...]` */
export function gather(lookup: Lookup): void {
  const { dense, table, offsets } = lookup;
  if (product(dense.shape) === 0) return;
  const axes = axesOf(lookup);
  // A table of embeddings that is no larger than what it yields is the cheaper of the two to upload.
  const isSmallTable = isFloating(table.dtype) && table.storage.length <= axes.count;
  // Memory that NumPy shares would have to be uploaded again for each lookup.
  const staysOnHost = table.storage.isLent && span(table.shape, table.strides) > WORTH_A_READ * axes.count;
  const work = isSmallTable ? axes.count : movingWork(axes.count, table);
  if (runsOnGpu(work, [table, offsets], [dense]) && !staysOnHost) {
    onGpu("gather", axes, "set_dense(at0, table(entry));", {
      inputs: { table, offsets },
      outputs: { dense },
    });
    return;
  }
  const narrow = narrowOf(table);
  if (narrow) onCpu({ ...lookup, table: narrow }, axes, "dense[at] = BigInt(table[entry]);", dense);
  else onCpu(lookup, axes, "dense[at] = table[entry];", dense);
}

const CPU_UPDATES: Record<Combine, string> = {
  set: "table[entry] = dense[at];",
  add: "table[entry] += dense[at];",
  multiply: "table[entry] *= dense[at];",
  max: "const value = dense[at]; if (value > table[entry] || value !== value) table[entry] = value;",
  min: "const value = dense[at]; if (value < table[entry] || value !== value) table[entry] = value;",
};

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
function atomicUpdate(combine: Combine, dtype: DType): string | null {
  const word = "&table_atomic[table_word(entry)]";
  if (dtype === "int64" && combine === "add") {
    return `let value = dense(at0);
      let low = u32(atomicAdd(${word}, i32(value.x)));
      atomicAdd(&table_atomic[table_word(entry) + 1], i32(value.y + u32(low + value.x < low)));`;
  }
  if (dtype !== "float32" && dtype !== "int32") return null;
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

/** `table[...] = combine(table[...], dense)`. Under `set`, which of several writers wins is open. */
export function scatter(lookup: Lookup, how: Combine): void {
  const { dense, table, offsets } = lookup;
  if (product(dense.shape) === 0) return;
  const axes = axesOf(lookup);
  const combine = table.dtype === "bool" && how === "add" ? "max" : how;
  const statement = combine === "set" ? "set_table(entry, dense(at0));" : atomicUpdate(combine, table.dtype);
  const dependsOnOrder =
    combine === "set" || (isFloating(table.dtype) && ["add", "multiply"].includes(combine));
  // A write on the CPU would waste the whole of a copy that the GPU has.
  const work = Math.max(axes.count, movingWork(table.storage.length, table));
  if (
    statement &&
    !(placement.deterministic && dependsOnOrder) &&
    runsOnGpu(work, [dense, offsets], [table])
  ) {
    const bindings = { inputs: { dense, offsets }, outputs: { table }, atomic: combine !== "set" };
    if (activeGpu().stream.faults.hasChecks)
      onGpu(`scatter_${combine}`, axes, UNLESS_REFUSED + statement, { ...bindings, fault: neverFails });
    else onGpu(`scatter_${combine}`, axes, statement, bindings);
  } else {
    onCpu(lookup, axes, CPU_UPDATES[combine], table);
  }
}
