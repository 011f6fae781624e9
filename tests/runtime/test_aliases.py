"""`view(dtype)` and `conj()` show their input's own elements: a write on either side reaches the other."""

import itertools

import pytest
from harness import Case

DTYPES = ["uint8", "int16", "bfloat16", "float16", "int32", "float32", "int64", "float64"]

BOTH_WAYS = """
seen = []
for first, second in {pairs}:
    # Bytes in this range make ordinary numbers of every dtype.
    base = (torch.arange(32) % 7 + 56).byte().view(2, 16).view(getattr(torch, first)).clone()
    view = base[1].view(getattr(torch, second))
    seen.append(view.clone())
    view[0] = 3
    seen.append(base.clone().view(torch.uint8))
    base.copy_(base.flip(1))
    seen += [view.clone().view(torch.uint8), view.storage_offset(), view.data_ptr() == base[1].data_ptr()]
    del base
    seen.append(view.fill_(2))
seen
"""

CASES = [
    Case("every-pair", BOTH_WAYS.format(pairs=list(itertools.permutations(DTYPES, 2)))),
    Case(
        "clearing-the-sign",
        "t = torch.tensor([-1.0, -2.0]) * 2\nt.view(torch.int32).bitwise_and_(0x7FFFFFFF)\nt",
    ),
    Case(
        "views-of-views",
        "t = torch.ones(4)\na = t.view(torch.bfloat16)\nb = a.view(torch.uint8)\nc = b.view(torch.complex64)\nc *= 2\na[1] = 5\nt, a, b, c",
    ),
    Case(
        "with-numpy",
        """
        a, h = np.ones(2, "float32"), torch.ones(2).bfloat16()
        bits, raw = torch.from_numpy(a).view(torch.bfloat16), h.view(torch.int16).numpy()
        bits[1] = 4
        raw += 128
        first = h.clone()
        h *= 3
        a[1] = -2
        a, bits, first, raw""",
    ),
    Case(
        "a-write-counts-for-autograd",
        "y = x(2).exp()\ny.view(torch.int32).zero_()\ny.sum().backward()",
        raises=8,
    ),
    Case("no-gradient", "x(2).view(torch.float32), x(2).view(torch.int32)"),
    Case(
        "weights-from-bytes-train",
        """
        p = nn.Parameter(torch.tensor([128, 63, 0, 64], dtype=torch.uint8).view(torch.bfloat16))
        (p * p).sum().backward()
        torch.optim.SGD([p], 0.25).step()
        p""",
    ),
    Case("offset", "torch.ones(2).view(torch.int8)[1:5].view(torch.int32)", raises=True),
    Case("no-dimension", "torch.ones(()).view(torch.int8)", raises=True),
    Case("stride", "torch.ones(2, 3, dtype=torch.int8)[:, :2].view(torch.int16)", raises=True),
    Case(
        "conj-both-ways",
        """
        z = torch.tensor([[1 + 2j, 3 - 1j], [2j, 5]]) * 2
        c, h = z.conj(), z.mH
        c[0, 0] = 7j
        z[1] += 1j
        h.imag[1] *= 3
        z, c, h, c.conj(), c.is_conj(), c.conj().is_conj(), c.resolve_conj().is_conj(), (c * 1).is_conj(), c.numpy(force=True)""",
    ),
    Case(
        "conj-gradient",
        "z = torch.view_as_complex(x(3, 2)).detach().requires_grad_()\ngrads((z.conj() * z * z).abs(), z)",
    ),
    Case("conj-has-no-array", "torch.tensor([1j]).conj().numpy()", raises=True),
    Case("conj-has-no-real-view", "torch.view_as_real(torch.tensor([1j]).conj())", raises=7),
]


@pytest.mark.parametrize("case", CASES)
def test_matches_pytorch(case, tab, backend):
    case.check(tab, backend)


def test_a_tensor_goes_back_to_the_gpu_once_its_alias_is_gone(tab):
    source = """
        from torch._core.forwarding import runtime
        def dispatches(t):
            before = runtime.statistics()["dispatches"]
            t += 1
            return runtime.statistics()["dispatches"] - before
        plain, brain = torch.ones(4), torch.ones(4).bfloat16()
        views = plain.view(torch.int32), brain.view(torch.int16)
        during = dispatches(plain), dispatches(brain)
        del views
        during, (dispatches(plain), dispatches(brain)), plain.tolist(), brain.tolist()"""
    assert tab.run(source, "webgpu") == ((0, 0), (1, 1), [3.0] * 4, [3.0] * 4)
