import assert from "node:assert/strict";
import { test } from "node:test";
import { type Tensor, tidy, torch } from "../../borch_ts";
import { usage } from "../../borch_ts/backend/storage";
import { LARGEST_HEAD } from "../../borch_ts/backend/webgpu/attention";
import { bytesOf } from "../../borch_ts/backend/webgpu/attention/tiled";
import { chooseTile } from "../../borch_ts/backend/webgpu/attention/tiles";
import { scaledDotProductAttention } from "../../borch_ts/ops/sequence/attention";
import { setBackend } from "../../borch_ts/ops/session/state";
import type { Log } from "./harness/device";
import { record, startRuntime } from "./harness/runtime";

const device = await startRuntime();

function leaf(shape: number[]): Tensor {
  const made = torch.ones(shape);
  made.requiresGrad = true;
  return made;
}

/** The most bytes that are alive in a step with a padding mask, dropout and grouped heads. */
function train(batch: number, length: number): number {
  const before = usage.bytes;
  usage.peakBytes = before;
  tidy(() => {
    const [query, key, value] = [4, 2, 2].map((heads) => leaf([batch, heads, length, 8]));
    const padding = torch.ones([batch, 1, 1, length]).gt(0);
    scaledDotProductAttention(query, key, value, padding, 0.1, false, null, true).sum().backward();
  });
  return usage.peakBytes - before;
}

test("memory on the GPU grows with the length and not with its square", async () => {
  const peaks: number[] = [];
  const run = (length: number) => record(device, () => peaks.push(train(2, length)));
  const largestBound = ({ dispatches }: Log): number =>
    Math.max(...dispatches.flatMap(({ bindings }) => bindings.map(({ size }) => size)));
  const [short, long] = [largestBound(await run(1024)), largestBound(await run(4096))];
  assert.ok(peaks[1] <= 4 * peaks[0], `${peaks}`);
  assert.ok(long <= 4 * short, `${long} against ${short}`);
});

test("a new length or batch compiles no shader, even if it needs stages", async () => {
  await record(device, () => train(2, 256));
  const log = await record(device, () => [train(1, 131), train(3, 9000)]);
  assert.ok(log.kernels.filter((name) => name === "attention").length > 2);
  assert.equal(log.shaders.length, 0);
});

test("a token against a cache is one dispatch, with a shader that the prompt compiled", async () => {
  const [prompt, token, cache] = [100, 1, 5000].map((length) => torch.ones([1, 4, length, 64]));
  await record(device, () => scaledDotProductAttention(prompt, prompt, prompt));
  const log = await record(device, () => scaledDotProductAttention(token, cache, cache));
  assert.deepEqual([log.kernels, log.shaders.length], [["attention"], 0]);
});

test("every size of head has a tile within WebGPU's default limits", () => {
  for (let size = 1; size <= LARGEST_HEAD; size++) {
    for (const pass of ["output", "keys"] as const) {
      const tile = chooseTile(pass, size);
      assert.ok(bytesOf(tile) <= 16_384 && tile.down * tile.across <= 256, `${size}`);
    }
  }
});

test("the CPU never holds all the weights of a long sequence", () => {
  setBackend("cpu");
  const allWeights = 4 * 4 * 1500 ** 2;
  assert.ok(train(1, 1500) < allWeights);
});
