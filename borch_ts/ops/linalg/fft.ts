/** Discrete Fourier transforms. They are computed on the CPU, in float64. */

import { transformLines } from "../../backend/cpu/fourier";
import { isMeta } from "../../backend/meta";
import { op } from "../../dispatch";
import { complexOf, type DType, defaults, floatOf, isComplex, labelOf, realOf } from "../../dtype";
import { IndexError, RuntimeError } from "../../errors";
import { product, range, type Shape, wrapDim } from "../../shape";
import type { Tensor } from "../../tensor";
import { constantPadNd } from "../structure";
import { fromArray, fromValues, hostValues } from "../transfer/values";

export const fourier = op(
  "runtime.fourier(input: Tensor, dims: int[], inverse: bool, scale: float) -> Promise<Tensor>",
  "The transform of a complex tensor along `dims`, times `scale`.",
).primitive({
  forward(input, dims, inverse, scale) {
    if (isMeta(input)) return input.newEmpty(input.shape);
    const values = new Float64Array(hostValues(input) as Float64Array);
    for (const dim of dims)
      transformLines(values, input.shape[dim], product(input.shape.slice(dim + 1)), inverse);
    for (let i = 0; i < values.length; i++) values[i] *= scale;
    return fromArray(
      input.dtype === "complex128" ? values : new Float32Array(values),
      input.shape,
      input.dtype,
    );
  },
  derivative: { input: (grad, { dims, inverse, scale }): Tensor => fourier(grad, dims, !inverse, scale) },
});

interface Kind {
  /** Whether the exponent is positive. */
  inverse: boolean;
  /** The side that is real. The other is Hermitian, and holds half of the last dimension. */
  real?: "input" | "output";
}

const KINDS = {
  fft: { inverse: false },
  ifft: { inverse: true },
  rfft: { inverse: false, real: "input" },
  irfft: { inverse: true, real: "output" },
  hfft: { inverse: false, real: "output" },
  ihfft: { inverse: true, real: "input" },
} satisfies Record<string, Kind>;

type Name = keyof typeof KINDS;

const halfOf = (length: number): number => Math.floor(length / 2) + 1;

function scaleFor(norm: string | null, { inverse }: Kind, count: number): number {
  if (norm === "ortho") return 1 / Math.sqrt(count);
  if (norm !== null && norm !== "forward" && norm !== "backward")
    throw new RuntimeError(`Invalid normalization mode: "${norm}"`);
  return inverse === (norm === "forward") ? 1 : 1 / count;
}

/** Cut, or padded with zeros, at the end of `dim`. */
function resized(input: Tensor, dim: number, length: number): Tensor {
  const margins = [...range(2 * (input.rank - dim) - 1).fill(0), length - input.shape[dim]];
  return length === input.shape[dim] ? input : constantPadNd(input, margins);
}

/**
 * A Hermitian signal's transform is the real part of its first half's, once each element there also
 * counts for its mirror image.
 */
function withMirrorImages(half: Tensor, dim: number, length: number): Tensor {
  const counts = range(length).map((i) => (2 * i > length ? 0 : i === 0 || 2 * i === length ? 1 : 2));
  const shape = [length, ...range(half.rank - dim - 1).fill(1)];
  return resized(resized(half, dim, halfOf(length)), dim, length).mul(
    fromValues(counts, shape, realOf(half.dtype)),
  );
}

function transformedDims({ rank }: Tensor, sizes: Shape | null, dim: Shape | null): number[] {
  if (sizes && dim && sizes.length !== dim.length)
    throw new RuntimeError("When given, dim and shape arguments must have the same length");
  if (sizes && sizes.length > rank)
    throw new RuntimeError(
      `Got shape with ${sizes.length} values but input tensor only has ${rank} dimensions.`,
    );
  if (rank === 0 && dim?.length)
    throw new IndexError(`Dimension specified as ${dim[0]} but tensor has no dimensions`);
  const dims = dim?.map((one) => wrapDim(one, rank)) ?? range(rank).slice(rank - (sizes?.length ?? rank));
  if (new Set(dims).size < dims.length) throw new RuntimeError("FFT dims must be unique");
  return dims;
}

