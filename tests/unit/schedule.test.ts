import assert from "node:assert/strict";
import { test } from "node:test";
import { memory, synchronize, Tensor, tidy, torch, tuning } from "../../borch_ts";
import { Storage } from "../../borch_ts/backend/storage";
import { range } from "../../borch_ts/shape";
import { record, startRuntime } from "./harness/runtime";

const device = await startRuntime();

/** On the GPU already, so that a log shows only what is done with it. */
async function given(...shape: number[]): Promise<Tensor> {
  const made = torch.ones(shape);
  await synchronize();
  return made;
}

/** Only what `body` returns is still held when its kernels run, as in Python. */
const run = (body: () => unknown) => record(device, () => tidy(body));

const gelu = (x: Tensor): Tensor =>
  x.mul(0.5).mul(x.add(x.pow(3).mul(0.044715)).mul(0.7978845608).tanh().add(1));
const rmsNorm = (x: Tensor, gain: Tensor): Tensor =>
  gain.mul(x.mul(x.pow(2).mean([-1], true).add(1e-5).rsqrt()));

test("an RMS norm and a GELU written by hand are one dispatch, which binds only their ends", async () => {
  const [x, gain] = [await given(4, 16, 64), await given(64)];
  const log = await run(() => gelu(rmsNorm(x, gain)));
  assert.deepEqual(log.kernels, ["reduce"]);
  assert.equal(log.boundBytes, 2 * 16_384 + 256);
});

test("with fusion off, each op is a dispatch", async () => {
  const [x, gain] = [await given(4, 16, 64), await given(64)];
  tuning.fusion = false;
  const log = await run(() => gelu(rmsNorm(x, gain)));
  tuning.fusion = true;
  assert.equal(log.dispatches.length, 14);
});

test("a value that is still held is stored as well", async () => {
  const x = await given(1024);
  const log = await run(() => {
    const middle = x.exp();
    return [middle, middle.add(1).log()];
  });
  assert.deepEqual(
    log.dispatches.map(({ bindings }) => bindings.map(({ isWritable }) => isWritable)),
    [[true, true, false]],
  );
});

test("what nobody can read is not computed, and takes no memory", async () => {
  const x = await given(48, 48);
  const before = memory();
  const log = await run(() => void x.matmul(x).exp().sum());
  assert.deepEqual([log.kernels, log.buffers, memory()], [[], [], before]);
});

test("copies, casts and reshapes between ops disappear", async () => {
  const x = await given(8, 6, 32);
  const log = await run(() => x.transpose(0, 1).contiguous().view([48, 32]).clone().cast("float16").mul(2));
  assert.deepEqual(log.kernels, ["map"]);
});

test("a product takes its activation and its residual as an epilogue", async () => {
  const [x, weight, bias] = [await given(2, 64, 64), await given(64, 64), await given(64)];
  const log = await run(() => gelu(torch.linear(x, weight, bias)).add(x));
  assert.equal(log.dispatches.length, 1);
});

test("a product does not take an epilogue that overwrites its operand", async () => {
  const [x, weight] = [await given(64, 64), await given(64, 64)];
  assert.equal((await run(() => x.add_(x.matmul(weight)))).dispatches.length, 2);
});

test("a kernel that reads a neighbour's element waits for the one that writes it", async () => {
  const x = await given(32, 32);
  const log = await run(() => {
    const y = x.exp();
    return y.add(y.t());
  });
  assert.deepEqual(log.kernels, ["map", "map"]);
});

test("a long row is still shared out among workgroups", async () => {
  const x = await given(1 << 20);
  const log = await run(() => x.sub(x.mul(x).mean().sqrt()));
  assert.deepEqual(log.kernels, ["reduce", "reduce", "map"]);
});

test("a chain over many tensors is cut to the bindings that there are", async () => {
  const parts: Tensor[] = [];
  for (let i = 0; i < 19; i++) parts.push(await given(256));
  const log = await run(() => parts.reduce((total, part) => total.add(part)));
  assert.deepEqual(
    log.dispatches.map(({ bindings }) => bindings.length),
    [8, 8, 8],
  );
});

test("a fused sum leaves room for the totals of its parts", async () => {
  const parts: Tensor[] = [];
  for (let i = 0; i < 7; i++) parts.push(await given(2048, 16));
  for (const count of [5, 6, 7]) {
    const log = await run(() => {
      const total = parts.slice(0, count).reduce((sum, part) => sum.add(part));
      return [total, total.sum([0]), total.mul(total).sum([0])];
    });
    assert.ok(log.dispatches.every(({ bindings }) => bindings.length <= 8));
  }
});

test("other sizes, offsets and numbers need no new shader", async () => {
  const [x, gain] = [await given(64, 96), await given(96)];
  const step = (start: number, rows: number, width: number) =>
    run(() =>
      gelu(rmsNorm(x.narrow(0, start, rows).narrow(1, 0, width), gain.narrow(0, 0, width)).mul(rows)),
    );
  assert.equal((await step(0, 64, 92)).shaders.length, 1);
  assert.deepEqual([(await step(3, 37, 51)).shaders, (await step(1, 5, 8)).shaders], [[], []]);
});

test("a short last batch needs no new shader, though its sums are no longer split", async () => {
  const x = await given(8192, 48);
  const step = (rows: number) => run(() => x.narrow(0, 0, rows).sin().sum([0]));
  assert.equal((await step(8192)).dispatches.length, 2);
  const { dispatches, shaders } = await step(700);
  assert.deepEqual([dispatches.length, shaders], [1, []]);
});

test("an allocation that fusion makes needless is never made", async () => {
  const x = await given(3000, 1000);
  const log = await run(() => gelu(x).sum());
  assert.ok(log.buffers.every(({ size }) => size < 1 << 20));
});

test("a chain of reductions is cut to the workgroup memory that there is", async () => {
  const x = await given(8, 64);
  const log = await run(() => range(12).reduce((y) => y.logSoftmax(1), x));
  assert.deepEqual(log.kernels, ["reduce", "reduce", "reduce"]);
});

test("batches that were uploaded and dropped do not pile up behind waiting kernels", async () => {
  const total = await given();
  const log = await record(device, () => {
    for (let i = 0; i < 12; i++) {
      const batch = Storage.of("float32", new Float32Array(5 << 20));
      tidy(() => void total.add_(new Tensor(batch, "float32", [batch.length], [1], 0).amax()));
    }
  });
  assert.ok(log.buffers.filter(({ size }) => size > 1 << 24).length <= 4);
});
