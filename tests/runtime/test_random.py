import pytest
import torch
from harness import Case


def seeded(name, source):
    """The trailing draw shows that the generator was left where PyTorch leaves it."""
    *setup, value = source.split("; ")
    return Case(name, "; ".join(["torch.manual_seed(11)", *setup, f"({value}), torch.rand(3)"]))


CASES = [
    seeded("rand-dtypes", "[torch.rand(19, dtype=t) for t in (torch.float64, torch.complex64)]"),
    seeded("rand-halves", "[torch.rand(19, dtype=t) for t in (torch.float16, torch.bfloat16)]"),
    seeded("randn-around-a-block", "[torch.randn(n) for n in (1, 15, 16, 17, 64, 1001)]"),
    seeded(
        "randn-dtypes", "[torch.randn(n, dtype=t) for n in (3, 37) for t in (torch.float64, torch.cfloat)]"
    ),
    seeded(
        "randn-halves", "[torch.randn(n, dtype=t) for n in (3, 37) for t in (torch.half, torch.bfloat16)]"
    ),
    seeded(
        "likes-follow-memory",
        "t = torch.ones(5, 7).t(); torch.rand_like(t), torch.randn_like(t), torch.randint_like(t, 9)",
    ),
    seeded("into-a-slice", "t = torch.zeros(6, 9); t[:, ::2].normal_(1, 2); t[1].uniform_(-1, 1); t"),
    seeded(
        "randint",
        "torch.randint(10, (3, 4)), torch.randint(-5, 5, [7]), torch.randint(2, 9, size=(2,), dtype=torch.float32)",
    ),
    seeded(
        "randint-keywords",
        "torch.randint(low=3, high=8, size=(4,)), torch.randint(high=8, size=()), torch.randint(3, size=(2,))",
    ),
    seeded("randint-wide", "[torch.randint(2**bits, (3,)) for bits in (27, 28, 31, 33, 62)]"),
    seeded(
        "random_",
        "[torch.empty(3, dtype=t).random_() for t in (torch.int64, torch.int32, torch.uint8, torch.bool, torch.float32)]",
    ),
    seeded("random_-bounds", "torch.empty(4).random_(5), torch.empty(4, dtype=torch.long).random_(-3, 50)"),
    seeded("randperm", "[torch.randperm(n) for n in (0, 1, 2, 1001)]"),
    seeded(
        "bernoulli",
        "p = torch.rand(4, 5); p.bernoulli(), torch.bernoulli(p.double()), torch.empty(9).bernoulli_(0.3), torch.empty(2, 5).bernoulli_(p[0])",
    ),
    seeded("bernoulli-transposed", "torch.rand(4, 5).t().bernoulli()"),
    seeded(
        "multinomial-one",
        "p = torch.rand(6, 301).softmax(1); p.multinomial(1), torch.multinomial(p[0], 1, True)",
    ),
    seeded(
        "multinomial-distinct", "p = torch.rand(3, 27) * 2; p.multinomial(9), p[1].double().multinomial(27)"
    ),
    seeded(
        "multinomial-replacement",
        "p = torch.rand(3, 27) * 2; p.multinomial(50, True), p[1].multinomial(4, replacement=True)",
    ),
    seeded(
        "normal",
        "m, s = torch.rand(20), torch.rand(20); torch.normal(m, s), torch.normal(m, 2), torch.normal(1, s), torch.normal(m), torch.normal(0, 0.01, size=(3, 2)), torch.normal(mean=0.5, std=s)",
    ),
    seeded(
        "other-fills",
        "e = torch.empty(21); e.clone().exponential_(2), e.clone().cauchy_(1, 2), e.clone().log_normal_(), e.clone().geometric_(0.2)",
    ),
    seeded("poisson", "torch.poisson(torch.arange(200.0) / 2)"),
    seeded(
        "dropout",
        "a = x(5, 33); grads(F.dropout(a, 0.3), a), F.dropout(a, 1.0), F.dropout(a, 0.0), F.dropout(a, training=False)",
    ),
    seeded("dropout-largest-seeded", "F.dropout(torch.ones(256, 256), 0.1)"),
    seeded(
        "dropout-transposed", "F.dropout(x(4, 5, 6).transpose(0, 1)), F.dropout(x(4, 6).double()[:, ::2])"
    ),
    seeded("dropout-in-place", "a = x(7); b = a * 2; F.dropout(b, inplace=True) is b, grads(b, a)"),
    seeded(
        "channel-dropout",
        "a = x(2, 5, 3, 2, 2); nn.Dropout1d()(a[0, :, 0]), nn.Dropout1d()(a[0, :, 0, 0]), nn.Dropout2d()(a[0]), nn.Dropout3d()(a), nn.Dropout3d()(a[0])",
    ),
    seeded(
        "alpha-dropout", "a = x(3, 5, 4); grads(nn.AlphaDropout(0.2)(a), a), nn.FeatureAlphaDropout(0.4)(a)"
    ),
    seeded("embedding-weights", "nn.Embedding(7, 5, padding_idx=-2).weight, nn.EmbeddingBag(3, 2).weight"),
    seeded(
        "own-generator",
        "g = torch.Generator().manual_seed(2147483647); torch.randn(27, 3, generator=g), torch.randperm(5, generator=g), g.initial_seed()",
    ),
    seeded("fresh-generator", "torch.rand(2, generator=torch.Generator()), str(torch.Generator().device)"),
    seeded(
        "state-has-torchs-layout",
        "torch.randn(3); torch.get_rng_state()[:5016], torch.get_rng_state()[5040:]",
    ),
    seeded(
        "state-restores",
        "torch.randn(3); s = torch.get_rng_state(); a = torch.randn(700); torch.set_rng_state(s); torch.randn(2), a",
    ),
    seeded(
        "generator-copies",
        "g = torch.Generator().manual_seed(4); torch.rand(2, generator=copy.deepcopy(g)), torch.rand(2, generator=g)",
    ),
    Case(
        "wide-seeds",
        "[(torch.manual_seed(n).initial_seed(), torch.rand(1)) for n in (-1, 2**63 + 5, np.int64(3), 2.5)]",
    ),
    Case(
        "seed-returns-the-default",
        "torch.manual_seed(1) is torch.default_generator, torch.seed() == torch.initial_seed()",
    ),
    Case("fork", "torch.manual_seed(2)\nwith torch.random.fork_rng(): a = torch.rand(3)\na, torch.rand(3)"),
    Case(
        "idle-dropout-writes-nothing", "a = x(3); grads(F.dropout(a.exp(), training=False, inplace=True), a)"
    ),
    seeded("reserved-keyword", "torch.empty(2).uniform_(**{'from': 1, 'to': 3})"),
    Case("empty-range", "torch.randint(3, 3, (1,))", raises=True),
    Case("randint-needs-a-size", "torch.randint(0, 10, 3)", raises=1),
    Case("negative-weight", "(torch.tensor([0.5, -1.0]) * 2).multinomial(1)", raises=True),
    Case("nan-weight", "(torch.tensor([0.5, math.nan]) * 2).multinomial(1)", raises=True),
    Case("no-weight", "torch.zeros(2, 3).multinomial(1)", raises=True),
    Case("too-many-samples", "torch.ones(3).multinomial(4)", raises=True),
    Case("negative-std", "torch.normal(torch.ones(2), -torch.ones(2))", raises=True),
    Case("bad-probability", "F.dropout(torch.ones(2), 1.5)", raises=True),
]


