/** The float64 matrices that the decompositions work on. */

export class Matrix {
  constructor(
    readonly rows: number,
    readonly columns: number,
    /** Row by row. */
    readonly values: Float64Array = new Float64Array(rows * columns),
    /** Whether the values came from float32, so that results will be rounded to it. */
    readonly single = false,
  ) {}

  static of(rows: number, columns: number, element: (row: number, column: number) => number): Matrix {
    const matrix = new Matrix(rows, columns);
    for (let i = 0; i < rows; i++) for (let j = 0; j < columns; j++) matrix.set(i, j, element(i, j));
    return matrix;
  }

  static identity(rows: number, columns = rows): Matrix {
    return Matrix.of(rows, columns, (i, j) => (i === j ? 1 : 0));
  }

  get(row: number, column: number): number {
    return this.values[row * this.columns + column];
  }

  set(row: number, column: number, value: number): void {
    this.values[row * this.columns + column] = value;
  }

  /** The elements `offset` places above the main diagonal. */
  diagonal(offset = 0): Float64Array {
    const length = Math.max(Math.min(this.rows, this.columns - offset), 0);
    return Float64Array.from({ length }, (_, i) => this.get(i, i + offset));
  }

  transposed(): Matrix {
    return Matrix.of(this.columns, this.rows, (i, j) => this.get(j, i));
  }

  upperTriangle(rows: number): Matrix {
    return Matrix.of(rows, this.columns, (i, j) => (j >= i ? this.get(i, j) : 0));
  }

  /** This matrix in the top left corner of an identity matrix. */
  extendedTo(rows: number, columns: number): Matrix {
    return Matrix.of(rows, columns, (i, j) =>
      i < this.rows && j < this.columns ? this.get(i, j) : +(i === j),
    );
  }

  rowsInOrder(order: readonly number[]): Matrix {
    return Matrix.of(order.length, this.columns, (i, j) => this.get(order[i], j));
  }

  times(other: Matrix): Matrix {
    const result = new Matrix(this.rows, other.columns);
    for (let i = 0; i < this.rows; i++)
      for (let k = 0; k < this.columns; k++) result.addRow(i, this.get(i, k), other, k);
    return result;
  }

  /** NaN if any element is. */
  largestMagnitude(): number {
    return this.values.reduce((largest, value) => Math.max(largest, Math.abs(value)), 0);
  }

  /** Divides by a power of two that keeps squares of elements in range, and returns it. */
  normalize(): number {
    const scale = 2 ** Math.floor(Math.log2(this.largestMagnitude() || 1));
    for (let i = 0; i < this.values.length; i++) this.values[i] /= scale;
    return scale;
  }

  /** Adds `factor` times a row of `source` to `row`, in the columns from `start` on. */
  addRow(row: number, factor: number, source: Matrix, sourceRow: number, start = 0): void {
    const { values, columns } = this;
    const [from, to, at] = [source.values, row * columns, sourceRow * columns];
    for (let j = start; j < columns; j++) values[to + j] += factor * from[at + j];
  }

  divideRow(row: number, divisor: number): void {
    for (let at = row * this.columns; at < (row + 1) * this.columns; at++) this.values[at] /= divisor;
  }

  swapRows(a: number, b: number): void {
    for (let j = 0; j < this.columns; j++) {
      const held = this.get(a, j);
      this.set(a, j, this.get(b, j));
      this.set(b, j, held);
    }
  }

  rotateRows(a: number, b: number, rotation: Rotation): void {
    this.rotate(a * this.columns, b * this.columns, this.columns, 1, rotation);
  }

  rotateColumns(a: number, b: number, rotation: Rotation): void {
    this.rotate(a, b, this.rows, this.columns, rotation);
  }

  private rotate(a: number, b: number, count: number, step: number, { cos, sin }: Rotation): void {
    const { values } = this;
    for (let at = 0; at < count * step; at += step) {
      const x = values[a + at];
      const y = values[b + at];
      values[a + at] = cos * x + sin * y;
      values[b + at] = cos * y - sin * x;
    }
  }
}

/** Takes `(x, y)` to `(cos x + sin y, cos y - sin x)`. */
export interface Rotation {
  cos: number;
  sin: number;
}

/** The rotation that takes `(x, y)` to `(length, 0)`. The length gets the sign of `model`. */
export function givens(x: number, y: number, model = x || y): Rotation & { length: number } {
  const length = withSignOf(Math.hypot(x, y), model);
  return length === 0 ? { cos: 1, sin: 0, length } : { cos: x / length, sin: y / length, length };
}

/** Zero counts as positive. */
export const withSignOf = (magnitude: number, model: number): number => (model < 0 ? -magnitude : magnitude);

/** The iterations take two or three sweeps for each value. Far more means that they never will converge. */
export const MOST_SWEEPS_PER_VALUE = 60;
