"""`--with` for JupyterLab's extensions and language packs."""

import json
import shutil

import pytest
from borch_notebook import languages, packages
from borch_notebook.build import build
from borch_notebook.errors import UsageError
from borch_notebook.kernel_files import ASSETS
from borch_notebook.packages import frontends, pypi, runtime
from harness.host import Host
from harness.wheels import write_wheel
from playwright.sync_api import expect

SERVER_CONFIG = {"x-1.0.data/data/etc/jupyter/jupyter_server_config.d/x.json": "{}"}
PYTHON_HALF = {"gadget/widgets.py": "class Gadget: pass"}
EXTENSION = "gadget-1.0.data/data/share/jupyter/labextensions/@school/gadget"


@pytest.fixture
def add(tmp_path, monkeypatch):
    """Returns the wheels for the interface, and what the kernel gained. Without Node, nothing waits for bytecode."""
    monkeypatch.setenv("BORCH_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("PATH", "")
    kernel = shutil.copytree(ASSETS / "borch", tmp_path / "borch")

    def adding(wheel):
        for_interface = packages.add([str(wheel)], [], kernel, "source").for_interface
        before, after = (
            runtime.read_lock(one / "pyodide/pyodide-lock.json") for one in (ASSETS / "borch", kernel)
        )
        return for_interface, after["packages"].keys() - before["packages"].keys()

    return adding


def gadget(folder, lab="^4.0.0", requires=(), files=None):
    manifest = {
        "name": "@school/gadget",
        "dependencies": {"@jupyterlab/application": lab},
        "jupyterlab": {"_build": {"load": "static/entry.js"}},
    }
    members = {
        "gadget/__init__.py": "def _jupyter_labextension_paths(): pass",
        f"{EXTENSION}/package.json": json.dumps(manifest),
        f"{EXTENSION}/static/entry.js": "",
        f"{EXTENSION}/static/entry.js.map": "",
    }
    return write_wheel(folder, "gadget", requires=requires, files=members | (files or {}))


def language_pack(folder, files):
    entry_points = {"pack-1.0.dist-info/entry_points.txt": "[jupyterlab.languagepack]\nde_DE = pack\n"}
    return write_wheel(folder, "pack", files=entry_points | files)


@pytest.mark.parametrize(("files", "in_kernel"), [({}, set()), (PYTHON_HALF, {"gadget"})])
def test_the_kernel_gets_only_a_python_half_and_never_a_server(add, tmp_path, files, in_kernel):
    wheel = gadget(tmp_path, "^3.1 || ^4", ["jupyterlab>=4", "jupyter_server"], files)
    [for_interface], gained = add(wheel)
    assert gained == in_kernel
    frontends.unpack_extensions(for_interface, tmp_path / "extensions")
    unpacked = (tmp_path / "extensions/@school/gadget").rglob("*.*")
    assert {path.name for path in unpacked} == {"package.json", "entry.js"}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"lab": "^3.0.0"}, r"gadget 1.0 is for another JupyterLab than the site's 4\.6.*\^3\.0\.0"),
        ({"lab": "^4.99.0"}, "is for another JupyterLab"),
        (
            {"requires": ["jupyter-server", "pyzmq"], "files": SERVER_CONFIG | PYTHON_HALF},
            "needs a Jupyter server",
        ),
        (
            {"files": {f"{EXTENSION}/package.json": "{"}},
            "@school/gadget is not a prebuilt JupyterLab extension",
        ),
    ],
)
def test_an_extension_that_cannot_work_is_refused(add, tmp_path, options, message):
    with pytest.raises(UsageError, match=message):
        add(gadget(tmp_path, **options))


@pytest.mark.parametrize(
    ("lab", "files", "remark"),
    [
        ("^3.0.0", {}, "It is added, and may not work"),
        ("^4.0.0", SERVER_CONFIG, "has a part for a Jupyter server"),
    ],
)
def test_a_library_is_added_whatever_its_extension_lacks(add, tmp_path, capsys, lab, files, remark):
    for_interface, gained = add(gadget(tmp_path, lab, files=files | PYTHON_HALF))
    assert len(for_interface) == 1 and gained == {"gadget"}
    assert remark in capsys.readouterr().err


def test_a_language_pack_goes_to_the_interface_alone(add, tmp_path):
    catalogue = "pack/locale/de_DE/LC_MESSAGES/jupyterlab.json"
    with pytest.raises(UsageError, match="no compiled translations"):
        add(language_pack(tmp_path, {}))
    with pytest.raises(UsageError, match="is not JSON"):
        add(language_pack(tmp_path, {catalogue: "msgid"}))
    for_interface, gained = add(language_pack(tmp_path, {catalogue: '{"File": ["Datei"]}'}))
    assert not gained
    assert languages.write(tmp_path, for_interface) == ["de_DE", "ko_KR"]
    assert "Datei" in (tmp_path / "api/translations/de_DE.json").read_text("utf-8")


@pytest.mark.long
def test_a_real_pack_extension_theme_and_widget_work_offline(browse, lessons, tmp_path):
    theme = pypi.exactly("jupyterlab-night", "0.5.2")
    extras = [
        "jupyterlab-language-pack-fr-FR",
        "jupyterlab-execute-time==3.3.0",
        str(theme),
        "ipycanvas==0.14.3",
    ]
    build(tmp_path / "site", [lessons], extras)
    host = Host(tmp_path / "site")
    with browse(host.url, locale="fr-CA") as lab:
        lab.open().wait_until_saved_offline()
        host.stop()
        lab.open()
        expect(lab.page.locator("html")).to_have_attribute("lang", "fr-FR")
        lab.menu("Paramètres", "Thème")
        lab.page.get_by_text("JupyterLab Night").click()
        expect(lab.page.locator("body")).to_have_attribute("data-jp-theme-name", "JupyterLab Night")
        cell = lab.start("""
            import ipycanvas
            canvas = ipycanvas.Canvas(width=20, height=20)
            display(canvas)
            canvas.fill_style = "#ff8000"
            canvas.fill_rect(0, 0, 20, 20)
        """)
        lab.page.wait_for_function(
            "canvas => String(canvas.getContext('2d').getImageData(5, 5, 1, 1).data) === '255,128,0,255'",
            arg=cell.locator("canvas").element_handle(),
        )
        # The extension shows this only once it has read its settings.
        expect(cell.locator(".execute-time")).to_be_visible()
