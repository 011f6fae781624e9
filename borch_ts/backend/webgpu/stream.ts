/** The one way to the GPU's queue: batches dispatches, orders writes, and bounds the work in flight. */

import type { HostArray } from "../../dtype";
import type { Fault } from "../formula/call";
import { Memo } from "../memo";
import { Faults, FLAG_BYTES } from "./faults";
import type { PooledBuffer } from "./pool";
import type { KernelTimer } from "./timer";
import { tuning } from "./tuning";

export interface Pipeline {
  readonly name: string;
  /** A promise while it compiles. */
  pipeline: GPUComputePipeline | Promise<unknown>;
  readonly layout: GPUBindGroupLayout;
  /** Pipelines with the same bindings share a layout, and so their bind groups. */
  readonly layoutId: number;
  readonly reportsFaults: boolean;
}

/** Bytes of a buffer. */
export interface Region {
  source: PooledBuffer;
  start: number;
  bytes: number;
}

/** Is given memory that begins with a region's bytes, and is gone once this returns. */
type Reader<T> = (mapped: ArrayBuffer) => T;

/** The window of parameters that a kernel sees, and the alignment of its start. */
export const PARAMETER_WORDS = 256;
const ALIGNMENT_WORDS = 64;

/** The most in one submit: little enough that no watchdog fires. */
const BATCH = { dispatches: 128, work: 2e9 };
/** Past this much unconfirmed work the caller waits, so that a loop with no reads stays bounded. */
const IN_FLIGHT = { dispatches: 4096, work: 1e12, softwareWork: 2e8, uploadedBytes: 2 ** 29 };
const MOST_BIND_GROUPS = 16_384;
const WIDEST_GRID = 32_768;
const STAGING_BYTES = 4096;
/** Past this, a poll's delay no longer matters and the wait should not keep a core busy. */
const NUDGE_MILLISECONDS = 100;

export class Stream {
  readonly faults: Faults;
  readonly counts = { dispatches: 0, submits: 0, reads: 0, uploads: 0, pipelines: 0 };
  timer: KernelTimer | null = null;
  /** The next dispatch's parameters go into these two views of one buffer, from `cursor` on. */
  readonly integers = new Int32Array((BATCH.dispatches + 1) * PARAMETER_WORDS);
  readonly floats = new Float32Array(this.integers.buffer);
  cursor = 0;

  private readonly parameters: GPUBuffer;
  private readonly dynamicOffset = new Uint32Array(1);
  private readonly bindGroups = new Memo<GPUBindGroup>(MOST_BIND_GROUPS);
  private readonly idleStaging: GPUBuffer[] = [];
  private encoder: GPUCommandEncoder | null = null;
  private pass: GPUComputePassEncoder | null = null;
  private current: Pipeline | null = null;
  private batch = 0;
  private batchLoad = 0;
  private sinceRead = 0;
  private unconfirmedLoad = 0;
  private checkpoint: Promise<unknown> | null = null;
  /** Commands that wait, in order, behind a pipeline that is still compiling. */
  private backlog: Promise<unknown> | null = null;

  constructor(
    private readonly device: GPUDevice,
    private readonly software: boolean,
  ) {
    const usage = GPUBufferUsage.UNIFORM | GPUBufferUsage.COPY_DST;
    this.parameters = device.createBuffer({ size: this.integers.byteLength, usage });
    this.faults = new Faults(device);
  }

  /** Queues one kernel, whose `words` parameters have been written at `cursor`. */
  dispatch(kernel: Pipeline, buffers: PooledBuffer[], words: number, groups: number, work: number): void {
    this.faults.raiseIfLost();
    this.counts.dispatches++;
    this.unconfirmedLoad +=
      1 / IN_FLIGHT.dispatches + work / (this.software ? IN_FLIGHT.softwareWork : IN_FLIGHT.work);
    const timed = this.timer?.passFor(kernel.name);
    if (!this.backlog && !(kernel.pipeline instanceof Promise)) {
      this.encode(kernel, buffers, words, groups, work, timed);
      return;
    }
    const parameters = this.integers.slice(this.cursor, this.cursor + words);
    const encode = (): void => {
      this.integers.set(parameters, this.cursor);
      this.encode(kernel, buffers, words, groups, work, timed);
    };
    void this.defer(encode, kernel.pipeline);
  }

