/**
 * The shapes in which Python's functions hand their arguments to an op. Each puts a usual call in the op's order, and
 * returns false for any other, which the function's own Python code then handles.
 */

import { isScalar } from "../../dtype";
import { Tensor } from "../../tensor";
import type { Call } from "./reader";

export type Form = (call: Call) => boolean;

const isOperand = (value: unknown): boolean => value instanceof Tensor || isScalar(value);

const isMethodOf = (count: number, { positional, keywords }: Call): boolean =>
  positional.length === count && keywords === null && positional[0] instanceof Tensor;

const operator: Form = (call) => isMethodOf(2, call) && isOperand(call.positional[1]);

/** Any sequence but a tuple may be meant either as one index or as several. */
function listsIndices(call: Call): boolean {
  const index = call.positional[1];
  if (Array.isArray(index)) return call.typeNameOf(index) === "tuple";
  call.positional[1] = [index];
  return true;
}

export const FORMS = {
  call: () => true,
  unary: (call) => isMethodOf(1, call),
  operator,
  reflected(call) {
    if (!operator(call)) return false;
    call.positional.reverse();
    return true;
  },
  getitem: (call) => isMethodOf(2, call) && listsIndices(call),
  setitem: (call) => isMethodOf(3, call) && isOperand(call.positional[2]) && listsIndices(call),
} satisfies Record<string, Form>;
