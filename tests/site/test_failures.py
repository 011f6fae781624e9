"""The kernel says what happened: when it dies, in a widget's callback, in the debugger, and with no GPU."""

import re
import subprocess
import sys

import pytest
from harness.lab import write_notebook
from playwright.sync_api import expect

# The next kernel's worker runs `before` first.
PREPARE_WORKER = """([before, backend]) => {
  const url = (source) => URL.createObjectURL(new Blob([source], { type: "text/javascript" }));
  const imports = [url(before), `${borchBoot.siteUrl}borch/worker.js?backend=${backend}`];
  const usual = borchBoot.takeWorker;
  borchBoot.takeWorker = () => {
    borchBoot.takeWorker = usual;
    return new Worker(url(imports.map((one) => `import "${one}";`).join("")), { type: "module" });
  };
}"""
NO_ADAPTER = "GPU.prototype.requestAdapter = () => { throw new Error('blocked') }"
NO_DEVICE = "GPUAdapter.prototype.requestDevice = () => Promise.reject(new Error('driver reset'))"


def box(cell):
    return cell.locator(".jp-OutputArea-stdin-item:not(.jp-OutputArea-stdin-hiding) .jp-Stdin-input")


def answer(cell, *lines):
    """An answered box stays in the page for a moment."""
    for line in lines:
        box(cell).fill(line)
        box(cell).press("Enter")
    expect(cell.locator(".jp-Stdin")).to_have_count(0)


def test_interact_shows_the_error_in_place_of_the_last_result(lab):
    cell = lab.start(
        "import ipywidgets\n@ipywidgets.interact(n='4')\ndef share(n): print('share', 8 // int(n))"
    )
    output = cell.locator(".widget-output")
    expect(output).to_have_text("share 2")
    cell.get_by_role("textbox", name="n", exact=True).fill("0")
    expect(output).to_contain_text("ZeroDivisionError")
    assert "share 2" not in output.inner_text()
    cell.get_by_role("textbox", name="n", exact=True).fill("1")
    expect(output).to_have_text("share 8")


def test_an_output_widget_takes_its_error_and_the_cell_goes_on(lab):
    cell = lab.start("""
        import ipywidgets
        out, button = ipywidgets.Output(), ipywidgets.Button(description="Fail")
        button.on_click(out.capture()(lambda _: {}["clicked"]))
        display(button, out)
        with out: int("at once")
        print("went on")""")
    output = cell.locator(".widget-output")
    expect(output).to_contain_text("ValueError: invalid literal for int() with base 10: 'at once'")
    shown = lab.finish(cell)
    assert shown.endswith("went on") and cell.inner_text().count("invalid literal") == 1
    cell.get_by_role("button", name="Fail").click()
    expect(output).to_contain_text("KeyError: 'clicked'")


def test_a_callback_with_no_output_widget_reports_to_the_log(lab):
    cell = lab.start("""
        import ipywidgets, sys
        tick, leave, ask = ipywidgets.Checkbox(), *(ipywidgets.Button(description=d) for d in ("Leave", "Ask"))
        tick.observe(lambda _: {}["observed"], "value")
        leave.on_click(lambda _: sys.exit("left"))
        ask.on_click(lambda _: input())
        display(tick, leave, ask)""")
    cell.get_by_role("checkbox").click()
    for name in ("Leave", "Ask"):
        cell.get_by_role("button", name=name).click()
    lab.menu("View", "Show Log Console")
    for error in ("KeyError: 'observed'", "SystemExit: left", "EOFError"):
        expect(lab.page.locator(".jp-LogConsolePanel")).to_contain_text(error)
    lab.menu("View", "Show Log Console")


