/** WebAssembly's instructions on vectors of 16 bytes. */

import { range } from "../../../shape";
import { assemble, type Code, integer, Locals, set } from "../wasm";

export const VECTOR_BYTES = 16;

const prefixed = (opcode: number): Code => [0xfd, opcode < 128 ? opcode : integer(opcode)];

export type Instruction = (...operands: Code[]) => Code;

function instructions<Name extends string>(opcodes: Record<Name, number>): Record<Name, Instruction> {
  const entries = Object.entries<number>(opcodes).map(([name, opcode]) => [
    name,
    (...operands: Code[]) => [operands, prefixed(opcode)],
  ]);
  return Object.fromEntries(entries);
}

const access = (opcode: number, offset = 0): Code => [prefixed(opcode), 0, integer(offset)];
const constant = ({ buffer }: ArrayBufferView): Code => [prefixed(0x0c), [...new Uint8Array(buffer)]];

export const v128 = {
  ...instructions({ not: 0x4d, and: 0x4e, or: 0x50, xor: 0x51, select: 0x52 }),
  zero: constant(new Int32Array(4)),
  load: (address: Code, offset = 0): Code => [address, access(0x00, offset)],
  store: (address: Code, value: Code, offset = 0): Code => [address, value, access(0x0b, offset)],
  /** Picks from the 32 bytes of `a` and `b`. */
  shuffle: (a: Code, b: Code, bytes: number[]): Code => [a, b, prefixed(0x0d), bytes],
  /** Picks four from the eight words of `a` and `b`. */
  shuffleWords(a: Code, b: Code, words: number[]): Code {
    return this.shuffle(
      a,
      b,
      words.flatMap((word) => range(4, 4 * word)),
    );
  },
};

/** Moves elements of one width between memory and the lanes of a vector. */
export interface Lanes {
  bytes: number;
  /** Loads one element into every lane. */
  loadSplat(address: Code, offset?: number): Code;
  storeLane(address: Code, vector: Code, lane: number): Code;
  /** Fills the first lanes, each from its own address. */
  gather(addresses: Code[]): Code;
}

function lanesOf(bytes: number): Lanes {
  const width = Math.log2(bytes);
  const loadSplat = (address: Code, offset = 0): Code => [address, access(0x07 + width, offset)];
  return {
    bytes,
    loadSplat,
    storeLane: (address, vector, lane) => [address, vector, access(0x58 + width), lane],
    gather: ([first, ...others]) =>
      others.reduce<Code>(
        (vector, address, i) => [address, vector, access(0x54 + width), i + 1],
        loadSplat(first),
      ),
  };
}

export const i8x16 = { ...lanesOf(1), ...instructions({ widenLow: 0x89 }) };
export const i16x8 = instructions({ widenLow: 0xa9 });

export const i32x4 = {
  ...instructions({ splat: 0x11, add: 0xae, subtract: 0xb1, multiply: 0xb5, toFloat: 0xfa }),
  ...instructions({ "==": 0x37, "!=": 0x38, "<": 0x39, ">": 0x3b, "<=": 0x3d, ">=": 0x3f }),
  ...instructions({ shiftLeft: 0xab, shiftRight: 0xac, shiftRightUnsigned: 0xad }),
  constant: (...values: number[]): Code => constant(Int32Array.from(range(4), (i) => values[i] ?? values[0])),
};

export type FloatLanes = Lanes & Record<"+" | "*" | "multiplyAdd", Instruction>;

/**
 * `multiplyAdd` is fused if the browser has relaxed SIMD. Whether it then rounds once or twice is fixed for a
 * browser on a machine, so results repeat there.
 */
function arithmetic(add: number, multiply: number, fused: number): Omit<FloatLanes, keyof Lanes> {
  const all = instructions({ "+": add, "*": multiply, multiplyAdd: fused });
  const locals = new Locals(0);
  const trial = assemble(locals, set(locals.vector(), all.multiplyAdd(v128.zero, v128.zero, v128.zero)));
  return WebAssembly.validate(trial)
    ? all
    : { ...all, multiplyAdd: (a, b, c) => all["+"](all["*"](a, b), c) };
}

const LOAD_INT64_AS_FLOAT = [0x29, 0, 0, 0xb4];

export const f32x4 = {
  ...lanesOf(4),
  ...arithmetic(0xe4, 0xe6, 0x105),
  ...instructions({ "-": 0xe5, "/": 0xe7 }),
  ...instructions({ "==": 0x41, "!=": 0x42, "<": 0x43, ">": 0x44, "<=": 0x45, ">=": 0x46 }),
  ...instructions({ ceil: 0x67, floor: 0x68, trunc: 0x69, round: 0x6a, abs: 0xe0, neg: 0xe1, sqrt: 0xe3 }),
  ...instructions({ min: 0xe8, max: 0xe9, atMost: 0xea, atLeast: 0xeb, widenLow: 0x5f }),
  constant: (value: number): Code => constant(new Float32Array(4).fill(value)),
  gatherInt64: ([first, ...others]: Code[]): Code =>
    others.reduce<Code>(
      (vector, address, i) => [vector, address, LOAD_INT64_AS_FLOAT, prefixed(0x20), i + 1],
      [first, LOAD_INT64_AS_FLOAT, prefixed(0x13)],
    ),
};

export const f64x2 = {
  ...lanesOf(8),
  ...arithmetic(0xf0, 0xf2, 0x107),
  ...instructions({ narrow: 0x5e }),
};
