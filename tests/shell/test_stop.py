"""The Stop button, in the notebook interface."""

import pytest
from playwright.sync_api import expect

FOR_EVER = "def spin(*_):\n    while True: pass\n"


@pytest.mark.parametrize(
    "source",
    [
        "!cd /tmp; while true; do :; done > /dev/null",
        "!cp /dev/urandom endless",
        "!python -c 'import itertools, os, torch; os.chdir(\"/tmp\"); torch.set_grad_enabled(False); [0 for _ in itertools.count() if 0]'",
        f"from concurrent.futures import ThreadPoolExecutor\n{FOR_EVER}ThreadPoolExecutor().submit(spin)",
        f"from multiprocessing.dummy import Pool\n{FOR_EVER}Pool().map_async(spin, [1, 2])",
        f"import asyncio\n{FOR_EVER}await asyncio.gather(asyncio.to_thread(spin), asyncio.to_thread(spin))",
        "import asyncio, time\nawait asyncio.gather(*(asyncio.to_thread(time.sleep, 3600) for _ in range(3)))",
        f"import asyncio\nasync {FOR_EVER}asyncio.run(spin())",
        "import asyncio\nasyncio.run(asyncio.sleep(3600))",
    ],
    ids=["loop", "copy", "script", "executor", "pool", "to_thread", "to_thread-asleep", "run", "run-asleep"],
)
def test_stop_ends_the_cell_and_leaves_the_notebook_as_it_was(lab, source):
    cell = lab.start(f"!echo running\n{source}\nprint('went', 'on')")
    expect(cell.locator(".jp-OutputArea")).to_contain_text("running")
    lab.page.wait_for_timeout(700)
    lab.stop()
    shown = lab.finish(cell)
    assert "KeyboardInterrupt" in shown and "went on" not in shown
    state = "import os, torch; print(os.getcwd(), os.path.exists('endless'), torch.is_grad_enabled())"
    assert lab.run(state) == "/drive False True"


def test_stop_calls_a_handler_of_sigint_until_its_cell_ends(lab):
    cell = lab.start(
        "import signal\nheard = []\nsignal.signal(signal.SIGINT, lambda number, frame: heard.append(number))\n"
        "print('running')\nwhile not heard: pass\nprint('saved', *map(int, heard))"
    )
    expect(cell.locator(".jp-OutputArea")).to_contain_text("running")
    lab.page.wait_for_timeout(700)
    expect(cell.locator(".jp-OutputArea")).not_to_contain_text("saved")
    lab.stop()
    assert lab.finish(cell).split() == ["running", "saved", "2"]
    assert lab.run("signal.getsignal(signal.SIGINT) is signal.default_int_handler") == "True"
