/** Formulas as ops use them: over named tensors, with outputs allocated. The language is in `parse.ts`. */

import { gradMode } from "../autograd/mode";
import { type Fault, type Input, Position } from "../backend/formula/call";
import { type Formula, parse, type Term } from "../backend/formula/parse";
import { runFormula } from "../backend/kernels/formula";
import { type DType, float, isScalar, resultType } from "../dtype";
import { broadcastShapes, collapse, pick, product, type Shape, sameShape, stridesLike } from "../shape";
import { Tensor } from "../tensor";
import { choose } from "./bind";
import { registry, run } from "./registry";
import type { Operand } from "./types";

export { Position };

/** Values that the formula does not name are ignored, so a derivative can pass all that it has. */
export type Operands = Readonly<Record<string, unknown>>;

export interface Options {
  /** What `sum`, `mean`, `prod`, `amax` and `amin` reduce over. Reduced results keep them, as size 1. */
  dims?: Shape;
  /** The dtype of the arithmetic. By default the operands' promoted type. */
  compute?: DType;
  /** Broadcast with the operands' shapes. */
  shape?: Shape;
  /** The error for a failed `check`. */
  fault?: Fault;
}

const NO_DIMS: Shape = [];

function inputsOf(formula: Formula, operands: Operands): Input[] {
  return formula.inputs.map((name) => {
    const input = name === "COUNT" ? 0 : operands[name];
    if (input === undefined || input === null) throw new Error(`a formula needs the operand ${name}`);
    return input as Input;
  });
}

/** Whether `term` differs within a row: it uses, outside of any reduction, an operand that does. */
function isPerElement(term: Term, operands: Operands, shape: Shape, dims: Shape): boolean {
  if (term.kind === "call") return term.args.some((arg) => isPerElement(arg, operands, shape, dims));
  const own = term.kind === "input" ? (operands[term.text] as Partial<Tensor> | undefined)?.shape : undefined;
  return own !== undefined && dims.some((dim) => (own[dim - shape.length + own.length] ?? 1) !== 1);
}

/** As in PyTorch, a result lies in memory in the order of the first operand of its shape. */
function allocateLike(shape: Shape, dtype: DType, inputs: Input[]): Tensor {
  for (const input of inputs) {
    if (!(input instanceof Tensor) || !sameShape(input.shape, shape)) continue;
    if (input.packed) break;
    if (!input.strides.includes(0)) return Tensor.allocate(shape, dtype, stridesLike(shape, input.strides));
  }
  return Tensor.allocate(shape, dtype);
}

/**
 * Computes the formula's named values in one kernel, without recording anything. Each goes into the
 * tensor that `outputs` gives, or into a new one of that dtype (null for the dtype of the arithmetic).
 */
export function computeAll(
  source: string,
  operands: Operands,
  outputs: Record<string, Tensor | DType | null>,
  options: Options = {},
): Tensor[] {
  const formula = parse(source);
  const inputs = inputsOf(formula, operands);
  let shape = options.shape ?? NO_DIMS;
  for (const input of inputs) if (!isScalar(input)) shape = broadcastShapes(shape, input.shape);
  const outputNames = Object.keys(outputs);
  for (const name of outputNames) {
    const output = outputs[name];
    if (output instanceof Tensor) shape = broadcastShapes(shape, output.shape);
  }
  const dims = formula.reductions.length > 0 && shape.length > 0 ? (options.dims ?? NO_DIMS) : NO_DIMS;
  const counted = formula.inputs.indexOf("COUNT");
  if (counted >= 0) inputs[counted] = product(pick(shape, dims));
  const compute =
    options.compute ?? resultType(inputs.map((input) => (input instanceof Position ? 0 : input)));
  const results = outputNames.map((name) => {
    const output = outputs[name] ?? compute;
    if (output instanceof Tensor) return output;
    const full = dims.length === 0 || isPerElement(formula.values.get(name) as Term, operands, shape, dims);
    return allocateLike(full ? shape : collapse(shape, dims), output, dims.length === 0 ? inputs : []);
  });
  runFormula({ formula, inputs, outputNames, outputs: results, shape, dims, compute, fault: options.fault });
  return results;
}

