/** The windows that a pooling op's arguments describe, and the differentiable kernels over them. */

import { noGrad } from "../../autograd/mode";
import { pool, type Windows } from "../../backend/kernels/pooling";
import { reachOf } from "../../backend/kernels/sliding";
import { op } from "../../dispatch";
import { RuntimeError, ValueError } from "../../errors";
import { range, type Shape, showShape } from "../../shape";
import { Tensor } from "../../tensor";
import { lookUp } from "../structure/lookup";
import { repeated } from "./shared";

export interface Settings {
  kernel: Shape;
  stride: Shape | null;
  padding: Shape;
  dilation?: Shape;
  ceilMode: boolean;
  divisor?: Windows["divisor"];
}

export function checkPlanes(name: string, rank: number, input: Tensor): void {
  if ((input.rank === rank + 1 || input.rank === rank + 2) && !input.shape.slice(-rank - 1).includes(0))
    return;
  throw new RuntimeError(
    `non-empty ${rank + 1}D or ${rank + 2}D (batch mode) tensor expected for input of ${name}, but got ${showShape(input.shape)}`,
  );
}

export function axesArgument(name: string, argument: string, values: Shape, rank: number): Shape {
  if (values.length === 1 || values.length === rank)
    return values.length === 1 ? repeated(values[0], rank) : values;
  const tuple = ["one int", "two ints", "three ints"][rank - 1];
  throw new RuntimeError(`${name}: ${argument} must either be a single int, or a tuple of ${tuple}`);
}

export function slidingWindows(kind: string, rank: number, input: Tensor, settings: Settings): Windows {
  const name = `${kind}${rank}d`;
  const kernel = axesArgument(name, "kernel_size", settings.kernel, rank);
  const stride = settings.stride?.length ? axesArgument(name, "stride", settings.stride, rank) : kernel;
  const padding = axesArgument(name, "padding", settings.padding, rank);
  const dilation = axesArgument(name, "dilation", settings.dilation ?? [1], rank);
  checkPlanes(name, rank, input);
  const image = input.shape.slice(-rank);
  const grid = image.map((size, axis) => {
    const [step, pad] = [stride[axis], padding[axis]];
    if (step === 0) throw new RuntimeError("stride should not be zero");
    if (Math.min(kernel[axis], step, dilation[axis]) <= 0) {
      throw new RuntimeError(`${name}: kernel_size, stride and dilation must be greater than zero`);
    }
    if (pad < 0) throw new RuntimeError(`pad must be non-negative, but got pad: ${pad}`);
    if (2 * pad > kernel[axis]) {
      throw new RuntimeError(
        `pad should be at most half of effective kernel size, but got pad=${pad}, kernel_size=${kernel[axis]} ` +
          `and dilation=${dilation[axis]}`,
      );
    }
    const steps = (size + 2 * pad - reachOf(kernel[axis], dilation[axis])) / step;
    if (!settings.ceilMode) return Math.floor(steps) + 1;
    // The last window must not start in the padding.
    return Math.ceil(steps) + (Math.ceil(steps) * step >= size + pad ? 0 : 1);
  });
  if (grid.some((size) => size < 1)) {
    const show = (sizes: Shape): string => [input.shape.at(-rank - 1), ...sizes].join("x");
    throw new RuntimeError(
      `Given input size: (${show(image)}). Calculated output size: (${show(grid)}). Output size is too small`,
    );
  }
  return {
    image,
    grid,
    kernel,
    stride,
    padding,
    dilation,
    adaptive: false,
    divisor: settings.divisor ?? "image",
  };
}

