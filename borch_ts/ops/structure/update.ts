/** Ops that change some elements of a tensor. In place, they cost what they touch. */

import { isRecording, type Operand, op } from "../../dispatch";
import type { Arguments, Op } from "../../dispatch/types";
import { checkNoOverlap, checkNoRepeats } from "../../dispatch/write";
import { DTYPES, type DType, isIntegral, isScalar, type Scalar } from "../../dtype";
import type { Shape } from "../../shape";
import { Tensor } from "../../tensor";
import { searchsorted } from "../reduction/bins";
import { withRankAtLeast } from "./arrangement";
import { filled } from "./creation";
import { lookUp, positionsOf, putInto_ } from "./lookup";

/** The arguments of `lookUp` and `putInto_` that follow the table, and the dense side's shape. */
export interface Places {
  at: [indices: Tensor[], dims: Shape, walk: Shape];
  shape: Shape;
}

export interface Update extends Places {
  source: Operand;
  /** `set`, `sum`, `prod`, `mean`, `amax` or `amin`. */
  reduce: string;
  /** False if the old values of the named elements take no part. */
  includeSelf?: boolean;
}

/** The table that places refer to: a 0-d tensor counts as a vector. */
export const vector = (input: Tensor): Tensor => withRankAtLeast(input, 1);

const COMBINERS: Record<string, string> = { prod: "multiply", amax: "max", amin: "min" };

export const reduceInto = op(
  "runtime.reduceInto(table: Tensor, indices: Tensor[], dims: int[], walk: int[], dense: Tensor, reduce: str, left_out: Tensor? = None)",
  "A copy of `table` with `dense` folded into the named elements, by `prod`, `amax` or `amin`.",
).primitive({
  forward: (table, indices, dims, walk, dense, reduce) =>
    putInto_(table.clone(), indices, dims, walk, dense, COMBINERS[reduce]),
  saves: ["table", "indices", "dense", "left_out", "result"],
  backward(grad, { table, indices, dims, walk, dense, reduce, left_out, result }) {
    const at = [indices, dims, walk] as const;
    const pick = (whole: Tensor): Tensor => lookUp(whole, ...at, dense.shape);
    const count = (start: Tensor, marks: Tensor): Tensor =>
      putInto_(start.convert(grad.dtype), ...at, marks.cast(grad.dtype), "add");
    if (reduce !== "prod") {
      // Equal extremes share the gradient. In PyTorch so does an old value that was left out, whose share is lost.
      const [kept, won] = [(left_out ?? table).eq(result), dense.eq(pick(result))];
      const share = grad.div(count(kept, won));
      return { table: share.mul(kept), dense: pick(share).mul(won) };
    }
    const isZero = dense.eq(0);
    const nonzero = dense.maskedFill(isZero, 1);
    const noOtherZero = pick(count(grad.newZeros(table.shape), isZero)).eq(isZero);
    const others = pick(reduceInto(table, ...at, nonzero, "prod").mul(grad)).div(nonzero);
    return { table: reduceInto(grad, ...at, dense, "prod"), dense: others.mul(noOtherZero) };
  },
});

/** The value that changes nothing under `reduce`. */
function neutral(reduce: string, dtype: DType): Scalar {
  if (reduce !== "amax" && reduce !== "amin") return reduce === "prod" ? 1 : 0;
  if (!isIntegral(dtype)) return reduce === "amax" ? -Infinity : Infinity;
  const bound = 1n << BigInt(8 * DTYPES[dtype].bytes - 1);
  if (dtype === "bool" || dtype.startsWith("uint")) return reduce === "amax" ? 0 : 2n * bound - 1n;
  return reduce === "amax" ? -bound : bound - 1n;
}

const spread = (source: Operand, shape: Shape, dtype: DType): Tensor =>
  (isScalar(source) ? filled([], source, dtype) : source).expand(shape);

