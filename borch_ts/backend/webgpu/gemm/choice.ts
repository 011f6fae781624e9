/** Chooses how to split a product's `k`, and which methods suit its shape. */

import { activeGpu } from "../device/gpu";
import { tuning } from "../tuning";
import { BARRIER_FREE, direct } from "./direct";
import { BUNCH, type Method, type Sizes, type Split } from "./frame";
import { type Tile, tiled } from "./tiled";

const tile = (rows: number, columns: number, depth: number, threadRows: number, threadColumns: number, buffers: Tile["buffers"]) =>
  tiled({ rows, columns, depth, threadRows, threadColumns, buffers });

const TILED = [tile(128, 128, 16, 8, 8, 2), tile(128, 64, 8, 8, 8, 2), tile(64, 64, 8, 8, 4, 2), tile(32, 32, 16, 4, 4, 2)];
const DIRECT = [direct(1, 64), direct(1, 256), direct(4, 64), direct(4, 256)];
export const METHODS: Method[] = [...TILED, ...DIRECT];

const FEW_LINES = 8;

const suitsDirect = ({ m, n, k, batches }: Sizes): boolean =>
  Math.min(m, n) <= FEW_LINES || m * n * k * batches <= tuning.smallProduct;

function wantedSplits(sizes: Sizes): number {
  const { m, n, k, batches } = sizes;
  const count = (side: number): number => Math.ceil(m / side) * Math.ceil(n / side) * batches;
  if (activeGpu().avoidBarriers || !suitsDirect(sizes)) {
    const splits = Math.min(tuning.enoughGroups / count(activeGpu().avoidBarriers ? 4 : 64), k / tuning.shortestChunk);
    return k - k / splits >= tuning.leastSaved ? splits : 1;
  }
  return Math.min(2 * tuning.enoughThreads / count(4), Math.max(BUNCH, k / 256));
}

/** It depends on the shape alone, since it sets the order of the sum. */
export function splitOf(sizes: Sizes): Split {
  const wanted = Math.max(1, Math.min(Math.floor(wantedSplits(sizes)), BUNCH * BUNCH));
  const chunk = Math.ceil(sizes.k / wanted / 8) * 8;
  return { ...sizes, chunk, splits: Math.ceil(sizes.k / chunk) };
}

/** The methods that this adapter can run, the likeliest to be quick first. */
export function methodsFor(split: Split): Method[] {
  const { avoidBarriers, workgroupBytes } = activeGpu();
  if (avoidBarriers) return [BARRIER_FREE];
  const methods = suitsDirect(split) ? [...DIRECT.slice(split.m > 1 ? 2 : 0), ...TILED] : [...TILED, ...DIRECT];
  return methods.filter((method) => method.workgroupBytes <= workgroupBytes);
}