/** `size` is one number or a list, in which None keeps that axis as it is. */
export function adaptiveWindows(kind: string, rank: number, input: Tensor, size: unknown): Windows {
  const name = `adaptive_${kind}${rank}d`;
  if (rank > 1 && Array.isArray(size) && input.rank <= size.length)
    throw new ValueError(`Input dimension should be at least ${size.length + 1}`);
  if (input.rank !== rank + 1 && input.rank !== rank + 2) {
    throw new RuntimeError(
      `${name}(): Expected ${rank + 1}D or ${rank + 2}D tensor, but got ${showShape(input.shape)}`,
    );
  }
  const image = input.shape.slice(-rank);
  if (image.includes(0)) {
    throw new RuntimeError(
      `${name}(): Expected input to have non-zero size for non-batch dimensions, but input has sizes ${showShape(input.shape)}`,
    );
  }
  const grid = image.map((own, axis) => (Array.isArray(size) ? (size[axis] ?? own) : size));
  if (
    (Array.isArray(size) && size.length !== rank) ||
    !grid.every((own) => Number.isInteger(own) && own >= 0)
  ) {
    throw new RuntimeError(`${name}: output_size must be ${rank} integers, none of them negative`);
  }
  const ones = repeated(1, rank);
  return {
    image,
    grid,
    kernel: ones,
    stride: ones,
    dilation: ones,
    padding: repeated(0, rank),
    adaptive: true,
    divisor: "image",
  };
}

const resized = ({ shape }: Tensor, plane: Shape): Shape => [...shape.slice(0, -plane.length), ...plane];

function nodeName(kind: string, windows: unknown, suffix = ""): string {
  const { adaptive, image } = windows as Windows;
  return `${adaptive ? "Adaptive" : ""}${kind}Pool${Math.max(image.length, 2)}D${adaptive ? "" : suffix}Backward0`;
}

function pooled(input: Tensor, windows: Windows, largest: boolean): Tensor[] {
  const values = Tensor.allocate(resized(input, windows.grid), input.dtype);
  const winners = largest ? Tensor.allocate(values.shape, "int32") : null;
  pool({ image: input.contiguous(), pooled: values, winners, windows }, false);
  return winners ? [values, winners] : [values];
}

export const averageWindows = op(
  "runtime.averageWindows(input: Tensor, windows: any)",
  "The average of each window.",
).primitive({
  forward: (input, windows) => pooled(input, windows as Windows, false)[0],
  gradFn: (_, windows) => nodeName("Avg", windows),
  derivative: { input: (grad, { windows }) => spreadWindows(grad, null, windows) },
});

/** The winners are an argument, not a result, so that saving them leaves the values free to be overwritten. */
export const withWinners = op(
  "runtime.withWinners(input: Tensor, values: Tensor, winners: Tensor, windows: any)",
  "`values`, with the history of having been picked from `input` at `winners`.",
).primitive({
  forward: (_, values) => values.over(values),
  gradFn: (_, __, ___, windows) => nodeName("Max", windows, "WithIndices"),
  saves: ["winners"],
  derivative: { input: (grad, { winners, windows }) => spreadWindows(grad, winners, windows) },
});

/** The largest value of each window, and its int32 position in its plane. */
export function largestOfWindows(input: Tensor, windows: Windows): Tensor[] {
  const [values, winners] = noGrad(() => pooled(input, windows, true));
  return [withWinners(input, values, winners, windows), winners];
}

export const spreadWindows = op(
  "runtime.spreadWindows(pooled: Tensor, winners: Tensor?, windows: any)",
  "The gradient of max or average pooling.",
).primitive({
  forward(pooled, winners, given) {
    const windows = given as Windows;
    const shape = resized(pooled, windows.image);
    if (pooled.count === 0) return pooled.newZeros(shape);
    const image = Tensor.allocate(shape, pooled.dtype);
    pool({ image, pooled: pooled.contiguous(), winners, windows }, true);
    return image;
  },
  saves: ["winners"],
  derivative: {
    pooled(grad, { winners, windows }) {
      if (!winners) return averageWindows(grad, windows);
      const lead = grad.rank - (windows as Windows).image.length;
      const walk = range(grad.rank).map((dim) => (dim < lead ? dim : -1));
      return lookUp(grad.flatten(lead), [winners], [lead], walk, winners.shape);
    },
  },
});
