import pytest
from harness import Case

CASES = [
    Case("crosses-every-block-edge", "a, b = x(261, 259), x(259, 531); grads(a @ b / 30, a, b)"),
    Case("shallow-product-reuses-the-right-block", "x(517, 9) @ x(9, 523)"),
    Case("float64", "a, b = x(259, 261, dtype=torch.float64), x(261, 23, dtype=torch.float64); a @ b"),
    Case("strided-and-broadcast", "x(2, 1, 27, 40)[..., 1::2, 3::3] @ x(3, 21, 13).transpose(1, 2)"),
    Case("addend-starts-the-sums", "F.linear(x(13, 300) / 9, x(77, 300), x(77))"),
    Case("vectors", "m = x(301, 70) / 9; m @ x(70), x(301) @ m"),
    Case(
        "infinity-stays-in-its-row",
        "a = x(7, 33, grad=False); a[6, 2] = float('inf'); a @ x(33, 9), x(6, 33) @ x(33, 9)",
    ),
    Case("no-inner-dimension", "F.linear(x(3, 0), x(4, 0), x(4))"),
]


@pytest.mark.parametrize("case", CASES)
def test_agrees_with_torch(case, tab, backend):
    case.check(tab, backend)
