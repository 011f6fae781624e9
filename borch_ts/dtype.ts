/** Element types, plain scalars, and PyTorch's rules for mixing them. */

import { RuntimeError } from "./errors";

/** In promotion order: an operand of a later category wins over one of an earlier category. */
const CATEGORIES = ["bool", "int", "float", "complex"] as const;
export type Category = (typeof CATEGORIES)[number];

/** What kernels compute in. On the CPU `f32` is a JavaScript number, rounded when it is stored. */
export type Lane = "i32" | "i64" | "f32";

export type NumberArray =
  | Uint8Array
  | Uint16Array
  | Uint32Array
  | Int8Array
  | Int16Array
  | Int32Array
  | Float16Array
  | Float32Array
  | Float64Array;
export type HostArray = NumberArray | BigInt64Array | BigUint64Array;

interface HostArrayType {
  new (length: number): HostArray;
  new (buffer: ArrayBufferLike, byteOffset: number, length: number): HostArray;
  readonly BYTES_PER_ELEMENT: number;
}

interface Traits {
  category: Category;
  bytes: number;
  lane: Lane;
  array: HostArrayType;
  /** The two spellings in PyTorch's messages: "Long" and "long int". */
  label: string;
  cType: string;
  /** One letter, for the keys of kernel caches. */
  code: string;
}

let dtypeCount = 0;

function traits(
  category: Category,
  bytes: number,
  array: HostArrayType,
  label: string,
  cType: string,
): Traits {
  const integerLane = bytes === 8 || array === Uint32Array ? "i64" : "i32";
  const lane = category === "bool" || category === "int" ? integerLane : "f32";
  return { category, bytes, lane, array, label, cType, code: "abcdefghijklmno"[dtypeCount++] };
}

export const DTYPES = {
  bool: traits("bool", 1, Uint8Array, "Bool", "bool"),
  uint8: traits("int", 1, Uint8Array, "Byte", "unsigned char"),
  int8: traits("int", 1, Int8Array, "Char", "signed char"),
  int16: traits("int", 2, Int16Array, "Short", "short int"),
  int32: traits("int", 4, Int32Array, "Int", "int"),
  int64: traits("int", 8, BigInt64Array, "Long", "long int"),
  uint16: traits("int", 2, Uint16Array, "UInt16", "short unsigned int"),
  uint32: traits("int", 4, Uint32Array, "UInt32", "unsigned int"),
  uint64: traits("int", 8, BigUint64Array, "UInt64", "long unsigned int"),
  float16: traits("float", 2, Float16Array, "Half", "c10::Half"),
  // JavaScript has no bfloat16 array, so values are rounded to it and held as float32.
  bfloat16: traits("float", 2, Float32Array, "BFloat16", "c10::BFloat16"),
  float32: traits("float", 4, Float32Array, "Float", "float"),
  float64: traits("float", 8, Float64Array, "Double", "double"),
  complex64: traits("complex", 8, Float32Array, "ComplexFloat", "c10::complex<float>"),
  complex128: traits("complex", 16, Float64Array, "ComplexDouble", "c10::complex<double>"),
};
export type DType = keyof typeof DTYPES;

export const isFloating = (dtype: DType): boolean => DTYPES[dtype].category === "float";
export const isHalf = (dtype: DType): boolean => dtype === "float16" || dtype === "bfloat16";
export const isComplex = (dtype: DType): boolean => dtype === "complex64" || dtype === "complex128";
export const isIntegral = (dtype: DType): boolean => DTYPES[dtype].lane !== "f32";
/** These hold data, such as token files. They stay on the CPU, and as in PyTorch mix with no other integer. */
const isWideUnsigned = (dtype: DType): boolean =>
  dtype === "uint16" || dtype === "uint32" || dtype === "uint64";
export const fitsGpu = (dtype: DType): boolean => dtype !== "float64" && !isWideUnsigned(dtype);
export const labelOf = (dtype: DType): string => DTYPES[dtype].label;

/** The dtype of a complex number's two parts; any other dtype is its own. */
export function realOf(dtype: DType): DType {
  if (dtype === "complex64") return "float32";
  return dtype === "complex128" ? "float64" : dtype;
}

export const complexOf = (dtype: DType): DType => (realOf(dtype) === "float64" ? "complex128" : "complex64");

export const defaults: { dtype: DType } = { dtype: "float32" };

/** The dtype in which a floating-point function of `dtype` values is computed. */
export const floatOf = (dtype: DType): DType => (isIntegral(dtype) ? defaults.dtype : dtype);

/** Python's `2.0`, which a JavaScript number cannot tell from `2` although it promotes differently. */
export class WholeFloat {
  constructor(readonly value: number) {}