def test_the_debugger_steps_through_the_users_lines_only(lab):
    cell = lab.start("""
        import time, torch
        def lesson(x):
            breakpoint()
            print("printed", x.item(), time.sleep(0.1))
            total = sum(range(3_000_000)) + len(repr([0] * 300_000))
            return x * 2
        print("result", lesson(torch.tensor(21)).item())""")
    answer(cell, "p x + 1", "s", "s", "s", "w", "c")
    shown = lab.finish(cell)
    assert "tensor(22)" in shown and "printed 21 None" in shown and shown.endswith("result 42")
    assert re.findall(r"(?m)^> .*\((\d+)\)(\S+)\(\)", shown) == [(line, "lesson") for line in "34566"]
    assert "/lib/" not in shown


@pytest.mark.parametrize("module", ["pdb", "IPython.core.debugger"])
def test_a_debugger_ends_with_its_cell(lab, module):
    cell = lab.start(f"from {module} import set_trace\nset_trace()")
    answer(cell, "p 6 * 7", "n", "n")
    assert "42" in lab.finish(cell)
    assert lab.run("import sys; print(sys.gettrace())") == "None"


def test_debug_opens_where_the_error_was(lab):
    lab.run("def broken(secret): 1 / 0\nbroken(6 * 7)")
    cell = lab.start("%debug")
    answer(cell, "p secret + 1", "q")
    assert "\n43\n" in lab.finish(cell)


@pytest.mark.parametrize("wait", ["input('name? ')", "breakpoint()"])
def test_stop_removes_the_input_box_and_ends_the_cell(lab, wait):
    cell = lab.start(f"reached = False\n{wait}\nreached = True")
    box(cell).fill("half typed")
    lab.stop()
    shown = lab.finish(cell)
    expect(cell.locator(".jp-Stdin")).to_have_count(0)
    assert "KeyboardInterrupt" in shown and "half typed" not in shown
    assert lab.run("reached") == "False"


def test_a_question_after_stop_gets_its_own_answer(lab):
    cell = lab.start("try: input('first? ')\nexcept KeyboardInterrupt: print('got', input('second? '))")
    expect(box(cell)).to_be_visible()
    lab.stop()
    expect(cell.locator(".jp-Stdin-prompt")).to_have_text(["second? "])
    answer(cell, "this")
    assert lab.finish(cell).endswith("got this")


def test_an_error_in_a_timer_is_shown_and_kills_nothing(lab):
    source = "import js, time; js.eval('setTimeout(() => { throw Error(6 * 7) })'); time.sleep(0.2); print('alive')"
    assert re.fullmatch(r"Uncaught Error: 42\s+alive", lab.run(source))


def test_exit_ends_the_cell_and_then_gives_a_new_kernel(lab):
    lab.run("""
        import atexit, gzip, json, zipfile
        kept, json.rows, archive = 1, gzip.open("rows.gz", "wt"), zipfile.ZipFile("all.zip", "w")
        json.rows.write("unflushed"); archive.writestr("member", "")
        atexit.register(lambda: open("bye.txt", "w").write("bye"))
        quit(keep_kernel=True)""")
    assert lab.run("exit()\nprint('after', kept)") == "after 1"
    expect(lab.notice("exit() ended the kernel")).to_be_visible()
    expect(lab.page.locator("#jp-main-statusbar")).to_contain_text("| Idle")
    left = "gzip.open('rows.gz', 'rt').read(), zipfile.ZipFile('all.zip').namelist(), open('bye.txt').read()"
    assert (
        lab.run(f"import gzip, zipfile; print('kept' in globals(), {left})")
        == "False unflushed ['member'] bye"
    )


def test_a_restart_removes_the_input_box(lab):
    cell = lab.start("input()")
    expect(box(cell)).to_be_visible()
    lab.restart()
    expect(cell.locator(".jp-Stdin")).to_have_count(0)


