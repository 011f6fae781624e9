"""Nothing is lost."""

import hashlib
import io
import json
import random
import urllib.parse
import zipfile

import nbformat
from playwright.sync_api import expect

DIGEST = "import hashlib; print(hashlib.sha256(open({!r}, 'rb').read()).hexdigest())"


def restore(lab, path):
    with lab.page.expect_file_chooser() as choosing:
        lab.menu("File", "Restore Files from a Zip")
    choosing.value.set_files(path)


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


def test_what_python_removes_or_replaces_stays_so(lab):
    refused = lab.run("""
        import os, shutil, tempfile
        os.mkdir("work")
        with tempfile.TemporaryFile(dir="work") as scratch: scratch.write(b"scratch")
        still_open = open("work/best", "w"); still_open.write("old"); still_open.flush()
        open("work/next", "w").write("new"); os.replace("work/next", "work/best"); still_open.close()
        os.rename("part 2", "part 3"); os.remove("01-quick-start.ipynb")
        os.symlink("best", "work/link")""")
    assert "PermissionError" in refused
    shown = lab.run("""
        print(os.listdir("work"), open("work/best").read(), open("part 3/notes.txt").read())
        print(os.path.exists("part 2"), os.path.exists("01-quick-start.ipynb"))""")
    assert shown == "['best'] new beside the lesson\nFalse False"


def test_an_upload_in_chunks_arrives_whole_and_can_be_deleted_and_written_again(lab, tmp_path):
    content = random.Random(0).randbytes(3_500_000)
    (tmp_path / "사진 50%.bin").write_bytes(content)
    item = lab.upload(tmp_path / "사진 50%.bin")
    assert lab.run(DIGEST.format("사진 50%.bin")) == hashlib.sha256(content).hexdigest()
    item.click()
    lab.page.keyboard.press("Delete")
    lab.page.locator(".jp-Dialog .jp-mod-accept").click()
    expect(item).to_have_count(0)
    assert (
        lab.run("import os; print(os.path.exists('사진 50%.bin'), open('사진 50%.bin', 'w').write('again'))")
        == "False 5"
    )
    expect(item).to_be_visible()


def test_a_shipped_lesson_outlives_deletion_and_can_be_overwritten(lab):
    def press_on(name, key):
        lab.page.locator(".jp-DirListing-item", has_text=name).click()
        lab.page.keyboard.press(key)

    lab.run("open('mine.ipynb', 'w').write('my version')")
    press_on("01-quick-start.ipynb", "Delete")
    lab.page.locator(".jp-Dialog .jp-mod-accept").click()
    expect(lab.notice("01-quick-start.ipynb comes with the site")).to_be_visible()
    press_on("mine.ipynb", "F2")
    lab.page.locator(".jp-DirListing-editor").fill("01-quick-start.ipynb")
    lab.page.keyboard.press("Enter")
    lab.page.locator(".jp-Dialog .jp-mod-accept").click()
    expect(lab.page.locator(".jp-DirListing-item", has_text="mine.ipynb")).to_have_count(0)
    lab.restart()
    assert lab.run("import glob; [open(name).read() for name in glob.glob('01-*')]") == "['my version']"


def test_a_zip_that_climbs_out_or_is_no_zip_is_refused(lab, tmp_path):
    with zipfile.ZipFile(tmp_path / "climbs.zip", "w") as archive:
        archive.writestr("fine.txt", "")
        archive.writestr("../outside.txt", "")
    restore(lab, tmp_path / "climbs.zip")
    expect(lab.notice("leads out of the folder")).to_be_visible()
    (tmp_path / "text.zip").write_text("not a zip")
    restore(lab, tmp_path / "text.zip")
    expect(lab.notice("text.zip could not be restored")).to_be_visible()
    assert lab.run("import os; os.path.exists('fine.txt')") == "False"


def test_everything_goes_to_another_browser_as_a_zip(browse, host, tmp_path):
    with browse(host.url) as lab:
        lab.open().run("open('mine.txt', 'w').write('my work')")
        backup = lab.download("Download All Files as a Zip").read_bytes()
    members = zipfile.ZipFile(io.BytesIO(backup))
    assert members.read("mine.txt") == b"my work"
    assert "my work" in "".join(json.loads(members.read("welcome.ipynb"))["cells"][-1]["source"])
    (tmp_path / "backup.zip").write_bytes(backup)
    with browse(host.url, "other") as lab:
        lab.open("part 2/수업 1.ipynb", app="notebooks")
        assert (
            lab.run("open('../mine.txt', 'w').write('newer'); print(open('notes.txt').read())")
            == "beside the lesson"
        )
        restore(lab, tmp_path / "backup.zip")
        expect(lab.notice("Restored 2 files")).to_be_visible()
        assert (
            lab.run("print(open('../mine.txt').read(), open('../mine (restored).txt').read())")
            == "newer my work"
        )


def test_a_full_quota_is_reported_and_the_old_file_stays(browse, host):
    with browse(host.url) as lab:
        lab.context.add_init_script("navigator.storage.persist = async () => (window.askedToPersist = true)")
        lab.context.new_cdp_session(lab.page).send(
            "Storage.overrideQuotaForOrigin", {"origin": host.origin, "quotaSize": 90e6}
        )
        lab.open().run("open('model.pt', 'w').write('old')")
        assert lab.page.evaluate("askedToPersist")
        shown = lab.run("import os; open('model.pt', 'wb').write(os.urandom(1000) * 120_000)")
        assert "OSError: model.pt could not be stored" in shown and "quota is full" in shown
        expect(lab.notice("model.pt was not saved")).to_be_visible()
        lab.run("import gzip; open('a.gz', 'wb').write(gzip.compress(os.urandom(1000) * 120_000, 1))")
        for line in ("!gunzip a.gz", "!zcat a.gz > b && rm a.gz", "!zcat a.gz > c && mv c a.gz"):
            assert "quota is full" in lab.run(line)
        lab.restart()
        assert lab.run("open('model.pt').read(), open('a.gz', 'rb').read(2).hex()") == "('old', '1f8b')"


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


def test_files_stored_in_format_1_open(browse, host):
    """Written here as the first release wrote them, so that a later change to the store must migrate them."""
    with browse(host.url) as lab:
        lab.page.goto(f"{host.url}build.json")
        lab.page.evaluate("""() => new Promise((resolve) => {
          const request = indexedDB.open(`borch-notebook ${new URL(".", location).pathname}`, 1);
          request.onupgradeneeded = () => {
            request.result.createObjectStore("checkpoints", { keyPath: "path" });
            const files = request.result.createObjectStore("files", { keyPath: "path" });
            files.put({ path: "old", content: null, modified: 1 });
            files.put({ path: "old/notes.txt", content: new Blob(["from the first release"]), modified: 1 });
          };
          request.onsuccess = () => resolve(request.result.close());
        })""")
        assert lab.open().run("print(open('old/notes.txt').read())") == "from the first release"
