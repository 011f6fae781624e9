"""Where WGSL's arithmetic is not IEEE's or PyTorch's, and the runtime must make up the difference."""

import pytest
import torch
from harness import Case

ODD = "odd = torch.tensor([torch.nan, torch.inf, -torch.inf, 0.0, -0.0, 1.5, -2.0]);"
WIDE = "wide = torch.tensor([2**63 - 1, -(2**63) + 1, 2**53 + 1, -(2**32), 2**32 - 1, 2**31, -7, 1]);"

CASES = [
    Case(
        "nan-is-seen",
        ODD + "made = odd / odd; made.isnan(), odd.isinf(), odd.isfinite(), made.bool(), odd.nan_to_num()",
    ),
    Case(
        "nan-compares-false",
        ODD
        + "a, b = odd[:, None], odd; a == b, a != b, a < b, a <= b, a > b, a >= b, ~(a < b), a.isclose(b)",
    ),
    Case(
        "nan-spreads",
        ODD
        + "odd.relu(), odd.clamp(-1, 1), odd.maximum(odd.flip(0)), odd.flip(0).max(0), odd.amin(), odd.flip(0).cummax(0)",
    ),
    Case(
        "causal-mask",
        "a = x(5, 5); masked = a.masked_fill(torch.ones(5, 5).triu(1).bool(), -torch.inf);"
        "grads(masked.softmax(-1), a), masked.log_softmax(-1), masked.logsumexp(-1), masked.max(0)",
    ),
    Case(
        "all-masked", "a = torch.full((2, 3), -torch.inf); a.softmax(1), a.logsumexp(1), a.argmax(1), a.exp()"
    ),
    Case(
        "activations-saturate",
        """
        a = torch.tensor([-1e4, -200, -89, -44.5, -13.5, 13.5, 44.5, 89, 200, 1e4], requires_grad=True)
        tanh_gelu = lambda t: F.gelu(t, approximate="tanh")
        units = torch.tanh, torch.sigmoid, F.gelu, tanh_gelu, F.silu, F.mish, F.softplus, F.logsigmoid, F.elu
        [grads(unit(a), a) for unit in units]
        """,
    ),
    Case(
        "negative-base",
        "a = torch.tensor([-2.5, -1, 0, 1.5], requires_grad=True);"
        "[grads(a**n, a) for n in (0, 1, 2, 3, 5, -1, -2, 71, 0.5, 1.5)], (-2.0) ** torch.arange(-3, 4)",
    ),
    Case(
        "floor-and-remainder",
        """
        a, b = torch.tensor([-7, -6, -1, 0, 1, 6, 7])[:, None], torch.tensor([-3, -1, 2, 3])
        pairs = [(a, b), (a.int(), b.int()), (a.float(), b.float()), (a * 0.1, b * 0.1), (a * 1e9, b * 7.0)]
        [(p // q, p % q, p.fmod(q), p.div(q, rounding_mode="trunc")) for p, q in pairs]
        """,
    ),
    Case("float-division-by-zero", ODD + "odd / 0, odd / -0.0, odd // 0, odd % 0, torch.arange(-1, 2) / 0"),
    Case("int-division-by-zero", "(torch.arange(3) // torch.arange(3)).tolist()", raises=True),
    Case("int-remainder-by-zero", "(torch.arange(3).int() % 0).tolist()", raises=True),
    Case(
        "int64-is-exact-and-wraps",
        WIDE + "a, b = wide[:, None], wide;"
        "a + b, a - b, a * b, a // b, a % b, a < b, a >= b, a.maximum(b), a ^ b, a.gcd(b), -wide, wide.abs(), wide**3",
    ),
    Case(
        "int64-totals",
        WIDE + "wide.sum(), wide.cumsum(0), wide[2:].prod(), wide.argmin(), wide.float() == wide",
    ),
    Case(
        "shifts",
        WIDE + "by = torch.tensor([0, 1, 7, 31, 32, 33, 63, 64, 70])[:, None];"
        "[(t << by.to(t.dtype), t >> by.to(t.dtype), ~t) for t in (wide, wide.int(), wide.char(), wide.byte())]",
    ),
    Case(
        "narrow-integers-wrap",
        "t = torch.tensor([0, 44, 100, 127]);"
        "[(n * 3, n - 101, -n, n // 300, n == 300, n > -1) for n in (t.byte(), t.char(), t.short() * 200)]",
    ),
    Case(
        "promotion",
        """
        kinds = torch.bool, torch.uint8, torch.int8, torch.int32, torch.int64, torch.float16, torch.float32, torch.float64
        vectors = [torch.tensor([3, 1]).to(kind) for kind in kinds]
        others = [*vectors, *(vector[0] for vector in vectors), True, 3, 3.0]
        [str((a * b).dtype) + str((a / b).dtype) for a in vectors for b in others], vectors[4] * 0.5, vectors[1] + vectors[2]
        """,
    ),
    Case("half-meets-a-scalar", "t = torch.tensor([0.1, 0.3]); t.half() == 0.1, t.bfloat16() >= 0.3"),
]


