"""Drives a built site through its real interface."""

import contextlib
import json
import re
import tempfile
import textwrap
from pathlib import Path

import nbformat
from playwright.sync_api import expect

from . import browsers
from .host import Host

PATIENCE = 180_000
expect.set_options(timeout=PATIENCE)
CATCH_CHOOSER = """() => {
  window.chooser = null;
  HTMLInputElement.prototype.click = function () {
    delete HTMLInputElement.prototype.click;
    window.chooser = Object.assign(this, { value: "" });
  };
}"""
UNTIL_THE_LAYOUT_IS_STORED = """async (name) => {
  const answer = (request) => new Promise((resolve) => (request.onsuccess = () => resolve(request.result)));
  const jupyters = (await indexedDB.databases()).find(({ name }) => name.startsWith("JupyterLite"));
  const database = await answer(indexedDB.open(jupyters.name));
  const isStored = ({ data }) => data?.["layout-restorer:data"]?.main?.current?.endsWith(name);
  while (!(await answer(database.transaction("statedb").objectStore("statedb").getAll())).some(isStored))
    await new Promise((resolve) => setTimeout(resolve, 100));
}"""


def write_notebook(path, *sources, **metadata):
    cells = [nbformat.v4.new_code_cell(textwrap.dedent(source).strip()) for source in sources]
    metadata = metadata or {
        "kernelspec": {"name": "python3", "display_name": "Python 3", "language": "python"}
    }
    path.parent.mkdir(parents=True, exist_ok=True)
    nbformat.write(nbformat.v4.new_notebook(cells=cells, metadata=metadata), path)
    return path


