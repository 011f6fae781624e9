/** Matches a call's arguments to a schema. */

import { meta } from "../backend/meta";
import { DTYPES, float, isComplex, isFloating, isIntegral, isScalar, type Scalar } from "../dtype";
import { AssertionError, NotImplementedError, RuntimeError } from "../errors";
import { Generator } from "../generator";
import { Tensor } from "../tensor";
import {
  because,
  type Caller,
  JAVASCRIPT_CALLER,
  type Mismatch,
  missing,
  noneFits,
  type Rewording,
  refusal,
  tooMany,
  wrongType,
} from "./mismatch";
import type { Parameter, Schema } from "./schema";
import type { TypeName } from "./types";
import { Memory } from "./values";

export type Keywords = Record<string, unknown>;

/** Returns undefined for a value of another type. Only a `lenient` one reads a tensor as a number. */
type Converter = (value: unknown, lenient: boolean) => unknown;

/** The one value of a tensor that the CPU can read; otherwise this throws `NeedsRead`. */
export function scalarOf(tensor: Tensor): Scalar {
  if (isComplex(tensor.dtype))
    throw new NotImplementedError("a complex number is not supported for this argument");
  const value = tensor.storage.host(tensor)[tensor.offset];
  if (tensor.dtype === "bool") return value !== 0;
  if (typeof value === "bigint") return Number.isSafeInteger(Number(value)) ? Number(value) : value;
  return isFloating(tensor.dtype) ? float(value) : value;
}

function toTensor(value: unknown): Tensor | undefined {
  if (!(value instanceof Tensor)) return undefined;
  if (value.refs > 0) return value;
  throw new RuntimeError(
    "This tensor was released when its scope ended. To use it afterwards, pass it to keepAlive(tensor), " +
      "or to the scope's keep(tensor) to hand it to the enclosing scope.",
  );
}

function toScalar(value: unknown, lenient: boolean): Scalar | undefined {
  if (isScalar(value)) return value;
  return lenient && value instanceof Tensor && value.count === 1 ? scalarOf(value) : undefined;
}

export function toInt(value: unknown, lenient: boolean): number | undefined {
  if (typeof value === "number") return Number.isInteger(value) ? value : undefined;
  if (typeof value === "bigint") return Number(value);
  const fits = lenient && value instanceof Tensor && value.count === 1 && isIntegral(value.dtype);
  return fits ? Number(scalarOf(value)) : undefined;
}

function toFloat(value: unknown, lenient: boolean): number | undefined {
  const scalar = toScalar(value, lenient);
  return scalar === undefined ? undefined : Number(scalar);
}

export function toDevice(value: unknown): string | undefined {
  if (typeof value !== "string" && typeof value !== "number") return undefined;
  const type = typeof value === "number" ? "cuda" : value.split(":")[0];
  if (type === "cpu" || type === "webgpu") return "cpu";
  if (type === "meta") {
    meta.isInUse = true;
    return type;
  }
  const hint = 'Tensors on "cpu" already compute on this tab\'s GPU; torch.backend() names it.';
  if (type === "cuda") throw new AssertionError(`Torch not compiled with CUDA enabled. ${hint}`);
  if (type in DTYPES) return undefined;
  throw new RuntimeError(`There is no "${type}" device in a browser tab. ${hint}`);
}

const listOf =
  (item: Converter, acceptsOne: boolean): Converter =>
  (value, lenient) => {
    if (!Array.isArray(value) && !acceptsOne) return undefined;
    const items = [];
    for (const one of Array.isArray(value) ? value : [value]) {
      const converted = item(one, lenient);
      if (converted === undefined) return undefined;
      items.push(converted);
    }
    return items;
  };

const CONVERTERS: Record<TypeName, Converter> = {
  Tensor: toTensor,
  Operand: (value) => toTensor(value) ?? toScalar(value, false),
  Scalar: toScalar,
  int: toInt,
  float: toFloat,
  bool: (value, lenient) =>
    typeof value === "boolean" || (lenient && (value === 0 || value === 1)) ? !!value : undefined,
  str: (value) => (typeof value === "string" ? value : undefined),
  dtype: (value) => (typeof value === "string" && value in DTYPES ? value : undefined),
  device: toDevice,
  "int[]": listOf(toInt, true),
  Size: listOf(toInt, false),
  "float[]": listOf(toFloat, true),
  "Tensor[]": listOf(toTensor, false),
  "Tensor?[]": listOf((value) => (value === null ? null : toTensor(value)), false),
  Generator: (value) => (value instanceof Generator ? value : undefined),
  Callback: (value) => (typeof value === "function" ? { call: value, release() {} } : value),
  Memory: (value) => (value instanceof Memory ? value : undefined),
  any: (value) => value,
};

