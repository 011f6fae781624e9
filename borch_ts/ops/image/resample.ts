/** Resizing with a filter that widens as the picture shrinks, which is how Pillow does it. */

import { op } from "../../dispatch";
import { ValueError } from "../../errors";
import { fractionBitsOf } from "../spatial/filters";
import { fromArray } from "../transfer/values";
import { planesOf } from "./planes";

const toByte = (value: number): number => (value <= 0 ? 0 : value >= 255 ? 255 : value | 0);
const cubic = (x: number): number =>
  x < 1 ? (1.5 * x - 2.5) * x * x + 1 : x < 2 ? -0.5 * (((x - 5) * x + 8) * x - 4) : 0;

const FILTERS: Record<string, { reach: number; weight(x: number): number }> = {
  bilinear: { reach: 1, weight: (x) => Math.max(1 - Math.abs(x), 0) },
  bicubic: { reach: 2, weight: (x) => cubic(Math.abs(x)) },
};

/** Pillow's weights are fixed-point numbers with this many bits of fraction. */
const PILLOW_BITS = 22;

/** The run of source pixels that make one resized pixel. */
interface Taps {
  first: number;
  weights: Float64Array;
}

function nearestTaps(from: number, to: number): Taps[] {
  const [scale, weights, taps] = [from / to, Float64Array.of(1), [] as Taps[]];
  // The centre is summed and not multiplied, so that ties fall as they do in Pillow.
  for (let centre = scale / 2; taps.length < to; centre += scale)
    taps.push({ first: Math.floor(centre), weights });
  return taps;
}

function tapsAlong(from: number, to: number, filter: string, rounding: string): Taps[] {
  if (filter === "nearest" || from === to) return nearestTaps(from, to);
  if (!(filter in FILTERS)) throw new ValueError(`there is no resampling filter called ${filter}`);
  const { reach, weight } = FILTERS[filter];
  const scale = from / to;
  const widening = Math.max(scale, 1);
  const table = Array.from({ length: to }, (_, place) => {
    const centre = (place + 0.5) * scale;
    const first = Math.max(Math.trunc(centre - reach * widening + 0.5), 0);
    const weights = new Float64Array(Math.min(Math.trunc(centre + reach * widening + 0.5), from) - first);
    let total = 0;
    for (let i = 0; i < weights.length; i++) {
      weights[i] = weight((first + i - centre + 0.5) * (1 / widening));
      total += weights[i];
    }
    for (let i = 0; i < weights.length; i++) weights[i] /= total;
    return { first, weights };
  });
  const steps = 2 ** (rounding === "bytes" ? fractionBitsOf(table) : PILLOW_BITS);
  for (const { weights } of table)
    for (let i = 0; i < weights.length; i++) weights[i] = Math.round(weights[i] * steps) / steps;
  return table;
}

function weighted(values: ArrayLike<number>, start: number, step: number, { first, weights }: Taps): number {
  let sum = 0;
  for (let i = 0, at = start + first * step; i < weights.length; i++, at += step)
    sum += values[at] * weights[i];
  return sum;
}

export const resamplePixels = op(
  "runtime.resamplePixels(pixels: Tensor, height: int, width: int, filter: str, rounding: str) -> Promise<Tensor>",
  "A resized picture. `rounding` is `pillow` or PyTorch's `bytes`, after each direction, or `floats`, at the end.",
).composite((pixels, height, width, filter, rounding) => {
  const inBytes = rounding !== "floats";
  const source = planesOf(pixels);
  if (Math.min(height, width, source.height, source.width) < 1)
    throw new ValueError("height and width must be > 0");
  const across = tapsAlong(source.width, width, filter, rounding);
  const down = tapsAlong(source.height, height, filter, rounding);
  const narrowed = new Float32Array(source.height * width);
  const result = new Uint8Array(source.starts.length * height * width);
  const rounded = new Uint8ClampedArray(result.buffer);
  for (let plane = 0, to = 0; plane < source.starts.length; plane++) {
    for (let y = 0; y < source.height; y++) {
      const row = source.starts[plane] + y * source.rowStep;
      for (let x = 0; x < width; x++) {
        const value = weighted(source.bytes, row, source.columnStep, across[x]);
        narrowed[y * width + x] = inBytes ? toByte(value + 0.5) : value;
      }
    }
    for (let y = 0; y < height; y++) {
      for (let x = 0; x < width; x++) {
        const value = weighted(narrowed, x, width, down[y]);
        rounded[to++] = inBytes ? toByte(value + 0.5) : value;
      }
    }
  }
  return fromArray(result, [...pixels.shape.slice(0, -2), height, width], "uint8");
});
