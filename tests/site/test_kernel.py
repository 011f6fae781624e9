"""The kernel, through the notebook interface."""

import re

import pytest
from playwright.sync_api import expect

ON_GPU = "(torch.ones(300, 300) @ torch.ones(300, 300))[0, 0]"
IMPORT = "import torch; torch.set_backend('webgpu')"


@pytest.fixture(scope="module", autouse=True)
def imported(lab):
    lab.run(IMPORT)


# Jupyter hides the page for a frame when its theme has loaded. This makes that frame last until a notebook is open.
LONG_HIDDEN_FRAME = """
    const stock = requestAnimationFrame;
    requestAnimationFrame = (callback) => {
      if (!String(callback).includes("_host.show()")) return stock(callback);
      const waiting = setInterval(() => {
        if (!document.querySelector(".jp-NotebookPanel .jp-Notebook") || document.querySelector(".jp-Spinner")) return;
        clearInterval(waiting);
        window.wasHidden = !document.querySelector("#main").checkVisibility();
        callback();
      }, 100);
    }"""


def test_the_menus_act_on_a_notebook_that_opened_while_the_theme_loaded(browse, host):
    with browse(host.url) as lab:
        lab.page.add_init_script(LONG_HIDDEN_FRAME)
        lab.open().menu("Run", "Run All Cells")
        expect(lab.notebook.locator(".jp-OutputArea-output")).to_have_text("first edition", timeout=20_000)
        assert lab.page.evaluate("window.wasHidden")


def test_opens_on_the_welcome_notebook_under_its_own_name(lab):
    expect(lab.page.locator(".lm-TabBar-tab.jp-mod-current")).to_have_text("welcome.ipynb")
    assert (
        lab.page.evaluate("JSON.parse(document.getElementById('jupyter-config-data').text).appName")
        == "Course <b>&"
    )


def test_status_bar_names_the_adapter_and_the_memory(lab):
    backend = lab.run("big = torch.ones(5_000_000); print(torch.backend())")
    assert backend.startswith("webgpu: ") and ("software" in backend) == ("swiftshader" in backend.lower())
    expect(lab.page.locator("#borch-compute")).to_have_text(f"WebGPU{backend[6:]} · 20 MB")
    lab.run("del big")
    expect(lab.page.locator("#borch-compute")).to_contain_text("· 0.0 MB")


def test_both_names_import_one_package(lab):
    source = "import borch_webgpu, borch_webgpu.nn.functional as F; print(borch_webgpu is torch, F is torch.nn.functional)"
    assert lab.run(source) == "True True"


def test_a_module_of_the_kernels_archives_is_compiled_once_and_they_are_listed_once(lab):
    source = """
    import importlib, zipimport
    from unittest.mock import patch
    with (
        patch("zipimport._compile_source", wraps=zipimport._compile_source) as compiles,
        patch("zipimport._read_directory", wraps=zipimport._read_directory) as listings,
    ):
        importlib.invalidate_caches()
        import sched
    print(compiles.call_count, listings.call_count, sched.__file__, torch.__file__)"""
    assert lab.run(source) == "1 0 /lib/python314.zip/sched.py /lib/borch.zip/torch/__init__.pyc"


def test_an_archive_of_the_users_is_listed_anew(lab):
    source = """
    import importlib, sys, zipfile
    sys.path.append("/tmp/mine.zip")
    for name in ("zipped_first", "zipped_later"):
        with zipfile.ZipFile("/tmp/mine.zip", "a") as archive: archive.writestr(f"{name}.py", "print(__name__)")
        importlib.invalidate_caches()
        importlib.import_module(name)"""
    assert lab.run(source) == "zipped_first\nzipped_later"


def test_item_works_in_a_module_written_with_writefile(lab):
    lab.run(f"%%writefile helper.py\nimport torch\nVALUE = {ON_GPU}.item()")
    assert lab.run("import helper; helper.VALUE") == "300.0"


def test_item_works_in_a_widget_callback(lab):
    cell = lab.start(f"""
        import ipywidgets
        button = ipywidgets.Button(description="Press")
        button.on_click(lambda _: setattr(button, "description", str({ON_GPU}.item())))
        button""")
    cell.get_by_role("button", name="Press").click()
    expect(cell.get_by_role("button", name="300.0")).to_be_visible()


def test_a_reopened_notebook_says_that_its_widget_is_gone(browse, host):
    with browse(host.url) as lab:
        lab.open("welcome.ipynb").run("import ipywidgets; ipywidgets.IntSlider()")
        lab.save()
        lab.open("welcome.ipynb")
        expect(lab.notebook.locator(".jp-OutputArea-output")).to_contain_text("model not found")


