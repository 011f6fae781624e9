/** The two kinds of memory that a kernel can bind: a GPU buffer, and a range of one. */

import type { PooledBuffer } from "./pool";

let count = 0;

export class Allocation implements PooledBuffer {
  readonly id = count++;
  readonly wholeId = this.id;
  readonly offset = 0;
  batch = -1;
  releasedAt = 0;
  private made: GPUBuffer | null = null;

  constructor(
    private readonly device: GPUDevice,
    readonly size: number,
  ) {}

  get buffer(): GPUBuffer {
    return this.made ?? this.make();
  }

  /** Left uncalled, this happens when the stream gets to the buffer's first use. */
  make(): GPUBuffer {
    const usage = GPUBufferUsage.STORAGE | GPUBufferUsage.COPY_SRC | GPUBufferUsage.COPY_DST;
    this.made ??= this.device.createBuffer({ size: this.size, usage });
    return this.made;
  }
}

/** It is the whole that is released. An upload to either has to come after the kernels that use the other. */
export class Part implements PooledBuffer {
  readonly id = count++;
  readonly wholeId: number;
  releasedAt = 0;

  constructor(
    private readonly whole: PooledBuffer,
    readonly offset: number,
    readonly size: number,
  ) {
    this.wholeId = whole.id;
  }

  get buffer(): GPUBuffer {
    return this.whole.buffer;
  }

  get batch(): number {
    return this.whole.batch;
  }

  set batch(batch: number) {
    this.whole.batch = batch;
  }
}
