/**
 * A pack is a run of parameters that share dispatches. They, their gradients and each piece of their state lie in
 * slabs of one layout, so neighbours together are one flat tensor in each slab, and any formula can run over those.
 */

import type { Storage } from "../../backend/storage";
import { activeGpu } from "../../backend/webgpu/device/gpu";
import { type Move, paddedLength, type Seat, Slab, shrinkSlabs } from "../../backend/webgpu/slabs";
import { isDense, sameShape } from "../../shape";
import { driver, type Task, waitFor } from "../../task";
import type { Tensor } from "../../tensor";

/** A larger tensor keeps the GPU busy for far longer than a dispatch takes. */
const LONGEST_MEMBER = 2 ** 22;
/** 60 MiB, which the pool hands out without waiting. */
const LONGEST_PACK = 15 * 2 ** 20;

/** What a slab holds. The roles after these are the optimiser's buffers. */
export const ROLES = { gradient: 0, parameter: 1 };

class Pack {
  /** Set if the GPU had no room for the parameters' slab. */
  isRefused = false;
  private readonly slabs: Slab[] = [];

  constructor(readonly lengths: readonly number[]) {}

  slab(role: number): Slab {
    this.slabs[role] ??= new Slab(this.lengths);
    return this.slabs[role];
  }
}

export class Member {
  constructor(
    readonly pack: Pack,
    private readonly index: number,
  ) {}

  get length(): number {
    return this.pack.lengths[this.index];
  }

  seat(role: number): Seat {
    return this.pack.slab(role).seats[this.index];
  }
}

/** By parameter and not by storage, so that new `.data` takes the seat of the old. */
const members = new WeakMap<Tensor, Member>();

export function memberOf(parameter: Tensor): Member | undefined {
  const member = members.get(parameter);
  return member?.length === parameter.storage.length ? member : undefined;
}

/** Whether `tensor` is the whole of a float32 storage that could take a seat. */
export function canBeSeated(tensor: Tensor): boolean {
  const { storage, count } = tensor;
  if (tensor.dtype !== "float32" || count !== storage.length || count === 0 || count > LONGEST_MEMBER)
    return false;
  return !storage.isShared && !tensor.inference && (tensor.packed || isDense(tensor));
}

/** Whether `other` could be seated too, with each element across from its own in `parameter`. */
export const liesLike = (other: Tensor, parameter: Tensor): boolean =>
  sameShape(other.shape, parameter.shape) &&
  sameShape(other.strides, parameter.strides) &&
  canBeSeated(other);

/** Makes new packs of `parameters`, in their order. */
export function packTogether(parameters: readonly Tensor[]): void {
  let [first, length] = [0, 0];
  for (let end = 0; end <= parameters.length; end++) {
    const next = end < parameters.length ? paddedLength(parameters[end].count) : Infinity;
    if (length + next > LONGEST_PACK) {
      const packed = parameters.slice(first, end);
      const pack = new Pack(packed.map(({ count }) => count));
      for (const [index, parameter] of packed.entries()) members.set(parameter, new Member(pack, index));
      [first, length] = [end, 0];
    }
    length += next;
  }
}

export function groupedBy<K, T>(items: readonly T[], keyOf: (item: T) => K): Map<K, T[]> {
  const groups = new Map<K, T[]>();
  for (const item of items) {
    const key = keyOf(item);
    if (!groups.get(key)?.push(item)) groups.set(key, [item]);
  }
  return groups;
}

/** Opens the slabs that `parameters`, which are members, are to lie in. Returns whether that took a wait. */
export function* openParameterSlabs(parameters: readonly Tensor[]): Task<boolean> {
  const outside: { pack: Pack; move: Move }[] = [];
  for (const parameter of parameters) {
    const member = members.get(parameter) as Member;
    const [{ pack }, seat] = [member, member.seat(ROLES.parameter)];
    if (!seat.slab.isOpen && !pack.isRefused) outside.push({ pack, move: [parameter.storage, seat] });
  }
  if (outside.length === 0 || !driver.canWait) return false;
  for (const [pack, own] of groupedBy(outside, ({ pack }) => pack)) {
    const slab = pack.slab(ROLES.parameter);
    // The buffers that the last slab replaced give their memory back only once the GPU has caught up.
    if (slab.isBig) yield* waitFor(activeGpu().stream.finish());
    yield* waitFor(slab.openSafely(own.map(({ move }) => move)));
    pack.isRefused = !slab.isOpen;
  }
  yield* waitFor(shrinkSlabs());
  return true;
}

/** Collects the storages that are not in their seats yet, so that each slab copies them in at once. */
export class Seating {
  private readonly moves: Move[] = [];

  add(storage: Storage, seat: Seat): void {
    if (storage.seat !== seat) this.moves.push([storage, seat]);
  }

  carryOut(): void {
    for (const [slab, moves] of groupedBy(this.moves, ([, seat]) => seat.slab)) slab.admit(moves);
  }
}
