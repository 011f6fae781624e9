/**
 * The formula language: C-like expressions over named operands, written once for both back ends.
 *
 *     peak = amax(x); shifted = exp(x - peak); shifted / sum(shifted)
 *
 * Statements are separated by `;`. `name = ...` defines a value, a bare expression defines `result`,
 * and `check(condition, value)` reports `value` as a fault wherever the condition is false.
 * `sum`, `mean`, `prod`, `amax` and `amin` reduce over the dimensions that the caller names.
 * `uniform(position, SEED)` is a hash in [0, 1), where `SEED` is a 0-d int32 tensor on the CPU.
 * JavaScript keeps a float32 formula's intermediate values in float64; `stored(x)` rounds one.
 */

import type { DType } from "../../dtype";

const REDUCTIONS = ["sum", "prod", "amax", "amin"] as const;
export type Reduction = (typeof REDUCTIONS)[number];

export interface Term {
  /** Only fusion makes the last two: a value as storage of its dtype would hold it, and as a load would give it back. */
  readonly kind: "number" | "input" | "call" | "reduce" | "store" | "load";
  /** The digits, the operand's name, or the operator, function or reduction. */
  readonly text: string;
  readonly args: readonly Term[];
  /** Set on a term that a statement names: it is computed once, however often it is used. */
  shared?: boolean;
  /** The dtype of its arithmetic, in a formula that mixes several. */
  readonly compute?: DType;
}

export interface Formula {
  /** Equal for formulas that are written alike. */
  readonly id: number;
  /** Each term once, after its arguments. */
  readonly terms: readonly Term[];
  readonly inputs: readonly string[];
  readonly values: ReadonlyMap<string, Term>;
  /** The keys of `values`. */
  readonly names: readonly string[];
  /** Innermost first. */
  readonly reductions: readonly Term[];
}

const CONSTANTS = new Set(["INF", "NAN", "NO_POSITION"]);
const NAMED_NUMBERS: Record<string, number> = { PI: Math.PI, LN2: Math.LN2, LN10: Math.LN10 };
const BINARY = [
  ["||"],
  ["&&"],
  ["|"],
  ["^"],
  ["&"],
  ["==", "!="],
  ["<", "<=", ">", ">="],
  ["<<", ">>"],
].concat([
  ["+", "-"],
  ["*", "/", "%"],
]);
const TOKEN = /\d+\.?\d*(?:e[-+]?\d+)?|\w+|&&|\|\||<<|>>|[<>=!]=|\S/g;

const call = (text: string, ...args: Term[]): Term => ({ kind: "call", text, args });
export const inputTerm = (text: string): Term => ({ kind: "input", text, args: [], shared: true });

class Parser {
  readonly values = new Map<string, Term>();
  private readonly inputs = new Map<string, Term>();
  private readonly tokens: string[];

  constructor(private readonly source: string) {
    this.tokens = source.match(TOKEN) ?? [];
    do this.statement();
    while (this.accept(";") && this.tokens.length > 0);
    if (this.tokens.length > 0) this.expect(";");
  }

  private accept(token: string): boolean {
    return this.tokens[0] === token && this.tokens.shift() !== undefined;
  }

  private expect(token: string): void {
    if (!this.accept(token)) throw new Error(`expected "${token}" at "${this.tokens[0]}" in: ${this.source}`);
  }

  private statement(): void {
    const name = this.tokens[1] === "=" ? this.tokens.splice(0, 2)[0] : "result";
    const term = this.ternary();
    term.shared = term.kind !== "number";
    this.values.set(term.kind === "call" && term.text === "check" ? "check" : name, term);
  }

  private ternary(): Term {
    const condition = this.binary(0);
    if (!this.accept("?")) return condition;
    const chosen = this.ternary();
    this.expect(":");
    return call("?:", condition, chosen, this.ternary());
  }

  private binary(level: number): Term {
    if (level === BINARY.length) return this.unary();
    let left = this.binary(level + 1);
    while (BINARY[level].includes(this.tokens[0])) {
      left = call(this.tokens.splice(0, 1)[0], left, this.binary(level + 1));
    }
    return left;
  }

  private unary(): Term {
    const token = this.tokens.shift() ?? "";
    if (token === "-") return call("neg", this.unary());
    if (token === "!" || token === "~") return call(token, this.unary());
    if (token === "(") {
      const inner = this.ternary();
      this.expect(")");
      return inner;
    }
    if (/^\d/.test(token) || CONSTANTS.has(token)) return { kind: "number", text: token, args: [] };
    if (token in NAMED_NUMBERS) return { kind: "number", text: String(NAMED_NUMBERS[token]), args: [] };
    if (!/^\w/.test(token)) throw new Error(`unexpected "${token}" in: ${this.source}`);
    return this.accept("(") ? this.application(token) : this.variable(token);
  }

  private variable(name: string): Term {
    const known = this.values.get(name) ?? this.inputs.get(name);
    if (known) return known;
    const term = inputTerm(name);
    this.inputs.set(name, term);
    return term;
  }

  private application(name: string): Term {
    const args = [this.ternary()];
    while (this.accept(",")) args.push(this.ternary());
    this.expect(")");
    if (name === "mean") return call("/", { kind: "reduce", text: "sum", args }, this.variable("COUNT"));
    return { kind: REDUCTIONS.includes(name as Reduction) ? "reduce" : "call", text: name, args };
  }
}

const ids = new Map<string, number>();

export function formulaOf(values: ReadonlyMap<string, Term>): Formula {
  const numbers = new Map<Term, number>();
  let structure = "";
  const visit = (term: Term): number => {
    if (!numbers.has(term)) {
      const args = term.args.map(visit);
      structure += `${term.kind[0]}${term.text}(${args})${term.compute ?? ""}${term.shared ? ";" : " "}`;
      numbers.set(term, numbers.size);
    }
    return numbers.get(term) as number;
  };
  for (const [name, term] of values) {
    const number = visit(term);
    structure += `${name}=${number};`;
  }
  if (!ids.has(structure)) ids.set(structure, ids.size);
  const terms = [...numbers.keys()];
  return {
    id: ids.get(structure) as number,
    terms,
    values,
    names: [...values.keys()],
    inputs: [...new Set(terms.filter((term) => term.kind === "input").map((term) => term.text))],
    reductions: terms.filter((term) => term.kind === "reduce"),
  };
}

const parsed = new Map<string, Formula>();

export function parse(source: string): Formula {
  let formula = parsed.get(source);
  if (!formula) {
    formula = formulaOf(new Parser(source).values);
    parsed.set(source, formula);
  }
  return formula;
}
