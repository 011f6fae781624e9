/**
 * Runs a formula on the GPU. Without reductions a thread takes one element. With them, `lanes`
 * threads share a row and meet in workgroup memory; a few long rows are first split into many.
 */

import { DTYPES, isScalar, type Lane } from "../../dtype";
import { collapse, contiguousStrides, product, range } from "../../shape";
import { scalarIn } from "../cpu/formula";
import { type Fault, FormulaCall, isStrided, type Plan, Position, type Request } from "../formula/call";
import { type Formula, formulaOf, inputTerm, type Term } from "../formula/parse";
import { type Accumulator, type Dialect, passesBefore, render, type Typed } from "../formula/render";
import { Storage, type Strided } from "../storage";
import { activeGpu } from "./device/gpu";
import { launch, main, type Prepared, relaunch, WGSL_TYPES } from "./launch";
import { type Carry, launchInStages, needsStages } from "./stages";
import { tuning } from "./tuning";
import { declareVariants } from "./variants";
import { weightOf } from "./weight";
import * as wgsl from "./wgsl/dialect";
import { locate } from "./wgsl/indexing";

const THREADS = 256;
const SLOT_NAMES = range(64).map((slot) => `slot${slot}`);

/** How the elements of each row are dealt out. */
interface Teams {
  lanes: number;
  /** Each split reduces `chunk` elements of the row, and stores its totals next to the others'. */
  splits: number;
  chunk: number;
}

class Shader implements Dialect {
  readonly number = wgsl.number;
  readonly convert = wgsl.convert;
  readonly apply = wgsl.apply;
  readonly select = wgsl.select;
  /** How many loops over the row have been written, and how many of those reduce. */
  loops = 0;
  private passes = 0;
  private readonly shared: string[] = [];
  private readonly lane: Lane;
  private readonly placed: number[];

  constructor(
    private readonly call: FormulaCall,
    private readonly cooperative: boolean,
    private readonly carry: Carry | null = null,
  ) {
    this.lane = DTYPES[call.request.compute].lane;
    this.placed = range(call.slots.length).filter((slot) => !isScalar(call.slots[slot]));
  }

  source(): string {
    const body = `${locate("row", this.call.plan.rows, "min(row, p.rows - 1)", this.placed)}\n${render(this.call, this)}`;
    if (this.call.request.formula.reductions.length === 0) {
      return main(THREADS, `let row = thread;\nif (row >= p.rows) { return; }\nlet split = 0;\n${body}`);
    }
    return `${this.shared.join("\n")}${main(
      THREADS,
      `let rows_per_group = ${THREADS} / p.lanes;
      let lane = (local / p.lane_step) % p.lanes;
      let split = group % p.splits;
      let row = group / p.splits * rows_per_group + select(local % rows_per_group, local / p.lanes, p.lane_step == 1);
      let live = row < p.rows;
      let end = select(0, min(p.inner, (split + 1) * p.chunk), live);
      ${body}`,
    )}`;
  }

  define(name: string, code: string): string {
    return `let ${name} = ${code};`;
  }

  load(slot: number): Typed {
    const operand = this.call.slots[slot];
    const [name, kind] = [SLOT_NAMES[slot], this.lane];
    if (isScalar(operand)) {
      return { code: kind === "i64" ? `vec2u(u32(p.${name}0), u32(p.${name}1))` : `p.${name}`, kind };
    }
    if (operand instanceof Position) return { code: `(p.${name} + ${this.cursor(slot)})`, kind: "i32" };
    const code = `${name}(${this.cursor(slot)})`;
    if (operand.dtype === "bool") return { code: `(${code} != 0)`, kind: "bool" };
    return { code: this.convert({ code, kind: DTYPES[operand.dtype].lane }, kind), kind };
  }

  store(slot: number, value: Typed): string {
    const { dtype } = this.call.slots[slot] as Strided;
    const code =
      dtype === "bool" ? `i32(${this.convert(value, "bool")})` : this.convert(value, DTYPES[dtype].lane);
    return `set_${SLOT_NAMES[slot]}(${this.cursor(slot)} + split, ${code});`;
  }

