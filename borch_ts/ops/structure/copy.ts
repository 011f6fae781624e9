/** Copies, fills and changes of dtype. */

import { homeOf } from "../../backend/aliases";
import { isMeta, meta, withMeta } from "../../backend/meta";
import { compute, type Operand, op } from "../../dispatch";
import { checkNoRepeats, checkResultFits } from "../../dispatch/write";
import { DTYPES, type DType, isComplex, isScalar, realOf } from "../../dtype";
import { noData, RuntimeError } from "../../errors";
import { broadcastShapes, sameShape } from "../../shape";
import type { Tensor } from "../../tensor";
import { allocateLike, liesIn } from "./creation";
import { looksChannelsLast } from "./layout";
import { checkScalarFits } from "./overflow";

/** The real and imaginary parts of a complex tensor, outside the graph. */
function parts(input: Tensor): Tensor[] {
  const { shape, offset } = input;
  const strides = input.strides.map((stride) => 2 * stride);
  return [0, 1].map((part) => input.over({ shape, strides, offset: 2 * offset + part }, realOf(input.dtype)));
}

/** Converts `source` into `target`, broadcasting it. Nothing is recorded and no version moves. */
export function writeInto(target: Tensor, source: Operand): Tensor {
  if (isComplex(target.dtype)) {
    const from = !isScalar(source) && isComplex(source.dtype) ? parts(source) : [source, 0];
    for (const [i, part] of parts(target).entries()) writeInto(part, from[i]);
  } else if (isScalar(source)) {
    compute("source", { source }, { compute: target.dtype, into: target });
  } else if (isComplex(source.dtype)) {
    const [real, imaginary] = parts(source);
    compute(
      target.dtype === "bool" ? "real != 0 || imaginary != 0" : "real",
      { real, imaginary },
      { into: target },
    );
  } else if (source.dtype === "float64" && target.storage.onlyOnGpu) {
    // Converting first spares the target a trip to the CPU.
    writeInto(target, writeInto(allocateLike(source, target.dtype), source));
  } else {
    compute(
      "source",
      { source },
      { compute: target.dtype === "float64" ? "float64" : source.dtype, into: target },
    );
  }
  return target;
}

export const copy_ = op(
  "Tensor.copy_(input: Tensor, src: Operand, non_blocking: bool = False)",
  "Overwrites this tensor with `src`, broadcast and converted.",
  { crossesDevices: true },
).inPlace({
  write(input, src) {
    if (!isScalar(src)) checkResultFits(input, broadcastShapes(input.shape, src.shape), input.dtype);
    checkNoRepeats(input);
    writeInto(input, src);
  },
  gradFn: "CopyBackwards",
  derivative: { input: (grad) => grad.newZeros(grad.shape), src: (grad) => grad },
});

export const fill_ = op("fill_(input: Tensor, value: Operand)", "Sets every element to `value`.").inPlace({
  write(input, value) {
    // PyTorch lets a single float16 overflow to infinity.
    if (isScalar(value) && (input.dtype !== "float16" || input.count > 1))
      checkScalarFits(value, input.dtype);
    if (!isScalar(value) && value.rank > 0) {
      throw new RuntimeError(
        `fill_ only supports 0-dimension value tensor but got tensor with ${value.rank} dimensions.`,
      );
    }
    writeInto(input, value);
  },
  gradFn: (_, value) => (isScalar(value) ? "FillBackward2" : "FillBackward3"),
  derivative: { input: (grad) => grad.newZeros(grad.shape), value: (grad) => grad },
});

export const zero_ = op("zero_(input: Tensor)", "Sets every element to zero.").inPlace({
  write: (input) => writeInto(input, 0),
  gradFn: "ZeroBackward0",
  derivative: { input: (grad) => grad.newZeros(grad.shape) },
});

export const clone = op(
  "clone(input: Tensor, *, memory_format: str? = None)",
  "A copy, through which gradients flow.",
).primitive({
  forward: (input, format) => writeInto(allocateLike(input, null, format), input),
  derivative: { input: (grad) => grad },
});

export const contiguous = op(
  "Tensor.contiguous(input: Tensor, memory_format: str? = None)",
  "This tensor if it lies in row-major order, or else a copy that does.",
).composite((input, format) => (liesIn(input, format) ? input : clone(input, format ?? "contiguous_format")));

export const convert = op(
  "runtime.convert(input: Tensor, dtype: dtype)",
  "A copy in another dtype.",
).primitive({
  forward: (input, dtype) => writeInto(allocateLike(input, dtype), input),
  gradFn: "ToCopyBackward0",
  derivative: { input: (grad) => grad },
});

export const cast = op(
  "runtime.cast(input: Tensor, dtype: dtype)",
  "This tensor in `dtype`, copied only if need be.",
).composite((input, dtype) => (input.dtype === dtype ? input : convert(input, dtype)));

