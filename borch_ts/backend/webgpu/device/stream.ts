/** The one way to the GPU's queue: batches dispatches, orders writes, and bounds the work in flight. */

import type { HostArray } from "../../../dtype";
import { Memo } from "../../memo";
import { tuning } from "../tuning";
import { Backlog, type Command } from "./backlog";
import { type Check, Faults, FLAG_BYTES } from "./faults";
import { type Cost, Pace } from "./pace";
import { PARAMETER_WORDS, Parameters } from "./parameters";
import type { PooledBuffer } from "./pool";
import type { KernelTimer } from "./timer";

export interface Pipeline {
  readonly name: string;
  readonly code: string;
  /** A promise while it compiles, and for good if that fails. */
  pipeline: GPUComputePipeline | Promise<unknown>;
  /** Why it did not compile. */
  failure: string | null;
  readonly layout: GPUBindGroupLayout;
  /** Pipelines with the same bindings share a layout, and so their bind groups. */
  readonly layoutId: number;
  readonly reportsFaults: boolean;
}

/** A kernel's workgroups, and what they cost together. */
export interface Grid extends Cost {
  groups: number;
}

/** Bytes of a buffer. */
export interface Region {
  source: PooledBuffer;
  start: number;
  bytes: number;
}

/** Is given memory that begins with a region's bytes, and is gone once this returns. */
type Reader<T> = (mapped: ArrayBuffer) => T;

/** The first parameter is the stream's to write: the workgroup at which this part of the grid begins. */
export const FIRST_GROUP = "first_group";

/** The most dispatches in a batch, and the work in the first after a read, so that even the fastest GPU is kept fed. */
const BATCH = { dispatches: 128, work: 1e8 };
/** Past this much unconfirmed work the caller waits, so that a loop with no reads stays bounded. */
const IN_FLIGHT = { dispatches: 4096, seconds: 2, uploadedBytes: 2 ** 29 };
const MOST_BIND_GROUPS = 16_384;
const WIDEST_GRID = 32_768;
const STAGING_BYTES = 4096;
/** Past this, a poll's delay no longer matters and the wait should not keep a core busy. */
const NUDGE_MILLISECONDS = 100;

/** How many of the `left` workgroups go next, when `most` would fit. */
function partOf(left: number, most: number): number {
  if (left <= most) return left;
  // A folded grid is rounded up to whole rows, and the extra workgroups would do the next part's work.
  return most > WIDEST_GRID ? most - (most % WIDEST_GRID) : Math.max(Math.floor(most), 1);
}

export class Stream {
  readonly faults: Faults;
  readonly pace: Pace;
  readonly counts = {
    dispatches: 0,
    submits: 0,
    reads: 0,
    uploads: 0,
    pipelines: 0,
    tuner_dispatches: 0,
    tuner_pipelines: 0,
  };
  timer: KernelTimer | null = null;
  readonly parameters: Parameters;

  private readonly dynamicOffset = new Uint32Array(1);
  private readonly bindGroups = new Memo<GPUBindGroup>(MOST_BIND_GROUPS);
  private readonly idleStaging: GPUBuffer[] = [];
  private encoder: GPUCommandEncoder | null = null;
  private pass: GPUComputePassEncoder | null = null;
  private current: Pipeline | null = null;
  private batch = 0;
  private batchLoad = 0;
  private readonly batchCost: Cost = { work: 0, turns: 0 };
  private readonly sinceRead = { dispatches: 0, work: 0 };
  private unconfirmedLoad = 0;
  private checkpoint: Promise<unknown> | null = null;
  private checkpointHasChecks = false;
  /** Reads under way, perhaps another task's, that will tell how checks went. */
  private readonly judging = new Set<Promise<unknown>>();
  /** Holds what comes after a kernel that is still compiling, or that the GPU's queue has no room for. */
  private readonly backlog = new Backlog((error) => this.faults.reject(String(error)));
  private waitsForRoom = false;
  private isAside = false;

  constructor(
    private readonly device: GPUDevice,
    private readonly software: boolean,
  ) {
    this.parameters = new Parameters(device, BATCH.dispatches + 1);
    this.faults = new Faults(device);
    this.pace = new Pace(software);
  }

