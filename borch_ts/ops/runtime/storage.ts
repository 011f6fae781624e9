/** A tensor's storage as a whole, for those who save it or ask what shares it. */

import type { Storage } from "../../backend/storage";
import { isComplex } from "../../dtype";
import { op } from "../declare";

const addresses = new WeakMap<Storage, number>();
let nextAddress = 2 ** 32;

export const storageAddress = op(
  "runtime.storageAddress(input: Tensor) -> int",
  "A made-up address for the storage, which no other storage overlaps.",
).composite(({ storage }) => {
  if (!addresses.has(storage)) {
    addresses.set(storage, nextAddress);
    nextAddress += 64 * (Math.floor(storage.bytes / 64) + 1);
  }
  return addresses.get(storage) as number;
});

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
