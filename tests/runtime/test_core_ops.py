import pytest
from harness import Case

CASES = [
    Case(
        "broadcast-arithmetic",
        "a, b = x(3, 1, 5), x(4, 1); grads((a * b - 2 / (b * b + 1)).tanh() ** 2, a, b)",
    ),
    Case(
        "int64-is-exact", "t = torch.tensor([16777217, -7, 2**40]); t * t + 1, t // 2, t.sum(), t > 0, t / 2"
    ),
    Case("uint8-wraps", "torch.tensor([200, 3], dtype=torch.uint8) + 100"),
    Case("sum-and-mean", "a = x(7, 33, 5); grads(a.sum((0, 2)) + a.mean(0).mean(-1) + a.amax((0, 2)), a)"),
    Case("long-sum-is-split", "a = x(70001); grads(a.mean(), a)"),
    Case("max-with-index", "a = x(5, 9); grads(a.max(1).values, a), a.max(0).indices"),
    Case("softmax", "a = x(5, 19); grads(a.softmax(1) + a.log_softmax(0), a)"),
    Case("matmul-odd-sizes", "a, b = x(2, 3, 13, 70), x(3, 9, 70); grads(a @ b.transpose(-1, -2), a, b)"),
    Case("matmul-long-k-is-split", "a, b = x(5, 700), x(700, 3); grads(a @ b / 30, a, b)"),
    Case("linear", "a, w, b = x(4, 5, 17), x(6, 17), x(6); grads(F.linear(a, w, b), a, w, b)"),
    Case(
        "second-derivative", "a, w = x(4, 3), x(5, 3); second_grads(F.linear(a, w).tanh().softmax(1), a, w)"
    ),
    Case(
        "write-through-view",
        "a = x(4, 5); b = a * 2; v = b[1:, ::2]; v.mul_(a[0, :3]); b[0] = 1; grads(b.t()[2] + v.sum(), a)",
    ),
    Case("relu-in-place", "a = x(9); grads(F.relu(a * 2, inplace=True), a)"),
    Case(
        "advanced-indexing",
        "a = x(4, 5, 3); i = torch.tensor([[0, -1], [2, 2]]); grads(a[i, :, [1, 2]], a), a[a > 0]",
    ),
    Case(
        "index-assignment",
        "a, v = x(4, 5), x(2); b = a.clone(); b[[0, 3], [1, 1]] = v; b[b < 0] = 0; grads(b, a, v)",
    ),
    Case(
        "cat-stack-split",
        "a, b = x(2, 3), x(4, 3); grads(torch.stack(torch.cat([a, b]).split(2)[1:], 1), a, b)",
    ),
    Case("accumulates", "a = x(3); (a * a).sum().backward(); a.sum().backward(); a.grad, a.grad is a.grad"),
    Case(
        "seeded",
        "torch.manual_seed(3); torch.rand(5), torch.randn(3), torch.randn(37), torch.empty(4).uniform_(-.3, 2)",
    ),
    Case(
        "numpy-shares",
        "n = np.zeros(3, 'f'); t = torch.from_numpy(n); t += torch.ones(3) * 2; u = t * 2; m = u.numpy(); u.add_(1); n, m",
    ),
    Case("float64", "a = x(3); grads((a * 2).double().exp() @ x(3, 2, dtype=torch.float64), a)"),
    Case(
        "python-values",
        "t = torch.arange(6).view(2, 3); t.tolist(), t.shape, t[1, 2].item(), (t * 1.0)[0, 1].item(), len(t)",
    ),
    Case("bad-index", "torch.ones(3)[torch.tensor([1, 5]) * 1]", raises=True),
    Case("adding-an-array-rebinds", "t = torch.ones(2); v = t[:]; t += np.ones(2); t, v"),
    Case("bad-shapes", "torch.ones(2, 3) + torch.ones(2, 4)", raises=True),
    Case("overwritten-result", "y = x(2).exp(); y.add_(1); y.sum().backward()", raises=14),
]


@pytest.mark.parametrize("case", CASES)
def test_agrees_with_torch(case, tab, backend):
    case.check(tab, backend)
