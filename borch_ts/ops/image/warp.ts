/** Rotating, shearing and shifting a picture, with Pillow's sampling rules. */

import { ValueError } from "../../errors";
import { op } from "../declare";
import { fromArray } from "../runtime/transfer";
import { type Planes, planesOf, toByte } from "./planes";

/** Interpolates a line of pixels at `fraction` past the one at 0. */
type Interpolation = (at: (offset: number) => number, fraction: number) => number;

const INTERPOLATIONS: Partial<Record<string, Interpolation>> = {
  bilinear: (at, fraction) => at(0) + (at(1) - at(0)) * fraction,
  bicubic: (at, fraction) => {
    const [a, b, c, d] = [at(-1), at(0), at(1), at(2)];
    return b + fraction * (c - a + fraction * (2 * (a - b) + c - d + fraction * (b - a - c + d)));
  },
};

function sample(source: Planes, start: number, x: number, y: number, along: Interpolation): number {
  const [column, row] = [Math.floor(x - 0.5), Math.floor(y - 0.5)];
  const inside = (place: number, size: number): number => Math.min(Math.max(place, 0), size - 1);
  const acrossRow = (down: number): number => {
    const first = start + inside(row + down, source.height) * source.rowStep;
    const at = (right: number): number =>
      source.bytes[first + inside(column + right, source.width) * source.columnStep];
    return along(at, x - 0.5 - column);
  };
  return toByte(along(acrossRow, y - 0.5 - row));
}

/** Pillow finds the nearest pixel in 16.16 fixed point. */
const fixedPoint = (value: number): number => Math.floor(value * 65536 + 0.5) / 65536;

export const warpPixels = op(
  "runtime.warpPixels(pixels: Tensor, matrix: float[], height: int, width: int, filter: str, fill: int[]) -> Promise<Tensor>",
  "A picture whose point (x, y) comes from the 2 x 3 `matrix` times (x, y, 1). `fill` has a value per channel.",
).composite((pixels, [a, b, c, d, e, f], height, width, filter, fill) => {
  const along = INTERPOLATIONS[filter];
  if (!along && filter !== "nearest")
    throw new ValueError(`a picture cannot be turned with the ${filter} filter`);
  const source = planesOf(pixels);
  const fromCentres = [a, b, c + a / 2 + b / 2, d, e, f + d / 2 + e / 2];
  const [xx, xy, x0, yx, yy, y0] = along || (b === 0 && d === 0) ? fromCentres : fromCentres.map(fixedPoint);
  const result = new Uint8Array(source.starts.length * height * width);
  for (let plane = 0, to = 0; plane < source.starts.length; plane++) {
    const start = source.starts[plane];
    for (let row = 0; row < height; row++) {
      for (let column = 0; column < width; column++, to++) {
        const x = x0 + xx * column + xy * row;
        const y = y0 + yx * column + yy * row;
        if (x < 0 || y < 0 || x >= source.width || y >= source.height) result[to] = fill[plane % fill.length];
        else if (along) result[to] = sample(source, start, x, y, along);
        else result[to] = source.bytes[start + (y | 0) * source.rowStep + (x | 0) * source.columnStep];
      }
    }
  }
  return fromArray(result, [...pixels.shape.slice(0, -2), height, width], "uint8");
});