  failUnless(condition: string, value: string): string {
    const live = this.call.request.formula.reductions.length === 0 ? "" : "live && ";
    const known = this.carry ? `(p.stage_loop >= ${this.passes} || p.stage_is_last != 0) && ` : "";
    return `if (${live}${known}!${condition}) { fail(${value}); }`;
  }

  reduce(accumulators: Accumulator[], body: string[]): string {
    const each = (line: (accumulator: Accumulator) => string): string => accumulators.map(line).join("\n");
    const steps = [...body, each(({ name, element, combine }) => `${name} = ${combine(name, element)};`)];
    const loop = this.eachElement(steps, this.cooperative ? tuning.unrolled : 1);
    const alone = `${each(({ name, start }) => `var ${name} = ${start};`)}\n${this.resumed(accumulators, loop)}`;
    this.passes++;
    if (!this.cooperative) return alone;
    this.shared.push(
      each(({ name, lane }) => `var<workgroup> ${name}s: array<${WGSL_TYPES[lane]}, ${THREADS}>;`),
    );
    return `${alone}
      ${each(({ name }) => `${name}s[local] = ${name};`)}
      workgroupBarrier();
      for (var reach = p.lanes / 2; reach > 0; reach /= 2) {
        if (lane < reach) {
          let partner = local + reach * p.lane_step;
          ${each(({ name, combine }) => `${name}s[local] = ${combine(`${name}s[local]`, `${name}s[partner]`)};`)}
        }
        workgroupBarrier();
      }
      ${each(({ name }) => `${name} = ${name}s[local - lane * p.lane_step];`)}`;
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
    const moving = this.placed.filter((slot) => this.call.plan.varies[slot]);
    const step = `{\n${locate("inner", this.call.plan.inner, "at", moving)}\n${body.join("\n")}\n}\nat += p.lanes;\n`;
    const bulk = `while (at + ${unrolled - 1} * p.lanes < stop) {\n${step.repeat(unrolled)}}`;
    const number = this.loops++;
    const bounds = this.carry
      ? `var at = split * p.chunk + p.stage_start * p.lanes + lane;
        let stop = select(0, min(end, split * p.chunk + p.stage_end * p.lanes), p.stage_loop == ${number});`
      : "var at = split * p.chunk + lane; let stop = end;";
    return `{\n${bounds}\n${unrolled > 1 ? bulk : ""}\nwhile (at < stop) {\n${step}}\n}`;
  }

  oncePerRow(body: string[]): string {
    const lines = body.join("\n");
    return this.call.request.formula.reductions.length === 0
      ? lines
      : `if (live && lane == 0${this.carry ? " && p.stage_is_last != 0" : ""}) {\n${lines}\n}`;
  }

  private cursor(slot: number): string {
    return this.call.plan.varies[slot] ? `row${slot} + inner${slot}` : `row${slot}`;
  }
}

const faultOf = ({ formula, fault }: Request): Fault | undefined =>
  formula.values.has("check") ? fault : undefined;

/** Runs the plan's last launch again, with this call's tensors and scalars. False if it cannot. */
function repeat({ request, plan }: FormulaCall): boolean {
  const prepared = plan.gpu as Prepared | null;
  if (!prepared) return false;
  const { inputs, compute } = request;
  const { lane } = DTYPES[compute];
  // The operands that are not tensors are the last parameters: the integers, then the floats.
  let at = prepared.words.length;
  for (let i = inputs.length - 1; i >= 0 && lane === "f32"; i--) {
    if (isScalar(inputs[i])) prepared.floats[--at] = Number(inputs[i]);
  }
  for (let i = inputs.length - 1; i >= 0; i--) {
    const input = inputs[i];
    if (input instanceof Position) prepared.words[--at] = input.offset;
    else if (lane !== "f32" && isScalar(input)) {
      for (const word of wordsOf(scalarIn(input, compute)).reverse()) prepared.words[--at] = word;
    }
  }
  const tensors = request.outputs.slice();
  for (const input of inputs) if (isStrided(input)) tensors.push(input);
  return relaunch(prepared, tensors, faultOf(request));
}

