/** One use of a formula: its operands, its outputs and the loops that join them. */

import { DTYPES, type DType, isScalar, type Scalar } from "../../dtype";
import { type Geometry, range, type Shape, without } from "../../shape";
import { type Axes, flatAxes, planAxes } from "../axes";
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

export class FormulaCall {
  /** Inputs, then outputs. Generated code refers to them by their index here. */
  readonly slots: readonly Input[];
  readonly geometries: readonly Geometry[];
  /** The loops over kept dimensions, and within each row those over reduced dimensions. */
  readonly rows: Axes;
  readonly inner: Axes;
  /** Whether the main operand is closer to contiguous within a row than across rows. */
  readonly innerIsFast: boolean = false;

  constructor(readonly request: Request) {
    const { shape, dims, inputs, outputs } = request;
    this.slots = inputs.concat(outputs);
    this.geometries = this.slots.map((slot) => (isScalar(slot) ? NOWHERE : slot));
    if (request.formula.reductions.length === 0) {
      this.rows =
        flatAxes(shape, this.geometries) ?? planAxes(shape, range(shape.length), this.geometries, outputs[0]);
      this.inner = NO_LOOP;
      return;
    }
    const main = Math.max(
      this.slots.findIndex((slot, i) => this.varies(i) && !(slot instanceof Position)),
      0,
    );
    this.rows = planAxes(shape, without(range(shape.length), dims), this.geometries, this.geometries[main]);
    this.inner = planAxes(shape, dims, this.geometries, this.geometries[main]);
    const rowStride = this.rows.strides[main].at(-1) || Infinity;
    this.innerIsFast = (this.inner.strides[main].at(-1) ?? 0) <= rowStride;
  }

  /** Whether slot `index` has more than one element in a row. */
  varies(index: number): boolean {
    const { shape } = this.geometries[index];
    const lead = this.request.shape.length - shape.length;
    for (const dim of this.request.dims) if ((shape[dim - lead] ?? 1) !== 1) return true;
    return false;
  }

  /** Equal for two calls that the same generated code can serve. */
  get key(): string {
    const { formula, compute, outputNames } = this.request;
    let key = `${formula.id}${DTYPES[compute].code}${this.rows.sizes.length}.${this.inner.sizes.length}`;
    for (let i = 0; i < this.slots.length; i++) {
      const slot = this.slots[i];
      key += isScalar(slot) ? "#" : slot instanceof Position ? "@" : DTYPES[slot.dtype].code;
      if (this.inner !== NO_LOOP && this.varies(i)) key += "*";
    }
    return outputNames.length === 1 ? key + outputNames[0] : key + outputNames.join();
  }
}
