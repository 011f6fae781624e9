import shutil
import time

import pytest
from borch_notebook import contents
from harness.browsers import BROWSERS
from harness.host import Host, reseal
from harness.kernels import Kernel
from harness.lab import Lab, write_notebook


@pytest.fixture(scope="module", params=BROWSERS)
def kernels(request, playwright, site, tmp_path_factory):
    """Two kernels on one empty drive, for all the tests of a file."""
    host = Host(site)
    with Lab(playwright, host.url, tmp_path_factory.mktemp("profile"), browser=request.param) as lab:
        yield Kernel(lab), Kernel(lab)
    host.stop()


@pytest.fixture(scope="session")
def next_edition(site, lessons, tmp_path_factory):
    """The same site after its teacher has changed three files, added one and taken one away."""
    folder = tmp_path_factory.mktemp("next")
    # The host tells a browser that a file has changed by its time, in whole seconds.
    time.sleep(1)
    shutil.copytree(site, folder / "site")
    shutil.copytree(lessons, folder / "lessons")
    write_notebook(folder / "lessons/welcome.ipynb", "print('second edition')")
    write_notebook(folder / "lessons/part 2/수업 1.ipynb", "print('second lesson')")
    (folder / "lessons/part 2/notes.txt").write_text("second notes")
    (folder / "lessons/part 2/added.txt").write_text("added")
    contents.write(contents.gather([folder / "lessons"]), folder / "site")
    reseal(folder / "site")
    return folder / "site"
