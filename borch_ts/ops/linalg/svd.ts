/** The singular value decomposition, and what is computed from it. */

import { noGrad } from "../../autograd/mode";
import { singularFactors } from "../../backend/cpu/dense/singular";
import { isRecording, type Operand, op } from "../../dispatch";
import { type DType, float } from "../../dtype";
import { RuntimeError, ValueError } from "../../errors";
import { Tensor } from "../../tensor";
import { randn } from "../random";
import { hostValues } from "../transfer/values";
import {
  batchOf,
  checkDecomposable,
  columnsOf,
  failure,
  forEachMatrix,
  gapsBetween,
  identityLike,
  rowsOf,
  shortSideOf,
  times,
} from "./batches";
import { flipped } from "./matmul";
import { qr } from "./qr";
import { holdsVectors } from "./solve";

function decompose(A: Tensor, vectors: "none" | "reduced" | "full", driver: string | null = null): Tensor[] {
  checkDecomposable("linalg.svd", A, "any");
  if (driver !== null)
    throw new RuntimeError(
      "torch.linalg.svd: keyword argument `driver=` is only supported on CUDA inputs with cuSOLVER backend.",
    );
  const [m, n, k] = [rowsOf(A), columnsOf(A), shortSideOf(A)];
  const [left, right] = { none: [0, 0], reduced: [k, k], full: [m, n] }[vectors];
  return forEachMatrix([A], [{ shape: [m, left] }, { shape: [k] }, { shape: [right, n] }], ([a], place) => {
    const finite = Number.isFinite(a.largestMagnitude());
    const factors = finite && singularFactors(a, vectors);
    if (factors) return [factors.u, factors.values, factors.vh];
    const cause = finite ? "is ill-conditioned" : "contained non-finite values";
    throw failure(
      "linalg.svd",
      batchOf(A),
      place,
      `The algorithm failed to converge because the input matrix ${cause}.`,
    );
  });
}

/** For the reduced factors. Each gradient may be missing. */
function svdGradient([U, S, Vh]: Tensor[], [gradU, gradS, gradVh]: (Tensor | null)[]): Tensor {
  const [row, column] = [S.unsqueeze(-2), S.unsqueeze(-1)];
  let core = (gradS ?? S.newZeros(S.shape)).diagEmbed();
  const twist = (turn: Tensor): Tensor => turn.sub(flipped(turn)).div(gapsBetween(S.mul(S)));
  if (gradU) core = core.add(twist(times(flipped(U), gradU)).mul(row));
  if (gradVh) core = core.add(twist(times(Vh, flipped(gradVh))).mul(column));
  const within = times(U, core, Vh);
  // The long side's vectors can also turn out of the space that they span.
  if (gradU && rowsOf(U) > columnsOf(U))
    return within.add(times(gradU.sub(times(U, times(flipped(U), gradU))).div(row), Vh));
  if (gradVh && rowsOf(Vh) < columnsOf(Vh))
    return within.add(times(U, gradVh.sub(times(gradVh, flipped(Vh), Vh)).div(column)));
  return within;
}

export const svd = op(
  "linalg.svd(A: Tensor, full_matrices: bool = True, *, driver: str? = None) -> Promise<(U, S, Vh)>",
  "`A = U @ diag(S) @ Vh`, with orthonormal vectors and descending singular values.",
).primitive({
  forward: (A, full, driver) => decompose(A, full ? "full" : "reduced", driver),
  gradFn: "LinalgSvdBackward0",
  saves: ["result"],
  derivative: {
    A(_, { A, results: [U, S, Vh], grads: [gradU, gradS, gradVh] }) {
      const k = shortSideOf(A);
      return svdGradient(
        [U.slice(-1, 0, k), S, Vh.slice(-2, 0, k)],
        [gradU?.slice(-1, 0, k) ?? null, gradS, gradVh?.slice(-2, 0, k) ?? null],
      );
    },
  },
});

export const svdvals = op(
  "linalg.svdvals(A: Tensor, *, driver: str? = None) -> Promise<Tensor>",
  "The singular values, in descending order.",
).composite((A, driver) => (isRecording([A]) ? svd(A, false, driver) : decompose(A, "none", driver))[1]);

