/** Guesses how many steps a formula takes for each element. */

import type { Lane } from "../../dtype";
import type { Formula, Term } from "../formula/parse";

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

export function weightOf(formula: Formula, lane: Lane, operands: number): number {
  const terms = new Set<Term>(formula.values.values());
  let operations = 0;
  for (const { kind, text, args } of terms) {
    for (const arg of args) terms.add(arg);
    if (kind === "number" || kind === "input") continue;
    operations += LOOPING[lane][text] ?? (/^\w/.test(text) && !PLAIN.has(text) ? FUNCTION_OPERATIONS : 1);
  }
  return Math.max(operands / OPERANDS_PER_STEP, operations / OPERATIONS_PER_STEP);
}
