/** The QR factorization, and products of Householder reflections. */

import { applyAll, triangularize } from "../../backend/cpu/dense/householder";
import { Matrix } from "../../backend/cpu/dense/matrix";
import { op } from "../../dispatch";
import { RuntimeError } from "../../errors";
import { sameShape } from "../../shape";
import type { Tensor } from "../../tensor";
import { cat } from "../structure";
import {
  batchOf,
  checkDecomposable,
  columnsOf,
  forEachMatrix,
  identityLike,
  rowsOf,
  shortSideOf,
  times,
} from "./batches";
import { flipped } from "./matmul";
import { solveTriangular } from "./solve";

function qrGradient(Q: Tensor, R: Tensor, gradQ: Tensor, gradR: Tensor): Tensor {
  const k = rowsOf(R);
  // The columns of a wide matrix beyond the first square are just `Q @ R` there.
  const [square, rest] = [R.slice(-1, 0, k), R.slice(-1, k)];
  const ofQ = gradQ.add(times(Q, times(rest, flipped(gradR.slice(-1, k)))));
  const inner = times(gradR.slice(-1, 0, k), flipped(square)).sub(times(flipped(Q), ofQ));
  const symmetric = inner.triu().add(flipped(inner.triu(1)));
  const ofSquare = solveTriangular(flipped(square), times(Q, symmetric).add(ofQ), false, false);
  return cat([ofSquare, times(Q, gradR.slice(-1, k))], -1);
}

export const qr = op(
  "linalg.qr(A: Tensor, mode: str = 'reduced') -> Promise<(Q, R)>",
  "`A = Q @ R`, with orthonormal columns in `Q` and an upper triangular `R`.",
).primitive({
  forward(A, mode) {
    checkDecomposable("linalg.qr", A, "any");
    if (!["reduced", "complete", "r"].includes(mode)) {
      throw new RuntimeError(
        `qr received unrecognized mode '${mode}' but expected one of 'reduced' (default), 'r', or 'complete'`,
      );
    }
    const k = mode === "complete" ? rowsOf(A) : shortSideOf(A);
    const basisSize = mode === "r" ? 0 : k;
    const [Q, R] = forEachMatrix(
      [A],
      [{ shape: [rowsOf(A), basisSize] }, { shape: [k, columnsOf(A)] }],
      ([a]) => [applyAll(triangularize(a), Matrix.identity(a.rows, basisSize)), a.upperTriangle(k)],
    );
    return [mode === "r" ? A.newZeros([0]) : Q, R];
  },
  gradFn: "LinalgQrBackward0",
  saves: ["result"],
  derivative: {
    A(grad, { A, mode, results: [Q, R], grads }) {
      if (mode === "r")
        throw new RuntimeError(
          "The derivative of linalg.qr depends on Q, which is not computed when mode='r'.",
        );
      if (mode === "complete" && rowsOf(A) > columnsOf(A))
        throw new RuntimeError(
          "The QR decomposition is not differentiable when mode='complete' and nrows > ncols.",
        );
      return qrGradient(Q, R, grad, grads[1] ?? R.newZeros(R.shape));
    },
  },
});

export const legacyQr = op(
  "qr(input: Tensor, some: bool = True) -> Promise<(Q, R)>",
  "The older form of `linalg.qr`.",
).composite((input, some) => qr(input, some ? "reduced" : "complete"));

export const geqrf = op(
  "geqrf(input: Tensor) -> Promise<(a, tau)>",
  "QR as LAPACK packs it: R, the reflections' vectors below its diagonal, and their factors.",
).primitive({
  forward(A) {
    checkDecomposable("torch.geqrf", A, "any");
    return forEachMatrix([A], [{ shape: A.shape.slice(-2) }, { shape: [shortSideOf(A)] }], ([a]) => {
      const reflectors = triangularize(a);
      const packed = Matrix.of(a.rows, a.columns, (i, j) => (i > j ? reflectors[j].v[i - j] : a.get(i, j)));
      return [packed, reflectors.map(({ tau }) => tau)];
    });
  },
  derivative: {},
});

/** `Q @ target`, or with the transpose of the `Q` that `packed` and `tau` stand for. */
function reflect(name: string, packed: Tensor, tau: Tensor, target: Tensor, transpose: boolean): Tensor {
  const count = tau.shape.at(-1) ?? Infinity;
  if (count > shortSideOf(packed) || !sameShape(tau.shape.slice(0, -1), batchOf(packed)))
    throw new RuntimeError(
      `${name}: tau must hold, for each matrix of input, at most ${shortSideOf(packed)} factors`,
    );
  const V = packed
    .slice(-1, 0, count)
    .tril(-1)
    .add(identityLike(packed, rowsOf(packed), count));
  const projectors = flipped(V).mul(tau.unsqueeze(-1));
  // How much of its vector each reflection takes away depends on those before it: a triangular system.
  const amounts = solveTriangular(times(projectors, V), times(projectors, target), !transpose, true, true);
  return target.sub(times(V, amounts));
}

export const householderProduct = op(
  "linalg.householderProduct(input: Tensor, tau: Tensor) -> Promise<Tensor>",
  "The first columns of the `Q` that `geqrf` packs.",
  { also: ["orgqr"] },
).composite((input, tau) => {
  const name = "torch.linalg.householder_product";
  checkDecomposable(name, input, "any");
  if (rowsOf(input) < columnsOf(input))
    throw new RuntimeError(`${name}: input.shape[-2] must be greater than or equal to input.shape[-1]`);
  return reflect(name, input, tau, identityLike(input, rowsOf(input), columnsOf(input)), false);
});

export const ormqr = op(
  "ormqr(input: Tensor, tau: Tensor, other: Tensor, left: bool = True, transpose: bool = False) -> Promise<Tensor>",
  "Multiplies `other` by the `Q` that `geqrf` packs.",
).composite((input, tau, other, left, transpose) => {
  for (const matrices of [input, other]) checkDecomposable("torch.ormqr", matrices, "any");
  const target = left ? other : flipped(other);
  if (rowsOf(target) !== rowsOf(input))
    throw new RuntimeError(`torch.ormqr: other.shape[${left ? -2 : -1}] must be equal to input.shape[-2]`);
  const result = reflect("torch.ormqr", input, tau, target, transpose === left);
  return left ? result : flipped(result);
});
