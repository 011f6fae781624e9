/** Half precision in ops that are made of several others. */

import { DTYPES, isIntegral } from "../dtype";
import { Tensor } from "../tensor";

const isInexact = (value: unknown): value is Tensor => value instanceof Tensor && !isIntegral(value.dtype);

/**
 * Makes `forward` compute float16 or bfloat16 arguments in float32, so that its result and its gradients
 * are rounded once, as by a single kernel. Mixed dtypes reach it as they are, for it to promote or refuse.
 */
export function roundingOnce<Args extends unknown[]>(
  forward: (...args: Args) => Tensor,
): (...args: Args) => Tensor {
  return (...args) => {
    const dtype = args.find(isInexact)?.dtype;
    if (!dtype || DTYPES[dtype].bytes > 2 || args.some((arg) => isInexact(arg) && arg.dtype !== dtype))
      return forward(...args);
    const widened = args.map((arg) => (isInexact(arg) ? arg.cast("float32") : arg));
    return forward(...(widened as Args)).cast(dtype);
  };
}
