/**
 * The kernels' parameters, in one uniform buffer. Writing to it costs the host as much as dozens of dispatches, and
 * a loop's parameters are mostly those of its last step, so each set is written once and then found by its contents.
 */

import { Memo } from "../../memo";

/** The window of parameters that a kernel sees, and the alignment of its start. */
export const PARAMETER_WORDS = 256;
const ALIGNMENT_WORDS = 64;
const SETS = 8192;

export class Parameters {
  readonly buffer: GPUBuffer;
  /** The next dispatch's parameters go into these two views of one array. */
  readonly integers = new Int32Array(PARAMETER_WORDS);
  readonly floats = new Float32Array(this.integers.buffer);
  private readonly kept: Int32Array<ArrayBuffer>;
  private readonly starts = new Memo<number>(2 * SETS);
  private end = 0;
  private uploaded = 0;

  /** At most `batch` sets are placed between two uploads. */
  constructor(
    private readonly device: GPUDevice,
    batch: number,
  ) {
    this.kept = new Int32Array(SETS * ALIGNMENT_WORDS + (batch + 1) * PARAMETER_WORDS);
    const usage = GPUBufferUsage.UNIFORM | GPUBufferUsage.COPY_DST;
    this.buffer = device.createBuffer({ size: this.kept.byteLength, usage });
  }

  /** The byte at which the buffer will have the first `words` of `integers`. */
  place(words: number): number {
    const { integers, starts, end } = this;
    starts.begin(words);
    for (let i = 0; i < words; i++) starts.add(integers[i]);
    const known = starts.find();
    if (known !== undefined) return known;
    for (let i = 0; i < words; i++) this.kept[end + i] = integers[i];
    this.end += Math.ceil(words / ALIGNMENT_WORDS) * ALIGNMENT_WORDS;
    return starts.keep(4 * end);
  }

  /** Comes just before each submission. The queue is in order, so earlier ones do not see a place being used anew. */
  upload(): void {
    const { uploaded, end } = this;
    if (end === uploaded) return;
    this.device.queue.writeBuffer(this.buffer, 4 * uploaded, this.kept, uploaded, end - uploaded);
    const isFull = end > SETS * ALIGNMENT_WORDS;
    if (isFull) this.starts.clear();
    this.end = this.uploaded = isFull ? 0 : end;
  }
}
