/**
 * The innermost loops of a contraction, in WebAssembly SIMD. Every index goes through a table of byte
 * offsets, so one set of loops serves all strides and all convolutions. A table ends in repeats of its
 * last entry, up to a whole tile.
 */

import { range } from "../../../shape";
import { advance, assemble, type Code, countDown, get, i32, Locals, plus, set, when } from "../wasm";
import { type FloatLanes, i32x4, VECTOR_BYTES, v128 } from "./vectors";

/** A tile's eight sums, two vectors of the right side and one of the left all fit in registers. */
export const TILE_ROWS = 4;
export const TILE_VECTORS = 2;
export const ENTRY_BYTES = 4;
const UNROLLED = 4;

const lanesIn = ({ bytes }: FloatLanes): number => VECTOR_BYTES / bytes;
const by = i32.constant;

/** Sets `places` to `base` plus the entries at `table`, and says whether they are one vector's elements. */
function readPlaces(places: number[], base: Code, table: Code, { bytes }: FloatLanes): Code {
  const follows = places.slice(1).map((place, i) => i32.equal(get(place), plus(get(places[i]), bytes)));
  return [
    places.map((place, i) => set(place, i32.add(base, i32.load(table, i * ENTRY_BYTES)))),
    follows.reduce((all, next) => i32.and(all, next)),
  ];
}

/** The columns of a square of two or four vectors. The compiler shares the shuffles that repeat. */
function transposed([a, b, c, d]: Code[]): Code[] {
  const halves = (x: Code, y: Code): Code[] =>
    [0, 2].map((i) => v128.shuffleWords(x, y, [i, i + 1, i + 4, i + 5]));
  const zipped = (x: Code, y: Code, i: number): Code => v128.shuffleWords(x, y, [i, i + 4, i + 1, i + 5]);
  return c ? [0, 2].flatMap((i) => halves(zipped(a, b, i), zipped(c, d, i))) : halves(a, b);
}

/**
 * `run(to, panelBytes, source, lines, count, steps, depth, stepsFollow)` lays `count` lines out as panels that
 * are `vectors` wide, each step by step. `stepsFollow` says that a line's elements are neighbours.
 */
function packer(lanes: FloatLanes, vectors: number): Uint8Array<ArrayBuffer> {
  const locals = new Locals(8);
  const [to, panelBytes, source, lines, count, steps, depth, stepsFollow] = range(8);
  const [cursor, step, offset, left] = range(4).map(() => locals.integer());
  const places = range(lanesIn(lanes)).map(() => locals.integer());
  const addresses = places.map((place) => i32.add(get(place), get(offset)));
  const copyEach = (vector: Code): Code =>
    countDown(left, 1, [
      set(offset, i32.load(get(step))),
      v128.store(get(cursor), vector),
      advance(cursor, by(vectors * VECTOR_BYTES)),
      advance(step, by(ENTRY_BYTES)),
    ]);
  const square = places.map(() => locals.vector());
  const copySquares = countDown(
    left,
    square.length,
    [
      set(offset, i32.load(get(step))),
      square.map((line, i) => set(line, v128.load(addresses[i]))),
      transposed(square.map(get)).map((vector, i) =>
        v128.store(get(cursor), vector, i * vectors * VECTOR_BYTES),
      ),
      advance(cursor, by(square.length * vectors * VECTOR_BYTES)),
      advance(step, by(square.length * ENTRY_BYTES)),
    ],
    square.length - 1,
  );
  const copyScattered = [
    when(i32.and(get(stepsFollow), i32.above(get(left), by(square.length - 1))), copySquares),
    when(get(left), copyEach(lanes.gather(addresses))),
  ];
  const panel = range(vectors).map((vector) => [
    set(cursor, plus(get(to), vector * VECTOR_BYTES)),
    set(step, get(steps)),
    set(left, get(depth)),
    when(
      readPlaces(places, get(source), get(lines), lanes),
      copyEach(v128.load(addresses[0])),
      copyScattered,
    ),
    advance(lines, by(places.length * ENTRY_BYTES)),
  ]);
  return assemble(locals, countDown(count, vectors * places.length, [panel, advance(to, get(panelBytes))]));
}

