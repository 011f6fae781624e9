/** Resizing, one axis at a time. */

import { resample } from "../../backend/kernels/resample";
import { isRecording, notImplementedFor, op } from "../../dispatch";
import { scalarOf, toInt } from "../../dispatch/bind";
import { typeNameOf } from "../../dispatch/mismatch";
import { type DType, isFloating } from "../../dtype";
import { ArgumentError, NotImplementedError, RuntimeError, ValueError } from "../../errors";
import { product, range, type Shape, sameShape, showShape } from "../../shape";
import { Tensor } from "../../tensor";
import { channelsLastStrides, looksChannelsLast } from "../structure/layout";
import { fromArray } from "../transfer/values";
import {
  ANTIALIASED,
  cubic,
  type Filter,
  fractionBitsOf,
  linear,
  merged,
  nearest,
  nearestExact,
  type Taps,
  transposeTable,
} from "./filters";
import { adaptiveAvgPool } from "./pooling";
import { repeated } from "./shared";

function asTensors(table: Taps[], dtype: DType) {
  const width = table.reduce((most, { weights }) => Math.max(most, weights.length), 1);
  const [terms, weights] = [
    new Int32Array(table.length * (width + 1)),
    new Float64Array(table.length * width),
  ];
  table.forEach((taps, o) => {
    terms.set([taps.pixels.length, ...taps.pixels], o * (width + 1));
    weights.set(taps.weights, o * width);
  });
  const fractionBits = dtype === "uint8" ? fractionBitsOf(table) : 0;
  const fixed = (weight: number): number => weight * 2 ** fractionBits + Math.sign(weight) / 2;
  const typed =
    dtype === "uint8"
      ? new Int32Array(weights.map(fixed))
      : dtype === "float32"
        ? new Float32Array(weights)
        : weights;
  return {
    terms: fromArray(terms, [table.length, width + 1], "int32"),
    weights: fromArray(typed, [table.length, width], dtype === "uint8" ? "int32" : dtype),
    fractionBits,
  };
}

interface Resizing {
  table: Taps[];
  /** The map whose transpose gives the gradient, where PyTorch takes another than `table`. */
  differentiated?: Taps[];
  /** Whether a channels-last input gives such a result, and such a gradient does. */
  keepsLayout: { forward: boolean; backward: boolean };
}

function resized(input: Tensor, dim: number, table: Taps[]): Tensor {
  const result = Tensor.allocate(input.shape.with(dim, table.length), input.dtype);
  const around = (whole: Tensor): Tensor =>
    whole.view([product(whole.shape.slice(0, dim)), whole.shape[dim], product(whole.shape.slice(dim + 1))]);
  resample({ source: around(input.contiguous()), out: around(result), ...asTensors(table, input.dtype) });
  return result;
}

export const resampleAlong = op(
  "runtime.resampleAlong(input: Tensor, dim: int, filter: any, node: str)",
  "Replaces `dim` by the weighted sums in `filter.table`.",
).primitive({
  forward(input, dim, filter) {
    const { table, keepsLayout } = filter as Resizing;
    if (!keepsLayout.forward || !looksChannelsLast(input)) return resized(input, dim, table);
    const shape = input.shape.with(dim, table.length);
    return resized(input.movedim(1, -1), dim - 1, table).over({
      shape,
      strides: channelsLastStrides(shape),
      offset: 0,
    });
  },
  gradFn: (_input, _dim, _filter, node) => node,
  derivative: {
    input(grad, { input, dim, filter, node }): Tensor {
      const { table, differentiated = table, keepsLayout } = filter as Resizing;
      const adjoint: Resizing = {
        table: transposeTable(differentiated, input.shape[dim]),
        keepsLayout: { forward: keepsLayout.backward, backward: keepsLayout.forward },
      };
      return resampleAlong(grad, dim, adjoint, node);
    },
  },
});

/** A mode without a rank takes any, and does not blend. */
const MODES: Record<string, { filter?: Filter; rank?: number; node?: string } | undefined> = {
  nearest: { filter: nearest, node: "Nearest" },
  linear: { filter: linear, rank: 1, node: "Linear" },
  bilinear: { filter: linear, rank: 2, node: "Bilinear" },
  bicubic: { filter: cubic, rank: 2, node: "Bicubic" },
  trilinear: { filter: linear, rank: 3, node: "Trilinear" },
  lanczos: { rank: 2, node: "Lanczos" },
  area: {},
  "nearest-exact": { filter: nearestExact, node: "NearestExact" },
};

function checkMode(input: Tensor, name: string, alignCorners: boolean | null, antialias: boolean): void {
  const mode = MODES[name];
  if (mode && !mode.rank && alignCorners !== null) {
    throw new ValueError(
      "align_corners option can only be set with the interpolating modes: linear | bilinear | bicubic | trilinear",
    );
  }
  if (antialias && !(ANTIALIASED[name] && input.rank === 4)) {
    throw new ValueError(
      "Anti-alias option is restricted to bilinear, bicubic, and lanczos modes and requires a 4-D tensor as input",
    );
  }
  if (!mode || input.rank < 3 || input.rank > 5) {
    throw new NotImplementedError(
      `Input Error: Only 3D, 4D and 5D input Tensors supported (got ${input.rank}D) for the modes: ` +
        `${Object.keys(MODES).join(" | ")} (got ${name})`,
    );
  }
  if (mode.rank && mode.rank !== input.rank - 2) {
    throw new NotImplementedError(`Got ${input.rank}D input, but ${name} mode needs ${mode.rank + 2}D input`);
  }
  if (name === "lanczos" && (!antialias || alignCorners)) {
    throw new ValueError("Lanczos mode requires antialias=True, and does not support align_corners=True");
  }
  if (!isFloating(input.dtype) && !(input.dtype === "uint8" && (mode.rank ?? 2) === 2 && mode.node)) {
    throw notImplementedFor(`upsample_${name}${input.rank - 2}d`, input.dtype);
  }
}

