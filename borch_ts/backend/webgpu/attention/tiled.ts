/**
 * Attention as register-tiled products, whose weights never leave the workgroup.
 *
 * A workgroup owns some rows of the result, and visits the other side's rows a block of "columns" at a time. It owns
 * queries in the forward pass, and keys in the backward pass, where it also adds to a part of the queries' gradient.
 *
 * Chromium clamps each index that it cannot bound, which would cost a tenth of the time. It follows arithmetic, but neither
 * bit masks nor calls, so places in workgroup memory are written without those.
 */

import { powerOfTwoFrom } from "../../../shape";
import { main } from "../launch";
import {
  forEachDealt,
  forEachHead,
  locate,
  type Matrix,
  quadsOf,
  type Scheme,
  sizeOf,
  type Traits,
  WRITTEN,
} from "./terms";
import { each, four, turns, unrolled } from "./unrolling";

/** A workgroup is `down` by `across` threads, each with `rows` by `columns` scores. All are powers of two. */
export interface Tile {
  down: number;
  across: number;
  rows: number;
  columns: number;
  /** How many quads of each row are in workgroup memory while scores are summed. */
  depth: number;
  /** How many of those one turn of the loop takes. */
  stride: number;
}

/** In quads: the least that `staged` holds, since the keys of a quad of weights are staged together. */
const FOUR_LONGEST_ROWS = 256;

/** Each four neighbours form a square, and so read only two addresses of either side. */
const placed = (x: string, y: string, across: number, down: number): string => `
  let ${x} = local_index % 2u + local_index / 4u % ${across / 2}u * 2u;
  let ${y} = local_index / 2u % 2u + local_index / ${2 * across}u % ${down / 2}u * 2u;`;

/** In quads. A spare one in each line keeps threads that read different lines out of each other's memory banks. */
function memoryOf({ down, across, rows, columns, depth }: Tile) {
  const [height, width] = [down * rows, across * columns];
  const pitch = height / 4 + 1;
  const staged = Math.max((height + width) * (depth + 1), FOUR_LONGEST_ROWS);
  return { height, width, pitch, weights: width * pitch, staged };
}

export function bytesOf(tile: Tile): number {
  const { weights, staged } = memoryOf(tile);
  return 16 * (weights + staged);
}

/** `lines` by `quads` of a matrix from `row` and `quad` on, and their place in `staged`. */
interface Slice {
  name: Matrix;
  /** Whether what lies beyond the matrix has to be zero. */
  isTrimmed: boolean;
  row: string;
  quad: string;
  lines: number;
  quads: number;
  at: number;
  /** Which row, counted from `row`, goes in a line, if they are not in order. */
  order?(line: string): string;
  pitch: number;
}

/** One product of a visit. It is summed in `parts`, for each of which some slices are staged. */
interface Phase {
  parts: number;
  /** For the block of columns at `base`. Both are WGSL. */
  slices(base: string, part: string): Slice[];
  before: string;
  multiply: string;
  after: string;
}

