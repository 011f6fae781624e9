/** Short-time Fourier transforms. */

import { op } from "../../dispatch";
import { isComplex, isFloating, realOf } from "../../dtype";
import { RuntimeError } from "../../errors";
import { range, showShape } from "../../shape";
import type { Tensor } from "../../tensor";
import { constantPadNd, pad, viewAsReal } from "../structure";
import { fromValues, hostValues } from "../transfer/values";
import { fft, ifft, irfft, rfft } from "./fft";

interface Framing {
  hop: number;
  /** Centred in a frame. */
  window: Tensor;
}

function framing(
  name: string,
  size: number,
  hop: number | null,
  length: number | null,
  window: Tensor,
): Framing {
  const [step, span] = [hop ?? Math.floor(size / 4), length ?? size];
  if (step <= 0) throw new RuntimeError(`${name}: expected hop_length > 0, but got hop_length=${step}`);
  if (span <= 0 || span > size)
    throw new RuntimeError(`${name}: expected 0 < win_length <= n_fft, but got win_length=${span}`);
  if (window.rank !== 1 || window.count !== span) {
    throw new RuntimeError(
      `${name}: expected a 1D window tensor of size equal to win_length=${span}, but got window with size ${showShape(window.shape)}`,
    );
  }
  const before = Math.floor((size - span) / 2);
  return { hop: step, window: constantPadNd(window, [before, size - span - before]) };
}

const boxcar = (input: Tensor, length: number): Tensor =>
  input.newOnes([Math.max(length, 0)], realOf(input.dtype));

export const stft = op(
  "stft(input: Tensor, n_fft: int, hop_length: int? = None, win_length: int? = None, window: Tensor? = None, center: bool = True, pad_mode: str = 'reflect', normalized: bool = False, onesided: bool? = None, return_complex: bool? = None) -> Promise<Tensor>",
  "The spectra of overlapping frames, with frequency and then time as the last dimensions.",
).composite(
  (input, size, hopLength, winLength, given, center, padMode, normalized, onesided, returnComplex) => {
    const { hop, window } = framing(
      "stft",
      size,
      hopLength,
      winLength,
      given ?? boxcar(input, winLength ?? size),
    );
    const isReal = !isComplex(input.dtype) && !isComplex(window.dtype);
    if (isReal && returnComplex === null)
      throw new RuntimeError("stft requires the return_complex parameter be given for real inputs");
    if (!isFloating(realOf(input.dtype)) || (input.rank !== 1 && input.rank !== 2))
      throw new RuntimeError("stft: expected a 1D or 2D tensor of floating point or complex values");
    const margin = Math.floor(size / 2);
    const signal = center ? pad(input.unsqueeze(0), [margin, margin], padMode).squeeze(0) : input;
    const available = signal.shape[signal.rank - 1];
    if (size > available)
      throw new RuntimeError(`stft: expected 0 < n_fft <= ${available}, but got n_fft=${size}`);
    const frames = signal.unfold(-1, size, hop).mul(window);
    const spectra = ((onesided ?? isReal) ? rfft : fft)(
      frames,
      null,
      -1,
      normalized ? "ortho" : null,
    ).transpose(-1, -2);
    return returnComplex === false ? viewAsReal(spectra) : spectra;
  },
);

/** Adds up the frames in the last two dimensions, each `hop` further along than the one before. */
function overlapAdd(frames: Tensor, hop: number): Tensor {
  const [count, size] = frames.shape.slice(-2);
  const places = range(count * size).map((i) => Math.floor(i / size) * hop + (i % size));
  const silence = frames.newZeros([...frames.shape.slice(0, -2), size + hop * (count - 1)]);
  return silence.indexAdd(-1, fromValues(places, [places.length], "int64"), frames.flatten(-2));
}

export const istft = op(
  "istft(input: Tensor, n_fft: int, hop_length: int? = None, win_length: int? = None, window: Tensor? = None, center: bool = True, normalized: bool = False, onesided: bool? = None, length: int? = None, return_complex: bool = False) -> Promise<Tensor>",
  "The signal that `stft` turns into `input`.",
).composite(
  (input, size, hopLength, winLength, given, center, normalized, onesided, length, returnComplex) => {
    if (!isComplex(input.dtype) || (input.rank !== 2 && input.rank !== 3))
      throw new RuntimeError(
        "istft requires a complex-valued input tensor matching the output from stft with return_complex=True.",
      );
    const { hop, window } = framing(
      "istft",
      size,
      hopLength,
      winLength,
      given ?? boxcar(input, winLength ?? size),
    );
    const [bins, count] = input.shape.slice(-2);
    const halved = onesided ?? bins !== size;
    const expected = halved ? Math.floor(size / 2) + 1 : size;
    if (bins !== expected)
      throw new RuntimeError(`istft: expected ${expected} frequencies for n_fft=${size}, but got ${bins}`);
    if (halved && returnComplex)
      throw new RuntimeError("Cannot have onesided output if window or input is complex");
    const frames = (returnComplex ? ifft : irfft)(
      input.transpose(-1, -2),
      size,
      -1,
      normalized ? "ortho" : null,
    );
    const start = center ? Math.floor(size / 2) : 0;
    const end = length === null ? (start > 0 ? -start : null) : start + length;
    const joined = (pieces: Tensor): Tensor => overlapAdd(pieces, hop).slice(-1, start, end);
    const envelope = joined(window.square().expand([count, size]));
    if ((hostValues(envelope.abs()) as Float64Array).some((weight) => weight < 1e-11))
      throw new RuntimeError("istft: the windows do not overlap enough, so some samples cannot be recovered");
    const signal = joined(frames.mul(window)).div(envelope);
    return length === null ? signal : constantPadNd(signal, [0, length - envelope.count]);
  },
);
