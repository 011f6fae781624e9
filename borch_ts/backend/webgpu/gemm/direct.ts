/** Products in which each thread reads memory for itself: those with few rows or columns, and small ones. */

import { powerOfTwoFrom } from "../../../shape";
import type { Carry } from "../stages";
import { type Addressing, type Side, vectorFunctions, vectorsOf } from "./addressing";
import { type Block, BUNCH, boundsOf, carried, framed, lines, type Method, QUAD, type Sizes } from "./frame";

const blockOf = (rows: number): Block => ({ rows, quads: 1, rowOffset: "r", quadOffset: "0" });

function blocksOf({ m, n, batches }: Sizes, rows: number) {
  const [row_tiles, column_tiles] = [Math.ceil(m / rows), Math.ceil(n / 4)];
  return { row_tiles, column_tiles, blocks: row_tiles * column_tiles * batches };
}

/** Blocks that share columns are neighbours, to share the cache. */
const locate = (rows: number): string => `
  let first_m = block % p.row_tiles * ${rows};
  let first_n = block / p.row_tiles % p.column_tiles * 4;
  let batch = block / (p.row_tiles * p.column_tiles);
  enter_batch(batch);
  ${lines(rows, (i) => `let a${i} = a_line(min(first_m + ${i}, p.m - 1), batch);`)}
  ${lines(4, (i) => `let b${i} = b_line(min(first_n + ${i}, p.n - 1), batch);`)}`;

/** Its loads take far longer than its arithmetic. */
const operationsOf = (blocks: number, rows: number, k: number): number => blocks * (rows + 4) * 8 * k;

const PLAIN_THREADS = 64;

/** `add` gives the new value of a sum. */
function plainSource(
  addressing: Addressing,
  carry: Carry | null,
  add: (sum: string, left: string) => string,
): string {
  const quad = (side: string): string => `vec4f(${QUAD.map((i) => `${side}_load(${side}${i}, ${side}_k)`)})`;
  const loop = `for (var k = start; k < end; k++) {
    let a_k = a_step(k);
    let b_k = b_step(k);
    let left = ${quad("a")};
    let right = ${quad("b")};
    ${lines(4, (i) => `sum${i}_0 = ${add(`sum${i}_0`, `left[${i}]`)};`)}
  }`;
  const multiply = `let block = thread % p.blocks;
    let split = thread / p.blocks;
    if (split >= p.splits) { return; }
    ${locate(4)}
    ${boundsOf(carry)}
    ${carried(blockOf(4), carry, loop)}
    share = Share(first_m, first_n, 1, 4, 1, batch, split);`;
  // Brief for a software adapter too, which pays even for a branch that no thread takes.
  return framed(addressing, PLAIN_THREADS, blockOf(4), multiply, true);
}

/** For software adapters, on which barriers are very slow. */
export const BARRIER_FREE: Method = {
  name: "barrier-free",
  threads: PLAIN_THREADS,
  sumsBunches: false,
  deal(split) {
    const integers = blocksOf(split, 4);
    const groups = Math.ceil((integers.blocks * split.splits) / PLAIN_THREADS);
    return { groups, operations: integers.blocks * 16 * split.k, integers };
  },
  vectors: () => [],
  source: (addressing, carry) => plainSource(addressing, carry, (sum, left) => `${sum} + ${left} * right`),
};

/** The same short shader for a real GPU's first step. It multiplies and adds as the methods that relieve it do. */
export const STARTER: Method = {
  ...BARRIER_FREE,
  name: "starter",
  deal: (split) => ({
    ...BARRIER_FREE.deal(split),
    operations: operationsOf(blocksOf(split, 4).blocks, 4, split.k),
  }),
  source: (addressing, carry) =>
    plainSource(addressing, carry, (sum, left) => `fma(vec4f(${left}), right, ${sum})`),
};

