"""Under `auto` a storage moves between the CPU, the GPU and NumPy's heap, and must never show stale values."""

import random

import pytest
from harness import Case

# Whole numbers keep every sum exact. A matrix is worth a dispatch, and its rows and corners are not.
START = """\
a, b, c = (torch.randint(-3, 4, (260, 260)).float() for _ in range(3))
array, row, seen = np.zeros((260, 260), "float32"), torch.zeros(260), []
"""

STEPS = [
    "{x} = ({y} + {z}) % 5",
    "{x} = ({y} @ {z}) % 5",
    "{x} = {y}.t()",
    "{x} = {y}.detach()",
    "{x} = {y}.double().neg().float()",
    "{x} = {y}.long().flip(0).float()",
    "{x} = torch.from_numpy(array)",
    "{x} = copy.deepcopy({y})",
    "{x} = torch.cat([{y}[:{i}], {z}[{i}:]])",
    "{x}.data = {y} - 1",
    "{x}.add_(1)",
    "{x}.copy_({y}.clone())",
    "{x}.copy_({y}.double())",
    "{x}.random_(4)",
    "{x}.zero_()",
    "{x}[{i}] = row.clone()",
    "{x}[:, {i}] += 2",
    "{x}[{i}, 7] = 9",
    "{x}[1:].mul_(-1)",
    "{x}[{y} > 1] = 0",
    "{x}[[{i}, 259]] = {y}[:2] + 1",
    "{x}.index_add_(0, torch.tensor([{i}, {i}]), {y}[:2].clone())",
    "torch.sign({y}.clone(), out={x})",
    "row = {x}[{i}]",
    "row = {x}.sum(0) % 3",
    "row += 1",
    "array = {x}.numpy()",
    "array = array.copy()",
    "array[{i}] -= 1",
    "seen.append({x}[{i}, 7].item())",
    "seen.append({x}.sum())",
    "seen.append({x}[{x} > 2].numel())",
    "seen.append(float(array.sum()))",
]


def program(seed):
    choices = random.Random(seed)
    steps = [
        choices.choice(STEPS).format(
            i=choices.randrange(259), **{name: choices.choice("abc") for name in "xyz"}
        )
        for _ in range(60)
    ]
    body = "\n".join(steps)
    return Case(f"seed-{seed}", f"torch.manual_seed({seed})\n{START}{body}\na, b, c, row, array, seen")


@pytest.mark.parametrize("case", [program(seed) for seed in range(40)])
def test_a_random_program_agrees_with_torch(case, tab):
    case.check(tab, "auto")
