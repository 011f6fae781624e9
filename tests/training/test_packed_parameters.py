"""Optimisers and clipping give many parameters one dispatch. Nothing else about them may show it."""

import pytest
from harness import Case

MODEL = """
torch.manual_seed(0)
def make():
    return nn.Sequential(nn.Conv2d(2, 3, 2), nn.BatchNorm2d(3), nn.Flatten(), nn.Linear(12, 64), nn.Tanh(), nn.Linear(64, 5))
model, images = make(), torch.randn(6, 2, 3, 3)
model[0].bias = None
def backward():
    model(images).square().mean().backward()
def train(optimizer, steps=3, between=lambda: None):
    for _ in range(steps):
        optimizer.zero_grad()
        backward()
        between()
        optimizer.step()
    return list(model.parameters()), optimizer.state_dict()['state']
def momentum(parameters=None):
    return torch.optim.SGD(parameters or model.parameters(), .05, .9)
o = momentum()
"""


def case(name, source, raises=False):
    return Case(name, MODEL + source, raises)


CASES = [
    case(
        "kept-gradients-keep-their-values",
        "kept = []; train(o, 4, lambda: kept.append(model[3].weight.grad)), kept",
    ),
    case(
        "new-data",
        """
def swap():
    old.append(model[3].bias.data)
    for p in model.parameters():
        p.data = p.data * .9
old = []
train(o, 4, swap), old""",
    ),
    case(
        "parameters-that-miss-steps",
        """
def drop():
    next(turns).grad = None
turns = iter([model[1].bias, model[3].weight, model[1].bias, model[5].bias])
train(torch.optim.Adamax(model.parameters()), 4, drop)""",
    ),
    case(
        "interleaved-groups-with-clipping",
        """
o = momentum([{'params': [p for p in model.parameters() if (p.dim() > 1) == wide], 'lr': .01 + wide / 9} for wide in (0, 1)])
norms = []
train(o, 3, lambda: norms.append(nn.utils.clip_grad_norm_(model.parameters(), .1))), norms""",
    ),
    case(
        "gaps-do-not-count-in-a-norm",
        """
def clip():
    gradients = [p.grad for p in model.parameters()]
    norms.extend(nn.utils.get_total_norm(gradients[1:], order) for order in (2, 1, 3, 'inf', '-inf', 0))
    nn.utils.clip_grad_value_(model.parameters(), .01)
norms = []
train(o, 2)
nn.utils.clip_grad_norm_(model.parameters(), float('nan'))
train(o, 2, clip), norms""",
    ),
    case(
        "a-norm-of-long-strided-and-repeated-tensors",
        "a, b = x(40_000, grad=False) * 1, x(6, 5, grad=False) * 1; nn.utils.get_total_norm([a, b.T, b[1:], a, b[:0]])",
    ),
    case(
        "clipping-with-no-optimiser",
        """
for _ in range(4):
    model.zero_grad(); backward()
    nn.utils.clip_grad_norm_([*model.parameters(), model[5].bias], .1)
    for p in model.parameters():
        p.data -= p.grad
list(model.parameters())""",
    ),
    case(
        "accumulation-and-zeroing-in-place",
        """
train(o, 2, backward)
for _ in range(2):
    o.zero_grad(set_to_none=False); backward(); o.step()
list(model.parameters()), [p.grad for p in model.parameters()]""",
    ),
    case(
        "exchanged-gradients",
        """
def exchange():
    model[1].weight.grad, model[1].bias.grad = model[1].bias.grad, model[1].weight.grad
train(o, 4, exchange)""",
    ),
    case(
        "two-parameters-on-one-storage",
        "train(o); model[1].bias.data = model[1].weight.data; train(o)",
    ),
    case(
        "one-parameter-is-written-from-its-neighbour",
        "train(o, 3, lambda: model[1].bias.data.add_(model[1].weight.data, alpha=.1))",
    ),
    case("two-optimisers", "other = momentum(); train(o); train(other, 3, o.step)"),
    case(
        "a-checkpoint-is-loaded-into-packed-parameters",
        """
import io
train(o); file = io.BytesIO(); torch.save([model.state_dict(), o.state_dict()], file); train(o)
file.seek(0); weights, state = torch.load(file); model.load_state_dict(weights); o.load_state_dict(state)
train(o)""",
    ),
    case(
        "numpy-comes-to-share-a-parameter",
        "train(o); array = model[3].bias.detach().numpy(); array += 1; train(o), array",
    ),
    case(
        "other-layouts-and-dtypes",
        "train(o); model.to(memory_format=torch.channels_last); train(o); model.double(); images = images.double(); train(momentum()); list(model.float().parameters())",
    ),
    case(
        "versions",
        """
def versions():
    return torch.tensor([t._version for t in held])
train(o); held = [t for p in model.parameters() for t in (p, p.grad)]
before = versions(); nn.utils.clip_grad_norm_(model.parameters(), .1); o.step()
versions() - before""",
    ),
]


