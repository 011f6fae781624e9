/** Image files, read and written by the browser. */

import { ValueError } from "../../errors";
import { waitFor } from "../../task";
import { op } from "../declare";
import { fromArray, readable } from "../runtime/transfer";
import { type Planes, planesOf } from "./planes";

interface Raster {
  rgba: Uint8Array | Uint8ClampedArray;
  width: number;
  height: number;
}

function contextOf(width: number, height: number): OffscreenCanvasRenderingContext2D {
  // The hint keeps the canvas off the GPU, whose textures are smaller than a panorama.
  const context = new OffscreenCanvas(width, height).getContext("2d", { willReadFrequently: true });
  if (!context) throw new ValueError(`the browser has no canvas of ${width} x ${height} pixels`);
  return context;
}

function opaquePixels(bitmap: ImageBitmap): Uint8ClampedArray {
  const { width, height } = bitmap;
  const context = contextOf(width, height);
  context.drawImage(bitmap, 0, 0);
  const { data } = context.getImageData(0, 0, width, height);
  // Frees the canvas now, where the garbage collector would let many pile up.
  context.canvas.width = 0;
  return data;
}

/** A canvas multiplies colours by their alpha, which loses those of clear pixels. A video frame does not. */
async function translucentPixels(bitmap: ImageBitmap): Promise<Uint8Array | Uint8ClampedArray> {
  const frame = new VideoFrame(bitmap, { timestamp: 0 });
  try {
    const format = frame.format ?? "";
    if (!/^(RGB|BGR)A$/.test(format)) return opaquePixels(bitmap);
    const bytes = new Uint8Array(4 * bitmap.width * bitmap.height);
    await frame.copyTo(bytes, { layout: [{ offset: 0, stride: 4 * bitmap.width }] });
    if (format === "BGRA") {
      for (let i = 0; i < bytes.length; i += 4) [bytes[i], bytes[i + 2]] = [bytes[i + 2], bytes[i]];
    }
    return bytes;
  } finally {
    frame.close();
  }
}

async function decode(file: Blob, hasAlpha: boolean): Promise<Raster> {
  const options = { premultiplyAlpha: "none", colorSpaceConversion: "none" } as const;
  const bitmap = await createImageBitmap(file, options).catch(() => {
    throw new ValueError("it is damaged or incomplete");
  });
  try {
    const rgba = hasAlpha ? await translucentPixels(bitmap) : opaquePixels(bitmap);
    return { rgba, width: bitmap.width, height: bitmap.height };
  } finally {
    bitmap.close();
  }
}

export const decodeImage = op(
  "runtime.decodeImage(file: Memory, channels: int[]) -> Promise<Tensor>",
  "The chosen channels, counted in RGBA, of an image file: a uint8 tensor of shape (height, width, channels).",
).task(function* (file, channels) {
  const blob = new Blob([file.bytes() as Uint8Array<ArrayBuffer>]);
  const { rgba, width, height } = yield* waitFor(decode(blob, channels.includes(3)));
  const count = channels.length;
  const pixels = new Uint8Array(width * height * count);
  for (let place = 0; place < count; place++) {
    for (let to = place, from = channels[place]; to < pixels.length; to += count, from += 4) {
      pixels[to] = rgba[from];
    }
  }
  return fromArray(pixels, [height, width, count], "uint8");
});

function imageDataOf({ bytes, starts, height, width, rowStep, columnStep }: Planes): ImageData {
  const rgba = new Uint8ClampedArray(4 * height * width).fill(255);
  const sources = starts.length > 2 ? Array.from(starts) : [starts[0], starts[0], ...Array.from(starts)];
  sources.forEach((start, channel) => {
    for (let y = 0, to = channel; y < height; y++) {
      for (let x = 0; x < width; x++, to += 4) rgba[to] = bytes[start + y * rowStep + x * columnStep];
    }
  });
  return new ImageData(rgba, width);
}

export const encodeImage = op(
  "runtime.encodeImage(pixels: Tensor, type: str, quality: float) -> Promise<Tensor>",
  "The bytes of an image file of the given MIME type. `quality` is between 0 and 1.",
).task(function* (pixels, type, quality) {
  const image = imageDataOf(planesOf(yield* readable(pixels)));
  const context = contextOf(image.width, image.height);
  context.putImageData(image, 0, 0);
  const file = yield* waitFor(context.canvas.convertToBlob({ type, quality }));
  if (file.type !== type) throw new ValueError(`this browser cannot write ${type} files`);
  const bytes = new Uint8Array(yield* waitFor(file.arrayBuffer()));
  return fromArray(bytes, [bytes.length], "uint8");
});
