"""All that a site ships comes with its licence."""

import contextlib
import html
import json
import re
import shutil
import tarfile
import zipfile
from pathlib import Path

import jupyterlite_core
import pytest
from borch_notebook import licences
from borch_notebook.errors import UsageError
from borch_notebook.kernel_files import ASSETS, write_kernel
from borch_notebook.licences import inventory
from borch_notebook.licences.component import LICENCE_FILE
from borch_notebook.packages import slim
from harness.wheels import write_wheel
from playwright.sync_api import TimeoutError as PlaywrightTimeout
from playwright.sync_api import expect

ROOT = Path(__file__).parents[2]


@pytest.fixture(scope="module")
def shipped(site):
    return {one.name: one for section in inventory.shipped(site).values() for one in section}


def test_every_work_has_a_text(shipped):
    # No registry's package has this one's, so the page gives its address.
    assert [one.name for one in shipped.values() if not one.texts] == ["Anti-Grain Geometry"]


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("Pyodide", "Mozilla Public License Version 2.0"),
        ("CPython", "PYTHON SOFTWARE FOUNDATION LICENSE VERSION 2"),
        ("ipython", "IPython Development Team"),
        ("numpy", "NumPy Developers"),
        ("matplotlib", "Bitstream"),
        ("matplotlib's fonts and colour maps", "BaKoMa"),
        ("FreeType", "The FreeType Project LICENSE"),
        ("idb", "Jake Archibald"),
        ("@zip.js/zip.js", "Gildas Lormeau"),
        ("@jupyterlab/notebook", "Redistribution and use"),
        ("jquery", "OpenJS Foundation"),
        ("jupyterlab-language-pack-ko-KR", "Project Jupyter Contributors"),
        ("Pretendard", "SIL OPEN FONT LICENSE"),
        ("MNIST", "Attribution-ShareAlike 3.0"),
    ],
)
def test_each_kind_of_work_is_on_the_page_with_its_own_terms(site, shipped, name, words):
    assert words in "".join(shipped[name].texts.values())
    page = html.unescape((site / licences.PAGE).read_text())
    assert name in page and words in page


def test_all_that_jupyterlite_bundles_is_listed(shipped):
    [app] = Path(jupyterlite_core.__file__).parent.glob("*.tgz")
    with tarfile.open(app) as files:
        maps = (json.load(files.extractfile(file)) for file in files if file.name.endswith(".map"))
        sources = "\n".join(source for one in maps for source in one["sources"])
    bundled = set(re.findall(r".*node_modules/((?:@[^/]+/)?[^/]+)", sources))
    assert len(bundled) > 200 and bundled - shipped.keys() == set()


def test_slimming_keeps_every_licence():
    wheels, kept = list((ROOT / "build/wheels").glob("*.whl")), []
    for wheel in wheels:
        with zipfile.ZipFile(wheel) as archive:
            names = [name for name in archive.namelist() if not name.endswith("/")]
        texts = {
            name for name in names if LICENCE_FILE.fullmatch(Path(name).name) or "-info/licenses/" in name
        }
        kept.append(texts and texts <= slim.used_files(wheel).keys())
    assert wheels and all(kept)


def test_what_a_teacher_adds_is_listed_as_text_and_a_missing_licence_is_told(tmp_path, capsys):
    terms = "<script>alert(1)</script> $body"
    licensed = write_wheel(
        tmp_path, "licensed", files={"licensed/__init__.py": "", "licensed/COPYING": terms}
    )
    (table := tmp_path / "marks.csv").touch()
    extras = [str(licensed), str(write_wheel(tmp_path, "bare")), f"http://course.invalid/marks.csv={table}"]
    write_kernel(tmp_path / "site", extras)
    licences.write_page(tmp_path / "site")
    page = (tmp_path / "site" / licences.PAGE).read_text()
    assert html.escape(terms) in page and "<summary>http://course.invalid/marks.csv" in page
    assert re.search("<summary>bare 1.0 .*No license is stated", page)
    assert capsys.readouterr().err.endswith("make sure that you may publish them: bare\n")


def test_the_wheel_ships_nothing_without_a_licence(tmp_path, monkeypatch):
    (tmp_path / "borch").symlink_to(ASSETS / "borch")
    shutil.copytree(
        ASSETS / "data/text", tmp_path / "data/poems", ignore=shutil.ignore_patterns("CREDIT.txt")
    )
    monkeypatch.setattr(licences, "ASSETS", tmp_path)
    with pytest.raises(UsageError, match="with no licence: poems"):
        licences.write_for_the_wheel()


def open_from_help(tab, menu="Help", item="Licenses"):
    with tab.page.expect_popup() as opening:
        # Jupyter can close an open menu while it is still starting.
        for _ in range(5):
            tab.page.get_by_role("menuitem", name=menu, exact=True).click()
            with contextlib.suppress(PlaywrightTimeout):
                tab.page.locator(".lm-Menu-itemLabel", has_text=item).click(timeout=10_000)
                break
    return opening.value


@pytest.mark.parametrize("view", ["lab", "tree"])
def test_help_opens_the_page_which_is_not_fetched_before(browse, host, view):
    with browse(host.url, service_workers="block") as lab:
        lab.page.goto(f"{host.url}{view}/index.html")
        expect(lab.page.locator(".jp-DirListing-item").first).to_be_visible()
        assert not [path for path in host.requests if "licenses.html" in path]
        page = open_from_help(lab)
        page.locator("summary", has_text="borch-notebook").click()
        expect(page.locator("pre:visible")).to_contain_text("the borch-notebook contributors")


@pytest.mark.long
def test_the_page_opens_offline(browse, host):
    with browse(host.url) as lab:
        lab.open().wait_until_saved_offline()
        host.stop()
        page = open_from_help(lab)
        page.locator("summary", has_text="Pyodide 314").click()
        expect(page.locator("pre:visible")).to_contain_text("Mozilla Public License")


@pytest.mark.long
@pytest.mark.parametrize(
    "view", ["notebooks/index.html?path=welcome.ipynb", "edit/index.html?path=part 2/notes.txt"]
)
def test_the_page_follows_the_language_and_fits_a_phone(browse, host, view):
    with browse(host.url, locale="ko-KR") as lab:
        lab.page.goto(host.url + view)
        expect(lab.page.locator(".cm-content").first).to_be_visible()
        page = open_from_help(lab, "도움말", "라이선스")
        expect(page.locator("h1")).to_have_text("라이선스", use_inner_text=True)
        page.set_viewport_size({"width": 390, "height": 800})
        page.evaluate("document.querySelectorAll('details').forEach((one) => { one.open = true; })")
        assert page.evaluate("document.documentElement.scrollWidth") <= 390