// Closures are made apart from `bind`, which would otherwise allocate a context on every call.
const takenBy =
  ({ type }: Parameter) =>
  (value: unknown): boolean =>
    CONVERTERS[type](value, true) !== undefined;

/** Other spellings that PyTorch accepts: those of NumPy, and a word that Python reserves. */
const SYNONYMS: Record<string, string> = {
  dim: "axis",
  keepdim: "keepdims",
  input: "x",
  other: "x2",
  dim0: "axis0",
  dim1: "axis1",
  from_: "from",
  split_size_or_sections: "split_size",
};
const OPTIONS = new Set(["device", "requires_grad", "layout", "pin_memory", "memory_format", "non_blocking"]);

function checkKeywords(schema: Schema, keywords: Keywords, positional: number): Mismatch | null {
  for (const keyword in keywords) {
    const index = schema.parameters.findIndex(({ name }) => name === keyword || SYNONYMS[name] === keyword);
    if (index >= 0 && index < positional) return because(` got multiple values for argument '${keyword}'`);
    if (index >= 0 || (keyword === "out" && schema.surfaces[0] !== "Tensor")) continue;
    if (!schema.hasOptions || !OPTIONS.has(keyword))
      return because(` got an unexpected keyword argument '${keyword}'`);
    const value = keywords[keyword];
    if (keyword === "device" && value !== null && !toDevice(value))
      return because(": argument 'device' must be torch.device");
    if (keyword === "layout" && value !== null && value !== "strided")
      return because(": only torch.strided is supported");
  }
  return null;
}

/** JavaScript has no keywords, so with `keywords` undefined every parameter may be given by position. */
function bind(
  schema: Schema,
  given: unknown[],
  keywords: Keywords | null | undefined,
  lenient: boolean,
): unknown[] | Mismatch {
  const { parameters } = schema;
  const bound = new Array(parameters.length);
  let used = 0;
  let positional = 0;
  for (let i = 0; i < parameters.length; i++) {
    const parameter = parameters[i];
    const byPosition = used < given.length && (keywords === undefined || !parameter.keywordOnly);
    let value: unknown;
    if (byPosition) {
      const spread = parameter.variadic && !Array.isArray(given[used]);
      value = spread ? given.slice(used) : given[used];
      used = spread ? given.length : used + 1;
      positional++;
    } else if (keywords) {
      value = parameter.name in keywords ? keywords[parameter.name] : keywords[SYNONYMS[parameter.name]];
    }
    if (value === undefined) {
      // A misspelt keyword is the likelier cause, so it is named first.
      if (parameter.defaultText === null)
        return (keywords && checkKeywords(schema, keywords, positional)) ?? missing(schema, i);
      if (typeof parameter.defaultValue !== "number") {
        bound[i] = parameter.defaultValue;
        continue;
      }
      value = parameter.defaultValue;
    }
    bound[i] = value === null && parameter.nullable ? null : CONVERTERS[parameter.type](value, lenient);
    if (bound[i] === undefined) return wrongType(parameter, byPosition ? i : null, value, takenBy(parameter));
  }
  if (used < given.length) return tooMany(positional, given.length);
  return (keywords && checkKeywords(schema, keywords, positional)) ?? bound;
}

/** The first of `overloads` that fits, preferring one that needs no tensor read as a number. */
export function choose<T extends { schema: Schema; rewording?: Rewording }>(
  name: string,
  overloads: readonly T[],
  given: unknown[],
  keywords: Keywords | null | undefined,
  caller: Caller = JAVASCRIPT_CALLER,
): [T, unknown[]] {
  let mismatch: Mismatch | undefined;
  for (let pass = overloads.length > 1 ? 0 : 1; pass < 2; pass++) {
    for (const overload of overloads) {
      const bound = bind(overload.schema, given, keywords, pass === 1);
      if (typeof bound !== "function") return [overload, bound];
      mismatch = bound;
    }
  }
  if (!mismatch || overloads.length > 1)
    mismatch = noneFits(
      overloads.map(({ schema }) => schema),
      given,
      keywords,
    );
  throw refusal(mismatch, name, caller, overloads[0].rewording);
}
