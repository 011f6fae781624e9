/** Pictures are uint8 tensors of shape (..., height, width). They are worked on by the CPU, one at a time. */

import { ArgumentError } from "../../errors";
import { positions } from "../../shape";
import type { Tensor } from "../../tensor";

/** A picture's bytes where they lie, since a photo is too large to be packed first. */
interface Planes {
  bytes: ArrayLike<number>;
  /** Where each channel begins. */
  starts: ArrayLike<number>;
  height: number;
  width: number;
  rowStep: number;
  columnStep: number;
}

export function planesOf(pixels: Tensor): Planes {
  const { shape, strides, offset, dtype } = pixels;
  if (dtype !== "uint8" || shape.length < 2) throw new ArgumentError("expected a picture of uint8 pixels");
  const [height, width] = shape.slice(-2);
  const [rowStep, columnStep] = strides.slice(-2);
  const starts = positions({ shape: shape.slice(0, -2), strides: strides.slice(0, -2), offset });
  return { bytes: pixels.storage.host() as Uint8Array, starts, height, width, rowStep, columnStep };
}
