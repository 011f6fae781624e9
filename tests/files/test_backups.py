"""A backup comes back whole, once, and over nothing that is newer or the user's."""

import io
import json
import shutil
import zipfile
from pathlib import Path

import pytest
from harness import zips
from harness.host import Host
from playwright.sync_api import expect

# File > Download All Files as a Zip, in a site that commit built.
RELEASED = Path(__file__).parent / "released/backup-53c1e7e.zip"
EVERYTHING = "import glob; print(sorted(glob.glob('**', recursive=True)))"
RECORD_NOTICES = """() => {
  window.notices = new Set();
  const note = () => document.querySelectorAll(".Toastify__toast").forEach((toast) => notices.add(toast.textContent));
  new MutationObserver(note).observe(document.body, { subtree: true, childList: true, characterData: true });
}"""


def restore(lab, path):
    lab.choose(path, lambda: lab.menu("File", "Restore Files from a Zip"))


def zipped(path, members, compression=zipfile.ZIP_STORED):
    with zipfile.ZipFile(path, "w", compression) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return path


@pytest.fixture
def next_host(next_edition):
    host = Host(next_edition)
    yield host
    host.stop()


def test_a_backup_goes_to_another_browser_after_a_redeploy(each_browser, host, next_host, tmp_path):
    with each_browser(host.url) as lab:
        lab.open().run(
            "import os; open('mine.txt', 'w').write('my work'); os.rename('part 2/notes.txt', 'val.txt')"
        )
        backup = lab.download("Download All Files as a Zip").read_bytes()
    members = zipfile.ZipFile(io.BytesIO(backup))
    assert members.testzip() is None and members.read("mine.txt") == b"my work"
    assert "my work" in "".join(json.loads(members.read("welcome.ipynb"))["cells"][-1]["source"])
    (tmp_path / "backup.zip").write_bytes(backup)

    with each_browser(next_host.url, "other") as lab:
        lab.open().run("open('mine.txt', 'w').write('newer')")
        restore(lab, tmp_path / "backup.zip")
        expect(lab.notice("Restored 4 files")).to_contain_text("see mine (restored).txt")
        expect(lab.notice("Your unsaved changes to it are in welcome (my copy).ipynb")).to_be_visible()
        expect(lab.notice("There is a new version of welcome.ipynb, which you have edited")).to_be_visible()
        expect(lab.notebook).to_contain_text("my work")
        restore(lab, tmp_path / "backup.zip")
        expect(lab.notice("Restored 0 files")).to_be_visible()
        assert lab.run(EVERYTHING) == str(
            ["01-quick-start.ipynb", "mine (restored).txt", "mine.txt", "part 2", "part 2/added.txt"]
            + ["part 2/수업 1.ipynb", "val.txt", "welcome (my copy).ipynb", "welcome.ipynb"]
        )
        lab.save()
        expected = {
            "mine.txt": "newer",
            "mine (restored).txt": "my work",
            "part 2/수업 1.ipynb": "second lesson",
            "welcome.ipynb": "val.txt",
            "welcome (my copy).ipynb": "newer",
        }
        assert lab.run(f"all(text in open(name).read() for name, text in {expected}.items())") == "True"


def test_a_backup_of_the_first_release_comes_back_beside_newer_lessons(lab_in_each_browser):
    lab = lab_in_each_browser
    restore(lab, RELEASED)
    expect(lab.notice("Restored 8 files")).to_be_visible()
    expect(lab.notice("There may be a new version of welcome.ipynb")).to_be_visible()
    expect(lab.notebook).to_contain_text("my first answer")
    with zipfile.ZipFile(RELEASED) as archive:
        sizes = {member.filename: member.file_size for member in archive.infolist() if not member.is_dir()}
    sizes["part 2/notes (restored).txt"] = sizes.pop("part 2/notes.txt")
    sizes["part 2/수업 1 (restored).ipynb"] = sizes.pop("part 2/수업 1.ipynb")
    shown = lab.run(f"""
        import os
        print({{name: os.path.getsize(name) for name in {list(sizes)}}})
        print(open("part 2/notes.txt").read(), os.listdir("empty folder"))""")
    assert shown == f"{sizes}\nbeside the lesson []"
    lab.notice("There may be a new version").get_by_role("button", name="Stay with mine").click()


