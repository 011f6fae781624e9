"""Where signs and orders are free, op_db cannot judge a factorization. These tests hold it to its definition."""

import pytest
import torch
from harness import Case, RemoteError

SIZES = [1, 2, 3, 4, 7, 18, 41]


def hard_matrices(rows, columns):
    """A batch in float64 with the structures that stall or break a careless iteration."""
    generator = torch.Generator().manual_seed(rows * 100 + columns)

    def normal(*shape):
        return torch.randn(shape, generator=generator, dtype=torch.float64)

    dense, identity = normal(rows, columns), torch.eye(rows, columns, dtype=torch.float64)
    kinds = [
        dense,
        dense * 0,
        dense * 0 + 1,
        dense * 1e200,
        dense * 1e-200,
        dense.triu(),
        dense.tril(),
        dense.triu(1).tril(1),
        dense * torch.logspace(0, -14, columns, dtype=torch.float64),
        normal(rows, 2) @ normal(2, columns),
        identity,
        identity.roll(1, 0),
        identity.flip(0),
        identity + (dense * 0 + 1).triu(1).tril(1),
        *(normal(rows, columns).mul(0.6).round() for _ in range(12)),
    ]
    return torch.stack(kinds)


def assert_matches(actual, expected, matrices):
    scale = matrices.abs().amax((1, 2)).clamp(min=1e-300).view(-1, *[1] * (actual.ndim - 1))
    torch.testing.assert_close(actual / scale, expected / scale, rtol=0, atol=1e-11)


def assert_orthonormal_columns(vectors):
    gram = vectors.mT @ vectors
    torch.testing.assert_close(gram, torch.eye(gram.shape[-1]).double().expand_as(gram), rtol=0, atol=1e-12)


@pytest.mark.parametrize("full", [False, True])
@pytest.mark.parametrize(
    "shape", [*((n, n) for n in SIZES), (5, 4), (4, 5), (19, 3), (3, 19), (1, 6), (6, 1)]
)
def test_svd_reconstructs(tab, shape, full):
    A, k = hard_matrices(*shape), min(shape)
    U, S, Vh, alone = tab.run("*torch.linalg.svd(A, full), torch.linalg.svdvals(A)", A=A, full=full)
    assert [U.shape, S.shape, Vh.shape] == [factor.shape for factor in torch.linalg.svd(A, full)]
    assert_matches(S, torch.linalg.svdvals(A), A)
    assert_matches(alone, S, A)
    assert_matches(U[..., :k] * S[:, None] @ Vh[:, :k], A, A)
    assert_orthonormal_columns(U)
    assert_orthonormal_columns(Vh.mT)


@pytest.mark.parametrize("n", SIZES)
def test_eigh_reconstructs(tab, n):
    halves = hard_matrices(n, n)
    A = halves.triu() + halves.triu(1).mT
    values, V = tab.run("tuple(torch.linalg.eigh(halves, 'U'))", halves=halves)
    assert_matches(values, torch.linalg.eigvalsh(A), A)
    assert_matches(V * values[:, None] @ V.mT, A, A)
    assert_orthonormal_columns(V)


@pytest.mark.parametrize("n", SIZES)
def test_eig_finds_unit_eigenvectors(tab, n):
    A = hard_matrices(n, n)
    values, V = tab.run("tuple(torch.linalg.eig(A))", A=A)
    assert_matches(A.cdouble() @ V, V * values[:, None], A)
    assert_matches(values.sum(-1), A.diagonal(0, 1, 2).sum(-1).cdouble(), A)
    torch.testing.assert_close(V.norm(dim=1), torch.ones(len(A), n).double())
    distances = (torch.linalg.eigvals(A[0])[:, None] - values[0]).abs()
    assert distances.amin(1).max() < 1e-10