/** Loads the terms `from` to `from + 3` after `k` of each of a side's `count` lines. */
function fourTerms(name: string, { alongK }: Side, count: number, from: number, inFours: boolean) {
  const value = (i: number): string => `${name}_terms${from}_${i}`;
  if (inFours && alongK) {
    return {
      load: lines(count, (i) => `let ${value(i)} = ${name}_four(${name}${i}, ${name}_step(k + ${from}));`),
      term: (line: number, term: number) => `${value(line)}[${term}]`,
    };
  }
  const load = (term: number): string => {
    const k = `k + ${from + term}`;
    if (inFours && count === 4) return `${name}_four(${name}0, ${name}_step(${k}))`;
    const single = (i: number): string =>
      i < count ? `${name}_load(${name}${i}, ${name}_step(min(${k}, end - 1)))` : "0.0";
    return `select(vec4f(), vec4f(${QUAD.map(single)}), ${k} < end)`;
  };
  return {
    load: lines(4, (term) => `let ${value(term)} = ${load(term)};`),
    term: (line: number, term: number) => `${value(term)}[${line}]`,
  };
}

/** A turn of the loop over `k`. All its loads come first, so that they wait for memory together. */
function turn({ a, b }: Addressing, rows: number, starts: number[], inFours: boolean): string {
  const terms = starts.map((from) => [
    fourTerms("a", a, rows, from, inFours),
    fourTerms("b", b, 4, from, inFours),
  ]);
  const products = terms.map(([left, right]) =>
    lines(4, (term) =>
      lines(
        rows,
        (r) =>
          `sum${r}_0 = fma(vec4f(${left.term(r, term)}), vec4f(${QUAD.map((j) => right.term(j, term))}), sum${r}_0);`,
      ),
    ),
  );
  return [...terms.flat().map(({ load }) => load), ...products].join("\n");
}

/** A workgroup has a lane for each split of a bunch, and as many blocks as that leaves room for. */
function directSource(addressing: Addressing, rows: number, threads: number): string {
  const { a, b } = addressing;
  // Neighbouring threads read neighbouring memory.
  const [laneStep, blockStep] = b.alongK ? ["1", "p.lanes"] : ["abreast", "1"];
  const multiply = `let abreast = ${threads} / p.lanes;
    let lane = local / ${laneStep} % p.lanes;
    let part = group / p.bunch_groups * ${BUNCH};
    let place = group % p.bunch_groups * abreast + local / ${blockStep} % abreast;
    if (part >= p.splits) { return; }
    let block = min(place, p.blocks - 1);
    let split = part + lane;
    ${locate(rows)}
    ${boundsOf(null)}
    var k = start;
    ${a.fours && b.fours ? `if (a_is_aligned() && b_is_aligned()) { for (; k + 8 <= end; k += 8) { ${turn(addressing, rows, [0, 4], true)} } }` : ""}
    for (; k < end; k += 4) { ${turn(addressing, rows, [0], false)} }
    ${lines(rows, (r) => `lane_sums[${r}][local] = sum${r}_0;`)}
    workgroupBarrier();
    if (lane > 0 || place > block) { return; }
    for (var other = 1; other < min(p.splits - part, ${BUNCH}); other++) {
      ${lines(rows, (r) => `sum${r}_0 += lane_sums[${r}][local + other * ${laneStep}];`)}
    }
    share = Share(first_m, first_n, 1, ${rows}, 1, batch, part);`;
  return `var<workgroup> lane_sums: array<array<vec4f, ${threads}>, ${rows}>;
${vectorFunctions(addressing)}${framed(addressing, threads, blockOf(rows), multiply)}`;
}

/** Each thread has `rows` by 4 of the output. */
export const direct = (rows: 1 | 4, threads: number): Method => ({
  name: `direct${rows}x${threads}`,
  threads,
  sumsBunches: true,
  deal(split) {
    const blocks = blocksOf(split, rows);
    const lanes = powerOfTwoFrom(Math.min(split.splits, BUNCH));
    const bunch_groups = Math.ceil((blocks.blocks * lanes) / threads);
    return {
      groups: bunch_groups * Math.ceil(split.splits / BUNCH),
      operations: operationsOf(blocks.blocks, rows, split.k),
      integers: { ...blocks, lanes, bunch_groups },
    };
  },
  vectors: vectorsOf,
  source: (addressing) => directSource(addressing, rows, threads),
});
