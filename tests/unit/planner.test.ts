import assert from "node:assert/strict";
import { test } from "node:test";
import { planAxes } from "../../borch_ts/backend/axes";
import { FormulaCall, type Input, type Plan } from "../../borch_ts/backend/formula/call";
import { parse } from "../../borch_ts/backend/formula/parse";
import { Storage, type Strided } from "../../borch_ts/backend/storage";
import type { DType } from "../../borch_ts/dtype";
import { collapse, contiguousStrides, positions, product, range, type Shape } from "../../borch_ts/shape";

function strided(
  shape: Shape,
  strides = contiguousStrides(shape),
  offset = 0,
  dtype: DType = "float32",
): Strided {
  return { storage: new Storage(dtype, product(shape)), dtype, shape, strides, offset };
}

function planOf(source: string, inputs: Input[], dims: Shape = []): Plan {
  const { shape } = inputs[0] as Strided;
  const outputs = [strided(collapse(shape, dims))];
  const request = { formula: parse(source), inputs, outputNames: ["result"], outputs, shape, dims };
  return new FormulaCall({ ...request, compute: "float32" }).plan;
}

test("dimensions that every operand walks in one go are one loop", () => {
  const shape = [2, 3, 1, 4];
  const loops = (other: Strided) => planAxes(shape, range(4), [strided(shape), other]);
  assert.deepEqual(loops(strided(shape)), { sizes: [24], strides: [[1], [1]], count: 24 });
  assert.deepEqual(loops(strided([4])).sizes, [6, 4]);
  assert.deepEqual(loops(strided([3, 1, 1])).strides[1], [0, 1, 0]);
});

test("the leader is walked in the order of its memory", () => {
  const [rows, columns] = [strided([3, 5]), strided([3, 5], [1, 3])];
  assert.deepEqual(planAxes([3, 5], [0, 1], [columns, columns], columns).sizes, [15]);
  assert.deepEqual(planAxes([3, 5], [0, 1], [rows, columns], columns).strides, [
    [1, 5],
    [3, 1],
  ]);
});

test("one element is one loop of one turn", () => {
  assert.deepEqual(planAxes([1, 1], [0, 1], [strided([])]), { sizes: [1], strides: [[0]], count: 1 });
});

test("whatever the layouts, the loops pair the elements that the shape pairs", () => {
  const shape = [2, 3, 4];
  const layouts = [
    [12, 4, 1],
    [1, 2, 6],
    [4, 8, 1],
    [0, 4, 1],
    [0, 1, 0],
    [24, 8, 2],
  ].map((strides) => strided(shape, strides));
  const pairs = (sizes: Shape, strides: Shape[]): string[] => {
    const [first, second] = strides.map((own) => positions({ shape: sizes, strides: own, offset: 0 }));
    return Array.from(first, (at, i) => `${at} ${second[i]}`).sort();
  };
  for (const a of layouts) {
    for (const b of layouts) {
      const { sizes, strides } = planAxes(shape, range(3), [a, b], a);
      assert.deepEqual(pairs(sizes, strides), pairs(shape, [a.strides, b.strides]));
    }
  }
});

test("a reduction knows its rows, and whether their elements are neighbours", () => {
  const summary = (dims: Shape) => {
    const { rows, inner, innerIsFast } = planOf("sum(x)", [strided([8, 6, 5, 5])], dims);
    return [rows.sizes, inner.sizes, innerIsFast];
  };
  assert.deepEqual(summary([2, 3]), [[48], [25], true]);
  assert.deepEqual(summary([0]), [[150], [8], false]);
  assert.deepEqual(summary([0, 2, 3]), [[6], [8, 25], true]);
});

test("an operand that is the same along a row is read once for it", () => {
  assert.deepEqual(planOf("sum(x - mean)", [strided([4, 9]), strided([4, 1])], [1]).varies, [
    true,
    false,
    false,
  ]);
});

test("other offsets and scalars share a plan, other sizes its code, and other dtypes neither", () => {
  const plan = planOf("x * by", [strided([4, 9]), 2]);
  assert.equal(planOf("x * by", [strided([4, 9], [9, 1], 36), 3]), plan);
  const longer = planOf("x * by", [strided([5, 9]), 2]);
  assert.deepEqual([longer.rows.count, longer.key], [45, plan.key]);
  assert.notEqual(planOf("x * by", [strided([4, 9], [9, 1], 0, "float16"), 2]).key, plan.key);
});
