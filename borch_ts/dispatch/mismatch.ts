/** Words the error for arguments that fit no overload, as PyTorch's parser does. */

import { WholeFloat } from "../dtype";
import { ArgumentError } from "../errors";
import { Tensor } from "../tensor";
import { type Parameter, type Schema, snakeCase } from "./schema";
import type { TypeName } from "./types";
import { Opaque } from "./values";

/** How the call was written, which matters only to its error. */
export interface Caller {
  /** 1 for a method, whose tensor is not counted among the arguments. */
  readonly receivers: number;
  typeNameOf(value: unknown): string;
}

/** Says why the arguments do not fit the op called `name`. It is asked only if no overload fits. */
export type Mismatch = (name: string, caller: Caller) => string;

const LABELS: Record<TypeName, string> = {
  Tensor: "Tensor",
  Operand: "Tensor",
  Scalar: "Number",
  int: "int",
  float: "float",
  bool: "bool",
  str: "str",
  dtype: "torch.dtype",
  device: "torch.device",
  "int[]": "tuple of ints",
  Size: "tuple of ints",
  "float[]": "tuple of floats",
  "Tensor[]": "tuple of Tensors",
  "Tensor?[]": "tuple of Tensors",
  Generator: "torch.Generator",
  Callback: "callable",
  Memory: "buffer",
  any: "object",
};

/** The name that Python would give the type of `value`. */
export function typeNameOf(value: unknown): string {
  if (value instanceof Opaque) return value.typeName;
  if (value instanceof Tensor) return "Tensor";
  if (value === null) return "NoneType";
  if (Array.isArray(value)) return "list";
  if (typeof value === "number" || value instanceof WholeFloat)
    return Number.isInteger(value) ? "int" : "float";
  const names: Record<string, string> = { string: "str", boolean: "bool", bigint: "int" };
  return names[typeof value] ?? typeof value;
}

export const JAVASCRIPT_CALLER: Caller = { receivers: 0, typeNameOf };

export const because =
  (reason: string): Mismatch =>
  (name) =>
    `${name}()${reason}`;

/** `position` is null for a keyword. `fits` says whether the parameter would take a value. */
export const wrongType =
  (
    parameter: Parameter,
    position: number | null,
    given: unknown,
    fits: (value: unknown) => boolean,
  ): Mismatch =>
  (name, caller) => {
    const { type, variadic } = parameter;
    const value = variadic && Array.isArray(given) && given.length === 1 ? given[0] : given;
    const argument = `${name}(): argument '${parameter.name}'`;
    const place = position === null ? argument : `${argument} (position ${position + 1 - caller.receivers})`;
    const label = LABELS[type];
    const items = Array.isArray(value) && label.startsWith("tuple") ? value : [];
    const odd = items.findIndex((item) => !fits([item]));
    if (odd < 0) return `${place} must be ${label}, not ${caller.typeNameOf(value)}`;
    const found = caller.typeNameOf(items[odd]);
    if (type === "Tensor[]")
      return `expected Tensor as element ${odd} in argument ${position ?? 0}, but got ${found}`;
    return odd === 0
      ? `${place} must be ${label}, but found element of type ${found} at pos 0`
      : `${argument} failed to unpack the object at pos ${odd + 1} with error "type must be ${label},but got ${found}"`;
  };

export const tooMany =
  (taken: number, given: number): Mismatch =>
  (name, { receivers }) => {
    const [most, count] = [taken - receivers, given - receivers];
    if (most === 0) return `${receivers ? "TensorBase." : ""}${name}() takes no arguments (${count} given)`;
    return `${name}() takes ${most} positional argument${most === 1 ? "" : "s"} but ${count} were given`;
  };

/** The plural is the wrong way round in PyTorch, and so in what people search for. */
export const missing =
  ({ parameters }: Schema, first: number): Mismatch =>
  (name) => {
    const names = parameters.slice(first).flatMap((one) => (one.defaultText === null ? `"${one.name}"` : []));
    const noun = names.length === 1 ? "arguments" : "argument";
    return `${name}() missing ${names.length} required positional ${noun}: ${names.join(", ")}`;
  };

const describe = ({ name, type, defaultText }: Parameter): string =>
  `${LABELS[type]} ${name}${defaultText ? ` = ${defaultText}` : ""}`;

export const noneFits =
  (schemas: Schema[], given: unknown[], keywords: object | null | undefined): Mismatch =>
  (name, caller) => {
    const got = [
      ...given.slice(caller.receivers).map((value) => caller.typeNameOf(value)),
      ...Object.entries(keywords ?? {}).map(([keyword, value]) => `${keyword}=${caller.typeNameOf(value)}`),
    ];
    const forms = schemas.map(
      ({ parameters }) => ` * (${parameters.slice(caller.receivers).map(describe).join(", ")})`,
    );
    return (
      `${name}() received an invalid combination of arguments - got (${got.join(", ")}), ` +
      `but expected one of:\n${forms.join("\n")}`
    );
  };

/** Ours and PyTorch's words for a part of the error, where it checks the arguments in an op of another name. */
export type Rewording = readonly [ours: string, theirs: string];

export function refusal(mismatch: Mismatch, name: string, caller: Caller, rewording?: Rewording): Error {
  const message = mismatch(snakeCase(name), caller);
  return new ArgumentError(rewording ? message.replace(...rewording) : message);
}
