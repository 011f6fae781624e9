/** The backward pass. It yields to its driver for hooks, custom functions and reads. */

import type { Storage } from "../backend/storage";
import { MustWait } from "../backend/waiting";
import { isComplex } from "../dtype";
import { RuntimeError } from "../errors";
import { adopt, tidy } from "../lifetime";
import { activity } from "../profiler";
import { broadcastsTo, isDense, sameShape, showShape } from "../shape";
import { type Callback, driver, patiently, retry, type Task, tryOnce } from "../task";
import { Tensor } from "../tensor";
import { gradMode } from "./mode";
import { Accumulator, type Backward, type Edge, type Gradients, type Layout, type Node } from "./node";

export interface PassOptions {
  retainGraph: boolean;
  createGraph: boolean;
  /** Differentiate only with respect to these; null means every leaf. */
  targets: Edge[] | null;
  /** Return the targets' gradients, and leave `.grad` alone. */
  capture: boolean;
}

/** Undoes broadcasting and promotion, so that no derivative has to. */
function conform(gradient: Tensor, { shape, dtype }: Layout, node: Node, index: number): Tensor {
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
  return alone && !storage.pin && storage.length === leaf.count && sameShape(gradient.strides, leaf.strides);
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

  constructor(private readonly options: PassOptions) {}

  *run(roots: Edge[], seeds: Tensor[]): Task<Gradients> {
    const before = gradMode.enabled;
    gradMode.enabled = this.options.createGraph;
    for (const { node } of roots) node.retain();
    for (const seed of seeds) seed.retain();
    try {
      this.explore(roots);
      yield* this.step(() => this.deliver(roots, seeds, roots[0].node), seeds);
      const ready = [...this.visits.values()].filter((visit) => visit.waitingFor === 0);
      while (ready.length > 0) {
        const visit = takeNext(ready);
        if (visit.useful) yield* this.visit(visit);
        for (const edge of visit.node.edges) {
          const next = edge && (this.visits.get(edge.node) as Visit);
          if (next && --next.waitingFor === 0) ready.push(next);
        }
      }
      return (this.options.targets ?? []).map((_, i) =>
        this.captured[i] ? adopt(this.captured[i].retain()) : null,
      );
    } finally {
      gradMode.enabled = before;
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
        else if (typeof node.backward === "function") yield* this.differentiate(visit, node.backward);
        else yield* this.askDriver(visit, node.backward);
      } finally {
        activity.leave();
      }
    }
    releaseAll(gradients);
  }

  private *observe({ node, gradients }: Visit): Task<void> {
    for (const { index, callback } of [...node.hooks]) {
      if (index === "after" || !gradients[index]) continue;
      const [replacement] = ((yield { kind: "call", callback, tensors: [gradients[index]] }) ??
        []) as Gradients;
      if (!replacement) continue;
      if (!sameShape(replacement.shape, node.outputs[index].shape)) {
        throw new RuntimeError("hook has changed the size of value");
      }
      replace(gradients, index, replacement);
    }
    const { targets, capture } = this.options;
    for (const { tensor, index } of capture ? [] : node.retainers) {
      const gradient = gradients[index];
      if (gradient) yield* this.step(() => accumulate(tensor, gradient), [gradient, tensor.grad]);
    }
    targets?.forEach((target, i) => {
      if (capture && target.node === node) replace(this.captured, i, gradients[target.index]);
    });
  }

  private *finishLeaf({ leaf, hooks }: Accumulator, [gradient]: Gradients): Task<void> {
    if (!leaf || this.options.capture) return;
    yield* this.step(() => accumulate(leaf, gradient as Tensor), [gradient, leaf.grad]);
    for (const { index, callback } of [...hooks])
      if (index === "after") yield { kind: "call", callback, tensors: [] };
  }

  private *differentiate({ node, gradients }: Visit, backward: Backward): Task<void> {
    const needed = this.needed(node);
    if (!needed.includes(true)) return;
    const run = (): void => tidy(() => this.deliver(node.edges, backward(gradients, needed), node));
    const outcome = tryOnce(run, driver.canWait, false);
    if (outcome instanceof MustWait) {
      const saved = node.saved.flatMap(({ storage }) => storage ?? []);
      yield* retry(outcome, run, () => [...storagesOf([...gradients, ...this.sumsBelow(node)]), ...saved]);
    }
    if (!this.options.retainGraph) node.freeSaved();
  }

  private *askDriver({ node, gradients }: Visit, callback: Callback): Task<void> {
    if (!this.needed(node).includes(true)) return;
    const results = (yield { kind: "call", callback, tensors: gradients }) as Gradients;
    for (const result of results) result?.retain();
    try {
      yield* this.step(() => this.deliver(node.edges, results, node), [...results, ...this.sumsBelow(node)]);
    } finally {
      releaseAll(results);
    }
    if (!this.options.retainGraph) node.freeSaved();
  }

  private sumsBelow(node: Node): Gradients {
    return node.edges.map((edge) => edge && (this.visits.get(edge.node) as Visit).gradients[edge.index]);
  }

  /** Adds `results` to the sums at `edges`. Nothing is stored until all is computed, in case of a retry. */
  private deliver(edges: readonly (Edge | null)[], results: Gradients, from: Node): void {
    const sums: { into: Gradients; index: number; sum: Tensor }[] = [];
    edges.forEach((edge, i) => {
      const [result, visit] = [results[i], edge && this.visits.get(edge.node)];
      if (!edge || !result || !visit?.useful) return;
      const [into, { index }] = [visit.gradients, edge];
      const gradient = conform(result, edge.node.outputs[index], from, i);
      const earlier =
        sums.findLast((other) => other.into === into && other.index === index)?.sum ?? into[index];
      sums.push({ into, index, sum: earlier ? earlier.add(gradient) : gradient });
    });
    for (const { into, index, sum } of sums) replace(into, index, sum);
  }
}

function replace(held: Gradients, index: number, tensor: Tensor | null): void {
  tensor?.retain();
  held[index]?.release();
  held[index] = tensor;
}

function releaseAll(held: Gradients): void {
  for (let i = 0; i < held.length; i++) replace(held, i, null);
}

/** Leaves first, then the newest node, which is PyTorch's order and so the order in which hooks fire. */
function takeNext(ready: Visit[]): Visit {
  let best = ready.length - 1;
  for (let i = best - 1; i >= 0 && !(ready[best].node instanceof Accumulator); i--) {
    if (ready[i].node instanceof Accumulator || ready[i].node.id > ready[best].node.id) best = i;
  }
  return ready.splice(best, 1)[0];
}

export function backwardPass(roots: Edge[], seeds: Tensor[], options: PassOptions): Task<Gradients> {
  return new Pass(options).run(roots, seeds);
}
