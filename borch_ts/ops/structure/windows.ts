/** Window functions, for spectra. */

import { op } from "../../dispatch";
import { type DType, defaults, isFloating } from "../../dtype";
import { RuntimeError } from "../../errors";
import { range } from "../../shape";
import type { Tensor } from "../../tensor";
import { fromValues } from "../transfer/values";

/** `shape` gets each place as a fraction of the window's width. A periodic window lacks its last point. */
function sampled(
  length: number,
  periodic: boolean,
  given: DType | null,
  shape: (at: number) => number,
): Tensor {
  const dtype = given ?? defaults.dtype;
  if (!isFloating(dtype))
    throw new RuntimeError(`a window expects floating point dtypes, got: torch.${dtype}`);
  if (length < 0)
    throw new RuntimeError(`a window requires non-negative window_length, got window_length=${length}`);
  const width = periodic ? length : length - 1;
  return fromValues(length === 1 ? [1] : range(length).map((i) => shape(i / width)), [length], dtype);
}

const cosines =
  (...weights: number[]) =>
  (at: number): number =>
    weights.reduce((total, weight, k) => total + weight * Math.cos(2 * Math.PI * k * at), 0);

export const hannWindow = op(
  "torch.hannWindow(window_length: int, periodic: bool = True, *, dtype: dtype? = None, **options)",
  "A raised cosine.",
).composite((length, periodic, dtype) => sampled(length, periodic, dtype, cosines(0.5, -0.5)));

export const hammingWindow = op(
  "torch.hammingWindow(window_length: int, periodic: bool = True, alpha: float = 0.54, beta: float = 0.46, *, dtype: dtype? = None, **options)",
  "A raised cosine on a pedestal.",
).composite((length, periodic, alpha, beta, dtype) =>
  sampled(length, periodic, dtype, cosines(alpha, -beta)),
);

export const blackmanWindow = op(
  "torch.blackmanWindow(window_length: int, periodic: bool = True, *, dtype: dtype? = None, **options)",
  "A sum of three cosines.",
).composite((length, periodic, dtype) => sampled(length, periodic, dtype, cosines(0.42, -0.5, 0.08)));

export const bartlettWindow = op(
  "torch.bartlettWindow(window_length: int, periodic: bool = True, *, dtype: dtype? = None, **options)",
  "A triangle.",
).composite((length, periodic, dtype) => sampled(length, periodic, dtype, (at) => 1 - Math.abs(2 * at - 1)));

/** The modified Bessel function of order 0, by its power series. */
function bessel(x: number): number {
  let total = 1;
  for (let k = 1, term = 1; term > 1e-17 * total; k++) {
    term *= (x / (2 * k)) ** 2;
    total += term;
  }
  return total;
}

export const kaiserWindow = op(
  "torch.kaiserWindow(window_length: int, periodic: bool = True, beta: float = 12.0, *, dtype: dtype? = None, **options)",
  "A window that `beta` narrows.",
).composite((length, periodic, beta, dtype) =>
  sampled(length, periodic, dtype, (at) => bessel(2 * beta * Math.sqrt(at * (1 - at))) / bessel(beta)),
);
