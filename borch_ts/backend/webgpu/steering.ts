/**
 * Has a gradient computed straight into its seat in a slab. No kernel knows that its result will be a gradient, but
 * a backward pass takes its buffers in the same order as the last one did: if the fifth of some size was a certain
 * parameter's gradient then, it is given that seat now. A wrong guess costs a copy.
 */

import { flush } from "../../schedule/queue";
import type { Storage } from "../storage";
import { activeGpu } from "./device/gpu";
import type { PooledBuffer } from "./device/pool";
import type { Seat } from "./slabs";

/** By size: how many buffers this round has taken, and the seat for each turn that made a gradient. */
const taken = new Map<number, number>();
const forecast = new Map<number, (Seat | undefined)[]>();
let isCounting = false;

/** Bounds what is kept for a program that never steps, or that makes model after model. */
const MOST_SIZES = 4096;

/** A round runs from a backward pass to the next step, and so spans accumulation and nested passes. */
export function beginRound(): void {
  if (!isCounting) taken.clear();
  isCounting = true;
}

/** Comes before kernels that bind a whole slab, since none of their other operands may be steered into it. */
export function endRound(): void {
  flush();
  isCounting = false;
}

/** In the next round, the storage that has `gradient`'s turn goes to `seat`. */
export function steerNext({ gpuBytes, turn }: Storage, seat: Seat): void {
  if (turn < 0) return;
  let seats = forecast.get(gpuBytes);
  if (!seats) {
    if (forecast.size >= MOST_SIZES) forecast.clear();
    seats = [];
    forecast.set(gpuBytes, seats);
  }
  seats[turn] = seat;
}

/** Memory for a storage that has none on the GPU. */
export function rangeFor(storage: Storage): PooledBuffer {
  const bytes = storage.gpuBytes;
  if (isCounting && storage.dtype === "float32") {
    storage.turn = taken.get(bytes) ?? 0;
    taken.set(bytes, storage.turn + 1);
    isCounting = taken.size < MOST_SIZES;
    const seats = forecast.get(bytes);
    const seat = seats?.[storage.turn];
    if (seat) {
      // A forecast holds for one round, so a model that has stopped training attracts nothing.
      seats[storage.turn] = undefined;
      if (!seat.occupant) return seat.occupy(storage);
    }
  }
  return activeGpu().pool.acquire(bytes);
}
