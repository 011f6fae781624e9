/** For functions that loop, or look at a float's bits, which the formula language cannot: the CPU computes them. */

import { isMeta } from "../../backend/meta";
import { notImplementedFor, type Operand } from "../../dispatch";
import { DTYPES, type DType, floatOf, isFloating, resultType } from "../../dtype";
import { broadcastShapes, product, sameShape } from "../../shape";
import { Tensor } from "../../tensor";
import { allocateLike } from "../structure/creation";
import { fromValues, hostValues } from "../transfer/values";

/** Applies `each` to the broadcast elements of one or two operands, once they are rounded to `dtype`. */
export function mapOnHost(
  operands: Operand[],
  dtype: DType,
  each: (first: number, second: number) => number,
  into: DType = dtype,
): Tensor {
  const tensors = operands.map((own) => (own instanceof Tensor ? own : fromValues([own], [], dtype)));
  const shape = tensors.map((own) => own.shape).reduce(broadcastShapes);
  if (tensors.some(isMeta)) return Tensor.allocate(shape, into);
  const [first, second = first] = tensors.map(
    (own) => hostValues(own.cast(dtype).expand(shape)) as ArrayLike<number>,
  );
  const values = Float64Array.from({ length: product(shape) }, (_, i) => each(first[i], second[i]));
  const result = fromValues(values, shape, into);
  const model = tensors.find((own) => sameShape(own.shape, shape));
  return !model || model.packed ? result : allocateLike(model, into).copy_(result);
}

/** The dtype of a special function that PyTorch has for float32 and float64 alone. */
export function specialDtype(name: string, operands: Operand[]): DType {
  const dtype = floatOf(resultType(operands));
  if (!isFloating(dtype) || DTYPES[dtype].bytes < 4) throw notImplementedFor(`${name}_cpu`, dtype);
  return dtype;
}
