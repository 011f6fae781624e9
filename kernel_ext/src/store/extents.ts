/** A file's bytes by range, within one transaction. Extents never overlap, and are keyed by where they end. */

import { type Bytes, type Extent, type Id, type Transaction, unawaited } from "./schema";

/** The least that a read can load. */
const LONGEST = 256 * 1024;
/** Small appends share an extent of up to this size, so that a log is not a record for each line. */
const GATHERED = 4096;

const startOf = ({ end, bytes }: Extent): number => end - bytes.length;

/** Frees the memory now. Firefox would let hundreds of megabytes wait for its collector. */
export const dispose = ({ buffer }: Bytes): void => void buffer.transfer(0);

export class Extents {
  private readonly store;

  constructor(
    transaction: Transaction,
    private readonly body: Id,
  ) {
    this.store = transaction.objectStore("extents");
  }

  async read(start: number, stop: number): Promise<Bytes> {
    const bytes = new Uint8Array(stop - start);
    for (const extent of await this.store.getAll(this.endingIn(start, stop + LONGEST - 1))) {
      const offset = startOf(extent) - start;
      if (offset < bytes.length)
        bytes.set(extent.bytes.subarray(Math.max(-offset, 0), bytes.length - offset), Math.max(offset, 0));
      dispose(extent.bytes);
    }
    return bytes;
  }

  /** `size` is the file's, before this write. */
  async write(position: number, bytes: Bytes, size: number): Promise<void> {
    if (position < size) await this.clear(position, position + bytes.length);
    const isSmallAppend = position === size && size > 0 && bytes.length < GATHERED;
    const last = isSmallAppend ? await this.store.get([this.body, size]) : undefined;
    if (last && last.bytes.length + bytes.length <= GATHERED) {
      const both = new Uint8Array(last.bytes.length + bytes.length);
      both.set(last.bytes);
      both.set(bytes, last.bytes.length);
      unawaited(this.store.delete([this.body, size]));
      this.put(startOf(last), both);
      return;
    }
    for (let done = 0; done < bytes.length; done += LONGEST)
      this.put(position + done, bytes.subarray(done, done + LONGEST));
  }

  async clear(start: number, stop: number): Promise<void> {
    const [first, last] = await Promise.all([start, stop].map((edge) => this.across(edge)));
    unawaited(this.store.delete(this.endingIn(start, stop)));
    if (first) this.put(startOf(first), first.bytes.subarray(0, start - startOf(first)));
    if (last) this.put(stop, last.bytes.subarray(stop - startOf(last)));
  }

  erase(): void {
    unawaited(this.store.delete(this.endingIn(0, Infinity)));
  }

  /** The extent that has bytes on both sides of `edge`. */
  private async across(edge: number): Promise<Extent | undefined> {
    const extent = await this.store.get(this.endingIn(edge, edge + LONGEST));
    return extent && startOf(extent) < edge ? extent : undefined;
  }

  private endingIn(after: number, upTo: number): IDBKeyRange {
    return IDBKeyRange.bound([this.body, after], [this.body, upTo], true);
  }

  private put(start: number, view: Bytes): void {
    // A view would be stored with all of its buffer.
    const bytes = view.length === view.buffer.byteLength ? view : view.slice();
    const end = start + bytes.length;
    unawaited(this.store.put({ end, bytes }, [this.body, end]));
    if (bytes !== view) dispose(bytes);
  }
}
