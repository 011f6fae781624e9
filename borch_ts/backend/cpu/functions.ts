/** The functions that formulas may call, as JavaScript. `../webgpu/functions.ts` has their twins. */

import { type Lane, roundToBfloat16, toInt64, toUint64 } from "../../dtype";
import { erf, erfc } from "./erf";

function roundHalfToEven(x: number): number {
  const rounded = Math.round(x);
  return rounded - x === 0.5 && rounded % 2 !== 0 ? rounded - 1 : rounded;
}

function mix(word: number): number {
  const first = Math.imul(word ^ (word >>> 16), 0x85ebca6b);
  const second = Math.imul(first ^ (first >>> 13), 0xc2b2ae35);
  return second ^ (second >>> 16);
}

const FLOAT = {
  abs: Math.abs,
  acos: Math.acos,
  asin: Math.asin,
  atan: Math.atan,
  atan2: Math.atan2,
  ceil: Math.ceil,
  cos: Math.cos,
  erf,
  erfc,
  exp: Math.exp,
  exp2: (x: number) => 2 ** x,
  expm1: Math.expm1,
  floor: Math.floor,
  isinf: (x: number) => Math.abs(x) === Infinity,
  isnan: Number.isNaN,
  log: Math.log,
  log1p: Math.log1p,
  log2: Math.log2,
  log10: Math.log10,
  max: Math.max,
  min: Math.min,
  // JavaScript's `**` gives NaN for these two, where C gives 1.
  pow: (x: number, y: number) => (x === 1 || (x === -1 && Math.abs(y) === Infinity) ? 1 : x ** y),
  round: roundHalfToEven,
  sigmoid: (x: number) => 1 / (1 + Math.exp(-x)),
  sign: (x: number) => (x > 0 ? 1 : x < 0 ? -1 : 0),
  signbit: (x: number) => x < 0 || Object.is(x, -0),
  sin: Math.sin,
  sqrt: Math.sqrt,
  tan: Math.tan,
  tanh: Math.tanh,
  trunc: Math.trunc,
  uniform: (position: number, seed: number) => (mix(mix(position + seed) ^ seed) >>> 8) / 2 ** 24,
};

function power64(base: bigint, exponent: bigint): bigint {
  if (exponent < 0n) return base === 1n || base === -1n ? base ** (-exponent % 2n) : 0n;
  let result = 1n;
  for (let [square, rest] = [base, exponent]; rest > 0n; rest >>= 1n) {
    if (rest & 1n) result = BigInt.asIntN(64, result * square);
    square = BigInt.asIntN(64, square * square);
  }
  return result;
}

function gcd(a: bigint, b: bigint): bigint {
  return b !== 0n ? gcd(b, a % b) : BigInt.asIntN(64, a < 0n ? -a : a);
}

// Dividing by zero gives 0 here: the op's own `check` reports it.
const INT64 = {
  abs: (x: bigint) => (x < 0n ? BigInt.asIntN(64, -x) : x),
  div: (x: bigint, y: bigint) => (y === 0n ? 0n : BigInt.asIntN(64, x / y)),
  gcd,
  max: (x: bigint, y: bigint) => (x > y ? x : y),
  min: (x: bigint, y: bigint) => (x < y ? x : y),
  pow: power64,
  rem: (x: bigint, y: bigint) => (y === 0n ? 0n : x % y),
  shl: (x: bigint, y: bigint) => (y < 0n || y > 63n ? 0n : BigInt.asIntN(64, x << y)),
  shr: (x: bigint, y: bigint) => x >> (y < 0n || y > 63n ? 63n : y),
  sign: (x: bigint) => (x > 0n ? 1n : x < 0n ? -1n : 0n),
};

const INT32 = {
  abs: (x: number) => Math.abs(x) | 0,
  div: (x: number, y: number) => (x / y) | 0,
  gcd: (x: number, y: number) => Number(gcd(BigInt(x), BigInt(y))) | 0,
  max: Math.max,
  min: Math.min,
  pow: (x: number, y: number) => Number(BigInt.asIntN(32, power64(BigInt(x), BigInt(y)))),
  rem: (x: number, y: number) => (x % y) | 0,
  shl: (x: number, y: number) => (y < 0 || y > 31 ? 0 : x << y),
  shr: (x: number, y: number) => x >> (y < 0 || y > 31 ? 31 : y),
  sign: Math.sign,
};

export const FUNCTIONS: Record<Lane, Record<string, unknown>> = { f32: FLOAT, i32: INT32, i64: INT64 };
/** By way of float64 it would be rounded twice. */
function int64ToFloat32(value: bigint): number {
  const near = Number(value);
  if (Math.abs(near) <= 2 ** 53) return Math.fround(near);
  // Whether any low bit is set is all that the rounding asks of them.
  return Math.fround(Number((value >> 12n) | (value & 0xfffn ? 1n : 0n)) * 4096);
}

export const CONVERSIONS = { toInt64, toUint64, int64ToFloat32, roundToBfloat16 };
