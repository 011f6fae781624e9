/** The backward pass. It yields to its driver for hooks, custom functions and reads. */

import type { Storage } from "../backend/storage";
import { MustWait } from "../backend/waiting";
import { isComplex } from "../dtype";
import { RuntimeError } from "../errors";
import { adopt, tidy } from "../lifetime";
import { activity } from "../profiler";
import { broadcastsTo, isDense, sameShape, showShape } from "../shape";
import { driver, patiently, retry, type Task, tryOnce } from "../task";
import { Tensor } from "../tensor";
import { call, checkForNaN, checkUnchanged, hooksOf, releaseAll, replace, runHooks } from "./hooks";
import { anomalyMode, gradMode } from "./mode";
import { Accumulator, type Backward, type Edge, type Gradients, type Node } from "./node";
import { alreadyFreed } from "./saved";
import { awaitsVerdict, requestVerdict, verdict } from "./verdict";

export interface PassOptions {
  retainGraph: boolean;
  createGraph: boolean;
  /** Differentiate only with respect to these; null means every leaf. */
  targets: Edge[] | null;
  /** Return the targets' gradients, and leave `.grad` alone. */
  capture: boolean;
}

/** Undoes broadcasting and promotion, so that no derivative has to. */
function conform(gradient: Tensor, edge: Edge, node: Node, index: number): Tensor {
  const { shape, dtype } = edge.node.outputs[edge.index];
  let fitted = gradient;
  if (!sameShape(gradient.shape, shape)) {
    if (!broadcastsTo(shape, gradient.shape)) {
      throw new RuntimeError(
        `Function ${node.name} returned an invalid gradient at index ${index} - got ` +
          `${showShape(gradient.shape)} but expected shape compatible with ${showShape(shape)}`,
      );
    }
    fitted = gradient.sumToSize(shape);
  }
  if (fitted.dtype === dtype) return fitted;
  return (isComplex(dtype) ? fitted : fitted.real()).cast(dtype);
}

/** Whether nobody else could see `gradient` change, so that a leaf may take it instead of a copy. */
function isUnshared(gradient: Tensor, leaf: Tensor): boolean {
  const { storage, base } = gradient;
  const alone = gradient.refs === 1 && storage.refs === (base ? 2 : 1) && (base?.refs ?? 1) === 1;
  return (
    alone && !storage.isShared && storage.length === leaf.count && sameShape(gradient.strides, leaf.strides)
  );
}

function accumulate(holder: Tensor, gradient: Tensor): void {
  if (!holder.grad) {
    const strides = isDense(holder) ? holder.strides : undefined;
    const taken = !gradMode.enabled && holder.accumulator && isUnshared(gradient, holder);
    holder.grad = taken
      ? gradient.over(gradient)
      : Tensor.allocate(holder.shape, holder.dtype, strides).copy_(gradient);
  } else if (gradMode.enabled || !holder.accumulator) {
    holder.grad = holder.grad.add(gradient);
  } else {
    holder.grad.add_(gradient);
  }
}

const storagesOf = (tensors: Gradients): Storage[] => tensors.flatMap((tensor) => tensor?.storage ?? []);

/** What the pass knows about one node. */
interface Visit {
  readonly node: Node;
  /** Counted references to the sums of its outputs' gradients so far. */
  readonly gradients: Gradients;
  waitingFor: number;
  /** Whether a target lies at or below it. */
  useful: boolean;
}

class Pass {
  private readonly visits = new Map<Node, Visit>();
  private readonly captured: Gradients = [];
  /** Those that got their first gradient before the batch was known to be sound. */
  private readonly onTrust: Tensor[] = [];

  constructor(private readonly options: PassOptions) {}

