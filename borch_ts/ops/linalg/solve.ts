/** Linear systems and inverses. */

import { factorLu, solveWithLu, substitute } from "../../backend/cpu/dense/elimination";
import { Matrix } from "../../backend/cpu/dense/matrix";
import { op } from "../../dispatch";
import { labelOf } from "../../dtype";
import { RuntimeError } from "../../errors";
import { product, range, sameShape, showShape, without, wrapDims } from "../../shape";
import type { Tensor } from "../../tensor";
import {
  batchOf,
  checkDecomposable,
  checkInfo,
  checkIsMatrix,
  checkIsSquare,
  columnsOf,
  forEachMatrix,
  INFO,
  identityLike,
  rowsOf,
  times,
} from "./batches";
import { flipped } from "./matmul";

export function checkSystem(name: string, A: Tensor, B: Tensor, left: boolean): void {
  checkDecomposable(name, A, "square");
  checkSidesFit(name, A, B, left);
}

function checkSidesFit(name: string, A: Tensor, B: Tensor, left: boolean): void {
  checkIsMatrix(name, B, "B");
  if (A.dtype !== B.dtype) {
    throw new RuntimeError(
      `${name}: Expected A and B to have the same dtype, but found ` +
        `A of type ${labelOf(A.dtype)} and B of type ${labelOf(B.dtype)} instead`,
    );
  }
  if (rowsOf(A) === (left ? rowsOf(B) : columnsOf(B))) return;
  throw new RuntimeError(
    `${name}: Incompatible shapes of A and B for the equation ${left ? "AX" : "XA"} = B ` +
      `(${rowsOf(A)}x${columnsOf(A)} and ${rowsOf(B)}x${columnsOf(B)})`,
  );
}

/** Whether `B` holds one vector for each matrix of `A`, rather than matrices. */
export const holdsVectors = (A: Tensor, B: Tensor): boolean =>
  B.rank === 1 || sameShape(B.shape, A.shape.slice(0, -1));

export const solveTriangular = op(
  "linalg.solveTriangular(input: Tensor, B: Tensor, *, upper: bool, left: bool = True, unitriangular: bool = False) -> Promise<Tensor>",
  "Solves `input @ X = B`, or `X @ input = B`, reading one triangle of `input`.",
).primitive({
  forward(A, B, upper, left, unit) {
    checkSystem("linalg.solve_triangular", A, B, left);
    return forEachMatrix([A, B], [{ shape: B.shape.slice(-2) }], ([a, b]) => [
      left
        ? substitute(a, b, upper, unit)
        : substitute(a.transposed(), b.transposed(), !upper, unit).transposed(),
    ])[0];
  },
  gradFn: "LinalgSolveTriangularBackward0",
  saves: ["input", "result"],
  backward(grad, { input, result, upper, left, unitriangular }, needed) {
    const B: Tensor = solveTriangular(flipped(input), grad, !upper, left, unitriangular);
    if (!needed.input) return { B };
    const full = (left ? times(B, flipped(result)) : times(flipped(result), B)).neg();
    return { B, input: upper ? full.triu(+unitriangular) : full.tril(-unitriangular) };
  },
});

export const triangularSolve = op(
  "triangularSolve(input: Tensor, A: Tensor, upper: bool = True, transpose: bool = False, unitriangular: bool = False) -> Promise<(solution, cloned_coefficient)>",
  "The older form of `linalg.solve_triangular`, with the right-hand side first.",
).composite((B, A, upper, transpose, unit) => {
  const solution = solveTriangular(transpose ? flipped(A) : A, B, upper !== transpose, true, unit);
  return [solution, A.expand([...batchOf(solution), ...A.shape.slice(-2)]).clone()];
});

export const solveSystems = op(
  "runtime.solveSystems(A: Tensor, B: Tensor) -> Promise<(result, info)>",
  "Solves `A @ X = B` for matrices that are already checked.",
).primitive({
  forward: (A, B) =>
    forEachMatrix([A, B], [{ shape: B.shape.slice(-2) }, INFO], ([a, b]) => {
      const factors = factorLu(a);
      return [solveWithLu(factors, b), [factors.info]];
    }),
  saves: ["A", "result"],
  backward(grad, { A, result }, needed) {
    const B: Tensor = solveSystems(flipped(A), grad)[0];
    return { B, A: needed.A ? times(B, flipped(result)).neg() : null };
  },
});

