import harness.desktop  # noqa: F401
import pytest
from borch_notebook.kernel_files import write_kernel
from filelock import FileLock
from harness import assert_same, portable, reference
from harness.hub import Hub
from harness.library_kernel import LIBRARIES, LibraryKernel


@pytest.fixture(scope="session")
def library_site(tmp_path_factory, worker_id):
    """The kernel's part of a site with all the libraries. pytest's workers share it, so no test may change it."""
    base = tmp_path_factory.getbasetemp()
    site = (base if worker_id == "master" else base.parent) / "library-site"
    with FileLock(site.with_suffix(".lock")):
        if not site.exists():
            write_kernel(site.with_suffix(".partial"), LIBRARIES)
            site.with_suffix(".partial").rename(site)
    return site


@pytest.fixture(scope="session")
def hub():
    serving = Hub()
    yield serving
    serving.stop()


@pytest.fixture(scope="session")
def kernel(playwright, library_site, hub):
    """One kernel for all these tests, so that each library is imported once. `Case.check` takes it for a tab."""
    opened = LibraryKernel(playwright, library_site)
    opened.run("import os; os.environ['HF_ENDPOINT'] = url", url=hub.url)
    yield opened
    opened.close()


@pytest.fixture
def agree(kernel, tmp_path, monkeypatch):
    """Runs a source here and on the desktop, asserts that its last expression is the same, and returns ours."""
    monkeypatch.chdir(tmp_path)

    def check(source, backend="cpu", **variables):
        theirs = reference(source, **variables)
        assert "error" not in theirs, f"on the desktop: {theirs['error'][2]}"
        ours = kernel.run(source, backend, **variables)
        assert_same(ours, portable.loads(theirs["value"]))
        return ours

    return check
