/** Times each dispatch on the GPU with timestamp queries, for the profiler. */

export interface KernelTime {
  kernel: string;
  /** The op that queued the kernel, or the first of those that fused into it. */
  op: string;
  microseconds: number;
}

const QUERIES_PER_SET = 4096;

export class KernelTimer {
  /** The op that queued the kernel being dispatched, if that was earlier. */
  charged: string | null = null;
  private readonly sets: GPUQuerySet[] = [];
  private readonly times: KernelTime[] = [];
  /** For each pass, the kernel that it is a part of. */
  private readonly passes: KernelTime[] = [];

  constructor(
    private readonly device: GPUDevice,
    readonly currentOp: () => string,
  ) {}

  add(kernel: string): KernelTime {
    const time = { kernel, op: this.charged ?? this.currentOp(), microseconds: 0 };
    this.times.push(time);
    return time;
  }

  /** Describes a pass of its own for one of a kernel's dispatches. Without the feature, kernels are only counted. */
  passFor(time: KernelTime): GPUComputePassDescriptor {
    const query = (2 * (this.passes.push(time) - 1)) % QUERIES_PER_SET;
    if (!this.device.features.has("timestamp-query")) return {};
    if (query === 0)
      this.sets.push(this.device.createQuerySet({ type: "timestamp", count: QUERIES_PER_SET }));
    const querySet = this.sets[this.sets.length - 1];
    return {
      timestampWrites: { querySet, beginningOfPassWriteIndex: query, endOfPassWriteIndex: query + 1 },
    };
  }

  /** To be called once the timed work has been submitted. */
  async collect(): Promise<KernelTime[]> {
    for (const [index, set] of this.sets.entries()) {
      const stamps = await this.resolve(set);
      const first = (index * QUERIES_PER_SET) / 2;
      this.passes.slice(first, first + QUERIES_PER_SET / 2).forEach((time, i) => {
        time.microseconds += Math.max(Number(stamps[2 * i + 1] - stamps[2 * i]), 0) / 1000;
      });
    }
    return this.times;
  }

  private async resolve(set: GPUQuerySet): Promise<BigInt64Array> {
    const { QUERY_RESOLVE, COPY_SRC, COPY_DST, MAP_READ } = GPUBufferUsage;
    const size = QUERIES_PER_SET * 8;
    const resolved = this.device.createBuffer({ size, usage: QUERY_RESOLVE | COPY_SRC });
    const staging = this.device.createBuffer({ size, usage: MAP_READ | COPY_DST });
    const encoder = this.device.createCommandEncoder();
    encoder.resolveQuerySet(set, 0, QUERIES_PER_SET, resolved, 0);
    encoder.copyBufferToBuffer(resolved, 0, staging, 0, size);
    this.device.queue.submit([encoder.finish()]);
    await staging.mapAsync(GPUMapMode.READ);
    const stamps = new BigInt64Array(staging.getMappedRange().slice(0));
    for (const used of [resolved, staging, set]) used.destroy();
    return stamps;
  }
}
