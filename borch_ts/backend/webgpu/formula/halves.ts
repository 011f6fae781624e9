/** Cuts a formula of one pass in two: one that reduces the chunks of each row, and one that finishes from their totals. */

import { DTYPES, type DType } from "../../../dtype";
import { collapse, contiguousStrides, product } from "../../../shape";
import { makePlan, type Plan, type Slot } from "../../formula/call";
import { formulaOf, inputTerm, type Term } from "../../formula/parse";
import { passesBefore } from "../../formula/render";
import { activeGpu } from "../device/gpu";
import type { PooledBuffer } from "../device/pool";
import type { Run } from "../program";

const TOTALS = { f32: "float32", i32: "int32", i64: "int64" } as const satisfies Record<string, DType>;

export function canHalve({ formula, slots, outputNames, early, varies }: Plan): boolean {
  return (
    !formula.values.has("check") &&
    formula.reductions.length > 0 &&
    formula.reductions.every((term) => passesBefore(term) === 1) &&
    slots.every(({ kind }) => kind !== "position") &&
    outputNames.every((name, i) => !varies[formula.inputs.length + i] || early.includes(name))
  );
}

/** A plan over some of `whole`'s slots and the totals, with where its operands are among those of both. */
function partOf(whole: Plan, values: [string, Term][], totals: Map<string, Slot>, shape: Plan["shape"]) {
  const formula = formulaOf(new Map(values));
  const outputNames = values.map(([name]) => name);
  const given = whole.formula.inputs.map((name, i) => ({ name, slot: whole.slots[i] }));
  const tensors = [
    ...whole.outputNames.map((name) => `=${name}`),
    ...given.filter(({ slot }) => slot.kind === "tensor").map(({ name }) => name),
  ];
  const scalars = given.filter(({ slot }) => slot.kind !== "tensor").map(({ name }) => name);
  const input = (name: string): Slot => totals.get(name) ?? whole.slots[whole.formula.inputs.indexOf(name)];
  const output = (name: string): Slot =>
    totals.get(name) ?? whole.slots[given.length + whole.outputNames.indexOf(name)];
  const slots = [...formula.inputs.map(input), ...outputNames.map(output)];
  const known = [...tensors, ...totals.keys()];
  return {
    plan: makePlan({ ...whole, formula, slots, outputNames, shape }),
    tensors: [
      ...outputNames.map((name) => known.indexOf(totals.has(name) ? name : `=${name}`)),
      ...formula.inputs.filter((name) => known.includes(name)).map((name) => known.indexOf(name)),
    ],
    scalars: formula.inputs.filter((name) => scalars.includes(name)).map((name) => scalars.indexOf(name)),
  };
}

/** `runChunks` lowers the first half, and `runRest` the second. */
export function halvedRun(
  whole: Plan,
  splits: number,
  runChunks: (plan: Plan) => Run,
  runRest: (plan: Plan) => Run,
): Run {
  const { formula, outputNames, varies } = whole;
  // A second half may be halved in its turn.
  const prefix = formula.inputs.includes("partial0") ? "subtotal" : "partial";
  const names = formula.reductions.map((_, i) => `${prefix}${i}`);
  const rowShape = collapse(whole.shape, whole.dims);
  const strides = contiguousStrides(rowShape).map((stride) => stride * splits);
  const dtypes = formula.reductions.map(({ compute = whole.compute }) => TOTALS[DTYPES[compute].lane]);
  const totals = (shape: Plan["shape"], strides: Plan["shape"]): Map<string, Slot> =>
    new Map(names.map((name, i) => [name, { kind: "tensor", dtype: dtypes[i], shape, strides }]));

  const rewritten = new Map<Term, Term>(
    formula.reductions.map((term, i) => [
      term,
      { ...term, args: [{ ...inputTerm(names[i]), compute: term.compute }] },
    ]),
  );
  const rewrite = (term: Term): Term => {
    if (!rewritten.has(term)) rewritten.set(term, { ...term, args: term.args.map(rewrite) });
    return rewritten.get(term) as Term;
  };
  const outputs = (perElement: boolean): [string, Term][] =>
    outputNames
      .filter((_, i) => varies[formula.inputs.length + i] === perElement)
      .map((name) => [name, formula.values.get(name) as Term]);

  const [dim] = whole.dims;
  const spread = rowShape.with(dim, splits);
  const partials = formula.reductions.map((term, i): [string, Term] => [names[i], term]);
  const finished = outputs(false).map(([name, term]): [string, Term] => [name, rewrite(term)]);
  const first = partOf(whole, [...partials, ...outputs(true)], totals(rowShape, strides), whole.shape);
  const second = partOf(whole, finished, totals(spread, strides.with(dim, 1)), spread);
  const parts = [
    { ...first, run: runChunks(first.plan) },
    { ...second, run: runRest(second.plan) },
  ];
  const sizes = dtypes.map((dtype) => product(spread) * DTYPES[dtype].bytes);

  return (buffers, offsets, given) => {
    const { pool } = activeGpu();
    const held: PooledBuffer[] = sizes.map((bytes) => pool.acquire(bytes));
    const all = [...buffers, ...held];
    for (const { run, tensors, scalars } of parts) {
      run(
        tensors.map((i) => all[i]),
        tensors.map((i) => offsets[i] ?? 0),
        scalars.map((i) => given[i]),
        undefined,
      );
    }
    for (const buffer of held) pool.release(buffer);
  };
}
