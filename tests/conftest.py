import pytest
import torch
from harness import Case, Tab
from playwright.sync_api import sync_playwright

# Spinning worker threads would starve the browser on a small machine.
torch.set_num_threads(1)


@pytest.fixture(scope="session")
def playwright():
    with sync_playwright() as driver:
        yield driver


@pytest.fixture(scope="session")
def tab(playwright):
    """One tab for the whole run, held to WebGPU's default limits."""
    opened = Tab(playwright, defaultLimits=True)
    yield opened
    opened.close()


@pytest.fixture(params=["cpu", "webgpu"])
def backend(request):
    return request.param


def pytest_make_parametrize_id(val):
    return val.id if isinstance(val, Case) else None