/**
 * `run(left, rows, rowCount, right, columns, columnCount, depth, out, keep)` adds the products of packed
 * panels to what `out` holds if `keep` is -1, and to nothing if it is 0. It works on `height` rows of each tile.
 */
function multiplier(lanes: FloatLanes, height: number): Uint8Array<ArrayBuffer> {
  const locals = new Locals(9);
  const [left, rows, rowCount, right, columns, columnCount, depth, out, keep] = range(9);
  const [a, b, column, columnsLeft, stepsLeft, row] = range(6).map(() => locals.integer());
  const places = range(lanesIn(lanes)).map(() => locals.integer());
  const factor = locals.vector();
  const [loaded, ...sums] = range(height + 1).map(() => range(TILE_VECTORS).map(() => locals.vector()));
  const [leftStep, rightStep] = [TILE_ROWS * lanes.bytes, TILE_VECTORS * VECTOR_BYTES];

  const outerProduct = (step: number): Code => [
    loaded.map((vector, j) => set(vector, v128.load(get(b), step * rightStep + j * VECTOR_BYTES))),
    sums.map((line, i) => [
      set(factor, lanes.loadSplat(get(a), step * leftStep + i * lanes.bytes)),
      line.map((sum, j) => set(sum, lanes.multiplyAdd(get(factor), get(loaded[j]), get(sum)))),
    ]),
  ];
  const takeSteps = (steps: number): Code => {
    const body = [
      range(steps).map(outerProduct),
      advance(a, by(steps * leftStep)),
      advance(b, by(steps * rightStep)),
    ];
    return when(i32.above(get(stepsLeft), by(steps - 1)), countDown(stepsLeft, steps, body, steps - 1));
  };

  const addresses = places.map((place) => i32.add(get(place), get(row)));
  const addToRows = (j: number, old: Code, store: Code): Code =>
    sums.map((line, i) =>
      when(i32.above(get(rowCount), by(i)), [
        set(row, i32.load(get(rows), i * ENTRY_BYTES)),
        set(factor, lanes["+"](v128.and(old, i32x4.splat(get(keep))), get(line[j]))),
        store,
      ]),
    );
  const scatter = addresses.map((address, lane) => lanes.storeLane(address, get(factor), lane));
  const addToOutput = range(TILE_VECTORS).map((j) => [
    when(
      i32.above(get(columnsLeft), by(j * places.length)),
      when(
        readPlaces(places, get(out), get(column), lanes),
        addToRows(j, v128.load(addresses[0]), v128.store(addresses[0], get(factor))),
        addToRows(j, lanes.gather(addresses), scatter),
      ),
    ),
    advance(column, by(places.length * ENTRY_BYTES)),
  ]);

  const tile = [
    sums.flat().map((sum) => set(sum, v128.zero)),
    set(a, get(left)),
    set(stepsLeft, get(depth)),
    takeSteps(UNROLLED),
    takeSteps(1),
    addToOutput,
  ];
  const rowOfTiles = [
    set(b, get(right)),
    set(column, get(columns)),
    set(columnsLeft, get(columnCount)),
    countDown(columnsLeft, TILE_VECTORS * places.length, tile),
    set(left, get(a)),
    advance(rows, by(TILE_ROWS * ENTRY_BYTES)),
  ];
  return assemble(locals, countDown(rowCount, TILE_ROWS, rowOfTiles));
}

export type Microkernels = Record<
  "packLeft" | "packRight" | "multiply" | "multiplyOneRow",
  WebAssembly.Module
>;

export function compileMicrokernels(lanes: FloatLanes): Microkernels {
  return {
    packLeft: new WebAssembly.Module(packer(lanes, TILE_ROWS / lanesIn(lanes))),
    packRight: new WebAssembly.Module(packer(lanes, TILE_VECTORS)),
    multiply: new WebAssembly.Module(multiplier(lanes, TILE_ROWS)),
    multiplyOneRow: new WebAssembly.Module(multiplier(lanes, 1)),
  };
}
