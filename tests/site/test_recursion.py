"""Runaway recursion raises RecursionError, where the browser's stack would overflow and kill Python."""

import json

import pytest

HELPERS = """
import copy, functools, json, pickle, sys, time, numpy, torch

def nest(depth, wrap=lambda inner: [inner]):
    inner = None
    for _ in range(depth): inner = wrap(inner)
    return inner

def outcome(source):
    try:
        return eval(source)
    except RecursionError:
        return "RecursionError"

class Loop(torch.nn.Module):
    def forward(self, x): return self(x)

class Waiting(torch.nn.Module):
    def forward(self, x):
        time.sleep(0)
        return self(x)

class Odd:
    def __getattr__(self, name): return self.other
    def __repr__(self): return f"{self}"
    def __add__(self, other): return self + other
    size = property(lambda self: getattr(self, "size"))

class Node:
    def __init__(self, next): self.next = next

def plain(n): return n and 1 + plain(n - 1)
cached = functools.cache(lambda n: n and 1 + cached(n - 1))
def patient(): time.sleep(0); patient()
def retry():
    try: int('x')
    except ValueError: retry()
def partial(): return functools.partial(partial)()
def mapped(x): return list(map(mapped, [x]))
def summed(): return sum(summed() for _ in "x")
def ufunc(x): return numpy.frompyfunc(ufunc, 1, 1)(x)
"""
RUNAWAY = [
    "Loop()(1)",
    "Waiting()(1)",
    "Odd().missing",
    "repr(Odd())",
    "Odd() + 1",
    "Odd().size",
    "plain(-1)",
    "patient()",
    "cached(-1)",
    "partial()",
    "mapped(1)",
    "summed()",
    "ufunc(1)",
    "copy.deepcopy(nest(50_000))",
    "pickle.dumps(nest(50_000))",
    "json.dumps(nest(50_000))",
    "json.loads('[' * 50_000)",
    "repr(nest(50_000))",
    "nest(50_000) == nest(50_000)",
    "eval('1 + ' * 50_000 + '1')",
]
DEEP = {
    "plain(950)": 950,
    "cached(450)": 450,
    "nest(200, lambda inner: torch.nn.Sequential(inner or torch.nn.ReLU()))(torch.ones(1)).item()": 1.0,
    "len(json.dumps(json.loads('[' * 900 + ']' * 900)))": 1800,
    # Freeing a linked list recurses too.
    "type(nest(100_000, Node)).__name__": "Node",
}


@pytest.fixture(scope="module")
def lab(lab_in_each_browser):
    assert lab_in_each_browser.run(HELPERS) == ""
    return lab_in_each_browser


def outcomes(lab, sources):
    return json.loads(lab.run(f"print(json.dumps({{one: outcome(one) for one in {list(sources)}}}))"))


def test_a_module_that_calls_itself_raises_and_variables_survive(lab):
    shown = lab.run("kept = 7; Loop()(torch.ones(1))")
    assert "in Loop.forward" in shown
    assert shown.splitlines()[-1].startswith("RecursionError: maximum recursion depth exceeded")
    assert lab.run("kept") == "7"


@pytest.mark.parametrize("limit", [20_000, 1000])
def test_every_way_through_c_raises(lab, limit):
    assert lab.run(f"sys.setrecursionlimit({limit})") == ""
    assert outcomes(lab, RUNAWAY) == dict.fromkeys(RUNAWAY, "RecursionError")


def test_a_long_chain_of_exceptions_is_cut(lab):
    shown = lab.run("retry()")
    assert "The exceptions before this one are not shown" in shown and 5 < shown.count("During handling") < 25


def test_depth_that_ends_is_allowed(lab):
    assert outcomes(lab, DEEP) == DEEP


def test_a_raised_limit_outlasts_its_cell(lab):
    lab.run("sys.setrecursionlimit(100_000)")
    assert lab.run("plain(90_000)") == "90000"
    shown = lab.run("plain(-1)")
    assert "RecursionError" in shown and "more frames in the middle are not shown" in shown
    lab.run("sys.setrecursionlimit(1000)")
    assert outcomes(lab, ["plain(1000)"]) == {"plain(1000)": "RecursionError"}
