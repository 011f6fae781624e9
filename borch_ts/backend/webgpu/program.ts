/** A kernel's shader and parameters, worked out once and then run on any buffers. */

import { DTYPES } from "../../dtype";
import { range } from "../../shape";
import type { Fault } from "../formula/call";
import { type Binding, declarations, type Spec } from "./declarations";
import { activeGpu } from "./device/gpu";
import type { PooledBuffer } from "./device/pool";
import type { Grid, Pipeline } from "./device/stream";
import { withFunctions } from "./wgsl/functions";

/** A scalar as its lane holds it. */
export type Word = number | bigint;

/** Hands work to the stream at once. Outputs come first. With a `fault`, a kernel may call `fail(value)`. */
export type Run = (
  buffers: readonly PooledBuffer[],
  offsets: readonly number[],
  scalars: readonly Word[],
  fault: Fault | undefined,
) => void;

const layouts = new Map<string, GPUBindGroupLayout>();

function layoutFor(key: string): GPUBindGroupLayout {
  const buffers: GPUBufferBindingLayout[] = [{ type: "uniform", hasDynamicOffset: true }];
  for (const access of key) buffers.push({ type: access === "r" ? "read-only-storage" : "storage" });
  const entries = buffers.map((buffer, binding) => ({ binding, buffer, visibility: GPUShaderStage.COMPUTE }));
  const layout = layouts.get(key) ?? activeGpu().device.createBindGroupLayout({ entries });
  layouts.set(key, layout);
  return layout;
}

const layoutKeyOf = ({ writable, reportsFaults }: Binding): string =>
  writable.map((is) => (is ? "w" : "r")).join("") + (reportsFaults ? "f" : "");

/** A pipeline that is compiled `ahead` is the tuner's: it is counted apart, and may fail unnoticed. */
function compile(spec: Spec, binding: Binding, ahead: boolean): Pipeline {
  const { device, stream } = activeGpu();
  const body = withFunctions(`${declarations(spec, binding)}\n${spec.source()}`);
  const code = body.includes("@builtin(subgroup") ? `enable subgroups;\n${body}` : body;
  const layoutKey = layoutKeyOf(binding);
  const layout = layoutFor(layoutKey);
  const create = () =>
    device.createComputePipelineAsync({
      layout: device.createPipelineLayout({ bindGroupLayouts: [layout] }),
      compute: { module: device.createShaderModule({ code, label: spec.name }) },
    });
  const pipeline = (ahead ? stream.faults.apart(create) : create()).then(
    (ready) => {
      kernel.pipeline = ready;
    },
    (error) => ahead || stream.faults.reject(error.message),
  );
  const kernel: Pipeline = {
    name: spec.name,
    code,
    pipeline,
    layout,
    layoutId: [...layouts.keys()].indexOf(layoutKey),
    reportsFaults: binding.reportsFaults,
  };
  stream.counts[ahead ? "tuner_pipelines" : "pipelines"]++;
  return kernel;
}

const pipelines = new Map<string, Pipeline>();
const askedFor = new Set<string>();

/** The WGSL of every kernel compiled so far, oldest first. */
export const shaders = (): { name: string; code: string }[] =>
  [...pipelines.values()].map(({ name, code }) => ({ name, code }));

let isRehearsal = false;

/** `run`, which the first time also compiles what `understudy` would need, for sizes that are likely to come. */
export function withUnderstudy(run: Run, understudy: () => Run): Run {
  let isReady = false;
  return (...operands) => {
    run(...operands);
    if (isReady || isRehearsal) return;
    isReady = isRehearsal = true;
    try {
      understudy()(...operands);
    } finally {
      isRehearsal = false;
    }
  };
}

/** Whether a buffer that is written is used twice. */
function overlap(buffers: readonly PooledBuffer[], outputs: number): boolean {
  for (let i = 0; i < outputs; i++)
    for (let j = i + 1; j < buffers.length; j++) if (buffers[i].wholeId === buffers[j].wholeId) return true;
  return false;
}

/** A range that is only read, of a buffer that is written elsewhere. */
function readNeighbour(buffers: readonly PooledBuffer[], outputs: number): PooledBuffer | undefined {
  const written = buffers.slice(0, outputs);
  return buffers.find(
    (buffer) => !written.includes(buffer) && written.some(({ wholeId }) => wholeId === buffer.wholeId),
  );
}

function wordsOf({ integers = {}, floats = {} }: Spec): Int32Array {
  const [whole, real] = [Object.values(integers).flat(), Object.values(floats)];
  const words = new Int32Array(whole.length + real.length);
  words.set(whole);
  new Float32Array(words.buffer).set(real, whole.length);
  return words;
}

export class Program {
  private readonly words: Int32Array;
  private readonly grid: Grid;
  private readonly outputs: number;
  private readonly key: string;
  /** For tensors that all lie apart. */
  private usual: Pipeline | null = null;

