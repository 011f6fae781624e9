/**
 * The shader of the register-tiled matrix product behind matmul and convolution.
 *
 * `out[m, n] = sum over k of a[m, k] * b[n, k]`. A caller says only how to find an element of each
 * side, so an operand may be transposed, broadcast, or an image that is never unfolded.
 */

import { range } from "../../shape";
import { main } from "./launch";
import type { Carry } from "./stages";

/** WGSL function bodies. A "line" is a row of `a` or a column of `b`. */
export interface Side {
  /** From `line` and `batch`, a `vec4i` of what depends on them alone. It is computed once. */
  line: string;
  /** From `k`, a `vec4i` of what depends on it alone. */
  step: string;
  /** From those two, as `line` and `step`, the element. */
  load: string;
  /** Whether neighbours in memory differ in `k` rather than in line. */
  alongK: boolean;
}

export interface Addressing {
  a: Side;
  b: Side;
  /** Expressions in `m`, `n` and `batch` whose sum is the position in `out`. */
  rowAt: string;
  columnAt: string;
  /** An expression in `m`, `n` and `batch` that is added to the product. */
  addend?: string;
  /** Integers that the sides may name, as function bodies in `batch`. A thread computes each once. */
  perBatch?: Record<string, string>;
  /**
   * A condition on the `line` and `step` of `b`, where it is false of terms that are no part of the sum. Those
   * must load as zero from `b`, and may be anything in `a`.
   */
  isTerm?: string;
}

/** A workgroup's share of the output, and how much of `k` it holds in workgroup memory at a time. */
export interface Tile {
  rows: number;
  columns: number;
  depth: number;
}

export const THREADS = 256;
/** A workgroup is a square of threads, each with a quad of lines in every 64 of the tile. */
const SPAN = 16;
const QUAD = range(4);
export const SOFTWARE_THREADS = 64;

const lines = (items: number[], line: (item: number) => string): string => items.map(line).join("\n");

const sumsOf = (rows: number, quads: number): string[] =>
  range(rows).flatMap((r) => range(quads).map((q) => `sum${r}_${q}`));

function sideFunctions(name: string, { line, step, load }: Side): string {
  return `
fn ${name}_line(line: i32, batch: i32) -> vec4i { ${line} }
fn ${name}_step(k: i32) -> vec4i { ${step} }
fn ${name}_load(line: vec4i, step: vec4i) -> f32 { ${load} }`;
}

function sharedFunctions({ a, b, rowAt, columnAt, addend, perBatch = {} }: Addressing): string {
  const values = Object.entries(perBatch);
  return `${values.map(([name, body]) => `var<private> ${name}: i32;\nfn find_${name}(batch: i32) -> i32 { ${body} }`).join("\n")}
fn enter_batch(batch: i32) { ${values.map(([name]) => `${name} = find_${name}(batch);`).join(" ")} }
${sideFunctions("a", a)}${sideFunctions("b", b)}
fn row_at(m: i32, batch: i32) -> i32 { return ${rowAt}; }
fn column_at(n: i32, batch: i32) -> i32 { return ${columnAt}; }
fn finish(m: i32, n: i32, batch: i32, split: i32, at: i32, total: f32) {
  if (m < p.m && n < p.n) {
    set_out(at + split * p.out_size, total${addend ? ` + select(0.0, ${addend}, split == 0)` : ""});
  }
}`;
}

/**
 * The zero that stands for a missing term makes NaN of an infinity in `a`. Testing each term would slow every
 * product, so a thread that ends with a NaN sums again, term by term, in those of its rows that are not finite.
 * It starts at the element that is not, which soon settles a sum that is truly NaN.
 */
const mendingFunction = (isTerm: string): string => `
fn is_term(line: vec4i, step: vec4i) -> bool { return ${isTerm}; }
fn mend(corner: vec2i, counts: vec2i, gap: i32, batch: i32, split: i32) {
  let start = split * p.chunk;
  let terms = min(p.chunk, p.k - start);
  let ends = min(corner + counts * gap, vec2i(p.m, p.n));
  for (var m = corner.x; m < ends.x; m += gap) {
    let row = a_line(m, batch);
    var finite = 0;
    for (; finite < terms; finite++) {
      let value = a_load(row, a_step(start + finite));
      if (isnan_f32(value) | isinf_f32(value)) { break; }
    }
    for (var n = corner.y; n < ends.y && finite < terms; n += gap) {
      let at = row_at(m, batch) + column_at(n, batch);
      if (!isnan_f32(out(at + split * p.out_size))) { continue; }
      let column = b_line(n, batch);
      var total = 0.0;
      var done = 0;
      for (; done < terms && !isnan_f32(total); done++) {
        let k = start + (finite + done) % terms;
        let step = b_step(k);
        if (is_term(column, step)) { total += a_load(row, a_step(k)) * b_load(column, step); }
      }
      if (done == terms) { finish(m, n, batch, split, at, total); }
    }
  }
}`;

