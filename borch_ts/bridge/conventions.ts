/** Rules that hold for the op that the user calls, and not for the ops that it is made of. */

import { autocast, inferenceTensors, recordsOps } from "../autograd/mode";
import { refuseIfChecksFail, requireVerdict } from "../autograd/verdict";
import { checksIssued } from "../backend/webgpu/device/faults";
import { type Declaration, run } from "../dispatch/registry";
import { RuntimeError } from "../errors";
import { Tensor } from "../tensor";
import { autocastArguments } from "./autocast";
import { checkPlacesSavable, withSavableArguments } from "./inference";

export type Runner = (declaration: Declaration, args: unknown[]) => unknown;

function runInModes(declaration: Declaration, given: unknown[]): unknown {
  const mayMeetInference = inferenceTensors.exist && recordsOps();
  let args = autocast.dtype ? autocastArguments(declaration, given) : given;
  if (mayMeetInference) args = withSavableArguments(declaration, args);
  const checks = checksIssued.count;
  const result = run(declaration, args);
  if ((mayMeetInference || checksIssued.count > checks) && result instanceof Tensor && result.gradFn) {
    if (checksIssued.count > checks) refuseIfChecksFail(result.gradFn);
    if (mayMeetInference && result !== args[0]) checkPlacesSavable(declaration, args);
  }
  return result;
}

/** PyTorch saves a Python number that scales a tensor, and lessons on `retain_graph` rely on the error. */
const scaling: Runner = (declaration, args) => {
  const result = runInModes(declaration, args) as Tensor;
  if (result.gradFn) result.gradFn.singleUse = true;
  return result;
};

const splitting: Runner = (declaration, args) => {
  const parts = runInModes(declaration, args) as Tensor[];
  for (const part of parts) part.isOneOfMany = true;
  return parts;
};

const keepingStatistics: Runner = (declaration, args) => {
  if (args.includes(true)) requireVerdict();
  return runInModes(declaration, args);
};

const refusingConjugates: Runner = (declaration, args) => {
  if (!(args[0] as Tensor).isConj()) return runInModes(declaration, args);
  throw new RuntimeError(
    "view_as_real doesn't work on unresolved conjugated tensors. Call resolve_conj() first, which makes a copy.",
  );
};

export function runnerFor({ schema: { name }, operator }: Declaration): Runner {
  if (operator === "mul" || operator === "truediv") return scaling;
  if (["split", "splitWithSizes", "chunk", "unbind"].includes(name)) return splitting;
  if (["batchNorm", "nativeBatchNorm", "instanceNorm"].includes(name)) return keepingStatistics;
  return name === "viewAsReal" ? refusingConjugates : runInModes;
}
