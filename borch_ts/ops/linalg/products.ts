/** The relatives of the matrix product. */

import { op } from "../../dispatch";
import { roundingOnce } from "../../dispatch/precision";
import { labelOf, type Scalar } from "../../dtype";
import { RuntimeError } from "../../errors";
import { range, showShape, wrapDim } from "../../shape";
import type { Tensor } from "../../tensor";
import { bmm, matmul, mm, mv } from "./matmul";

/** `beta * input + alpha * product`, in the shape and dtype of `product`. */
function blend(input: Tensor, product: Tensor, beta: Scalar, alpha: Scalar): Tensor {
  const addend = input.expand(product.shape);
  const scaled = (term: Tensor, factor: Scalar): Tensor =>
    Number(factor) === 1 ? term : term.mul(term.newOnes([]).fill_(factor));
  // With a `beta` of zero not even a NaN comes through, yet `input` still gets a gradient.
  const kept = Number(beta) === 0 ? addend.maskedFill(addend.newOnes([], "bool"), 0) : scaled(addend, beta);
  return scaled(product, alpha).add(kept);
}

function checkAddend(input: Tensor, factor: Tensor, name: string): void {
  if (input.dtype === factor.dtype) return;
  throw new RuntimeError(
    `self and ${name} must have the same dtype, but got ${labelOf(input.dtype)} and ${labelOf(factor.dtype)}`,
  );
}

export const addmm = op(
  "addmm[_](input: Tensor, mat1: Tensor, mat2: Tensor, *, beta: Scalar = 1, alpha: Scalar = 1)",
  "`beta * input + alpha * mat1 @ mat2`",
).composite(
  roundingOnce((input, mat1, mat2, beta, alpha) => {
    checkAddend(input, mat2, "mat2");
    for (const [i, { rank }] of [mat1, mat2].entries())
      if (rank !== 2) throw new RuntimeError(`mat${i + 1} must be a matrix, got ${rank}-D tensor`);
    return blend(input, mm(mat1, mat2), beta, alpha);
  }),
  "AddmmBackward0",
);

const FACTORS_FIRST = "The deprecated order of the arguments.";

op(
  "Tensor.addmm[_](input: Tensor, beta: Scalar, alpha: Scalar, mat1: Tensor, mat2: Tensor)",
  FACTORS_FIRST,
).composite((input, beta, alpha, mat1, mat2) => addmm(input, mat1, mat2, beta, alpha));

op(
  "torch.addmm(beta: Scalar, input: Tensor, alpha: Scalar, mat1: Tensor, mat2: Tensor)",
  FACTORS_FIRST,
).composite((beta, input, alpha, mat1, mat2) => addmm(input, mat1, mat2, beta, alpha));

export const addmv = op(
  "addmv[_](input: Tensor, mat: Tensor, vec: Tensor, *, beta: Scalar = 1, alpha: Scalar = 1)",
  "`beta * input + alpha * mat @ vec`",
).composite(
  roundingOnce((input, mat, vec, beta, alpha) => {
    checkAddend(input, vec, "vec");
    return blend(input, mv(mat, vec), beta, alpha);
  }),
  "AddmvBackward0",
);

export const baddbmm = op(
  "baddbmm[_](input: Tensor, batch1: Tensor, batch2: Tensor, *, beta: Scalar = 1, alpha: Scalar = 1)",
  "`beta * input + alpha * batch1 @ batch2`",
).composite(
  roundingOnce((input, batch1, batch2, beta, alpha) => {
    checkAddend(input, batch2, "batch2");
    return blend(input, bmm(batch1, batch2), beta, alpha);
  }),
  "BaddbmmBackward0",
);

