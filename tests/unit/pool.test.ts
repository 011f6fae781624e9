import assert from "node:assert/strict";
import { test } from "node:test";
import { attempt, NeedsDevice } from "../../borch_ts/backend/waiting";
import { Pool, type PooledBuffer } from "../../borch_ts/backend/webgpu/device/pool";
import { bytesOf, classOf } from "../../borch_ts/backend/webgpu/device/sizes";
import { Stream } from "../../borch_ts/backend/webgpu/device/stream";
import { Log, StubDevice } from "./harness/device";

const MIB = 2 ** 20;

function open() {
  const device = new StubDevice();
  const pool = new Pool(device.asGpuDevice, new Stream(device.asGpuDevice, false));
  device.log = new Log();
  /** Holds buffers of all these sizes at once, and then releases them. */
  const use = (...sizes: number[]): PooledBuffer[] => {
    const buffers = sizes.map((size) => pool.acquire(size));
    for (const buffer of buffers) assert.ok(buffer.buffer.size >= buffer.size);
    for (const buffer of buffers) pool.release(buffer);
    return buffers;
  };
  return { device, pool, use };
}

function waitOf(ask: () => void): Promise<unknown> | null {
  attempt.canWait = true;
  try {
    ask();
    return null;
  } catch (error) {
    if (error instanceof NeedsDevice) return error.ready;
    throw error;
  } finally {
    attempt.canWait = false;
  }
}

test("a class holds its size, can be bound, and wastes at most a sixteenth of a large buffer", () => {
  for (let bytes = 1; bytes < 2 ** 32 - MIB; bytes = Math.ceil(bytes * 1.013)) {
    const size = bytesOf(classOf(bytes));
    assert.ok(size >= bytes && size % 256 === 0, `${bytes}`);
    assert.ok(size <= Math.max(256, bytes * (bytes > MIB ? 17 / 16 : 2)), `${bytes}`);
    assert.equal(classOf(size), classOf(bytes));
  }
});

test("a loop gets the same buffers each time, whatever the order of their release", () => {
  const { device, pool, use } = open();
  const first = use(400, 400, 400, 9000);
  const held = [400, 400, 400].map((size) => pool.acquire(size));
  for (const index of [1, 2, 0]) pool.release(held[index]);
  assert.deepEqual(use(400, 400, 400, 9000), first);
  assert.equal(device.log.buffers.length, 4);
});

test("a short batch reuses the full one's buffers, but nothing takes one of twice its size", () => {
  const { use } = open();
  const [full] = use(8 * MIB);
  assert.equal(use(6 * MIB)[0], full);
  assert.notEqual(use(4 * MIB)[0], full);
});

test("a tensor that keeps growing leaves no trail of buffers", () => {
  const { device, pool, use } = open();
  for (let size = MIB; size <= 40 * MIB; size += MIB / 8) use(size);
  assert.ok(pool.peakReservedBytes <= 2 * 40 * MIB, `${pool.peakReservedBytes / MIB}`);
  assert.equal(device.heldBytes, 8 + pool.bytes);
});

test("a large idle buffer goes as a model grows, but not once it has been wanted again", () => {
  const { pool, use } = open();
  const pooled = [1, 2].map(() => {
    use(100 * MIB);
    pool.acquire(MIB);
    return pool.count;
  });
  assert.deepEqual(pooled, [0, 1]);
});

test("a tensor whose buffer made way for a larger one makes do with a far larger one", () => {
  const { pool, use } = open();
  for (const size of [2, 4, 8]) use(size * MIB);
  assert.equal(use(2 * MIB)[0].size, 8 * MIB);
  assert.equal(pool.peakReservedBytes, 8 * MIB);
});

test("a loop whose phases want different sizes settles", () => {
  const { device, use } = open();
  const step = (): void => {
    for (const size of [3, 7, 16]) use(size * MIB, size * MIB);
  };
  step();
  step();
  device.log = new Log();
  step();
  assert.equal(device.log.buffers.length, 0);
});

test("large buffers are confirmed one by one, and a refusal is an error that leaves nothing behind", async () => {
  const { device, pool } = open();
  device.capacity = 200 * MIB;
  const expect = (...owed: number[]) => waitOf(() => pool.expect(owed));
  await expect(80 * MIB, 80 * MIB);
  await expect(80 * MIB, 80 * MIB);
  assert.equal(expect(80 * MIB, 70 * MIB), null);
  await assert.rejects(
    expect(80 * MIB, 80 * MIB, 80 * MIB) as Promise<unknown>,
    /Tried to allocate 80.0 MiB/,
  );
  assert.deepEqual([pool.count, pool.liveBytes], [2, 0]);
  assert.equal(await pool.acquireConfirmed(50 * MIB), null);
});

test("buffers that are owed to waiting kernels stay, though they are more than was ever live", async () => {
  const { device, pool } = open();
  const owed: number[] = [];
  const expect = () => waitOf(() => pool.expect(owed));
  while (owed.length < 8) {
    owed.push(100 * MIB);
    await expect();
    assert.equal(expect(), null);
  }
  assert.equal(device.log.buffers.length, 8);
});

test("a tensor beyond the binding limit is refused at once", () => {
  assert.throws(() => open().pool.acquire(129 * MIB), /limit is 128.0 MiB/);
});