/** A copy of `original` with the update made. */
function updated(original: Tensor, { at, shape, source, reduce, includeSelf = true }: Update): Tensor {
  const { dtype } = original;
  const dense = spread(source, shape, dtype);
  const table = original.clone("contiguous_format");
  const leftOut =
    !includeSelf && reduce in COMBINERS && isRecording([dense]) ? original.detach().clone() : null;
  if (!includeSelf) putInto_(table, ...at, spread(neutral(reduce, dtype), shape, dtype), "set");
  if (reduce in COMBINERS) return reduceInto(table, ...at, dense, reduce, leftOut);
  putInto_(table, ...at, dense, reduce === "set" ? "set" : "add");
  if (reduce !== "mean") return table;
  const counts = putInto_(
    filled(table.shape, Number(includeSelf), dtype),
    ...at,
    spread(1, shape, dtype),
    "add",
  );
  return table.div(counts.maskedFill(counts.eq(0), 1), isIntegral(dtype) ? "floor" : null);
}

/** For each of `keys`, how many are smaller: a number below their count that only equal keys share. */
export const ranksOf = (keys: Tensor): Tensor => searchsorted(keys.flatten().sort()[0], keys, true);

/** The new values of the named elements, worked out in a table that holds only them. */
function updatedElements(table: Tensor, update: Update): Tensor {
  const { at, shape } = update;
  const slots = ranksOf(positionsOf(table, ...at, shape));
  const inSlots: Places["at"] = [[slots], [0], shape.map(() => -1)];
  const compact = putInto_(table.newZeros([slots.count]), ...inSlots, lookUp(table, ...at, shape), "set");
  return lookUp(updated(compact, { ...update, at: inSlots }), ...inSlots, shape);
}

/** Sorting the named elements beats copying a table that has this many for each of them. */
const WORTH_A_SORT = 32;

/** Writes once, so that the version moves by one and an op that has to wait has changed nothing yet. */
function update_(table: Tensor, update: Update): void {
  const { at, shape, source, reduce, includeSelf = true } = update;
  const dense = spread(source, shape, table.dtype);
  if (reduce === "set" || (reduce === "sum" && includeSelf))
    putInto_(table, ...at, dense, reduce === "set" ? "set" : "add");
  // The derivatives of the other reductions need a copy of the old table, in PyTorch too.
  else if (isRecording([table, dense]) || table.count <= WORTH_A_SORT * dense.count)
    table.copy_(updated(table, update));
  else putInto_(table, ...at, updatedElements(table, update), "set");
}

/** Gives the in-place twin of `target` a body of its own, in place of computing aside and copying in. */
export function defineTwin<S extends string>(
  target: Op<S>,
  gradFn: string,
  write: (...args: Arguments<S>) => void,
): void {
  const body = (args: unknown[]): Tensor => {
    const input = args[0] as Tensor;
    checkNoRepeats(input);
    write(...(args as Arguments<S>));
    if (!input.base && input.gradFn && isRecording(args)) input.gradFn.name = gradFn;
    return input;
  };
  Object.assign(target.declaration.twin as object, { body });
}

type Plan<S> = (...args: Arguments<S>) => Update;

function declareUpdate<S extends string>(schema: S, doc: string, gradFn: string, plan: Plan<S>): Op<S> {
  const copying = (...args: Arguments<S>): Tensor => {
    const [input] = args as unknown as [Tensor];
    const result = updated(vector(input), plan(...args));
    return input.rank === 0 ? result.view([]) : result;
  };
  const declared = op(schema, doc).composite(copying as never, gradFn);
  defineTwin(declared, gradFn, (...args) => {
    const [input, ...others] = args as unknown as [Tensor, ...unknown[]];
    for (const other of others)
      if (other instanceof Tensor && other.rank > 0 && input.count > 0) checkNoOverlap(input, other);
    if (input.rank === 0) input.copy_(copying(...args));
    else update_(input, plan(...args));
  });
  return declared;
}

/** Declares an op and its twin from a plan, which checks the arguments and says what to change. */
export function updateOp<const S extends string>(
  schema: S,
  doc: string,
  gradFn: string,
): { planned(plan: Plan<S>): Op<S> } {
  return { planned: (plan) => declareUpdate(schema, doc, gradFn, plan) };
}
