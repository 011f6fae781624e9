/** Lays a formula out as the statements for one row, in the language of a `Dialect`. */

import { DTYPES, type DType, type Lane } from "../../dtype";
import type { Plan } from "./call";
import type { Reduction, Term } from "./parse";

/** Positions are `i32` whatever the formula computes in, so that they stay exact. */
export type Kind = Lane | "bool";

export interface Typed {
  code: string;
  kind: Kind;
}

export interface Accumulator {
  name: string;
  lane: Lane;
  start: string;
  element: string;
  combine(a: string, b: string): string;
}

export interface Dialect {
  /** Digits, or `INF`, `NAN`, `HIGHEST` or `LOWEST`. */
  number(text: string, lane: Lane): string;
  convert(value: Typed, to: Kind): string;
  /** An operator or a function, on arguments of `lane`. */
  apply(name: string, args: string[], lane: Lane): string;
  select(condition: string, chosen: string, otherwise: string): string;
  define(name: string, code: string): string;
  /** For arithmetic in `lane`. */
  load(slot: number, lane: Lane): Typed;
  /** What a store to `dtype` would leave of a value of its lane. Only a dialect for fused formulas needs it. */
  asStored?(code: string, dtype: DType): string;
  store(slot: number, value: Typed): string;
  failUnless(condition: string, value: string): string;
  /** Runs `body` for each element of the row, and leaves each accumulator's total in its name. */
  reduce(accumulators: Accumulator[], body: string[]): string;
  eachElement(body: string[]): string;
  oncePerRow(body: string[]): string;
}

const COMPARISONS = new Set(["==", "!=", "<", "<=", ">", ">="]);
const PREDICATES = new Set(["isnan", "isinf", "signbit"]);
const REDUCERS: Record<Reduction, { start: string; combine: string }> = {
  sum: { start: "0", combine: "+" },
  prod: { start: "1", combine: "*" },
  amax: { start: "LOWEST", combine: "max" },
  amin: { start: "HIGHEST", combine: "min" },
};

interface Block {
  lines: string[];
  known: Map<Term, Typed>;
}

const newBlock = (): Block => ({ lines: [], known: new Map() });

const passes = new WeakMap<Term, number>();

/** How many passes over the row must come before `term` is known. */
export function passesBefore(term: Term): number {
  if (!passes.has(term))
    passes.set(term, Math.max(0, ...term.args.map(passesBefore)) + (term.kind === "reduce" ? 1 : 0));
  return passes.get(term) as number;
}

class Renderer {
  private readonly row = newBlock();
  /** The terms that differ within a row. */
  private readonly varying = new Set<Term>();
  private names = 0;

  constructor(
    private readonly plan: Plan,
    private readonly dialect: Dialect,
  ) {
    for (const term of plan.formula.terms) {
      const varies =
        term.kind === "input"
          ? plan.varies[plan.formula.inputs.indexOf(term.text)]
          : term.kind !== "reduce" && term.args.some((arg) => this.varying.has(arg));
      if (varies) this.varying.add(term);
    }
  }

  render(): string {
    const { reductions } = this.plan.formula;
    for (const pass of new Set(reductions.map(passesBefore).sort((a, b) => a - b))) {
      this.reduce(
        reductions.filter((term) => passesBefore(term) === pass),
        pass === 1,
      );
    }
    this.check();
    this.store();
    return this.row.lines.join("\n");
  }

  private reduce(terms: Term[], isFirst: boolean): void {
    const loop = newBlock();
    const accumulators = terms.map((term): Accumulator => {
      const value = this.emit(term.args[0], loop);
      const { start, combine } = REDUCERS[term.text as Reduction];
      const lane = value.kind === "i32" && term.text.startsWith("am") ? "i32" : this.laneOf(term);
      const name = `v${this.names++}`;
      this.row.known.set(term, { code: name, kind: lane });
      return {
        name,
        lane,
        start: this.dialect.number(start, lane),
        element: this.cast(value, lane),
        combine: (a, b) => this.dialect.apply(combine, [a, b], lane),
      };
    });
    const stores = isFirst
      ? this.stores((name, varies) => varies && this.plan.early.includes(name), loop)
      : [];
    this.row.lines.push(this.dialect.reduce(accumulators, [...loop.lines, ...stores]));
  }

