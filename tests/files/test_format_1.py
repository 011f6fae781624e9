"""What the first release stored opens whole, however its upgrade is interrupted."""

import base64
import json

from harness.format_1 import LOAD, STORED
from playwright.sync_api import expect

FILES = {record["path"]: record["content"] for record in STORED["stores"]["files"]["records"]}
# Five nodes into the upgrade, the browser either refuses or gets no further until the tab is closed.
INTERRUPT = """{
  const put = IDBObjectStore.prototype.put;
  IDBObjectStore.prototype.put = function (...args) {
    const request = put.apply(this, args);
    const spin = () => { this.count().onsuccess = spin; window.isStuck = true; };
    this.transaction.puts = (this.transaction.puts ?? 0) + 1;
    if (this.transaction.mode === "versionchange" && this.transaction.puts === 5) %s;
    return request;
  };
}"""


def test_an_upgrade_waits_for_old_tabs_survives_interruptions_and_keeps_everything(each_browser, host):
    with each_browser(host.url) as lab:
        old = lab.new_tab()
        old.page.goto(f"{host.url}borch/icon.svg")
        old.page.evaluate(LOAD, STORED)

        refused = lab.new_tab()
        refused.page.add_init_script(INTERRUPT % "this.transaction.abort()")
        refused.page.goto(f"{host.url}tree/index.html")
        expect(refused.page.get_by_role("alert")).to_contain_text("An older version of this site is open")
        old.page.evaluate("firstRelease.close()")
        expect(refused.page.get_by_text("Your files could not be opened, and are unchanged")).to_be_visible()
        refused.page.close()

        closed = lab.new_tab()
        closed.page.add_init_script(INTERRUPT % "spin()")
        closed.page.goto(f"{host.url}tree/index.html")
        closed.page.wait_for_function("window.isStuck")
        closed.page.close()

        lab.open("welcome.ipynb")
        expect(lab.notebook).to_contain_text("my first answer")
        expect(lab.notice("There is a new version of welcome.ipynb, which you have edited")).to_be_visible()
        shown = lab.run(f"""
            import base64, json, os
            read = lambda path: None if os.path.isdir(path) else base64.b64encode(open(path, "rb").read()).decode()
            print(json.dumps({{path: read(path) for path in {list(FILES)}}}))""")
        assert json.loads(shown) == FILES
        shown = lab.run("""
            open("runs/train.log", "a").write("epoch 2"); os.rename("runs", "old runs"); os.remove("__proto__")
            print(open("old runs/train.log").read(), len(open("old runs/a b/bytes.bin", "rb").read()), os.listdir("part 2"))""")
        assert shown == "epoch 1\nepoch 2 1024 ['mine.txt', 'notes.txt', '수업 1.ipynb']"

        lab.menu("File", "Revert Notebook to Checkpoint")
        lab.page.locator(".jp-Dialog .jp-mod-accept").click()
        checkpoint = json.loads(base64.b64decode(STORED["stores"]["checkpoints"]["records"][0]["content"]))
        expect(lab.notebook.locator(".jp-Cell")).to_have_count(len(checkpoint["cells"]))


def test_a_site_takes_files_from_a_store_in_format_1_and_leaves_it_so(each_browser, host):
    with each_browser(host.url) as lab:
        lab.page.goto(f"{host.url}borch/icon.svg")
        lab.page.evaluate(LOAD, {**STORED, "name": "borch-notebook /last-year/"})
        lab.open().notice("6 files from /last-year/").get_by_role("button", name="Bring them over").click()
        expect(lab.notice("Copied 6 files")).to_be_visible()
        expect(lab.notebook).to_contain_text("my first answer")
        assert lab.run("print(open('사진 50%.txt').read())") == "한글"
        assert {"name": "borch-notebook /last-year/", "version": 1} in lab.page.evaluate(
            "indexedDB.databases()"
        )
