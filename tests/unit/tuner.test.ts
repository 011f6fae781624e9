import assert from "node:assert/strict";
import { test } from "node:test";
import { synchronize, torch, tuning } from "../../borch_ts";
import type { Spec } from "../../borch_ts/backend/webgpu/declarations";
import { activeGpu } from "../../borch_ts/backend/webgpu/device/gpu";
import { launch, main } from "../../borch_ts/backend/webgpu/launch";
import { tunedRun } from "../../borch_ts/backend/webgpu/tuner";
import { shelf } from "../../borch_ts/backend/webgpu/tuner/shelf";
import { DEFAULT_LIMITS, type Shader, type StubBuffer } from "./harness/device";
import { record, startRuntime } from "./harness/runtime";

const device = await startRuntime(DEFAULT_LIMITS, ["timestamp-query"]);
const { stream } = activeGpu();
Object.defineProperty(stream.pace, "rate", { get: () => 1e9, set() {} });
Object.assign(tuning, { tunes: true, tunerShare: Infinity });
const statistics = () => ({ ...stream.counts });

const MICROSECONDS: Record<string, number> = { usual: 400, quick: 200, slow: 900, alike: 399, broken: 1 };
const nameIn = ({ wgsl }: Shader): string => /candidate (\w+)/.exec(wgsl)?.[1] ?? "";

// The stub learns to stamp passes, and to refuse one shader.
const [plainEncoder, plainCompile] = [device.createCommandEncoder, device.createComputePipelineAsync];
Object.assign(device, {
  createQuerySet: ({ count }: { count: number }) => ({ stamps: new BigInt64Array(count), destroy() {} }),
  createComputePipelineAsync: (request: { compute: { module: Shader } }) =>
    nameIn(request.compute.module) === "broken"
      ? Promise.reject(new Error("no such shader"))
      : plainCompile.call(device, request),
  createCommandEncoder() {
    type QuerySet = { stamps: BigInt64Array };
    type Writes = { querySet: QuerySet; endOfPassWriteIndex: number };
    const encoder = plainEncoder.call(device) as GPUCommandEncoder;
    return {
      ...encoder,
      resolveQuerySet: ({ stamps }: QuerySet, _first: number, _count: number, target: StubBuffer) =>
        target.bytes.set(new Uint8Array(stamps.buffer)),
      beginComputePass({ timestampWrites }: { timestampWrites?: Writes } = {}) {
        const pass = encoder.beginComputePass();
        let microseconds = 0;
        return {
          ...pass,
          setPipeline(shader: Shader & GPUComputePipeline) {
            microseconds = MICROSECONDS[nameIn(shader)] ?? 0;
            pass.setPipeline(shader);
          },
          dispatchWorkgroups(x: number, y: number) {
            if (timestampWrites)
              timestampWrites.querySet.stamps[timestampWrites.endOfPassWriteIndex] += BigInt(
                1000 * microseconds,
              );
            pass.dispatchWorkgroups(x, y);
          },
        };
      },
    };
  },
});

let kept: unknown = [
  ["recalled quick,usual", "quick"],
  ["stale gone,usual", "gone"],
  ["spoiled quick,usual", { name: 7 }],
];
shelf.read = async () => kept;
shelf.write = async (_key, value) => {
  kept = value;
};

const [x, y] = [torch.ones([64]), torch.ones([64])];

/** A kernel whose candidates have these names. Each run is guessed to take `milliseconds`. */
function offering(
  kind: string,
  names: string[],
  { milliseconds = 10, name = kind, out = y } = {},
): () => void {
  let run: ReturnType<typeof tunedRun> | undefined;
  const runner = (spec: Spec) => {
    const candidate = (index: number) => ({
      passes: [{ ...spec, variant: names[index], source: () => main(64, `// candidate ${names[index]}\n`) }],
      variant: { runs: 0 },
    });
    run ??= tunedRun({ kind, names, contenders: names.length, candidate });
    return run;
  };
  const grid = { groups: 1, work: milliseconds * 1e6, turns: 1 };
  return () => launch({ ...grid, name, source: () => "", inputs: { x }, outputs: { out }, runner });
}

/** The candidates that the last of `count` steps dispatches. */
async function after(count: number, step: () => void): Promise<string[]> {
  for (let i = 1; i < count; i++) {
    step();
    await synchronize();
    await new Promise(setImmediate);
  }
  return (await record(device, step)).dispatches.map(nameIn).filter(Boolean);
}

test("a first step runs the default alone, however costly it is", async () => {
  const step = offering("first", ["usual", "quick"]);
  const log = await record(device, () => {
    for (let i = 0; i < 20; i++) step();
  });
  assert.deepEqual(log.shaders.map(nameIn).filter(Boolean), ["usual"]);
  assert.deepEqual(log.dispatches.map(nameIn).filter(Boolean), Array(20).fill("usual"));
});

