/** Determinants and their logarithms. */

import { determinantFactors, factorLu } from "../../backend/cpu/dense/elimination";
import { op } from "../../dispatch";
import type { Tensor } from "../../tensor";
import { hostValues } from "../transfer/values";
import { checkDecomposable, forEachMatrix, identityLike, times } from "./batches";
import { flipped } from "./matmul";
import { invEx } from "./solve";
import { svd } from "./svd";

const asMatrices = (scalars: Tensor): Tensor => scalars.unsqueeze(-1).unsqueeze(-1);

/** The derivative of the determinant, by a route that needs no inverse. */
function cofactors(A: Tensor): Tensor {
  const [U, S, Vh] = svd(A);
  const others = S.unsqueeze(-2).expand(A.shape).maskedFill(identityLike(A).ne(0), 1).prod(-1);
  return times(U.mul(others.unsqueeze(-2)), Vh).mul(asMatrices(det(U).mul(det(Vh))));
}

export const det = op("det(input: Tensor) -> Promise<Tensor>", "The determinant.").primitive({
  forward(A) {
    checkDecomposable("linalg.det", A, "square");
    return forEachMatrix([A], [{ shape: [] }], ([a]) => [
      [determinantFactors(factorLu(a)).reduce((total, factor) => total * factor, 1)],
    ])[0];
  },
  gradFn: "LinalgDetBackward0",
  saves: ["input", "result"],
  derivative: {
    input(grad, { input, result }): Tensor {
      if ((hostValues(result) as Float64Array).includes(0)) return cofactors(input).mul(asMatrices(grad));
      return flipped(invEx(input)[0]).mul(asMatrices(grad.mul(result)));
    },
  },
});

export const linalgDet = op("linalg.det(A: Tensor) -> Promise<Tensor>", "The determinant.").composite((A) =>
  det(A),
);

export const slogdet = op(
  "slogdet(input: Tensor) -> Promise<(sign, logabsdet)>",
  "The sign of the determinant and the logarithm of its magnitude.",
).primitive({
  forward(A) {
    checkDecomposable("linalg.slogdet", A, "square");
    return forEachMatrix([A], [{ shape: [] }, { shape: [] }], ([a]) => {
      const factors = determinantFactors(factorLu(a));
      return [
        [factors.reduce((sign, factor) => sign * Math.sign(factor), 1)],
        [factors.reduce((total, factor) => total + Math.log(Math.abs(factor)), 0)],
      ];
    });
  },
  gradFn: "LinalgSlogdetBackward0",
  saves: ["input"],
  derivative: {
    input: (_, { input, grads }) => grads[1] && flipped(invEx(input)[0]).mul(asMatrices(grads[1])),
  },
});

export const linalgSlogdet = op(
  "linalg.slogdet(A: Tensor) -> Promise<(sign, logabsdet)>",
  "The sign of the determinant and the logarithm of its magnitude.",
).composite((A) => slogdet(A));

export const logdet = op(
  "logdet(input: Tensor) -> Promise<Tensor>",
  "The logarithm of the determinant; NaN where that is negative.",
).composite((input) => {
  const [sign, magnitude] = slogdet(input);
  return magnitude.maskedFill(sign.lt(0), NaN);
}, "WhereBackward0");
