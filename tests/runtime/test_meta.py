"""The meta device: tensors with no values, of which none may reach a real result."""

import io

import pytest
import torch
from harness import Case

SETUP = """
import copy, io, pickle, warnings
from torch import nn
import torch.nn.functional as F
m = torch.empty(2, 3, device="meta")
def seen(*tensors):
    return [(str(t.device), t.is_meta, t.is_cpu, tuple(t.shape), t.stride(), str(t.dtype), t.requires_grad) for t in tensors]
def net():
    return nn.Sequential(nn.Conv2d(3, 4, 3), nn.BatchNorm2d(4), nn.MaxPool2d(2), nn.Flatten(), nn.Dropout(), nn.Linear(36, 2))
"""


def case(name, source, raises=False):
    return Case(name, SETUP + source, raises)


CASES = [
    case(
        "making",
        """r = torch.ones(2, 3)
seen(m, m.T, r.to("meta"), r.T.to(m), r.type_as(m), r.to(dtype=torch.half, device="meta"), torch.zeros_like(m),
     torch.ones_like(m, device="cpu"), torch.rand_like(r, device="meta"), m.new_zeros(4), m.new_tensor([1, 2]), m.new(5),
     m.new_ones(2, device="cpu"), torch.tensor([1, 2], device="meta"), torch.arange(5, device=m.device), m.long(),
     m.view(torch.uint8), m * torch.tensor(2.0), m[torch.tensor([0, 0, 1])], m.copy_(r), torch.empty(2**20, 2**20, device="meta"))""",
    ),
    case(
        "the-default-device",
        """r = torch.ones(2)
def made():
    return seen(torch.zeros(2), torch.tensor([1.0]), torch.as_tensor(np.ones(2)), torch.linspace(0, 1, 3), r + r, r.new_ones(1),
                torch.zeros_like(r), torch.ones(1, device="cpu"), torch.from_numpy(np.ones(2)), torch.Tensor(2), nn.Parameter())
found = [made() for _ in range(3)]
with torch.device("meta"):
    found += [made() for _ in range(3)] + [str(torch.get_default_device())]
    with torch.device("cpu"):
        found.append(made())
    found.append(made())
torch.set_default_device("meta")
try: found.append(made())
finally: torch.set_default_device(None)
found, made()""",
    ),
    case(
        "printing",
        """print(m, m.half(), m.long()[0], m.sum(), nn.Parameter(m), nn.Parameter(m) * 2, m[:0], m.type(), m.data_ptr(), sep="\\n")""",
    ),
    case(
        "nothing-is-drawn",
        """torch.manual_seed(0)
with torch.device("meta"):
    model = net(), nn.Embedding(5, 4), nn.LSTM(3, 4), nn.TransformerEncoderLayer(8, 2, 16)
    for fill in nn.init.trunc_normal_, nn.init.orthogonal_, nn.init.xavier_normal_, nn.init.eye_:
        fill(m)
    torch.randperm(5), torch.randint(3, (4,)), F.dropout(m), m.bernoulli()
empty = nn.utils.skip_init(nn.Linear, 3, 4)
torch.rand(3), seen(empty.weight)""",
    ),
    case(
        "training",
        """with torch.device("meta"):
    model, found = net(), []
    for _ in range(3):
        loss = F.cross_entropy(model(torch.randn(5, 3, 8, 8)), torch.zeros(5, dtype=torch.long))
        loss.backward()
        found += seen(loss, *(p.grad for p in model.parameters()))
found""",
    ),
    case(
        "loading",
        """torch.manual_seed(0)
real, model, idle = net().eval(), net().to("meta").eval(), net().to("meta")
model.load_state_dict(real.state_dict(), assign=True)
with warnings.catch_warnings(record=True) as caught:
    warnings.simplefilter("always")
    idle.load_state_dict(real.state_dict())
before = seen(*idle.state_dict().values(), *idle.half().parameters())
model(x(1, 3, 8, 8)), str(caught[0].message)[:90], before, seen(*idle.to_empty(device="cpu").parameters())""",
    ),
    case(
        "copies-and-files",
        """file = io.BytesIO()
torch.save([m.T, nn.Parameter(m), torch.ones(4, 2)[1:]], file)
loaded = [t for place in (None, "meta") for t in torch.load(io.BytesIO(file.getvalue()), map_location=place)]
seen(*loaded, copy.deepcopy(m.T), pickle.loads(pickle.dumps(m)), *copy.deepcopy(net().to("meta")).parameters())""",
    ),
    case(
        "copies-are-apart",
        "a, b = copy.deepcopy([m, m.clone()])\nbefore = b._version\na.add_(1)\nb._version - before",
    ),
    case(
        "other-layers",
        """lazy, lstm = nn.LazyConv1d(4, 1, device="meta"), nn.LSTM(3, 4, device="meta")
seen(lazy(m), lazy.weight, lstm(m)[0], m.cfloat().conj()), f"{m.sum()}" """,
    ),
    case("item", "m.sum().item()", True),
    case("truth", "bool(m.sum())", True),
    case("tolist", "m.tolist()", True),
    case("numpy", "m.numpy()", True),
    case("cpu", "m.cpu()", True),
    case("to-cpu", "m.to('cpu')", True),
    case("copy-out", "torch.ones(2, 3).copy_(m)", True),
    case("assign-out", "torch.ones(2, 3)[0] = m[0]", True),
    case("module-to-cpu", "net().to('meta').to('cpu')", True),
    case("data", "torch.ones(2, 3).data = m", 10),
    case("gradient-out", "w = x(2)\nw.to('meta').sum().backward()", True),
    case("load-out", "net().load_state_dict(net().to('meta').state_dict())", True),
]


