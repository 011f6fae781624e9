/** Plans each pass of attention once for its operands' layouts, and runs it. */

import { DTYPES } from "../../../dtype";
import type { Routine } from "../../../schedule/kernel";
import { range } from "../../../shape";
import { strideAlong } from "../../axes";
import type { Attention } from "../../kernels/attention";
import { Memo } from "../../memo";
import { repeatable, unprepared } from "../../repeatable";
import type { Strided } from "../../storage";
import { activeGpu } from "../device/gpu";
import { type Launch, prepare, relaunch } from "../launch";
import { Program } from "../program";
import { tuning } from "../tuning";
import { declareVariants, type Variant } from "../variants";
import { OPERATIONS_PER_STEP } from "../weight";
import { barrierFree } from "./barrierFree";
import { decoding } from "./decoding";
import { type Matrix, type Pass, READ, type Scheme, sharedFunctions, type Traits, WRITTEN } from "./terms";
import { tiled } from "./tiled";
import { chooseTile } from "./tiles";

/** A thread keeps its part of a row in registers. */
export const LARGEST_HEAD = 256;
/** Two for the batch, then heads, rows and features. */
export const MOST_DIMENSIONS = 5;

const PASSES = ["output", "queries", "keys"] as const;
const STAGING = ["whole", "staged"] as const;
const variantOf = declareVariants("attention", PASSES, ["barrier-free", "tiled"], STAGING);
const decodingVariant = declareVariants("attention/decoding", STAGING);
const movingVariant = declareVariants("attention", ["fours", "single"]);

const SCALARS = [
  { name: "scale", lane: "f32" },
  { name: "keep", lane: "f32" },
  { name: "boost", lane: "f32" },
  { name: "seed", lane: "i32" },
] as const;

type Named = Record<string, Strided>;

interface Plan {
  /** Each visits a part of the other side's rows. */
  stages: Routine[];
  variants: Variant[];
}

const sizeAt = ({ shape }: Strided, dim: number): number => shape.at(dim) ?? 1;
const stepsOf = (tensor: Strided): number[] =>
  range(MOST_DIMENSIONS).map((dim) => strideAlong(tensor, dim, MOST_DIMENSIONS));

const isAligned = (tensor: Strided): boolean =>
  tensor.offset % 4 === 0 &&
  sizeAt(tensor, -1) % 4 === 0 &&
  stepsOf(tensor).every((step, dim) => (dim === MOST_DIMENSIONS - 1 ? step === 1 : step % 4 === 0));

/** How many products of the size of the scores a pass computes along the keys' features, and along the values'. */
const PRODUCTS: Record<Pass, [number, number]> = { output: [1, 1], queries: [2, 1], keys: [2, 2] };

function stagesOf(
  traits: Traits,
  scheme: Scheme,
  outputs: Named,
  inputs: Named,
  isCausal: boolean,
): Launch[] {
  const { pass, keySize, valueSize, mask, aligned } = traits;
  const { q, k } = inputs;
  const [queries, keys, heads, minor] = [sizeAt(q, -2), sizeAt(k, -2), sizeAt(q, -3), sizeAt(q, -4)];
  const sharing = heads / sizeAt(k, -3);
  const [owned, visited, members] = pass === "keys" ? [keys, queries, sharing] : [queries, keys, 1];
  const layers = (sizeAt(q, -5) * minor * heads) / members;
  const blocks = Math.ceil(owned / scheme.rows);
  const matrices: Matrix[] = [...WRITTEN[pass], ...READ[pass]];
  const steps = [...matrices, ...(mask ? ["mask"] : [])].map((name) => [
    `${name}_step`,
    stepsOf(outputs[name] ?? inputs[name]),
  ]);
  const sizes = { queries, keys, heads, minor, sharing, layers, blocks, ahead: isCausal ? 0 : keys };
  const stepsPerWeight =
    1 + (PRODUCTS[pass][0] * keySize + PRODUCTS[pass][1] * valueSize) / OPERATIONS_PER_STEP;
  const length = Math.max(1, Math.floor(tuning.longestLoop / scheme.turnsPerRow / members));
  return range(Math.ceil(visited / length)).map((stage) => {
    const [start, end] = [stage * length, Math.min(visited, (stage + 1) * length)];
    const visits = (end - start) * members;
    return {
      name: pass === "output" ? "attention" : `attention_${pass}_backward`,
      variant: `/${Object.values(traits)}/${scheme.name}`,
      source: () => sharedFunctions(traits) + scheme.source(),
      outputs,
      inputs,
      vectors: [...(aligned ? matrices : []), ...(pass === "output" ? [] : ["summary"])],
      integers: { ...sizes, start, end, ...Object.fromEntries(steps) },
      scalars: SCALARS,
      groups: blocks * layers,
      work: blocks * layers * scheme.rows * visits * stepsPerWeight,
      turns: visits * scheme.turnsPerRow,
    };
  });
}

