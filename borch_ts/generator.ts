/** The Mersenne Twister, drawn from in the same way as PyTorch's CPU generator. */

import { attempt } from "./backend/waiting";
import { spoil } from "./trace";

export const WORDS = 624;
const SHIFT = 397;

export interface GeneratorState {
  seed: bigint;
  /** Replaced, never changed, so that a copy of the state costs nothing. */
  words: Int32Array;
  next: number;
  /** Box-Muller gives two normal values at a time; this is the one not yet used. */
  spareNormal: number | null;
}

function twist(old: Int32Array): Int32Array {
  const words = old.slice();
  for (let i = 0; i < WORDS; i++) {
    const joined = (words[i] & 0x80000000) | (words[i + 1 < WORDS ? i + 1 : 0] & 0x7fffffff);
    const far = words[i < WORDS - SHIFT ? i + SHIFT : i + SHIFT - WORDS];
    // A mask instead of a branch, which would be mispredicted half of the time.
    words[i] = far ^ (joined >>> 1) ^ (-(joined & 1) & 0x9908b0df);
  }
  return words;
}

export class Generator {
  state!: GeneratorState;

  constructor(seed = 67280421310721n) {
    this.manualSeed(seed);
  }

  manualSeed(seed: bigint): void {
    const words = new Int32Array(WORDS);
    words[0] = Number(BigInt.asUintN(32, seed));
    for (let i = 1; i < WORDS; i++)
      words[i] = Math.imul(1812433253, words[i - 1] ^ (words[i - 1] >>> 30)) + i;
    this.state = { seed: BigInt.asUintN(64, seed), words, next: WORDS, spareNormal: null };
  }

  /** An op calls this before it draws, so that the draws are taken back if it has to be tried again. */
  begin(): this {
    spoil();
    if (attempt.running) {
      const before = { ...this.state };
      attempt.undo.push(() => {
        this.state = before;
      });
    }
    return this;
  }

  uint32(): number {
    spoil();
    const { state } = this;
    if (state.next === WORDS) {
      state.words = twist(state.words);
      state.next = 0;
    }
    let word = state.words[state.next++];
    word ^= word >>> 11;
    word ^= (word << 7) & 0x9d2c5680;
    word ^= (word << 15) & 0xefc60000;
    return (word ^ (word >>> 18)) >>> 0;
  }

  uint64(): bigint {
    return (BigInt(this.uint32()) << 32n) | BigInt(this.uint32());
  }

  /** In [0, 1), with 24 random bits. */
  float32(): number {
    return (this.uint32() & 0xffffff) / 2 ** 24;
  }

  /** In [0, 1), with 53 random bits. */
  float64(): number {
    return ((this.uint32() & 0x1fffff) * 2 ** 32 + this.uint32()) / 2 ** 53;
  }

  normal(): number {
    const spare = this.state.spareNormal;
    this.state.spareNormal = null;
    if (spare !== null) return spare;
    const angle = 2 * Math.PI * this.float64();
    const radius = Math.sqrt(-2 * Math.log1p(-this.float64()));
    this.state.spareNormal = radius * Math.sin(angle);
    return radius * Math.cos(angle);
  }
}

export const defaultGenerator = new Generator(crypto.getRandomValues(new BigUint64Array(1))[0]);
