/** The matrix product of floats on the CPU. */

import { isHalf } from "../../dtype";
import { product, type Shape, span } from "../../shape";
import { FormulaCall } from "../formula/call";
import { parse } from "../formula/parse";
import type { Product } from "../kernels/matmul";
import { Storage, type Strided } from "../storage";
import { copyOnCpu, runFormulaOnCpu } from "./formula";
import { toOverwrite } from "./heap";
import { type Axis, contract, type Floats } from "./simd/contraction";

/** Below this many multiply-adds a matrix, packing costs more than it saves. */
const WORTH_PACKING = 1024;

function plainProduct({ left, right, addend, out }: Product, [a, b, c, result]: Floats[]): void {
  const [majors, minors, m, n] = out.shape;
  const [k, aStep, bStep] = [left.shape[3], left.strides[3], right.strides[2]];
  for (let batch = 0, to = out.offset; batch < majors * minors; batch++) {
    const at = ({ offset, strides }: Strided, row: number, column: number): number =>
      offset +
      Math.floor(batch / minors) * strides[0] +
      (batch % minors) * strides[1] +
      row * strides[2] +
      column * strides[3];
    const [aStart, bStart] = [at(left, 0, 0), at(right, 0, 0)];
    for (let row = 0; row < m; row++) {
      for (let column = 0; column < n; column++) {
        let sum = addend ? c[at(addend, row, column)] : 0;
        let i = aStart + row * left.strides[2];
        let j = bStart + column * right.strides[3];
        for (let step = 0; step < k; step++, i += aStep, j += bStep) sum += a[i] * b[j];
        result[to++] = sum;
      }
    }
  }
}

function packedProduct({ left, right, addend, out }: Product, [a, b, , result]: Floats[]): void {
  if (addend) copyOnCpu(out, addend);
  const along = (dim: number): Axis<"left" | "right" | "out"> => ({
    size: out.shape[dim],
    left: left.strides[dim],
    right: right.strides[dim],
    out: out.strides[dim],
  });
  contract({
    left: { values: a, offset: left.offset },
    right: { values: b, offset: right.offset },
    out: { values: result, offset: out.offset },
    batches: [along(0), along(1)],
    rows: [along(2)],
    columns: [along(3)],
    depth: [{ size: left.shape[3], left: left.strides[3], right: right.strides[2] }],
    accumulates: addend !== null,
  });
}

const WITH_VECTOR = parse("sum(matrix * vector) + addend");

/** No element of the matrix is read twice, so it is reduced where it lies. */
function vectorProduct({ left, right, addend, out }: Product): void {
  const [matrix, { storage, dtype, offset, shape, strides }, dim] =
    out.shape[2] === 1 ? [right, left, 2] : [left, right, 3];
  const swap = ([a, b, c, d]: Shape): Shape => [a, b, d, c];
  const inputs = [
    matrix,
    { storage, dtype, offset, shape: swap(shape), strides: swap(strides) },
    addend ?? 0,
  ];
  const request = { formula: WITH_VECTOR, inputs, outputNames: ["result"], outputs: [out], compute: dtype };
  runFormulaOnCpu(new FormulaCall({ ...request, shape: out.shape.with(dim, left.shape[3]), dims: [dim] }));
}

/** bfloat16 is held as float32 already, and is not copied. */
function asFloat32({ storage, shape, strides, offset }: Strided): Strided {
  const part = storage.host({ shape, strides, offset }).subarray(offset, offset + span(shape, strides));
  const elements = part instanceof Float32Array ? part : new Float32Array(part as Float16Array);
  return { storage: Storage.of("float32", elements), dtype: "float32", shape, strides, offset: 0 };
}

/** Sums in float32, and rounds once. */
function halfProduct({ left, right, addend, out }: Product): void {
  const operands = { left: asFloat32(left), right: asFloat32(right), addend: addend && asFloat32(addend) };
  const storage = Storage.of("float32", new Float32Array(product(out.shape)));
  const sums: Strided = { storage, dtype: "float32", shape: out.shape, strides: out.strides, offset: 0 };
  multiplyOnCpu({ ...operands, out: sums });
  copyOnCpu(out, sums);
}

export function multiplyOnCpu(operands: Product): void {
  const { left, right, addend, out } = operands;
  if (isHalf(out.dtype)) {
    halfProduct(operands);
    return;
  }
  // Reading comes first, as it may throw for data that is still on the GPU.
  const arrays = [left.storage.host(), right.storage.host(), addend?.storage.host(), toOverwrite(out)];
  out.storage.hostForWrite();
  const [, , m, n] = out.shape;
  if (m * n * left.shape[3] < WORTH_PACKING) plainProduct(operands, arrays as Floats[]);
  else if (m === 1 || n === 1) vectorProduct(operands);
  else packedProduct(operands, arrays as Floats[]);
}
