/**
 * WebAssembly memory for the CPU's arrays, so that SIMD kernels work on them where they lie, and so that a
 * training step reuses the pages of the last one. A heap never grows, since that would detach its views.
 */

import { DTYPES, type DType, type HostArray } from "../../dtype";
import { OutOfMemoryError } from "../../errors";
import { product } from "../../shape";
import { placement } from "../placement";
import type { Strided } from "../storage";

const PAGE_BYTES = 65_536;
const LINE_BYTES = 64;
/** The system backs only the pages that have been written. */
const HOME_BYTES = 2 ** 30;
/** A heap gives no page back, so it takes no array the size of a data set. */
const AT_HOME = { leastBytes: 256, mostBytes: 2 ** 27 };
/** Kernels do signed arithmetic on addresses. */
const MOST_BYTES = 2 ** 31 - PAGE_BYTES;
const SPARE = { leastBytes: 2 ** 21, mostBytesKept: 2 ** 26 };
/** Dropping half of a list of samples leaves thousands of gaps. Only so many at each end are looked at. */
const GAPS_TRIED = 128;

export type Routine = (...integers: number[]) => void;

export const wholeLines = (bytes: number): number => Math.ceil(bytes / LINE_BYTES) * LINE_BYTES;

export class Heap {
  readonly buffer: ArrayBuffer;
  readonly words: Int32Array;
  readonly floats: Float32Array;
  private readonly memory: WebAssembly.Memory;
  private readonly routines = new Map<WebAssembly.Module, Routine>();
  /** In order of address. Taking the first that fits keeps the written pages few. */
  private readonly gaps: { start: number; end: number }[];

  constructor(bytes: number) {
    const pages = Math.ceil(bytes / PAGE_BYTES);
    this.memory = new WebAssembly.Memory({ initial: pages, maximum: pages });
    this.buffer = this.memory.buffer;
    this.words = new Int32Array(this.buffer);
    this.floats = new Float32Array(this.buffer);
    this.gaps = [{ start: 0, end: this.buffer.byteLength }];
  }

  /** Null if it finds no room. */
  take(bytes: number): number | null {
    const size = wholeLines(bytes);
    const { gaps } = this;
    for (let index = 0; index < gaps.length; index++) {
      if (index === GAPS_TRIED) index = Math.max(index, gaps.length - GAPS_TRIED);
      const gap = gaps[index];
      if (gap.end - gap.start < size) continue;
      gap.start += size;
      if (gap.start === gap.end) gaps.splice(index, 1);
      return gap.start - size;
    }
    return null;
  }

  giveBack(start: number, bytes: number): void {
    const { gaps } = this;
    const gap = { start, end: start + wholeLines(bytes) };
    const index = this.firstGapReaching(start);
    if (gaps[index]?.end === start) gap.start = gaps.splice(index, 1)[0].start;
    if (gaps[index]?.start === gap.end) gaps[index].start = gap.start;
    else gaps.splice(index, 0, gap);
  }

  private firstGapReaching(address: number): number {
    let [low, high] = [0, this.gaps.length];
    while (low < high) {
      const middle = (low + high) >> 1;
      if (this.gaps[middle].end < address) low = middle + 1;
      else high = middle;
    }
    return low;
  }

  routine(module: WebAssembly.Module): Routine {
    let routine = this.routines.get(module);
    if (!routine) {
      routine = new WebAssembly.Instance(module, { host: { memory: this.memory } }).exports.run as Routine;
      this.routines.set(module, routine);
    }
    return routine;
  }
}

function heapIfGranted(bytes: number): Heap | null {
  try {
    return bytes <= MOST_BYTES ? new Heap(bytes) : null;
  } catch {
    return null;
  }
}

/** Made only where there is no GPU to use. Null if the browser refused it. */
let home: Heap | null | undefined;
/** For kernels whose operands cannot all be brought home. */
let spare: Heap | null = null;
const residents = new Map<number, HostArray>();
let clears = true;

/** Zeros, but for `toOverwrite`. */
export function allocateArray(dtype: DType, length: number): HostArray {
  const type = DTYPES[dtype].array;
  const bytes = length * type.BYTES_PER_ELEMENT;
  if (placement.mode !== "cpu" || bytes < AT_HOME.leastBytes || bytes > AT_HOME.mostBytes)
    return new type(length);
  if (home === undefined) home = heapIfGranted(HOME_BYTES);
  const address = home?.take(bytes) ?? null;
  if (!home || address === null) return new type(length);
  if (clears) home.words.fill(0, address / 4, (address + wholeLines(bytes)) / 4);
  const array = new type(home.buffer, address, length);
  residents.set(address, array);
  return array;
}