const wordsOf = (value: number | bigint): number[] =>
  typeof value === "bigint" ? [Number(value & 0xffffffffn), Number(value >> 32n)] : [value];

function hasBindingToSpare({ request, slots }: FormulaCall): boolean {
  const bindings = slots.filter(isStrided).length + (faultOf(request) ? 1 : 0);
  return bindings < activeGpu().device.limits.maxStorageBuffersPerShaderStage;
}

const loopCounts = new Map<string, number>();

/** How many times a thread goes along its row, which only writing the shader tells. */
function loopsOf(call: FormulaCall): number {
  let loops = loopCounts.get(call.plan.key);
  if (loops === undefined) {
    const shader = new Shader(call, false);
    shader.source();
    loops = shader.loops;
    loopCounts.set(call.plan.key, loops);
  }
  return loops;
}

const reducing = declareVariants(
  "reduce",
  ["barrier-free", "along-rows", "across-rows"],
  ["whole", "split", "staged"],
);

function countRun({ innerIsFast }: Plan, { splits }: Teams, staged: boolean): void {
  const style = activeGpu().avoidBarriers ? "barrier-free" : innerIsFast ? "along-rows" : "across-rows";
  reducing(style, staged ? "staged" : splits > 1 ? "split" : "whole").runs++;
}

function dispatch(call: FormulaCall, teams: Teams | null): void {
  const turns = teams ? Math.ceil(teams.chunk / teams.lanes) : 1;
  const staged = needsStages(turns) && hasBindingToSpare(call);
  if (teams) countRun(call.plan, teams, staged);
  if (!staged && repeat(call)) return;
  const { request, plan } = call;
  const { rows, inner } = plan;
  const [inputs, outputs]: Record<string, Strided>[] = [{}, {}];
  const floats: Record<string, number> = {};
  const integers: Record<string, number | number[]> = {
    rows: rows.count,
    row_size: rows.sizes,
    row_step: rows.strides.flat(),
  };
  let groups = Math.ceil(rows.count / THREADS);
  if (teams) {
    const { lanes, splits, chunk } = teams;
    const lane_step = call.plan.innerIsFast ? 1 : THREADS / lanes;
    const loops = { inner: inner.count, inner_size: inner.sizes, inner_step: inner.strides.flat() };
    Object.assign(integers, loops, { lanes, lane_step, splits, chunk });
    groups = Math.ceil((rows.count * lanes) / THREADS) * splits;
  }
  call.slots.forEach((slot, index) => {
    const name = SLOT_NAMES[index];
    if (slot instanceof Position) integers[name] = slot.offset;
    else if (!isScalar(slot)) (index < request.inputs.length ? inputs : outputs)[name] = slot;
    else {
      const value = scalarIn(slot, request.compute);
      if (typeof value === "bigint") integers[name] = wordsOf(value);
      else (DTYPES[request.compute].lane === "f32" ? floats : integers)[name] = value;
    }
  });
  const loops = teams ? loopsOf(call) : 1;
  const weight = weightOf(request.formula, DTYPES[request.compute].lane, call.slots.filter(isStrided).length);
  const kernel = {
    name: teams ? "reduce" : "map",
    variant: call.plan.key,
    source: (carry?: Carry) => new Shader(call, !activeGpu().avoidBarriers, carry).source(),
    inputs,
    outputs,
    integers,
    floats,
    fault: faultOf(request),
    groups,
    work: rows.count * Math.max(inner.count, 1) * loops * weight,
  };
  if (staged) launchInStages({ ...kernel, threads: groups * THREADS, loops, turns });
  else plan.gpu = launch({ ...kernel, turns: loops * turns }, true);
}

const powerOfTwoFrom = (count: number): number => 2 ** Math.ceil(Math.log2(Math.max(count, 1)));

