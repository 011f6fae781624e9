/** `F.pad` */

import { op } from "../../dispatch";
import { NotImplementedError, RuntimeError } from "../../errors";
import { range, type Shape, showShape } from "../../shape";
import type { Tensor } from "../../tensor";
import { fromValues } from "../transfer/values";
import { filled } from "./creation";
import { lookUp } from "./lookup";

interface Margin {
  dim: number;
  before: number;
  after: number;
}

/** `pad` lists pairs from the last dimension backwards. */
function marginsOf(input: Tensor, pad: Shape): Margin[] {
  if (pad.length % 2 !== 0) throw new RuntimeError("Padding length must be divisible by 2");
  if (pad.length > 2 * input.rank) {
    throw new RuntimeError(
      "Padding length should be less than or equal to two times the input dimension but got " +
        `padding length ${pad.length} and input of dimension ${input.rank}`,
    );
  }
  return range(pad.length / 2).map((i) => ({
    dim: input.rank - 1 - i,
    before: pad[2 * i],
    after: pad[2 * i + 1],
  }));
}

const paddedShape = (input: Tensor, margins: Margin[]): Shape =>
  margins.reduce(
    (shape, { dim, before, after }) => shape.with(dim, shape[dim] + before + after),
    input.shape,
  );

/** `input` without the margins that have the given sign. */
function trimmed(input: Tensor, margins: Margin[], sign: 1 | -1): Tensor {
  return margins.reduce((partial, { dim, before, after }) => {
    const [start, end] = [Math.max(sign * before, 0), Math.max(sign * after, 0)];
    return start + end === 0 ? partial : partial.narrow(dim, start, partial.shape[dim] - start - end);
  }, input);
}

export const constantPadNd = op(
  "torch.constantPadNd(input: Tensor, pad: int[], value: Scalar = 0)",
  "Surrounds the last dimensions with `value`. A negative margin crops.",
).primitive({
  forward(input, pad, value) {
    const margins = marginsOf(input, pad);
    const kept = trimmed(input, margins, -1);
    if (pad.every((margin) => margin <= 0)) return kept.clone();
    const result = filled(paddedShape(input, margins), value, input.dtype);
    trimmed(result, margins, 1).copy_(kept);
    return result;
  },
  derivative: {
    input: (grad, { pad }) =>
      constantPadNd(
        grad,
        pad.map((margin) => -margin),
      ),
  },
});

interface Mode {
  /** The index that supplies position `at`, which may lie outside of `[0, size)`. */
  source(at: number, size: number, margin: Margin): number;
  check(margin: Margin, shape: Shape): void;
  gradFn: string;
}

const MODES: Record<string, Mode> = {
  reflect: {
    source: (at, size) => size - 1 - Math.abs(size - 1 - Math.abs(at)),
    check({ dim, before, after }, shape) {
      if (Math.max(before, after) < shape[dim]) return;
      throw new RuntimeError(
        "Argument #4: Padding size should be less than the corresponding input dimension, but got: " +
          `padding (${before}, ${after}) at dimension ${dim} of input ${showShape(shape)}`,
      );
    },
    gradFn: "ReflectionPad#DBackward0",
  },
  replicate: {
    source: (at, size) => Math.min(Math.max(at, 0), size - 1),
    check({ dim }, shape) {
      if (shape[dim] === 0) throw new RuntimeError("Replication padding needs dimensions that are not empty");
    },
    gradFn: "ReplicationPad#DBackward0",
  },
  circular: {
    source(at, size, { before, after }) {
      // What a negative margin crops takes no part in the wrapping.
      const start = Math.max(-before, 0);
      const length = size - start - Math.max(-after, 0);
      return start + ((((at - start) % length) + length) % length);
    },
    check({ dim, before, after }, shape) {
      if (Math.max(before, after) > shape[dim])
        throw new RuntimeError("Padding value causes wrapping around more than once.");
    },
    gradFn: "CopySlices",
  },
};

function padFromInput(input: Tensor, margins: Margin[], mode: Mode): Tensor {
  const batchRank = input.rank - margins.length;
  if (margins.length < 1 || margins.length > 3 || batchRank < 1 || batchRank > 2) {
    throw new NotImplementedError(
      `Padding size ${2 * margins.length} is not supported for ${input.rank}D input tensor.\n` +
        "Modes other than 'constant' pad one to three dimensions, after one or two that they leave alone.",
    );
  }
  const shape = paddedShape(input, margins);
  const indices = margins.map((margin, i) => {
    const { dim, before } = margin;
    mode.check(margin, input.shape);
    if (shape[dim] < 1)
      throw new RuntimeError(
        `input ${showShape(input.shape)} is too small: padding leaves ${showShape(shape)}`,
      );
    const sources = range(shape[dim], -before).map((at) => mode.source(at, input.shape[dim], margin));
    return fromValues(sources, [shape[dim], ...range(i).fill(1)], "int32");
  });
  const dims = margins.map(({ dim }) => dim);
  const result = lookUp(input, indices, dims, range(input.rank).fill(-1, batchRank), shape);
  if (result.gradFn) result.gradFn.name = mode.gradFn.replace("#", `${margins.length}`);
  return result;
}

export const pad = op(
  "F.pad(input: Tensor, pad: int[], mode: str = 'constant', value: Scalar? = None)",
  "Adds margins to the last dimensions: `constant`, `reflect`, `replicate` or `circular`.",
).composite((input, widths, mode, value) => {
  if (mode === "constant") return constantPadNd(input, widths, Number(value));
  if (!Object.hasOwn(MODES, mode)) throw new NotImplementedError(`Unrecognised padding mode ${mode}`);
  if (Number(value) !== 0) throw new RuntimeError(`Padding mode "${mode}" doesn't take in value argument`);
  return padFromInput(input, marginsOf(input, widths), MODES[mode]);
});