/** Any array may be passed. One that `allocateArray` gave must not be used again. */
export function freeArray(array: HostArray | null): void {
  if (!array || residents.get(array.byteOffset) !== array) return;
  residents.delete(array.byteOffset);
  home?.giveBack(array.byteOffset, array.byteLength);
}

/** The array of `target`, every element of which the caller is about to write. */
export function toOverwrite(target: Strided): HostArray {
  clears = product(target.shape) !== target.storage.length;
  try {
    return target.storage.host(target);
  } finally {
    clears = true;
  }
}

/** The elements of `array` from `first` up to `end`, which a kernel reads and perhaps writes. */
export interface Part {
  array: HostArray;
  first: number;
  end: number;
  written: boolean;
}

/** One for each array, so that no copy that is taken back overwrites what another has gained. */
function joined(parts: Part[]): Part[] {
  const all: Part[] = [];
  for (const part of parts) {
    const same = all.find(({ array }) => array === part.array);
    if (!same) all.push({ ...part });
    else {
      same.first = Math.min(same.first, part.first);
      same.end = Math.max(same.end, part.end);
      same.written ||= part.written;
    }
  }
  return all;
}

const bytesOf = ({ array, first, end }: Part): Uint8Array =>
  new Uint8Array(
    array.buffer,
    array.byteOffset + first * array.BYTES_PER_ELEMENT,
    (end - first) * array.BYTES_PER_ELEMENT,
  );

const roomFor = (parts: Part[]): number =>
  parts.reduce((all, { array, first, end }) => all + wholeLines((end - first) * array.BYTES_PER_ELEMENT), 0);

const awayFrom = (heap: Heap | null | undefined, parts: Part[]): Part[] =>
  joined(parts.filter(({ array }) => array.buffer !== heap?.buffer));

/** How much `inHeap` would have to copy in. */
export const bytesAway = (parts: Part[]): number => roomFor(awayFrom(home, parts));

/** `origins` has, for each part, the address at which its array would begin. */
export type HeapKernel = (heap: Heap, origins: number[], scratch: number) => void;

function runIfRoom(heap: Heap, parts: Part[], scratchBytes: number, kernel: HeapKernel): boolean {
  const visitors = awayFrom(heap, parts);
  const bytes = wholeLines(scratchBytes) + roomFor(visitors);
  const scratch = bytes <= AT_HOME.mostBytes || heap !== home ? heap.take(bytes) : null;
  if (scratch === null) return false;
  try {
    let next = scratch + wholeLines(scratchBytes);
    const copies = visitors.map((visitor) => {
      const original = bytesOf(visitor);
      const copy = new Uint8Array(heap.buffer, next, original.length);
      copy.set(original);
      next += wholeLines(copy.length);
      return copy;
    });
    const origins = parts.map(({ array }) => {
      const i = visitors.findIndex((visitor) => visitor.array === array);
      return i < 0 ? array.byteOffset : copies[i].byteOffset - visitors[i].first * array.BYTES_PER_ELEMENT;
    });
    kernel(heap, origins, scratch);
    for (const [i, visitor] of visitors.entries()) if (visitor.written) bytesOf(visitor).set(copies[i]);
    return true;
  } finally {
    heap.giveBack(scratch, bytes);
  }
}

/** Runs `kernel` with all `parts` in one heap. Those that live elsewhere are copied in, and back if written. */
export function inHeap(parts: Part[], scratchBytes: number, kernel: HeapKernel): void {
  if (home && runIfRoom(home, parts, scratchBytes, kernel)) return;
  if (spare && runIfRoom(spare, parts, scratchBytes, kernel)) return;
  const bytes = wholeLines(scratchBytes) + roomFor(joined(parts));
  const isKept = bytes <= SPARE.mostBytesKept;
  const heap = heapIfGranted(isKept ? Math.max(2 ** Math.ceil(Math.log2(bytes)), SPARE.leastBytes) : bytes);
  if (!heap) throw new OutOfMemoryError(`Out of memory: the browser refused ${bytes} bytes to a CPU kernel.`);
  if (isKept) spare = heap;
  runIfRoom(heap, parts, scratchBytes, kernel);
}
