/**
 * Functions of float32 vectors, written as formulas of `x` and `y`. Each is within a few units of the last
 * place. The polynomials are least-squares fits of the relative error.
 */

import { type Code, i32 } from "../wasm";
import { f32x4, type Instruction, i32x4, v128 } from "./vectors";

const polynomial = (x: string, ...coefficients: number[]): string =>
  coefficients.map(String).reduceRight((rest, next) => `multiplyAdd(${x}, ${rest}, ${next})`);

/** `(exp(r) - 1) / r`, up to half of ln 2. */
const growth = (r: string): string =>
  polynomial(r, 1, 0.499999994, 0.166665773, 0.0416669431, 0.0083631475, 0.00138938351);

/** The first part is so short that its multiples are exact. */
const [LN2_HIGH, LN2_LOW] = [710 / 1024, Math.LN2 - 710 / 1024];

/** Work that ends in an underflow is very slow on some processors, and masked scores would all do it. */
const exponential = (correction: string): string => `vanishes = x < -104; z = vanishes ? 0 : atMost(x, 89);
  n = round(z * ${Math.LOG2E}); half = floor(n * 0.5);
  r = multiplyAdd(n, ${-LN2_LOW}, multiplyAdd(n, ${-LN2_HIGH}, z)) ${correction};
  vanishes ? 0 : multiplyAdd(r, ${growth("r")}, 1) * twoTo(half) * twoTo(n - half)`;

const SCALED_TAIL = [
  0.510791372, 0.687160838, 0.558939124, 0.145749758, -0.171870724, -0.103148881, 0.0954743469, 0.0490461782,
  -0.0601549399,
];
const ERF_SERIES = [
  1.12837917, -0.376126256, 0.112835822, -0.0268536911, 0.00518809889, -0.000800818932, 7.84725913e-5,
];
const TANH_SERIES = [1, -0.333333282, 0.133327032, -0.0538414078, 0.0209541091, -0.00603629625];

export const FORMULAS: Record<string, string> = {
  stored: "x",
  isnan: "x != x",
  isinf: "abs(x) == INF",
  sign: "x > 0 ? 1 : x < 0 ? -1 : 0",
  exp: exponential(""),
  /** `exp(x + y)`, for a `y` so small that the sum would lose it. */
  expOfSum: exponential("+ y"),
  expm1: `abs(x) < 0.3466 ? x * ${growth("x")} : exp(x) - 1`,
  sigmoid: "1 / (1 + exp(-x))",
  tanh: `s = x * x; far = 1 - 2 / (exp(2 * abs(x)) + 1);
    s < 0.4 ? x * ${polynomial("s", ...TANH_SERIES)} : x < 0 ? -far : far`,
  erf: `s = x * x; far = 1 - erfc(abs(x)); s < 1 ? x * ${polynomial("s", ...ERF_SERIES)} : x < 0 ? -far : far`,
  erfc: `z = atMost(abs(x), 11); t = 2 / (2 + z); u = t - 0.5; short = round(z * 256) * ${1 / 256};
    tail = t * ${polynomial("u", ...SCALED_TAIL)} * expOfSum(-short * short, (short - z) * (short + z));
    x < 0 ? 2 - tail : tail`,
  log: `tiny = x < 1e-30; z = tiny ? x * ${2 ** 40} : x; n = binade(z) - (tiny ? 40 : 0);
    f = significand(z) - 1; s = f / (2 + f); square = s * s;
    near = f - s * (f - square * ${polynomial("square", 2 / 3, 2 / 5, 2 / 7, 2 / 9)});
    x == 0 ? -INF : x < 0 ? NAN : x < INF ? n * ${LN2_HIGH} + (near + n * ${LN2_LOW}) : x`,
  log1p: "u = 1 + x; u == 1 || x == INF ? x : log(u) * (x / (u - 1))",
};

const FRACTION_BITS = i32.constant(23);
const ROOT_HALF = i32x4.constant(0x3f3504f3);
const exponentOf = (x: Code): Code => i32x4.shiftRight(i32x4.subtract(x, ROOT_HALF), FRACTION_BITS);

/** What no formula can say. Operands are variables, so they may be repeated. */
export const INTRINSICS: Record<string, Instruction> = {
  /** The sum leaves a whole `n`, with the exponent's bias, in its last bits. */
  twoTo: (n) => i32x4.shiftLeft(f32x4["+"](n, f32x4.constant(2 ** 23 + 127)), FRACTION_BITS),
  /** `x` is `significand(x) * 2 ** binade(x)`, with the first within a factor of root 2 from 1. */
  binade: (x) => i32x4.toFloat(exponentOf(x)),
  significand: (x) => i32x4.subtract(x, i32x4.shiftLeft(exponentOf(x), FRACTION_BITS)),
};

/** `uniform` of `../functions.ts`. `keep` puts a value in a variable. */
export function uniform(position: Code, seed: Code, keep: (value: Code) => Code): Code {
  const fold = (word: Code, bits: number): Code => {
    const kept = keep(word);
    return v128.xor(kept, i32x4.shiftRightUnsigned(kept, i32.constant(bits)));
  };
  const times = (word: Code, factor: number): Code => i32x4.multiply(word, i32x4.constant(factor));
  const mix = (word: Code): Code => fold(times(fold(times(fold(word, 16), 0x85ebca6b), 13), 0xc2b2ae35), 16);
  const word = mix(v128.xor(mix(i32x4.add(position, seed)), seed));
  return f32x4["*"](i32x4.toFloat(i32x4.shiftRightUnsigned(word, i32.constant(8))), f32x4.constant(2 ** -24));
}
