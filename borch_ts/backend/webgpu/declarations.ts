/** What a kernel says about itself, and the WGSL bindings and parameters that follow from that. */

import type { DType, Lane } from "../../dtype";
import type { Shape } from "../../shape";
import { PARAMETER_WORDS } from "./device/parameters";
import { FIRST_GROUP, type Grid } from "./device/stream";
import type { Run } from "./program";
import { accessors, cellsOf } from "./wgsl/accessors";

/**
 * In `source`, a tensor named `x` is read with `x(i)` and written with `set_x(i, value)`, where `i`
 * counts storage elements from the tensor's offset. A parameter `n` is `p.n`, and the items of a
 * list `shape` are `p.shape0`, `p.shape1`, ... Start the entry point with `main(threads, body)`.
 * The stream may run the workgroups in several dispatches.
 */
export interface Spec extends Grid {
  /** What the profiler calls the kernel. */
  name: string;
  /** With `name`, tells apart everything that `source` and the list lengths depend on but dtypes. */
  variant?: string;
  /** Called at most once, and perhaps after the op has returned. */
  source(): string;
  inputs: Record<string, { readonly dtype: DType }>;
  outputs: Record<string, { readonly dtype: DType }>;
  /**
   * Tensors, of any dtype but int64, that are bound in fours. `x4(i)` and `set_x4(i, values)` move four elements at once,
   * if `p.x_offset + i` is a multiple of 4. `x(i)` still works anywhere, but there is no `set_x`.
   */
  vectors?: readonly string[];
  /** Binds outputs as `atomic<i32>` words: `x_word(i)` is then the index of an element in `x_atomic`. */
  atomic?: boolean;
  /** Whether threads may set one element to different values, of which one must then win whole. */
  isContested?: boolean;
  integers?: Record<string, number | Shape>;
  floats?: Record<string, number>;
  /** Parameters whose values each run gives. One of 64 bits is the two words `p.name0` and `p.name1`. */
  scalars?: readonly { readonly name: string; readonly lane: Lane }[];
  /** Takes the spec, with any epilogue in it, in place of one `Program`. It may bind one buffer of its own. */
  runner?(finished: Spec): Run;
}

/** How a kernel's tensors, outputs first, are bound. */
export interface Binding {
  readonly bindingOf: Shape;
  /** For each binding, whether it is writable. */
  readonly writable: readonly boolean[];
  readonly reportsFaults: boolean;
}

/**
 * An entry point in which `group`, `local` and `thread` are flat indices, however the grid was cut and folded. With
 * `subgroups`, each `subgroup_size` threads in a row of `local` are one subgroup, which WGSL's own index does not promise.
 */
export const main = (threads: number, body: string, subgroups = false): string => `
@compute @workgroup_size(${threads})
fn main(@builtin(workgroup_id) cell: vec3u, @builtin(num_workgroups) grid: vec3u, ${
  subgroups
    ? "@builtin(subgroup_id) subgroup: u32, @builtin(subgroup_size) subgroup_size: u32, " +
      "@builtin(subgroup_invocation_id) subgroup_lane: u32"
    : "@builtin(local_invocation_index) local_index: u32"
}) {
  ${subgroups ? "let local_index = subgroup * subgroup_size + subgroup_lane;" : ""}
  let group = p.${FIRST_GROUP} + i32(cell.x + cell.y * grid.x);
  let local = i32(local_index);
  let thread = group * ${threads} + local;
  ${body}
}`;

function parameterStruct({ inputs, outputs, integers = {}, floats = {}, scalars = [] }: Spec): string {
  const integerNames = Object.entries(integers).flatMap(([name, value]) =>
    typeof value === "number" ? [name] : value.map((_, i) => `${name}${i}`),
  );
  const offsets = Object.keys({ ...outputs, ...inputs }).map((name) => `${name}_offset`);
  const fields = [FIRST_GROUP, "zero", "ticket", ...offsets, ...integerNames].map((name) => `${name}: i32`);
  fields.push(...Object.keys(floats).map((name) => `${name}: f32`));
  for (const { name, lane } of scalars)
    fields.push(...(lane === "i64" ? [`${name}0: i32`, `${name}1: i32`] : [`${name}: ${lane}`]));
  if (fields.length > PARAMETER_WORDS) throw new Error("too many kernel parameters");
  return `struct Parameters { ${fields.join(", ")} }\n@group(0) @binding(0) var<uniform> p: Parameters;`;
}

const faultDeclarations = (binding: number): string => `
@group(0) @binding(${binding}) var<storage, read_write> fault_flag: array<atomic<i32>, 2>;
fn fail(value: i32) {
  // The exchange may fail though the flag is clear, so it is tried until some thread's has gone through.
  loop {
    let swap = atomicCompareExchangeWeak(&fault_flag[0], 0, p.ticket);
    if (swap.exchanged) { atomicStore(&fault_flag[1], value); }
    if (swap.exchanged || swap.old_value != 0) { break; }
  }
}`;

export function declarations(spec: Spec, { bindingOf, writable, reportsFaults }: Binding): string {
  const { outputs, vectors = [], isContested = false } = spec;
  const tensors = Object.entries({ ...outputs, ...spec.inputs });
  const lines = [parameterStruct(spec)];
  tensors.forEach(([name, { dtype }], i) => {
    const binding = `@group(0) @binding(${bindingOf[i] + 1})`;
    if (spec.atomic && name in outputs) {
      lines.push(`${binding} var<storage, read_write> ${name}_atomic: array<atomic<i32>>;`);
      lines.push(
        `fn ${name}_word(i: i32) -> i32 { return (p.${name}_offset + i) * ${dtype === "int64" ? 2 : 1}; }`,
      );
      return;
    }
    const sharers = tensors.map(([other]) => other).filter((_, j) => bindingOf[j] === bindingOf[i]);
    // A store to one element of a vector may write all four, and so race with its neighbours' stores.
    const inFours =
      sharers.some((other) => vectors.includes(other)) &&
      sharers.every((other) => vectors.includes(other) || !(other in outputs));
    const [array, isWritable] = [`buffer${bindingOf[i]}`, writable[bindingOf[i]]];
    const cells = cellsOf(array, dtype, inFours ? "fours" : isWritable ? "written singly" : "read singly");
    if (sharers[0] === name)
      lines.push(
        `${binding} var<storage, ${isWritable ? "read_write" : "read"}> ${array}: array<${cells.type}>;`,
      );
    const role = { isVector: vectors.includes(name), isOutput: name in outputs, isContested };
    lines.push(...accessors(name, dtype, cells, role));
  });
  if (reportsFaults) lines.push(faultDeclarations(writable.length + 1));
  return lines.join("\n");
}
