/** Making complex tensors and taking them apart. Their arithmetic is in `complexMath.ts`. */

import { conjugated } from "../../backend/aliases";
import { type Operand, op } from "../../dispatch";
import { complexOf, type DType, defaults, isComplex, labelOf, realOf } from "../../dtype";
import { RuntimeError } from "../../errors";
import { broadcastShapes } from "../../shape";
import { Tensor } from "../../tensor";
import { viewAsComplex, viewAsReal } from "../structure";
import { fromValues } from "../transfer/values";
import { flipped } from "./matmul";

function checkParts(first: Tensor, second: Tensor): void {
  const [a, b] = [labelOf(first.dtype), labelOf(second.dtype)];
  if (![first, second].every(({ dtype }) => dtype === "float32" || dtype === "float64"))
    throw new RuntimeError(`Expected both inputs to be Float or Double tensors but got ${a} and ${b}`);
  if (a !== b)
    throw new RuntimeError(
      `Expected object of scalar type ${a} but got scalar type ${b} for second argument`,
    );
}

export const complex = op("torch.complex(real: Tensor, imag: Tensor)", "`real + 1j * imag`", {
  out: { sameDtype: true },
}).primitive({
  forward(real, imag) {
    checkParts(real, imag);
    const result = Tensor.allocate(broadcastShapes(real.shape, imag.shape), complexOf(real.dtype));
    for (const [i, part] of [real, imag].entries()) viewAsReal(result).select(-1, i).copy_(part);
    return result;
  },
  derivative: { real: (grad) => grad.real(), imag: (grad): Tensor => imag(grad) },
});

export const polar = op("torch.polar(abs: Tensor, angle: Tensor)", "`abs * exp(1j * angle)`").composite(
  (abs, angle) => {
    checkParts(abs, angle);
    return complex(abs.mul(angle.cos()), abs.mul(angle.sin()));
  },
  "PolarBackward0",
);

export const imag = op("torch.imag(input: Tensor)", "The imaginary part, as a view.", {
  also: ["property.imag"],
}).composite((input) => {
  if (isComplex(input.dtype)) return viewAsReal(input).select(-1, 1);
  throw new RuntimeError("imag is not implemented for tensors with non-complex dtypes.");
});

/** The unrounded parts of the tensors that stand for Python's complex numbers. */
const literals = new WeakMap<Tensor, number[]>();

export const complexLiteral = op(
  "runtime.complexLiteral(real: float, imag: float)",
  "A Python complex number as an operand: it has the default precision, but keeps its own beside float64.",
).composite((real, imag) => {
  const literal = viewAsComplex(fromValues([real, imag], [2], realOf(complexOf(defaults.dtype))));
  literals.set(literal, [real, imag]);
  return literal;
});

/** The real and the imaginary part of any operand, in the precision of `dtype`. */
export function partsOf(operand: Operand, dtype: DType): Tensor[] {
  const precision = realOf(dtype);
  const constant = (value: number): Tensor => fromValues([value], [], precision);
  if (!(operand instanceof Tensor)) return [constant(Number(operand)), constant(0)];
  if (!isComplex(operand.dtype)) return [operand.cast(precision), constant(0)];
  return (
    literals.get(operand)?.map(constant) ?? [operand.real().cast(precision), imag(operand).cast(precision)]
  );
}

export const conjPhysical = op(
  "conjPhysical[_](input: Tensor)",
  "The complex conjugate, as a copy. A real tensor is its own.",
).composite(
  (input) => (isComplex(input.dtype) ? complex(input.real(), imag(input).neg()) : input),
  "ConjPhysicalBackward0",
);

const conjugateView = op("runtime.conjugateView(input: Tensor)", "`conj` of a complex tensor.").view({
  geometry: ({ shape, strides, offset, storage }) => ({
    shape,
    strides,
    offset,
    storage: storage.isMeta ? storage : conjugated(storage),
  }),
  gradFn: "ConjBackward0",
  derivative: { input: (grad) => conjPhysical(grad) },
});

export const conj = op(
  "conj(input: Tensor) -> Promise<Tensor>",
  "The complex conjugate, as a view. While both are in use, the CPU makes their writes.",
).composite((input) => (isComplex(input.dtype) ? conjugateView(input) : input));

export const isConj = op("isConj(input: Tensor) -> bool", "Whether it is a view that `conj` made.").composite(
  (input) => input.storage.isConjugate && isComplex(input.dtype),
);

export const resolveConj = op(
  "resolveConj(input: Tensor)",
  "A copy of a view that `conj` made, or else `input`.",
).composite((input) => (isConj(input) ? input.clone() : input));

export const isNeg = op(
  "isNeg(input: Tensor) -> bool",
  "Whether it is the imaginary part of a view that `conj` made.",
).composite((input) => input.storage.isConjugate && !isComplex(input.dtype) && input.offset % 2 === 1);

export const resolveNeg = op("resolveNeg(input: Tensor)", "A copy if `is_neg`, or else `input`.").composite(
  (input) => (isNeg(input) ? input.clone() : input),
);

export const adjoint = op("adjoint(input: Tensor)", "The conjugate, with the last two dimensions swapped.", {
  also: ["property.mH"],
}).composite((input) => {
  if (input.rank !== 1) return conj(input.rank === 0 ? input : flipped(input));
  throw new RuntimeError(
    "tensor.adjoint() is only supported on matrices or batches of matrices. Got 1-D tensor.",
  );
});

export const H = op("property.H(input: Tensor)", "The conjugate transpose of a matrix.").composite(
  (input) => {
    if (input.rank === 0 || input.rank === 2) return adjoint(input);
    throw new RuntimeError(
      `tensor.H is only supported on matrices (2-D tensors). Got ${input.rank}-D tensor.`,
    );
  },
);

export const angle = op(
  "angle(input: Tensor)",
  "The argument, in radians: pi for a negative real number.",
).pointwise({
  dtype: "float",
  formula: "isnan(input) ? input : input < 0 ? PI : 0",
  derivative: { input: "0" },
});

export const isreal = op("isreal(input: Tensor)", "Whether the imaginary part is zero.").composite((input) =>
  isComplex(input.dtype) ? imag(input).eq(0) : input.newOnes(input.shape, "bool"),
);

export const cfloat = op("Tensor.cfloat(input: Tensor, **options)", "This tensor as complex64.").composite(
  (input) => input.cast("complex64"),
);

export const cdouble = op(
  "Tensor.cdouble(input: Tensor, **options) -> Promise<Tensor>",
  "This tensor as complex128, which the CPU computes.",
).composite((input) => input.cast("complex128"));
