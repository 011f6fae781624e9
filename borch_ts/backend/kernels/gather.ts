/** Reads and writes at computed positions: the two kernels behind all indexing by tensors. */

import { fitsGpu, isFloating } from "../../dtype";
import { type Geometry, product, range, type Shape, span } from "../../shape";
import { type Axes, planAxes } from "../axes";
import { gatherOnCpu, scatterOnCpu } from "../cpu/gather";
import { isMeta } from "../meta";
import { movingWork, placement, runsOnGpu, wouldJoinGpu } from "../placement";
import { repeatable, unprepared } from "../repeatable";
import type { Strided } from "../storage";
import { compileGather, gatherOnGpu, scatterOnGpu, scattersOnGpu } from "../webgpu/gather";

/**
 * Pairs each element of `dense` with the element of `table` that lies `walk` plus `offsets` past the
 * table's own offset. `walk` holds a stride for each dimension of `dense`; `offsets` is int32, in
 * bounds, and broadcasts to `dense`.
 */
export interface Lookup {
  dense: Strided;
  table: Strided;
  walk: Shape;
  offsets: Strided;
}

export type Combine = "set" | "add" | "multiply" | "max" | "min";

/** Fetching the offsets from the GPU beats sending it a table of this many elements for each one wanted. */
const WORTH_A_READ = 64;
const LIKELY_GROWTH = 4;

function axesOf({ dense, walk, offsets }: Lookup): Axes {
  const through: Geometry = { shape: dense.shape, strides: walk, offset: 0 };
  return planAxes(dense.shape, range(dense.shape.length), [dense, through, offsets]);
}

/** Whether a sequence a few times as long would yield as much as the table holds, and so move its lookups to the GPU. */
function nearsGpu({ dtype, storage }: Strided, count: number): boolean {
  const isWithinReach = storage.length <= LIKELY_GROWTH * count;
  return isWithinReach && isFloating(dtype) && fitsGpu(dtype) && wouldJoinGpu(storage.length);
}

/** `dense = table[...]` */
export function gather(lookup: Lookup): void {
  const { dense, table, offsets } = lookup;
  if (product(dense.shape) === 0 || isMeta(dense)) return;
  const axes = axesOf(lookup);
  // A table of embeddings that is no larger than what it yields is the cheaper of the two to upload.
  const isSmallTable = isFloating(table.dtype) && table.storage.length <= axes.count;
  // Memory that NumPy shares would have to be uploaded again for each lookup.
  const staysOnHost = table.storage.isLent && span(table.shape, table.strides) > WORTH_A_READ * axes.count;
  const work = isSmallTable ? axes.count : movingWork(axes.count, table);
  if (runsOnGpu(work, [table, offsets], [dense]) && !staysOnHost) gatherOnGpu(lookup, axes);
  else {
    repeatable(lookup, unprepared, (own) => gatherOnCpu(own, axes));
    if (nearsGpu(table, axes.count)) compileGather(lookup, axes);
  }
}

/** `table[...] = combine(table[...], dense)`. Under `set`, which of several writers wins is open. */
export function scatter(lookup: Lookup, how: Combine): void {
  const { dense, table, offsets } = lookup;
  if (product(dense.shape) === 0 || isMeta(table)) return;
  const axes = axesOf(lookup);
  const combine = table.dtype === "bool" && how === "add" ? "max" : how;
  const dependsOnOrder =
    combine === "set" || (isFloating(table.dtype) && ["add", "multiply"].includes(combine));
  // A write on the CPU would waste the whole of a copy that the GPU has.
  const work = Math.max(axes.count, movingWork(table.storage.length, table));
  const mayUseGpu = scattersOnGpu(combine, table.dtype) && !(placement.deterministic && dependsOnOrder);
  if (mayUseGpu && runsOnGpu(work, [dense, offsets], [table])) scatterOnGpu(lookup, axes, combine);
  else repeatable(lookup, unprepared, (own) => scatterOnCpu(own, axes, combine));
}