def test_python_that_settles_a_promise_is_never_paused(lab):
    """It runs outside of any task, for microseconds. Here it is stretched, so that Stop's timer lands in it."""
    source = """
        import js, time
        from pyodide.ffi import run_sync
        from pyodide.webloop import PyodideFuture

        def set_result(self, value):
            del PyodideFuture.set_result
            end = time.perf_counter() + 0.3
            try:
                while time.perf_counter() < end: pass
            except SystemError as error:
                value = error
            self.set_result(value)

        promise = js.eval("new Promise((resolve) => setTimeout(resolve, 100, 7))")
        PyodideFuture.set_result = set_result
        run_sync(promise)"""
    assert lab.run(source) == "7"


def test_python_beneath_a_javascript_frame_is_never_paused(lab):
    """Pyodide runs some when it first meets a kind of object. A profiler stretches it here."""
    source = """
        import js, sys, time
        calls = []

        def linger(frame, event, arg):
            if event == "call" and "abc" in frame.f_code.co_filename:
                sys.setprofile(None)
                calls.append(frame.f_code.co_name)
                end = time.perf_counter() + 0.3
                while time.perf_counter() < end: pass

        sys.setprofile(linger)
        odd = js.eval("Object.assign([7], { has() {}, next() {} })")
        sys.setprofile(None)
        len(calls), odd.length"""
    assert lab.run(source) == "(1, 1)"


def test_item_works_in_a_repr_called_by_inspection(lab):
    lab.run(f"class Shown:\n    def __repr__(self): return f'value {{{ON_GPU}.item()}}'\nshown = Shown()")
    cell = lab.start("shown")
    lab.finish(cell)
    cell.locator(".cm-content").click()
    lab.page.keyboard.press("End")
    lab.page.keyboard.press("Shift+Tab")
    expect(lab.page.locator(".jp-Tooltip")).to_contain_text("value 300.0")
    lab.page.keyboard.press("Escape")


def test_an_op_added_to_the_runtime_alone_is_completed(lab):
    lab.run("""
        %%borchjs
        op("tripleIt(input: Tensor)", "Three times.").pointwise({ formula: "3 * input" });""")
    cell = lab.start("probe = torch.ones(1)")
    lab.finish(cell)
    for typed in ("torch.triple_", "probe.triple_"):
        cell.locator(".cm-content").fill(typed)
        lab.page.keyboard.press("Tab")
        expect(lab.page.locator(".jp-Completer:not(.lm-mod-hidden)")).to_contain_text("triple_it")
        lab.page.keyboard.press("Escape")


@pytest.mark.parametrize(
    "loop",
    [
        "while True: count += 1",
        "import time; time.sleep(3600)",
        "import asyncio; await asyncio.sleep(3600)",
        "w = torch.ones(300, 300, requires_grad=True)\nwhile True: loss = (w * w).sum(); loss.backward(); loss.item()",
        "while True: t = torch.ones(2) + 1",
        "import js, torch._site; js.eval('{ const real = fetch; fetch = () => new Promise(() => { fetch = real }) }'); torch._site.read('text/moby-dick.txt')",
        "input()",
    ],
    ids=["pure-python", "sleep", "await", "training", "tensors-being-freed", "stalled-download", "input"],
)
def test_stop_raises_and_variables_survive(lab, loop):
    cell = lab.start(f"count = 1; kept = 'still here'; print('running')\n{loop}")
    expect(cell.locator(".jp-OutputArea")).to_contain_text("running")
    lab.page.wait_for_timeout(500)
    lab.stop()
    assert "KeyboardInterrupt" in lab.finish(cell)
    assert lab.run(f"print(kept, {ON_GPU}.item(), torch.is_grad_enabled())") == "still here 300.0 True"


STOPPED_AT_RANDOM = """
import asyncio, random, torch
from borch_kernel import stop
random.seed(0)
ws = [torch.ones(3, requires_grad=True) for _ in range(5)]
for w in ws: w.register_hook(lambda g: None)
left = set()
for _ in range(60):
    try:
        asyncio.get_event_loop().call_later(random.random() * 0.01, stop.interrupt)
        while True:
            torch.stack(ws).sum().backward()
            for w in ws:
                with torch.no_grad(): y = w + 1
                with torch.inference_mode(), torch.autocast("cpu"): y = w + 1
    except KeyboardInterrupt:
        left.add((torch.is_grad_enabled(), torch.is_inference_mode_enabled(), torch.is_autocast_enabled("cpu")))
print(left)"""


def test_stop_leaves_no_mode_changed(lab):
    assert lab.run(STOPPED_AT_RANDOM) == "{(True, False, False)}"


