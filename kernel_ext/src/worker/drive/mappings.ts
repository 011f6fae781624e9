/**
 * `mmap` for every folder. WebAssembly has no pages to share, so a mapping is a copy, and this keeps it in step with
 * its file. Emscripten's own writes back through a descriptor that may be closed by then, or be another file's.
 */

import type { Calls } from "./calls";
import {
  type Allocation,
  bytesIn,
  type Emscripten,
  errnoError,
  errnoOf,
  type FsNode,
  O_ACCMODE,
  O_RDWR,
  O_WRONLY,
  type Stream,
} from "./emscripten";

const [PROT_WRITE, MAP_PRIVATE] = [2, 2];
/** Changes are looked for, and written, in blocks of this size. */
const BLOCK = 64 * 1024;
const PULLED_AT_A_TIME = 32 * BLOCK;

interface Mapping {
  /** A stream of its own, with no descriptor. */
  stream: Stream;
  address: number;
  position: number;
  length: number;
  /** For one that may be written: the file's bytes as last seen, against which its changes show. */
  seen?: Uint8Array;
  /** The file's time when it was last seen. */
  modified: number;
}

/**
 * SQLite's WAL mode counts on a mapping that processes see at once, which kernels cannot have. So one kernel at a
 * time may lock that file, and keeps the mapping to itself. SQLite fills it anew for the next.
 */
export const isSharedMemory = ({ node }: Stream): boolean => node.name.endsWith("-shm");

/** Both begin on a multiple of four. */
function areEqual(first: Uint8Array, second: Uint8Array): boolean {
  const [a, b] = [first, second].map(
    ({ buffer, byteOffset, length }) => new Int32Array(buffer, byteOffset, length >> 2),
  );
  for (let i = 0; i < a.length; i++) if (a[i] !== b[i]) return false;
  for (let i = a.length * 4; i < first.length; i++) if (first[i] !== second[i]) return false;
  return true;
}

export class Mappings {
  private readonly shared = new Map<number, Mapping>();
  private readonly stock;

  constructor(
    private readonly module: Emscripten,
    private readonly calls: Calls,
  ) {
    const { FS } = module;
    const stock = { ...FS };
    this.stock = stock;
    FS.mmap = (stream, ...rest) =>
      FS.isFile(stream.node.mode) ? this.map(stream, ...rest) : stock.mmap(stream, ...rest);
    FS.read = (stream, buffer, offset, length, position) => {
      for (const mapping of this.of(stream.node)) this.push(mapping, position ?? stream.position, length);
      return stock.read(stream, buffer, offset, length, position);
    };
    FS.write = (stream, buffer, offset, length, position, ...rest) => {
      const mappings = this.of(stream.node);
      for (const mapping of mappings) this.push(mapping, position ?? stream.position, length);
      const count = stock.write(stream, buffer, offset, length, position, ...rest);
      this.spread(mappings, bytesIn(buffer, offset, count), position ?? stream.position - count);
      return count;
    };
    FS.doTruncate = (stream, node, length) => {
      for (const mapping of this.of(node)) this.push(mapping, mapping.position, mapping.length);
      stock.doTruncate(stream, node, length);
    };
  }

  /** Writes what the mappings have changed, and brings in what others have. */
  syncAll(): void {
    for (const mapping of this.calls.once(() => [...this.shared.values()])) this.sync(mapping);
  }

  /** As the system call, which gives an errno as a negative number. */
  msync(address: number, isLast: boolean): number {
    const mapping = this.shared.get(address);
    if (!mapping) return 0;
    let result = 0;
    try {
      if (!isLast || (mapping.seen && this.calls.canWait)) this.sync(mapping);
      else this.push(mapping, mapping.position, mapping.length);
    } catch (error) {
      result = -(errnoOf(error) ?? this.module.ERRNO_CODES.EIO);
    }
    if (isLast && !this.calls.isGivingUp) {
      this.shared.delete(address);
      mapping.stream.stream_ops.close?.(mapping.stream);
    }
    return result;
  }

  private of(node: FsNode): Mapping[] {
    if (this.shared.size === 0) return [];
    return [...this.shared.values()].filter(
      ({ stream }) => stream.node.id === node.id && stream.node.mount === node.mount,
    );
  }

  private modifiedOf({ node }: Stream): number {
    return (node.node_ops as { getattr(node: FsNode): { mtime: Date } }).getattr(node).mtime.getTime();
  }

  private memoryOf({ address, length }: Mapping): Uint8Array {
    return bytesIn(this.module.HEAPU8, address, length);
  }

