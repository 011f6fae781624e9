"""Scopes, `keep_alive`, and the accounting of memory."""

import pytest
from harness import RemoteError

START = "import gc; gc.collect(); start = torch.memory()\nlive = lambda: torch.memory()['tensors'] - start['tensors']\n"


def test_a_tensor_released_by_its_scope_names_both_remedies(tab, backend):
    for use in ("t + 1", "t.shape", "print(t)", "torch.keep_alive(t)"):
        with pytest.raises(RemoteError) as raised:
            tab.run(f"with torch.scope():\n    t = torch.ones(3); t.shape\n{use}", backend)
        assert all(
            words in raised.value.message for words in ("released", "torch.keep_alive(t)", "s.keep(t)")
        )


def test_keep_hands_up_one_level_and_keep_alive_outlasts_all(tab, backend):
    source = """
with torch.scope():
    with torch.scope() as s:
        dropped, handed, kept = torch.ones(1), torch.ones(1), torch.ones(1)
        same = torch.keep_alive(kept) is kept and s.keep(handed) is handed
    counts = [live()]
counts.append(live())
value = kept.item()
del kept
same, value, counts + [live()]"""
    assert tab.run(START + source, backend) == (True, 1, [2, 1, 0])


def test_a_scope_releases_handles_and_not_a_storage_that_others_hold(tab, backend):
    source = """
with torch.scope() as s:
    base = torch.arange(6.0)
    view = s.keep(base[2:4])
    net = nn.Sequential(nn.Linear(2, 2), nn.BatchNorm1d(2))
    optimizer = torch.optim.Adam(net.parameters())
    net(torch.rand(3, 2)).square().sum().backward()
    gradient = net[0].weight.grad
    optimizer.step()
view.tolist(), gradient.shape, net[1].running_mean.shape, optimizer.state[net[0].weight]["exp_avg"].shape, net(torch.rand(3, 2)).shape"""
    assert tab.run(source, backend) == ([2, 3], (2, 2), (2,), (2, 2), (3, 2))


@pytest.mark.parametrize("bound", ["torch.scope", "contextlib.nullcontext"])
def test_memory_is_flat_over_201_steps(tab, backend, bound):
    source = f"""
import contextlib
net = nn.Sequential(nn.Linear(8, 16), nn.ReLU(), nn.Linear(16, 3))
optimizer, x, y = torch.optim.Adam(net.parameters()), torch.randn(10, 8), torch.arange(10) % 3
seen, losses = [], []
for step in range(201):
    with {bound}():
        loss = F.cross_entropy(net(x), y)
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        losses.append(loss.item())
    seen.append(torch.memory())
seen, losses"""
    seen, losses = tab.run(START + source, backend)
    assert all(memory == seen[0] for memory in seen) and losses[-1] < losses[0]


def test_memory_counts_a_storage_once_and_leaves_the_pool_out(tab):
    source = """
torch.empty_cache()
t = torch.ones(1000); views = t[1:], t.view(10, 100)
held = live(), torch.memory()["bytes"] - start["bytes"], torch.pooled()
del t, views
freed = torch.memory() == start, torch.pooled()
torch.empty_cache()
held, freed, torch.pooled()"""
    empty = {"count": 0, "bytes": 0}
    assert tab.run(START + source, "webgpu") == ((1, 4000, empty), (True, {"count": 1, "bytes": 4096}), empty)


def test_the_pool_has_a_bound(tab):
    source = """
torch.empty_cache()
sizes = [int(3e6 * 1.13**i) for i in range(14)]
for size in sizes: torch.empty(size)[:1].fill_(1).item()
pooled = torch.pooled()["bytes"]
torch.empty_cache()
4 * sum(sizes), pooled"""
    released, pooled = tab.run(source, "webgpu")
    assert 0 < pooled <= 256 * 2**20 < released


def test_javascript_scopes(tab):
    outcome = tab.javascript("""
        const { scope, keepAlive, dispose, tensor, memory } = borch;
        const start = memory().tensors;
        let dropped, kept;
        await scope(async () => { dropped = tensor([1]); kept = keepAlive(tensor([2]).mul(3)); });
        const result = [memory().tensors - start, await kept.item()];
        try { dropped.add(1); } catch (error) { result.push(error.message); }
        dispose(kept);
        return [...result, memory().tensors - start];""")
    assert outcome[:2] == [1, 6] and "keepAlive" in outcome[2] and outcome[3] == 0
