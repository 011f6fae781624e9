/**
 * Runs a float32 formula as SIMD sweeps: one for each round of reductions, one for the outputs that vary
 * within a row, and one for those that do not. Each walks memory in order, whichever axes are reduced.
 */

import { type HostArray, isScalar } from "../../../dtype";
import { contiguousStrides, range } from "../../../shape";
import { type FormulaCall, type Input, isStrided, type Plan, Position } from "../../formula/call";
import type { Formula, Term } from "../../formula/parse";
import { passesBefore } from "../../formula/render";
import { bytesAway, type Heap, inHeap, type Part, wholeLines } from "../heap";
import {
  compileSweep,
  ELEMENT_BYTES,
  type Element,
  EXTREMES,
  jumpsOf,
  LANES,
  startWord,
  type Track,
} from "./sweep";
import { hasInstructions } from "./terms";

/** Fewer elements than this do not repay the setting up, or the compiling. */
export const WORTH_SIMD = 2048;
/** For tests, which have to know that they reach this code. */
export const simdRuns = { formulas: 0 };
/** Operands outside the heap are worth copying in only up to this much, in all and for each element. */
const MOST_COPIED = { bytes: 2 ** 26, bytesAnElement: 64 };

/** A slot of the call, or after those a reduction's totals, with its strides in `plan.rows` and `plan.inner`. */
interface Place {
  element: Element;
  rows: readonly number[];
  inner: readonly number[];
}

interface Sweep {
  module: WebAssembly.Module;
  rank: number;
  /** Lacks only the starts. */
  table: Int32Array;
  /** For each track, the number of its place. */
  places: number[];
}

type Role = Pick<Track, "source" | "result" | "total"> & { place: number };

const modules = new Map<string, WebAssembly.Module>();

const elementOf = (slot: Input): string =>
  isScalar(slot) ? "float32" : slot instanceof Position ? "position" : slot.dtype;

/** The terms that `roots` are made of. Reductions are entered only if asked. */
function termsOf(roots: Term[], entersReductions: boolean): Term[] {
  const terms = new Set(roots);
  for (const term of terms)
    if (entersReductions || term.kind !== "reduce") for (const arg of term.args) terms.add(arg);
  return [...terms];
}

const loopsOf = <T>({ innerIsFast }: Plan, rows: readonly T[], inner: readonly T[]): T[] =>
  innerIsFast ? [...rows, ...inner] : [...inner, ...rows];

/** A check becomes a count of each row's failures. If there is one, JavaScript finds it again and reports it. */
function failuresOf({ values }: Formula): Term[] {
  const condition = values.get("check")?.args[0];
  return condition
    ? [{ kind: "reduce", text: "sum", args: [{ kind: "call", text: "!", args: [condition] }] }]
    : [];
}

function suits({ request, slots, plan }: FormulaCall): boolean {
  const { formula, compute, inputs, outputs } = request;
  const isPosition = (term: Term): boolean =>
    term.kind === "input" && inputs[formula.inputs.indexOf(term.text)] instanceof Position;
  const isKnown = (term: Term): boolean => {
    if (term.kind !== "reduce")
      return hasInstructions(term) && (term.text !== "uniform" || term.args.every(isPosition));
    // The extreme of positions is an integer, which float32 may not hold.
    return term.text === "sum" || (term.text in EXTREMES && !termsOf([term], true).some(isPosition));
  };
  return (
    compute === "float32" &&
    (loopsOf(plan, plan.rows.sizes, plan.inner.sizes).at(-1) as number) >= LANES &&
    slots.every((slot) => elementOf(slot) in ELEMENT_BYTES) &&
    outputs.every(({ dtype }) => dtype === "float32" || dtype === "bool") &&
    (formula.reductions.length > 0 || !formula.values.has("check")) &&
    termsOf([...formula.values.values()], true).every((term) => term.text === "check" || isKnown(term))
  );
}

export class SimdFormula {
  private readonly places: Place[];
  private readonly sweeps: Sweep[] = [];
  private readonly reductions: readonly Term[];
  private readonly checks: boolean;
  /** How many of the sweeps store nothing. */
  private readonly rounds: number;
  private readonly tableBytes: number;

  /** Null for a formula, dtypes or a shape that only JavaScript has loops for. */
  static of(call: FormulaCall): SimdFormula | null {
    return suits(call) ? new SimdFormula(call) : null;
  }

