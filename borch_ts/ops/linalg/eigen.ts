/** Eigendecompositions, and the matrix exponential. */

import { exponential } from "../../backend/cpu/dense/exponential";
import { generalEigen } from "../../backend/cpu/dense/schur";
import { symmetricEigen } from "../../backend/cpu/dense/symmetric";
import { isRecording, op } from "../../dispatch";
import { complexOf, isFloating } from "../../dtype";
import { RuntimeError } from "../../errors";
import type { Tensor } from "../../tensor";
import { cat } from "../structure";
import {
  batchOf,
  checkDecomposable,
  failure,
  forEachMatrix,
  gapsBetween,
  identityLike,
  rowsOf,
  times,
} from "./batches";
import { flipped } from "./matmul";
import { solve } from "./solve";

const NO_CONVERGENCE =
  "The algorithm failed to converge because the input matrix is ill-conditioned or has too many repeated eigenvalues.";

function decomposeSymmetric(A: Tensor, triangle: string, withVectors: boolean): Tensor[] {
  checkDecomposable("linalg.eigh", A, "square");
  if (!/^[LU]$/i.test(triangle))
    throw new RuntimeError(`Expected UPLO argument to be 'L' or 'U', but got ${triangle}`);
  const n = rowsOf(A);
  return forEachMatrix([A], [{ shape: [n] }, { shape: [withVectors ? n : 0, n] }], ([a], place) => {
    const found = symmetricEigen(a, triangle.toUpperCase() === "U", withVectors);
    if (!found) throw failure("linalg.eigh", batchOf(A), place, NO_CONVERGENCE);
    return [found.values, found.vectors];
  });
}

export const eigh = op(
  "linalg.eigh(input: Tensor, UPLO: str = 'L') -> Promise<(eigenvalues, eigenvectors)>",
  "Ascending eigenvalues and orthonormal eigenvectors of a symmetric matrix, of which one triangle is read.",
).primitive({
  forward: (input, triangle) => decomposeSymmetric(input, triangle, true),
  gradFn: "LinalgEighBackward0",
  saves: ["result"],
  derivative: {
    input(grad, { results: [values, V], grads: [, gradV] }) {
      if (!gradV) return times(V.mul(grad.unsqueeze(-2)), flipped(V));
      const turn = times(flipped(V), gradV);
      const twist = turn.sub(flipped(turn)).mul(0.5).div(gapsBetween(values));
      return times(V, twist.add(grad.diagEmbed()), flipped(V));
    },
  },
});

export const eigvalsh = op(
  "linalg.eigvalsh(input: Tensor, UPLO: str = 'L') -> Promise<Tensor>",
  "The ascending eigenvalues of a symmetric matrix.",
).composite(
  (input, triangle) =>
    (isRecording([input]) ? eigh(input, triangle) : decomposeSymmetric(input, triangle, false))[0],
);

function decomposeGeneral(A: Tensor, withVectors: boolean): Tensor[] {
  checkDecomposable("linalg.eig", A, "square");
  const [n, dtype] = [rowsOf(A), complexOf(A.dtype)];
  return forEachMatrix(
    [A],
    [
      { shape: [n], dtype },
      { shape: [withVectors ? n : 0, n], dtype },
    ],
    ([a], place) => {
      if (!Number.isFinite(a.largestMagnitude()))
        throw new RuntimeError("torch.linalg.eig: input tensor should not contain infs or NaNs.");
      const found = generalEigen(a, withVectors);
      if (!found) throw failure("linalg.eig", batchOf(A), place, NO_CONVERGENCE);
      return [found.values, found.vectors];
    },
  );
}

export const eig = op(
  "linalg.eig(input: Tensor) -> Promise<(eigenvalues, eigenvectors)>",
  "The complex eigenvalues, in no set order, and unit eigenvectors of a real square matrix.",
).primitive({
  forward: (input) => decomposeGeneral(input, true),
  gradFn: "LinalgEigBackward0",
  saves: ["result"],
  derivative: {
    input(grad, { results: [values, V], grads: [, gradV] }) {
      const adjoint = flipped(V).conjPhysical();
      let core = identityLike(V).mul(grad.unsqueeze(-2));
      if (gradV) {
        // The vectors keep their length, so what would stretch them has no effect.
        const turn = times(adjoint, gradV.sub(V.mul(V.conjPhysical().mul(gradV).real().sum(-2, true))));
        const offDiagonal = identityLike(V).neg().add(1);
        core = core.add(turn.mul(offDiagonal).div(gapsBetween(values.conjPhysical())));
      }
      return solve(adjoint, times(core, adjoint));
    },
  },
});

export const eigvals = op(
  "linalg.eigvals(input: Tensor) -> Promise<Tensor>",
  "The complex eigenvalues of a real square matrix, in no set order.",
).composite((input) => (isRecording([input]) ? eig(input) : decomposeGeneral(input, false))[0]);

export const matrixExp = op("matrixExp(input: Tensor) -> Promise<Tensor>", "The matrix exponential.", {
  also: ["linalg.matrixExp"],
}).primitive({
  forward(input) {
    checkDecomposable("linalg.matrix_exp", isFloating(input.dtype) ? input.cast("float64") : input, "square");
    return forEachMatrix([input], [{ shape: input.shape.slice(-2) }], ([a]) => [exponential(a)])[0];
  },
  gradFn: "LinalgMatrixExpBackward0",
  saves: ["input"],
  derivative: {
    // The exponential of [[A, G], [0, A]] has the derivative at A in the direction G as its top right block.
    input(grad, { input }): Tensor {
      const [A, n] = [flipped(input), rowsOf(input)];
      const blocks = cat([cat([A, grad], -1), cat([A.newZeros(A.shape), A], -1)], -2);
      return matrixExp(blocks).slice(-2, 0, n).slice(-1, n);
    },
  },
});
