/** What PyTorch asks of the two operands of a binary op. */

import type { Operand } from "../../dispatch";
import { isScalar } from "../../dtype";
import { ArgumentError } from "../../errors";

/** The check of an op that takes a number on either side, but not on both. */
export const needsATensor =
  (name: string) =>
  (input: Operand, other: Operand): void => {
    if (!isScalar(input) || !isScalar(other)) return;
    throw new ArgumentError(
      `${name}() received an invalid combination of arguments - got two numbers, but expected at least one Tensor`,
    );
  };
