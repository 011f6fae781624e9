/** Says whether kernels may run as one, and which of their outputs would then have to reach memory. */

import { passesBefore } from "../backend/formula/render";
import { activeGpu } from "../backend/webgpu/device/gpu";
import { pick, product, type Shape } from "../shape";
import {
  type Access,
  type Group,
  isSame,
  type Member,
  meet,
  NOWHERE,
  operationsIn,
  planOf,
  type Write,
} from "./group";
import type { Entry } from "./steps";

/**
 * Bounds on one shader, for the time that it takes to compile and for the room that its parameters have. Each
 * reduction takes up to 2 of the 16 KiB of workgroup memory.
 */
const MOST = { operations: 768, scalars: 40, strides: 120, reductions: 8 };
/** A row longer than this may have to be shared out among workgroups, which cannot wait for each other. */
const LONG_ROW = 4096;

const movesAlong = ({ strides }: Access, dims: Shape): boolean => dims.some((dim) => strides[dim] !== 0);

export class Judge {
  private readonly bindings = activeGpu().device.limits.maxStorageBuffersPerShaderStage;

  constructor(
    private readonly entries: readonly Entry[],
    private readonly live: readonly boolean[],
  ) {}

  /**
   * The group of `members`, unless one thread could see what another writes, or the shader would be too large.
   * A product has `taken` some bindings.
   */
  group(members: Member[], shape: Shape, dims: Shape | null, taken = 0): Group | null {
    const loads: Access[] = [];
    const written: Write[] = [];
    const latest = new Map<number, Write>();
    for (const member of members) {
      for (const access of member.inputs) {
        const write = latest.get(access.place);
        if (write && !isSame(write.access, access)) return null;
        if (!write && access.place !== NOWHERE && !loads.some((load) => isSame(load, access)))
          loads.push(access);
      }
      for (const [index, access] of member.outputs.entries()) {
        const write = latest.get(access.place);
        if (write && !isSame(write.access, access)) return null;
        written.push({ member, index, access });
        latest.set(access.place, written[written.length - 1]);
      }
    }
    const stores = [...latest.values()].filter((write) => this.isNeeded(write, members));
    const group = { members, shape, dims, stores };
    const apart = loads.filter((load) => !stores.some(({ access }) => access.place === load.place));
    const bindings = taken + apart.length + stores.length + spareBindings(group);
    // An overwritten value counts too: the part of it that the group does not reach would be lost.
    const isSound = written.every(
      (write) =>
        !stores.some(({ access }) => access.place === write.access.place) ||
        (isWrittenOnce(write, group) && isSafeToOverwrite(write, loads, group)),
    );
    return isSound &&
      bindings <= this.bindings &&
      isSmall(group, loads.length + stores.length) &&
      canBeShared(group)
      ? group
      : null;
  }

  private isNeeded({ access: { place } }: Write, members: readonly Member[]): boolean {
    if (this.live[place]) return true;
    const { index } = (
      members.find(({ outputs }) => outputs.some((output) => output.place === place)) as Member
    ).entry;
    return this.entries.some(
      (entry) =>
        entry.index > index &&
        entry.uses.some((use, i) => i >= entry.routine.outputs && use.place === place) &&
        !members.some((member) => member.entry === entry),
    );
  }
}

/** Whether the group's threads write each element of the output, and no two the same. */
function isWrittenOnce({ member, index, access }: Write, { shape, dims }: Group): boolean {
  const perRow = dims && !movesAlong(access, dims);
  const writers = shape.map((size, dim) => (perRow && dims.includes(dim) ? 1 : size));
  const count = product(member.entry.routine.layouts[index].shape);
  if (product(writers) !== count) return false;
  let span = 1;
  const moving = writers.map((size, dim) => [access.strides[dim], size]).filter(([, size]) => size > 1);
  for (const [stride, size] of moving.sort(([a], [b]) => a - b)) {
    if (stride < span) return false;
    span += stride * (size - 1);
  }
  return true;
}

const reductionsIn = (member: Member): number => planOf(member)?.formula.reductions.length ?? 0;

const hasLongRows = ({ shape, dims }: Group): boolean =>
  dims !== null && product(pick(shape, dims)) > LONG_ROW;

/** A row that is split needs a binding for each of its totals. One of several passes needs one, to run in stages. */
function spareBindings({ members }: Group): number {
  const reductions = members.flatMap((member) => planOf(member)?.formula.reductions ?? []);
  return reductions.some((term) => passesBefore(term) > 1) ? 1 : reductions.length;
}

/**
 * A thread may overwrite what it alone has read. A reduction goes along its row more than once and with many
 * threads, so it may only update what the one thread that finishes the row needs.
 */
function isSafeToOverwrite(
  { access }: Write,
  loads: readonly Access[],
  { members, dims, stores }: Group,
): boolean {
  const old = loads.filter(({ place }) => place === access.place);
  if (!old.every((load) => isSame(load, access))) return false;
  if (!dims || old.length === 0) return true;
  const reducing = members.slice(0, members.findLastIndex(reductionsIn) + 1);
  return (
    !stores.some((store) => movesAlong(store.access, dims)) &&
    !reducing.some(({ inputs }) => meet(inputs, old))
  );
}

function isSmall({ members, shape }: Group, tensors: number): boolean {
  const given = members.flatMap(({ inputs }) => inputs.filter(({ place }) => place === NOWHERE));
  const positions = given.filter(({ kind }) => kind === "position").length;
  return (
    operationsIn(members) <= MOST.operations &&
    members.reduce((count, member) => count + reductionsIn(member), 0) <= MOST.reductions &&
    given.length <= MOST.scalars &&
    (tensors + positions) * (shape.length + 1) <= MOST.strides
  );
}

/** Whether a long row could still be split, as it could be before. Only totals cross from one part to another. */
function canBeShared(group: Group): boolean {
  const { members, dims, stores } = group;
  if (!dims || !hasLongRows(group)) return true;
  const reducing = members.filter(reductionsIn);
  const at = members.indexOf(reducing[0]);
  const others = members.filter((member) => member !== reducing[0]);
  return (
    reducing.length === 1 &&
    !others.some(({ inputs }) => inputs.some(({ kind }) => kind === "position")) &&
    !stores.some(({ member, access }) => members.indexOf(member) > at && movesAlong(access, dims))
  );
}
