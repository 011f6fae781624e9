/** What every shader of a formula has in common: how its slots are declared, loaded and stored. */

import { DTYPES, type DType, type Lane } from "../../../dtype";
import { range } from "../../../shape";
import type { Axes } from "../../axes";
import type { Plan } from "../../formula/call";
import type { Accumulator, Dialect, Typed } from "../../formula/render";
import { type Spec, wgslType } from "../declarations";
import * as wgsl from "../wgsl/dialect";

export const THREADS = 256;

/** Other names are made by adding a digit, so this one ends in a letter. */
export const nameOf = (slot: number): string => `slot${slot}x`;

/** The slots that have a position of their own in each turn of a loop. */
export const placedSlots = ({ slots }: Plan): number[] =>
  range(slots.length).filter((slot) => slots[slot].kind === "tensor" || slots[slot].kind === "position");

/** The tensors among `slots` whose neighbours along `axes` are neighbours in memory. */
export const vectorSlots = ({ slots: all }: Plan, { strides, count }: Axes, slots: number[]): number[] =>
  slots.filter((slot) => all[slot].kind === "tensor" && (strides[slot].at(-1) === 1 || count === 1));

/** For the key of a shader that goes in fours: whether each of `slots` is a vector, is repeated, or lies apart. */
export const stylesOf = ({ strides }: Axes, slots: number[], vectors: number[]): string =>
  slots.map((slot) => (vectors.includes(slot) ? "v" : strides[slot].at(-1) === 0 ? "r" : "a")).join("");

/** Its low two bits are clear if all of `lengths` are multiples of four. */
export const outOfStep = (lengths: readonly number[]): number =>
  lengths.reduce((all, length) => all | length, 0);

export const hasOnlyWords = ({ slots }: Plan): boolean =>
  slots.every(({ kind, dtype }) => kind !== "tensor" || DTYPES[dtype].lane !== "i64");

export const eachSlot = (slots: Iterable<number>, line: (slot: number, name: string) => string): string =>
  [...slots].map((slot) => line(slot, nameOf(slot))).join("\n");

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

  protected declareFour(slot: number): string {
    return `var ${nameOf(slot)}s: vec4<${wgslType(this.plan.slots[slot].dtype)}>;`;
  }

  /** Four elements from the cursor on, along the last of the loops called `name`. */
  protected four(slot: number, name: string, { sizes, strides }: Axes, isVector: boolean): string {
    const [own, cursor] = [nameOf(slot), this.cursor(slot)];
    if (isVector) return `${own}4(${cursor})`;
    const step = `p.${name}_step${(this.placed.indexOf(slot) + 1) * sizes.length - 1}`;
    const places = strides[slot].at(-1) === 0 ? [cursor] : range(4).map((j) => `${cursor} + ${j} * ${step}`);
    return this.plan.slots[slot].kind === "position"
      ? `p.${own} + vec4(${places})`
      : `vec4(${places.map((at) => `${own}(${at})`)})`;
  }

  protected put(slot: number, code: string): string {
    return `set_${nameOf(slot)}(${this.cursor(slot)}, ${code});`;
  }
}
