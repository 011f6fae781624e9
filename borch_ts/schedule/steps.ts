/** Turns a window of kernels into the dispatches that do its work. It sees structure only, so its answer can be kept. */

import { formulaRun } from "../backend/webgpu/formula/lower";
import { epilogueRun } from "../backend/webgpu/formula/map";
import type { Run } from "../backend/webgpu/program";
import { compose } from "./compose";
import { fuse } from "./fusion";
import type { Group } from "./group";
import type { Routine } from "./kernel";

/** An operand: its storage's place in the window, and its offset from that storage's origin. */
export interface Use {
  readonly place: number;
  readonly offset: number;
}

/** A kernel in a window. Its `uses` are in the order of the routine's layouts. */
export interface Entry {
  readonly index: number;
  readonly routine: Routine;
  readonly uses: readonly Use[];
}

/** Where a step finds one of its scalars, and what it adds to it. */
export interface ScalarSource {
  readonly kernel: number;
  readonly index: number;
  readonly shift: number;
}

export interface Step {
  readonly run: Run;
  readonly uses: readonly Use[];
  readonly scalars: readonly ScalarSource[];
  /** The first of its kernels. */
  readonly first: number;
  /** The places that no later step uses. */
  finished: readonly number[];
}

/** Leaves out the kernels whose outputs nobody can read. */
function withoutUnread(entries: readonly Entry[], live: readonly boolean[]): Entry[] {
  const wanted = live.slice();
  const kept: Entry[] = [];
  for (const entry of entries.toReversed()) {
    const { uses, routine } = entry;
    if (!uses.some(({ place }, i) => i < routine.outputs && wanted[place])) continue;
    for (const { place } of uses.slice(routine.outputs)) wanted[place] = true;
    kept.unshift(entry);
  }
  return kept;
}

function scalarsOf({ index: kernel, routine: { form } }: Entry): ScalarSource[] {
  const count =
    form.kind === "formula"
      ? form.plan.slots.filter(({ kind }) => kind !== "tensor").length
      : form.kind === "product"
        ? (form.spec.scalars?.length ?? 0)
        : 0;
  return Array.from({ length: count }, (_, index) => ({ kernel, index, shift: 0 }));
}

function stepOf(group: Group): Step {
  const { entry } = group.members[0];
  const alone = { first: entry.index, finished: [] };
  if (group.members.length === 1)
    return { ...alone, run: entry.routine.run, uses: entry.uses, scalars: scalarsOf(entry) };
  const { plan, outputs, inputs, scalars } = compose(group);
  const { form } = entry.routine;
  if (form.kind !== "product")
    return { ...alone, run: formulaRun(plan), uses: [...outputs, ...inputs], scalars };
  return {
    ...alone,
    run: epilogueRun(form.spec, plan),
    uses: [...outputs, ...inputs, ...entry.uses.slice(1)],
    scalars: [...scalars, ...scalarsOf(entry)],
  };
}

/** `live` says of each place whether anyone still holds its storage. */
export function scheduleOf(entries: readonly Entry[], live: readonly boolean[]): Step[] {
  const steps = fuse(withoutUnread(entries, live), live).map(stepOf);
  const seen = new Set<number>();
  for (const step of steps.toReversed())
    step.finished = step.uses
      .map(({ place }) => place)
      .filter((place) => !seen.has(place) && seen.add(place));
  return steps;
}
