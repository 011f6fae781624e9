/**
 * The transforms of Winograd's convolution. A thread takes one element of each of the 16 planes.
 *
 * Their differences make NaN of an infinity. So a result that is not finite is summed again, term by term.
 */

import { range } from "../../../shape";
import { main } from "../launch";
import { unravel } from "../wgsl/coordinates";
import { each } from "./shared";

export const PLANES = 16;
export const THREADS = 128;

type Matrix = readonly (readonly number[])[];

const OF_PIXELS: Matrix = [
  [1, 0, -1, 0],
  [0, 1, 1, 0],
  [0, -1, 1, 0],
  [0, 1, 0, -1],
];
const OF_TAPS: Matrix = [
  [1, 0, 0],
  [0.5, 0.5, 0.5],
  [0.5, -0.5, 0.5],
  [0, 0, 1],
];
const TO_RESULTS: Matrix = [
  [1, 1, 1, 0],
  [0, 1, -1, -1],
];
/** The plane that holds the sum of a tile's middle four. */
const MIDDLE = 5;

const transposed = (matrix: Matrix): Matrix => matrix[0].map((_, column) => matrix.map((row) => row[column]));

/** A line for each cell of a square, given its row, its column and its place in row-major order. */
const square = (side: number, line: (y: number, x: number, at: number) => string): string =>
  each(range(side * side), (at) => line(Math.floor(at / side), at % side, at));

/** Defines `value0`, `value1`, ... as `matrix * given * transposed(matrix)`. */
function sandwich(matrix: Matrix, given: (y: number, x: number, at: number) => string): string {
  const inner = matrix[0].length;
  const mix = (row: number, term: (i: number) => string): string =>
    matrix[row].flatMap((factor, i) => (factor === 0 ? [] : [`${factor}f * ${term(i)}`])).join(" + ");
  return `${square(inner, (y, x, at) => `let given${y}${x} = ${given(y, x, at)};`)}
    ${each(matrix, (_, y) => each(range(inner), (x) => `let half${y}${x} = ${mix(y, (i) => `given${i}${x}`)};`))}
    ${square(matrix.length, (y, x, at) => `var value${at} = ${mix(x, (i) => `half${y}${i}`)};`)}`;
}

const inPlane = (plane: number): string => `${plane} * p.count + thread`;
const STORE_PLANES = square(4, (_y, _x, at) => `set_out(${inPlane(at)}, value${at});`);
const loadSum = (_y: number, _x: number, at: number): string => `sums(${inPlane(at)})`;

/** A tile is its first result's row and column, and its sample. One beyond the batch lies outside every plane. */
const TILES = `
fn tile_at(index: i32) -> vec3i {
  ${unravel("p.first + index", "sample", "cell", ["p.cells0", "p.cells1"])}
  return select(vec3i(-(1 << 30), 0, 0), vec3i(2 * cell0, 2 * cell1, sample), p.first + index < p.tiles);
}
fn in_source(tile: vec3i, y: i32, x: i32) -> bool {
  return (u32(tile.x - p.padding0 + y) < u32(p.source0)) & (u32(tile.y - p.padding1 + x) < u32(p.source1));
}
fn in_result(tile: vec3i, y: i32, x: i32) -> bool {
  return (u32(tile.x + y) < u32(p.result0)) & (tile.y + x < p.result1);
}
fn result_at(tile: vec3i, channel: i32, y: i32, x: i32) -> i32 {
  return ((tile.z * p.results + channel) * p.result0 + tile.x + y) * p.result1 + tile.y + x;
}
fn is_finite(value: f32) -> bool { return !(isnan_f32(value) | isinf_f32(value)); }`;

const PIXEL = `
fn pixel(tile: vec3i, channel: i32, y: i32, x: i32) -> f32 {
  let row = (tile.z * p.sources + channel) * p.source0 + tile.x - p.padding0 + y;
  return select(0.0, source(row * p.source1 + tile.y - p.padding1 + x), in_source(tile, y, x));
}`;

const TAP = `
fn tap(pair: i32, at: i32) -> f32 { return weight(pair * 9 + select(at, 8 - at, p.backward != 0)); }`;