/** A number stands for every axis, but a list of one does not. */
function forEachAxis(name: string, given: unknown, image: Shape): number[] {
  const values = Array.isArray(given) ? given : repeated(given as number, image.length);
  if (values.length !== image.length) {
    throw new ValueError(
      `Input and ${name} must have the same number of spatial dimensions, but got input with spatial dimensions ` +
        `of ${showShape(image)} and ${name === "output" ? "output size of" : `${name} of shape`} (${values.join(", ")}).`,
    );
  }

  return values.map((value) => {
    const number =
      name === "output" ? toInt(value, true) : Number(value instanceof Tensor ? scalarOf(value) : value);
    if (number !== undefined && !Number.isNaN(number)) return number;
    throw new ArgumentError(
      `expected ${name === "output" ? "size to be ints" : `${name} to be floats`}, but got ${typeNameOf(value)}`,
    );
  });
}

export const interpolate = op(
  "F.interpolate(input: Tensor, size: any = None, scale_factor: any = None, mode: str = 'nearest', align_corners: bool? = None, recompute_scale_factor: bool? = None, antialias: bool = False)",
  "Resizes the dimensions after the batch and the channels.",
  { also: ["F.upsample"] },
).composite((input, size, scale_factor, mode, align_corners, recompute, antialias) => {
  if (size === null && scale_factor === null)
    throw new ValueError("either size or scale_factor should be defined");
  if (size !== null && scale_factor !== null)
    throw new ValueError("only one of size or scale_factor should be defined");
  if (size !== null && recompute)
    throw new ValueError("recompute_scale_factor is not meaningful with an explicit size.");
  const image = input.shape.slice(2);
  const factors = size === null ? forEachAxis("scale_factor", scale_factor, image) : null;
  const sizes =
    factors?.map((factor, axis) => Math.floor(image[axis] * factor)) ?? forEachAxis("output", size, image);
  checkMode(input, mode, align_corners, antialias);
  if (mode === "area") return adaptiveAvgPool(image.length, input, sizes);
  if (Math.min(...image, ...sizes) <= 0) {
    const show = (all: Shape): string =>
      all.map((own, axis) => `${"DHW".slice(-all.length)[axis]}: ${own}`).join(", ");
    throw new RuntimeError(
      `Input and output sizes should be greater than 0, but got input (${show(image)}) and output (${show(sizes)})`,
    );
  }
  const filter = (antialias ? ANTIALIASED[mode] : MODES[mode]?.filter) as Filter;
  const node = `Upsample${MODES[mode]?.node}${image.length}D${antialias ? "Aa" : ""}Backward0`;
  const exact = input.dtype === "float64" || input.dtype === "uint8";
  const [round, alignCorners] = [exact ? Number : Math.fround, align_corners ?? false];
  // Small images are resized by a kernel of PyTorch's that takes a doubled or unchanged size at its word.
  const literal = mode === "nearest" && image.length === 2 && sizes[0] + sizes[1] <= 128;
  const keepsSameSize =
    filter === linear || antialias || literal || (filter === cubic && input.dtype === "uint8");
  const keepsLayout = {
    forward: input.rank > 3 && looksChannelsLast(input),
    backward: mode === "bilinear" || mode === "trilinear" || (input.rank === 4 && mode.startsWith("nearest")),
  };
  let result = exact ? input : input.cast("float32");
  for (let axis = image.length - 1; axis >= 0; axis--) {
    const [oldSize, newSize] = [image[axis], sizes[axis]];
    const factor = recompute || (literal && newSize === 2 * oldSize) ? undefined : factors?.[axis];
    const unchanged = oldSize === newSize && (keepsSameSize || !factor || factor === 1);
    // Without antialiasing, PyTorch blends floats even along such an axis, which makes NaN of an infinity.
    const blends = MODES[mode]?.rank !== undefined && !antialias && input.dtype !== "uint8";
    // With it, only the gradient is blended.
    const blendsGradient = antialias && isRecording([input]);
    if (unchanged && !blends && !blendsGradient && (axis > 0 || result !== input)) continue;
    const spaced = alignCorners
      ? (oldSize - 1) / (newSize - 1 || Infinity)
      : factor
        ? 1 / factor
        : oldSize / newSize;
    const geometry = { oldSize, newSize, step: round(spaced), alignCorners, round };
    const blended = (): Taps[] => range(newSize).map((o) => filter(geometry, o));
    const kept = (...weights: number[]): Taps[] =>
      range(newSize).map((o) => ({ pixels: weights.map(() => o), weights }));
    const taps = !unchanged || (blends && filter === cubic) ? blended() : blends ? kept(1, 0) : kept(1);
    const resizing: Resizing = { table: input.dtype === "uint8" ? taps.map(merged) : taps, keepsLayout };
    if (unchanged && blendsGradient) resizing.differentiated = blended();
    else if (filter === cubic && sameShape(image, sizes)) resizing.differentiated = kept(1);
    result = resampleAlong(result, axis + 2, resizing, node);
  }
  return result.cast(input.dtype);
});

export const upsampleNearest = op(
  "F.upsampleNearest(input: Tensor, size: any = None, scale_factor: any = None)",
  "`interpolate` by repeating pixels.",
).composite((input, size, factor) => interpolate(input, size, factor));

export const upsampleBilinear = op(
  "F.upsampleBilinear(input: Tensor, size: any = None, scale_factor: any = None)",
  "Bilinear `interpolate` with the corners aligned.",
).composite((input, size, factor) => interpolate(input, size, factor, "bilinear", true));
