"""The command on Windows and macOS, as far as Linux can act them out."""

import json
import os
import re
import runpy
import signal
import stat
import subprocess
import sys
import unicodedata
import urllib.request
from pathlib import Path
from types import SimpleNamespace

import pytest
from borch_notebook import browser, cache, contents, copies, output_folder, terminal
from borch_notebook.errors import UsageError
from harness.lab import write_notebook
from harness.wheels import write_wheel

ROOT = Path(__file__).parents[2]
NODE = runpy.run_path(str(ROOT / "tools/node_version.py"))


@pytest.fixture
def start_as_on_windows(tmp_path):
    """Starts the command. It has to clear its scratch folders, which a file left open would prevent."""
    (scratch := tmp_path / "임시 폴더").mkdir()

    def start(code_page, *args):
        folders = [str(ROOT / "tests/harness/windows"), str(ROOT / "kernel_ext")]
        rules = {"PYTHONPATH": os.pathsep.join(folders), "PYTHONWARNDEFAULTENCODING": "1"}
        environment = os.environ | rules | {"PYTHONIOENCODING": code_page, "TEMP": str(scratch)}
        # Chromium's socket needs a short path, and Python alone reads TEMP before it falls back.
        environment.pop("TMPDIR", None)
        command = [sys.executable, "-m", "borch_notebook", *map(str, args)]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        return subprocess.Popen(command, cwd=tmp_path, env=environment, encoding="utf-8", **pipes)

    yield start
    assert not list(scratch.glob("tmp*"))


def write(folder, *names):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text("text")
    return [folder / name for name in names]


def write_program(path, script=""):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"#!/bin/sh\n{script}")
    path.chmod(0o755)
    return str(path)


def test_run_prints_what_the_code_page_lacks(start_as_on_windows, site, tmp_path):
    write_notebook(
        tmp_path / "a/b.ipynb", "from borch_course import check\ncheck(lambda: True, '')", "print('정답')"
    )
    running = start_as_on_windows("cp1252", "run", "a/b.ipynb", "--backend=cpu", "--site", site)
    assert (running.communicate(), running.returncode) == (("✓ Solved.\n정답\n", ""), 0)


@pytest.mark.long
def test_check_prints_what_the_code_page_lacks(start_as_on_windows, tmp_path):
    write_notebook(tmp_path / "수업/Übung ✓.ipynb", "raise ValueError('✗')")
    running = start_as_on_windows("cp949", "check", "수업", "--backend=cpu")
    assert re.search(r"Übung ✓.ipynb +FAILED .* ValueError: ✗", running.communicate()[0])


def test_a_site_is_built_and_served_and_ctrl_c_stops_it(start_as_on_windows, tmp_path):
    write_notebook(tmp_path / "수업/welcome.ipynb", "1")
    table, _ = write(tmp_path, "표.csv", "수업/.숨김 ✓")
    # It replaces a wheel of the site's, whose metadata the build has read.
    wheel = write_wheel(tmp_path, "cycler", "9.0", files={"cycler.py": "", "LICENSE": "Mine"})
    extras = ["--with", wheel, "--with", f"http://course.invalid/t.csv={table}"]
    with start_as_on_windows(
        "cp949", "serve", "--contents=수업", *extras, "--port=0", "--no-browser"
    ) as server:
        try:
            server.stdout.readline()
            serving = re.match(r"Serving at (\S+)", server.stdout.readline())
            assert serving, server.stderr.read()
            origin = serving[1]
            pages = ["lab/index.html", "borch/worker.js", "borch/pyodide/pyodide.mjs", "borch/icon.svg"]
            kinds = [urllib.request.urlopen(origin + page).headers["Content-Type"] for page in pages]
            index = json.load(urllib.request.urlopen(f"{origin}data/index.json"))
            server.send_signal(signal.SIGINT)
            told = server.communicate(timeout=60)[1]
        finally:
            server.kill()
    assert server.returncode == 0 and ".숨김 ✓" in told
    assert kinds == ["text/html", "text/javascript", "text/javascript", "image/svg+xml"]
    assert index["http://course.invalid/t.csv"]["headers"] == {"content-type": "text/csv; charset=utf-8"}