@pytest.mark.parametrize("case", CASES)
def test_agrees_with_torch(case, tab, backend):
    case.check(tab, backend)


def sizes(lowest, highest):
    return torch.logspace(lowest, highest, 1501)


def either_sign(values):
    return torch.cat([values, -values])


# These are held to a relative error alone: an absolute tolerance would hide a wrong small result.
ACCURATE = {
    "sin": either_sign(sizes(-20, 0)),
    "log": torch.cat([1 + either_sign(sizes(-7, -0.1)), sizes(-37, 38)]),
    "log2": torch.cat([1 + either_sign(sizes(-7, -0.1)), sizes(-37, 38)]),
    "log1p": either_sign(sizes(-20, -0.1)),
    "expm1": either_sign(sizes(-20, 1)),
    "tanh": either_sign(sizes(-20, 3)),
    "sinh": either_sign(sizes(-20, 1)),
    "asinh": either_sign(sizes(-20, 30)),
    "atan": either_sign(sizes(-20, 30)),
    "erf": either_sign(sizes(-20, 1)),
    "erfinv": either_sign(sizes(-20, -1e-7)),
}


@pytest.mark.parametrize("name", ACCURATE)
def test_small_results_keep_their_digits(name, tab, backend):
    ours = tab.run(f"t.{name}()", backend, t=ACCURATE[name])
    torch.testing.assert_close(ours.double(), getattr(ACCURATE[name].double(), name)(), rtol=5e-6, atol=0)


def test_sine_and_cosine_hold_far_from_zero(tab, backend):
    angles = either_sign(torch.cat([torch.arange(5000.0), sizes(3, 7), sizes(7, 38)]))
    ours = tab.run("torch.stack([t.sin(), t.cos()])", backend, t=angles)
    torch.testing.assert_close(ours, torch.stack([angles.sin(), angles.cos()]), rtol=0, atol=3e-7)


EXACT = {
    "quotients": "n = torch.arange(1.0, 300); (n[:, None] * n) / n",
    "roots": "n = torch.arange(4000.0); torch.stack([(n * n).sqrt(), (n * n) ** 0.5])",
    "powers-of-two": "n = torch.arange(-60.0, 60); torch.stack([n.exp2(), 2**n, n.exp2().log2()])",
    "powers-of-ten": "(10 ** torch.arange(11.0)).log10()",
    "halves-round-to-even": "(torch.arange(-9.0, 9) / 2).round()",
    "float16": "t = torch.tensor([2049, 2051, 65519, 65520, 1e-7, 2.9e-8, 3e-8, 0.1, -1e9]); torch.stack([t.half(), t.half() * 3]).float()",
    "bfloat16": "t = torch.tensor([257, 259, 3.4e38, 0.1, -1e-30]); torch.stack([t.bfloat16(), t.bfloat16() * 3]).float()",
}


@pytest.mark.parametrize("name", EXACT)
def test_is_exact_to_the_bit(name, tab, backend):
    *setup, last = EXACT[name].split("; ")
    scope = {"torch": torch}
    exec("\n".join(setup), scope)
    torch.testing.assert_close(tab.run(EXACT[name], backend), eval(last, scope), rtol=0, atol=0)
