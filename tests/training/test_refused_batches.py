"""A batch with a bad label or index changes nothing, though the GPU reports it late."""

import textwrap

import pytest
from harness import Case

LOOP = """
torch.manual_seed(0)
model = nn.Sequential(nn.Embedding(6, 4), nn.BatchNorm1d(4, affine=False), nn.Linear(4, 3))
optimizer = torch.optim.Adam(model.parameters(), 0.1)
scheduler = torch.optim.lr_scheduler.StepLR(optimizer, 1, 0.5)
good, labels = [0, 1, 5], [0, 2, 1]
refused = []
for number, batch in enumerate([(good, labels), (good, [0, 3, 1]), (good, labels), ([0, 6, 1], labels), (good, labels)]):
    tokens, target = (torch.tensor(one){placed} for one in batch)
    try:
        loss = F.cross_entropy(model(tokens), target)
{step}
    except IndexError:
        refused.append(number)
refused, dict(model.state_dict()), optimizer.state_dict()["state"], [p.grad for p in model.parameters()], scheduler.last_epoch
"""

STEPS = {
    "adam": "optimizer.zero_grad()\nloss.backward()\noptimizer.step()\nscheduler.step()",
    "zeroed-afterwards": "loss.backward()\noptimizer.step()\noptimizer.zero_grad()",
    "accumulating": "loss.backward()",
    "by-hand": "for p, g in zip(model.parameters(), torch.autograd.grad(loss, list(model.parameters()))): p.data -= g",
    "in-a-hook": """
        hook = model[2].bias.register_post_accumulate_grad_hook(lambda p: p.data.sub_(p.grad) is None or None)
        with hook: loss.backward()
        optimizer.zero_grad()""",
}


@pytest.mark.parametrize("placed", ["", " + 0"], ids=["from-the-cpu", "made-on-the-gpu"])
@pytest.mark.parametrize("name", STEPS)
def test_training_goes_on_as_in_pytorch(name, placed, tab):
    step = textwrap.indent(textwrap.dedent(STEPS[name]), " " * 8)
    Case(name, LOOP.format(placed=placed, step=step)).check(tab, "webgpu")


def test_labels_from_the_cpu_cost_no_wait(tab):
    source = """
        from torch._core.forwarding import runtime
        model = nn.Sequential(nn.Embedding(6, 4), nn.BatchNorm1d(4), nn.Linear(4, 3))
        optimizer = torch.optim.Adam(model.parameters())
        before = runtime.statistics()["reads"]
        F.cross_entropy(model(torch.tensor([0, 5])), torch.tensor([0, 2])).backward()
        optimizer.step()
        runtime.statistics()["reads"] - before"""
    assert tab.run(source, "webgpu") == 0


@pytest.mark.parametrize("wait", ["run_sync(other)", "run_sync(asyncio.sleep(0))"], ids=["done", "under-way"])
def test_a_batch_stays_refused_when_another_read_gets_its_error(wait, tab):
    source = f"""
        import asyncio, contextlib
        from pyodide.ffi import run_sync
        w = torch.ones(2, 3, requires_grad=True)
        sound = F.cross_entropy(w, torch.tensor([0, 1]) + 0)
        loss = F.cross_entropy(w, torch.tensor([0, 3]) + 0)
        async def read():
            with contextlib.suppress(IndexError):
                (w * 2).sum().item()
        other = asyncio.ensure_future(read())
        {wait}
        try: loss.backward()
        except IndexError as error: message = str(error)
        untouched = w.grad is None
        run_sync(other)
        sound.backward()
        message, untouched"""
    assert tab.run(source, "webgpu") == ("Target 3 is out of bounds.", True)
