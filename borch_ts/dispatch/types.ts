/** Reads an op's schema at compile time, so that its function and its method are typed by it. */

import type { Gradients } from "../autograd/node";
import type { DType, Scalar } from "../dtype";
import type { Generator } from "../generator";
import type { Shape } from "../shape";
import type { Callback } from "../task";
import type { Tensor } from "../tensor";
import type { Declaration } from "./registry";
import type { Memory } from "./values";

export type Operand = Tensor | Scalar;

/** What an op's body receives for each type that a schema can name. */
interface Received {
  Tensor: Tensor;
  Operand: Operand;
  Scalar: Scalar;
  int: number;
  float: number;
  bool: boolean;
  str: string;
  dtype: DType;
  device: string;
  "int[]": Shape;
  /** A list for which a single number may not stand. */
  Size: Shape;
  "float[]": Shape;
  "Tensor[]": Tensor[];
  "Tensor?[]": Gradients;
  Generator: Generator;
  Callback: Callback;
  Memory: Memory;
  any: unknown;
}

export type TypeName = keyof Received;

type TypeOf<T> = T extends TypeName
  ? Received[T]
  : T extends `${infer Base extends TypeName}?`
    ? Received[Base] | null
    : never;
/** A single number stands for a list of one. */
type Accepted<T> = T extends "int[]" | "int[]?" | "float[]" | "float[]?" ? TypeOf<T> | number : TypeOf<T>;

type Split<S> = S extends `${infer Head}, ${infer Rest}` ? [Head, ...Split<Rest>] : S extends "" ? [] : [S];
type Pieces<S> = S extends `${string}(${infer List})${string}` ? Split<List> : never;
type TypeIn<Piece> = Piece extends `${string}: ${infer T} = ${string}`
  ? T
  : Piece extends `${string}: ${infer T}`
    ? T
    : never;
type NameIn<Piece> = Piece extends `*${infer Name}: ${string}`
  ? Name
  : Piece extends `${infer Name}: ${string}`
    ? Name
    : never;

type ReceivedList<List> = List extends [infer Piece, ...infer Rest]
  ? Piece extends `${string}: ${string}`
    ? [TypeOf<TypeIn<Piece>>, ...ReceivedList<Rest>]
    : ReceivedList<Rest>
  : [];

type AcceptedList<List> = List extends [infer Piece, ...infer Rest]
  ? Piece extends `${string} = ${string}`
    ? [Accepted<TypeIn<Piece>>?, ...AcceptedList<Rest>]
    : Piece extends `${string}: ${string}`
      ? [Accepted<TypeIn<Piece>>, ...AcceptedList<Rest>]
      : AcceptedList<Rest>
  : [];

// biome-ignore lint/suspicious/noConfusingVoidType: a body that returns nothing must fit
type Nothing = void;
type ValueOf<R> = R extends `(${string})` ? Tensor[] : R extends "None" ? Nothing : TypeOf<R>;

export type Arguments<S> = ReceivedList<Pieces<S>>;
export type Named<S> = { [Piece in Pieces<S>[number] as NameIn<Piece>]: TypeOf<TypeIn<Piece>> };
export type ParameterName<S> = keyof Named<S> & string;
export type Result<S> = S extends `${string} -> Promise<${infer R}>`
  ? ValueOf<R>
  : S extends `${string} -> ${infer R}`
    ? ValueOf<R>
    : Tensor;

/** The op as other ops call it: always synchronous. */
export interface Op<S extends string> {
  (...args: AcceptedList<Pieces<S>>): Result<S>;
  readonly schema: S;
  readonly declaration: Declaration;
}

type Public<S> = S extends `${string} -> Promise<${string}>` ? Promise<Result<S>> : Result<S>;
type Head<S> = S extends `${infer Name}(${string}` ? Name : never;
type Spellings<Name> = Name extends `${infer Base}[_]` ? Base | `${Base}_` : Name;
type NameOn<S, Prefix extends string> =
  Head<S> extends `${Prefix}.${infer Name}`
    ? Spellings<Name>
    : Head<S> extends `${string}.${string}`
      ? never
      : Spellings<Head<S>>;

type SchemasOf<Module> = {
  [Key in keyof Module]: Module[Key] extends { schema: infer S } ? S : never;
}[keyof Module];
type Overloads<Union> = (Union extends unknown ? (overload: Union) => void : never) extends (
  all: infer All,
) => void
  ? All
  : never;
type AsMethod<S> = S extends unknown
  ? (...args: Pieces<S> extends [unknown, ...infer Rest] ? AcceptedList<Rest> : never) => Public<S>
  : never;
type AsFunction<S> = S extends unknown ? (...args: AcceptedList<Pieces<S>>) => Public<S> : never;

/** Where an op has a twin, that is how JavaScript asks for it in place. */
type WithoutInplace<S> = S extends `${infer Name}[_]${infer Before}, inplace: bool = False${infer After}`
  ? `${Name}[_]${Before}${After}`
  : S;
type ByName<Module, Prefix extends string> = {
  [S in SchemasOf<Module> & string as NameOn<S, Prefix>]: WithoutInplace<S>;
};
type MethodsOf<Schemas> = { [Name in keyof Schemas]: Overloads<AsMethod<Schemas[Name]>> };
type FunctionsOf<Schemas> = { [Name in keyof Schemas]: Overloads<AsFunction<Schemas[Name]>> };

/** Ops with no prefix are methods and functions both. `runtime.` ones are methods in JavaScript only. */
export type Methods<Module> = MethodsOf<ByName<Module, "Tensor" | "runtime">>;
export type Functions<Module> = FunctionsOf<ByName<Module, "torch" | "F">>;
