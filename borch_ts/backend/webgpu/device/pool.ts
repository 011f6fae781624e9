/** Keeps released GPU buffers for reuse, since creating one costs far more than a dispatch. */

import { OutOfMemoryError } from "../../../errors";
import { attempt, NeedsDevice } from "../../waiting";
import { bytesOf, classOf, DOUBLING } from "./sizes";
import type { Stream } from "./stream";

export interface PooledBuffer {
  readonly id: number;
  /** The bytes of `buffer` that are this one's. The offset is a multiple of 256. */
  readonly offset: number;
  readonly size: number;
  readonly buffer: GPUBuffer;
  /** The last batch of the stream that used it. */
  batch: number;
  releasedAt: number;
}

/** A range of another buffer. An upload to either has to come after the kernels that use the other. */
class Part implements PooledBuffer {
  readonly buffer: GPUBuffer;
  releasedAt = 0;

  constructor(
    readonly id: number,
    readonly offset: number,
    readonly size: number,
    private readonly whole: PooledBuffer,
  ) {
    this.buffer = whole.buffer;
  }

  get batch(): number {
    return this.whole.batch;
  }

  set batch(batch: number) {
    this.whole.batch = batch;
  }
}

const MIB = 2 ** 20;
const SMALLEST_BOUND = 256 * MIB;
/** Past this multiple of the peak of live memory, a new buffer takes the place of idle ones. */
const SLACK = 1.05;
/** A smaller buffer is not worth dropping another for, nor worth dropping. */
const NOTICEABLE = MIB / 4;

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
  /** By class of size, each list in falling order of id. */
  private readonly idle: PooledBuffer[][];
  /** By class, how many buffers have made way for others. */
  private readonly displaced: Int32Array;
  private readonly largestBuffer: number;
  private readonly firstLargeClass = classOf(60 * MIB) + 1;
  private created = 0;
  private clock = 0;

  constructor(
    private readonly device: GPUDevice,
    private readonly stream: Stream,
  ) {
    const { maxBufferSize, maxStorageBufferBindingSize } = device.limits;
    // Kernels count elements in 32-bit signed integers.
    this.largestBuffer = Math.min(maxBufferSize, maxStorageBufferBindingSize, 2 ** 32 - MIB);
    this.idle = Array.from({ length: classOf(this.largestBuffer) + DOUBLING }, () => []);
    this.displaced = new Int32Array(this.idle.length);
  }

  /** A training step releases about what it held at its peak, and the next step wants it back. */
  get bound(): number {
    return Math.max(SMALLEST_BOUND, 1.5 * this.peakLiveBytes);
  }

  checkFits(bytes: number): void {
    if (bytes <= this.largestBuffer) return;
    throw new OutOfMemoryError(
      `Tried to allocate ${inMib(bytes)} for one tensor, but this GPU's limit is ${inMib(this.largestBuffer)}. ` +
        "Use a smaller batch, or split the tensor.",
    );
  }

  /**
   * Waits, by throwing, until the pool holds a buffer for each large one of the `owed` sizes, of which `bytes` is
   * the last. `acquire` itself cannot wait, since it runs when the op has returned.
   */
  expect(bytes: number, owed: readonly number[]): void {
    this.checkFits(bytes);
    if (!isLarge(bytes) || !attempt.canWait) return;
    const promised: number[] = [];
    for (const size of owed) {
      if (!isLarge(size)) continue;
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
    this.count--;
    this.bytes -= buffer.size;
    return this.lend(buffer);
  }

  /** A new buffer that the GPU has said exists, for values that have no other copy. Null if it has no room. */
  async acquireConfirmed(bytes: number): Promise<PooledBuffer | null> {
    const buffer = await this.createConfirmed(classOf(bytes));
    return buffer && this.lend(buffer);
  }

  /** It is `whole` that is released, and not its parts. */
  partOf(whole: PooledBuffer, offset: number, size: number): PooledBuffer {
    return new Part(this.created++, offset, size, whole);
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
    this.dropOldest(this.idle.flat(), this.bytes);
    this.displaced.fill(0);
    this.peakLiveBytes = this.liveBytes;
  }

  /** The least class, short of twice the size `wanted`, with a buffer that is not `promised`; or -1. */
  private classToReuse(wanted: number, promised: readonly number[]): number {
    const end = Math.min(wanted + DOUBLING, wanted < this.firstLargeClass ? this.firstLargeClass : Infinity);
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

  private create(sizeClass: number): PooledBuffer {
    const size = this.sizeOf(sizeClass);
    const usage = GPUBufferUsage.STORAGE | GPUBufferUsage.COPY_SRC | GPUBufferUsage.COPY_DST;
    // A size that made way and is back belongs to a loop, which would never settle if it displaced another.
    if (this.displaced[sizeClass] > 0) this.displaced[sizeClass]--;
    else this.makeWayFor(size);
    this.peakReservedBytes = Math.max(this.peakReservedBytes, this.liveBytes + this.bytes + size);
    const buffer = this.device.createBuffer({ size, usage });
    return { id: this.created++, offset: 0, size, buffer, batch: -1, releasedAt: 0 };
  }

  private makeWayFor(size: number): void {
    const needed = this.liveBytes + size;
    const excess = needed + this.bytes - SLACK * Math.max(this.peakLiveBytes, needed);
    // While the stream is behind, a buffer outlives its dropping.
    if (size < NOTICEABLE || excess <= 0 || this.stream.isBehind) return;
    // One that no kernel has used yet was reserved for a kernel that is waiting.
    const candidates = this.idle
      .slice(classOf(NOTICEABLE))
      .flat()
      .filter(({ batch }) => batch >= 0);
    for (const dropped of this.dropOldest(candidates, Math.min(excess, size)))
      this.displaced[classOf(dropped.size)]++;
  }

  private async createConfirmed(sizeClass: number): Promise<PooledBuffer | null> {
    this.device.pushErrorScope("out-of-memory");
    const buffer = this.create(sizeClass);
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
    if (this.bytes > this.bound) this.dropOldest(this.idle.flat(), this.bytes - 0.9 * this.bound);
  }

  /** Destroys idle `candidates` until `bytes` are gone, and returns them. */
  private dropOldest(candidates: PooledBuffer[], bytes: number): PooledBuffer[] {
    const [target, dropped] = [this.bytes - bytes, [] as PooledBuffer[]];
    for (const oldest of candidates.sort((a, b) => a.releasedAt - b.releasedAt)) {
      if (this.bytes <= target) break;
      const peers = this.idle[classOf(oldest.size)];
      peers.splice(peers.indexOf(oldest), 1);
      this.stream.destroy(oldest);
      this.count--;
      this.bytes -= oldest.size;
      dropped.push(oldest);
    }
    return dropped;
  }
}
