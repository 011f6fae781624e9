/** Decides which kernels of a window run as one. */

import { isDense, product, sameShape } from "../shape";
import {
  type Access,
  type Group,
  groupOf,
  isSame,
  meet,
  NOWHERE,
  operationsIn,
  planOf,
  reach,
  reads,
  reindexed,
  writes,
} from "./group";
import { Judge } from "./judge";
import type { Entry } from "./steps";

/** A product's threads each run their epilogue many times over, and a broadcast repeats what it is given. */
const MOST_REPEATED_OPERATIONS = { epilogue: 256, broadcast: 64 };
/** Whether it matters which of the two runs first. */
const areOrdered = (a: Group, b: Group): boolean =>
  meet(writes(a), [...reads(b), ...writes(b)]) || meet(reads(a), writes(b));

class Fusion {
  readonly groups: Group[] = [];

  constructor(private readonly judge: Judge) {}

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
      return this.judge.group([...first.members, ...second.members], first.shape, dims);
    }
    const isRepeated = product(reach(read, second.shape)) < product(second.shape);
    const isCheap = !isRepeated || operationsIn(first.members) <= MOST_REPEATED_OPERATIONS.broadcast;
    const producers = !first.dims && isCheap && reindexed(first, written, read, second.shape);
    const pulled = producers && this.judge.group([...producers, ...second.members], second.shape, dims);
    if (pulled || second.dims) return pulled || null;
    const consumers = reindexed(second, read, written, first.shape);
    return consumers && this.judge.group([...first.members, ...consumers], first.shape, dims);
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
    return this.judge.group(
      [{ entry, inputs: [source], outputs: [read] }, ...second.members],
      shape,
      null,
      inputs.length + 1,
    );
  }
}

/** `live` says of each place whether anyone still holds its storage. */
export function fuse(entries: readonly Entry[], live: readonly boolean[]): Group[] {
  const fusion = new Fusion(new Judge(entries, live));
  for (const entry of entries) fusion.add(entry);
  fusion.attachEpilogue();
  return fusion.groups;
}