@pytest.mark.parametrize("case", CASES)
def test_matches_pytorch(case, tab):
    case.check(tab, "auto")


def test_no_meta_value_reaches_a_real_result(tab, backend):
    """PyTorch answers some of these with whatever its memory held. Each is first replayed on real values."""
    source = """
r, s, w = torch.ones(2, 3), torch.tensor(1.0), torch.ones((), requires_grad=True)
uses = [
    lambda m: r + m, lambda m: r.clone().add_(m), lambda m: s.clone().add_(m.sum()), lambda m: F.linear(r, m),
    lambda m: torch.cat([r, m]), lambda m: torch.add(m, m, out=r.clone()), lambda m: r.clone().fill_(m.sum()),
    lambda m: F.embedding(torch.tensor([0]), m), lambda m: r.clone().__setitem__(m[0, :1].long(), 0),
    lambda m: (w * m).sum().backward(), lambda m: torch.tensor([m[0, 0]]),
    lambda m: torch.equal(m, m), lambda m: torch.full((2,), m.sum()), lambda m: r.clone().set_(m),
]
def refuses(use):
    for _ in range(3): use(r)
    try: use(m)
    except RuntimeError as error: return "meta" in str(error)
[refuses(use) for use in uses]"""
    assert tab.run(SETUP + source, backend) == [True] * 14


def test_it_takes_no_memory_and_runs_no_kernel(tab):
    source = """
from torch._core.forwarding import runtime
def spent(): return torch.memory(), runtime.statistics()["dispatches"]
before = spent()
layer = nn.Linear(100_000, 100_000, device="meta")
layer(torch.randn(64, 100_000, device="meta")).relu().sum().backward()
before, spent()"""
    before, after = tab.run(SETUP + source, "webgpu")
    assert before == after


def test_a_waiting_task_keeps_its_default_device_to_itself(tab):
    source = """
import asyncio
from pyodide.ffi import run_sync
async def building():
    with torch.device("meta"):
        torch.ones(9, device="cpu").sum().item()
        return torch.ones(1).is_meta
async def watching():
    return torch.ones(1).is_meta
run_sync(asyncio.gather(building(), watching())), torch.ones(1).is_meta"""
    assert tab.run(source, "webgpu") == ([True, False], False)


def test_pytorch_loads_a_meta_tensor_saved_here(tab):
    data = tab.run(SETUP + "file = io.BytesIO()\ntorch.save(nn.Parameter(m.T), file)\nfile.getvalue()")
    loaded = torch.load(io.BytesIO(data))
    assert (loaded.is_meta, loaded.stride(), loaded.requires_grad) == (True, (1, 3), True)