  private check(): void {
    const term = this.plan.formula.values.get("check");
    if (!term) return;
    const loop = newBlock();
    const [condition, value] = term.args.map((arg) => this.emit(arg, loop));
    const line = this.dialect.failUnless(this.cast(condition, "bool"), this.cast(value ?? condition, "i32"));
    this.row.lines.push(this.varying.has(term) ? this.dialect.eachElement([...loop.lines, line]) : line);
  }

  /** Every value is computed before any is stored, since an output may also be an input. */
  private store(): void {
    const loop = newBlock();
    const perElement = this.stores((name, varies) => varies && !this.plan.early.includes(name), loop);
    const perRow = this.stores((_, varies) => !varies, loop);
    if (perElement.length > 0) this.row.lines.push(this.dialect.eachElement([...loop.lines, ...perElement]));
    if (perRow.length > 0) this.row.lines.push(this.dialect.oncePerRow(perRow));
  }

  private stores(isChosen: (name: string, varies: boolean) => boolean, loop: Block): string[] {
    const { formula, outputNames, varies } = this.plan;
    return outputNames.flatMap((name, i) => {
      const [term, slot] = [formula.values.get(name), formula.inputs.length + i];
      if (!term) throw new Error(`the formula has no value named ${name}`);
      return isChosen(name, varies[slot]) ? this.dialect.store(slot, this.emit(term, loop)) : [];
    });
  }

  private laneOf({ compute = this.plan.compute }: Term): Lane {
    return DTYPES[compute].lane;
  }

  private cast(value: Typed, kind: Kind): string {
    return value.kind === kind ? value.code : this.dialect.convert(value, kind);
  }

  /** What is the same for the whole row is computed outside of `loop`. */
  private emit(term: Term, loop: Block): Typed {
    const known = this.row.known.get(term) ?? loop.known.get(term);
    if (known) return known;
    const value = this.compute(term, loop);
    if (!term.shared) return value;
    const block = this.varying.has(term) ? loop : this.row;
    const named = { code: `v${this.names++}`, kind: value.kind };
    block.lines.push(this.dialect.define(named.code, value.code));
    block.known.set(term, named);
    return named;
  }

  private compute(term: Term, loop: Block): Typed {
    const { kind, text, args } = term;
    const [dialect, lane] = [this.dialect, this.laneOf(term)];
    if (kind === "input") return dialect.load(this.plan.formula.inputs.indexOf(text), lane);
    if (text === "NO_POSITION") return { code: dialect.number("HIGHEST", "i32"), kind: "i32" };
    if (kind === "number") return { code: dialect.number(text, lane), kind: lane };
    const values = args.map((arg) => this.emit(arg, loop));
    const all = (to: Kind): string[] => values.map((value) => this.cast(value, to));
    if (kind === "load") return values[0].kind === "bool" ? values[0] : { code: all(lane)[0], kind: lane };
    if (kind === "store") {
      if (text === "bool") return { code: all("bool")[0], kind: "bool" };
      return { code: dialect.asStored?.(all(lane)[0], text as DType) ?? all(lane)[0], kind: lane };
    }
    if (text === "?:") {
      const common = values[1].kind === values[2].kind ? values[1].kind : lane;
      const [, chosen, otherwise] = all(common);
      return { code: dialect.select(this.cast(values[0], "bool"), chosen, otherwise), kind: common };
    }
    if (text === "!") return { code: `(!${all("bool")[0]})`, kind: "bool" };
    if (text === "&&" || text === "||") return { code: `(${all("bool").join(` ${text} `)})`, kind: "bool" };
    if (text === "uniform") return { code: dialect.apply(text, all("i32"), "f32"), kind: "f32" };
    if (COMPARISONS.has(text)) {
      const common = values.every((value) => value.kind === "i32") ? "i32" : lane;
      return { code: dialect.apply(text, all(common), common), kind: "bool" };
    }
    if (PREDICATES.has(text)) return { code: dialect.apply(text, all("f32"), "f32"), kind: "bool" };
    return { code: dialect.apply(text, all(lane), lane), kind: lane };
  }
}

export const render = ({ plan }: { readonly plan: Plan }, dialect: Dialect): string =>
  new Renderer(plan, dialect).render();
