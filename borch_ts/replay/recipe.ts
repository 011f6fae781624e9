/**
 * What a call did, in a form that does it again for other tensors. Storages and version counters are named by
 * slots: first those of the operands, then the storages that the call makes. Tensors are numbered likewise.
 */

import { Edge, Node } from "../autograd/node";
import { Saved } from "../autograd/saved";
import { recency } from "../backend/placement";
import { Storage, type Strided } from "../backend/storage";
import { Tensor, type VersionCounter } from "../tensor";
import type { Action } from "../trace";
import type { Operand } from "./key";

export type Result = Tensor | (Tensor | null)[] | undefined;

/** The number of no tensor. */
export const NONE = -1;
/** The number of the base of an operand, and the other way round. */
export const baseOfOperand = (number: number): number => -2 - number;

/** The storages that are let go and made by some point of the call. Fusion depends on which are still held. */
export interface Turnover {
  readonly dropped: readonly number[];
  readonly made: readonly Pick<Storage, "dtype" | "length">[];
}

export interface Step extends Turnover {
  readonly action: Action<unknown>;
  readonly data: unknown;
  readonly slots: readonly number[];
}

/** An output of one of the call's nodes, or with `node` NONE the edge that operand `index` came with. */
export interface EdgePlan {
  readonly node: number;
  readonly index: number;
}

/** A version, as the writes to a counter since the call began. */
export interface Writes {
  readonly counter: number;
  readonly writes: number;
}

export interface TensorPlan
  extends Omit<Strided, "storage">,
    Pick<Tensor, "signature" | "isOneOfMany" | "inference" | "historyVersion"> {
  readonly slot: number;
  readonly counter: number;
  readonly base: number;
  /** Whether `historyVersion` counts from the start of the call. */
  readonly followsCounter: boolean;
}

export interface SavedPlan extends Writes {
  /** Its place among all that the node saves. */
  readonly place: number;
  readonly slot: number;
  readonly edge: EdgePlan | null;
  /** The tensor whose `.data` it follows. */
  readonly follows: number;
}

export interface NodePlan
  extends Pick<Node, "name" | "outputs" | "backward" | "noted" | "singleUse" | "site"> {
  readonly edges: readonly (EdgePlan | null)[];
  /** All that it saves, with no values. */
  readonly blanks: readonly Saved[];
  readonly kept: readonly SavedPlan[];
}

export interface Recipe {
  readonly steps: readonly Step[];
  readonly last: Turnover;
  readonly slotCount: number;
  /** The slots of the new storages that outlive the call. */
  readonly lasting: readonly number[];
  readonly tensors: readonly TensorPlan[];
  readonly nodes: readonly NodePlan[];
  readonly origins: readonly { readonly tensor: number; readonly edge: EdgePlan }[];
  readonly writes: readonly Writes[];
  /** How many kernels it places, and how many of them after its last large one, or -1 if none is large. */
  readonly placed: number;
  readonly placedSinceLarge: number;
  readonly result: number | readonly number[];
}

/** Returns the next free slot. */
function turnOver({ dropped, made }: Turnover, storages: Storage[], free: number): number {
  for (let i = 0; i < dropped.length; i++) storages[dropped[i]].release();
  for (let i = 0; i < made.length; i++)
    storages[free + i] = new Storage(made[i].dtype, made[i].length).retain();
  return free + made.length;
}

function takeSteps({ steps, last, slotCount }: Recipe, operands: readonly Operand[]): Storage[] {
  const storages = new Array<Storage>(slotCount);
  let free = 0;
  for (; free < operands.length; free++) storages[free] = operands[free].storage as Storage;
  try {
    for (let i = 0; i < steps.length; i++) {
      const step = steps[i];
      const { slots } = step;
      free = turnOver(step, storages, free);
      const used = new Array<Storage>(slots.length);
      for (let k = 0; k < slots.length; k++) used[k] = storages[slots[k]];
      step.action(step.data, used);
    }
  } catch (error) {
    for (let slot = operands.length; slot < free; slot++)
      if (storages[slot].refs > 0) storages[slot].release();
    throw error;
  }
  turnOver(last, storages, free);
  return storages;
}

