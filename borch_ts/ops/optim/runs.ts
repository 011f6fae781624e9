/** Neighbours in a slab, taken as one flat tensor. */

import { noGrad } from "../../autograd/mode";
import { placement } from "../../backend/placement";
import type { Seat, Slab } from "../../backend/webgpu/slabs";
import { tidy } from "../../lifetime";
import { flush } from "../../schedule/queue";
import { Tensor } from "../../tensor";
import { canBeSeated } from "./packs";

/** Sorts `items` into runs whose seats follow one another, and which are `alike`. */
export function runsOf<T>(
  items: readonly T[],
  seatOf: (item: T) => Seat,
  alike: (a: T, b: T) => boolean = () => true,
): T[][] {
  const [runs, latest] = [[] as T[][], new Map<Slab, T[]>()];
  for (const item of items) {
    const { slab, index } = seatOf(item);
    const run = latest.get(slab);
    if (run && seatOf(run[0]).index + run.length === index && alike(run[0], item)) run.push(item);
    else latest.set(slab, runs[runs.push([item]) - 1]);
  }
  return runs;
}

/**
 * The elements of `first`, of `last` and of all that is seated between them, gaps included. The schedule does not
 * know whose they are, so it has to be flushed before and after a kernel that uses them.
 */
export function spanning(first: Tensor, last: Tensor): Tensor {
  const [from, to] = [first.storage.seat as Seat, last.storage.seat as Seat];
  return new Tensor(from.slab.whole, "float32", [to.start + to.length - from.start], [1], from.start);
}

export const seatOf = ({ storage }: Tensor): Seat => storage.seat as Seat;

/** Whether a kernel may take `tensor`'s whole storage for it, in a slab or not. */
export const isWholeOnGpu = (tensor: Tensor): boolean =>
  tensor.storage.gpuValid && placement.mode !== "cpu" && canBeSeated(tensor);

/** Changes those of `tensors` that are seated, and returns the rest. `change` writes each element from itself alone. */
export function changeSeated(tensors: Tensor[], change: (tensor: Tensor) => unknown): Tensor[] {
  const [seated, rest]: Tensor[][] = [[], []];
  for (const tensor of tensors) (tensor.storage.seat && isWholeOnGpu(tensor) ? seated : rest).push(tensor);
  const runs = runsOf(seated, seatOf);
  if (runs.length > 0) {
    flush();
    for (const run of runs) tidy(() => void noGrad(() => change(spanning(run[0], run[run.length - 1]))));
    flush();
  }
  for (const { storage, version } of seated) {
    storage.wroteOnGpu();
    version.writes++;
  }
  return rest;
}
