/** The graph as its user sees it: nodes, hooks, and trading saved values for a second computation. */

import { Accumulator, type Edge, type Hook, type Node, nextNodeId, nodesBelow } from "../../autograd/node";
import type { Saved } from "../../autograd/saved";
import { op } from "../../dispatch";
import { RuntimeError } from "../../errors";
import type { Callback } from "../../task";
import type { Tensor } from "../../tensor";

function describe(edge: Edge | null) {
  if (!edge) return null;
  const { node, index } = edge;
  const owner = typeof node.backward === "function" ? null : node.backward;
  return { node, index, id: node.id, name: node.name, inputs: node.edges.length, owner };
}

export const gradFnName = op(
  "runtime.gradFnName(input: Tensor) -> str?",
  "The name of the node that made this tensor.",
).composite((input) => input.gradFn?.name ?? null);

export const edgeOf = op(
  "runtime.edgeOf(input: Tensor) -> any",
  "The node that this tensor's gradient goes to, and which of its outputs the tensor is.",
).composite((input) => describe(input.edge));

export const edgesOf = op(
  "runtime.edgesOf(node: any) -> any",
  "As `edgeOf`, for each input of a node.",
).composite((node) => (node as Node).edges.map(describe));

export const leafOf = op(
  "runtime.leafOf(node: any, known: Tensor[]) -> Tensor?",
  "The leaf that a node adds gradients to. One of the caller's `known` objects is reused if it is that tensor.",
).composite((node) => (node instanceof Accumulator ? node.leaf : null));

export const savedOf = op(
  "runtime.savedOf(node: any, name: str, known: Tensor[]) -> Tensor?",
  "The argument of this name, or the `result`, if the node saved its values. `known` is as in `leafOf`.",
).composite((node, name) => {
  const saved = (node as Node).savedAs(name);
  return saved?.hasValues ? saved.unpackWithHistory() : null;
});

const tensorHooks = new WeakMap<Callback, { tensor: Tensor; node: Node }>();

export const addHook = op(
  "runtime.addHook(node: any, when: any, callback: Callback, tensor: Tensor?) -> None",
  "Has backward passes call `callback` at this node. It is released with the node. `tensor` is what it was registered on.",
).composite((node, when, callback, tensor) => {
  (node as Node).addHook({ when: when as Hook["when"], callback });
  if (tensor) tensorHooks.set(callback, { tensor, node: node as Node });
});

/** The hooks that nothing can reach but the caller's one handle to their tensor. */
export const hooksHeldForOneTensor = <T extends Callback>(callbacks: Iterable<T>): T[] =>
  [...callbacks].filter((callback) => {
    const { tensor, node } = tensorHooks.get(callback) ?? {};
    return tensor?.refs === 1 && node?.isHeldOnce && tensor.holds(node);
  });

export const hasOtherLeaves = op(
  "runtime.hasOtherLeaves(outputs: Tensor[], leaves: Tensor[]) -> bool",
  "Whether gradients of `outputs` would flow to any leaf but these.",
).composite((outputs, leaves) =>
  nodesBelow(outputs).some((node) => node instanceof Accumulator && !leaves.includes(node.leaf as Tensor)),
);

export const markGraph = op(
  "runtime.markGraph() -> int",
  "Names the nodes that are made from now on.",
).composite(nextNodeId);

/** What a stretch of the graph saved. It does not keep the nodes alive. */
class Evicted {
  constructor(readonly nodes: { node: Node; saved: readonly Saved[] }[]) {}
}

const savingNodes = (outputs: Tensor[], mark: number) =>
  nodesBelow(outputs, mark).flatMap((node) => (node.saved.length > 0 ? { node, saved: node.saved } : []));

export const evictSaved = op(
  "runtime.evictSaved(outputs: Tensor[], mark: int) -> any",
  "Frees what the nodes since `mark` saved for the gradients of `outputs`, until `refillSaved`.",
).composite((outputs, mark) => {
  const nodes = savingNodes(outputs, mark);
  for (const { saved } of nodes) for (const one of saved) one.free();
  return new Evicted(nodes);
});

export const refillSaved = op(
  "runtime.refillSaved(evicted: any, outputs: Tensor[], mark: int) -> None",
  "Gives back evicted values, from the graph of a repeat of the same computation.",
).composite((evicted, outputs, mark) => {
  const [{ nodes }, repeats] = [evicted as Evicted, savingNodes(outputs, mark)];
  const same =
    nodes.length === repeats.length &&
    nodes.every(({ saved }, i) => saved.every((one, k) => repeats[i].saved[k]?.resembles(one)));
  if (!same) throw new RuntimeError("a checkpointed function did other ops when it was run a second time");
  for (const [i, { node, saved }] of nodes.entries()) {
    if (node.alive) for (const [k, one] of saved.entries()) one.refill(repeats[i].saved[k]);
  }
});
