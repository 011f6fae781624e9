/** A counted run of elements, with a copy on the CPU, on the GPU, or on both. */

import { DTYPES, type DType, type HostArray } from "../dtype";
import { hostRefused } from "../errors";
import { flush } from "../schedule/queue";
import { type Geometry, span } from "../shape";
import { spoil, trace } from "../trace";
import { allocateArray, freeArray } from "./cpu/heap";
import { NeedsRead } from "./waiting";
import { activeGpu } from "./webgpu/device/gpu";
import type { PooledBuffer } from "./webgpu/device/pool";
import {
  copyOut,
  fromGpuForm,
  gpuBytesOf,
  gpuElementBytes,
  inWholeWords,
  toGpuForm,
} from "./webgpu/elements";
import type { Seat } from "./webgpu/slabs";
import { rangeFor } from "./webgpu/steering";

/** What a kernel sees of a tensor. */
export interface Strided extends Geometry {
  readonly storage: Storage;
  readonly dtype: DType;
}

/** Memory that someone else owns and may write at any time, such as a NumPy array's. */
export interface Pin {
  /** Asked for on every use, because growing the WebAssembly heap detaches old views. Only `part` need be right. */
  view(part?: Geometry): HostArray;
  willWrite?(part?: Geometry): void;
  /** Set once nobody else can reach the memory. */
  readonly isAlone?: boolean;
  /** Released when the storage no longer uses the memory. */
  readonly owner: { release(): void };
}

export const usage = { tensors: 0, bytes: 0, peakBytes: 0 };

export class Storage {
  readonly bytes: number;
  refs = 0;
  /** Counts in-place writes, for autograd. */
  writes = 0;
  pin: Pin | null = null;
  /** How many other storages show these elements. */
  aliases = 0;
  /** Whether `conj()` made it, which PyTorch would have done lazily. */
  isConjugate = false;
  /** Until the first write neither copy is valid, and either may be made without a transfer. */
  hostValid = false;
  gpuValid = false;
  /** Its place in the schedule's window, or -1. The GPU copy outlives the last reference until it has left. */
  place = -1;
  /** The GPU copy's memory, which is a slab's if it has a `seat`. */
  range: PooledBuffer | null = null;
  seat: Seat | null = null;
  /** How many buffers of its size the backward pass had taken before its own, or -1. */
  turn = -1;
  private pinIsIdle = false;
  private array: HostArray | null = null;
  /** Counts every write to the GPU copy, so that a read that was overtaken is not trusted. */
  private gpuWrites = 0;

  constructor(
    readonly dtype: DType,
    readonly length: number,
  ) {
    this.bytes = length * DTYPES[dtype].bytes;
    trace.current?.madeStorage(this);
  }

  static of(dtype: DType, array: HostArray): Storage {
    const storage = new Storage(dtype, array.length);
    storage.array = array;
    storage.hostValid = true;
    return storage;
  }

  get gpuBytes(): number {
    return gpuBytesOf(this.dtype, this.length);
  }

  /** Whether it has no elements anywhere. See `meta.ts`. */
  get isMeta(): boolean {
    return false;
  }

  get hasBuffer(): boolean {
    return this.range !== null;
  }

  get onlyOnGpu(): boolean {
    return this.gpuValid && !this.hostValid;
  }

  /** Whether the elements may change unseen, so that a GPU copy lasts for one kernel. */
  get isLent(): boolean {
    this.review();
    return this.pin !== null && !this.pinIsIdle;
  }

  /** Whether others look at the CPU copy, so that writes have to go there. */
  get isShared(): boolean {
    return this.isLent || this.aliases > 0;
  }

  /** Becomes an ordinary storage if whoever it shared its elements with is gone. */
  review(): void {
    if (this.pin?.isAlone) this.unpin();
  }

  retain(): this {
    if (this.refs++ === 0) {
      usage.tensors++;
      usage.bytes += this.bytes;
      if (usage.bytes > usage.peakBytes) usage.peakBytes = usage.bytes;
    }
    return this;
  }

  release(): void {
    if (--this.refs > 0) return;
    usage.tensors--;
    usage.bytes -= this.bytes;
    if (this.place < 0) this.dropGpuCopy();
    this.dropPin();
    this.dropHostCopy();
    this.hostValid = false;
  }

