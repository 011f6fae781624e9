/**
 * What all shaders of the product share: how the parts of a split `k` are summed, and how sums are stored.
 *
 * Every shader adds in one order, and so gives the same bits: terms in turn within a split, splits in turn within a
 * bunch, and then bunches in turn. The shader that multiplies also sums the parts, in a further dispatch, so that
 * whether a shape is split never calls for another one.
 */

import { range } from "../../../shape";
import { main } from "../launch";
import type { Carry } from "../stages";
import { type Addressing, addressingFunctions } from "./addressing";

export interface Sizes {
  m: number;
  n: number;
  k: number;
  batches: number;
}

/** Sizes, with `k` cut into `splits` of `chunk` terms. */
export interface Split extends Sizes {
  splits: number;
  chunk: number;
}

export const BUNCH = 32;

/** One way to deal a product out to threads. */
export interface Method {
  readonly name: string;
  readonly threads: number;
  /** Whether a workgroup sums a bunch of splits itself. */
  readonly sumsBunches: boolean;
  /** The grid, its multiply-adds with those that fall outside the output, and the parameters that `source` reads. */
  deal(split: Split): { groups: number; operations: number; integers: Record<string, number> };
  /** The tensors that `source` loads in fours. */
  vectors(addressing: Addressing): string[];
  source(addressing: Addressing, carry: Carry | null): string;
}

/** A thread's share of the output, in `sum${row}_${quad}`: each is four columns of one row. */
export interface Block {
  rows: number;
  quads: number;
  /** Expressions for how far row `r` and quad `q` lie from the first. */
  rowOffset: string;
  quadOffset: string;
}

export const QUAD = range(4);
export const lines = (count: number, line: (index: number) => string): string =>
  range(count).map(line).join("\n");

/** Row by row within each quad. */
export const sumsOf = ({ rows, quads }: Block): string[] =>
  range(quads).flatMap((q) => range(rows).map((r) => `sum${r}_${q}`));

/** The part of `k` that this dispatch takes of `split`. */
export const boundsOf = (carry: Carry | null): string => `
  let start = split * p.chunk${carry ? " + p.stage_start" : ""};
  let end = min(split * p.chunk + ${carry ? "p.stage_end" : "p.chunk"}, terms_of(batch));`;

export function carried(block: Block, carry: Carry | null, loop: string): string {
  const scalars = sumsOf(block).flatMap((sum) => QUAD.map((i) => [`${sum}[${i}]`, "f32"]));
  return carry?.around(loop, Object.fromEntries(scalars)) ?? loop;
}

/**
 * The zero that stands for a missing term makes NaN of an infinity in `a`. Testing each term would slow every
 * product, so a NaN is summed again, term by term, if its row is not finite. The sum starts at the element that is
 * not, which soon settles one that is truly NaN.
 */
const mendingFunction = (isTerm: string): string => `
fn is_term(line: vec4i, step: vec4i) -> bool { return ${isTerm}; }
fn mended(m: i32, columns: vec4i, batch: i32, sums: vec4f) -> vec4f {
  let row = a_line(m, batch);
  let terms = terms_of(batch);
  var finite = 0;
  for (; finite < terms; finite++) {
    let value = a_load(row, a_step(finite));
    if (isnan_f32(value) | isinf_f32(value)) { break; }
  }
  var totals = sums;
  for (var j = 0; j < 4 && finite < terms; j++) {
    if (!isnan_f32(totals[j])) { continue; }
    let column = b_line(min(columns[j], p.n - 1), batch);
    var total = 0.0;
    for (var done = 0; done < terms && !isnan_f32(total); done++) {
      let k = (finite + done) % terms;
      let step = b_step(k);
      if (is_term(column, step)) { total += a_load(row, a_step(k)) * b_load(column, step); }
    }
    totals[j] = total;
  }
  return totals;
}`;

