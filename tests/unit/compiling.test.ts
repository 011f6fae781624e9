import assert from "node:assert/strict";
import { test } from "node:test";
import { noGrad, synchronize, tidy, torch, tuning, variantRuns } from "../../borch_ts";
import { activeGpu } from "../../borch_ts/backend/webgpu/device/gpu";
import { scaledDotProductAttention } from "../../borch_ts/ops/sequence/attention";
import { flush } from "../../borch_ts/schedule/queue";
import type { Log, Shader } from "./harness/device";
import { record, resident, startRuntime } from "./harness/runtime";

const device = await startRuntime();
const { counts } = activeGpu().stream;
Object.assign(tuning, { tunes: true, worthTiming: Infinity });

const plainCompile = device.createComputePipelineAsync;
const sharesMemory = ({ wgsl }: Shader): boolean => wgsl.includes("var<workgroup>");

/** Each `activation` makes for shaders of its own. */
function layer(rows: number, width: number, activation: "relu" | "tanh" | "sin" | "cos" | "neg" | "exp") {
  const [input, weight] = [resident(rows, width), resident(width, width)];
  return () => record(device, () => noGrad(() => tidy(() => input.matmul(weight)[activation]())));
}

const products = (shaders: Shader[]): Shader[] => shaders.filter(({ name }) => name === "matmul");
const runsStarter = ({ dispatches }: Log): boolean => !products(dispatches).some(sharesMemory);

test("a small product starts on a short shader, and no later step waits for the one that relieves it", async () => {
  const step = layer(64, 512, "relu");
  const first = await step();
  const awaited = counts.pipelines;
  const [second, third] = [await step(), await step()];
  assert.deepEqual([first, second, third].map(runsStarter), [true, true, false]);
  assert.equal(counts.pipelines, awaited);
  const [[starter], [best]] = [products(first.shaders), products(second.shaders)];
  assert.ok(2 * starter.wgsl.length < best.wgsl.length, `${starter.wgsl.length} of ${best.wgsl.length}`);
});

test("a large product waits for its best shader, and so does any under deterministic algorithms", async () => {
  assert.ok(runsStarter(await layer(64, 512, "tanh")()));
  assert.ok(!runsStarter(await layer(2048, 1024, "tanh")()));
  torch.useDeterministicAlgorithms(true);
  assert.ok(!runsStarter(await layer(64, 512, "sin")()));
  torch.useDeterministicAlgorithms(false);
});

test("a loop that never reads is relieved once it has cost as much as compiling would", async (context) => {
  context.mock.method(activeGpu().stream.pace, "seconds", () => 0.01);
  const [input, weight] = [resident(64, 96), resident(96, 96)];
  const log = await record(device, async () => {
    for (let i = 0; i < 60; i++) {
      noGrad(() => tidy(() => input.matmul(weight).abs()));
      flush();
      await new Promise(setImmediate);
    }
  });
  const ran = products(log.dispatches).map(sharesMemory);
  assert.deepEqual([ran[40], ran.at(-1)], [false, true]);
});

test("if the starter does not compile, its relief takes over", async (context) => {
  const step = layer(64, 512, "exp");
  await synchronize();
  const compile = context.mock.method(device, "createComputePipelineAsync", () =>
    Promise.reject(new Error("no")),
  );
  await assert.rejects(step(), /did not compile/);
  compile.mock.restore();
  await assert.rejects(step(), /did not compile/);
  assert.equal(products((await step()).dispatches).filter(sharesMemory).length, 1);
});

test("if its relief does not compile, the starter goes on and no step fails", async (context) => {
  const step = layer(64, 512, "cos");
  await step();
  const compile = context.mock.method(device, "createComputePipelineAsync", () =>
    Promise.reject(new Error("no")),
  );
  for (let i = 0; i < 5; i++) assert.ok(runsStarter(await step()));
  assert.equal(compile.mock.callCount(), 1);
});

test("nothing is compiled in the background while a step waits for a shader", async (context) => {
  const step = layer(64, 512, "neg");
  const [input, weight] = [resident(64, 512), resident(512, 512)];
  await step();
  const { promise, resolve } = Promise.withResolvers<void>();
  context.mock.method(device, "createComputePipelineAsync", (request: Parameters<typeof plainCompile>[0]) =>
    promise.then(() => plainCompile.call(device, request)),
  );
  const before = counts.tuner_pipelines;
  input.cumsum(0);
  noGrad(() => tidy(() => input.matmul(weight).neg()));
  flush();
  assert.equal(counts.tuner_pipelines, before);
  resolve();
  await synchronize();
});

test("a shader that does not compile gives its reason each time that it is needed", async (context) => {
  const input = resident(8);
  await synchronize();
  context.mock.method(device, "createComputePipelineAsync", () => Promise.reject(new Error("too long")));
  for (let i = 0; i < 2; i++) {
    input.asinh();
    await assert.rejects(async () => synchronize(), /the kernel map did not compile: too long/);
  }
});

test("a shader that is kept ready for other sizes does not count as having run", async () => {
  const input = resident(1024, 64);
  await synchronize();
  const [before, compiled] = [variantRuns(), counts.pipelines];
  const log = await record(device, () => input.amax([0]));
  const ran = Object.keys(before).filter((name) => variantRuns()[name] > before[name]);
  assert.ok(log.shaders.length > log.kernels.length);
  assert.equal(counts.pipelines - compiled, log.shaders.length);
  assert.deepEqual([log.kernels, ran], [["reduce"], ["reduce/across-rows/whole", "reduce/memory"]]);
});

const ATTENTIONS = {
  "plain heads": { size: 64, keyHeads: 4, rate: 0, masked: false },
  "odd heads": { size: 6, keyHeads: 4, rate: 0, masked: false },
  "a mask, dropout and grouped heads": { size: 32, keyHeads: 2, rate: 0.1, masked: true },
};
for (const [name, { size, keyHeads, rate, masked }] of Object.entries(ATTENTIONS)) {
  test(`attention with ${name} compiles its backward pass during the forward one`, async () => {
    const [query, key, value] = [4, keyHeads, keyHeads].map((heads) =>
      resident(2, heads, 256, size).requiresGrad_(),
    );
    const mask = masked ? resident(2, 1, 1, 256).gt(0) : null;
    const isBackward = (shader: Shader): boolean => shader.name === "attention_keys_backward";
    let output = query;
    const forward = await record(device, () => {
      output = scaledDotProductAttention(query, key, value, mask, rate, false, null, true);
    });
    const backward = await record(device, () => output.backward(resident(...output.shape)));
    const names = forward.shaders.map((shader) => shader.name).filter((name) => name.startsWith("attention"));
    assert.deepEqual(names, ["attention", "attention_keys_backward"]);
    assert.ok(backward.dispatches.some(isBackward) && !backward.shaders.some(isBackward));
  });
}
