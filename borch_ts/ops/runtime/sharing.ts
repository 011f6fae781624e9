/** Storages that live in the caller's memory, which is how tensors and NumPy arrays share elements. */

import { type Pin, Storage } from "../../backend/storage";
import { type DType, type HostArray, realOf } from "../../dtype";
import type { Callback } from "../../task";
import { Tensor } from "../../tensor";
import { op } from "../declare";
import type { Memory } from "../declare/values";
import { externalView } from "./transfer";

const pinned = new WeakMap<Callback, Storage>();

function pinOf(memory: Memory, dtype: DType, owner: Callback): Pin {
  return { owner, view: () => externalView(memory, dtype) as HostArray };
}

export const shareMemory = op(
  "runtime.shareMemory(memory: Memory, owner: Callback, dtype: dtype, shape: int[], strides: int[])",
  "A tensor over the caller's memory. `owner` is released with the storage.",
).composite((memory, owner, dtype, shape, strides) => {
  const pin = pinOf(memory, dtype, owner);
  const storage = new Storage(realOf(dtype), pin.view().length);
  storage.adopt(pin);
  return new Tensor(storage, dtype, shape, strides, 0);
});

export const pin = op(
  "runtime.pin(input: Tensor, memory: Memory, owner: Callback) -> Promise<None>",
  "Moves the whole storage into the caller's memory, until `unpin`.",
).composite((input, memory, owner) => {
  input.storage.moveTo(pinOf(memory, input.dtype, owner));
  pinned.set(owner, input.storage);
});

export const unpin = op(
  "runtime.unpin(owner: Callback) -> None",
  "Takes a storage back from memory that is about to go.",
).composite((owner) => {
  pinned.get(owner)?.unpin();
});

export const pinOwner = op(
  "runtime.pinOwner(input: Tensor) -> Callback?",
  "The owner of the memory that holds this tensor, if it is shared.",
).composite((input) => input.storage.pin?.owner ?? null);
