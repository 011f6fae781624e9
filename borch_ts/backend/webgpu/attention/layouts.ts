/** The kernels see every tensor with the same number of dimensions. */

import { range } from "../../../shape";
import { strideAlong } from "../../axes";
import type { Strided } from "../../storage";

/** Two for the batch, then heads, rows and features. */
export const MOST_DIMENSIONS = 5;

export const sizeAt = ({ shape }: Strided, dim: number): number => shape.at(dim) ?? 1;
export const stepsOf = (tensor: Strided): number[] =>
  range(MOST_DIMENSIONS).map((dim) => strideAlong(tensor, dim, MOST_DIMENSIONS));

export const isAligned = (tensor: Strided): boolean =>
  tensor.offset % 4 === 0 &&
  sizeAt(tensor, -1) % 4 === 0 &&
  stepsOf(tensor).every((step, dim) => (dim === MOST_DIMENSIONS - 1 ? step === 1 : step % 4 === 0));
