/**
 * Attention as register-tiled products, whose weights never leave the workgroup.
 *
 * A workgroup owns some rows of the result, and visits the other side's rows a block of "columns" at a time. Each
 * gradient has one owner, so nothing is summed atomically, at the price of computing the weights once more.
 */

import { range } from "../../../shape";
import { main } from "../launch";
import { tuning } from "../tuning";
import {
  each,
  forEachHead,
  four,
  locate,
  type Matrix,
  quadsOf,
  type Scheme,
  type Traits,
  WRITTEN,
} from "./terms";

/** A workgroup is `down` by `across` threads, each with `rows` by `columns` scores. All are powers of two. */
export interface Tile {
  down: number;
  across: number;
  rows: number;
  columns: number;
  /** How many quads of each row are in workgroup memory while scores are summed. */
  depth: number;
}

/** In quads. A spare one in each line keeps threads that read different lines out of each other's memory banks. */
function memoryOf({ down, across, rows, columns, depth }: Tile) {
  const [height, width] = [down * rows, across * columns];
  const pitch = height / 4 + 1;
  return { height, width, pitch, weights: width * pitch, staged: (height + width) * (depth + 1) };
}

export function bytesOf(tile: Tile): number {
  const { weights, staged } = memoryOf(tile);
  return 16 * (weights + staged);
}

/** A thread's score `s{a}_{c}` holds four of its rows in its column `c`, and `{matrix}{r}_{q}` a quad of its row `r`. */
class Writer {
  private readonly memory: ReturnType<typeof memoryOf>;
  private readonly threads: number;
  private readonly bands: number;

  constructor(
    private readonly traits: Traits,
    private readonly tile: Tile,
  ) {
    this.memory = memoryOf(tile);
    this.threads = tile.down * tile.across;
    this.bands = tile.rows / 4;
  }

  source(): string {
    const { pass } = this.traits;
    const { weights, staged, height } = this.memory;
    const { across, down } = this.tile;
    const body = `${locate(pass, height)}
      // NVIDIA reads workgroup memory twice as fast if each square of four threads has only two addresses.
      let x = (local_index & 1u) | ((local_index >> 1u) & ${across - 2}u);
      let y = ((local_index >> 1u) & 1u) | ((local_index / ${across}u) & ${down - 2}u);
      ${each(this.tile.rows, (r) => `let row${r} = first + i32(y) + ${r * down};`)}
      ${this.eachSum((sum) => `var ${sum} = vec4f();`)}
      ${pass === "output" ? this.forward() : this.backward()}`;
    return `var<workgroup> weights: array<vec4f, ${weights}>;
      var<workgroup> staged: array<vec4f, ${staged}>;
      fn exp4(x: vec4f) -> vec4f { return ${tuning.attentionExp ? "exp(x)" : four((i) => `exp_f32(x[${i}])`)}; }
      ${main(this.threads, body)}`;
  }

  private forward(): string {
    const { across, rows } = this.tile;
    const eachBand = (line: (a: number) => string): string => each(this.bands, line);
    const ofRow = (name: string, r: number): string => `${name}${r >> 2}[${r & 3}]`;
    /** Combines `name` over the threads that have the same rows. */
    const pooled = (name: string, combine: (a: string, b: string) => string): string => `
      ${eachBand((a) => `${this.weightAt(a, "x")} = ${name}${a};`)}
      workgroupBarrier();
      ${eachBand((a) => `${name}${a} = ${this.weightAt(a, "0u")};`)}
      for (var i = 1u; i < ${across}u; i++) {
        ${eachBand((a) => `${name}${a} = ${combine(`${name}${a}`, this.weightAt(a, "i"))};`)}
      }
      workgroupBarrier();`;
    const visit = `${this.scores("q", "k")}
      ${eachBand((a) => `var top${a} = peak${a};`)}
      ${this.eachScore((s, a, c) => `${s} = ${this.applied("logit", a, c)}; top${a} = max(top${a}, ${s});`)}
      ${pooled("top", (a, b) => `max(${a}, ${b})`)}
      ${eachBand((a) => `let fade${a} = exp4(peak${a} - top${a}); peak${a} = top${a}; total${a} *= fade${a};`)}
      ${this.eachSum((sum, _, r) => `${sum} *= ${ofRow("fade", r)};`)}
      ${this.eachScore(
        (s, a, c) => `${s} = exp4(${s} - peak${a}); total${a} += ${s};
          ${this.ownWeight(a, c)} = ${this.applied("dropped", a, c)};`,
      )}
      ${this.accumulate("out", "v")}`;
    return `${eachBand((a) => `var peak${a} = vec4f(LOWEST); var total${a} = vec4f();`)}
      if (p.start > 0) {
        ${each(rows, (r) => `let earlier${r} = earlier_totals(row${r});`)}
        ${eachBand(
          (a) => `peak${a} = ${four((i) => `earlier${4 * a + i}.x`)};
            total${a} = select(vec4f(), ${four((i) => `earlier${4 * a + i}.y`)}, x == 0u);`,
        )}
        ${this.eachSum((sum, _, r, quad) => `${sum} = load_out(row${r}, ${quad}) * earlier${r}.y;`)}
        storageBarrier();
      }
      ${this.forEachBlock(visit)}
      workgroupBarrier();
      ${pooled("total", (a, b) => `${a} + ${b}`)}
      ${each(rows, (r) => `let share${r} = reciprocal(${ofRow("total", r)});`)}
      ${this.eachSum((sum, _, r, quad) => `store_out(row${r}, ${quad}, ${sum} * share${r});`)}
      if (x == 0u) { ${each(rows, (r) => `store_totals(row${r}, ${ofRow("peak", r)}, ${ofRow("total", r)});`)} }`;
  }