function transform(
  name: Name,
  input: Tensor,
  sizes: Shape | null,
  dim: Shape | null,
  norm: string | null,
): Tensor {
  const [kind, dtype]: [Kind, DType] = [KINDS[name], floatOf(input.dtype)];
  if (dtype === "float16" || dtype === "bfloat16")
    throw new RuntimeError(`Unsupported dtype ${labelOf(dtype)}`);
  if (kind.real === "input" && isComplex(dtype))
    throw new RuntimeError(`${name} expects a real input tensor, but got ${labelOf(dtype)}`);
  const dims = transformedDims(input, sizes, dim);
  if (kind.real && dims.length === 0) throw new RuntimeError(`${name}n must transform at least one axis`);
  const last = dims[dims.length - 1];
  const isHalved = (at: number): boolean => kind.real === "output" && at === last;
  const lengths = dims.map((at, i) => {
    const length =
      sizes && sizes[i] !== -1 ? sizes[i] : isHalved(at) ? 2 * (input.shape[at] - 1) : input.shape[at];
    if (length < 1) throw new RuntimeError(`Invalid number of data points (${length}) specified`);
    return length;
  });
  const signal = dims.reduce(
    (partial, at, i) => (isHalved(at) ? withMirrorImages : resized)(partial, at, lengths[i]),
    input.cast(dtype),
  );
  const result = fourier(
    signal.cast(complexOf(dtype)),
    dims,
    kind.inverse,
    scaleFor(norm, kind, product(lengths)),
  );
  if (kind.real === "output") return result.real().clone("contiguous_format");
  return kind.real === "input" ? resized(result, last, halfOf(result.shape[last])) : result;
}

/** The forms of one transform for one, two and any number of dimensions. */
function declareForms<const N extends Name>(name: N, what: string) {
  const { real }: Kind = KINDS[name];
  const gradFn = (input: Tensor): string =>
    `Fft${real === "output" ? "C2R" : isComplex(input.dtype) ? "C2C" : "R2C"}Backward0`;
  const alongOne = (input: Tensor, n: number | null, dim: number, norm: string | null): Tensor =>
    transform(name, input, n === null ? null : [n], [dim], norm);
  const alongMany = (input: Tensor, s: Shape | null, dim: Shape | null, norm: string | null): Tensor =>
    transform(name, input, s, dim, norm);
  return [
    op(
      `fft.${name}(input: Tensor, n: int? = None, dim: int = -1, norm: str? = None) -> Promise<Tensor>`,
      `${what}.`,
    ).composite(alongOne as never, gradFn as never),
    op(
      `fft.${name}2(input: Tensor, s: int[]? = None, dim: int[]? = [-2,-1], norm: str? = None) -> Promise<Tensor>`,
      `${what}, over two dimensions.`,
    ).composite(alongMany as never, gradFn as never),
    op(
      `fft.${name}n(input: Tensor, s: int[]? = None, dim: int[]? = None, norm: str? = None) -> Promise<Tensor>`,
      `${what}, over any dimensions.`,
    ).composite(alongMany as never, gradFn as never),
  ] as const;
}

export const [fft, fft2, fftn] = declareForms("fft", "The discrete Fourier transform");
export const [ifft, ifft2, ifftn] = declareForms("ifft", "The inverse of `fft`");
export const [rfft, rfft2, rfftn] = declareForms(
  "rfft",
  "The transform of a real signal, without the negative frequencies",
);
export const [irfft, irfft2, irfftn] = declareForms("irfft", "The inverse of `rfft`");
export const [hfft, hfft2, hfftn] = declareForms(
  "hfft",
  "The real transform of a Hermitian signal, given its first half",
);
export const [ihfft, ihfft2, ihfftn] = declareForms("ihfft", "The inverse of `hfft`");

function frequencies(bins: Shape, n: number, d: number, dtype: DType | null): Tensor {
  if (n < 0) throw new RuntimeError(`Trying to create tensor with negative dimension ${n}: [${n}]`);
  return fromValues(
    bins.map((bin) => bin / (n * d)),
    [bins.length],
    dtype ?? defaults.dtype,
  );
}

export const fftfreq = op(
  "fft.fftfreq(n: int, d: float = 1, *, dtype: dtype? = None, **options)",
  "The frequency of each output of `fft`, for `n` samples that are `d` apart.",
).composite((n, d, dtype) =>
  frequencies(
    range(n).map((i) => (2 * i < n ? i : i - n)),
    n,
    d,
    dtype,
  ),
);

export const rfftfreq = op(
  "fft.rfftfreq(n: int, d: float = 1, *, dtype: dtype? = None, **options)",
  "The frequency of each output of `rfft`, for `n` samples that are `d` apart.",
).composite((n, d, dtype) => frequencies(range(halfOf(n)), n, d, dtype));

function rollHalfway(input: Tensor, dim: Shape | null, direction: 1 | -1): Tensor {
  const dims = dim ?? range(input.rank);
  const shifts = dims.map((one) => direction * Math.floor(input.shape[wrapDim(one, input.rank)] / 2));
  return input.roll(shifts, dims);
}

export const fftshift = op(
  "fft.fftshift(input: Tensor, dim: int[]? = None)",
  "Moves the zero frequency to the middle.",
).composite((input, dim) => rollHalfway(input, dim, 1));

export const ifftshift = op(
  "fft.ifftshift(input: Tensor, dim: int[]? = None)",
  "The inverse of `fftshift`.",
).composite((input, dim) => rollHalfway(input, dim, -1));
