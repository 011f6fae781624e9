import pytest
from harness import Case

TRAIN = """
a, b, frozen = x(5, 3), x(3), x(2, grad=False)
def loss():
    return ((a @ b - 1) ** 2).sum()
def train(optimizer, steps=3):
    for _ in range(steps):
        optimizer.zero_grad()
        loss().backward()
        optimizer.step()
    return a, b, optimizer.state_dict()
"""

CASES = [
    Case("sgd", TRAIN + "train(torch.optim.SGD([a, frozen, b], lr=.01))"),
    Case("damped-momentum-starts-undamped", TRAIN + "train(torch.optim.SGD([a, b], .01, .9, .5, .1))"),
    Case(
        "adam-groups",
        TRAIN
        + "o = torch.optim.Adam([{'params': a, 'lr': .1}, {'params': [frozen, b], 'amsgrad': True}]); print(o); train(o)",
    ),
    Case("named-parameters", TRAIN + "train(torch.optim.AdamW([('a', a), ('b', b)], weight_decay=.3))"),
    Case(
        "resumes",
        TRAIN
        + "saved = copy.deepcopy(train(torch.optim.Adam([a, b], .1))[2]); o = torch.optim.Adam([a, b]); o.load_state_dict(saved); train(o)",
    ),
    Case(
        "late-gradient",
        TRAIN
        + "o = torch.optim.Adam([a, frozen, b]); train(o); frozen.requires_grad_(); frozen.sum().backward(); o.step(); frozen, o.state[frozen]",
    ),
    Case(
        "zeroes-in-place",
        TRAIN + "o = torch.optim.SGD([a, b]); train(o); held = a.grad; o.zero_grad(False); held, b.grad",
    ),
    Case(
        "parameter-shared-with-numpy",
        TRAIN + "n = b.detach().numpy(); train(torch.optim.Adam([a, b], .1)), n",
    ),
    Case(
        "step-hooks",
        TRAIN
        + """
class Loud(torch.optim.Optimizer):
    def step(self):
        print('step')
o = Loud([a], {})
handle = o.register_step_pre_hook(lambda *_: print('before'))
o.register_step_post_hook(lambda *_: print('after'))
o.step(); handle.remove(); o.step()""",
    ),
    Case(
        "lbfgs-line-search",
        """
p = torch.tensor([-1.2, 1], dtype=torch.float64, requires_grad=True)
o, calls = torch.optim.LBFGS([p], max_iter=8, history_size=4, line_search_fn='strong_wolfe'), []
def closure():
    o.zero_grad()
    calls.append((1 - p[0]) ** 2 + 100 * (p[1] - p[0] ** 2) ** 2)
    calls[-1].backward()
    return calls[-1]
[o.step(closure) for _ in range(3)], calls, p""",
    ),
    Case(
        "averaged-models",
        """
from torch.optim.swa_utils import *
torch.manual_seed(0)
model = nn.Sequential(nn.Linear(3, 2), nn.BatchNorm1d(2))
means = [AveragedModel(model), AveragedModel(model, multi_avg_fn=get_ema_multi_avg_fn(.7), use_buffers=True)]
for _ in range(3):
    nn.init.normal_(model[0].weight)
    model(x(5, 3))
    for mean in means:
        mean.update_parameters(model)
update_bn([x(5, 3), x(4, 3)], means[0])
[dict(mean.state_dict()) for mean in means]""",
    ),
    Case(
        "step-invalidates-the-graph",
        TRAIN
        + "o = torch.optim.SGD([a, b]); y = loss(); y.backward(retain_graph=True); o.step(); y.backward()",
        raises=14,
    ),
    Case("no-parameters", "torch.optim.Adam([])", raises=True),
    Case("one-tensor", "torch.optim.SGD(x(2))", raises=True),
    Case("not-a-leaf", "torch.optim.SGD([x(2) * 2])", raises=True),
    Case("negative-rate", "torch.optim.SGD([x(2)], lr=-1)", raises=True),
]


@pytest.mark.parametrize("case", CASES)
def test_agrees_with_torch(case, tab, backend):
    case.check(tab, backend)


def test_state_outlives_scopes_and_nothing_else_does(tab, backend):
    source = """
        class Averaging(torch.optim.Optimizer):
            @torch.no_grad()
            def step(self):
                for p in self.param_groups[0]['params']:
                    self.state[p]['mean'] = self.state[p].get('mean', 0) * .5 + p.grad
                    p -= .1 * self.state[p]['mean']
        p = nn.Parameter(torch.ones(3))
        optimizers, counts = [Averaging([p], {}), torch.optim.Adam([p])], []
        for _ in range(4):
            with torch.scope():
                (p * p).sum().backward()
                for optimizer in optimizers:
                    optimizer.step()
                optimizer.zero_grad()
            counts.append(torch.memory()['tensors'])
        counts, optimizer.state[p]['step'].item()
    """
    counts, steps = tab.run(source, backend)
    assert len(set(counts)) == 1 and steps == 4


def test_a_step_is_one_kernel_and_reads_nothing(tab):
    source = """
        from torch._core.forwarding import runtime
        model = nn.Linear(5, 3)
        optimizer = torch.optim.Adam(model.parameters())
        for _ in range(2):
            scores = model(torch.ones(4, 5))
            counts = [runtime.statistics()]
            loss = F.cross_entropy(scores, torch.tensor([0, 1, 2, 0]))
            counts.append(runtime.statistics())
            loss.backward()
            counts.append(runtime.statistics())
            optimizer.step()
            counts.append(runtime.statistics())
        counts
    """
    start, forward, backward, stepped = tab.run(source, "webgpu")
    assert forward["dispatches"] - start["dispatches"] == 2
    assert stepped["dispatches"] - backward["dispatches"] == 1
    assert stepped["reads"] == start["reads"]


def test_benchmark_timer_reports_the_time_of_one_run(tab):
    source = """
        ticks = [0]
        timer = torch.utils.benchmark.Timer('ticks[0] += 2', timer=lambda: ticks[0] / 1000, globals={'ticks': ticks})
        repr(timer.timeit(50)), timer.blocked_autorange().median
    """
    text, median = tab.run(source)
    assert text.splitlines()[1].strip() == "2.00 ms" and median == pytest.approx(0.002)
