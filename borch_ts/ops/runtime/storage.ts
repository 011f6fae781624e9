/** A tensor's storage as a whole, for those who save it or ask what shares it. */

import { op } from "../../dispatch";
import { isComplex } from "../../dtype";

export const wholeStorage = op(
  "runtime.wholeStorage(input: Tensor)",
  "All the elements of the storage in one dimension, outside the graph.",
).composite((input) =>
  input.over({
    shape: [Math.floor(input.storage.length / (isComplex(input.dtype) ? 2 : 1))],
    strides: [1],
    offset: 0,
  }),
);
