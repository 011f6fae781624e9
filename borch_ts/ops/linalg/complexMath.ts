/**
 * Complex arithmetic, as real arithmetic on the two parts. The gradient that this gives, that of the
 * real part plus `1j` times that of the imaginary part, is PyTorch's convention. An op that is not
 * here, and does more than move elements, refuses complex tensors.
 */

import {
  compute,
  differentiable,
  forComplex,
  isRecording,
  notImplementedFor,
  type Operand,
} from "../../dispatch";
import { complexOf, type DType, isComplex, isScalar, labelOf, realOf, resultType } from "../../dtype";
import { RuntimeError } from "../../errors";
import type { Tensor } from "../../tensor";
import * as pointwise from "../pointwise";
import * as reduction from "../reduction";
import { cat, indexReduce, scatterReduce } from "../structure";
import { checkIsSquare, identityLike, rowsOf } from "./batches";
import { angle, complex, partsOf } from "./complex";
import { batchedProduct } from "./matmul";
import { inv, solveEx, solveSystems } from "./solve";

/** A real formula in `a + 1j * b` and, for a second operand, `c + 1j * d`. */
function evaluate(formulas: string[], operands: Operand[]): Tensor[] {
  const dtype = resultType(operands);
  const [a, b, c, d] = operands.flatMap((operand) => partsOf(operand, dtype));
  const run = isRecording(operands) ? differentiable : compute;
  return formulas.map((formula) => run(formula, { a, b, c, d }, { compute: realOf(dtype) }));
}

type Elementwise = (...operands: Operand[]) => Tensor;

function toReal(formula: string): Elementwise {
  return (...operands) => evaluate([formula], operands)[0];
}

function toComplex(real: string, imaginary: string, shared = ""): Elementwise {
  return (...operands) => {
    const [first, second] = evaluate([shared + real, shared + imaginary], operands);
    return complex(first, second);
  };
}

/** `safe` stands in for `a` at the origin, so that the branch not taken there has a finite gradient. */
const POLAR = `origin = a == 0 && b == 0; safe = origin ? 1 : a; long = max(abs(safe), abs(b));
  x = safe / long; y = b / long; size = isinf(long) ? long : long * sqrt(x * x + y * y); `;
const HYPERBOLIC = "even = (exp(b) + exp(-b)) / 2; odd = (expm1(b) - expm1(-b)) / 2; ";
/** Dividing by the larger part first keeps the squares in range. */
const QUOTIENT = "larger = max(abs(c), abs(d)); u = c / larger; v = d / larger; scale = c * u + d * v; ";

const magnitude = toReal(`${POLAR}origin ? 0 : size`);
const sum = toComplex("a + c", "b + d");
const difference = toComplex("a - c", "b - d");
const product = toComplex("a * c - b * d", "a * d + b * c");
const quotient = toComplex(
  "larger == 0 ? a / larger : (a * u + b * v) / scale",
  "larger == 0 ? b / larger : (b * u - a * v) / scale",
  QUOTIENT,
);
const logarithm = toComplex("origin ? -INF : log(size)", "atan2(b, a)", POLAR);
const anyPower = toComplex(
  "origin ? pow(0, c) : length * cos(turn)",
  "origin ? 0 : length * sin(turn)",
  `${POLAR}phase = atan2(b, safe); length = exp(c * log(size) - d * phase); turn = d * log(size) + c * phase; `,
);
const same = (input: Operand, other: Operand): Tensor =>
  toReal("a == c && b == d")(input, other).cast("bool");
const scaled = (operand: Operand, alpha: Operand): Operand =>
  Number(alpha) === 1 ? operand : pointwise.mul(operand, alpha);

forComplex(pointwise.add, (input, other, alpha) => sum(input, scaled(other, alpha)));
forComplex(pointwise.sub, (input, other, alpha) => difference(input, scaled(other, alpha)));
forComplex(pointwise.mul, product);
forComplex(pointwise.div, (input, other, mode) => {
  if (mode) throw notImplementedFor(`div_${mode}`, resultType([input, other]));
  return quotient(input, other);
});
forComplex(pointwise.pow, (input, exponent) => {
  const known = isScalar(exponent) ? Number(exponent) : null;
  if (known === 0.5) return (input as Tensor).sqrt();
  return known === 2 ? product(input, input) : anyPower(input, exponent);
});
forComplex(pointwise.square, (input) => product(input, input));
forComplex(pointwise.reciprocal, (input) => quotient(1, input));
forComplex(pointwise.neg, toComplex("-a", "-b"));
forComplex(pointwise.abs, magnitude);
forComplex(angle, toReal("atan2(b, a)"));
forComplex(pointwise.sgn, toComplex("origin ? 0 : a / size", "origin ? 0 : b / size", POLAR));
forComplex(pointwise.exp, toComplex("exp(a) * cos(b)", "exp(a) * sin(b)"));
forComplex(pointwise.log, logarithm);
forComplex(
  pointwise.sqrt,
  toComplex(
    "origin ? 0 : a < 0 ? abs(b) / (2 * root) : root",
    "origin ? 0 : a < 0 ? (atan2(b, a) < 0 ? -root : root) : b / (2 * root)",
    `${POLAR}root = sqrt((size + (a < 0 ? -a : a)) / 2); `,
  ),
);
forComplex(pointwise.sin, toComplex("sin(a) * even", "cos(a) * odd", HYPERBOLIC));
forComplex(pointwise.cos, toComplex("cos(a) * even", "-sin(a) * odd", HYPERBOLIC));

