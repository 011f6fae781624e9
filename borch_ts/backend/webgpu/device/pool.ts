/** Keeps released GPU buffers for reuse, since creating one costs far more than a dispatch. */

import { OutOfMemoryError } from "../../../errors";
import { attempt, NeedsDevice } from "../../waiting";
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

const MIB = 2 ** 20;
const SMALLEST_BOUND = 256 * MIB;

/** From this size on, the GPU confirms an allocation before a kernel uses it. */
export const isLarge = (bytes: number): boolean => bytes > 60 * MIB;

const inMib = (bytes: number): string => `${(bytes / MIB).toFixed(1)} MiB`;

/** Powers of two up to 1 MiB, then eight sizes to each doubling. */
function sizeClass(bytes: number): number {
  if (bytes <= MIB) return 1 << (32 - Math.clz32(Math.max(bytes, 256) - 1));
  const step = 2 ** (Math.floor(Math.log2(bytes)) - 3);
  return Math.ceil(bytes / step) * step;
}

export class Pool {
  count = 0;
  bytes = 0;
  liveBytes = 0;
  /** The most that live and pooled buffers together have taken. */
  peakReservedBytes = 0;
  private peakLiveBytes = 0;
  /** By size, each list in falling order of id. */
  private readonly idle = new Map<number, PooledBuffer[]>();
  private readonly largestBuffer: number;
  private created = 0;
  private clock = 0;

  constructor(
    private readonly device: GPUDevice,
    private readonly stream: Stream,
  ) {
    const { maxBufferSize, maxStorageBufferBindingSize } = device.limits;
    // Kernels count elements in 32-bit signed integers.
    this.largestBuffer = Math.min(maxBufferSize, maxStorageBufferBindingSize, 2 ** 32 - MIB);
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
   * Waits, by throwing, until the pool holds a large buffer for each of the `owed` sizes that is like `bytes`.
   * `acquire` itself cannot wait, since it runs when the op has returned.
   */
  expect(bytes: number, owed: readonly number[]): void {
    this.checkFits(bytes);
    if (!isLarge(bytes) || !attempt.canWait) return;
    const size = this.sizeFor(bytes);
    const wanted = owed.filter((other) => this.sizeFor(other) === size).length;
    if ((this.idle.get(size)?.length ?? 0) < wanted) throw new NeedsDevice(this.reserve(size));
  }

  private sizeFor(bytes: number): number {
    return Math.min(sizeClass(bytes), this.largestBuffer);
  }

  /** Lowest id first: a loop then sees the same buffers each step, and its bind groups stay cached. */
  acquire(bytes: number): PooledBuffer {
    this.checkFits(bytes);
    const size = this.sizeFor(bytes);
    let buffer = this.idle.get(size)?.pop();
    if (buffer) {
      this.count--;
      this.bytes -= size;
    } else {
      buffer = this.create(size);
    }
    this.liveBytes += size;
    if (this.liveBytes > this.peakLiveBytes) this.peakLiveBytes = this.liveBytes;
    return buffer;
  }

  release(buffer: PooledBuffer): void {
    this.liveBytes -= buffer.size;
    this.keep(buffer);
  }

  empty(): void {
    this.evictDownTo(0);
    this.peakLiveBytes = this.liveBytes;
  }

  private create(size: number): PooledBuffer {
    const usage = GPUBufferUsage.STORAGE | GPUBufferUsage.COPY_SRC | GPUBufferUsage.COPY_DST;
    this.peakReservedBytes = Math.max(this.peakReservedBytes, this.liveBytes + this.bytes + size);
    return {
      id: this.created++,
      offset: 0,
      size,
      buffer: this.device.createBuffer({ size, usage }),
      batch: -1,
      releasedAt: 0,
    };
  }

  /** Puts a new buffer in the pool once the GPU has said that it exists. */
  private async reserve(size: number): Promise<void> {
    this.device.pushErrorScope("out-of-memory");
    const buffer = this.create(size);
    if (await this.device.popErrorScope()) {
      throw new OutOfMemoryError(
        `GPU out of memory. Tried to allocate ${inMib(size)} with ${inMib(this.liveBytes)} held by tensors ` +
          `and ${inMib(this.bytes)} pooled. Use a smaller batch, or delete tensors that you no longer need.`,
      );
    }
    this.peakLiveBytes = Math.max(this.peakLiveBytes, this.liveBytes + size);
    this.keep(buffer);
  }

  private keep(buffer: PooledBuffer): void {
    const peers = this.idle.get(buffer.size) ?? [];
    if (peers.length === 0) this.idle.set(buffer.size, peers);
    let at = peers.length;
    while (at > 0 && peers[at - 1].id < buffer.id) peers[at] = peers[--at];
    peers[at] = buffer;
    buffer.releasedAt = this.clock++;
    this.count++;
    this.bytes += buffer.size;
    if (this.bytes > this.bound) this.evictDownTo(0.9 * this.bound);
  }

  private evictDownTo(bytes: number): void {
    for (const oldest of [...this.idle.values()].flat().sort((a, b) => a.releasedAt - b.releasedAt)) {
      if (this.bytes <= bytes) break;
      const peers = this.idle.get(oldest.size) ?? [];
      peers.splice(peers.indexOf(oldest), 1);
      this.stream.destroy(oldest);
      this.count--;
      this.bytes -= oldest.size;
    }
  }
}