function lanesFor({ rows, inner, innerIsFast }: Plan): number {
  if (activeGpu().avoidBarriers) return 1;
  const wanted = powerOfTwoFrom(tuning.enoughThreads / rows.count);
  // Neighbouring threads should read neighbouring elements, whichever way those lie.
  const lanes = innerIsFast
    ? Math.max(wanted, 32)
    : Math.min(wanted, THREADS / Math.min(powerOfTwoFrom(rows.count), tuning.rowsAbreast));
  return Math.min(lanes, powerOfTwoFrom(inner.count / 2), THREADS);
}

/** A formula of one pass, as one that reduces chunks and one that finishes from their totals. */
interface Halves {
  names: string[];
  first: Formula;
  second: Formula;
}

const halves = new Map<Formula, Halves | null>();

function halve(formula: Formula): Halves | null {
  const { reductions, values } = formula;
  if (values.has("check") || reductions.some((term) => passesBefore(term) > 1)) return null;
  const names = reductions.map((_, i) => `partial${i}`);
  const rewritten = new Map<Term, Term>(
    reductions.map((term, i) => [term, { ...term, args: [inputTerm(names[i])] }]),
  );
  const rewrite = (term: Term): Term => {
    if (!rewritten.has(term)) rewritten.set(term, { ...term, args: term.args.map(rewrite) });
    return rewritten.get(term) as Term;
  };
  return {
    names,
    first: formulaOf(new Map(reductions.map((term, i) => [names[i], term]))),
    second: formulaOf(new Map([...values].map(([name, term]) => [name, rewrite(term)]))),
  };
}

function runInHalves({ request }: FormulaCall, { names, first, second }: Halves, teams: Teams): void {
  const dtype = ({ f32: "float32", i32: "int32", i64: "int64" } as const)[DTYPES[request.compute].lane];
  const rowShape = collapse(request.shape, request.dims);
  const strides = contiguousStrides(rowShape).map((stride) => stride * teams.splits);
  const totals = names.map((): Strided => {
    const storage = new Storage(dtype, product(rowShape) * teams.splits).retain();
    return { storage, dtype, shape: rowShape, strides, offset: 0 };
  });
  const given = (name: string) => request.inputs[request.formula.inputs.indexOf(name)];
  try {
    const inputs = first.inputs.map(given);
    dispatch(
      new FormulaCall({ ...request, formula: first, inputs, outputNames: names, outputs: totals }),
      teams,
    );
    const [dim] = request.dims;
    const shape = rowShape.with(dim, teams.splits);
    const spread = totals.map((total) => ({ ...total, shape, strides: strides.with(dim, 1) }));
    const rest = second.inputs.map((name) => spread[names.indexOf(name)] ?? given(name));
    runFormulaOnGpu(new FormulaCall({ ...request, formula: second, inputs: rest, shape }));
  } finally {
    for (const total of totals) total.storage.release();
  }
}

function halvesOf(call: FormulaCall): Halves | null {
  const { formula, inputs, outputs } = call.request;
  if (outputs.some((_, i) => call.plan.varies[inputs.length + i])) return null;
  if (inputs.some((input) => input instanceof Position)) return null;
  if (!halves.has(formula)) halves.set(formula, halve(formula));
  return halves.get(formula) ?? null;
}

export function runFormulaOnGpu(call: FormulaCall): void {
  if (call.request.formula.reductions.length === 0) {
    dispatch(call, null);
    return;
  }
  const lanes = lanesFor(call.plan);
  const share = call.plan.inner.count / lanes;
  const splits = Math.ceil(
    Math.min((4 * tuning.enoughThreads) / (call.plan.rows.count * lanes), share / tuning.splitShare),
  );
  const parts = share > tuning.longShare && splits > 1 ? halvesOf(call) : null;
  if (parts) runInHalves(call, parts, { lanes, splits, chunk: Math.ceil(share / splits) * lanes });
  else dispatch(call, { lanes, splits: 1, chunk: call.plan.inner.count });
}
