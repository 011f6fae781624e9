/** Plans each pass of attention once for its operands' layouts, and runs it. */

import { DTYPES } from "../../../dtype";
import type { Routine } from "../../../schedule/kernel";
import { range, type Shape } from "../../../shape";
import type { Attention } from "../../kernels/attention";
import { Memo } from "../../memo";
import { repeatable, unprepared } from "../../repeatable";
import type { Strided } from "../../storage";
import { activeGpu } from "../device/gpu";
import { compileAhead, type Launch, prepare, relaunch } from "../launch";
import { tuning } from "../tuning";
import { declareVariants, type Variant } from "../variants";
import { OPERATIONS_PER_STEP } from "../weight";
import { barrierFree } from "./barrierFree";
import { decoding } from "./decoding";
import { isAligned, sizeAt, stepsOf } from "./layouts";
import { shapeOfParts, sumParts } from "./parts";
import { type Matrix, type Pass, READ, type Scheme, sharedFunctions, type Traits, WRITTEN } from "./terms";
import { tiled } from "./tiled";
import { chooseTile } from "./tiles";

/** A thread keeps its part of a row in registers. */
export const LARGEST_HEAD = 256;

const PASSES = ["output", "queries", "keys"] as const;
const STAGING = ["whole", "staged"] as const;
const variantOf = declareVariants("attention", ["output", "keys"], ["barrier-free", "tiled"], STAGING);
const queriesVariant = declareVariants("attention/queries/barrier-free", STAGING);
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
  /** Kernels that are likely to follow. They compile behind the first run's own. */
  likely: Launch[];
}

/** How many products of the size of the scores a pass computes along the keys' features, and along the values'. */
const PRODUCTS: Record<Pass, [number, number]> = { output: [1, 1], queries: [2, 1], keys: [3, 2] };

const spans = ([start, end]: Shape, most: number): Shape[] =>
  range(Math.ceil((end - start) / most)).map((i) => [
    start + i * most,
    Math.min(end, start + (i + 1) * most),
  ]);

function stagesOf(
  traits: Traits,
  scheme: Scheme,
  outputs: Named,
  inputs: Named,
  isCausal: boolean,
  visited: Shape,
): Launch[] {
  const { pass, keySize, valueSize, mask, aligned } = traits;
  const { q, k } = inputs;
  const [queries, keys, heads, minor] = [sizeAt(q, -2), sizeAt(k, -2), sizeAt(q, -3), sizeAt(q, -4)];
  const sharing = heads / sizeAt(k, -3);
  const [owned, members] = pass === "keys" ? [keys, sharing] : [queries, 1];
  const layers = (sizeAt(q, -5) * minor * heads) / members;
  const blocks = Math.ceil(owned / scheme.rows);
  const matrices: Matrix[] = [...WRITTEN[pass], ...READ[pass]];
  const steps = [...matrices, ...(mask ? ["mask"] : [])].map((name) => [
    `${name}_step`,
    stepsOf(outputs[name] ?? inputs[name]),
  ]);
  const sizes = { queries, keys, heads, minor, sharing, layers, ahead: isCausal ? 0 : keys };
  const stepsPerWeight =
    1 + (PRODUCTS[pass][0] * keySize + PRODUCTS[pass][1] * valueSize) / OPERATIONS_PER_STEP;
  const length = Math.max(1, Math.floor(tuning.longestLoop / scheme.turnsPerRow / members));
  const hands = outputs.parts?.shape[0] ?? blocks;
  const deals = Math.ceil(blocks / hands);
  const dealing = spans([0, deals], Math.max(1, Math.floor(length / (visited[1] - visited[0]))));
  return dealing.flatMap(([firstDeal, endDeal]) =>
    spans(visited, length).map(([start, end]) => {
      const visits = (end - start) * members * (endDeal - firstDeal);
      const owners: Launch["integers"] = outputs.parts
        ? {
            hands,
            first_deal: firstDeal,
            end_deal: endDeal,
            origin: visited[0],
            window: outputs.parts.shape[2],
          }
        : { blocks };
      return {
        name: pass === "output" ? "attention" : `attention_${pass}_backward`,
        variant: `/${Object.values(traits)}/${scheme.name}`,
        source: () => sharedFunctions(traits) + scheme.source(),
        outputs,
        inputs,
        vectors: [
          ...(aligned ? matrices : []),
          ...(pass === "output" ? [] : ["summary"]),
          ...(outputs.parts ? ["parts"] : []),
        ],
        integers: { ...sizes, ...owners, start, end, ...Object.fromEntries(steps) },
        scalars: SCALARS,
        groups: hands * layers,
        work: hands * layers * scheme.rows * visits * stepsPerWeight,
        turns: visits * scheme.turnsPerRow,
      };
    }),
  );
}

