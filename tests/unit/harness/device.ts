/**
 * A WebGPU device that records what it is asked to do. It moves bytes and refuses the bindings that
 * WebGPU refuses, but it runs no kernel: what one writes reads back as whatever the buffer held.
 */

const MIB = 2 ** 20;

export const DEFAULT_LIMITS = {
  maxBufferSize: 256 * MIB,
  maxStorageBufferBindingSize: 128 * MIB,
  maxStorageBuffersPerShaderStage: 8,
  maxComputeWorkgroupStorageSize: 16_384,
  maxComputeInvocationsPerWorkgroup: 256,
  maxUniformBufferBindingSize: 65_536,
  minStorageBufferOffsetAlignment: 256,
};

export class StubBuffer {
  isDestroyed = false;
  private contents: Uint8Array<ArrayBuffer> | null = null;

  constructor(
    readonly size: number,
    readonly usage: number,
  ) {}

  get isWritten(): boolean {
    return this.contents !== null;
  }

  /** Made at the first use, so that a large model costs no memory. */
  get bytes(): Uint8Array<ArrayBuffer> {
    this.contents ??= new Uint8Array(this.size);
    return this.contents;
  }

  async mapAsync(): Promise<void> {}

  getMappedRange(): ArrayBuffer {
    return this.bytes.buffer;
  }

  unmap(): void {}

  destroy(): void {
    this.isDestroyed = true;
  }
}

export interface Binding {
  buffer: StubBuffer;
  offset: number;
  size: number;
  isWritable: boolean;
}

export interface Shader {
  name: string;
  wgsl: string;
}

export interface Dispatch extends Shader {
  groups: number;
  /** The storage bindings, in order. */
  bindings: Binding[];
}

/** What the device has been asked since it was last given a new log. */
export class Log {
  /** In the order of their submission. */
  readonly dispatches: Dispatch[] = [];
  readonly shaders: Shader[] = [];
  /** The storage buffers that were made. */
  readonly buffers: StubBuffer[] = [];
  bindGroups = 0;
  submits = 0;
  /** Into storage buffers, so that kernels' parameters are left out. */
  uploadedBytes = 0;
  /** From one storage buffer to another. */
  copiedBytes = 0;

  get kernels(): string[] {
    return this.dispatches.map(({ name }) => name);
  }

  /** The sizes of all dispatches' bindings, which the pool has rounded up. */
  get boundBytes(): number {
    return this.dispatches.flatMap(({ bindings }) => bindings).reduce((sum, { size }) => sum + size, 0);
  }
}

type Step = () => void;
type Layout = GPUBindGroupLayoutEntry[];
type Range = { buffer: StubBuffer; offset?: number; size?: number };

const overlap = (a: Binding, b: Binding): boolean =>
  a.offset < b.offset + b.size && b.offset < a.offset + a.size;

export class StubDevice {
  log = new Log();
  /** An allocation that would take the storage buffers past this many bytes is refused. */
  capacity = Infinity;
  readonly lost: Promise<{ message: string }>;
  readonly lose: (info: { message: string }) => void;
  readonly features: Set<string>;
  private readonly made: StubBuffer[] = [];
  private readonly scopes: { filter: string; error: { message: string } | null }[] = [];

  constructor(
    readonly limits = DEFAULT_LIMITS,
    features: string[] = [],
  ) {
    this.features = new Set(features);
    ({ promise: this.lost, resolve: this.lose } = Promise.withResolvers());
  }

  get asGpuDevice(): GPUDevice {
    return this as unknown as GPUDevice;
  }

  /** The bytes of the storage buffers that exist. */
  get heldBytes(): number {
    return this.made.reduce((sum, { size, isDestroyed }) => (isDestroyed ? sum : sum + size), 0);
  }

  readonly queue = {
    submit: (commands: Step[][]): void => {
      if (commands.length > 0) this.log.submits++;
      for (const step of commands.flat()) step();
    },
    writeBuffer: (
      target: StubBuffer,
      at: number,
      data: ArrayBuffer | Int32Array,
      from = 0,
      count?: number,
    ) => {
      const [whole, start, unit] = ArrayBuffer.isView(data)
        ? [data.buffer, data.byteOffset, data.BYTES_PER_ELEMENT]
        : [data, 0, 1];
      const length = count === undefined ? data.byteLength - from * unit : count * unit;
      this.use(target).bytes.set(new Uint8Array(whole, start + from * unit, length), at);
      if (target.usage & GPUBufferUsage.STORAGE) this.log.uploadedBytes += length;
    },
    onSubmittedWorkDone: async (): Promise<void> => {},
  };

