/**
 * Bunch and Kaufman's factorization `L D L'` of a symmetric matrix, where `D` has blocks of one row or two.
 *
 * It is stored as LAPACK stores it. Pivots count from 1, and are negative for both rows of a block of two. Each
 * names the row that was exchanged with the block's last, and an exchange leaves earlier columns of `L` alone.
 */

import { Matrix } from "./matrix";

/** The threshold that makes the bound on growth the same for two single steps as for one double. */
const THRESHOLD = (1 + Math.sqrt(17)) / 8;

interface Block {
  first: number;
  size: 1 | 2;
  exchanged: number;
}

/** The largest size off the diagonal in `column`, from row `first` on, and the first row that has it. */
function largestBeside(a: Matrix, column: number, first: number): [size: number, row: number] {
  let [size, row] = [0, column];
  for (let i = first; i < a.rows; i++) {
    if (i !== column && Math.abs(a.get(i, column)) > size) [size, row] = [Math.abs(a.get(i, column)), i];
  }
  return [size, row];
}

function chooseBlock(a: Matrix, first: number): Block {
  const [own, [rival, row]] = [Math.abs(a.get(first, first)), largestBeside(a, first, first)];
  const [beside] = largestBeside(a, row, first);
  if (rival === 0 || own >= THRESHOLD * rival * (rival / beside)) return { first, size: 1, exchanged: first };
  return { first, size: Math.abs(a.get(row, row)) >= THRESHOLD * beside ? 1 : 2, exchanged: row };
}

/** Exchanges two rows and the same two columns, within the corner that starts at `first`. */
function exchange(a: Matrix, first: number, p: number, q: number): void {
  const swap = (i: number, j: number, k: number, l: number): void => {
    const held = a.get(i, j);
    a.set(i, j, a.get(k, l));
    a.set(k, l, held);
  };
  for (let j = first; j < a.rows; j++) swap(p, j, q, j);
  for (let i = first; i < a.rows; i++) swap(i, p, i, q);
}

/** The block's inverse times `values`. A block of two is scaled by its corner, which is its largest element. */
function divideByBlock(a: Matrix, { first, size }: Block, [x, y]: number[]): number[] {
  if (size === 1) return [x / a.get(first, first)];
  const corner = a.get(first + 1, first);
  const [top, bottom] = [a.get(first, first) / corner, a.get(first + 1, first + 1) / corner];
  const divisor = corner * (top * bottom - 1);
  return [(bottom * x - y) / divisor, (top * y - x) / divisor];
}

const rowsOf = ({ first, size }: Block): number[] => (size === 1 ? [first] : [first, first + 1]);

/** Reads the lower triangle. `info` is the first row, from 1, whose pivot is zero. */
export function factorLdl(given: Matrix): { packed: Matrix; pivots: number[]; info: number } {
  const n = given.rows;
  const a = Matrix.of(n, n, (i, j) => given.get(Math.max(i, j), Math.min(i, j)));
  const pivots: number[] = [];
  let info = 0;
  while (pivots.length < n) {
    const block = chooseBlock(a, pivots.length);
    const [{ first, size, exchanged }, rows] = [block, rowsOf(block)];
    pivots.push(...rows.map(() => (size === 1 ? 1 : -1) * (exchanged + 1)));
    exchange(a, first, first + size - 1, exchanged);
    if (size === 1 && a.get(first, first) === 0) {
      info ||= first + 1;
      continue;
    }
    for (let i = first + size; i < n; i++) {
      const entries = rows.map((k) => a.get(i, k));
      divideByBlock(a, block, entries).forEach((factor, k) => {
        a.addRow(i, -factor, a, first + k, first + size);
        a.set(i, first + k, factor);
      });
    }
  }
  return { packed: Matrix.of(n, n, (i, j) => (j <= i ? a.get(i, j) : 0)), pivots, info };
}

/** Null if the negative pivots are not in pairs. */
function blocksOf(pivots: ArrayLike<number>): Block[] | null {
  const blocks: Block[] = [];
  for (let first = 0; first < pivots.length; first += blocks[blocks.length - 1].size) {
    if (pivots[first] < 0 && !(pivots[first + 1] < 0)) return null;
    blocks.push({ first, size: pivots[first] < 0 ? 2 : 1, exchanged: Math.abs(pivots[first]) - 1 });
  }
  return blocks;
}

/** Overwrites `b` with the solution, and returns it; or null, for pivots that no factorization gives. */
export function solveLdl(packed: Matrix, pivots: ArrayLike<number>, b: Matrix): Matrix | null {
  const blocks = blocksOf(pivots);
  if (!blocks) return null;
  for (const block of blocks) {
    const [end, rows] = [block.first + block.size, rowsOf(block)];
    b.swapRows(end - 1, block.exchanged);
    for (const k of rows) for (let i = end; i < b.rows; i++) b.addRow(i, -packed.get(i, k), b, k);
    for (let j = 0; j < b.columns; j++) {
      const entries = rows.map((k) => b.get(k, j));
      for (const [k, value] of divideByBlock(packed, block, entries).entries()) b.set(rows[k], j, value);
    }
  }
  for (const block of blocks.reverse()) {
    const end = block.first + block.size;
    for (const k of rowsOf(block)) for (let i = end; i < b.rows; i++) b.addRow(k, -packed.get(i, k), b, i);
    b.swapRows(end - 1, block.exchanged);
  }
  return b;
}
