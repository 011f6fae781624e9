/**
 * Sums of products over any strided axes, which is what matrix products and convolutions both are. Blocks of
 * the operands are packed in the order in which the microkernel reads them, so strides cost nothing there.
 */

import { type Heap, inHeap, type Part, type Routine, wholeLines } from "../heap";
import { compileMicrokernels, ENTRY_BYTES, type Microkernels, TILE_ROWS, TILE_VECTORS } from "./microkernel";
import { f32x4, f64x2, VECTOR_BYTES } from "./vectors";

export type Floats = Float32Array | Float64Array;

/** A loop, and how many elements each of its turns moves in the operands that `Side` names. */
export type Axis<Side extends string> = Record<"size" | Side, number>;

export interface Operand {
  values: Floats;
  offset: number;
}

/** `out[batch, row, column] = sum over depth of left[batch, row, depth] * right[batch, depth, column]` */
export interface Contraction {
  left: Operand;
  right: Operand;
  out: Operand;
  /** Each list is outermost first. */
  batches: Axis<"left" | "right" | "out">[];
  rows: Axis<"left" | "out">[];
  columns: Axis<"right" | "out">[];
  depth: Axis<"left" | "right">[];
  /** Adds to `out`. Several rows and batches may then meet in one element, but no two columns of a row. */
  accumulates: boolean;
}

/** A panel of the left side stays in the first-level cache, and the right block in the second. */
const BLOCK = { rows: 32, depth: 256, rightBytes: 2 ** 18 };
/** Where each step is a run of neighbours, only so many runs are read abreast, as they compete for cache sets. */
const RUNS_ABREAST = 8;
const TILE_BYTES = TILE_VECTORS * VECTOR_BYTES;
const TABLE_PADDING = 8;

const compiled: Record<number, Microkernels> = {};

const countOf = (axes: Axis<never>[]): number => axes.reduce((all, { size }) => all * size, 1);
const tableBytes = (axes: Axis<never>[]): number => wholeLines((countOf(axes) + TABLE_PADDING) * ENTRY_BYTES);

/** Cuts `length` into equal pieces, each a multiple of `unit` and not much over `most`. */
function pieceOf(length: number, most: number, unit: number): number {
  return Math.ceil(length / Math.ceil(length / most) / unit) * unit;
}

const isOneRun = <Side extends string>(axes: Axis<Side>[], side: Side): boolean =>
  axes.every((axis, i) => axis.size === 1 || axis[side] === countOf(axes.slice(i + 1)));

function partOf<Side extends string>(
  { values, offset }: Operand,
  side: Side,
  ...lists: Axis<Side>[][]
): Part {
  let last = offset;
  for (const axes of lists) for (const axis of axes) last += (axis.size - 1) * axis[side];
  return { array: values, first: offset, end: last + 1, written: side === "out" };
}

/** Hands out the scratch memory of one contraction. */
class Scratch {
  constructor(
    private readonly heap: Heap,
    private next: number,
    private readonly elementBytes: number,
  ) {}

  take(bytes: number): number {
    this.next += bytes;
    return this.next - bytes;
  }

  /** The address of a table with `side`'s byte offset for each turn of `axes`. */
  table<Side extends string>(axes: Axis<Side>[], side: Side): number {
    const { words } = this.heap;
    const start = this.take(tableBytes(axes)) / ENTRY_BYTES;
    let end = start + 1;
    words[start] = 0;
    for (let i = axes.length - 1; i >= 0; i--) {
      const [inner, step] = [end - start, axes[i][side] * this.elementBytes];
      for (const stop = start + inner * axes[i].size; end < stop; end++)
        words[end] = words[end - inner] + step;
    }
    words.fill(words[end - 1], end, end + TABLE_PADDING);
    return start * ENTRY_BYTES;
  }
}

/** One operand, and the block into which it is packed. */
class Packer {
  constructor(
    private readonly run: Routine,
    readonly block: number,
    private readonly stepBytes: number,
    private readonly lines: number,
    private readonly steps: number,
    private readonly linesAreNeighbours: boolean,
    private readonly stepsAreNeighbours: boolean,
  ) {}