def test_a_zip_that_is_not_sound_changes_nothing(lab_in_each_browser, tmp_path):
    lab = lab_in_each_browser
    sound = zipped(
        tmp_path / "sound.zip", {"fine.txt": "fine", "weights.bin": "0123456789" * 100}
    ).read_bytes()
    refused = {
        "damaged.zip": (sound.replace(b"4567", b"XXXX", 1), "weights.bin in it is damaged"),
        "name.zip": (
            b"wights!".join(sound.rsplit(b"weights", 1)),
            "the name of wights!.bin in it is damaged",
        ),
        "cut.zip": (sound[:-200], "cut.zip could not be restored"),
        "text.zip": (b"not a zip", "text.zip could not be restored"),
        "climbs.zip": (sound.replace(b"weights", b"../../x"), "leads out of the folder"),
    }
    for name, (content, message) in refused.items():
        (tmp_path / name).write_bytes(content)
        restore(lab, tmp_path / name)
        expect(lab.notice(f"{name} could not be restored")).to_contain_text(message)
        lab.notice(f"{name} could not be restored").get_by_role("button").click()
    assert lab.run("import os; os.path.exists('fine.txt')") == "False"


def test_names_that_a_zip_does_not_mark_are_read_as_utf_8_or_asked_about(lab_in_each_browser, tmp_path):
    lab = lab_in_each_browser
    for encoding, name in {"utf-8": "맥.txt", "cp949": "사진.txt", "cp437": "Äpfel.txt"}.items():
        (tmp_path / f"{encoding}.zip").write_bytes(zips.zipped({f"unmarked/{name}": ""}, encoding))
        restore(lab, tmp_path / f"{encoding}.zip")
        if encoding != "utf-8":
            dialog = lab.page.locator(".jp-Dialog")
            dialog.locator("select").select_option(f"unmarked/{name} ({encoding.replace('cp949', 'euc-kr')})")
            dialog.locator(".jp-mod-accept").click()
        expect(lab.notice(f"Restored 1 file from {encoding}.zip")).to_be_visible()
    restore(lab, tmp_path / "cp437.zip")
    lab.page.locator(".jp-Dialog .jp-mod-reject").click()
    expect(lab.notice("cp437.zip could not be restored")).to_contain_text("no encoding was chosen")
    lab.notice("cp437.zip could not be restored").get_by_role("button").click()
    assert lab.run("import os; sorted(os.listdir('unmarked'))") == "['Äpfel.txt', '맥.txt', '사진.txt']"


def test_a_restore_shows_its_progress_and_counts_in_plain_english(lab_in_each_browser, tmp_path):
    lab = lab_in_each_browser
    lab.page.evaluate(RECORD_NOTICES)
    many = {f"photos\\{number}.txt": str(number) * 1000 for number in range(60)}
    restore(lab, zipped(tmp_path / "many.zip", {**many, "__MACOSX/._0.txt": ""}, zipfile.ZIP_DEFLATED))
    expect(lab.notice("Restored 60 files from many.zip.")).to_be_visible()
    assert sum("Restoring many.zip: " in notice for notice in lab.page.evaluate("[...notices]")) > 2
    restore(lab, zipped(tmp_path / "one.zip", {"photos/0.txt/inside": "a file has my folder's name"}))
    expect(lab.notice("Restored 1 file from one.zip.")).to_contain_text("photos/0 (restored).txt/inside")
    assert lab.run("import os; len(os.listdir('photos')), open('photos/7.txt').read(3)") == "(61, '777')"


def test_a_backup_mends_what_was_lost_since_and_a_trimmed_one_removes_nothing(lab_in_each_browser, tmp_path):
    lab = lab_in_each_browser
    from_windows = ["C:\\Users\\me\\model.pt", "..\\out.csv", "models\\best.pt"]
    lab.run(f"import os\nfor name in {from_windows}: open(name, 'w').write(name)")
    backup = shutil.copy(lab.download("Download All Files as a Zip"), tmp_path / "whole.zip")
    lab.run(f"for name in {from_windows}: os.remove(name)")
    with zipfile.ZipFile(backup) as whole:
        trimmed = {name: whole.read(name) for name in (".borch-backup.json", from_windows[0])}
    restore(lab, zipped(tmp_path / "trimmed.zip", trimmed))
    expect(lab.notice("Restored 1 file from trimmed.zip")).to_be_visible()
    lab.run("os.remove('01-quick-start.ipynb'); open('part 2/notes.txt', 'w').write('oops')")
    restore(lab, backup)
    expect(lab.notice("Restored 4 files from whole.zip")).to_contain_text("see part 2/notes (restored)")
    shown = lab.run(
        f"print(os.path.exists('01-quick-start.ipynb'), [open(name).read() for name in {from_windows}])"
    )
    assert shown == f"True {from_windows}"
