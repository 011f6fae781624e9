"""Errors in coroutines and tasks, as desktop Python treats them."""

import subprocess
import sys

import pytest

CAUGHT = """
import asyncio, contextlib, gc, urllib.request

async def fail(delay=0, error=ValueError):
    await asyncio.sleep(delay)
    raise error("offline")

async def linger(name):
    try:
        await asyncio.sleep(0.2)
        print(name, "outlived its run")
    finally:
        print(name, "ended")

async def gathered(): await asyncio.gather(fail(), fail(0.01), linger("sibling"))
async def kept(): raise (await asyncio.gather(fail(), fail(), return_exceptions=True))[1]
async def late(): await asyncio.wait_for(fail(5), 0.01)
async def soon(): await asyncio.wait_for(fail(), 5)
async def threaded(): await asyncio.to_thread(int, "x")
async def download(): urllib.request.urlopen("file:///nowhere")
async def grouped():
    async with asyncio.TaskGroup() as group:
        group.create_task(fail()), group.create_task(linger("member"))
async def awaited_later():
    task = asyncio.create_task(fail())
    await asyncio.sleep(0.02)
    await task
async def cancelled():
    asyncio.current_task().cancel()
    await asyncio.sleep(1)
async def cancels_a_child():
    task = asyncio.create_task(asyncio.sleep(1))
    task.cancel()
    await task

def on_a_loop(make):
    with contextlib.closing(asyncio.new_event_loop()) as loop:
        loop.run_until_complete(make(loop))

def with_a_runner():
    with asyncio.Runner() as runner:
        runner.run(gathered())

mains = fail, gathered, kept, late, soon, threaded, download, grouped, awaited_later, cancelled, cancels_a_child
for attempt in (
    *(lambda main=main: asyncio.run(main()) for main in mains),
    lambda: asyncio.run(fail(0, SystemExit)),
    with_a_runner,
    lambda: on_a_loop(lambda loop: fail()),
    lambda: on_a_loop(lambda loop: loop.create_task(fail())),
):
    try:
        attempt()
    except BaseException as error:
        print(type(error).__name__)
gc.collect()
asyncio.run(asyncio.sleep(0.3))
print("done")
"""
FORGOTTEN = """
import asyncio, gc
async def fail(): raise ValueError("forgotten")
asyncio.create_task(fail())
await asyncio.sleep(0.05)
gc.collect()
print("went on")
"""


@pytest.fixture(scope="module")
def on_a_desktop():
    done = subprocess.run([sys.executable, "-c", CAUGHT], capture_output=True, text=True, check=True)
    assert not done.stderr
    return done.stdout


def test_a_caught_error_leaves_no_trace_in_a_cell(lab, on_a_desktop):
    assert lab.run(CAUGHT) == on_a_desktop.strip()


def test_a_caught_error_leaves_no_trace_in_a_script(tmp_path, on_a_desktop):
    (tmp_path / "main.py").write_text(CAUGHT)
    command = [sys.executable, "-m", "borch_notebook", "run", tmp_path / "main.py", "--backend", "cpu"]
    done = subprocess.run(command, capture_output=True, text=True, timeout=400)
    assert (done.returncode, done.stdout, done.stderr) == (0, on_a_desktop, "")


def test_an_error_that_nobody_retrieves_is_reported_and_fails_no_cell(lab):
    shown = lab.run(FORGOTTEN)
    assert "Task exception was never retrieved" in shown and "ValueError: forgotten" in shown
    assert shown.endswith("went on")
