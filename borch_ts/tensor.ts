/** A tensor is a view of a storage, together with its place in the autograd graph. */

import { gradMode } from "./autograd/mode";
import { Accumulator, type Edge, type Node } from "./autograd/node";
import type { LatestData } from "./autograd/saved";
import { rebuildViewHistory } from "./autograd/views";
import { MetaStorage, meta } from "./backend/meta";
import { placement } from "./backend/placement";
import { Storage, type Strided } from "./backend/storage";
import { gpuIfAny } from "./backend/webgpu/device/gpu";
import type { Methods } from "./dispatch/types";
import { type DType, fitsGpu, isComplex, realOf } from "./dtype";
import { RuntimeError } from "./errors";
import { adopt } from "./lifetime";
import type * as ops from "./ops/index";
import {
  contiguousStrides,
  type Geometry,
  isContiguous,
  product,
  type Shape,
  sameShape,
  showShape,
} from "./shape";
import { spoil, trace } from "./trace";

/** Counts in-place writes. Views share their base's, which is the storage itself except for `.data`. */
export interface VersionCounter {
  writes: number;
}

/** Every op declared as a method is one, with the types of its declaration. */
export interface Tensor extends Methods<typeof ops> {}

export class Tensor implements Strided {
  storage: Storage;
  dtype: DType;
  shape: Shape;
  strides: Shape;
  offset: number;
  version: VersionCounter;
  refs = 1;
  /** Stands for its layout in the keys of `replay/`. Zero until one has needed it. */
  signature = 0;
  /** The tensor that this is a view of, as autograd sees it. Never itself a view, unless it is a leaf. */
  base: Tensor | null = null;
  /** The version at which a view's history was last right, or -1 for one made under `no_grad`. */
  historyVersion = 0;
  /** Set on an output of `split` or its kin, and on views of one: PyTorch refuses recorded writes to those. */
  isOneOfMany = false;
  /** The name of the custom function that returned it, if it shares the elements of an input. */
  customView: string | null = null;
  /** Set on what `inference_mode` made. It can never be saved, and written later only once `detached`. */
  inference: "made" | "detached" | null = gradMode.inference ? "made" : null;
  /** Tells the nodes that saved this tensor when `.data` is replaced. */
  latestData: LatestData | null = null;
  /** Set on a leaf whose gradient is wanted. */
  accumulator: Accumulator | null = null;
  retainsGradient = false;
  /** The accumulator of a frozen leaf, whose hooks and graphs count again once it thaws. */
  private dormant: Accumulator | null = null;
  private history: Edge | null = null;
  private gradient: Tensor | null = null;

  constructor(storage: Storage, dtype: DType, shape: Shape, strides: Shape, offset: number) {
    this.storage = storage.retain();
    this.dtype = dtype;
    this.shape = shape;
    this.strides = strides;
    this.offset = offset;
    this.version = storage;
    adopt(this);
    trace.current?.madeTensor(this);
  }

  /** A tensor over new storage, with no values yet. `strides` must leave no gaps. */
  static allocate(shape: Shape, dtype: DType, strides: Shape = contiguousStrides(shape)): Tensor {
    const negative = shape.find((size) => size < 0);
    if (negative !== undefined) {
      throw new RuntimeError(
        `Trying to create tensor with negative dimension ${negative}: ${showShape(shape)}`,
      );
    }
    const length = product(shape) * (isComplex(dtype) ? 2 : 1);
    if (meta.isActive) return new Tensor(new MetaStorage(realOf(dtype), length), dtype, shape, strides, 0);
    const storage = new Storage(realOf(dtype), length);
    if (storage.length > 2 ** 24 && fitsGpu(storage.dtype) && placement.mode !== "cpu")
      gpuIfAny()?.pool.checkFits(storage.bytes);
    return new Tensor(storage, dtype, shape, strides, 0);
  }

  get rank(): number {
    return this.shape.length;
  }

  get count(): number {
    return product(this.shape);
  }

  get packed(): boolean {
    return isContiguous(this.shape, this.strides);
  }