@pytest.mark.parametrize(
    ("call", "shape"),
    [
        *(("svd(A)[0]", shape) for shape in [(3, 3), (4, 3), (2, 3), (3, 9)]),
        ("eigh(A)[1]", (4, 4)),
        ("eigh(A, 'U')[1]", (4, 4)),
    ],
)
def test_small_factors_nearly_always_have_torchs_signs(tab, call, shape):
    A = torch.randn(100, *shape, generator=torch.Generator().manual_seed(0))
    ours, theirs = tab.run(f"torch.linalg.{call}", A=A), eval(f"torch.linalg.{call}")
    assert (ours - theirs).abs().amax((1, 2)).lt(1e-3).sum() >= 95


CASES = [
    Case("svd-of-two-by-two-has-lapacks-signs", "tuple(torch.linalg.svd(torch.tensor([[1., 2], [3, 4]])))"),
    Case("eigh-of-two-by-two-has-lapacks-signs", "tuple(torch.linalg.eigh(torch.tensor([[2., 1], [1, 2]])))"),
    Case("eig-of-two-by-two-has-lapacks-order", "tuple(torch.linalg.eig(torch.tensor([[1., 2], [3, 4]])))"),
    Case(
        "svd-gradients",
        """
        def check(*shape):
            a = x(*shape, dtype=torch.float64)
            U, S, Vh = torch.linalg.svd(a, full_matrices=False)
            uses = U * S.sqrt()[..., None, :] @ Vh, U.square(), Vh.square()
            return [grads(use, a, create_graph=True) for use in uses]
        check(2, 4, 4), check(7, 3), check(3, 5)
        """,
    ),
    Case(
        "eigh-gradients",
        "a = x(2, 5, 5, dtype=torch.float64); w, V = torch.linalg.eigh(a); grads(V.square() * w[:, None], a)",
    ),
    Case(
        "eig-gradients",
        """
        a = x(5, 5, dtype=torch.float64)
        w, V = torch.linalg.eig(a)
        grads((V * w.exp() @ torch.linalg.inv(V)).real + (V.abs() * w.abs()).sum(1), a)
        """,
    ),
    Case(
        "second-derivatives",
        """
        a, L = x(3, 3, dtype=torch.float64), torch.linalg
        functions = [L.inv, L.det, L.svdvals, L.matrix_exp, L.pinv, lambda a: L.qr(a).Q, lambda a: L.lu(a).U,
                     lambda a: L.cholesky(a @ a.T), lambda a: L.solve(a, a.T), lambda a: L.eigvalsh(a + a.T)]
        [second_grads(function(a), a) for function in functions]
        """,
    ),
    Case(
        "gradient-of-a-zero-determinant",
        "a = torch.tensor([[1., 2], [2, 4]], requires_grad=True); grads(a.det(), a, create_graph=True)",
    ),
    Case(
        "pca-draws-as-torch-does",
        "torch.manual_seed(1); U, S, V = torch.pca_lowrank(x(30, 9), q=3); U * S @ V.T, S, torch.rand(2)",
    ),
    Case(
        "data-computed-on-the-gpu",
        "a = x(70, 70); grads(torch.linalg.solve(a @ a.T / 70 + torch.eye(70), a[0]), a)",
    ),
    Case("singular", "torch.inverse(torch.ones(2, 2, 2))", raises=True),
    Case("singular-system", "torch.linalg.solve(torch.zeros(2, 2), torch.ones(2))", raises=True),
    Case("not-positive-definite", "torch.linalg.cholesky(torch.tensor([[1., 2], [2, 1]]))", raises=True),
    Case("not-square", "torch.det(torch.ones(2, 3))", raises=True),
    Case("integers", "torch.det(torch.tensor([[1, 2], [3, 4]]))", raises=True),
    Case("not-finite", "torch.linalg.svd(torch.zeros(2, 2) / 0)", raises=True),
]


@pytest.mark.parametrize("case", CASES)
def test_agrees_with_torch(case, tab, backend):
    case.check(tab, backend)


def test_rounding_never_hides_that_a_matrix_is_singular(tab, backend):
    """PyTorch is no oracle here: it raises this error on some processors, and returns huge values on others."""
    with pytest.raises(RemoteError, match="LinAlgError: linalg.inv: The diagonal element 3 is zero"):
        tab.run("torch.arange(1., 10).view(3, 3).inverse()", backend)