  pushErrorScope(filter: string): void {
    this.scopes.push({ filter, error: null });
  }

  async popErrorScope(): Promise<{ message: string } | null> {
    return this.scopes.pop()?.error ?? null;
  }

  createBuffer({ size, usage }: GPUBufferDescriptor): StubBuffer {
    const buffer = new StubBuffer(size, usage);
    if (!(usage & GPUBufferUsage.STORAGE)) return buffer;
    if (this.capacity < Infinity && this.heldBytes + size > this.capacity) {
      this.report("out-of-memory", `no room for ${size} bytes`);
      buffer.destroy();
      return buffer;
    }
    this.made.push(buffer);
    this.log.buffers.push(buffer);
    return buffer;
  }

  createShaderModule({ code, label = "" }: GPUShaderModuleDescriptor): Shader {
    return { name: label, wgsl: code };
  }

  createBindGroupLayout({ entries }: { entries: Layout }): Layout {
    const count = entries.filter(({ buffer }) => buffer?.type !== "uniform").length;
    if (count > this.limits.maxStorageBuffersPerShaderStage) this.report("validation", "too many bindings");
    return entries;
  }

  createPipelineLayout(): object {
    return {};
  }

  async createComputePipelineAsync({ compute }: { compute: { module: Shader } }): Promise<Shader> {
    this.log.shaders.push(compute.module);
    return compute.module;
  }

  createBindGroup({ layout, entries }: { layout: Layout; entries: { resource: Range }[] }): Binding[] {
    this.log.bindGroups++;
    const bindings = entries.flatMap(({ resource: { buffer, offset = 0, size } }, i) => {
      const type = layout[i].buffer?.type;
      if (type === "uniform") return [];
      return [{ buffer, offset, size: size ?? buffer.size - offset, isWritable: type === "storage" }];
    });
    for (const binding of bindings) this.validate(binding, bindings);
    return bindings;
  }

  createCommandEncoder(): object {
    const steps: Step[] = [];
    return {
      beginComputePass: () => this.pass(steps),
      copyBufferToBuffer: (source: StubBuffer, from: number, target: StubBuffer, at: number, size: number) =>
        steps.push(() => this.copy(this.use(source), from, this.use(target), at, size)),
      clearBuffer: (target: StubBuffer, from = 0, size = target.size - from) =>
        steps.push(() => this.use(target).bytes.fill(0, from, from + size)),
      finish: () => steps,
    };
  }

  private copy(source: StubBuffer, from: number, target: StubBuffer, at: number, size: number): void {
    if (source === target) this.report("validation", "a buffer was copied to itself");
    if (source.isWritten || target.isWritten) target.bytes.set(source.bytes.subarray(from, from + size), at);
    if (target.usage & GPUBufferUsage.STORAGE) this.log.copiedBytes += size;
  }

  private pass(steps: Step[]): object {
    let shader: Shader;
    let bindings: Binding[];
    return {
      setPipeline: (pipeline: Shader) => {
        shader = pipeline;
      },
      setBindGroup: (_index: number, group: Binding[]) => {
        bindings = group;
      },
      dispatchWorkgroups: (x: number, y = 1, z = 1) => {
        const dispatch = { ...shader, groups: x * y * z, bindings };
        steps.push(() => {
          for (const { buffer } of dispatch.bindings) this.use(buffer);
          this.log.dispatches.push(dispatch);
        });
      },
      end: () => {},
    };
  }

  private validate(binding: Binding, all: Binding[]): void {
    const { buffer, offset, size, isWritable } = binding;
    const { minStorageBufferOffsetAlignment: alignment, maxStorageBufferBindingSize: most } = this.limits;
    if (offset % alignment > 0 || offset + size > buffer.size || size > most)
      this.report("validation", `a binding of ${size} bytes at ${offset} does not fit`);
    const clashes = (other: Binding): boolean =>
      other !== binding && other.buffer === buffer && (!other.isWritable || overlap(binding, other));
    if (isWritable && all.some(clashes)) this.report("validation", "a written buffer is bound twice");
  }

  private use(buffer: StubBuffer): StubBuffer {
    if (buffer.isDestroyed) this.report("validation", "a buffer that does not exist was used");
    return buffer;
  }

  private report(filter: string, message: string): void {
    const scope = this.scopes.findLast((open) => open.filter === filter);
    if (!scope) throw new Error(`uncaptured ${filter} error: ${message}`);
    scope.error ??= { message };
  }
}
