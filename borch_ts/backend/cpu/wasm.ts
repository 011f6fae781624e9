/** Just enough of WebAssembly's binary format to write one function as nested expressions. */

/** Bytes, nested as the expression that they encode is. */
export type Code = number | Code[];

const flatten = (code: Code): number[] => (Array.isArray(code) ? code.flatMap(flatten) : [code]);

/** LEB128 for a value that is not negative. The last byte's sign bit stays clear, so it reads as signed too. */
const integer = (value: number): Code => (value < 64 ? value : [(value & 127) | 128, integer(value >> 7)]);

export const list = (items: Code[]): Code => [integer(items.length), items];
export const sized = (code: Code): Code => list(flatten(code));
export const text = (name: string): Code => list([...new TextEncoder().encode(name)]);

export const get = (local: number): Code => [0x20, local];
export const set = (local: number, value: Code): Code => [value, 0x21, local];

export const i32 = {
  constant: (value: number): Code => [0x41, integer(value)],
  add: (a: Code, b: Code): Code => [a, b, 0x6a],
  below: (a: Code, b: Code): Code => [a, b, 0x49],
};

export const doWhile = (body: Code, condition: Code): Code => [0x03, 0x40, body, condition, 0x0d, 0, 0x0b];

const simd = (opcode: number): Code => [0xfd, integer(opcode)];
const access = (opcode: number, offset: number): Code => [simd(opcode), 0, integer(offset)];

export const VECTOR_BYTES = 16;

export const v128 = {
  zero: [simd(0x0c), new Array(VECTOR_BYTES).fill(0)] as Code,
  load: (address: Code, offset: number): Code => [address, access(0x00, offset)],
  store: (address: Code, offset: number, value: Code): Code => [address, value, access(0x0b, offset)],
};

export interface FloatLanes {
  bytes: number;
  /** Loads one element into every lane. */
  splat(address: Code, offset: number): Code;
  add(a: Code, b: Code): Code;
  multiply(a: Code, b: Code): Code;
  /** `a * b + c`. From the relaxed SIMD extension, which not every browser has. */
  fusedMultiplyAdd(a: Code, b: Code, c: Code): Code;
}

function floatLanes(
  bytes: number,
  opcodes: Record<"splat" | "add" | "multiply" | "fused", number>,
): FloatLanes {
  return {
    bytes,
    splat: (address, offset) => [address, access(opcodes.splat, offset)],
    add: (a, b) => [a, b, simd(opcodes.add)],
    multiply: (a, b) => [a, b, simd(opcodes.multiply)],
    fusedMultiplyAdd: (a, b, c) => [a, b, c, simd(opcodes.fused)],
  };
}

export const f32x4 = floatLanes(4, { splat: 0x09, add: 0xe4, multiply: 0xe6, fused: 0x105 });
export const f64x2 = floatLanes(8, { splat: 0x0a, add: 0xf0, multiply: 0xf2, fused: 0x107 });

/** Locals are numbered in this order: the i32 parameters, the other i32s, the vectors. */
export interface Procedure {
  parameters: number;
  integers: number;
  vectors: number;
  body: Code;
}

export const TYPE = { i32: 0x7f, v128: 0x7b, function: 0x60 };
export const SECTION = { types: 1, imports: 2, functions: 3, exports: 7, code: 10 };
export const KIND = { function: 0, memory: 2 };
const HEADER = [0x00, 0x61, 0x73, 0x6d, 1, 0, 0, 0];
export const END = 0x0b;

export const section = (id: number, items: Code[]): Code => [id, sized(list(items))];
export const encode = (sections: Code[]): Uint8Array<ArrayBuffer> =>
  Uint8Array.from(flatten([HEADER, sections]));

/** A module that imports `host.memory` and exports the procedure as `run`. */
export function assemble({ parameters, integers, vectors, body }: Procedure): Uint8Array<ArrayBuffer> {
  const locals = list([
    [integers, TYPE.i32],
    [vectors, TYPE.v128],
  ]);
  const anySize = [0, 0];
  return encode([
    section(SECTION.types, [[TYPE.function, list(new Array(parameters).fill(TYPE.i32)), list([])]]),
    section(SECTION.imports, [[text("host"), text("memory"), KIND.memory, anySize]]),
    section(SECTION.functions, [0]),
    section(SECTION.exports, [[text("run"), KIND.function, 0]]),
    section(SECTION.code, [sized([locals, body, END])]),
  ]);
}
