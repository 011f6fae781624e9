"""Reading or updating a few elements of a large tensor: the result is PyTorch's, and the cost is theirs."""

import pytest
from harness import Case

# `t` is the table, `i` names three of its rows and one of them twice, and `v` has a row for each.
SETUP = (
    "T = torch.tensor; i, once = T([7, 2, 7]), T([7, 2, 5]); each, flat = i[:, None].expand(3, 4), i * 3\n"
)
REDUCTIONS = [(name, own) for name in ("prod", "mean", "amax", "amin") for own in (True, False)]
UPDATES = [
    "t.index_add_(0, i, v, alpha=2)",
    "t.index_copy_(0, once, v)",
    "t.index_fill_(0, -i, 3)",
    "t.index_fill_(0, i, v[0, 0])",
    "t.index_put_((i,), v, accumulate=True)",
    "t.put_(flat, v[:, 0], accumulate=True)",
    "t.put_(once * 5, v[:, 0])",
    "t.scatter_(0, once[None], 1.0)",
    "t.scatter_(0, once[:, None].expand(3, 4), v)",
    "t.scatter_(0, each[:0], v[:0])",
    "t.scatter_add_(0, each, v)",
    "t.scatter_reduce_(0, each, v, 'sum', include_self=False)",
    *(f"t.scatter_reduce_(0, each, v, {name!r}, include_self={own})" for name, own in REDUCTIONS[::3]),
    *(f"t.index_reduce_(0, i, v, {name!r}, include_self={own})" for name, own in REDUCTIONS),
    "t[once] = v",
    "t[once, 1:3] += v[:, :2]",
    "t.fill_diagonal_(2)",
]
READS = [
    "t.index_select(0, i)",
    "t.gather(0, each)",
    "t.take(flat)",
    "t[i]",
    "t[i, 1:]",
    "F.embedding(i, t, max_norm=1)",
]
TABLES = {"rows": "{}(ROWS, 4)", "transposed": "{}(4, ROWS).t()", "strided": "{}(ROWS, 9)[:, 1::2]"}


@pytest.mark.parametrize("layout", TABLES)
def test_values_versions_and_gradients(tab, backend, layout):
    make = TABLES[layout].replace("ROWS", "200").format("fresh")
    source = f"""{SETUP}found = {{}}
def fresh(*shape):
    global leaf, whole
    leaf = x(*shape, grad=recorded)
    whole = leaf * 1
    return whole if {layout == "rows"} else whole[:]
for line in {UPDATES}:
    for recorded in (False, True):
        t, v = {make}, x(3, 4, grad=recorded)
        exec(line)
        found[line, recorded] = grads(whole, leaf, v) if recorded else (whole, "+=" in line or whole._version)
found"""
    Case(layout, source).check(tab, backend)


@pytest.mark.parametrize("layout", TABLES)
def test_nothing_as_large_as_the_table_is_made(tab, backend, layout):
    grown = tab.run(
        f"""from torch._core.forwarding import runtime
{SETUP}t, v, grown = {TABLES[layout].replace("ROWS", "50_000").format("torch.ones")}, torch.ones(3, 4), {{}}
mask = torch.zeros(50_000, 1, dtype=torch.bool); mask[3] = True
for line in {[*UPDATES, *READS, "t.masked_scatter_(mask, v)"]}:
    # Never written, this takes no memory, and raises the count of live bytes to its peak so far.
    ballast = torch.empty(int(runtime.statistics()["peak_bytes"] - torch.memory()["bytes"]) // 8 + 1, dtype=torch.float64)
    before = runtime.statistics()["peak_bytes"]
    exec(line)
    grown[line] = runtime.statistics()["peak_bytes"] - before
    del ballast
grown""",
        backend,
    )
    assert min(grown[line] for line in READS) > 0
    assert {line: size for line, size in grown.items() if size > 2000} == {}


