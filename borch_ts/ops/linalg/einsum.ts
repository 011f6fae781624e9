/** Contractions of tensors, all by way of the batched matrix product. */

import { op } from "../../dispatch";
import { labelOf } from "../../dtype";
import { RuntimeError, ValueError } from "../../errors";
import { pick, product, range, type Shape, showShape, without, wrapDims } from "../../shape";
import { Tensor } from "../../tensor";
import { type Label, parseEquation, spellEquation } from "./equation";
import { batchedProduct } from "./matmul";

/** The sum over `dims` of the product of two tensors of one rank. It keeps those dimensions, as size 1. */
function contract(first: Tensor, second: Tensor, dims: Shape): Tensor {
  const spans = (side: Tensor, dim: number): boolean => side.shape[dim] !== 1;
  const withoutOwn = (side: Tensor, other: Tensor): Tensor => {
    const own = dims.filter((dim) => spans(side, dim) && !spans(other, dim));
    return own.length > 0 ? side.sum(own, true) : side;
  };
  const [left, right] = [withoutOwn(first, second), withoutOwn(second, first)];
  const inner = dims.filter((dim) => spans(left, dim));
  if (inner.length === 0) return left.mul(right);
  if (left.dtype !== right.dtype)
    throw new RuntimeError(`expected scalar type ${labelOf(left.dtype)} but found ${labelOf(right.dtype)}`);
  const kept = without(range(left.rank), inner);
  const batch = kept.filter((dim) => spans(left, dim) && spans(right, dim));
  const rows = kept.filter((dim) => !spans(right, dim));
  const columns = kept.filter((dim) => spans(right, dim) && !spans(left, dim));
  const sizesOf = (side: Tensor, group: Shape): number[] => pick(side.shape, group);
  // Batch dimensions stay apart, as the kernel can stride over two of them without a copy.
  const asMatrices = (side: Tensor, down: Shape, across: Shape, absent: Shape): Tensor =>
    side
      .permute([...batch, ...down, ...across, ...absent])
      .reshape([...sizesOf(side, batch), product(sizesOf(side, down)), product(sizesOf(side, across))]);
  const order = [...batch, ...rows, ...columns, ...inner];
  return batchedProduct(asMatrices(left, rows, inner, columns), asMatrices(right, inner, columns, rows))
    .view([...sizesOf(left, [...batch, ...rows]), ...sizesOf(right, columns), ...inner.map(() => 1)])
    .permute(range(left.rank).map((dim) => order.indexOf(dim)));
}

/** `operand` with one dimension for each of `all`, in that order. A repeated label takes the diagonal. */
function align(operand: Tensor, labels: Label[], all: Label[]): Tensor {
  const repeat = labels.findIndex((label, dim) => labels.indexOf(label) < dim);
  if (repeat >= 0) {
    const first = labels.indexOf(labels[repeat]);
    const others = labels.filter((_, dim) => dim !== first && dim !== repeat);
    return align(operand.diagonal(0, first, repeat), [...others, labels[repeat]], all);
  }
  const dims = all.map((label) => labels.indexOf(label));
  const ordered = operand.permute(dims.filter((dim) => dim >= 0));
  return ordered.rank === all.length ? ordered : ordered.view(dims.map((dim) => operand.shape[dim] ?? 1));
}

/** Multiplies from left to right, and sums over each label as soon as no later operand has it. */
function sumOfProducts(operands: Tensor[], inputs: Label[][], output: Label[]): Tensor {
  const all = [...new Set([...output, ...inputs.flat()])];
  const summed = range(all.length - output.length, output.length);
  const aligned = operands.map((operand, i) => align(operand, inputs[i], all));
  if (aligned.length === 1) return summed.length > 0 ? aligned[0].sum(summed) : aligned[0];
  const total = aligned.reduce((partial, next, i) => {
    const finished = summed.filter((dim) => aligned.slice(i + 1).every(({ shape }) => shape[dim] === 1));
    return contract(partial, next, finished);
  });
  return summed.length > 0 ? total.view(total.shape.slice(0, output.length)) : total;
}

function evaluate(equation: string, operands: Tensor[]): Tensor {
  if (operands.length === 0) {
    throw new ValueError(
      "einsum(): must specify the equation string and at least one operand, or at least one operand and its subscripts list",
    );
  }
  const { inputs, output } = parseEquation(
    equation,
    operands.map(({ shape }) => shape),
  );
  return sumOfProducts(operands, inputs, output);
}

