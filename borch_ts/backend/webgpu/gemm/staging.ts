/** How one side's tile gets from memory to registers, from there to workgroup memory, and to the threads that multiply. */

import type { Side } from "./addressing";
import { lines, QUAD } from "./frame";

/** One side's part of a tile. */
export interface Panel {
  name: string;
  side: Side;
  /** Its lines, and how many of them each thread multiplies. */
  size: number;
  share: number;
  depth: number;
  buffers: number;
  threads: number;
  /** Expressions for its first line, the side's number of lines, and a thread's place among those that differ in line. */
  first: string;
  limit: string;
  place: string;
}

export interface Staging {
  declare: string;
  prepare: string;
  /** Loads the slice of `k` at `base` into registers, and stores those in `buffer`. */
  fetch: string;
  publish: string;
  /** Statements that come before the products of term `k`, and then the expression for that term of a thread's line. */
  read(k: number): string;
  term(line: number, k: number): string;
  /** A thread's lines come in quads: line `j` of quad `q` is `(place + q * threads) * pitch + j * gap`. */
  pitch: number;
  gap: number;
}

/** Deals the cells of a grid out to the threads, with neighbours along its side of length `near`. */
function dealing(threads: number, near: number, far: number) {
  const count = Math.ceil((near * far) / threads);
  const index = (i: number): string => `(local_index + ${(i * threads) % near}u)`;
  return {
    count,
    near: (i: number) => `i32(${index(i)} % ${near}u)`,
    far: (i: number) => `i32(${index(i)} / ${near}u + ${Math.floor((i * threads) / near)}u)`,
    each: (statements: (i: number) => string) =>
      lines(count, (i) => {
        const left = near * far - i * threads;
        return `${left < threads ? `if (local_index < ${left}u)` : ""} { ${statements(i)} }`;
      }),
  };
}

/** The browser clamps each index. With one for each axis, those that are constants cost nothing. */
const declaration = ({ name, buffers }: Panel, rows: number, pitch: number): string =>
  `var<workgroup> ${name}_tile: array<array<array<vec4f, ${pitch}>, ${rows}>, ${buffers}>;`;

const lineAt = ({ name, first, limit }: Panel, offset: string): string =>
  `${name}_line(min(${first} + ${offset}, ${limit} - 1), batch)`;

/** For a tile in which a `vec4f` is one term of four lines. A spare slot keeps its rows out of each other's banks. */
function quadsOfLines(panel: Panel): Pick<Staging, "declare" | "read" | "term"> {
  const { name, side, size, share, depth, place } = panel;
  return {
    declare: declaration(panel, depth, size / 4 + Number(side.alongK)),
    read: (k) =>
      lines(
        share / 4,
        (q) => `let ${name}_${k}_${q} = ${name}_tile[buffer][${k}][${place} + ${(q * size) / share}u];`,
      ),
    term: (line, k) => `${name}_${k}_${line >> 2}[${line & 3}]`,
  };
}

/** A thread loads four lines a quarter of the tile apart, so that its neighbours load neighbouring lines or terms. */
function singly(panel: Panel): Staging {
  const { name, side, depth, threads } = panel;
  const quads = panel.size / 4;
  const { count, near, far, each } = side.alongK
    ? dealing(threads, depth, quads)
    : dealing(threads, quads, depth);
  const [quad, k] = side.alongK ? [far, near] : [near, far];
  return {
    ...quadsOfLines(panel),
    prepare: lines(
      count,
      (i) => `${lines(4, (j) => `let ${name}${i}_${j} = ${lineAt(panel, `${quad(i)} + ${j * quads}`)};`)}
      var ${name}_next${i}: vec4f;`,
    ),
    fetch: each(
      (i) => `let step = ${name}_step(min(base + ${k(i)}, end - 1));
      ${name}_next${i} = vec4f(${QUAD.map((j) => `${name}_load(${name}${i}_${j}, step)`)});`,
    ),
    // Terms past the end are zeroed only here, since a thread waits for a load where it first uses the value.
    publish: each(
      (i) =>
        `${name}_tile[buffer][${k(i)}][${quad(i)}] = select(vec4f(), ${name}_next${i}, base + ${k(i)} < end);`,
    ),
    pitch: 1,
    gap: quads,
  };
}

const either = ({ name }: Panel, inFours: string, single: string): string =>
  `if (${name}_is_aligned() && (start & 3) == 0) { ${inFours} } else { ${single} }`;

