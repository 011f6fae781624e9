/**
 * Chooses how to split a product's `k`, and puts the methods in order for its shape.
 *
 * Both go by a guess at the time on a large GPU, which is the hardest to keep busy. On another, the tuner mends the order.
 * The numbers are fitted to the times of each tile on an H200, for the products of the benchmark's models.
 */

import { activeGpu } from "../device/gpu";
import { tuning } from "../tuning";
import type { Addressing } from "./addressing";
import { BARRIER_FREE, direct, STARTER } from "./direct";
import { BUNCH, type Method, type Sizes, type Split } from "./frame";
import { tiled } from "./tiled";

/** Each with the share of the GPU's peak that it reaches when there is plenty to do. */
const TILED = [
  { rows: 128, columns: 128, depth: 8, threadRows: 8, threadColumns: 16, buffers: 2, share: 0.82 },
  { rows: 128, columns: 128, depth: 8, threadRows: 8, threadColumns: 8, buffers: 2, share: 0.78 },
  { rows: 128, columns: 64, depth: 8, threadRows: 8, threadColumns: 8, buffers: 2, share: 0.66 },
  { rows: 64, columns: 128, depth: 8, threadRows: 8, threadColumns: 8, buffers: 2, share: 0.69 },
  { rows: 96, columns: 64, depth: 16, threadRows: 12, threadColumns: 4, buffers: 2, share: 0.63 },
  { rows: 64, columns: 64, depth: 16, threadRows: 4, threadColumns: 4, buffers: 1, share: 0.57 },
  { rows: 32, columns: 128, depth: 8, threadRows: 4, threadColumns: 8, buffers: 2, share: 0.55 },
  { rows: 32, columns: 32, depth: 16, threadRows: 4, threadColumns: 4, buffers: 2, share: 0.42 },
].map(({ share, ...tile }) => ({ ...tiled(tile), share }));
type Tiled = (typeof TILED)[number];

const FOR_ONE_ROW = [direct(1, 256)];
const FOR_ROWS = [direct(4, 256), direct(4, 64)];
export const METHODS: Method[] = [...TILED, ...FOR_ONE_ROW, ...FOR_ROWS, STARTER];

/** Rates are by the microsecond. A processor needs `busyLoad` to hide its waits. */
const LARGE_GPU = {
  processors: 132,
  multiplyAdds: 225_000,
  busyLoad: 3072,
  partElements: 250_000,
  dispatch: 8,
};
/** Starting a tile takes as long as this many terms. Storing it takes a term for each sum that a thread has. */
const TILE_OVERHEAD = 64;

function microseconds(method: Tiled, split: Split): number {
  const { processors, multiplyAdds, busyLoad } = LARGE_GPU;
  const threads = Math.ceil(method.deal(split).groups / processors) * method.threads;
  const sums = method.threadRows * method.threadColumns;
  // More sums in a thread hide waits too, but less well than more threads.
  const busy = Math.min(1, (threads * Math.sqrt(sums)) / busyLoad) ** 0.4;
  return (threads * sums * (split.chunk + TILE_OVERHEAD + sums)) / (multiplyAdds * method.share * busy);
}

function summingMicroseconds({ m, n, batches, splits }: Split): number {
  const passes = splits === 1 ? 0 : splits <= BUNCH ? 1 : 2;
  return passes && passes * LARGE_GPU.dispatch + (splits * batches * m * n) / LARGE_GPU.partElements;
}

function cut(sizes: Sizes, pieces: number): Split {
  const chunk = Math.ceil(sizes.k / Math.max(1, Math.min(Math.floor(pieces), BUNCH * BUNCH)) / 8) * 8;
  return { ...sizes, chunk, splits: Math.ceil(sizes.k / chunk) };
}

const SHORTEST_CHUNK = 64;
const MOST_PART_ELEMENTS = 2 ** 23;
/** A small GPU gains nothing by a split, so a large one has to gain this much. */
const WORTH_A_SPLIT = 0.9;

function splitForTiles(sizes: Sizes): Split {
  const most = Math.min(sizes.k / SHORTEST_CHUNK, MOST_PART_ELEMENTS / (sizes.m * sizes.n * sizes.batches));
  let [best, least] = [cut(sizes, 1), Infinity];
  for (let pieces = 1; pieces <= most; pieces += Math.ceil(pieces / 8)) {
    const split = cut(sizes, pieces);
    const time = Math.min(...TILED.map((method) => microseconds(method, split))) + summingMicroseconds(split);
    if (time < WORTH_A_SPLIT * least) [best, least] = [split, time];
  }
  return best;
}

const FEW_LINES = 8;

const multiplyAddsOf = ({ m, n, k, batches }: Sizes): number => m * n * k * batches;

const suitsDirect = (sizes: Sizes): boolean =>
  Math.min(sizes.m, sizes.n) <= FEW_LINES || multiplyAddsOf(sizes) <= tuning.smallProduct;

/** A software adapter has few threads, and a split has to spare each many terms. */
const SOFTWARE = { threads: 256, leastSaved: 512 };

/** It depends on the shape alone, since it sets the order of the sum. */
export function splitOf(sizes: Sizes): Split {
  const { m, n, k, batches } = sizes;
  const blocks = Math.ceil(m / 4) * Math.ceil(n / 4) * batches;
  if (tuning.splits > 0) return cut(sizes, tuning.splits);
  if (activeGpu().avoidBarriers) {
    const pieces = Math.min(SOFTWARE.threads / blocks, k / SHORTEST_CHUNK);
    return cut(sizes, k - k / pieces >= SOFTWARE.leastSaved ? pieces : 1);
  }
  if (!suitsDirect(sizes)) return splitForTiles(sizes);
  // One bunch takes one dispatch, and more are for very long sums.
  const most = k <= 4 * SHORTEST_CHUNK * BUNCH ? BUNCH : k / SHORTEST_CHUNK;
  return cut(sizes, Math.min((4 * tuning.enoughThreads) / blocks, most));
}

/** The likeliest to be quick comes first. */
export function methodsFor(split: Split, { a, b }: Addressing): Method[] {
  if (activeGpu().avoidBarriers) return [BARRIER_FREE];
  // Over 64 sums a thread may spill from the registers of another GPU, or beside addresses that are not plain.
  const hasRegisters = /nvidia/i.test(activeGpu().name) && a.fours && b.fours;
  const guess = (method: Tiled): number =>
    microseconds(method, split) * (method.threadRows * method.threadColumns > 64 && !hasRegisters ? 1.15 : 1);
  const tiles = TILED.toSorted((first, second) => guess(first) - guess(second));
  const directs = split.m === 1 ? [...FOR_ONE_ROW, ...FOR_ROWS] : [...FOR_ROWS, ...FOR_ONE_ROW];
  const methods = suitsDirect(split) ? [...directs, ...tiles] : [...tiles, ...directs];
  return multiplyAddsOf(split) <= tuning.starterProduct ? [...methods, STARTER] : methods;
}
