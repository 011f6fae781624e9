/** Compiles a formula's terms to instructions on four float32 lanes. Kinds follow `formula/render.ts`. */

import { parse, type Term } from "../../formula/parse";
import { type Code, get, type Locals, set } from "../wasm";
import { FORMULAS, INTRINSICS, uniform } from "./functions";
import { f32x4, type Instruction, i32x4, v128 } from "./vectors";

/** A truth is a lane of all ones or all zeros. */
export type Kind = "f32" | "i32" | "bool";

export interface Value {
  code: Code;
  kind: Kind;
  /** Whether it changes along the innermost loop. What does not is computed before that loop. */
  moves: boolean;
}

const COMPARISONS = ["==", "!=", "<", "<=", ">", ">="] as const;
const ARITHMETIC = "+ - * / neg abs sqrt floor ceil trunc round min max atMost".split(" ");
const LOGIC: Record<string, Instruction> = { "!": v128.not, "&&": v128.and, "||": v128.or };
const NAMED: Record<string, number> = { INF: Infinity, NAN: NaN };
const KNOWN = new Set([
  "?:",
  "uniform",
  ...COMPARISONS,
  ...ARITHMETIC,
  ...Object.keys({ ...LOGIC, ...FORMULAS }),
]);

/** Whether the term itself has instructions. Its arguments are not looked at. */
export function hasInstructions({ kind, text }: Term): boolean {
  if (kind === "number") return text in NAMED || !Number.isNaN(Number(text));
  return kind === "input" || (kind === "call" && KNOWN.has(text));
}

/** Gives the value of an input or a finished reduction, and nothing for other terms. */
type Leaves = (term: Term) => Value | undefined;

export class TermCompiler {
  readonly before: Code[] = [];
  readonly body: Code[] = [];
  private readonly constants = new Map<number, Value>();

  constructor(private readonly locals: Locals) {}

  /** Puts `code` in a variable. */
  define(code: Code, kind: Kind, moves: boolean): Value {
    const local = this.locals.vector();
    (moves ? this.body : this.before).push(set(local, code));
    return { code: get(local), kind, moves };
  }

  cast({ code, kind }: Value, to: Kind): Code {
    if (kind === to) return code;
    if (to === "bool") return (kind === "f32" ? f32x4 : i32x4)["!="](code, v128.zero);
    return kind === "bool" ? v128.and(code, this.constant(1).code) : i32x4.toFloat(code);
  }

  /** A function that computes terms, each only once. */
  evaluator(leaves: Leaves): (term: Term) => Value {
    const known = new Map<Term, Value>();
    const evaluate = (term: Term): Value => {
      let value = known.get(term) ?? leaves(term);
      if (term.kind === "number") value = this.constant(NAMED[term.text] ?? Number(term.text));
      value ??= this.apply(term.text, term.args.map(evaluate));
      known.set(term, value);
      return value;
    };
    return evaluate;
  }

  private constant(number: number): Value {
    const value = this.constants.get(number) ?? this.define(f32x4.constant(number), "f32", false);
    this.constants.set(number, value);
    return value;
  }

  private apply(name: string, args: Value[]): Value {
    const moves = args.some((arg) => arg.moves);
    const define = (code: Code, kind: Kind): Value => this.define(code, kind, moves);
    const all = (kind: Kind): Code[] => args.map((arg) => this.cast(arg, kind));
    if (name in FORMULAS) return this.inline(FORMULAS[name], args);
    if (name in LOGIC) return define(LOGIC[name](...all("bool")), "bool");
    if (name === "?:") {
      const [condition, chosen, otherwise] = args;
      const kind = chosen.kind === otherwise.kind ? chosen.kind : "f32";
      const options = [this.cast(chosen, kind), this.cast(otherwise, kind)];
      return define(v128.select(options, this.cast(condition, "bool")), kind);
    }
    if (name === "uniform") {
      const keep = (code: Code): Code => define(code, "i32").code;
      return define(uniform(args[0].code, args[1].code, keep), "f32");
    }
    const comparison = COMPARISONS.find((operator) => operator === name);
    if (comparison) {
      const kind = args.every((arg) => arg.kind === "i32") ? "i32" : "f32";
      return define((kind === "i32" ? i32x4 : f32x4)[comparison](...all(kind)), "bool");
    }
    return define((INTRINSICS[name] ?? f32x4[name as "+"])(...all("f32")), "f32");
  }

  private inline(source: string, args: Value[]): Value {
    const [x, y] = args.map((arg) => this.define(this.cast(arg, "f32"), "f32", arg.moves));
    const evaluate = this.evaluator(({ kind, text }) =>
      kind !== "input" ? undefined : text === "x" ? x : y,
    );
    return evaluate(parse(source).values.get("result") as Term);
  }
}
