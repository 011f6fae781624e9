"""Sparse COO tensors: what they hold, print, compute and refuse, and their gradients."""

import pytest
from harness import Case, assert_same, portable
from harness.compare import HELPERS, reference
from harness.tab import RemoteError

# `a` has an index twice, `c` is its coalesced form, `b` has other places, and `h` stores whole rows.
SETUP = """\
import copy
T, S = torch.tensor, torch.sparse_coo_tensor
I = T([[1, 0, 1, 0], [2, 1, 2, 0]])
def operands(v=None):
    a = S(I, T([1.0, -2, 3, 4]) if v is None else v, (2, 3))
    D = T([[0.0, 1, 2], [3, -4, 5]])
    return dict(a=a, c=a.coalesce(), b=S([[0, 1], [1, 0]], [5.0, 6], (2, 3)), D=D, h=D.to_sparse(1))
def seen(value):
    if isinstance(value, (tuple, list)):
        return [seen(item) for item in value]
    if isinstance(value, torch.Tensor) and value.is_sparse:
        merged = value.detach().coalesce()
        return "sparse", tuple(value.shape), value.requires_grad, merged.indices(), merged.values()
    return value
def weighted(result):
    dense = result.to_dense()
    return (dense * torch.arange(1.0, dense.numel() + 1).view(dense.shape)).sum()
"""

RESULTS = [
    "a, c, h, a.to_dense(), h.to_dense(), D.to_sparse(), D.to_dense() is D, c.coalesce() is c, a.to_sparse() is a",
    "a._indices(), a._values(), a._nnz(), c.indices(), c.values(), a.is_coalesced(), c.is_coalesced()",
    "a.layout, a.is_sparse, D.is_sparse, a.dtype, str(a.device), a.type(), a.layout == torch.sparse_csr",
    "tuple(a.size()), a.size(1), a.dim(), a.ndim, a.numel(), len(a), h.sparse_dim(), h.dense_dim(), torch.is_tensor(a)",
    "S(I, [1, 2, 3, 4]), S(I.numpy(), np.ones(4)), S(I.int(), [1, 2, 3, 4], [5, 5], dtype=torch.float16)",
    "S(size=(2, 3)), S([[], []], []), S([[1]], 1.0, (3,)), S([[0, 2]], [[1.0, 2], [3, 4]]), S(size=(2, 3)) @ D.t()",
    "S(c.indices(), c.values(), is_coalesced=True).is_coalesced(), S(I, [1.0] * 4, requires_grad=True)",
    "torch.sparse.FloatTensor(I, torch.ones(4), torch.Size([2, 4])), torch.sparse.FloatTensor(2, 3)",
    "isinstance(a, torch.sparse.FloatTensor), isinstance(a, torch.sparse.LongTensor), isinstance(D, torch.sparse.FloatTensor)",
    "T(3.0).to_sparse(), T(3.0).to_sparse().to_dense(), (D > 0).to_sparse().to_dense(), D[None].to_sparse(2), (D * 0).to_sparse()",
    "a.t(), c.t().is_coalesced(), a.T, a.mT, a.transpose(-1, 0), torch.t(a), D[None].to_sparse().permute(2, 0, 1), a.clone().t_()",
    "a.double(), a.long(), a.to('cpu') is a, a.float() is a, a.cpu(), a.to(torch.float64), a.type_as(b.long()), a.type(torch.int32)",
    "a.clone(), a.detach(), a.data, copy.copy(a), copy.deepcopy(a), torch.zeros_like(a), a.clone().zero_(), a.clone().copy_(b)",
    "a + a, a + b, c - b, (c + b).is_coalesced(), (a + b).is_coalesced(), torch.add(a, b, alpha=2), D + a, D - a, D + h, h + h",
    "a * 2, 2 * a, a / 2, -a, a * T(2.0), (a * b).to_dense(), a * a, a * D, D * a, a * D[0], c * D[:, :1], h * D, a.long() * 0.5",
    "a.clone().add_(b), a.clone().mul_(3), a.clone().div_(2), D.clone().add_(a, alpha=2), D.sub_(h)",
    "a.detach().mul_(2), a.data.div_(4), a.t().neg_(), a._values().add_(1), a",
    "a._version, a.mul_(2)._version, a.div_(2)._version",
    "a ** 2, a.abs().sqrt(), a.relu(), F.relu(a), torch.tanh(a), a.div(3, rounding_mode='floor')",
    "F.dropout(a, training=False), F.dropout(a, 0.0), str(S(I, [1, 2, 3, 4], [2, np.int64(3)]))",
    "a.sum(), a.sum(1), a.sum(0, keepdim=True), a.sum((0, 1)), h.sum(0), h.sum(1), a.int().sum(), a.norm()",
    "torch.sparse.sum(a), torch.sparse.sum(a, dim=-1), torch.sparse.sum(a, [0, 1]), torch.sparse.sum(h, 0), torch.sparse.sum(h, 1)",
    "torch.sparse.softmax(a, 1), torch.sparse.softmax(a * 99, 0), torch.sparse.log_softmax(a, 1), torch.sparse.softmax(h, 0), torch.sparse.softmax(h, 1)",
    "a @ D.t(), D.t() @ a, a @ D[0], D[:, 0] @ a, torch.mv(a, D[0]), a.mm(D.t()), torch.spmm(a, D.t()), torch.ones(2, 3, 2) @ a",
    "a @ b.t(), torch.sparse.mm(a.t(), a), torch.sparse.mm(D, D.t()), a.long() @ D.long().t(), a.double() @ D.double().t()",
    "torch.sparse.addmm(D[:, 0], a, D.t(), beta=2, alpha=3), torch.addmm(T(torch.nan), a, D.t(), beta=0), F.linear(a, D, D[:, 0]), F.linear(D, a)",
    "torch.bmm(torch.stack([a, b]), torch.stack([D.t(), -D.t()]))",
    "a[1], a[1, 2], a[-1][0], h[1], h.select(1, 2), list(a), a.index_select(1, T([2, 0, 2])), h.index_select(1, T([1]))",
    "torch.cat([a, b]), torch.cat([a, b], 1), a.unsqueeze(1), h.unsqueeze(2)",
    "torch.testing.assert_close(a, a.clone()), torch.testing.assert_close(a, a.to_dense(), check_layout=False)",
    "repr(a), repr(h), str(a.int()), repr(S(size=(2, 3))), repr(T(3.0).to_sparse()), f'{torch.eye(2000).to_sparse()}'",
    "repr(a.double().requires_grad_()), repr(nn.Parameter(a)), repr(a.requires_grad_() * 2), repr(S(I, x(4))), repr(a.coalesce().values())",
]  # fmt: skip


