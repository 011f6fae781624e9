"""The CPU's SIMD kernels, which small tensors never reach."""

import pytest
import torch
from harness import Case

DRAW = """
torch.manual_seed(0)
def draw(*shape, **options): return torch.rand(*shape, **options) * 4 - 2
def with_gradients(function, *inputs):
    inputs = [each.requires_grad_() for each in inputs]
    result = function(*inputs)
    return result, torch.autograd.grad(result, inputs, draw(*result.shape).to(result.dtype) / 8)
x, y = draw(7, 33, 37), draw(7, 33, 37)
"""
FORMULAS = {
    "broadcast": "x * y[0] + y[:, :1] - y[..., :1] / 3",
    "strided": "x.transpose(0, 2) + y.permute(2, 1, 0).contiguous(), x[..., ::2].clone(), x.flip(1, 2)",
    "strided-output": "x[:, :, 1::3] = y[:, :, 2::3]; x.mT.mul_(y[0].T); x",
    "masks": "m = x > y; m, (x.mT < 0).contiguous(), x.masked_fill(m, -math.inf), torch.where(m[..., :1], x, 2.0), x * m.flip(2)",
    "bytes": "b = (x * 50 + 100).byte(); b / 255, b.mT.contiguous() * y.mT, b[..., ::2].float()",
    "rounding": "z = (x * 4).round() / 2; z.round(), z.floor(), z.ceil(), z.trunc(), z.sign(), z.abs().sqrt()",
    "sums": "[x.sum(dims) for dims in (0, 1, 2, (0, 1), (0, 2), (1, 2), (0, 1, 2))], x.mT.mean(1), x[..., ::2].sum(0)",
    "long-sum": "torch.full((300_001,), 0.1).sum(), torch.full((50_001, 5), 0.1).mean(0)",
    "extremes": "x[1, 2, 3] = x[2, 4, 36] = math.nan; [(x.amax(dim), x.amin(dim)) for dim in (0, 1, 2)], x.maximum(y), x.relu()",
    "softmax": "x[..., 5] = -math.inf; with_gradients(lambda x: x.softmax(2), x), y.log_softmax(1), y.logsumexp(0)",
    "layer-norm": "with_gradients(lambda x, w, b: F.layer_norm(x, (37,), w, b), x, draw(37), draw(37))",
    "batch-norm": "m, v = draw(33), torch.ones(33); with_gradients(lambda x, w: F.batch_norm(x, m, v, w, None, True), x, draw(33)), m, v",
    "activations": "[with_gradients(f, x) for f in (F.gelu, F.silu, F.softplus, F.elu, torch.tanh, torch.sigmoid)]",
    "integers": "n = (x * 1e9).long() * 77; y * n, y * n.mT.contiguous().mT, y + (x * 1e9).int(), y * (x * 9).int()[..., :1]",
    "labels": "t = torch.randint(-1, 33, (7, 37)); [with_gradients(lambda x: F.cross_entropy(x, t, None, None, -1, None, 'none', s), z) for s in (0, 0.1) for z in (x, y.mT.contiguous().mT)]",
    "numpy-memory": "a = x.numpy(); torch.from_numpy(a)[:, 1::2].add_(y[:, 1::2]); a, torch.from_numpy(a[2:]).sum(1)",
    "adam": "x.grad = y; step = torch.optim.AdamW([x], 0.1); step.step(); step.step(); x",
}
CONTRACTIONS = {
    "edges": "[draw(m, k) @ draw(k, n) / 8 for m in (1, 3, 37) for n in (1, 5, 43) for k in (7, 1030)]",
    "vectors": "w = draw(70, 130); F.linear(draw(130), w, draw(70)), draw(70) @ w, w.T @ draw(70), w.double() @ w[0].double(), x.view(-1) @ y.view(-1)",
    "blocks": "F.linear(draw(70, 300) / 8, draw(530, 300), draw(530)), draw(300, 70).T / 8 @ draw(300, 530)",
    "batches": "draw(2, 1, 9, 14) @ draw(3, 14, 11), torch.baddbmm(draw(40, 1), draw(3, 40, 50), draw(3, 50, 1))",
    "float64": "F.linear(*(draw(*shape, dtype=torch.float64) for shape in ((35, 261), (19, 261), (19,))))",
    "padded": "with_gradients(lambda *all: F.conv2d(*all, padding=1), draw(3, 5, 9, 11), draw(6, 5, 3, 3), draw(6))",
    "strided": "with_gradients(lambda *all: F.conv2d(*all, None, (2, 3), (3, 0), (2, 1), 2), draw(2, 4, 12, 16), draw(6, 2, 3, 2))",
    "depthwise": "with_gradients(lambda *all: F.conv1d(*all, padding=2, groups=5), draw(2, 5, 23), draw(5, 1, 5))",
    "transposed": "with_gradients(lambda *all: F.conv_transpose3d(*all, 2, 1, 1), draw(2, 3, 3, 4, 5), draw(3, 2, 3, 3, 3), draw(2))",
    "several-chunks": "with_gradients(lambda *all: F.conv2d(*all, None, 16, 1), draw(5, 1, 600, 600), draw(2, 1, 3, 3))",
}
SPECIAL = [0.0, -0.0, 1.0, -1.0, 1e-40, 1e-20, -1e-20, 88.7, 88.8, -87.0, -103.0, -105.0, 3e38, -3e38]