  pack(source: number, firstLine: number, count: number, firstStep: number, depth: number): void {
    const { run, block, stepBytes } = this;
    const lines = this.lines + firstLine * ENTRY_BYTES;
    const most = this.linesAreNeighbours ? RUNS_ABREAST : depth;
    for (let step = 0; step < depth; step += most) {
      const steps = this.steps + (firstStep + step) * ENTRY_BYTES;
      run(
        block + step * stepBytes,
        depth * stepBytes,
        source,
        lines,
        count,
        steps,
        Math.min(most, depth - step),
        Number(this.stepsAreNeighbours),
      );
    }
  }
}

/** All three operands are float32 or all float64, and no axis is empty. */
export function contract({
  left,
  right,
  out,
  batches,
  rows,
  columns,
  depth,
  accumulates,
}: Contraction): void {
  const bytes = out.values.BYTES_PER_ELEMENT;
  compiled[bytes] ??= compileMicrokernels(bytes === 4 ? f32x4 : f64x2);
  const kernels = compiled[bytes];
  const [m, n, k] = [countOf(rows), countOf(columns), countOf(depth)];
  const deep = pieceOf(k, BLOCK.depth, 1);
  const wide = pieceOf(n, BLOCK.rightBytes / bytes / Math.max(deep, BLOCK.rows), TILE_BYTES / bytes);
  const [leftBytes, rightBytes] = [BLOCK.rows * deep * bytes, wholeLines(wide * deep * bytes)];
  const tablesBytes =
    3 * tableBytes(batches) + 2 * (tableBytes(rows) + tableBytes(columns) + tableBytes(depth));
  const parts = [
    partOf(left, "left", batches, rows, depth),
    partOf(right, "right", batches, depth, columns),
    partOf(out, "out", batches, rows, columns),
  ];
  inHeap(parts, leftBytes + rightBytes + tablesBytes, (heap, origins, start) => {
    const scratch = new Scratch(heap, start, bytes);
    const a = new Packer(
      heap.routine(kernels.packLeft),
      scratch.take(leftBytes),
      TILE_ROWS * bytes,
      scratch.table(rows, "left"),
      scratch.table(depth, "left"),
      m > TILE_ROWS && rows.at(-1)?.left === 1,
      isOneRun(depth, "left"),
    );
    const b = new Packer(
      heap.routine(kernels.packRight),
      scratch.take(rightBytes),
      TILE_BYTES,
      scratch.table(columns, "right"),
      scratch.table(depth, "right"),
      columns.at(-1)?.right === 1 && depth.at(-1)?.right !== 1,
      isOneRun(depth, "right"),
    );
    const multiply = heap.routine(m === 1 ? kernels.multiplyOneRow : kernels.multiply);
    const [outRows, outColumns] = [scratch.table(rows, "out"), scratch.table(columns, "out")];
    const [leftAt, rightAt, outAt] = (["left", "right", "out"] as const).map((side, i) => {
      const table = scratch.table(batches, side) / ENTRY_BYTES;
      return (batch: number): number => origins[i] + parts[i].first * bytes + heap.words[table + batch];
    });
    for (let batch = 0, count = countOf(batches); batch < count; batch++) {
      for (let column = 0; column < n; column += wide) {
        const [width, columnsAt] = [Math.min(wide, n - column), outColumns + column * ENTRY_BYTES];
        for (let step = 0; step < k; step += deep) {
          const [steps, keep] = [Math.min(deep, k - step), accumulates || step > 0 ? -1 : 0];
          b.pack(rightAt(batch), column, width, step, steps);
          for (let row = 0; row < m; row += BLOCK.rows) {
            const [height, rowsAt] = [Math.min(BLOCK.rows, m - row), outRows + row * ENTRY_BYTES];
            a.pack(leftAt(batch), row, height, step, steps);
            multiply(a.block, rowsAt, height, b.block, columnsAt, width, steps, outAt(batch), keep);
          }
        }
      }
    }
  });
}
