"""Special functions over their whole domains, where `op_db` samples only a few ordinary values."""

import mpmath
import pytest
import torch
from harness import Case

# PyTorch's own float64 Bessel functions are good to only six digits in places, so mpmath judges these.
EXACT = {
    "bessel_j0": lambda x: mpmath.besselj(0, x),
    "bessel_j1": lambda x: mpmath.besselj(1, x),
    "bessel_y0": lambda x: mpmath.bessely(0, x),
    "bessel_y1": lambda x: mpmath.bessely(1, x),
    "modified_bessel_k0": lambda x: mpmath.besselk(0, x),
    "modified_bessel_k1": lambda x: mpmath.besselk(1, x),
    "scaled_modified_bessel_k0": lambda x: mpmath.besselk(0, x) * mpmath.exp(x),
    "scaled_modified_bessel_k1": lambda x: mpmath.besselk(1, x) * mpmath.exp(x),
    "airy_ai": mpmath.airyai,
}
SIZES = [1e-300, 9e-10, 2e-9, 1e-4, 0.3, 0.99, 1.01, 2.2, 4.9, 6.3, 11.1, 11.3, 17, 24.9, 25.1, 100, 700]


@pytest.mark.parametrize("name", EXACT)
def test_float64_keeps_its_digits(name, tab):
    points = SIZES + ([-size for size in SIZES[:-1]] if name == "airy_ai" else [1e9, 1e18])
    expected = torch.tensor([float(EXACT[name](mpmath.mpf(point))) for point in points], dtype=torch.float64)
    ours = tab.run(f"torch.special.{name}(t)", t=torch.tensor(points, dtype=torch.float64))
    torch.testing.assert_close(ours, expected, rtol=1e-12, atol=0)


FAMILIES = """
families = [getattr(torch.special, name) for name in sorted(dir(torch.special)) if "_polynomial_" in name]
assert len(families) == 12
"""
FLOATS = """
def floats(dtype):
    info = torch.finfo(dtype)
    sizes = [0, info.tiny * info.eps, info.tiny, 2 * info.tiny, 0.3, 1, 3, 4, info.max, torch.inf, torch.nan]
    return torch.tensor(sizes + [-size for size in sizes], dtype=torch.float64).to(dtype)
dtypes = torch.float16, torch.bfloat16, torch.float32, torch.float64
exactly = lambda t: repr(t.tolist())
"""

CASES = [
    Case(
        "ends-of-the-domain",
        f"""
        t = torch.tensor([-torch.inf, -40, -1, -0.0, 0, 1e-30, 2.4048255577, 90, 200, 3e38, torch.inf, torch.nan])
        [getattr(torch.special, name)(t * 1) for name in {[*EXACT, "spherical_bessel_j0"]}]""",
    ),
    Case(
        "odd-degrees",
        FAMILIES + "n = torch.tensor([-3, -1, -0.5, 0, 1, 2, 3.7, torch.inf, torch.nan])[:, None] * 1\n"
        "[f(torch.tensor([-torch.inf, -1e30, -2, -1, 0, 0.25, 1, 1e30, torch.inf]), n) for f in families]",
    ),
    Case(
        "high-degrees",
        FAMILIES + "t = torch.tensor([-1.001, -1, -0.9, 0.1, 0.6, 0.999, 1, 7], dtype=torch.float64)\n"
        "[f(t, torch.tensor([[12], [32], [33], [100], [1001]])) for f in families]",
    ),
    Case(
        "degrees-too-high-to-count-to",
        FAMILIES + "[f(torch.tensor([-1, 1, 3], dtype=torch.float64), 10**12 + 1) for f in families[:4]]",
    ),
    Case("overflow-in-float32", "torch.special.hermite_polynomial_h(0.0, torch.arange(44, 56)).isfinite()"),
    Case("polynomial-of-no-tensor", "torch.special.legendre_polynomial_p(2, 2)", raises=6),
    Case("half-is-refused", "torch.special.bessel_j0(torch.ones(1).half())", raises=True),
    Case("layout-is-kept", "torch.special.airy_ai(x(2, 3).T).stride()"),
    Case("frexp", FLOATS + "[[exactly(part) for part in floats(dtype).frexp()] for dtype in dtypes]"),
    Case(
        "nextafter", FLOATS + "[exactly(floats(dtype)[:, None].nextafter(floats(dtype))) for dtype in dtypes]"
    ),
    Case(
        "nextafter-in-place",
        "a, b = x(3), x(2, 3); c = (a * 1).expand(2, 3).clone(); grads(c.nextafter_(b), a, b), grads(a.nextafter(a), a)",
    ),
    Case("frexp-of-integers", "torch.arange(3).frexp()", raises=True),
    Case("nextafter-of-integers", "torch.arange(3).nextafter(torch.arange(3))", raises=True),
    Case(
        "windows",
        """
        from torch.signal import windows
        names = [name for name in windows.__all__ if name != "general_cosine"]
        options = [dict(M=M, sym=sym, dtype=torch.float64) for M in (0, 1, 2, 7, 64) for sym in (True, False)]
        [getattr(windows, name)(**chosen) for name in sorted(names) for chosen in options]""",
    ),
    Case("window-of-halves", "torch.signal.windows.hann(4, dtype=torch.half)", raises=True),
    Case("window-of-negative-length", "torch.signal.windows.kaiser(-1)", raises=True),
]


@pytest.mark.parametrize("case", CASES)
def test_agrees_with_torch(case, tab, backend):
    case.check(tab, backend)