/** A thread loads one term of four neighbouring lines. */
function foursOfLines(panel: Panel): Staging {
  const { name, first, limit } = panel;
  const { count, near: quad, far: k, each } = dealing(panel.threads, panel.size / 4, panel.depth);
  const loading = (load: (i: number) => string): string =>
    each((i) => `let step = ${name}_step(min(base + ${k(i)}, end - 1)); ${name}_next${i} = ${load(i)};`);
  return {
    ...quadsOfLines(panel),
    prepare: lines(
      count,
      (i) => `let ${name}${i} = ${name}_line(min(${first} + 4 * ${quad(i)}, (${limit} - 1) & ~3), batch);
      ${lines(4, (j) => `let ${name}${i}_${j} = ${lineAt(panel, `4 * ${quad(i)} + ${j}`)};`)}
      var ${name}_next${i}: vec4f;`,
    ),
    fetch: either(
      panel,
      loading((i) => `${name}_four(${name}${i}, step)`),
      loading((i) => `vec4f(${QUAD.map((j) => `${name}_load(${name}${i}_${j}, step)`)})`),
    ),
    publish: each(
      (i) =>
        `${name}_tile[buffer][${k(i)}][${quad(i)}] = select(vec4f(), ${name}_next${i}, base + ${k(i)} < end);`,
    ),
    pitch: 4,
    gap: 1,
  };
}

/** Loads four neighbouring terms of each of a thread's `count` lines, for each cell that it is dealt. */
function termLoads(panel: Panel, { near, each }: ReturnType<typeof dealing>, count: number): string {
  const { name } = panel;
  const loading = (load: (line: string, k: string) => string): string =>
    each((i) =>
      lines(count, (j) => `${name}_next${i}_${j} = ${load(`${name}${i}_${j}`, `base + 4 * ${near(i)}`)};`),
    );
  return either(
    panel,
    loading((line, k) => `${name}_four(${line}, ${name}_step(min(${k}, (end - 1) & ~3)))`),
    loading(
      (line, k) =>
        `vec4f(${QUAD.map((e) => `${name}_load(${line}, ${name}_step(min(${k} + ${e}, end - 1)))`)})`,
    ),
  );
}

/** A thread loads four terms of four lines, and transposes them. */
function squares(panel: Panel): Staging {
  const { name } = panel;
  const quads = panel.size / 4;
  const dealt = dealing(panel.threads, panel.depth / 4, quads);
  const { count, near, far, each } = dealt;
  return {
    ...quadsOfLines(panel),
    prepare: lines(count, (i) =>
      lines(
        4,
        (j) =>
          `let ${name}${i}_${j} = ${lineAt(panel, `${far(i)} + ${j * quads}`)}; var ${name}_next${i}_${j}: vec4f;`,
      ),
    ),
    fetch: termLoads(panel, dealt, 4),
    publish: each((i) =>
      lines(4, (e) => {
        const [k, values] = [`4 * ${near(i)} + ${e}`, QUAD.map((j) => `${name}_next${i}_${j}[${e}]`)];
        return `${name}_tile[buffer][${k}][${far(i)}] = select(vec4f(), vec4f(${values}), base + ${k} < end);`;
      }),
    ),
    pitch: 1,
    gap: quads,
  };
}

/** A thread loads four neighbouring terms of a line, and they stay together in the tile. */
function foursOfTerms(panel: Panel): Staging {
  const { name, size, share, depth, place } = panel;
  const dealt = dealing(panel.threads, depth / 4, size);
  const { count, near, far, each } = dealt;
  const lineOf = (line: number): number => (line >> 2) * (size / share) + (line & 3) * (size / 4);
  return {
    declare: declaration(panel, depth / 4, size + 32 / depth),
    prepare: lines(
      count,
      (i) => `let ${name}${i}_0 = ${lineAt(panel, far(i))}; var ${name}_next${i}_0: vec4f;`,
    ),
    fetch: termLoads(panel, dealt, 1),
    publish: each(
      (i) => `${name}_tile[buffer][${near(i)}][${far(i)}] =
        select(vec4f(), ${name}_next${i}_0, vec4i(0, 1, 2, 3) < vec4i(end - base - 4 * ${near(i)}));`,
    ),
    read: (k) =>
      lines(
        k % 4 === 0 ? share : 0,
        (line) => `let ${name}_${k}_${line} = ${name}_tile[buffer][${k / 4}][${place} + ${lineOf(line)}u];`,
      ),
    term: (line, k) => `${name}_${k & ~3}_${line}[${k & 3}]`,
    pitch: 1,
    gap: size / 4,
  };
}

export function stagingsOf(a: Panel, b: Panel): Staging[] {
  if (!a.side.fours || !b.side.fours) return [a, b].map(singly);
  if (a.side.alongK && b.side.alongK) return [a, b].map(foursOfTerms);
  return [a, b].map((panel) => (panel.side.alongK ? squares(panel) : foursOfLines(panel)));
}
