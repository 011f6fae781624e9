"""The teacher changes the site, or moves it, under a student's files."""

import re
import time
import zipfile

import pytest
from harness.host import Host
from playwright.sync_api import expect

EVERYTHING = "import glob; print(sorted(glob.glob('**', recursive=True)))"
NOTICE = re.compile("There is a new version of welcome.ipynb, which you have edited")


def redeploy(lab, host, site):
    """How a saved site changes over is tested with offline use. Here the next visit simply gets the new one."""
    lab.page.goto(f"{host.url}borch/icon.svg")
    lab.page.evaluate("navigator.serviceWorker.ready.then((registration) => registration.unregister())")
    lab.page.goto("about:blank")
    host.deploy(site)


def test_what_was_only_opened_follows_the_site_and_an_edit_is_asked_about_once(
    each_browser, host, next_edition
):
    with each_browser(host.url) as lab:
        # Neither of these lessons has a `language_info`.
        lab.open("part 2/수업 1.ipynb")
        expect(lab.page.locator("#jp-main-statusbar")).to_contain_text("Idle")
        lab.save()
        lab.open("welcome.ipynb", app="notebooks").run(
            "import os; os.remove('part 2/notes.txt'); 'my own answer'"
        )
        lab.download("Download All Files as a Zip")
        redeploy(lab, host, next_edition)

        tabs = [
            lab.open("welcome.ipynb", app="notebooks"),
            lab.new_tab().open("welcome.ipynb", app="notebooks"),
        ]
        for tab in tabs:
            expect(tab.notice("new version of")).to_have_text([NOTICE])
            expect(tab.notebook).to_contain_text("my own answer")
        # Both at once, before either tab can hear of the other's answer.
        soon = time.time() * 1000 + 1500
        for tab in tabs:
            tab.notice("new version of").get_by_role("button", name="Get it").evaluate(
                "(button, at) => void setTimeout(() => button.click(), at - Date.now())", soon
            )
        for tab in tabs:
            expect(tab.notebook).to_contain_text("second edition")
            expect(tab.notice("new version of")).to_have_count(0)
        assert tabs[1].run(EVERYTHING) == str(
            ["part 2", "part 2/added.txt", "part 2/수업 1.ipynb", "welcome (my copy).ipynb", "welcome.ipynb"]
        )
        found = "'my own answer' in open('welcome (my copy).ipynb').read(), 'second' in open('part 2/수업 1.ipynb').read()"
        assert tabs[1].run(found) == "(True, True)"


@pytest.mark.long
def test_a_site_that_has_moved_offers_to_bring_the_files_over(each_browser, site):
    host = Host(site, moved=site)
    with each_browser(host.url) as lab:
        lab.open().run("import os; open('mine.txt', 'w').write('my work'); os.remove('part 2/notes.txt')")
        lab.save()
        lab.url = f"{host.origin}/moved/"
        offer = lab.open().notice("Has this site moved? This browser has 2 files from /course/week one/.")
        offer.get_by_role("button", name="Bring them over").click()
        expect(lab.notice("Copied 2 files")).to_be_visible()
        expect(lab.notebook).to_contain_text("my work")
        shown = lab.run("import os; print(open('mine.txt').read(), os.listdir('part 2'))")
        assert shown == "my work ['수업 1.ipynb']"

        lab.page.goto(f"{lab.url}tree/index.html")
        lab.menu("File", "Bring Files from Another Address")
        lab.page.get_by_role("dialog").get_by_role("button", name="Bring them over").click()
        expect(lab.notice("Copied 0 files")).to_be_visible()
        assert offer.count() == 0 and lab.notice("new version").count() == 0
    host.stop()


def test_with_no_service_worker_a_changed_or_absent_site_costs_no_work(browse, host, next_edition):
    with browse(host.url) as lab:
        lab.page.add_init_script("delete Navigator.prototype.serviceWorker")
        lab.open().run("open('mine.txt', 'w').write('my work')")
        host.deploy(next_edition)
        shown = lab.run("open('part 2/notes.txt').read()")
        assert "The site has a new version of part 2/notes.txt" in shown and "OSError" in shown
        host.stop()
        assert zipfile.ZipFile(lab.download("Download All Files as a Zip")).read("mine.txt") == b"my work"
        expect(lab.notice("The site is out of reach")).to_contain_text("3 files")
