import pytest
import torch
from harness import Case
from harness.compare import HELPERS, reference
from harness.portable import loads

SETUP = """\
from torch.distributions import *
from torch.distributions.multinomial import Multinomial
torch.manual_seed(0)
a, b = x(2, 3), x(3)
A, B, P, Q, t = a.exp(), b.exp(), a.sigmoid(), b.sigmoid(), torch.tensor
def offered(compute):
    try:
        return compute()
    except NotImplementedError:
        return None
def spd(m):
    return m @ m.mT + torch.eye(3)
"""

PAIRS = {
    "Normal(a, B)": "Normal(b, 2)",
    "Laplace(a, B)": "Laplace(b, A)",
    "Cauchy(a, B)": "Cauchy(b, A)",
    "Gumbel(a, B)": "Gumbel(b, A)",
    "StudentT(P * 3, b, B)": None,
    "Uniform(a, a + B)": "Uniform(-9, 9)",
    "Exponential(A)": "Exponential(B)",
    "Gamma(A, B)": "Gamma(B, A)",
    "Chi2(A)": "Normal(b, B)",
    "Beta(A, B)": "Beta(B, 2.0)",
    "Dirichlet(A / 2)": "Dirichlet(B)",
    "LogNormal(a, Q)": "LogNormal(b, P)",
    "Poisson(A * 4)": "Poisson(B)",
    "Bernoulli(P)": "Bernoulli(logits=a * b)",
    "Geometric(logits=a)": "Geometric(Q)",
    "NegativeBinomial(B * 3, P)": None,
    "Wishart(B + 3, spd(x(3, 3)))": None,
    "Wishart(A[:, 0] + 5, precision_matrix=spd(x(2, 3, 3)))": None,
    "Binomial(7, P)": "Binomial(7, logits=b)",
    "Categorical(A)": "Categorical(logits=a * b)",
    "Categorical(logits=a)": None,
    "OneHotCategorical(logits=a)": "OneHotCategorical(A * B)",
    "RelaxedBernoulli(t(2.0), logits=a)": None,
    "RelaxedOneHotCategorical(B[0], A)": None,
    "Multinomial(5, A)": None,
    "MultivariateNormal(a, spd(x(3, 3)))": "MultivariateNormal(b, scale_tril=B.diag())",
    "MultivariateNormal(b, precision_matrix=spd(x(2, 3, 3)))": None,
    "Independent(Normal(a, B), 1)": "Independent(Normal(b, A), 1)",
    "MixtureSameFamily(Categorical(A), Normal(a, B))": None,
    "MixtureSameFamily(Categorical(B[:2]), Independent(Normal(a, B), 1))": None,
    "TransformedDistribution(Normal(a, Q), [SigmoidTransform(), AffineTransform(b, -2.0)])": None,
    "TransformedDistribution(Normal(b, 0.5), [TanhTransform(), AffineTransform(a, B, 1)])": None,
    "TransformedDistribution(Exponential(A), [PowerTransform(0.5), SoftplusTransform().inv])": None,
}


def case(name, source, **options):
    return Case(name, SETUP + source, **options)


def whole_surface(p, q):
    return case(
        p,
        f"d = {p}; shown = repr(d); value = d.sample((4,))\n"
        "wide = d.expand((5, *d.batch_shape))\n"
        "moments = [offered(lambda: getattr(d, name).detach()) for name in ('mean', 'mode', 'variance', 'stddev')]\n"
        "rest = [offered(f) for f in (d.entropy, d.enumerate_support, lambda: d.cdf(value).detach(), lambda: d.icdf(P.detach()))]\n"
        f"divergence = {q and f'kl_divergence(d, {q})'}\n"
        "shown, d.batch_shape, d.event_shape, d.has_rsample, value, wide.sample(), moments, rest, divergence, grads(d.log_prob(value), a, b)",
    )


CASES = [
    *(whole_surface(p, q) for p, q in PAIRS.items()),
    case(
        "reparameterised",
        "grads(Normal(a, B).rsample((2,)) + Uniform(b, 9).rsample() + Laplace(a, 1).rsample(), a, b)",
    ),
    case(
        "scalar-parameters",
        "d = Normal(0, 1); repr(d), d.sample(), d.sample([20]), repr(Bernoulli(t([0.5])))",
    ),
    case(
        "relaxed-draws",
        "grads(RelaxedBernoulli(0.5, P).rsample() + RelaxedOneHotCategorical(B[0], logits=a).rsample((2,)), a, b)",
    ),
    case("many-trials", "Binomial(1000, P).sample((9,))"),
    case(
        "impossible-class",
        "d = Categorical(logits=t([0, -math.inf, 1])); d.entropy(), kl_divergence(d, Categorical(Q))",
    ),
    case("unvalidated", "Normal(0.0, -1.0, validate_args=False).mean"),
    case(
        "cached-tanh-saturates",
        "d = TransformedDistribution(Normal(a * 20, 1), TanhTransform(cache_size=1)); grads(d.log_prob(d.rsample()), a)",
    ),
    case(
        "user-classes",
        "class Mine(Normal): pass\n"
        "register_kl(Mine, Normal)(lambda p, q: p.loc)\n"
        "kl_divergence(Mine(a, 1), Mine(b, 1)), kl_divergence(Normal(a, 1), Mine(b, 1))",
    ),
    case(
        "gumbel-softmax",
        "grads(F.gumbel_softmax(a, 0.5), a), grads(F.gumbel_softmax(a, hard=True, dim=0), a)",
    ),
    *(
        case(name, source, raises=True)
        for name, source in [
            ("negative-scale", "Normal(a, -B)"),
            ("nan-logits", "Categorical(logits=a * math.nan)"),
            ("negative-probs", "Categorical(t([2.0, -1.0]))"),
            ("probs-and-logits", "Bernoulli(P, a)"),
            ("class-out-of-range", "Categorical(A).log_prob(t(3))"),
            ("value-is-a-number", "Normal(0, 1).log_prob(0.5)"),
            ("value-of-another-shape", "Normal(a, 1).log_prob(x(4))"),
            ("not-positive-definite", "MultivariateNormal(b, -torch.eye(3))"),
            ("no-closed-form", "kl_divergence(StudentT(3), Normal(0, 1))"),
        ]
    ),
]


@pytest.mark.parametrize("case", CASES)
def test_agrees_with_torch(case, tab, backend):
    case.check(tab, backend)


@pytest.mark.parametrize("distribution", ["Gamma(c, 2.0)", "Beta(c, c.flip(0))", "Dirichlet(c)"])
def test_implicit_gradients_are_within_the_error_of_pytorchs_approximation(distribution, tab, backend):
    source = f"{HELPERS}{SETUP}c = t([0.3, 1.0, 4.0, 9.0, 60.0], requires_grad=True); grads({distribution}.rsample((3,)), c)[1]"
    torch.testing.assert_close(
        tab.run(source, backend), loads(reference(source)["value"]), rtol=5e-3, atol=1e-5
    )
