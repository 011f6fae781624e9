"""Embeddings with sparse gradients, and the optimisers that take or refuse them."""

import pytest
from harness import Case

SETUP = """\
import copy
torch.manual_seed(0)
T, words = torch.tensor, torch.tensor([[2, 0, 2], [5, 1, 2]])
table = nn.Embedding(7, 3, sparse=True)
def seen(tensor):
    return tensor is not None and (tensor.is_sparse, tensor.to_dense())
"""

TRAINING = """
def train(options):
    centres, contexts = nn.Embedding(7, 3, sparse=True), nn.Embedding(7, 3, padding_idx=1, sparse=True)
    optimizer = torch.optim.{name}([centres.weight, contexts.weight], lr=0.1, **options)
    for step in range(5):
        optimizer.zero_grad(step != 2)
        centre, near, far = torch.randint(0, 7, (3, 4))
        scores = [(centres(centre) * contexts(other)).sum(1) for other in (near, far)]
        (-F.logsigmoid(scores[0]) - F.logsigmoid(-scores[1])).mean().backward()
        optimizer.step()
        optimizer.load_state_dict(copy.deepcopy(optimizer.state_dict()))
    state = optimizer.state[contexts.weight]
    kept = {{key: seen(value) if torch.is_tensor(value) else value for key, value in state.items()}}
    return centres.weight, contexts.weight, kept, optimizer.state_dict()["param_groups"]
[train(options) for options in {options}]
"""
OPTIONS = {
    "SGD": [{}, {"momentum": 0.9, "dampening": 0.2}, {"momentum": 0.5, "nesterov": True, "maximize": True}],
    "Adagrad": [{}, {"lr_decay": 0.1, "initial_accumulator_value": 0.2, "maximize": True}],
    "SparseAdam": [{}, {"betas": (0.5, 0.7), "eps": 0.01, "maximize": True}],
}
BACKWARD = "table(words).square().sum().backward(); "
REFUSING = [
    "Adam",
    "AdamW",
    "Adamax",
    "NAdam",
    "RAdam",
    "RMSprop",
    "Rprop",
    "ASGD",
    "Adadelta",
    "Adafactor",
    "Muon",
]


def case(name, source, raises=False):
    return Case(name, SETUP + source, raises)


CASES = [
    *(case(name, TRAINING.format(name=name, options=options)) for name, options in OPTIONS.items()),
    case("prints", BACKWARD + "repr(table.weight.grad), repr(table(words))"),
    case("adds-up", BACKWARD * 2 + "seen(table.weight.grad)"),
    case("dense-term-after", BACKWARD + "table.weight.sum().backward(); seen(table.weight.grad)"),
    case("dense-term-before", "table.weight.sum().backward(); " + BACKWARD + "seen(table.weight.grad)"),
    case("tied", "(table(words) @ table.weight.t()).sum().backward(); seen(table.weight.grad)"),
    case(
        "grad-leaves-no-trace",
        "torch.autograd.grad(table(words).square().sum(), table.weight)[0].to_dense(), table.weight.grad",
    ),
    case(
        "hooked", "table.weight.register_hook(lambda g: g * 2); " + BACKWARD + "table.weight.grad.to_dense()"
    ),
    case(
        "refused-batch",
        """try:
    F.cross_entropy(table(words[0]), words[1] * 1).backward()
except IndexError:
    print(table.weight.grad)""",
    ),
    case(
        "module-clears",
        f"{BACKWARD}table.zero_grad(False); a = seen(table.weight.grad); table.zero_grad(); a, table.weight.grad",
    ),
    case("frozen", "table.requires_grad_(False); table(words)"),
    case("changed-in-place", "table(words).mul_(3).sum().backward(); seen(table.weight.grad)"),
    case(
        "stepped-by-hand",
        BACKWARD
        + "table.weight.grad.data.div_(2); table.weight.data -= 0.1 * table.weight.grad; table.weight",
    ),
    case(
        "functional",
        """w = x(7, 3)
(F.embedding(words, w, -2, sparse=True).sum() + torch.embedding(w, words.int(), 2, False, True).sum()).backward()
seen(w.grad), w.grad.coalesce().indices()""",
    ),
    case(
        "bags",
        """found = []
for mode, padding, weights in (("mean", None, None), ("mean", 2, None), ("sum", 0, x(6))):
    bag = nn.EmbeddingBag(7, 3, mode=mode, padding_idx=padding, sparse=True)
    pooled = bag(words.flatten(), T([0, 2, 2]), weights)
    (pooled.square().sum() + bag(words).sum()).backward()
    found.append((pooled, seen(bag.weight.grad), bag.weight.grad.coalesce().indices(), weights is None or weights.grad))
found""",
    ),
]
REFUSALS = [
    *(case(name, f"{BACKWARD}torch.optim.{name}(table.parameters()).step()", True) for name in REFUSING),
    case("sgd-decay", BACKWARD + "torch.optim.SGD(table.parameters(), weight_decay=1).step()", True),
    case("adagrad-decay", BACKWARD + "torch.optim.Adagrad(table.parameters(), weight_decay=1).step()", True),
    case("dense", "table.weight.sum().backward(); torch.optim.SparseAdam(table.parameters()).step()", True),
    case("no-rate", "torch.optim.SparseAdam(table.parameters(), 0)", True),
    case("by-frequency", "table.scale_grad_by_freq = True; " + BACKWARD, True),
    case("maximum", "nn.EmbeddingBag(7, 3, mode='max', sparse=True)(words)", True),
    case(
        "clipping",
        BACKWARD
        + """
for clip in (nn.utils.clip_grad_norm_, nn.utils.clip_grad_value_):
    try:
        clip(table.parameters(), 1)
    except NotImplementedError:
        print("refused")""",
    ),
]


@pytest.mark.parametrize("case", CASES)
def test_case(tab, backend, case):
    case.check(tab, backend)


@pytest.mark.parametrize("case", REFUSALS)
def test_refusal(tab, case):
    case.check(tab, "cpu")


@pytest.mark.parametrize("name", OPTIONS)
def test_a_step_makes_nothing_as_large_as_the_table(tab, backend, name):
    grown = tab.run(
        f"""from torch._core.forwarding import runtime
table = nn.Embedding.from_pretrained(torch.ones(50_000, 4), freeze=False, sparse=True)
optimizer = torch.optim.{name}(table.parameters())
for _ in range(2):
    # Never written, this takes no memory, and raises the count of live bytes to its peak so far.
    ballast = None
    ballast = torch.empty(int(runtime.statistics()["peak_bytes"] - torch.memory()["bytes"]) // 8 + 1, dtype=torch.float64)
    before = runtime.statistics()["peak_bytes"]
    table(torch.tensor([3, 9, 3])).sum().backward()
    optimizer.step()
runtime.statistics()["peak_bytes"] - before""",
        backend,
    )
    assert 0 < grown < 2000
