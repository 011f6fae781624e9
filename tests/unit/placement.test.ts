import assert from "node:assert/strict";
import { test } from "node:test";
import { tensor, tidy, torch } from "../../borch_ts";
import { embedding } from "../../borch_ts/ops/structure/embedding";
import { record, resident, startRuntime } from "./harness/runtime";

const device = await startRuntime();

test("a cache that the CPU made is sent once, however often the GPU's tokens are joined to it", async () => {
  const [cache, token] = [tensor(Array(4096).fill(1)), torch.ones([64])];
  const join = () => record(device, () => tidy(() => torch.cat([cache, token])));
  assert.deepEqual([(await join()).uploadedBytes, (await join()).uploadedBytes], [16_384, 0]);
});

test("an embedding that a longer prompt moves to the GPU has its shader by then", async (context) => {
  torch.setBackend("auto");
  context.after(() => torch.setBackend("webgpu"));
  const table = tensor(Array(65 * 256).fill(1)).view([65, 256]);
  const lookUp = (length: number) => {
    resident(256, 256);
    return record(device, () => tidy(() => embedding(torch.arange(length).remainder(65), table)));
  };
  const [tiny, short, long] = [await lookUp(2), await lookUp(40), await lookUp(100)];
  assert.deepEqual([tiny.shaders, short.kernels], [[], []]);
  assert.deepEqual([long.kernels, long.shaders], [["gather"], []]);
});
