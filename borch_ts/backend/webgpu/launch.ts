/** Declares a kernel's bindings and parameters from what it is given, compiles it once, and runs it. */

import { DTYPES, type DType, type Lane } from "../../dtype";
import { type Shape, sameShape } from "../../shape";
import type { Fault } from "../formula/call";
import type { Strided } from "../storage";
import { activeGpu } from "./device/gpu";
import type { PooledBuffer } from "./device/pool";
import { FIRST_GROUP, type Grid, PARAMETER_WORDS, type Pipeline } from "./device/stream";
import { withFunctions } from "./wgsl/functions";

/**
 * In `source`, a tensor named `x` is read with `x(i)` and written with `set_x(i, value)`, where `i`
 * counts storage elements from the tensor's offset. A parameter `n` is `p.n`, and the items of a
 * list `shape` are `p.shape0`, `p.shape1`, ... Start the entry point with `main(threads, body)`.
 * The stream may run the workgroups in several dispatches.
 */
export interface Launch extends Grid {
  /** What the profiler calls the kernel. */
  name: string;
  /** With `name`, tells apart everything that `source` and the list lengths depend on but dtypes. */
  variant?: string;
  source(): string;
  inputs: Record<string, Strided>;
  outputs: Record<string, Strided>;
  /** Binds outputs as `atomic<i32>` words: `x_word(i)` is then the index of an element in `x_atomic`. */
  atomic?: boolean;
  integers?: Record<string, number | Shape>;
  floats?: Record<string, number>;
  /** Lets the kernel call `fail(value)`, which makes the next read throw `fault(value)`. */
  fault?: Fault;
}

export const WGSL_TYPES: Record<Lane, string> = { f32: "f32", i32: "i32", i64: "vec2u" };
export const wgslType = (dtype: DType): string => WGSL_TYPES[DTYPES[dtype].lane];

/** An entry point in which `group`, `local` and `thread` are flat indices, however the grid was cut and folded. */
export const main = (threads: number, body: string): string => `
@compute @workgroup_size(${threads})
fn main(@builtin(workgroup_id) cell: vec3u, @builtin(num_workgroups) grid: vec3u,
        @builtin(local_invocation_index) local_index: u32) {
  let group = p.${FIRST_GROUP} + i32(cell.x + cell.y * grid.x);
  let local = i32(local_index);
  let thread = group * ${threads} + local;
  ${body}
}`;

/** Narrow dtypes are held in 32 bits, so a store has to wrap or round as they would. */
const NARROWING: Partial<Record<DType, string>> = {
  uint8: "value & 255",
  int8: "(value << 24u) >> 24u",
  int16: "(value << 16u) >> 16u",
  float16: "round_to_float16(value)",
  bfloat16: "round_to_bfloat16(value)",
};

function parameterStruct({ inputs, outputs, integers = {}, floats = {} }: Launch): string {
  const integerNames = Object.entries(integers).flatMap(([name, value]) =>
    typeof value === "number" ? [name] : value.map((_, i) => `${name}${i}`),
  );
  const offsets = Object.keys({ ...outputs, ...inputs }).map((name) => `${name}_offset`);
  const fields = [FIRST_GROUP, "zero", "ticket", ...offsets, ...integerNames].map((name) => `${name}: i32`);
  fields.push(...Object.keys(floats).map((name) => `${name}: f32`));
  if (fields.length > PARAMETER_WORDS) throw new Error("too many kernel parameters");
  return `struct Parameters { ${fields.join(", ")} }\n@group(0) @binding(0) var<uniform> p: Parameters;`;
}

