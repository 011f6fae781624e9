import contextlib
import functools
from concurrent.futures import ThreadPoolExecutor

import pytest
import torch
from borch_notebook.build import build
from borch_notebook.kernel_files import ASSETS
from harness import Case, Tab
from harness.browsers import INTERFACE_BROWSERS
from harness.host import Host
from harness.lab import Lab, write_notebook
from playwright.sync_api import sync_playwright
from torch.utils._device import _device_constructors

# Spinning worker threads would starve the browser on a small machine.
torch.set_num_threads(1)
# Drawing the page through the software adapter would take a fifth of an interface test's time.
PLAIN_DRAWING = ("--disable-gpu-compositing",)


def pytest_addoption(parser):
    parser.addoption(
        "--without", choices=["fusion", "replay"], action="append", default=[], help="in the shared tab"
    )


@pytest.fixture(autouse=True)
def pristine_oracle():
    """Undoes what real PyTorch's `compile`, its test tables and transformers do to the whole process."""
    # The list may have been cached while transformers had replaced `torch.linspace`.
    _device_constructors.cache_clear()
    torch.distributions.Distribution.set_default_validate_args(True)
    with torch.backends.__allow_nonbracketed_mutation():
        yield


@pytest.fixture(scope="session")
def playwright():
    with sync_playwright() as driver:
        yield driver


@pytest.fixture(scope="session")
def tab(playwright, pytestconfig):
    """One tab for the whole run, held to WebGPU's default limits."""
    opened = Tab(playwright, defaultLimits=True)
    for feature in pytestconfig.getoption("without"):
        opened.javascript(f"borch.tuning.{feature} = false")
    yield opened
    opened.close()


@pytest.fixture(params=["cpu", "webgpu"])
def backend(request):
    return request.param


def pytest_make_parametrize_id(val):
    return val.id if isinstance(val, Case) else None


@pytest.fixture(scope="session")
def lessons(tmp_path_factory):
    """A teacher's folder."""
    folder = tmp_path_factory.mktemp("lessons")
    write_notebook(folder / "welcome.ipynb", "print('first edition')")
    write_notebook(folder / "part 2/수업 1.ipynb", "print(open('notes.txt').read())")
    (folder / "part 2/notes.txt").write_text("beside the lesson")
    return folder


@pytest.fixture(scope="session")
def site(lessons, tmp_path_factory):
    output = tmp_path_factory.mktemp("built") / "site"
    build(output, [lessons, ASSETS / "notebooks/01-quick-start.ipynb"], title="Course <b>&")
    return output


@pytest.fixture
def host(site):
    serving = Host(site)
    yield serving
    serving.stop()


@pytest.fixture
def browse(playwright, tmp_path):
    """Starts a browser. Within one test, each has the profile that the last one left."""

    def start(url, profile="profile", flags=(), **options):
        return Lab(playwright, url, tmp_path / profile, (*PLAIN_DRAWING, *flags), **options)

    return start


@pytest.fixture(params=INTERFACE_BROWSERS)
def each_browser(request, browse):
    """As `browse`, with the test run once in Chromium and once in Firefox."""
    return functools.partial(browse, browser=request.param)


@contextlib.contextmanager
def _open_lab(playwright, site, profile, browser):
    serving = Host(site)
    with Lab(playwright, serving.url, profile, PLAIN_DRAWING, browser=browser) as opened:
        yield opened.open()
    serving.stop()


@pytest.fixture(scope="module")
def lab(playwright, site, tmp_path_factory):
    """One open notebook for all the tests of a file."""
    with _open_lab(playwright, site, tmp_path_factory.mktemp("profile"), "chromium") as opened:
        yield opened


@pytest.fixture(scope="module", params=INTERFACE_BROWSERS)
def lab_in_each_browser(request, playwright, site, tmp_path_factory):
    """As `lab`, with the tests run once in Chromium and once in Firefox."""
    with _open_lab(playwright, site, tmp_path_factory.mktemp("profile"), request.param) as opened:
        yield opened


@pytest.fixture
def run_in_thread():
    """For code that starts a Playwright of its own, which cannot share a thread with the session's."""
    with ThreadPoolExecutor(1) as pool:
        yield lambda function, *args: pool.submit(function, *args).result()


@pytest.fixture(scope="session")
def hardware_tab(playwright):
    """Runs the kernels that are written for real GPUs, which a software adapter otherwise avoids."""
    opened = Tab(playwright, hardwareKernels=True, defaultLimits=True)
    yield opened
    opened.close()