  /** The weights' gradient waits in workgroup memory, so that one set of scores is in registers at a time. */
  private backward(): string {
    const { pass } = this.traits;
    const ownsKeys = pass === "keys";
    const summaries = ownsKeys
      ? each(this.tile.columns, (c) => `let summary_${c} = summary_of(column${c});`)
      : each(this.tile.rows, (r) => `let summary_${r} = summary_of(row${r});`);
    const summary = (a: number, c: number, field: string): string =>
      four((i) => `summary_${ownsKeys ? c : 4 * a + i}.${field}`);
    const visit = `{
        ${ownsKeys ? this.scores("v", "grad") : this.scores("grad", "v")}
        ${summaries}
        ${this.eachScore((_, a, c) => `${this.ownWeight(a, c)} = ${this.applied("dropped", a, c)} - ${summary(a, c, "z")};`)}
      }
      ${ownsKeys ? this.scores("k", "q") : this.scores("q", "k")}
      ${summaries}
      ${this.eachScore(
        (s, a, c) => `${s} = exp4(${this.applied("logit", a, c)} - ${summary(a, c, "x")}) * ${summary(a, c, "y")};
          ${this.ownWeight(a, c)} *= ${s} * p.scale;`,
      )}
      ${ownsKeys ? this.accumulate("dk", "q") : this.accumulate("dq", "k")}`;
    const values = `workgroupBarrier();
      ${this.eachScore((_, a, c) => `${this.ownWeight(a, c)} = ${this.applied("dropped", a, c)};`)}
      ${this.accumulate("dv", "grad")}`;
    return `if (p.start > 0) { ${this.eachSum((sum, name, r, quad) => `${sum} = load_${name}(row${r}, ${quad});`)} }
      ${forEachHead(pass, this.forEachBlock(ownsKeys ? visit + values : visit))}
      ${this.eachSum((sum, name, r, quad) => `store_${name}(row${r}, ${quad}, ${sum});`)}`;
  }

  private forEachBlock(visit: string): string {
    return `for (var base = start; base < end; base += ${this.memory.width}) {
      ${each(this.tile.columns, (c) => `let column${c} = base + i32(x) + ${c * this.tile.across};`)}
      ${visit}
    }`;
  }

  /** Declares the scores, and sums in them the products of the rows of `own` with those of `visited`. */
  private scores(own: Matrix, visited: Matrix): string {
    const { down, across, rows, columns } = this.tile;
    const { height, width } = this.memory;
    const quads = quadsOf(own, this.traits);
    const depth = Math.min(this.tile.depth, 2 ** Math.ceil(Math.log2(quads)));
    const pitch = depth + 1;
    const step = `${each(rows, (r) => `let own${r} = staged[y * ${pitch}u + i + ${r * down * pitch}u];`)}
      ${each(this.bands, (a) => each(4, (e) => `let band${a}_${e} = ${four((i) => `own${4 * a + i}[${e}]`)};`))}
      ${each(
        columns,
        (c) => `let other${c} = staged[x * ${pitch}u + i + ${(height + c * across) * pitch}u];
          ${each(4, (e) => each(this.bands, (a) => `s${a}_${c} = fma(band${a}_${e}, vec4(other${c}[${e}]), s${a}_${c});`))}`,
      )}`;
    return `${this.eachScore((s) => `var ${s} = vec4f();`)}
      for (var slice = 0; slice < ${quads}; slice += ${depth}) {
        ${this.stage([
          ...this.moves(own, "first", "slice", height, depth, 0, pitch),
          ...this.moves(visited, "base", "slice", width, depth, height * pitch, pitch),
        ])}
        ${repeat(depth, tuning.attentionUnroll, step)}
      }`;
  }

