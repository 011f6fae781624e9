/** Pillow's changes of brightness, contrast and saturation, to the last bit, on the packed bytes of an RGB image. */

import { op } from "../../dispatch";

/** Pillow works in float32, and truncates. */
function blend(base: number, level: number, factor: number): number {
  const value = Math.fround(base + Math.fround(factor * (level - base)));
  return value <= 0 ? 0 : value >= 255 ? 255 : value | 0;
}

const greyAt = (bytes: Uint8Array, at: number): number =>
  (bytes[at] * 19595 + bytes[at + 1] * 38470 + bytes[at + 2] * 7471 + 0x8000) >> 16;

const levels = new Uint8Array(256);

function blendWithLevel(bytes: Uint8Array, base: number, factor: number): void {
  for (let level = 0; level < levels.length; level++) levels[level] = blend(base, level, factor);
  for (let at = 0; at < bytes.length; at++) bytes[at] = levels[bytes[at]];
}

function contrast(bytes: Uint8Array, factor: number): void {
  let total = 0;
  for (let at = 0; at < bytes.length; at += 3) total += greyAt(bytes, at);
  blendWithLevel(bytes, Math.floor(total / (bytes.length / 3) + 0.5), factor);
}

function saturation(bytes: Uint8Array, factor: number): void {
  for (let at = 0; at < bytes.length; ) {
    const grey = greyAt(bytes, at);
    for (const end = at + 3; at < end; at++) bytes[at] = blend(grey, bytes[at], factor);
  }
}

const CHANGES = [
  (bytes: Uint8Array, factor: number) => blendWithLevel(bytes, 0, factor),
  contrast,
  saturation,
];

export const enhancePixels = op(
  "runtime.enhancePixels(pixels: Memory, changes: int[], factors: float[]) -> None",
  "Changes brightness (0), contrast (1) or saturation (2) by each factor in turn, in place.",
).composite((pixels, changes, factors) => {
  const bytes = pixels.bytes();
  for (const [i, change] of changes.entries()) CHANGES[change](bytes, Math.fround(factors[i]));
});
