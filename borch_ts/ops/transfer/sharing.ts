/** Storages that live in the caller's memory, which is how tensors and NumPy arrays share elements. */

import { homeOf, widened } from "../../backend/aliases";
import { type Pin, Storage } from "../../backend/storage";
import { op } from "../../dispatch";
import type { Memory } from "../../dispatch/values";
import { type DType, realOf } from "../../dtype";
import type { Callback } from "../../task";
import { Tensor } from "../../tensor";
import { externalView } from "./values";

const pinned = new WeakMap<object, Storage>();

function pinOf(memory: Memory, dtype: DType, owner: Callback): Pin {
  return { owner, view: () => externalView(memory, dtype) };
}

export const shareMemory = op(
  "runtime.shareMemory(memory: Memory, owner: Callback, dtype: dtype, shape: int[], strides: int[], widen: bool)",
  "A tensor over the caller's memory, which shows int32 as int64 if it is to `widen`. `owner` is released with the storage.",
).composite((memory, owner, dtype, shape, strides, widen) => {
  const pin = pinOf(memory, dtype, owner);
  const storage = new Storage(realOf(dtype), pin.view().length);
  storage.adopt(pin);
  pinned.set(owner, storage);
  return new Tensor(widen ? widened(storage) : storage, widen ? "int64" : dtype, shape, strides, 0);
});

export const claimHome = op(
  "runtime.claimHome(input: Tensor) -> any",
  "Where the elements can be shared from: the owner of that memory if it has one yet, and its size. None if they cannot be.",
).composite((input) => {
  const home = homeOf(input.storage);
  if (!home) return null;
  const { storage, isNarrower } = home;
  if (storage.pin) storage.adopt(storage.pin);
  return [storage.pin?.owner ?? null, storage.bytes, isNarrower];
});

export const pin = op(
  "runtime.pin(input: Tensor, memory: Memory, owner: Callback) -> Promise<None>",
  "Moves the storage that `claimHome` found into the caller's memory, until `unpin`.",
).composite((input, memory, owner) => {
  const { storage } = homeOf(input.storage) as { storage: Storage };
  storage.moveTo(pinOf(memory, storage.dtype, owner));
  pinned.set(owner, storage);
});

/** The owner no longer uses the memory. If it `stays`, it remains ours until the GPU writes the storage. */
export function unpin(owner: Callback, stays: boolean): void {
  const storage = pinned.get(owner);
  if (storage?.pin?.owner !== owner) owner.release();
  else if (stays) storage.leavePinIdle();
  else storage.unpin();
}
