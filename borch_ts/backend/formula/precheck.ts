/**
 * Labels and indices mostly come from the CPU. Checking them there raises at the op itself, as PyTorch
 * does, and leaves the backward pass no verdict to wait for.
 */

import { isScalar } from "../../dtype";
import { broadcastShapes, product, type Shape } from "../../shape";
import { runFormulaOnCpu } from "../cpu/formula";
import { repeatable } from "../repeatable";
import { FormulaCall, type Input, isStrided, type Request } from "./call";
import { type Formula, formulaOf } from "./parse";

/** Past this many elements, a wait for the GPU is the quicker. */
const MOST_ELEMENTS = 65_536;

const splits = new WeakMap<Formula, { check: Formula; rest: Formula }>();

function split(formula: Formula): { check: Formula; rest: Formula } {
  let parts = splits.get(formula);
  if (!parts) {
    const only = (wanted: boolean) =>
      formulaOf(new Map([...formula.values].filter(([name]) => (name === "check") === wanted)));
    parts = { check: only(true), rest: only(false) };
    splits.set(formula, parts);
  }
  return parts;
}

/** What is left of `request` for the GPU, after the CPU has made its check if it cheaply can. */
export function prechecked(request: Request): Request {
  const { formula } = request;
  if (!formula.values.has("check") || product(request.shape) === 0) return request;
  const { check, rest } = split(formula);
  const inputsOf = ({ inputs }: Formula): Input[] =>
    inputs.map((name) => request.inputs[formula.inputs.indexOf(name)]);
  const inputs = inputsOf(check);
  if (check.reductions.length > 0 || inputs.some((input) => isStrided(input) && input.storage.onlyOnGpu))
    return request;
  const shape = inputs.reduce(
    (all: Shape, one) => (isScalar(one) ? all : broadcastShapes(all, one.shape)),
    [],
  );
  if (product(shape) > MOST_ELEMENTS) return request;
  // Labels are compared as they are, which spares converting each to the loss's floats.
  const isWhole = inputs.every((one) => (isStrided(one) ? one.dtype === "int64" : Number.isInteger(one)));
  const compute = isWhole ? "int64" : request.compute;
  const checking = {
    ...request,
    formula: check,
    inputs,
    outputNames: [],
    outputs: [],
    shape,
    dims: [],
    compute,
  };
  repeatable(checking, FormulaCall.of, runFormulaOnCpu);
  return { ...request, formula: rest, inputs: inputsOf(rest) };
}
