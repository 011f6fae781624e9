/** Products in which a workgroup brings a tile of each side into its own memory, for all its threads to use. */

import { activeGpu } from "../device/gpu";
import type { Carry } from "../stages";
import type { Addressing, Side } from "./addressing";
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
}

/** Rows of tiles that go through the columns together, so that those which run at once share both sides. */
const BAND = 8;

const threadsOf = (tile: Tile): number => (tile.rows / tile.threadRows) * (tile.columns / tile.threadColumns);

/** One spare slot keeps threads that differ only in `k` out of each other's memory banks. */
const pitchOf = (size: number): number => size / 4 + 1;

/**
 * How one side's tile gets from memory to registers to workgroup memory. A `vec4f` there holds four
 * lines a quarter of the tile apart, so that neighbouring threads always touch neighbouring lines.
 */
function staging(name: string, side: Side, tile: Tile, size: number, first: string, limit: string) {
  const [threads, quads, { depth, buffers }] = [threadsOf(tile), size / 4, tile];
  const loads = Math.ceil((quads * depth) / threads);
  const fast = side.alongK ? depth : quads;
  const near = (i: number): string => `((local_index + ${(i * threads) % fast}u) % ${fast}u)`;
  const far = (i: number): string =>
    `((local_index + ${(i * threads) % fast}u) / ${fast}u + ${Math.floor((i * threads) / fast)}u)`;
  const [quadOf, kOf] = side.alongK ? [far, near] : [near, far];
  const each = (statements: (i: number) => string): string =>
    lines(loads, (i) => {
      const left = quads * depth - i * threads;
      return `${left < threads ? `if (local_index < ${left}u)` : ""} { ${statements(i)} }`;
    });
  const lineOf = (i: number, j: number): string =>
    `let ${name}${i}_${j} = ${name}_line(min(${first} + i32(${quadOf(i)}) + ${j * quads}, ${limit} - 1), batch);`;
  return {
    // The browser clamps each index. With one for each axis, those that are constants cost nothing.
    declare: `var<workgroup> ${name}_tile: array<array<array<vec4f, ${pitchOf(size)}>, ${depth}>, ${buffers}>;`,
    prepare: lines(loads, (i) => `${lines(4, (j) => lineOf(i, j))} var ${name}_next${i}: vec4f;`),
    fetch: each(
      (i) => `let step = ${name}_step(min(base + i32(${kOf(i)}), end - 1));
      ${name}_next${i} = vec4f(${QUAD.map((j) => `${name}_load(${name}${i}_${j}, step)`)});`,
    ),
    // Terms past the end are zeroed only here, since a thread waits for a load where it first uses the value.
    publish: each(
      (i) =>
        `${name}_tile[buffer][${kOf(i)}][${quadOf(i)}] = select(vec4f(), ${name}_next${i}, base + i32(${kOf(i)}) < end);`,
    ),
  };
}

/**
 * Places 32 neighbouring threads 8 across and 4 down, in squares of four, which read workgroup memory as pairs. With
 * bit masks the browser could not bound `x` and `y`, and each index that it clamped would take a register.
 */
const placeThread = (across: number): string => `
  let warp = local_index / 32u;
  let x = local_index % 2u + local_index / 4u % 4u * 2u + warp % ${across / 8}u * 8u;
  let y = local_index / 2u % 2u + local_index / 16u % 2u * 2u + warp / ${across / 8}u * 4u;`;

/** The next slice of `k` is fetched into registers while the current one is multiplied. */
function tiledSource(addressing: Addressing, tile: Tile, carry: Carry | null): string {
  const { rows, columns, depth, threadRows, threadColumns } = tile;
  const [down, across] = [rows / threadRows, columns / threadColumns];
  const a = staging("a", addressing.a, tile, rows, "first_m", "p.m");
  const b = staging("b", addressing.b, tile, columns, "first_n", "p.n");
  const block: Block = {
    rows: threadRows,
    quads: threadColumns / 4,
    rowOffset: `(r >> 2u) * ${down} + (r & 3) * ${rows / 4}`,
    quadOffset: `q * ${across}`,
  };
  const term = (k: number): string => `{
    ${lines(threadRows / 4, (q) => `let left${q} = a_tile[buffer][${k}][y + ${q * down}u];`)}
    ${lines(block.quads, (q) => `let right${q} = b_tile[buffer][${k}][x + ${q * across}u];`)}
    ${lines(threadRows, (r) => lines(block.quads, (q) => `sum${r}_${q} = fma(vec4f(left${r >> 2}[${r & 3}]), right${q}, sum${r}_${q});`))}
  }`;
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
    share = Share(first_m + i32(y), first_n + i32(x), ${columns / 4}, ${block.rows}, ${block.quads}, batch, split);`;
  return `${a.declare}\n${b.declare}\n${framed(addressing, threadsOf(tile), block, multiply)}`;
}

function fitted(tile: Tile): Tile {
  const bytes = 16 * (pitchOf(tile.rows) + pitchOf(tile.columns)) * tile.depth * tile.buffers;
  return bytes <= activeGpu().workgroupBytes ? tile : { ...tile, buffers: 1 };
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
    vectors: () => [],
    source: (addressing, carry) => tiledSource(addressing, fitted(tile), carry),
  };
}