export const addbmm = op(
  "addbmm[_](input: Tensor, batch1: Tensor, batch2: Tensor, *, beta: Scalar = 1, alpha: Scalar = 1)",
  "`beta * input + alpha * (batch1 @ batch2).sum(0)`",
).composite(
  roundingOnce((input, batch1, batch2, beta, alpha) => {
    checkAddend(input, batch2, "batch2");
    return blend(input, bmm(batch1, batch2).sum(0, false, input.dtype), beta, alpha);
  }),
  "AddbmmBackward0",
);

export const outer = op("outer(input: Tensor, vec2: Tensor)", "The outer product of two vectors.", {
  also: ["ger"],
}).composite((input, vec2) => {
  for (const [name, { rank }] of Object.entries({ self: input, vec2 }))
    if (rank !== 1) throw new RuntimeError(`outer: Expected 1-D argument ${name}, but got ${rank}-D`);
  return input.unsqueeze(1).mul(vec2);
});

export const addr = op(
  "addr[_](input: Tensor, vec1: Tensor, vec2: Tensor, *, beta: Scalar = 1, alpha: Scalar = 1)",
  "`beta * input + alpha * outer(vec1, vec2)`",
).composite(
  roundingOnce((input, vec1, vec2, beta, alpha) => blend(input, outer(vec1, vec2), beta, alpha)),
  "AddrBackward0",
);

export const vdot = op(
  "vdot(input: Tensor, other: Tensor)",
  "The inner product, with `input` conjugated.",
).composite((input, other) => input.conjPhysical().dot(other));

export const vecdot = op(
  "linalg.vecdot(x: Tensor, y: Tensor, *, dim: int = -1)",
  "Inner products of the vectors along `dim`, with `x` conjugated.",
).composite((x, y, dim) => {
  if (x.dtype === y.dtype) return x.conjPhysical().mul(y).sum(dim);
  throw new RuntimeError(
    "linalg.vecdot: Expected x and y to have the same dtype, but found " +
      `x of type ${labelOf(x.dtype)} and y of type ${labelOf(y.dtype)} instead`,
  );
});

export const kron = op("kron(input: Tensor, other: Tensor)", "The Kronecker product.").composite(
  (input, other) => {
    const rank = Math.max(input.rank, other.rank);
    const [blocks, block] = [input, other].map(({ shape }) =>
      range(rank, -rank).map((dim) => shape.at(dim) ?? 1),
    );
    return input
      .reshape(blocks.flatMap((size) => [size, 1]))
      .mul(other.reshape(block.flatMap((size) => [1, size])))
      .reshape(blocks.map((size, dim) => size * block[dim]));
  },
);

export const linalgCross = op(
  "linalg.cross(input: Tensor, other: Tensor, *, dim: int = -1)",
  "The cross products of the 3-vectors along `dim`.",
).composite((input, other, dim) => {
  if (input.rank !== other.rank)
    throw new RuntimeError("linalg.cross: inputs must have the same number of dimensions.");
  const [first, second] = [input, other].map(({ shape }) => shape[wrapDim(dim, shape.length)]);
  if (first !== 3 || second !== 3)
    throw new RuntimeError(
      `linalg.cross: inputs dimension ${dim} must have length 3. Got ${first} and ${second}`,
    );
  if (input.dtype !== other.dtype)
    throw new RuntimeError(`Found dtype ${labelOf(other.dtype)} but expected ${labelOf(input.dtype)}`);
  const next = (vectors: Tensor): Tensor => vectors.roll(-1, dim);
  return next(input.mul(next(other)).sub(next(input).mul(other)));
}, "LinalgCrossBackward0");

export const cross = op(
  "cross(input: Tensor, other: Tensor, dim: int? = None)",
  "Cross products, by default along the first dimension of size 3.",
).composite((input, other, dim) => {
  if (dim === null && !input.shape.includes(3)) throw new RuntimeError("no dimension of size 3 in input");
  return linalgCross(input, other, dim ?? input.shape.indexOf(3));
});

/** A way to multiply a run of a chain, and its count of multiply-adds. */
interface Plan {
  cost: number;
  run(): Tensor;
}

