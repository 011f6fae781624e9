/**
 * One pass over nested loops, in WebAssembly SIMD. The innermost takes four elements at a time, and then
 * the rest singly. Sizes and strides come from a table, so a sweep serves every shape of its rank.
 */

import { range } from "../../../shape";
import type { Term } from "../../formula/parse";
import { advance, assemble, type Code, countDown, get, i32, Locals, plus, set, when } from "../wasm";
import { TermCompiler, type Value } from "./terms";
import { f32x4, f64x2, i8x16, i16x8, i32x4, VECTOR_BYTES, v128 } from "./vectors";

export const LANES = 4;
const WORD_BYTES = 4;

/** How many bytes an element takes. A position's cursor is its value. */
export const ELEMENT_BYTES = { float32: 4, float64: 8, int32: 4, int64: 8, bool: 1, uint8: 1, position: 1 };
export type Element = keyof typeof ELEMENT_BYTES;

/** Something that the loops walk through. */
export interface Track {
  element: Element;
  /** Along the innermost loop. */
  pace: "fixed" | "packed" | "strided";
  /** The input or the finished reduction that it holds. */
  source?: Term;
  /** What is stored in it. */
  result?: Term;
  /** The reduction that it gathers. A sum is float64, so that its error does not grow with its length. */
  total?: Term;
}

export const EXTREMES: Record<string, { start: number; combine: typeof f32x4.max }> = {
  amax: { start: -Infinity, combine: f32x4.max },
  amin: { start: Infinity, combine: f32x4.min },
};

/** The table has the loops' sizes, and then for each track its start and a jump for each loop. */
export const startWord = (rank: number, track: number): number => rank + track * (rank + 1);

/** All that follows a track's start: what to add after each turn, beyond what the loops inside have added. */
export function jumpsOf(sizes: readonly number[], steps: readonly number[]): number[] {
  return steps.map((step, depth) => step - (sizes[depth + 1] ?? 0) * (steps[depth + 1] ?? 0));
}

const highHalf = (vector: Code): Code => v128.shuffleWords(vector, vector, [2, 3, 2, 3]);

/** Reads and writes `width` elements of one track. */
class Cursor {
  readonly at: number;
  readonly step: number;

  constructor(
    readonly track: Track,
    locals: Locals,
  ) {
    [this.at, this.step] = [locals.integer(), locals.integer()];
  }

  private addresses(width: number): Code[] {
    const { element, pace } = this.track;
    return range(pace === "fixed" ? 1 : width).map((lane) =>
      pace === "packed" || lane === 0
        ? plus(get(this.at), lane * ELEMENT_BYTES[element])
        : i32.add(get(this.at), i32.multiply(get(this.step), i32.constant(lane))),
    );
  }

  private isVector(width: number): boolean {
    return width === LANES && this.track.pace === "packed";
  }

  load(width: number, terms: TermCompiler): Value {
    const { element, pace } = this.track;
    const [addresses, whole, moves] = [this.addresses(width), this.isVector(width), pace !== "fixed"];
    if (element === "position") {
      const offsets = i32x4.multiply(i32x4.splat(get(this.step)), i32x4.constant(0, 1, 2, 3));
      const ahead = terms.define(offsets, "i32", false).code;
      return terms.define(i32x4.add(i32x4.splat(get(this.at)), ahead), "i32", moves);
    }
    if (element === "int64") return terms.define(f32x4.gatherInt64(addresses), "f32", moves);
    if (element === "float32" || element === "int32") {
      const bits = whole ? v128.load(get(this.at)) : f32x4.gather(addresses);
      return terms.define(element === "int32" ? i32x4.toFloat(bits) : bits, "f32", moves);
    }
    if (element === "float64") {
      const halves = [addresses.slice(0, 2), addresses.slice(-2)].map((pair) =>
        f64x2.narrow(f64x2.gather(pair)),
      );
      return terms.define(v128.shuffleWords(halves[0], halves[1], [0, 1, 4, 5]), "f32", moves);
    }
    const words = i16x8.widenLow(
      i8x16.widenLow(whole ? f32x4.loadSplat(get(this.at)) : i8x16.gather(addresses)),
    );
    const kind = element === "bool" ? "bool" : "f32";
    return terms.define(terms.cast({ code: words, kind: "i32", moves }, kind), kind, moves);
  }

  store(width: number, value: Value, terms: TermCompiler): Code {
    const [addresses, whole] = [this.addresses(width), this.isVector(width)];
    if (this.track.element === "float32") {
      const { code } = terms.define(terms.cast(value, "f32"), "f32", true);
      if (whole) return v128.store(get(this.at), code);
      return addresses.map((address, lane) => f32x4.storeLane(address, code, lane));
    }
    const ones = i32x4.shiftRightUnsigned(terms.cast(value, "bool"), i32.constant(31));
    const firstBytes = range(VECTOR_BYTES).map((i) => (WORD_BYTES * i) % VECTOR_BYTES);
    const { code } = terms.define(v128.shuffle(ones, ones, firstBytes), "i32", true);
    if (whole) return f32x4.storeLane(get(this.at), code, 0);
    return addresses.map((address, lane) => i8x16.storeLane(address, code, lane));
  }

