"""Random programs of views, in-place writes, broadcasts and backward passes, held to real PyTorch."""

import math
import random

import pytest
import torch
from harness import assert_same, portable

# A program is a function, so that its tensors die with its frame.
RUNNER = """
import gc
def outcome(program):
    scope = {"torch": torch}
    exec(program, scope)
    try:
        return scope["program"]()
    except RuntimeError as error:
        return " ".join(str(error).split()[:8])
def leaked(program):
    gc.collect()
    before = torch.memory()
    outcome(program)
    return torch.memory() != before
"""


class Program:
    """Grows line by line. Real PyTorch runs each line, which tells the shapes and weeds out illegal ones."""

    def __init__(self, seed):
        self.random = random.Random(seed)
        self.lines, self.scope, self.leaves, self.names = [], {"torch": torch}, [], []
        for _ in range(2):
            shape = [self.random.randint(1, 4) for _ in range(self.random.randint(1, 3))]
            self.define(f"{self.leaf(shape)} * 1")
        self.define(self.values([3, 4]))
        while len(self.lines) < 22:
            self.random.choices([self.view, self.write, self.compute], [4, 3, 2])[0]()

    def values(self, shape):
        numbers = [self.random.randint(-8, 8) / 8 for _ in range(math.prod(shape))]
        return f"torch.tensor({numbers}).view({list(shape)}).clone()"

    def attempt(self, line):
        try:
            exec(line, self.scope)
        except (RuntimeError, IndexError):
            return False
        self.lines.append(line)
        return True

    def leaf(self, shape):
        self.leaves.append(f"leaf{len(self.leaves)}")
        self.attempt(f"{self.leaves[-1]} = {self.values(shape)}.requires_grad_()")
        return self.leaves[-1]

    def define(self, expression):
        if self.attempt(f"t{len(self.names)} = {expression}"):
            self.names.append(f"t{len(self.names)}")

    def pick(self):
        name = self.random.choice(self.names[-5:])
        return name, self.scope[name]

    def broadcast_operand(self, shape):
        kept = shape[self.random.randint(0, len(shape)) :]
        return self.leaf([self.random.choice([size, size, 1]) for size in kept])

    def view(self):
        name, tensor = self.pick()
        dim, other = (self.random.randrange(max(tensor.dim(), 1)) for _ in range(2))
        lead = ":, " * dim
        order = self.random.sample(range(tensor.dim()), tensor.dim())
        views = [
            f"[{lead}-1]", f"[{lead}1:]", f"[{lead}::2]", f"[{lead}None]", f".transpose({dim}, {other})", f".permute({order})",
            ".view(-1)", ".reshape(-1, 2)", ".flatten()", ".squeeze()", f".diagonal(0, {dim}, {other})", f".narrow({dim}, 0, 1)",
            f".expand({[2, *tensor.shape]})", f".unfold({dim}, 2, 2)", ".contiguous()", ".detach()",
        ]  # fmt: skip
        self.define(name + self.random.choice(views))

    def write(self):
        name, tensor = self.pick()
        if 0 in tensor.stride() or tensor.numel() == 0:
            return
        operand = self.broadcast_operand(tensor.shape)
        writes = [
            f".add_({operand}, alpha=2)", f".mul_({operand})", f".copy_({operand})", f"[...] = {operand}", " *= 0.5", ".zero_()",
            ".relu_()", ".neg_()", f"[{name} > 0.3] = 0.25", "[[-1]] = 1.5", f"[[0]] += {operand}.sum()", f".sub_({name}.sum())",
        ]  # fmt: skip
        self.attempt(name + self.random.choice(writes))

    def compute(self):
        (name, tensor), (other, _) = self.pick(), self.pick()
        operand = self.broadcast_operand(tensor.shape)
        results = [
            f"{name} + {other}",
            f"{name} - {operand}",
            f"{name}.clone() * {other}.clone()",
            f"{name} * {operand}",
        ]
        self.define(self.random.choice([*results, f"{name}.sum(0)", f"torch.stack([{name}, {name}])"]))

    def source(self):
        terms = [f"({name} * {self.values(self.scope[name].shape)}).sum()" for name in self.names]
        ending = [
            f"({' + '.join(terms)}).backward()",
            f"return [{', '.join(self.names)}], [{', '.join(f'{leaf}.grad' for leaf in self.leaves)}]",
        ]
        return "def program():\n" + "".join(f"    {line}\n" for line in self.lines + ending)


def expected_outcome(program):
    scope = {"torch": torch}
    exec(RUNNER, scope)
    return portable.loads(portable.dumps(scope["outcome"](program)))


@pytest.mark.parametrize("batch", range(4))
def test_chains_agree_with_torch_and_leak_nothing(batch, tab, backend):
    programs = [Program(f"{batch}.{i}").source() for i in range(25)]
    expected = [expected_outcome(program) for program in programs]
    assert sum(not isinstance(answer, str) for answer in expected) > 12, "too few reach their gradients"
    actual = tab.run(RUNNER + "[(leaked(p), outcome(p)) for p in programs]", backend, programs=programs)
    for program, (leaked, ours), theirs in zip(programs, actual, expected, strict=True):
        assert_same(ours, theirs, program)
        assert not leaked, program
