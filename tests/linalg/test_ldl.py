"""`op_db` factors only definite matrices, which need no exchanges and no blocks of two."""

import pytest
from harness import Case

CASES = [
    Case(
        "indefinite",
        """
        def solved(a):
            factors = torch.linalg.ldl_factor(a)
            return factors, torch.linalg.ldl_solve(*factors, x(a.shape[-1], 2, dtype=a.dtype, grad=False))
        matrices = [x(6, n, n, dtype=torch.float64, grad=False) for n in (2, 3, 8)] + [x(70, 70, dtype=torch.float64, grad=False)]
        [(solved(a), solved(a.tril(-1))) for a in matrices]""",
    ),
    Case("singular", "torch.linalg.ldl_factor_ex(torch.stack([torch.ones(3, 3), torch.zeros(3, 3)]))"),
    Case("not-square", "torch.linalg.ldl_factor(torch.ones(2, 3))", raises=True),
    Case(
        "bad-pivot",
        "torch.linalg.ldl_solve(torch.eye(2), torch.tensor([1, 3]), torch.ones(2, 1))",
        raises=True,
    ),
]


@pytest.mark.parametrize("case", CASES)
def test_agrees_with_torch(case, tab, backend):
    case.check(tab, backend)
