/**
 * The functions that formulas may call, in WGSL. `../cpu/functions.ts` has their twins.
 *
 * A shader may assume that floats are finite, and WGSL's own functions are loosely bounded. So NaN
 * is tested by its bits, infinities are made at run time, and the weak functions are written out.
 */

import { INT64_FUNCTIONS } from "./int64";

const FLOAT_FUNCTIONS = `
fn infinity() -> f32 { return bitcast<f32>(0x7f800000 | p.zero); }

fn not_a_number() -> f32 { return bitcast<f32>(0x7fc00000 | p.zero); }

fn isnan_f32(x: f32) -> bool { return (bitcast<u32>(x) & 0x7fffffffu) > 0x7f800000u; }

fn isinf_f32(x: f32) -> bool { return (bitcast<u32>(x) & 0x7fffffffu) == 0x7f800000u; }

fn signbit_f32(x: f32) -> bool { return bitcast<i32>(x) < 0; }

fn with_sign(x: f32, of_: f32) -> f32 {
  return bitcast<f32>((bitcast<u32>(x) & 0x7fffffffu) | (bitcast<u32>(of_) & 0x80000000u));
}

fn stored_f32(x: f32) -> f32 { return bitcast<f32>(bitcast<i32>(x) | p.zero); }

fn ordered_bits(x: f32) -> i32 {
  // An integer that sorts as x does, with both zeros equal and NaN last.
  let size = bitcast<i32>(x) & 0x7fffffff;
  return select(select(size, -size, signbit_f32(x)), 0x7fffffff, isnan_f32(x));
}

fn max_f32(a: f32, b: f32) -> f32 { return select(b, a, gt_f32(a, b) | isnan_f32(a)); }

fn min_f32(a: f32, b: f32) -> f32 { return select(b, a, lt_f32(a, b) | isnan_f32(a)); }

fn are_numbers(a: f32, b: f32) -> bool { return !(isnan_f32(a) | isnan_f32(b)); }

fn eq_f32(a: f32, b: f32) -> bool { return (a == b) & are_numbers(a, b); }

fn ne_f32(a: f32, b: f32) -> bool { return !eq_f32(a, b); }

fn lt_f32(a: f32, b: f32) -> bool { return (a < b) & are_numbers(a, b); }

fn le_f32(a: f32, b: f32) -> bool { return (a <= b) & are_numbers(a, b); }

fn gt_f32(a: f32, b: f32) -> bool { return lt_f32(b, a); }

fn ge_f32(a: f32, b: f32) -> bool { return le_f32(b, a); }

fn sign_f32(x: f32) -> f32 { return f32(gt_f32(x, 0.0)) - f32(lt_f32(x, 0.0)); }

fn div_f32(a: f32, b: f32) -> f32 {
  // A GPU multiplies by a rough reciprocal, which can make 6 / 3 fall short of 2.
  // Left in the open, NVIDIA's compiler would take (a / b) * b for a.
  let rough = stored_f32(a / b);
  let missed = fma(-rough, b, a);
  let better = stored_f32(rough + missed / b);
  return select(rough, better, (missed != 0.0) & eq_f32(better * b, a));
}

fn rem_f32(a: f32, b: f32) -> f32 {
  if (b == 0.0 || isinf_f32(a) || isnan_f32(a) || isnan_f32(b)) { return not_a_number(); }
  // Long division by powers of two, in which every subtraction is exact.
  var rest = abs(a);
  if (rest < abs(b)) { return a; }
  for (var shift = frexp(rest).exp - frexp(abs(b)).exp; shift >= 0; shift--) {
    let multiple = ldexp(abs(b), shift);
    if (rest >= multiple) { rest -= multiple; }
  }
  return with_sign(rest, a);
}

fn sqrt_f32(x: f32) -> f32 {
  // As in division, one correction makes an exact root come out exactly.
  let rough = sqrt(x);
  let missed = x - stored_f32(rough * rough);
  let better = stored_f32(rough + missed / (2.0 * rough));
  let root = select(rough, better, (missed != 0.0) & eq_f32(better * better, x));
  return select(select(root, x, isinf_f32(x)), not_a_number(), x < 0.0);
}

fn exp_f32(x: f32) -> f32 {
  return select(select(select(exp(x), 0.0, x < -104.0), infinity(), x > 88.72283), x, isnan_f32(x));
}

fn expm1_f32(x: f32) -> f32 {
  let series = x * (1.0 + x * (0.5 + x * (1.0 / 6.0 + x * (1.0 / 24.0 + x * (1.0 / 120.0 + x / 720.0)))));
  return select(exp_f32(x) - 1.0, series, abs(x) < 0.25);
}

fn log_near_one(above: f32) -> f32 {
  let s = above / (2.0 + above);
  let z = s * s;
  return 2.0 * s * (1.0 + z * (1.0 / 3.0 + z * (0.2 + z * (1.0 / 7.0 + z / 9.0))));
}

fn log_f32(x: f32) -> f32 {
  if (x == 0.0) { return -infinity(); }
  if (x < 0.0) { return not_a_number(); }
  if (isnan_f32(x) || isinf_f32(x)) { return x; }
  return select(log(x), log_near_one(x - 1.0), abs(x - 1.0) < 0.3);
}

fn log1p_f32(x: f32) -> f32 { return select(log_f32(1.0 + x), log_near_one(x), abs(x) < 0.3); }

fn log2_f32(x: f32) -> f32 {
  // Splitting off the exponent makes the powers of two exact.
  let parts = frexp(x * 0.7071067811865476);
  let ordinary = x > 1e-37 && x < 1e37;
  let whole = select(0, parts.exp, ordinary);
  return f32(whole) + log_f32(ldexp(x, -whole)) * 1.4426950408889634;
}

fn log10_f32(x: f32) -> f32 {
  let rough = log_f32(x) * 0.4342944819032518;
  return select(rough, round(rough), abs(rough) < 10.5 && pow_f32(10.0, round(rough)) == x);
}

fn exp2_f32(x: f32) -> f32 {
  let whole = clamp(round(x), -126.0, 127.0);
  return exp_f32((x - whole) * 0.6931471805599453) * bitcast<f32>((i32(whole) + 127) << 23u);
}

fn logaddexp_f32(a: f32, b: f32) -> f32 {
  return select(max_f32(a, b) + log1p_f32(exp_f32(-abs(a - b))), a, isinf_f32(a) && a == b);
}

fn sigmoid_f32(x: f32) -> f32 {
  // Only a negative number is exponentiated, so nothing overflows.
  let small = exp_f32(-abs(x));
  return select(1.0, small, x < 0.0) / (1.0 + small);
}

fn tanh_f32(x: f32) -> f32 {
  // Metal's tanh overflows near 44; float32 has already reached 1 by 10.
  let grown = expm1_f32(2.0 * min_f32(abs(x), 10.0));
  return with_sign(select(grown / (grown + 2.0), 1.0, abs(x) >= 10.0), x);
}

fn pow_f32(x: f32, y: f32) -> f32 {
  if (y == 0.0 || x == 1.0) { return 1.0; }
  if (isnan_f32(x) || isnan_f32(y)) { return not_a_number(); }
  let whole = y == trunc(y);
  if (whole && abs(y) <= 64.0) {
    var result = 1.0;
    var square = x;
    for (var rest = u32(abs(y)); rest > 0u; rest >>= 1u) {
      if ((rest & 1u) == 1u) { result *= square; }
      square *= square;
    }
    return select(result, div_f32(1.0, result), y < 0.0);
  }
  if (y == 0.5 && x > 0.0) { return sqrt_f32(x); }
  if (x < 0.0 && !whole && !isinf_f32(x)) { return not_a_number(); }
  let size = select(exp_f32(y * log_f32(abs(x))), 1.0, x == -1.0);
  return select(size, with_sign(size, x), whole && abs(y) < 16777216.0 && (i32(y) & 1) == 1);
}

fn far_quarter_turns(size: f32) -> vec2u {
  // size * 2/pi modulo 4, in units of 2^-62. Only 64 of the bits of 2/pi bear on it (Payne and Hanek).
  var two_over_pi = array(0x3c439041u, 0xdb629599u, 0xf534ddc0u, 0xfc2757d1u, 0x4e441529u, 0xa2f9836eu, 0x00000000u);
  let shift = 280u - (bitcast<u32>(size) >> 23u);
  let word = shift / 32u;
  let window = vec2u(
    shr_u64(vec2u(two_over_pi[word], two_over_pi[word + 1u]), shift % 32u).x,
    shr_u64(vec2u(two_over_pi[word + 1u], two_over_pi[word + 2u]), shift % 32u).x);
  return mul_i64(window, vec2u((bitcast<u32>(size) & 0x7fffffu) | 0x800000u, 0u));
}

fn shifted_sine(x: f32, quarter_turns: i32) -> f32 {
  if (isinf_f32(x) || isnan_f32(x)) { return not_a_number(); }
  // Pi/2 in parts short enough that their products are exact; storing keeps them apart.
  var turns = round(x * 0.6366197723675814);
  var r = stored_f32(x - turns * 1.5703125);
  r = stored_f32(r - turns * 4.825592041015625e-4);
  r = stored_f32(r - turns * 1.2665987014770508e-6);
  r -= turns * 9.920935796805404e-10;
  if (abs(x) > 1e5) {
    let fixed = far_quarter_turns(abs(x));
    turns = sign(x) * f32((fixed.y + 0x20000000u) >> 30u);
    r = sign(x) * (f32(i32(fixed.y << 2u)) + f32(fixed.x) / 1073741824.0) * 3.6572951981678992e-10;
  }
  let z = r * r;
  let sine = r * (1.0 - z * (1.0 / 6.0 - z * (1.0 / 120.0 - z * (1.0 / 5040.0 - z / 362880.0))));
  let cosine = 1.0 - z * (0.5 - z * (1.0 / 24.0 - z * (1.0 / 720.0 - z / 40320.0)));
  let quadrant = i32(turns) + quarter_turns;
  let value = select(sine, cosine, (quadrant & 1) == 1);
  return select(value, -value, (quadrant & 2) == 2);
}

fn sin_f32(x: f32) -> f32 { return shifted_sine(x, 0); }

fn cos_f32(x: f32) -> f32 { return shifted_sine(x, 1); }

fn tan_f32(x: f32) -> f32 { return sin_f32(x) / cos_f32(x); }

fn atan2_f32(y: f32, x: f32) -> f32 {
  if (isnan_f32(x) || isnan_f32(y)) { return not_a_number(); }
  let small = min(abs(x), abs(y));
  let large = max(abs(x), abs(y));
  let ratio = select(select(small / large, 1.0, small == large), 0.0, large == 0.0);
  // Two halvings of the angle bring the series within float32 in five terms.
  let half_ = ratio / (1.0 + sqrt(1.0 + ratio * ratio));
  let t = half_ / (1.0 + sqrt(1.0 + half_ * half_));
  let z = t * t;
  var angle = 4.0 * t * (1.0 - z * (1.0 / 3.0 - z * (0.2 - z * (1.0 / 7.0 - z / 9.0))));
  if (abs(y) > abs(x)) { angle = 1.5707963267948966 - angle; }
  if (signbit_f32(x)) { angle = 3.141592653589793 - angle; }
  return with_sign(angle, y);
}

fn atan_f32(x: f32) -> f32 { return atan2_f32(x, 1.0); }

fn asin_f32(x: f32) -> f32 { return atan2_f32(x, sqrt_f32((1.0 - x) * (1.0 + x))); }

fn acos_f32(x: f32) -> f32 { return atan2_f32(sqrt_f32((1.0 - x) * (1.0 + x)), x); }

fn erfc_f32(x: f32) -> f32 {
  // exp(x^2) erfc(x) / t as a polynomial in t, a least-squares fit at Chebyshev nodes.
  let t = 2.0 / (2.0 + abs(x));
  let scaled = 0.282081712 + t * (0.282465848 + t * (0.24238707 + t * (0.205744584 + t * (-0.0343492291 + t * (0.289951765 + t * (-0.498131632 + t * (0.290095513 + t * (-0.0602456831))))))));
  let tail = t * exp_f32(-x * x) * scaled;
  return select(tail, 2.0 - tail, x < 0.0);
}

fn erf_f32(x: f32) -> f32 {
  let z = x * x;
  let series = 1.1283791670955126 * x * (1.0 - z * (1.0 / 3.0 - z * (0.1 - z * (1.0 / 42.0 - z * (1.0 / 216.0 - z / 1320.0)))));
  return select(with_sign(1.0 - erfc_f32(abs(x)), x), series, abs(x) < 0.5);
}

fn round_bits(x: f32, dropped: u32) -> f32 {
  let bits = bitcast<u32>(x);
  let rounded = (bits + (1u << (dropped - 1u)) - 1u + ((bits >> dropped) & 1u)) >> dropped;
  return select(bitcast<f32>(rounded << dropped), x, isnan_f32(x));
}

fn round_to_bfloat16(x: f32) -> f32 { return round_bits(x, 16u); }

fn round_to_float16(x: f32) -> f32 {
  if (abs(x) >= 65520.0) { return with_sign(infinity(), x); }
  return select(round_bits(x, 13u), round(x * 16777216.0) / 16777216.0, abs(x) < 6.103515625e-5);
}

fn unpack_float16(word: u32) -> vec2f { return unpack2x16float(word); }

fn unpack_bfloat16(word: u32) -> vec2f { return bitcast<vec2f>(vec2(word << 16u, word & 0xffff0000u)); }

fn unpack4_float16(words: vec2u) -> vec4f { return vec4(unpack_float16(words.x), unpack_float16(words.y)); }

fn unpack4_bfloat16(words: vec2u) -> vec4f { return vec4(unpack_bfloat16(words.x), unpack_bfloat16(words.y)); }

fn bits_of_bfloat16(x: f32) -> u32 {
  return (bitcast<u32>(round_to_bfloat16(x)) >> 16u) | select(0u, 0x40u, isnan_f32(x));
}

fn bits_of_float16(x: f32) -> u32 {
  // WGSL's own packing may round either way, and leaves overflow open.
  let size = bitcast<u32>(x) & 0x7fffffffu;
  let normal = min((size - 0x38000000u + 0xfffu + ((size >> 13u) & 1u)) >> 13u, 0x7c00u);
  let finite = select(normal, u32(round(abs(x) * 16777216.0)), size < 0x38800000u);
  return ((bitcast<u32>(x) >> 16u) & 0x8000u) | select(finite, 0x7e00u, size > 0x7f800000u);
}

fn mix_bits(word: u32) -> u32 {
  let first = (word ^ (word >> 16u)) * 0x85ebca6bu;
  let second = (first ^ (first >> 13u)) * 0xc2b2ae35u;
  return second ^ (second >> 16u);
}

fn uniform_f32(position: i32, seed: i32) -> f32 {
  return f32(mix_bits(mix_bits(u32(position + seed)) ^ u32(seed)) >> 8u) / 16777216.0;
}
`;