export const legacySvd = op(
  "svd(input: Tensor, some: bool = True, compute_uv: bool = True) -> Promise<(U, S, V)>",
  "The older form of `linalg.svd`, which gives `V` instead of its transpose.",
).composite((input, some, computeVectors) => {
  if (computeVectors) {
    const [U, S, Vh] = svd(input, !some);
    return [U, S, flipped(Vh)];
  }
  const zeros = (size: number): Tensor => input.newZeros([...batchOf(input), size, size]);
  const S = svdvals(input);
  return [zeros(rowsOf(input)), S, zeros(columnsOf(input))];
});

const epsilonOf = (dtype: DType): number => (dtype === "float64" ? 2 ** -52 : 2 ** -23);
const defaultTolerance = (A: Tensor): number => epsilonOf(A.dtype) * Math.max(rowsOf(A), columnsOf(A));

/** Which of `A`'s singular values `S` are too large to be rounding error. */
function significant(A: Tensor, S: Tensor, atol: Operand | null, rtol: Operand | null): Tensor {
  const perMatrix = (value: Operand): Tensor =>
    value instanceof Tensor ? value.unsqueeze(-1) : S.newZeros([1]).fill_(value);
  const absolute = perMatrix(atol ?? 0);
  const relative = rtol === null ? absolute.le(0).cast(S.dtype).mul(defaultTolerance(A)) : perMatrix(rtol);
  return S.gt(absolute).logicalAnd(S.gt(relative.mul(S.slice(-1, 0, 1))));
}

/** The matrix that the lower triangle stands for, if `hermitian`. */
function completed(name: string, A: Tensor, hermitian: boolean): Tensor {
  checkDecomposable(name, A, hermitian ? "square" : "any");
  return hermitian ? A.tril().add(flipped(A.tril(-1))) : A;
}

export const matrixRank = op(
  "linalg.matrixRank(input: Tensor, *, atol: Operand? = None, rtol: Operand? = None, hermitian: bool = False) -> Promise<Tensor>",
  "How many singular values exceed both `atol` and `rtol` times the largest.",
).composite((input, atol, rtol, hermitian) =>
  noGrad(() =>
    significant(input, svdvals(completed("torch.linalg.matrix_rank", input, hermitian)), atol, rtol).sum(-1),
  ),
);

export const matrixRankAbove = op(
  "linalg.matrixRank(input: Tensor, tol: Operand, hermitian: bool = False) -> Promise<Tensor>",
  "How many singular values exceed `tol`.",
).composite((input, tol, hermitian) => matrixRank(input, tol, 0, hermitian));

export const pinv = op(
  "linalg.pinv(input: Tensor, *, atol: Operand? = None, rtol: Operand? = None, hermitian: bool = False) -> Promise<Tensor>",
  "The Moore-Penrose pseudoinverse. Singular values that `matrix_rank` would not count are taken as zero.",
).primitive({
  forward(input, atol, rtol, hermitian) {
    const [U, S, Vh] = decompose(completed("linalg.pinv", input, hermitian).cast("float64"), "reduced");
    const inverted = S.pow(float(-1)).maskedFill(significant(input, S, atol, rtol).logicalNot(), 0);
    return times(flipped(Vh).mul(inverted.unsqueeze(-2)), flipped(U)).cast(input.dtype);
  },
  gradFn: "LinalgPinvBackward0",
  saves: ["input", "result"],
  derivative: {
    input(grad, { input: A, result: P }) {
      // Grouped so that no product is square in the long side.
      const ofTall = (A: Tensor, P: Tensor, grad: Tensor): Tensor => {
        const [Pt, gradT] = [flipped(P), flipped(grad)];
        const offRange = gradT.sub(times(A, times(P, gradT)));
        const nullSpace = identityLike(P).sub(times(P, A));
        return times(offRange, times(P, Pt)).add(times(Pt, times(P, gradT, nullSpace).sub(times(grad, Pt))));
      };
      return rowsOf(A) >= columnsOf(A)
        ? ofTall(A, P, grad)
        : flipped(ofTall(flipped(A), flipped(P), flipped(grad)));
    },
    atol: null,
    rtol: null,
  },
});

export const pinvBelow = op(
  "linalg.pinv(input: Tensor, rcond: Operand, hermitian: bool = False) -> Promise<Tensor>",
  "With `rcond` as another name for `rtol`.",
).composite((input, rcond, hermitian) => pinv(input, 0, rcond, hermitian));

export const pinverse = op(
  "pinverse(input: Tensor, rcond: float = 1e-15) -> Promise<Tensor>",
  "The older form of `linalg.pinv`.",
).composite((input, rcond) => pinv(input, 0, rcond));

