/** A kernel's shader and parameters, worked out once and then run on any buffers. */

import { DTYPES } from "../../dtype";
import type { Fault } from "../formula/call";
import type { Spec } from "./declarations";
import { activeGpu } from "./device/gpu";
import type { PooledBuffer } from "./device/pool";
import type { Grid, Pipeline } from "./device/stream";
import { Shader } from "./pipelines";
import { uncounted } from "./variants";

/** A scalar as its lane holds it. */
export type Word = number | bigint;

/** Hands work to the stream at once. Outputs come first. With a `fault`, a kernel may call `fail(value)`. */
export type Run = (
  buffers: readonly PooledBuffer[],
  offsets: readonly number[],
  scalars: readonly Word[],
  fault: Fault | undefined,
) => void;

let isRehearsal = false;

/** `run`, which the first time also compiles what `understudy` would need, for sizes that are likely to come. */
export function withUnderstudy(run: Run, understudy: () => Run): Run {
  let isReady = false;
  return (...operands) => {
    run(...operands);
    if (isReady || isRehearsal) return;
    isReady = isRehearsal = true;
    try {
      uncounted(() => understudy()(...operands));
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

  /** The shader that a run would take. Only the identity of its `buffers` matters, so anything can stand for them. */
  shader(buffers: readonly unknown[], reportsFaults = false): Shader {
    return this.bind(buffers, reportsFaults).shader;
  }

  readonly run: Run = (buffers, offsets, scalars, fault) => {
    if (this.grid.groups === 0) return;
    const reportsFaults = fault !== undefined;
    if (isRehearsal) {
      void this.shader(buffers, reportsFaults).compileAhead();
      return;
    }
    if (!overlap(buffers, this.outputs)) {
      if (this.usual?.reportsFaults !== reportsFaults)
        this.usual = this.shader(buffers, reportsFaults).pipeline();
      this.dispatch(this.usual, buffers, offsets, scalars, fault);
      return;
    }
    const neighbour = readNeighbour(buffers, this.outputs);
    if (neighbour) {
      // WebGPU binds no part of a written buffer as read-only. Binding it as writable would take another shader,
      // and where a tensor lies in a slab changes with the sizes.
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
    const { shader, bound } = this.bind(buffers, reportsFaults);
    this.dispatch(shader.pipeline(), bound, offsets, scalars, fault);
  };

  overlaps(buffers: readonly PooledBuffer[]): boolean {
    return overlap(buffers, this.outputs);
  }

  private bind<T>(buffers: readonly T[], reportsFaults: boolean) {
    // WebGPU binds a written range only once.
    const bound: T[] = [];
    const writable: boolean[] = [];
    const bindingOf = buffers.map((buffer) => {
      const isWritten = buffers.indexOf(buffer) < this.outputs;
      if (isWritten && bound.includes(buffer)) return bound.indexOf(buffer);
      writable.push(isWritten);
      return bound.push(buffer) - 1;
    });
    return { shader: new Shader(this.key, this.spec, { bindingOf, writable, reportsFaults }), bound };
  }

  private dispatch(
    pipeline: Pipeline,
    buffers: readonly PooledBuffer[],
    offsets: readonly number[],
    scalars: readonly Word[],
    fault: Fault | undefined,
  ): void {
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
