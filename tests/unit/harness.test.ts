import assert from "node:assert/strict";
import { test } from "node:test";
import { tensor, torch } from "../../borch_ts";
import { record, startRuntime } from "./harness/runtime";

const device = await startRuntime();

test("an op on data from the CPU is one upload, one shader and one dispatch", async () => {
  const x = tensor(Array(64).fill(1));
  const log = await record(device, () => x.exp());
  assert.equal(log.dispatches.length, 1);
  assert.equal(log.uploadedBytes, 256);
  assert.equal(log.boundBytes, 512);
  assert.match(log.shaders[0].wgsl, /exp/);
});

test("an allocation that the device refuses is raised by the next wait", async () => {
  device.capacity = device.heldBytes;
  await assert.rejects(
    record(device, () => torch.ones([1000, 1000]).exp()),
    /out of memory/,
  );
  device.capacity = Infinity;
});
