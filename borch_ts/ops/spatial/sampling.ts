/** Reading an image at arbitrary points, as spatial transformers do. */

import { compute, computeAll, differentiable, notImplementedFor, op } from "../../dispatch";
import { float, isFloating, labelOf } from "../../dtype";
import { NotImplementedError, RuntimeError, ValueError } from "../../errors";
import { contiguousStrides, product, range, sameShape, showShape } from "../../shape";
import type { Tensor } from "../../tensor";
import { matmul } from "../linalg/matmul";
import { lookUp } from "../structure/lookup";
import { fromValues } from "../transfer/values";
import { arithmeticOf, repeated } from "./shared";

const CLIP = "near <= 0 ? 0 : near >= last ? last : near";

/** From the coordinate `raw`, the one that is read in its place. */
const PADDINGS: Record<string, string | undefined> = {
  zeros: "raw",
  border: `near = raw; ${CLIP}`,
  reflection: `folded = abs(raw - low) % (2 * span); near = low + (folded < span ? folded : 2 * span - folded); ${CLIP}`,
};

/** Along one axis: the pixels around `x`, which are `tap` past the one before it, and their weights. */
const FILTERS: Record<string, { taps: number[]; pixel: string; weight: string } | undefined> = {
  bilinear: { taps: [0, 1], pixel: "floor(x) + tap", weight: "t = x - floor(x); tap > 0 ? t : 1 - t" },
  // The weight is always 1, but through it the grid gets its gradient of zeros.
  nearest: { taps: [0], pixel: "round(x) + tap", weight: "tap > 0 ? x : 1" },
  bicubic: {
    taps: [-1, 0, 1, 2],
    pixel: "floor(x) + tap",
    weight: `t = x - floor(x); d = tap > 0 ? tap - t : t - tap;
      tap == 0 || tap == 1 ? (1.25 * d - 2.25) * d * d + 1 : ((3.75 - 0.75 * d) * d - 6) * d + 3`,
  },
};

function checkGrid(input: Tensor, grid: Tensor, mode: string): void {
  const sizes = `input with sizes ${showShape(input.shape)} and grid with sizes ${showShape(grid.shape)}`;
  const fail = (demand: string): Error =>
    new RuntimeError(`grid_sampler(): expected ${demand}, but got ${sizes}`);
  if ((input.rank !== 4 && input.rank !== 5) || grid.rank !== input.rank) {
    throw fail("4D or 5D input and grid with same number of dimensions");
  }
  if (input.shape[0] !== grid.shape[0]) throw fail("grid and input to have same batch size");
  if (grid.shape.at(-1) !== input.rank - 2)
    throw fail(`grid to have size ${input.rank - 2} in last dimension`);
  if (input.shape.slice(2).includes(0)) throw fail("input to have non-empty spatial dimensions");
  if (mode === "bicubic" && input.rank === 5) throw fail("4D input for bicubic interpolation");
  if (!isFloating(input.dtype)) throw notImplementedFor("grid_sampler", input.dtype);
  if (input.dtype !== grid.dtype) {
    throw new RuntimeError(`expected scalar type ${labelOf(input.dtype)} but found ${labelOf(grid.dtype)}`);
  }
}

