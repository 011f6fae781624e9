import assert from "node:assert/strict";
import { test } from "node:test";
import { emptyCache, memory, nn, op, optim, type Tensor, tensor, tidy, torch, tuning } from "../../borch_ts";
import { op as builtIn } from "../../borch_ts/dispatch";
import { setBackend } from "../../borch_ts/ops";
import { replayCounts } from "../../borch_ts/replay";
import type { Log } from "./harness/device";
import { record, startRuntime } from "./harness/runtime";
import { walk } from "./harness/walk";

const device = await startRuntime();

function counted(body: () => unknown): typeof replayCounts {
  const before = { ...replayCounts };
  tidy(() => void body());
  return {
    replayed_calls: replayCounts.replayed_calls - before.replayed_calls,
    recorded_calls: replayCounts.recorded_calls - before.recorded_calls,
    spoiled_calls: replayCounts.spoiled_calls - before.spoiled_calls,
  };
}

const seeds = (count: number): number[] => Array.from({ length: count }, (_, seed) => seed);
const valuesOf = (input: Tensor): number[] => Array.from(input.storage.host(), Number);

function assertSameLines(actual: string[], expected: string[]): void {
  assert.equal(actual.length, expected.length);
  for (const [i, line] of actual.entries()) assert.equal(line, expected[i]);
}

function fresh(backend: string, replay = true): void {
  setBackend(backend);
  tuning.replay = replay;
}

/** What was dispatched, with each range of memory named by the order in which it turns up. */
function workOf({ dispatches, uploadedBytes }: Log): string[] {
  const ranges = new Map<unknown, Map<number, number>>();
  let count = 0;
  const name = ({ buffer, offset }: { buffer: unknown; offset: number }) => {
    const offsets = ranges.get(buffer) ?? new Map();
    ranges.set(buffer, offsets.has(offset) ? offsets : offsets.set(offset, count++));
    return offsets.get(offset);
  };
  const lines = dispatches.map(({ name: kernel, wgsl, groups, bindings }) =>
    JSON.stringify([kernel, groups, bindings.map(name), wgsl]),
  );
  return [...lines, `${uploadedBytes} bytes uploaded`];
}

test("random walks give the same values, graphs, errors and memory with replay as without", () => {
  fresh("cpu", false);
  const expected = seeds(250).map((seed) => walk(seed, 2, true));
  fresh("cpu");
  const before = replayCounts.replayed_calls;
  for (const [i, lines] of expected.entries()) assertSameLines(walk(i, 2, true), lines);
  assert.ok(replayCounts.replayed_calls - before > 1500);
});

for (const [backend, size] of [
  ["webgpu", 2],
  ["auto", 70],
] as const) {
  test(`on ${backend}, random walks hand the GPU the same kernels and buffers with replay as without`, async () => {
    const run = async (replay: boolean) => {
      fresh(backend, replay);
      const found = [];
      for (const seed of seeds(60)) {
        emptyCache();
        let lines: string[] = [];
        const log = await record(device, () => {
          tidy(() => void torch.ones([300, 300]));
          lines = walk(seed, size, false);
        });
        found.push(...lines, ...workOf(log));
      }
      return found;
    };
    const expected = await run(false);
    const before = replayCounts.replayed_calls;
    assertSameLines(await run(true), expected);
    assert.ok(replayCounts.replayed_calls - before > 500);
  });
}

test("a training step replays each call and each derivative, and compiles nothing more", async () => {
  fresh("auto");
  const model = new nn.Sequential(new nn.Linear(512, 512), new nn.ReLU(), new nn.Linear(512, 10));
  const optimizer = new optim.SGD(model.parameters());
  const step = () => {
    optimizer.zeroGrad();
    const [x, y] = [torch.randn([64, 512]), tensor(Array(64).fill(3), "int64")];
    torch.crossEntropy(model.call(x), y).backward();
    optimizer.step();
  };
  await record(device, () => [tidy(step), tidy(step)]);
  const held = memory();
  const log = await record(device, () => {
    for (let i = 0; i < 3; i++) tidy(step);
    assert.deepEqual(counted(step), { replayed_calls: 8, recorded_calls: 0, spoiled_calls: 0 });
  });
  assert.deepEqual(log.shaders, []);
  assert.deepEqual(memory(), held);
});

