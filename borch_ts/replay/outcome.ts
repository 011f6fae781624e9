/** Describes what a recorded call has left behind. Whatever is not known to be repeatable gets no recipe. */

import { type Edge, type Node, SavedAt } from "../autograd/node";
import { Saved } from "../autograd/saved";
import { isSettledRecency, recency } from "../backend/placement";
import type { Storage } from "../backend/storage";
import { isComplex, WholeFloat } from "../dtype";
import { Tensor, type VersionCounter } from "../tensor";
import { spoil } from "../trace";
import { newSite, signatureOf } from "./key";
import {
  baseOfOperand,
  type EdgePlan,
  NONE,
  type NodePlan,
  type Recipe,
  type SavedPlan,
  type TensorPlan,
  type Writes,
} from "./recipe";
import type { Recorder } from "./recorder";

function demand(condition: unknown): void {
  if (!condition) spoil();
}

function found(index: number): number {
  demand(index >= 0);
  return index;
}

const sameEdge = (a: Edge | null, b: Edge | null): boolean => a?.node === b?.node && a?.index === b?.index;

/** Asking a view that is out of date for its edge would change it. */
function edgeOf(tensor: Tensor): Edge | null {
  demand(tensor.standing >= 0);
  return tensor.standing >= 0 && tensor.requiresGrad ? tensor.edge : null;
}

/** Whether many nodes can share `value`: it holds no tensor, and no function that might. */
function isData(value: unknown): boolean {
  if (typeof value !== "object" || value === null) return typeof value !== "function";
  if (value instanceof SavedAt || value instanceof WholeFloat) return true;
  const isPlain = Array.isArray(value) || Object.getPrototypeOf(value) === Object.prototype;
  return isPlain && Object.values(value).every(isData);
}

type Fields = Record<string, unknown>;
/** Counts and caches. A change to any other field of a tensor that the call was given spoils it. */
const BOOKKEEPING = ["refs", "signature", "latestData"];

function isUnchanged(tensor: Tensor, before: Fields, mayBeWritten: boolean): boolean {
  for (const name in before) {
    if ((tensor as unknown as Fields)[name] === before[name] || BOOKKEEPING.includes(name)) continue;
    if (!mayBeWritten || name !== "history") return false;
  }
  return true;
}

/** It is made before the call, to note how the operands stood. */
export class Outcome {
  private readonly given: (Tensor | null)[];
  private readonly snapshots: [Tensor, Fields][] = [];
  private readonly edges: (Edge | null)[];
  private readonly counters: VersionCounter[];
  private readonly writesBefore: number[];
  private readonly recencyBefore = { ...recency };
  private made: Tensor[] = [];
  private nodes: Node[] = [];
  /** The references to the call's own tensors and storages that the recipe accounts for. */
  private readonly references: (Tensor | Storage)[] = [];

  constructor(private readonly recorder: Recorder) {
    const { operands } = recorder;
    this.given = operands.map((operand) => (operand instanceof Tensor ? operand : null));
    this.edges = this.given.map((tensor) => tensor && edgeOf(tensor));
    this.counters = operands.map(({ version }) => version);
    this.writesBefore = this.counters.map(({ writes }) => writes);
    for (const tensor of this.given) {
      if (tensor) this.snapshots.push([tensor, { ...tensor }]);
      if (tensor?.base) this.snapshots.push([tensor.base, { ...tensor.base }]);
    }
  }

  /** The recipe is sound only if the recording is still unspoiled afterwards. */
  describe(result: unknown): Recipe {
    const { recorder, given, references } = this;
    const last = recorder.turnover();
    this.made = recorder.tensors.filter(({ refs }) => refs > 0);
    for (const [tensor, before] of this.snapshots)
      demand(isUnchanged(tensor, before, given.includes(tensor)));
    const written = given.filter(
      (tensor, i) => tensor && given.indexOf(tensor) === i && !sameEdge(edgeOf(tensor), this.edges[i]),
    ) as Tensor[];
    const withOrigins = [...this.made.filter(edgeOf), ...written];
    for (const tensor of written) demand((edgeOf(tensor)?.node.id ?? -1) >= recorder.firstNode);
    this.findNodes(withOrigins);
    const results = Array.isArray(result) ? result : [result ?? null];
    references.push(...new Set<Tensor>(results));
    const numbers = results.map((one) => (one === null ? NONE : this.numberOf(one)));
    demand(result !== null);
    const recipe = {
      steps: recorder.steps,
      last,
      slotCount: recorder.storages.length,
      lasting: recorder.held,
      tensors: this.made.map((tensor) => this.planTensor(tensor)),
      nodes: this.nodes.map((node) => this.planNode(node)),
      origins: withOrigins.map((tensor) => ({
        tensor: this.numberOf(tensor),
        edge: this.planEdge(edgeOf(tensor)) as EdgePlan,
      })),
      writes: this.planWrites(),
      ...this.planRecency(),
      result: Array.isArray(result) ? numbers : numbers[0],
    };
    for (const own of [...this.made, ...recorder.held.map((slot) => recorder.storages[slot])])
      demand(own.refs === references.filter((other) => other === own).length);
    return recipe;
  }

