import assert from "node:assert/strict";
import { test } from "node:test";
import { dispose, emptyCache, memory, nn, optim, type Tensor, tensor, tidy, torch } from "../../borch_ts";
import { Slab } from "../../borch_ts/backend/webgpu/slabs";
import { clearGrads, gradientNorm, scaleGradients, totalNorm } from "../../borch_ts/ops";
import { record, startRuntime } from "./harness/runtime";

const device = await startRuntime();

function convolutional(blocks: number, width: number): nn.Sequential {
  const block = () => [
    new nn.Conv2d(width, width, 3, { padding: 1 }),
    new nn.BatchNorm2d(width),
    new nn.ReLU(),
  ];
  return new nn.Sequential(
    ...Array.from({ length: blocks }, block).flat(),
    new nn.Flatten(),
    new nn.Linear(16 * width, 7),
  );
}

function backward(model: nn.Module, width: number): void {
  tidy(
    () =>
      void model
        .call(torch.ones([2, width, 4, 4]))
        .sum()
        .backward(),
  );
}

function clip(parameters: Tensor[]): void {
  tidy(() => void scaleGradients(parameters, gradientNorm(parameters, 2) as Tensor, 1));
}

test("82 parameters are one dispatch to step or to zero and a few to clip, and their gradients are made in place", async () => {
  const model = convolutional(20, 10);
  const optimizer = new optim.AdamW(model.parameters());
  const train = async () => {
    optimizer.zeroGrad();
    const passes = await record(device, () => backward(model, 10));
    const clipping = await record(device, () => clip(model.parameters()));
    return { passes, clipping, step: await record(device, () => optimizer.step()) };
  };
  await train();
  assert.deepEqual((await train()).step.shaders, []);
  await train();
  const { passes, clipping, step } = await train();
  assert.equal(optimizer.parameters.length, 82);
  assert.equal(step.dispatches.length, 1);
  assert.equal((await record(device, () => clearGrads(model.parameters(), false))).dispatches.length, 1);
  assert.ok(clipping.dispatches.length <= 8, `${clipping.kernels}`);
  for (const log of [passes, clipping, step])
    assert.deepEqual([log.copiedBytes, log.buffers.length, log.bindGroups], [0, 0, 0]);
  optimizer.dispose();
  model.dispose();
});

test("slabs stay within the default limits, and a large parameter is stepped where it is", async () => {
  const sizes = [...Array(12).fill(3e6), 5e6];
  const parameters = sizes.map((size) => nn.parameter(torch.empty([size])));
  for (const parameter of parameters) tidy(() => void parameter.mul(parameter).sum().backward());
  const optimizer = new optim.SGD(parameters);
  const first = await record(device, () => optimizer.step());
  assert.equal(first.dispatches.length, 4);
  assert.equal(first.copiedBytes, 2 * 4 * 12 * 3e6);
  assert.equal((await record(device, () => optimizer.step())).copiedBytes, 0);
  parameters.forEach(dispose);
});

test("slabs are left out of memory(), and go with their model", async () => {
  await emptyCache();
  const [before, held] = [memory(), device.heldBytes];
  const model = convolutional(3, 64);
  const optimizer = new optim.SGD(model.parameters());
  backward(model, 64);
  const unpacked = memory();
  await record(device, () => optimizer.step());
  assert.deepEqual(memory(), unpacked);
  model.dispose();
  await record(device, emptyCache);
  assert.deepEqual([memory(), device.heldBytes], [before, held]);
});

test("values stay where they are if the GPU refuses their slab, and move if it does not", async () => {
  const kept = tensor([1, 2, 3]);
  await record(device, () => kept.exp());
  const [slab, range] = [new Slab([1000, 3]), kept.storage.range];
  device.capacity = device.heldBytes;
  await record(device, () => slab.openSafely([[kept.storage, slab.seats[1]]]));
  assert.deepEqual([slab.isOpen, kept.storage.range], [false, range]);
  device.capacity = Infinity;
  const { buffers } = await record(device, () => slab.openSafely([[kept.storage, slab.seats[1]]]));
  assert.deepEqual([...new Float32Array(buffers[0].bytes.buffer, 4096, 3)], [1, 2, 3]);
});

test("a slab's own kernels are given no operand that was steered into it", async () => {
  // The table of one gradient's chunks is as large as a gradient.
  const parameters = Array.from({ length: 4 }, () => nn.parameter(torch.ones([3])));
  const optimizer = new optim.SGD(parameters);
  const pass = (of: Tensor[]) => record(device, () => of.map((one) => one.sum().backward()));
  await pass(parameters);
  optimizer.step();
  optimizer.zeroGrad();
  await pass(parameters.slice(0, 1));
  const { kernels } = await record(device, () => totalNorm([parameters[0].grad as Tensor], 2));
  assert.ok(kernels.includes("squares"));
});

test("a kernel that reads one seat and writes another needs no shader of its own", async () => {
  const [a, b] = [torch.ones([100]), torch.ones([100])];
  await record(device, () => a.mul_(b));
  const slab = new Slab([100, 100]);
  slab.admit([a, b].map(({ storage }, i) => [storage, slab.seats[i]]));
  const { shaders, dispatches, copiedBytes } = await record(device, () => a.mul_(b));
  assert.deepEqual([shaders.length, dispatches.length, copiedBytes], [0, 1, 512]);
});

test("a tensor of another dtype is not steered into a gradient's seat", async () => {
  const parameters = [nn.parameter(torch.ones([640])), nn.parameter(torch.ones([640]))];
  const optimizer = new optim.SGD(parameters);
  await record(device, () => parameters.map((one) => one.sum().backward()));
  optimizer.step();
  optimizer.zeroGrad();
  nn.parameter(torch.ones([2]))
    .sum()
    .backward();
  const labels = Array.from({ length: 4 }, () => torch.ones([320], "int64"));
  await record(device, () => {});
  assert.ok(labels.every(({ storage }) => storage.hasBuffer && !storage.seat));
});