  /** Gathers the lanes of `value` into as many totals. Totals are packed or fixed. */
  addToTotals(width: number, value: Code): Code {
    const [at, extreme] = [get(this.at), EXTREMES[(this.track.total as Term).text]];
    if (width === 1) {
      return extreme
        ? f32x4.storeLane(at, extreme.combine(f32x4.loadSplat(at), value), 0)
        : f64x2.storeLane(at, f64x2["+"](f64x2.loadSplat(at), f32x4.widenLow(value)), 0);
    }
    if (extreme) return v128.store(at, extreme.combine(v128.load(at), value));
    return [value, highHalf(value)].map((half, i) =>
      v128.store(at, f64x2["+"](v128.load(at, i * VECTOR_BYTES), f32x4.widenLow(half)), i * VECTOR_BYTES),
    );
  }

  /** Gathers all lanes of all turns into one total, by way of registers. */
  addToOneTotal(value: Code, locals: Locals): Record<"before" | "each" | "after", Code> {
    const [at, extreme] = [get(this.at), EXTREMES[(this.track.total as Term).text]];
    const [low, high] = [locals.vector(), locals.vector()];
    if (extreme) {
      const meet = (other: Code): Code => set(low, extreme.combine(get(low), other));
      const neighbour = v128.shuffleWords(get(low), get(low), [1, 1, 1, 1]);
      return {
        before: set(low, f32x4.constant(extreme.start)),
        each: meet(value),
        after: [meet(highHalf(get(low))), meet(neighbour), this.addToTotals(1, get(low))],
      };
    }
    const add = (sum: number, more: Code): Code => set(sum, f64x2["+"](get(sum), more));
    const rest = [get(high), highHalf(get(low)), f64x2.loadSplat(at)];
    return {
      before: [set(low, v128.zero), set(high, v128.zero)],
      each: [add(low, f32x4.widenLow(value)), add(high, f32x4.widenLow(highHalf(value)))],
      after: [rest.map((more) => add(low, more)), f64x2.storeLane(at, get(low), 0)],
    };
  }

  advance(width: number): Code {
    const { element, pace } = this.track;
    if (pace === "fixed") return [];
    const step = pace === "packed" ? i32.constant(ELEMENT_BYTES[element]) : get(this.step);
    return advance(this.at, i32.multiply(step, i32.constant(width)));
  }
}

/** Takes `width` elements at a time for as long as `left` has as many. */
function innermostLoop(cursors: Cursor[], width: number, left: number, locals: Locals): Code {
  const terms = new TermCompiler(locals);
  const evaluate = terms.evaluator((term) =>
    cursors.find(({ track }) => track.source === term)?.load(width, terms),
  );
  // Every value is computed before any is stored, since an output may also be an input.
  const [writes, after]: Code[][] = [[], []];
  for (const cursor of cursors) {
    const { result, total, pace } = cursor.track;
    if (result) writes.push(cursor.store(width, evaluate(result), terms));
    if (!total) continue;
    const { code } = terms.define(terms.cast(evaluate(total.args[0]), "f32"), "f32", true);
    if (pace !== "fixed" || width === 1) writes.push(cursor.addToTotals(width, code));
    else {
      const steps = cursor.addToOneTotal(code, locals);
      terms.before.push(steps.before);
      writes.push(steps.each);
      after.push(steps.after);
    }
  }
  const turn = [terms.body, writes, cursors.map((cursor) => cursor.advance(width))];
  const loop = [terms.before, countDown(left, width, turn, width - 1), after];
  return when(i32.above(get(left), i32.constant(width - 1)), loop);
}

/** A module whose `run(table)` makes the pass. No loop may be empty. */
export function compileSweep(tracks: Track[], rank: number): WebAssembly.Module {
  const locals = new Locals(1);
  const word = (index: number): Code => i32.load(get(0), index * WORD_BYTES);
  const jump = (track: number, depth: number): Code => word(startWord(rank, track) + 1 + depth);
  const cursors = tracks.map((track) => new Cursor(track, locals));
  const loops = (depth: number): Code => {
    const left = locals.integer();
    const start = set(left, word(depth));
    if (depth === rank - 1)
      return [start, [LANES, 1].map((width) => innermostLoop(cursors, width, left, locals))];
    const jumps = cursors.map(({ at }, track) => advance(at, jump(track, depth)));
    return [start, countDown(left, 1, [loops(depth + 1), jumps])];
  };
  const starts = cursors.map(({ at, step }, track) => [
    set(at, word(startWord(rank, track))),
    set(step, jump(track, rank - 1)),
  ]);
  return new WebAssembly.Module(assemble(locals, [starts, loops(0)]));
}