const tiledFor = (traits: Traits): Scheme =>
  tiled(traits, chooseTile(traits.pass, Math.max(traits.keySize, traits.valueSize)));

/** The backward pass of this forward one, with its tensors standing for those that do not exist yet. */
function likelyBackward(forward: Traits, { q, k, v, mask }: Named, { out, totals }: Named): Launch {
  const traits: Traits = { ...forward, pass: "keys" };
  const inputs = { q, k, v, grad: out, summary: totals, ...(mask && { mask }) };
  const { storage, dtype, offset, strides } = totals;
  const parts = { storage, dtype, offset, strides, shape: [1, 1, 1, 1] };
  return stagesOf(traits, tiledFor(traits), { dk: out, dv: out, parts }, inputs, false, [0, 1])[0];
}

function plan(
  pass: Pass,
  attention: Attention,
  results: Strided[],
  given: Strided[],
  trains: boolean,
  visited: Shape,
): Plan {
  const { query: q, key: k, value: v, mask, isCausal, drop } = attention;
  const outputs: Named = Object.fromEntries(
    results.map((result, i) => [WRITTEN[pass][i] ?? (pass === "output" ? "totals" : "parts"), result]),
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
  const schemes = [avoidBarriers ? barrierFree(traits) : tiledFor(traits)];
  if (!trains && !avoidBarriers) schemes.push(decoding(traits));
  const decodes = schemes.length > 1 && sizeAt(q, -2) <= tuning.fewQueries;
  const [stages, spare] = (decodes ? schemes.reverse() : schemes).map((scheme) =>
    stagesOf(traits, scheme, outputs, inputs, isCausal, visited),
  );
  // A model that writes text meets both schemes, and should not stall when the number of its queries changes.
  const likely = spare ? [spare[0]] : [];
  // The backward pass has the slowest shader of all to compile, so that begins a forward pass early.
  if (trains && pass === "output" && !avoidBarriers) likely.push(likelyBackward(traits, inputs, outputs));
  const staging = stages.length > 1 ? "staged" : "whole";
  const style = avoidBarriers ? "barrier-free" : "tiled";
  const variants = [
    pass === "queries"
      ? queriesVariant(staging)
      : decodes
        ? decodingVariant(staging)
        : variantOf(pass, style, staging),
    movingVariant(traits.aligned ? "fours" : "single"),
  ];
  return { stages: stages.map(prepare), variants, likely };
}

const plans = new Memo<Plan>(4096);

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

/** `given` is nothing for the output, and otherwise its gradient and the summary. */
export function runAttention(
  pass: Pass,
  attention: Attention,
  results: Strided[],
  given: Strided[],
  trains: boolean,
  visited: Shape = [0, sizeAt(pass === "keys" ? attention.query : attention.key, -2)],
): void {
  const { query, key, value, mask, isCausal, scale, drop } = attention;
  const tensors = [...results, query, key, value, ...given];
  if (mask) tensors.push(mask);
  plans
    .begin(PASSES.indexOf(pass))
    .add(+isCausal)
    .add(+trains)
    .add(drop ? 1 : 0)
    .addList(visited);
  for (const { dtype, shape, strides, offset } of tensors)
    plans
      .add(DTYPES[dtype].code.charCodeAt(0))
      .addList(shape)
      .addList(strides)
      .add(offset % 4);
  const { stages, variants, likely } =
    plans.find() ?? plans.keep(plan(pass, attention, results, given, trains, visited));
  if (drop)
    repeatable(
      { stages, tensors, seed: drop.seed, scalars: [scale, drop.keep, drop.scale] },
      unprepared,
      launchSeeded,
    );
  else for (const stage of stages) relaunch(stage, tensors, [scale, 1, 1, 0]);
  for (const variant of variants) variant.runs++;
  // The summary lies in the storage of the parts, as `attendBackward` demands.
  for (const kernel of likely.splice(0)) compileAhead(kernel, { summary: "parts" });
}

/** The shape of the room that the backward pass needs for the parts of the queries' gradient. */
export function partsOf({ query, key, value }: Attention): Shape {
  if (activeGpu().avoidBarriers) return [0];
  const { down, rows } = chooseTile("keys", Math.max(sizeAt(key, -1), sizeAt(value, -1)));
  return shapeOfParts(query, key, down * rows);
}

/** Threads that share nothing cannot pool a part, so there the queries have a pass that computes the weights again. */
export function runBackward(
  attention: Attention,
  given: Strided[],
  parts: Strided,
  [dq, dk, dv]: Strided[],
): void {
  if (activeGpu().avoidBarriers) {
    runAttention("queries", attention, [dq], given, true);
    runAttention("keys", attention, [dk, dv], given, true);
    return;
  }
  for (const window of spans([0, sizeAt(dq, -2)], parts.shape[2])) {
    runAttention("keys", attention, [dk, dv, parts], given, true, window);
    sumParts(parts, dq, window);
  }
}
