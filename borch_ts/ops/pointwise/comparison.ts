/** Comparisons, logic, and choosing by a condition. */

import { DTYPES, isScalar, labelOf } from "../../dtype";
import { RuntimeError } from "../../errors";
import { op } from "../declare";

export const eq = op("eq[_](input: Operand, other: Operand)", "`input == other`", {
  operator: "eq",
}).pointwise({
  result: "bool",
  formula: "input == other",
});

export const ne = op("ne[_](input: Operand, other: Operand)", "`input != other`", {
  operator: "ne",
  also: ["notEqual"],
}).pointwise({
  result: "bool",
  formula: "input != other",
});

export const lt = op("lt[_](input: Operand, other: Operand)", "`input < other`", {
  operator: "lt",
  also: ["less"],
}).pointwise({
  result: "bool",
  formula: "input < other",
});

export const le = op("le[_](input: Operand, other: Operand)", "`input <= other`", {
  operator: "le",
  also: ["lessEqual"],
}).pointwise({
  result: "bool",
  formula: "input <= other",
});

export const gt = op("gt[_](input: Operand, other: Operand)", "`input > other`", {
  operator: "gt",
  also: ["greater"],
}).pointwise({
  result: "bool",
  formula: "input > other",
});

export const ge = op("ge[_](input: Operand, other: Operand)", "`input >= other`", {
  operator: "ge",
  also: ["greaterEqual"],
}).pointwise({
  result: "bool",
  formula: "input >= other",
});

export const logicalAnd = op(
  "logicalAnd[_](input: Tensor, other: Tensor)",
  "Whether both are nonzero.",
).pointwise({
  result: "bool",
  formula: "input && other",
});

export const logicalOr = op(
  "logicalOr[_](input: Tensor, other: Tensor)",
  "Whether either is nonzero.",
).pointwise({
  result: "bool",
  formula: "input || other",
});

export const logicalNot = op("logicalNot[_](input: Tensor)", "Whether it is zero.").pointwise({
  result: "bool",
  formula: "!input",
});

export const where = op(
  "torch.where(condition: Tensor, input: Operand, other: Operand)",
  "`input` where `condition` holds, else `other`.",
).pointwise({
  check({ dtype }) {
    if (dtype === "bool" || dtype === "uint8") return;
    throw new RuntimeError(
      `where expected condition to be a boolean tensor, but got a tensor with dtype ${labelOf(dtype)}`,
    );
  },
  formula: "condition ? input : other",
  derivative: { input: "condition ? grad : 0", other: "condition ? 0 : grad" },
});

export const whereMethod = op(
  "Tensor.where(input: Tensor, condition: Tensor, other: Operand)",
  "This tensor where `condition` holds, else `other`.",
).composite((input, condition, other) => where(condition, input, other));

export const maskedFill = op(
  "maskedFill[_](input: Tensor, mask: Tensor, value: Operand)",
  "`value` where `mask` holds.",
).pointwise({
  dtype: ({ input }) => input.dtype,
  check(_, mask, value) {
    if (mask.dtype !== "bool") {
      throw new RuntimeError(
        `masked_fill_ only supports boolean masks, but got mask with dtype ${DTYPES[mask.dtype].cType}`,
      );
    }
    if (!isScalar(value) && value.rank > 0) {
      throw new RuntimeError(
        `masked_fill_ only supports a 0-dimensional value tensor, but got tensor with ${value.rank} dimension(s).`,
      );
    }
  },
  formula: "mask ? value : input",
  derivative: { input: "mask ? 0 : grad", value: "mask ? grad : 0" },
});
