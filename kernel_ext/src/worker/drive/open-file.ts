/** A file of the drive that this kernel has open. */

import { type Disk, type Kept, PIECE } from "../../store/disk";
import { hasCode } from "../../store/errors";
import { dispose } from "../../store/extents";
import type { Hold } from "../../store/holds";
import type { Bytes, Id, Node } from "../../store/schema";

/** Small reads in a row are served from one trip to the store. */
const READ_AHEAD = 256 * 1024;

export class OpenFile {
  /** How many descriptors and mappings share it. */
  users = 1;
  /** Resolves once all writes so far have ended. */
  written: Promise<unknown> = Promise.resolve();
  onClose?: () => void;
  private window = { version: 0, start: 0, bytes: new Uint8Array() };
  private kept: Kept | null = null;
  /** Once its old contents are back, nothing that follows belongs in them. */
  private refusal: unknown = null;

  constructor(
    private readonly disk: Disk,
    readonly id: Id,
    private readonly hold: Hold,
  ) {}

  /** What has been read already from `position` on, if the file is still at that `version`. */
  readAlready(position: number, version: number | undefined): Bytes | undefined {
    const offset = position - this.window.start;
    const holds = version === this.window.version && offset >= 0 && offset < this.window.bytes.length;
    return holds ? this.window.bytes.subarray(offset) : undefined;
  }

  /** May give less or more than `length`, and gives nothing only at the end of the file. */
  async read(position: number, length: number): Promise<Bytes> {
    const isOnward = position === this.window.start + this.window.bytes.length;
    const wanted = Math.min(Math.max(length, isOnward ? READ_AHEAD : 0), PIECE);
    const { node, bytes } = await this.disk.read(this.id, position, wanted);
    dispose(this.window.bytes);
    this.window = { version: node.version, start: position, bytes };
    return bytes;
  }

  /** Saves a small file's first read its own wait. That read meets any failure again. */
  async readEarly({ size }: Node): Promise<void> {
    if (size <= READ_AHEAD) await this.read(0, size).catch(() => {});
  }

  async empty(): Promise<void> {
    this.kept = await this.disk.empty(this.id);
  }

  /**
   * Takes `bytes` for good, and returns where they end. If the quota has no room for them, a file that was emptied
   * gets its contents back.
   */
  write(position: number | undefined, bytes: Bytes): Promise<number> {
    const written = this.written.then(async () => {
      if (this.refusal) throw this.refusal;
      try {
        const { size } = await this.disk.write(this.id, position, bytes);
        return position === undefined ? size : position + bytes.length;
      } catch (error) {
        if (this.kept && hasCode(error, "ENOSPC")) {
          this.refusal = error;
          await this.disk.bringBack(this.id, this.kept);
          await this.accept();
        }
        throw error;
      } finally {
        dispose(bytes);
      }
    });
    this.written = written.catch(() => {});
    return written;
  }

  /** What has been written stands, and the old contents can go. */
  async accept(): Promise<void> {
    const { kept } = this;
    this.kept = null;
    if (kept) await this.disk.letGo(kept);
  }

  /** Waits for the writes that Python could not wait for. */
  async settle(): Promise<void> {
    await this.written;
    await this.accept();
  }

  async close(): Promise<void> {
    this.onClose?.();
    await this.settle();
    await this.hold.release();
  }
}
