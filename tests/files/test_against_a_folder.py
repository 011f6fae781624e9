"""Two kernels take turns at random file operations, and a real folder says what each should give."""

import ast
import collections
import random
from pathlib import Path

import pytest
from harness import file_operations
from harness.file_operations import Operations

NAMES = ["a", "b", "__proto__", "수업 1"]
FLAGS = [
    "RDONLY",
    "RDWR",
    "RDWR CREAT",
    "RDWR CREAT",
    "RDWR CREAT TRUNC",
    "WRONLY CREAT APPEND",
    "RDWR CREAT APPEND",
    "WRONLY CREAT EXCL",
]
# Around the sizes at which extents are gathered and split, and at which a write takes two transactions.
SIZES = [1, 7, 100, 3000, 4096, 5000, 70_000, 262_144, 300_000] * 3 + [2_200_000]


def operation(rng):
    def path():
        return "/" + "/".join(rng.choices(NAMES, k=rng.choice([1, 1, 1, 2, 2, 3])))

    slot, seed, size, position = rng.randrange(3), rng.randrange(10**6), *rng.choices(SIZES, k=2)
    weighted = [
        (6, ("open", slot, path(), rng.choice(FLAGS))),
        (1, ("close", slot)),
        (7, ("write", slot, seed, size)),
        (5, ("read", slot, size)),
        (5, ("seek", slot, *rng.choice([(0, 0), (position, 0), (-position, 1), (-position, 2), (0, 2)]))),
        (1, ("resize", slot, rng.choice([0, size]))),
        (2, ("status", slot)),
        (2, ("mapped", slot, rng.choice([0, position]), seed, size)),
        (3, ("put", path(), rng.choice(["wb", "ab", "xb", "r+b"]), seed, size)),
        (3, ("get", path())),
        (1, ("size", path())),
        (1, ("listdir", path())),
        (3, ("mkdir", path())),
        (1, ("rmdir", path())),
        (2, ("unlink", path())),
        (4, ("rename", path(), path())),
        (1, ("truncate", path(), rng.choice([0, size]))),
        (0.5, ("rmtree", path())),
    ]
    return rng.choices([one for _, one in weighted], [weight for weight, _ in weighted])[0]


@pytest.mark.parametrize("seed", range(3))
def test_two_kernels_see_what_two_processes_would(kernels, tmp_path, seed):
    rng, successes = random.Random(seed), collections.Counter()
    source = Path(file_operations.__file__).read_text()
    for kernel in kernels:
        kernel.run(f"{source}\nos.makedirs('{seed}', exist_ok=True)\noperations = Operations('{seed}')")
    pairs = [(kernel, Operations(str(tmp_path))) for kernel in kernels]
    for turn in range(100):
        kernel, oracle = rng.choice(pairs)
        batch = [operation(rng) for _ in range(rng.randint(1, 12))] + [("everything",)] * (turn % 20 == 19)
        found, expected = (
            ast.literal_eval(kernel.run(f"print(operations.apply({batch}))")),
            oracle.apply(batch),
        )
        assert list(zip(batch, found, strict=True)) == list(zip(batch, expected, strict=True)), f"turn {turn}"
        successes.update(
            name for (name, *_), got in zip(batch, found, strict=True) if not isinstance(got, str)
        )
    for _, oracle in pairs:
        oracle.apply([("close", slot) for slot in range(3)])
    assert all(successes[name] for name in ("write", "read", "rename", "unlink", "mkdir", "put", "get"))
