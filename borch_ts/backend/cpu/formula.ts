/**
 * Runs a formula on the CPU: in SIMD if it can, and otherwise as JavaScript loops. Those are specialised on
 * their dtypes, so they stay monomorphic.
 */

import { DTYPES, type DType, isScalar, type Lane, type Scalar, toInt64, toUint64 } from "../../dtype";
import { range } from "../../shape";
import type { Axes } from "../axes";
import { type Fault, FormulaCall, Position } from "../formula/call";
import { parse } from "../formula/parse";
import { type Accumulator, type Dialect, type Kind, render, type Typed } from "../formula/render";
import type { Strided } from "../storage";
import { CONVERSIONS, FUNCTIONS } from "./functions";
import { toOverwrite } from "./heap";
import { SimdFormula, WORTH_SIMD } from "./simd/formula";

type Compiled = (data: unknown[], call: FormulaCall, fault: Fault | undefined) => void;

const LIMITS: Record<Lane, Record<string, string>> = {
  f32: { INF: "Infinity", NAN: "NaN", HIGHEST: "Infinity", LOWEST: "(-Infinity)" },
  i32: { HIGHEST: "2147483647", LOWEST: "(-2147483648)" },
  i64: { HIGHEST: "9223372036854775807n", LOWEST: "(-9223372036854775808n)" },
};
const INTEGER_FUNCTIONS: Record<string, string> = { "/": "div", "%": "rem", "<<": "shl", ">>": "shr" };

/** Nested loops that keep `${to}${slot}` at each slot's position, starting from `${from}${slot}`. */
function loops(axes: Axes, name: string, slots: number[], from: string, to: string, body: string): string {
  const last = axes.sizes.length - 1;
  return range(last + 1).reduceRight((inside, depth) => {
    const cursor = (level: number): string => (level < 0 ? from : level === last ? to : `${name}${level}at`);
    const starts = slots.map((slot) => `, ${cursor(depth)}${slot} = ${cursor(depth - 1)}${slot}`);
    const steps = slots.map((slot) => `, ${cursor(depth)}${slot} += ${name}${depth}step${slot}`);
    return `for (let n = ${name}${depth}size${starts.join("")}; n > 0; n--${steps.join("")}) {\n${inside}\n}`;
  }, body);
}

function loopConstants(axes: Axes, name: string, slots: number[]): string[] {
  return axes.sizes.flatMap((_, depth) => [
    `const ${name}${depth}size = call.plan.${name}.sizes[${depth}] | 0;`,
    ...slots.map(
      (slot) => `const ${name}${depth}step${slot} = call.plan.${name}.strides[${slot}][${depth}] | 0;`,
    ),
  ]);
}

class JavaScript implements Dialect {
  private readonly functions = new Set<string>();
  private readonly placed: number[];
  private readonly compute: DType;

  constructor(private readonly call: FormulaCall) {
    this.placed = range(call.slots.length).filter((slot) => !isScalar(call.slots[slot]));
    this.compute = call.request.compute;
  }

  compile(): Compiled {
    const { call, placed } = this;
    const body = loops(call.plan.rows, "rows", placed, "start", "row", render(call, this));
    const source = [
      ...this.functions,
      `const { ${Object.keys(CONVERSIONS)} } = conversions;`,
      "return (data, call, fault) => {",
      ...call.slots.map((_, slot) => `const data${slot} = data[${slot}];`),
      ...placed.map((slot) => `const start${slot} = call.slots[${slot}].offset | 0;`),
      ...loopConstants(call.plan.rows, "rows", placed),
      ...loopConstants(call.plan.inner, "inner", placed),
      `${body}\n};`,
    ];
    return new Function("functions", "conversions", source.join("\n"))(FUNCTIONS, CONVERSIONS);
  }

  number(text: string, lane: Lane): string {
    return LIMITS[lane][text] ?? (lane === "i64" ? `${text}n` : text);
  }

  convert({ code, kind }: Typed, to: Kind): string {
    if (kind === to) return code;
    if (to === "bool") return `(${code} !== ${kind === "i64" ? "0n" : "0"})`;
    if (kind === "bool") return to === "i64" ? `(${code} ? 1n : 0n)` : `(${code} ? 1 : 0)`;
    if (to === "i64") return kind === "i32" ? `BigInt(${code})` : `toInt64(${code})`;
    if (to === "i32") return kind === "i64" ? `Number(BigInt.asIntN(32, ${code}))` : `(${code} | 0)`;
    if (this.compute === "float64") return kind === "i64" ? `Number(${code})` : code;
    return `${kind === "i64" ? "int64ToFloat32" : "Math.fround"}(${code})`;
  }