@pytest.mark.parametrize("case", CASES)
def test_agrees_with_torch(case, tab):
    case.check(tab, "webgpu")


def test_every_rule_gives_the_bits_of_one_parameter_at_a_time(hardware_tab):
    source = """
        torch.manual_seed(0)
        start, slopes = ([torch.randn(size) for size in (5, 64, 130)] for _ in range(2))
        def run(rule, groups_of):
            parameters = [nn.Parameter(one.clone()) for one in start]
            optimizer = getattr(torch.optim, rule)(groups_of(parameters), lr=.1)
            for _ in range(3):
                optimizer.zero_grad()
                for parameter, slope in zip(parameters, slopes):
                    parameter.grad = parameter.detach() * slope
                optimizer.step()
            return torch.cat(parameters)
        rules = "SGD AdamW Adamax NAdam RAdam RMSprop Adagrad Adadelta ASGD Rprop".split()
        results = [(run(rule, list), run(rule, lambda all: [{"params": one} for one in all])) for rule in rules]
        [rule for rule, (together, alone) in zip(rules, results) if not torch.equal(together, alone)]"""
    assert hardware_tab.run(source, "webgpu") == []


RESUMED = """
import copy
def start():
    torch.manual_seed(0)
    model = nn.Sequential(nn.Linear(9, 150), nn.Tanh(), nn.Linear(150, 130), nn.LayerNorm(130), nn.Linear(130, 3))
    groups = [{'params': [p for p in model.parameters() if p.dim() == rank]} for rank in (2, 1)]
    return model, torch.optim.AdamW(groups, .01), torch.randn(7, 9)
def step(model, optimizer, inputs):
    optimizer.zero_grad()
    model(inputs).square().mean().backward()
    norm = nn.utils.clip_grad_norm_(model.parameters(), .01)
    optimizer.step()
    return norm.item(), nn.utils.parameters_to_vector(model.parameters()).tolist()
def resume(run):
    again = start()
    for new, old in zip(again[:2], run):
        new.load_state_dict(copy.deepcopy(old.state_dict()))
    return again
run = start()
[step(*resume(run)) == step(*run) for _ in range(8)]
"""


def test_a_clipped_run_resumes_bit_for_bit(hardware_tab):
    assert hardware_tab.run(RESUMED, "webgpu") == [True] * 8


def test_a_kept_parameter_does_not_hold_its_models_memory(tab):
    source = """
        import js
        def held():
            torch.empty_cache()
            return js.borch.gpuIfAny().pool.liveBytes
        before, model = held(), nn.Linear(512, 512)
        model(torch.ones(1, 512)).sum().backward()
        torch.optim.SGD(model.parameters()).step()
        bias, values = model.bias.detach(), model.bias.detach().clone()
        del model
        held() - before, torch.equal(bias, values)"""
    grown, is_intact = tab.run(source, "webgpu")
    assert grown <= 2 * 512 * 4 and is_intact
