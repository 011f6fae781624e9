"""Python has no list of ops: it asks borch.ts."""

import ast
from pathlib import Path

import pytest
from harness import RemoteError

SURFACE = Path(__file__).parents[2] / "borch_webgpu"


def refusal(tab, source):
    with pytest.raises(RemoteError) as raised:
        tab.run(source)
    return raised.value.kinds[0], raised.value.message


def test_an_op_declared_in_the_runtime_alone_is_a_function_a_method_and_documented(tab, backend):
    tab.javascript(f"""
        borch.op("scaledCube{backend.title()}[_](input: Tensor, by: float = 2)", "A cube, scaled.").pointwise({{
          formula: "by * input * input * input", derivative: {{ input: "grad * by * 3 * input * input" }} }});""")
    name = f"scaled_cube_{backend}"
    values, listed, documented = tab.run(
        f"""
        import inspect
        x = torch.tensor([2.0], requires_grad=True)
        torch.{name}(x).backward()
        values = x.grad.item(), x.{name}(by=0.5).item(), torch.ones(1).{name}_().item()
        values, ["{name}" in dir(place) for place in (torch, x, torch.Tensor)], (str(inspect.signature(torch.{name})), torch.{name}.__doc__)""",
        backend,
    )
    assert values == (24, 4, 2) and all(listed)
    assert documented[0] == "(input, by=2)" and "A cube, scaled." in documented[1]


@pytest.mark.parametrize(
    "call",
    [
        "torch.relu(x, sloep=1)",
        "x.sum(dims=0)",
        "F.softmax(x, dim=0, axes=1)",
        "torch.zeros(2, colour=1)",
        "x.max(dimm=0)",
    ],
)
def test_an_unknown_keyword_is_a_type_error(tab, call):
    kind, message = refusal(tab, f"x = torch.ones(2); {call}")
    assert kind == "TypeError" and call.rpartition("=")[0].replace("(", " ").split()[-1] in message


@pytest.mark.parametrize("place", ["torch", "torch.ones(1)", "F"])
def test_a_missing_name_is_given_in_both_spellings(tab, place):
    kind, message = refusal(tab, f"{place}.masked_thing")
    assert kind == "AttributeError"
    assert "masked_thing" in message and "maskedThing" in message and "borch.ts has no such name" in message


def test_a_name_that_is_not_a_method_says_where_it_is(tab):
    kind, message = refusal(tab, "torch.ones(1).cross_entropy")
    assert kind == "AttributeError" and "has `crossEntropy`, but not as a tensor method" in message
    assert "torch.nn.functional.cross_entropy" in message


def test_numpy_never_stands_in(tab):
    assert refusal(tab, "torch.ones(3).ptp()")[0] == refusal(tab, "torch.polyfit")[0] == "AttributeError"


def test_the_count_of_what_python_composes_moves_only_on_purpose(tab):
    """Public functions of `torch`, `F` and `Tensor` that are written in Python rather than forwarded."""
    counts = tab.run("""
        import types
        def own(place):
            found = [value for name, value in vars(place).items() if not name.startswith("_") and isinstance(value, types.FunctionType)]
            return sum(function.__code__.co_name != "forwarded" for function in found)
        own(torch), own(F), own(torch.Tensor)""")
    assert counts == (34, 2, 23)


def test_one_file_touches_javascript():
    def imports(path):
        nodes = list(ast.walk(ast.parse(path.read_text())))
        names = [alias.name for node in nodes if isinstance(node, ast.Import) for alias in node.names]
        return {
            name.partition(".")[0]
            for name in names + [node.module or "" for node in nodes if isinstance(node, ast.ImportFrom)]
        }

    assert [
        path.name for path in SURFACE.rglob("*.py") if imports(path) & {"js", "pyodide", "_borch_bridge"}
    ] == ["bridge.py"]


def test_a_wait_wakes_python_without_a_turn_of_the_event_loop(tab):
    """A turn would cost ten times as much as the wait itself."""
    scheduled = tab.run(
        """
        import asyncio
        loop, calls = asyncio.get_event_loop(), []
        x = torch.ones(4) + 1
        plain = loop.call_soon
        loop.call_soon = lambda *args, **keywords: calls.append(args) or plain(*args, **keywords)
        try: value = x.sum().item()
        finally: del loop.call_soon
        value, len(calls)""",
        "webgpu",
    )
    assert scheduled == (8, 0)


def test_cuda_is_absent_and_the_gpu_works_all_the_same(tab):
    before = tab.javascript("return borch.statistics().dispatches")
    assert tab.run(
        "x = torch.ones(300, 300); torch.cuda.is_available(), str(x.device), (x @ x).mean().item()"
    ) == (False, "cpu", 300)
    assert tab.javascript("return borch.statistics().dispatches") > before
    assert tab.run("torch.backend()").startswith("webgpu: ") and tab.run("torch.backend()", "cpu") == "cpu"


def test_small_work_stays_on_the_cpu(tab):
    before = tab.javascript("return borch.statistics().dispatches")
    assert (
        tab.run("x = torch.ones(100, requires_grad=True); (x * x).sum().backward(); x.grad.sum().item()")
        == 200
    )
    assert tab.javascript("return borch.statistics().dispatches") == before


def test_a_mask_among_large_kernels_is_made_on_the_gpu(tab):
    tab.run("""
        import builtins
        x, allowed = torch.ones(8, 100, 100), torch.ones(100, 100).tril()
        builtins.attend = lambda x=x, allowed=allowed: (x * 2).masked_fill(allowed == 0, 0).sum().item()
        attend()""")
    before = tab.javascript("return borch.statistics().uploads")
    assert tab.run("import builtins; vars(builtins).pop('attend')()") == 80_800
    assert tab.javascript("return borch.statistics().uploads") == before


def test_the_profiler_counts_ops_and_their_kernels(tab):
    events, table = tab.run(
        """
        x = torch.ones(64, 64, requires_grad=True)
        with torch.profiler.profile() as recorded:
            with torch.profiler.record_function("step"):
                for _ in range(3): (x @ x).log_softmax(0).sum().backward()
        averages = recorded.key_averages()
        {e.key: (e.count, e.kernels, e.self_device_time_total > 0) for e in averages}, averages.table(sort_by="cuda_time_total", row_limit=2)""",
        "webgpu",
    )
    assert events["log_softmax"] == (3, 3, True) and events["MmBackward0"][0] == 3 and events["step"][0] == 1
    assert "Self GPU" in table and len(table.splitlines()) == 8