/** Who asks for int64 may have had an int32 array, and so counts on a copy. */
const asked = (input: Tensor, dtype: DType): Tensor =>
  (dtype === "int64" && homeOf(input.storage)?.isNarrower ? convert : cast)(input, dtype);

/** `onMeta` is where the result is wanted. */
function converted(
  input: Tensor,
  dtype: DType | null,
  onMeta: boolean,
  copy: boolean,
  format: string | null,
): Tensor {
  if (onMeta !== meta.isActive) return withMeta(onMeta, () => converted(input, dtype, onMeta, copy, format));
  const copies = copy || onMeta !== isMeta(input);
  if (!onMeta && isMeta(input)) throw noData();
  const result = copies ? convert(input, dtype ?? input.dtype) : dtype ? asked(input, dtype) : input;
  if (!format || format === "preserve_format") return result;
  // Unlike `contiguous`, this sets the strides of dimensions of size 1, which decide the layout of later results.
  const isSettled = result.rank < 4 || format.startsWith("channels_last") === looksChannelsLast(result);
  return isSettled ? contiguous(result, format) : clone(result, format);
}

export const toDtype = op(
  "Tensor.to(input: Tensor, dtype: dtype, non_blocking: bool = False, copy: bool = False, *, memory_format: str? = None, **options) -> Promise<Tensor>",
  "This tensor in `dtype`.",
).composite((input, dtype, _, copy, format) => converted(input, dtype, meta.isActive, copy, format));

export const toDevice = op(
  "Tensor.to(input: Tensor, device: device? = None, dtype: dtype? = None, non_blocking: bool = False, copy: bool = False, *, memory_format: str? = None, **options) -> Promise<Tensor>",
  "On `meta`, a tensor like this one with no values. The runtime places all other work, so `cpu` changes nothing.",
).composite((input, device, dtype, _, copy, format) =>
  converted(input, dtype, device ? device === "meta" : isMeta(input), copy, format),
);

export const toOther = op(
  "Tensor.to(input: Tensor, other: Tensor, non_blocking: bool = False, copy: bool = False, *, memory_format: str? = None, **options) -> Promise<Tensor>",
  "This tensor in the dtype of `other`, and on its device.",
  { crossesDevices: true },
).composite((input, other, _, copy, format) => converted(input, other.dtype, isMeta(other), copy, format));

export const typeAs = op(
  "Tensor.typeAs(input: Tensor, other: Tensor) -> Promise<Tensor>",
  "This tensor in the dtype of `other`, and on its device.",
  { crossesDevices: true },
).composite((input, other) =>
  isMeta(input) === isMeta(other) ? cast(input, other.dtype) : toOther(input, other),
);

export const cpu = op(
  "Tensor.cpu(input: Tensor, **options)",
  "This tensor: its device is `cpu` wherever its bytes are.",
).composite((input) => converted(input, null, false, false, null));

const conversion = <const Name extends string>(name: Name, dtype: DType) =>
  op<`Tensor.${Name}(input: Tensor, **options)`>(
    `Tensor.${name}(input: Tensor, **options)`,
    `This tensor as ${dtype}.`,
  ).composite(((input: Tensor) => asked(input, dtype)) as never);

export const toBool = conversion("bool", "bool");
export const toByte = conversion("byte", "uint8");
export const toChar = conversion("char", "int8");
export const toShort = conversion("short", "int16");
export const toInt = conversion("int", "int32");
export const toLong = conversion("long", "int64");
export const toHalf = conversion("half", "float16");
export const toBfloat16 = conversion("bfloat16", "bfloat16");
export const toFloat = conversion("float", "float32");

export const toDouble = op(
  "Tensor.double(input: Tensor, **options) -> Promise<Tensor>",
  "This tensor as float64, which the CPU computes.",
).composite((input) => cast(input, "float64"));

export const setData = op(
  "runtime.setData(input: Tensor, source: Tensor)",
  "Makes `input` show the elements of `source`.",
).composite((input, source) => {
  if (isMeta(input) !== isMeta(source)) {
    throw new RuntimeError(
      "Attempted to call `variable.set_data(tensor)`, but `variable` and `tensor` have incompatible tensor type. " +
        "One of them is on the meta device.",
    );
  }
  if (input.requiresGrad && DTYPES[source.dtype].lane !== "f32") {
    throw new RuntimeError(
      "data set to a tensor that requires gradients must be floating point or complex dtype",
    );
  }
  const changed = input.dtype !== source.dtype || !sameShape(input.shape, source.shape);
  input.repoint(source);
  input.inference = source.inference && "detached";
  if (input.accumulator || !input.requiresGrad) input.setBase(null);
  // Graphs made before the change must not add to a gradient of another shape.
  if (changed && input.accumulator) input.accumulator = input.accumulator.renew();
  return input;
});
