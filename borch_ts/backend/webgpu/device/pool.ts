/** Keeps released GPU buffers for reuse, since creating one costs far more than a dispatch. */

import { OutOfMemoryError } from "../../../errors";
import { attempt, NeedsDevice } from "../../waiting";
import { Allocation } from "./buffers";
import { bytesOf, classOf, DOUBLING } from "./sizes";
import type { Stream } from "./stream";

export interface PooledBuffer {
  readonly id: number;
  /** Equal for the parts of one GPU buffer. */
  readonly wholeId: number;
  /** The bytes of `buffer` that are this one's. The offset is a multiple of 256. */
  readonly offset: number;
  readonly size: number;
  readonly buffer: GPUBuffer;
  /** The last batch of the stream that used it. */
  batch: number;
  releasedAt: number;
}

const MIB = 2 ** 20;
const SMALLEST_BOUND = 256 * MIB;
/** Every adapter allows a buffer of this size. */
const TRIAL_BYTES = 128 * MIB;
/**
 * How many classes up a request looks for an idle buffer: to 1.5 times its size, or 16 times once its own kind has
 * had to make way. The small tensors at the end of a forward pass then use the large buffers of the backward pass.
 */
const REACH = { usual: DOUBLING / 2, displaced: 4 * DOUBLING };
/** A smaller buffer is not worth dropping another for, nor worth dropping. */
const FIRST_NOTICEABLE = classOf(MIB / 4);
const FIRST_LARGE = classOf(60 * MIB) + 1;

/** From this size on, the GPU confirms an allocation before a kernel uses it. */
export const isLarge = (bytes: number): boolean => bytes > 60 * MIB;

const inMib = (bytes: number): string => `${(bytes / MIB).toFixed(1)} MiB`;

export class Pool {
  count = 0;
  bytes = 0;
  liveBytes = 0;
  /** The most that live and pooled buffers together have taken. */
  peakReservedBytes = 0;
  private peakLiveBytes = 0;
  /** The most that was live or owed to waiting kernels, whose confirmed buffers must not be evicted. */
  private peakWantedBytes = 0;
  /** By class of size, each list in falling order of id. */
  private readonly idle: PooledBuffer[][];
  /** The classes whose buffers have made way for others. */
  private readonly displaced = new Set<number>();
  /** Idle buffers that were made for kernels which are still waiting. */
  private readonly reserved = new WeakSet<PooledBuffer>();
  readonly largestBuffer: number;
  private clock = 0;

  constructor(
    private readonly device: GPUDevice,
    private readonly stream: Stream,
  ) {
    const { maxBufferSize, maxStorageBufferBindingSize } = device.limits;
    // Kernels count elements in 32-bit signed integers.
    this.largestBuffer = Math.min(maxBufferSize, maxStorageBufferBindingSize, 2 ** 32 - MIB);
    this.idle = Array.from({ length: classOf(this.largestBuffer) + 1 }, () => []);
  }

  /** A training step releases about what it held at its peak, and the next step wants it back. */
  get bound(): number {
    return Math.max(SMALLEST_BOUND, 1.5 * this.peakLiveBytes, 1.5 * this.peakWantedBytes);
  }

  checkFits(bytes: number): void {
    if (bytes <= this.largestBuffer) return;
    throw new OutOfMemoryError(
      `Tried to allocate ${inMib(bytes)} for one tensor, but this GPU's limit is ${inMib(this.largestBuffer)}. ` +
        "Use a smaller batch, or split the tensor.",
    );
  }

  /**
   * Waits, by throwing, until the pool holds a buffer for each of the `owed` sizes, which are large. `acquire`
   * itself cannot wait, since it runs when the op has returned.
   */
  expect(owed: readonly number[]): void {
    for (const size of owed) this.checkFits(size);
    if (!attempt.canWait) return;
    const wanted = owed.reduce((bytes, size) => bytes + size, this.liveBytes);
    this.peakWantedBytes = Math.max(this.peakWantedBytes, wanted);
    const promised: number[] = [];
    for (const size of owed) {
      const found = this.classToReuse(classOf(size), promised);
      if (found < 0) throw new NeedsDevice(this.reserve(classOf(size)));
      promised[found] = (promised[found] ?? 0) + 1;
    }
  }

  /** Lowest id first: a loop then sees the same buffers each step, and its bind groups stay cached. */
  acquire(bytes: number): PooledBuffer {
    this.checkFits(bytes);
    const wanted = classOf(bytes);
    const found = this.idle[wanted].length > 0 ? wanted : this.classToReuse(wanted, []);
    if (found < 0) return this.lend(this.create(wanted));
    const buffer = this.idle[found].pop() as PooledBuffer;
    if (found >= FIRST_LARGE) this.reserved.delete(buffer);
    this.count--;
    this.bytes -= buffer.size;
    return this.lend(buffer);
  }

  /** A new buffer that the GPU has said exists, for values that have no other copy. Null if it has no room. */
  async acquireConfirmed(bytes: number): Promise<PooledBuffer | null> {
    const buffer = await this.createConfirmed(classOf(bytes));
    return buffer && this.lend(buffer);
  }

