"""Arguments and results with more items than a JavaScript call can take, and loops over many rows."""

import pytest
from harness import Case

CASES = [
    Case(
        "as-an-index",
        "t, all = torch.arange(100_000), list(range(99_999, -1, -1))\nt[all[:-1]] += 1\nt[all], t[range(100_000)]",
    ),
    Case("of-tensors", "w = x(1)\ngrads(torch.stack([w, torch.ones(1)] * 50_000).sum(), w)"),
    Case("of-sizes", "len(torch.zeros(100_000).split([1] * 100_000))"),
    Case(
        "keep-each-type",
        "torch.ones(2000).split([1] * 2000)[0], torch.arange(2)[[True] * 2], torch.ones(3)[: 10**30]",
    ),
    Case(
        "rows-are-views-in-order",
        "t = torch.arange(600.0).view(300, 2)\nfor i, row in enumerate(t): row *= i\nt, [len(list(t[:n])) for n in (0, 64, 65, 128)]",
    ),
    Case(
        "rows-keep-the-mode-of-iter",
        "w = x(200)\nrows = iter(w)\nwith torch.no_grad(): rows = list(rows)\ngrads(rows[150], w)",
    ),
    Case("rows-have-gradients", "w = x(200, 2)\nrows = list(w)\nprint(rows[150])\ngrads(sum(rows[::3]), w)"),
]


@pytest.mark.parametrize("case", CASES)
def test_matches_pytorch(case, tab):
    case.check(tab, "cpu")


def test_the_first_row_does_not_make_all_the_others(tab):
    source = """
        t = torch.zeros(100_000, 2)
        before = len(torch.Tensor._everything())
        rows = iter(t)
        next(rows)
        len(torch.Tensor._everything()) - before"""
    assert tab.run(source) < 100