  /** Queues one kernel, whose `words` parameters are in `parameters`. */
  dispatch(kernel: Pipeline, buffers: readonly PooledBuffer[], words: number, grid: Grid): void {
    this.faults.raiseIfLost();
    if (this.isAside) {
      this.counts.tuner_dispatches++;
      this.encode(kernel, buffers, words, grid, 0, grid.groups);
      return;
    }
    this.counts.dispatches++;
    const seconds = this.pace.seconds(grid);
    this.unconfirmedLoad += 1 / IN_FLIGHT.dispatches + seconds / IN_FLIGHT.seconds;
    const isReady = !(this.backlog.progress || kernel.pipeline instanceof Promise || this.timer);
    if (isReady && seconds <= this.secondsLeft && !this.pace.room()) {
      this.encode(kernel, buffers, words, grid, 0, grid.groups);
    } else this.backlog.run(this.inParts(kernel, buffers, words, grid));
  }

  /**
   * Submits the tuner's `dispatches` in a `pass` of their own, if there is room for their `cost` now. They are of
   * compiled kernels, and fit in one batch. If the device refuses them, no read hears of it.
   */
  aside(cost: Cost, pass: GPUComputePassDescriptor, dispatches: () => void): boolean {
    const isLong = this.pace.seconds(cost) > tuning.submitSeconds;
    if (isLong || this.backlog.progress || this.timer || this.pace.room()) return false;
    this.submit();
    this.isAside = true;
    this.faults.apart(() => {
      try {
        this.encoder = this.device.createCommandEncoder();
        this.pass = this.encoder.beginComputePass(pass);
        dispatches();
      } finally {
        this.submit();
        this.isAside = false;
      }
    });
    return true;
  }

  private get secondsLeft(): number {
    return tuning.submitSeconds - this.pace.seconds(this.batchCost);
  }

  /** Each part is sized when its turn comes, by what the parts before it have shown of the GPU. */
  private inParts(kernel: Pipeline, buffers: readonly PooledBuffer[], words: number, grid: Grid): Command {
    const parameters = this.parameters.integers.slice(0, words);
    const { timer } = this;
    const time = timer?.add(kernel.name);
    let first = 0;
    return () => {
      if (kernel.failure !== null) {
        this.faults.reject(`the kernel ${kernel.name} did not compile: ${kernel.failure}`);
        return null;
      }
      if (kernel.pipeline instanceof Promise) return kernel.pipeline;
      while (first < grid.groups && !this.faults.isLost) {
        const [left, each] = [grid.groups - first, this.pace.seconds(grid) / grid.groups];
        if (left * each > this.secondsLeft) this.submit();
        const room = this.pace.room();
        if (room) return this.waitForRoom(room);
        const count = partOf(left, tuning.submitSeconds / each);
        if (first > 0) this.counts.dispatches++;
        this.parameters.integers.set(parameters);
        this.encode(kernel, buffers, words, grid, first, count, time && timer?.passFor(time));
        first += count;
      }
      return null;
    };
  }

  private async waitForRoom(room: Promise<void>): Promise<void> {
    this.waitsForRoom = true;
    await this.polling(room);
    this.waitsForRoom = false;
  }

  upload(target: PooledBuffer, byteOffset: number, source: HostArray): void {
    this.faults.raiseIfLost();
    const data = this.backlog.progress ? source.slice() : source;
    this.unconfirmedLoad += data.byteLength / IN_FLIGHT.uploadedBytes;
    this.counts.uploads++;
    this.inOrder(() => {
      // `writeBuffer` overtakes work that is encoded but not yet submitted.
      if (target.batch === this.batch) this.submit();
      this.device.queue.writeBuffer(
        target.buffer,
        target.offset + byteOffset,
        data.buffer,
        data.byteOffset,
        data.byteLength,
      );
    });
  }

