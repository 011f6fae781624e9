/** Hands a formula to the schedule. */

import { isScalar } from "../../../dtype";
import { Routine } from "../../../schedule/kernel";
import { submit } from "../../../schedule/queue";
import { scalarIn } from "../../cpu/formula";
import { type FormulaCall, type Plan, Position } from "../../formula/call";
import type { Run } from "../program";
import { formulaRun } from "./lower";

function routineOf(plan: Plan): Routine {
  const given = plan.formula.inputs.length;
  const layouts = [...plan.slots.slice(given), ...plan.slots.slice(0, given)].filter(
    ({ kind }) => kind === "tensor",
  );
  // Most formulas fuse, and never run on their own.
  let alone: Run | undefined;
  return new Routine(
    { kind: "formula", plan },
    layouts,
    plan.outputNames.length,
    (buffers, offsets, scalars, fault) => {
      alone ??= formulaRun(plan);
      alone(buffers, offsets, scalars, fault);
    },
  );
}

export function runFormulaOnGpu({ request, plan }: FormulaCall): void {
  const { formula, inputs, outputs, compute, fault } = request;
  const offsets = [];
  const storages = [];
  const scalars = [];
  for (const { offset, storage } of outputs) {
    offsets.push(offset);
    storages.push(storage);
  }
  for (const input of inputs) {
    if (isScalar(input)) scalars.push(scalarIn(input, compute));
    else if (input instanceof Position) scalars.push(input.offset);
    else {
      offsets.push(input.offset);
      storages.push(input.storage);
    }
  }
  plan.gpu ??= routineOf(plan);
  const routine = plan.gpu as Routine;
  submit(
    { routine, offsets, scalars, fault: fault && formula.values.has("check") ? fault : undefined },
    storages,
  );
}
