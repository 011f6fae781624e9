import pytest
from harness import Case

START = """
p, q = nn.Parameter(x(3)), nn.Parameter(x(2, dtype=torch.float64))
first, second = torch.optim.Adam([p], 0.1), torch.optim.SGD([q], 0.1)
scaler = torch.amp.GradScaler("cpu", 100.0, growth_interval=2)
def backward(factor=1.0):
    first.zero_grad(); second.zero_grad()
    scaler.scale((p * p).sum() * factor + q.sum()).backward()
"""
MISTAKES = {
    "update-with-no-step": "scaler.update()",
    "unscaled-twice": "scaler.unscale_(first); scaler.unscale_(first)",
    "unscaled-after-the-step": "scaler.step(first); scaler.unscale_(first)",
    "stepped-twice": "scaler.step(first); scaler.step(first)",
    "closure": "scaler.step(first, closure=print)",
    "no-gradients": "first.zero_grad(); scaler.step(first)",
    "never-scaled": "torch.amp.GradScaler('cpu').step(first)",
    "empty-state": "scaler.load_state_dict({})",
    "half-gradients": "h = nn.Parameter(p.half()); h.sum().backward(); scaler.step(torch.optim.SGD([h], 1))",
    "shrinking-growth": "torch.amp.GradScaler('cpu', growth_factor=1)",
}
CASES = [
    Case(
        "skips-backs-off-and-grows",
        START
        + """
seen = []
for factor in (1, math.inf, 1, 1, math.nan, 1e38, 1, 1, 1):
    backward(factor)
    scaler.unscale_(first)
    nn.utils.clip_grad_norm_([p], 1.0)
    scaler.step(first); scaler.step(second); scaler.update()
    seen.append((p.detach().clone(), q.detach().clone(), scaler.state_dict()))
seen, first.state_dict()["state"]""",
    ),
    Case(
        "state",
        START
        + """
backward(); scaler.step(first); scaler.update()
other, twin = torch.amp.GradScaler("cpu"), copy.deepcopy(scaler)
other.load_state_dict(scaler.state_dict())
scaler.update(3e38); scaler.set_growth_interval(2)
backward(0); scaler.step(first); scaler.update()
other.state_dict(), twin.state_dict(), scaler.state_dict(), other.scale((p, [p.half().sum()]))""",
    ),
    Case(
        "disabled",
        START
        + """
scalers = torch.amp.GradScaler(), torch.cuda.amp.GradScaler(8.0), torch.amp.GradScaler("cpu", enabled=False)
[(one.is_enabled(), one.scale(p) is p, one.get_scale(), one.state_dict(), one.update()) for one in scalers]""",
    ),
    Case(
        "sparse-gradients",
        START
        + """
table = nn.Embedding.from_pretrained(torch.ones(3, 2), freeze=False, sparse=True)
scaler.scale(table(torch.tensor([1, 1])).sum()).backward()
scaler.step(torch.optim.SGD(table.parameters(), 0.1))
table.weight""",
    ),
    *(Case(name, f"{START}backward()\n{source}", raises=True) for name, source in MISTAKES.items()),
]


@pytest.mark.parametrize("case", CASES)
def test_agrees_with_torch(case, tab, backend):
    case.check(tab, backend)