test("a temporary that is dropped in the course of a call fuses away in its replays too", async () => {
  fresh("webgpu");
  const x = torch.ones([8, 8]);
  // The sum is dropped before the product ends the window.
  const squared = builtIn("runtime.squared(input: Tensor)", "").composite((input) => {
    const inner = tidy(() => input.add(1).exp());
    return inner.mm(inner);
  });
  const works = [];
  for (let i = 0; i < 3; i++) works.push((await record(device, () => squared(x))).dispatches);
  assert.equal(counted(() => squared(x)).replayed_calls, 1);
  assert.deepEqual(
    works[2].map(({ wgsl }) => wgsl),
    works[0].map(({ wgsl }) => wgsl),
  );
});

test("a replayed derivative refuses values that were overwritten", () => {
  fresh("cpu");
  const x = torch.ones([2]).requiresGrad_();
  const pass = (overwrites: boolean) => {
    const y = x.exp();
    if (overwrites) y.detach().zero_();
    y.backward(x.detach());
  };
  for (let i = 0; i < 4; i++) pass(false);
  assert.throws(() => pass(true), /modified by an inplace operation/);
});

test("a middling kernel joins the GPU only soon after a large one, however often it has been seen", () => {
  fresh("auto");
  const small = torch.ones([1]);
  const isOnGpu = (kernelsBetween: number) =>
    tidy(() => {
      torch.ones([300, 300]);
      for (let i = 0; i < kernelsBetween; i++) small.neg();
      return torch.ones([5000]).storage.gpuValid;
    });
  const gaps = [0, 0, 0, 100, 100, 100, 62, 62, 62, 63, 0];
  assert.deepEqual(
    gaps.map(isOnGpu),
    gaps.map((gap) => gap < 63),
  );
});

test("calls that never come again are not recorded", () => {
  fresh("webgpu");
  const x = torch.ones([4000]);
  const counts = counted(() => {
    for (let i = 1; i < 2000; i++) tidy(() => void x.narrow(0, 0, i).mul(i / 7));
  });
  assert.deepEqual(counts, { replayed_calls: 0, recorded_calls: 0, spoiled_calls: 0 });
});

test("recording stops when what it records is never replayed", () => {
  fresh("cpu");
  const x = torch.ones([1]);
  const { recorded_calls } = counted(() => {
    for (let i = 0; i < 4000; i++) tidy(() => void x.mul(i >> 1));
  });
  assert.ok(recorded_calls > 0 && recorded_calls <= 256, `${recorded_calls}`);
});

test("a change of tuning drops the recipes", () => {
  fresh("cpu");
  const x = torch.ones([3]);
  assert.equal(counted(() => [x.exp(), x.exp(), x.exp()]).replayed_calls, 1);
  tuning.replay = true;
  assert.equal(counted(() => x.exp()).replayed_calls, 0);
});

test("an op that a user declares runs on every call", () => {
  fresh("cpu");
  let calls = 0;
  const counting = op("runtime.counting(input: Tensor)", "Adds how often it has run.").composite((input) =>
    input.add(++calls),
  );
  const x = torch.zeros([1]);
  assert.deepEqual(
    seeds(4).flatMap(() => valuesOf(counting(x))),
    [1, 2, 3, 4],
  );
});

test("a replay checks labels that the CPU has, and leaves nothing behind if one is bad", () => {
  fresh("webgpu");
  const scores = torch.ones([2, 3]).requiresGrad_();
  const loss = (label: number) => tidy(() => void torch.crossEntropy(scores, tensor([0, label], "int64")));
  const held = memory();
  for (const label of [0, 1, 2]) loss(label);
  const { replayed_calls } = counted(() => assert.throws(() => loss(7), /Target 7 is out of bounds/));
  assert.equal(replayed_calls, 1);
  assert.deepEqual(memory(), held);
});

test("JavaScript follows the conventions that Python does", () => {
  fresh("cpu");
  const x = torch.ones([4]).requiresGrad_();
  const scaled = x.mul(2).sum();
  scaled.backward();
  assert.throws(() => scaled.backward(), /a second time/);
  assert.throws(() => x.exp().chunk(2)[0].add_(1), /one of several views/);
});