export const solveEx = op(
  "linalg.solveEx(A: Tensor, B: Tensor, *, left: bool = True, check_errors: bool = False) -> Promise<(result, info)>",
  "`solve`, with a status code for each matrix instead of an error.",
).composite((A, B, left, checkErrors) => {
  const vectors = holdsVectors(A, B);
  const columns = vectors ? B.unsqueeze(-1) : B;
  checkDecomposable("linalg.solve", A.real(), "square");
  checkSidesFit("linalg.solve", A, columns, left);
  const [solution, codes] = left ? solveSystems(A, columns) : solveSystems(flipped(A), flipped(columns));
  // Broadcasting repeated the codes of `A`.
  const lead = codes.rank - batchOf(A).length;
  const repeated = range(codes.rank).filter((dim) => codes.shape[dim] !== A.shape[dim - lead]);
  const info =
    repeated.length > 0 && codes.count > 0 ? codes.amax(repeated, true).reshape(batchOf(A)) : codes;
  if (checkErrors)
    checkInfo("torch.linalg.solve", info, () => "The solver failed because the input matrix is singular.");
  const oriented = left ? solution : flipped(solution);
  return [vectors ? oriented.squeeze(-1) : oriented, info];
}, "LinalgSolveExBackward0");

export const solve = op(
  "linalg.solve(A: Tensor, B: Tensor, *, left: bool = True) -> Promise<Tensor>",
  "Solves `A @ X = B`, or `X @ A = B`.",
).composite((A, B, left) => solveEx(A, B, left, true)[0]);

export const invEx = op(
  "linalg.invEx(A: Tensor, *, check_errors: bool = False) -> Promise<(inverse, info)>",
  "`inv`, with a status code for each matrix instead of an error.",
).primitive({
  forward(A, checkErrors) {
    checkDecomposable("linalg.inv", A, "square");
    const [inverse, info] = forEachMatrix([A], [{ shape: A.shape.slice(-2) }, INFO], ([a]) => {
      const factors = factorLu(a);
      return [solveWithLu(factors, Matrix.identity(a.rows)), [factors.info]];
    });
    const describe = (code: number): string =>
      `The diagonal element ${code} is zero, the inversion could not be completed because the input matrix is singular.`;
    if (checkErrors) checkInfo("linalg.inv", info, describe);
    return [inverse, info];
  },
  gradFn: "LinalgInvExBackward0",
  saves: ["result"],
  derivative: { A: (grad, { result }) => times(flipped(result), grad, flipped(result)).neg() },
});

export const inv = op(
  "linalg.inv(A: Tensor) -> Promise<Tensor>",
  "The inverse of a square matrix.",
).composite((A) => invEx(A, true)[0]);

export const inverse = op(
  "inverse(input: Tensor) -> Promise<Tensor>",
  "The inverse of a square matrix.",
).composite((input) => inv(input));

export const matrixPower = op(
  "matrixPower(input: Tensor, n: int) -> Promise<Tensor>",
  "The `n`th power of a square matrix; for a negative `n`, of its inverse.",
  { also: ["linalg.matrixPower"] },
).composite((input, n) => {
  checkIsSquare("linalg.matrix_power", input);
  if (n === 0) return input.clone("contiguous_format").copy_(identityLike(input));
  const power = (base: Tensor, exponent: number): Tensor => {
    if (exponent === 1) return base;
    const even = power(times(base, base), Math.floor(exponent / 2));
    return exponent % 2 === 0 ? even : times(even, base);
  };
  return n === 1 ? input.clone() : power(n < 0 ? inv(input) : input, Math.abs(n));
});

export const tensorinv = op(
  "linalg.tensorinv(A: Tensor, ind: int = 2) -> Promise<Tensor>",
  "The inverse of `A` under `tensordot` over `ind` dimensions.",
).composite((A, ind) => {
  if (ind <= 0) throw new RuntimeError(`Expected a strictly positive integer for 'ind', but got ${ind}`);
  const [head, tail] = [A.shape.slice(0, ind), A.shape.slice(ind)];
  if (product(head) === product(tail))
    return inv(A.reshape([product(head), product(tail)])).reshape([...tail, ...head]);
  throw new RuntimeError(
    "Expected self to satisfy the requirement prod(self.shape[ind:]) == prod(self.shape[:ind]), " +
      `but got ${product(tail)} != ${product(head)}`,
  );
});

export const tensorsolve = op(
  "linalg.tensorsolve(A: Tensor, B: Tensor, dims: int[]? = None) -> Promise<Tensor>",
  "Solves `tensordot(A, X, X.ndim) = B`, after moving `dims` of `A` to the end.",
).composite((A, B, dims) => {
  const moved = wrapDims(dims ?? [], A.rank);
  const system = A.permute([...without(range(A.rank), moved), ...moved]);
  const shape = system.shape.slice(B.rank);
  if (product(shape) === B.count && system.count === B.count ** 2)
    return solve(system.reshape([B.count, B.count]), B.reshape([B.count])).reshape(shape);
  throw new RuntimeError(
    "Expected self to satisfy the requirement prod(self.shape[other.ndim:]) == prod(self.shape[:other.ndim]), " +
      `but got shapes ${showShape(system.shape)} and ${showShape(B.shape)}`,
  );
});
