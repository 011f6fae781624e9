/** Keeps gradients right when a view, or the tensor under it, is written in place. */

import { RuntimeError } from "../errors";
import { type Geometry, isDense, span } from "../shape";
import type { Tensor } from "../tensor";
import { gradMode, recordsOps } from "./mode";
import { Edge, layoutOf, Node } from "./node";

const geometryOf = ({ shape, strides, offset }: Geometry): Geometry => ({ shape, strides, offset });

/** Marks `view`, which shares `input`'s storage, as a view of it. */
export function linkView(view: Tensor, input: Tensor): void {
  view.setBase(input.base && !input.accumulator ? input.base : input);
  view.isOneOfMany = input.isOneOfMany;
  const tracked = recordsOps() && (input.historyVersion >= 0 || input.accumulator !== null);
  view.historyVersion = tracked ? view.version.writes : -1;
}

/** The gradient of `input`, given that of `view`, when only their places in storage relate them. */
export function gradientThroughStorage(gradient: Tensor, input: Geometry, view: Geometry): Tensor {
  const start = Math.min(input.offset, view.offset);
  const end = Math.max(...[input, view].map(({ shape, strides, offset }) => offset + span(shape, strides)));
  const zeros = gradient.newZeros([end - start]);
  const sums = zeros.addAlongStrides(gradient, view.strides, view.offset - start);
  const result = sums.asStrided(input.shape, input.strides, input.offset - start);
  if (isDense(input)) return result;
  // Elements of `input` that share one place in storage share its gradient evenly.
  const uses = zeros.addAlongStrides(gradient.newOnes(input.shape), input.strides, input.offset - start);
  return result.div(uses.asStrided(input.shape, input.strides, input.offset - start));
}

function requireSameDtype(view: Tensor, base: Tensor): void {
  if (view.dtype === base.dtype && view.storage.isConjugate === base.storage.isConjugate) return;
  throw new RuntimeError(
    "in-place writes cannot be differentiated through a real or conjugate view of a complex tensor",
  );
}

function oneOfManyError(maker: Edge | null, what: string): Error {
  const name = maker?.node.name.replace(/Backward\d*$/, "");
  return new RuntimeError(
    `${maker ? `Output ${maker.index} of ${name}` : "This tensor"} is a view and ${what} modified inplace. ` +
      "It is one of several views that one function returned, and autograd cannot follow writes to those. " +
      "Use an operation that is not in place.",
  );
}

/** After a write, the ops that made `view` no longer describe it: it is now a window on its base. */
export function rebuildViewHistory(view: Tensor, stale: Edge | null = null): void {
  const base = view.base as Tensor;
  if (view.isOneOfMany && base.edge)
    throw oneOfManyError(stale, "its base or another view of its base has been");
  view.historyVersion = view.version.writes;
  if (!base.edge) return;
  requireSameDtype(view, base);
  const [whole, part] = [geometryOf(base), geometryOf(view)];
  const node = new Node("AsStridedBackward0", [base.edge], [layoutOf(view)], ([gradient]) => [
    gradientThroughStorage(gradient as Tensor, whole, part),
  ]);
  view.origin = new Edge(node, 0);
}

/** Records that `target` now holds the values of `source`, or constants if that is null. */
export function rebaseHistory(target: Tensor, source: Edge | null): void {
  const { base } = target;
  if (!base) {
    target.origin = source;
    return;
  }
  requireSameDtype(target, base);
  const [whole, part] = [geometryOf(base), geometryOf(target)];
  const node = new Node("CopySlices", [base.edge, source], [layoutOf(base)], ([gradient], [needsRest]) => {
    const length = span(whole.shape, whole.strides);
    const flat = (gradient as Tensor).newEmpty([length]);
    const rest = flat.asStrided(whole.shape, whole.strides, 0).copy_(gradient as Tensor);
    const written = flat.asStrided(part.shape, part.strides, part.offset - whole.offset);
    const taken = written.clone();
    if (needsRest) written.zero_();
    return [needsRest ? rest : null, taken];
  });
  base.origin = new Edge(node, 0);
  rebuildViewHistory(target);
}

/** Refuses any write, recorded or not. */
export function checkNotInference({ inference }: Tensor): void {
  if (inference !== "made" || gradMode.inference) return;
  throw new RuntimeError(
    "Inplace update to inference tensor outside InferenceMode is not allowed. Write to a clone() of it.",
  );
}

/** Refuses a recorded write that would lose a leaf's values or bypass the graph. */
export function checkWritable(target: Tensor): void {
  const maker = (target.base ?? target).customView;
  if (maker) {
    throw new RuntimeError(
      `Output 0 of ${maker} is a view and is being modified inplace. The write would bypass that ` +
        "function's backward: clone the output first.",
    );
  }
  if (target.isOneOfMany && target.base && !target.accumulator)
    throw oneOfManyError(target.origin, "is being");
  if (target.base && target.historyVersion < 0 && !target.accumulator) {
    throw new RuntimeError(
      "A view was created in no_grad mode and is being modified inplace with grad mode enabled. " +
        "Put both the view and the write inside the no_grad block, or both outside it.",
    );
  }
  if (target.base?.accumulator) {
    throw new RuntimeError(
      "a view of a leaf Variable that requires grad is being used in an in-place operation.",
    );
  }
  if (target.accumulator) {
    throw new RuntimeError("a leaf Variable that requires grad is being used in an in-place operation.");
  }
}
