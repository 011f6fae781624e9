"""Nothing of a teacher's is dropped in silence."""

import json
import os
import re
import shutil

import pytest
from borch_notebook import contents, no_internet, output_folder
from borch_notebook.build import build
from borch_notebook.errors import UsageError
from harness.host import Host, reseal
from harness.lab import write_notebook
from playwright.sync_api import expect


def write(folder, *names):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(name)


def test_links_are_followed_and_all_that_is_left_out_is_named(tmp_path, capsys):
    course = tmp_path / "course"
    write(tmp_path, "shared/photo.png", "course/a/one.txt", "course/b/two.txt", "course/venv/pyvenv.cfg")
    write(course, ".env", "a/.env", "a/__pycache__/x.pyc")
    (course / os.fsdecode(b"caf\xe9.txt")).touch()
    links = {
        "data": "../shared",
        "a/to b": "../b",
        "b/to a": "../a",
        "up": "..",
        "gone": "nowhere",
        "me": "me",
    }
    for name, target in links.items():
        (course / name).symlink_to(target)
    os.mkfifo(course / "pipe")
    with (course / "big.pt").open("wb") as file:
        file.truncate(26_000_000)
    files = [name for name, path in contents.gather([course]).items() if path.is_file()]
    assert files == ["a/one.txt", "a/to b/two.txt", "b/to a/one.txt", "b/two.txt", "big.pt", "data/photo.png"]
    assert capsys.readouterr().err.replace("note: ", "").splitlines() == [
        "Left out, as hidden or a tool's leftovers: .env (3), __pycache__ (2)",
        "Left out, as a link to a folder that holds it: a/to b/to a, b/to a/to b, up",
        "Left out, as the name is not UTF-8: caf?.txt",
        f"Included from outside the folder, by a link: data -> {tmp_path / 'shared'}",
        "Left out, as a link that leads nowhere: gone, me",
        "Left out, as unreadable: pipe",
        "Left out, as a built site or a virtual environment: venv",
        "Over 25 MB, which some hosts refuse: big.pt (26 MB)",
    ]


def test_a_long_list_is_named_to_its_end(tmp_path, capsys):
    for number in range(12):
        write(tmp_path, f"private/{number}", f"course/.hidden{number}", f"course/._{number}")
        (tmp_path / f"course/link{number}").symlink_to(f"../private/{number}")
    contents.gather([tmp_path / "course"])
    told = capsys.readouterr().err
    assert (told.count(" -> "), told.count(".hidden"), told.count("._* (12)")) == (12, 12, 1)


def test_of_two_files_with_one_name_the_later_stays_and_the_other_is_named(tmp_path, capsys):
    write(tmp_path, "a/same.txt", "a/data/x", "a/both/x", "b/same.txt", "b/data", "b/both/y")
    found = contents.gather([tmp_path / "a", tmp_path / "b"])
    kept = {path.read_text() for path in found.values() if path.is_file()}
    assert kept == {"b/same.txt", "b/data", "a/both/x", "b/both/y"}
    assert capsys.readouterr().err.endswith(f"same name: {tmp_path}/a/data, {tmp_path}/a/same.txt\n")


def test_a_file_of_the_users_in_the_new_builds_way_stops_it_with_nothing_changed(tmp_path):
    write(tmp_path, "site/files", "site/index.html", "new/files/lesson.ipynb", "new/index.html")
    with pytest.raises(UsageError, match="files is not the last build's"):
        output_folder.replace(tmp_path / "site", tmp_path / "new")
    assert (tmp_path / "site/files").read_text() == "site/files" and (tmp_path / "site/index.html").exists()


@pytest.fixture
def old_site(tmp_path):
    write(tmp_path, "new/index.html")
    write(tmp_path / "site", "jupyter-lite.json", "borch/files.json", "files/solutions.ipynb")
    reseal(tmp_path / "site")
    return tmp_path / "site"


@pytest.mark.parametrize("lost", ["service-worker.js", "borch/built.json"])
def test_a_withdrawn_lesson_goes_though_the_site_was_edited(old_site, tmp_path, lost):
    worker = old_site / "service-worker.js"
    worker.write_text("// Our school\n" + worker.read_text())
    (old_site / lost).write_text("")
    output_folder.replace(old_site, tmp_path / "new")
    assert not (old_site / "files").exists()


def test_a_site_with_no_list_of_its_files_is_not_built_over(old_site, tmp_path):
    (old_site / "service-worker.js").unlink()
    (old_site / "borch/built.json").write_text("{}")
    with pytest.raises(UsageError, match="would stay published"):
        output_folder.replace(old_site, tmp_path / "new")


def test_a_rebuild_keeps_the_users_files_and_ships_empty_folders(site, browse, tmp_path, capsys):
    output, course = shutil.copytree(site, tmp_path / "site"), tmp_path / "course"
    own = "CNAME", "robots.txt", "slides/week 1.pdf", "files/mine.txt", ".git/HEAD"
    write(output, *own)
    write(course, "out/results/.gitignore")
    (course / "empty").mkdir()
    shutil.copy(site / "files/welcome.ipynb", course)
    write_notebook(course / "uses.ipynb", "import einpos")
    build(output, [course], no_internet=True)
    told = capsys.readouterr().err
    kept = "Kept what the last build did not make: CNAME, files/mine.txt, robots.txt, slides/week 1.pdf"
    assert kept in told.splitlines()
    assert "--with einpos" in told and no_internet.is_imposed(output)
    assert [(output / name).read_text() for name in own] == list(own)
    assert sorted(os.listdir(output / "files")) == ["mine.txt", "uses.ipynb", "welcome.ipynb"]
    before, after = (json.loads((one / "borch/files.json").read_text()) for one in (site, output))
    assert before["welcome.ipynb"]["hash"] == after["welcome.ipynb"]["hash"]

    host = Host(output)
    with browse(host.url) as lab:
        lab.open()
        expect(lab.page.locator(".jp-DirListing-item[data-isdir=true]")).to_have_text(
            [re.compile("^empty"), re.compile("^out")]
        )
        lab.run("import os; open('empty/log', 'w').close(); os.rename('out', 'moved')")
        lab.restart()
        assert lab.run("import os; os.listdir('empty'), os.listdir('moved/results')") == "(['log'], [])"
    host.stop()
