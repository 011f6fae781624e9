"""`FlopCounterMode` gives PyTorch's counts, by module and by op."""

import pytest
from harness import Case

SETUP = """
from torch import nn
import torch.nn.functional as F
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.utils.flop_counter import FlopCounterMode
def counted(work):
    # The third is a replay, and PyTorch's fused attention on a CPU counts as nothing.
    for _ in range(3):
        with FlopCounterMode(display=False) as counter, sdpa_kernel(SDPBackend.MATH):
            work().sum().backward()
    ops = {name: getattr(torch.ops.aten, name) for name in "mm addmm bmm baddbmm convolution convolution_backward".split()}
    return counter.get_total_flops(), [
        (module, {name: counts[op] for name, op in ops.items() if op in counts})
        for module, counts in sorted(counter.get_flop_counts().items())
    ]
"""
CASES = {
    "products": """[counted(work) for work in (
    lambda: x(2, 3) @ x(3, 4), lambda: x(5, 2, 3) @ x(3, 4, grad=False), lambda: x(5, 2, 3) @ x(5, 3, 4), lambda: x(2, 3) @ x(3),
    lambda: torch.addmm(x(4), x(2, 3), x(3, 4)), lambda: torch.baddbmm(x(4), x(5, 2, 3), x(5, 3, 4)),
    lambda: torch.einsum("bij,bjk->bik", x(5, 2, 3), x(5, 3, 4)), lambda: F.linear(x(2, 3), x(4, 3)))]""",
    "by-module": """net = nn.Sequential(nn.Conv2d(4, 6, 3, groups=2), nn.Sequential(nn.ConvTranspose2d(6, 2, 2, stride=2), nn.Linear(8, 3)))
counted(lambda: net(x(2, 4, 6, 6, grad=False))), counted(lambda: net(x(2, 4, 6, 6)) @ x(3, 2))""",
    "attention": """[counted(lambda: F.scaled_dot_product_attention(x(2, 2, 5, 8), x(2, 2, 7, 8, grad=g), x(2, 2, 7, 8))) for g in (True, False)]""",
    "on-meta": """with torch.device("meta"):
    layer, batch = nn.Linear(10**5, 10**5), torch.empty(10**4, 10**5)
counted(lambda: layer(batch))""",
}


@pytest.mark.parametrize("case", [Case(name, SETUP + source) for name, source in CASES.items()])
def test_matches_pytorch(case, tab):
    case.check(tab, "webgpu" if case.id == "attention" else "cpu")


def test_the_table(tab):
    source = """
net = nn.Sequential(nn.Linear(10, 20), nn.Sequential(nn.Linear(20, 30, bias=False)))
with FlopCounterMode():
    net(torch.ones(100, 10)) @ torch.ones(30, 5)"""
    assert tab.execute(SETUP + source, "cpu")["printed"].splitlines() == [
        "Module               FLOP    % Total",
        "---------------  --------  ---------",
        "Global           190.000K    100.00%",
        " - aten.addmm     40.000K     21.05%",
        " - aten.mm       150.000K     78.95%",
        " Sequential      160.000K     84.21%",
        "  - aten.addmm    40.000K     21.05%",
        "  - aten.mm      120.000K     63.16%",
        "  Sequential.0    40.000K     21.05%",
        "   - aten.addmm   40.000K     21.05%",
        "  Sequential.1   120.000K     63.16%",
        "   - aten.mm     120.000K     63.16%",
    ]