  private constructor(call: FormulaCall) {
    const { plan, slots, request } = call;
    const [{ values }, failures] = [request.formula, failuresOf(request.formula)];
    const reductions = [...request.formula.reductions, ...failures];
    this.checks = failures.length > 0;
    this.reductions = reductions;
    this.places = slots.map((slot, i) => ({
      element: elementOf(slot) as Element,
      rows: plan.rows.strides[i],
      inner: plan.inner.strides[i] ?? [],
    }));
    for (const { text } of reductions) {
      const [rows, inner] = [contiguousStrides(plan.rows.sizes), plan.inner.sizes.map(() => 0)];
      this.places.push({ element: text in EXTREMES ? "float32" : "float64", rows, inner });
    }
    const totals = reductions.map((total, i) => ({ total, place: slots.length + i }));
    for (const pass of new Set(reductions.map(passesBefore).sort())) {
      const gathered = totals.filter(({ total }) => passesBefore(total) === pass);
      this.addSweep(call, gathered, true);
    }
    this.rounds = this.sweeps.length;
    const results = request.outputNames.map((name, i) => ({
      result: values.get(name) as Term,
      place: request.inputs.length + i,
    }));
    for (const varies of [true, false]) {
      const stored = results.filter(({ place }) => plan.varies[place] === varies);
      if (stored.length > 0) this.addSweep(call, stored, varies);
    }
    this.tableBytes = wholeLines(Math.max(0, ...this.sweeps.map(({ table }) => table.byteLength)));
  }

  private addSweep({ plan, request, slots }: FormulaCall, targets: Role[], entersRows: boolean): void {
    const roots = targets.map(({ result, total }) => result ?? (total as Term).args[0]);
    const sources = termsOf(roots, false).flatMap((source): Role[] => {
      if (source.kind === "input") return [{ source, place: request.formula.inputs.indexOf(source.text) }];
      return source.kind === "reduce"
        ? [{ source, place: slots.length + this.reductions.indexOf(source) }]
        : [];
    });
    const roles = [...sources, ...targets];
    const along = (rows: readonly number[], inner: readonly number[]): number[] =>
      loopsOf(plan, rows, entersRows ? inner : []);
    const sizes = along(plan.rows.sizes, plan.inner.sizes);
    const table = [...sizes];
    const tracks = roles.map((role): Track => {
      const { element, rows, inner } = this.places[role.place];
      const strides = along(rows, inner);
      const steps = strides.map((stride) => stride * ELEMENT_BYTES[element]);
      table.push(0, ...jumpsOf(sizes, steps));
      const last = strides[strides.length - 1];
      return { ...role, element, pace: last === 0 ? "fixed" : last === 1 ? "packed" : "strided" };
    });
    const key = `${plan.key} ${this.sweeps.length} ${tracks.map(({ pace }) => pace)}`;
    const module = modules.get(key) ?? compileSweep(tracks, sizes.length);
    modules.set(key, module);
    const places = roles.map(({ place }) => place);
    this.sweeps.push({ module, rank: sizes.length, table: Int32Array.from(table), places });
  }

  /** `data` has each slot's array or number. False if it has left the call to JavaScript. */
  run({ slots, plan, request }: FormulaCall, data: unknown[]): boolean {
    const parts: Part[] = [];
    slots.forEach((slot, i) => {
      if (!isStrided(slot)) return;
      let [first, last] = [slot.offset, slot.offset];
      for (const { sizes, strides } of [plan.rows, plan.inner]) {
        for (let axis = 0; axis < sizes.length; axis++) {
          const reach = (sizes[axis] - 1) * strides[i][axis];
          if (reach < 0) first += reach;
          else last += reach;
        }
      }
      parts.push({ array: data[i] as HostArray, first, end: last + 1, written: i >= request.inputs.length });
    });
    const rows = plan.rows.count;
    const worthCopying = Math.max(rows * plan.inner.count, 1024) * MOST_COPIED.bytesAnElement;
    const [scalarBytes, totalBytes] = [wholeLines(4 * slots.length), wholeLines(8 * rows)];
    const scratchBytes = this.tableBytes + scalarBytes + this.reductions.length * totalBytes;
    if (bytesAway(parts) > Math.min(worthCopying, MOST_COPIED.bytes) || scratchBytes > MOST_COPIED.bytes)
      return false;
    let hasFailed = false;
    inHeap(parts, scratchBytes, (heap, origins, table) => {
      const scalars = table + this.tableBytes;
      let part = 0;
      const starts = slots.map((slot, i) => {
        if (slot instanceof Position) return slot.offset;
        if (isStrided(slot)) return origins[part++] + slot.offset * ELEMENT_BYTES[this.places[i].element];
        heap.floats[scalars / 4 + i] = data[i] as number;
        return scalars + 4 * i;
      });
      this.reductions.forEach(({ text }, i) => {
        const totals = scalars + scalarBytes + i * totalBytes;
        heap.floats.fill(EXTREMES[text]?.start ?? 0, totals / 4, (totals + totalBytes) / 4);
        starts.push(totals);
      });
      for (const sweep of this.sweeps.slice(0, this.rounds)) runSweep(sweep, heap, table, starts);
      hasFailed = this.checks && new Float64Array(heap.buffer, starts[starts.length - 1], rows).some(Boolean);
      if (!hasFailed)
        for (const sweep of this.sweeps.slice(this.rounds)) runSweep(sweep, heap, table, starts);
    });
    simdRuns.formulas++;
    return !hasFailed;
  }
}

function runSweep({ module, rank, table, places }: Sweep, heap: Heap, at: number, starts: number[]): void {
  for (const track of range(places.length)) table[startWord(rank, track)] = starts[places[track]];
  heap.words.set(table, at / 4);
  heap.routine(module)(at);
}
