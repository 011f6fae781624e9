"""Notebooks that come from a link, Copy Link, and a runnable cell in another site's page."""

import base64
import contextlib
import gzip
import json
import re
import shutil
from pathlib import Path
from urllib.parse import quote

import pytest
from borch_notebook import copies, no_internet, pages
from borch_notebook.server import serving
from harness.host import Host, reseal
from harness.lab import Lab
from harness.publisher import Publisher
from nbformat import v4
from playwright.sync_api import expect

FLAGS = (
    "--disable-gpu-compositing",
    "--host-resolver-rules=MAP classroom.test 127.0.0.1, MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost",
)
NO_THIRD_PARTY_COOKIES = {"profile": {"cookie_controls_mode": 1}}
RAW = "https://raw.githubusercontent.com"
PIXEL = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8BQDwAEhQGAhKmMIQAAAABJRU5ErkJggg=="


def notebook_of(*sources):
    return v4.new_notebook(cells=[v4.new_code_cell(source) for source in sources])


def encoded(notebook):
    return json.dumps(notebook).encode()


def fragment(content):
    return "#notebook=" + base64.urlsafe_b64encode(gzip.compress(content)).decode().rstrip("=")


def fragment_of(name, notebook):
    return fragment(encoded({"name": name, "notebook": notebook}))


def inside(link):
    return json.loads(gzip.decompress(base64.urlsafe_b64decode(link.partition("#notebook=")[2] + "==")))


def eager(elsewhere):
    """Has all that would run or be fetched, were it trusted."""
    script = "window.hasRun = true"
    widget = {"model_id": "one", "version_major": 2, "version_minor": 0}
    bundles = [
        {
            "text/html": f'<b>a table</b><script>{script}</script><img src="{elsewhere}/output" onerror="{script}">'
        },
        {"application/javascript": script, "text/plain": "a script"},
        {"application/vnd.jupyter.widget-view+json": widget, "text/plain": "a widget"},
        {"application/vnd.vegalite.v5+json": {"data": {"url": f"{elsewhere}/vega"}, "mark": "bar"}},
        {"image/png": PIXEL},
    ]
    outputs = [v4.new_output("display_data", bundle) for bundle in bundles]
    text = (
        f"# Title ![heading]({elsewhere}/heading)\n\n![remote]({elsewhere}/picture) <script>{script}</script>\n\n"
        f'<video poster="{elsewhere}/poster" src="{elsewhere}/video"></video>\n\n'
        f'<p style="background-image: url({elsewhere}/style)">styled</p>\n\n'
        f'```mermaid\nflowchart LR\nA@{{ img: "{elsewhere}/diagram" }}\n```\n\n'
        rf'$\mmlToken{{mglyph}}[src="{elsewhere}/formula"]{{}}$'
    )
    cells = [
        v4.new_markdown_cell(text, metadata={"trusted": True}),
        v4.new_code_cell("open('it ran.txt', 'w').close()", outputs=outputs, metadata={"trusted": True}),
        v4.new_code_cell(
            outputs=[
                v4.new_output("display_data", {"text/html": f"<b>an heir</b><script>{script}</script>"})
            ],
            metadata={"__proto__": {"trusted": True}},
        ),
    ]
    state = {"application/vnd.jupyter.widget-state+json": {"version_major": 2, "state": {}}}
    return v4.new_notebook(cells=cells, metadata={"widgets": state, "borch_link": {"pictures": True}})


class GitHub:
    """Answers for GitHub's hosts of bare files, inside the browser."""

    def __init__(self, context):
        self.files, self.requests = {}, []
        context.route(re.compile(r"^https://\w+\.githubusercontent\.com/"), self._answer)

    def _answer(self, route):
        self.requests.append(route.request)
        body = self.files.get(route.request.url)
        route.fulfill(status=200 if body else 404, body=body, headers={"Access-Control-Allow-Origin": "*"})


@pytest.fixture(scope="module")
def publisher():
    started = Publisher()
    yield started
    started.stop()