  upload(target: PooledBuffer, byteOffset: number, source: HostArray): void {
    this.faults.raiseIfLost();
    const data = this.backlog ? source.slice() : source;
    this.unconfirmedLoad += data.byteLength / IN_FLIGHT.uploadedBytes;
    this.counts.uploads++;
    void this.inOrder(() => {
      // `writeBuffer` overtakes work that is encoded but not yet submitted.
      if (target.batch === this.batch) this.flush();
      this.device.queue.writeBuffer(target.buffer, byteOffset, data.buffer, data.byteOffset, data.byteLength);
    });
  }

  destroy({ buffer }: PooledBuffer): void {
    void this.inOrder(() => {
      // A buffer may be destroyed once its work is submitted, but not while that is only encoded.
      this.flush();
      buffer.destroy();
    });
  }

  private inOrder<T>(command: () => T): T | Promise<T> {
    return this.backlog ? this.defer(command) : command();
  }

  /** The caller runs on meanwhile, so all the kernels of a first step compile side by side. */
  private defer<T>(command: () => T, after?: unknown): Promise<T> {
    let result: T;
    const done: Promise<void> = Promise.all([this.backlog, after]).then(() => {
      if (this.backlog === done) this.backlog = null;
      result = command();
    });
    this.backlog = done;
    return done.then(() => result);
  }

  private encode(
    kernel: Pipeline,
    buffers: PooledBuffer[],
    words: number,
    groups: number,
    work: number,
    timed: GPUComputePassDescriptor | undefined,
  ): void {
    // It failed to compile, which the next read raises.
    if (kernel.pipeline instanceof Promise) {
      this.faults.reject(`the kernel ${kernel.name} did not compile`);
      return;
    }
    if (timed) this.endPass();
    this.encoder ??= this.device.createCommandEncoder();
    this.pass ??= this.encoder.beginComputePass(timed);
    if (kernel !== this.current) this.pass.setPipeline(kernel.pipeline);
    this.current = kernel;
    this.dynamicOffset[0] = this.cursor * 4;
    this.pass.setBindGroup(0, this.bindGroup(kernel, buffers), this.dynamicOffset, 0, 1);
    this.pass.dispatchWorkgroups(Math.min(groups, WIDEST_GRID), Math.ceil(groups / WIDEST_GRID));
    this.cursor += Math.ceil(words / ALIGNMENT_WORDS) * ALIGNMENT_WORDS;
    const wanted = tuning.firstBatch + tuning.batchGrowth * this.sinceRead++;
    this.batchLoad += 1 / Math.min(wanted, BATCH.dispatches) + work / BATCH.work;
    if (this.batchLoad >= 1) this.flush();
  }

  private flush(): void {
    if (!this.encoder) return;
    this.endPass();
    if (this.cursor > 0) this.device.queue.writeBuffer(this.parameters, 0, this.integers, 0, this.cursor);
    this.device.queue.submit([this.encoder.finish()]);
    this.encoder = null;
    this.cursor = this.batchLoad = 0;
    this.batch++;
    this.counts.submits++;
  }

  /** What to wait for before queueing more, or null. One lot stays in flight to keep the GPU busy. */
  congestion(): Promise<unknown> | null {
    if (this.unconfirmedLoad < 1) return null;
    const earlier = this.checkpoint;
    this.checkpoint = this.readBack(null, () => {}, false);
    // A fault is raised by whoever awaits this next.
    this.checkpoint.catch(() => {});
    return earlier;
  }

  /** Waits for all queued work, and raises its faults. */
  finish(): Promise<void> {
    return this.read(null, () => {});
  }

  /** What `reader` makes of `region` after all queued work. */
  async read<T>(region: Region | null, reader: Reader<T>): Promise<T> {
    const earlier = this.checkpoint;
    this.checkpoint = null;
    this.sinceRead = 0;
    const [, data] = await Promise.all([earlier, this.readBack(region, reader, true)]);
    return data;
  }

