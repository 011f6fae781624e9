/** The LU factorization. */

import { factorLu } from "../../backend/cpu/dense/elimination";
import { Matrix } from "../../backend/cpu/dense/matrix";
import { op } from "../../dispatch";
import { RuntimeError } from "../../errors";
import { sameShape, showShape } from "../../shape";
import type { Tensor } from "../../tensor";
import { hostValues } from "../transfer/values";
import {
  batchOf,
  checkDecomposable,
  checkIsMatrix,
  forEachMatrix,
  INFO,
  identityLike,
  rowsOf,
  shortSideOf,
  times,
} from "./batches";
import { flipped } from "./matmul";
import { checkSystem, solveTriangular } from "./solve";

/** The `P` of `A = P @ L @ U`, from LAPACK's list of row swaps. */
function permutationOf(packed: Tensor, pivots: Tensor): Tensor {
  const [rows, expected] = [rowsOf(packed), [...batchOf(packed), shortSideOf(packed)]];
  if (pivots.dtype !== "int32" || !sameShape(pivots.shape, expected))
    throw new RuntimeError(`LU pivots must be a torch.int32 tensor of shape ${showShape(expected)}`);
  return forEachMatrix(
    [pivots.unsqueeze(-2)],
    [{ shape: [rows, rows], dtype: packed.dtype }],
    ([{ values }]) => {
      const swapped = Matrix.identity(rows);
      for (const [row, pivot] of values.entries()) {
        if (pivot < 1 || pivot > rows)
          throw new RuntimeError(`LU pivots must lie between 1 and ${rows}, but one is ${pivot}`);
        swapped.swapRows(row, pivot - 1);
      }
      return [swapped.transposed()];
    },
  )[0];
}

function triangles(packed: Tensor): Tensor[] {
  const k = shortSideOf(packed);
  const lower = packed.slice(-1, 0, k).tril(-1);
  return [lower.add(identityLike(packed, rowsOf(packed), k)), packed.slice(-2, 0, k).triu()];
}

/** The leading square decides the factors; any further rows or columns are solved against it. */
function luGradient(grad: Tensor, packed: Tensor, pivots: Tensor): Tensor {
  const k = shortSideOf(packed);
  const square = (whole: Tensor): Tensor => whole.slice(-2, 0, k).slice(-1, 0, k);
  const below = (whole: Tensor): Tensor => whole.slice(-2, k).slice(-1, 0, k);
  const beside = (whole: Tensor): Tensor => whole.slice(-2, 0, k).slice(-1, k);
  const [Lt, Ut] = triangles(square(packed)).map(flipped);
  const ofLower = times(Lt, square(grad)).sub(times(beside(grad), flipped(beside(packed))));
  const ofUpper = times(square(grad), Ut).sub(times(flipped(below(packed)), below(grad)));
  const overL = (B: Tensor): Tensor => solveTriangular(Lt, B, true, true, true);
  const overU = (B: Tensor): Tensor => solveTriangular(Ut, B, false, false);
  const permuted = grad.newZeros(grad.shape);
  square(permuted).copy_(overL(overU(ofLower.tril(-1).add(ofUpper.triu()))));
  below(permuted).copy_(overU(below(grad)));
  beside(permuted).copy_(overL(beside(grad)));
  return times(permutationOf(packed, pivots), permuted);
}

export const luFactorEx = op(
  "linalg.luFactorEx(A: Tensor, *, pivot: bool = True, check_errors: bool = False) -> Promise<(LU, pivots, info)>",
  "`lu_factor`, with a status code for each matrix instead of an error.",
).primitive({
  forward(A, pivot, checkErrors) {
    checkDecomposable("torch.lu_factor", A, "any");
    if (!pivot) throw new RuntimeError("linalg.lu_factor: LU without pivoting is not implemented on the CPU");
    const results = forEachMatrix(
      [A],
      [{ shape: A.shape.slice(-2) }, { shape: [shortSideOf(A)], dtype: "int32" }, INFO],
      ([a]) => {
        const { packed, swaps, info } = factorLu(a);
        return [packed, swaps.map((row) => row + 1), [info]];
      },
    );
    const zero = checkErrors && (hostValues(results[2]) as Int32Array).find((code) => code !== 0);
    if (!zero) return results;
    throw new RuntimeError(
      `torch.linalg.lu_factor: U[${zero},${zero}] is zero and using it on lu_solve would result in a division by zero. ` +
        "linalg.lu and linalg.lu_factor_ex accept singular matrices.",
    );
  },
  gradFn: "LinalgLuFactorExBackward0",
  saves: ["result"],
  derivative: { A: (grad, { results }) => luGradient(grad, results[0], results[1]) },
});

export const luFactor = op(
  "linalg.luFactor(A: Tensor, *, pivot: bool = True) -> Promise<(LU, pivots)>",
  "L and U packed into one matrix, and the row swaps, counted from 1.",
).composite((A, pivot) => luFactorEx(A, pivot, true).slice(0, 2));

export const legacyLu = op(
  "lu(A: Tensor, pivot: bool = True, get_infos: bool = False) -> Promise<Tensor[]>",
  "The older form of `linalg.lu_factor_ex`.",
).composite((A, pivot, getInfos) => luFactorEx(A, pivot).slice(0, getInfos ? 3 : 2));

export const luUnpack = op(
  "torch.luUnpack(LU_data: Tensor, LU_pivots: Tensor, unpack_data: bool = True, unpack_pivots: bool = True) -> Promise<(P, L, U)>",
  "The three matrices that `linalg.lu_factor` packs. Those not asked for are empty.",
).composite((packed, pivots, unpackData, unpackPivots) => {
  checkIsMatrix("torch.lu_unpack", packed, "LU_data");
  const nothing = (): Tensor => packed.newZeros([0]);
  return [
    unpackPivots ? permutationOf(packed, pivots) : nothing(),
    ...(unpackData ? triangles(packed) : [nothing(), nothing()]),
  ];
});

export const lu = op(
  "linalg.lu(A: Tensor, *, pivot: bool = True) -> Promise<(P, L, U)>",
  "`A = P @ L @ U`, with partial pivoting.",
).composite((A, pivot) => {
  const [packed, pivots] = luFactorEx(A, pivot);
  return luUnpack(packed, pivots);
});

export const luSolve = op(
  "linalg.luSolve(LU: Tensor, pivots: Tensor, B: Tensor, *, left: bool = True, adjoint: bool = False) -> Promise<Tensor>",
  "Solves `A @ X = B`, or `X @ A = B`, given `linalg.lu_factor(A)`. With `adjoint`, for the transpose of `A`.",
).composite((packed, pivots, B, left, adjoint) => {
  checkSystem("linalg.lu_solve", packed, B, left);
  const [P, columns] = [permutationOf(packed, pivots), left ? B : flipped(B)];
  const solution =
    left !== adjoint
      ? solveTriangular(packed, solveTriangular(packed, times(flipped(P), columns), false, true, true), true)
      : times(
          P,
          solveTriangular(
            flipped(packed),
            solveTriangular(flipped(packed), columns, false),
            true,
            true,
            true,
          ),
        );
  return left ? solution : flipped(solution);
}, "LinalgLuSolveBackward0");

export const legacyLuSolve = op(
  "luSolve(input: Tensor, LU_data: Tensor, LU_pivots: Tensor) -> Promise<Tensor>",
  "The older form of `linalg.lu_solve`, with the right-hand side first.",
).composite((B, packed, pivots) => luSolve(packed, pivots, B));
