/** The keywords that mean the same for every op: `out` and `requires_grad`. */

import { isIntegral } from "../dtype";
import { ArgumentError, RuntimeError } from "../errors";
import type { Keywords } from "../ops/declare/bind";
import { checkResultFits } from "../ops/declare/write";
import { sameShape } from "../shape";
import { Tensor } from "../tensor";

function deliver(result: unknown, out: unknown): Tensor {
  if (!(result instanceof Tensor) || !(out instanceof Tensor))
    throw new ArgumentError("argument 'out' must be Tensor");
  if (result.requiresGrad) {
    throw new RuntimeError(
      "functions with out=... arguments don't support automatic differentiation, but one of the arguments requires grad.",
    );
  }
  checkResultFits(out, out.shape, result.dtype);
  if (!sameShape(out.shape, result.shape)) out.repoint(Tensor.allocate(result.shape, out.dtype));
  return out.copy_(result);
}

export function applyOptions(result: unknown, { out, requires_grad }: Keywords): unknown {
  let final = result;
  if (out && Array.isArray(out) && Array.isArray(result))
    final = result.map((one, i) => deliver(one, out[i]));
  else if (out) final = deliver(result, out);
  if (requires_grad && final instanceof Tensor) {
    if (isIntegral(final.dtype))
      throw new RuntimeError("Only Tensors of floating point and complex dtype can require gradients");
    final.requiresGrad = true;
  }
  return final;
}
