/** The Cholesky factorization. */

import { factorCholesky } from "../../backend/cpu/dense/elimination";
import { op } from "../../dispatch";
import type { Tensor } from "../../tensor";
import {
  checkDecomposable,
  checkInfo,
  forEachMatrix,
  INFO,
  identityLike,
  plusTranspose,
  times,
} from "./batches";
import { flipped } from "./matmul";
import { checkSystem, solveTriangular } from "./solve";

const asLower = (factor: Tensor, upper: boolean): Tensor => (upper ? flipped(factor) : factor);

const notPositive = (order: number): string =>
  "The factorization could not be completed because the input is not positive-definite " +
  `(the leading minor of order ${order} is not positive-definite).`;

export const choleskyEx = op(
  "linalg.choleskyEx(input: Tensor, *, upper: bool = False, check_errors: bool = False) -> Promise<(L, info)>",
  "`cholesky`, with a status code for each matrix instead of an error.",
).primitive({
  forward(A, upper, checkErrors) {
    checkDecomposable("linalg.cholesky", A, "square");
    const results = forEachMatrix([asLower(A, upper)], [{ shape: A.shape.slice(-2) }, INFO], ([a]) => {
      const { lower, info } = factorCholesky(a);
      return [upper ? lower.transposed() : lower, [info]];
    });
    if (checkErrors) checkInfo("linalg.cholesky", results[1], notPositive);
    return results;
  },
  gradFn: "LinalgCholeskyExBackward0",
  saves: ["result"],
  derivative: {
    input(grad, { result, upper }) {
      const L = asLower(result, upper);
      const inner = times(flipped(L), asLower(grad, upper));
      const symmetric = inner
        .tril()
        .add(flipped(inner.tril(-1)))
        .mul(0.5);
      return solveTriangular(L, solveTriangular(flipped(L), symmetric, true), false, false);
    },
  },
});

export const cholesky = op(
  "cholesky(input: Tensor, upper: bool = False) -> Promise<Tensor>",
  "The lower triangular `L` with `L @ L.mT = input`, or its transpose.",
  { also: ["linalg.cholesky"] },
).composite((input, upper) => choleskyEx(input, upper, true)[0]);

export const choleskySolve = op(
  "choleskySolve(input: Tensor, input2: Tensor, upper: bool = False) -> Promise<Tensor>",
  "Solves `A @ X = input`, given the Cholesky factor of `A`.",
).primitive({
  forward(B, factor, upper) {
    checkSystem("cholesky_solve", factor, B, true);
    const L = asLower(factor, upper);
    return solveTriangular(flipped(L), solveTriangular(L, B, false), true);
  },
  saves: ["input2", "result"],
  backward(grad, { input2, upper, result }, needed) {
    const input: Tensor = choleskySolve(grad, input2, upper);
    if (!needed.input2) return { input };
    const ofMatrix = plusTranspose(times(input, flipped(result))).neg();
    return { input, input2: upper ? times(input2, ofMatrix) : times(ofMatrix, input2) };
  },
});

export const choleskyInverse = op(
  "choleskyInverse(input: Tensor, upper: bool = False) -> Promise<Tensor>",
  "The inverse of a matrix, given its Cholesky factor.",
).composite((input, upper) => {
  checkDecomposable("cholesky_inverse", input, "square");
  return choleskySolve(identityLike(input), input, upper);
}, "CholeskyInverseBackward0");
