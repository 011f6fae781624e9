/** Kernels that run as one, with all their operands laid over one space of indices. */

import { planAxes, strideAlong } from "../backend/axes";
import type { Plan, Slot } from "../backend/formula/call";
import { operationsOf } from "../backend/webgpu/weight";
import type { DType } from "../dtype";
import { range, type Shape, sameShape } from "../shape";
import type { Entry, Use } from "./steps";

/** A slot of a member's formula. Its strides are along the group's dimensions, and 0 where it does not move. */
export interface Access extends Use {
  readonly kind: Slot["kind"];
  readonly dtype: DType;
  readonly strides: Shape;
}

export interface Member {
  readonly entry: Entry;
  readonly inputs: readonly Access[];
  readonly outputs: readonly Access[];
}

/** An output of a member. */
export interface Write {
  readonly member: Member;
  readonly index: number;
  readonly access: Access;
}

export interface Group {
  /** In the order in which they were queued. */
  readonly members: readonly Member[];
  readonly shape: Shape;
  /** What its reductions run over. Null if it has none. */
  readonly dims: Shape | null;
  /** The outputs that have to reach memory. */
  readonly stores: readonly Write[];
}

/** The place of what has no storage. */
export const NOWHERE = -1;

export const isSame = (a: Access, b: Access): boolean =>
  a.place === b.place && a.offset === b.offset && sameShape(a.strides, b.strides);

export const planOf = ({ entry }: Member): Plan | null =>
  entry.routine.form.kind === "formula" ? entry.routine.form.plan : null;

export function operationsIn(members: readonly Member[]): number {
  let total = 0;
  for (const plan of members.map(planOf)) if (plan) total += operationsOf(plan.formula, plan.compute);
  return total;
}

export const reads = ({ members }: Group): Access[] =>
  members.flatMap(({ inputs }) => inputs.filter(({ place }) => place !== NOWHERE));
export const writes = ({ members }: Group): Access[] => members.flatMap(({ outputs }) => outputs);
/** Whether the two lists have a storage in common. */
export const meet = (some: readonly Access[], others: readonly Access[]): boolean =>
  some.some(({ place }) => others.some((other) => other.place === place));

/** The elements that `access` reaches. */
export const reach = ({ strides }: Access, shape: Shape): Shape =>
  shape.map((size, dim) => (strides[dim] ? size : 1));

export function groupOf(entry: Entry): Group {
  const { form, layouts, outputs: written } = entry.routine;
  const { shape } = form.kind === "formula" ? form.plan : layouts[0];
  const slots: readonly Slot[] =
    form.kind === "formula"
      ? form.plan.slots
      : [...layouts.slice(written), ...layouts.slice(0, written)].map((layout) => ({
          ...layout,
          kind: "tensor",
        }));
  const uses = [...entry.uses.slice(written), ...entry.uses.slice(0, written)];
  const accesses = slots.map((slot): Access => {
    const { place, offset } = slot.kind === "tensor" ? (uses.shift() as Use) : { place: NOWHERE, offset: 0 };
    const strides = shape.map((_, dim) => strideAlong(slot, dim, shape.length));
    return { kind: slot.kind, dtype: slot.dtype, place, offset, strides };
  });
  const member = { entry, inputs: accesses.slice(0, -written), outputs: accesses.slice(-written) };
  const reduces = form.kind === "formula" && form.plan.formula.reductions.length > 0;
  const stores = member.outputs.map((access, index) => ({ member, index, access }));
  return { members: [member], shape, dims: reduces ? form.plan.dims : null, stores };
}

/**
 * The members of `group`, laid over `shape` so that `via`, one of their operands, becomes `view`. Null if some
 * operand would then have no strides, or if `view` reaches beyond `via`.
 */
export function reindexed(group: Group, via: Access, view: Access, shape: Shape): Member[] | null {
  const accesses = group.members.flatMap(({ inputs, outputs }) => [...inputs, ...outputs]);
  const layoutOf = ({ strides }: Access) => ({ shape: group.shape, strides });
  const loops = planAxes(group.shape, range(group.shape.length), accesses.map(layoutOf), layoutOf(via));
  const { sizes } = loops;
  const steps = loops.count === 1 ? [1] : loops.strides[accesses.indexOf(via)];
  if (steps.some((step, loop) => step < (steps[loop + 1] ?? 1) * (sizes[loop + 1] ?? 1))) return null;

  let rest = view.offset - via.offset;
  const starts = steps.map((step) => {
    const start = Math.floor(rest / step);
    rest -= start * step;
    return start;
  });
  if (rest !== 0 || starts[0] < 0) return null;

  const ends = starts.slice();
  const moves: { loop: number; by: number }[] = [];
  for (const [dim, stride] of view.strides.entries()) {
    const loop = stride === 0 ? 0 : steps.findIndex((step) => step <= stride);
    if (loop < 0 || stride % steps[loop] !== 0) return null;
    moves.push({ loop, by: stride / steps[loop] });
    ends[loop] += moves[dim].by * (shape[dim] - 1);
  }
  if (ends.some((end, loop) => end >= sizes[loop])) return null;

  const move = (access: Access): Access => {
    const own = loops.strides[accesses.indexOf(access)];
    const offset = starts.reduce((at, start, loop) => at + start * own[loop], access.offset);
    return { ...access, offset, strides: moves.map(({ loop, by }) => by * own[loop]) };
  };
  return group.members.map(({ entry, inputs, outputs }) => ({
    entry,
    inputs: inputs.map(move),
    outputs: outputs.map(move),
  }));
}
