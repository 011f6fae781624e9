"""The usual calls reach the runtime with no Python code between, and keep Python's accounts in order."""

import pytest
from harness import Case

FRAMES = """
import sys
def frames_of(call):
    call()
    names = []
    sys.setprofile(lambda frame, event, _: event == "call" and names.append(frame.f_code.co_name))
    try: call()
    finally: sys.setprofile(None)
    return names[1:]
"""

CASES = [
    Case(
        "integers-of-every-size",
        "values = [0, -1, 2**30 - 1, 2**30, -(2**30), 2**31, -(2**31) - 1, 2**53 + 1, -(2**63), 2**63 - 1]\n"
        "[torch.full((), value).item() for value in values]",
    ),
    Case("an-integer-too-large", "torch.ones(2) + 2**64", raises=True),
    Case(
        "a-size-is-a-tuple",
        "s = torch.ones(2, 300).shape\nhash(s) == hash((2, 300)), {(2, 300): 1}[s], s[-1], s[-2], s[True], s[1:]",
    ),
    Case("past-the-end-of-a-size", "torch.ones(2, 3).shape[2]", raises=True),
    Case("before-the-start-of-a-size", "torch.ones(2, 3).shape[-3]", raises=True),
    Case("past-the-last-dimension", "torch.ones(2, 3).size(2)", raises=True),
    Case("a-size-of-other-integers", "torch.zeros(torch.Size([np.int64(2), 3]))"),
    Case(
        "the-shape-follows-the-tensor",
        "t = torch.ones(2, 3)\nbefore = t.shape\nt.t_()\nturned = t.shape\nt.data = torch.ones(4).long()\n"
        "before, turned, t.shape, t.dtype",
    ),
    Case(
        "an-argument-comes-back-as-itself",
        "t, out = torch.ones(2), (torch.empty(0), torch.empty(0).long())\n"
        "t.add_(1) is t, t.contiguous() is t, torch.sort(t, out=out)[1] is out[1], hash(t) == id(t)",
    ),
    Case(
        "only-a-new-tensor-starts-at-version-0",
        "w = torch.ones(2, requires_grad=True)\n(w * w).sum().backward()\nbefore = w.grad._version\nw.grad.mul_(2)\n"
        "w.grad._version - before, torch.eye(2)._version",
    ),
    Case(
        "members-of-a-module",
        "from collections import OrderedDict\nm = nn.Sequential(OrderedDict(norm=nn.BatchNorm1d(2, affine=False)))\n"
        "found = m.norm.weight, m.norm.running_var, hasattr(m, 'other'), hasattr(object.__new__(nn.Linear), 'weight')\n"
        "m.norm._parameters = OrderedDict(running_var=nn.Parameter(torch.zeros(1)))\nfound, m.norm.running_var",
    ),
    Case("an-operator-declines", "class Other:\n  def __radd__(self, _): return 7\ntorch.ones(1) + Other()"),
    Case("an-operator-refuses", "torch.ones(1) - None", raises=True),
    Case(
        "a-subclass-with-a-finaliser",
        "seen = []\nclass Noted(torch.Tensor):\n  def __del__(self): seen.append(self.tolist())\n"
        "torch.ones(2).as_subclass(Noted)\nseen",
    ),
]


@pytest.mark.parametrize("case", CASES)
def test_matches_pytorch(case, tab):
    case.check(tab, "cpu")


def test_usual_calls_run_no_python(tab):
    usual, unusual = tab.run(
        FRAMES
        + """
t, layer = torch.ones(2, 4), nn.Linear(4, 3)
def usual():
    F.linear(-t * 2.0 + t, layer.weight).sum((0,), keepdim=True, dtype=torch.float32).view(t.shape[0] - 1, -1)
    torch.cat([1 - t[..., :2], t[0, None].expand(t.shape)[:, 2:]], 1).split(t.size(0))
    t[0] = t.dim()
frames_of(usual), frames_of(lambda: t.view(np.int64(8)))""",
        "cpu",
    )
    assert usual == [] and "invoke" in unusual