  /** With `alone` the copies are a submission of their own, so that no kernel's failure can take them with it. */
  copy(copies: readonly { from: PooledBuffer; to: PooledBuffer; bytes: number }[], alone = false): void {
    this.inOrder(() => {
      if (alone) this.submit();
      this.endPass();
      this.encoder ??= this.device.createCommandEncoder();
      for (const { from, to, bytes } of copies) {
        this.encoder.copyBufferToBuffer(from.buffer, from.offset, to.buffer, to.offset, bytes);
        from.batch = to.batch = this.batch;
      }
      if (alone) this.submit();
    });
  }

  destroy(target: PooledBuffer): void {
    this.inOrder(() => {
      // A buffer may be destroyed once its work is submitted, but not while that is only encoded.
      this.submit();
      target.buffer.destroy();
    });
  }

  private inOrder(command: () => void): void {
    if (!this.backlog.progress) command();
    else {
      this.backlog.run(() => {
        command();
        return null;
      });
    }
  }

  /** Encodes `count` of the grid's workgroups, from `first` on. The pipeline has compiled. */
  private encode(
    kernel: Pipeline,
    buffers: readonly PooledBuffer[],
    words: number,
    grid: Grid,
    first: number,
    count: number,
    timed?: GPUComputePassDescriptor,
  ): void {
    if (timed) this.endPass();
    this.encoder ??= this.device.createCommandEncoder();
    this.pass ??= this.encoder.beginComputePass(timed);
    if (kernel !== this.current) this.pass.setPipeline(kernel.pipeline as GPUComputePipeline);
    this.current = kernel;
    this.parameters.integers[0] = first;
    this.dynamicOffset[0] = this.parameters.place(words);
    this.pass.setBindGroup(0, this.bindGroup(kernel, buffers), this.dynamicOffset, 0, 1);
    this.pass.dispatchWorkgroups(Math.min(count, WIDEST_GRID), Math.ceil(count / WIDEST_GRID));
    const work = (grid.work * count) / grid.groups;
    this.batchCost.work += work;
    this.batchCost.turns += (grid.turns * count) / grid.groups;
    if (this.isAside) return;
    const { sinceRead } = this;
    const wanted = tuning.firstBatch + tuning.batchGrowth * sinceRead.dispatches++;
    const wantedWork = BATCH.work + tuning.batchGrowth * sinceRead.work;
    sinceRead.work += work;
    this.batchLoad += 1 / Math.min(wanted, BATCH.dispatches) + work / wantedWork;
    if (this.batchLoad >= 1) this.submit();
  }

  /** A flush that no read follows, so the end of a full lot has to be asked for. */
  submit(): void {
    this.flush();
    if (this.pace.lotIsFull) this.pace.endLot(this.device.queue.onSubmittedWorkDone());
  }

  private flush(): void {
    if (!this.encoder) return;
    this.endPass();
    this.parameters.upload();
    this.pace.submitting(this.batchCost);
    this.device.queue.submit([this.encoder.finish()]);
    this.encoder = null;
    this.batchLoad = this.batchCost.work = this.batchCost.turns = 0;
    this.batch++;
    if (!this.isAside) this.counts.submits++;
  }

  /** What to wait for before queueing more, or null. One lot stays in flight to keep the GPU busy. */
  congestion(): Promise<unknown> | null {
    // The backlog moves only while the caller waits.
    if (this.unconfirmedLoad < 1) return this.waitsForRoom ? this.backlog.progress : null;
    const earlier = this.checkpoint;
    this.checkpointHasChecks = this.faults.hasChecks;
    this.checkpoint = this.readBack(null, () => {}, false);
    // A fault is raised by whoever awaits this next.
    this.checkpoint.catch(() => {});
    return earlier;
  }

  /** Whether a kernel has made a check whose outcome nobody has seen. */
  get awaitsVerdict(): boolean {
    return this.checkpointHasChecks || this.faults.hasChecks || this.judging.size > 0;
  }

  /** Starts to read the outcome of the checks so far. The next read raises it, if `takeVerdict` does not. */
  requestVerdict(): void {
    if (!this.faults.hasChecks) return;
    this.checkpoint = Promise.all([this.checkpoint, this.readBack(null, () => {}, true)]);
    this.checkpoint.catch(() => {});
    this.checkpointHasChecks = true;
  }

