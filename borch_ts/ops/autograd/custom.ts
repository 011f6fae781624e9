/** Nodes whose backward is the caller's own: `autograd.Function`. */

import { Edge, layoutOf, Node } from "../../autograd/node";
import { checkSavable, Saved } from "../../autograd/saved";
import { checkWritable, rebaseHistory } from "../../autograd/views";
import { op } from "../../dispatch";
import { isIntegral } from "../../dtype";
import type { Tensor } from "../../tensor";

/** A custom function may save any tensor, whose history nothing else need hold. */
class SavedWithHistory extends Saved {
  /** Its values may come back after they were freed, and are then freed again. */
  private holdsHistory = true;

  constructor(tensor: Tensor) {
    super(tensor, tensor.edge, true);
    this.edge?.node.retain();
  }

  override free(): void {
    if (this.holdsHistory) this.edge?.node.release();
    this.holdsHistory = false;
    super.free();
  }
}

/** Lets the caller reach what a node saved without keeping the node alive. */
class SavedList {
  constructor(readonly items: (Saved | null)[]) {}
}

export const recordCustom = op(
  "runtime.recordCustom(name: str, backward: Callback, inputs: Tensor?[], outputs: Tensor?[], dirty: Tensor[], constant: Tensor[], saving: Tensor?[]) -> any",
  "Makes `outputs` the results of a new node. Returns them with their history, and a list for `unpackCustom`.",
).composite((name, backward, inputs, outputs, dirty, constant, saving) => {
  const flows = outputs.map((output) => !!output && !isIntegral(output.dtype) && !constant.includes(output));
  const layouts = outputs.map((output) => layoutOf(output ?? { shape: [], dtype: "float32" }));
  const node = new Node(
    name,
    inputs.map((input) => input?.edge ?? null),
    layouts,
    backward,
  ).retain();
  try {
    for (const tensor of saving) if (tensor) checkSavable(tensor);
    for (const target of dirty) checkWritable(target);
    const results = outputs.map((output, index) => {
      if (!output) return null;
      if (dirty.includes(output)) {
        if (flows[index]) rebaseHistory(output, new Edge(node, index));
        return output;
      }
      // A new object, so that one which the function keeps on its context is no cycle.
      const result = output.over(output);
      if (flows[index]) result.origin = new Edge(node, index);
      if (inputs.some((input) => input?.storage === output.storage))
        result.customView = name.replace(/Backward$/, "");
      return result;
    });
    const items = saving.map((tensor) => {
      const index =
        inputs.includes(tensor) && !dirty.includes(tensor as Tensor) ? -1 : outputs.indexOf(tensor);
      const edge: Edge | null = flows[index] ? new Edge(node, index) : null;
      return (
        tensor && (index < 0 ? new SavedWithHistory(tensor).following(tensor) : new Saved(tensor, edge, true))
      );
    });
    node.saved = items.filter((item) => item !== null);
    return [results, new SavedList(items)];
  } finally {
    node.release();
  }
});

export const unpackCustom = op(
  "runtime.unpackCustom(saved: any) -> Tensor?[]",
  "The tensors that a custom function saved, with their history.",
).composite((saved) => (saved as SavedList).items.map((item) => item?.unpackWithHistory() ?? null));