def test_results(tab, backend):
    Case(
        "results", SETUP + f"{{line: seen(eval(line, globals() | operands())) for line in {RESULTS}}}"
    ).check(tab, backend)


DIFFERENTIATED = [
    "a", "a.coalesce()", "a.coalesce().values()", "a.t()", "a * 2 - a / 4", "a + b", "(a.t() * 3 + b.t()).t()", "D + a", "a * D.detach()", "c * b",
    "a @ D.t()", "D.t() @ a", "a @ D[0]", "torch.spmm(a.t() * 2, D)", "(a + b).coalesce() @ D.t()", "torch.addmm(D[:, 0], a, D.t())",
    "torch.sparse.mm(a, D.t())", "torch.sparse.mm(D.t(), a)", "torch.sparse.mm(a, a.t())", "torch.sparse.addmm(D[:, 0], a, D.t(), alpha=2)",
    "a.sum()", "torch.sparse.sum(a)", "torch.sparse.sum(a, 1)", "torch.sparse.softmax(a, 1)", "torch.sparse.log_softmax(a, 1)",
    "a.double().clone().float()", "torch.sparse.mm(a, D.t()) + a @ D.t()",
]  # fmt: skip
SOURCES = {
    "values": "source = x(4); given = operands(source)",
    "sparse-leaf": "given = operands(); source = given['a'].requires_grad_(); given['c'] = source.coalesce()",
    "dense-leaf": "given = operands(); source = given['a'].to_dense().requires_grad_(); given['a'] = given['c'] = source.to_sparse()",
}


@pytest.mark.parametrize("source", SOURCES)
def test_gradients(tab, backend, source):
    program = f"""found = {{}}
for line in {DIFFERENTIATED}:
    {SOURCES[source]}
    dense = given["D"].requires_grad_()
    loss = weighted(eval(line, globals() | given))
    loss.backward()
    found[line] = loss, source.grad.is_sparse, source.grad.to_dense(), dense.grad
found"""
    Case(source, SETUP + program).check(tab, backend)