function declarations(launch: Launch, bindingOf: number[], written: number): string[] {
  const lines = [parameterStruct(launch)];
  Object.entries({ ...launch.outputs, ...launch.inputs }).forEach(([name, { dtype }], i) => {
    const binding = `@group(0) @binding(${bindingOf[i] + 1})`;
    const [array, type, at] = [`buffer${bindingOf[i]}`, wgslType(dtype), `p.${name}_offset + i`];
    if (launch.atomic && name in launch.outputs) {
      lines.push(`${binding} var<storage, read_write> ${name}_atomic: array<atomic<i32>>;`);
      lines.push(`fn ${name}_word(i: i32) -> i32 { return (${at}) * ${dtype === "int64" ? 2 : 1}; }`);
      return;
    }
    const access = bindingOf[i] < written ? "read_write" : "read";
    if (bindingOf.indexOf(bindingOf[i]) === i)
      lines.push(`${binding} var<storage, ${access}> ${array}: array<${type}>;`);
    lines.push(`fn ${name}(i: i32) -> ${type} { return ${array}[${at}]; }`);
    if (name in launch.outputs) {
      lines.push(
        `fn set_${name}(i: i32, value: ${type}) { ${array}[${at}] = ${NARROWING[dtype] ?? "value"}; }`,
      );
    }
  });
  return lines;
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

const layouts = new Map<string, GPUBindGroupLayout>();

function layoutFor(key: string): GPUBindGroupLayout {
  const buffers: GPUBufferBindingLayout[] = [{ type: "uniform", hasDynamicOffset: true }];
  for (const access of key) buffers.push({ type: access === "r" ? "read-only-storage" : "storage" });
  const entries = buffers.map((buffer, binding) => ({ binding, buffer, visibility: GPUShaderStage.COMPUTE }));
  const layout = layouts.get(key) ?? activeGpu().device.createBindGroupLayout({ entries });
  layouts.set(key, layout);
  return layout;
}

function compile(launch: Launch, bindingOf: number[], written: number, bindings: number): Pipeline {
  const { device, stream } = activeGpu();
  const lines = declarations(launch, bindingOf, written);
  if (launch.fault) lines.push(faultDeclarations(bindings + 1));
  const code = withFunctions([...lines, launch.source()].join("\n"));
  const layoutKey = "w".repeat(written) + "r".repeat(bindings - written) + (launch.fault ? "f" : "");
  const layout = layoutFor(layoutKey);
  const compiling = device.createComputePipelineAsync({
    layout: device.createPipelineLayout({ bindGroupLayouts: [layout] }),
    compute: { module: device.createShaderModule({ code, label: launch.name }) },
  });
  const pipeline = compiling.then(
    (ready) => {
      kernel.pipeline = ready;
    },
    (error) => stream.faults.reject(error.message),
  );
  const kernel: Pipeline = {
    name: launch.name,
    pipeline,
    layout,
    layoutId: [...layouts.keys()].indexOf(layoutKey),
    reportsFaults: launch.fault !== undefined,
  };
  stream.counts.pipelines++;
  return kernel;
}

const pipelines = new Map<string, Pipeline>();

interface Bindings {
  buffers: PooledBuffer[];
  /** For each tensor, outputs first, the index of its buffer. */
  bindingOf: number[];
  written: number;
}

/** WebGPU refuses a second binding of a buffer that is written, so such tensors share one. */
function bind(tensors: readonly Strided[], outputs: number): Bindings {
  const bindings: Bindings = { buffers: [], bindingOf: [], written: 0 };
  const { buffers, bindingOf } = bindings;
  for (let i = 0; i < tensors.length; i++) {
    const buffer = tensors[i].storage.gpu(tensors[i], i < outputs);
    const shared = buffers.indexOf(buffer);
    bindingOf.push(shared >= 0 && shared < bindings.written ? shared : buffers.push(buffer) - 1);
    if (i < outputs) bindings.written = buffers.length;
  }
  return bindings;
}

/** A launch, worked out. `relaunch` runs it on other tensors of the same layout for a fraction of the cost. */
export interface Prepared {
  readonly pipeline: Pipeline;
  readonly bindingOf: Shape;
  readonly outputs: number;
  /** The parameters after the offsets: `integers`, then `floats`. The caller may change their values. */
  readonly words: Int32Array;
  readonly floats: Float32Array;
  readonly grid: Grid;
}

function pipelineFor(
  request: Launch,
  tensors: readonly Strided[],
  { buffers, bindingOf, written }: Bindings,
): Pipeline {
  let key = request.name + (request.variant ?? "");
  for (let i = 0; i < tensors.length; i++) key += DTYPES[tensors[i].dtype].code + bindingOf[i];
  let pipeline = pipelines.get(key);
  if (!pipeline) {
    pipeline = compile(request, bindingOf, written, buffers.length);
    pipelines.set(key, pipeline);
  }
  return pipeline;
}

/** Writes the parameters that every kernel begins with, and returns where its own go. */
function writeHeader(tensors: readonly Strided[], fault?: Fault): number {
  const { integers, cursor, faults } = activeGpu().stream;
  let at = cursor + 1;
  integers[at++] = 0;
  integers[at++] = fault ? faults.ticket(fault) : 0;
  for (let i = 0; i < tensors.length; i++) integers[at++] = tensors[i].offset;
  return at;
}

/** With `toRepeat`, returns what `relaunch` needs. */
export function launch(request: Launch, toRepeat = false): Prepared | null {
  const { groups, work, turns } = request;
  if (groups === 0) return null;
  const grid = { groups, work, turns };
  const { stream } = activeGpu();
  const outputs = Object.values(request.outputs);
  const tensors = outputs.concat(Object.values(request.inputs));
  const bindings = bind(tensors, outputs.length);
  const pipeline = pipelineFor(request, tensors, bindings);
  const start = writeHeader(tensors, request.fault);
  let at = start;
  for (const value of Object.values(request.integers ?? {})) {
    if (typeof value === "number") stream.integers[at++] = value;
    else for (const item of value) stream.integers[at++] = item;
  }
  for (const name in request.floats) stream.floats[at++] = request.floats[name];
  const words = toRepeat ? stream.integers.slice(start, at) : null;
  stream.dispatch(pipeline, bindings.buffers, at - stream.cursor, grid);
  for (const output of outputs) output.storage.wroteOnGpu();
  const { bindingOf } = bindings;
  return (
    words && {
      pipeline,
      bindingOf,
      outputs: outputs.length,
      words,
      floats: new Float32Array(words.buffer),
      grid,
    }
  );
}

/** `tensors` are the outputs and then the inputs. False if they overlap otherwise than the first ones did. */
export function relaunch(prepared: Prepared, tensors: readonly Strided[], fault?: Fault): boolean {
  const { buffers, bindingOf } = bind(tensors, prepared.outputs);
  if (!sameShape(bindingOf, prepared.bindingOf)) return false;
  const { stream } = activeGpu();
  const { pipeline, words, grid } = prepared;
  let at = writeHeader(tensors, fault);
  for (let i = 0; i < words.length; i++) stream.integers[at++] = words[i];
  stream.dispatch(pipeline, buffers, at - stream.cursor, grid);
  for (let i = 0; i < prepared.outputs; i++) tensors[i].storage.wroteOnGpu();
  return true;
}
