/** Dropout. A small mask is PyTorch's own; a large one is a hash of each position, and is never stored. */

import { isMeta } from "../../backend/meta";
import { repeatable, unprepared } from "../../backend/repeatable";
import type { Strided } from "../../backend/storage";
import { compute, type Operand, op, Position } from "../../dispatch";
import type { DType } from "../../dtype";
import { RuntimeError, ValueError } from "../../errors";
import { contiguousStrides, type Shape } from "../../shape";
import { Tensor } from "../../tensor";
import { allocateLike } from "../structure/creation";
import { deposit, drawFrom, requireFloating } from "./draw";

/** Drawing more than this on the CPU would keep the GPU waiting. */
export const LARGEST_SEEDED_MASK = 65_536;

function checkProbability(p: number): void {
  if (!(p >= 0 && p <= 1))
    throw new ValueError(`dropout probability has to be between 0 and 1, but got ${p}`);
}

function drawSeedInto({ seed }: { seed: Strided }): void {
  seed.storage.hostForWrite()[0] = drawFrom(null).uint32() | 0;
}

/** A tensor, so that a replay can draw its own and hand it to the same kernels. */
function drawSeed(): Tensor {
  const seed = Tensor.allocate([], "int32");
  if (!isMeta(seed)) repeatable({ seed }, unprepared, drawSeedInto);
  return seed;
}

function drawMaskInto({ drawn, keep, value }: { drawn: Strided; keep: number; value: number }): void {
  const [source, values] = [drawFrom(null), drawn.storage.hostForWrite()];
  for (let i = 0; i < values.length; i++) values[i] = Number(source.float64() < keep) * value;
}

/** A tensor like `mask`, each of whose elements is `value` with probability `keep`, and otherwise zero. */
function drawMask(mask: Tensor, keep: number, value: number): Tensor {
  if (isMeta(mask)) return mask;
  if (mask.count > LARGEST_SEEDED_MASK)
    return maskByHash(mask.newOnes([]).expand(mask.shape), keep, value, drawSeed());
  const drawn = Tensor.allocate(mask.shape, mask.dtype === "float64" ? "float64" : "float32");
  repeatable({ drawn, keep, value }, unprepared, drawMaskInto);
  return mask.packed && mask.dtype === drawn.dtype
    ? drawn
    : deposit(mask, drawn.storage.host().slice(), drawn.dtype);
}

/** Elements are kept where the hash of their position and `seed` is below `keep`, and are then multiplied by `scale`. */
export interface HashedMask {
  keep: number;
  scale: number;
  seed: Tensor;
}

const keptScale = (p: number, dtype: DType): number => 1 / (dtype === "float64" ? 1 - p : Math.fround(1 - p));

export const drawHashedMask = (p: number, dtype: DType): HashedMask => ({
  keep: 1 - p,
  scale: keptScale(p, dtype),
  seed: drawSeed(),
});

/** Masks `input`, whose elements lie at `position` in the whole that is masked. */
export function maskPart(input: Operand, position: Position, mask: HashedMask, dtype?: DType): Tensor {
  // Both back ends compare with the same float32.
  const operands = { input, position, SEED: mask.seed, keep: Math.fround(mask.keep), scale: mask.scale };
  return compute("input * (uniform(position, SEED) < keep ? scale : 0)", operands, { compute: dtype });
}

export const maskByHash = op(
  "runtime.maskByHash(input: Tensor, keep: float, scale: float, seed: Tensor)",
  "`input` times `scale` where the hash of a position and `seed` is below `keep`, and times zero elsewhere.",
).primitive({
  forward: (input, keep, scale, seed) =>
    maskPart(input, new Position(input.shape, contiguousStrides(input.shape)), { keep, scale, seed }),
  gradFn: "MulBackward0",
  saves: ["seed"],
  derivative: { input: (grad, { keep, scale, seed }) => maskByHash(grad, keep, scale, seed) },
});

