/** Changes of a picture's values that have to be exact to the last bit. */

import { op } from "../declare";
import { fromArray, hostValues } from "../runtime/transfer";
import { planesOf, toByte } from "./planes";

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

/** Pillow's hue, in 256 steps. It works in float32, which decides the side of a step that a colour is on. */
function hueStep(red: number, green: number, blue: number, top: number, spread: number): number {
  const below = (value: number): number => Math.fround((top - value) / spread);
  const sixths =
    red === top
      ? below(blue) - below(green)
      : green === top
        ? 2 + below(red) - below(blue)
        : 4 + below(green) - below(red);
  return toByte(Math.fround((Math.fround(sixths) / 6 + 1) % 1) * 255);
}

/** For each sixth of the colour wheel, which of (top, falling, bottom, rising) red, green and blue are. */
const WHEEL = [0, 3, 2, 1, 0, 2, 2, 0, 3, 2, 1, 0, 3, 2, 0, 0, 2, 1];

export const turnPixelHue = op(
  "runtime.turnPixelHue(pixels: Tensor, steps: int) -> Promise<Tensor>",
  "One RGB picture with its hue turned by `steps` of 256, by way of 8-bit HSV.",
).composite((pixels, steps) => {
  const rgb = (hostValues(pixels) as Uint8Array).slice();
  const area = rgb.length / 3;
  const levels = new Uint8Array(4);
  for (let i = 0; i < area; i++) {
    const [red, green, blue] = [rgb[i], rgb[i + area], rgb[i + 2 * area]];
    const top = Math.max(red, green, blue);
    const spread = top - Math.min(red, green, blue);
    if (spread === 0) continue;
    const saturation = toByte(Math.fround(spread / top) * 255) / 255;
    const sixths = (((hueStep(red, green, blue, top, spread) + steps) & 255) * 6) / 255;
    levels[0] = top;
    levels[1] = top * (1 - saturation * (sixths % 1)) + 0.5;
    levels[2] = top * (1 - saturation) + 0.5;
    levels[3] = top * (1 - saturation * (1 - (sixths % 1))) + 0.5;
    const sector = 3 * (Math.floor(sixths) % 6);
    for (let channel = 0; channel < 3; channel++) rgb[i + channel * area] = levels[WHEEL[sector + channel]];
  }
  return fromArray(rgb, pixels.shape, "uint8");
});