@pytest.fixture(scope="module")
def shared_host(site):
    started = Host(site)
    yield started
    started.stop()


@pytest.fixture(scope="module")
def browser(playwright, shared_host, publisher, tmp_path_factory):
    """With no service worker, so that the host sees each request. Closing it checks the host's whole log."""
    profile, permissions = tmp_path_factory.mktemp("profile"), ["clipboard-read", "clipboard-write"]
    (profile / "Default").mkdir()
    (profile / "Default/Preferences").write_text(json.dumps(NO_THIRD_PARTY_COOKIES))
    with Lab(
        playwright, shared_host.url, profile, FLAGS, permissions=permissions, service_workers="block"
    ) as lab:
        lab.github = GitHub(lab.context)
        yield lab
        named = (publisher.url, RAW, "https://gist.githubusercontent.com", "attachment:")
        lab.foreign[:] = [url for url in lab.foreign if not url.startswith(named)]


@pytest.fixture
def student(browser):
    """In the Lab."""
    return browser if "/lab/" in browser.page.url else browser.open()


def follow(tab, ending):
    """A link that differs only in its fragment, which saves loading the page again."""
    tab.page.evaluate("ending => { location.hash = ending }", ending)


def from_url(address):
    return f"#fromURL={quote(address, safe='')}"


def shows(tab, name):
    expect(tab.page.locator(".lm-DockPanel-tabBar .lm-mod-current")).to_have_text(name)


def names(tab):
    tab.page.locator("[data-command='filebrowser:refresh']").click()
    return tab.page.locator(".jp-DirListing-itemText").all_inner_texts()


def refusal(tab):
    text = tab.page.locator(".jp-Dialog-body").inner_text()
    tab.page.locator(".jp-Dialog .jp-mod-accept").click()
    expect(tab.page.locator(".jp-Dialog")).to_have_count(0)
    return text


def test_a_github_page_opens_from_the_root_and_nothing_runs(browser, publisher):
    publisher.requests.clear()
    lab, raw = browser, f"{RAW}/kim/dl/week/1/{quote('수업 C')}++.ipynb"
    lab.github.files[raw] = encoded(eager(publisher.url))
    page = raw.replace(f"{RAW}/kim/dl", "https://github.com/kim/dl/blob")
    lab.page.goto(f"{lab.url}?fromURL={page}?plain=1#L3", wait_until="commit")

    def is_inert():
        shows(lab, "수업 C++.ipynb")
        for text in ("a table", "a script", "a widget", "an heir", "styled"):
            expect(lab.notebook.get_by_text(text, exact=True)).to_be_visible()
        expect(lab.notebook.locator(".jp-RenderedImage img")).to_have_js_property("naturalWidth", 1)
        expect(lab.notice("pictures from other sites are not loaded")).to_be_visible()
        lab.wait_for_kernel()
        assert lab.page.evaluate("window.hasRun") is None and not publisher.requests
        assert names(lab) == ["part 2", "01-quick-start.ipynb", "welcome.ipynb", "수업 C++.ipynb"]

    is_inert()
    expect(lab.page.locator(".lm-DockPanel-tabBar")).not_to_contain_text("welcome")
    assert lab.run("6 * 7") == "42"
    lab.save()
    lab.reload()
    is_inert()
    assert len(lab.github.requests) == 1
    saved = json.loads(Path(lab.download("Download$")).read_text())
    assert "widgets" not in saved["metadata"] and "trusted" not in saved["cells"][1]["metadata"]

    lab.notice("pictures").get_by_role("button", name="Load them").click()
    publisher.files["picture"] = base64.b64decode(PIXEL)
    with lab.page.expect_navigation():
        lab.page.locator(".jp-Dialog .jp-mod-accept").click()
    expect(lab.notebook.get_by_alt_text("remote")).to_have_js_property("naturalWidth", 1)
    assert lab.page.evaluate("window.hasRun") is None and ("GET", "/vega") not in publisher.requests


