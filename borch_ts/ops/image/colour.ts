/** A change of a picture's values that has to be exact to the last bit. */

import { op } from "../../dispatch";
import { fromArray } from "../transfer/values";
import { planesOf } from "./planes";

const FRACTIONS = Float32Array.from({ length: 256 }, (_, level) => level / 255);

export const scalePixels = op(
  "runtime.scalePixels(pixels: Tensor) -> Promise<Tensor>",
  "Bytes over 255, as float32. A GPU's division may be one bit low, and so lose a level on the way back.",
).composite((pixels) => {
  const { bytes, starts, height, width, rowStep, columnStep } = planesOf(pixels);
  const result = new Float32Array(pixels.count);
  for (let plane = 0, to = 0; plane < starts.length; plane++) {
    for (let y = 0; y < height; y++) {
      for (let x = 0, at = starts[plane] + y * rowStep; x < width; x++, at += columnStep) {
        result[to++] = FRACTIONS[bytes[at]];
      }
    }
  }
  return fromArray(result, pixels.shape, "float32");
});