forComplex(pointwise.eq, same);
forComplex(pointwise.ne, (input, other) => same(input, other).logicalNot());
forComplex(pointwise.isnan, (input) => toReal("isnan(a) || isnan(b)")(input.detach()).cast("bool"));
forComplex(pointwise.isinf, (input) => toReal("isinf(a) || isinf(b)")(input.detach()).cast("bool"));
forComplex(pointwise.isfinite, (input) => input.isnan().logicalOr(input.isinf()).logicalNot());
forComplex(pointwise.isclose, (input, other, rtol, atol, equalNan) => {
  const gap = magnitude(difference(input, other));
  const close = gap
    .le(other.abs().mul(rtol).add(atol))
    .logicalAnd(gap.isfinite())
    .logicalOr(same(input, other));
  return equalNan ? close.logicalOr(input.isnan().logicalAnd(other.isnan())) : close;
});

/** For an op that treats the two parts alike. */
function partByPart(operands: Operand[], dtype: DType | null, apply: (...parts: Tensor[]) => Tensor): Tensor {
  const common = complexOf(dtype ?? resultType(operands));
  const parts = operands.map((operand) => partsOf(operand, common));
  const [real, imaginary] = [0, 1].map((i) => apply(...parts.map((pair) => pair[i])));
  return complex(real, imaginary).cast(dtype ?? common);
}

forComplex(pointwise.where, (condition, input, other) =>
  partByPart([input, other], null, (first, second) => pointwise.where(condition, first, second)),
);
forComplex(pointwise.maskedFill, (input, mask, value) => {
  if (!isComplex(input.dtype))
    throw new RuntimeError(`a complex value cannot fill a ${labelOf(input.dtype)} tensor`);
  return partByPart([input, value], input.dtype, (part, filler) => part.maskedFill(mask, filler));
});
forComplex(reduction.sum, (input, dim, keepdim, dtype) =>
  partByPart([input], dtype, (part) => part.sum(dim, keepdim)),
);
forComplex(reduction.mean, (input, dim, keepdim, dtype) =>
  partByPart([input], dtype, (part) => part.mean(dim, keepdim)),
);
forComplex(reduction.cumsum, (input, dim, dtype) => partByPart([input], dtype, (part) => part.cumsum(dim)));
forComplex(reduction.vectorNorm, (input, ord, dim, keepdim, dtype) =>
  reduction.vectorNorm(magnitude(input), ord, dim, keepdim, dtype && realOf(dtype)),
);

function refusal(name: string): (input: Tensor) => never {
  return ({ dtype }) => {
    throw notImplementedFor(name, dtype);
  };
}

// These would take a complex number for two real ones.
forComplex(reduction.unique, refusal("unique"));
forComplex(reduction.uniqueConsecutive, refusal("uniqueConsecutive"));
forComplex(scatterReduce, refusal("scatterReduce"));
forComplex(indexReduce, refusal("indexReduce"));

function matrixParts(left: Tensor, right: Tensor): Tensor[] {
  if (left.dtype === right.dtype) return [left, right].flatMap((side) => partsOf(side, side.dtype));
  throw new RuntimeError(`expected scalar type ${labelOf(left.dtype)} but found ${labelOf(right.dtype)}`);
}

forComplex(batchedProduct, (input, other) => {
  const [a, b, c, d] = matrixParts(input, other);
  return complex(
    batchedProduct(a, c).sub(batchedProduct(b, d)),
    batchedProduct(a, d).add(batchedProduct(b, c)),
  );
});

// `a + 1j * b` acts on the stacked parts of a vector as the real matrix [[a, -b], [b, a]].
forComplex(solveSystems, (A, B) => {
  const [a, b, c, d] = matrixParts(A, B);
  const [stacked, info] = solveSystems(cat([cat([a, b.neg()], -1), cat([b, a], -1)], -2), cat([c, d], -2));
  return [complex(stacked.slice(-2, 0, rowsOf(A)), stacked.slice(-2, rowsOf(A))), info];
});
forComplex(inv, (A) => {
  checkIsSquare("linalg.inv", A);
  return solveEx(A, identityLike(A), true, true)[0];
});