class LabTab:
    """One tab on the site at `url`."""

    def __init__(self, page, url, browser, downloads):
        self.page, self.url, self.browser, self._downloads = page, url, browser, downloads
        page.on("dialog", lambda dialog: dialog.accept())

    @property
    def notebook(self):
        return self.page.locator(".jp-NotebookPanel:not(.lm-mod-hidden)")

    def open(self, path=None, app="lab"):
        self.page.goto(f"{self.url}{app}/index.html{f'?path={path}' if path else ''}")
        return self.wait_for_kernel()

    def reload(self):
        """Jupyter takes a second to store which documents the Lab has open."""
        name = self.page.locator(".lm-DockPanel-tabBar .lm-mod-current").inner_text()
        self.page.evaluate(UNTIL_THE_LAYOUT_IS_STORED, name)
        self.page.reload()

    def wait_for_kernel(self):
        expect(self.page.locator("#borch-compute")).to_contain_text("MB")
        expect(self.notebook.locator(".jp-Notebook-ExecutionIndicator, .jp-Cell").first).to_be_attached()
        return self

    def menu(self, title, item):
        self.page.bring_to_front()
        self.page.get_by_role("menuitem", name=title, exact=True).click()
        self.page.locator(".lm-Menu-itemLabel", has_text=re.compile(f"^{item}")).first.click()

    def choose_language(self, settings, submenu, language):
        """Takes the labels as the page has them now. The page then reloads."""
        self.menu(settings, submenu)
        self.page.get_by_text(language, exact=True).click()
        self.page.locator(".jp-Dialog .jp-mod-accept").click()

    def start(self, source):
        """Types `source` into a new cell at the end and runs it, without waiting. Returns the cell."""
        # Firefox gives the keyboard's focus to one tab only.
        self.page.bring_to_front()
        footer = self.notebook.locator(".jp-Notebook-footer")
        footer.evaluate("button => button.click()")
        cell = self.notebook.locator(".jp-Cell.jp-mod-active")
        expect(cell.locator(".cm-content")).to_have_text("")
        cell.locator(".cm-content").fill(textwrap.dedent(source).strip())
        cell = self.notebook.locator(
            f".jp-Cell[data-windowed-list-index={json.dumps(cell.get_attribute('data-windowed-list-index'))}]"
        )
        # Jupyter drops a run until this notebook has a session, and `wait_for_kernel` may have seen another's.
        expect(self.page.locator("#jp-main-statusbar", has_text="Initializing")).to_have_count(0)
        self.page.keyboard.press("Control+Enter")
        return cell

    def finish(self, cell):
        expect(cell.locator(".jp-InputPrompt")).to_have_text(re.compile(r"\[\d+\]"))
        return "\n".join(cell.locator(".jp-OutputArea-output").all_inner_texts()).strip()

    def run(self, source):
        return self.finish(self.start(source))

    def stop(self):
        self.notebook.locator("[data-command='notebook:interrupt-kernel']").click()

    def restart(self):
        self.menu("Kernel", "Restart Kernel…")
        self.page.locator(".jp-Dialog .jp-mod-accept").click()
        expect(self.page.locator(".jp-Dialog")).to_have_count(0)
        self.page.wait_for_timeout(500)
        self.wait_for_kernel()

    def save(self):
        self.notebook.locator("[data-command='docmanager:save']").click()
        expect(self.page.locator(".lm-TabBar-tab.jp-mod-dirty")).to_have_count(0)

    def choose(self, path, action):
        """Calls `action`, and answers its file chooser. Playwright now and then misses Firefox's own."""
        self.page.evaluate(CATCH_CHOOSER)
        action()
        self.page.wait_for_function("window.chooser").as_element().set_input_files(path)

    def upload(self, path):
        """Returns the file's row in the file browser."""
        self.choose(path, self.page.locator("[data-jp-item-name=uploader] jp-button").click)
        item = self.page.locator(".jp-DirListing-item", has_text=path.name)
        expect(item).to_be_visible()
        return item

    def download(self, item):
        return self.downloaded_by(lambda: self.menu("File", item))

    def downloaded_by(self, action):
        """Calls `action`, and returns the path of the file that the browser then saves."""
        if self.browser == "chromium":
            with self.page.expect_download() as waiting:
                action()
            return waiting.value.path()
        # Playwright hears nothing of Firefox's download of a blob. An empty file holds its name until it is whole.
        before = set(self._downloads.iterdir())
        action()
        for _ in range(PATIENCE // 100):
            new = set(self._downloads.iterdir()) - before
            if len(new) == 1 and (file := new.pop()).suffix != ".part" and file.stat().st_size:
                return file
            self.page.wait_for_timeout(100)
        raise TimeoutError("nothing was downloaded")

    def notice(self, text):
        return self.page.locator(".Toastify__toast", has_text=text)

    def wait_until_saved_offline(self, text="Ready offline"):
        expect(self.page.locator("#borch-offline")).to_contain_text(text)


class Lab(LabTab):
    """A browser and its first tab. Closing it fails if any request left the site's origin, or if the
    `Host` was asked for anything but the site's own files.

    `quota` is the most bytes that the site may store. `flags` and `without` are Chromium's, and
    `preferences` are Firefox's.
    """

    def __init__(
        self, playwright, url, profile, flags=(), without=(), browser="chromium", preferences=None, **options
    ):
        self.foreign = []
        self.origin = re.match("[a-z]+://[^/]*", url)[0]
        self._stack = contextlib.ExitStack()
        downloads = Path(self._stack.enter_context(tempfile.TemporaryDirectory()))
        options["downloads_path"] = downloads
        self.context = self._stack.enter_context(
            browsers.firefox(playwright, profile, preferences=preferences, **options)
            if browser == "firefox"
            else browsers.chromium(playwright, profile, self.origin, flags=flags, without=without, **options)
        )
        self.context.set_default_timeout(PATIENCE)
        self.context.on("request", self._note)
        super().__init__(self.context.pages[0], url, browser, downloads)

    def _note(self, request):
        if not request.url.startswith((f"{self.origin}/", "blob:", "data:")):
            self.foreign.append(request.url)

    def __enter__(self):
        return self

    def __exit__(self, kind, *_):
        self._stack.close()
        assert kind or not self.foreign, f"requests left the origin: {self.foreign}"
        strays = Host.at[self.url].strays if self.url in Host.at else []
        assert kind or not strays, f"the host saw more than requests for its own files: {strays}"

    def new_tab(self):
        """A blank tab in the same browser, on which `open` comes next."""
        return LabTab(self.context.new_page(), self.url, self.browser, self._downloads)