export const einsum = op(
  "torch.einsum(equation: str, *operands: Tensor[] = [])",
  "Sums products of elements, as an equation in Einstein's notation says: `'ij,jk->ik'`.",
).composite(evaluate);

export const einsumOfSublists = op(
  "torch.einsum(operand: Tensor, subscripts: any, *rest: any = None)",
  "With a list of integer subscripts after each operand, and perhaps the output's at the end.",
).composite((operand, subscripts, rest) => {
  const more = rest as unknown[] | null;
  // A lone list arrives unwrapped: it is the output's subscripts.
  const args = [operand, subscripts, ...(more?.[0] instanceof Tensor ? more : [more])];
  const [operands, lists] = [args.filter((arg) => arg instanceof Tensor), args.filter(Array.isArray)];
  return evaluate(spellEquation(lists, operands.length), operands);
});

function contractedDims(dims: unknown, a: Tensor, b: Tensor): Shape[] {
  if (typeof dims === "number") {
    if (dims < 0) throw new RuntimeError(`tensordot expects dims >= 0, but got dims=${dims}`);
    if (dims > Math.min(a.rank, b.rank))
      throw new RuntimeError(`tensordot expects dims < ndim_a or ndim_b, but got dims=${dims}`);
    return [range(dims, -dims), range(dims)];
  }
  const lists = Array.isArray(dims) && dims.length === 2 ? dims.map((list) => [list].flat()) : null;
  if (!lists?.flat().every(Number.isInteger))
    throw new RuntimeError("tensordot expects dims to be int or tuple[list[int], list[int]]");
  if (lists[0].length !== lists[1].length)
    throw new RuntimeError("both dimension lists should have same length");
  return lists;
}

export const tensordot = op(
  "torch.tensordot(a: Tensor, b: Tensor, dims: any = 2)",
  "Contracts the last `dims` dimensions of `a` with the first of `b`, or two lists of dimensions.",
).composite((a, b, dims) => {
  const given = contractedDims(dims, a, b);
  if (a.dtype !== b.dtype) throw new RuntimeError("both inputs should have same dtype");
  const [ofA, ofB] = [wrapDims(given[0], a.rank), wrapDims(given[1], b.rank)];
  ofA.forEach((dim, i) => {
    const [first, second] = [a.shape[dim], b.shape[ofB[i]]];
    if (first === second || first === 1 || second === 1) return;
    throw new RuntimeError(
      `contracted dimensions need to match, but first has size ${first} in dim ${given[0][i]} ` +
        `and second has size ${second} in dim ${given[1][i]}`,
    );
  });
  const labels = [range(a.rank), range(b.rank).map((dim) => ofA[ofB.indexOf(dim)] ?? a.rank + dim)];
  return sumOfProducts(
    [a, b],
    labels,
    labels.flat().filter((label) => !ofA.includes(label)),
  ).cast(a.dtype);
});

export const inner = op(
  "inner(input: Tensor, other: Tensor)",
  "Contracts the last dimensions of both.",
).composite((input, other) => {
  if (input.rank === 0 || other.rank === 0) return input.mul(other);
  if (input.shape.at(-1) === other.shape.at(-1)) return tensordot(input, other, [-1, -1]);
  throw new RuntimeError(
    "inner() the last dimension must match on both input tensors but got shapes " +
      `${showShape(input.shape)} and ${showShape(other.shape)}`,
  );
});

export const bilinear = op(
  "F.bilinear(input1: Tensor, input2: Tensor, weight: Tensor, bias: Tensor? = None)",
  "`input1 @ weight[o] @ input2 + bias[o]` for each output `o`.",
  { also: ["torch.bilinear"] },
).composite((input1, input2, weight, bias) => {
  if (input1.rank !== input2.rank)
    throw new RuntimeError(
      `bilinear(): input dimensions do not match: got ${input1.rank} and ${input2.rank}`,
    );
  const checkSize = (problem: string, got: number | undefined, expected: number): void => {
    if (got !== expected)
      throw new RuntimeError(`bilinear(): ${problem}: got ${got} but expected ${expected}`);
  };
  for (const dim of range(input1.rank - 1))
    checkSize(`input batch dimensions do not match at dim ${dim}`, input2.shape[dim], input1.shape[dim]);
  checkSize("input1 size does not match weight size", input1.shape.at(-1), weight.shape[1]);
  checkSize("input2 size does not match weight size", input2.shape.at(-1), weight.shape[2]);
  if (bias) checkSize("bias size does not match weight size", bias.shape[0], weight.shape[0]);
  const result = evaluate("...i,oij,...j->...o", [input1, weight, input2]);
  return bias ? result.add(bias) : result;
});
