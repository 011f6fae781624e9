/** The graph that a backward pass walks. Nodes are counted, and point only at older nodes. */

import type { DType } from "../dtype";
import type { Shape } from "../shape";
import type { Callback } from "../task";
import type { Tensor } from "../tensor";
import type { Saved } from "./saved";

/** One output of a node. */
export class Edge {
  constructor(
    readonly node: Node,
    readonly index: number,
  ) {}
}

export interface Layout {
  readonly shape: Shape;
  readonly dtype: DType;
}

export type Gradients = (Tensor | null)[];

/** From the outputs' gradients to one for each edge. Those that are not `needed` may be null. */
export type Backward = (gradients: Gradients, needed: boolean[], saved: readonly Saved[]) => Gradients;

/** Stands among a node's notes for a tensor, by its place among all that the node saved. */
export class SavedAt {
  constructor(readonly place: number) {}
}

export interface Hook {
  /**
   * What it sees and may replace: one output's gradient, `before` the node runs all of those, or `after` it
   * the inputs' gradients followed by the outputs'. Nothing is passed once a leaf has `accumulated`.
   */
  readonly when: number | "before" | "after" | "accumulated";
  readonly callback: Callback;
}

const NOTHING: readonly never[] = [];

let nodeCount = 0;
/** Releasing a deep graph by recursion would overflow the stack. */
const dying: Node[] = [];

/** Nodes made from now on have at least this id. */
export const nextNodeId = (): number => nodeCount;

export class Node {
  readonly id = nodeCount++;
  saved: readonly Saved[] = NOTHING;
  hooks: readonly Hook[] = NOTHING;
  /** Tensors that asked to keep their gradient. They are not counted, since they hold this node. */
  retainers: readonly { tensor: Tensor; index: number }[] = NOTHING;
  /** Its op's arguments by name, and its `results`. Never changed, so that the nodes of replays can share it. */
  noted: Readonly<Record<string, unknown>> | null = null;
  /** Shared by the nodes of one recipe, whose derivatives do the same work. Zero for any other. */
  site = 0;
  /** Set where PyTorch would have saved a tensor and this node needs none, so that both refuse a second pass. */
  singleUse = false;
  spent = false;
  /** Set once the GPU has reported a bad index or label in its op. */
  refusal: Error | null = null;
  /** What a backward pass knows of it, only while that pass explores the graph. */
  visit: object | null = null;
  private refs = 0;

  constructor(
    public name: string,
    readonly edges: readonly (Edge | null)[],
    public outputs: readonly Layout[],
    /** A callback belongs to the driver: the backward pass yields to have it called. */
    readonly backward: Backward | Callback,
  ) {
    for (const edge of edges) edge?.node.retain();
  }

  savedAs(name: string): Saved | null {
    const note = name === "result" ? (this.noted?.results as SavedAt[] | undefined)?.[0] : this.noted?.[name];
    return note instanceof SavedAt ? this.saved[note.place] : null;
  }

  retainFor(tensor: Tensor, index: number): void {
    this.retainers = [...this.retainers, { tensor, index }];
  }

  stopRetainingFor(tensor: Tensor): void {
    if (this.retainers.length > 0) this.retainers = this.retainers.filter((entry) => entry.tensor !== tensor);
  }

  /** A node that cannot run again drops its hooks too, since one that mentions its tensor is a cycle. */
  freeSaved(): void {
    for (const saved of this.saved) saved.free();
    this.spent = this.singleUse;
    if (this.hooks.length > 0 && (this.spent || this.saved.some(({ storage }) => !storage))) this.dropHooks();
  }

  private dropHooks(): void {
    for (const { callback } of this.takeHooks()) callback.release();
  }

  protected takeHooks(): readonly Hook[] {
    const { hooks } = this;
    this.hooks = NOTHING;
    return hooks;
  }

  addHook(hook: Hook): void {
    this.hooks = [...this.hooks, hook];
  }

  get isHeldOnce(): boolean {
    return this.refs === 1;
  }

  get alive(): boolean {
    return this.refs > 0;
  }

  retain(): this {
    this.refs++;
    return this;
  }

  release(): void {
    if (--this.refs > 0 || dying.push(this) > 1) return;
    for (const node of dying) {
      node.freeSaved();
      if (node.hooks.length > 0) node.dropHooks();
      if (typeof node.backward !== "function") node.backward.release();
      for (const edge of node.edges) edge?.node.release();
    }
    while (dying.length > 0) dying.pop();
  }
}

/** Adds gradients to a leaf's `.grad`. It does not keep the leaf alive: nobody could read the sum. */
export class Accumulator extends Node {
  readonly edge = new Edge(this, 0);
  /** Not counted: it has no `leaf` once that is gone. */
  successor: Accumulator | null = null;

  constructor(public leaf: Tensor | null) {
    super("AccumulateGrad", [], [layoutOf(leaf as Tensor)], () => []);
  }

  /** A successor for a leaf whose shape or dtype has changed. The hooks move to it. */
  renew(): Accumulator {
    const successor = new Accumulator(this.leaf).retain();
    successor.hooks = this.takeHooks();
    this.successor = successor;
    this.detachLeaf();
    return successor;
  }

  detachLeaf(): void {
    this.leaf = null;
    this.release();
  }
}

/** The nodes at and below `outputs`, oldest first, down to the id `since`. */
export function nodesBelow(outputs: Tensor[], since = 0): Node[] {
  const found = new Set<Node>();
  const add = (edge: Edge | null) => edge && edge.node.id >= since && found.add(edge.node);
  for (const output of outputs) add(output.edge);
  for (const node of found) node.edges.forEach(add);
  return [...found].sort((a, b) => a.id - b.id);
}

export const layoutOf = ({ shape, dtype }: Layout): Layout => ({ shape, dtype });
