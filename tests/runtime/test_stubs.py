"""The stubs that `tools/stubs` writes, against mypy and against the runtime in a tab."""

import ast
import re
import subprocess
import sys
from collections import defaultdict
from pathlib import Path

import pytest
from harness import Tab

REPO = Path(__file__).parents[2]
STUBS = REPO / "build/stubs/_borch_ops"
FILES = {"Tensor": "tensor", "property": "tensor", "F": "functional"} | {
    surface: surface for surface in ("torch", "linalg", "fft", "special", "runtime")
}

START = """
import torch
import torch.nn.functional as F
from torch import Tensor, nn
from torchvision import ops, transforms

x = torch.ones(2, 2)
"""
# Each expression with its type, which is also checked against the value.
RIGHT = {
    "1 - x @ x.T / 2": "Tensor",
    "(x == 1) & ~(0 < x)": "Tensor",
    "x.view(4, 1).reshape((2, 2)).sum(dim=[0], keepdim=True)": "Tensor",
    "torch.zeros(2, 3, dtype=torch.long, device='cpu').to(torch.float32)": "Tensor",
    "torch.randn(x.shape, generator=torch.Generator(), out=x.clone())": "Tensor",
    "x.contiguous(memory_format=torch.contiguous_format)": "Tensor",
    "torch.einsum('ij,jk', x, x)": "Tensor",
    "F.max_pool1d(x, 2)": "Tensor",
    "torch.special.expit(torch.fft.fft(x).real)": "Tensor",
    "transforms.functional.normalize(x[None], [0.5], [1.0])": "Tensor",
    "x.max()": "Tensor",
    "x.max(1)": "torch.return_types.max",
    "x.sort(descending=True).indices": "Tensor",
    "torch.linalg.svd(x).Vh": "Tensor",
    "x.chunk(2)": "tuple[Tensor, ...]",
    "nn.Parameter(x, False).mul_(2)": "nn.Parameter",
    "nn.Linear(2, 2)(x)": "Tensor",
    "F.embedding(torch.tensor([1]), x)": "Tensor",
    "nn.init.ones_(nn.Conv1d(1, 1, 1).weight)": "Tensor",
    "torch.distributions.Bernoulli(0.5).logits": "Tensor",
    "x.shape[1:]": "torch.Size",
    "x.shape[0]": "int",
    "x.size()": "torch.Size",
    "x.size(0) + x.ndim": "int",
    "torch.equal(x, x)": "bool",
    "torch.half": "torch.dtype",
}
# Each line with mypy's code for its fault.
WRONG = {
    "x.sofmax(1)": "attr-defined",
    "torch.sofmax(x, 1)": "attr-defined",
    "F.rellu(x)": "attr-defined",
    "torch.linalg.svd(x).V": "attr-defined",
    "x.max(1).mean()": "attr-defined",
    "x.cat([x])": "attr-defined",
    "x.sum(dims=1)": "call-arg",
    "x.add(x, 1, 2)": "call-overload",
    "x.abs(out=x)": "call-arg",
    "torch.cat(x, 'a')": "arg-type",
    "x.view(2.5)": "call-overload",
    "x + 'a'": "operator",
    "x.ndim = 3": "misc",
    "nn.Linear(2, 2, bais=False)": "call-arg",
    "nn.ReLU()(x, x)": "call-arg",
    "x.grad.zero_()": "union-attr",
    "ops.nms(x)": "call-arg",
    "n: int = x + 1": "assignment",
    # The desktop's PyTorch has this, so it shows which `torch` was read.
    "torch.quantize_per_channel": "attr-defined",
}


@pytest.fixture(scope="module")
def tab(playwright):
    """Other tests declare ops in the shared tab, and those have no stubs."""
    opened = Tab(playwright)
    yield opened
    opened.close()


@pytest.fixture(scope="module", autouse=True)
def stubs():
    subprocess.run([sys.executable, "-m", "tools.stubs"], cwd=REPO, check=True)


