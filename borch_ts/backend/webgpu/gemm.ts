/** Deals a matrix product out to workgroups, and remembers the plan for the next one of its shape. */

import { DTYPES } from "../../dtype";
import type { Routine } from "../../schedule/kernel";
import { contiguousStrides, product, type Shape } from "../../shape";
import { FormulaCall } from "../formula/call";
import { parse } from "../formula/parse";
import { Memo } from "../memo";
import { Storage, type Strided } from "../storage";
import { activeGpu } from "./device/gpu";
import { runFormulaOnGpu } from "./formula";
import { type Addressing, gemmSource, SOFTWARE_THREADS, THREADS, type Tile } from "./gemmShader";
import { type Looping, prepareLooping, relaunch } from "./launch";
import { type Carry, needsStages } from "./stages";
import { tuning } from "./tuning";
import { declareVariants, type Variant } from "./variants";
import { OPERATIONS_PER_STEP } from "./weight";

export interface Gemm {
  name: string;
  /** Tells apart what the WGSL of `describe` depends on. */
  variant: string;
  sizes: { m: number; n: number; k: number; batches: number };
  integers: Record<string, number | Shape>;
  /** What a run of this way of addressing counts as. */
  countsAs(style: Style): Variant;
  describe(): Addressing;
}

export const STYLES = ["barrier-free", "tiled"] as const;
type Style = (typeof STYLES)[number];

interface Plan {
  kernel: Omit<Looping, "inputs" | "outputs">;
  /** How many workgroups share each tile's `k`. Their parts are then summed. */
  splits: number;
  variants: Variant[];
  routine: Routine | null;
}

/** The smallest comes first. Of two with the same sides, the first that fits in workgroup memory is used. */
const TILES: Tile[] = [
  { rows: 64, columns: 64, depth: 16 },
  { rows: 64, columns: 128, depth: 16 },
  { rows: 128, columns: 64, depth: 16 },
  { rows: 128, columns: 128, depth: 16 },
  { rows: 128, columns: 128, depth: 8 },
];

const nameOf = (tile: Tile | null): string =>
  tile ? `${tile.rows}x${tile.columns}x${tile.depth}` : "barrier-free";

const dealing = declareVariants("product", [null, ...TILES].map(nameOf), ["whole", "split", "staged"]);
const loading = declareVariants("product", TILES.map(nameOf), ["a", "b"], ["along-k", "across-k"]);

function chooseTile({ m, n, k, batches }: Gemm["sizes"]): Tile {
  const side = (size: number): number => (Math.ceil(size / 64) % 2 === 0 || size > 1024 ? 128 : 64);
  const [rows, columns] = [side(m), side(n)];
  const groups = Math.ceil(m / rows) * Math.ceil(n / columns) * batches * Math.max(1, k / 256);
  const fits = (tile: Tile): boolean =>
    tile.rows === rows &&
    tile.columns === columns &&
    (rows + columns + 8) * tile.depth * 4 <= activeGpu().workgroupBytes;
  return (groups >= tuning.largeTilesFrom && TILES.find(fits)) || TILES[0];
}

function variantsOf(gemm: Gemm, tile: Tile | null, splits: number, chunk: number): Variant[] {
  const name = nameOf(tile);
  const variants = [
    gemm.countsAs(tile ? "tiled" : "barrier-free"),
    dealing(name, splits > 1 ? "split" : "whole"),
  ];
  if (needsStages(chunk)) variants.push(dealing(name, "staged"));
  if (!tile) return variants;
  const sides = gemm.describe();
  for (const side of ["a", "b"] as const)
    variants.push(loading(name, side, sides[side].alongK ? "along-k" : "across-k"));
  return variants;
}

/** Too few tiles leave most of the GPU idle, so several workgroups then share each one's `k`. */
function chunkOf(k: number, tiles: number): number {
  const splits = Math.max(1, Math.floor(Math.min(tuning.enoughGroups / tiles, k / tuning.shortestChunk)));
  const pays = k - k / splits >= tuning.leastSaved;
  return Math.ceil(k / (pays ? splits : 1) / 16) * 16;
}

function plan(gemm: Gemm, out: Strided): Plan {
  const { name, variant, sizes, integers, describe } = gemm;
  const { m, n, k, batches } = sizes;
  const tile = activeGpu().avoidBarriers ? null : chooseTile(sizes);
  const { rows, columns } = tile ?? { rows: 4, columns: 4 };
  const [row_tiles, column_tiles] = [Math.ceil(m / rows), Math.ceil(n / columns)];
  const tiles = row_tiles * column_tiles * batches;
  const chunk = chunkOf(k, tiles);
  const splits = Math.ceil(k / chunk);
  const shares = { row_tiles, column_tiles, layers: batches * splits, splits, chunk };
  const addressing = describe();
  const kernel = {
    name,
    variant: `${variant}/${nameOf(tile)}`,
    source: (carry: Carry | null) => gemmSource(addressing, tile, carry),
    integers: { m, n, k, ...shares, out_size: product(out.shape), ...integers },
    groups: tile ? tiles * splits : Math.ceil((tiles * splits) / SOFTWARE_THREADS),
    threads: tiles * splits * (tile ? THREADS : 1),
    // A tile costs the same however little of it lies within the output.
    work: (tiles * rows * columns * k) / OPERATIONS_PER_STEP,
    takesEpilogue: splits === 1 && out.dtype === "float32" && !addressing.isTerm,
    turns: chunk,
  };
  return { kernel, splits, variants: variantsOf(gemm, tile, splits, chunk), routine: null };
}

function run(planned: Plan, inputs: Record<string, Strided>, out: Strided): void {
  const { kernel, variants } = planned;
  for (const variant of variants) variant.runs++;
  planned.routine ??= prepareLooping({ ...kernel, inputs, outputs: { out } });
  relaunch(planned.routine, [out, ...Object.values(inputs)]);
}

const plans = new Memo<Plan>(4096);
const SUM_OF_SPLITS = parse("sum(parts)");

/**
 * `out` is contiguous, and wholly written. `settings` lists all that `define` depends on besides the
 * operands' shapes, strides and dtypes.
 */
export function runGemm(
  inputs: Record<string, Strided>,
  out: Strided,
  settings: Shape,
  define: () => Gemm,
): void {
  plans.begin(DTYPES[out.dtype].code.charCodeAt(0)).addList(settings).addList(out.shape);
  for (const name in inputs) {
    const { dtype, shape, strides } = inputs[name];
    plans.add(DTYPES[dtype].code.charCodeAt(0)).addList(shape).addList(strides);
  }
  const planned = plans.find() ?? plans.keep(plan(define(), out));
  if (planned.splits === 1) {
    run(planned, inputs, out);
    return;
  }
  const shape = [planned.splits, ...out.shape];
  const storage = new Storage("float32", product(shape)).retain();
  const parts: Strided = { storage, dtype: "float32", shape, strides: contiguousStrides(shape), offset: 0 };
  try {
    run(planned, inputs, parts);
    const sum = { formula: SUM_OF_SPLITS, inputs: [parts], outputNames: ["result"], outputs: [out] };
    runFormulaOnGpu(new FormulaCall({ ...sum, shape, dims: [0], compute: "float32" }));
  } finally {
    storage.release();
  }
}