/** For a thread whose lines lie `gap` apart from `corner` on. */
function mendIfNeeded(
  { isTerm }: Addressing,
  rows: number,
  quads: number,
  corner: string,
  gap: number,
): string {
  if (!isTerm) return "";
  return `if (isnan_f32(dot(${sumsOf(rows, quads).join(" + ")}, vec4f(1.0)))) {
    mend(${corner}, vec2i(${rows}, ${4 * quads}), ${gap}, batch, split);
  }`;
}

/** Splits the flat `index` of a tile. Tiles that share columns are neighbours, to share the cache. */
const locateTile = (index: string, rows: number, columns: number, carry: Carry | null): string => `
  let first_m = ${index} % p.row_tiles * ${rows};
  let first_n = ${index} / p.row_tiles % p.column_tiles * ${columns};
  let layer = ${index} / (p.row_tiles * p.column_tiles);
  if (layer >= p.layers) { return; }
  let batch = layer / p.splits;
  let split = layer % p.splits;
  enter_batch(batch);
  let start = split * p.chunk${carry ? " + p.stage_start" : ""};
  let end = min(split * p.chunk + ${carry ? "p.stage_end" : "p.chunk"}, p.k);`;

/** Declares `sum${row}_${quad}`, and runs the `loop` that adds to them. */
function accumulate(rows: number, quads: number, carry: Carry | null, loop: string): string {
  const sums = sumsOf(rows, quads);
  const scalars = sums.flatMap((sum) => QUAD.map((i) => [`${sum}[${i}]`, "f32"]));
  return `${sums.map((sum) => `var ${sum} = vec4f();`).join("\n")}
    ${carry?.around(loop, Object.fromEntries(scalars)) ?? loop}`;
}

/** Stores `sum${row}_${quad}`, given the line that each row and column of the thread stands for. */
function storeAll(
  rows: number,
  quads: number,
  m: (row: number) => string,
  n: (column: number) => string,
): string {
  const columns = range(4 * quads);
  return `${lines(columns, (c) => `let n${c} = ${n(c)}; let at${c} = column_at(n${c}, batch);`)}
  ${lines(
    range(rows),
    (r) => `{ let m = ${m(r)}; let at = row_at(m, batch);
    ${lines(columns, (c) => `finish(m, n${c}, batch, split, at + at${c}, sum${r}_${c >> 2}[${c & 3}]);`)} }`,
  )}`;
}

/** Each thread keeps a 4 x 4 block in registers and reads memory directly. */
function barrierFreeSource(sides: Addressing, carry: Carry | null): string {
  const quad = (side: string): string => `vec4f(${QUAD.map((i) => `${side}_load(${side}${i}, ${side}_k)`)})`;
  const loop = `for (var k = start; k < end; k++) {
    let a_k = a_step(k);
    let b_k = b_step(k);
    let left = ${quad("a")};
    let right = ${quad("b")};
    ${lines(QUAD, (i) => `sum${i}_0 += left[${i}] * right;`)}
  }`;
  return main(
    SOFTWARE_THREADS,
    `${locateTile("thread", 4, 4, carry)}
    ${lines(QUAD, (i) => `let a${i} = a_line(min(first_m + ${i}, p.m - 1), batch);`)}
    ${lines(QUAD, (i) => `let b${i} = b_line(min(first_n + ${i}, p.n - 1), batch);`)}
    ${accumulate(4, 1, carry, loop)}
    ${storeAll(
      4,
      1,
      (r) => `first_m + ${r}`,
      (c) => `first_n + ${c}`,
    )}
    ${mendIfNeeded(sides, 4, 1, "vec2i(first_m, first_n)", 1)}`,
  );
}

/**
 * How one side's tile gets from memory to registers to workgroup memory. A `vec4f` there holds four
 * lines a quarter of the tile apart, so that neighbouring threads always touch neighbouring lines.
 */
