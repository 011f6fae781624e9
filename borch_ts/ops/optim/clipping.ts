/** Clipping gradients by their joint norm: two kernels for each tensor, and no read. */

import { compute, op } from "../../dispatch";
import { vectorNorm } from "../reduction/norms";
import { stack } from "../structure/join";
import { fromValues } from "../transfer/values";

export const totalNorm = op(
  "runtime.totalNorm(tensors: Tensor[], norm_type: float)",
  "The norm of all the elements, as if they were one vector.",
).composite((tensors, order) => {
  if (tensors.length === 0) return fromValues([0], [], "float32");
  const { dtype } = tensors[0];
  if (order !== 2 || dtype !== "float32" || tensors.some((tensor) => tensor.dtype !== dtype))
    return vectorNorm(stack(tensors.map((tensor) => vectorNorm(tensor, order))), order);
  const squares = tensors[0].newZeros([tensors.length]);
  tensors.forEach((x, offset) => {
    const into = squares.over({ shape: x.shape.map(() => 1), strides: x.shape.map(() => 1), offset });
    compute("sum(x * x)", { x }, { dims: x.shape.map((_, dim) => dim), into });
  });
  return squares.sum().sqrt();
});

export const scaleToNorm = op(
  "runtime.scaleToNorm(tensors: Tensor[], total: Tensor, max_norm: float) -> None",
  "Shrinks tensors whose joint norm is `total`, in place, so that it is at most `max_norm`.",
).composite((tensors, total, limit) => {
  const factor = total.add(1e-6).reciprocal().mul(limit).clamp(null, 1);
  for (const tensor of tensors) tensor.mul_(factor);
});