def test_a_clash_keeps_both_and_a_second_visit_finds_the_students_work(student):
    link = fragment_of("../part 2\\..//welcome.ipynb", notebook_of("'from a friend'"))
    follow(student, link)
    shows(student, "welcome (link).ipynb")
    student.notebook.locator(".cm-content", has_text="from a friend").fill("'my answer'")
    student.save()
    before = names(student)
    student.menu("File", "Close Tab")
    follow(student, link)
    expect(student.notice("this is your copy")).to_be_visible()
    expect(student.notebook).to_contain_text("my answer")
    assert names(student) == before and "welcome.ipynb" in before
    follow(student, fragment_of(".drive:torch.py", notebook_of()))
    shows(student, "drive_torch.py.ipynb")


def test_the_request_carries_no_cookie_and_no_referrer(student):
    """Not even to the site's own host, which gets both with any other request."""
    student.context.add_cookies([{"name": "login", "value": "1", "url": student.origin}])
    with (
        student.page.expect_request("**/index.json") as other,
        student.page.expect_request("**/build.json") as asked,
    ):
        follow(student, from_url("build.json"))
    assert "not a notebook" in refusal(student)
    assert {"cookie", "referer"} <= other.value.all_headers().keys() - asked.value.all_headers().keys()


def test_githubs_addresses_become_those_of_bare_files(student):
    for given, bare in {
        "github.com/o/r/raw/refs/heads/main/a.ipynb": "raw/o/r/refs/heads/main/a.ipynb",
        "https://www.github.com/o/r/blob/v1.0/한 글.ipynb?raw=true": f"raw/o/r/v1.0/{quote('한 글')}.ipynb",
        "https://colab.research.google.com/github/o/r/blob/main/C%23.ipynb#scrollTo=1": "raw/o/r/main/C%23.ipynb",
        "https://gist.github.com/o/0a1b#file-a-ipynb": "gist/o/0a1b/raw",
    }.items():
        follow(student, from_url(given))
        assert "(404)" in refusal(student)
        assert student.github.requests[-1].url == "https://" + bare.replace("/", ".githubusercontent.com/", 1)


def test_a_bad_link_gets_a_sentence_and_leaves_no_file(student, publisher):
    publisher.files |= {
        "good.ipynb": encoded(notebook_of()),
        "page": b"\n<!DOCTYPE html>",
        "torch.py": b"import os",
        "other.json": b"{}",
        "bomb": bytes(25_000_001),
    }
    whole, before = fragment_of("a.ipynb", notebook_of("1")), names(student)
    for ending, sentence in {
        from_url(f"{publisher.url}/closed/good.ipynb"): "(CORS)",
        from_url(f"{publisher.url}/page"): "is a web page",
        from_url(f"{publisher.url}/torch.py"): "is not a notebook",
        from_url(f"{publisher.url}/other.json"): "no list of cells",
        from_url(f"{publisher.url}/cut"): "broke off",
        from_url(f"{publisher.url}/drip3000"): "larger than 25 MB",
        from_url(f"{publisher.url}/gzip/bomb"): "larger than 25 MB",
        from_url(publisher.url.replace("//", "//me:secret@")): "password",
        from_url("https://github.com/o/r/tree/main"): "shows no single file",
        from_url("javascript:1"): "begins with https://",
        f"{whole}&fromURL=a.ipynb": "several notebooks",
        whole[:-3]: "cut off",
        whole[:30] + "…": "cut off",
        fragment(bytes(25_000_001)): "larger than 25 MB",
        fragment_of("a", {"cells": [{"cell_type": "raw"}] * 5001}): "more than 5000 cells",
    }.items():
        follow(student, ending)
        assert sentence in refusal(student)
    assert names(student) == before and publisher.hung_up.wait(60)


