import assert from "node:assert/strict";
import { test } from "node:test";
import { tensor, tidy, torch } from "../../borch_ts";
import { record, startRuntime } from "./harness/runtime";

const device = await startRuntime();

test("a cache that the CPU made is sent once, however often the GPU's tokens are joined to it", async () => {
  const [cache, token] = [tensor(Array(4096).fill(1)), torch.ones([64])];
  const join = () => record(device, () => tidy(() => torch.cat([cache, token])));
  assert.deepEqual([(await join()).uploadedBytes, (await join()).uploadedBytes], [16_384, 0]);
});
