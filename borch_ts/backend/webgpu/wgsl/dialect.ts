/** Spells a formula's numbers, conversions and operators in WGSL. */

import type { DType, Lane } from "../../../dtype";
import type { Kind, Typed } from "../../formula/render";
import { hasFunction } from "./functions";

const LIMITS: Record<Lane, Record<string, string>> = {
  f32: { INF: "infinity()", NAN: "not_a_number()", HIGHEST: "infinity()", LOWEST: "(-infinity())" },
  i32: { HIGHEST: "2147483647i", LOWEST: "i32(-2147483648)" },
  i64: { HIGHEST: "vec2u(0xffffffffu, 0x7fffffffu)", LOWEST: "vec2u(0u, 0x80000000u)" },
};
const OPERATOR_NAMES: Record<string, string> = {
  "+": "add",
  "-": "sub",
  "*": "mul",
  "/": "div",
  "%": "rem",
  "<<": "shl",
  ">>": "shr",
  "<": "lt",
  "<=": "le",
  ">": "gt",
  ">=": "ge",
  "==": "eq",
  "!=": "ne",
};

export function number(text: string, lane: Lane): string {
  return LIMITS[lane][text] ?? { f32: `${text}f`, i32: `${text}i`, i64: `vec2u(${text}u, 0u)` }[lane];
}

/** Narrow dtypes are computed with in 32 bits, so a store has to wrap or round as they would. */
const NARROWING: Partial<Record<DType, (code: string) => string>> = {
  uint8: (code) => `(${code} & 255)`,
  int8: (code) => `((${code} << 24u) >> 24u)`,
  int16: (code) => `((${code} << 16u) >> 16u)`,
  float16: (code) => `round_to_float16(${code})`,
  bfloat16: (code) => `round_to_bfloat16(${code})`,
};

export const narrowed = (code: string, dtype: DType): string => NARROWING[dtype]?.(code) ?? code;

export function apply(name: string, args: string[], lane: Lane): string {
  const written = `${OPERATOR_NAMES[name] ?? name}_${lane}`;
  if (hasFunction(written)) return `${written}(${args.join(", ")})`;
  if (name === "neg" || name === "~") return `(${name === "neg" ? "-" : "~"}${args[0]})`;
  return /^\w/.test(name) ? `${name}(${args.join(", ")})` : `(${args.join(` ${name} `)})`;
}

export function convert({ code, kind }: Typed, to: Kind): string {
  if (kind === to) return code;
  if (to === "bool") return apply("!=", [code, number("0", kind as Lane)], kind as Lane);
  if (to === "i64") return kind === "f32" ? `f32_to_i64(${code})` : `i32_to_i64(i32(${code}))`;
  if (kind === "i64") return to === "f32" ? `i64_to_f32(${code})` : `i32((${code}).x)`;
  return `${to}(${code})`;
}

export const select = (condition: string, chosen: string, otherwise: string): string =>
  `select(${otherwise}, ${chosen}, ${condition})`;
