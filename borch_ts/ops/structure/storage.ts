/** Ops that deal with a tensor's storage rather than with its elements. */

import { reinterpreted, rootOf } from "../../backend/aliases";
import { isMeta, MetaStorage } from "../../backend/meta";
import type { Storage } from "../../backend/storage";
import { isRecording, op } from "../../dispatch";
import { DTYPES, type DType, isComplex, realOf } from "../../dtype";
import { NotImplementedError, RuntimeError } from "../../errors";
import { contiguousStrides, type Geometry, product, sameShape } from "../../shape";
import { Tensor } from "../../tensor";
import { writeInto } from "./copy";
import { storageLength } from "./inspection";

export const resize_ = op(
  "Tensor.resize_(input: Tensor, *size: int[])",
  "Lays the storage out in row-major order as `size`. If it is too small, the tensor moves to a larger one.",
).composite((input, shape) => {
  if (sameShape(shape, input.shape)) return input;
  if (input.requiresGrad) throw new RuntimeError("cannot resize variables that require grad");
  const room = storageLength(input) - input.offset;
  if (product(shape) <= room && Math.min(...shape) >= 0) {
    input.repoint(input.over({ shape, strides: contiguousStrides(shape), offset: input.offset }));
    return input;
  }
  const larger = Tensor.allocate(shape, input.dtype);
  const run = { shape: [room], strides: [1] };
  writeInto(larger.over({ ...run, offset: 0 }), input.over({ ...run, offset: input.offset }));
  input.repoint(larger);
  input.setBase(null);
  return input;
});

export const resizeAs_ = op(
  "resizeAs_(input: Tensor, the_template: Tensor)",
  "`resize_` to the shape of another tensor.",
).composite((input, template) => resize_(input, template.shape));

export const resize = op(
  "Tensor.resize(input: Tensor, *sizes: int[])",
  "An old name for `reshape`.",
).composite((input, sizes) => input.contiguous().view(sizes));

export const resizeAs = op(
  "Tensor.resizeAs(input: Tensor, tensor: Tensor)",
  "An old name for `reshape_as`.",
).composite((input, other) => resize(input, other.shape));

export const set_ = op(
  "Tensor.set_(input: Tensor, source: Tensor? = None, storage_offset: int = 0, size: int[]? = None, stride: int[]? = None)",
  "Makes this tensor share the elements of `source`, or hold none.",
).composite((input, given, offset, size, stride) => {
  const source = given ?? Tensor.allocate([0], input.dtype);
  if (source.dtype !== input.dtype) {
    throw new RuntimeError(
      `Could not set tensor of type ${DTYPES[source.dtype].cType} to a tensor of type ${DTYPES[input.dtype].cType}`,
    );
  }
  if (isRecording([input, source]))
    throw new NotImplementedError("the derivative for 'set_' is not implemented.");
  input.setData(
    size ? source.asStrided(size, stride ?? contiguousStrides(size), source.offset + offset) : source,
  );
  input.version.writes++;
  return input;
});

export const isSetTo = op(
  "Tensor.isSetTo(input: Tensor, tensor: Tensor) -> bool",
  "Whether both show one storage in the same way.",
  { crossesDevices: true },
).composite(
  (a, b) =>
    a.storage === b.storage &&
    a.offset === b.offset &&
    sameShape(a.shape, b.shape) &&
    sameShape(a.strides, b.strides),
);

/** The geometry of the same bytes, counted in elements of `dtype`. */
function measuredIn(dtype: DType, input: Tensor): Geometry {
  const [from, to] = [DTYPES[input.dtype], DTYPES[dtype]];
  if (from.bytes === to.bytes) return input;
  const refuse = (rule: string, got?: number): never => {
    const why = `to view ${from.label} as ${to.label} (different element sizes)`;
    throw new RuntimeError(`self.${rule} ${why}${got === undefined ? "" : `, but got ${got}`}`);
  };
  const scaled = (name: string, count: number): number =>
    (count * from.bytes) % to.bytes === 0
      ? (count * from.bytes) / to.bytes
      : refuse(`${name} must be divisible by ${to.bytes / from.bytes}`, count);
  const last = input.rank - 1;
  if (last < 0) refuse("dim() cannot be 0");
  if (input.strides[last] !== 1) refuse("stride(-1) must be 1", input.strides[last]);
  return {
    shape: input.shape.with(last, scaled("size(-1)", input.shape[last])),
    offset: scaled("storage_offset()", input.offset),
    strides: input.strides.map((stride, dim) => (dim === last ? 1 : scaled(`stride(${dim})`, stride))),
  };
}

export const viewDtype = op(
  "Tensor.view(input: Tensor, dtype: dtype) -> Promise<Tensor>",
  "The same bytes as another dtype, outside the graph. While both are in use, the CPU makes their writes.",
).composite((input, dtype) => {
  if (dtype === input.dtype) return input.over(input);
  if (input.storage.isConjugate && isComplex(input.dtype))
    throw new RuntimeError(
      "torch.Tensor.view is not supported for conjugate view tensors when converting to a different dtype.",
    );
  const geometry = measuredIn(dtype, input);
  const isSame = realOf(dtype) === input.storage.dtype;
  if (isMeta(input) && !isSame) {
    const length = Math.floor(input.storage.bytes / DTYPES[realOf(dtype)].bytes);
    return input.over(geometry, dtype, new MetaStorage(realOf(dtype), length));
  }
  return input.over(geometry, dtype, isSame ? input.storage : reinterpreted(input.storage, realOf(dtype)));
});

const addresses = new WeakMap<Storage, number>();
/** Above the WebAssembly heap, so that no made-up address is also a NumPy array's. */
let nextAddress = 2 ** 32;

function addressOf(given: Storage): number {
  if (given.isMeta) return 0;
  const storage = rootOf(given);
  if (!addresses.has(storage)) {
    // A pin's address is not remembered, since another storage may have it once this one has moved out.
    if (storage.isLent && storage.pin) return storage.pin.view().byteOffset;
    addresses.set(storage, nextAddress);
    nextAddress += 64 * Math.ceil(storage.bytes / 64);
  }
  return addresses.get(storage) as number;
}

export const dataPtr = op(
  "Tensor.dataPtr(input: Tensor) -> int",
  "A number that stands for the first element's address: equal for tensors that share it.",
).composite((input) =>
  input.count === 0 ? 0 : addressOf(input.storage) + input.offset * DTYPES[input.dtype].bytes,
);

export const wholeStorage = op(
  "runtime.wholeStorage(input: Tensor)",
  "All the elements of the storage in one dimension, outside the graph.",
).composite((input) =>
  input.over({
    shape: [Math.floor(input.storage.length / (isComplex(input.dtype) ? 2 : 1))],
    strides: [1],
    offset: 0,
  }),
);