test("the quickest candidate of a costly kind takes over, is remembered, and is counted apart", async () => {
  const before = statistics();
  assert.deepEqual(await after(20, offering("costly", ["usual", "slow", "quick"])), ["quick"]);
  const counts = statistics();
  assert.equal(counts.dispatches - before.dispatches, 20);
  assert.equal(counts.pipelines - before.pipelines, 1);
  assert.equal(counts.tuner_pipelines - before.tuner_pipelines, 2);
  assert.ok(counts.tuner_dispatches > before.tuner_dispatches);
  assert.equal(new Map(kept as [string, string][]).get("costly quick,slow,usual"), "quick");
});

test("the default keeps its place against one that is quicker by less than the clock can tell", async () => {
  assert.deepEqual(await after(20, offering("close", ["usual", "alike"])), ["usual"]);
  assert.equal(new Map(kept as [string, string][]).get("close alike,usual"), "usual");
});

test("a remembered winner is used with no trial, and a stale or spoiled one is ignored", async () => {
  const before = statistics().tuner_dispatches;
  assert.deepEqual(await after(1, offering("recalled", ["usual", "quick"])), ["quick"]);
  assert.deepEqual(await after(1, offering("stale", ["usual", "quick"])), ["usual"]);
  assert.deepEqual(await after(1, offering("spoiled", ["usual", "quick"])), ["usual"]);
  assert.equal(statistics().tuner_dispatches, before);
});

test("a compiled candidate stands in for the default until the kind recurs", async () => {
  await after(1, offering("met", ["slow", "usual"], { name: "shared" }));
  const step = offering("new", ["usual", "slow"], { name: "shared" });
  const log = await record(device, step);
  assert.deepEqual([log.shaders, log.dispatches.map(nameIn)], [[], ["slow"]]);
  assert.deepEqual(await after(2, step), ["usual"]);
});

test("in a first step, kinds share a contender that is still compiling", async () => {
  const log = await record(device, () => {
    offering("one", ["slow", "usual"], { name: "compiling" })();
    offering("another", ["usual", "slow"], { name: "compiling" })();
  });
  assert.deepEqual(log.shaders.map(nameIn), ["slow"]);
});

test("with deterministic algorithms the default runs, though another has won", async () => {
  const step = offering("recalled", ["usual", "quick"]);
  torch.useDeterministicAlgorithms(true);
  assert.deepEqual(await after(20, step), ["usual"]);
  torch.useDeterministicAlgorithms(false);
  assert.deepEqual(await after(1, step), ["quick"]);
});

const UNTIMED = {
  "is cheap": () => offering("cheap", ["usual", "quick"], { milliseconds: 0.1 }),
  "would outlast a submission": () => offering("long", ["usual", "quick"], { milliseconds: 60 }),
  "writes over its input": () => offering("in-place", ["usual", "quick"], { out: x }),
  "has a candidate that does not compile": () => offering("faulty", ["usual", "broken"]),
};
for (const [reason, make] of Object.entries(UNTIMED)) {
  test(`a kernel that ${reason} is not timed`, async () => {
    const before = statistics().tuner_dispatches;
    assert.deepEqual(await after(30, make()), ["usual"]);
    assert.equal(statistics().tuner_dispatches, before);
  });
}

test("a shelf that refuses only makes the winner last for this kernel", async () => {
  shelf.read = shelf.write = () => Promise.reject(new Error("refused"));
  assert.deepEqual(await after(20, offering("unshelved", ["usual", "quick"])), ["quick"]);
});

test("with no timestamps, the ends of submissions are timed", async (context) => {
  device.features.delete("timestamp-query");
  let [clock, finished, seen] = [performance.now(), 0, 0];
  context.mock.method(performance, "now", () => clock);
  context.mock.method(device.queue, "onSubmittedWorkDone", () => {
    const { dispatches } = device.log;
    finished = Math.max(finished, clock + 5);
    for (; seen < dispatches.length; seen++) finished += MICROSECONDS[nameIn(dispatches[seen])] / 100;
    const end = finished;
    return new Promise<void>((resolve) =>
      setTimeout(() => {
        clock = Math.max(clock, end);
        resolve();
      }, 2),
    );
  });
  const step = offering("wall", ["usual", "quick"]);
  for (let i = 0; i < 16; i++) {
    step();
    await synchronize();
    await new Promise((resolve) => setTimeout(resolve, 5));
  }
  assert.deepEqual(await after(1, step), ["quick"]);
  device.features.add("timestamp-query");
  // The real clock has to catch up with the end of the tuner's last rest.
  context.mock.restoreAll();
  await new Promise((resolve) => setTimeout(resolve, clock - performance.now() + 1));
});

test("the tuner rests after a round of trials", async () => {
  tuning.tunerShare = 1e-9;
  const before = statistics().tuner_dispatches;
  assert.deepEqual(await after(30, offering("resting", ["usual", "quick"])), ["usual"]);
  assert.equal(statistics().tuner_dispatches - before, 2);
});
