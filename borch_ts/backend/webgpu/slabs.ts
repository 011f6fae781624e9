/**
 * A slab is one buffer that holds the GPU copies of several float32 storages, side by side, so that one kernel can
 * run over all of them. Each storage is still bound on its own range, and none of them can tell.
 */

import { Storage } from "../storage";
import { Part } from "./device/buffers";
import { activeGpu } from "./device/gpu";
import type { PooledBuffer } from "./device/pool";

/** WebGPU binds a range only from a multiple of 256 bytes. */
const SEAT_ALIGNMENT = 64;
const BYTES = 4;

export const paddedLength = (length: number): number => Math.ceil(length / SEAT_ALIGNMENT) * SEAT_ALIGNMENT;

export class Seat {
  occupant: Storage | null = null;
  hasBeenUsed = false;

  constructor(
    readonly slab: Slab,
    readonly index: number,
    readonly start: number,
    readonly length: number,
  ) {}

  /** WebGPU cannot copy within one buffer. */
  accepts(storage: Storage): boolean {
    return this.occupant ? this.occupant === storage : storage.seat?.slab !== this.slab;
  }

  occupy(storage: Storage): PooledBuffer {
    this.occupant = storage;
    this.hasBeenUsed = true;
    storage.seat = this;
    return this.slab.enter(this);
  }

  vacate(): void {
    this.occupant = null;
    this.slab.leave(this);
  }
}

export type Move = readonly [storage: Storage, seat: Seat];

/** A slab's use of one buffer. Gradients come and go each step, and kept ranges keep their bind groups. */
interface Tenancy {
  readonly buffer: PooledBuffer;
  readonly ranges: PooledBuffer[];
  readonly whole: Storage;
}

const openSlabs = new Set<Slab>();

/** It has a buffer only while some seat is occupied. */
export class Slab {
  readonly seats: Seat[] = [];
  readonly length: number = 0;
  private occupied = 0;
  private tenancy: Tenancy | null = null;
  private readonly tenancies = new WeakMap<PooledBuffer, Tenancy>();

  constructor(lengths: readonly number[]) {
    for (const length of lengths) {
      this.seats.push(new Seat(this, this.seats.length, this.length, length));
      this.length += paddedLength(length);
    }
  }

  get isOpen(): boolean {
    return this.tenancy !== null;
  }

  /** Whether a second copy of its contents would be felt. */
  get isBig(): boolean {
    return this.length * BYTES > 2 ** 23;
  }

  get isMostlyEmpty(): boolean {
    return 2 * this.occupied < this.length;
  }

  /** All the seats and the gaps between them. The schedule does not know that it overlaps the occupants. */
  get whole(): Storage {
    return (this.tenancy as Tenancy).whole;
  }

  enter(seat: Seat): PooledBuffer {
    const { ranges } = this.tenancy ?? this.open(activeGpu().pool.acquire(this.length * BYTES));
    this.occupied += paddedLength(seat.length);
    return ranges[seat.index];
  }

  leave(seat: Seat): void {
    this.occupied -= paddedLength(seat.length);
    if (this.occupied === 0) this.close();
  }

  /** Storages that lie elsewhere take their seats, which accept them. */
  admit(moves: readonly Move[]): void {
    const { pool, stream } = activeGpu();
    const copies = [];
    for (const [storage, seat] of moves) {
      const left = { from: storage.range, oldSeat: storage.seat, isForGood: this.isBig && !seat.hasBeenUsed };
      storage.range = seat.occupy(storage);
      if (left.from) copies.push({ ...left, from: left.from, to: storage.range, bytes: storage.gpuBytes });
    }
    if (copies.length > 0) stream.copy(copies, true);
    for (const { from, oldSeat, isForGood } of copies) {
      if (oldSeat) oldSeat.vacate();
      else if (isForGood) pool.discard(from);
      else pool.release(from);
    }
  }

  /** Opens the slab for `moves` only if the GPU has room, since a copy into a refused buffer would lose the values. */
  async openSafely(moves: readonly Move[]): Promise<void> {
    const { pool } = activeGpu();
    const buffer = await pool.acquireConfirmed(this.length * BYTES);
    if (!buffer) return;
    const left = moves.filter(([storage]) => storage.refs > 0);
    if (this.isOpen || left.length === 0) pool.discard(buffer);
    else {
      this.open(buffer);
      this.admit(left);
    }
  }

  private open(buffer: PooledBuffer): Tenancy {
    this.tenancy = this.tenancies.get(buffer) ?? this.tenancyOf(buffer);
    this.tenancies.set(buffer, this.tenancy);
    openSlabs.add(this);
    return this.tenancy;
  }

  private tenancyOf(buffer: PooledBuffer): Tenancy {
    const ranges = this.seats.map(
      ({ start, length }) => new Part(buffer, start * BYTES, paddedLength(length) * BYTES),
    );
    // The slab's own reference keeps it out of `memory()`, which has counted the occupants.
    const whole = Object.assign(new Storage("float32", this.length), {
      refs: 1,
      range: buffer,
      gpuValid: true,
    });
    return { buffer, ranges, whole };
  }

  private close(): void {
    activeGpu().pool.release((this.tenancy as Tenancy).buffer);
    this.tenancy = null;
    openSlabs.delete(this);
  }
}

const thinSlabs = (): Slab[] => [...openSlabs].filter(({ isMostlyEmpty }) => isMostlyEmpty);

export const hasThinSlabs = (): boolean => thinSlabs().length > 0;

/** One tensor that is kept from a model would hold on to a whole slab, so it moves to a slab of its own size. */
export async function shrinkSlabs(): Promise<void> {
  for (const slab of thinSlabs()) {
    const occupants = slab.seats.flatMap(({ occupant }) => occupant ?? []);
    if (occupants.length === 0) continue;
    const smaller = new Slab(occupants.map(({ length }) => length));
    await smaller.openSafely(occupants.map((occupant, i) => [occupant, smaller.seats[i]]));
  }
}