def refused(line, words=True):
    return Case(line, f"{SETUP}globals().update(operands()); {line}", raises=words)


GRAPH_LESSON = """
torch.manual_seed(0)
edges = torch.randint(0, 30, (2, 90))
adjacency = S(torch.cat([edges, edges.flip(0)], 1), torch.ones(180), (30, 30)) + torch.eye(30).to_sparse()
scale = torch.diag(torch.sparse.sum(adjacency, 1).to_dense() ** -0.5).to_sparse()
class Network(nn.Module):
    def __init__(self, adjacency):
        super().__init__()
        self.register_buffer("adjacency", adjacency)
        self.first, self.second = nn.Linear(5, 8), nn.Linear(8, 3)
    def forward(self, features):
        return self.adjacency @ self.second(torch.spmm(self.adjacency, self.first(features)).relu())
model = Network(scale @ adjacency @ scale).double().float().to("cpu")
features, labels = torch.randn(30, 5), torch.randint(0, 3, (30,))
optimizer = torch.optim.Adam(model.parameters(), 0.05)
for _ in range(5):
    optimizer.zero_grad()
    F.cross_entropy(model(features), labels).backward()
    optimizer.step()
twin = Network(adjacency * 0)
twin.load_state_dict(copy.deepcopy(model).state_dict())
twin(features), seen(twin.adjacency)
"""

CASES = [
    Case("graph-lesson", SETUP + GRAPH_LESSON),
    Case(
        "sparse-parameter",
        SETUP
        + """layer = nn.Module(); layer.weight = nn.Parameter(operands()["c"]); layer.double()
optimizer, features = torch.optim.SGD(layer.parameters(), 0.1, momentum=0.5), x(3, 2).detach().double()
for step in range(3):
    optimizer.zero_grad(step == 1)
    torch.sparse.mm(layer.weight, features).square().sum().backward()
    optimizer.step()
seen([layer.weight, layer.weight.grad]), isinstance(layer.weight, nn.Parameter)""",
    ),
    Case(
        "second-derivatives",
        SETUP + "v, D = x(4), x(3, 2); second_grads(torch.sparse.mm(S(I, v), D).tanh(), D)",
    ),
    Case(
        "costs-only-its-entries",
        SETUP
        + """n = 100_000; rows = torch.arange(0, n, 7); v, scale, features = x(len(rows)), x(n, 1), x(n, 2)
a = S(torch.stack([rows, rows * 31 % n]), v, (n, n))
b = torch.sparse.softmax((a + a.t()).coalesce() * 2, 1)
y = b.detach() @ features + torch.sparse.mm(a.detach() * scale.detach(), features)
(y.square().sum() + b.values().square().sum()).backward()
y[:50], features.grad[:50], v.grad[:50], b._nnz(), b.numel(), (a.detach() @ a.detach())._nnz(), repr(a.detach())""",
    ),
    Case(
        "masks",
        SETUP + "globals().update(operands()); seen([D.sparse_mask(a), D.sparse_mask(h), D.to_sparse_coo()])",
    ),
    Case(
        "grad-of-a-sparse-leaf",
        SETUP
        + """a, D = operands()["a"].requires_grad_(), x(3, 2)
seen(grads(torch.sparse.mm(a, D), a, D)), a.grad""",
    ),
    Case(
        "pickled",
        SETUP
        + """import io, pickle
given, file = operands(), io.BytesIO()
torch.save([given["a"], nn.Parameter(given["c"])], file); file.seek(0)
seen([torch.load(file), pickle.loads(pickle.dumps(given["h"]))])""",
    ),
    Case(
        "in-a-custom-function",
        SETUP
        + """from torch.utils.checkpoint import checkpoint
class Product(torch.autograd.Function):
    @staticmethod
    def forward(ctx, adjacency, features):
        ctx.save_for_backward(adjacency * 2, features)
        return adjacency @ features
    @staticmethod
    def backward(ctx, grad):
        doubled, _ = ctx.saved_tensors
        return None, doubled.t() @ grad
a, D = operands()["a"], x(3, 2)
grads(Product.apply(a, D), D), grads(checkpoint(lambda a, D: (a @ D).tanh(), a, D, use_reentrant=False), D)""",
    ),
    refused("a.indices()"),
    refused("a.values()"),
    refused("a.numpy()"),
    refused("a + D"),
    refused("a + 1"),
    refused("a + b.t()", 3),
    refused("a / D"),
    refused("a @ D", 4),
    refused("a @ D.t().double()"),
    refused("a @ torch.ones(2, 3, 2)"),
    refused("h.transpose(0, 1)"),
    refused("a[2]"),
    refused("a.requires_grad_().mul_(2)"),
    refused("D.copy_(a)", 6),
    refused("S([[0, 5]], [1.0, 2], (3,), check_invariants=True)"),
    refused("S([[0, -1]], [1.0, 2])"),
    refused("S([[0, 1]], [1.0, 2, 3], (3,))"),
    refused("S([[0, 1]], [1.0, 2], (3, 3))"),
    refused("S([[0, 1]], [[1.0], [2]], (3, 3))"),
    refused("S([[1, 0]], [1.0, 2], is_coalesced=True, check_invariants=True)"),
    refused("S([[1]], [1], requires_grad=True)"),
    refused("torch.testing.assert_close(a, a.to_dense())"),
    refused("torch.utils.data.default_collate([a, a])"),
]


