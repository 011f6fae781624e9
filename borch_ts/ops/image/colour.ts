/** Changes of a picture's values that have to be exact to the last bit. */

import { compute, op } from "../../dispatch";
import { Tensor } from "../../tensor";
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

export const scalePackedPixels = op(
  "runtime.scalePackedPixels(pixels: Memory, channels: int, height: int, width: int)",
  "`scalePixels` of an image whose channels lie side by side, as `(channels, height, width)`.",
).composite((pixels, channels, height, width) => {
  const [bytes, result] = [pixels.bytes(), Tensor.allocate([channels, height, width], "float32")];
  const values = result.storage.hostForWrite();
  for (let channel = 0, to = 0; channel < channels; channel++) {
    for (let at = channel; at < bytes.length; at += channels) values[to++] = FRACTIONS[bytes[at]];
  }
  return result;
});

// Each of these is a few ops in one kernel. They round where those ops would, and record nothing.

export const normalizePixels = op(
  "runtime.normalizePixels(pixels: Tensor, mean: Tensor, std: Tensor)",
  "`(pixels - mean) / std` in float32.",
).composite((pixels, mean, std) => compute("stored(pixels - mean) / std", { pixels, mean, std }));

export const blendPixels = op(
  "runtime.blendPixels(pixels: Tensor, base: Operand, factor: float)",
  "`factor * pixels + (1 - factor) * base`, kept between black and white. Pixels are float32 or uint8.",
).composite((pixels, base, factor) =>
  compute(
    "min(max(stored(stored(factor * pixels) + stored(rest * base)), 0), white)",
    { pixels, base, factor, rest: 1 - factor, white: pixels.dtype === "uint8" ? 255 : 1 },
    { compute: "float32", into: pixels.dtype },
  ),
);

function channelsOf(pixels: Tensor): Record<"red" | "green" | "blue", Tensor> {
  const [shape, { strides, offset }] = [pixels.shape.with(-3, 1), pixels];
  const channel = (i: number): Tensor =>
    pixels.over({ shape, strides, offset: offset + i * strides[shape.length - 3] });
  return { red: channel(0), green: channel(1), blue: channel(2) };
}

const SHARES = { ofRed: 0.2989, ofGreen: 0.587, ofBlue: 0.114 };

export const greyPixels = op(
  "runtime.greyPixels(pixels: Tensor)",
  "The brightness of three channels of float32 or uint8, as one channel.",
).composite((pixels) =>
  compute(
    "stored(stored(stored(ofRed * red) + stored(ofGreen * green)) + stored(ofBlue * blue))",
    { ...channelsOf(pixels), ...SHARES },
    { compute: "float32", into: pixels.dtype },
  ),
);

/** Each channel falls from the top by how far the hue is from its own, which is `behind` sixths of a turn back. */
const TURNED = `top = max(max(red, green), blue); spread = stored(top - min(min(red, green), blue));
  others = green == top ? stored(blue - red) + 2 * spread : stored(red - green) + 4 * spread;
  hue = stored(stored(red == top ? green - blue : others) / (spread == 0 ? 1 : spread));
  ahead = stored(stored(hue + sixths) + behind);
  phase = stored(ahead < 0 ? ahead + 6 : ahead >= 12 ? ahead - 12 : ahead >= 6 ? ahead - 6 : ahead);
  top - stored(spread * min(max(min(phase, stored(4 - phase)), 0), 1))`;

export const turnHue = op(
  "runtime.turnHue(pixels: Tensor, turns: float)",
  "Turns the colour wheel of three channels of float32.",
).composite((pixels, turns) => {
  const behind = fromArray(Float32Array.of(5, 3, 1), [3, 1, 1], "float32");
  return compute(TURNED, { ...channelsOf(pixels), sixths: 6 * turns, behind });
});
