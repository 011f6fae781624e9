"""Subclasses of `Tensor`, and `__torch_function__`."""

import textwrap

import pytest
from harness import Case

CLASSES = """
class Labelled(torch.Tensor): pass
class Finer(Labelled): pass
class Other(torch.Tensor): pass
def kinds(*values): return [type(value).__name__ for value in values]
t = torch.arange(6.0).view(2, 3).as_subclass(Labelled)
"""


def case(name, source, **options):
    return Case(name, CLASSES + textwrap.dedent(source), **options)


CASES = [
    case(
        "operators", "kinds(t + 1, 1 + t, 2 - t, t * t, 1 / t, -t, abs(t), t > 1, t @ t.T, 2 ** t, ~(t > 1))"
    ),
    case(
        "on-the-right",
        "p = torch.ones(2, 3)\nkinds(p + t, p.mul(t), torch.add(p, other=t), torch.cat([p, t]))",
    ),
    case(
        "methods",
        "kinds(t.sum(), t.view(6), t.T, t.data, t.detach(), t.double(), F.relu(t), t.new_tensor([1]))",
    ),
    case(
        "several-results", "kinds(t.max(0), *t.max(0), *t.split(1), *t, *torch.zeros(99).as_subclass(Other))"
    ),
    case("indexing", "kinds(t[0], t[:, 1], t[t > 2], torch.ones(2, 3)[t > 2], torch.ones(9)[t.long(), ...])"),
    case("in-place", "u = t\nu += 1\nt[0] = 5\nu is t, t.mul_(2) is t, t.tolist()"),
    case("the-finest-class-wins", "f = t.as_subclass(Finer)\nkinds(t + f, f + t, torch.stack([t, f]))"),
    case("layers", "kinds(nn.GRU(3, 3)(t)[0], nn.LSTMCell(3, 3)(t)[0], nn.LayerNorm(3)(t), torch.tensor(t))"),
    case(
        "super-finds-every-method",
        "class K(torch.Tensor):\n    def gap(self): return super().digamma() - super().mH\ntorch.ones(1, 1).as_subclass(K).gap()",
    ),
    case("unrelated-classes", "torch.add(t, t.as_subclass(Other))", raises=3),
    case(
        "through-a-module",
        "m = nn.Linear(3, 2)\ny = m(t)\ny.sum().backward()\nkinds(y, m.weight.grad), m.weight.grad",
    ),
    case("printing", "print(t, t.sum(), (torch.ones(1, requires_grad=True).as_subclass(Labelled) * 2))"),
    case("copies", "t.note = [1]\nu = copy.copy(t)\nkinds(u), u.note is t.note, u.tolist()"),
    case(
        "parameters-opt-out",
        "class P(nn.Parameter): pass\nkinds(nn.Parameter(torch.ones(1)) + 1, P(torch.ones(1)) * 2)",
    ),
    case(
        "a-parameter-keeps-the-class-of-its-data",
        """
        m = nn.Module()
        m.w = nn.Parameter(t)
        optimizer = torch.optim.SGD(m.parameters(), 0.5)
        (m.w * m.w).sum().backward()
        optimizer.step()
        kinds(m.w, m.w * 2), isinstance(m.w, nn.Parameter), isinstance(t, nn.Parameter), m.w.tolist()""",
    ),
    case(
        "copy-keeps-attributes",
        "p = nn.Parameter(torch.ones(2))\np.no_decay = True\nq = copy.copy(p)\nq.data.add_(1)\nkinds(q), q.no_decay, p",
    ),
    case(
        "logging",
        """
        seen = []
        class Logged(torch.Tensor):
            @classmethod
            def __torch_function__(cls, func, types, args=(), kwargs=None):
                seen.append((func.__name__, len(args), list(kwargs or {}), [kind.__name__ for kind in types]))
                return super().__torch_function__(func, types, args, kwargs)
        u = torch.ones(2).as_subclass(Logged)
        u + 1, 3 * u, 1 - u, torch.sum(u, dim=0), u[0], u.exp(), u.tolist()
        seen""",
    ),
    case(
        "a-class-that-is-no-tensor",
        """
        class Diagonal:
            @classmethod
            def __torch_function__(cls, func, types, args=(), kwargs=None):
                return {torch.mean: "mean", torch.cat: "cat", torch.Tensor.add: "+"}.get(func, NotImplemented)
        d = Diagonal()
        try: torch.sum(d)
        except TypeError: print("declined")
        torch.mean(d), torch.cat([torch.ones(1), d]), torch.ones(1) + d, torch.overrides.is_tensor_like(d)""",
    ),
    case(
        "a-function-of-the-user's-own",
        """
        from torch.overrides import handle_torch_function, has_torch_function
        def ones(u):
            return handle_torch_function(ones, (u,), u) if has_torch_function((u,)) else torch.ones(1)
        with torch._C.DisableTorchFunctionSubclass():
            plain = t + 1
        kinds(ones(t), ones(plain), plain)""",
    ),
]


@pytest.mark.parametrize("case", CASES)
def test_matches_pytorch(case, tab):
    case.check(tab, "cpu")
