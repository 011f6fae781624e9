/** The backward pass. It yields to its driver for hooks, custom functions and reads. */

import { chargeTo, tally } from "../backend/flops";
import { withMeta } from "../backend/meta";
import type { Storage } from "../backend/storage";
import { MustWait } from "../backend/waiting";
import { RuntimeError } from "../errors";
import { adopt, closeArena, openArena, tidy } from "../lifetime";
import { activity } from "../profiler";
import { sameShape } from "../shape";
import { driver, patiently, retry, type Task, tryOnce } from "../task";
import type { Tensor } from "../tensor";
import { call, checkForNaN, checkUnchanged, hooksOf, releaseAll, replace, runHooks } from "./hooks";
import { anomalyMode, gradMode } from "./mode";
import { Accumulator, type Edge, type Gradients, type Node } from "./node";
import { alreadyFreed } from "./saved";
import { accumulate, areOnMeta, conform, differentiated, neededOf, summed } from "./sums";
import { awaitsVerdict, requestVerdict, verdict } from "./verdict";

export interface PassOptions {
  retainGraph: boolean;
  createGraph: boolean;
  /** Differentiate only with respect to these; null means every leaf. */
  targets: Edge[] | null;
  /** Return the targets' gradients, and leave `.grad` alone. */
  capture: boolean;
}

const storagesOf = (tensors: Gradients): Storage[] => tensors.flatMap((tensor) => tensor?.storage ?? []);

/** What the pass knows about one node. */
class Visit {
  /** Counted references to the sums of its outputs' gradients so far. */
  readonly gradients: Gradients;
  /** For each of its edges, the visit at the other end. */
  readonly below: (Visit | null)[];
  /** Leaves run first, then the newest node, which is PyTorch's order and so the order in which hooks fire. */
  readonly urgency: number;
  waitingFor = 0;
  isTarget = false;

  constructor(
    readonly node: Node,
    /** Whether a target lies at or below it. */
    public useful: boolean,
  ) {
    this.gradients = node.outputs.map(nothing);
    this.below = node.edges.map(nothing);
    this.urgency = node instanceof Accumulator ? Infinity : node.id;
  }
}

const nothing = (): null => null;
const isUseful = (visit: Visit | null): boolean => visit?.useful ?? false;
const isGiven = (gradient: Tensor | null): boolean => gradient !== null;

function store(edges: readonly (Edge | null)[], below: readonly (Visit | null)[], totals: Gradients): void {
  for (let i = 0; i < totals.length; i++)
    if (totals[i]) replace((below[i] as Visit).gradients, (edges[i] as Edge).index, totals[i]);
}