  /** Rejects if a check so far has failed. Null if there were none. */
  takeVerdict(): Promise<unknown> | null {
    this.requestVerdict();
    if (!this.awaitsVerdict) return null;
    // What followed the checks keeps the GPU busy while the caller waits.
    this.inOrder(() => this.submit());
    return Promise.all([this.takeCheckpoint(), ...this.judging]);
  }

  private takeCheckpoint(): Promise<unknown> | null {
    const { checkpoint } = this;
    this.checkpoint = null;
    this.checkpointHasChecks = false;
    return checkpoint;
  }

  /** Waits for all queued work, and raises its faults. */
  finish(): Promise<void> {
    return this.read(null, () => {});
  }

  /** What `reader` makes of `region` after all queued work. */
  async read<T>(region: Region | null, reader: Reader<T>): Promise<T> {
    const earlier = this.takeCheckpoint();
    this.inOrder(() => Object.assign(this.sinceRead, { dispatches: 0, work: 0 }));
    const [, data] = await Promise.all([earlier, this.readBack(region, reader, true)]);
    return data;
  }

  private async readBack<T>(region: Region | null, reader: Reader<T>, urgent: boolean): Promise<T> {
    this.faults.raiseIfLost();
    const checks = this.faults.takeChecks();
    this.unconfirmedLoad = 0;
    this.counts.reads++;
    const reading = new Promise<T>((resolve) =>
      this.inOrder(() => resolve(this.copyAndMap(region, reader, checks, urgent))),
    );
    if (checks.length > 0) this.judging.add(reading);
    try {
      return await reading;
    } finally {
      this.judging.delete(reading);
    }
  }

  private async copyAndMap<T>(
    region: Region | null,
    reader: Reader<T>,
    checks: Check[],
    urgent: boolean,
  ): Promise<T> {
    const bytes = region?.bytes ?? 0;
    const staging = this.staging(bytes);
    this.endPass();
    this.encoder ??= this.device.createCommandEncoder();
    if (region)
      this.encoder.copyBufferToBuffer(
        region.source.buffer,
        region.source.offset + region.start,
        staging,
        0,
        bytes,
      );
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
    this.pace.endLot(mapped);
    try {
      await (urgent ? this.hurry(mapped) : mapped);
    } catch (error) {
      for (const buffer of buffers) buffer.destroy();
      throw error;
    }
    try {
      const ranges = buffers.map((buffer) => buffer.getMappedRange());
      const [ticket, value] = flagged ? new Int32Array(ranges[buffers.length - 1], flagAt, 2) : [0, 0];
      if (ticket > 0) throw this.faults.refuse(checks, ticket, value);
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
    const stop = (): void => {
      waiting = false;
    };
    this.polling(mapped).then(stop, stop);
    const deadline = performance.now() + (this.software ? 0 : NUDGE_MILLISECONDS);
    while (waiting && performance.now() < deadline) {
      this.device.pushErrorScope("validation");
      await Promise.race([this.device.popErrorScope(), mapped]);
    }
    await mapped;
  }

  private polling(done: Promise<void>): Promise<void> {
    const poll = setInterval(() => this.device.queue.submit([]), 1);
    return done.finally(() => clearInterval(poll));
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

  private bindGroup(kernel: Pipeline, buffers: readonly PooledBuffer[]): GPUBindGroup {
    this.bindGroups.begin(kernel.layoutId);
    for (const buffer of buffers) {
      buffer.batch = this.batch;
      this.bindGroups.add(buffer.id);
    }
    const known = this.bindGroups.find();
    if (known) return known;
    const resources: GPUBufferBinding[] = [{ buffer: this.parameters.buffer, size: PARAMETER_WORDS * 4 }];
    for (const { buffer, offset, size } of buffers) resources.push({ buffer, offset, size });
    if (kernel.reportsFaults) resources.push({ buffer: this.faults.flag });
    const entries = resources.map((resource, binding) => ({ binding, resource }));
    return this.bindGroups.keep(this.device.createBindGroup({ layout: kernel.layout, entries }));
  }
}