  /** Lets the nodes of the recorded call share their derivatives' recipes with those of its replays. */
  shareSites({ nodes }: Recipe): void {
    for (const [i, node] of this.nodes.entries()) node.site = nodes[i].site;
  }

  private findNodes(tensors: Tensor[]): void {
    const nodes = new Set<Node>();
    const add = (edge: Edge | null) =>
      edge && edge.node.id >= this.recorder.firstNode && nodes.add(edge.node);
    for (const tensor of tensors) add(edgeOf(tensor));
    for (const node of nodes) node.edges.forEach(add);
    this.nodes = [...nodes].sort((a, b) => a.id - b.id);
  }

  private numberOf(tensor: Tensor): number {
    const { given, made } = this;
    if (given.includes(tensor)) return given.indexOf(tensor);
    if (made.includes(tensor)) return given.length + made.indexOf(tensor);
    return baseOfOperand(found(given.findIndex((operand) => operand && operand.base === tensor)));
  }

  private counterSlot(counter: VersionCounter): number {
    const { counters, recorder } = this;
    if (counters.includes(counter)) return counters.indexOf(counter);
    return found(recorder.storages.indexOf(counter as Storage, counters.length));
  }

  private since(counter: VersionCounter, version: number): Writes {
    const slot = this.counterSlot(counter);
    return { counter: slot, writes: version - (this.writesBefore[slot] ?? 0) };
  }

  private holding(storage: Storage): number {
    this.references.push(storage);
    return found(this.recorder.slotOf(storage));
  }

  private planEdge(edge: Edge | null): EdgePlan | null {
    if (!edge) return null;
    if (this.nodes.includes(edge.node)) return { node: this.nodes.indexOf(edge.node), index: edge.index };
    const index = found(this.edges.findIndex((own) => sameEdge(own, edge)));
    // The key does not say that two tensors have one edge, so a replay could not tell which was meant.
    demand(this.edges.every((own, i) => !sameEdge(own, edge) || this.given[i] === this.given[index]));
    return { node: NONE, index };
  }

  private planTensor(tensor: Tensor): TensorPlan {
    const { dtype, shape, strides, offset, base, version, historyVersion, isOneOfMany, inference } = tensor;
    demand(tensor.isBare && !isComplex(dtype));
    if (base) this.references.push(base);
    const followsCounter = base !== null && historyVersion >= 0;
    return {
      slot: this.holding(tensor.storage),
      dtype,
      shape,
      strides,
      offset,
      signature: signatureOf(tensor),
      counter: this.counterSlot(version),
      base: base ? this.numberOf(base) : NONE,
      followsCounter,
      historyVersion: followsCounter ? this.since(version, historyVersion).writes : historyVersion,
      isOneOfMany,
      inference,
    };
  }

  private planNode(node: Node): NodePlan {
    const { name, outputs, backward, noted, singleUse, saved } = node;
    // Only a node with notes has a derivative that takes all that it needs from them.
    demand(noted && isData(noted) && node.hooks.length === 0 && !node.refusal && !node.spent);
    return {
      name,
      outputs,
      backward,
      noted,
      singleUse,
      site: newSite(),
      edges: node.edges.map((edge) => this.planEdge(edge)),
      blanks: saved.map((one) => new Saved(one, null, false)),
      kept: saved.flatMap((one, place) => (one.hasValues ? this.planSaved(one, place) : [])),
    };
  }

  private planSaved(saved: Saved, place: number): SavedPlan {
    const { counter, writes } = this.since(saved.version, saved.writes);
    const followed = [...this.given, ...this.made].find((tensor) => tensor && saved.follows(tensor));
    return {
      place,
      slot: this.holding(saved.storage as Storage),
      counter,
      writes,
      edge: this.planEdge(saved.edge),
      follows: followed ? this.numberOf(followed) : NONE,
    };
  }

  private planWrites(): Writes[] {
    const counters = new Set([...this.counters, ...this.recorder.storages.slice(this.counters.length)]);
    return [...counters]
      .map((counter) => this.since(counter, counter.writes))
      .filter(({ writes }) => writes !== 0);
  }

  private planRecency(): Pick<Recipe, "placed" | "placedSinceLarge"> {
    const before = this.recencyBefore;
    demand(isSettledRecency(before));
    return {
      placed: recency.kernels - before.kernels,
      placedSinceLarge:
        recency.latestLarge === before.latestLarge ? -1 : recency.kernels - recency.latestLarge,
    };
  }
}
