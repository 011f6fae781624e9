/** What the spatial ops have in common: arguments for each axis, and the dtypes that their kernels take. */

import { isMeta } from "../../backend/meta";
import { notImplementedFor } from "../../dispatch";
import { type DType, isComplex, isIntegral } from "../../dtype";
import { NotImplementedError, RuntimeError } from "../../errors";
import { type Shape, showShape } from "../../shape";
import type { Tensor } from "../../tensor";
import { hostValues } from "../transfer/values";

export const repeated = (value: number, count: number): number[] => new Array(count).fill(value);

/** `values` with an entry for each of `rank` axes; a single one stands for all. */
export function perAxis(name: string, values: Shape, rank: number): Shape {
  if (values.length === rank) return values;
  if (values.length === 1) return repeated(values[0], rank);
  throw new RuntimeError(
    `expected ${name} to be a single integer value or a list of ${rank} values to match the convolution ` +
      `dimensions, but got ${name}=${showShape(values)}`,
  );
}

/** The kernels take float32 and float64. This is the narrower one that holds sums of `input`'s values. */
export function workingDtype(name: string, { dtype }: Tensor): DType {
  if (dtype === "bool" || isComplex(dtype)) throw notImplementedFor(name, dtype);
  return dtype === "float64" || isIntegral(dtype) ? "float64" : "float32";
}

/** Integers are computed with in float64. `bound` gives a number that no partial sum can exceed. */
export function checkExact(name: string, input: Tensor, bound: () => Tensor): void {
  if (!isIntegral(input.dtype) || input.count === 0 || isMeta(input)) return;
  if (Number(hostValues(bound())[0]) < 2 ** 53) return;
  throw new NotImplementedError(`${name} of integers is exact only while its sums stay below 2**53`);
}

export function magnitudes(input: Tensor): Tensor {
  return input.cast("float64").abs();
}

/** Half-precision inputs are computed with in float32. */
export function arithmeticOf({ dtype }: Tensor): DType {
  return dtype === "float64" ? dtype : "float32";
}

/** With `return_indices` a pool gives a pair, which its schema has no way to say. */
export function oneOrBoth(results: Tensor[]): Tensor {
  return results.length === 1 ? results[0] : (results as never);
}
