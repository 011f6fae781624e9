"""Where the builder takes packages from, and what it makes of them. Every server here is on loopback."""

import copy
import os
import re
import shutil
import socket
import zipfile
from pathlib import Path

import pytest
from borch_notebook import course_kernel, notebooks, packages
from borch_notebook.errors import UsageError
from borch_notebook.kernel_files import ASSETS, write_kernel
from borch_notebook.packages import distribution, pypi, runtime, source
from borch_notebook.run import run
from borch_notebook.server import serving
from harness.lab import write_notebook
from harness.wheels import publish, sha256, write_wheel
from packaging.specifiers import SpecifierSet


@pytest.fixture
def kernel(tmp_path):
    return Path(shutil.copytree(ASSETS / "borch", tmp_path / "site/borch"))


@pytest.fixture
def index(tmp_path, monkeypatch):
    """A folder that stands for PyPI, with a cache of its own. Without Node, nothing waits for bytecode."""
    monkeypatch.setenv("BORCH_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("PATH", "")
    monkeypatch.setenv("PIP_CONFIG_FILE", os.devnull)
    monkeypatch.delenv("BORCH_PYODIDE_DIST", raising=False)
    with serving({"/": tmp_path / "index"}) as origin:
        monkeypatch.setenv("PIP_INDEX_URL", origin)
        monkeypatch.setattr(distribution, "PUBLISHED_AT", f"{origin}/no-distribution/")
        yield tmp_path / "index"


@pytest.fixture
def mirror(tmp_path, index, monkeypatch):
    """The real lock's packages and dependencies, with stand-ins for their files."""
    stock = copy.deepcopy(runtime.stock())
    for name in ("numpy", "scipy", "scikit-learn", "pandas", "regex"):
        entry = stock[name]
        entry["sha256"] = sha256(
            write_wheel(tmp_path / "dist", name, entry["version"], file_name=entry["file_name"])
        )
    for name in ("joblib", "threadpoolctl", "tzdata"):
        publish(index, name, stock[name]["version"])
    monkeypatch.setattr(runtime, "stock", lambda: stock)
    return tmp_path / "dist"


def listed(kernel):
    return runtime.read_lock(kernel / "pyodide/pyodide-lock.json")["packages"]


def added(kernel):
    return {
        name: entry["version"]
        for name, entry in listed(kernel).items()
        if entry != listed(ASSETS / "borch").get(name)
    }


@pytest.mark.parametrize("place", ["folder", "variable", "published"])
def test_science_is_compiled_by_the_distribution_and_pure_from_pypi(kernel, mirror, monkeypatch, place):
    with serving({"/": mirror}) as origin:
        if place == "variable":
            monkeypatch.setenv("BORCH_PYODIDE_DIST", origin)
        if place == "published":
            monkeypatch.setattr(distribution, "PUBLISHED_AT", f"{origin}/")
        packages.add(["science"], [], kernel, str(mirror) if place == "folder" else None)
    assert set(added(kernel)) == {
        "pandas",
        "tzdata",
        "scikit-learn",
        "scipy",
        "joblib",
        "threadpoolctl",
        "numpy",
    }
    assert [path.name.split("-")[1] for path in kernel.glob("pyodide/numpy-*")] == ["2.4.6"]
    for entry in listed(kernel).values():
        assert set(entry["depends"]) <= set(listed(kernel))
        assert sha256(kernel / "pyodide" / entry["file_name"]) == entry["sha256"]


@pytest.mark.parametrize(
    ("required", "pin", "version", "remark"),
    [(["peft"], "", "0.22.0", ""), ([], "==0.5", "0.22.0", ""), (["peft<0.6"], "", "0.5", "which is 0.22.0")],
)
def test_only_a_flag_moves_a_library_from_its_tested_version(
    kernel, index, capsys, required, pin, version, remark
):
    for published in ("0.5", "0.22.0", "9"):
        publish(index, "peft", published, requires=["psutil"])
    packages.add(required, ["peft"], kernel, None, {"peft": SpecifierSet(pin)})
    assert added(kernel) == {"peft": version} and remark in capsys.readouterr().err


def test_a_file_that_does_not_match_the_lock_is_refused(kernel, mirror):
    next(mirror.glob("regex-*")).write_bytes(b"other")
    with serving({"/": mirror}) as origin:
        for place in (origin, str(mirror)):
            with pytest.raises(UsageError, match="regex.*its hash is not"):
                packages.add(["regex"], [], kernel, place)
        for place in (f"{origin}/nowhere", str(mirror / "nowhere")):
            with pytest.raises(UsageError, match="regex.*--pyodide-dist takes"):
                packages.add(["regex"], [], kernel, place)


def test_a_silent_distribution_is_asked_once_and_the_build_turns_to_source(
    kernel, mirror, monkeypatch, capsys
):
    monkeypatch.setattr(
        source, "wheels", lambda names: {name: next(mirror.glob(f"{name}-*")) for name in names}
    )
    assert distribution.SECONDS_TO_ANSWER < 10
    monkeypatch.setattr(distribution, "SECONDS_TO_ANSWER", 0.2)
    with socket.create_server(("127.0.0.1", 0)) as silent:
        monkeypatch.setattr(distribution, "PUBLISHED_AT", f"http://127.0.0.1:{silent.getsockname()[1]}/")
        assert packages.add(["regex", "pandas"], ["scikit-learn"], kernel, None).found == []
    notes = capsys.readouterr().err
    assert notes.count("Fetching") == notes.count("the build turns to source") == 1
    assert re.search("Going on without scikit-learn: .* comes only from Pyodide's distribution", notes)
    assert set(added(kernel)) == {"regex", "pandas", "tzdata"}


def test_nothing_is_compiled_for_a_build_that_must_fail(kernel, mirror, monkeypatch):
    monkeypatch.setattr(source, "wheels", lambda names: pytest.fail(f"compiled {names}"))
    with pytest.raises(UsageError, match="comes only from Pyodide's distribution"):
        packages.add(["science"], [], kernel, "source")


def test_with_no_conda_the_build_says_what_to_install(kernel, index):
    with pytest.raises(UsageError, match="needs micromamba, mamba or conda"):
        packages.add(["regex"], [], kernel, "source")


def test_dependencies_markers_extras_and_pins(kernel, index, capsys):
    needs = ["leaf", "torch<2", "numpy==1.23.5", "jupyter", "more; extra == 'all'", "never; os_name == 'nt'"]
    publish(index, "course", requires=needs)
    publish(index, "broken", requires=["half", "nowhere"])
    for name, version in [
        ("leaf", "1.0"),
        ("leaf", "2.0"),
        ("more", "1.0"),
        ("half", "1.0"),
        ("idna", "0.1"),
    ]:
        publish(index, name, version)
    assert packages.add(
        ["course[all]", "leaf<2", "idna==0.1", "torch"], ["broken", "more"], kernel, "source"
    ).found == ["more"]
    assert added(kernel) == {"course": "1.0", "leaf": "1.0", "more": "1.0", "idna": "0.1"}
    notes = capsys.readouterr().err
    assert "course asks for torch<2, and the site has 2.13.0+borch" in notes
    assert "Going on without broken: broken needs nowhere" in notes
    for wrong, cause in [("nowhere", "no wheel"), ("a b", "neither"), ("scipy==0.1", "no wheel")]:
        with pytest.raises(UsageError, match=cause):
            packages.add([wrong], [], kernel, "source")


def test_a_node_that_fails_costs_only_the_bytecode(kernel, index, tmp_path, monkeypatch, capsys):
    (tmp_path / "node").write_text("#!/bin/sh\necho too old >&2; exit 1")
    (tmp_path / "node").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    publish(index, "leaf")
    packages.add([], ["leaf"], kernel, "source")
    notes = capsys.readouterr().err
    assert added(kernel) == {"leaf": "1.0"} and "too old" in notes and "have no bytecode" in notes


def test_with_the_index_out_of_reach_the_cache_serves(kernel, index, tmp_path, monkeypatch, capsys):
    for version in ("1.0", "2.0", "3.0"):
        publish(index, "leaf", version)
        pypi.newest("leaf")
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        monkeypatch.setenv("PIP_INDEX_URL", f"http://127.0.0.1:{closed.getsockname()[1]}")
        packages.add(["leaf<3"], ["joblib"], kernel, "source")
    notes = capsys.readouterr().err
    assert added(kernel) == {"leaf": "2.0"} and "Using the cached leaf-2.0" in notes
    assert "Going on without joblib: pip could not reach" in notes


def test_a_wheel_that_is_named_by_its_place_is_taken_from_there(kernel, index, tmp_path, monkeypatch):
    for name in ("near", "far", "leaf"):
        publish(index, name, "9.0")
    monkeypatch.chdir(tmp_path)
    write_wheel(tmp_path / "my wheels", "near", requires=["leaf"])
    far = write_wheel(tmp_path / "my wheels", "far")
    with serving({"/": far.parent}) as origin:
        given = ["my wheels/near-1.0-py3-none-any.whl", f"far @ {origin}/{far.name}#sha256={sha256(far)}"]
        packages.add(given, [], kernel, "source")
        assert added(kernel) == {"near": "1.0", "far": "1.0", "leaf": "9.0"}
        for wrong, cause in [
            (f"far @ git+{origin}/far.git", "not the name of a wheel"),
            (f"near @ {origin}/{far.name}", "a wheel of far"),
            (f"far @ {origin}/{far.name}#sha256={'0' * 64}", "another hash"),
            ("far-1.0-cp314-cp314-win_amd64.whl", "does not run in a browser"),
            (f"far @ {far.name}", "there is no wheel"),
            ("torch-1.0-py3-none-any.whl", "never replaced"),
        ]:
            with pytest.raises(UsageError, match=cause):
                packages.add([wrong], [], kernel, "source")


def test_what_is_asked_of_the_sites_own_packages_is_done_or_answered(kernel, index, capsys):
    publish(index, "pysocks", "1.7.1")
    packages.add(["requests[socks,sokcs]", "jedi", "numpy<2"], [], kernel, "source")
    notes = capsys.readouterr().err
    assert added(kernel) == {"pysocks": "1.7.1"}
    assert "has no extra called sokcs" in notes and "jedi is not added" in notes
    assert "--with asks for numpy<2, and the site has 2." in notes and "comes only" not in notes


def test_a_courses_pins_are_kept_to_or_named(index, tmp_path, capsys):
    publish(index, "einops", "0.3", requires=["tabulate", "more; extra == 'extra'"])
    publish(index, "seaborn", "0.3", requires=["nowhere"])
    publish(index, "tabulate", "0.3")
    for name in ("einops", "seaborn", "tabulate", "torchinfo", "more"):
        publish(index, name)
    line = "!pip install einops[extra]==0.3 seaborn==0.3 tabulate==0.3 torchinfo==0.3 torch==2.1"
    write_notebook(lesson := tmp_path / "lesson.ipynb", line)
    course_kernel.write({lesson.name: lesson}, tmp_path / "site", [], "source", False)
    newest = dict.fromkeys(["seaborn", "torchinfo", "more"], "1.0")
    assert added(tmp_path / "site/borch") == {"einops": "0.3", "tabulate": "0.3", **newest}
    unmet = "seaborn==0.3 (it has 1.0), torch==2.1 (it has 2.13.0+borch), torchinfo==0.3 (it has 1.0)"
    assert f"versions that the site lacks: {unmet}\n" in capsys.readouterr().err


def test_only_listed_names_are_known():
    providers = [packages.provider_of(name) for name in ("sklearn", "seaborn", "cv2", "seabron", "utils")]
    assert providers == ["scikit-learn", "seaborn", "opencv-python", None, None]
    assert (
        packages.is_known("Scikit_Learn")
        and not packages.is_known("pandsa")
        and not packages.is_known("pandas-tests")
    )
    assert all(map(packages.is_built_in, ("torch", "PIL", "Pillow", "IPython", "mpl_toolkits", "borch_plot")))
    assert not packages.is_built_in("pandas")


def test_every_wheel_of_the_default_site_is_slim_and_has_bytecode():
    wheels = {
        wheel.name.partition("-")[0]: zipfile.ZipFile(wheel).namelist()
        for wheel in ASSETS.glob("borch/pyodide/*.whl")
    }
    assert {"matplotlib", "pillow", "requests", "numpy", "micropip"} <= set(wheels) and "pandas" not in wheels
    for name, members in wheels.items():
        assert sum(one.endswith(".py") for one in members) == sum(
            one.endswith(".cpython-314.pyc") for one in members
        ), name
        assert not [one for one in members if "/tests/test_" in one or one.endswith((".h", ".a"))]


def test_einops_torchinfo_and_torchmetrics_from_pypi_work_on_our_tensors(tmp_path, run_in_thread, capsys):
    write_kernel(tmp_path / "site", ["einops", "torchinfo", "torchmetrics"])
    assert (
        "einops/__pycache__/einops.cpython-314.pyc"
        in zipfile.ZipFile(next(tmp_path.rglob("einops-*"))).namelist()
    )
    lesson = notebooks.read(Path(__file__).with_name("third_party_lesson.py"))
    (tmp_path / "empty").mkdir()
    assert run_in_thread(run, lesson, tmp_path / "empty", tmp_path / "site", "cpu", 200, False)
    printed = capsys.readouterr().out
    assert "Total params: 21,840" in printed and "[16, 10, 24, 24]" in printed
