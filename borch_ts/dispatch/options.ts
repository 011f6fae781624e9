/** The keywords that mean the same for every op: `out` and `requires_grad`. */

import { DTYPES, isIntegral } from "../dtype";
import { ArgumentError, RuntimeError } from "../errors";
import { sameShape } from "../shape";
import { Tensor } from "../tensor";
import type { Keywords } from "./bind";
import { type Declaration, type OutRules, tensorsIn } from "./registry";
import { checkApart, checkNoRepeats, checkResultFits } from "./write";

/** An op that makes a tensor from nothing makes it in the dtype of `out`. */
export function inferDtype({ schema }: Declaration, keywords: Keywords): void {
  const { hasOptions, parameters } = schema;
  if (hasOptions && keywords.out instanceof Tensor && parameters.some(({ name }) => name === "dtype"))
    keywords.dtype ??= keywords.out.dtype;
}

function deliver(result: unknown, out: unknown, rules: OutRules, args: unknown[]): Tensor {
  if (!(result instanceof Tensor) || !(out instanceof Tensor))
    throw new ArgumentError("argument 'out' must be Tensor");
  if (result.requiresGrad) {
    throw new RuntimeError(
      "functions with out=... arguments don't support automatic differentiation, but one of the arguments requires grad.",
    );
  }
  if (rules.sameDtype && out.dtype !== result.dtype) {
    throw new RuntimeError(
      `Expected out tensor to have dtype ${DTYPES[result.dtype].cType}, but got ${DTYPES[out.dtype].cType} instead`,
    );
  }
  if (rules.apart) {
    checkNoRepeats(out);
    for (const source of tensorsIn(args)) checkApart(out, source);
  }
  checkResultFits(out, out.shape, result.dtype);
  if (!sameShape(out.shape, result.shape)) out.repoint(Tensor.allocate(result.shape, out.dtype));
  return out.copy_(result);
}

export function applyOptions(
  result: unknown,
  { out, requires_grad }: Keywords,
  { out: rules = {} }: Declaration,
  args: unknown[],
): unknown {
  let final = result;
  if (out && Array.isArray(out) && Array.isArray(result))
    final = result.map((one, i) => deliver(one, out[i], rules, args));
  else if (out) final = deliver(result, out, rules, args);
  if (requires_grad && final instanceof Tensor) {
    if (isIntegral(final.dtype))
      throw new RuntimeError("Only Tensors of floating point and complex dtype can require gradients");
    final.requiresGrad = true;
  }
  return final;
}