function staging(name: string, side: Side, size: number, depth: number, first: string, limit: string) {
  const quads = size / 4;
  // One spare slot a row keeps threads that differ only in `k` out of each other's memory banks.
  const pitch = quads + 1;
  const loads = range(Math.ceil((quads * depth) / THREADS));
  const fast = side.alongK ? depth : quads;
  const [near, far] = [`(local % ${fast})`, (i: number) => `(local / ${fast} + ${(i * THREADS) / fast})`];
  const quadOf = (i: number): string => (side.alongK ? far(i) : near);
  const kOf = (i: number): string => (side.alongK ? near : far(i));
  const lineOf = (i: number, j: number): string => `${name}${side.alongK ? i : 0}_${j}`;
  const guard = quads * depth < THREADS ? `if (local < ${quads * depth})` : "";
  const fetch = (i: number): string => `{
    let k = base + ${kOf(i)};
    let step = ${name}_step(min(k, end - 1));
    ${name}_next${i} = select(vec4f(), vec4f(${QUAD.map((j) => `${name}_load(${lineOf(i, j)}, step)`)}), k < end);
  }`;
  return {
    pitch,
    quads,
    declare: `var<workgroup> ${name}_tile: array<vec4f, ${depth * pitch}>;`,
    prepare: `${lines(side.alongK ? loads : [0], (i) =>
      lines(
        QUAD,
        (j) =>
          `let ${lineOf(i, j)} = ${name}_line(min(${first} + ${quadOf(i)} + ${j * quads}, ${limit} - 1), batch);`,
      ),
    )}
    ${lines(loads, (i) => `var ${name}_next${i}: vec4f;`)}`,
    fetch: `${guard} { ${lines(loads, fetch)} }`,
    publish: `${guard} { ${lines(loads, (i) => `${name}_tile[${kOf(i)} * ${pitch} + ${quadOf(i)}] = ${name}_next${i};`)} }`,
  };
}

/** The next slice of `k` is fetched into registers while the current one is multiplied. */
function tiledSource(sides: Addressing, { rows, columns, depth }: Tile, carry: Carry | null): string {
  const a = staging("a", sides.a, rows, depth, "first_m", "p.m");
  const b = staging("b", sides.b, columns, depth, "first_n", "p.n");
  const [aQuads, bQuads] = [range(a.quads / SPAN), range(b.quads / SPAN)];
  const myRows = range(4 * aQuads.length);
  const multiply = (k: number): string => `{
    ${lines(aQuads, (q) => `let left${q} = a_tile[y + ${k * a.pitch + q * SPAN}u];`)}
    ${lines(bQuads, (q) => `let right${q} = b_tile[x + ${k * b.pitch + q * SPAN}u];`)}
    ${lines(myRows, (r) => lines(bQuads, (q) => `sum${r}_${q} = fma(vec4f(left${r >> 2}[${r & 3}]), right${q}, sum${r}_${q});`))}
  }`;
  const lineOf = (first: string, thread: string, quads: number) => (i: number) =>
    `${first} + i32(${thread}) + ${(i >> 2) * SPAN + (i & 3) * quads}`;
  const loop = `var base = start;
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
      ${lines(range(depth), multiply)}
      workgroupBarrier();
    }`;
  return `${a.declare}\n${b.declare}${main(
    THREADS,
    `${locateTile("group", rows, columns, carry)}
    // 32 neighbouring threads cover 8 x 4 of the square, which reads less workgroup memory than 16 x 2.
    let x = (local_index & 7u) | ((local_index >> 2u) & 8u);
    let y = ((local_index >> 3u) & 3u) | ((local_index >> 4u) & 12u);
    ${a.prepare}
    ${b.prepare}
    ${accumulate(myRows.length, bQuads.length, carry, loop)}
    ${storeAll(myRows.length, bQuads.length, lineOf("first_m", "y", a.quads), lineOf("first_n", "x", b.quads))}
    ${mendIfNeeded(sides, myRows.length, bQuads.length, "vec2i(first_m + i32(y), first_n + i32(x))", SPAN)}`,
  )}`;
}

/** With no `tile`, the variant for software adapters. */
export const gemmSource = (addressing: Addressing, tile: Tile | null, carry: Carry | null): string =>
  sharedFunctions(addressing) +
  (addressing.isTerm ? mendingFunction(addressing.isTerm) : "") +
  (tile ? tiledSource(addressing, tile, carry) : barrierFreeSource(addressing, carry));
