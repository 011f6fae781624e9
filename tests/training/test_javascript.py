"""The JavaScript `nn` and `optim` are the same machinery as Python's, under other names."""

import pytest

JAVASCRIPT = """
const { nn, optim, torch, scope, memory } = borch;
torch.setBackend("webgpu");
const before = memory();
const run = await scope(async () => {
  borch.manualSeed(7);
  const model = new nn.Sequential(
    new nn.Conv2d(1, 3, 3, { padding: 1 }), new nn.BatchNorm2d(3), new nn.ReLU(), new nn.MaxPool2d(2),
    new nn.Flatten(), new nn.Dropout(0.25), new nn.Linear(27, 5), new nn.Tanh(), new nn.Linear(5, 4));
  const optimizer = new optim.%s(model.parameters(), %s);
  const [images, labels] = [torch.randn([5, 1, 6, 6]), borch.tensor([0, 3, 1, 2, 3], "int64")];
  const [losses, sizes] = [[], []];
  borch.startProfile();
  for (let step = 0; step < 4; step++) {
    await scope(async () => {
      optimizer.zeroGrad();
      const loss = torch.crossEntropy(model.call(images), labels);
      loss.backward();
      optimizer.step();
      losses.push(await loss.item());
    });
    sizes.push(memory().bytes);
  }
  const { kernels } = await borch.stopProfile();
  optimizer.dispose();
  model.dispose();
  return { losses, sizes, kernels: kernels.map(({ kernel }) => kernel) };
});
return { ...run, leaked: memory().tensors - before.tensors };
"""

PYTHON = """
from torch._core.forwarding import runtime
torch.manual_seed(7)
model = nn.Sequential(
    nn.Conv2d(1, 3, 3, padding=1), nn.BatchNorm2d(3), nn.ReLU(), nn.MaxPool2d(2),
    nn.Flatten(), nn.Dropout(0.25), nn.Linear(27, 5), nn.Tanh(), nn.Linear(5, 4))
# The JavaScript layer does not count its batches, which only momentum=None needs.
model[1].num_batches_tracked = None
optimizer = getattr(torch.optim, name)(model.parameters(), **options)
images, labels = torch.randn(5, 1, 6, 6), torch.tensor([0, 3, 1, 2, 3])
losses = []
runtime.start_profile()
for step in range(4):
    optimizer.zero_grad()
    loss = F.cross_entropy(model(images), labels)
    loss.backward()
    optimizer.step()
    losses.append(loss.item())
losses, [time['kernel'] for time in runtime.stop_profile()['kernels']]
"""


@pytest.mark.parametrize(
    ("name", "options"), [("SGD", {"lr": 0.1, "momentum": 0.9}), ("AdamW", {"lr": 0.05})]
)
def test_trains_as_python_does_in_flat_memory(tab, name, options):
    run = tab.javascript(JAVASCRIPT % (name, options))
    losses, kernels = tab.run(PYTHON, "webgpu", name=name, options=options)
    assert run["losses"] == losses and losses[-1] < losses[0]
    assert kernels and run["kernels"] == kernels
    assert len(set(run["sizes"])) == 1 and run["leaked"] == 0
