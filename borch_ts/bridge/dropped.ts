/**
 * The handles that the caller has let go of. It notes them in its own memory, at a tenth of the cost of a call,
 * and they are released before its next op and when its turn ends. The first word is the next free place.
 */

import { releaseHandle } from "./table";

export class Dropped {
  private words: Int32Array<ArrayBufferLike> = new Int32Array(0);

  constructor(
    private readonly heap: () => ArrayBufferLike,
    private readonly address: number,
    private readonly length: number,
  ) {}

  /** Releases those that are noted, and makes room for more. */
  release(): void {
    // Growing the WebAssembly heap detaches old views.
    if (this.words.length === 0) this.words = new Int32Array(this.heap(), this.address, this.length);
    const { words } = this;
    for (let i = 1; i < words[0]; i++) releaseHandle(words[i]);
    words[0] = 1;
  }

  /** As `release`, but leaves no room, since nobody may look for a long time. */
  close(): void {
    this.release();
    this.words[0] = 0;
  }
}