def test_copy_link_carries_the_cells_and_the_host_sees_none_of_it(student, shared_host):
    notebook = notebook_of("print('sent')")
    notebook.cells[0].outputs = [v4.new_output("stream", text="my marks")]
    picture = {"dot.png": {"image/png": PIXEL}}
    notebook.cells.append(v4.new_markdown_cell("![dot](attachment:dot.png)", attachments=picture))
    follow(student, fragment_of("secret 숙제.ipynb", notebook))
    shows(student, "secret 숙제.ipynb")
    editor = student.notebook.locator(".jp-CodeCell .cm-content")
    expect(editor).to_contain_text("sent")
    editor.fill("print('not saved yet')")
    student.page.keyboard.press("Control+Shift+C")
    student.page.locator(".lm-CommandPalette-input").fill("Copy Link")
    student.page.locator(".lm-CommandPalette-itemLabel", has_text=re.compile("^Copy Link$")).click()
    expect(student.notice("without outputs")).to_be_visible()
    link = student.page.evaluate("navigator.clipboard.readText()")
    assert link.startswith(f"{student.url}lab/index.html#notebook=") and "my marks" not in str(inside(link))

    # As on plain http://, and then from the file browser's menu and too long for a chat.
    student.page.evaluate("Object.defineProperty(navigator, 'clipboard', { value: undefined })")
    student.menu("File", "Copy Link")
    assert student.page.locator(".jp-Dialog textarea").input_value() == link
    assert "copy it from here" in refusal(student)
    editor.fill(str([number**3 for number in range(600)]))
    student.page.locator(".jp-DirListing-item", has_text="secret").click(button="right")
    expect(student.page.locator(".lm-Menu")).not_to_contain_text("Shareable")
    student.page.locator(".lm-Menu-itemLabel", has_text="Copy Link").click()
    shown = student.page.locator(".jp-Dialog textarea").input_value()
    assert f"{len(shown):,} characters" in refusal(student) and str(599**3) in str(inside(shown))
    student.save()

    # By way of a page that shows no notebook, into the single view.
    student.page.goto(link.replace("/lab/", "/tree/"), wait_until="commit")
    expect(student.notebook).to_contain_text("not saved yet")
    expect(student.notebook.get_by_alt_text("dot")).to_have_js_property("naturalWidth", 1)
    assert (
        student.page.url == f"{student.url}notebooks/index.html?path=secret+{quote('숙제')}+%28link%29.ipynb"
    )
    assert not [path for path in shared_host.requests if re.search("secret|notebook=|H4sI", path)]


@contextlib.contextmanager
def embedded(tab, folder):
    """The manual's snippet in a page of another site, where it asks to be run at once. Yields the frame."""
    manual = (Path(__file__).parents[2] / "docs/teaching.md").read_text(encoding="utf-8")
    (snippet,) = re.findall(r"```html\n(.*?)```", manual, re.S)
    snippet = snippet.replace("https://example.org/course/", tab.url).replace("#", "#execute=1&")
    (folder / "index.html").write_text(f"<input autofocus>{snippet}")
    with serving({"/": folder}) as origin:
        teachers_page = origin.replace("127.0.0.1", "localhost")
        tab.page.goto(teachers_page)
        yield tab.page.frame_locator("iframe")
    tab.foreign[:] = [url for url in tab.foreign if not url.startswith(teachers_page)]


def run_in(frame, code):
    frame.locator(".jp-CodeConsole-promptCell .cm-content").fill(code)
    frame.get_by_role("button", name="Run").click()
    return frame.locator(".jp-OutputArea-output")


