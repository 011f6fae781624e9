/** What the decompositions share: checks, the loop over a batch, and pieces of their derivatives. */

import { Matrix } from "../../backend/cpu/dense/matrix";
import { isMeta } from "../../backend/meta";
import { DTYPES, type DType, isComplex, isIntegral, labelOf, realOf } from "../../dtype";
import { LinAlgError, NotImplementedError, RuntimeError } from "../../errors";
import { broadcastShapes, product, type Shape } from "../../shape";
import { Tensor } from "../../tensor";
import { eye } from "../structure";
import { fromArray, hostValues } from "../transfer/values";
import { batchedProduct, flipped } from "./matmul";

export const batchOf = (matrices: Tensor): Shape => matrices.shape.slice(0, -2);
export const rowsOf = (matrices: Tensor): number => matrices.shape[matrices.rank - 2];
export const columnsOf = (matrices: Tensor): number => matrices.shape[matrices.rank - 1];
export const shortSideOf = (matrices: Tensor): number => Math.min(rowsOf(matrices), columnsOf(matrices));

export function checkIsMatrix(name: string, input: Tensor, argument = "A"): void {
  if (input.rank < 2)
    throw new RuntimeError(`${name}: The input tensor ${argument} must have at least 2 dimensions.`);
}

export function checkIsSquare(name: string, input: Tensor): void {
  checkIsMatrix(name, input);
  if (rowsOf(input) === columnsOf(input)) return;
  throw new RuntimeError(
    `${name}: A must be batches of square matrices, but they are ${rowsOf(input)} by ${columnsOf(input)} matrices`,
  );
}

export function checkNotIntegral(name: string, dtype: DType): void {
  if (isIntegral(dtype))
    throw new RuntimeError(
      `${name}: Expected a floating point or complex tensor as input. Got ${labelOf(dtype)}`,
    );
}

/** Refuses all but batches of float32 or float64 matrices. */
export function checkDecomposable(name: string, input: Tensor, form: "square" | "any"): void {
  (form === "square" ? checkIsSquare : checkIsMatrix)(name, input);
  checkNotIntegral(name, input.dtype);
  if (isComplex(input.dtype)) throw new NotImplementedError(`${name}: complex matrices are not supported`);
  if (DTYPES[input.dtype].bytes < 4)
    throw new RuntimeError(`${name}: Low precision dtypes not supported. Got ${labelOf(input.dtype)}`);
}

/** What one matrix of a batch gives for one output. By default it has the first input's dtype. */
export interface Part {
  shape: Shape;
  dtype?: DType;
}

/** LAPACK's status code: 0 for success. */
export const INFO: Part = { shape: [], dtype: "int32" };

/** Calls `work` with float64 copies of the matrices at each place of the broadcast batch, on the CPU. */
export function forEachMatrix(
  inputs: Tensor[],
  parts: Part[],
  work: (matrices: Matrix[], place: number) => (Matrix | ArrayLike<number>)[],
): Tensor[] {
  const batch = inputs.map(batchOf).reduce(broadcastShapes);
  if (inputs.some(isMeta))
    return parts.map(({ shape, dtype = inputs[0].dtype }) => Tensor.allocate([...batch, ...shape], dtype));
  const sources = inputs.map(
    (input) => hostValues(input.expand([...batch, ...input.shape.slice(-2)])) as Float64Array,
  );
  const outputs = parts.map(({ shape, dtype = inputs[0].dtype }) => {
    const length = product(shape) * (isComplex(dtype) ? 2 : 1);
    const values = new DTYPES[realOf(dtype)].array(product(batch) * length) as Float64Array;
    return { length, values, tensor: fromArray(values, [...batch, ...shape], dtype) };
  });
  for (let place = 0; place < product(batch); place++) {
    const matrices = inputs.map((input, i) => {
      const size = rowsOf(input) * columnsOf(input);
      const values = new Float64Array(sources[i].subarray(place * size, (place + 1) * size));
      return new Matrix(rowsOf(input), columnsOf(input), values, input.dtype === "float32");
    });
    work(matrices, place).forEach((result, i) => {
      outputs[i].values.set(result instanceof Matrix ? result.values : result, place * outputs[i].length);
    });
  }
  return outputs.map(({ tensor }) => tensor);
}

export function failure(name: string, batch: Shape, place: number, problem: string): LinAlgError {
  return new LinAlgError(`${name}: ${batch.length > 0 ? `(Batch element ${place}): ` : ""}${problem}`);
}

/** Throws for the first status code that is not 0. */
export function checkInfo(name: string, info: Tensor, describe: (code: number) => string): void {
  if (isMeta(info)) return;
  const codes = hostValues(info) as Int32Array;
  const place = codes.findIndex((code) => code !== 0);
  if (place >= 0) throw failure(name, info.shape, place, describe(codes[place]));
}

export function times(...factors: Tensor[]): Tensor {
  return factors.reduce((left, right) => batchedProduct(left, right));
}

export function identityLike(input: Tensor, rows = rowsOf(input), columns = rows): Tensor {
  return eye(rows, columns, input.dtype).expand([...batchOf(input), rows, columns]);
}

/** `a + a.mT` */
export function plusTranspose(a: Tensor): Tensor {
  return a.add(flipped(a));
}

/** `values[j] - values[i]` at row `i` and column `j`, with ones on the diagonal so that it can divide. */
export function gapsBetween(values: Tensor): Tensor {
  const gaps = values.unsqueeze(-2).sub(values.unsqueeze(-1));
  return gaps.add(identityLike(gaps));
}
