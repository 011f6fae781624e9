"""Values that must be right to the last bit: large integers, and gradients that students check with `==`."""

import pytest
from harness import Case, RemoteError

LARGE = "B, H = 2**53 + 1, 2**62 + 1; t = torch.tensor([B, B + 2, -B, B + 1, B - 1])\n"


def outcomes(name, *expressions):
    """Each expression's dtype and values, or the type of its exception."""
    source = f"""
def outcome(expression):
    try:
        value = eval(expression)
    except Exception as error:
        return expression, type(error).__name__
    return expression, str(value.dtype), repr(value.tolist())
[outcome(expression) for expression in {expressions!r}]"""
    return Case(name, LARGE + source)


INTEGERS = [
    outcomes(
        "sequences-beyond-2**53",
        "torch.arange(2**53, 2**53 + 3)",
        "torch.arange(H, H - 5, -2)",
        "torch.arange(0, H, 2**61)",
        "torch.arange(2**63 - 3, 2**63 - 1)",
        "torch.arange(t[0], t[1])",
        "torch.arange(B, B + 3, dtype=torch.float64)",
        "torch.arange(H + 1, H)",
        "torch.range(B, B + 3, dtype=torch.int64)",
        "torch.linspace(B, B + 4, 1, dtype=torch.int64)",
        "torch.linspace(B, B + 40, 4, dtype=torch.int64)",
    ),
    outcomes(
        "integer-sequences-of-fractions",
        "torch.arange(0.5, 3.7, 1.5, dtype=torch.int32)",
        "torch.arange(0.5, 3.7, 1.5, dtype=torch.int64)",
        "torch.range(0.5, 3.7, 1.5, dtype=torch.int32)",
        "torch.arange(0, 2, 0.5, dtype=torch.int64)",
        "torch.arange(3, dtype=torch.bool)",
        "torch.arange(0, 4, 1.5, out=torch.tensor([0]))",
        "torch.randperm(257, dtype=torch.uint8)",
        "torch.randperm(2050, dtype=torch.float16)",
    ),
    outcomes(
        "scalars-beyond-2**53",
        "torch.full((2,), H)",
        "torch.full((2,), 2**63)",
        "t.clamp(B, B + 1)",
        "F.hardtanh(t, -B, B)",
        "F.pad(t, (1, 0), value=H)",
        "torch.nonzero_static(t, size=6, fill_value=H)",
        "torch.stack(torch.unravel_index(t, (3, 2**61 + 1)))",
        "t.add(t, alpha=B)",
        "t.add(t, alpha=True)",
        "torch.tensor([3]) ** 39",
        "torch.manual_seed(0) and torch.randint(B, B + 5, (4,))",
    ),
    outcomes(
        "values-beyond-2**53", "t.sum()", "t.cumsum(0)", "t // 3", "t.median()", "t.isclose(t + 1, 0, 0)"
    ),
]


@pytest.mark.parametrize("case", INTEGERS)
def test_integers_are_exact(tab, backend, case):
    case.check(tab, backend)


@pytest.mark.parametrize("call", ["t.roll(B)", "t[:4].view(2, 2).rot90(B)"])
def test_an_amount_that_would_be_rounded_is_refused(tab, call):
    with pytest.raises(RemoteError, match="only amounts below"):
        tab.run(LARGE + call)


BY_HAND = """
torch.manual_seed(0)
a, b, g = (torch.rand(20, 50) + 0.5 for _ in range(3))
def mismatches(forward, by_hand):
    leaf = a.clone().requires_grad_()
    r = eval(forward, globals(), {"a": leaf})
    upstream = g[:, : r.size(1)]
    r.backward(upstream)
    return forward, int((leaf.grad != eval(by_hand, globals(), {"r": r.detach(), "g": upstream})).sum())
found = [mismatches(*pair) for pair in %r]
assert not any(count for _, count in found), found
"""
EXPONENTS = (2, 3, 4, -1, -2, -3, 0.5, -0.5, 1.5, -1.5, 0.3, 0.9)
DERIVATIONS = [
    *((f"a ** {e}", f"({e} * a ** ({e} - 1)) * g") for e in EXPONENTS),
    ("a ** b", "g * (b * a ** (b - 1))"),
    ("b ** a", "g * (r * b.log())"),
    ("b / a", "-g * (b / a / a)"),
    ("a / 3", "g / 3"),
    ("1 / a", "-g * r**2"),
    ("3 / a", "-(g * 3) * (1 / a) ** 2"),
    ("a.reciprocal()", "-g * r**2"),
    ("a.sqrt()", "g / (2 * r)"),
    ("a.rsqrt()", "-0.5 * g * r**3"),
    ("a.exp()", "g * r"),
    ("a.expm1()", "g * (r + 1)"),
    ("a.log()", "g / a"),
    ("a.log1p()", "g / (a + 1)"),
    ("a.log2()", "g / (a * math.log(2))"),
    ("a.log10()", "g / (a * math.log(10))"),
    ("a.sin()", "g * a.cos()"),
    ("a.cos()", "-g * a.sin()"),
    ("a.tan()", "g * (1 + r**2)"),
    ("a.atan()", "g / (1 + a**2)"),
    ("a.sigmoid()", "g * (1 - r) * r"),
    # PyTorch's kernel fuses this multiplication with the subtraction.
    ("a.tanh()", "g * (1 - r.double() ** 2).float()"),
    ("a.mean(1, True)", "g / 50"),
    ("a.var(1, keepdim=True)", "2 / 49 * g * (a - a.mean(1, True))"),
    ("a.std(1, keepdim=True)", "2 / 49 * (g / (2 * r)) * (a - a.mean(1, True))"),
    ("a.norm(dim=1, keepdim=True)", "g * (a / r)"),
]


def test_gradients_equal_those_derived_by_hand(tab):
    Case("by-hand", BY_HAND % DERIVATIONS).check(tab, "cpu")


def test_simple_powers_and_quotients_round_as_in_pytorch(tab):
    source = """
        a = x(200, grad=False).abs()
        assert torch.equal(a.view(20, 10).mean(1), a.view(20, 10).sum(1) / 10)
        [repr(value.tolist()) for value in (a**3, a**-1, a**-2, a**-0.5, a.rsqrt(), 3 / a, torch.div(3, a), a / 3)]
    """
    Case("roundings", source).check(tab, "cpu")


def test_norms_overflow_and_vanish_as_in_pytorch(tab, backend):
    source = """
        def norms(*values):
            t = torch.tensor(values)
            found = t.norm(), t.norm(3), t.dist(t * 0), F.normalize(t, dim=0)[0], t[:1].norm(), t[:1].norm(3)
            return torch.stack([*found, torch.cdist(t[None], t[None] * 0)[0, 0]]).log()
        norms(1e20, 1e20), norms(1.5e19, 1.5e19), norms(1e-30, 1e-30), torch.tensor([3e38, 3e38]).mean()
    """
    Case("norms", source).check(tab, backend)


def test_uniform_values_never_round_up_to_their_end(tab):
    source = """
        torch.manual_seed(0)
        drawn = torch.rand(3000, dtype=torch.bfloat16), torch.empty(99).uniform_(1e7, 1e7 + 4)
        [repr(values.tolist()) for values in drawn]
    """
    Case("uniform", source).check(tab, "cpu")


def test_a_large_integer_is_rounded_to_float32_once(tab, backend):
    source = "n = torch.tensor([2**60 + 2**36 + 1, 2**60 + 2**36, 2**60 + 3 * 2**36 - 1])\ntorch.cat([n, -n]).float().long()"
    Case("once", source).check(tab, backend)
