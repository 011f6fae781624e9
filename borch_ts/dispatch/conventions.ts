/** Rules that hold for the op that the user calls, and not for the ops that it is made of. */

import { autocast, inferenceTensors, recordsOps } from "../autograd/mode";
import { requireVerdict } from "../autograd/verdict";
import { repeatable, unprepared } from "../backend/repeatable";
import { RuntimeError } from "../errors";
import { Tensor } from "../tensor";
import { autocastArguments } from "./autocast";
import { checkPlacesSavable, withSavableArguments } from "./inference";
import { type Declaration, run } from "./registry";

/** Runs an op for its user. A declaration may name one in place of `runInModes`. */
export type Convention = (declaration: Declaration, args: unknown[]) => unknown;

export const runInModes: Convention = (declaration, given) => {
  const mayMeetInference = inferenceTensors.exist && recordsOps();
  let args = autocast.dtype ? autocastArguments(declaration, given) : given;
  if (mayMeetInference) args = withSavableArguments(declaration, args);
  const result = run(declaration, args);
  if (mayMeetInference && result instanceof Tensor && result !== args[0] && result.gradFn)
    checkPlacesSavable(declaration, args);
  return result;
};

/** PyTorch saves a Python number that scales a tensor, and lessons on `retain_graph` rely on the error. */
export const scaling: Convention = (declaration, args) => {
  const result = runInModes(declaration, args) as Tensor;
  if (result.gradFn) result.gradFn.singleUse = true;
  return result;
};

export const splitting: Convention = (declaration, args) => {
  const parts = runInModes(declaration, args) as Tensor[];
  for (const part of parts) part.isOneOfMany = true;
  return parts;
};

export const keepingStatistics: Convention = (declaration, args) => {
  if (args.includes(true)) repeatable({}, unprepared, requireVerdict);
  return runInModes(declaration, args);
};

export const refusingConjugates: Convention = (declaration, args) => {
  if (!(args[0] as Tensor).isConj()) return runInModes(declaration, args);
  throw new RuntimeError(
    "view_as_real doesn't work on unresolved conjugated tensors. Call resolve_conj() first, which makes a copy.",
  );
};