/** One replay, from when its steps are taken. Until its end, counters stand where they did at its start. */
class Assembly {
  readonly tensors: Tensor[];
  readonly nodes: Node[];

  constructor(
    private readonly operands: readonly Operand[],
    private readonly storages: readonly Storage[],
    { tensors, nodes }: Recipe,
  ) {
    this.tensors = new Array(tensors.length);
    this.nodes = new Array(nodes.length);
  }

  counterAt(slot: number): VersionCounter {
    return slot < this.operands.length ? this.operands[slot].version : this.storages[slot];
  }

  tensorAt(number: number): Tensor {
    const { operands } = this;
    if (number >= operands.length) return this.tensors[number - operands.length];
    return (number >= 0 ? operands[number] : (operands[baseOfOperand(number)] as Tensor).base) as Tensor;
  }

  edgeAt(plan: EdgePlan | null): Edge | null {
    if (plan === null) return null;
    const { node, index } = plan;
    return node === NONE ? (this.operands[index] as Tensor).edge : new Edge(this.nodes[node], index);
  }

  makeTensor(plan: TensorPlan): Tensor {
    const tensor = new Tensor(this.storages[plan.slot], plan.dtype, plan.shape, plan.strides, plan.offset);
    tensor.version = this.counterAt(plan.counter);
    tensor.signature = plan.signature;
    tensor.isOneOfMany = plan.isOneOfMany;
    tensor.inference = plan.inference;
    tensor.historyVersion = plan.historyVersion + (plan.followsCounter ? tensor.version.writes : 0);
    if (plan.base !== NONE) tensor.setBase(this.tensorAt(plan.base));
    return tensor;
  }

  makeNode(plan: NodePlan, number: number): void {
    const edges = plan.edges.map((edge) => this.edgeAt(edge));
    const node = new Node(plan.name, edges, plan.outputs, plan.backward);
    this.nodes[number] = node;
    node.noted = plan.noted;
    node.singleUse = plan.singleUse;
    node.site = plan.site;
    node.saved = plan.kept.length > 0 ? this.saveFor(plan) : plan.blanks;
  }

  private saveFor(plan: NodePlan): Saved[] {
    const all = plan.blanks.slice();
    for (let i = 0; i < plan.kept.length; i++) {
      const { place, slot, counter, writes, edge, follows } = plan.kept[i];
      const saved = new Saved(plan.blanks[place], this.edgeAt(edge), false);
      const version = this.counterAt(counter);
      saved.hold(this.storages[slot], version, version.writes + writes);
      all[place] = follows === NONE ? saved : saved.following(this.tensorAt(follows));
    }
    return all;
  }
}

/** New tensors go to the innermost arena. If a step throws, as for a bad label, nothing is left of the call. */
export function replay(recipe: Recipe, operands: readonly Operand[]): Result {
  const { tensors, nodes, origins, writes, lasting, result } = recipe;
  const storages = takeSteps(recipe, operands);
  recency.kernels += recipe.placed;
  if (recipe.placedSinceLarge >= 0) recency.latestLarge = recency.kernels - recipe.placedSinceLarge;
  const assembly = new Assembly(operands, storages, recipe);
  for (let i = 0; i < tensors.length; i++) assembly.tensors[i] = assembly.makeTensor(tensors[i]);
  for (let i = 0; i < nodes.length; i++) assembly.makeNode(nodes[i], i);
  for (let i = 0; i < origins.length; i++)
    assembly.tensorAt(origins[i].tensor).origin = assembly.edgeAt(origins[i].edge);
  for (let i = 0; i < writes.length; i++) assembly.counterAt(writes[i].counter).writes += writes[i].writes;
  for (let i = 0; i < lasting.length; i++) storages[lasting[i]].release();
  if (typeof result === "number") return result === NONE ? undefined : assembly.tensorAt(result);
  return result.map((number) => (number === NONE ? null : assembly.tensorAt(number)));
}
