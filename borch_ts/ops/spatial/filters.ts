/** Which pixels, with which weights, make each pixel of a resized axis. */

import { range } from "../../shape";

/** A pixel may occur twice, and a weight may be 0: with an infinite pixel each product counts, as in PyTorch. */
export interface Taps {
  pixels: number[];
  weights: number[];
}

export interface Axis {
  oldSize: number;
  newSize: number;
  /** Old pixels for each new one. */
  step: number;
  alignCorners: boolean;
  /** Rounds as the image's dtype does, since that decides which pixel a coordinate falls on. */
  round(value: number): number;
}

export type Filter = (axis: Axis, o: number) => Taps;

const single = (pixel: number, { oldSize }: Axis): Taps => ({
  pixels: [Math.min(Math.floor(pixel), oldSize - 1)],
  weights: [1],
});

export const nearest: Filter = (axis, o) => single(Math.fround(o * Math.fround(axis.step)), axis);
export const nearestExact: Filter = (axis, o) =>
  single(Math.fround((o + 0.5) * Math.fround(axis.step)), axis);

const coordinate = ({ step, alignCorners, round }: Axis, o: number): number =>
  round(alignCorners ? step * o : step * (o + 0.5) - 0.5);

/** Pixels beyond the ends of the axis repeat the end ones. */
function clamped(first: number, weights: number[], { oldSize }: Axis): Taps {
  return { pixels: weights.map((_, j) => Math.min(Math.max(first + j, 0), oldSize - 1)), weights };
}

/** The same sum with each pixel once, which is how bytes are resized. */
export function merged({ pixels, weights }: Taps): Taps {
  const totals = new Map<number, number>();
  for (const [j, pixel] of pixels.entries()) totals.set(pixel, (totals.get(pixel) ?? 0) + weights[j]);
  return { pixels: [...totals.keys()], weights: [...totals.values()] };
}

export const linear: Filter = (axis, o) => {
  const x = Math.max(coordinate(axis, o), 0);
  return clamped(Math.floor(x), [1 - (x % 1), x % 1], axis);
};

/** Keys' cubic, whose slope at a distance of 1 is `a`. */
function cubicWeight(distance: number, a: number): number {
  if (distance <= 1) return ((a + 2) * distance - (a + 3)) * distance * distance + 1;
  return distance < 2 ? a * (((distance - 5) * distance + 8) * distance - 4) : 0;
}

export const cubic: Filter = (axis, o) => {
  const x = coordinate(axis, o);
  const first = Math.floor(x) - 1;
  return clamped(
    first,
    range(4, first).map((pixel) => cubicWeight(Math.abs(x - pixel), -0.75)),
    axis,
  );
};

/** When shrinking, the filter widens to cover every pixel. */
const antialiased =
  (radius: number, weightAt: (distance: number) => number): Filter =>
  ({ oldSize, step, round }, o) => {
    const [center, widening] = [round(step * (o + 0.5)), Math.max(step, 1)];
    const first = Math.max(Math.trunc(center - radius * widening + 0.5), 0);
    const end = Math.min(Math.trunc(center + radius * widening + 0.5), oldSize);
    const pixels = range(end - first, first);
    const weights = pixels.map((pixel) => weightAt(Math.abs(pixel + 0.5 - center) / widening));
    const total = weights.reduce((sum, weight) => sum + weight, 0) || 1;
    return { pixels, weights: weights.map((weight) => weight / total) };
  };

const sinc = (x: number): number => (x === 0 ? 1 : Math.sin(Math.PI * x) / (Math.PI * x));

export const ANTIALIASED: Record<string, Filter | undefined> = {
  bilinear: antialiased(1, (distance) => Math.max(1 - distance, 0)),
  bicubic: antialiased(2, (distance) => cubicWeight(distance, -0.5)),
  lanczos: antialiased(3, (distance) => (distance < 3 ? sinc(distance) * sinc(distance / 3) : 0)),
};

/** The table of the adjoint map, back onto `size` pixels. */
export function transposeTable(table: Taps[], size: number): Taps[] {
  const columns = range(size).map((): Taps => ({ pixels: [], weights: [] }));
  table.forEach(({ pixels, weights }, o) => {
    weights.forEach((weight, j) => {
      const column = columns[pixels[j]];
      column.pixels.push(o);
      column.weights.push(weight);
    });
  });
  return columns;
}

/** As many as leave every weight within an int16, which is how PyTorch resizes bytes. */
export function fractionBitsOf(table: { weights: Iterable<number> }[]): number {
  const largest = table.reduce((most, { weights }) => Math.max(most, ...weights), 0);
  return range(22).find((bits) => Math.round(largest * 2 ** (bits + 1)) >= 2 ** 15) ?? 22;
}