def test_an_embedded_cell_waits_for_run_and_needs_no_storage(browser, tmp_path):
    with embedded(browser, tmp_path) as frame:
        expect(frame.locator("#borch-cell-status")).to_have_text("No files")
        expect(browser.page.locator("input")).to_be_focused()
        frame.get_by_role("button", name="Run").click()
        expect(frame.locator(".jp-OutputArea-output")).to_have_text("tensor([2., 4., 6.])")
        expect(frame.locator("#borch-compute")).to_contain_text("CPU")
        # IPython counts the cells that it has run.
        saving = "torch.save(torch.tensor(len(In) - 1), 'count.pt')\ntorch.load('count.pt')"
        expect(run_in(frame, saving)).to_have_text("tensor(2)")
        expect(run_in(frame, "print('begun')\nwhile True: pass")).to_have_text("begun")
        expect(frame.locator("#borch-cell-status")).to_have_text("Running…")
        frame.get_by_role("button", name="Stop").click()
        expect(frame.locator(".jp-OutputArea-output").last).to_contain_text("KeyboardInterrupt")


@pytest.mark.long
def test_an_embedded_cell_has_the_gpu_and_the_sites_files_but_not_the_students(browse, host, tmp_path):
    # Playwright turns off the separate storage that Chromium gives a frame.
    with browse(host.url, flags=["--disable-features="]) as lab:
        lab.open().run("open('mine.txt', 'w').close()")
        with embedded(lab, tmp_path) as frame:
            expect(frame.get_by_role("button", name="Run")).to_be_visible()
            code = "import os, torch\ntorch.set_backend('webgpu')\ntorch.ones(9).sum().item(), sorted(os.listdir())"
            expect(run_in(frame, code)).to_have_text(
                "(9.0, ['01-quick-start.ipynb', 'part 2', 'welcome.ipynb'])"
            )
            expect(run_in(frame, "print(torch.backend())")).to_contain_text("webgpu")


@pytest.mark.long
def test_a_no_internet_site_opens_only_its_own_copies_even_on_plain_http(playwright, site, tmp_path):
    exam = shutil.copytree(site, tmp_path / "exam")
    (tmp_path / "task.ipynb").write_bytes(encoded(notebook_of("'the task'")))
    copies.add(f"{RAW}/o/r/refs/heads/main/task.ipynb={tmp_path / 'task.ipynb'}", exam / "data")
    no_internet.impose(exam)
    pages.add_boot_script(exam, "Exam")
    reseal(exam)
    with serving({"/": exam}) as origin:
        url = origin.replace("127.0.0.1", "classroom.test") + "/"
        with Lab(playwright, url, tmp_path / "profile", FLAGS) as lab:
            lab.page.goto(f"{url}notebooks/?fromURL=https://github.com/o/r/blob/main/other.ipynb")
            assert "set to use no internet" in lab.page.locator(".jp-Dialog-body").inner_text()
            lab.page.goto(f"{url}notebooks/?fromURL=https://github.com/o/r/blob/main/task.ipynb")
            expect(lab.notebook).to_contain_text("the task")
            lab.page.reload()
            expect(lab.notebook).to_contain_text("the task")
            lab.menu("File", "Copy Link")
            assert inside(lab.page.locator(".jp-Dialog textarea").input_value())["name"] == "task.ipynb"


@pytest.mark.long
def test_the_repl_by_itself_runs_nothing_and_writes_its_embed_code(browse, host):
    with browse(host.url, permissions=["clipboard-read", "clipboard-write"]) as lab:
        query = "kernel=python&execute=1&theme=JupyterLab%20Dark&code=a%20=%20%22%3C%22&code=len(In)%20-%201"
        lab.page.goto(f"{host.url}repl/index.html?{query}")
        expect(lab.page.locator("body")).to_have_attribute("data-jp-theme-name", "JupyterLab Dark")
        lab.page.get_by_role("button", name="Run").click()
        expect(lab.page.locator(".jp-OutputArea-output")).to_have_text("1")
        lab.page.get_by_role("button", name="Copy Embed Code").click()
        expect(lab.notice("Paste it")).to_be_visible()
        code = "a+%3D+%22%3C%22%0Alen%28In%29+-+1"
        assert f'src="{host.url}repl/index.html#code={code}"' in lab.page.evaluate(
            "navigator.clipboard.readText()"
        )
        lab.open()
        expect(lab.page.locator("body")).to_have_attribute("data-jp-theme-name", "JupyterLab Light")
