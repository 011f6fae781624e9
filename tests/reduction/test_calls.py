"""Spellings and mistakes that course code has, and `op_db` does not."""

import pytest
from harness import Case

CASES = [
    Case(
        "sum-to-no-size-promotes", "torch.tensor(True).sum_to_size(()), torch.tensor([True]).sum_to_size(1)"
    ),
    Case(
        "max-overloads",
        "a = x(3, 4); torch.max(a), torch.max(a, a[0]), a.max(axis=1, keepdims=True), a.min(torch.tensor(0.0))",
    ),
    Case(
        "max-prints-its-names", "print(torch.arange(6.0).view(2, 3).max(1), torch.tensor([3, 1, 2]).topk(2))"
    ),
    Case(
        "results-keep-their-class",
        "import pickle; a, types = torch.eye(2), torch.return_types; top = a.max(1)\n"
        "print(copy.deepcopy(top), pickle.loads(pickle.dumps(a.sort())), types.topk(top), torch.vmap(lambda row: row.min(0))(a))\n"
        "type(top) is types.max, type(torch.linalg.slogdet(a)) is types.linalg_slogdet, hasattr(types, 'sum')",
    ),
    Case("a-tuple-for-a-tensor", "F.relu(nn.LSTM(2, 2)(x(1, 2)))", raises=True),
    Case("a-tuple-among-tensors", "torch.cat([x(2), x(2, 2).max(0)[:]])", raises=True),
    Case("a-list-for-a-tensor", "F.relu([x(2)])", raises=True),
    Case(
        "var-overloads",
        "a = x(3, 4); a.var(False), a.var(0, False, True), a.std(1, correction=0), a.std(unbiased=False)",
    ),
    Case(
        "norm-orders",
        "a = x(3, 4); [a.norm(p) for p in (None, 'fro', 'nuc', 0, 1, 2.5, torch.inf)], a.norm(dim=-1, keepdim=True)",
    ),
    Case(
        "norm-of-zeros",
        "a = torch.zeros(3, requires_grad=True); grads(a.norm() + a.std() + F.normalize(a, dim=0), a)",
    ),
    Case(
        "several-results-are-tuples",
        "a = torch.tensor([3.0, 1, 3, 2]) * 1; found = a.unique(return_counts=True), torch.var_mean(a), torch.gradient(a);"
        "found, [type(one).__name__ for one in found], a.unique()",
    ),
    Case(
        "operators-in-place-and-reflected",
        "t = torch.arange(1, 7); u = t; t %= 4; t <<= 2; t |= 1; t ^= 6; t //= 2; t **= 2; u, 100 % t, 1 << t % 9, 5 & t, +t",
    ),
    Case(
        "clamp-in-place",
        "a = x(9); b = a * 2; b.clamp_(min=-1).clip_(max=0.5); grads(b, a), torch.arange(4).clamp(0.5, 2)",
    ),
    Case(
        "round-to-decimals",
        "print(torch.tensor([0.35, 0.125, -2.675, 1234.5]).round(decimals=2).round(decimals=1).tolist())",
    ),
    Case("max-of-nothing", "torch.ones(0).max()", raises=True),
    Case("mean-of-labels", "torch.arange(3).mean()", raises=True),
    Case("std-of-labels", "torch.arange(3).std()", raises=True),
    Case("norm-of-labels", "torch.arange(3).norm()", raises=True),
    Case("softmax-of-labels", "torch.arange(3).softmax(0)", raises=True),
    Case(
        "values-that-come-with-indices-may-change-in-place",
        """
        a = x(3, 4)
        picks = [a.topk(2), a.sort(), a.max(1), a.min(1), a.median(1), a.nanmedian(1), a.kthvalue(2), a.mode()]
        picks += [a.cummax(1), a.cummin(1), F.max_pool1d(a, 2, return_indices=True)]
        [grads(values.div_(values.sum()), a) for values, _ in picks]""",
    ),
    Case("argmax-of-a-mask", "(x(3) > 0).argmax()", raises=True),
    Case("allclose-of-two-dtypes", "x(3).allclose(x(3).double())", raises=True),
    Case("and-of-floats", "x(3) & x(3)", raises=True),
    Case("fill-of-labels-with-inf", "torch.arange(3).masked_fill(x(3) > 0, -torch.inf)", raises=True),
    Case("bincount-of-negatives", "torch.tensor([1, -1]).bincount()", raises=True),
    Case("dim-out-of-range", "x(3).cumsum(1)", raises=True),
]


@pytest.mark.parametrize("case", CASES)
def test_agrees_with_torch(case, tab, backend):
    case.check(tab, backend)
