"""Python's files and the interface's are the same files, and nothing is lost between them."""

import hashlib
import random
import re
import urllib.parse
import zipfile

import nbformat
import pytest
from playwright.sync_api import expect

DIGEST = "import hashlib; print(hashlib.sha256(open({!r}, 'rb').read()).hexdigest())"
COUNT_BLOBS = """async () => {
  const done = (request) => new Promise((resolve) => { request.onsuccess = () => resolve(request.result); });
  const database = await done(indexedDB.open(`borch-notebook ${new URL(borchBoot.siteUrl).pathname}`));
  const stores = [...database.objectStoreNames].map((name) => database.transaction(name).objectStore(name));
  const records = (await Promise.all(stores.map((store) => done(store.getAll())))).flat();
  database.close();
  return [records.length, records.flatMap(Object.values).filter((value) => value instanceof Blob).length];
}"""


@pytest.fixture
def lab(lab_in_each_browser):
    return lab_in_each_browser


def row(lab, name):
    return lab.page.locator(".jp-DirListing-item").filter(has=lab.page.get_by_text(name, exact=True))


def rename(lab, name, new_name):
    row(lab, name).click()
    lab.page.keyboard.press("F2")
    lab.page.locator(".jp-DirListing-editor").fill(new_name)
    lab.page.keyboard.press("Enter")


def delete(lab, name):
    row(lab, name).click()
    lab.page.keyboard.press("Delete")
    lab.page.locator(".jp-Dialog .jp-mod-accept").click()
    expect(row(lab, name)).to_have_count(0)


def test_files_from_python_survive_a_restart(lab):
    lab.run("""
        import os, shutil, torch
        os.makedirs("runs/a b", exist_ok=True)
        torch.save({"w": torch.arange(25_000_000, dtype=torch.int32)}, "runs/a b/model.pt")
        open("config.json", "w").write('{ "kept":   "as written" }')
        log = open("log.txt", "a"); log.write("still open"); log.flush()
        open("/tmp/moved.txt", "w").write("moved"); shutil.move("/tmp/moved.txt", "old.txt"); os.rename("old.txt", "new.txt")
        open("gone.txt", "w").close(); os.remove("gone.txt")""")
    lab.restart()
    shown = lab.run("""
        import os, torch
        print(torch.load("runs/a b/model.pt")["w"][-1].item(), *(open(n).read() for n in ("config.json", "log.txt", "new.txt")))
        print(os.path.exists("gone.txt"), os.path.exists("old.txt"))""")
    assert shown == '24999999 { "kept":   "as written" } still open moved\nFalse False'


def test_an_upload_in_chunks_arrives_whole_and_can_be_deleted_and_written_again(lab, tmp_path):
    content = random.Random(0).randbytes(3_500_000)
    (tmp_path / "사진 50%.bin").write_bytes(content)
    item = lab.upload(tmp_path / "사진 50%.bin")
    assert lab.run(DIGEST.format("사진 50%.bin")) == hashlib.sha256(content).hexdigest()
    delete(lab, "사진 50%.bin")
    assert (
        lab.run("import os; print(os.path.exists('사진 50%.bin'), open('사진 50%.bin', 'w').write('again'))")
        == "False 5"
    )
    expect(item).to_be_visible()


def test_an_upload_is_seen_while_python_has_the_old_file_open(lab, tmp_path):
    def upload(label):
        with zipfile.ZipFile(tmp_path / "photos.zip", "w") as archive:
            archive.writestr(f"{label}/1.jpg", label * 1000)
        lab.upload(tmp_path / "photos.zip")

    source = "import zipfile; opened.append(zipfile.ZipFile('photos.zip')); print(opened[-1].namelist())"
    upload("cats")
    assert lab.run(f"opened = []; {source}") == "['cats/1.jpg']"
    upload("horses")
    lab.page.locator(".jp-Dialog .jp-mod-accept").click()
    expect(row(lab, "photos.zip")).to_have_attribute("title", re.compile("Size: 6"))
    assert lab.run(source) == "['horses/1.jpg']"


