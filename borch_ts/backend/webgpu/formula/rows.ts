/** The shader of a formula with reductions. `lanes` threads share a row, and join their totals after each pass. */

import { range } from "../../../shape";
import type { Plan } from "../../formula/call";
import { type Accumulator, render } from "../../formula/render";
import { main } from "../declarations";
import type { Carry } from "../stages";
import { tuning } from "../tuning";
import { WGSL_TYPES } from "../wgsl/accessors";
import { locate } from "../wgsl/indexing";
import { nameOf, SlotDialect, THREADS } from "./slots";

/** How the threads of a row meet. With `none` each has a row to itself. */
export type Meeting = "none" | "memory" | "subgroups";

export class RowShader extends SlotDialect {
  /** How many loops over the row have been written, and how many of those reduce. */
  loops = 0;
  private passes = 0;
  private readonly shared: string[] = [];

  constructor(
    plan: Plan,
    private readonly meeting: Meeting,
    private readonly carry: Carry | null = null,
  ) {
    super(plan);
  }

  source(): string {
    const body = `let rows_per_group = ${THREADS} / p.lanes;
      let lane = (local / p.lane_step) % p.lanes;
      let split = group % p.splits;
      let row = group / p.splits * rows_per_group + select(local % rows_per_group, local / p.lanes, p.lane_step == 1);
      let live = row < p.rows;
      let end = select(0, min(p.inner, (split + 1) * p.chunk), live);
      ${locate("row", this.plan.rows, "min(row, p.rows - 1)", range(this.placed.length))}
      ${render(this, this)}`;
    return `${this.shared.join("\n")}${main(THREADS, body, this.meeting === "subgroups")}`;
  }

  failUnless(condition: string, value: string): string {
    const known = this.carry ? `(p.stage_loop >= ${this.passes} || p.stage_is_last != 0) && ` : "";
    return `if (live && ${known}!${condition}) { fail(${value}); }`;
  }

  reduce(accumulators: Accumulator[], body: string[]): string {
    const each = (line: (accumulator: Accumulator) => string): string => accumulators.map(line).join("\n");
    const steps = [...body, each(({ name, element, combine }) => `${name} = ${combine(name, element)};`)];
    const loop = this.eachElement(steps, this.meeting === "none" ? 1 : tuning.unrolled);
    const alone = `${each(({ name, start }) => `var ${name} = ${start};`)}\n${this.resumed(accumulators, loop)}`;
    this.passes++;
    if (this.meeting === "none") return alone;
    this.shared.push(
      each(({ name, lane }) => `var<workgroup> ${name}s: array<${WGSL_TYPES[lane]}, ${THREADS}>;`),
    );
    // Both ways halve the lanes in the same order, so they give the same bits.
    const near = this.meeting === "subgroups" ? "i32(subgroup_size)" : "1";
    const shuffles = `for (; reach > 0; reach /= 2) {
      ${each(({ name, combine }) => `{ let other = subgroupShuffleXor(${name}, u32(reach * p.lane_step)); ${name} = ${combine(name, "other")}; }`)}
    }`;
    return `${alone}
      {
        var reach = p.lanes / 2;
        if (reach * p.lane_step >= ${near}) {
          ${each(({ name }) => `${name}s[local] = ${name};`)}
          workgroupBarrier();
          for (; reach * p.lane_step >= ${near}; reach /= 2) {
            if (lane < reach) {
              let partner = local + reach * p.lane_step;
              ${each(({ name, combine }) => `${name}s[local] = ${combine(`${name}s[local]`, `${name}s[partner]`)};`)}
            }
            workgroupBarrier();
          }
          ${each(({ name }) => `${name} = ${name}s[local - (lane & -max(2 * reach, 1)) * p.lane_step];`)}
        }
        ${this.meeting === "subgroups" ? shuffles : ""}
      }`;
  }

  /** Each thread keeps its own totals, so a later stage joins them again as one dispatch would have. */
  private resumed(accumulators: Accumulator[], loop: string): string {
    const { carry, passes } = this;
    if (!carry) return loop;
    const kept = accumulators.map(({ name, lane }) => carry.keep(name, lane));
    return `if (live && (p.stage_loop > ${passes} || (p.stage_loop == ${passes} && p.stage_start > 0))) {
        ${kept.map(({ restore }) => restore).join("\n")}
      }
      ${loop}
      if (live && p.stage_loop == ${passes}) { ${kept.map(({ save }) => save).join("\n")} }`;
  }

  /** With `unrolled`, several loads are under way at once, which hides their latency. */
  eachElement(body: string[], unrolled = 1): string {
    const moving = range(this.placed.length).filter((i) => this.plan.varies[this.placed[i]]);
    const step = `{\n${locate("inner", this.plan.inner, "at", moving)}\n${body.join("\n")}\n}\nat += p.lanes;\n`;
    // The browser parses shaders one after another, so the unrolling is left to the driver.
    const bulk = `while (at + ${unrolled - 1} * p.lanes < stop) { for (var turn = 0; turn < ${unrolled}; turn++) {\n${step}} }`;
    const number = this.loops++;
    const bounds = this.carry
      ? `var at = split * p.chunk + p.stage_start * p.lanes + lane;
        let stop = select(0, min(end, split * p.chunk + p.stage_end * p.lanes), p.stage_loop == ${number});`
      : "var at = split * p.chunk + lane; let stop = end;";
    return `{\n${bounds}\n${unrolled > 1 ? bulk : ""}\nwhile (at < stop) {\n${step}}\n}`;
  }

  oncePerRow(body: string[]): string {
    return `if (live && lane == 0${this.carry ? " && p.stage_is_last != 0" : ""}) {\n${body.join("\n")}\n}`;
  }

  protected cursor(slot: number): string {
    const i = this.placed.indexOf(slot);
    return this.plan.varies[slot] ? `row${i} + inner${i}` : `row${i}`;
  }

  /** The parts of a split row store their totals side by side. */
  protected override put(slot: number, code: string): string {
    return `set_${nameOf(slot)}(${this.cursor(slot)}${this.plan.varies[slot] ? "" : " + split"}, ${code});`;
  }
}