/** LAPACK's drivers differ here only in what they report, as every solution comes from the SVD. */
const DRIVERS = ["gelsy", "gels", "gelsd", "gelss"];

export const lstsq = op(
  "linalg.lstsq(input: Tensor, b: Tensor, rcond: float? = None, *, driver: str? = None) -> Promise<(solution, residuals, rank, singular_values)>",
  "The shortest `X` that brings `input @ X` closest to `b`.",
).composite((A, b, rcond, given) => {
  const [name, driver] = ["torch.linalg.lstsq", given?.toLowerCase() ?? DRIVERS[0]];
  checkDecomposable(name, A, "any");
  if (!DRIVERS.includes(driver))
    throw new RuntimeError(`${name}: parameter \`driver\` should be one of (gels, gelsy, gelsd, gelss)`);
  if (A.dtype !== b.dtype) throw new RuntimeError(`${name}: Expected input and other to have the same dtype`);
  if (A.rank < b.rank || A.rank > b.rank + 1)
    throw new RuntimeError(
      `${name}: input.dim() must be greater or equal to other.dim() and (input.dim() - other.dim()) <= 1`,
    );
  const vectors = holdsVectors(A, b);
  const B = (vectors ? b.unsqueeze(-1) : b).cast("float64");
  if (rowsOf(A) !== rowsOf(B))
    throw new RuntimeError(`${name}: input.size(-2) should match other.size(${vectors ? -1 : -2})`);
  const tolerance =
    driver === "gels" ? 0 : rcond === null ? defaultTolerance(A) : rcond < 0 ? epsilonOf(A.dtype) : rcond;
  const exact = A.cast("float64");
  const X = times(pinv(exact, 0, tolerance), B);
  const S = noGrad(() => svdvals(exact.expand([...batchOf(X), rowsOf(A), columnsOf(A)])));
  const rank = significant(A, S, 0, tolerance).sum(-1);
  const determined =
    rowsOf(A) > columnsOf(A) &&
    (hostValues(rank) as BigInt64Array).every((one) => Number(one) === columnsOf(A));
  const nothing = (dtype = A.dtype): Tensor => A.newZeros([0], dtype);
  return [
    (vectors ? X.squeeze(-1) : X).cast(A.dtype),
    (determined && driver !== "gelsy"
      ? times(exact, X).sub(B).pow(2).sum(-2)
      : X.flatten().slice(0, 0, 0)
    ).cast(A.dtype),
    driver === "gels" ? nothing("int64") : rank,
    driver === "gelsd" || driver === "gelss" ? S.cast(A.dtype) : nothing(),
  ];
}, "LinalgLstsqBackward0");

export const svdLowrank = op(
  "torch.svdLowrank(A: Tensor, q: int? = 6, niter: int? = 2, M: Tensor? = None) -> Promise<Tensor[]>",
  "The leading `q` singular triplets of `A - M`, from a random projection (Halko, Martinsson and Tropp).",
).composite((A, q, niter, M) => {
  checkDecomposable("svd_lowrank", A, "any");
  const [shifted, wide] = [M ? A.sub(M) : A, rowsOf(A) < columnsOf(A)];
  const tall = wide ? flipped(shifted) : shifted;
  const basisOf = (left: Tensor, right: Tensor): Tensor => qr(times(left, right))[0];
  let Q = basisOf(tall, randn([columnsOf(tall), q ?? 6], null, A.dtype));
  for (let i = 0; i < (niter ?? 2); i++) Q = basisOf(tall, basisOf(flipped(tall), Q));
  const [U, S, V] = legacySvd(times(flipped(Q), tall));
  return wide ? [V, S, times(Q, U)] : [times(Q, U), S, V];
});

export const pcaLowrank = op(
  "torch.pcaLowrank(A: Tensor, q: int? = None, center: bool = True, niter: int = 2) -> Promise<Tensor[]>",
  "`(U, S, V)`, where the columns of `V` are the first `q` principal directions of the rows of `A`.",
).composite((A, q, center, niter) => {
  checkDecomposable("pca_lowrank", A, "any");
  const most = shortSideOf(A);
  if (q !== null && (q < 0 || q > most))
    throw new ValueError(`q(=${q}) must be non-negative integer and not greater than min(m, n)=${most}`);
  if (niter < 0) throw new ValueError(`niter(=${niter}) must be non-negative integer`);
  return svdLowrank(A, q ?? Math.min(6, most), niter, center ? A.mean(-2, true) : null);
});
