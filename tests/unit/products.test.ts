import assert from "node:assert/strict";
import { test } from "node:test";
import { noGrad, tidy, torch } from "../../borch_ts";
import { record, resident, startRuntime } from "./harness/runtime";

const device = await startRuntime();

const [weight, bias] = [resident(768, 3072), resident(768)];

function layer(rows: number) {
  const input = resident(rows, 3072);
  return record(device, () => noGrad(() => tidy(() => torch.linear(input, weight, bias).relu())));
}

test("a layer that has run compiles nothing for any other number of rows", async () => {
  assert.equal((await layer(256)).shaders.length, 1);
  for (const rows of [1, 2, 7, 9, 63, 255, 1000, 8192]) {
    const log = await layer(rows);
    assert.deepEqual(log.shaders, [], `${rows} rows`);
    assert.deepEqual(new Set(log.kernels), new Set(["matmul"]));
  }
});

test("a few rows take one dispatch with their epilogue, and a split product two", async () => {
  torch.useDeterministicAlgorithms(true);
  for (const rows of [1, 5]) assert.deepEqual((await layer(rows)).kernels, ["matmul"]);
  assert.deepEqual((await layer(256)).kernels, ["matmul", "matmul"]);
  torch.useDeterministicAlgorithms(false);
});

for (const layout of ["rows", "columns"]) {
  test(`a layer's backward pass copies nothing, for a weight laid out in ${layout}`, async () => {
    const laid = layout === "rows" ? resident(96, 64) : resident(64, 96).t().detach();
    const [input, matrix, shift] = [resident(4, 32, 64), laid, resident(96)].map((t) => t.requiresGrad_());
    const [output, gradient] = [torch.linear(input.tanh(), matrix, shift), resident(4, 32, 96)];
    const log = await record(device, () => output.backward(gradient));
    // The derivative of tanh is the epilogue of the last product.
    assert.deepEqual(log.kernels, ["reduce", "matmul", "matmul"]);
  });
}
