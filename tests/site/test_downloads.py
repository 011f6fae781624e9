"""Downloads in the real kernel: from the site's copies, from other origins, and with the internet switched off."""

import ast
import hashlib
import random
import shutil
import textwrap

import pytest
from borch_notebook import copies, no_internet, notebooks, pages
from borch_notebook.build import build
from borch_notebook.kernel_files import write_kernel
from borch_notebook.run import run
from harness.host import Host, reseal
from harness.lab import Lab, write_notebook
from harness.publisher import Publisher
from playwright.sync_api import expect

ONLY_LOOPBACK = ("--disable-gpu-compositing", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1")
TEXT = "이름,점수\n" * 10
NOISE = random.Random(0).randbytes(300_000)
LONG = NOISE.hex().encode()
LARGE = bytes(range(251)) * (copies.PART_BYTES // 250)
ON_GITHUB = "https://raw.githubusercontent.com/teacher/course/main/week%201/marks.csv"
CLIENTS = """
import asyncio, hashlib, http.client, logging, ssl, urllib.request, httpx, requests, torch, urllib3
from pathlib import Path
from torch._core.bridge import wait
from torchvision.datasets.utils import download_url

logging.basicConfig()
AGENT = {"User-Agent": "Mozilla/5.0"}

def with_opener(url):
    opener = urllib.request.build_opener(urllib.request.HTTPSHandler(context=ssl._create_unverified_context()))
    return opener.open(urllib.request.Request(url, headers=AGENT)).read()

def streamed(url):
    with requests.Session() as session, session.get(url, stream=True, verify=False, headers=AGENT) as response:
        response.raise_for_status()
        return b"".join(response.iter_content(8192))

async def awaited(url):
    async with httpx.AsyncClient(verify=False) as client:
        return (await client.get(url)).raise_for_status().content

def saved(download):
    def get(url):
        Path("/tmp/saved").unlink(missing_ok=True)
        download(url)
        return Path("/tmp/saved").read_bytes()
    return get

clients = {
    "urlopen": with_opener,
    "urlretrieve": saved(lambda url: urllib.request.urlretrieve(url, "/tmp/saved")),
    "requests": streamed,
    "httpx": lambda url: httpx.get(url).raise_for_status().content,
    "async httpx": lambda url: wait(awaited(url)),
    "hub": saved(lambda url: torch.hub.download_url_to_file(url, "/tmp/saved")),
    "torchvision": saved(lambda url: download_url(url, "/tmp", "saved")),
}

def outcome(attempt, *args):
    try:
        return attempt(*args)
    except Exception as error:
        return type(error).__name__, str(error)

def digests(url):
    return {outcome(lambda: hashlib.md5(get(url)).hexdigest()) for get in clients.values()}

def failures(url):
    return [outcome(get, url) for get in clients.values()]
"""


class LoopbackLab(Lab):
    """It may reach other origins on loopback, and resolves no other host."""

    def __init__(self, playwright, url, profile):
        super().__init__(playwright, url, profile, ONLY_LOOPBACK)

    def _note(self, request):
        if not request.url.startswith("http://127.0.0.1:"):
            super()._note(request)


def md5(data):
    return hashlib.md5(data).hexdigest()


@pytest.fixture(scope="module")
def publisher():
    serving = Publisher()
    serving.files.update({"tiny": b"1", "long": LONG, "noise": NOISE, "copied?id=7": b"copied"})
    yield serving
    serving.stop()


@pytest.fixture(scope="module")
def site(publisher, tmp_path_factory):
    folder = tmp_path_factory.mktemp("downloads")
    write_notebook(folder / "lessons/welcome.ipynb", "1")
    (folder / "marks.csv").write_text(TEXT)
    (folder / "large").write_bytes(LARGE)
    extras = [
        "httpx",
        f"{publisher.url}/closed/copied?id=7",
        f"{ON_GITHUB}={folder / 'marks.csv'}",
        f"https://example.invalid/large?v=2={folder / 'large'}",
    ]
    build(folder / "site", [folder / "lessons"], extras)
    return folder / "site"


@pytest.fixture(scope="module")
def lab(playwright, site, publisher, tmp_path_factory):
    host = Host(site)
    with LoopbackLab(playwright, host.url, tmp_path_factory.mktemp("profile")) as opened:
        assert opened.open().run(f"exec({CLIENTS!r}); URL = {publisher.url!r}") == ""
        opened.host = host
        yield opened
    host.stop()


def value(lab, source):
    *steps, last = textwrap.dedent(source).strip().splitlines()
    printed = lab.run("\n".join([*steps, f"print(repr(({last})))"]))
    assert "Traceback" not in printed, printed
    return ast.literal_eval(printed)


def test_every_library_downloads_what_the_server_meant(lab, publisher):
    found = value(
        lab, "[digests(URL + path) for path in ('/tiny', '/gzip/tiny', '/long', '/gzip/long', '/moved/long')]"
    )
    assert found == [{md5(b"1")}] * 2 + [{md5(LONG)}] * 3
    # Compressed, it is longer than it was.
    assert value(lab, "digests(URL + '/gzip/noise')") == {md5(NOISE)}
    assert lab.run("!curl -s {URL}/gzip/noise | wc -c") == str(len(NOISE))
    assert value(lab, "(head := requests.head(URL + '/long')).headers['Content-Length'], head.content") == (
        "600000",
        b"",
    )
    assert "OPTIONS" not in dict(publisher.requests)


def test_a_copy_is_found_by_each_spelling_and_needs_no_request(lab, publisher):
    publisher.requests.clear()
    spellings = [
        ON_GITHUB + "#top",
        "https://github.com/teacher/course/raw/refs/heads/main/week%201/m%61rks.csv",
        "http://GitHub.com/teacher/course/blob/main/week%201/marks.csv?raw=true",
    ]
    assert value(lab, f"[digests(url) for url in {spellings}]") == [{md5(TEXT.encode())}] * 3
    assert value(
        lab,
        f"""
        head = requests.head({ON_GITHUB!r})
        digests(URL + "/closed/copied?id=7"), requests.get({ON_GITHUB!r}).text, head.headers["Content-Length"], head.content
        """,
    ) == ({md5(b"copied")}, TEXT, str(len(TEXT.encode())), b"")
    assert publisher.requests == []


def test_methods_headers_bodies_and_redirects(lab, publisher):
    assert value(
        lab,
        """
        import json
        mine, echo = {"X-Course": "dl"}, URL + "/echo"
        plain = http.client.HTTPConnection(URL.removeprefix("http://"))
        plain.request("PUT", "/echo", iter([b"a", b"b"]), mine)
        echoes = [
            json.load(plain.getresponse()),
            json.load(urllib.request.urlopen(urllib.request.Request(echo, b"ab", mine, method="PUT"))),
            requests.put(echo, "ab", headers=mine).json(),
            urllib3.request("PUT", echo, body="ab", headers=mine).json(),
            httpx.put(echo, content="ab", headers=mine).json(),
        ]
        echoes, urllib.request.urlopen(URL + "/moved/tiny").url, requests.get(URL + "/moved/tiny").url
        """,
    ) == ([["PUT", "dl", "ab"]] * 5, *[f"{publisher.url}/tiny"] * 2)


def test_a_failure_has_the_usual_type_and_names_cause_and_flag(lab, publisher):
    (gone := Publisher()).stop()
    urls = [
        f"{publisher.url}/closed/tiny",
        f"{gone.url}/tiny",
        f"{publisher.url}/missing",
        f"{publisher.url}/cut",
    ]
    closed, offline, missing, cut = value(lab, f"[failures(url) for url in {urls}]")
    unreachable = [
        "URLError",
        "URLError",
        "ConnectionError",
        "ConnectError",
        "ConnectError",
        "URLError",
        "URLError",
    ]
    for url, found, cause, other in [
        (urls[0], closed, "CORS", "offline"),
        (urls[1], offline, "offline", "CORS"),
    ]:
        assert [kind for kind, _ in found] == unreachable
        assert all(cause in text and other not in text and f"--with {url}" in text for _, text in found)
    assert {kind for kind, _ in missing} == {"HTTPError", "HTTPStatusError"}
    assert all("broke off" in text for _, text in cut) and cut[2][0] == "ChunkedEncodingError"
    assert value(
        lab,
        "[outcome(lambda: get(URL + '/silent', timeout=0.1))[0] for get in (urllib.request.urlopen, requests.get, httpx.get)]",
    ) == ["TimeoutError", "ReadTimeout", "ReadTimeout"]


def test_a_header_is_left_out_or_named_where_the_server_allows_none(lab):
    harmless, needed = value(
        lab,
        """
        get = lambda headers: requests.get(URL + '/plain/tiny', headers=headers).content
        get({'Cache-Control': 'no-cache', 'Content-Type': 'application/json'}), outcome(get, {'X-Key': '1'})
        """,
    )
    assert harmless == b"1" and "these headers (CORS): x-key." in needed[1]


def test_githubs_raw_links_skip_the_redirect_that_lacks_cors(lab):
    files = {
        "https://raw.githubusercontent.com/a/b/main/small": "small",
        "https://raw.githubusercontent.com/a/b/main/large": "version https://git-lfs.github.com/spec/v1",
        "https://media.githubusercontent.com/media/a/b/main/large": "large",
    }
    cors = {"Access-Control-Allow-Origin": "*"}
    lab.context.route(
        "https://*/**", lambda route: route.fulfill(body=files[route.request.url], headers=cors)
    )
    found = value(lab, "[streamed(f'https://github.com/a/b/raw/main/{name}') for name in ('small', 'large')]")
    lab.context.unroute_all()
    lab.foreign = [url for url in lab.foreign if url not in files]
    assert found == [b"small", b"large"]


@pytest.mark.parametrize("source", ["streamed(URL + '/drip3000')", "await awaited(URL + '/drip3000')"])
def test_progress_shows_while_bytes_move_and_stop_ends_the_request(lab, publisher, source):
    publisher.hung_up.clear()
    cell = lab.start(source)
    expect(cell).to_contain_text("Fetching drip3000: ")
    expect(cell).to_contain_text("of 300.0 MB")
    expect(cell.locator("[data-mime-type='application/vnd.jupyter.stderr']")).to_have_count(0)
    lab.stop()
    printed = lab.finish(cell)
    assert "KeyboardInterrupt" in printed and "Fetching" not in printed
    assert publisher.hung_up.wait(60)
    assert lab.run("import gc; gc.collect(); await asyncio.sleep(0.1); streamed(URL + '/tiny')") == "b'1'"


def test_progress_is_not_printed_and_yields_to_the_callers_own(lab):
    assert (
        value(
            lab,
            """
        import contextlib, io, tqdm
        from unittest import mock
        def drawn(download):
            publisher = get_ipython().display_pub
            with mock.patch.object(publisher, "publish") as publish, contextlib.redirect_stdout(io.StringIO()) as printed:
                download(URL + "/drip9")
            return any(call.args[0] for call in publish.call_args_list), printed.getvalue()
        ways = [
            streamed,
            lambda url: list(tqdm.tqdm(requests.get(url, stream=True).iter_content(1000), file=io.StringIO())),
            lambda url: urllib.request.urlretrieve(url, reporthook=lambda *_: None),
            lambda url: torch.hub.download_url_to_file(url, "/tmp/saved", progress=False),
        ]
        [drawn(way) for way in ways]
        """,
        )
        == [(True, "")] + [(False, "")] * 3
    )


def test_a_large_copy_is_in_parts_and_once_used_works_offline(lab, site):
    assert max(path.stat().st_size for path in (site / "data").rglob("*")) == copies.PART_BYTES
    read = "hashlib.md5(streamed('https://example.invalid/large?v=2')).hexdigest()"
    assert value(lab, read) == md5(LARGE)
    lab.wait_until_saved_offline()
    lab.host.stop()
    assert value(lab, f"{read}, streamed({ON_GITHUB!r})") == (md5(LARGE), TEXT.encode())
    lab.host.deploy(site)


# Each of these reaches the publisher from a site that allows it.
WAYS_OUT = """
import asyncio, js, urllib.request
from pyodide.http import pyfetch
from torch import _site

async def with_urllib(url): urllib.request.urlopen(url)
async def with_javascript(source): get_ipython().run_cell_magic("borchjs", "", source)
scripts = [
    "await fetch('%s/fetch', {mode: 'no-cors'})",
    "const request = new XMLHttpRequest(); request.open('GET', '%s/xhr', false); request.send()",
    "await import('%s/import')",
    "await new Promise((done) => { new WebSocket('%s/socket'.replace('http', 'ws')).onerror = done; })",
    "await new Promise((done) => { new Worker(URL.createObjectURL(new Blob([`fetch('%s/worker').finally(() => postMessage(0))`]))).onmessage = done; })",
]
for attempt in [pyfetch(URL + "/pyfetch"), *(with_javascript(script % URL) for script in scripts), with_urllib(URL + "/urllib")]:
    try:
        await attempt
    except Exception as error:
        last = error
print(_site.allows_internet(), last)
"""
PICTURE = "from IPython.display import HTML; HTML(f'''<img src='{URL}/picture' onerror='this.replaceWith(`given up`)'>''')"


def test_the_ways_out_are_open_by_default(lab, publisher):
    publisher.requests.clear()
    assert lab.run(f"await eval(compile({WAYS_OUT!r}, '', 'exec', 0x2000))").startswith("True")
    expect(lab.start(PICTURE).locator(".jp-OutputArea")).to_contain_text("given up")
    reached = {path[1:] for _, path in publisher.requests}
    assert reached == {"pyfetch", "fetch", "xhr", "import", "socket", "worker", "urllib", "picture"}


def test_no_internet_holds_from_the_first_visit_and_offline(playwright, site, publisher, tmp_path):
    exam = shutil.copytree(site, tmp_path / "exam")
    no_internet.impose(exam)
    pages.add_boot_script(exam, "Exam")
    reseal(exam)
    publisher.requests.clear()
    host = Host(exam)
    source = f"URL = {publisher.url!r}; await eval(compile({WAYS_OUT!r}, '', 'exec', 0x2000))"
    with LoopbackLab(playwright, host.url, tmp_path / "profile") as lab:
        for _ in ("first visit", "offline"):
            printed = lab.open().run(source)
            assert printed.startswith("False") and "built with --no-internet" in printed
            expect(lab.start(PICTURE).locator(".jp-OutputArea")).to_contain_text("given up")
            assert value(lab, f"import numpy\nurllib.request.urlopen({ON_GITHUB!r}).read()") == TEXT.encode()
            lab.save()
            lab.wait_until_saved_offline()
            host.stop()
    assert publisher.requests == []


@pytest.mark.parametrize("exam", [False, True])
def test_run_prints_no_progress_and_obeys_no_internet(publisher, run_in_thread, tmp_path, capsys, exam):
    write_kernel(tmp_path / "site", no_internet=exam)
    publisher.requests.clear()
    slow = "import urllib.request; print(len(urllib.request.urlopen(URL + '/drip9').read()))"
    notebook = write_notebook(tmp_path / "a/a.ipynb", f"URL = {publisher.url!r}", WAYS_OUT if exam else slow)
    assert run_in_thread(run, notebooks.read(notebook), notebook.parent, tmp_path / "site", "cpu", 200, False)
    printed = capsys.readouterr().out
    assert (printed.startswith("False") and publisher.requests == []) if exam else printed == "900000\n"
