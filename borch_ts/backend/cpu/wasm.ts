/** Just enough of WebAssembly's binary format to write one function as nested expressions. */

/** Bytes, nested as the expression that they encode is. */
export type Code = number | Code[];

function flatten(code: Code, bytes: number[] = []): number[] {
  if (Array.isArray(code)) for (const part of code) flatten(part, bytes);
  else bytes.push(code);
  return bytes;
}

/** LEB128 for a value that is not negative. The last byte's sign bit stays clear, so it reads as signed too. */
export const integer = (value: number): Code =>
  value < 64 ? value : [(value & 127) | 128, integer(value >> 7)];

export const list = (items: Code[]): Code => [integer(items.length), items];
export const sized = (code: Code): Code => list(flatten(code));
export const text = (name: string): Code => list([...new TextEncoder().encode(name)]);

export const get = (local: number): Code => [0x20, integer(local)];
export const set = (local: number, value: Code): Code => [value, 0x21, integer(local)];

export const i32 = {
  constant: (value: number): Code => [0x41, integer(value)],
  load: (address: Code, offset = 0): Code => [address, 0x28, 0, integer(offset)],
  add: (a: Code, b: Code): Code => [a, b, 0x6a],
  subtract: (a: Code, b: Code): Code => [a, b, 0x6b],
  multiply: (a: Code, b: Code): Code => [a, b, 0x6c],
  and: (a: Code, b: Code): Code => [a, b, 0x71],
  equal: (a: Code, b: Code): Code => [a, b, 0x46],
  above: (a: Code, b: Code): Code => [a, b, 0x4a],
};

export const plus = (value: Code, more: number): Code => (more ? i32.add(value, i32.constant(more)) : value);
export const advance = (local: number, step: Code): Code => set(local, i32.add(get(local), step));

export const doWhile = (body: Code, condition: Code): Code => [0x03, 0x40, body, condition, 0x0d, 0, END];
export function when(condition: Code, body: Code, otherwise?: Code): Code {
  return [condition, 0x04, 0x40, body, otherwise ? [0x05, otherwise] : [], END];
}

/** Runs `body` at least once, taking `step` from `counter` each time, for as long as more than `rest` is left. */
export function countDown(counter: number, step: number, body: Code, rest = 0): Code {
  const next = set(counter, i32.subtract(get(counter), i32.constant(step)));
  return doWhile([body, next], i32.above(get(counter), i32.constant(rest)));
}

export const TYPE = { i32: 0x7f, v128: 0x7b, function: 0x60 };
export const SECTION = { types: 1, imports: 2, functions: 3, exports: 7, code: 10 };
export const KIND = { function: 0, memory: 2 };
const HEADER = [0x00, 0x61, 0x73, 0x6d, 1, 0, 0, 0];
export const END = 0x0b;

export const section = (id: number, items: Code[]): Code => [id, sized(list(items))];
export const encode = (sections: Code[]): Uint8Array<ArrayBuffer> =>
  Uint8Array.from(flatten([HEADER, sections]));

/** Numbers a function's locals. The parameters, which are all integers, come first. */
export class Locals {
  readonly types: number[] = [];

  constructor(readonly parameters: number) {}

  integer(): number {
    return this.parameters + this.types.push(TYPE.i32) - 1;
  }

  vector(): number {
    return this.parameters + this.types.push(TYPE.v128) - 1;
  }
}

/** A module that imports `host.memory` and exports `body` as `run`. */
export function assemble({ parameters, types }: Locals, body: Code): Uint8Array<ArrayBuffer> {
  const anySize = [0, 0];
  return encode([
    section(SECTION.types, [[TYPE.function, list(new Array(parameters).fill(TYPE.i32)), list([])]]),
    section(SECTION.imports, [[text("host"), text("memory"), KIND.memory, anySize]]),
    section(SECTION.functions, [0]),
    section(SECTION.exports, [[text("run"), KIND.function, 0]]),
    section(SECTION.code, [sized([list(types.map((type) => [1, type])), body, END])]),
  ]);
}
