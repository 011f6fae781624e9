/** Running totals along a dimension. */

import { rowsAlong } from "../../backend/kernels/rows";
import { type Scan, scan } from "../../backend/kernels/scan";
import { compute, differentiable, notImplementedFor, op, Position } from "../../dispatch";
import { isFloating } from "../../dtype";
import { wrapDim } from "../../shape";
import { Tensor } from "../../tensor";
import { returnToOrigins } from "./sorting";
import { accumulatingDtype } from "./totals";

function running(how: Scan, input: Tensor, dim: number): Tensor {
  const rows = rowsAlong(input.shape, wrapDim(dim, input.rank));
  const output = Tensor.allocate(input.shape, input.dtype);
  scan(how, input.contiguous(), output, rows);
  return output;
}

function sumToEnd(input: Tensor, dim: number): Tensor {
  return cumsum(input.flip(dim), dim).flip(dim);
}

export const cumsum = op(
  "cumsum[_](input: Tensor, dim: int, *, dtype: dtype? = None)",
  "The running sum along `dim`.",
).primitive({
  forward: (input, dim, dtype) => running("+", input.cast(dtype ?? accumulatingDtype(input)), dim),
  derivative: { input: (grad, { dim }) => sumToEnd(grad, dim) },
});

/**
 * A product is that of its nonzero factors times that of its zeros. Of the zeros only the first two
 * can matter, to a first and a second derivative, so nothing is ever divided by zero.
 */
function cumprodSlope(grad: Tensor, input: Tensor, dim: number): Tensor {
  const zero = input.eq(0);
  const zeros = cumsum(zero, dim);
  const factors = input.maskedFill(zero, 1);
  const weighted = grad.mul(cumprod(factors, dim));
  const [first, second] = [1, 2].map((nth) => input.where(zero.logicalAnd(zeros.eq(nth)), 0).sum(dim, true));
  const tail = (source: string): Tensor =>
    sumToEnd(differentiable(source, { weighted, zeros, first, second }), dim);
  return differentiable(
    "!zero ? whole / factors : zeros == 1 ? withoutFirst : zeros == 2 ? withoutSecond : 0",
    {
      zero,
      zeros,
      factors,
      whole: tail("zeros == 0 ? weighted : zeros == 1 ? weighted * first : 0"),
      withoutFirst: tail("zeros == 1 ? weighted : zeros == 2 ? weighted * second : 0"),
      withoutSecond: tail("zeros == 2 ? weighted * first : 0"),
    },
  );
}

export const cumprod = op(
  "cumprod[_](input: Tensor, dim: int, *, dtype: dtype? = None)",
  "The running product along `dim`.",
).primitive({
  forward: (input, dim, dtype) => running("*", input.cast(dtype ?? accumulatingDtype(input)), dim),
  saves: ["input"],
  derivative: { input: (grad, { input, dim }) => cumprodSlope(grad, input.cast(grad.dtype), dim) },
});

function runningExtreme(which: "max" | "min", input: Tensor, dim: number): Tensor[] {
  const best = running(which, input, dim);
  const at = Position.along(input.shape, wrapDim(dim, input.rank));
  const isRecord = compute("input == best || isnan(input)", { input, best }, { into: "bool" });
  return [best, running("max", compute("isRecord ? at : 0", { isRecord, at }, { compute: "int64" }), dim)];
}

export const cummax = op(
  "cummax(input: Tensor, dim: int) -> (values, indices)",
  "The running maximum along `dim`, and where it last occurred.",
).primitive({
  forward: (input, dim) => runningExtreme("max", input, dim),
  saves: ["resultIndices"],
  derivative: { input: (grad, { input, results, dim }) => returnToOrigins(grad, input, results[1], dim) },
});

export const cummin = op(
  "cummin(input: Tensor, dim: int) -> (values, indices)",
  "The running minimum along `dim`, and where it last occurred.",
).primitive({
  forward: (input, dim) => runningExtreme("min", input, dim),
  saves: ["resultIndices"],
  derivative: { input: (grad, { input, results, dim }) => returnToOrigins(grad, input, results[1], dim) },
});

export const logcumsumexp = op(
  "logcumsumexp(input: Tensor, dim: int)",
  "`log(cumsum(exp(input)))`, computed stably.",
).primitive({
  forward(input, dim) {
    if (!isFloating(input.dtype)) throw notImplementedFor("logcumsumexp", input.dtype);
    return running("logaddexp", input, dim);
  },
  saves: ["input", "result"],
  derivative: {
    input(grad, { input, result, dim }) {
      // Logarithms need positive terms, so the gradient's two signs are summed apart.
      const part = (signed: Tensor): Tensor => {
        const logs = differentiable("signed > 0 ? log(signed > 0 ? signed : 1) - result : -1e30", {
          signed,
          result,
        });
        return logcumsumexp(logs.flip(dim), dim).flip(dim).add(input).exp();
      };
      return part(grad).sub(part(grad.neg()));
    },
  },
});
