/** The questions that a model asks of its tensors all the time. They make nothing, queue nothing and never wait. */

import type { Declaration, Overloads } from "../dispatch/registry";
import { Tensor } from "../tensor";
import type { Call } from "./cpython/reader";

const QUERIES = new Set(["shape", "size", "dim", "numel", "dtype", "device", "isMeta", "requiresGrad"]);

export const isQuery = (overloads: Overloads): boolean => QUERIES.has(overloads[0].schema.name);

/** The overload that takes these arguments as they are: a tensor, and perhaps a dimension. */
export function plainQuery(overloads: Overloads, { positional, keywords }: Call): Declaration | null {
  const count = positional.length;
  if (keywords || !(positional[0] instanceof Tensor) || (count > 1 && !Number.isInteger(positional[1])))
    return null;
  for (const overload of overloads) if (overload.schema.parameters.length === count) return overload;
  return null;
}
