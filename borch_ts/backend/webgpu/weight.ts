/** Guesses how many steps a formula takes for each element. */

import { DTYPES, type DType, type Lane } from "../../dtype";
import type { Plan } from "../formula/call";
import type { Formula } from "../formula/parse";

/** A GPU does about this much arithmetic in the time that the loads and the store of one step take. */
export const OPERATIONS_PER_STEP = 32;
export const OPERANDS_PER_STEP = 3;
const FUNCTION_OPERATIONS = 16;
const PLAIN = new Set(["neg", "abs", "max", "min", "sum", "prod", "amax", "amin", "stored"]);
/** These loop over bits. */
const LOOPING: Record<Lane, Record<string, number>> = {
  f32: { "%": 256, pow: 64 },
  i32: { gcd: 512, pow: 64 },
  i64: { "/": 512, "%": 512, gcd: 8192, pow: 512 },
};

export function operationsOf({ terms }: Formula, dtype: DType): number {
  let operations = 0;
  for (const { kind, text, compute = dtype } of terms) {
    if (kind !== "call" && kind !== "reduce") continue;
    const isFunction = /^\w/.test(text) && !PLAIN.has(text);
    operations += LOOPING[DTYPES[compute].lane][text] ?? (isFunction ? FUNCTION_OPERATIONS : 1);
  }
  return operations;
}

export function weightOf({ formula, compute, slots }: Plan): number {
  const operands = slots.filter(({ kind }) => kind === "tensor").length;
  return Math.max(operands / OPERANDS_PER_STEP, operationsOf(formula, compute) / OPERATIONS_PER_STEP);
}
