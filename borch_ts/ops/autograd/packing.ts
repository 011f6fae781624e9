/** What nodes save, handed to the caller to keep in a form of its own: `saved_tensors_hooks`. */

import { noGrad } from "../../autograd/mode";
import { type Node, nodesBelow } from "../../autograd/node";
import { Saved } from "../../autograd/saved";
import { op } from "../../dispatch";
import { RuntimeError } from "../../errors";
import { sameShape, showShape } from "../../shape";
import { fromArray, hostValues, readable } from "../transfer/values";

/** The values that one node saved. It does not keep the node alive. */
class Parcel {
  constructor(readonly items: readonly Saved[]) {}
}

/** PyTorch packs a built-in op's arguments in the order of their names, of which the first is `self`. */
function inPackingOrder(node: Node): Saved[] {
  const spelled = (name: string): string => (name === "input" ? "self" : name);
  const names = Object.keys(node.noted ?? {}).sort((a, b) => spelled(a).localeCompare(spelled(b)));
  const all = new Set([...names.flatMap((name) => node.savedAs(name) ?? []), ...node.saved]);
  return [...all].filter((saved) => saved.hasValues && saved.storage);
}

export const savedSince = op(
  "runtime.savedSince(outputs: Tensor[], mark: int, known: Tensor[]) -> any",
  "The tensors that nodes since `mark` saved, and for each node its id, its parcel, and which of the items are its outputs.",
).composite((outputs, mark, known) => {
  const savers = nodesBelow(outputs, mark)
    .map((node) => ({ node, items: inPackingOrder(node) }))
    .filter(({ items }) => items.length > 0);
  const tensorOf = (saved: Saved) =>
    known.find((tensor) => saved.follows(tensor) && saved.isAsSaved) ?? saved.unpackWithHistory();
  return [
    savers.flatMap(({ items }) => items.map(tensorOf)),
    savers.map(({ node, items }) => [
      node,
      node.id,
      new Parcel(items),
      items.map(({ edge }) => edge?.node === node),
    ]),
  ];
});

export const emptyParcel = op(
  "runtime.emptyParcel(parcel: any) -> None",
  "Frees the values of a parcel, until `fillParcel`.",
).composite((parcel) => {
  for (const saved of (parcel as Parcel).items) saved.free();
});

export const fillParcel = op(
  "runtime.fillParcel(parcel: any, tensors: Tensor[]) -> None",
  "Gives a node back the values that it saved.",
).composite((parcel, tensors) => {
  const { items } = parcel as Parcel;
  const fitted = items.map(({ shape, dtype }, i) => {
    if (sameShape(shape, tensors[i].shape)) return noGrad(() => tensors[i].cast(dtype));
    throw new RuntimeError(
      `unpack_hook returned a tensor of shape ${showShape(tensors[i].shape)} for one of shape ${showShape(shape)}`,
    );
  });
  items.forEach((saved, i) => {
    const twin = new Saved(fitted[i], null, true);
    saved.refill(twin);
    twin.free();
  });
});

export const offGpu = op(
  "runtime.offGpu(input: Tensor) -> Promise<Tensor>",
  "The same values outside the graph, in a tensor that holds none of the GPU's memory.",
).task(function* (input) {
  if (!input.storage.gpuValid) return input.detach();
  return fromArray(hostValues(yield* readable(input)).slice(), input.shape, input.dtype);
});
