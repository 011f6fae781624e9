"""The sweep's judge, with the desktop in the kernel's place and faults put into it."""

from types import SimpleNamespace

import pytest
from harness import reference
from libraries.sweep import Trial, judging

MODEL = "model, inputs = nn.Sequential(nn.Linear(40, 30), nn.Tanh()), {'input': torch.randn(2, 40)}"


@pytest.mark.parametrize(
    ("fault", "verdict"),
    [
        ("", judging.AGREES),
        ("model[1] = nn.Softsign()", judging.DIFFERS),
        ("model[0].bias.register_hook(lambda gradient: gradient * 1.01)", judging.DIFFERS),
        ("model[0].bias.register_hook(lambda gradient: gradient * math.nan)", judging.DIFFERS),
        ("model[0].bias.requires_grad_(False)", judging.DIFFERS),
        ("model[1] = nn.Linear(2, 2)", judging.RAISES),
    ],
)
def test_a_fault_is_found(fault, verdict):
    kernel = SimpleNamespace(execute=lambda source, _: reference(source.replace(MODEL, f"{MODEL}\n{fault}")))
    assert judging.judge([Trial("model = None"), Trial(MODEL)], kernel, "cpu")[0] == verdict


def test_what_the_desktop_cannot_run_is_not_judged():
    assert judging.judge([Trial("model = None")], None, "cpu")[0] == judging.UNBUILT