/** A `Share` places a thread's block, whose columns lie `gap` apart within a quad. */
const partsFunctions = (unrolled: number): string => `
struct Share { m: i32, n: i32, gap: i32, rows: i32, quads: i32, batch: i32, part: i32 }
fn part_at(part: i32, batch: i32, m: i32) -> i32 { return ((part * p.batches + batch) * p.m + m) * p.n; }
fn share_of_parts(thread: i32) -> Share {
  let gap = (p.n + 3) >> 2u;
  let row = thread / gap;
  let layer = row / p.m;
  let part = layer / p.batches * ${BUNCH} * p.part_step;
  return Share(row % p.m, thread % gap, gap, 1, i32(part < p.splits), layer % p.batches, part);
}
fn sum_of_parts(share: Share) -> vec4f {
  let columns = min(share.n + vec4i(0, 1, 2, 3) * share.gap, vec4i(p.n - 1));
  let end = min(share.part + ${BUNCH} * p.part_step, p.splits);
  var total = vec4f();
  for (var first = share.part; first < end; first += ${unrolled} * p.part_step) {
    ${lines(
      unrolled,
      (i) => `{
      let part = first + ${i} * p.part_step;
      let at = columns + part_at(select(first, part, part < end), share.batch, share.m);
      total += select(vec4f(), vec4f(${QUAD.map((j) => `parts(at[${j}])`)}), part < end);
    }`,
    )}
  }
  return total;
}`;

/** A loop, since an epilogue is compiled once for each place that stores. */
function store({ addend, isTerm }: Addressing, block: Block, isBrief: boolean): string {
  const finish = (j: number | string): string =>
    `{ let n = columns[${j}]; set_out(at + places[${j}], sums[${j}]${addend ? ` + ${addend}` : ""}); }`;
  const oneByOne = (statement: string): string =>
    `for (var j = 0; j < 4 && columns[j] < p.n; j++) ${statement}`;
  const keep = (j: number | string): string => `{ set_parts(at + columns[${j}], sums[${j}]); }`;
  const keepAll = isBrief ? oneByOne(keep("j")) : lines(4, (j) => `if (columns[${j}] < p.n) ${keep(j)}`);
  // With no test between them, the loads of four epilogues wait together.
  const finishAll = isBrief
    ? oneByOne(finish("j"))
    : `if (columns[3] < p.n) { ${lines(4, finish)} } else { ${oneByOne(finish("j"))} }`;
  const cases = sumsOf(block).map((sum, i) => `${i > 0 ? `case ${i}` : "default"}: { sums = ${sum}; }`);
  return `let batch = share.batch;
  for (var q = 0; q < share.quads; q++) {
    let columns = share.n + ${block.quadOffset} + vec4i(0, 1, 2, 3) * share.gap;
    let places = vec4i(${QUAD.map((j) => `column_at(columns[${j}], batch)`)});
    for (var r = 0; r < share.rows; r++) {
      let m = share.m + ${block.rowOffset};
      if (m >= p.m) { continue; }
      var sums: vec4f;
      switch (q * ${block.rows} + r) { ${cases.join(" ")} }
      if (p.is_last == 0) {
        let at = part_at(share.part, batch, m);
        ${keepAll}
        continue;
      }
      ${isTerm ? "if (isnan_f32(dot(sums, vec4f(1.0)))) { sums = mended(m, columns, batch, sums); }" : ""}
      // A method that pads its terms with zeros turns -0 into 0, so all do.
      sums += f32(p.zero);
      let at = row_at(m, batch);
      ${finishAll}
    }
  }`;
}

/**
 * The shader around `multiply`, which enters its batch, adds to the block's sums and sets `share`. A brief one
 * sums parts and stores in plain loops, and so compiles sooner.
 */
export function framed(
  addressing: Addressing,
  threads: number,
  block: Block,
  multiply: string,
  isBrief = false,
): string {
  const { isTerm } = addressing;
  const parts = partsFunctions(isBrief ? 1 : 4);
  const body = `${sumsOf(block)
    .map((sum) => `var ${sum} = vec4f();`)
    .join("\n")}
  var share: Share;
  if (p.part_step == 0) {
    ${multiply}
  } else {
    share = share_of_parts(thread);
    enter_batch(share.batch);
    sum0_0 = sum_of_parts(share);
  }
  ${store(addressing, block, isBrief)}`;
  return `${addressingFunctions(addressing)}${parts}${isTerm ? mendingFunction(isTerm) : ""}${main(threads, body)}`;
}