function plan(pass: Pass, attention: Attention, results: Strided[], given: Strided[], trains: boolean): Plan {
  const { query: q, key: k, value: v, mask, isCausal, drop } = attention;
  const outputs: Named = Object.fromEntries(
    results.map((result, i) => [WRITTEN[pass][i] ?? "totals", result]),
  );
  const inputs: Named = {
    q,
    k,
    v,
    ...(given[0] && { grad: given[0], summary: given[1] }),
    ...(mask && { mask }),
  };
  const traits: Traits = {
    pass,
    keySize: sizeAt(k, -1),
    valueSize: sizeAt(v, -1),
    mask: mask && (mask.dtype === "bool" ? "boolean" : "additive"),
    drops: drop !== null,
    aligned: [...WRITTEN[pass], ...READ[pass]].every((name) => isAligned(outputs[name] ?? inputs[name])),
  };
  const { avoidBarriers } = activeGpu();
  const schemes = [avoidBarriers ? barrierFree(traits) : tiled(traits, chooseTile(traits))];
  if (!trains && !avoidBarriers) schemes.push(decoding(traits));
  const decodes = schemes.length > 1 && sizeAt(q, -2) <= tuning.fewQueries;
  const [stages, spare] = (decodes ? schemes.reverse() : schemes).map((scheme) =>
    stagesOf(traits, scheme, outputs, inputs, isCausal),
  );
  // A model that writes text meets both schemes, and should not stall when the number of its queries changes.
  if (spare) new Program(spare[0]).pipeline();
  const staging = stages.length > 1 ? "staged" : "whole";
  const style = avoidBarriers ? "barrier-free" : "tiled";
  const variants = [
    decodes ? decodingVariant(staging) : variantOf(pass, style, staging),
    movingVariant(traits.aligned ? "fours" : "single"),
  ];
  return { stages: stages.map(prepare), variants };
}

const plans = new Memo<Plan>(4096);

/** `given` is nothing for the output, and otherwise its gradient and the summary. */
interface Seeded {
  stages: readonly Routine[];
  tensors: Strided[];
  scalars: number[];
  seed: Strided;
}

function launchSeeded({ stages, tensors, scalars, seed }: Seeded): void {
  const all = [...scalars, seed.storage.host()[seed.offset]];
  for (const stage of stages) relaunch(stage, tensors, all);
}

export function runAttention(
  pass: Pass,
  attention: Attention,
  results: Strided[],
  given: Strided[],
  trains: boolean,
): void {
  const { query, key, value, mask, isCausal, scale, drop } = attention;
  const tensors = [...results, query, key, value, ...given];
  if (mask) tensors.push(mask);
  plans
    .begin(PASSES.indexOf(pass))
    .add(+isCausal)
    .add(+trains)
    .add(drop ? 1 : 0);
  for (const { dtype, shape, strides, offset } of tensors)
    plans
      .add(DTYPES[dtype].code.charCodeAt(0))
      .addList(shape)
      .addList(strides)
      .add(offset % 4);
  const { stages, variants } = plans.find() ?? plans.keep(plan(pass, attention, results, given, trains));
  if (drop)
    repeatable(
      { stages, tensors, seed: drop.seed, scalars: [scale, drop.keep, drop.scale] },
      unprepared,
      launchSeeded,
    );
  else for (const stage of stages) relaunch(stage, tensors, [scale, 1, 1, 0]);
  for (const variant of variants) variant.runs++;
}