@pytest.mark.parametrize(
    ("fatal", "cause"),
    [("import os; os.abort()", "Python aborted"), ("import js; js.close()", "its worker has ended")],
)
def test_death_ends_the_cells_and_offers_a_restart(lab, fatal, cause):
    cell = lab.start(
        f"import js, time; time.sleep(1.5); print('last words'); display(1)\n{fatal}; time.sleep(60)"
    )
    queued = lab.start("print('queued')")
    assert re.fullmatch(rf"last words\s+1\s+The kernel died: {cause}\. .*", lab.finish(cell))
    expect(queued.locator(".jp-InputPrompt")).to_have_text("[ ]:")
    expect(lab.page.locator("#borch-death")).to_have_text("Kernel died")
    expect(lab.page.locator("#jp-main-statusbar")).to_contain_text("No Kernel")
    lab.notice(cause).get_by_role("button", name="Restart").click()
    assert lab.wait_for_kernel().run("print('time' in globals(), open('welcome.ipynb').read(1))") == "False {"
    expect(lab.page.locator("#borch-death")).to_be_hidden()
    assert queued.locator(".jp-OutputArea").inner_text() == ""


def test_death_between_cells_shows_and_the_menu_restarts(lab):
    lab.run("import asyncio, os; asyncio.get_running_loop().call_later(0.5, os._exit, 3)")
    expect(lab.notice("The kernel died")).to_contain_text("Python exited with status 3")
    lab.menu("Kernel", "Restart Kernel…")
    assert lab.wait_for_kernel().run("'os' in globals()") == "False"
    expect(lab.notice("The kernel died")).to_have_count(0)


@pytest.mark.parametrize("refusal", [NO_ADAPTER, NO_DEVICE], ids=["adapter", "device"])
def test_a_refused_gpu_gives_the_cpu_and_the_notice(lab, refusal):
    lab.page.evaluate(PREPARE_WORKER, [refusal, "auto"])
    lab.restart()
    assert (
        lab.run("import torch; x = torch.ones(300, 300); print(torch.backend(), (x @ x).mean().item())")
        == "cpu 300.0"
    )
    expect(lab.notice("No WebGPU adapter")).to_have_count(1)


def test_a_refused_gpu_that_was_asked_for_gives_the_reason(lab):
    """It leaves the notebook with no kernel, so it comes last."""
    lab.page.evaluate(PREPARE_WORKER, [NO_DEVICE, "webgpu"])
    lab.menu("Kernel", "Restart Kernel…")
    lab.page.locator(".jp-Dialog .jp-mod-accept").click()
    expect(lab.notice("Python could not start")).to_contain_text(
        "refused to start WebGPU (Error: driver reset)"
    )


def command(*args):
    arguments = [sys.executable, "-m", "borch_notebook", *map(str, args), "--backend", "cpu"]
    return subprocess.run(arguments, capture_output=True, text=True, timeout=400)


def test_run_exits_with_the_cause(tmp_path, site):
    done = command(
        "run", write_notebook(tmp_path / "a.ipynb", "import os; print('so far'); os.abort()"), "--site", site
    )
    assert (done.returncode, done.stdout) == (1, "so far\n")
    assert done.stderr == "borch-notebook: The kernel stopped: Python aborted\n"


def test_check_names_each_cause(tmp_path, site):
    write_notebook(tmp_path / "a.ipynb", "import ctypes; ctypes.pythonapi.Py_FatalError(b'out of memory')")
    write_notebook(tmp_path / "b.ipynb", "exit()", "print('never')")
    write_notebook(tmp_path / "c.ipynb", "import ipywidgets; ipywidgets.interact(lambda n: 1 / n, n=0)")
    done = command("check", tmp_path, "--site", site)
    assert done.returncode == 1
    assert [re.split(r"  +", row)[-1] for row in done.stdout.splitlines()[1:]] == [
        "cell 1: The kernel stopped: Fatal Python error: out of memory",
        "cell 2: The kernel stopped: an earlier cell called exit()",
        "cell 1: ZeroDivisionError: division by zero",
        "0 of 3 passed.",
    ]