@pytest.mark.parametrize(
    "place",
    [
        "PATH/msedge",
        "PROGRAMFILES/Google/Chrome/Application/chrome.exe",
        "PROGRAMFILES(X86)/Microsoft/Edge/Application/msedge.exe",
        "LOCALAPPDATA/Chromium/Application/chrome.exe",
        "HOME/Applications/Google Chrome.app/Contents/MacOS/Google Chrome",
        "HOME/Applications/Microsoft Edge.app/Contents/MacOS/Microsoft Edge",
    ],
)
def test_a_browser_is_found_where_it_installs_itself(place, tmp_path, monkeypatch):
    monkeypatch.delenv("BORCH_CHROMIUM", raising=False)
    for variable in ("PATH", "HOME", "PROGRAMFILES", "PROGRAMFILES(X86)", "LOCALAPPDATA"):
        monkeypatch.setenv(variable, str(tmp_path / variable))
    with pytest.raises(UsageError, match="were not found"):
        browser.find_chromium()
    assert write_program(tmp_path / place) == browser.find_chromium()


def test_a_browser_is_named_by_its_app_and_in_quotes(tmp_path, monkeypatch):
    program = write_program(tmp_path / "Brave Browser.app/Contents/MacOS/Brave Browser")
    monkeypatch.setenv("BORCH_CHROMIUM", f'"{tmp_path}/Brave Browser.app/"')
    assert browser.find_chromium() == program


def test_words_are_quoted_and_split_as_on_windows(monkeypatch):
    monkeypatch.setenv("FLAGS", r'--log-file=C:\logs\a.txt "--dir=D:\My Files"')
    with monkeypatch.context() as windows:
        windows.setattr(sys, "platform", "win32")
        words, quoted = terminal.words_in("FLAGS"), terminal.quote("http://a/b?c&d")
    assert words == [r"--log-file=C:\logs\a.txt", r"--dir=D:\My Files"]
    assert quoted == '"http://a/b?c&d"'


@pytest.mark.parametrize("path", [r"C:\data\iris", "d:/iris", r".\iris", r"..\iris", r"\\school\share\iris"])
def test_a_windows_path_is_never_taken_for_part_of_an_address(path):
    with pytest.raises(UsageError, match=re.escape(f"there is no file {path}.")):
        copies.split(f"http://course.invalid/download={path}")


def test_line_ends_make_no_new_version_of_a_lesson_and_data_keeps_its_own(tmp_path):
    lesson = write_notebook(tmp_path / "course/a.ipynb", "print('a\\r\\n')\r\n")
    as_committed = lesson.read_bytes()
    lesson.write_bytes(as_committed.replace(b"\n", b"\r\n"))
    (tmp_path / "course/a.csv").write_bytes(b"1\r\n")
    (tmp_path / "site/borch").mkdir(parents=True)
    contents.write(contents.gather([tmp_path / "course"]), tmp_path / "site")
    assert (tmp_path / "site/files/a.ipynb").read_bytes() == as_committed
    assert (tmp_path / "site/files/a.csv").read_bytes() == b"1\r\n"


@pytest.mark.parametrize(
    "flag", [{"st_file_attributes": stat.FILE_ATTRIBUTE_HIDDEN}, {"st_flags": stat.UF_HIDDEN}]
)
def test_what_a_file_manager_hides_or_leaves_is_not_published(flag, tmp_path, monkeypatch):
    write(tmp_path, "lesson.txt", "answers/one.txt", "desktop.ini", "Icon\r")
    real = Path.lstat
    monkeypatch.setattr(
        Path, "lstat", lambda path: SimpleNamespace(**flag) if path.name == "answers" else real(path)
    )
    assert list(contents.gather([tmp_path])) == ["lesson.txt"]


def test_a_file_that_another_program_has_locked_is_named(tmp_path, monkeypatch, capsys):
    write(tmp_path, "marks.xlsx")

    def refuse(*args):
        raise PermissionError

    monkeypatch.setattr(Path, "open", refuse)
    assert contents.gather([tmp_path]) == {}
    assert "Left out, as unreadable: marks.xlsx" in capsys.readouterr().err


