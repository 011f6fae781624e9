/** Tensors on their way to files and from them, a piece at a time, so that no second copy of one is ever whole. */

import { noGrad } from "../../autograd/mode";
import { Storage } from "../../backend/storage";
import { op } from "../../dispatch";
import type { Memory } from "../../dispatch/values";
import { DTYPES, isComplex, realOf } from "../../dtype";
import { ValueError } from "../../errors";
import { contiguousStrides, product } from "../../shape";
import { patiently, waitFor } from "../../task";
import { Tensor } from "../../tensor";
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

export const importPiece = op(
  "runtime.importPiece(piece: Tensor, memory: Memory) -> None",
  "Overwrites a contiguous view with row-major bytes, on the CPU. No version moves.",
).composite((piece, memory) => {
  checkSize(piece, memory);
  const [start, count] = [piece.offset * partsOf(piece), piece.count * partsOf(piece)];
  importElements(
    externalView(memory, piece.dtype),
    piece.storage.hostForWrite().subarray(start, start + count),
    piece.dtype,
  );
});
