/** Products in which a workgroup brings a tile of each side into its own memory, for all its threads to use. */

import { activeGpu } from "../device/gpu";
import type { Carry } from "../stages";
import { type Addressing, vectorFunctions, vectorsOf } from "./addressing";
import { type Block, boundsOf, carried, framed, lines, type Method, QUAD } from "./frame";
import { stagingsOf } from "./staging";

export interface Tile {
  /** A workgroup's share of the output. */
  rows: number;
  columns: number;
  /** A thread's share. */
  threadRows: number;
  threadColumns: number;
}

/** Rows of tiles that go through the columns together, so that those which run at once share both sides. */
const BAND = 8;

const threadsOf = (tile: Tile): number => (tile.rows / tile.threadRows) * (tile.columns / tile.threadColumns);

/** How many terms a workgroup holds at a time. Of two buffers, one is filled while the other is read. */
function slicingOf(addressing: Addressing, { rows, columns, threadRows, threadColumns }: Tile) {
  const fits = (terms: number): boolean => 4 * (rows + columns + 8) * terms <= activeGpu().workgroupBytes;
  // Single loads need more registers for their addresses, which a thread with many sums cannot spare.
  const isShortOfRegisters = vectorsOf(addressing).length === 0 && threadRows * threadColumns >= 64;
  const depth = isShortOfRegisters || !fits(16) ? 8 : 16;
  return { depth, buffers: fits(2 * depth) ? 2 : 1 };
}

/** Places 32 neighbouring threads 8 across and 4 down, in squares of four, which read workgroup memory as pairs. */
const placeThread = (across: number): string => `
  let warp = local_index >> 5u;
  let x = (local_index & 1u) | ((local_index >> 1u) & 6u) | ((warp % ${across / 8}u) << 3u);
  let y = ((local_index >> 1u) & 1u) | ((local_index >> 3u) & 2u) | ((warp / ${across / 8}u) << 2u);`;

/** The next slice of `k` is fetched into registers while the current one is multiplied. */
function tiledSource(addressing: Addressing, tile: Tile, carry: Carry | null): string {
  const { rows, columns, threadRows, threadColumns } = tile;
  const { depth, buffers } = slicingOf(addressing, tile);
  const [down, across] = [rows / threadRows, columns / threadColumns];
  const common = { depth, buffers, threads: threadsOf(tile) };
  const [a, b] = stagingsOf(
    {
      ...common,
      name: "a",
      side: addressing.a,
      size: rows,
      share: threadRows,
      first: "first_m",
      limit: "p.m",
      place: "y",
    },
    {
      ...common,
      name: "b",
      side: addressing.b,
      size: columns,
      share: threadColumns,
      first: "first_n",
      limit: "p.n",
      place: "x",
    },
  );
  const block: Block = {
    rows: threadRows,
    quads: threadColumns / 4,
    rowOffset: `(r >> 2u) * ${down * a.pitch} + (r & 3) * ${a.gap}`,
    quadOffset: `q * ${across * b.pitch}`,
  };
  const product = (k: number, r: number, q: number): string =>
    `sum${r}_${q} = fma(vec4f(${a.term(r, k)}), vec4f(${QUAD.map((j) => b.term(4 * q + j, k))}), sum${r}_${q});`;
  const term = (k: number): string =>
    `${a.read(k)}\n${b.read(k)}\n${lines(threadRows, (r) => lines(block.quads, (q) => product(k, r, r & 1 ? block.quads - 1 - q : q)))}`;
  const loop = `var base = start;
    var buffer = 0u;
    ${a.fetch}
    ${b.fetch}
    while (base < end) {
      ${a.publish}
      ${b.publish}
      workgroupBarrier();
      base += ${depth};
      if (base < end) {
        ${a.fetch}
        ${b.fetch}
      }
      ${lines(depth, term)}
      ${buffers === 2 ? "buffer ^= 1u;" : "workgroupBarrier();"}
    }`;
  const multiply = `let layer = group / (p.row_tiles * p.column_tiles);
    let split = layer / p.batches;
    if (split >= p.splits) { return; }
    let batch = layer % p.batches;
    let place = group % (p.row_tiles * p.column_tiles);
    let band = place / (${BAND} * p.column_tiles) * ${BAND};
    let height = min(p.row_tiles - band, ${BAND});
    let in_band = place - band * p.column_tiles;
    let first_m = (band + in_band % height) * ${rows};
    let first_n = in_band / height * ${columns};
    enter_batch(batch);
    ${boundsOf(carry)}
    ${placeThread(across)}
    ${a.prepare}
    ${b.prepare}
    ${carried(block, carry, loop)}
    let corner = vec2i(first_m + i32(y) * ${a.pitch}, first_n + i32(x) * ${b.pitch});
    share = Share(corner.x, corner.y, ${b.gap}, ${block.rows}, ${block.quads}, batch, split);`;
  const shared = `${a.declare}\n${b.declare}${vectorFunctions(addressing)}`;
  return shared + framed(addressing, threadsOf(tile), block, multiply);
}

export function tiled(tile: Tile): Method & Tile {
  const { rows, columns, threadRows, threadColumns } = tile;
  return {
    ...tile,
    name: `${rows}x${columns}-${threadRows}x${threadColumns}`,
    threads: threadsOf(tile),
    sumsBunches: false,
    deal({ m, n, k, batches, splits }) {
      const [row_tiles, column_tiles] = [Math.ceil(m / rows), Math.ceil(n / columns)];
      const tiles = row_tiles * column_tiles * batches;
      return {
        groups: tiles * splits,
        operations: tiles * rows * columns * k,
        integers: { row_tiles, column_tiles },
      };
    },
    vectors: vectorsOf,
    source: (addressing, carry) => tiledSource(addressing, tile, carry),
  };
}
