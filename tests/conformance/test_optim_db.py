"""Judges our optimisers by the configurations in PyTorch's own table, `optim_db`."""

import pytest
import torch
from harness import assert_same, portable
from harness.compare import HELPERS, TOLERANCES, reference
from torch.testing._internal.common_optimizers import optim_db

# SparseAdam needs sparse gradients, and raises to say so.
ENTRIES = {entry.optim_cls.__name__: entry for entry in optim_db if not entry.only_supports_sparse_grads}

# From the sixth step on RAdam takes its other branch. L-BFGS's state is rounding noise once it has converged.
STEPS = """
def train(options):
    parameters = [x(5, 3, dtype=dtype), x(2, 7, dtype=dtype)] + [x(3, dtype=dtype)] * (name != 'Muon')
    centres = [x(*p.shape, dtype=dtype, grad=False) for p in parameters]
    optimizer = getattr(torch.optim, name)(parameters, **options)
    def closure():
        optimizer.zero_grad()
        gaps = [torch.view_as_real(p - c) if p.is_complex() else p - c for p, c in zip(parameters, centres)]
        loss = sum((gap * gap * (i + 1)).sum() for i, gap in enumerate(gaps))
        loss.backward()
        return loss
    for _ in range(1 if name == 'LBFGS' else 7):
        optimizer.step(closure)
    saved = optimizer.state_dict()
    return parameters, saved['param_groups'], None if name == 'LBFGS' else saved['state']
[train(options) for options in configurations]
"""


def check(tab, backend, name, dtype):
    configurations = [sample.kwargs for sample in ENTRIES[name].optim_inputs_func(device="cpu", dtype=dtype)]
    values = {"name": name, "dtype": dtype, "configurations": configurations}
    expected = reference(HELPERS + STEPS, **values)
    assert "error" not in expected, expected["error"][2]
    # Muon works out its step in bfloat16.
    tolerances = TOLERANCES | ({torch.float32: TOLERANCES[torch.bfloat16]} if name == "Muon" else {})
    assert_same(
        tab.run(HELPERS + STEPS, backend, **values), portable.loads(expected["value"]), tolerances=tolerances
    )


@pytest.mark.parametrize("name", ENTRIES)
def test_steps_agree_with_torch(name, tab, backend):
    check(tab, backend, name, torch.float32)


@pytest.mark.parametrize("name", [name for name, entry in ENTRIES.items() if entry.supports_complex])
def test_complex_parameters_agree_with_torch(name, tab):
    check(tab, "cpu", name, torch.complex64)
