/**
 * The float32 and float64 matrix product on the CPU. Blocks of the operands are packed into a small
 * WebAssembly memory, in the order in which the microkernel reads them, so strides cost nothing there.
 */

import type { Product } from "../kernels/matmul";
import type { Strided } from "../storage";
import { compileMicrokernel, type Microkernel, TILE_ROWS, TILE_VECTORS } from "./microkernel";
import { f32x4, f64x2, VECTOR_BYTES } from "./wasm";

type Floats = Float32Array | Float64Array;

/** One matrix of a batch. */
interface Matrix {
  values: Floats;
  at: number;
  rowStep: number;
  columnStep: number;
}

interface Sizes {
  m: number;
  n: number;
  k: number;
}

/** A panel of this depth stays in the first-level cache, and the left block in the second. */
const BLOCK = { m: 256, n: 520, k: 256 };
/** Where the packed blocks and the block of sums start in the workspace, in elements. */
const LEFT_AT = 0;
const RIGHT_AT = LEFT_AT + BLOCK.m * BLOCK.k;
const SUMS_AT = RIGHT_AT + BLOCK.n * BLOCK.k;
const WORKSPACE_LENGTH = SUMS_AT + BLOCK.m * BLOCK.n;
const PAGE_BYTES = 65_536;
/** Below this many multiply-adds a matrix, packing costs more than it saves. */
const WORTH_PACKING = 1024;

interface Workspace {
  heap: Floats;
  kernel: Microkernel;
}

const workspaces: { float32?: Workspace; float64?: Workspace } = {};

function createWorkspace(double: boolean): Workspace {
  const lanes = double ? f64x2 : f32x4;
  const memory = new WebAssembly.Memory({
    initial: Math.ceil((WORKSPACE_LENGTH * lanes.bytes) / PAGE_BYTES),
  });
  const heap = double ? new Float64Array(memory.buffer) : new Float32Array(memory.buffer);
  return { heap, kernel: compileMicrokernel(lanes, memory) };
}

const roundUp = (value: number, unit: number): number => Math.ceil(value / unit) * unit;

const transposed = ({ values, at, rowStep, columnStep }: Matrix): Matrix => ({
  values,
  at,
  rowStep: columnStep,
  columnStep: rowStep,
});

const from = ({ values, at, rowStep, columnStep }: Matrix, row: number, column: number): Matrix => ({
  values,
  at: at + row * rowStep + column * columnStep,
  rowStep,
  columnStep,
});

/** Lays `rows` x `depth` out as panels of `width` rows, each column by column. The last is padded with zeros. */
function pack(heap: Floats, start: number, source: Matrix, rows: number, depth: number, width: number): void {
  const { values, rowStep, columnStep } = source;
  if (rows % width)
    heap.fill(0, start + (rows - (rows % width)) * depth, start + roundUp(rows, width) * depth);
  for (let row = 0; row < rows; ) {
    let to = start + (row - (row % width)) * depth + (row % width);
    let at = source.at + row * rowStep;
    const end = to + depth * width;
    if (row + 4 <= rows) {
      for (; to < end; to += width, at += columnStep) {
        heap[to] = values[at];
        heap[to + 1] = values[at + rowStep];
        heap[to + 2] = values[at + 2 * rowStep];
        heap[to + 3] = values[at + 3 * rowStep];
      }
      row += 4;
    } else {
      for (; to < end; to += width, at += columnStep) heap[to] = values[at];
      row++;
    }
  }
}

function copy(target: Matrix, source: Matrix, rows: number, columns: number): void {
  const [into, { values, columnStep }] = [target.values, source];
  for (let row = 0; row < rows; row++) {
    const to = target.at + row * target.rowStep;
    const at = source.at + row * source.rowStep;
    if (columnStep === 1 && columns >= 64) into.set(values.subarray(at, at + columns), to);
    else
      for (let column = 0; column < columns; column++) into[to + column] = values[at + column * columnStep];
  }
}

