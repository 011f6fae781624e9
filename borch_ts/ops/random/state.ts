/** Making, seeding, saving and restoring generators. */

import { op } from "../../dispatch";
import { toInt64 } from "../../dtype";
import { ArgumentError, RuntimeError } from "../../errors";
import { defaultGenerator, Generator, WORDS } from "../../generator";
import { fromArray, hostValues } from "../transfer/values";

export const newGenerator = op(
  "runtime.newGenerator() -> Generator",
  "A generator with PyTorch's default seed.",
).composite(() => new Generator());

export const sharedGenerator = op(
  "runtime.sharedGenerator() -> Generator",
  "The generator that ops use when they are given none.",
).composite(() => defaultGenerator);

export const manualSeed = op(
  "runtime.manualSeed(seed: Scalar, generator: Generator? = None) -> None",
  "Restarts a generator.",
).composite((seed, generator) => (generator ?? defaultGenerator).manualSeed(toInt64(seed)));

export const initialSeed = op(
  "runtime.initialSeed(generator: Generator) -> Scalar",
  "The seed that a generator last started from.",
).composite((generator) => generator.state.seed);

/** Byte offsets in PyTorch's saved state, so that a checkpoint's generator makes the trip both ways. */
const STATE = { seed: 0, left: 8, seeded: 12, next: 16, words: 24, spare: 5024, hasSpare: 5040, size: 5056 };

export const generatorState = op(
  "runtime.generatorState(generator: Generator)",
  "A generator's state as bytes.",
).composite(({ state }) => {
  const bytes = new DataView(new ArrayBuffer(STATE.size));
  bytes.setBigUint64(STATE.seed, state.seed, true);
  bytes.setInt32(STATE.left, WORDS + 1 - state.next, true);
  bytes.setInt32(STATE.seeded, 1, true);
  bytes.setInt32(STATE.next, state.next, true);
  for (const [i, word] of state.words.entries()) bytes.setUint32(STATE.words + 8 * i, word, true);
  bytes.setFloat64(STATE.spare, state.spareNormal ?? 0, true);
  bytes.setInt32(STATE.hasSpare, Number(state.spareNormal !== null), true);
  return fromArray(new Uint8Array(bytes.buffer), [STATE.size], "uint8");
});

export const setGeneratorState = op(
  "runtime.setGeneratorState(generator: Generator, new_state: Tensor) -> Promise<None>",
  "Restores a generator from its state as bytes.",
).composite((generator, saved) => {
  if (saved.dtype !== "uint8") throw new ArgumentError("RNG state must be a torch.ByteTensor");
  if (saved.count !== STATE.size) {
    throw new RuntimeError(
      `Expected a CPUGeneratorImplState of size ${STATE.size} but found the input RNG state size to be ${saved.count}`,
    );
  }
  const bytes = new DataView(hostValues(saved).slice().buffer);
  const left = bytes.getInt32(STATE.left, true);
  if (left < 1 || left > WORDS || !bytes.getInt32(STATE.seeded, true))
    throw new RuntimeError("Invalid mt19937 state");
  generator.state = {
    seed: bytes.getBigUint64(STATE.seed, true),
    words: new Int32Array(WORDS).map((_, i) => bytes.getUint32(STATE.words + 8 * i, true)),
    next: WORDS + 1 - left,
    spareNormal: bytes.getInt32(STATE.hasSpare, true) ? bytes.getFloat64(STATE.spare, true) : null,
  };
});
