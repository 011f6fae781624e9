/** Diagonals and triangles of matrices. */

import { compute, op, Position } from "../../dispatch";
import { type DType, isComplex } from "../../dtype";
import { RuntimeError } from "../../errors";
import { wrapDim } from "../../shape";
import { Tensor } from "../../tensor";
import { fromValues } from "../transfer/values";
import { diagonal, withRankAtLeast } from "./arrangement";
import { commonDtype } from "./join";
import { viewAsComplex, viewAsReal } from "./view";

export const diagEmbed = op(
  "diagEmbed(input: Tensor, offset: int = 0, dim1: int = -2, dim2: int = -1)",
  "Matrices with the last dimension of `input` on a diagonal, and zeros elsewhere.",
).primitive({
  forward(input, offset, dim1, dim2) {
    const side = input.size(-1) + Math.abs(offset);
    const [first, second] = [dim1, dim2].map((dim) => wrapDim(dim, input.rank + 1)).sort((a, b) => a - b);
    const result = input.newZeros(
      input.shape.slice(0, -1).toSpliced(first, 0, side).toSpliced(second, 0, side),
    );
    diagonal(result, offset, dim1, dim2).copy_(input);
    return result;
  },
  derivative: { input: (grad, { offset, dim1, dim2 }) => diagonal(grad, offset, dim1, dim2) },
});

export const diag = op(
  "diag(input: Tensor, diagonal: int = 0)",
  "The matrix with a vector on its diagonal, or a copy of a matrix's diagonal.",
).composite(
  (input, offset) => {
    if (input.rank === 1) return diagEmbed(input, offset);
    if (input.rank === 2) return diagonal(input, offset).clone();
    throw new RuntimeError(`diag(): Supports 1D or 2D tensors. Got ${input.rank}D`);
  },
  (input) => (input.rank === 1 ? "DiagEmbedBackward0" : "DiagonalBackward0_copy"),
);

export const diagflat = op(
  "diagflat(input: Tensor, offset: int = 0)",
  "The matrix with all the elements on a diagonal.",
).composite((input, offset) => diagEmbed(input.flatten(), offset));

export const trace = op("trace(input: Tensor)", "The sum of a matrix's diagonal.").composite((input) => {
  if (input.rank !== 2)
    throw new RuntimeError(`trace: expected a matrix, but got tensor with dim ${input.rank}`);
  return diagonal(input).sum();
}, "TraceBackward0");

export const fillDiagonal_ = op(
  "Tensor.fillDiagonal_(input: Tensor, fill_value: Scalar, wrap: bool = False)",
  "Sets the main diagonal. With `wrap`, it starts again below the square part of a tall matrix.",
).composite((input, value, wrap) => {
  if (input.rank < 2) throw new RuntimeError("dimensions must larger than 1");
  const [rows, columns] = input.shape;
  if (input.rank > 2 && input.shape.some((size) => size !== rows))
    throw new RuntimeError("all dimensions of input must be of equal length");
  for (let top = 0; top < (wrap ? rows : 1); top += columns + 1) {
    let line = input.slice(0, top);
    while (line.rank > 1) line = diagonal(line);
    line.fill_(value);
  }
  return input;
});

/** `input` with zeros wherever its column less its row does not stand in `relation` to `offset`. */
function triangle(name: string, input: Tensor, relation: "<=" | ">=", offset: number): Tensor {
  if (input.rank < 2) throw new RuntimeError(`${name}: input tensor must have at least 2 dimensions`);
  const [rows, columns] = input.shape.slice(-2);
  const [values, pair] = isComplex(input.dtype) ? [viewAsReal(input), [1]] : [input, []];
  const bounded = Math.min(Math.max(offset, -rows), columns);
  const above = new Position([rows, columns, ...pair], [-1, 1, ...pair], -bounded);
  const into = Tensor.allocate(values.shape, values.dtype);
  compute(`above ${relation} 0 ? values : 0`, { values, above }, { compute: values.dtype, into });
  return values === input ? into : viewAsComplex(into);
}

export const tril = op(
  "tril[_](input: Tensor, diagonal: int = 0)",
  "Each matrix with zeros above a diagonal.",
).primitive({
  forward: (input, offset) => triangle("tril", input, "<=", offset),
  derivative: { input: (grad, { diagonal }) => tril(grad, diagonal) },
});

export const triu = op(
  "triu[_](input: Tensor, diagonal: int = 0)",
  "Each matrix with zeros below a diagonal.",
).primitive({
  forward: (input, offset) => triangle("triu", input, ">=", offset),
  derivative: { input: (grad, { diagonal }) => triu(grad, diagonal) },
});

function cellsWhere(
  rows: number,
  columns: number,
  dtype: DType | null,
  holds: (above: number) => boolean,
): Tensor {
  if (rows < 0) throw new RuntimeError(`row must be non-negative, got${rows}`);
  if (columns < 0) throw new RuntimeError(`col must be non-negative, got${columns}`);
  const [down, across]: number[][] = [[], []];
  for (let row = 0; row < rows; row++) {
    for (let column = 0; column < columns; column++) {
      if (!holds(column - row)) continue;
      down.push(row);
      across.push(column);
    }
  }
  return fromValues(down.concat(across), [2, down.length], dtype ?? "int64");
}

export const trilIndices = op(
  "torch.trilIndices(row: int, col: int, offset: int = 0, *, dtype: dtype? = None, **options)",
  "The rows and columns of a matrix's lower triangle.",
).composite((rows, columns, offset, dtype) => cellsWhere(rows, columns, dtype, (above) => above <= offset));

export const triuIndices = op(
  "torch.triuIndices(row: int, col: int, offset: int = 0, *, dtype: dtype? = None, **options)",
  "The rows and columns of a matrix's upper triangle.",
).composite((rows, columns, offset, dtype) => cellsWhere(rows, columns, dtype, (above) => above >= offset));

export const blockDiag = op(
  "torch.blockDiag(*tensors: Tensor[] = [])",
  "One matrix with the given ones along its diagonal.",
).composite((tensors) => {
  if (tensors.length === 0) return fromValues([], [1, 0], "float32");
  const odd = tensors.findIndex(({ rank }) => rank > 2);
  if (odd >= 0) {
    throw new RuntimeError(
      `torch.block_diag: Input tensors must have 2 or fewer dimensions. Input ${odd} has ${tensors[odd].rank} dimensions`,
    );
  }
  const blocks = tensors.map((tensor) => withRankAtLeast(tensor, 2));
  const shape = [0, 1].map((dim) => blocks.reduce((total, block) => total + block.shape[dim], 0));
  const result = blocks[0].newZeros(shape, commonDtype(blocks));
  let [top, left] = [0, 0];
  for (const block of blocks) {
    const [rows, columns] = block.shape;
    result.narrow(0, top, rows).narrow(1, left, columns).copy_(block);
    [top, left] = [top + rows, left + columns];
  }
  return result;
}, "BlockDiagBackward0");