  /** The CPU copy, to read `part` or all of. */
  host(part?: Geometry): HostArray {
    spoil();
    this.review();
    if (this.pin) return this.pin.view(part);
    if (this.onlyOnGpu) throw new NeedsRead(this);
    this.array ??= this.allocateHost();
    return this.array;
  }

  hostForWrite(part?: Geometry): HostArray {
    const array = this.host(part);
    this.pin?.willWrite?.(part);
    this.hostValid = true;
    this.gpuValid = false;
    return array;
  }

  /** Uploads what a kernel needs in order to read or write `part`. */
  gpu(part: Geometry, written: boolean): void {
    if (this.gpuValid || !this.hostValid) return;
    const { stream } = activeGpu();
    const count = span(part.shape, part.strides);
    // An idle pin is likely to be lent again, which would waste a whole upload.
    const onlyPart = this.isLent || (this.pin !== null && !written && 2 * count < this.length);
    const { dtype, length } = this;
    const run = onlyPart ? inWholeWords(dtype, part.offset, count) : { first: 0, count: length };
    const end = Math.min(run.first + run.count, length);
    const host = this.host(
      onlyPart ? { shape: [end - run.first], strides: [1], offset: run.first } : undefined,
    );
    const words = toGpuForm(host.subarray(run.first, end), dtype);
    stream.upload(this.buffer(), run.first * gpuElementBytes(dtype), words);
    this.gpuValid = !onlyPart;
  }

  /** The GPU copy's memory. It is taken only when a kernel runs, so a value that fuses away never has any. */
  buffer(): PooledBuffer {
    this.range ??= rangeFor(this);
    return this.range;
  }

  leaveQueue(): void {
    this.place = -1;
    if (this.refs === 0) this.dropGpuCopy();
  }

  /** Called once a kernel that writes the GPU copy is queued. */
  wroteOnGpu(): void {
    this.gpuWrites++;
    this.gpuValid = true;
    this.hostValid = false;
    this.dropHostCopy();
    this.dropPin();
  }

  /** Makes the CPU copy valid. */
  async download(): Promise<void> {
    if (!this.onlyOnGpu) return;
    const writes = this.gpuWrites;
    this.retain();
    try {
      flush();
      const whole = { source: this.buffer(), start: 0, bytes: this.gpuBytes };
      const bytes = await activeGpu().stream.read(whole, (mapped) => copyOut(mapped, whole.bytes));
      if (this.gpuWrites !== writes) return await this.download();
      if (this.hostValid) return;
      this.array = fromGpuForm(bytes, this.dtype, 0, this.length);
      this.hostValid = true;
    } finally {
      this.release();
    }
  }

  /** Lends `use` some elements of the GPU copy. The CPU copy stays as it is. */
  peek(first: number, count: number, use: (elements: HostArray) => void): Promise<void> {
    const [run, size] = [inWholeWords(this.dtype, first, count), gpuElementBytes(this.dtype)];
    flush();
    const region = { source: this.buffer(), start: run.first * size, bytes: run.count * size };
    return activeGpu().stream.read(region, (words) =>
      use(fromGpuForm(words, this.dtype, first - run.first, count)),
    );
  }

  /** Moves the elements into `pin`'s memory, which stays their home until `unpin`. */
  moveTo(pin: Pin): void {
    pin.view().set(this.host() as never);
    this.adopt(pin);
  }

  /** Takes the elements to be whatever `pin`'s memory holds. */
  adopt(pin: Pin): void {
    this.pin = pin;
    this.pinIsIdle = false;
    this.dropHostCopy();
    this.hostValid = true;
    this.gpuValid = false;
  }

  unpin(): void {
    if (!this.pin) return;
    this.array = this.pin.view().slice();
    this.dropPin();
  }

  /** Goes on using the pin's memory as if it were its own. */
  leavePinIdle(): void {
    this.pinIsIdle = true;
  }

  private dropPin(): void {
    this.pin?.owner.release();
    this.pin = null;
  }

  private dropHostCopy(): void {
    freeArray(this.array);
    this.array = null;
  }

  private dropGpuCopy(): void {
    if (this.seat) this.seat.vacate();
    else if (this.range) activeGpu().pool.release(this.range);
    this.range = this.seat = null;
    this.gpuValid = false;
  }

  private allocateHost(): HostArray {
    try {
      return allocateArray(this.dtype, this.length);
    } catch {
      throw hostRefused(this.bytes);
    }
  }
}
