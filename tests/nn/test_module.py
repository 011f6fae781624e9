import pytest
from harness import Case

NET = """
class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.body = nn.Sequential(nn.Linear(3, 4), nn.Identity(), nn.Linear(4, 3, bias=False))
        self.scale = nn.Parameter(torch.ones(3))
        self.register_buffer("steps", torch.tensor(0))
        self.register_buffer("cache", torch.ones(2), persistent=False)
        self.shift = nn.Buffer(torch.ones(3))
        self.head = nn.Linear(4, 3)
        self.head.weight = self.body[2].weight
    def forward(self, t):
        return self.body(t) * self.scale + self.shift
torch.manual_seed(0); net = Net()
def failure(run):
    try:
        run()
    except Exception as error:
        return type(error).__name__, str(error)
"""


def on_net(id, source, **options):
    return Case(id, NET + source, **options)


CASES = [
    Case("initialising-a-placeholder", "nn.init.normal_(nn.LazyLinear(2).weight)", raises=7),
    Case(
        "skip-init", "torch.manual_seed(0); nn.utils.skip_init(nn.Linear, 2, 3).weight.shape, torch.rand(1)"
    ),
    Case("skip-init-of-a-block", "nn.utils.skip_init(nn.TransformerEncoderLayer, 4, 2).linear1.weight.shape"),
    on_net("forward-and-repr", "print(net); grads(net(x(2, 3)), net.scale, net.body[0].bias)"),
    on_net("attributes-are-pytorchs", "sorted(vars(net))"),
    on_net(
        "order-and-ties",
        "dict(net.named_parameters()), dict(net.named_buffers()), [n for n, _ in net.named_modules()], len(list(net.named_parameters(remove_duplicate=False)))",
    ),
    on_net(
        "state-dict",
        "s = net.state_dict(); other = Net(); s, s._metadata, repr(other.load_state_dict(s)), other(x(3))",
    ),
    on_net(
        "state-dict-complaints",
        "s = {**net.state_dict(), 'a.b': 1, 'body.0.c': 2, 'scale': torch.ones(2)}; del s['steps']; failure(lambda: net.load_state_dict(s))",
    ),
    on_net("lenient-load", "repr(net.load_state_dict({'scale': x(3), 'z': 1}, strict=False)), net.scale"),
    on_net(
        "assigning-load",
        "s = Net().double().state_dict(); net.load_state_dict(s, assign=True); net.scale, net.shift",
    ),
    on_net(
        "deepcopy-keeps-ties",
        "net(x(3)).sum().backward(); twin = copy.deepcopy(net); twin.scale.data.add_(1); twin.head.weight is twin.body[2].weight, net.scale, twin.scale, twin.scale.grad",
    ),
    on_net(
        "conversion-keeps-parameters",
        "p = net.scale; net(x(3)).sum().backward(); net.to('cpu', torch.float64).to(torch.device('cpu')); p is net.scale, p, p.grad, net.steps, net.shift, net(x(3).double()), net.float().scale",
    ),
    on_net(
        "zero-grad",
        "net(x(3)).sum().backward(); g = net.scale.grad; net.zero_grad(False); kept = g is net.scale.grad; net.zero_grad(); kept, g, net.scale.grad",
    ),
    on_net(
        "apply-and-modes",
        "net.apply(lambda m: print(type(m).__name__)).eval().requires_grad_(False); net.head.training, net(x(3, grad=False))",
    ),
    on_net(
        "paths",
        "net.set_submodule('body.1', nn.Linear(4, 4)); repr(net.get_submodule('body')), net.get_parameter('body.0.bias'), net.get_buffer('steps')",
    ),
    on_net(
        "misuse",
        "[failure(f) for f in (lambda: net.nope, lambda: setattr(net, 'scale', torch.ones(1)), lambda: setattr(net, 'head', 3), lambda: setattr(net, 'steps', 3), lambda: net.register_buffer('a.b', None), lambda: net.register_buffer('head', None), lambda: nn.Module()(1), lambda: nn.Sequential([net]), lambda: nn.Sequential(nn.Linear), lambda: net.to(torch.long), lambda: net.get_submodule('body.7'), lambda: net.body[3], lambda: nn.ModuleList(net), lambda: nn.Parameter(torch.tensor([1])))]",
    ),
    Case(
        "forgot-super-init",
        "class A(nn.Module):\n    def __init__(self): self.a = nn.Identity()\nA()",
        raises=True,
    ),
    on_net(
        "forward-hooks",
        "a = net.register_forward_pre_hook(lambda m, i: i[0] * 2); b = net.register_forward_hook(lambda m, i, k, o: o + i[0], with_kwargs=True); net.register_forward_hook(lambda m, i, o: o * 3, prepend=True); t = x(3); y = net(t); a.remove(); b.remove(); y, net(t)",
    ),
    on_net(
        "always-called-hook",
        "net.register_forward_hook(lambda m, i, o: print(o), always_call=True); failure(lambda: net(x(5)))[0]",
    ),
    Case(
        "sequences",
        "s = nn.Sequential(nn.Linear(1, 2), nn.Identity()); s.append(nn.Linear(2, 3)).insert(1, nn.Linear(2, 2)); del s[2]; m = nn.ModuleList([nn.Identity()] * 3); m += [s, s]; print(s[1:], s + s, s.pop(0), m, m[-2:], nn.ModuleList(), nn.Sequential())",
    ),
    Case(
        "dictionaries",
        "d = nn.ModuleDict({'b': nn.Identity(), 'a': nn.Linear(1, 1)}); p = nn.ParameterDict({'b': x(2), 'a': x(1, 2), 'c': 3}); l = nn.ParameterList([x(2, 3), 'a']); print(d, p, l, l[:1], d.pop('b'), list(d), 'a' in p); p.state_dict(), l.state_dict()",
    ),
    Case(
        "lazy-linear",
        "torch.manual_seed(0); m = nn.LazyLinear(3); w = m.weight; print(m, w); t = copy.deepcopy(m); y = m(x(2, 5)); t.load_state_dict(m.state_dict()); print(m, w is m.weight, type(w)); y, t(x(5)), repr(t)",
    ),
]

INITS = [
    "uniform_(w, -1, 2)",
    "normal_(w, 1, 2)",
    "constant_(w, 3)",
    "eye_(w[:, :, 0])",
    "dirac_(w, 2)",
    "xavier_uniform_(w, nn.init.calculate_gain('tanh'))",
    "xavier_normal_(w)",
    "kaiming_uniform_(w, 0.2)",
    "kaiming_normal_(w, mode='fan_out', nonlinearity='relu')",
    "orthogonal_(w, 2)",
    "sparse_(w[:, :, 0], 0.4)",
    "trunc_normal_(w)",
    "trunc_normal_(w, 0, 1, -0.4, 0.4)",
    "trunc_normal_(w, 0, 1, -0.37, 0.37)",
    "trunc_normal_(w, 1, 2, 3, 5)",
]
CASES += [
    Case(call, f"torch.manual_seed(1); w = x(6, 5, 3); nn.init.{call}; w, torch.rand(1)") for call in INITS
]


@pytest.mark.parametrize("case", CASES)
def test_agrees_with_torch(case, tab):
    case.check(tab, "auto")
