/** One use of a formula: its operands, its outputs and the loops that join them. */

import { DTYPES, type DType, isScalar, type Scalar } from "../../dtype";
import { type Geometry, range, type Shape, without } from "../../shape";
import { type Axes, planAxes } from "../axes";
import { Memo } from "../memo";
import type { Strided } from "../storage";
import type { Formula } from "./parse";

/** An operand with no storage, whose value is its own position: `offset` plus index times stride. */
export class Position implements Geometry {
  constructor(
    readonly shape: Shape,
    readonly strides: Shape,
    readonly offset = 0,
  ) {}

  /** The index along `dim` of a tensor of `shape`. */
  static along(shape: Shape, dim: number): Position {
    return new Position(
      shape.map((size, other) => (other === dim ? size : 1)),
      shape.map(() => 1),
    );
  }
}

export type Input = Strided | Position | Scalar;

export const isStrided = (input: Input): input is Strided => !isScalar(input) && !(input instanceof Position);

/** Builds the error for a failed `check`, from the value that it reported. */
export type Fault = (value: number) => Error;

export interface Request {
  formula: Formula;
  /** In the order of `formula.inputs`. */
  inputs: readonly Input[];
  /** Names of the formula's values, and where each goes. */
  outputNames: readonly string[];
  outputs: readonly Strided[];
  /** The broadcast shape of all operands. */
  shape: Shape;
  /** The dimensions that reductions run over. */
  dims: Shape;
  compute: DType;
  fault?: Fault;
}

const NOWHERE: Geometry = { shape: [], strides: [], offset: 0 };
const NO_LOOP: Axes = { sizes: [], strides: [], count: 1 };

/** What follows from a call's shapes, strides and dtypes alone. A training loop meets the same few each step. */
export interface Plan {
  /** The loops over kept dimensions, and within each row those over reduced dimensions. */
  readonly rows: Axes;
  readonly inner: Axes;
  /** Whether the main operand is closer to contiguous within a row than across rows. */
  readonly innerIsFast: boolean;
  /** For each slot, whether it has more than one element in a row. */
  readonly varies: readonly boolean[];
  /** Equal for two plans that the same generated code can serve. */
  readonly key: string;
  /** Left for each back end to keep what it has prepared. */
  cpu: unknown;
  gpu: unknown;
}

const letterOf = (slot: Input): string =>
  isScalar(slot) ? "#" : slot instanceof Position ? "@" : DTYPES[slot.dtype].code;

function makePlan(
  { formula, shape, dims, outputs, outputNames, compute }: Request,
  slots: readonly Input[],
): Plan {
  const geometries = slots.map((slot) => (isScalar(slot) ? NOWHERE : slot));
  const varies = geometries.map((own) =>
    dims.some((dim) => (own.shape[dim - shape.length + own.shape.length] ?? 1) !== 1),
  );
  const reduces = formula.reductions.length > 0;
  const main = Math.max(
    slots.findIndex((slot, i) => varies[i] && !(slot instanceof Position)),
    0,
  );
  const rows = planAxes(
    shape,
    without(range(shape.length), dims),
    geometries,
    reduces ? geometries[main] : outputs[0],
  );
  const inner = reduces ? planAxes(shape, dims, geometries, geometries[main]) : NO_LOOP;
  const innerIsFast = reduces && (inner.strides[main].at(-1) ?? 0) <= (rows.strides[main].at(-1) || Infinity);
  const letters = slots.map((slot, i) => letterOf(slot) + (varies[i] ? "*" : "")).join("");
  const key = `${formula.id}${DTYPES[compute].code}${rows.sizes.length}.${inner.sizes.length}${letters}${outputNames}`;
  return { rows, inner, innerIsFast, varies, key, cpu: null, gpu: null };
}

const plans = new Memo<Plan>(20_000);

export class FormulaCall {
  /** Inputs, then outputs. Generated code refers to them by their index here. */
  readonly slots: readonly Input[];
  readonly plan: Plan;

  constructor(readonly request: Request) {
    const { formula, shape, dims, inputs, outputs, outputNames, compute } = request;
    const slots = inputs.slice();
    for (const output of outputs) slots.push(output);
    plans.begin(formula.id).add(DTYPES[compute].code.charCodeAt(0)).addList(shape).addList(dims);
    for (const name of outputNames) plans.add(formula.names.indexOf(name));
    for (const slot of slots) {
      plans.add(letterOf(slot).charCodeAt(0));
      if (!isScalar(slot)) plans.addList(slot.shape).addList(slot.strides);
    }
    this.slots = slots;
    this.plan = plans.find() ?? plans.keep(makePlan(request, slots));
  }
}
