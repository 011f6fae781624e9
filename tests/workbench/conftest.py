import pytest
from harness.workbench import Workbench


@pytest.fixture(scope="module")
def bench(lab, tmp_path_factory):
    """The shipped notebook, running. The tests of a file take turns with it."""
    return Workbench(lab).upload(tmp_path_factory.mktemp("notebook"))
