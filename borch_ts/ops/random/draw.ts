/** Random values are drawn on the CPU, in PyTorch's order, so that a seed gives its numbers. */

import { isMeta, meta } from "../../backend/meta";
import { notImplementedFor } from "../../dispatch";
import { DTYPES, type DType, type HostArray, isFloating, type Scalar, toElement } from "../../dtype";
import { defaultGenerator, Generator } from "../../generator";
import { range, type Shape } from "../../shape";
import type { Tensor } from "../../tensor";
import { writeInto } from "../structure/copy";
import { fromArray, hostValues } from "../transfer/values";

/** What an op on the meta device draws from, if it draws at all. */
const UNSEEN = new Generator();

export const drawFrom = (generator: Generator | null): Generator =>
  meta.isActive ? UNSEEN : (generator ?? defaultGenerator).begin();

/** The derivative of an op that overwrites its input with random values. */
export const forgetsItsInput = { input: (grad: Tensor): Tensor => grad.newZeros(grad.shape) };

export function requireFloating(name: string, dtype: DType): void {
  if (!isFloating(dtype)) throw notImplementedFor(name, dtype);
}

/** PyTorch draws for a tensor's elements in the order in which they lie in memory. */
function memoryOrder({ rank, strides, packed }: Tensor): Shape {
  return packed ? range(rank) : range(rank).sort((a, b) => strides[b] - strides[a]);
}

/** Overwrites `target` with `values`, which are of `dtype` and in the order of its memory. */
export function deposit(target: Tensor, values: HostArray, dtype: DType): Tensor {
  const walked = target.packed ? target : target.detach().permute(memoryOrder(target));
  writeInto(walked, fromArray(values, walked.shape, dtype));
  return target;
}

/** Overwrites each element of `target` with what `next` returns. */
export function fillEach(target: Tensor, next: (i: number) => Scalar): Tensor {
  if (isMeta(target)) return target;
  const { dtype } = target;
  const values = new DTYPES[dtype].array(target.count);
  for (let i = 0; i < values.length; i++) values[i] = toElement(next(i), dtype);
  return deposit(target, values, dtype);
}

/** Overwrites each element of `target` with a draw for the same element of each of `parameters`. */
export function fillFrom(
  target: Tensor,
  parameters: Tensor[],
  next: (...values: number[]) => Scalar,
): Tensor {
  if (isMeta(target)) return target;
  const order = memoryOrder(target);
  const columns = parameters.map((parameter) =>
    hostValues(parameter.detach().expand(target.shape).permute(order)),
  );
  return fillEach(target, (i) => next(...columns.map((column) => Number(column[i]))));
}
