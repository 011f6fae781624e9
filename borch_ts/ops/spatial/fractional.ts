/** Max pooling whose windows are a random one or two steps apart. */

import { compute, notImplementedFor, op, Position } from "../../dispatch";
import { isFloating } from "../../dtype";
import { RuntimeError, ValueError } from "../../errors";
import { contiguousStrides, product, range, type Shape, sameShape, showShape } from "../../shape";
import type { Tensor } from "../../tensor";
import { rand } from "../random/continuous";
import { lookUp } from "../structure/lookup";
import { arithmeticOf, oneOrBoth, repeated } from "./shared";
import { axesArgument, checkPlanes } from "./windows";

const NEXT_PIXEL =
  "pixel + ((o == last ? room : trunc((o + draw) * step) - trunc(draw * step)) + tap) * stride";

function fractionalMaxPool(
  rank: number,
  input: Tensor,
  kernelSize: Shape,
  size: Shape | null,
  ratio: Shape | null,
  withIndices: boolean,
  given: Tensor | null,
): Tensor {
  const name = `fractional_max_pool${rank}d`;
  checkPlanes(name, rank, input);
  if (!isFloating(input.dtype)) throw notImplementedFor(name, input.dtype);
  if (!size && !ratio)
    throw new ValueError(`${name} requires specifying either an output_size or an output_ratio`);
  const [planes, image] = [input.shape.slice(0, -rank), input.shape.slice(-rank)];
  const kernel = axesArgument(name, "kernel_size", kernelSize, rank);
  const grid = axesArgument(name, "output_size", size ?? ratio ?? [], rank).map((own, axis) =>
    size ? own : Math.floor(own * image[axis]),
  );
  if (grid.some((places, axis) => kernel[axis] < 1 || places + kernel[axis] - 1 > image[axis])) {
    throw new RuntimeError(
      `${name}(): pool size ${showShape(kernel)} does not fit ${showShape(grid)} times in ${showShape(image)}`,
    );
  }
  const drawShape = [product(planes.slice(0, -1)), ...planes.slice(-1), rank];
  if (given && !(given.shape[0] >= drawShape[0] && sameShape(given.shape.slice(1), drawShape.slice(1)))) {
    throw new RuntimeError(
      `${name}(): expected _random_samples of size ${showShape(drawShape)}, but got ${showShape(given.shape)}`,
    );
  }
  const draws = (given?.narrow(0, 0, drawShape[0]) ?? rand(drawShape, null, input.dtype)).reshape([
    ...planes,
    ...repeated(1, 2 * rank),
    rank,
  ]);
  const [lead, shape] = [planes.length, [...planes, ...grid, ...kernel]];
  const pixels = contiguousStrides(image).reduce((pixel: Tensor, stride, axis) => {
    const [room, last] = [image[axis] - kernel[axis], grid[axis] - 1];
    // PyTorch gives the first draw to the width in two dimensions, and to the depth in three.
    const draw = draws.select(-1, rank === 2 ? 1 - axis : axis);
    const [o, tap] = [Position.along(shape, lead + axis), Position.along(shape, lead + rank + axis)];
    const operands = { pixel, o, tap, last, room, draw, stride, step: room / Math.max(last, 1) };
    return compute(NEXT_PIXEL, operands, { compute: arithmeticOf(input), into: "int32" });
  }, input.newZeros([]));
  const walk = range(shape.length).map((dim) => (dim < lead ? dim : -1));
  const [values, taps] = lookUp(input.flatten(lead), [pixels], [lead], walk, shape).flatten(-rank).max(-1);
  if (!withIndices) return values;
  const winners = lookUp(
    pixels.flatten(-rank),
    [taps.cast("int32")],
    [lead + rank],
    range(lead + rank),
    taps.shape,
  );
  return oneOrBoth([values, winners.cast("int64")]);
}

export const fractionalMaxPool2d = op(
  "F.fractionalMaxPool2d(input: Tensor, kernel_size: int[], output_size: int[]? = None, output_ratio: float[]? = None, return_indices: bool = False, _random_samples: Tensor? = None)",
  "Max pooling by a ratio that need not be whole.",
).composite((...args) => fractionalMaxPool(2, ...args));

export const fractionalMaxPool3d = op(
  "F.fractionalMaxPool3d(input: Tensor, kernel_size: int[], output_size: int[]? = None, output_ratio: float[]? = None, return_indices: bool = False, _random_samples: Tensor? = None)",
  "Max pooling by a ratio that need not be whole.",
).composite((...args) => fractionalMaxPool(3, ...args));