  /** The same storage, or an alias of it, under another geometry and outside the graph. */
  over({ shape, strides, offset }: Geometry, dtype = this.dtype, storage = this.storage): Tensor {
    const other = new Tensor(storage, dtype, shape, strides, offset);
    other.inference = this.inference;
    other.version = this.version;
    return other;
  }

  /** Makes this tensor show `source`'s elements from now on. */
  repoint({ storage, dtype, shape, strides, offset }: Strided): void {
    spoil();
    storage.retain();
    this.storage.release();
    Object.assign(this, { storage, dtype, shape, strides, offset, signature: 0 });
    this.latestData?.replace({ storage, dtype, shape, strides, offset });
  }

  get requiresGrad(): boolean {
    return this.history !== null || this.accumulator !== null || (this.base?.requiresGrad ?? false);
  }

  set requiresGrad(wanted: boolean) {
    spoil();
    if (wanted === (this.accumulator !== null) || this.origin) return;
    if (wanted) this.accumulator = this.thaw();
    else [this.dormant, this.accumulator] = [this.accumulator, null];
  }

  private thaw(): Accumulator {
    const { dormant } = this;
    this.dormant = null;
    if (!dormant) return new Accumulator(this).retain();
    const [{ shape, dtype }] = dormant.outputs;
    return dtype === this.dtype && sameShape(shape, this.shape) ? dormant : dormant.renew();
  }

  /** The output of the node that computed this tensor; null for a leaf. */
  get origin(): Edge | null {
    const stale =
      this.base !== null && this.historyVersion >= 0 && this.historyVersion !== this.version.writes;
    if (stale && !this.accumulator) rebuildViewHistory(this, this.history);
    return this.history;
  }

  set origin(edge: Edge | null) {
    const old = this.history;
    edge?.node.retain();
    this.history = edge;
    if (this.retainsGradient && edge) edge.node.retainFor(this, edge.index);
    old?.node.stopRetainingFor(this);
    old?.node.release();
  }

  get gradFn(): Node | null {
    const node = this.origin?.node ?? null;
    if (node && trace.current && node.id < trace.current.firstNode) spoil();
    return node;
  }

  /** One bit for each fact of its place in the graph that an op may act on, or -1 if bits cannot say it all. */
  get standing(): number {
    const { base, inference } = this;
    if (this.refs <= 0 || this.customView !== null) return -1;
    const own =
      (this.history ? 1 : 0) |
      (this.accumulator ? 2 : 0) |
      (this.isOneOfMany ? 4 : 0) |
      (this.historyVersion < 0 ? 8 : 0) |
      (inference === null ? 0 : inference === "made" ? 16 : 32);
    if (base === null) return own;
    const isStale = this.historyVersion >= 0 && this.historyVersion !== this.version.writes;
    if (base.base !== null || base.customView !== null || (isStale && this.requiresGrad)) return -1;
    return own | 64 | (isStale ? 128 : 0) | (base.requiresGrad ? 256 : 0) | (base.accumulator ? 512 : 0);
  }

  /** Whether it has nothing of a leaf's or of a user's on it. */
  get isBare(): boolean {
    return !(this.accumulator || this.dormant || this.gradient || this.retainsGradient || this.customView);
  }

  /** Where this tensor's gradient goes. */
  get edge(): Edge | null {
    return this.origin ?? this.accumulator?.edge ?? null;
  }

  holds(node: Node): boolean {
    return node === (this.history?.node ?? this.accumulator ?? this.dormant);
  }

  get grad(): Tensor | null {
    spoil();
    return this.gradient;
  }

  set grad(gradient: Tensor | null) {
    spoil();
    gradient?.retain();
    const old = this.gradient;
    this.gradient = gradient;
    old?.release();
  }

  setBase(base: Tensor | null): void {
    base?.retain();
    this.base?.release();
    this.base = base;
  }

  /** Makes the values available to the CPU without a further wait. */
  download(): Promise<void> {
    return this.storage.download();
  }

  retain(): this {
    this.refs++;
    return this;
  }

  release(): void {
    if (--this.refs > 0) return;
    this.storage.release();
    if (this.history) this.origin = null;
    if (this.gradient) this.grad = null;
    (this.accumulator ?? this.dormant)?.detachLeaf();
    this.base?.release();
    this.accumulator = this.dormant = this.base = null;
  }
}
