"""`no_grad`, `inference_mode` and `autocast`, and what autograd refuses."""

import pytest
from harness import Case

INFERRED = """
with torch.inference_mode():
    i, labels = torch.ones(2), torch.zeros(2).long()
    mask = labels == 0
w = x(2)
"""
SAVING = [
    "i * w",
    "nn.Linear(2, 2)(i)",
    "F.mse_loss(w, i[:])",
    "F.cross_entropy(w.expand(2, 2), labels)",
    "F.embedding(labels, w[None])",
    "w[labels]",
    "w.masked_fill(mask, 0)",
    "w * i.detach()",
]
WRITING = ["i.add_(1)", "i[0] = 2", "i.unsqueeze_(0)", "torch.add(i, i, out=i)", "i.view(2).zero_()"]

INFERENCE = [
    *(Case(f"saves:{line}", INFERRED + line, raises=7) for line in SAVING),
    *(Case(f"writes:{line}", INFERRED + line, raises=9) for line in WRITING),
    Case(
        "where-pytorch-saves-something-else",
        INFERRED
        + """torch.manual_seed(0)
with torch.inference_mode(): f, action = x(2, 3, 4, grad=False), torch.tensor(1)
linear, layer = nn.Linear(4, 2), nn.TransformerEncoderLayer(4, 2, 4, 0.0, batch_first=True)
(F.l1_loss(w, i), linear(f[:, 1:]), layer(f), w[action], nn.RMSNorm(4)(f), nn.Conv1d(3, 1, 2, padding="same")(f),
 w.index_add(0, torch.arange(2), i))""",
    ),
    Case("requires-grad", INFERRED + "i.requires_grad_()", raises=True),
    Case("version", INFERRED + "i._version", raises=True),
    Case(
        "custom-function",
        INFERRED
        + """class Keep(torch.autograd.Function):
    forward = staticmethod(lambda ctx, a, b: ctx.save_for_backward(b) or a + b)
Keep.apply(w, i)""",
        raises=7,
    ),
    Case(
        "allowed",
        INFERRED + "grads(i + w + i.clone() * w + (i * 2) * w, w), torch.cat([i, w]), i.data.add_(1)",
    ),
    Case(
        "which-are",
        INFERRED
        + """with torch.inference_mode():
    inside = [w * 2, w.view(2), w.detach(), i.add_(1)]
    with torch.enable_grad():
        unrecorded = w * 2
    with torch.inference_mode(False):
        recorded = w * 2
[t.is_inference() for t in (i, i[0], i.detach(), i * 2, i.clone(), *inside, recorded)], unrecorded, recorded""",
    ),
]

GENERATORS = [
    Case(
        f"{mode}-passes-everything-on",
        f"""
        log = []
        @torch.{mode}()
        def steps():
            try:
                log.append((yield torch.is_grad_enabled()))
                yield 0
            except ValueError:
                yield torch.is_grad_enabled()
            finally:
                log.append(torch.is_grad_enabled())
            return "done"
        a, b = steps(), steps()
        log += [next(a), next(b), torch.is_grad_enabled(), a.send("sent"), a.throw(ValueError())]
        b.close()
        try: next(a)
        except StopIteration as stop: log.append(stop.value)
        c = steps()
        next(c)
        try: c.throw(KeyError())
        except KeyError: log.append(torch.is_grad_enabled())
        log""",
    )
    for mode in ("no_grad", "inference_mode")
]

SWAPS = [
    Case(
        f"data-replaced:{line}",
        f"""
        w, a = nn.Parameter(x(3, 3)), x(3, 3)
        y = {line}
        w.data = w.data.clamp(-0.3, 0.3)
        grads(y, w, a)""",
    )
    for line in [
        "w * a",
        "a @ w",
        "a / w",
        "w ** 2 + a",
        "F.linear(a, w)",
        "F.linear(w, a)",
        "F.linear(w[None], a)",
        "a.expand(2, 3, 3) @ w",
        "a * w.t()",
        "w.exp() * a",
        "F.conv2d(a[None, None], w[None, None])",
        "F.conv1d(a[None], w[..., None])",
        "F.layer_norm(a, (3, 3), w)",
        "F.mse_loss(a, w)",
        "torch.addmm(a, a, w)",
    ]
] + [
    Case(
        "data-replaced-on-a-tensor-that-is-gone",
        "a = x(3)\nb = a * 2\ny = b * a\nb.data = torch.ones(3)\ndel b\ngrads(y, a)",
    ),
    Case(
        "data-replaced-in-a-frozen-batch-norm",
        "m, a = nn.BatchNorm1d(2).eval(), x(3, 2, 2)\ny = m(a)\nm.weight.data = torch.full((2,), 3.0)\ngrads(y, a, m.weight, m.bias)",
    ),
    Case(
        "converted-before-the-backward-pass",
        "w = nn.Parameter(x(2))\ny = (w * 3).sum()\nw.data = w.data.double()\nw.data = w.data.float()\ny.backward()\nw.grad",
    ),
    Case(
        "data-replaced-in-a-convolution",
        "m, a = nn.Conv1d(2, 2, 1), x(1, 2, 3)\ny = m(a)\nm.weight.data = torch.ones(2, 2, 1)\ngrads(y, a)[1]",
    ),
    Case(
        "reshaped-in-place",
        "a = x(2, 2)\nb = torch.ones(2, 2)\ny = a * b\nb.t_()\ny.sum().backward()",
        raises=8,
    ),
]