def test_stop_never_strikes_in_what_a_mode_calls_while_it_is_half_set(lab):
    """Its first use looks an op up through `re` and `json`. A slow stand-in makes Stop land there."""
    source = """
import asyncio, time, torch
from unittest.mock import patch
from borch_kernel import stop
from torch._core.forwarding import runtime
swap = runtime.swap_inference_mode
def slow_swap(enabled):
    end = time.perf_counter() + 0.3
    while enabled and time.perf_counter() < end: pass
    return swap(enabled)
try:
    with patch.object(runtime, "swap_inference_mode", slow_swap):
        asyncio.get_event_loop().call_later(0.1, stop.interrupt)
        with torch.inference_mode():
            while True: pass
except KeyboardInterrupt:
    print(torch.is_grad_enabled(), torch.is_inference_mode_enabled())"""
    assert lab.run(source) == "True False"


def test_a_task_that_runs_during_a_long_block_has_its_own_modes(lab):
    source = """
import asyncio, torch
seen = []
asyncio.get_event_loop().call_soon(lambda: seen.append(torch.is_grad_enabled()))
with torch.no_grad():
    while not seen: pass
    seen.append(torch.is_grad_enabled())
print(seen)"""
    assert lab.run(source) == "[True, False]"


def test_busy_tasks_all_finish(lab):
    source = """
import asyncio, time
async def busy():
    end = time.perf_counter() + 0.3
    while time.perf_counter() < end: pass
    return 1
print(sum(await asyncio.gather(busy(), busy(), busy())))"""
    assert lab.run(source) == "3"


def test_stop_never_strikes_while_an_array_takes_back_its_memory(lab):
    source = """
import asyncio, random, numpy as np, torch
from borch_kernel import stop
random.seed(0)
kept = []
for _ in range(60):
    try:
        asyncio.get_event_loop().call_later(random.random() * 0.01, stop.interrupt)
        while True:
            kept.append(torch.from_numpy(np.full(8, 7)))
            np.full(8, -1)
    except KeyboardInterrupt:
        pass
print(torch.cat(kept).unique().tolist())"""
    assert lab.run(source) == "[7]"


def test_input(lab):
    cell = lab.start("print('hello', input('name? '))")
    cell.locator(".jp-Stdin-input").fill("민지")
    lab.page.keyboard.press("Enter")
    assert "hello 민지" in lab.finish(cell)


def test_tqdm_as_text_and_as_a_widget(lab):
    text = lab.run("import tqdm\nfor _ in tqdm.tqdm(range(50)): pass")
    assert "50/50" in text and "Warning" not in text
    cell = lab.start("from tqdm.auto import tqdm\nfor _ in tqdm(range(30)): pass")
    expect(cell.locator(".jupyter-widgets").first).to_contain_text("30/30")
    assert "Warning" not in lab.finish(cell)


def test_time_magic(lab):
    assert re.search(r"Wall time.*300\.0", lab.run(f"%time {ON_GPU}.item()"), re.S)


@pytest.mark.parametrize("prefix", ["!pip", "%pip", "!python -m pip"])
def test_pip_confirms_what_is_bundled(lab, prefix):
    printed = lab.run(f"{prefix} install torch 'torchvision>=0.15' numpy tqdm")
    assert printed.count("Requirement already satisfied") == 4 and "ERROR" not in printed


def test_a_package_that_the_site_lacks_names_the_flag(lab):
    assert "borch-notebook build --with scikit-learn" in lab.run("from sklearn.datasets import make_moons")


def test_tracebacks_end_in_the_users_code(lab):
    shown = lab.run("def lesson():\n    torch.nn.Linear(4, 2)(torch.ones(3, 5))\nlesson()")
    assert shown.endswith("RuntimeError: mat1 and mat2 shapes cannot be multiplied (3x5 and 4x2)")
    assert "in lesson" in shown and not re.search(r"borch\.zip|\.js|JsException", shown)


def test_a_flood_of_prints_is_cut_and_says_so(lab):
    shown = lab.run("for i in range(100_000): print(i)")
    assert shown.startswith("0\n1\n") and shown.endswith("99999") and "[95000 lines are not shown.]" in shown


def test_a_lost_device_raises_and_a_restart_recovers(lab):
    lab.run(f"pending = {ON_GPU}")
    lab.run("%%borchjs\ngpuIfAny().device.destroy()")
    assert "Restart the kernel" in lab.run("pending.item()")
    lab.restart()
    assert lab.run(f"{IMPORT}; print('pending' in globals(), {ON_GPU}.item())") == "False 300.0"
