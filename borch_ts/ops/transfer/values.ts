/** Values on their way into tensors and out of them. */

import { noGrad } from "../../autograd/mode";
import { BFLOAT16 } from "../../backend/bfloat16";
import { isMeta, meta } from "../../backend/meta";
import { Storage } from "../../backend/storage";
import { op } from "../../dispatch";
import { scalarOf } from "../../dispatch/bind";
import { typeNameOf } from "../../dispatch/mismatch";
import type { Memory } from "../../dispatch/values";
import {
  DTYPES,
  type DType,
  dtypeOfScalar,
  type HostArray,
  isComplex,
  isScalar,
  promoteTypes,
  realOf,
  type Scalar,
  toElement,
} from "../../dtype";
import { ArgumentError, RuntimeError, ValueError } from "../../errors";
import { adopt } from "../../lifetime";
import { contiguousStrides, positions, product, type Shape, showShape } from "../../shape";
import { type Task, waitFor } from "../../task";
import { Tensor } from "../../tensor";
import { checkScalarFits } from "../structure/overflow";
import { viewAsReal } from "../structure/view";

/** A tensor that takes over `array`, which holds its elements in row-major order. */
export function fromArray(array: HostArray, shape: Shape, dtype: DType): Tensor {
  if (meta.isActive) return Tensor.allocate(shape, dtype);
  return new Tensor(Storage.of(realOf(dtype), array), dtype, shape, contiguousStrides(shape), 0);
}

export function fromValues(values: ArrayLike<Scalar>, shape: Shape, dtype: DType): Tensor {
  if (isComplex(dtype)) return fromValues(values, shape, realOf(dtype)).convert(dtype);
  const array = new DTYPES[dtype].array(values.length);
  for (let i = 0; i < values.length; i++) array[i] = toElement(values[i], dtype);
  return fromArray(array, shape, dtype);
}

/** The elements in row-major order, to be read and not kept. This throws `NeedsRead` if it must. */
export function hostValues(input: Tensor): HostArray {
  const source = isComplex(input.dtype) ? viewAsReal(input) : input;
  const stored = source.storage.host(source);
  if (source.packed) return stored.subarray(source.offset, source.offset + source.count);
  const places = positions(source);
  const values = new DTYPES[source.dtype].array(places.length);
  for (let i = 0; i < places.length; i++) values[i] = stored[places[i]];
  return values;
}

/** A tensor from nested lists of scalars and one-element tensors. */
export function tensorOf(data: unknown, dtype: DType | null): Tensor {
  const shape: number[] = [];
  for (let level = data; Array.isArray(level); level = level[0]) shape.push(level.length);
  const values: Scalar[] = [];
  let inferred: DType | null = null;
  const collect = (item: unknown, dim: number): void => {
    if (dim < shape.length) {
      if (!Array.isArray(item)) throw new ArgumentError("not a sequence");
      if (item.length !== shape[dim]) {
        throw new ValueError(`expected sequence of length ${shape[dim]} at dim ${dim} (got ${item.length})`);
      }
      for (const inner of item) collect(inner, dim + 1);
    } else if (isScalar(item) || item instanceof Tensor) {
      if (!isScalar(item) && item.count !== 1)
        throw new ValueError("only one element tensors can be converted to Python scalars");
      const own = isScalar(item) ? dtypeOfScalar(item) : item.dtype;
      inferred = promoteTypes(inferred ?? own, own);
      values.push(isScalar(item) ? item : scalarOf(item));
    } else if (Array.isArray(item)) throw new ArgumentError("must be real number, not list");
    else throw new RuntimeError(`Could not infer dtype of ${typeNameOf(item)}`);
  };
  collect(data, 0);
  return fromValues(values, shape, dtype ?? inferred ?? dtypeOfScalar(0.5));
}

export const tensor = op(
  "runtime.tensor(data: any, dtype: dtype? = None)",
  "A tensor from nested lists.",
).composite(tensorOf);

