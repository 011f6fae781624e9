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

/** An input or an output, as generated code sees it. A `product` is the value that an epilogue is handed. */
export interface Slot {
  readonly kind: "tensor" | "position" | "scalar" | "product";
  readonly dtype: DType;
  readonly shape: Shape;
  readonly strides: Shape;
}

/** A request without its storages, offsets and scalars. */
export interface Description extends Pick<Request, "formula" | "outputNames" | "shape" | "dims" | "compute"> {
  /** Inputs, then outputs. */
  readonly slots: readonly Slot[];
  /** Outputs that need no reduction and overwrite no input. The first pass over the row stores them. */
  readonly early: readonly string[];
}

const NO_LOOP: Axes = { sizes: [], strides: [], count: 1 };

/** What follows from a call's shapes, strides and dtypes alone. A training loop meets the same few each step. */
export interface Plan extends Description {
  readonly reduces: boolean;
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

const LETTERS = { scalar: "#", position: "@", product: "&" };

export function makePlan(description: Description): Plan {
  const { formula, shape, dims, slots, outputNames, early, compute } = description;
  const varies = slots.map((own) =>
    dims.some((dim) => (own.shape[dim - shape.length + own.shape.length] ?? 1) !== 1),
  );
  const reduces = formula.reductions.length > 0 || dims.length > 0;
  const main = Math.max(
    slots.findIndex(({ kind }, i) => varies[i] && kind === "tensor"),
    0,
  );
  const written = slots.find(({ kind }) => kind === "product") ?? slots[formula.inputs.length];
  const rows = planAxes(shape, without(range(shape.length), dims), slots, reduces ? slots[main] : written);
  const inner = reduces ? planAxes(shape, dims, slots, slots[main]) : NO_LOOP;
  const innerIsFast = reduces && (inner.strides[main].at(-1) ?? 0) <= (rows.strides[main].at(-1) || Infinity);
  const letters = slots.map(
    ({ kind, dtype }, i) => (kind === "tensor" ? DTYPES[dtype].code : LETTERS[kind]) + (varies[i] ? "*" : ""),
  );
  const key = `${formula.id}${DTYPES[compute].code}${rows.sizes.length}.${inner.sizes.length}${letters.join("")}${outputNames}/${early}`;
  return {
    formula,
    shape,
    dims,
    slots,
    outputNames,
    early,
    compute,
    reduces,
    rows,
    inner,
    innerIsFast,
    varies,
    key,
    cpu: null,
    gpu: null,
  };
}

function slotOf(input: Input, compute: DType): Slot {
  if (isScalar(input)) return { kind: "scalar", dtype: compute, shape: [], strides: [] };
  const { shape, strides } = input;
  return input instanceof Position
    ? { kind: "position", dtype: "int32", shape, strides }
    : { kind: "tensor", dtype: input.dtype, shape, strides };
}

const letterOf = (slot: Input): string =>
  isScalar(slot) ? LETTERS.scalar : slot instanceof Position ? LETTERS.position : DTYPES[slot.dtype].code;

const plans = new Memo<Plan>(20_000);

export class FormulaCall {
  /** Inputs, then outputs. Generated code refers to them by their index here. */
  readonly slots: readonly Input[];
  readonly plan: Plan;

  static of(request: Request): FormulaCall {
    return new FormulaCall(request);
  }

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
    this.plan =
      plans.find() ??
      plans.keep(makePlan({ ...request, slots: slots.map((slot) => slotOf(slot, compute)), early: [] }));
  }
}
