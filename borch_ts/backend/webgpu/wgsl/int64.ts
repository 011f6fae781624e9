/** Two's-complement 64-bit integers in WGSL, as a `vec2u` of the low and the high word. */

export const INT64_FUNCTIONS = `
fn i32_to_i64(x: i32) -> vec2u { return vec2u(u32(x), u32(x >> 31u)); }

fn i64_to_f32(x: vec2u) -> f32 {
  // Labels and counts are small, and a loss converts one for every score.
  if (x.y == 0u && x.x <= 16777216u) { return f32(x.x); }
  let size = abs_i64(x);
  // Keep 32 significant bits and note whether any were lost, so that the value is rounded only once.
  let shift = 32u - countLeadingZeros(size.y);
  let kept = shr_u64(size, shift);
  let lost = any(shl_i64(kept, vec2u(shift, 0u)) != size);
  let value = ldexp(f32(kept.x | u32(lost)), i32(shift));
  return select(value, -value, i32(x.y) < 0);
}

fn f32_to_i64(x: f32) -> vec2u {
  let exponent = i32((bitcast<u32>(x) >> 23u) & 255u) - 150;
  if (exponent >= 40) { return vec2u(0u, 0x80000000u); }
  let digits = vec2u((bitcast<u32>(x) & 0x7fffffu) | 0x800000u, 0u);
  let size = select(shr_u64(digits, u32(min(-exponent, 63))), shl_i64(digits, i32_to_i64(exponent)), exponent >= 0);
  return select(size, neg_i64(size), x < 0.0);
}

fn add_i64(a: vec2u, b: vec2u) -> vec2u { return vec2u(a.x + b.x, a.y + b.y + u32(a.x + b.x < a.x)); }

fn sub_i64(a: vec2u, b: vec2u) -> vec2u { return vec2u(a.x - b.x, a.y - b.y - u32(a.x < b.x)); }

fn neg_i64(a: vec2u) -> vec2u { return sub_i64(vec2u(), a); }

fn abs_i64(a: vec2u) -> vec2u { return select(a, neg_i64(a), i32(a.y) < 0); }

fn sign_i64(a: vec2u) -> vec2u { return i32_to_i64(select(i32(any(a != vec2u())), -1, i32(a.y) < 0)); }

fn lt_i64(a: vec2u, b: vec2u) -> bool { return i32(a.y) < i32(b.y) || (a.y == b.y && a.x < b.x); }

fn gt_i64(a: vec2u, b: vec2u) -> bool { return lt_i64(b, a); }

fn le_i64(a: vec2u, b: vec2u) -> bool { return !lt_i64(b, a); }

fn ge_i64(a: vec2u, b: vec2u) -> bool { return !lt_i64(a, b); }

fn eq_i64(a: vec2u, b: vec2u) -> bool { return all(a == b); }

fn ne_i64(a: vec2u, b: vec2u) -> bool { return any(a != b); }

fn max_i64(a: vec2u, b: vec2u) -> vec2u { return select(a, b, lt_i64(a, b)); }

fn min_i64(a: vec2u, b: vec2u) -> vec2u { return select(b, a, lt_i64(a, b)); }

fn mul_i64(a: vec2u, b: vec2u) -> vec2u {
  let x = vec2u(a.x & 0xffffu, a.x >> 16u);
  let y = vec2u(b.x & 0xffffu, b.x >> 16u);
  let middle = x.y * y.x + ((x.x * y.x) >> 16u);
  let carry = (x.x * y.y + (middle & 0xffffu)) >> 16u;
  return vec2u(a.x * b.x, x.y * y.y + (middle >> 16u) + carry + a.x * b.y + a.y * b.x);
}

fn shl_i64(a: vec2u, by: vec2u) -> vec2u {
  if (by.y != 0u || by.x > 63u) { return vec2u(); }
  if (by.x == 0u) { return a; }
  if (by.x >= 32u) { return vec2u(0u, a.x << (by.x - 32u)); }
  return vec2u(a.x << by.x, (a.y << by.x) | (a.x >> (32u - by.x)));
}

fn shr_u64(a: vec2u, by: u32) -> vec2u {
  if (by == 0u) { return a; }
  if (by >= 32u) { return vec2u(a.y >> (by - 32u), 0u); }
  return vec2u((a.x >> by) | (a.y << (32u - by)), a.y >> by);
}

fn shr_i64(a: vec2u, by: vec2u) -> vec2u {
  let fill = vec2u(u32(i32(a.y) >> 31u));
  return shr_u64(a ^ fill, select(by.x, 63u, by.y != 0u || by.x > 63u)) ^ fill;
}

fn div_i64(a: vec2u, b: vec2u) -> vec2u {
  let top = abs_i64(a);
  let bottom = abs_i64(b);
  var quotient = vec2u(top.x / bottom.x, 0u);
  if ((top.y | bottom.y) != 0u) {
    quotient = vec2u();
    var rest = vec2u();
    for (var bit = 63; bit >= 0; bit--) {
      rest = add_i64(rest, rest) | vec2u(shr_u64(top, u32(bit)).x & 1u, 0u);
      quotient = add_i64(quotient, quotient);
      if (rest.y > bottom.y || (rest.y == bottom.y && rest.x >= bottom.x)) {
        rest = sub_i64(rest, bottom);
        quotient.x |= 1u;
      }
    }
  }
  return select(quotient, neg_i64(quotient), i32(a.y ^ b.y) < 0);
}

fn rem_i64(a: vec2u, b: vec2u) -> vec2u { return sub_i64(a, mul_i64(div_i64(a, b), b)); }

fn gcd_i64(a: vec2u, b: vec2u) -> vec2u {
  var larger = a;
  var smaller = b;
  while (any(smaller != vec2u())) {
    let rest = rem_i64(larger, smaller);
    larger = smaller;
    smaller = rest;
  }
  return abs_i64(larger);
}

fn pow_i64(base: vec2u, exponent: vec2u) -> vec2u {
  if (i32(exponent.y) < 0 && any(abs_i64(base) != vec2u(1u, 0u))) { return vec2u(); }
  var result = vec2u(1u, 0u);
  var square = base;
  for (var rest = exponent; any(rest != vec2u()); rest = shr_u64(rest, 1u)) {
    if ((rest.x & 1u) == 1u) { result = mul_i64(result, square); }
    square = mul_i64(square, square);
  }
  return result;
}
`;