const entry = (body: string): string => main(THREADS, `if (thread >= p.count) { return; }\n${body}`);
const LOCATE = "let channel = thread / p.slab; let tile = tile_at(thread % p.slab);";

const values = (count: number): string[] => range(count).map((at) => `value${at}`);

/** Replaces the first `count` values by what `terms` adds to them in `turns` turns, unless all are finite. */
const mend = (count: number, prepare: string, turns: string, terms: string): string => `
  if (!is_finite(${values(count).join(" + ")})) {
    ${prepare}
    ${each(values(count), (value) => `${value} = 0.0;`)}
    for (var turn = 0; turn < ${turns} && !(${values(count)
      .map((value) => `isnan_f32(${value})`)
      .join(" & ")}); turn++) {
      ${terms}
    }
  }`;

/** Going backward, a place beyond the grid is no term at all. */
const RESULT_TERMS = `
  let pair = select(channel * p.sources + turn, turn * p.results + channel, p.backward != 0);
  for (var at = 0; at < 9; at++) {
    let factor = tap(pair, at);
    ${square(2, (y, x, result) => {
      const place = `${y} + at / 3, ${x} + at % 3`;
      return `if (p.backward == 0 || in_source(tile, ${place})) { value${result} += factor * pixel(tile, turn, ${place}); }`;
    })}
  }`;

/** Starting at a tile that is not finite soon settles a sum that is truly NaN. */
const FIND_START = `
  let result = thread / p.sources;
  let channel = thread % p.sources;
  var start = 0;
  while (start < p.slab && is_finite(
    pixels((${MIDDLE} * p.sources + channel) * p.slab + start) + slopes((${MIDDLE} * p.results + result) * p.slab + start)
  )) { start++; }`;

const GRADIENT_TERMS = `
  let tile = tile_at((start + turn) % p.slab);
  for (var at = 0; at < 4; at++) {
    if (!in_result(tile, at / 2, at % 2)) { continue; }
    let slope = features(result_at(tile, result, at / 2, at % 2));
    ${square(3, (y, x, tap) => `value${tap} += slope * pixel(tile, channel, ${y} + at / 2, ${x} + at % 2);`)}
  }`;

const loadSlope = (y: number, x: number): string =>
  `select(0.0, features(result_at(tile, channel, ${y}, ${x})), in_result(tile, ${y}, ${x}))`;

const storeResults = (hasBias: boolean): string =>
  square(
    2,
    (y, x, at) => `if (in_result(tile, ${y}, ${x})) {
      set_out(result_at(tile, channel, ${y}, ${x}), value${at}${hasBias ? " + bias(channel)" : ""});
    }`,
  );

/** Each slab after the first adds to the gradient. */
const STORE_GRADIENT = `if (p.first > 0) { ${square(3, (_y, _x, at) => `value${at} += out(thread * 9 + ${at});`)} }
  ${square(3, (_y, _x, at) => `set_out(thread * 9 + ${at}, value${at});`)}`;

export const TRANSFORMS = {
  taps: () => TAP + entry(sandwich(OF_TAPS, (_y, _x, at) => `tap(thread, ${at})`) + STORE_PLANES),
  pixels: () =>
    TILES +
    PIXEL +
    entry(LOCATE + sandwich(OF_PIXELS, (y, x) => `pixel(tile, channel, ${y}, ${x})`) + STORE_PLANES),
  slopes: () => TILES + entry(LOCATE + sandwich(transposed(TO_RESULTS), loadSlope) + STORE_PLANES),
  results: (hasBias: boolean) =>
    TILES +
    PIXEL +
    TAP +
    entry(
      LOCATE + sandwich(TO_RESULTS, loadSum) + mend(4, "", "p.sources", RESULT_TERMS) + storeResults(hasBias),
    ),
  gradient: () =>
    TILES +
    PIXEL +
    entry(
      sandwich(transposed(OF_TAPS), loadSum) + mend(9, FIND_START, "p.slab", GRADIENT_TERMS) + STORE_GRADIENT,
    ),
} satisfies Record<string, (hasBias: boolean) => string>;