/** Computes the formula's `result`, into `into` if that is a tensor. */
export function compute(
  source: string,
  operands: Operands,
  options: Options & { into?: Tensor | DType } = {},
): Tensor {
  return computeAll(source, operands, { result: options.into ?? null }, options)[0];
}

/** The op behind each operator and function of the language, where its name differs. */
const OPS: Record<string, string> = {
  "+": "add",
  "-": "sub",
  "*": "mul",
  "/": "div",
  "%": "fmod",
  "==": "eq",
  "!=": "ne",
  "<": "lt",
  "<=": "le",
  ">": "gt",
  ">=": "ge",
  "&&": "logicalAnd",
  "||": "logicalOr",
  "!": "logicalNot",
  "&": "bitwiseAnd",
  "|": "bitwiseOr",
  "^": "bitwiseXor",
  "~": "bitwiseNot",
  "<<": "bitwiseLeftShift",
  ">>": "bitwiseRightShift",
  max: "maximum",
  min: "minimum",
};

/** The same formula as a chain of recorded ops, which is how a fused derivative gets its own. */
function interpret(formula: Formula, operands: Operands, options: Options, dtype: DType): Tensor {
  const dims = options.dims ?? NO_DIMS;
  const inputs = inputsOf(formula, operands);
  const shape = inputs.reduce<Shape>(
    (all, input) => (isScalar(input) ? all : broadcastShapes(all, input.shape)),
    options.shape ?? [],
  );
  const lift = (value: Operand): Tensor =>
    value instanceof Tensor ? value : compute("value", { value }, { compute: dtype });
  const known = new Map<Term, Tensor>();
  const evaluate = (term: Term): Tensor => {
    known.set(term, known.get(term) ?? evaluateOnce(term));
    return known.get(term) as Tensor;
  };
  const evaluateOnce = ({ kind, text, args }: Term): Tensor => {
    if (kind === "number") return lift(float(text === "INF" ? Infinity : Number(text)));
    if (kind === "input") {
      const input = text === "COUNT" ? product(pick(shape, dims)) : (operands[text] as Operand | Position);
      return input instanceof Position ? compute("input", { input }) : lift(input);
    }
    const values = args.map(evaluate);
    if (text === "stored") return values[0];
    if (text === "?:") return callOp("where", values.with(0, values[0].cast("bool")));
    if (kind === "reduce") {
      const whole = values[0].expand(shape);
      return dims.reduce((partial, dim) => callOp(text, [partial, dim, true]), whole);
    }
    // Comparisons give bool, which the language counts as 0 or 1.
    const numeric = ["-", "+", "neg"].includes(text);
    return callOp(OPS[text] ?? text, numeric ? values.map((value) => value.cast(dtype)) : values);
  };
  const result = evaluate(formula.values.get("result") as Term).cast(dtype);
  return formula.reductions.length > 0 || sameShape(result.shape, shape) ? result : result.expand(shape);
}

function callOp(name: string, given: unknown[]): Tensor {
  const overloads = registry.torch.get(name);
  if (!overloads) throw new Error(`the formula function ${name} has no op of that name`);
  return run(...choose(name, overloads, given, undefined)) as Tensor;
}

/** `compute` for derivatives: one kernel as a rule, and recorded ops under `create_graph`. */
export function differentiable(source: string, operands: Operands, options: Options = {}): Tensor {
  const formula = parse(source);
  const result = formula.values.get("result");
  if (result?.kind === "input") return operands[result.text] as Tensor;
  if (!gradMode.enabled) return compute(source, operands, options);
  const typed = inputsOf(formula, operands).map((input) => (input instanceof Position ? 0 : input));
  return interpret(formula, operands, options, options.compute ?? resultType(typed));
}