function packedProduct(left: Matrix, right: Matrix, addend: Matrix | null, out: Matrix, sizes: Sizes): void {
  const double = out.values instanceof Float64Array;
  const precision = double ? "float64" : "float32";
  workspaces[precision] ??= createWorkspace(double);
  const { heap, kernel } = workspaces[precision];
  const bytes = heap.BYTES_PER_ELEMENT;
  const tileColumns = (TILE_VECTORS * VECTOR_BYTES) / bytes;
  for (let column = 0; column < sizes.n; column += BLOCK.n) {
    const columns = Math.min(BLOCK.n, sizes.n - column);
    const sums = { values: heap, at: SUMS_AT, rowStep: roundUp(columns, tileColumns), columnStep: 1 };
    for (let row = 0; row < sizes.m; row += BLOCK.m) {
      const rows = Math.min(BLOCK.m, sizes.m - row);
      const paddedRows = roundUp(rows, TILE_ROWS);
      heap.fill(0, SUMS_AT, SUMS_AT + paddedRows * sums.rowStep);
      if (addend) copy(sums, from(addend, row, column), rows, columns);
      for (let k = 0; k < sizes.k; k += BLOCK.k) {
        const depth = Math.min(BLOCK.k, sizes.k - k);
        pack(heap, LEFT_AT, from(left, row, k), rows, depth, TILE_ROWS);
        if (row === 0 || sizes.k > BLOCK.k)
          pack(heap, RIGHT_AT, transposed(from(right, k, column)), columns, depth, tileColumns);
        const leftEnd = (LEFT_AT + paddedRows * depth) * bytes;
        for (let tile = 0; tile < columns; tile += tileColumns) {
          const panel = (RIGHT_AT + tile * depth) * bytes;
          const panelEnd = panel + tileColumns * depth * bytes;
          kernel(LEFT_AT * bytes, leftEnd, panel, panelEnd, (SUMS_AT + tile) * bytes, sums.rowStep * bytes);
        }
      }
      copy(from(out, row, column), sums, rows, columns);
    }
  }
}

/** For tiny matrices and for vectors, where no element is read often enough to repay its packing. */
function plainProduct(left: Matrix, right: Matrix, addend: Matrix | null, out: Matrix, sizes: Sizes): void {
  const [a, b, aStep, bStep] = [left.values, right.values, left.columnStep, right.rowStep];
  const { m, n, k } = sizes;
  for (let row = 0, to = out.at; row < m; row++) {
    for (let column = 0; column < n; column++) {
      let sum = addend ? addend.values[addend.at + row * addend.rowStep + column * addend.columnStep] : 0;
      let i = left.at + row * left.rowStep;
      let j = right.at + column * right.columnStep;
      for (let step = 0; step < k; step++, i += aStep, j += bStep) sum += a[i] * b[j];
      out.values[to++] = sum;
    }
  }
}

export function multiplyOnCpu({ left, right, addend, out }: Product): void {
  const [majors, minors, m, n] = out.shape;
  const sizes = { m, n, k: left.shape[3] };
  const method = m > 1 && n > 1 && m * n * sizes.k >= WORTH_PACKING ? packedProduct : plainProduct;
  // Reading comes first, as it may throw for data that is still on the GPU.
  const [a, b, c] = [left.storage.host(), right.storage.host(), addend?.storage.host()];
  const result = out.storage.hostForWrite();
  for (let major = 0; major < majors; major++) {
    for (let minor = 0; minor < minors; minor++) {
      const matrix = ({ offset, strides }: Strided, values: unknown): Matrix => ({
        values: values as Floats,
        at: offset + major * strides[0] + minor * strides[1],
        rowStep: strides[2],
        columnStep: strides[3],
      });
      method(matrix(left, a), matrix(right, b), addend && matrix(addend, c), matrix(out, result), sizes);
    }
  }
}
