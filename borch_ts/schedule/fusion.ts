/** Decides which kernels of a window run as one. */

import type { Plan } from "../backend/formula/call";
import { activeGpu } from "../backend/webgpu/device/gpu";
import { operationsOf } from "../backend/webgpu/weight";
import { isDense, pick, product, type Shape, sameShape } from "../shape";
import {
  type Access,
  type Group,
  groupOf,
  isSame,
  type Member,
  NOWHERE,
  reindexed,
  type Write,
} from "./group";
import type { Entry } from "./steps";

/** Bounds on one shader, for the time that it takes to compile and for the room that its parameters have. */
const MOST = { operations: 768, scalars: 40, strides: 120 };
/** A product's threads each run their epilogue many times over, and a broadcast repeats what it is given. */
const MOST_REPEATED_OPERATIONS = { epilogue: 256, broadcast: 64 };
/** A row longer than this may have to be shared out among workgroups, which cannot wait for each other. */
const LONG_ROW = 4096;

const planOf = ({ entry }: Member): Plan | null =>
  entry.routine.form.kind === "formula" ? entry.routine.form.plan : null;

function operationsIn(members: readonly Member[]): number {
  let total = 0;
  for (const plan of members.map(planOf)) if (plan) total += operationsOf(plan.formula, plan.compute);
  return total;
}

const reads = ({ members }: Group): Access[] =>
  members.flatMap(({ inputs }) => inputs.filter(({ place }) => place !== NOWHERE));
const writes = ({ members }: Group): Access[] => members.flatMap(({ outputs }) => outputs);
const meet = (some: readonly Access[], others: readonly Access[]): boolean =>
  some.some(({ place }) => others.some((other) => other.place === place));

/** Whether it matters which of the two runs first. */
const areOrdered = (a: Group, b: Group): boolean =>
  meet(writes(a), [...reads(b), ...writes(b)]) || meet(reads(a), writes(b));

/** The elements that `access` reaches. */
const reach = ({ strides }: Access, shape: Shape): Shape =>
  shape.map((size, dim) => (strides[dim] ? size : 1));

const movesAlong = ({ strides }: Access, dims: Shape): boolean => dims.some((dim) => strides[dim] !== 0);

class Fusion {
  private readonly bindings = activeGpu().device.limits.maxStorageBuffersPerShaderStage;
  readonly groups: Group[] = [];

  constructor(
    private readonly entries: readonly Entry[],
    private readonly live: readonly boolean[],
  ) {}

  add(entry: Entry): void {
    const { groups } = this;
    let at = groups.push(groupOf(entry)) - 1;
    for (let earlier = at - 1; earlier >= 0; earlier--) {
      const joinedAt = planOf(groups[earlier].members[0]) ? this.join(earlier, at, this.merged) : -1;
      if (joinedAt < 0) continue;
      at = joinedAt;
      earlier = at;
    }
  }

  /** A window's only product is its first kernel. */
  attachEpilogue(): void {
    const [first] = this.groups;
    if (!first || planOf(first.members[0])) return;
    const reader = this.groups.findIndex((group) => meet(writes(first), reads(group)));
    if (reader > 0) this.join(0, reader, this.withEpilogue);
  }

  /** Replaces two groups by one, if either can move to the other. Returns where that is, or -1. */
  private join(early: number, late: number, combine: (first: Group, second: Group) => Group | null): number {
    const { groups } = this;
    const [first, second, between] = [groups[early], groups[late], groups.slice(early + 1, late)];
    if (!meet(writes(first), reads(second))) return -1;
    const sinks = !between.some((group) => areOrdered(first, group));
    if (!sinks && between.some((group) => areOrdered(group, second))) return -1;
    const joined = combine.call(this, first, second);
    if (!joined) return -1;
    groups.splice(early, late - early + 1, ...(sinks ? [...between, joined] : [joined, ...between]));
    return sinks ? late - 1 : early;
  }

  private merged(first: Group, second: Group): Group | null {
    if (first.shape.includes(0) || second.shape.includes(0)) return null;
    const written = writes(first).findLast((access) => meet([access], reads(second))) as Access;
    const read = reads(second).find(({ place }) => place === written.place) as Access;
    const dims = first.dims ?? second.dims;
    if (sameShape(first.shape, second.shape) && isSame(written, read)) {
      if (first.dims && second.dims && !sameShape(first.dims, second.dims)) return null;
      return this.checked([...first.members, ...second.members], first.shape, dims);
    }
    const isRepeated = product(reach(read, second.shape)) < product(second.shape);
    const isCheap = !isRepeated || operationsIn(first.members) <= MOST_REPEATED_OPERATIONS.broadcast;
    const producers = !first.dims && isCheap && reindexed(first, written, read, second.shape);
    const pulled = producers && this.checked([...producers, ...second.members], second.shape, dims);
    if (pulled || second.dims) return pulled || null;
    const consumers = reindexed(second, read, written, first.shape);
    return consumers && this.checked([...first.members, ...consumers], first.shape, dims);
  }

  private withEpilogue(first: Group, second: Group): Group | null {
    const [{ entry, inputs, outputs }] = first.members;
    const { shape } = second;
    const read = reads(second).find(({ place }) => place === outputs[0].place) as Access;
    const isWhole =
      read.offset === outputs[0].offset &&
      product(shape) === product(first.shape) &&
      isDense({ shape, strides: read.strides, offset: 0 });
    if (!isWhole || second.dims || meet(inputs, writes(second))) return null;
    if (operationsIn(second.members) > MOST_REPEATED_OPERATIONS.epilogue) return null;
    const source: Access = { ...read, kind: "product", place: NOWHERE, offset: 0 };
    return this.checked(
      [{ entry, inputs: [source], outputs: [read] }, ...second.members],
      shape,
      null,
      inputs.length + 1,
    );
  }

  /** The group of `members`, unless one thread could see what another writes, or the shader would be too large. */
  private checked(members: Member[], shape: Shape, dims: Shape | null, taken = 0): Group | null {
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
    const { index } = (members.find(({ outputs }) => meet(outputs, [{ place } as Access])) as Member).entry;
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

/** A long row needs bindings for the totals of its parts, or to carry them from stage to stage. */
const spareBindings = (group: Group): number =>
  hasLongRows(group) ? group.members.reduce((count, member) => count + reductionsIn(member), 0) : 0;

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

/** `live` says of each place whether anyone still holds its storage. */
export function fuse(entries: readonly Entry[], live: readonly boolean[]): Group[] {
  const fusion = new Fusion(entries, live);
  for (const entry of entries) fusion.add(entry);
  fusion.attachEpilogue();
  return fusion.groups;
}
