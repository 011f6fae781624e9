/** What a node remembers of a tensor. Never the tensor itself, which for an output would be a cycle. */

import { Storage, type Strided } from "../backend/storage";
import { type DType, labelOf } from "../dtype";
import { RuntimeError } from "../errors";
import { type Shape, sameShape, showShape } from "../shape";
import { Tensor, type VersionCounter } from "../tensor";
import { gradMode, withGradMode } from "./mode";
import { Accumulator, type Edge } from "./node";

/** Stands in where a derivative declared that it needs only a tensor's shape and dtype. */
class Absent extends Storage {
  override retain(): this {
    return this;
  }

  override release(): void {}

  override host(): never {
    throw new Error("a derivative used the values of a tensor that its op does not list in `saves`");
  }

  override gpu(): never {
    return this.host();
  }
}

const ABSENT = new Absent("float32", 0);

export const alreadyFreed = (): Error =>
  new RuntimeError(
    "Trying to backward through the graph a second time (or directly access saved tensors after they " +
      "have already been freed). Saved intermediate values of the graph are freed when you call " +
      ".backward() or autograd.grad(). Specify retain_graph=True if you need to backward through the " +
      "graph a second time or if you need to access saved tensors after calling backward.",
  );

export function checkSavable({ inference }: Tensor): void {
  if (!inference) return;
  throw new RuntimeError(
    "Inference tensors cannot be saved for backward. This one was made under torch.inference_mode(): " +
      "use a clone() of it, or make it under torch.no_grad().",
  );
}

/** PyTorch saves an input itself, so its backward pass sees what `.data` was last set to. This follows that. */
export class LatestData {
  replacement: Strided | null = null;
  private refs = 0;

  replace(data: Strided | null): void {
    const old = this.replacement;
    this.replacement = this.refs > 0 ? data : null;
    this.replacement?.storage.retain();
    old?.storage.release();
  }

  retain(): this {
    this.refs++;
    return this;
  }

  release(): void {
    if (--this.refs === 0 && this.replacement) this.replace(null);
  }
}

export class Saved {
  storage: Storage | null = ABSENT;
  readonly dtype: DType;
  readonly shape: Shape;
  strides: Shape;
  offset: number;
  version: VersionCounter = ABSENT;
  /** Where `version` stood when the values were saved. */
  writes = 0;
  private latest: LatestData | null = null;
  private isRefilled = false;

  /** `edge` is not counted: it is one of the owning node's own edges or outputs. */
  constructor(
    source: Tensor | Saved,
    readonly edge: Edge | null,
    keepValues: boolean,
  ) {
    this.dtype = source.dtype;
    this.shape = source.shape;
    this.strides = source.strides;
    this.offset = source.offset;
    if (keepValues) this.hold(source.storage as Storage, source.version, source.version.writes);
  }

  hold(storage: Storage, version: VersionCounter, writes: number): void {
    this.storage = storage.retain();
    this.version = version;
    this.writes = writes;
  }

  /** Whether `unpack` would give the very elements that were saved. */
  get isAsSaved(): boolean {
    const isReplaced = this.isRefilled || (this.latest !== null && this.latest.replacement !== null);
    return this.storage !== null && this.version.writes === this.writes && !isReplaced;
  }

  follows(tensor: Tensor): boolean {
    return this.latest !== null && this.latest === tensor.latestData;
  }

  /** For an input of the node. */
  following(tensor: Tensor): this {
    if (this.hasValues) {
      tensor.latestData ??= new LatestData();
      this.latest = tensor.latestData.retain();
    }
    return this;
  }

  /** While a backward pass is itself recorded, the tensor comes back with its history. */
  unpack(): Tensor {
    if (!this.storage) throw alreadyFreed();
    if (this.storage !== ABSENT && this.version.writes !== this.writes) throw this.overwritten();
    const tensor = new Tensor(this.storage, this.dtype, this.shape, this.strides, this.offset);
    if (this.latest?.replacement) tensor.repoint(this.latest.replacement);
    tensor.version = this.version;
    if (gradMode.enabled && this.storage !== ABSENT) tensor.origin = this.edge;
    return tensor;
  }

  /** The tensor as users expect it: with its history, and itself if it is a leaf. */
  unpackWithHistory(): Tensor {
    const tensor = withGradMode(true, () => this.unpack());
    const node = this.edge?.node;
    return (node instanceof Accumulator && node.leaf) || tensor;
  }

  get hasValues(): boolean {
    return this.storage !== ABSENT;
  }

  free(): void {
    if (this.storage === ABSENT) return;
    this.storage?.release();
    this.latest?.release();
    this.storage = this.latest = null;
  }

  /** Takes the values of `twin`, which a repeat of the same computation saved. */
  refill(twin: Saved): void {
    if (this.storage) return;
    this.storage = twin.storage?.retain() ?? null;
    this.strides = twin.strides;
    this.offset = twin.offset;
    this.version = twin.version;
    this.writes = twin.writes;
    this.isRefilled = true;
  }

  resembles(twin: Saved): boolean {
    return this.dtype === twin.dtype && sameShape(this.shape, twin.shape);
  }

  private overwritten(): Error {
    const { edge } = this;
    const maker = edge?.node.edges.length && edge.node.name.replace(/Backward\d+$/, "");
    const source = maker ? `, which is output ${edge.index} of ${maker},` : "";
    return new RuntimeError(
      "one of the variables needed for gradient computation has been modified by an inplace operation: " +
        `[torch.${labelOf(this.dtype)}Tensor ${showShape(this.shape)}]${source} is at version ` +
        `${this.version.writes}; expected version ${this.writes} instead. Hint: enable anomaly detection ` +
        "to find the operation that failed to compute its gradient, with " +
        "torch.autograd.set_detect_anomaly(True, check_nan=False).\n" +
        "Look for a method that ends in `_`, an operator such as `+=`, `inplace=True` or an optimiser's " +
        "step, between the forward pass and this call.",
    );
  }
}
