/** The innermost loops of the CPU's matrix product, in WebAssembly SIMD. */

import { range } from "../../shape";
import { assemble, type Code, doWhile, type FloatLanes, get, i32, set, VECTOR_BYTES, v128 } from "./wasm";

/** A tile's eight sums, two vectors of the right side and one of the left all fit in registers. */
export const TILE_ROWS = 4;
export const TILE_VECTORS = 2;

/**
 * Adds, to one column of tiles at `out`, the products of the packed panels from `left` to `leftEnd`
 * with the one from `right` to `rightEnd`. All arguments count bytes.
 */
export type Microkernel = (
  left: number,
  leftEnd: number,
  right: number,
  rightEnd: number,
  out: number,
  outRowStep: number,
) => void;

function encode(lanes: FloatLanes, fused: boolean): Uint8Array<ArrayBuffer> {
  const [left, leftEnd, right, rightEnd, out, outRowStep, cursor, factor] = range(8);
  const columns = range(TILE_VECTORS, factor + 1);
  const sums = range(TILE_ROWS).map((row) => range(TILE_VECTORS, factor + 1 + (row + 1) * TILE_VECTORS));
  const advance = (local: number, step: Code): Code => set(local, i32.add(get(local), step));
  const multiplyAdd = (a: Code, b: Code, c: Code): Code =>
    fused ? lanes.fusedMultiplyAdd(a, b, c) : lanes.add(lanes.multiply(a, b), c);

  const addOuterProduct = [
    columns.map((column, i) => set(column, v128.load(get(cursor), i * VECTOR_BYTES))),
    sums.map((row, i) => [
      set(factor, lanes.splat(get(left), i * lanes.bytes)),
      row.map((sum, j) => set(sum, multiplyAdd(get(factor), get(columns[j]), get(sum)))),
    ]),
    advance(left, i32.constant(TILE_ROWS * lanes.bytes)),
    advance(cursor, i32.constant(TILE_VECTORS * VECTOR_BYTES)),
  ];
  const addToOutput = (sum: number, i: number): Code =>
    v128.store(get(out), i * VECTOR_BYTES, lanes.add(v128.load(get(out), i * VECTOR_BYTES), get(sum)));
  const tile = [
    sums.flat().map((sum) => set(sum, v128.zero)),
    set(cursor, get(right)),
    doWhile(addOuterProduct, i32.below(get(cursor), get(rightEnd))),
    sums.map((row) => [row.map(addToOutput), advance(out, get(outRowStep))]),
  ];
  return assemble({
    parameters: 6,
    integers: 1,
    vectors: 1 + (TILE_ROWS + 1) * TILE_VECTORS,
    body: doWhile(tile, i32.below(get(left), get(leftEnd))),
  });
}

export function compileMicrokernel(lanes: FloatLanes, memory: WebAssembly.Memory): Microkernel {
  const fused = encode(lanes, true);
  const module = new WebAssembly.Module(WebAssembly.validate(fused) ? fused : encode(lanes, false));
  return new WebAssembly.Instance(module, { host: { memory } }).exports.run as Microkernel;
}
