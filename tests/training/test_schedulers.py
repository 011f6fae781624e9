import pytest
from harness import Case

# Halfway, a new optimiser and scheduler take over from the old ones' checkpoints.
RUN = """
from torch.optim.lr_scheduler import *
from torch.optim.swa_utils import SWALR
def build():
    o = torch.optim.{optimizer}([{{'params': [x(1)], 'lr': .5}}, {{'params': [x(1)]}}], lr=.1)
    return o, {scheduler}
o, s = build()
for epoch in range(12):
    if epoch == 6:
        saved = copy.deepcopy((o.state_dict(), s.state_dict()))
        o, s = build()
        o.load_state_dict(saved[0]); s.load_state_dict(saved[1])
    print(*(f'{{rate:.12f}}' for rate in s.get_last_lr()), [f"{{g.get('momentum', g.get('betas', [0])[0]):.12f}}" for g in o.param_groups])
    o.step()
    s.step({argument})
sorted(s.state_dict()), sorted(o.param_groups[0])
"""


def schedule(scheduler, optimizer="SGD", argument=""):
    return Case(f"{scheduler}.step({argument})", RUN.format(**locals()))


CASES = [
    schedule("LambdaLR(o, [lambda e: .9**e, lambda e: 1 / (e + 1)])"),
    schedule("MultiplicativeLR(o, lambda e: .9)"),
    schedule("StepLR(o, 3, .5)"),
    schedule("StepLR(o, 3, .5)", argument="2 * epoch"),
    schedule("MultiStepLR(o, [2, 2, 7])"),
    schedule("MultiStepLR(o, [2, 2, 7])", argument="epoch"),
    schedule("ConstantLR(o)"),
    schedule("LinearLR(o, .2, .9, 8)"),
    schedule("ExponentialLR(o, .8)"),
    schedule("PolynomialLR(o, 9, 2)"),
    schedule("CosineAnnealingLR(o, 4, .01)"),
    schedule("CosineAnnealingWarmRestarts(o, 2, 2, .01)"),
    schedule("CosineAnnealingWarmRestarts(o, 2, 3)", argument="epoch * 1.3"),
    schedule("CyclicLR(o, .01, [.3, .2], 2, 3, 'triangular2')"),
    schedule("CyclicLR(o, .01, .3, 2, mode='exp_range', gamma=.9)", "Adam"),
    schedule("OneCycleLR(o, [1, .3], epochs=3, steps_per_epoch=4)", "Adam"),
    schedule("OneCycleLR(o, 1, 12, three_phase=True, anneal_strategy='linear')"),
    schedule(
        "ReduceLROnPlateau(o, patience=1, cooldown=1, min_lr=.002)", argument="torch.tensor(abs(epoch - 2.))"
    ),
    schedule(
        "ReduceLROnPlateau(o, 'max', patience=2, threshold=2, threshold_mode='abs')", argument="epoch / 2"
    ),
    schedule(
        "SequentialLR(o, [LinearLR(o, .1, 1, 3), CosineAnnealingLR(o, 5), ExponentialLR(o, .5)], [3, 8])"
    ),
    schedule("ChainedScheduler([ConstantLR(o, .5, 3), ExponentialLR(o, .9)])"),
    schedule("SWALR(o, .05, 8)"),
    Case(
        "one-cycle-overrun",
        RUN.format(scheduler="OneCycleLR(o, 1, 10)", optimizer="SGD", argument=""),
        raises=True,
    ),
]


@pytest.mark.parametrize("case", CASES)
def test_agrees_with_torch(case, tab):
    case.check(tab, "cpu")
