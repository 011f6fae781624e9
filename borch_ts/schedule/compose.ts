/** Writes the formulas of a group as one. Each value is rounded as if it had been stored. */

import { makePlan, type Plan, type Slot } from "../backend/formula/call";
import { formulaOf, inputTerm, type Term } from "../backend/formula/parse";
import { passesBefore } from "../backend/formula/render";
import type { DType } from "../dtype";
import { type Access, type Group, isSame, type Member, reach } from "./group";
import type { ScalarSource, Use } from "./steps";

export interface Composed {
  plan: Plan;
  outputs: Use[];
  inputs: Use[];
  scalars: ScalarSource[];
}

/** An input of the whole group. */
interface Given {
  readonly name: string;
  readonly access: Access;
  readonly scalar: ScalarSource | null;
  /** A tensor is loaded once for each dtype of arithmetic. */
  readonly terms: Map<DType, Term>;
}

class Composer {
  readonly given: Given[] = [];
  /** What each place holds after the members so far. */
  readonly values = new Map<number, Term>();

  add(member: Member): void {
    const { form } = member.entry.routine;
    if (form.kind !== "formula") {
      this.hold(member.outputs[0], this.input(member, 0, "float32"));
      return;
    }
    const { formula, compute, outputNames } = form.plan;
    const copies = new Map<Term, Term>();
    const copy = (term: Term): Term => {
      let made = copies.get(term);
      made ??=
        term.kind === "input"
          ? this.input(member, formula.inputs.indexOf(term.text), compute)
          : { ...term, compute, args: term.args.map(copy) };
      copies.set(term, made);
      return made;
    };
    const results = outputNames.map((name) => copy(formula.values.get(name) as Term));
    for (const [index, result] of results.entries()) this.hold(member.outputs[index], result);
  }

  private hold({ place, dtype }: Access, value: Term): void {
    this.values.set(place, { kind: "store", text: dtype, args: [value], compute: dtype, shared: true });
  }

  private input({ entry, inputs }: Member, slot: number, compute: DType): Term {
    const access = inputs[slot];
    const value = this.values.get(access.place);
    if (value) return { kind: "load", text: "", args: [value], compute };
    let given =
      access.kind === "tensor" ? this.given.find((other) => isSame(other.access, access)) : undefined;
    if (!given) {
      const index = inputs.slice(0, slot).filter(({ kind }) => kind !== "tensor").length;
      const isLate = access.kind === "scalar" || access.kind === "position";
      const scalar = isLate ? { kernel: entry.index, index, shift: access.offset } : null;
      given = { name: `in${this.given.length}`, access, scalar, terms: new Map() };
      this.given.push(given);
    }
    if (!given.terms.has(compute)) given.terms.set(compute, { ...inputTerm(given.name), compute });
    return given.terms.get(compute) as Term;
  }
}

export function compose({ members, shape, dims, stores }: Group): Composed {
  const composer = new Composer();
  for (const member of members) composer.add(member);
  const values = stores.map(({ access }, i): [string, Term] => [
    `out${i}`,
    composer.values.get(access.place) as Term,
  ]);
  const formula = formulaOf(new Map(values));
  const given = formula.inputs.map((name) => composer.given.find((one) => one.name === name) as Given);
  const outputs = stores.map(({ access }) => access);
  const slots = [...given.map(({ access }) => access), ...outputs].map(
    (access): Slot => ({
      kind: access.kind,
      dtype: access.dtype,
      strides: access.strides,
      shape: reach(access, shape),
    }),
  );
  const outputNames = values.map(([name]) => name);
  const early =
    formula.reductions.length > 0
      ? values.filter(([, term]) => passesBefore(term) === 0).map(([name]) => name)
      : [];
  return {
    plan: makePlan({ formula, slots, outputNames, early, shape, dims: dims ?? [], compute: "float32" }),
    outputs,
    inputs: given.map(({ access }) => access).filter(({ kind }) => kind === "tensor"),
    scalars: given.flatMap(({ scalar }) => scalar ?? []),
  };
}