def test_mypy_refuses_each_wrong_line_and_no_other(tmp_path):
    right = [f"assert_type({source}, {kind})" for source, kind in RIGHT.items()]
    lines = ["from typing import assert_type", *START.splitlines(), *right, *WRONG]
    (tmp_path / "program.py").write_text("\n".join(lines))
    command = [sys.executable, "-m", "mypy", tmp_path / "program.py"]
    report = subprocess.run(command, cwd=REPO, capture_output=True, text=True).stdout
    errors = re.findall(r"(?m)program\.py:(\d+): error: .*\[([a-z-]+)\]$", report)
    assert {lines[int(line) - 1]: code for line, code in errors} == WRONG, report


def test_the_right_expressions_have_those_types_in_a_tab(tab):
    checks = [f"isinstance({source}, {kind.partition('[')[0]})" for source, kind in RIGHT.items()]
    assert tab.run(f"{START}[{', '.join(checks)}]", "cpu") == [True] * len(RIGHT)


def functions_in(surface):
    """The overloads of each name, as their `ast.arguments`."""
    found = defaultdict(list)
    for node in ast.walk(ast.parse((STUBS / f"{FILES[surface]}.pyi").read_text("utf-8"))):
        if isinstance(node, ast.FunctionDef):
            found[node.name].append(node.args)
    return found


def calling_form(arguments):
    """Positional names, keyword-only names, and the names that need no value."""
    positional = [one.arg for one in arguments.args] + [f"*{one.arg}" for one in [arguments.vararg] if one]
    keywords = [one.arg for one in arguments.kwonlyargs]
    optional = [one.arg for one in arguments.args[len(arguments.args) - len(arguments.defaults) :]]
    optional += [name for name, default in zip(keywords, arguments.kw_defaults, strict=True) if default]
    return positional, keywords, optional


DECLARED = """
    import sys
    from torch._core import forwarding
    def is_wrapped(name):
        spelling = forwarding.SPELLINGS.get(surface, "")
        if not spelling.startswith("torch."):
            return False
        function = eval(spelling.format(name))
        return function.__code__.co_name != "forwarded"
    {name: forwarding.entry(surface, name)["declarations"] for name in forwarding.names(surface) if not is_wrapped(name)}
"""


@pytest.mark.parametrize("surface", FILES)
def test_every_declaration_has_a_stub_that_is_called_alike(tab, surface):
    declared, stubs = tab.run(DECLARED, "cpu", surface=surface), functions_in(surface)
    assert len(declared) > 10
    for name, declarations in declared.items():
        forms = [calling_form(arguments) for arguments in stubs[name]]
        for declaration in declarations:
            parameters = declaration["parameters"]
            if FILES[surface] == "tensor":
                parameters = [{**parameters[0], "name": "self"}, *parameters[1:]]
            own = {one["name"] for one in parameters}
            wanted = (
                ["*" * one["variadic"] + one["name"] for one in parameters if not one["keywordOnly"]],
                [one["name"] for one in parameters if one["keywordOnly"]],
                [one["name"] for one in parameters if one["defaultText"] and not one["variadic"]],
            )
            found = [[[one for one in part if one.lstrip("*") in own] for part in form] for form in forms]
            assert list(wanted) in found, name


FIRST_REFUSED = """
    import re
    from torch._core import forwarding
    def first_refused(name, keywords):
        receiver = [torch.ones(1)] if surface == "Tensor" else []
        try:
            forwarding.find(surface, name)(*receiver, **dict.fromkeys(keywords))
        except TypeError as error:
            return "".join(re.findall("unexpected keyword argument '(.*)'", str(error)))
    {name: first_refused(name, keywords) for name, keywords in calls.items()}
"""


@pytest.mark.parametrize("surface", ["torch", "Tensor", "F", "linalg"])
def test_the_runtime_binds_the_keywords_that_stubs_add(tab, surface):
    """`out`, `device` and their kin are in no declaration's parameters. A refusal names the first unknown keyword."""
    calls = {}
    for name, [declaration, *others] in tab.run(DECLARED, "cpu", surface=surface).items():
        if not others:
            calls[name] = {one["name"] for one in declaration["parameters"]}
    stubs = functions_in(surface)
    added = {
        name: [*(one.arg for one in stubs[name][0].kwonlyargs if one.arg not in own), "unknown"]
        for name, own in calls.items()
    }
    assert any(len(keywords) > 1 for keywords in added.values())
    refused = tab.run(FIRST_REFUSED, "cpu", surface=surface, calls=added)
    assert {name: keyword for name, keyword in refused.items() if keyword != "unknown"} == {}
