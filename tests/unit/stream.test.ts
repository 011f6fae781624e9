import assert from "node:assert/strict";
import { test } from "node:test";
import { Part } from "../../borch_ts/backend/webgpu/device/buffers";
import { Pool } from "../../borch_ts/backend/webgpu/device/pool";
import { type Pipeline, Stream } from "../../borch_ts/backend/webgpu/device/stream";
import { Log, StubDevice } from "./harness/device";

const SMALL = { groups: 1, work: 1, turns: 1 };
const LARGE = { groups: 1, work: 1e8, turns: 1 };
const LAYOUT = [{ buffer: { type: "uniform" } }, { buffer: { type: "storage" } }];

const kernelNamed = (name: string): Pipeline =>
  ({
    name,
    pipeline: { name, wgsl: "" },
    failure: null,
    layout: LAYOUT,
    layoutId: 0,
    reportsFaults: false,
  }) as never;

function open() {
  const device = new StubDevice();
  const stream = new Stream(device.asGpuDevice, false);
  const pool = new Pool(device.asGpuDevice, stream);
  const [buffer, other] = [pool.acquire(1024), pool.acquire(1024)];
  const log = new Log();
  device.log = log;
  const run = (kernel = kernelNamed("small"), on = buffer, grid = SMALL) =>
    stream.dispatch(kernel, [on], 4, grid);
  const read = (source = buffer) =>
    stream.read({ source, start: 0, bytes: 8 }, (mapped) => [...new Int32Array(mapped, 0, 2)]);
  return { device, stream, pool, log, buffer, other, run, read };
}

test("a thousand dispatches share one bind group and a few submissions, the first of them early", async () => {
  const { stream, log, run } = open();
  for (let i = 0; i < 32; i++) run();
  assert.ok(log.submits > 0);
  for (let i = 32; i < 1000; i++) run();
  await stream.finish();
  assert.deepEqual([log.dispatches.length, log.bindGroups, log.boundBytes], [1000, 1, 1000 * 1024]);
  assert.ok(log.submits < 40, `${log.submits}`);
});

test("large kernels go out alone after a read, and together once the GPU has plenty to do", async () => {
  const { stream, log, run, read, buffer } = open();
  const kernel = kernelNamed("large");
  for (let step = 0; step < 2; step++) {
    stream.pace.rate = 1e12;
    const before = log.submits;
    run(kernel, buffer, LARGE);
    assert.equal(log.submits - before, 1);
    for (let i = 1; i < 100; i++) run(kernel, buffer, LARGE);
    assert.ok(log.submits - before < 30, `${log.submits - before}`);
    await read();
  }
});

test("kernels that a read found waiting for a shader do not hold back the next step's first", async () => {
  const { stream, log, run, read, buffer } = open();
  stream.pace.rate = 1e12;
  const kernel = kernelNamed("large");
  const compiled = kernel.pipeline;
  kernel.pipeline = Promise.resolve().then(() => {
    kernel.pipeline = compiled;
  });
  for (let i = 0; i < 100; i++) run(kernel, buffer, LARGE);
  await read();
  const before = log.submits;
  run(kernel, buffer, LARGE);
  assert.equal(log.submits - before, 1);
});

test("the kernels that follow a check are submitted before its verdict is awaited", async () => {
  const { stream, log, run } = open();
  stream.faults.ticket(() => new Error("a bad index"));
  run();
  stream.requestVerdict();
  run();
  const before = log.submits;
  await stream.takeVerdict();
  assert.equal(log.submits - before, 1);
});

test("parameters are written once, and are still right after their buffer has filled", async (context) => {
  const { device, stream, run } = open();
  const writes = context.mock.method(device.queue, "writeBuffer");
  const { parameters } = stream;
  const step = async (from: number, count: number) => {
    for (let i = from; i < from + count; i++) {
      parameters.integers[3] = i;
      run();
    }
    await stream.finish();
    return writes.mock.callCount();
  };
  assert.equal(await step(0, 300), await step(0, 300));
  await step(300, 9000);
  await step(0, 300);
  const held = new Int32Array((parameters.buffer as unknown as { bytes: Uint8Array }).bytes.buffer);
  for (const i of [0, 299, 9299]) {
    parameters.integers[3] = i;
    assert.equal(held[parameters.place(4) / 4 + 3], i);
  }
});

test("an upload lets the kernels that use its buffer go first, and no others", () => {
  const { stream, log, buffer, other, run } = open();
  run();
  stream.upload(other, 0, Int32Array.of(1, 2));
  assert.deepEqual([log.dispatches.length, log.uploadedBytes], [0, 8]);
  stream.upload(buffer, 0, Int32Array.of(1, 2));
  assert.equal(log.dispatches.length, 1);
});

test("a part is written and read at its offset, after the kernels that use the whole", async () => {
  const { stream, log, buffer, run, read } = open();
  const part = new Part(buffer, 256, 256);
  run();
  stream.upload(part, 4, Int32Array.of(7));
  assert.equal(log.dispatches.length, 1);
  assert.deepEqual(
    [await read(part), await read(buffer)],
    [
      [0, 7],
      [0, 0],
    ],
  );
});

test("all keeps its order behind a kernel that is compiling, and an upload keeps its values", async () => {
  const { stream, pool, log, buffer, other, run, read } = open();
  const slow = kernelNamed("slow");
  const [compiled, { promise, resolve }] = [slow.pipeline, Promise.withResolvers<void>()];
  slow.pipeline = promise;
  run(slow);
  run();
  const values = Int32Array.of(3, 4);
  stream.upload(buffer, 0, values);
  values.fill(0);
  stream.copy([{ from: buffer, to: other, bytes: 8 }]);
  pool.discard(buffer);
  assert.deepEqual([log.submits, log.uploadedBytes], [0, 0]);
  slow.pipeline = compiled;
  resolve();
  assert.deepEqual(await read(other), [3, 4]);
  assert.deepEqual(log.kernels, ["slow", "small"]);
});

test("long work is cut into submissions that run each workgroup once", async () => {
  const { stream, log, run } = open();
  run(undefined, undefined, { groups: 1000, work: stream.pace.rate, turns: 1 });
  await stream.finish();
  assert.ok(log.dispatches.length > 1 && log.submits >= log.dispatches.length);
  assert.equal(
    log.dispatches.reduce((total, { groups }) => total + groups, 0),
    1000,
  );
});

test("a loop that never reads is made to wait", async () => {
  const { stream, run } = open();
  let count = 0;
  for (; count < 20_000 && !stream.congestion(); count++) run();
  assert.ok(count > 1000 && count < 10_000, `${count}`);
  await stream.finish();
});

test("a failure is raised by the next read alone, but a lost device by all that follows", async () => {
  const { device, stream, run } = open();
  stream.faults.reject("a reason");
  await assert.rejects(stream.finish(), /rejected an earlier op: a reason/);
  await stream.finish();
  device.lose({ message: "unplugged" });
  await assert.rejects(stream.finish(), /lost \(unplugged\)/);
  assert.throws(() => run(), /lost/);
});
