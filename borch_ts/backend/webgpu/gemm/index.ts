/** Plans a matrix product's dispatches, and remembers the plan for the next one of its shape. */

import { DTYPES } from "../../../dtype";
import type { Routine } from "../../../schedule/kernel";
import type { Shape } from "../../../shape";
import { Memo } from "../../memo";
import type { Strided } from "../../storage";
import type { Spec } from "../declarations";
import { activeGpu } from "../device/gpu";
import { prepare, relaunch } from "../launch";
import { Program, type Run } from "../program";
import { needsStages, stagedRun } from "../stages";
import { bucketOf, tunedRun } from "../tuner";
import { declareVariants, type Variant } from "../variants";
import { OPERATIONS_PER_STEP } from "../weight";
import type { Addressing } from "./addressing";
import { METHODS, methodsFor, splitOf } from "./choice";
import { BARRIER_FREE, STARTER } from "./direct";
import { BUNCH, type Method, type Sizes, type Split } from "./frame";

export type { Addressing, Side } from "./addressing";

export interface Gemm {
  name: string;
  /** Tells apart what the WGSL of `describe` depends on. */
  variant: string;
  sizes: Sizes;
  integers: Record<string, number | Shape>;
  /** What a run of this way of addressing counts as. */
  countsAs(style: Style): Variant;
  describe(): Addressing;
}

export const STYLES = ["barrier-free", "tiled"] as const;
type Style = (typeof STYLES)[number];

/** How many of the methods that look quickest are timed. */
const CONTENDERS = 4;

const namesOf = (methods: Method[]): string[] => methods.map(({ name }) => name);
const dealing = declareVariants("product", namesOf([BARRIER_FREE, ...METHODS]), ["whole", "split"]);
const staging = declareVariants("product/staged", STYLES);

/** The dispatches of `method`: one that multiplies, and those that sum its parts. */
function passesOf(kernel: Spec, addressing: Addressing, split: Split, method: Method): Spec[] {
  const { m, n, batches, splits, chunk } = split;
  const { groups, operations, integers } = method.deal(split);
  const held = method.sumsBunches ? BUNCH : 1;
  const steps = [1, BUNCH].filter((step) => step >= held && step < splits);
  const pass = (part_step: number): Spec => ({
    ...kernel,
    variant: `${kernel.variant}/${method.name}`,
    source: () => kernel.source() + method.source(addressing, null),
    vectors: [...(kernel.vectors ?? []), ...method.vectors(addressing)],
    integers: { ...kernel.integers, ...integers, part_step, is_last: +(part_step === (steps.at(-1) ?? 0)) },
  });
  const sums = steps.map((step) => {
    const threads = Math.ceil(splits / step / BUNCH) * batches * m * Math.ceil(n / 4);
    const work = (splits / step) * batches * m * n;
    return { ...pass(step), groups: Math.ceil(threads / method.threads), work, turns: 1 };
  });
  return [
    { ...pass(0), groups, work: kernel.work + operations / OPERATIONS_PER_STEP, turns: chunk },
    ...sums,
  ];
}

/** For a split too long for one dispatch. */
function runInStages(kernel: Spec, addressing: Addressing, split: Split, style: Style): Run {
  const method = methodsFor(split, addressing).find(({ sumsBunches }) => !sumsBunches) as Method;
  const [first, ...sums] = passesOf(kernel, addressing, split, method);
  const runs = [
    stagedRun({
      ...first,
      source: (carry) => method.source(addressing, carry),
      threads: first.groups * method.threads,
      loops: 1,
    }),
    ...sums.map((sum) => new Program(sum).run),
  ];
  return (...operands) => {
    staging(style).runs++;
    for (const run of runs) run(...operands);
  };
}

function runTuned(kernel: Spec, addressing: Addressing, split: Split, gemm: Gemm): Run {
  const methods = methodsFor(split, addressing);
  const { m, n, k, batches, splits } = split;
  return tunedRun({
    kind: `${gemm.name}${gemm.variant} ${bucketOf(m, n, k, batches, splits)}`,
    names: namesOf(methods),
    contenders: CONTENDERS,
    starter: methods.includes(STARTER) ? STARTER.name : undefined,
    candidate: (index) => ({
      passes: passesOf(kernel, addressing, split, methods[index]),
      variant: dealing(methods[index].name, splits > 1 ? "split" : "whole"),
    }),
  });
}

function plan(gemm: Gemm, inputs: Record<string, Strided>, out: Strided): Routine {
  const { name, variant, sizes, integers } = gemm;
  const [addressing, split] = [gemm.describe(), splitOf(sizes)];
  const style = activeGpu().avoidBarriers ? "barrier-free" : "tiled";
  const [counted, isStaged] = [gemm.countsAs(style), needsStages(split.chunk)];
  const partsBytes = split.splits > 1 ? 4 * split.splits * split.batches * split.m * split.n : 0;
  const runner = (finished: Spec): Run => {
    const kernel: Spec = { ...finished, outputs: { parts: { dtype: "float32" }, ...finished.outputs } };
    const run = isStaged
      ? runInStages(kernel, addressing, split, style)
      : runTuned(kernel, addressing, split, gemm);
    return (buffers, offsets, scalars, fault) => {
      const { pool } = activeGpu();
      const parts = pool.acquire(partsBytes);
      counted.runs++;
      run([parts, ...buffers], [0, ...offsets], scalars, fault);
      pool.release(parts);
    };
  };
  // The runner adds the entry point and the grid of the method that it chooses.
  const unfinished = { source: () => "", groups: 1, work: 0, turns: 0 };
  return prepare({
    ...unfinished,
    name,
    variant,
    inputs,
    outputs: { out },
    integers: { ...split, ...integers },
    takesEpilogue: !isStaged && !addressing.repeatsColumns,
    runner,
  });
}

const plans = new Memo<Routine>(4096);

/**
 * `out` is contiguous, and wholly written. `settings` lists all that `define` depends on besides the
 * operands' shapes, strides and dtypes.
 */
export function runGemm(
  inputs: Record<string, Strided>,
  out: Strided,
  settings: Shape,
  define: () => Gemm,
): void {
  plans.begin(DTYPES[out.dtype].code.charCodeAt(0)).addList(settings).addList(out.shape);
  for (const name in inputs) {
    const { dtype, shape, strides } = inputs[name];
    plans.add(DTYPES[dtype].code.charCodeAt(0)).addList(shape).addList(strides);
  }
  relaunch(plans.find() ?? plans.keep(plan(define(), inputs, out)), [out, ...Object.values(inputs)]);
}