  *run(roots: Edge[], seeds: Tensor[]): Task<Gradients> {
    const before = { ...gradMode };
    Object.assign(gradMode, { enabled: this.options.createGraph, inference: false });
    for (const { node } of roots) node.retain();
    for (const seed of seeds) seed.retain();
    try {
      requestVerdict();
      this.explore(roots);
      yield* this.step(() => this.deliver(roots, seeds, roots[0].node), seeds);
      const ready: Visit[] = [];
      for (const visit of this.visits.values()) if (visit.waitingFor === 0) enqueue(ready, visit);
      for (let visit = ready.pop(); visit; visit = ready.pop()) {
        if (visit.useful) yield* this.visit(visit);
        for (const edge of visit.node.edges) {
          const next = edge && (this.visits.get(edge.node) as Visit);
          if (next && --next.waitingFor === 0) enqueue(ready, next);
        }
      }
      yield* verdict();
      for (const holder of this.onTrust.splice(0)) holder.release();
      return (this.options.targets ?? []).map((_, i) =>
        this.captured[i] ? adopt(this.captured[i].retain()) : null,
      );
    } finally {
      Object.assign(gradMode, before);
      for (const holder of this.onTrust) {
        holder.grad = null;
        holder.release();
      }
      for (const { gradients } of this.visits.values()) releaseAll(gradients);
      releaseAll(this.captured);
      for (const seed of seeds) seed.release();
      for (const { node } of roots) node.release();
    }
  }

  private explore(roots: Edge[]): void {
    const { targets } = this.options;
    const enter = (node: Node): Visit => {
      let visit = this.visits.get(node);
      if (!visit) {
        if (node.refusal) throw node.refusal;
        visit = { node, gradients: node.outputs.map(() => null), waitingFor: 0, useful: !targets };
        this.visits.set(node, visit);
      }
      return visit;
    };
    for (const { node } of roots) enter(node);
    for (const node of this.visits.keys())
      for (const edge of node.edges) if (edge) enter(edge.node).waitingFor++;
    if (!targets) return;
    const wanted = new Set(targets.map(({ node }) => node));
    for (const visit of [...this.visits.values()].sort((a, b) => a.node.id - b.node.id)) {
      visit.useful = wanted.has(visit.node) || this.needed(visit.node).includes(true);
    }
  }

  private needed(node: Node): boolean[] {
    return node.edges.map((edge) => edge !== null && (this.visits.get(edge.node) as Visit).useful);
  }

  private step(body: () => void, inputs: Gradients): Task<void> {
    return patiently(
      () => tidy(body),
      () => storagesOf(inputs),
    );
  }

  private *visit(visit: Visit): Task<void> {
    const { node, gradients } = visit;
    if (node.hooks.length > 0 || node.retainers.length > 0 || this.options.targets)
      yield* this.observe(visit);
    if (gradients.some((gradient) => gradient !== null)) {
      activity.enter(node.name);
      try {
        if (node instanceof Accumulator) yield* this.finishLeaf(node, gradients);
        else if (typeof node.backward !== "function" || node.hooks.length > 0 || anomalyMode.enabled)
          yield* this.differentiateWatched(visit);
        else yield* this.differentiate(visit, node.backward);
      } finally {
        activity.leave();
      }
    }
    releaseAll(gradients);
  }

  private *observe({ node, gradients }: Visit): Task<void> {
    for (const [index, gradient] of gradients.entries()) {
      if (!gradient) continue;
      for (const callback of hooksOf(node, index)) {
        const [changed] = yield* call(callback, [gradients[index]]);
        if (changed) replace(gradients, index, checkUnchanged(changed, node.outputs[index]));
      }
    }
    for (const { tensor, index } of [...node.retainers]) {
      const gradient = gradients[index];
      if (gradient) yield* this.accumulate(tensor, gradient);
    }
    const { targets, capture } = this.options;
    targets?.forEach((target, i) => {
      if (capture && target.node === node) replace(this.captured, i, gradients[target.index]);
    });
  }

  /** A first gradient can be taken back if the batch is refused. A sum cannot, and so has to wait. */
  private *accumulate(holder: Tensor, gradient: Tensor): Task<void> {
    if (awaitsVerdict()) {
      if (holder.grad) yield* verdict();
      else this.onTrust.push(holder.retain());
    }
    yield* this.step(() => accumulate(holder, gradient), [gradient, holder.grad]);
  }

  private *finishLeaf(node: Accumulator, gradients: Gradients): Task<void> {
    if (this.options.capture) return;
    if (node.successor) return yield* this.finishChangedLeaf(node, gradients[0] as Tensor);
    if (node.hooks.length > 0) yield* runHooks(node, "before", gradients);
    const { leaf } = node;
    const [gradient] = gradients;
    if (!gradient || leaf?.accumulator !== node) return;
    yield* this.accumulate(leaf, gradient);
    if (node.hooks.length === 0) return;
    if (hooksOf(node, "accumulated").length > 0) yield* verdict();
    yield* runHooks(node, "accumulated", []);
    yield* runHooks(node, "after", [], gradients);
  }