class Pass {
  private readonly visits: Visit[] = [];
  /** Those that wait for no other, with the most urgent last. */
  private readonly ready: Visit[] = [];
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
      const starts = this.explore(roots);
      yield* this.step(() => store(roots, starts, summed(roots, starts, seeds, roots[0].node)), seeds);
      for (const visit of new Set(starts)) if (visit.waitingFor === 0) enqueue(this.ready, visit);
      for (let rest = this.hurry(); rest; rest = this.hurry()) yield* rest;
      yield* verdict();
      for (const holder of this.onTrust.splice(0)) holder.release();
      return (this.options.targets ?? []).map((_, i) =>
        this.captured[i] ? adopt(this.captured[i].retain()) : null,
      );
    } finally {
      Object.assign(gradMode, before);
      tally.node = -1;
      for (const holder of this.onTrust) {
        holder.grad = null;
        holder.release();
      }
      for (const { gradients } of this.visits) releaseAll(gradients);
      releaseAll(this.captured);
      for (const seed of seeds) seed.release();
      for (const { node } of roots) node.release();
    }
  }

  /** Returns the visits of the roots. */
  private explore(roots: Edge[]): Visit[] {
    const { visits } = this;
    const { targets } = this.options;
    const enter = ({ node }: Edge): Visit => {
      if (node.visit === null) {
        if (node.refusal) throw node.refusal;
        node.visit = visits[visits.push(new Visit(node, !targets)) - 1];
      }
      return node.visit as Visit;
    };
    try {
      const starts = roots.map(enter);
      for (const { node, below } of visits) {
        for (let i = 0; i < below.length; i++) {
          const edge = node.edges[i];
          const next = edge && enter(edge);
          below[i] = next;
          if (next) next.waitingFor++;
        }
      }
      if (targets) this.findUseful(targets);
      return starts;
    } finally {
      for (const { node } of visits) node.visit = null;
    }
  }

  private findUseful(targets: Edge[]): void {
    const wanted = new Set(targets.map(({ node }) => node));
    for (const visit of this.visits.toSorted((a, b) => a.node.id - b.node.id)) {
      visit.isTarget = wanted.has(visit.node);
      visit.useful = visit.isTarget || visit.below.some(isUseful);
    }
  }

  /** Runs the nodes that need no driver, up to the first that does. It returns the task that finishes that one. */
  private hurry(): Task<void> | null {
    // Not a field: V8 takes such a function to be long-lived, and it would keep each pass's graph alive.
    const passThrough = (visit: Visit): void => this.passThrough(visit);
    for (let visit = this.ready.pop(); visit; visit = this.ready.pop()) {
      if (visit.useful) {
        if (this.isWatched(visit)) return this.visit(visit);
        const outcome = tryOnce(passThrough, driver.canWait, false, visit);
        if (outcome instanceof MustWait) return this.persevere(visit, outcome);
      }
      this.leave(visit);
    }
    return null;
  }

  private isWatched({ node, isTarget }: Visit): boolean {
    if (isTarget || node.hooks.length > 0 || node.retainers.length > 0) return true;
    if (!(node instanceof Accumulator)) return typeof node.backward !== "function" || anomalyMode.enabled;
    return this.options.capture || node.successor !== null || (!!node.leaf?.grad && awaitsVerdict());
  }

  private leave({ gradients, below }: Visit): void {
    releaseAll(gradients);
    for (let i = 0; i < below.length; i++) {
      const next = below[i];
      if (next && --next.waitingFor === 0) enqueue(this.ready, next);
    }
  }

  /** Nothing is stored until all is computed, in case of a retry. */
  private passThrough(visit: Visit): void {
    const { node, gradients, below } = visit;
    if (!gradients.some(isGiven)) return;
    const mark = openArena();
    activity.enter(node.name);
    try {
      if (node instanceof Accumulator) {
        if (node.leaf?.accumulator === node) this.trustingly(node.leaf, gradients[0] as Tensor);
      } else if (below.some(isUseful)) {
        if (node.spent) throw alreadyFreed();
        store(node.edges, below, differentiated(node, gradients, below));
        if (!this.options.retainGraph) node.freeSaved();
      }
    } finally {
      activity.leave();
      closeArena(mark, null);
    }
  }

  private *persevere(visit: Visit, first: MustWait): Task<void> {
    yield* retry(
      first,
      () => this.passThrough(visit),
      () => storagesUsedBy(visit),
    );
    this.leave(visit);
  }

  private step(body: () => void, inputs: Gradients): Task<void> {
    return patiently(
      () => withMeta(areOnMeta(inputs), () => tidy(body)),
      () => storagesOf(inputs),
    );
  }

  private *visit(visit: Visit): Task<void> {
    const { node, gradients } = visit;
    yield* this.observe(visit);
    const isPlain = typeof node.backward === "function" && node.hooks.length === 0 && !anomalyMode.enabled;
    if (isPlain && !(node instanceof Accumulator)) {
      yield* patiently(
        () => this.passThrough(visit),
        () => storagesUsedBy(visit),
      );
    } else if (gradients.some(isGiven)) {
      activity.enter(node.name);
      try {
        if (node instanceof Accumulator) yield* this.finishLeaf(node, gradients);
        else yield* this.differentiateWatched(visit);
      } finally {
        activity.leave();
      }
    }
    this.leave(visit);
  }

  private *observe({ node, gradients }: Visit): Task<void> {
    for (const [index, gradient] of gradients.entries()) {
      if (!gradient) continue;
      for (const callback of hooksOf(node, index)) {
        const [changed] = yield* call(callback, [gradients[index]]);
        if (changed) replace(gradients, index, checkUnchanged(changed, node.outputs[index]));
      }
    }
    for (const { tensor, index } of node.retainers) {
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
    if (holder.grad && awaitsVerdict()) yield* verdict();
    yield* this.step(() => this.trustingly(holder, gradient), [gradient, holder.grad]);
  }

  private trustingly(holder: Tensor, gradient: Tensor): void {
    if (!holder.grad && awaitsVerdict()) this.onTrust.push(holder.retain());
    accumulate(holder, gradient);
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

  /** As `passThrough`, with the results held in the open for the driver to make, see or change. */
  private *differentiateWatched(visit: Visit): Task<void> {
    const { node, gradients, below } = visit;
    const needed = neededOf(below);
    if (!needed.includes(true)) return;
    if (node.spent) throw alreadyFreed();
    const results: Gradients = node.edges.map(() => null);
    const hold = (found: Gradients): void =>
      node.edges.forEach((_, i) => void replace(results, i, found[i] ?? null));
    const step = (body: () => void) =>
      patiently(
        () => withMeta(areOnMeta(gradients), () => tidy(body)),
        () => [...storagesUsedBy(visit), ...storagesOf(results)],
      );
    try {
      yield* runHooks(node, "before", gradients);
      const { backward } = node;
      chargeTo(node);
      if (typeof backward === "function") yield* step(() => hold(backward(gradients, needed, node.saved)));
      else hold(yield* call(backward, gradients));
      yield* step(() =>
        hold(node.edges.map((edge, i) => edge && results[i] && conform(results[i], edge, node, i))),
      );
      if (anomalyMode.enabled) yield* step(() => checkForNaN(node, results));
      yield* runHooks(node, "after", results, gradients);
      yield* step(() => store(node.edges, below, summed(node.edges, below, results, node)));
    } finally {
      releaseAll(results);
    }
    if (!this.options.retainGraph) node.freeSaved();
  }
}

function storagesUsedBy({ node, gradients, below }: Visit): Storage[] {
  const sums = node.edges.map((edge, i) => edge && (below[i] as Visit).gradients[edge.index]);
  const total = node instanceof Accumulator ? (node.leaf?.grad ?? null) : null;
  return [
    ...storagesOf([...gradients, ...sums, total]),
    ...node.saved.flatMap(({ storage }) => storage ?? []),
  ];
}

function enqueue(ready: Visit[], visit: Visit): void {
  let low = 0;
  let high = ready.length;
  while (low < high) {
    const middle = (low + high) >> 1;
    if (ready[middle].urgency <= visit.urgency) low = middle + 1;
    else high = middle;
  }
  for (let at = ready.push(visit) - 1; at > low; at--) ready[at] = ready[at - 1];
  ready[low] = visit;
}

export function backwardPass(roots: Edge[], seeds: Tensor[], options: PassOptions): Task<Gradients> {
  return new Pass(options).run(roots, seeds);
}