def runs(tab):
    return tab.javascript("return borch.simdRuns.formulas")


@pytest.mark.parametrize("name", FORMULAS)
def test_formulas(tab, name):
    start = runs(tab)
    tab.run(DRAW, "cpu")
    drawn = runs(tab)
    Case(name, DRAW + FORMULAS[name]).check(tab, "cpu")
    assert runs(tab) - drawn > drawn - start


def test_arrays_outside_the_heap_are_copied_in_and_out(tab):
    """Under `auto` no array lives there. The GPU takes neither float64 nor so few elements."""
    source = """
x, y = x[0, :, :35].repeat(2, 1), y[0, :, :35].repeat(2, 1)
x[:, 1:].mul_(y[:, 1:]), x.softmax(1), x.T @ y, F.conv1d(x.double(), y.double().view(-1)[:990].view(5, 66, 3), padding=1)"""
    before = runs(tab)
    Case("auto", DRAW + source).check(tab, "auto")
    assert runs(tab) > before


@pytest.mark.parametrize("name", CONTRACTIONS)
def test_products_and_convolutions(tab, name):
    Case(name, DRAW + CONTRACTIONS[name]).check(tab, "cpu")


@pytest.mark.parametrize("name", ["exp", "expm1", "log", "log1p", "tanh", "sigmoid", "erf", "erfc"])
def test_functions_are_right_to_the_last_few_bits(tab, name):
    small = torch.logspace(-30, 30, 4001)
    special = torch.tensor([*SPECIAL, torch.inf, -torch.inf, torch.nan])
    x = torch.cat([special, torch.linspace(-12, 12, 20_001), torch.linspace(-87, 88, 4001), small, -small])
    before = runs(tab)
    ours, exact = tab.run(f"x.{name}()", "cpu", x=x), getattr(x.double(), name)().float()
    assert runs(tab) > before
    torch.testing.assert_close(ours, exact, rtol=5e-7, atol=1e-38, equal_nan=True)
    assert torch.equal(ours[:2].signbit(), exact[:2].signbit())


def test_a_bad_label_among_many_is_named(tab):
    source = "t = torch.zeros(99, dtype=torch.long); t[77] = 50; F.cross_entropy(torch.ones(99, 50), t)"
    Case("label", source, raises=True).check(tab, "cpu")


def test_dropout_draws_the_mask_that_the_gpu_does(tab):
    source = "torch.manual_seed(0); F.dropout(torch.ones(257, 259).T, 0.3)"
    assert torch.equal(tab.run(source, "cpu"), tab.run(source, "webgpu"))


def test_reused_memory_shows_nothing_of_its_last_tensor(tab):
    source = """
        x = torch.ones(1, 1, 64, 64, requires_grad=True)
        dirty = [torch.full((4096,), math.nan) for _ in range(8)]
        del dirty
        F.max_pool2d(x, 2).sum().backward()
        x.grad.sum(), F.pad(x, (1, 1)).sum(), torch.zeros(4096).index_fill(0, torch.tensor([3]), 1).sum()
    """
    Case("reuse", source).check(tab, "cpu")