  /** The leaf's `.data` has been given another dtype or shape since the forward pass. */
  private *finishChangedLeaf(node: Accumulator, gradient: Tensor): Task<void> {
    let latest = node;
    while (latest.successor) latest = latest.successor;
    const { leaf } = latest;
    if (leaf?.accumulator !== latest) return;
    if (!sameShape(leaf.shape, gradient.shape))
      throw new RuntimeError(
        "A leaf's `.data` was given another shape between the forward pass and this call.",
      );
    yield* verdict();
    yield* this.step(() => accumulate(leaf, gradient.cast(leaf.dtype)), [gradient, leaf.grad]);
  }

  private *differentiate({ node, gradients }: Visit, backward: Backward): Task<void> {
    const needed = this.needed(node);
    if (!needed.includes(true)) return;
    if (node.spent) throw alreadyFreed();
    const run = (): void => tidy(() => this.deliver(node.edges, backward(gradients, needed), node));
    const outcome = tryOnce(run, driver.canWait, false);
    if (outcome instanceof MustWait) yield* retry(outcome, run, () => this.storagesUsedBy(node, gradients));
    if (!this.options.retainGraph) node.freeSaved();
  }

  /** As `differentiate`, with the results held in the open for the driver to make, see or change. */
  private *differentiateWatched({ node, gradients }: Visit): Task<void> {
    const needed = this.needed(node);
    if (!needed.includes(true)) return;
    if (node.spent) throw alreadyFreed();
    const results: Gradients = node.edges.map(() => null);
    const hold = (found: Gradients): void =>
      node.edges.forEach((_, i) => void replace(results, i, found[i] ?? null));
    const step = (body: () => void) =>
      patiently(
        () => tidy(body),
        () => [...this.storagesUsedBy(node, gradients), ...storagesOf(results)],
      );
    try {
      yield* runHooks(node, "before", gradients);
      const { backward } = node;
      if (typeof backward === "function") yield* step(() => hold(backward(gradients, needed)));
      else hold(yield* call(backward, gradients));
      yield* step(() =>
        hold(node.edges.map((edge, i) => edge && results[i] && conform(results[i], edge, node, i))),
      );
      if (anomalyMode.enabled) yield* step(() => checkForNaN(node, results));
      yield* runHooks(node, "after", results, gradients);
      yield* step(() => this.deliver(node.edges, results, node));
    } finally {
      releaseAll(results);
    }
    if (!this.options.retainGraph) node.freeSaved();
  }

  private storagesUsedBy(node: Node, gradients: Gradients): Storage[] {
    const saved = node.saved.flatMap(({ storage }) => storage ?? []);
    return [...storagesOf([...gradients, ...this.sumsBelow(node)]), ...saved];
  }

  private sumsBelow(node: Node): Gradients {
    return node.edges.map((edge) => edge && (this.visits.get(edge.node) as Visit).gradients[edge.index]);
  }

  /** Adds `results` to the sums at `edges`. Nothing is stored until all is computed, in case of a retry. */
  private deliver(edges: readonly (Edge | null)[], results: Gradients, from: Node): void {
    const sums = new Map<Gradients, Tensor[]>();
    edges.forEach((edge, i) => {
      const [result, visit] = [results[i], edge && this.visits.get(edge.node)];
      if (!edge || !result || !visit?.useful) return;
      const gradient = conform(result, edge, from, i);
      const pending = sums.get(visit.gradients) ?? [];
      const earlier = pending[edge.index] ?? visit.gradients[edge.index];
      pending[edge.index] = earlier ? earlier.add(gradient) : gradient;
      sums.set(visit.gradients, pending);
    });
    for (const [into, pending] of sums) pending.forEach((sum, index) => void replace(into, index, sum));
  }
}

const urgency = ({ node }: Visit): number => (node instanceof Accumulator ? Infinity : node.id);

/** Leaves run first, then the newest node, which is PyTorch's order and so the order in which hooks fire. */
function enqueue(ready: Visit[], visit: Visit): void {
  let [low, high] = [0, ready.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (urgency(ready[middle]) <= urgency(visit)) low = middle + 1;
    else high = middle;
  }
  if (low === ready.length) ready.push(visit);
  else ready.splice(low, 0, visit);
}

export function backwardPass(roots: Edge[], seeds: Tensor[], options: PassOptions): Task<Gradients> {
  return new Pass(options).run(roots, seeds);
}
