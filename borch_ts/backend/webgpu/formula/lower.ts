/** Chooses how a formula's elements are dealt out to threads. A few long rows are first split into many. */

import type { Plan } from "../../formula/call";
import { activeGpu, usesSubgroups } from "../device/gpu";
import { Program, type Run, withUnderstudy } from "../program";
import { type Carry, needsStages, stagedRun } from "../stages";
import { tuning } from "../tuning";
import { declareVariants } from "../variants";
import { weightOf } from "../weight";
import { canHalve, halvedRun } from "./halves";
import { mapRun } from "./map";
import { type Meeting, movingSlots, RowShader, RowShaderInFours, rowVectors } from "./rows";
import {
  hasOnlyWords,
  loopParameters,
  nameOf,
  operandsOf,
  outOfStep,
  placedSlots,
  stylesOf,
  THREADS,
} from "./slots";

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

const goesInFours = (plan: Plan): boolean =>
  tuning.rowsInFours && !activeGpu().avoidBarriers && plan.innerIsFast && hasOnlyWords(plan);

function rowsRun(plan: Plan, { lanes, splits, chunk }: Teams): Run {
  const { rows, inner, innerIsFast } = plan;
  const meeting: Meeting = activeGpu().avoidBarriers ? "none" : usesSubgroups() ? "subgroups" : "memory";
  const inFours = goesInFours(plan);
  const vectors = inFours ? rowVectors(plan) : [];
  const lengths = vectors.flatMap((slot) => [...rows.strides[slot], ...inner.strides[slot].slice(0, -1)]);
  const [placed, loops, turns] = [
    placedSlots(plan),
    loopsOf(plan),
    Math.ceil(chunk / lanes / (inFours ? 4 : 1)),
  ];
  const groups = Math.ceil((rows.count * lanes) / THREADS) * splits;
  const spec = {
    ...operandsOf(plan),
    name: "reduce",
    variant: `${plan.key}/${meeting}${inFours ? stylesOf(inner, movingSlots(plan), vectors) : ""}`,
    vectors: vectors.map(nameOf),
    source: (carry?: Carry) => new (inFours ? RowShaderInFours : RowShader)(plan, meeting, carry).source(),
    integers: {
      rows: rows.count,
      inner: inner.count,
      ...loopParameters("row", rows, placed),
      ...loopParameters("inner", inner, placed),
      out_of_step: outOfStep([...lengths, ...inner.sizes.slice(-1)]),
      lanes,
      lane_step: innerIsFast ? 1 : THREADS / lanes,
      splits,
      chunk,
    },
    groups,
    work: rows.count * Math.max(inner.count, 1) * loops * weightOf(plan),
  };
  const staged = needsStages(turns) && hasBindingToSpare(plan);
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

const powerOfTwoFrom = (count: number): number => 2 ** Math.ceil(Math.log2(Math.max(count, 1)));

function lanesFor(plan: Plan): number {
  const { rows, inner, innerIsFast } = plan;
  if (activeGpu().avoidBarriers) return 1;
  const wanted = powerOfTwoFrom(tuning.enoughThreads / rows.count);
  // Neighbouring threads should read neighbouring elements, whichever way those lie.
  const lanes = innerIsFast
    ? Math.max(wanted, 32)
    : Math.min(wanted, THREADS / Math.min(powerOfTwoFrom(rows.count), tuning.rowsAbreast));
  return Math.min(lanes, powerOfTwoFrom(inner.count / (goesInFours(plan) ? 4 : 2)), THREADS);
}

/** Within this factor of a threshold, a longer sequence or a shorter batch may well cross it. */
const NEAR = 4;

export function formulaRun(plan: Plan): Run {
  if (!plan.reduces) return mapRun(plan);
  const lanes = lanesFor(plan);
  const share = plan.inner.count / lanes;
  const splits = Math.ceil(
    Math.min((4 * tuning.enoughThreads) / (plan.rows.count * lanes), share / tuning.splitShare),
  );
  const whole = (): Run => rowsRun(plan, { lanes, splits: 1, chunk: plan.inner.count });
  if (share * NEAR <= tuning.longShare || splits <= 1 || !canHalve(plan)) return whole();
  const teams = { lanes, splits, chunk: Math.ceil(share / splits / 4) * 4 * lanes };
  const halved = (): Run => halvedRun(plan, splits, (first) => rowsRun(first, teams), formulaRun);
  if (share <= tuning.longShare) return withUnderstudy(whole(), halved);
  return share <= tuning.longShare * NEAR ** 2 ? withUnderstudy(halved(), whole) : halved();
}