@pytest.mark.parametrize("backend", ["auto", "webgpu"])
@pytest.mark.parametrize(
    "table", ["torch.from_numpy(np.ones((50_000, 4), 'float32'))", "torch.ones(50_000, 4)"]
)
def test_a_table_is_not_sent_to_the_gpu_for_each_use(tab, backend, table):
    tab.javascript(
        """globalThis.sent = { bytes: 0, write: GPUQueue.prototype.writeBuffer };
        GPUQueue.prototype.writeBuffer = function (...args) {
          sent.bytes += args[4] ?? 0;
          return sent.write.apply(this, args);
        };"""
    )
    try:
        total = tab.run(
            f"""t, rows = {table}, torch.arange(70_000) % 9
for step in range(8):
    t.sum().item() if step == 0 else t[0].tolist()
    t.index_add_(0, torch.tensor([1]), torch.ones(1, 4))
    picked = t[rows[:2]]
picked.sum().item()""",
            backend,
        )
    finally:
        sent = tab.javascript("GPUQueue.prototype.writeBuffer = sent.write; return sent.bytes")
    assert total == 40 and sent < 3 * 800_000


@pytest.mark.parametrize(
    "line", [line for line in UPDATES if "diagonal" not in line and ":0]" not in line][::2]
)
def test_a_bad_index_writes_nothing(tab, backend, line):
    source = f"""{SETUP}t, v = x(200, 4, grad=False), x(3, 4, grad=False)
i, once, each, flat = (index + 900 for index in (i, once, each, flat))
refused = False
try:
    {line}; t.sum().item()
except (IndexError, RuntimeError):
    refused = True
refused, t"""
    Case(line, source).check(tab, backend)


CASES = [
    *(
        Case(line, f"{SETUP}t = x(9, 4, grad=False); {line}", raises=6)
        for line in [
            "t.index_add_(0, torch.arange(9), t)",
            "t.index_copy_(0, once, t[:3])",
            "t.scatter_(0, each, t)",
            "i.scatter_(0, i, 1)",
            "t[:1].expand(9, 4).index_add_(0, i, torch.ones(3, 4))",
            "t.requires_grad_().index_add_(0, i, torch.ones(3, 4))",
            "t.requires_grad_().scatter_reduce_(0, each, torch.ones(3, 4), 'amax')",
            "y = t.requires_grad_().exp(); y.index_fill_(0, i, 0); y.sum().backward()",
            "t.half().index_fill_(0, i, 1e9)",
        ]
    ),
    Case("fills-with-its-own-element", f"{SETUP}t = x(9, 4, grad=False); t.index_fill_(0, i, t[7, 1])"),
    Case("scatters-itself-by-a-mask", "t = torch.arange(9.0); t.masked_scatter_(t > 5, t)"),
    Case("a-scalar-table", "t = x() * 1; t.index_add_(0, torch.tensor([0, 0])[:1], x()), t.grad_fn.name()"),
    Case("reaches-numpy", f"{SETUP}a = np.zeros((9, 4)); torch.from_numpy(a).index_fill_(0, i, 1); a"),
    Case(
        "other-dtypes",
        f"""{SETUP}[torch.ones(500, 4, dtype=dtype).scatter_reduce_(0, each, each.to(dtype), name)[:9]
        for dtype in (torch.uint8, torch.int64, torch.float16, torch.float64) for name in ("sum", "mean", "amax")]""",
    ),
    Case(
        "names-its-node",
        f"""{SETUP}v = x(3, 4)
[t.grad_fn.name() for t in (torch.zeros(9, 4).index_add_(0, i, v), torch.zeros(9, 4).scatter_reduce_(0, each, v, "amax"))]""",
    ),
]


@pytest.mark.parametrize("case", CASES)
def test_case(tab, backend, case):
    case.check(tab, backend)


def test_long_lists(tab):
    source = """n = 130_000; t = x(3); places = list(range(n))
joined = torch.cat([t] * n).view(n, 3)[places] + torch.stack([t.detach()] * n)
joined[-2:], torch.autograd.grad(joined.sum(), t)"""
    Case("long-lists", source).check(tab, "cpu")


@pytest.mark.parametrize("name", ["scatter_reduce", "index_reduce"])
def test_an_old_value_that_is_left_out_still_counts_in_a_tie(name, tab, backend):
    source = f"""
        old, new = torch.tensor([1.0, 0, 5], requires_grad=True), torch.tensor([1.0, 1, 0.5, 3], requires_grad=True)
        grads(old.{name}(0, torch.tensor([0, 0, 0, 1]), new, "amax", include_self=False), old, new)"""
    Case(name, source).check(tab, backend)