  constructor(private readonly spec: Spec) {
    const { name, variant = "", outputs, inputs, vectors = [], groups, work, turns } = spec;
    this.words = wordsOf(spec);
    this.grid = { groups, work, turns };
    this.outputs = Object.keys(outputs).length;
    const codes = Object.values({ ...outputs, ...inputs }).map(({ dtype }) => DTYPES[dtype].code);
    this.key = `${name}${variant} ${codes.join("")}${vectors}`;
  }

  /** The pipeline for tensors that lie apart, which starts to compile if it has not yet. */
  pipeline(reportsFaults = false): Pipeline {
    const bindingOf = range(this.outputs + Object.keys(this.spec.inputs).length);
    return this.pipelineFor({ bindingOf, writable: bindingOf.map((i) => i < this.outputs), reportsFaults });
  }

  readonly run: Run = (buffers, offsets, scalars, fault) => {
    if (this.grid.groups === 0) return;
    const reportsFaults = fault !== undefined;
    if (!overlap(buffers, this.outputs)) {
      if (this.usual?.reportsFaults !== reportsFaults) this.usual = this.pipeline(reportsFaults);
      this.dispatch(this.usual, buffers, offsets, scalars, fault);
      return;
    }
    const neighbour = readNeighbour(buffers, this.outputs);
    if (neighbour) {
      // Binding it as writable would take another shader, and where a tensor lies in a slab changes with the sizes.
      const { pool, stream } = activeGpu();
      const copy = pool.acquire(neighbour.size);
      stream.copy([{ from: neighbour, to: copy, bytes: neighbour.size }]);
      this.run(
        buffers.map((buffer) => (buffer === neighbour ? copy : buffer)),
        offsets,
        scalars,
        fault,
      );
      pool.release(copy);
      return;
    }
    const { binding, bound } = this.bind(buffers, reportsFaults);
    this.dispatch(this.pipelineFor(binding), bound, offsets, scalars, fault);
  };

  overlaps(buffers: readonly PooledBuffer[]): boolean {
    return overlap(buffers, this.outputs);
  }

  /** Whether a run on `buffers` would not have to wait for its shader. */
  isCompiled(buffers: readonly PooledBuffer[]): boolean {
    const known = pipelines.get(this.keyOf(this.bind(buffers, false).binding));
    return known !== undefined && !(known.pipeline instanceof Promise);
  }

  /** Whether some run has already asked for the shader, which may still be compiling. */
  isAskedFor(buffers: readonly PooledBuffer[]): boolean {
    return askedFor.has(this.keyOf(this.bind(buffers, false).binding));
  }

  /** Compiles for a later run on such `buffers`, and rejects if that fails. */
  async compileAhead(buffers: readonly PooledBuffer[]): Promise<void> {
    const kernel = this.pipelineFor(this.bind(buffers, false).binding, true);
    await kernel.pipeline;
    if (kernel.pipeline instanceof Promise) throw new Error(`the kernel ${kernel.name} did not compile`);
  }

  private bind(buffers: readonly PooledBuffer[], reportsFaults: boolean) {
    // WebGPU binds a written range only once, and no part of its buffer as read-only.
    const bound: PooledBuffer[] = [];
    const writable: boolean[] = [];
    const bindingOf = buffers.map((buffer) => {
      const isWritten = buffers.some((other, i) => i < this.outputs && other.wholeId === buffer.wholeId);
      if (isWritten && bound.includes(buffer)) return bound.indexOf(buffer);
      writable.push(isWritten);
      return bound.push(buffer) - 1;
    });
    return { binding: { bindingOf, writable, reportsFaults }, bound };
  }

  private keyOf(binding: Binding): string {
    return `${this.key} ${binding.bindingOf}${layoutKeyOf(binding)}`;
  }

  private pipelineFor(binding: Binding, ahead = false): Pipeline {
    const key = this.keyOf(binding);
    if (!ahead) askedFor.add(key);
    let pipeline = pipelines.get(key);
    if (!pipeline) {
      pipeline = compile(this.spec, binding, ahead);
      pipelines.set(key, pipeline);
    }
    return pipeline;
  }

  private dispatch(
    pipeline: Pipeline,
    buffers: readonly PooledBuffer[],
    offsets: readonly number[],
    scalars: readonly Word[],
    fault: Fault | undefined,
  ): void {
    if (isRehearsal) return;
    const { stream } = activeGpu();
    const { integers, floats } = stream.parameters;
    const { words, spec } = this;
    let at = 1;
    integers[at++] = 0;
    integers[at++] = fault ? stream.faults.ticket(fault) : 0;
    for (let i = 0; i < offsets.length; i++) integers[at++] = offsets[i];
    for (let i = 0; i < words.length; i++) integers[at++] = words[i];
    for (let i = 0; i < scalars.length; i++) {
      const value = scalars[i];
      if (typeof value === "bigint") {
        integers[at++] = Number(value & 0xffffffffn);
        integers[at++] = Number(value >> 32n);
      } else (spec.scalars?.[i].lane === "f32" ? floats : integers)[at++] = value;
    }
    stream.dispatch(pipeline, buffers, at, this.grid);
  }
}

export const runOf = (spec: Spec): Run => spec.runner?.(spec) ?? new Program(spec).run;
