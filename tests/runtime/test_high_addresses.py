"""Addresses from 2 GB on are negative when they leave WebAssembly."""

import pytest
from harness import Tab

# The arrays are never touched, and so take no memory. A chain, unlike a list, frees nothing as it grows.
FILL_THE_FIRST_2_GB = """
import builtins, numpy
ballast = [numpy.empty(2**26, "uint8") for _ in range(33)]

def high(make, address=id):
    global ballast
    while address(made := make()) < 2**31:
        ballast = (ballast, made)
    return made

for size in (2**16, 2**10, *range(512, 0, -8)):
    high(lambda: bytes(size))
builtins.high = high
"""


@pytest.fixture(scope="module")
def crowded(playwright):
    tab = Tab(playwright)
    tab.javascript(f"pyodide.runPython(`{FILL_THE_FIRST_2_GB}`)")
    yield tab
    tab.close()


def test_tensors(crowded):
    assert crowded.run(
        """
        t, sizes = high(lambda: torch.ones(2, 300)), high(lambda: [-1, int("600")])
        class Plain(nn.Parameter): pass
        w = high(lambda: Plain(t))
        w.register_hook(lambda grad: grad * 2)
        w.view(sizes).max(1).values.sum().backward()
        t.mul_(float("1.5")) is t, tuple(t.shape), w.grad.sum().item(), torch.tensor([1.0] * 9000).sum().item()""",
        "webgpu",
    ) == (True, (2, 300), 2, 9000)


@pytest.mark.parametrize("word", ["loss ", "café ", "손실 ", "🔥 "])
@pytest.mark.parametrize("times", [2, 5000])
def test_text_reaches_javascript(crowded, word, times):
    source = f"word = '{word}'; high(lambda: word * {times})"
    assert crowded.javascript(f"return pyodide.runPython(`{source}`)") == word * times


@pytest.mark.parametrize(
    "crossing",
    [
        "copy = to_js(high(lambda: bytes(values)))",
        "copy = Uint8Array.new(len(values)); copy.assign(high(lambda: bytes(values)))",
        "copy = high(Uint8Array.new(to_js(values)).to_bytes)",
        "copy = run_js('(lent) => lent.getBuffer().data.slice()')(high(lambda: bytes(values)))",
    ],
    ids=["converted", "assigned", "from-javascript", "lent"],
)
def test_bytes_cross(crowded, crossing):
    assert crowded.run(
        f"""
        from js import Uint8Array
        from pyodide.code import run_js
        from pyodide.ffi import to_js
        values = list(range(256)) * 40
        {crossing}
        list(copy) == values"""
    )


def test_a_lent_array_keeps_its_shape(crowded):
    assert crowded.run(
        """
        from pyodide.code import run_js
        lent = high(lambda: memoryview(bytes(600)).cast("B", (20, 30)))
        run_js("(lent) => { const { shape, strides } = lent.getBuffer(); return [shape, strides] }")(lent).to_py()"""
    ) == [[20, 30], [30, 1]]


def test_ctypes_calls_and_calls_back(crowded):
    assert crowded.run(
        """
        import ctypes
        number = ctypes.POINTER(ctypes.c_int)
        numbers = high(lambda: (ctypes.c_int * 300)(*range(300, 0, -1)), ctypes.addressof)
        compare = ctypes.CFUNCTYPE(ctypes.c_int, number, number)(lambda a, b: a[0] - b[0])
        qsort = ctypes.CDLL(None).qsort
        qsort.restype = None
        qsort(numbers, 300, 4, compare)
        list(numbers)"""
    ) == list(range(1, 301))
