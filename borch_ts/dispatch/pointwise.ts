/** Turns a scalar formula and its derivatives into an op and its in-place twin. */

import type { Fault } from "../backend/formula/call";
import { parse } from "../backend/formula/parse";
import {
  DTYPES,
  type DType,
  floatOf,
  isFloating,
  isIntegral,
  isScalar,
  labelOf,
  resultType,
  toElement,
} from "../dtype";
import { NotImplementedError } from "../errors";
import { broadcastShapes, type Shape } from "../shape";
import { Tensor } from "../tensor";
import { compute, differentiable } from "./compute";
import { type GradFn, isRecording, type Rules, record } from "./record";
import { type Schema, snakeCase } from "./schema";
import type { Arguments, Named, Operand, ParameterName } from "./types";
import { checkNoRepeats, checkResultFits, overwrite } from "./write";

/** A formula over the op's parameters, or a choice of one from the arguments and the computing dtype. */
type Source<S> = string | ((args: Named<S>, dtype: DType) => string);

export interface Pointwise<S> {
  /**
   * How the promoted type of the `Tensor` and `Operand` arguments becomes the computing dtype.
   * `float` turns integers into the default float; `floatOnly` and `integerOnly` refuse the others.
   */
  dtype?: "float" | "floatOnly" | "integerOnly" | ((args: Named<S>, promoted: DType) => DType);
  /** The result's dtype, where it is not the computing one. */
  result?: DType;
  /** The result is contiguous, and does not follow the layout of the operands. */
  contiguous?: boolean;
  /** Throws for arguments that PyTorch refuses. */
  check?(...args: Arguments<S>): void;
  formula: Source<S>;
  fault?: Fault;
  gradFn?: GradFn<S>;
  /** Formulas that may also name `grad` and `result`. Autograd saves just what they name. */
  derivative?: { [Name in ParameterName<S>]?: Source<S> | null };
}

type Values = Record<string, unknown>;
type AnySource = string | ((args: Values, dtype: DType) => string);

interface AnyPointwise
  extends Omit<Pointwise<never>, "dtype" | "check" | "formula" | "gradFn" | "derivative"> {
  dtype?: "float" | "floatOnly" | "integerOnly" | ((args: Values, promoted: DType) => DType);
  check?(...args: unknown[]): void;
  formula: AnySource;
  gradFn?: Rules["gradFn"];
  derivative?: Record<string, AnySource | null>;
}

export function notImplementedFor(name: string, dtype: DType): Error {
  return new NotImplementedError(`"${snakeCase(name)}" not implemented for '${labelOf(dtype)}'`);
}

const pickSource = (source: AnySource, named: Values, dtype: DType): string =>
  typeof source === "string" ? source : source(named, dtype);

export class PointwiseOp {
  private readonly spec: AnyPointwise;
  private readonly promoting: number[];

  constructor(
    private readonly schema: Schema,
    spec: unknown,
  ) {
    this.spec = spec as AnyPointwise;
    this.promoting = schema.parameters.flatMap(({ type }, i) =>
      type === "Tensor" || type === "Operand" ? i : [],
    );
  }

  apply(args: unknown[]): Tensor {
    const named = this.name(args);
    const dtype = this.computingDtype(args, named);
    const shape = this.shapeOf(args);
    const into = this.spec.result ?? dtype;
    const result = this.evaluate(
      named,
      dtype,
      shape,
      this.spec.contiguous ? Tensor.allocate(shape, into) : into,
    );
    if (this.spec.derivative && isRecording(args))
      record(this.schema, this.rules(named, dtype), args, result);
    return result;
  }

  applyInPlace(args: unknown[]): Tensor {
    const [target, named] = [args[0] as Tensor, this.name(args)];
    const [dtype, shape] = [this.computingDtype(args, named), this.shapeOf(args)];
    checkResultFits(target, shape, this.spec.result ?? dtype);
    checkNoRepeats(target);
    const rules = isRecording(args) ? this.rules(named, dtype) : {};
    return overwrite(this.schema, rules, args, (safe) =>
      this.evaluate(this.name(safe), dtype, shape, target),
    );
  }

  private name(args: unknown[]): Values {
    const { parameters } = this.schema;
    const named: Values = {};
    for (let i = 0; i < args.length; i++) named[parameters[i].name] = args[i];
    return named;
  }

  private shapeOf(args: unknown[]): Shape {
    let shape: Shape = [];
    for (const arg of args) if (arg instanceof Tensor) shape = broadcastShapes(shape, arg.shape);
    return shape;
  }

  private computingDtype(args: unknown[], named: Values): DType {
    const { dtype: rule, check } = this.spec;
    check?.(...args);
    const promoted = resultType(this.promoting.map((i) => args[i] as Operand | null));
    if (typeof rule === "function") return rule(named, promoted);
    const refused =
      (rule === "floatOnly" && !isFloating(promoted)) || (rule === "integerOnly" && !isIntegral(promoted));
    if (refused || DTYPES[promoted].category === "complex")
      throw notImplementedFor(`${this.schema.name}_cpu`, promoted);
    return rule === "float" ? floatOf(promoted) : promoted;
  }

  private evaluate(named: Values, dtype: DType, shape: Shape, into: Tensor | DType): Tensor {
    const { formula, fault, result } = this.spec;
    const isNarrow =
      (DTYPES[dtype].bytes < 4 || dtype === "uint32") && (isIntegral(dtype) || result === "bool");
    const operands = isNarrow ? this.narrowed(named, dtype) : named;
    return compute(pickSource(formula, named, dtype), operands, { compute: dtype, shape, into, fault });
  }

  /** Kernels compute in 32 bits, but integers and comparisons see a scalar as the narrow dtype holds it. */
  private narrowed(named: Values, dtype: DType): Values {
    const operands = { ...named };
    const cell = new DTYPES[dtype].array(1);
    for (const i of this.promoting) {
      const { name } = this.schema.parameters[i];
      if (!isScalar(named[name])) continue;
      cell[0] = toElement(named[name], dtype);
      operands[name] = cell[0];
    }
    return operands;
  }

  private rules(named: Values, dtype: DType): Rules {
    const { gradFn, derivative: sources } = this.spec;
    const saves: Record<string, readonly string[]> = {};
    const derivative: NonNullable<Rules["derivative"]> = {};
    for (const name in sources) {
      const source = sources[name] && pickSource(sources[name], named, dtype);
      if (source) saves[name] = parse(source).inputs;
      derivative[name] = source
        ? (grad, context) => {
            // The terms of a broadcast operand's gradient are summed before they are rounded to half precision.
            const isSummed = DTYPES[dtype].bytes === 2 && (context[name] as Tensor).count < grad.count;
            return differentiable(source, context, {
              compute: isSummed ? "float32" : dtype,
              shape: grad.shape,
            });
          }
        : null;
    }
    // With no derivative, as for `lt_`, what is written in place is a constant.
    if (!sources) derivative[this.schema.parameters[0].name] = (grad) => grad.newZeros(grad.shape);
    return { gradFn, saves, derivative };
  }
}