def test_a_module_without_hooks_goes_straight_to_forward(tab):
    plain, hooked = tab.run(
        FRAMES
        + """
t, layer = torch.ones(2, 4), nn.Linear(4, 3)
plain = frames_of(lambda: layer(input=t))
layer.register_forward_hook(lambda *_: None)
plain, frames_of(lambda: layer(t))""",
        "cpu",
    )
    assert plain == ["forward"] and "call_with_hooks" in hooked


def test_calls_leave_no_object_behind(tab):
    growth, references, is_freed = tab.run(
        """
        import gc, sys, warnings
        t = torch.ones(300, 2)
        def calls():
            for i in range(300):
                t.add_(i), t.shape, t.size(0), t.dtype, t.max(0), t.unbind(1), t.view(np.int64(600)), torch.memory()
                t.to(torch.device("cpu")), t.sum().item(), t[:1].std()
                try: t.view(7)
                except RuntimeError: pass
            gc.collect()
        def counts(): return [sys.getrefcount(one) for one in (t, torch.float32, torch.Size, torch.Tensor)]
        calls()
        held, before, memory = counts(), len(gc.get_objects()), torch.memory()
        calls()
        len(gc.get_objects()) - before, [a - b for a, b in zip(counts(), held)], torch.memory() == memory""",
        "cpu",
    )
    assert growth < 50 and references == [0, 0, 0, 0] and is_freed


def test_an_exception_outlives_the_tensors_that_it_frees(tab):
    assert tab.run("""
        import weakref
        def hooked():
            t, hook = torch.ones(1, requires_grad=True) * 2, lambda grad: grad
            t.register_hook(hook)
            hooks.append(weakref.ref(hook))
            return t
        hooks = []
        try: [hooked(), 1 / 0]
        except ZeroDivisionError: is_caught = True
        is_caught, hooks[0]()""") == (True, None)


def test_a_list_that_holds_itself_is_a_recursion_error(tab):
    outcome = tab.execute("loop = []; loop += [loop, loop]; torch.cat(loop)")
    assert outcome["error"][0][0] == "RecursionError"


@pytest.mark.parametrize(
    "loop",
    [
        "layer.forward = layer.__call__",
        "Layer.forward = nn.Module.__call__",
        "Layer.forward = layer",
        "Layer.forward = staticmethod(layer.__call__)",
        "Layer.forward = property(lambda self: self)",
        "Layer.__getattribute__ = lambda me, name: me if name == 'forward' else object.__getattribute__(me, name)",
    ],
)
def test_a_module_whose_forward_is_its_call_is_a_recursion_error(tab, loop):
    outcome = tab.execute(f"""
        import sys
        class Layer(nn.Module): pass
        layer, limit = Layer(), sys.getrecursionlimit()
        {loop}
        sys.setrecursionlimit(150)
        try: layer(torch.ones(1))
        finally: sys.setrecursionlimit(limit)""")
    assert outcome["error"][0][0] == "RecursionError"


def test_more_strings_than_are_remembered(tab):
    assert tab.run("""
        def refusal(mode):
            try: F.gelu(torch.ones(1), approximate=mode)
            except RuntimeError: return True
            return False
        {(refusal(f"é{i}"), refusal("".join(["ta", "nh"]))) for i in range(700)}""") == {(True, False)}


def test_a_loop_of_ops_looks_for_stop_every_few_ops(tab):
    tab.javascript(
        "globalThis.polls = 0; pyodide.setInterruptBuffer({ get 0() { polls++; return 0; }, set 0(_) {} })"
    )
    try:
        polls = tab.run("""
            import js
            t, before = torch.ones(2), js.polls
            for _ in range(1000): t = t * t
            js.polls - before""")
    finally:
        tab.javascript("pyodide.setInterruptBuffer()")
    assert 150 < polls < 400