const INT32_FUNCTIONS = `
fn stored_i32(x: i32) -> i32 { return x | p.zero; }

fn shl_i32(a: i32, by: i32) -> i32 { return select(a << u32(by), 0, u32(by) > 31u); }

fn shr_i32(a: i32, by: i32) -> i32 { return a >> min(u32(by), 31u); }

fn rem_i32(a: i32, b: i32) -> i32 { return a - (a / b) * b; }

fn gcd_i32(a: i32, b: i32) -> i32 { return i32(gcd_i64(i32_to_i64(a), i32_to_i64(b)).x); }

fn pow_i32(a: i32, b: i32) -> i32 { return i32(pow_i64(i32_to_i64(a), i32_to_i64(b)).x); }
`;

const LIBRARY = new Map(
  [FLOAT_FUNCTIONS, INT32_FUNCTIONS, INT64_FUNCTIONS]
    .flatMap((text) => text.trim().split(/\n\n(?=fn )/))
    .map((source) => [source.slice("fn ".length, source.indexOf("(")), source]),
);

export const hasFunction = (name: string): boolean => LIBRARY.has(name);

/** `source` with the library functions that it calls, and no others: they cost compile time. */
export function withFunctions(source: string): string {
  const parts = new Set([source]);
  for (const part of parts) {
    for (const [, name] of part.matchAll(/(\w+)\(/g)) parts.add(LIBRARY.get(name) ?? source);
  }
  return [...parts].join("\n");
}