/** `input` where the CPU can read it, without fetching the rest of a storage that it is a small part of. */
export function* readable(input: Tensor): Task<Tensor> {
  if (!input.storage.onlyOnGpu) return input;
  const small = input.storage.length > 2 * input.count + 1024;
  const source = (small ? noGrad(() => input.clone()) : input).retain();
  try {
    yield* waitFor(source.download());
    return adopt(source.retain());
  } finally {
    source.release();
  }
}

export const item = op(
  "Tensor.item(input: Tensor) -> Promise<Scalar>",
  "The value of a one-element tensor.",
).task(function* (input) {
  if (input.count !== 1)
    throw new RuntimeError(`a Tensor with ${input.count} elements cannot be converted to Scalar`);
  if (isMeta(input)) throw new RuntimeError("Tensor.item() cannot be called on meta tensors");
  const source = yield* readable(input);
  // A complex number goes as its two parts.
  return isComplex(source.dtype) ? ([...hostValues(source)] as never) : scalarOf(source);
});

export const values = op(
  "runtime.values(input: Tensor) -> Promise<any>",
  "The elements in row-major order, as a typed array.",
).task(function* (input) {
  return hostValues(yield* readable(input)).slice();
});

/** How `dtype` lies in files and in other programs' memory, where bfloat16 is two bytes. */
export function externalView(memory: Memory, dtype: DType): HostArray {
  const { buffer, byteOffset, byteLength } = memory.bytes();
  const type = dtype === "bfloat16" ? Uint16Array : DTYPES[dtype].array;
  return new type(buffer as ArrayBuffer, byteOffset, byteLength / type.BYTES_PER_ELEMENT);
}

export const fromMemory = op(
  "runtime.fromMemory(memory: Memory, dtype: dtype, shape: int[], convert_to: dtype? = None)",
  "A copy of row-major bytes, converted on the CPU if asked.",
).composite((memory, dtype, shape, convertTo) => {
  const bytes = memory.bytes().length;
  if (bytes !== product(shape) * DTYPES[dtype].bytes) {
    throw new ValueError(`${bytes} bytes do not make a ${dtype} tensor of shape ${showShape(shape)}`);
  }
  const stored = externalView(memory, dtype);
  if (dtype === "bfloat16")
    return fromArray(importElements(stored, new Float32Array(stored.length), dtype), shape, dtype);
  if (!convertTo || convertTo === dtype) return fromArray(stored.slice(), shape, dtype);
  if (DTYPES[convertTo].category === "int")
    for (const value of stored) checkScalarFits(value, convertTo, convertTo);
  return isComplex(dtype)
    ? fromArray(stored.slice(), shape, dtype).convert(convertTo)
    : fromValues(stored, shape, convertTo);
});

export const promoteAll = op(
  "runtime.promoteAll(dtypes: any) -> dtype",
  "The dtype that holds them all; for none, the default.",
).composite((dtypes) =>
  (dtypes as DType[]).reduce(promoteTypes, (dtypes as DType[])[0] ?? dtypeOfScalar(0.5)),
);

/** Copies an `externalView` into `elements`. */
export function importElements(stored: HostArray, elements: HostArray, dtype: DType): HostArray {
  if (dtype === "bfloat16") BFLOAT16.decode(stored, elements, 0, elements.length);
  else elements.set(stored as never);
  return elements;
}

export function exportElements(elements: HostArray, memory: Memory, dtype: DType): void {
  const target = externalView(memory, dtype);
  if (dtype === "bfloat16") BFLOAT16.encode(elements, target, 0, elements.length);
  else target.set(elements as never);
}

/** Writes the elements as row-major bytes. This throws `NeedsRead` if it must. */
export function writeExternal(input: Tensor, memory: Memory): void {
  exportElements(hostValues(input), memory, input.dtype);
}

export const toMemory = op(
  "runtime.toMemory(input: Tensor, memory: Memory) -> Promise<None>",
  "Writes the elements as row-major bytes.",
).task(function* (input, memory) {
  writeExternal(yield* readable(input), memory);
});