/**
 * In the WGSL a thread is at `x` and `y`. It counts its rows by `r`, or in bands of four by `a`, its columns by `c`,
 * and its quads of a row by `q`. `s[c][a]` holds its scores.
 */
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
    const { across, down, rows } = this.tile;
    const sums = (name: Matrix): string =>
      `var ${name}_sums: array<array<vec4f, ${this.quadsEach(name)}>, ${rows}>;`;
    const body = `${placed("x", "y", across, down)}
      let first_own = first + i32(y);
      ${WRITTEN[pass].map(sums).join("\n")}
      ${pass === "output" ? this.forward() : this.backward()}`;
    return `var<workgroup> weights: array<vec4f, ${weights}>;
      var<workgroup> staged: array<vec4f, ${staged}>;
      fn exp4(x: vec4f) -> vec4f { return select(exp(x), x, ${four((i) => `isnan_f32(x[${i}])`)}); }
      ${main(this.threads, pass === "output" ? locate(pass, height) + body : forEachDealt(height, body))}`;
  }

  private forward(): string {
    const perRow = `array<vec4f, ${this.bands}>`;
    const weigh = `var top = peak;
      ${this.eachScore(`s[c][a] = ${this.applied("logit")}; top[a] = max(top[a], s[c][a]);`)}
      ${this.pooled("top", "max(top[a], other)")}
      var fade: ${perRow};
      ${this.eachBand("fade[a] = exp4(peak[a] - top[a]); peak[a] = top[a]; total[a] *= fade[a];")}
      ${this.eachSum(() => "out_sums[r][q] *= fade[r / 4][r % 4];")}
      ${this.eachScore(`s[c][a] = exp4(s[c][a] - peak[a]);
        total[a] += s[c][a];
        weights[own] = ${this.applied("dropped")};`)}`;
    return `var peak: ${perRow};
      var total: ${perRow};
      ${this.eachBand("peak[a] = vec4(LOWEST);")}
      if (p.start > 0) {
        ${this.eachRow("peak[r / 4][r % 4] = earlier_totals(row).x; total[r / 4][r % 4] = earlier_totals(row).y;")}
        ${this.eachSum(() => "out_sums[r][q] = load_out(row, quad) * total[r / 4][r % 4];")}
        if (x > 0u) { total = ${perRow}(); }
        storageBarrier();
      }
      ${this.forEachBlock([this.scores("q", "k", weigh), this.accumulate("out", "v")])}
      workgroupBarrier();
      ${this.pooled("total", "total[a] + other")}
      ${this.eachSum(() => "store_out(row, quad, out_sums[r][q] * reciprocal(total[r / 4][r % 4]));")}
      if (x == 0u) { ${this.eachRow("store_totals(row, peak[r / 4][r % 4], total[r / 4][r % 4]);")} }`;
  }

  /** The weights wait in workgroup memory for their gradient, so that one set of scores is in registers at a time. */
  private backward(): string {
    const { drops } = this.traits;
    const { columns } = this.tile;
    const summaries = `var summaries: array<vec4f, ${columns}>;
      ${this.eachColumn("summaries[c] = summary_of(column);")}`;
    const weigh = `s[c][a] = exp4(${this.applied("logit")} - summaries[c].x) * summaries[c].y;
      weights[own] = ${this.applied("dropped")};
      ${drops ? "undropped[c][a] = s[c][a];" : ""}`;
    const slope = drops
      ? "weights[own] = (weights[own] * s[c][a] - undropped[c][a] * summaries[c].z) * p.scale;"
      : "weights[own] *= (s[c][a] - summaries[c].z) * p.scale;";
    const phases = [
      this.scores("k", "q", this.eachScore(weigh), summaries),
      this.accumulate("dv", "grad"),
      this.scores("v", "grad", this.eachScore(slope), summaries),
      this.accumulate("dk", "q"),
      this.addToPart(),
    ];
    // SwiftShader does not clear a variable anew in each turn of a loop.
    return `${this.eachSum((name) => `${name}_sums[r][q] = vec4f();`)}
      if (p.start > 0) { ${this.eachSum((name) => `${name}_sums[r][q] = load_${name}(row, quad);`)} }
      ${drops ? `var undropped: array<array<vec4f, ${this.bands}>, ${columns}>;` : ""}
      ${forEachHead("keys", this.beginPart() + this.forEachBlock(phases))}
      ${this.eachSum((name) => `store_${name}(row, quad, ${name}_sums[r][q]);`)}`;
  }

  /** Each part's slices are fetched into registers while the part before is multiplied. */
  private forEachBlock(phases: Phase[]): string {
    const { width } = this.memory;
    const fetch = (phase: Phase, base: string, part: string): string =>
      this.moves(phase.slices(base, part)).fetch;
    const run = (phase: Phase, i: number): string => {
      const next =
        i + 1 < phases.length ? fetch(phases[i + 1], "base", "0") : fetch(phases[0], `base + ${width}`, "0");
      return `{ ${phase.before}
        for (var part = 0; part < ${phase.parts}; part++) {
          workgroupBarrier();
          ${this.moves(phase.slices("base", "part")).publish}
          workgroupBarrier();
          if (part < ${phase.parts - 1}) { ${fetch(phase, "base", "(part + 1)")} } else { ${next} }
          ${phase.multiply}
        }
        ${phase.after} }`;
    };
    const most = Math.max(...phases.map(({ slices }) => this.moves(slices("", "")).count));
    return `var s: array<array<vec4f, ${this.bands}>, ${this.tile.columns}>;
      var moved: array<vec4f, ${most}>;
      ${fetch(phases[0], "start", "0")}
      for (var base = start; base < end; base += ${width}) { ${phases.map(run).join("\n")} }`;
  }

  /** Makes `name` the same in all threads that have the same rows: `combined` takes in each `other` thread's. */
  private pooled(name: string, combined: string): string {
    return `${this.eachBand(`weights[${this.weightAt("x")}] = ${name}[a];`)}
      workgroupBarrier();
      ${this.eachBand(`${name}[a] = weights[${this.weightAt("0u")}];`)}
      for (var i = 1u; i < ${this.tile.across}u; i++) {
        ${this.eachBand(`let other = weights[${this.weightAt("i")}]; ${name}[a] = ${combined};`)}
      }
      workgroupBarrier();`;
  }

  /** Sums in `s` the products of the rows of `own` with those of `visited`. */
  private scores(own: Matrix, visited: Matrix, after: string, before = ""): Phase {
    const { down, across, rows, columns, depth } = this.tile;
    const { height, width } = this.memory;
    const all = quadsOf(own, this.traits);
    const quads = Math.min(depth, powerOfTwoFrom(all));
    const pitch = quads + 1;
    // The score of a row that does not exist is masked, so only a row's end needs zeros.
    const isTrimmed = sizeOf(own, this.traits) % (4 * quads) !== 0;
    const add = (e: number): string =>
      `s[c][a] = fma(${four((i) => `mine[4 * a + ${i}][${e}]`)}, vec4(other[${e}]), s[c][a]);`;
    const step = `var mine: array<vec4f, ${rows}>;
      ${unrolled("r", rows, `mine[r] = staged[y * ${pitch}u + i + r * ${down * pitch}u];`)}
      ${unrolled(
        "c",
        columns,
        `let other = staged[x * ${pitch}u + i + (${height}u + c * ${across}u) * ${pitch}u];
        ${each(4, (e) => this.eachBand(add(e)))}`,
      )}`;
    return {
      parts: Math.ceil(all / quads),
      slices: (base, part) => {
        const common = { quad: `${part} * ${quads}`, quads, pitch, isTrimmed };
        return [
          { name: own, row: "first", lines: height, at: 0, ...common },
          { name: visited, row: base, lines: width, at: height * pitch, ...common },
        ];
      },
      before: before + unrolled("c", columns, this.eachBand("s[c][a] = vec4f();")),
      multiply: turns(quads, this.tile.stride, step),
      after,
    };
  }

  /** Adds to the sums of `result` the product of the weights with the rows of `visited`. */
  private accumulate(result: Matrix, visited: Matrix): Phase {
    const { across, rows } = this.tile;
    const { width, staged } = this.memory;
    const quads = powerOfTwoFrom(this.quadsEach(result)) * across;
    const lines = Math.min(width, 2 ** Math.floor(Math.log2(staged / quads)));
    const sum = `${result}_sums[r][q]`;
    const column = `u32(part) % ${width / lines}u * ${lines}u + i`;
    const step = `var bands: array<vec4f, ${this.bands}>;
      ${this.eachBand(`bands[a] = weights[${this.weightAt(column)}];`)}
      ${unrolled(
        "q",
        this.quadsEach(result),
        `let other = staged[x + i * ${quads}u + q * ${across}u];
        ${unrolled("r", rows, `${sum} = fma(vec4(bands[r / 4][r % 4]), other, ${sum});`)}`,
      )}`;
    const common = { name: visited, isTrimmed: true, quad: "0", lines, quads, at: 0, pitch: quads };
    return {
      parts: width / lines,
      slices: (base, part) => [{ row: `${base} + ${part} * ${lines}`, ...common }],
      before: "",
      multiply: turns(lines, 4 * this.tile.stride, step),
      after: "",
    };
  }

  /** Finds the workgroup's part of the queries' gradient, and clears the rows that its first keys do not meet. */
  private beginPart(): string {
    const size = 4 * quadsOf("q", this.traits);
    return `let part_at = ((hand * p.layers * p.sharing + layer + member) * p.window - p.origin) * ${size};
      if (deal == 0) {
        for (var i = p.start * ${size} + 4 * local; i < min(start, end) * ${size}; i += ${4 * this.threads}) {
          set_parts4(part_at + i, vec4f());
        }
      }`;
  }

  /**
   * Adds the product of the transposed weights with the keys to the workgroup's part of the queries' gradient. The
   * threads line up anew for its shape, at `u` and `w`.
   */
  private addToPart(): Phase {
    const { down } = this.tile;
    const { height, width, staged, pitch } = this.memory;
    const all = quadsOf("q", this.traits);
    const forFourRows = Math.min((4 * this.threads) / width, this.threads / 2);
    const across = Math.max(Math.min(forFourRows, powerOfTwoFrom(all)), this.threads / width, 2);
    const high = this.threads / across;
    const [rows, quadsEach] = [width / high, Math.ceil(all / across)];
    const quads = powerOfTwoFrom(quadsEach) * across;
    const lines = Math.min(height, 2 ** Math.floor(Math.log2(staged / quads)));
    const eachSum = (body: string): string =>
      unrolled(
        "r",
        rows,
        unrolled(
          "q",
          quadsEach,
          `let row = base + i32(w + r * ${high}u);
        let quad = i32(u + q * ${across}u);
        let at = part_at + 4 * (row * ${all} + quad);
        if (row < end && quad < ${all}) { ${body} }`,
        ),
      );
    const add = (e: number): string =>
      unrolled(
        "q",
        quadsEach,
        `let other = staged[u + (4u * i + ${e}u) * ${quads}u + q * ${across}u];
      ${unrolled("r", rows, `sums[r][q] = fma(vec4(slopes[r][${e}]), other, sums[r][q]);`)}`,
      );
    const step = `var slopes: array<vec4f, ${rows}>;
      ${unrolled("r", rows, `slopes[r] = weights[(w + r * ${high}u) * ${pitch}u + u32(part) % ${height / lines}u * ${lines / 4}u + i];`)}
      ${each(4, add)}`;
    // The four keys of a quad of weights are `down` apart.
    const keyAt = (place: string): string =>
      `(${place} / ${4 * down}u * ${4 * down}u + ${place} / 4u % ${down}u + ${place} % 4u * ${down}u)`;
    const common = {
      name: "k" as const,
      isTrimmed: true,
      row: "first",
      quad: "0",
      lines,
      quads,
      at: 0,
      pitch: quads,
    };
    return {
      parts: height / lines,
      slices: (_, part) => [{ ...common, order: (line) => keyAt(`(u32(${part}) * ${lines}u + ${line})`) }],
      before: `${placed("u", "w", across, high)}
        var sums: array<array<vec4f, ${quadsEach}>, ${rows}>;
        ${unrolled("r", rows, unrolled("q", quadsEach, "sums[r][q] = vec4f();"))}
        var earlier = sums;
        if (deal > 0) { ${eachSum("earlier[r][q] = parts4(at);")} }`,
      multiply: turns(lines / 4, this.tile.stride, step),
      // What earlier deals left is added last, so that the product does not wait for its load.
      after: eachSum("set_parts4(at, earlier[r][q] + sums[r][q]);"),
    };
  }

  /** How the threads between them `fetch` slices into `count` registers each, and `publish` those in `staged`. */
  private moves(slices: Slice[]): { fetch: string; publish: string; count: number } {
    const moves = { fetch: "", publish: "", count: 0 };
    for (const { name, isTrimmed, row, quad, lines, quads, at, pitch, order } of slices) {
      const atOnce = this.threads / quads;
      const guard = atOnce > lines ? `if (local < ${lines * quads})` : "";
      for (let done = 0; done < lines; done += atOnce) {
        const [line, place] = [`(local_index / ${quads}u + ${done}u)`, `(local_index % ${quads}u)`];
        const moved = `moved[${moves.count++}]`;
        const where = `${row} + i32${order?.(line) ?? line}, ${quad} + i32${place}`;
        const values = isTrimmed ? `trimmed_${name}(${moved}, ${where})` : moved;
        moves.fetch += `${moved} = nearest_${name}(${where});\n`;
        moves.publish += `${guard} { staged[${line} * ${pitch}u + ${place} + ${at}u] = ${values}; }\n`;
      }
    }
    return moves;
  }

  /** Four scores after `name(score, query, key)`. */
  private applied(name: "logit" | "dropped"): string {
    if (name === "dropped" && !this.traits.drops) return "s[c][a]";
    return four((i) => {
      const place = [`first_own + i32(4 * a + ${i}) * ${this.tile.down}`, "column"];
      return `${name}(s[c][a][${i}], ${this.traits.pass === "keys" ? place.reverse() : place})`;
    });
  }

  /** The place in `weights` of the thread's band `a` in a column. */
  private weightAt(column: string): string {
    return `(${column}) * ${this.memory.pitch}u + a * ${this.tile.down}u + y`;
  }

  private quadsEach(name: Matrix): number {
    return Math.ceil(quadsOf(name, this.traits) / this.tile.across);
  }

  private eachBand(body: string): string {
    return unrolled("a", this.bands, body);
  }

  private eachRow(body: string): string {
    return unrolled("r", this.tile.rows, `let row = first_own + i32(r) * ${this.tile.down}; ${body}`);
  }

  private eachColumn(body: string): string {
    const { columns, across } = this.tile;
    return unrolled("c", columns, `let column = base + i32(x) + i32(c) * ${across}; ${body}`);
  }

  /** `own` is where the thread may keep the four scores in `weights`. */
  private eachScore(body: string): string {
    const own = this.weightAt(`x + c * ${this.tile.across}u`);
    return this.eachColumn(this.eachBand(`let own = ${own}; ${body}`));
  }

  private eachSum(body: (name: Matrix) => string): string {
    const ofRow = (name: Matrix): string =>
      unrolled("q", this.quadsEach(name), `let quad = i32(x + q * ${this.tile.across}u); ${body(name)}`);
    return this.eachRow(WRITTEN[this.traits.pass].map(ofRow).join("\n"));
  }
}

export const tiled = (traits: Traits, tile: Tile): Scheme => ({
  name: `tiled ${Object.values(tile)}`,
  rows: tile.down * tile.rows,
  turnsPerRow: 2,
  source: () => new Writer(traits, tile).source(),
});