  /** How many of `bytes` the GPU has room for. WebGPU has no way to ask but to try. */
  async grantable(bytes: number): Promise<number> {
    const trials: Allocation[] = [];
    let granted = Math.min(this.bytes, bytes);
    while (granted < bytes) {
      const size = Math.min(bytes - granted, TRIAL_BYTES);
      this.device.pushErrorScope("out-of-memory");
      trials.push(new Allocation(this.device, this.sizeOf(classOf(size))));
      trials.at(-1)?.make();
      if (await this.device.popErrorScope()) break;
      granted += size;
    }
    for (const trial of trials) this.stream.destroy(trial);
    return granted;
  }

  release(buffer: PooledBuffer): void {
    this.liveBytes -= buffer.size;
    this.keep(buffer);
  }

  /** Releases a buffer whose like will not be wanted again. */
  discard(buffer: PooledBuffer): void {
    this.liveBytes -= buffer.size;
    this.stream.destroy(buffer);
  }

  empty(): void {
    this.evictDownTo(0);
    this.displaced.clear();
    this.peakLiveBytes = this.peakWantedBytes = this.liveBytes;
  }

  /** The least class within reach of `wanted` that has a buffer which is not `promised`, or -1. */
  private classToReuse(wanted: number, promised: readonly number[]): number {
    const reach = this.displaced.has(wanted) ? REACH.displaced : REACH.usual;
    const end = Math.min(wanted + reach + 1, wanted < FIRST_LARGE ? FIRST_LARGE : this.idle.length);
    for (let at = wanted; at < end; at++) if (this.idle[at].length > (promised[at] ?? 0)) return at;
    return -1;
  }

  private lend(buffer: PooledBuffer): PooledBuffer {
    this.liveBytes += buffer.size;
    if (this.liveBytes > this.peakLiveBytes) this.peakLiveBytes = this.liveBytes;
    return buffer;
  }

  private sizeOf(sizeClass: number): number {
    return Math.min(bytesOf(sizeClass), this.largestBuffer);
  }

  private create(sizeClass: number): Allocation {
    const buffer = new Allocation(this.device, this.sizeOf(sizeClass));
    const grows = this.liveBytes + this.bytes + buffer.size > this.peakLiveBytes;
    const replaced = grows && sizeClass >= FIRST_NOTICEABLE && this.replacedBy(sizeClass);
    // The stream may be behind, and should destroy the old buffer before the new one exists.
    if (replaced) {
      this.displaced.add(classOf(replaced.size));
      this.drop(replaced);
    } else buffer.make();
    this.peakReservedBytes = Math.max(this.peakReservedBytes, this.liveBytes + this.bytes + buffer.size);
    return buffer;
  }

  /**
   * The idle buffer that makes way for a new one: the next smaller, whose work the new one can do, or else a large
   * one that may be left over from making a model. Dropping just any would keep a loop from settling.
   */
  private replacedBy(sizeClass: number): PooledBuffer | undefined {
    const idleFrom = (first: number, end?: number): PooledBuffer[] =>
      this.idle
        .slice(Math.max(first, FIRST_NOTICEABLE), end)
        .flat()
        .filter((buffer) => !this.reserved.has(buffer));
    return (
      idleFrom(sizeClass - DOUBLING, sizeClass).at(-1) ??
      idleFrom(FIRST_LARGE).find(({ size }) => !this.displaced.has(classOf(size)))
    );
  }

  private async createConfirmed(sizeClass: number): Promise<PooledBuffer | null> {
    this.device.pushErrorScope("out-of-memory");
    const buffer = this.create(sizeClass);
    buffer.make();
    return (await this.device.popErrorScope()) ? null : buffer;
  }

  /** Puts a new buffer in the pool once the GPU has said that it exists. */
  private async reserve(sizeClass: number): Promise<void> {
    const buffer = await this.createConfirmed(sizeClass);
    if (!buffer) {
      throw new OutOfMemoryError(
        `GPU out of memory. Tried to allocate ${inMib(this.sizeOf(sizeClass))} with ${inMib(this.liveBytes)} held by ` +
          `tensors and ${inMib(this.bytes)} pooled. Use a smaller batch, or delete tensors that you no longer need.`,
      );
    }
    this.reserved.add(buffer);
    this.release(this.lend(buffer));
  }

  private keep(buffer: PooledBuffer): void {
    const peers = this.idle[classOf(buffer.size)];
    let at = peers.length;
    while (at > 0 && peers[at - 1].id < buffer.id) peers[at] = peers[--at];
    peers[at] = buffer;
    buffer.releasedAt = this.clock++;
    this.count++;
    this.bytes += buffer.size;
    if (this.bytes > this.bound) this.evictDownTo(0.9 * this.bound);
  }

  private evictDownTo(bytes: number): void {
    for (const oldest of this.idle.flat().sort((a, b) => a.releasedAt - b.releasedAt)) {
      if (this.bytes <= bytes) break;
      this.drop(oldest);
    }
  }

  private drop(buffer: PooledBuffer): void {
    const peers = this.idle[classOf(buffer.size)];
    peers.splice(peers.indexOf(buffer), 1);
    this.stream.destroy(buffer);
    this.count--;
    this.bytes -= buffer.size;
  }
}
