"""When the browser has no room for the user's files, or will not promise to keep them."""

import zipfile

from playwright.sync_api import expect

ANSWER = "navigator.storage.persist = async () => { window.asked = true; return %s; }"


def test_a_full_quota_is_reported_and_the_old_file_stays(each_browser, host):
    with each_browser(host.url, quota=150e6) as lab:
        lab.open().run("import os; open('model.pt', 'w').write('old')")
        lab.wait_until_saved_offline()
        shown = lab.run("block = os.urandom(1_000_000); open('model.pt', 'wb').write(block * 170)")
        assert "OSError: model.pt could not be stored" in shown and "quota is full" in shown
        expect(lab.notice("model.pt was not saved")).to_be_visible()
        lab.run("import gzip; open('a.gz', 'wb').write(gzip.compress(block * 30, 0))")
        assert lab.run("open('model.pt').read(), open('a.gz', 'rb').read(2).hex()") == "('old', '1f8b')"
        shown = lab.run("""
            with open("filler", "ab") as filler:
                for _ in range(170): filler.write(block)""")
        assert "filler could not be stored" in shown
        for line in ("!gunzip a.gz", "!zcat a.gz > b; rm a.gz", "!zcat a.gz > c && mv c a.gz"):
            assert "quota is full" in lab.run(line)
        assert lab.run("os.remove('filler'); open('after', 'wb').write(block * 10)") == "10000000"
        lab.restart()
        assert lab.run("open('model.pt').read(), open('a.gz', 'rb').read(2).hex()") == "('old', '1f8b')"


def test_a_refusal_to_keep_the_files_is_shown_with_a_backup_one_click_away(each_browser, host):
    with each_browser(host.url) as lab:
        warning = lab.page.get_by_role("button", name="Back up your files")
        lab.page.add_init_script(ANSWER % "location.pathname.includes('notebooks/')")
        lab.open().run("1")
        assert not lab.page.evaluate("window.asked") and not warning.is_visible()
        lab.run("open('mine.txt', 'w').write('my work')")
        expect(lab.notice("This browser may delete your files")).to_be_visible()
        assert zipfile.ZipFile(lab.downloaded_by(warning.click)).read("mine.txt") == b"my work"

        lab.open("welcome.ipynb", app="notebooks")
        expect(warning).to_be_visible()
        lab.run("open('more.txt', 'w').close()")
        expect(warning).to_be_hidden()