@pytest.mark.parametrize("case", CASES)
def test_case(tab, backend, case):
    case.check(tab, backend)


@pytest.mark.parametrize(
    "line",
    ["a.exp()", "a.view(6)", "a[:1]", "a.tolist()", "a == a", "F.dropout(a)", "torch.linalg.norm(a)", "D[a]", "D.mul_(a)",
     "a.softmax(1)", "a[0] = 1", "torch.mm(a, D.t(), out=D)", "D.to_sparse(layout=torch.sparse_csr)", "a.register_hook(print)",
     "a.untyped_storage()", "torch.autograd.backward(a)", "2 / a", "a.requires_grad_().backward(b)"],
)  # fmt: skip
def test_all_else_is_refused(tab, line):
    with pytest.raises(RemoteError, match=r"NotImplementedError: .*sparse"):
        tab.run(f"{SETUP}globals().update(operands()); {line}")


def test_learned_edge_weights_cost_only_the_edges(tab, backend):
    """PyTorch's own gradient for the values takes a dense matrix, so here it is worked out by hand."""
    program = """n = 100_000; rows = torch.arange(0, n, 7); columns = rows * 31 % n; v, features = x(len(rows)), x(n, 2)
{}.sum().backward(); v.grad, features.grad"""
    ours = "(torch.sparse_coo_tensor(torch.stack([rows, columns]), v, (n, n)) @ features)"
    expected = reference(HELPERS + program.format("(features[columns] * v[:, None])"))["value"]
    assert_same(tab.run(HELPERS + program.format(ours), backend), portable.loads(expected))


def test_a_bad_index_is_refused_unasked(tab, backend):
    with pytest.raises(RemoteError, match="size is 3 but found index 3"):
        tab.run("torch.sparse_coo_tensor(torch.tensor([[0], [1]]) * 3, [1.0], (3, 3))", backend)


def test_a_sparse_tensor_outlives_the_scope_of_its_parts(tab):
    program = (
        "with torch.scope():\n    a = torch.keep_alive(torch.eye(2).to_sparse() * 3)\na.to_dense().tolist()"
    )
    assert tab.run(program) == [[3, 0], [0, 3]]


def test_products_follow_autocast(tab, backend):
    source = f"""{SETUP}globals().update(operands())
W, bias = D.t().clone().requires_grad_(), T([1.0, 2])
with torch.autocast("cpu"):
    results = [
        c @ W.bfloat16(), torch.sparse.mm(c, D.t()), torch.spmm(c, W), c @ D[0], c.mv(D[0]), D @ c.t(),
        F.linear(c, D, bias), c.double() @ W.double(), torch.addmm(bias, c, W), torch.sparse.addmm(D[:, :2], c, W),
        torch.sparse.mm(c, c.t()).to_dense(),
    ]
results[0].sum().backward()
results, W.grad
"""
    Case("autocast", source).check(tab, backend)