export const gridSample = op(
  "F.gridSample(input: Tensor, grid: Tensor, mode: str = 'bilinear', padding_mode: str = 'zeros', align_corners: bool? = None)",
  "The image's values at the grid's points, whose coordinates run from -1 to 1 with x first.",
).composite(
  (input, grid, mode, paddingMode, aligned) => {
    const [filter, padding] = [FILTERS[mode], PADDINGS[paddingMode]];
    if (!filter) {
      throw new ValueError(
        `nn.functional.grid_sample(): expected mode to be 'bilinear', 'nearest' or 'bicubic', but got: '${mode}'`,
      );
    }
    if (!padding) {
      throw new ValueError(
        `nn.functional.grid_sample(): expected padding_mode to be 'zeros', 'border', or 'reflection', but got: '${paddingMode}'`,
      );
    }
    checkGrid(input, grid, mode);
    const [[samples, channels, ...image], places] = [input.shape, grid.shape.slice(1, -1)];
    const [rank, dtype] = [image.length, arithmeticOf(input)];
    // Everything below is laid out as samples, channels, a dimension of taps for each axis, and points.
    const points = grid.cast(dtype).reshape([samples, 1, ...repeated(1, rank), product(places), rank]);
    const axes = image.map((size, axis) => {
      const [last, low, span] = [size - 1, aligned ? 0 : -0.5, aligned ? size - 1 : size];
      const padded = (raw: Tensor): Tensor => differentiable(padding, { raw, last, low, span: span || 1 });
      const raw = points
        .select(-1, rank - 1 - axis)
        .add(1)
        .mul(float(span / 2))
        .add(low);
      const tap = fromValues(filter.taps, [filter.taps.length, ...repeated(1, rank - axis)], dtype);
      // The cubic filter pads each of its taps, and the others pad the point itself.
      const x = mode === "bicubic" ? raw : padded(raw);
      const around = compute(filter.pixel, { x, tap });
      const [index, inside] = computeAll(
        "inside = pixel >= 0 && pixel <= last; index = inside ? pixel : 0",
        { pixel: mode === "bicubic" ? padded(around) : around, last },
        { index: "int32", inside: "bool" },
      );
      return { index, inside, weight: differentiable(filter.weight, { x, tap }) };
    });
    const dims = range(rank, 2);
    const shape = [samples, channels, ...repeated(filter.taps.length, rank), product(places)];
    const values = lookUp(
      input.cast(dtype),
      axes.map(({ index }) => index),
      dims,
      [0, 1, ...repeated(-1, rank + 1)],
      shape,
    );
    const inside = axes.map((axis) => axis.inside).reduce((a, b) => compute("a && b", { a, b }));
    const weight = axes.map((axis) => axis.weight).reduce((a, b) => a.mul(b));
    const blended = differentiable(
      "sum((inside ? values : 0) * weight)",
      { inside, values, weight },
      { dims },
    );
    return blended.reshape([samples, channels, ...places]).cast(input.dtype);
  },
  (input) => `GridSampler${input.rank - 2}DBackward0`,
);

const sampleByNumbers = (
  input: Tensor,
  grid: Tensor,
  mode: number,
  padding: number,
  aligned: boolean,
): Tensor =>
  gridSample(
    input,
    grid,
    Object.keys(FILTERS)[mode] ?? `${mode}`,
    Object.keys(PADDINGS)[padding] ?? `${padding}`,
    aligned,
  );

export const gridSampler = op(
  "torch.gridSampler(input: Tensor, grid: Tensor, interpolation_mode: int, padding_mode: int, align_corners: bool)",
  "`grid_sample` with its modes as numbers.",
  { also: ["torch.gridSampler_2d", "torch.gridSampler_3d"] },
).composite(sampleByNumbers);

export const affineGrid = op(
  "F.affineGrid(theta: Tensor, size: int[], align_corners: bool? = None)",
  "The grid on which `grid_sample` applies a batch of affine maps.",
).composite((theta, size, aligned) => {
  const [samples, , ...image] = size;
  const rank = image.length;
  if (!isFloating(theta.dtype))
    throw new ValueError(`Expected theta to have floating point type, but got torch.${theta.dtype}`);
  if (rank !== 2 && rank !== 3) {
    throw new NotImplementedError(
      `affine_grid only supports 4D and 5D sizes, for 2D and 3D affine transforms, respectively. Got size ${showShape(size)}.`,
    );
  }
  if (!sameShape(theta.shape, [samples, rank, rank + 1])) {
    throw new ValueError(
      `Expected a batch of ${rank}D affine matrices of shape Nx${rank}x${rank + 1} for size ${showShape(size)}. ` +
        `Got torch.Size(${showShape(theta.shape)}).`,
    );
  }
  if (Math.min(...size) <= 0)
    throw new ValueError(`Expected non-zero, positive output size. Got ${showShape(size)}`);
  const base = new Float64Array(product(image) * (rank + 1)).fill(1);
  contiguousStrides(image).forEach((stride, axis) => {
    const [last, span] = [image[axis] - 1, (aligned ? image[axis] - 1 : image[axis]) || 1];
    for (let pixel = 0, at = rank - 1 - axis; at < base.length; pixel++, at += rank + 1) {
      base[at] = (2 * (Math.floor(pixel / stride) % image[axis]) - last) / span;
    }
  });
  return matmul(fromValues(base, [product(image), rank + 1], theta.dtype), theta.transpose(1, 2)).reshape([
    samples,
    ...image,
    rank,
  ]);
}, "AffineGridGeneratorBackward0");
