/** The LDL factorization of symmetric matrices that need not be definite. As in PyTorch, it has no derivative. */

import { factorLdl, solveLdl } from "../../backend/cpu/dense/indefinite";
import { op } from "../../dispatch";
import { isIntegral, labelOf } from "../../dtype";
import { RuntimeError } from "../../errors";
import { sameShape, showShape, wrapDim } from "../../shape";
import { checkDecomposable, checkInfo, forEachMatrix, INFO, rowsOf } from "./batches";
import { checkSystem } from "./solve";

export const ldlFactorEx = op(
  "linalg.ldlFactorEx(input: Tensor, *, hermitian: bool = False, check_errors: bool = False) -> Promise<(LD, pivots, info)>",
  "`ldl_factor`, with a status code for each matrix instead of an error.",
).primitive({
  forward(A, _hermitian, checkErrors) {
    checkDecomposable("torch.linalg.ldl_factor_ex", A, "square");
    const results = forEachMatrix(
      [A],
      [{ shape: A.shape.slice(-2) }, { shape: [rowsOf(A)], dtype: "int32" }, INFO],
      ([a]) => {
        const { packed, pivots, info } = factorLdl(a);
        return [packed, pivots, [info]];
      },
    );
    if (checkErrors)
      checkInfo(
        "torch.linalg.ldl_factor",
        results[2],
        (row) => `D[${row},${row}] is zero, so the matrix is singular.`,
      );
    return results;
  },
  gradFn: "NotImplemented",
  derivative: {},
});

export const ldlFactor = op(
  "linalg.ldlFactor(input: Tensor, *, hermitian: bool = False) -> Promise<(LD, pivots)>",
  "L and D of a symmetric matrix packed into one, and the exchanges, as LAPACK's `sytrf` gives them.",
).composite((A, hermitian) => ldlFactorEx(A, hermitian, true).slice(0, 2));

const badPivots = (demand: string): Error =>
  new RuntimeError(
    `Pivots given to ldl_solve must ${demand}. Did you properly pass the result of ldl_factor?`,
  );

export const ldlSolve = op(
  "linalg.ldlSolve(LD: Tensor, pivots: Tensor, B: Tensor, *, hermitian: bool = False) -> Promise<Tensor>",
  "Solves `A @ X = B`, given `linalg.ldl_factor(A)`.",
).primitive({
  forward(packed, pivots, B) {
    const name = "torch.linalg.ldl_solve";
    wrapDim(-2, B.rank);
    checkSystem(name, packed, B, true);
    if (!sameShape(pivots.shape, packed.shape.slice(0, -1))) {
      throw new RuntimeError(
        `${name}: Expected LD.shape[:-1] and pivots.shape to be the same, but got pivots with shape ${showShape(pivots.shape)} instead`,
      );
    }
    if (!isIntegral(pivots.dtype) || pivots.dtype === "bool")
      throw new RuntimeError(`${name}: Expected pivots to be integers. Got ${labelOf(pivots.dtype)}`);
    const inputs = [packed, pivots.cast("int32").unsqueeze(-2), B];
    return forEachMatrix(inputs, [{ shape: B.shape.slice(-2) }], ([factors, { values }, b]) => {
      if (values.includes(0)) throw badPivots("all satisfy |pivot| >= 1");
      if (values.some((pivot) => Math.abs(pivot) > b.rows))
        throw badPivots("all satisfy |pivot| <= LD.size(-2)");
      const solution = solveLdl(factors, values, b);
      if (!solution) throw badPivots("be negative in pairs");
      return [solution];
    })[0];
  },
  gradFn: "NotImplemented",
  derivative: {},
});
