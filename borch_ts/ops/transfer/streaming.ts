/** Tensors on their way to files and from them, a piece at a time, so that no second copy of one is ever whole. */

import { noGrad } from "../../autograd/mode";
import { placement, wouldStayOnGpu } from "../../backend/placement";
import { Storage } from "../../backend/storage";
import { activeGpu } from "../../backend/webgpu/device/gpu";
import { op } from "../../dispatch";
import type { Memory } from "../../dispatch/values";
import { DTYPES, isComplex, realOf } from "../../dtype";
import { ValueError } from "../../errors";
import { contiguousStrides, product } from "../../shape";
import { patiently, waitFor } from "../../task";
import { Tensor } from "../../tensor";
import { spoil } from "../../trace";
import { exportElements, externalView, importElements, writeExternal } from "./values";

const partsOf = ({ dtype }: Tensor): number => (isComplex(dtype) ? 2 : 1);

function checkSize(piece: Tensor, memory: Memory): void {
  const [given, wanted] = [memory.bytes().length, piece.count * DTYPES[piece.dtype].bytes];
  if (given !== wanted) throw new ValueError(`the piece takes ${wanted} bytes, not ${given}`);
}

export const exportPiece = op(
  "runtime.exportPiece(piece: Tensor, memory: Memory) -> Promise<None>",
  "Writes the elements as row-major bytes, and keeps no CPU copy of what is on the GPU.",
).task(function* (piece, memory) {
  checkSize(piece, memory);
  const pack = (): Tensor => noGrad(() => piece.contiguous());
  const source = piece.storage.onlyOnGpu ? yield* patiently(pack, () => [piece.storage]) : piece;
  if (!source.storage.onlyOnGpu) return writeExternal(source, memory);
  const [start, count] = [source.offset * partsOf(source), source.count * partsOf(source)];
  // The caller may give up the wait, and its memory is then no longer ours to write.
  let wanted = true;
  try {
    yield* waitFor(
      source.storage.peek(start, count, (elements) => {
        if (wanted) exportElements(elements, memory, source.dtype);
      }),
    );
  } finally {
    wanted = false;
  }
});

export const blank = op(
  "runtime.blank(shape: int[], dtype: dtype)",
  "A tensor for `importPiece` to fill. It may be larger than the GPU could hold.",
).composite((shape, dtype) => {
  const storage = new Storage(realOf(dtype), product(shape) * (isComplex(dtype) ? 2 : 1));
  return new Tensor(storage, dtype, shape, contiguousStrides(shape), 0);
});

export const houseOnGpu = op(
  "runtime.houseOnGpu(blank: Tensor) -> Promise<None>",
  "Makes `importPiece` fill it on the GPU, if kernels would take it there and it fits. The CPU then never holds it.",
).task(function* ({ storage }) {
  if (!wouldStayOnGpu(storage.length, storage.dtype)) return;
  const { pool } = activeGpu();
  if (storage.gpuBytes > pool.largestBuffer) return;
  // The storage owns the buffer even if the caller gives up the wait.
  storage.retain();
  const housed = pool.acquireConfirmed(storage.gpuBytes).then((range) => {
    storage.range = range;
    if (range) storage.wroteOnGpu();
  });
  yield* waitFor(housed.finally(() => storage.release()));
});

/** The browser holds a copy of each upload until the GPU has taken it. */
const MOST_UPLOADING = 2 ** 25;
let uploading = 0;

export const importPiece = op(
  "runtime.importPiece(piece: Tensor, memory: Memory) -> Promise<None>",
  "Overwrites a contiguous view with row-major bytes. On the GPU it must begin at a whole word. No version moves.",
).task(function* (piece, memory) {
  checkSize(piece, memory);
  const { storage, dtype } = piece;
  const [start, count] = [piece.offset * partsOf(piece), piece.count * partsOf(piece)];
  if (!storage.onlyOnGpu) {
    importElements(externalView(memory, dtype), storage.hostForWrite().subarray(start, start + count), dtype);
    return;
  }
  // Files and the GPU hold these dtypes alike.
  const bytes = memory.bytes();
  const words = bytes.length % 4 === 0 ? bytes : new Uint8Array(bytes.length + 2);
  if (words !== bytes) words.set(bytes);
  const { stream } = activeGpu();
  stream.upload(storage.buffer(), start * DTYPES[dtype].bytes, words);
  uploading += words.length;
  if (uploading < MOST_UPLOADING) return;
  uploading = 0;
  yield* waitFor(stream.finish());
});

export const largestGpuTensor = op(
  "runtime.largestGpuTensor() -> any",
  "In bytes, or None if no GPU is in use.",
).composite(() => {
  spoil();
  return placement.mode === "cpu" ? null : activeGpu().pool.largestBuffer;
});

export const gpuRoom = op(
  "runtime.gpuRoom(bytes: float) -> Promise<any>",
  "How many of `bytes` the GPU would grant now. All of them, if no GPU is in use.",
).task(function* (bytes) {
  return placement.mode === "cpu" ? bytes : yield* waitFor(activeGpu().pool.grantable(bytes));
});
