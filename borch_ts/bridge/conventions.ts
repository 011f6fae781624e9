/** Rules that hold for the op that the user calls, and not for the ops that it is made of. */

import { checkSavable } from "../autograd/saved";
import { requireVerdict } from "../autograd/verdict";
import { isIntegral } from "../dtype";
import { RuntimeError } from "../errors";
import { type Declaration, run } from "../ops/declare/registry";
import { Tensor } from "../tensor";
import { autocastArguments } from "./autocast";

const SCALINGS: unknown[] = ["mul", "truediv"];
const SPLITTERS = new Set(["split", "splitWithSizes", "chunk", "unbind"]);
const KEEP_STATISTICS = new Set(["batchNorm", "nativeBatchNorm", "instanceNorm"]);
const PLACES = new Set(["index", "indices", "target", "mask", "condition", "offsets"]);

/** PyTorch saves indices, labels and masks as they are given, where we save a converted copy. */
function checkPlacesSavable({ schema }: Declaration, args: unknown[]): void {
  schema.parameters.forEach(({ name }, i) => {
    if (!PLACES.has(name) && !/^(index$|embedding)/.test(schema.name)) return;
    for (const item of [args[i]].flat())
      if (item instanceof Tensor && isIntegral(item.dtype)) checkSavable(item);
  });
}

const holdsInference = (value: unknown): boolean =>
  value instanceof Tensor ? value.inference !== null : Array.isArray(value) && value.some(holdsInference);

export function runForUser(declaration: Declaration, args: unknown[]): unknown {
  const { name } = declaration.schema;
  if (name === "viewAsReal" && (args[0] as Tensor).isConj()) {
    throw new RuntimeError(
      "view_as_real doesn't work on unresolved conjugated tensors. Call resolve_conj() first, which makes a copy.",
    );
  }
  if (KEEP_STATISTICS.has(name) && args.includes(true)) requireVerdict();
  const result = run(declaration, autocastArguments(declaration, args));
  if (result instanceof Tensor && result.requiresGrad && result !== args[0]) {
    // PyTorch saves a Python number that scales a tensor, and lessons on `retain_graph` rely on the error.
    if (SCALINGS.includes(declaration.operator) && result.gradFn) result.gradFn.singleUse = true;
    if (holdsInference(args) && result.gradFn) checkPlacesSavable(declaration, args);
  } else if (SPLITTERS.has(name)) {
    for (const part of result as Tensor[]) part.isOneOfMany = true;
  }
  return result;
}