  valueOf(): number {
    return this.value;
  }

  toString(): string {
    return String(this.value);
  }
}

/** `Number(scalar)` gives the value of any of these. */
export type Scalar = number | bigint | boolean | WholeFloat;

/** A scalar that promotes as a float whatever its value. */
export const float = (value: number): Scalar => (Number.isInteger(value) ? new WholeFloat(value) : value);

export function isScalar(value: unknown): value is Scalar {
  if (typeof value === "object") return value?.constructor === WholeFloat;
  return typeof value === "number" || typeof value === "boolean" || typeof value === "bigint";
}

export function dtypeOfScalar(value: Scalar): DType {
  if (typeof value === "boolean") return "bool";
  return typeof value === "bigint" || Number.isInteger(value) ? "int64" : defaults.dtype;
}

/** Truncates and wraps, as a C cast does. NaN and the infinities become the lowest int64. */
export function toInt64(value: Scalar): bigint {
  if (typeof value === "bigint") return BigInt.asIntN(64, value);
  const whole = Math.trunc(Number(value));
  return Math.abs(whole) < 2 ** 63 ? BigInt(whole) : -(2n ** 63n);
}

export function toUint64(value: Scalar): bigint {
  const isHigh = typeof value !== "bigint" && Number(value) >= 2 ** 63 && Number(value) < 2 ** 64;
  return isHigh ? BigInt(Number(value)) : BigInt.asUintN(64, toInt64(value));
}

const roundingFloat = new Float32Array(1);
const roundingBits = new Uint32Array(roundingFloat.buffer);

export function roundToBfloat16(value: number): number {
  if (Number.isNaN(value)) return value;
  roundingFloat[0] = value;
  roundingBits[0] = (roundingBits[0] + 0x7fff + ((roundingBits[0] >>> 16) & 1)) & 0xffff0000;
  return roundingFloat[0];
}

/** What to assign to an element of a `dtype` array so that it holds `value`. */
export function toElement(value: Scalar, dtype: DType): number | bigint {
  if (dtype === "int64") return toInt64(value);
  if (dtype === "uint64") return toUint64(value);
  if (dtype === "bool") return Number(value) === 0 ? 0 : 1;
  if (dtype === "bfloat16") return roundToBfloat16(Number(value));
  return typeof value === "bigint" && isIntegral(dtype) ? Number(BigInt.asIntN(32, value)) : Number(value);
}

const rankOf = (dtype: DType): number => CATEGORIES.indexOf(DTYPES[dtype].category);

export const canCast = (from: DType, to: DType): boolean => rankOf(from) <= rankOf(to);

export function promoteTypes(a: DType, b: DType): DType {
  if (a === b) return a;
  if (isComplex(a) || isComplex(b)) return complexOf(promoteTypes(realOf(a), realOf(b)));
  if ((isWideUnsigned(a) || isWideUnsigned(b)) && rankOf(a) === rankOf(b)) {
    throw new RuntimeError(
      `Promotion for uint16, uint32, uint64 types is not supported, attempted to promote ${labelOf(a)} and ${labelOf(b)}`,
    );
  }
  if (rankOf(a) !== rankOf(b)) return rankOf(a) > rankOf(b) ? a : b;
  if (DTYPES[a].bytes !== DTYPES[b].bytes) return DTYPES[a].bytes > DTYPES[b].bytes ? a : b;
  return isFloating(a) ? "float32" : "int16";
}

/** A weaker operand counts only when its category is higher. */
function combine(strong: DType | null, weak: DType | null): DType | null {
  if (strong === null || weak === null) return strong ?? weak;
  if (rankOf(weak) <= rankOf(strong)) return strong;
  return isFloating(strong) ? complexOf(strong) : weak;
}

type Typed = Scalar | { dtype: DType; shape: readonly number[] };

/** Tensors with dimensions outrank 0-d tensors, which outrank scalars. Nulls are ignored. */
export function resultType(operands: readonly (Typed | null)[]): DType {
  const [first, second] = operands as readonly ({ dtype?: DType } | null)[];
  // The commonest case, on the path of every small op.
  if (operands.length <= 2 && first?.dtype && first.dtype === (second ?? first).dtype) return first.dtype;
  const tiers: (DType | null)[] = [null, null, null];
  for (const operand of operands) {
    if (operand === null) continue;
    const scalar = isScalar(operand);
    const tier = scalar ? 2 : operand.shape.length === 0 ? 1 : 0;
    const dtype = scalar ? dtypeOfScalar(operand) : operand.dtype;
    tiers[tier] = promoteTypes(tiers[tier] ?? dtype, dtype);
  }
  return combine(tiers[0], combine(tiers[1], tiers[2])) ?? defaults.dtype;
}