  /** Adds to the sums of `result` the product of the weights with the rows of `visited`. */
  private accumulate(result: Matrix, visited: Matrix): string {
    const { across, rows } = this.tile;
    const { width, staged } = this.memory;
    const quads = this.quadsEach(result);
    const pitch = quads * across;
    const lines = Math.min(width, 2 ** Math.floor(Math.log2(staged / pitch)));
    const moves = range(quads).flatMap((q) =>
      this.moves(visited, "base + i32(slice)", `${q * across}`, lines, across, q * across, pitch),
    );
    const step = `${each(this.bands, (a) => `let weight${a} = ${this.weightAt(a, "(slice + i)")};`)}
      ${each(
        quads,
        (q) => `let other${q} = staged[x + i * ${pitch}u + ${q * across}u];
          ${each(rows, (r) => `${result}${r}_${q} = fma(vec4(weight${r >> 2}[${r & 3}]), other${q}, ${result}${r}_${q});`)}`,
      )}`;
    return `for (var part = 0u; part < ${width / lines}u; part++) {
      let slice = part * ${lines}u;
      ${this.stage(moves)}
      ${repeat(lines, 4 * tuning.attentionUnroll, step)}
    }`;
  }

  /** How the threads between them bring `lines` by `quads` of a matrix to `staged`, from `at` on. */
  private moves(name: Matrix, row: string, quad: string, lines: number, quads: number, at: number, pitch: number) {
    const atOnce = this.threads / quads;
    const [line, place] = [`local_index / ${quads}u`, `local_index % ${quads}u`];
    const guard = atOnce > lines ? `if (local < ${lines * quads})` : "";
    return range(Math.ceil(lines / atOnce)).map((i) => ({
      load: `load_${name}(${row} + i32(${line}) + ${i * atOnce}, ${quad} + i32(${place}))`,
      store: (value: string) => `${guard} { staged[${line} * ${pitch}u + ${place} + ${at + i * atOnce * pitch}u] = ${value}; }`,
    }));
  }

  /** The loads are under way while slower threads finish with what was staged before. */
  private stage(moves: { load: string; store(value: string): string }[]): string {
    return `${each(moves.length, (i) => `let moved${i} = ${moves[i].load};`)}
      workgroupBarrier();
      ${each(moves.length, (i) => moves[i].store(`moved${i}`))}
      workgroupBarrier();`;
  }

  private quadsEach(name: Matrix): number {
    return Math.ceil(quadsOf(name, this.traits) / this.tile.across);
  }

  private eachSum(line: (sum: string, name: Matrix, row: number, quad: string) => string): string {
    const { rows, across } = this.tile;
    const ofMatrix = (name: Matrix): string =>
      each(rows, (r) => each(this.quadsEach(name), (q) => line(`${name}${r}_${q}`, name, r, `i32(x) + ${q * across}`)));
    return WRITTEN[this.traits.pass].map(ofMatrix).join("\n");
  }

  private eachScore(line: (score: string, band: number, column: number) => string): string {
    return each(this.tile.columns, (c) => each(this.bands, (a) => line(`s${a}_${c}`, a, c)));
  }

  /** Calls `name(score, query, key)` on each of four scores. */
  private applied(name: "logit" | "dropped", a: number, c: number): string {
    if (name === "dropped" && !this.traits.drops) return `s${a}_${c}`;
    return four((i) => {
      const place = [`row${4 * a + i}`, `column${c}`];
      return `${name}(s${a}_${c}[${i}], ${this.traits.pass === "keys" ? place.reverse() : place})`;
    });
  }

  private weightAt(band: number, column: string): string {
    return `weights[${column} * ${this.memory.pitch}u + y + ${band * this.tile.down}u]`;
  }

  private ownWeight(band: number, column: number): string {
    return this.weightAt(band, `(x + ${column * this.tile.across}u)`);
  }
}

/** Runs `body` for each `i` below `count`, `unrolled` of them in one turn. */
function repeat(count: number, unrolled: number, body: string): string {
  const atOnce = Math.min(count, unrolled);
  return `for (var turn = 0u; turn < ${count / atOnce}u; turn++) {
    ${each(atOnce, (i) => `{ let i = turn * ${atOnce}u + ${i}u; ${body} }`)}
  }`;
}

export const tiled = (traits: Traits, tile: Tile): Scheme => ({
  name: `tiled ${Object.values(tile)} ${tuning.attentionUnroll}${tuning.attentionExp}`,
  rows: tile.down * tile.rows,
  turnsPerRow: 2,
  source: () => new Writer(traits, tile).source(),
});
