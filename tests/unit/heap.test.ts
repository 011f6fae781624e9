import assert from "node:assert/strict";
import { test } from "node:test";
import { allocateArray, freeArray, Heap, inHeap } from "../../borch_ts/backend/cpu/heap";
import { placement } from "../../borch_ts/backend/placement";

test("blocks that are given back in any order join up again", () => {
  const heap = new Heap(2 ** 16);
  const blocks = [0, 1, 2, 3].map(() => heap.take(2 ** 14 - 3) as number);
  assert.equal(heap.take(1), null);
  for (const i of [2, 0, 3]) heap.giveBack(blocks[i], 2 ** 14 - 3);
  assert.equal(heap.take(2 ** 15 + 1), null);
  heap.giveBack(blocks[1], 2 ** 14 - 3);
  assert.equal(heap.take(2 ** 16), 0);
});

test("among thousands of gaps a block is taken and given back after a look at few", () => {
  const heap = new Heap(2 ** 20);
  const blocks = Array.from({ length: 10_000 }, () => heap.take(64) as number);
  for (let i = 0; i < blocks.length; i += 2) heap.giveBack(blocks[i], 64);
  let looks = 0;
  const counter = {
    get(gaps: object, name: string): unknown {
      looks++;
      return Reflect.get(gaps, name);
    },
  };
  Reflect.set(heap, "gaps", new Proxy(Reflect.get(heap, "gaps"), counter));
  assert.equal(heap.take(128), 640_000);
  heap.giveBack(640_000, 128);
  assert.ok(looks < 1000, `${looks} looks`);
  for (let i = blocks.length - 1; i > 0; i -= 2) heap.giveBack(blocks[i], 64);
  assert.equal(heap.take(2 ** 20), 0);
});

test("a freed array's memory serves the next, cleared, and is not freed twice", () => {
  placement.mode = "cpu";
  const first = (allocateArray("float32", 1000) as Float32Array).fill(1);
  freeArray(first);
  const second = allocateArray("int32", 1000) as Int32Array;
  assert.ok(second.buffer === first.buffer && second.byteOffset === first.byteOffset);
  assert.ok(second.every((value) => value === 0));
  freeArray(first);
  assert.notEqual(allocateArray("int32", 1000).byteOffset, second.byteOffset);
});

test("two interleaved outputs outside the heap both keep what was written", () => {
  const array = Float32Array.of(9, 0, 0, 0, 0, 9);
  const parts = [1, 2].map((first) => ({ array, first, end: first + 3, written: true }));
  inHeap(parts, 0, ({ floats }, origins) => {
    for (const [i, { first }] of parts.entries())
      for (const at of [first, first + 2]) floats[origins[i] / 4 + at] = first;
  });
  assert.deepEqual([...array], [9, 1, 2, 1, 2, 9]);
});
