"""Every form of `tensor[index]`, read and written."""

import pytest
from harness import Case

SETUP = "a = x(4, 5, 3); T = torch.tensor; m = a.detach() > 0; "

INDICES = [
    "1", "-1, 2", "1, 2, -3", "()", "...", "None", "..., None", ":, None, 1", "1:3", "::2, -2:", "3:1", "-99:99", "1, ..., 2",
    "True", "True, 1", "T(True)", "T(2)", "T(2) * 1, 1", "T(1):T(3)", "np.int64(2)", "np.int32(1):np.int64(3)",
    "[0, 2]", "[]", "[-1, 0], [1, 3]", "[[0], [2]], [1, 3]", ":, [4, 0]", ":, (4, 0)", "range(4), range(4)", "range(2)",
    "[0, 3], :, [1, 2]", "1, :, [1, 2]", "[0, 3], 1, [1, 2]", "[0, 3], None, [1, 2]", "None, [0, 3], ..., 1:", "[0, 3], ..., [1, 2], [0, 1]",
    "T([[0, 1], [3, 2]])", "T([3, 1], dtype=torch.int32)", "T([3, 1]) * 1, T([[0], [4]]) * 1", "[T(1), T(0)]",
    "np.array([2, 0])", "np.array([[2], [0]]), np.array([1, 4], dtype='int16')", ":, np.array([1], dtype='uint8')[:0].astype('int64')",
    "m", "m[..., 0]", "m[:, 0, 0]", ":, m[0]", "m[:, 0, 0], 1:", "m[:, 0, 0], [1]", "..., [True, False, True]", "m.numpy()", "m & ~m",
    "[[0, 1], [2, 3]]", "[slice(None), 1]", "torch.Size([1, 2])", "list(np.array([3, 1]))",
]  # fmt: skip


def read_and_written(index):
    return Case(
        index,
        f"""{SETUP}picked = a[{index}]; v = x(*picked.shape); last = x(*picked.shape[-1:])
b, c, d, e = a * 1, a * 1, a * 1, a * 1
b[{index}] = v; c[{index}] = 7; d[{index}] += 2; e[{index}] = last
grads(picked, a), grads(b, a, v), grads(c, a), grads(d, a), grads(e, a, last)""",
    )


def refused(source, words=True):
    return Case(source, SETUP + f"b = a.detach() * 1; {source}; b", raises=words)


CASES = [
    *map(read_and_written, INDICES),
    Case("odd-masks", SETUP + "a[False], a[T([1, 0, 0, 1], dtype=torch.uint8)]"),
    Case("repeats-add-up-in-the-gradient", "a = x(3, 2); grads(a[[0, 0, 2, 0]], a)"),
    Case(
        "assignment-converts",
        "t = torch.zeros(4, dtype=torch.long); t[0] = 2.7; t[1:3] = torch.tensor([1.5, -1.5]); t[[3]] = True; t",
    ),
    Case("assigns-numpy-scalars", "t = torch.zeros(3); t[0] = np.float64(1.5); t[1] = np.int32(2); t"),
    Case(
        "leading-ones-are-dropped",
        "t = torch.zeros(2, 3); t[0] = torch.ones(1, 1, 3); t[[1]] = torch.ones(1, 1, 1) * 2; t",
    ),
    Case("swaps-rows", "t = torch.arange(6.0).view(3, 2); t[[0, 2]] = t[[2, 0]]; t"),
    Case(
        "indexed-by-itself", "t = torch.tensor([2, 0, 1]) * 1; u = t[t]; t[t.clone()] = torch.arange(3); t, u"
    ),
    Case(
        "scalar-tensor", "t = torch.tensor(3.0); t[...] = 4; u = t[None]; t[()] = 5; t, u, t[t > 0], t[True]"
    ),
    Case("large", "a = x(301, 257); i = torch.arange(999) * 7 % 301; exact_grads(a[i][:, i % 257], a)"),
    refused("b[4]"),
    refused("b[0, -6]"),
    refused("b[0, 0, 0, 0]"),
    refused("b[0, 0, 0][0]"),
    refused("b = b[[0, 4]]"),
    refused("b = b[:, T([0, -6]) * 1]"),
    refused("b[T([9]) * 1] = 0"),
    refused("b[[0, 1], [0, 1, 2]]"),
    refused("b[1.0]"),
    refused("b[T([1.0])]"),
    refused("b[1.5:]"),
    refused("b[::-1]"),
    refused("b[::0]"),
    refused("b[m[:3]]"),
    refused("b[m[:3]] = 0"),
    refused("b[0] = torch.ones(2)"),
    refused("b[[0, 1]] = torch.ones(2)"),
    refused("b[[0]] = torch.ones(3, dtype=torch.long)"),
    refused("b[0] = [1, 2, 3]"),
    refused("b[1:] = b[:-1]"),
    refused("a[0] = 1"),
    refused("a[m] = 1"),
    refused("b[:1].expand(4, 5, 3)[:] = b * 2"),
]


@pytest.mark.parametrize("case", CASES)
def test_agrees_with_torch(case, tab, backend):
    case.check(tab, backend)
