/** Products in which a workgroup brings a tile of each side into its own memory, for all its threads to use. */

import type { Carry } from "../stages";
import { type Addressing, vectorFunctions, vectorsOf } from "./addressing";
import { stagingOf } from "./staging";
import { type Block, boundsOf, carried, framed, lines, type Method, QUAD } from "./frame";

export interface Tile {
  /** A workgroup's share of the output, and how much of `k` it holds at a time. */
  rows: number;
  columns: number;
  depth: number;
  /** A thread's share. */
  threadRows: number;
  threadColumns: number;
  /** With two, one is filled while the other is read, which saves a barrier in each turn. */
  buffers: number;
  along?: string;
  strict?: boolean;
  flat?: boolean;
  eager?: boolean;
}

/** Rows of tiles that go through the columns together, so that those which run at once share both sides. */
const BAND = 8;

const threadsOf = (tile: Tile): number => (tile.rows / tile.threadRows) * (tile.columns / tile.threadColumns);

/** Places 32 neighbouring threads 8 across and 4 down, in squares of four, which read workgroup memory as pairs. */
const placeThread = (across: number): string => `
  let warp = local_index >> 5u;
  let x = (local_index & 1u) | ((local_index >> 1u) & 6u) | ((warp % ${across / 8}u) << 3u);
  let y = ((local_index >> 1u) & 1u) | ((local_index >> 3u) & 2u) | ((warp / ${across / 8}u) << 2u);`;

/** The next slice of `k` is fetched into registers while the current one is multiplied. */
function tiledSource(addressing: Addressing, tile: Tile, carry: Carry | null): string {
  const { rows, columns, depth, threadRows, threadColumns } = tile;
  const [down, across] = [rows / threadRows, columns / threadColumns];
  const common = { depth, buffers: tile.buffers, threads: threadsOf(tile), along: tile.along, strict: tile.strict };
  const a = stagingOf({ ...common, name: "a", side: addressing.a, size: rows, share: threadRows, first: "first_m", limit: "p.m", place: "y" });
  const b = stagingOf({ ...common, name: "b", side: addressing.b, size: columns, share: threadColumns, first: "first_n", limit: "p.n", place: "x" });
  const block: Block = {
    rows: threadRows,
    quads: threadColumns / 4,
    rowOffset: `(r >> 2u) * ${down * a.pitch} + (r & 3) * ${a.gap}`,
    quadOffset: `q * ${across * b.pitch}`,
    flat: tile.flat,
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
      ${tile.eager ? "" : "if (base < end)"} {
        ${a.fetch}
        ${b.fetch}
      }
      ${lines(depth, term)}
      ${tile.buffers === 2 ? "buffer ^= 1u;" : "workgroupBarrier();"}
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
  const shared = `${a.declare}\n${b.declare}${tile.along === "s" ? "" : vectorFunctions(addressing)}`;
  return shared + framed(addressing, threadsOf(tile), block, multiply);
}

export function tiled(tile: Tile): Method & Tile {
  const { rows, columns, depth, threadRows, threadColumns, buffers } = tile;
  return {
    ...tile,
    name: `${rows}x${columns}x${depth}${buffers === 2 ? "d" : ""}-${threadRows}x${threadColumns}${tile.along ?? ""}${tile.eager ? "E" : ""}${tile.strict ? "S" : ""}${tile.flat ? "F" : ""}`,
    threads: threadsOf(tile),
    workgroupBytes: 16 * ((rows + columns) / 4 + 2) * depth * buffers,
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
    vectors: tile.along === "s" ? () => [] : vectorsOf,
    source: (addressing, carry) => tiledSource(addressing, tile, carry),
  };
}