SPLITS = [
    *(
        Case(f"writes-to-{call}", f"w = x(4) * 1\nw.{call}[0].add_(1)", raises=10)
        for call in ("split(2)", "chunk(2)", "unbind()")
    ),
    Case("base-written-after-split", "w = x(4) * 1\nparts = w.split(2)\nw.add_(1)\nparts[0] * 2", raises=10),
    Case(
        "unrecorded-writes-are-fine",
        "w = x(4)\nwith torch.no_grad():\n    for part in w.chunk(2): part.mul_(2)\nt = torch.ones(4)\nt.split(2)[0].add_(1)\nw, t",
    ),
]

AUTOCAST = [
    Case(
        f"autocast-{dtype}",
        f"""
        torch.manual_seed(0)
        a, image = x(2, 3, 4), x(2, 3, 4, 4)
        linear = nn.Linear(4, 4)
        with torch.autocast("cpu", dtype=torch.{dtype}):
            low, maps = linear(a), nn.Conv2d(3, 3, 1)(image)
            results = [
                low, maps, a @ a.mT, a + low, low.softmax(-1), low.sum(), torch.cat([a, low]), torch.stack([low, a]),
                a.double() @ a.double().mT, nn.LayerNorm(4)(low), nn.BatchNorm2d(3)(maps), nn.GroupNorm(1, 3)(maps),
                F.cross_entropy(low[0], torch.zeros(3).long()), F.mse_loss(low, a), F.pad(low, (1, 1), "reflect"),
                torch.einsum("abc,abc->ab", a, low), torch.einsum("abc,abc->abc", a, a), torch.fft.rfft(low),
                F.scaled_dot_product_attention(a, low, low), *nn.MultiheadAttention(4, 2)(a, a, low),
                nn.TransformerEncoderLayer(4, 2, 8)(a), nn.GRU(4, 4)(a)[0], nn.GRU(4, 4)(low)[0], nn.RNN(4, 4)(a)[0],
                nn.LSTMCell(4, 4)(a[0])[0], nn.PReLU()(low), F.max_pool2d(maps, 2), nn.RMSNorm(4)(a),
            ]
            with torch.autocast("cpu", enabled=False):
                results.append(linear(a))
            state = torch.is_autocast_enabled("cpu"), torch.get_autocast_dtype("cpu")
        low.float().sum().backward()
        [t.dtype for t in results], state, low, linear.weight.grad.to(torch.{dtype}), linear.weight.grad.dtype, linear(a)""",
    )
    for dtype in ("bfloat16", "float16")
] + [
    Case(
        "autocast-for-an-absent-device",
        'with torch.autocast("cuda"), torch.cuda.amp.autocast(): y = x(2, 2) @ x(2, 2)\ny, torch.is_autocast_enabled()',
    ),
    Case(
        "custom-fwd",
        """
        seen = []
        class Product(torch.autograd.Function):
            @staticmethod
            @torch.amp.custom_fwd(device_type="cpu", cast_inputs=torch.float32)
            def forward(ctx, a):
                return a @ a
            @staticmethod
            @torch.amp.custom_bwd(device_type="cpu")
            def backward(ctx, g):
                seen.append(torch.is_autocast_enabled("cpu"))
                return g
        with torch.autocast("cpu"):
            y = Product.apply(x(2, 2).bfloat16())
            y.sum().backward()
        y, seen""",
    ),
    Case(
        "custom-fwd-looks-into-any-dict-and-leaves-a-size",
        """
        class Extras(dict): pass
        class Shown(torch.autograd.Function):
            @staticmethod
            @torch.amp.custom_fwd(device_type="cpu", cast_inputs=torch.float32)
            def forward(ctx, size, extras):
                print(size)
                return extras["a"]
        with torch.autocast("cpu"):
            y = Shown.apply(torch.Size([2]), Extras(a=x(2, grad=False).bfloat16()))
        y""",
    ),
]


@pytest.mark.parametrize("case", INFERENCE + GENERATORS + SPLITS)
def test_matches_pytorch(case, tab):
    case.check(tab, "cpu")


@pytest.mark.parametrize("case", SWAPS + AUTOCAST)
def test_matches_pytorch_on_each_back_end(case, tab, backend):
    case.check(tab, backend)


TASKS = """
import asyncio
from pyodide.ffi import run_sync
w = torch.ones(3, 3, requires_grad=True)
def modes():
    return torch.is_grad_enabled(), torch.is_inference_mode_enabled(), torch.is_autocast_enabled("cpu")
async def reading(block):
    with block:
        before = modes()
        return [(w @ w).sum().item() and modes() == before for _ in range(3)]
async def watching():
    return [await asyncio.sleep(0) or modes() for _ in range(20)]
async def training():
    a = torch.ones(3, requires_grad=True)
    a.register_hook(lambda g: [g.sum().item() for _ in range(3)] and None)
    (a * 2).sum().backward()
    return [modes()[0]]
async def main():
    blocks = torch.no_grad(), torch.inference_mode(), torch.autocast("cpu")
    return await asyncio.gather(*map(reading, blocks), training(), watching())
"""


def test_a_task_that_waits_for_the_gpu_keeps_its_modes_to_itself(tab):
    (*kept, seen), after = tab.run(TASKS + "run_sync(main()), modes()", "webgpu")
    assert all(all(one) for one in kept)
    assert {*seen, after} == {(True, False, False)}


def test_tasks_inherit_the_mode_around_their_loop(tab):
    source = (
        TASKS
        + "with torch.no_grad(): seen = run_sync(asyncio.gather(reading(torch.enable_grad()), watching()))\nseen"
    )
    kept, seen = tab.run(source, "webgpu")
    assert all(kept)
    assert set(seen) == {(False, False, False)}
