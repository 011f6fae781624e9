"""`torch.masked` and `histogramdd`, on what `op_db` does not sample."""

import pytest
from harness import Case

MASKED = """
import torch.masked as M
a = torch.tensor([[1, torch.nan, 2, 5], [4, 3, torch.inf, -1], [7, 8, 9, 6]], requires_grad=True)
mask = torch.tensor([[1, 0, 1, 1], [1, 1, 0, 1], [0, 0, 0, 0]]).bool()
along = "sum prod cumsum cumprod amax amin argmax argmin mean median logsumexp var std softmax log_softmax softmin"
functions = [getattr(M, name) for name in along.split()]
"""

CASES = [
    Case(
        "what-is-masked-does-not-spread",
        MASKED + "[f(a, 1, mask=mask) for f in functions], M.normalize(a, 2, 1, mask=mask),"
        "[M.norm(a, p, 1, mask=mask) for p in (-torch.inf, -1, 0, 3, torch.inf)]",
    ),
    Case(
        "another-dtype", MASKED + "[f(a[2], 0, mask=mask[0].float(), dtype=torch.float64) for f in functions]"
    ),
    Case("masked-dim-twice", MASKED + "M.sum(a, (0, 0))", raises=True),
    Case("mask-of-higher-rank", MASKED + "M.sum(a[0], mask=mask)", raises=True),
    Case("masked-median-of-no-integers", MASKED + "M.median(mask.long(), 1, mask=mask)", raises=True),
    Case(
        "points-in-cells",
        """
        points, weight = x(5, 40, 3, grad=False), x(5, 40, grad=False).abs()
        edges = [torch.tensor([-1.0, 0, 2]), torch.tensor([-3.0, 3]), torch.linspace(-1, 1, 4)]
        (torch.histogramdd(points, 2), torch.histogramdd(points, [3, 1, 2], [-1, 1, 0, 2, -2, 0], weight),
         torch.histogramdd(points, edges, density=True), torch.histogramdd(points[:0], 2), torch.histogramdd(points[..., :0], 2))""",
    ),
    Case("bins-for-too-few-axes", "torch.histogramdd(torch.ones(3, 2), [2])", raises=True),
    Case("weights-of-another-dtype", "torch.histogramdd(x(3, 2), 2, weight=x(3).double())", raises=True),
    Case("permuted", "[torch.empty_permuted(size, (2, 0, 1)).stride() for size in ((2, 3, 4), (2, 0, 1))]"),
    Case("permuted-twice", "torch.empty_permuted((2, 3), (0, 0))", raises=True),
]


@pytest.mark.parametrize("case", CASES)
def test_agrees_with_torch(case, tab, backend):
    case.check(tab, backend)