function cheapestPlan(chain: Tensor[]): Plan {
  const sizes = [chain[0].shape[0], ...chain.map(({ shape }) => shape[1])];
  // `plans[first][last]` multiplies the matrices from `first` to `last`.
  const plans: Record<number, Plan>[] = chain.map((matrix, i) => ({ [i]: { cost: 0, run: () => matrix } }));
  for (let first = chain.length - 2; first >= 0; first--) {
    for (let last = first + 1; last < chain.length; last++) {
      for (let cut = first; cut < last; cut++) {
        const [left, right] = [plans[first][cut], plans[cut + 1][last]];
        const cost = left.cost + right.cost + sizes[first] * sizes[cut + 1] * sizes[last + 1];
        if (cut === first || cost < plans[first][last].cost)
          plans[first][last] = { cost, run: () => matmul(left.run(), right.run()) };
      }
    }
  }
  return plans[0][chain.length - 1];
}

export const multiDot = op(
  "linalg.multiDot(tensors: Tensor[])",
  "The product of a chain of matrices, in the cheapest order. Either end may be a vector.",
).composite((tensors) => {
  const last = tensors.length - 1;
  if (last < 1) throw new RuntimeError(`multi_dot(): expected at least 2 tensors but got ${tensors.length}`);
  const chain = tensors.map((tensor, i) => {
    if (tensor.rank === 1 && (i === 0 || i === last)) return tensor.unsqueeze(i === 0 ? 0 : 1);
    if (tensor.rank !== 2)
      throw new RuntimeError(`multi_dot(): tensor ${i} must be 2D but got ${tensor.rank}D`);
    return tensor;
  });
  const misfit = range(last).find((i) => chain[i].shape[1] !== chain[i + 1].shape[0]);
  if (misfit !== undefined) {
    const [left, right] = [misfit, misfit + 1].map((i) => showShape(tensors[i].shape));
    throw new RuntimeError(
      `multi_dot(): tensors ${misfit} and ${misfit + 1} with shapes ${left} and ${right} cannot be multiplied`,
    );
  }
  const [result, shape] = [
    cheapestPlan(chain).run(),
    [...tensors[0].shape.slice(0, -1), ...tensors[last].shape.slice(1)],
  ];
  return shape.length === 2 ? result : result.view(shape);
});

export const vander = op(
  "linalg.vander(x: Tensor, *, N: int? = None)",
  "The powers 0 to `N - 1` of each element, along a new last dimension.",
).composite((x, N) => {
  const column = x.reshape(x.rank === 0 ? [1, 1] : [...x.shape, 1]);
  const count = N ?? (column.shape.at(-2) as number);
  if (count <= 1) throw new RuntimeError("N must be greater than 1.");
  return powersOf(column, count);
});

export const legacyVander = op(
  "torch.vander(x: Tensor, N: int? = None, increasing: bool = False)",
  "The Vandermonde matrix of a vector, by default with falling powers.",
).composite((x, N, increasing) => {
  if (x.rank !== 1) throw new RuntimeError("x must be a one-dimensional tensor.");
  if (N !== null && N < 0) throw new RuntimeError("N must be non-negative.");
  const powers = powersOf(x.unsqueeze(1), N ?? x.count);
  return increasing ? powers : powers.flip(1);
});

function powersOf(column: Tensor, count: number): Tensor {
  const isFirst = column.newZeros([count], "bool");
  isFirst.slice(0, 0, 1).fill_(true);
  return column.expand(column.shape.with(-1, count)).maskedFill(isFirst, 1).cumprod(-1);
}

export const linalgDiagonal = op(
  "linalg.diagonal(A: Tensor, *, offset: int = 0, dim1: int = -2, dim2: int = -1)",
  "`torch.diagonal`, by default of the last two dimensions.",
).composite((A, offset, dim1, dim2) => A.diagonal(offset, dim1, dim2));
