/** The arithmetic of a backward pass: a node's derivative, and the sums of gradients. All of it is replayed. */

import { chargeTo } from "../backend/flops";
import { isMeta, meta, withMeta } from "../backend/meta";
import { isComplex } from "../dtype";
import { noData, RuntimeError } from "../errors";
import { beginKey, key, replayed } from "../replay";
import { newSite } from "../replay/key";
import { broadcastsTo, isDense, sameShape, showShape } from "../shape";
import { Tensor } from "../tensor";
import { gradMode } from "./mode";
import type { Backward, Edge, Gradients, Node } from "./node";

/** Where the gradients of a node's outputs are summed. */
export interface Sums {
  readonly gradients: Gradients;
  /** Whether a target lies at or below the node. */
  readonly useful: boolean;
}

/** For each edge, the sums at its other end. */
export type Below = readonly (Sums | null)[];

/** Undoes broadcasting and promotion, so that no derivative has to. */
export function conform(gradient: Tensor, edge: Edge, node: Node, index: number): Tensor {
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

export const neededOf = (below: Below): boolean[] => below.map((sums) => sums?.useful ?? false);

/** The first of the edges that ends where edge `i` does. */
function firstLike(edges: readonly (Edge | null)[], i: number): number {
  const { node, index } = edges[i] as Edge;
  let first = 0;
  while (edges[first]?.node !== node || edges[first]?.index !== index) first++;
  return first;
}

/** The sums at `edges` once `results` are added, each at the first edge that ends there. Nothing is stored. */
export function summed(
  edges: readonly (Edge | null)[],
  below: Below,
  results: Gradients,
  from: Node,
): Gradients {
  const totals: Gradients = edges.map(() => null);
  for (let i = 0; i < edges.length; i++) {
    const [edge, result, sums] = [edges[i], results[i], below[i]];
    if (!edge || !result || !sums?.useful) continue;
    const gradient = conform(result, edge, from, i);
    const first = firstLike(edges, i);
    const earlier = totals[first] ?? sums.gradients[edge.index];
    totals[first] = earlier ? earlier.add(gradient) : gradient;
  }
  return totals;
}

/** Whatever is computed from such gradients is on the meta device too. */
export const areOnMeta = (gradients: Gradients): boolean =>
  meta.isInUse && gradients.some((gradient) => gradient !== null && isMeta(gradient));

function spellGradient(gradient: Tensor | null): boolean {
  if (gradient) return key.tensor(gradient);
  key.word(0);
  return true;
}

function spellDerivative({ edges, saved }: Node, gradients: Gradients, below: Below): boolean {
  for (let i = 0; i < gradients.length; i++) if (!spellGradient(gradients[i])) return false;
  for (let i = 0; i < saved.length; i++) if (saved[i].hasValues && !key.saved(saved[i])) return false;
  for (let i = 0; i < edges.length; i++) {
    const edge = edges[i];
    const sums = below[i];
    const first = edge && sums?.useful ? firstLike(edges, i) : -1;
    key.word(first + 1);
    if (!edge || !sums || first !== i) continue;
    key.layout(edge.node.outputs[edge.index]);
    if (!spellGradient(sums.gradients[edge.index])) return false;
  }
  return true;
}

/** As `summed`, with what the node's own derivative makes of `gradients`. */
export function differentiated(node: Node, gradients: Gradients, below: Below): Gradients {
  const { edges, saved } = node;
  const body = () =>
    summed(edges, below, (node.backward as Backward)(gradients, neededOf(below), saved), node);
  chargeTo(node);
  if (areOnMeta(gradients)) return withMeta(true, body);
  const isSpelled = !gradMode.enabled && beginKey(node.site) && spellDerivative(node, gradients, below);
  return isSpelled ? replayed(body) : body();
}

/** Whether nobody else could see `gradient` change, so that a leaf may take it instead of a copy. */
function isUnshared(gradient: Tensor, leaf: Tensor): boolean {
  const { storage, base } = gradient;
  const alone = gradient.refs === 1 && storage.refs === (base ? 2 : 1) && (base?.refs ?? 1) === 1;
  return (
    alone && !storage.isShared && storage.length === leaf.count && sameShape(gradient.strides, leaf.strides)
  );
}

/** `combine`, as a site of replay. */
function replaying(combine: (a: Tensor, b: Tensor) => Tensor): typeof combine {
  const site = newSite();
  return (a, b) =>
    beginKey(site) && key.tensor(a) && key.tensor(b) ? replayed(() => combine(a, b)) : combine(a, b);
}

const copyFor = replaying((holder, gradient) =>
  Tensor.allocate(holder.shape, holder.dtype, isDense(holder) ? holder.strides : undefined).copy_(gradient),
);
const addInto = replaying((total, gradient) => total.add_(gradient));

export function accumulate(holder: Tensor, gradient: Tensor): void {
  if (!meta.isInUse || !(isMeta(holder) || isMeta(gradient))) addToGrad(holder, gradient);
  else if (isMeta(holder)) withMeta(true, () => addToGrad(holder, gradient));
  else throw noData();
}

function addToGrad(holder: Tensor, gradient: Tensor): void {
  const { grad } = holder;
  if (!grad) {
    const taken = !gradMode.enabled && holder.accumulator && isUnshared(gradient, holder);
    holder.grad = taken ? gradient.over(gradient) : copyFor(holder, gradient);
  } else if (gradMode.enabled || !holder.accumulator) {
    holder.grad = grad.add(gradient);
  } else {
    addInto(grad, gradient);
  }
}