  private map(
    stream: Stream,
    length: number,
    position: number,
    protection: number,
    flags: number,
  ): Allocation {
    const isShared = (flags & MAP_PRIVATE) === 0 && !isSharedMemory(stream);
    const writes = isShared && (protection & PROT_WRITE) !== 0;
    const access = stream.flags & O_ACCMODE;
    if (access === O_WRONLY || (writes && access !== O_RDWR)) throw errnoError(this.module, "EACCES");
    if (length === 0) throw errnoError(this.module, "EINVAL");
    const modified = this.modifiedOf(stream);
    const address = this.calls.once(() => this.module.mmapAlloc(length) >>> 0);
    if (address === 0) throw errnoError(this.module, "ENOMEM");
    try {
      this.module.FS.read(stream, this.module.HEAPU8, address, length, position);
      if (!isShared) return { ptr: address, allocated: true };
      const own = Object.assign(new this.module.FS.FSStream(), stream, {
        shared: { flags: O_RDWR, position: 0 },
      });
      const mapping: Mapping = { stream: own, address, position, length, modified };
      if (writes) mapping.seen = this.memoryOf(mapping).slice();
      own.stream_ops.dup?.(own);
      this.shared.set(address, mapping);
      return { ptr: address, allocated: true };
    } catch (error) {
      if (!this.calls.isGivingUp) this.module._free(address);
      throw errnoOf(error) === undefined ? errnoError(this.module, "ENOMEM") : error;
    }
  }

  private sync(mapping: Mapping): void {
    const modified = this.modifiedOf(mapping.stream);
    if (this.calls.once(() => modified !== mapping.modified)) this.pull(mapping);
    this.push(mapping, mapping.position, mapping.length);
    const afterwards = this.modifiedOf(mapping.stream);
    this.calls.once(() => Object.assign(mapping, { modified: afterwards }));
  }

  private pull(mapping: Mapping): void {
    const scratch = this.calls.once(() => new Uint8Array(Math.min(mapping.length, PULLED_AT_A_TIME)));
    for (let start = 0; start < mapping.length; start += PULLED_AT_A_TIME) {
      const [position, length] = [
        mapping.position + start,
        Math.min(mapping.length - start, PULLED_AT_A_TIME),
      ];
      const count = this.stock.read(mapping.stream, scratch, 0, length, position);
      this.spread([mapping], scratch.subarray(0, count), position);
    }
  }

  /** Writes the mapping's changes to the file, as far as they touch the given range of it. */
  private push(mapping: Mapping, position: number, length: number): void {
    if (!mapping.seen) return;
    const from = position - mapping.position;
    for (const [start, stop] of this.calls.once(() => this.changedRuns(mapping, from, from + length))) {
      const [address, at] = [mapping.address + start, mapping.position + start];
      this.stock.write(mapping.stream, this.module.HEAPU8, address, stop - start, at);
      const bytes = this.memoryOf(mapping).subarray(start, stop);
      this.calls.once(() => mapping.seen?.set(bytes, start));
      const others = this.of(mapping.stream.node).filter((other) => other !== mapping);
      this.spread(others, bytes, at);
    }
  }

  private changedRuns(mapping: Mapping, from: number, to: number): [number, number][] {
    const [memory, seen, runs] = [
      this.memoryOf(mapping),
      mapping.seen as Uint8Array,
      [] as [number, number][],
    ];
    for (
      let start = Math.max(from - (from % BLOCK), 0);
      start < Math.min(to, mapping.length);
      start += BLOCK
    ) {
      const stop = Math.min(start + BLOCK, mapping.length);
      if (areEqual(memory.subarray(start, stop), seen.subarray(start, stop))) continue;
      const last = runs.at(-1);
      if (last?.[1] === start) last[1] = stop;
      else runs.push([start, stop]);
    }
    return runs;
  }

  /** Shows the mappings that their file has `bytes` at `position`. Their own changes to other bytes stay. */
  private spread(mappings: Mapping[], bytes: Uint8Array, position: number): void {
    for (const mapping of mappings) {
      const offset = position - mapping.position;
      const [start, stop] = [Math.max(offset, 0), Math.min(offset + bytes.length, mapping.length)];
      const [memory, { seen }] = [this.memoryOf(mapping), mapping];
      this.calls.once(() => {
        if (!seen && start < stop) memory.set(bytes.subarray(start - offset, stop - offset), start);
        for (let i = start; seen && i < stop; i++)
          if (seen[i] !== bytes[i - offset]) memory[i] = seen[i] = bytes[i - offset];
      });
    }
  }
}
