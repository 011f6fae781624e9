/** Gradients that a backward pass holds, and the hooks and checks that look at them. */

import { labelOf } from "../dtype";
import { RuntimeError } from "../errors";
import { sameShape } from "../shape";
import type { Callback, Task } from "../task";
import type { Tensor } from "../tensor";
import type { Gradients, Hook, Layout, Node } from "./node";

export function hooksOf({ hooks }: Node, wanted: Hook["when"]): Callback[] {
  return hooks.flatMap(({ when, callback }) => (when === wanted ? callback : []));
}

export function* call(callback: Callback, tensors: Gradients): Task<Gradients> {
  return ((yield { kind: "call", callback, tensors }) ?? []) as Gradients;
}

/** Shows each hook `held` and `extra`. What it returns takes the place of `held`. */
export function* runHooks(
  node: Node,
  when: Hook["when"],
  held: Gradients,
  extra: Gradients = [],
): Task<void> {
  for (const callback of hooksOf(node, when)) {
    const changed = yield* call(callback, [...held, ...extra]);
    if (changed.length === 0) continue;
    if (changed.length !== held.length) {
      throw new RuntimeError(
        `hook has returned an incorrect number of values (got ${changed.length}, but expected ${held.length})`,
      );
    }
    for (const [i, tensor] of changed.entries())
      replace(held, i, tensor && checkUnchanged(tensor, held[i] ?? tensor));
  }
}

export function checkUnchanged(gradient: Tensor, { shape, dtype }: Layout): Tensor {
  if (gradient.dtype !== dtype) {
    throw new RuntimeError(
      `hook has changed the type of value (was torch.${labelOf(dtype)}Tensor got torch.${labelOf(gradient.dtype)}Tensor)`,
    );
  }
  if (!sameShape(gradient.shape, shape)) throw new RuntimeError("hook has changed the size of value");
  return gradient;
}

export function checkForNaN({ name }: Node, results: Gradients): void {
  const index = results.findIndex((result) => {
    const mismatches = result?.ne(result).sum();
    return mismatches && mismatches.storage.host()[mismatches.offset] > 0;
  });
  if (index >= 0) throw new RuntimeError(`Function '${name}' returned nan values in its ${index}th output.`);
}

/** `held` counts its tensors. */
export function replace(held: Gradients, index: number, tensor: Tensor | null): void {
  tensor?.retain();
  held[index]?.release();
  held[index] = tensor;
}

export function releaseAll(held: Gradients): void {
  for (let i = 0; i < held.length; i++) replace(held, i, null);
}
