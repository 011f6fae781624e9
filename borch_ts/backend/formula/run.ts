/** Runs a formula on whichever back end suits it. */

import { isScalar } from "../../dtype";
import { product } from "../../shape";
import { runFormulaOnCpu } from "../cpu/formula";
import { movingWork, runsOnGpu } from "../placement";
import type { Strided } from "../storage";
import { runFormulaOnGpu } from "../webgpu/formula";
import { FormulaCall, type Input, Position, type Request } from "./call";

const isStrided = (input: Input): input is Strided => !isScalar(input) && !(input instanceof Position);

/** A single value that the CPU knows goes to the GPU as a parameter, which saves an upload. */
function asParameter(input: Input): Input {
  if (!isStrided(input) || input.shape.length > 0 || !input.storage.hostValid) return input;
  return input.storage.host()[input.offset];
}

export function runFormula(request: Request): void {
  const { formula, outputs, shape } = request;
  if (outputs.length > 0 && outputs.every((output) => output.shape.includes(0))) return;
  const count = product(shape);
  const inputs = shape.length === 0 ? request.inputs : request.inputs.map(asParameter);
  const tensors = inputs.filter(isStrided);
  const onlyMoves = tensors.length === 1 && formula.values.get("result")?.kind === "input";
  const work = onlyMoves && tensors[0].dtype === outputs[0].dtype ? movingWork(count, tensors[0]) : count;
  if (runsOnGpu(work, tensors, outputs) && request.compute !== "float64") {
    runFormulaOnGpu(new FormulaCall({ ...request, inputs }));
  } else {
    runFormulaOnCpu(new FormulaCall(request));
  }
}
