import assert from "node:assert/strict";
import { test } from "node:test";
import { advise, whyBackend } from "../../kernel_ext/src/page/speed/advice";
import type { Adapter, Situation } from "../../kernel_ext/src/page/speed/situation";
import type { Status } from "../../kernel_ext/src/protocol";

const WINDOWS = {
  chrome: "Mozilla/5.0 (Windows NT 10.0; Win64; x64) Chrome/150.0.0.0 Safari/537.36",
  edge: "Mozilla/5.0 (Windows NT 10.0; Win64; x64) Chrome/150.0.0.0 Safari/537.36 Edg/150.0.0.0",
  firefox: "Mozilla/5.0 (Windows NT 10.0; Win64; x64; rv:153.0) Gecko/20100101 Firefox/153.0",
};
const MAC = "Mozilla/5.0 (Macintosh; Intel Mac OS X 10_15_7) Chrome/150.0.0.0 Safari/537.36";

const gpu = (vendor: string, architecture: string, isSoftware = false): Adapter => ({
  vendor,
  architecture,
  description: "",
  isSoftware,
});
const [INTEL, SOFTWARE] = [gpu("intel", "gen-12lp"), gpu("google", "swiftshader", true)];
const ON_GPU: Status = {
  backend: "webgpu: a GPU",
  mode: "auto",
  lacksAdapter: false,
  bytes: 0,
  pooledBytes: 0,
  running: null,
};
const ON_CPU: Status = { ...ON_GPU, backend: "cpu", mode: "cpu" };
const WITHOUT: Status = { ...ON_CPU, lacksAdapter: true };
const WELL: Situation = {
  adapter: gpu("nvidia", "ampere"),
  isSecure: true,
  userAgent: WINDOWS.chrome,
  isOnBattery: false,
  askedBackend: null,
  kernels: [ON_GPU],
  lastRan: 0,
  ranHidden: false,
  waitsASecond: 0,
};

/** What differs from a machine that is well, the topics before "batches", and words of the first. */
const CASES: [string, Partial<Situation>, string[], RegExp][] = [
  ["a graphics card", {}, ["reads"], /^`.item\(\)`/],
  ["many reads", { waitsASecond: 240.2 }, ["reads"], /about 240 times a second/],
  ["plain http", { isSecure: false, adapter: null, kernels: [WITHOUT] }, ["http"], /https:/],
  ["no adapter", { adapter: null, kernels: [WITHOUT] }, ["no adapter"], /chrome:\/\/settings\/system/],
  [
    "none in Firefox",
    { adapter: null, kernels: [], userAgent: WINDOWS.firefox },
    ["no adapter"],
    /Update the b/,
  ],
  ["a refused device", { kernels: [WITHOUT] }, ["refused"], /Restart the kernel/],
  ["software", { adapter: SOFTWARE, kernels: [ON_CPU] }, ["software"], /imitates/],
  ["software in use", { adapter: SOFTWARE }, ["software", "forced software", "reads"], /imitates/],
  ["the CPU by address", { askedBackend: "cpu", kernels: [ON_CPU] }, ["cpu asked"], /out of the address/],
  ["the CPU by code", { kernels: [ON_CPU] }, ["cpu asked"], /set_backend/],
  ["Intel in Chrome", { adapter: INTEL }, ["integrated", "reads"], /chrome:\/\/flags.*High performance/],
  ["Intel in Edge", { adapter: INTEL, userAgent: WINDOWS.edge }, ["integrated", "reads"], /edge:\/\/flags/],
  [
    "Intel in Firefox",
    { adapter: INTEL, userAgent: WINDOWS.firefox },
    ["integrated", "reads"],
    /one\. In Windows/,
  ],
  ["AMD", { adapter: gpu("amd", "rdna-2") }, ["integrated", "reads"], /two GPUs/],
  ["Intel's card", { adapter: gpu("intel", "gen-12hp") }, ["reads"], /item/],
  ["Intel on a Mac", { adapter: INTEL, userAgent: MAC }, ["reads"], /item/],
  ["a battery", { isOnBattery: true }, ["battery", "reads"], /is on its battery/],
  ["perhaps a battery", { isOnBattery: null }, ["battery", "reads"], /^On a laptop/],
  ["a hidden tab", { ranHidden: true }, ["hidden", "reads"], /was hidden/],
  ["two kernels", { kernels: [ON_GPU, ON_GPU] }, ["kernels", "reads"], /^2 kernels/],
];

for (const [name, change, topics, words] of CASES) {
  test(`advice for ${name}`, () => {
    const advice = advise({ ...WELL, ...change });
    assert.deepEqual(
      advice.map(({ topic }) => topic),
      [...topics, "batches"],
    );
    assert.match(advice[0].text, words);
  });
}

test("each back end has its reason", () => {
  const why = (kernel: Status, change: Partial<Situation> = {}) => whyBackend(kernel, { ...WELL, ...change });
  assert.match(why(ON_GPU), /Small tensors/);
  assert.match(why({ ...ON_GPU, mode: "webgpu" }), /all that it can/);
  assert.match(why(ON_CPU), /your code/);
  assert.match(why(ON_CPU, { askedBackend: "cpu" }), /address/);
  assert.match(why(ON_CPU, { adapter: SOFTWARE }), /software/);
  assert.match(why(WITHOUT), /no GPU/);
  assert.match(why(WITHOUT, { isSecure: false }), /http/);
});