  private async readBack<T>(region: Region | null, reader: Reader<T>, urgent: boolean): Promise<T> {
    this.faults.raiseIfLost();
    const checks = this.faults.takeChecks();
    this.unconfirmedLoad = 0;
    this.counts.reads++;
    return this.inOrder(() => this.copyAndMap(region, reader, checks, urgent));
  }

  private async copyAndMap<T>(
    region: Region | null,
    reader: Reader<T>,
    checks: Fault[],
    urgent: boolean,
  ): Promise<T> {
    const bytes = region?.bytes ?? 0;
    const staging = this.staging(bytes);
    this.endPass();
    this.encoder ??= this.device.createCommandEncoder();
    if (region) this.encoder.copyBufferToBuffer(region.source.buffer, region.start, staging, 0, bytes);
    const flagged = checks.length > 0 || !region;
    const flagStaging = flagged && bytes + FLAG_BYTES > staging.size ? this.staging(FLAG_BYTES) : staging;
    const flagAt = flagStaging === staging ? bytes : 0;
    if (flagged) {
      this.encoder.copyBufferToBuffer(this.faults.flag, 0, flagStaging, flagAt, FLAG_BYTES);
      this.encoder.clearBuffer(this.faults.flag);
    }
    this.flush();
    const buffers = flagStaging === staging ? [staging] : [staging, flagStaging];
    const mapped = this.faults.guard(Promise.all(buffers.map((buffer) => buffer.mapAsync(GPUMapMode.READ))));
    try {
      await (urgent ? this.hurry(mapped) : mapped);
    } catch (error) {
      for (const buffer of buffers) buffer.destroy();
      throw error;
    }
    try {
      const ranges = buffers.map((buffer) => buffer.getMappedRange());
      const [ticket, value] = flagged ? new Int32Array(ranges[buffers.length - 1], flagAt, 2) : [0, 0];
      if (ticket > 0) throw checks[ticket - 1](value);
      return reader(ranges[0]);
    } finally {
      for (const buffer of buffers) this.recycle(buffer);
    }
  }

  /**
   * Browsers look at finished work on a timer: Chromium every 2 ms, Firefox every 100 ms. A cheap
   * round trip makes the first look at once, and an empty submit the second.
   */
  private async hurry(mapped: Promise<void>): Promise<void> {
    let waiting = true;
    const poll = setInterval(() => this.device.queue.submit([]), 1);
    const stop = (): void => {
      waiting = false;
      clearInterval(poll);
    };
    mapped.then(stop, stop);
    const deadline = performance.now() + (this.software ? 0 : NUDGE_MILLISECONDS);
    while (waiting && performance.now() < deadline) {
      this.device.pushErrorScope("validation");
      await Promise.race([this.device.popErrorScope(), mapped]);
    }
    await mapped;
  }

  private staging(bytes: number): GPUBuffer {
    const idle = bytes <= STAGING_BYTES ? this.idleStaging.pop() : undefined;
    const usage = GPUBufferUsage.MAP_READ | GPUBufferUsage.COPY_DST;
    return idle ?? this.device.createBuffer({ size: Math.max(bytes, STAGING_BYTES), usage });
  }

  private recycle(staging: GPUBuffer): void {
    staging.unmap();
    if (staging.size === STAGING_BYTES) this.idleStaging.push(staging);
    else staging.destroy();
  }

  private endPass(): void {
    this.pass?.end();
    this.pass = this.current = null;
  }

  private bindGroup(kernel: Pipeline, buffers: PooledBuffer[]): GPUBindGroup {
    this.bindGroups.begin(kernel.layoutId);
    for (const buffer of buffers) {
      buffer.batch = this.batch;
      this.bindGroups.add(buffer.id);
    }
    const known = this.bindGroups.find();
    if (known) return known;
    const resources: GPUBufferBinding[] = [{ buffer: this.parameters, size: PARAMETER_WORDS * 4 }];
    for (const { buffer } of buffers) resources.push({ buffer });
    if (kernel.reportsFaults) resources.push({ buffer: this.faults.flag });
    const entries = resources.map((resource, binding) => ({ binding, resource }));
    return this.bindGroups.keep(this.device.createBindGroup({ layout: kernel.layout, entries }));
  }
}