def test_a_name_from_finder_is_published_as_it_is_typed(tmp_path, monkeypatch):
    [in_pieces] = write(tmp_path, unicodedata.normalize("NFD", "자료.txt"))
    assert list(contents.gather([tmp_path])) == [in_pieces.name]
    # macOS lists one spelling, and opens both.
    os.link(in_pieces, tmp_path / "자료.txt")
    monkeypatch.setattr(Path, "iterdir", lambda folder: [in_pieces])
    assert list(contents.gather([tmp_path])) == ["자료.txt"]


def test_names_that_the_disk_would_merge_stop_the_build(tmp_path, monkeypatch):
    one, other = write(tmp_path, "one", "other")
    real = Path.write_bytes
    monkeypatch.setattr(Path, "write_bytes", lambda path, data: real(path.with_name(path.name.lower()), data))
    with pytest.raises(UsageError, match="Data.csv and a name that differs only in case"):
        contents.write({"data.csv": one, "Data.csv": other}, tmp_path / "site")


def write_build(folder, *names):
    write(folder, *output_folder.MARKS, *names)
    (folder / "borch/built.json").write_text(
        json.dumps({"build": "", "files": [*output_folder.MARKS, *names]})
    )
    return folder


def test_a_renamed_folder_goes_though_finder_has_been_in_it(tmp_path):
    site = write_build(tmp_path / "site", "files/Week1/a")
    write(site, "files/Week1/.DS_Store")
    output_folder.replace(site, write_build(tmp_path / "new", "files/week1/a"))
    assert os.listdir(site / "files") == ["week1"]


def test_a_build_that_an_open_file_stops_can_be_run_again(tmp_path, monkeypatch):
    site, new = write_build(tmp_path / "site", "files/open.csv"), write_build(tmp_path / "new", "files/b")
    real = Path.unlink

    def unlink(path):
        if path.name == "open.csv":
            raise PermissionError(13, "in use", str(path))
        real(path)

    with monkeypatch.context() as excel, pytest.raises(UsageError, match="open.csv cannot be removed"):
        excel.setattr(Path, "unlink", unlink)
        output_folder.replace(site, new)
    output_folder.replace(site, new)
    assert os.listdir(site / "files") == ["b"]


def test_the_cache_does_without_replacing_an_open_file_by_its_like(tmp_path, monkeypatch):
    def refuse(*args):
        raise PermissionError(13, "in use")

    [kept] = write(tmp_path, "kept")
    monkeypatch.setattr(Path, "replace", refuse)
    with cache.entry(kept) as partial:
        partial.write_text("text")
    with pytest.raises(UsageError, match="kept cannot be replaced"), cache.entry(kept) as partial:
        partial.write_text("newer")


def test_make_uses_the_folder_that_windows_has():
    command = ["make", "--dry-run", "--always-make", "OS=Windows_NT", "serve", "test", "lint"]
    planned = subprocess.check_output(command, cwd=ROOT, text=True, env={"PATH": os.environ["PATH"]})
    assert ".venv/Scripts/borch-notebook serve" in planned
    assert not re.search(r"\.venv/bin|python3|^touch", planned, re.M)


@pytest.mark.parametrize(
    ("version", "is_refused"),
    [("v18.20.8", True), ("v20.9.0", True), ("v20.19.0", False), ("v22.11.0", True), ("v24.0.0", False)],
)
def test_an_old_node_is_refused_by_name(version, is_refused, tmp_path, monkeypatch):
    for program in ("node", "npm"):
        write_program(tmp_path / program, f"echo {version}")
    monkeypatch.setenv("PATH", str(tmp_path))
    try:
        NODE["require"]()
    except UsageError as error:
        assert is_refused and "20.19" in str(error) and version in str(error)
    else:
        assert not is_refused


def test_every_package_runs_on_the_node_that_we_ask_for():
    script = """
        const { packages } = require("./package-lock.json");
        const fits = ({ engines }) => require("semver").subset(packages[""].engines.node, engines?.node ?? "*");
        const needed = Object.keys(packages).filter((name) => !packages[name].optional);
        console.log(JSON.stringify(needed.filter((name) => !fits(packages[name]))));
    """
    assert json.loads(subprocess.check_output(["node", "-e", script], cwd=ROOT)) == []
