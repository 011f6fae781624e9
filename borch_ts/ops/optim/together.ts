/** Updates many parameters with each dispatch, by the same formula as one. */

import { placement } from "../../backend/placement";
import type { Storage } from "../../backend/storage";
import { endRound, steerNext } from "../../backend/webgpu/steering";
import { flush } from "../../schedule/queue";
import { sameShape } from "../../shape";
import type { Tensor } from "../../tensor";
import {
  canBeSeated,
  groupedBy,
  liesLike,
  type Member,
  memberOf,
  packTogether,
  ROLES,
  Seating,
} from "./packs";
import { runsOf, seatOf, spanning } from "./runs";
import type { GroupStep, Pending, Update } from "./update";

/** Updates that meet in a storage have to run in their order. */
function overlap({ slots }: GroupStep, all: readonly Pending[]): boolean {
  const seen = new Set<Storage>();
  const repeats = (tensor: Tensor | null): boolean => !!tensor && seen.size === seen.add(tensor.storage).size;
  return all.some(
    ({ parameter, grad, given }) =>
      repeats(parameter) || repeats(grad) || slots.some((slot) => repeats(given[slot])),
  );
}

/** Those that the GPU would update in any case, and whose tensors could lie in slabs. */
export function packable(step: GroupStep, all: readonly Pending[]): Pending[] {
  if (placement.mode === "cpu") return [];
  const found = all.filter(
    ({ parameter, grad, given }) =>
      (grad.storage.onlyOnGpu || parameter.storage.onlyOnGpu) &&
      canBeSeated(parameter) &&
      liesLike(grad, parameter) &&
      step.slots.every((slot) => !given[slot] || liesLike(given[slot], parameter)),
  );
  return found.length < 2 || overlap(step, all) ? [] : found;
}

/** A new optimiser may have only some of a pack's members, and should not make state for all of them. */
export function enrol({ slots }: GroupStep, pending: readonly Pending[]): void {
  const newcomers = pending.filter(
    ({ parameter, given }) => !memberOf(parameter) || slots.some((slot) => !given[slot]),
  );
  if (newcomers.length === 0) return;
  const byPack = groupedBy(newcomers, ({ parameter }) => memberOf(parameter)?.pack);
  const strays = newcomers.filter(({ parameter }) => {
    const pack = memberOf(parameter)?.pack;
    return !pack || byPack.get(pack)?.length !== pack.lengths.length;
  });
  packTogether(strays.map(({ parameter }) => parameter));
}

/** Whether all of the update's tensors can have their seats, in which case `seating` is told of them. */
function seat({ pending, tensors }: Update, seating: Seating): boolean {
  const member = memberOf(pending.parameter) as Member;
  if (member.pack.isRefused) return false;
  steerNext(pending.grad.storage, member.seat(ROLES.gradient));
  for (let role = 0; role < tensors.length; role++)
    if (!member.seat(role).accepts(tensors[role].storage)) return false;
  for (let role = 0; role < tensors.length; role++) seating.add(tensors[role].storage, member.seat(role));
  return true;
}

const areAlike = (a: Update, b: Update): boolean => a.fresh === b.fresh && sameShape(a.counts, b.counts);

/** Updates those of `pending` that are members and find their seats free, and returns them. */
export function updateTogether(step: GroupStep, pending: readonly Pending[]): Pending[] {
  const begun = pending.filter(({ parameter }) => memberOf(parameter)).map((one) => step.begin(one));
  endRound();
  const seating = new Seating();
  const updates = begun.filter((update) => seat(update, seating));
  seating.carryOut();
  for (const { tensors } of updates) for (const tensor of tensors) tensor.storage.gpu(tensor, true);
  for (const run of runsOf(updates, ({ tensors }) => seatOf(tensors[0]), areAlike)) {
    const [first, last] = [run[0], run[run.length - 1]];
    const spans = first.tensors.map((tensor, role) => spanning(tensor, last.tensors[role]));
    const counts = step.apply(first, spans);
    flush();
    for (const update of run) {
      for (let role = ROLES.parameter; role < spans.length; role++) update.tensors[role].storage.wroteOnGpu();
      step.finish(update, counts);
    }
  }
  return updates.map((update) => update.pending);
}