/** The mask's shape; null for one draw an element. */
type MaskShape = Shape | null;

const blankMask = (input: Tensor, shape: MaskShape): Tensor =>
  shape ? Tensor.allocate(shape, input.dtype) : allocateLike(input);

function dropped(input: Tensor, p: number, training: boolean, shape: MaskShape): Tensor {
  checkProbability(p);
  if (!training || p === 0 || input.count === 0) return input;
  if (p === 1) return input.mul(0);
  requireFloating("dropout", input.dtype);
  const scale = keptScale(p, input.dtype);
  if (!shape && input.count > LARGEST_SEEDED_MASK) return maskByHash(input, 1 - p, scale, drawSeed());
  return input.mul(drawMask(blankMask(input, shape), 1 - p, scale));
}

/** Minus the value at which SELU saturates. */
const SATURATION = 1.7580993408473766;

function alphaDropped(input: Tensor, p: number, training: boolean, shape: MaskShape): Tensor {
  checkProbability(p);
  if (!training || p === 0 || input.count === 0) return input;
  if (p === 1) return input.mul(0);
  requireFloating("alpha_dropout", input.dtype);
  const scale = 1 / Math.sqrt((SATURATION ** 2 * p + 1) * (1 - p));
  const mask = drawMask(blankMask(input, shape), 1 - p, scale);
  return input.mul(mask).add(mask.add(scale * (p - 1)), SATURATION);
}

/** One draw for each channel: the first `leading` dimensions tell channels apart. */
function perChannel(input: Tensor, leading: number): Shape {
  if (input.rank < leading)
    throw new RuntimeError("Feature dropout requires at least 2 dimensions in the input");
  return input.shape.map((size, dim) => (dim < leading ? size : 1));
}

export const dropout = op(
  "F.dropout(input: Tensor, p: float = 0.5, training: bool = True, inplace: bool = False)",
  "Zeroes each element with probability `p`, and scales the rest to keep the mean.",
).composite((input, p, training) => dropped(input, p, training, null));

export const dropout1d = op(
  "F.dropout1d(input: Tensor, p: float = 0.5, training: bool = True, inplace: bool = False)",
  "Dropout of whole channels of `(N, C, L)` or `(C, L)`.",
).composite((input, p, training) => {
  if (input.rank !== 2 && input.rank !== 3)
    throw new RuntimeError(`dropout1d: Expected 2D or 3D input, but received a ${input.rank}D input.`);
  return dropped(input, p, training, perChannel(input, input.rank - 1));
});

export const dropout2d = op(
  "F.dropout2d(input: Tensor, p: float = 0.5, training: bool = True, inplace: bool = False)",
  "Dropout of whole channels of `(N, C, H, W)`.",
).composite((input, p, training) => dropped(input, p, training, training ? perChannel(input, 2) : null));

export const dropout3d = op(
  "F.dropout3d(input: Tensor, p: float = 0.5, training: bool = True, inplace: bool = False)",
  "Dropout of whole channels of `(N, C, D, H, W)` or `(C, D, H, W)`.",
).composite((input, p, training) => dropped(input, p, training, perChannel(input, input.rank === 5 ? 2 : 1)));

export const alphaDropout = op(
  "F.alphaDropout(input: Tensor, p: float = 0.5, training: bool = False, inplace: bool = False)",
  "Dropout that keeps the mean and the variance of SELU's outputs.",
).composite((input, p, training) => alphaDropped(input, p, training, null));

export const featureAlphaDropout = op(
  "F.featureAlphaDropout(input: Tensor, p: float = 0.5, training: bool = False, inplace: bool = False)",
  "Alpha dropout of whole channels.",
).composite((input, p, training) => alphaDropped(input, p, training, training ? perChannel(input, 2) : null));

export const dropoutIf = op(
  "torch.dropout(input: Tensor, p: float, train: bool)",
  "`F.dropout` with no defaults.",
).composite((input, p, train) => dropout(input, p, train));
