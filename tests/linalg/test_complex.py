import re

import pytest
from harness import Case, assert_same, portable
from harness.compare import HELPERS, reference

OPERANDS = """\
a, b = x(2, 3, 3), x(2, 3)
z, w, r = torch.complex(a[0], a[1]), torch.polar(b[0].abs(), b[1]), b[0]
def check(result):
    pairs = torch.view_as_real(result.resolve_conj()) if result.is_complex() else result
    return result, torch.autograd.grad(pairs, (a, b), x(*pairs.shape), retain_graph=True, allow_unused=True)
"""

EXPRESSIONS = {
    "arithmetic": "z + w, z - r, 2 - z, z * w, r * z, z / w, 3 / z, -z, z.add(w, alpha=2), z * 2j + (1 - 1j)",
    "powers": "z**2, z**3, z**0.5, z**w, 2**w, z.sqrt(), z.square(), z.reciprocal()",
    "functions": "z.exp(), z.log(), z.sin(), z.cos(), z.sgn(), z.abs(), z.angle(), torch.exp(1j * r)",
    "origin": "(z * 0).abs(), (z * 0).sgn()",
    "parts": "z.real, z.imag.clone(), z.conj(), z.mH, z.H",
    "reductions": "z.sum(), z.mean(0), z.cumsum(1), z.norm(), torch.linalg.vector_norm(z, 1, 0)",
    "products": "z @ z, z @ w, w @ w, torch.vdot(w, w * 2j), torch.outer(w, r), torch.einsum('ij,kj', z, z)",
    "systems": "torch.linalg.inv(z), torch.linalg.solve(z, w)",
    "moves": "z.T.flatten(), z[[2, 0]], z[r > 0], torch.cat([z, z]), z.flip(0), z.roll(1), z.tril(), w.diag()",
    "choices": "torch.where(r > 0, z, 0), z.masked_fill(r > 0, 1)",
    "in-place": "(z * 1).mul_(w).add_(1),",
    "filter": "torch.fft.irfft2(torch.fft.fftshift(torch.fft.rfft2(a), -2) * w[:2], s=(3, 3)),",
}

CASES = [
    *(Case(name, f"{OPERANDS}[check(one) for one in ({source})]") for name, source in EXPRESSIONS.items()),
    Case(
        "comparisons",
        OPERANDS
        + "z == z.T, z != 0, z.isreal(), z.isfinite(), torch.allclose(z, z + 1e-9), torch.equal(z, z.T)",
    ),
    Case(
        "leaf-accumulates",
        "z = torch.tensor([1 + 2j, -3j], requires_grad=True); (z * z + z).abs().sum().backward(); z.grad",
    ),
    Case("square-root-of-a-negative", "torch.tensor([-4 + 0j, 0j, 9 + 0j]).sqrt()"),
    Case(
        "literal-keeps-float64-precision",
        "torch.exp(0.1j * torch.arange(0, 9000, 1000, dtype=torch.float64))",
    ),
    Case("no-imaginary-part", "torch.ones(2).imag", raises=True),
    Case(
        "every-kind-of-length",
        "[torch.fft.fft(x(2, n, dtype=torch.float64)) for n in (1, 2, 12, 97, 101, 210, 1024, 2 * 503)]",
    ),
    Case("frequencies", "torch.fft.fftfreq(5), torch.fft.fftfreq(4, 0.1), torch.fft.rfftfreq(7, d=2)"),
    Case(
        "stft-and-back",
        """
        a, window = x(2, 50), torch.hann_window(10)
        spectra = torch.stft(a, 12, 4, 10, window, return_complex=True)
        spectra, grads(torch.istft(spectra * 2, 12, 4, 10, window, length=50), a)
        """,
    ),
    Case("unknown-norm", "torch.fft.fft(torch.ones(2), norm='x')", raises=True),
    Case("rfft-of-complex", "torch.fft.rfft(torch.ones(2) * 1j)", raises=True),
]


@pytest.mark.parametrize("case", CASES)
def test_agrees_with_torch(case, tab, backend):
    case.check(tab, backend)


# Ops with no complex form of their own, chosen to reach every kernel family and every reader of raw elements.
UNPLANNED = """
    z.tanh(); z.prod(); z.var(); z.cumprod(0); z.softmax(0); z.sort()[0]; z.argmax(); z.unique(); z.median(); z.all()
    z.count_nonzero(); z.nonzero(); z.round(); z.diff(); z.trace(); z.histc(); z.cov(); z.lerp(z.T, 0.5)
    z.gather(0, i); z.scatter(0, i, z * 2); z.scatter(0, i, 2j); z.scatter_add(0, i, z); z.index_add(0, i[0], z)
    z.scatter_reduce(0, i, z, 'prod'); z.index_fill(0, i[0, :1], 2j); z.take(i); z.repeat_interleave(2)
    z.masked_scatter(i > 0, z); z.masked_fill(i > 0, 2j); z.clone().fill_(2j); z.clone().fill_diagonal_(2j)
    z.add(z, alpha=2j); z.addmm(z, z, beta=2j); z.addcmul(z, z); z.logical_not(); z.bool(); z.nan_to_num()
    torch.full((2,), 2j); torch.tensor([z[1, 1], z[0, 1]]); torch.linspace(0, 2j, 3); torch.stack([z, z.real], 1)
    torch.cat([z, z], 1); torch.eye(2, dtype=z.dtype); torch.kron(z, z); torch.where(i > 0, 2j, 1.0); torch.isin(z, z[0])
    F.pad(z, (1, 1), value=2j); F.pad(z, (1, 1), 'reflect'); F.linear(z, z, z[0]); F.conv1d(z, z[None]); F.embedding(i, z)
    F.avg_pool1d(z, 2); F.interpolate(z[None], 5, mode='linear'); F.mse_loss(z, z.T); F.normalize(z)
    z.det(); z.matrix_power(-2); z.matrix_exp(); torch.linalg.svdvals(z); torch.linalg.matrix_norm(z, 1)
    torch.linalg.cond(z, 1); torch.linalg.vander(z); torch.linalg.cross(z, z.T); torch.linalg.inv_ex(z)[0]
"""


def test_other_ops_agree_or_raise(tab, backend):
    setup = (
        HELPERS
        + "z = torch.complex(*x(2, 3, 3, grad=False)); i = torch.tensor([[0, 1, 2], [2, 0, 1], [1, 2, 0]])\n"
    )
    wrong = []
    for expression in re.split(r"[;\n]\s*", UNPLANNED.strip()):
        ours, theirs = tab.execute(setup + expression, backend), reference(setup + expression)
        if "error" in ours:
            assert {"RuntimeError", "TypeError"} & set(ours["error"][0]), ours["error"][2]
            continue
        try:
            assert "error" not in theirs
            assert_same(portable.loads(ours["value"]), portable.loads(theirs["value"]))
        except AssertionError:
            wrong.append(expression)
    assert not wrong, "; ".join(wrong)