  apply(name: string, args: string[], lane: Lane): string {
    if (name === "stored") return this.compute === "float64" ? args[0] : `Math.fround(${args[0]})`;
    const called = lane === "f32" ? name : (INTEGER_FUNCTIONS[name] ?? name);
    if (called !== "neg" && /^\w/.test(called)) {
      if (!FUNCTIONS[lane][called]) throw new Error(`formulas have no function ${called} for ${lane}`);
      this.functions.add(`const ${called}_${lane} = functions.${lane}.${called};`);
      return `${called}_${lane}(${args.join(", ")})`;
    }
    const code =
      args.length === 1 ? `(${name === "neg" ? "-" : name}${args[0]})` : `(${args.join(` ${name} `)})`;
    if (lane === "f32" || !["+", "-", "*", "neg"].includes(name)) return code;
    if (lane === "i64") return `BigInt.asIntN(64, ${code})`;
    return name === "*" ? `Math.imul(${args.join(", ")})` : `(${code} | 0)`;
  }

  select(condition: string, chosen: string, otherwise: string): string {
    return `(${condition} ? ${chosen} : ${otherwise})`;
  }

  define(name: string, code: string): string {
    return `const ${name} = ${code};`;
  }

  load(slot: number): Typed {
    const operand = this.call.slots[slot];
    const kind = DTYPES[this.compute].lane;
    if (isScalar(operand)) return { code: `data${slot}`, kind };
    if (operand instanceof Position) return { code: this.cursor(slot), kind: "i32" };
    const element = `data${slot}[${this.cursor(slot)}]`;
    const code = operand.dtype === "uint32" ? `BigInt(${element})` : element;
    if (operand.dtype === "bool") return { code: `(${code} !== 0)`, kind: "bool" };
    if (operand.dtype === "float64" && this.compute === "float32")
      return { code: `Math.fround(${code})`, kind };
    return { code: this.convert({ code, kind: DTYPES[operand.dtype].lane }, kind), kind };
  }

  store(slot: number, value: Typed): string {
    const { dtype } = this.call.slots[slot] as Strided;
    let code = this.convert(value, DTYPES[dtype].lane);
    if (dtype === "bool") code = `${this.convert(value, "bool")} ? 1 : 0`;
    if (dtype === "uint32") code = `Number(BigInt.asUintN(32, ${code}))`;
    if (dtype === "uint64" && value.kind === "f32") code = `toUint64(${value.code})`;
    if (dtype === "bfloat16") code = `roundToBfloat16(${code})`;
    return `data${slot}[${this.cursor(slot)}] = ${code};`;
  }

  failUnless(condition: string, value: string): string {
    return `if (!${condition}) throw fault(${value});`;
  }

  reduce(accumulators: Accumulator[], body: string[]): string {
    const updates = accumulators.map(({ name, element, combine }) => `${name} = ${combine(name, element)};`);
    const starts = accumulators.map(({ name, start }) => `let ${name} = ${start};\n`);
    return starts.join("") + this.eachElement([...body, ...updates]);
  }

  eachElement(body: string[]): string {
    const moving = this.placed.filter((slot) => this.call.plan.varies[slot]);
    return loops(this.call.plan.inner, "inner", moving, "row", "element", body.join("\n"));
  }

  oncePerRow(body: string[]): string {
    return body.join("\n");
  }

  private cursor(slot: number): string {
    return `${this.call.plan.varies[slot] ? "element" : "row"}${slot}`;
  }
}

/** `value` as the formula's arithmetic sees it. */
export function scalarIn(value: Scalar, compute: DType): number | bigint {
  const { lane } = DTYPES[compute];
  if (lane === "f32") return compute === "float64" ? Number(value) : Math.fround(Number(value));
  if (compute === "uint64") return toUint64(value);
  return lane === "i64" ? toInt64(value) : Number(BigInt.asIntN(32, toInt64(value)));
}

const compiled = new Map<string, Compiled>();

function compiledFor(call: FormulaCall): Compiled {
  const run = compiled.get(call.plan.key) ?? new JavaScript(call).compile();
  compiled.set(call.plan.key, run);
  return run;
}

/** What a plan keeps. Each is made when it is first needed. */
interface Prepared {
  loops?: Compiled;
  simd?: SimdFormula | null;
}

export function runFormulaOnCpu(call: FormulaCall): void {
  const { plan, request } = call;
  const data = [];
  for (const input of request.inputs) {
    if (isScalar(input)) data.push(scalarIn(input, request.compute));
    else data.push(input instanceof Position ? null : input.storage.host(input));
  }
  for (const output of request.outputs) data.push(toOverwrite(output));
  for (const output of request.outputs) output.storage.hostForWrite(output);
  plan.cpu ??= {};
  const prepared = plan.cpu as Prepared;
  if (plan.rows.count * plan.inner.count >= WORTH_SIMD) {
    if (prepared.simd === undefined) prepared.simd = SimdFormula.of(call);
    if (prepared.simd?.run(call, data)) return;
  }
  prepared.loops ??= compiledFor(call);
  prepared.loops(data, call, request.fault);
}

const COPY = parse("source");

/** For CPU kernels that are made of others. `source` is broadcast. */
export function copyOnCpu(target: Strided, source: Strided | Scalar): void {
  const { shape, dtype: compute } = target;
  const request = { formula: COPY, inputs: [source], outputNames: ["result"], outputs: [target] };
  runFormulaOnCpu(new FormulaCall({ ...request, shape, dims: [], compute }));
}
