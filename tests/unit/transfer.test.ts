import assert from "node:assert/strict";
import { test } from "node:test";
import { Storage } from "../../borch_ts/backend/storage";
import { DTYPES } from "../../borch_ts/dtype";
import { resident, startRuntime } from "./harness/runtime";

await startRuntime();

function refuse(): never {
  throw new RangeError("Array buffer allocation failed");
}

test("a storage takes whole words on the GPU", () => {
  const dtypes = ["bool", "int16", "float16", "bfloat16", "float32", "int64"] as const;
  const bytes = (length: number) => dtypes.map((dtype) => new Storage(dtype, length).gpuBytes);
  assert.deepEqual(bytes(3), [12, 12, 8, 8, 12, 24]);
  assert.deepEqual(bytes(4), [16, 16, 8, 8, 16, 32]);
});

for (const dtype of ["bool", "uint8", "int16", "bfloat16"] as const) {
  test(`a download of ${dtype} that the browser has no room for can be tried again`, async () => {
    const storage = new Storage(dtype, 4096).retain();
    storage.wroteOnGpu();
    const { array } = DTYPES[dtype];
    Object.assign(DTYPES[dtype], { array: new Proxy(array, { construct: refuse }) });
    await assert.rejects(storage.download(), { name: "OutOfMemoryError", message: /allocate \d+ bytes/ });
    Object.assign(DTYPES[dtype], { array });
    assert.ok(storage.onlyOnGpu);
    await storage.download();
    assert.equal(storage.host().length, 4096);
  });
}

test("so can one that has no room to leave the mapped buffer", async ({ mock }) => {
  const { storage } = resident(4096);
  const slice = mock.method(ArrayBuffer.prototype, "slice", refuse);
  await assert.rejects(storage.download(), { name: "OutOfMemoryError", message: /16384 bytes/ });
  slice.mock.restore();
  await storage.download();
  assert.equal(storage.host().length, 4096);
});
