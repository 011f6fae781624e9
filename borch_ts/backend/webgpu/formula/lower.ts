/** Chooses how a formula's elements are dealt out to threads. A few long rows are first split into many. */

import { powerOfTwoFrom } from "../../../shape";
import type { Plan } from "../../formula/call";
import { activeGpu, usesSubgroups } from "../device/gpu";
import { Program, type Run, withUnderstudy } from "../program";
import { type Carry, needsStages, stagedRun } from "../stages";
import { tuning } from "../tuning";
import { declareVariants } from "../variants";
import { weightOf } from "../weight";
import { canHalve, halvedRun } from "./halves";
import { mapRun } from "./map";
import { type Meeting, RowShader } from "./rows";
import { loopParameters, operandsOf, placedSlots, THREADS } from "./slots";

interface Teams {
  lanes: number;
  /** Each split reduces `chunk` elements of the row, and stores its totals next to the others'. */
  splits: number;
  chunk: number;
}

const reducing = declareVariants(
  "reduce",
  ["barrier-free", "along-rows", "across-rows"],
  ["whole", "split", "staged"],
);
const joining = declareVariants("reduce", ["memory", "subgroups"]);

const loopCounts = new Map<string, number>();

/** How many times a thread goes along its row, which only writing the shader tells. */
function loopsOf(plan: Plan): number {
  let loops = loopCounts.get(plan.key);
  if (loops === undefined) {
    const shader = new RowShader(plan, "none");
    shader.source();
    loops = shader.loops;
    loopCounts.set(plan.key, loops);
  }
  return loops;
}

function hasBindingToSpare({ slots, formula }: Plan): boolean {
  const bindings =
    slots.filter(({ kind }) => kind === "tensor").length + (formula.values.has("check") ? 1 : 0);
  return bindings < activeGpu().device.limits.maxStorageBuffersPerShaderStage;
}

function rowsRun(plan: Plan, { lanes, splits, chunk }: Teams): Run {
  const { rows, inner, innerIsFast } = plan;
  const meeting: Meeting = activeGpu().avoidBarriers ? "none" : usesSubgroups() ? "subgroups" : "memory";
  const [placed, loops, turns] = [placedSlots(plan), loopsOf(plan), Math.ceil(chunk / lanes)];
  const groups = Math.ceil((rows.count * lanes) / THREADS) * splits;
  const spec = {
    ...operandsOf(plan),
    name: "reduce",
    variant: `${plan.key}/${meeting}`,
    source: (carry?: Carry) => new RowShader(plan, meeting, carry).source(),
    integers: {
      rows: rows.count,
      inner: inner.count,
      ...loopParameters("row", rows, placed),
      ...loopParameters("inner", inner, placed),
      lanes,
      lane_step: innerIsFast ? 1 : THREADS / lanes,
      splits,
      chunk,
    },
    groups,
    work: rows.count * Math.max(inner.count, 1) * loops * weightOf(plan),
  };
  const staged = loops > 0 && needsStages(turns) && hasBindingToSpare(plan);
  const style = meeting === "none" ? "barrier-free" : innerIsFast ? "along-rows" : "across-rows";
  const variants = [reducing(style, staged ? "staged" : splits > 1 ? "split" : "whole")];
  if (meeting !== "none") variants.push(joining(meeting));
  const run = staged
    ? stagedRun({ ...spec, threads: groups * THREADS, loops, turns })
    : new Program({ ...spec, turns: loops * turns }).run;
  return (buffers, offsets, scalars, fault) => {
    for (const variant of variants) variant.runs++;
    run(buffers, offsets, scalars, fault);
  };
}

/** The elements in a line of a GPU's cache. Fewer rows abreast leave each more threads. */
const WHOLE_LINE = 32;

function lanesFor({ rows, inner, innerIsFast }: Plan): number {
  if (activeGpu().avoidBarriers) return 1;
  const wanted = powerOfTwoFrom(tuning.enoughThreads / rows.count);
  // Neighbouring threads should read neighbouring elements, whichever way those lie.
  const isBulky = rows.count * inner.count >= tuning.bulkyFrom;
  const abreast = Math.min(powerOfTwoFrom(rows.count), isBulky ? WHOLE_LINE : WHOLE_LINE / 4);
  const lanes = innerIsFast ? Math.max(wanted, WHOLE_LINE) : Math.min(wanted, THREADS / abreast);
  return Math.min(lanes, powerOfTwoFrom(inner.count / 2), THREADS);
}

/** Within this factor of a threshold, a longer sequence or a shorter batch may well cross it. */
const NEAR = 4;

export function formulaRun(plan: Plan): Run {
  if (!plan.reduces) return mapRun(plan);
  const lanes = lanesFor(plan);
  const share = plan.inner.count / lanes;
  // Rows abreast make for few workgroups, so those are split sooner.
  const hurry = plan.innerIsFast || activeGpu().avoidBarriers ? 1 : 4;
  const [longShare, splitShare] = [tuning.longShare / hurry, tuning.splitShare / hurry];
  const splits = Math.ceil(
    Math.min((4 * tuning.enoughThreads) / (plan.rows.count * lanes), share / splitShare),
  );
  const whole = (): Run => rowsRun(plan, { lanes, splits: 1, chunk: plan.inner.count });
  // A software adapter would compile on the cores that run its kernels, for a length that may never come.
  const isFarBelow = share * (activeGpu().avoidBarriers ? 1 : NEAR) <= longShare;
  if (isFarBelow || splits <= 1 || !canHalve(plan)) return whole();
  const chunk = Math.ceil(share / splits) * lanes;
  const teams = { lanes, splits: Math.ceil(plan.inner.count / chunk), chunk };
  const halved = (): Run => halvedRun(plan, teams.splits, (first) => rowsRun(first, teams), formulaRun);
  if (share <= longShare) return withUnderstudy(whole(), halved);
  return share <= longShare * NEAR ** 2 ? withUnderstudy(halved(), whole) : halved();
}
