/**
 * Runs a kernel whose threads loop too far for one dispatch as several, each over a part of the loop.
 *
 * The kernel takes the turns from `p.stage_start` to before `p.stage_end` of its loop number `p.stage_loop`,
 * and writes its results when `p.stage_is_last`. Between stages a thread's totals wait in `carry`, bit for
 * bit, so the arithmetic is that of one dispatch.
 */

import type { Lane } from "../../dtype";
import type { Spec } from "./declarations";
import { activeGpu } from "./device/gpu";
import { Program, type Run } from "./program";
import { tuning } from "./tuning";

export const needsStages = (turns: number): boolean => turns > tuning.longestLoop;

/** The variables that each thread takes from one stage to the next. */
export class Carry {
  /** For each thread. */
  words = 0;

  /** Statements that restore and save the variable `name`. */
  keep(name: string, lane: Lane): { restore: string; save: string } {
    const word = (): string => `${this.words++} * p.stage_threads + thread`;
    if (lane === "i64") {
      const [low, high] = [word(), word()];
      return {
        restore: `${name} = vec2u(u32(carry(${low})), u32(carry(${high})));`,
        save: `set_carry(${low}, i32(${name}.x)); set_carry(${high}, i32(${name}.y));`,
      };
    }
    const at = word();
    return {
      restore: `${name} = bitcast<${lane}>(carry(${at}));`,
      save: `set_carry(${at}, bitcast<i32>(${name}));`,
    };
  }

  /** Goes around a kernel's only loop. All but the last stage end here. */
  around(loop: string, variables: Record<string, Lane>): string {
    const kept = Object.entries(variables).map(([name, lane]) => this.keep(name, lane));
    return `if (p.stage_start > 0) { ${kept.map(({ restore }) => restore).join("\n")} }
      ${loop}
      if (p.stage_is_last == 0) { ${kept.map(({ save }) => save).join("\n")} return; }`;
  }
}

export interface Staged extends Omit<Spec, "source" | "turns"> {
  source(carry: Carry): string;
  threads: number;
  /** How many loops a thread runs, one after another, and how long each is. */
  loops: number;
  turns: number;
}

export function stagedRun(kernel: Staged): Run {
  const { threads, loops, turns } = kernel;
  const carried = new Carry();
  const source = kernel.source(carried);
  const stages: Program[] = [];
  for (let stage_loop = 0; stage_loop < loops; stage_loop++) {
    for (let stage_start = 0; stage_start < turns; stage_start += tuning.longestLoop) {
      const stage_end = Math.min(stage_start + tuning.longestLoop, turns);
      const stage_is_last = Number(stage_loop === loops - 1 && stage_end === turns);
      const stage = { stage_loop, stage_start, stage_end, stage_is_last, stage_threads: threads };
      stages.push(
        new Program({
          ...kernel,
          variant: `${kernel.variant ?? ""}/staged`,
          source: () => source,
          outputs: { carry: { dtype: "int32" }, ...kernel.outputs },
          integers: { ...kernel.integers, ...stage },
          work: (kernel.work * (stage_end - stage_start)) / (loops * turns),
          turns: stage_end - stage_start,
        }),
      );
    }
  }
  return (buffers, offsets, scalars, fault) => {
    const { pool } = activeGpu();
    const carry = pool.acquire(4 * threads * carried.words);
    for (const stage of stages) stage.run([carry, ...buffers], [0, ...offsets], scalars, fault);
    pool.release(carry);
  };
}
