/** Clearing gradients between steps. */

import { op } from "../../dispatch";
import type { Tensor } from "../../tensor";
import { changeSeated } from "./runs";

export const clearGrads = op(
  "runtime.clearGrads(inputs: Tensor[], set_to_none: bool) -> None",
  "Drops the `.grad` of each tensor, or fills it with zeros.",
).composite((inputs, setToNone) => {
  const kept: Tensor[] = [];
  for (const input of inputs) {
    if (setToNone) input.grad = null;
    else if (input.grad) {
      input.grad.origin = null;
      input.grad.requiresGrad = false;
      kept.push(input.grad);
    }
  }
  for (const grad of changeSeated(kept, (run) => run.zero_())) grad.zero_();
});
