/** Refuses a scalar that its dtype could not hold. */

import { type DType, isFloating, type Scalar } from "../../dtype";
import { RuntimeError } from "../../errors";

const FLOAT32_MAX = (2 - 2 ** -23) * 2 ** 127;

/** The scalars that each dtype accepts, and its name in the error for others. A negative one wraps as uint8. */
const RANGES: Partial<Record<DType, [lowest: number, highest: number, name: string]>> = {
  uint8: [-255, 255, "uint8_t"],
  uint16: [-65535, 65535, "uint16_t"],
  uint32: [1 - 2 ** 32, 2 ** 32 - 1, "uint32_t"],
  uint64: [-(2 ** 63), 2 ** 64, "uint64_t"],
  int8: [-128, 127, "int8_t"],
  int16: [-32768, 32767, "int16_t"],
  int32: [-(2 ** 31), 2 ** 31 - 1, "int"],
  int64: [-(2 ** 63), 2 ** 63, "int64_t"],
  float16: [-65504, 65504, "c10::Half"],
  float32: [-FLOAT32_MAX, FLOAT32_MAX, "float"],
};

export function checkScalarFits(scalar: Scalar, dtype: DType, typeName?: string): void {
  const [range, value] = [RANGES[dtype], Number(scalar)];
  const isTooLong = dtype === "int64" && typeof scalar === "bigint" && scalar !== BigInt.asIntN(64, scalar);
  if (!range || (!isTooLong && value >= range[0] && value <= range[1])) return;
  if (isFloating(dtype) && !Number.isFinite(value)) return;
  throw new RuntimeError(`value cannot be converted to type ${typeName ?? range[2]} without overflow`);
}
