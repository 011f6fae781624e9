/** The CPU holds bfloat16 as float32. Files and the GPU hold its 16 bits. */

import type { HostArray } from "../dtype";

export const wordsOf = ({ buffer, byteOffset, byteLength }: HostArray) =>
  new Int32Array(buffer, byteOffset, byteLength / 4);

/** Each converts the elements from `start` up to `end`: `decode` from the bits, and `encode` to them. */
export const BFLOAT16 = {
  decode(from: HostArray, into: HostArray, start: number, end: number): void {
    const words = wordsOf(into);
    for (let i = start; i < end; i++) words[i] = (from[i] as number) << 16;
  },
  encode(from: HostArray, into: HostArray, start: number, end: number): void {
    const words = wordsOf(from);
    for (let i = start; i < end; i++) into[i] = words[i] >> 16;
  },
};
