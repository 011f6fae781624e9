/** How each dtype lies in the GPU's memory. Integers narrower than a word take a word, and two halves share one. */

import { DTYPES, type DType, type HostArray, isHalf } from "../../dtype";
import { hostRefused } from "../../errors";
import { BFLOAT16 } from "../bfloat16";

export const gpuElementBytes = (dtype: DType): number =>
  isHalf(dtype) ? 2 : DTYPES[dtype].lane === "i64" ? 8 : 4;

/** What a storage of `length` elements takes, in whole words. */
export const gpuBytesOf = (dtype: DType, length: number): number =>
  4 * Math.ceil((length * gpuElementBytes(dtype)) / 4);

/** Transfers move whole words. This is the run of elements that fills the words of the `count` from `first` on. */
export function inWholeWords(dtype: DType, first: number, count: number): { first: number; count: number } {
  const before = isHalf(dtype) ? first % 2 : 0;
  return { first: first - before, count: isHalf(dtype) ? 2 * Math.ceil((before + count) / 2) : count };
}

const isWidened = (dtype: DType): boolean => DTYPES[dtype].bytes < gpuElementBytes(dtype);

function allocate<T>(type: { new (length: number): T; BYTES_PER_ELEMENT: number }, length: number): T {
  try {
    return new type(length);
  } catch {
    throw hostRefused(length * type.BYTES_PER_ELEMENT);
  }
}

/** The first `bytes` of a mapped buffer, which outlast the mapping. */
export function copyOut(mapped: ArrayBuffer, bytes: number): ArrayBuffer {
  try {
    return mapped.slice(0, bytes);
  } catch {
    throw hostRefused(bytes);
  }
}

/** `elements` as whole words. It may be the same array. */
export function toGpuForm(elements: HostArray, dtype: DType): HostArray {
  const { count } = inWholeWords(dtype, 0, elements.length);
  if (dtype === "bfloat16") {
    const bits = allocate(Int16Array, count);
    BFLOAT16.encode(elements, bits, 0, elements.length);
    return bits;
  }
  if (!isWidened(dtype) && count === elements.length) return elements;
  const words = allocate<HostArray>(isWidened(dtype) ? Int32Array : Float16Array, count);
  words.set(elements as never);
  return words;
}

/** The `count` elements from `first` on, as the CPU holds them. They may still lie in `words`. */
export function fromGpuForm(words: ArrayBuffer, dtype: DType, first: number, count: number): HostArray {
  const [type, start] = [DTYPES[dtype].array, first * gpuElementBytes(dtype)];
  if (!isWidened(dtype) && dtype !== "bfloat16") return new type(words, start, count);
  const elements = allocate(type, count);
  if (dtype === "bfloat16") BFLOAT16.decode(new Int16Array(words, start, count), elements, 0, count);
  else elements.set(new Int32Array(words, start, count) as never);
  return elements;
}
