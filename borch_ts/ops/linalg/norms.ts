/** Matrix norms, the ops that give either those or vector norms, and condition numbers. */

import { op } from "../../dispatch";
import { RuntimeError } from "../../errors";
import { collapse, range, without, wrapDim } from "../../shape";
import type { Tensor } from "../../tensor";
import { vectorNorm } from "../reduction/norms";
import { batchOf, checkIsMatrix, checkIsSquare, checkNotIntegral } from "./batches";
import { invEx } from "./solve";
import { svdvals } from "./svd";

type Order = string | number;

const orderOf = (given: unknown): Order => (typeof given === "string" ? given : Number(given));

/** The norms of a batch of matrices. */
function normOfMatrices(A: Tensor, ord: Order): Tensor {
  if (ord === "fro") return vectorNorm(A, 2, [-2, -1]);
  if (ord === "nuc") return svdvals(A).sum(-1);
  if (typeof ord === "string" || ![1, 2, Infinity].includes(Math.abs(ord)))
    throw new RuntimeError(`linalg.matrix_norm: Order ${ord} not supported.`);
  const candidates = Math.abs(ord) === 2 ? svdvals(A) : vectorNorm(A, 1, Math.abs(ord) === 1 ? -2 : -1);
  if (ord < 0) return candidates.amin(-1);
  return candidates.shape.at(-1) === 0 ? candidates.sum(-1) : candidates.amax(-1);
}

export const matrixNorm = op(
  "linalg.matrixNorm(input: Tensor, ord: any = 'fro', dim: int[] = [-2,-1], keepdim: bool = False, *, dtype: dtype? = None) -> Promise<Tensor>",
  "The norm of the matrices in two dimensions: 'fro', 'nuc', or that induced by ±1, ±2 or ±inf.",
).composite((input, ord, dim, keepdim, dtype) => {
  checkIsMatrix("linalg.matrix_norm", input);
  checkNotIntegral("linalg.matrix_norm", input.dtype);
  if (dim.length !== 2)
    throw new RuntimeError(`linalg.matrix_norm: dim must be a 2-tuple. Got ${dim.join(" ")}`);
  const dims = dim.map((one) => wrapDim(one, input.rank));
  if (dims[0] === dims[1])
    throw new RuntimeError(`linalg.matrix_norm: dims must be different. Got (${dim.join(", ")})`);
  const matrices = input.cast(dtype ?? input.dtype).permute([...without(range(input.rank), dims), ...dims]);
  const norms = normOfMatrices(matrices, orderOf(ord));
  return keepdim ? norms.reshape(collapse(input.shape, dims)) : norms;
});

export const linalgNorm = op(
  "linalg.norm(input: Tensor, ord: any = None, dim: int[]? = None, keepdim: bool = False, *, dtype: dtype? = None) -> Promise<Tensor>",
  "A vector norm over one dimension or a matrix norm over two. By default, the 2-norm of all elements.",
).composite((input, ord, dim, keepdim, dtype) => {
  if (dim && dim.length !== 1 && dim.length !== 2)
    throw new RuntimeError(
      `linalg.norm: If dim is specified, it must be of length 1 or 2. Got [${dim.join(", ")}]`,
    );
  if (ord === null) return vectorNorm(input, 2, dim, keepdim, dtype);
  if (!dim && input.rank !== 1 && input.rank !== 2)
    throw new RuntimeError(
      `linalg.norm: If dim is not specified but ord is, the input must be 1D or 2D. Got ${input.rank}D.`,
    );
  const order = orderOf(ord);
  return typeof order === "string" || (dim?.length ?? input.rank) === 2
    ? matrixNorm(input, order, dim ?? [0, 1], keepdim, dtype)
    : vectorNorm(input, order, dim, keepdim, dtype);
});

export const norm = op(
  "norm(input: Tensor, p: float? = 2, dim: int[]? = None, keepdim: bool = False, dtype: dtype? = None)",
  "The `p`-norm over `dim`, or of everything.",
).composite((input, p, dim, keepdim, dtype) => vectorNorm(input, p ?? 2, dim, keepdim, dtype));

export const namedNorm = op(
  "norm(input: Tensor, p: str, dim: int[]? = None, keepdim: bool = False, dtype: dtype? = None) -> Promise<Tensor>",
  "The Frobenius norm for 'fro', and the nuclear norm for 'nuc'.",
).composite((input, p, dim, keepdim, dtype) => {
  if (p === "fro") return vectorNorm(input, 2, dim, keepdim, dtype);
  if (p !== "nuc") throw new RuntimeError(`only valid string values are 'fro' and 'nuc', found ${p}`);
  return matrixNorm(input, p, dim ?? range(input.rank), keepdim, dtype);
});

export const cond = op(
  "linalg.cond(input: Tensor, p: any = None) -> Promise<Tensor>",
  "The condition number under a matrix norm, by default the spectral one.",
).composite((input, p) => {
  checkIsMatrix("linalg.cond", input);
  const order = orderOf(p ?? 2);
  if (input.count === 0) return input.newZeros(batchOf(input));
  if (order === 2 || order === -2) {
    const values = svdvals(input);
    const [largest, smallest] = [values.select(-1, 0), values.select(-1, -1)];
    return order > 0 ? largest.div(smallest) : smallest.div(largest);
  }
  checkIsSquare(`linalg.cond(ord=${order})`, input);
  const [inverse, info] = invEx(input);
  const singular = info.ne(0);
  const finite = inverse.maskedFill(singular.unsqueeze(-1).unsqueeze(-1), 1);
  return normOfMatrices(input, order).mul(normOfMatrices(finite, order)).maskedFill(singular, Infinity);
});
