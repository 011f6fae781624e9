/** What every shader of a formula has in common: how its slots are declared, loaded and stored. */

import { DTYPES, type DType, type Lane } from "../../../dtype";
import { range } from "../../../shape";
import type { Axes } from "../../axes";
import type { Plan } from "../../formula/call";
import type { Accumulator, Dialect, Typed } from "../../formula/render";
import type { Spec } from "../declarations";
import * as wgsl from "../wgsl/dialect";

export const THREADS = 256;

/** Other names are made by adding a digit, so this one ends in a letter. */
export const nameOf = (slot: number): string => `slot${slot}x`;

/** The slots that have a position of their own in each turn of a loop. */
export const placedSlots = ({ slots }: Plan): number[] =>
  range(slots.length).filter((slot) => slots[slot].kind === "tensor" || slots[slot].kind === "position");

/** The parameters that `locate(name, ...)` reads. It knows each of `slots` by its index in that list. */
export const loopParameters = (name: string, { sizes, strides }: Axes, slots: number[]) => ({
  [`${name}_size`]: sizes,
  [`${name}_step`]: slots.flatMap((slot) => strides[slot]),
});

export function operandsOf({ slots, formula }: Plan): Required<Pick<Spec, "inputs" | "outputs" | "scalars">> {
  const [inputs, outputs]: Spec["inputs"][] = [{}, {}];
  const scalars = [];
  for (const [slot, { kind, dtype }] of slots.entries()) {
    if (kind === "tensor") (slot < formula.inputs.length ? inputs : outputs)[nameOf(slot)] = { dtype };
    else if (kind !== "product") scalars.push({ name: nameOf(slot), lane: DTYPES[dtype].lane });
  }
  return { inputs, outputs, scalars };
}

export abstract class SlotDialect implements Dialect {
  readonly number = wgsl.number;
  readonly convert = wgsl.convert;
  readonly apply = wgsl.apply;
  readonly select = wgsl.select;
  protected readonly placed: number[];

  constructor(readonly plan: Plan) {
    this.placed = placedSlots(plan);
  }

  /** The position of a tensor's or a position's element. */
  protected abstract cursor(slot: number): string;
  abstract failUnless(condition: string, value: string): string;
  abstract reduce(accumulators: Accumulator[], body: string[]): string;
  abstract eachElement(body: string[]): string;
  abstract oncePerRow(body: string[]): string;

  define(name: string, code: string): string {
    return `let ${name} = ${code};`;
  }

  load(slot: number, lane: Lane): Typed {
    const { kind, dtype } = this.plan.slots[slot];
    const name = nameOf(slot);
    if (kind === "scalar")
      return { code: lane === "i64" ? `vec2u(u32(p.${name}0), u32(p.${name}1))` : `p.${name}`, kind: lane };
    const code = this.element(slot);
    if (kind === "position") return { code, kind: "i32" };
    if (dtype === "bool") return { code: `(${code} != 0)`, kind: "bool" };
    return { code: this.convert({ code, kind: DTYPES[dtype].lane }, lane), kind: lane };
  }

  store(slot: number, value: Typed): string {
    const { dtype } = this.plan.slots[slot];
    return this.put(
      slot,
      dtype === "bool" ? `i32(${this.convert(value, "bool")})` : this.convert(value, DTYPES[dtype].lane),
    );
  }

  /** The compiler cannot see through `stored`, so it neither merges the ops on either side nor folds constants. */
  asStored(code: string, dtype: DType): string {
    const { lane } = DTYPES[dtype];
    return wgsl.narrowed(lane === "i64" ? code : this.apply("stored", [code], lane), dtype);
  }

  protected element(slot: number): string {
    const name = nameOf(slot);
    return this.plan.slots[slot].kind === "position"
      ? `(p.${name} + ${this.cursor(slot)})`
      : `${name}(${this.cursor(slot)})`;
  }

  protected put(slot: number, code: string): string {
    return `set_${nameOf(slot)}(${this.cursor(slot)}, ${code});`;
  }
}
