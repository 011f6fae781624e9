/** Every op by surface and name. Python, `dir()`, `help()` and the reference page all read this. */

import { settleAliases } from "../backend/aliases";
import type { Storage } from "../backend/storage";
import { isComplex } from "../dtype";
import { closeArena, openArena } from "../lifetime";
import { Tensor } from "../tensor";
import type { Convention } from "./conventions";
import type { Rewording } from "./mismatch";
import { type Schema, SURFACES, type Surface } from "./schema";

export type Body = (args: unknown[]) => unknown;

/** What an `out=` tensor must satisfy, where PyTorch asks more than a dtype that can hold the result. */
export interface OutRules {
  readonly sameDtype?: boolean;
  /** It shares no memory with the arguments. */
  readonly apart?: boolean;
}

export interface Declaration {
  readonly schema: Schema;
  readonly doc: string;
  /** Python's name for its operator, without underscores: `add` for `+`. */
  readonly operator?: string;
  readonly rewording?: Rewording;
  readonly out?: OutRules;
  readonly convention?: Convention;
  readonly crossesDevices?: boolean;
  /** Takes bound arguments. */
  readonly body: Body;
  /** Takes over when a tensor among them is complex. */
  complex?: Body;
  twin?: Declaration;
  /** Set when `body` is a generator that a driver must run. */
  readonly isTask?: boolean;
}

export type Overloads = Declaration[];

export const registry = Object.fromEntries(SURFACES.map((surface) => [surface, new Map()])) as Record<
  Surface,
  Map<string, Overloads>
>;

/** The `torch` and `F` surfaces, for JavaScript callers. */
export const functions: Record<string, unknown> = {};

export function tensorsIn(value: unknown): Tensor[] {
  if (value instanceof Tensor) return [value];
  return value !== null && typeof value === "object" && !ArrayBuffer.isView(value)
    ? Object.values(value).flatMap(tensorsIn)
    : [];
}

export const storagesIn = (value: unknown): Storage[] => tensorsIn(value).map((tensor) => tensor.storage);

function holdsComplex(values: unknown[]): boolean {
  for (const value of values)
    if (value instanceof Tensor ? isComplex(value.dtype) : Array.isArray(value) && holdsComplex(value))
      return true;
  return false;
}

/** Runs an op on bound arguments, and releases its temporaries. */
export function run(declaration: Declaration, args: unknown[]): unknown {
  const mark = openArena();
  let result: unknown;
  try {
    const body = declaration.complex && holdsComplex(args) ? declaration.complex : declaration.body;
    result = body(args);
    settleAliases();
    return result;
  } finally {
    closeArena(mark, result);
  }
}
