/** The float32 and float64 matrix product on the CPU. */

import type { Product } from "../kernels/matmul";
import type { Strided } from "../storage";
import { copyOnCpu } from "./formula";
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
  // Vectors run along the columns, so a single column is worked out as its transpose.
  const flips = out.shape[3] === 1;
  const [first, second, row, column] = flips ? [right, left, 3, 2] : [left, right, 2, 3];
  const along = (dim: number): Axis<"left" | "right" | "out"> => ({
    size: out.shape[dim],
    left: first.strides[dim],
    right: second.strides[dim],
    out: out.strides[dim],
  });
  contract({
    left: { values: flips ? b : a, offset: first.offset },
    right: { values: flips ? a : b, offset: second.offset },
    out: { values: result, offset: out.offset },
    batches: [along(0), along(1)],
    rows: [along(row)],
    columns: [along(column)],
    depth: [{ size: left.shape[3], left: first.strides[column], right: second.strides[row] }],
    accumulates: addend !== null,
  });
}

export function multiplyOnCpu(operands: Product): void {
  const { left, right, addend, out } = operands;
  // Reading comes first, as it may throw for data that is still on the GPU.
  const arrays = [left.storage.host(), right.storage.host(), addend?.storage.host(), toOverwrite(out)];
  out.storage.hostForWrite();
  const results = out.shape[2] * out.shape[3];
  const method = results > 1 && results * left.shape[3] >= WORTH_PACKING ? packedProduct : plainProduct;
  method(operands, arrays as Floats[]);
}
