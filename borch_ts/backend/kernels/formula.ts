/** Runs a formula on whichever back end suits it. */

import { fitsGpu } from "../../dtype";
import { product } from "../../shape";
import { runFormulaOnCpu } from "../cpu/formula";
import { FormulaCall, type Input, isStrided, Position, type Request } from "../formula/call";
import { prechecked } from "../formula/precheck";
import { isMeta, meta } from "../meta";
import { movingWork, runsOnGpu } from "../placement";
import { repeatable, unprepared } from "../repeatable";
import type { Strided } from "../storage";
import { runFormulaOnGpu } from "../webgpu/formula";

/** A single value that the CPU knows goes to the GPU as a parameter, which saves an upload. */
const isParameter = ({ shape, storage }: Strided): boolean => shape.length === 0 && storage.hostValid;

const onlyValue = (single: Strided): number | bigint => single.storage.host(single)[single.offset];

/** As a position, a seed keeps all its 32 bits. */
function withSeed(request: Request): Request {
  const at = request.formula.inputs.indexOf("SEED");
  if (at < 0) return request;
  const seed = new Position([], [], Number(onlyValue(request.inputs[at] as Strided)));
  return { ...request, inputs: request.inputs.with(at, seed) };
}

const asParameter = (input: Input): Input =>
  isStrided(input) && isParameter(input) ? onlyValue(input) : input;

const runWithParameters = (request: Request): void =>
  runFormulaOnGpu(new FormulaCall({ ...request, inputs: withSeed(request).inputs.map(asParameter) }));

const runSeededOnCpu = (request: Request): void => runFormulaOnCpu(new FormulaCall(withSeed(request)));

export function runFormula(request: Request): void {
  const { formula, outputs, shape } = request;
  if (meta.isActive && outputs.every(isMeta)) return;
  const count = product(shape);
  if (count === 0 && outputs.length > 0 && outputs.every((output) => output.shape.includes(0))) return;
  const tensors: Strided[] = [];
  let hasParameters = false;
  for (const input of request.inputs) {
    if (!isStrided(input)) continue;
    if (shape.length > 0 && isParameter(input)) hasParameters = true;
    else tensors.push(input);
  }
  const onlyMoves = tensors.length === 1 && formula.values.get("result")?.kind === "input";
  const work = onlyMoves && tensors[0].dtype === outputs[0].dtype ? movingWork(count, tensors[0]) : count;
  if (!runsOnGpu(work, tensors, outputs) || !fitsGpu(request.compute)) {
    if (hasParameters && formula.inputs.includes("SEED")) repeatable(request, unprepared, runSeededOnCpu);
    else repeatable(request, FormulaCall.of, runFormulaOnCpu);
    return;
  }
  const rest = prechecked(request);
  if (hasParameters) repeatable(rest, unprepared, runWithParameters);
  else runFormulaOnGpu(new FormulaCall(rest));
}