@pytest.mark.parametrize("case", CASES)
def test_agrees_with_torch(case, tab, backend):
    case.check(tab, backend)


LARGE_DROPOUT = """
    torch.manual_seed(0)
    ones = torch.ones(301, 307, requires_grad=True)
    first, second = F.dropout(ones, 0.25), F.dropout(ones, 0.25)
    first.sum().backward()
    first.detach(), second.detach(), ones.grad
"""


def test_a_large_mask_is_fair_and_the_same_on_both_back_ends(tab):
    first, second, grad = tab.run(LARGE_DROPOUT, "webgpu")
    torch.testing.assert_close(tab.run(LARGE_DROPOUT, "cpu"), (first, second, grad))
    torch.testing.assert_close(first.unique(), torch.tensor([0, 4 / 3]))
    assert torch.equal(grad, first)
    dropped, next_dropped = first == 0, second == 0
    assert dropped.float().mean() == pytest.approx(0.25, abs=0.01)
    for a, b in [(dropped, next_dropped), (dropped[1:], dropped[:-1]), (dropped[:, 1:], dropped[:, :-1])]:
        assert (a & b).float().mean() == pytest.approx(0.25**2, abs=0.005)


def test_a_saved_state_carries_on_in_torch(tab):
    state, expected = tab.run("torch.manual_seed(5); torch.randn(3); torch.get_rng_state(), torch.randn(3)")
    torch.testing.assert_close(torch.randn(3, generator=torch.Generator().set_state(state)), expected)
