"""Scans and sorts at the lengths where their kernels take more than one pass."""

import pytest
from harness import Case

TIES = "a = (x({shape}, grad=False) * 4).round()"

CASES = [
    Case("cumsum-of-three-levels", "(x(2, 9001, grad=False) * 9).long().cumsum(1)"),
    Case("cumsum-across-rows", "a = x(3, 131, 5); grads(a.cumsum(1), a)"),
    Case("cumprod-with-zeros", "a = x(4, 6); second_grads((a - a.detach() * (a.abs() < 0.5)).cumprod(1), a)"),
    Case("cummax-keeps-the-last-tie", TIES.format(shape="3, 301") + "; a.cummax(1), a.long().cummin(1)"),
    Case("logcumsumexp-does-not-overflow", "(x(2, 150, grad=False) * 80).logcumsumexp(1)"),
    Case(
        "sort-is-stable",
        TIES.format(shape="2, 4099") + "; a.sort(stable=True), a.long().sort(stable=True, descending=True)",
    ),
    Case("sort-across-rows", "a = x(3, 67, 5); grads(a.sort(1).values, a), a.transpose(0, 2).argsort(1)"),
    Case(
        "sort-puts-nan-last",
        "a = torch.tensor([2, torch.nan, -torch.inf, 0, -0.0, torch.inf, -torch.nan, -1, 0]) * 1;"
        "a.sort(stable=True), a.sort(stable=True, descending=True)",
    ),
    Case("sort-of-wide-integers", "torch.tensor([2**40 + 1, -(2**40), 2**40, 2**31, -1]).sort()"),
    Case(
        "topk-of-long-rows", "a = x(2, 5003); [a.topk(k, largest=k % 2 == 1) for k in (0, 1, 7, 8, 50, 700)]"
    ),
    Case("topk-across-rows", "a = x(3, 77, 2); grads(a.topk(9, 1).values, a)"),
    Case("topk-too-many", "x(3).topk(4)", raises=True),
    Case("prod-with-zeros", "a = x(8, 4); second_grads((a - a.detach() * (a.abs() < 0.5)).prod(1), a)"),
    Case("variance-far-from-zero", "a = x(70001, grad=False) + 100; a.var(), a.std(unbiased=False)"),
    Case(
        "extremes", "a = x(4, 7); grads(a.max() + a.min(1).values + a.norm(), a), a.argmin(), (a > 0).any(0)"
    ),
    Case(
        "equality", "a = x(5) * 2; a.equal(a + 0), a.equal(a[1:]), a.allclose(a + 1e-9), a.allclose(a + 1e-3)"
    ),
]


@pytest.mark.parametrize("case", CASES)
def test_agrees_with_torch(case, tab, backend):
    case.check(tab, backend)
