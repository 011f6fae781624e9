/** What a transform draws, as plain numbers. Each uses the generator just as the op on a tensor would. */

import { op } from "../../dispatch";
import { scalarOf } from "../../dispatch/bind";
import { defaults, float } from "../../dtype";
import { Tensor } from "../../tensor";
import { uniform_ } from "../random/continuous";
import { randintBelow, randperm } from "../random/discrete";
import { drawFrom } from "../random/draw";
import { hostValues } from "../transfer/values";

export const drawUniform = op(
  "runtime.drawUniform(low: float, high: float) -> Scalar",
  "`empty(1).uniform_(low, high).item()`",
).composite((low, high) => {
  if (defaults.dtype !== "float32" || low > high) {
    const drawn = Tensor.allocate([1], defaults.dtype);
    uniform_(drawn, low, high, null);
    return scalarOf(drawn);
  }
  const [start, end] = [Math.fround(low), Math.fround(high)];
  const value = Math.fround(drawFrom(null).float32() * Math.fround(end - start) + start);
  return float(value === end ? start : value);
});

/** Well within the ranges for which `randint` draws one word. */
const SMALL_LIMIT = 2 ** 24;

export const drawBelow = op(
  "runtime.drawBelow(limit: int) -> int",
  "`randint(limit, (1,)).item()`",
).composite((limit) =>
  limit > 0 && limit < SMALL_LIMIT
    ? drawFrom(null).uint32() % limit
    : Number(scalarOf(randintBelow(limit, [1], null, null))),
);

export const drawOrder = op("runtime.drawOrder(n: int) -> Size", "`randperm(n).tolist()`").composite((n) =>
  Array.from(hostValues(randperm(n, null, "int32")) as Int32Array),
);
