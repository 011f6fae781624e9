/**
 * Sums the squares of many storages, with one dispatch for those that share a slab. The order of the additions follows
 * from their lengths alone, wherever they lie, so a run that is resumed from a checkpoint clips by the same bits.
 */

import { Storage, type Strided } from "../storage";
import { launch, main } from "./launch";

const THREADS = 256;
/** The elements that one workgroup takes. Each of its threads leaves a total. */
const CHUNK = 64 * THREADS;

const flat = (storage: Storage): Strided => ({
  storage,
  dtype: storage.dtype,
  shape: [storage.length],
  strides: [1],
  offset: 0,
});

/** How many partial totals `sumSquares` leaves. */
export const partialsOf = (storages: readonly Storage[]): number =>
  storages.reduce((count, { length }) => count + Math.ceil(length / CHUNK) * THREADS, 0);

/** For each storage that is to be bound, its chunks: where each starts and ends, and where its totals go. */
function chunksBySource(storages: readonly Storage[]): Map<Storage, number[][]> {
  const sources = new Map<Storage, number[][]>();
  let target = 0;
  for (const storage of storages) {
    const { seat, length } = storage;
    const [source, first] = seat ? [seat.slab.whole, seat.start] : [storage, 0];
    const chunks = sources.get(source) ?? [];
    sources.set(source, chunks);
    for (let start = 0; start < length; start += CHUNK, target += THREADS)
      chunks.push([first + start, first + Math.min(start + CHUNK, length), target]);
  }
  return sources;
}

const source = (): string =>
  main(
    THREADS,
    `let chunk = 3 * (p.first_chunk + group);
    let end = chunks(chunk + 1);
    var total = 0.0;
    for (var at = chunks(chunk) + local; at < end; at += ${THREADS}) { total += values(at) * values(at); }
    set_partials(chunks(chunk + 2) + local, total);`,
  );

/** Fills `partials` with numbers that add up to the squares of `storages`, which are float32 and valid on the GPU. */
export function sumSquares(storages: readonly Storage[], partials: Strided): void {
  const sources = chunksBySource(storages);
  const table = Storage.of("int32", Int32Array.from([...sources.values()].flat(2))).retain();
  try {
    let first_chunk = 0;
    for (const [values, chunks] of sources) {
      const work = chunks.reduce((count, [start, end]) => count + end - start, 0);
      launch({
        name: "squares",
        source,
        inputs: { values: flat(values), chunks: flat(table) },
        outputs: { partials },
        integers: { first_chunk },
        groups: chunks.length,
        work,
        turns: CHUNK / THREADS,
      });
      first_chunk += chunks.length;
    }
  } finally {
    table.release();
  }
}
