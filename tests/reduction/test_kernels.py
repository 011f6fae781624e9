"""Scans, sorts and reductions at the lengths where their kernels take more than one pass."""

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


SHARED_ROWS = [
    Case(
        "along-rows", "a = x(5, 301); grads(a.var(1) + a.logsumexp(1) + a.norm(dim=1) + a.min(1).values, a)"
    ),
    Case(
        "across-rows",
        "a = x(67, 19); grads(a.std(0) + a.median(0).values + (1 + a / 9).prod(0), a), a.argmax(0)",
    ),
    Case(
        "one-long-row",
        "a = x(70001, grad=False); a.var(), a.argmin(), (a > -4).all(), (a * 2**40).long().sum()",
    ),
]


@pytest.mark.parametrize("case", SHARED_ROWS)
def test_threads_that_share_a_row(case, hardware_tab):
    case.check(hardware_tab, "webgpu")


def test_sampling_neither_waits_nor_compiles_nor_leaks(tab):
    source = """
        from torch._core.forwarding import runtime
        def step(length):
            logits = torch.arange(float(length)).sin()
            cut = logits.masked_fill(logits < logits.topk(40).values[-1], -torch.inf)
            ordered = cut.softmax(0).sort(descending=True).values
            torch.searchsorted(ordered.cumsum(0), 0.9), ordered.argmax(), ordered.median(), ordered.quantile(0.3)
            return [runtime.statistics()[name] for name in ("reads", "pipelines")]
        [(step(length), torch.memory()["tensors"]) for length in (601, 777)]
    """
    first, second = tab.run(source, "webgpu")
    assert second == first