def test_a_file_without_a_name_works_and_a_link_is_refused(lab):
    shown = lab.run("""
        import os, tempfile
        os.mkdir("work")
        with tempfile.TemporaryFile(dir="work") as scratch: scratch.write(b"scratch"); scratch.seek(0); print(scratch.read())
        print(os.listdir("work"))
        os.symlink("best", "work/link")""")
    assert shown.startswith("b'scratch'\n[]") and "PermissionError" in shown


def test_the_command_palette_stays_open_while_a_cell_writes(lab):
    cell = lab.start("""
        import itertools, time
        for number in itertools.count():
            open(f"tick {number}", "w").close()
            time.sleep(0.5)""")
    expect(row(lab, "tick 0")).to_be_attached()
    lab.page.keyboard.press("Control+Shift+C")
    ticks = lab.page.locator(".jp-DirListing-item", has_text="tick ")
    expect(ticks.nth(ticks.count() + 1)).to_be_attached()
    assert lab.page.locator(".lm-CommandPalette-input").is_visible()
    lab.page.keyboard.press("Escape")
    lab.stop()
    lab.finish(cell)
    lab.run("%rm tick*")


def test_a_long_write_can_be_stopped(lab):
    cell = lab.start("with open('endless', 'wb', 0) as endless:\n    while True: endless.write(b'x')")
    expect(row(lab, "endless")).to_be_visible()
    lab.stop()
    assert "KeyboardInterrupt" in lab.finish(cell)


def test_two_tabs_append_to_one_file(lab):
    other = lab.new_tab().open("part 2/수업 1.ipynb", app="notebooks")
    source = """
        import os, time
        open("/drive/{0} is ready", "w").close()
        while not all(os.path.exists(f"/drive/{{tab}} is ready") for tab in "AB"): time.sleep(0.05)
        for step in range(8):
            with open("/drive/rows.csv", "a") as rows: rows.write(f"{0}{{step}}\\n")
            time.sleep(0.1)"""
    for tab, cell in [(tab, tab.start(source.format(name))) for tab, name in ((lab, "A"), (other, "B"))]:
        assert tab.finish(cell) == ""
    other.page.close()
    assert sorted(lab.run("print(open('rows.csv').read())").split()) == [
        f"{t}{n}" for t in "AB" for n in range(8)
    ]


def test_what_was_flushed_or_moved_is_so_after_leaving_in_mid_cell(lab):
    lab.save()
    cell = lab.start("""
        import os, shutil, time
        os.mkdir("val"); shutil.move("part 2/notes.txt", "val"); os.remove("01-quick-start.ipynb")
        with open("flushed.csv", "w") as rows:
            for step in range(3):
                rows.write(f"row {step};"); rows.flush()
                if step < 2: os.fsync(rows.fileno())
            print("flushed", step); time.sleep(600)""")
    expect(cell.locator(".jp-OutputArea")).to_contain_text("flushed 2")
    lab.open()
    state = "print(*map(os.path.exists, ['part 2/notes.txt', '01-quick-start.ipynb']), open('val/notes.txt').read())"
    shown = lab.run(f"import os; print(open('flushed.csv').read()); {state}")
    assert shown == "row 0;row 1;row 2;\nFalse False beside the lesson"
    lab.menu("File", "Bring Back the Site's Files")
    expect(lab.notice("Brought back 2 files")).to_be_visible()
    assert lab.run(state) == "True True beside the lesson"


def test_a_lesson_can_be_deleted_brought_back_and_overwritten(lab):
    delete(lab, "01-quick-start.ipynb")
    lab.notice("01-quick-start.ipynb came with the site").get_by_role("button", name="Bring back").click()
    expect(lab.notice("Brought back 1 file.")).to_be_visible()
    lab.run("open('mine.ipynb', 'w').write('my version')")
    rename(lab, "mine.ipynb", "01-quick-start.ipynb")
    lab.page.locator(".jp-Dialog .jp-mod-accept").click()
    expect(row(lab, "mine.ipynb")).to_have_count(0)
    expect(row(lab, "01-quick-start.ipynb")).to_have_attribute("title", re.compile("Size: 10 B"))
    assert lab.run("import glob; [open(name).read() for name in glob.glob('01-*')]") == "['my version']"


def test_work_goes_on_in_a_folder_that_is_renamed(lab):
    other = lab.new_tab().open("part 2/수업 1.ipynb", app="notebooks")
    other.run("1")
    other.page.keyboard.press("Control+s")
    lab.page.bring_to_front()
    rename(lab, "part 2", "week (2)")
    expect(row(lab, "week (2)")).to_be_visible()
    shown = "import os; print(os.getcwd(), open('notes.txt').read())"
    assert other.run(shown) == "/drive/week (2) beside the lesson"
    other.page.close()

    lab.page.bring_to_front()
    for name in ("week (2)", "수업 1.ipynb"):
        row(lab, name).click()
        lab.page.keyboard.press("Enter")
    expect(lab.notebook).to_contain_text("notes.txt")
    lab.wait_for_kernel().run("2")
    lab.page.locator(".jp-BreadCrumbs-home").click()
    rename(lab, "week (2)", "done")
    expect(row(lab, "done")).to_be_visible()
    assert lab.run(shown) == "/drive/done beside the lesson"
    lab.notebook.locator("[data-command='docmanager:save']").click()
    expect(lab.page.locator(".lm-TabBar-tab.jp-mod-current.jp-mod-dirty")).to_have_count(0)
    lab.restart()
    found = (
        "import glob; print(glob.glob('/drive/*/수업*'), '/drive/done beside' in open('수업 1.ipynb').read())"
    )
    assert lab.run(f"{shown}; {found}") == "/drive/done beside the lesson\n['/drive/done/수업 1.ipynb'] True"


def test_no_blob_is_stored_since_safari_refuses_them_in_private_windows(lab, tmp_path):
    (tmp_path / "uploaded.txt").write_text("uploaded")
    lab.run("open('written.txt', 'w').write('written')")
    lab.page.keyboard.press("Control+s")
    lab.upload(tmp_path / "uploaded.txt")
    records, blobs = lab.page.evaluate(COUNT_BLOBS)
    assert records > 5 and blobs == 0


@pytest.mark.long
def test_saved_outputs_read_as_written_under_any_name_in_both_views(browse, host, tmp_path):
    name = "50% #1 a%20b.ipynb"
    new = nbformat.v4
    outputs = [
        new.new_output("stream", text="one\ntwo\n"),
        new.new_output("display_data", {"text/plain": "three\nfour"}),
        new.new_output("display_data", {"text/html": "<b>five</b>\n<i>six</i>"}),
    ]
    nbformat.write(new.new_notebook(cells=[new.new_code_cell("1", outputs=outputs)]), tmp_path / name)
    with browse(host.url) as lab:
        lab.open("01-quick-start.ipynb")
        expect(lab.page.locator("#jp-main-statusbar")).to_contain_text("Idle")
        # Opening a lesson is no edit, so a new version of it replaces it with no question.
        expect(lab.page.locator(".lm-TabBar-tab.jp-mod-dirty")).to_have_count(0, timeout=1000)
        lab.upload(tmp_path / name)
        for app, logo in (("lab", "#jp-MainLogo"), ("notebooks", "#borch-logo")):
            lab.page.goto(f"{host.url}{app}/index.html?path={urllib.parse.quote(name)}")
            expect(lab.page.locator(".jp-OutputArea-output")).to_have_text(
                ["one two", "three four", "five six"]
            )
            expect(lab.page.locator(logo)).to_be_visible()
