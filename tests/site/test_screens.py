"""The interface at a phone's, a tablet's and a desktop's size, and what the editor and the status button offer."""

import re

import pytest
from harness.host import Host
from harness.lab import Lab
from playwright.sync_api import expect

PHONE, TABLET, DESKTOP = ({"width": width, "height": 760} for width in (390, 768, 1280))
# What lies on top at both ends of an element is that element, so it is neither cut off nor covered.
OUT_OF_REACH = """elements => elements.filter((element) => {
  const { left, right, top, height } = element.getBoundingClientRect();
  return [left + 2, right - 2].some((x) => !element.contains(document.elementFromPoint(x, top + height / 2)));
}).map((element) => element.textContent || element.className)"""
# Each run of text with its WCAG contrast. A canvas blends the colours that lie on one another.
CONTRASTS = """root => {
  const paint = new OffscreenCanvas(1, 1).getContext("2d", { willReadFrequently: true });
  const luminanceAfter = (colours) => {
    for (paint.fillStyle of colours) paint.fillRect(0, 0, 1, 1);
    const [r, g, b] = [...paint.getImageData(0, 0, 1, 1).data].map((byte) => byte / 255)
      .map((part) => (part <= 0.04045 ? part / 12.92 : ((part + 0.055) / 1.055) ** 2.4));
    return 0.2126 * r + 0.7152 * g + 0.0722 * b + 0.05;
  };
  const found = [];
  for (const texts = document.createTreeWalker(root, NodeFilter.SHOW_TEXT); texts.nextNode(); ) {
    const { data, parentElement } = texts.currentNode;
    if (!data.trim()) continue;
    const behind = [];
    for (let at = parentElement; at; at = at.parentElement) behind.unshift(getComputedStyle(at).backgroundColor);
    const paper = luminanceAfter(["white", ...behind]);
    const ink = luminanceAfter([getComputedStyle(parentElement).webkitTextFillColor]);
    found.push([data, Math.max(ink / paper, paper / ink)]);
  }
  return found;
}"""


@pytest.fixture(scope="module")
def phone(playwright, site, tmp_path_factory):
    """A first visit to the Lab. Tests may give it another size."""
    host, profile = Host(site), tmp_path_factory.mktemp("profile")
    options = {"viewport": PHONE, "has_touch": True, "is_mobile": True}
    with Lab(playwright, host.url, profile, ["--disable-gpu-compositing"], **options) as lab:
        yield lab.open()
    host.stop()
    assert "/favicon.ico" not in host.requests


def assert_in_reach(page, selector):
    elements = page.locator(selector).filter(visible=True)
    expect(elements.first).to_be_visible()
    for _ in range(50):
        if not (lost := elements.evaluate_all(OUT_OF_REACH)):
            return
        # Lumino lays out a frame later, and notices slide in.
        page.wait_for_timeout(100)
    pytest.fail(f"out of reach at {page.viewport_size['width']} px: {lost}")


def tap_menu(page, title, *items):
    page.get_by_role("menuitem", name=title, exact=True).tap()
    for item in items:
        # Longer than a submenu outlives the pointer's leaving.
        page.wait_for_timeout(400)
        assert_in_reach(page, ".lm-Menu >> nth=-1")
        page.locator(".lm-Menu-itemLabel", has_text=re.compile(f"^{item}$")).tap()


def assert_bars_fit(page, *others):
    """With the longest texts that our status ever has."""
    page.add_style_tag(
        content="#borch-offline::after, #borch-adapter::after { content: 'NVIDIA GeForce RTX 4060 Laptop GPU, "
        "except ResNet-18 weights and 12 more' } #borch-persistence { display: revert !important }"
    )
    for size in (DESKTOP, TABLET, PHONE):
        page.set_viewport_size(size)
        for selector in (", ".join([".lm-MenuBar-item", *others]), "#borch-compute", "#borch-persistence"):
            assert_in_reach(page, selector)
        expect(page.get_by_role("menuitem", name="Help", exact=True)).to_be_visible()


def test_the_welcome_page_gets_a_phone_and_a_tapped_file_takes_its_place(phone):
    page, cell = phone.page, phone.notebook.locator(".cm-content").first
    assert phone.notebook.bounding_box()["width"] > 340
    for name, text in (("01-quick-start", "Quick start"), ("welcome", "first edition")):
        page.locator(".jp-SideBar [data-id=filebrowser]").tap()
        page.locator(".jp-DirListing-itemText", has_text=name).tap()
        expect(page.locator("#filebrowser")).to_be_hidden()
        expect(cell).to_contain_text(text)
        assert_in_reach(page, ".jp-NotebookPanel")
        assert phone.notebook.bounding_box()["width"] > 340
    tap_menu(page, "Run", "Run All Cells")
    expect(phone.notebook.locator(".jp-OutputArea-output")).to_have_text("first edition")


def test_the_labs_bars_menus_dialogs_and_notices_fit(phone):
    page = phone.page
    assert_bars_fit(page, ".jp-Notification-Status")
    expect(page.locator("#borch-persistence")).to_be_visible()
    tap_menu(page, "Kernel", "Restart Kernel…")
    assert_in_reach(page, ".jp-Dialog-content, .jp-Dialog-button")
    page.locator(".jp-Dialog .jp-mod-reject").tap()
    tap_menu(page, "File", "Bring Back the Site's Files")
    assert_in_reach(page, ".Toastify__toast")
    for close in page.locator(".jp-Notification-Toast-Close").all()[::-1]:
        close.dispatch_event("click")


def test_captions_and_labels_stay_legible_on_a_phone(phone):
    cell = phone.start("""
        import torch, borch_plot
        display(borch_plot.images(torch.rand(20, 8, 8), [f"{n}, not 9" for n in range(20)]))
        borch_plot.Curve().add(loss=1)""")
    phone.finish(cell)
    tiles, curve = (cell.locator(".jp-OutputArea-output").nth(n).locator("img") for n in (0, 1))
    boxes = [tile.bounding_box() for tile in tiles.all()]
    assert [box["width"] for box in boxes] == [68] * 20 and max(box["x"] for box in boxes) + 68 <= 390
    assert 11 * curve.bounding_box()["width"] / 380 >= 9


def choose_theme(lab, name):
    tap_menu(lab.page, "Settings", "Theme", f"JupyterLab {name}")
    expect(lab.page.locator("body")).to_have_attribute("data-jp-theme-name", f"JupyterLab {name}")
    expect(lab.page.locator("#jupyterlab-splash")).to_have_count(0)


def test_tracebacks_and_the_debugger_can_be_read_in_both_themes(phone):
    phone.page.set_viewport_size({"width": 1280, "height": 2400})
    syntax = phone.start("for n in 'text' 3: # comment")
    phone.finish(syntax)
    failure = phone.start("""
        import functools, json
        @functools.cache
        def load(self, text: str = "a\\n", *more):  # comment
            if text is not None and len(more) < 1.5: return json.loads(f"{text!r}" + str(len([None, 0x1])))
        try: load(ValueError)
        except ValueError as error:
            class Own(Exception): pass
            raise Own(__name__) from error""")
    phone.finish(failure)
    debugger = phone.start(
        "def halve(n):  # comment\n    breakpoint()\n    return n / 2 or 'none'\nhalf = halve(3)"
    )
    for command in ("b 3", "ll", "where", "continue", "continue"):
        box = debugger.locator(".jp-OutputArea-stdin-item:not(.jp-OutputArea-stdin-hiding) .jp-Stdin-input")
        box.fill(command)
        box.press("Enter")
    phone.finish(debugger)
    assert failure.locator(".ansi-yellow-bg").count() > 5
    for theme in ("Dark", "Light"):
        choose_theme(phone, theme)
        for cell, least in ((syntax, 5), (failure, 100), (debugger, 30)):
            runs = cell.locator(".jp-OutputArea").evaluate(CONTRASTS)
            assert len(runs) > least and [run for run in runs if run[1] < 4.5] == [], theme


WATCHED = """
    import collections, functools, torch
    from torch import nn
    calls = []
    class Net(nn.Module):
        def __init__(self):
            super().__init__()
            self.fc, self.heads = nn.Linear(2, 2), nn.ModuleDict({"a": nn.Linear(2, 2)})
            self.normed = nn.utils.parametrizations.spectral_norm(nn.Linear(9, 9))
        @property
        def drawn(self): calls.append("property"); return torch.rand(1)
        def __getitem__(self, key): calls.append("item"); return self.fc
    class Lazy:
        @functools.cached_property
        def drawn(self): calls.append("cached"); return torch.rand(1)
    class Spy(torch.Tensor):
        @classmethod
        def __torch_function__(cls, *args, **keywords): calls.append("function"); return NotImplemented
    lin, net, lazy, x = nn.Linear(2, 2), Net(), Lazy(), torch.ones(3, 3)
    model, compiled, spy = nn.Sequential(lin, nn.ReLU()), torch.compile(net), x.as_subclass(Spy)
    batch, made = {"x": x, "all": [x]}, collections.defaultdict(lambda: calls.append("factory"))
    encoded, hidden, largest = collections.UserDict(ids=x), lin(x[:, :2]), x.max(0)
    state = lambda: (torch.get_rng_state().tolist(), [b.tolist() for b in net.buffers()], lin.weight.tolist(), list(batch))
    before = state()"""
COMPLETED = {
    "lin.weight.gr": ".grad",
    "x[0].sh": ".shape",
    "x[:, 1][None].T.sh": ".shape",
    "x[x > torch.rand(3)].sh": ".shape",
    "x[0].shape.nu": ".numel",
    "x[0].dtype.is_fl": ".is_floating_point",
    "model[0].we": ".weight",
    "model[:1][-1].we": ".weight",
    "net.fc.weight.grad.sh": ".shape",
    "net.heads['a'].bias.data.ze": ".zero_",
    "net.normed.weight.sh": ".shape",
    "compiled.fc.we": ".weight",
    'print(1 + batch["x"].sh': ".shape",
    "batch['all'][0][1].sh": ".shape",
    "encoded['ids'].sh": ".shape",
    "hidden.grad.sh": ".shape",
    "hidden.grad_fn.next_f": ".next_functions",
    "largest.values.sh": ".shape",
    "spy[0].sh": ".shape",
    "spy.shape.nu": ".numel",
    "w = lin.weight\nw.gr": ".grad",
    "lin = nn.Linear(4, 4)\nlin.weight.gr": ".grad",
    "lin.weight.data[0] = 5; batch['y'] = x\nx[0].sh": ".shape",
    "net.drawn.sh": None,
    "compiled.drawn.sh": None,
    "net[0].we": None,
    "lazy.drawn.sh": None,
    "made['new'].": None,
    "model[7].we": None,
}


def test_tab_sees_through_tensors_and_modules_and_runs_nothing(phone):
    phone.page.set_viewport_size(PHONE)
    assert phone.run(WATCHED) == ""
    verdict = phone.run(f"""
        offered = lambda code: get_ipython().kernel.complete(code, len(code))["matches"]
        wrong = [(code, offered(code)[:3]) for code, wanted in {COMPLETED!r}.items()
                 if not (wanted in offered(code) if wanted else not any(name[0] == "." for name in offered(code)))]
        print(wrong, calls, state() == before)""")
    assert verdict == "[] [] True"
    editor = phone.notebook.locator(".jp-Cell.jp-mod-active .cm-content")
    editor.fill("model[0].weight.gr")
    phone.page.keyboard.press("Tab")
    expect(phone.page.locator(".jp-Completer:not(.lm-mod-hidden)")).to_contain_text("grad_fn")
    phone.page.keyboard.press("Escape")
    for code, words in {
        "model[0].weight": "Parameter containing",
        "y = batch['all'][0][x > 0].sum(0, ": r"Signature.*\.sum\(",
        "net.normed.weight.grad.softmax": r"Signature.*softmax\(",
        "x[0].view(len": r"Signature.*\.view\(",
    }.items():
        editor.fill(code)
        phone.page.keyboard.press("Shift+Tab")
        expect(phone.page.locator(".jp-Tooltip")).to_contain_text(re.compile(words, re.S))
        expect(phone.page.locator(".jp-Tooltip")).to_be_visible(timeout=20_000)
        phone.page.keyboard.press("Escape")
    assert phone.run("print(calls, state() == before)") == "[] True"


def topics(panel):
    return panel.locator("li").evaluate_all("lines => lines.map((line) => line.dataset.topic)")


def test_the_panel_opens_by_keyboard_and_advises_a_windows_laptop(phone):
    page, panel = phone.page, phone.page.get_by_role("dialog", name="Why is it slow?")
    page.set_viewport_size(PHONE)
    page.evaluate("""() => {
      const info = { vendor: "intel", architecture: "gen-12lp", description: "<b>Iris</b>" };
      navigator.gpu.requestAdapter = async () => ({ info });
      navigator.getBattery = async () => ({ charging: false });
      for (const [owner, name, value] of [[navigator, "userAgent", "Windows Chrome/1 Edg/1"], [document, "hidden", true]])
        Object.defineProperty(owner, name, { value, configurable: true });
    }""")
    phone.run("import time\nend = time.time() + 1\nwhile time.time() < end: pass")
    page.evaluate("delete document.hidden")
    page.locator("button#borch-status").press("Enter")
    expect(panel).to_contain_text("edge://flags/#force-high-performance-gpu")
    assert {"integrated", "battery", "hidden"} <= set(topics(panel))
    expect(panel.locator("dl")).to_contain_text(
        re.compile("hardware.*intel.*gen-12lp.*<b>Iris</b>.*MB in tensors")
    )
    assert_in_reach(page, "#borch-speed")
    assert panel.evaluate("panel => panel.scrollWidth <= panel.clientWidth")
    page.keyboard.press("Escape")
    expect(page.locator("#borch-status")).to_be_focused()
    page.evaluate(
        "delete navigator.gpu.requestAdapter; delete navigator.getBattery; delete navigator.userAgent"
    )


def run_speed_test(page):
    """Each row's figures, for the GPU and for the CPU."""
    page.get_by_role("button", name="Run the speed test").press("Enter")
    expect(page.locator("#borch-speeds")).to_have_attribute("aria-busy", "false")
    print(page.locator("#borch-speed").inner_text())
    rows = [row.locator("td").all_inner_texts() for row in page.locator("#borch-speeds tr").all()[1:]]
    figures = [[float(text.replace(",", "")) for text in row] for row in rows]
    assert [len(row) for row in figures] == [2] * 4 and all(min(row) > 0 for row in figures)
    return figures


def test_the_speed_test_leaves_a_training_cell_alone(phone):
    page = phone.page
    cell = phone.start("""
        import os, time, torch
        torch.set_backend("webgpu")
        def train(is_done):
            torch.manual_seed(0)
            weight, steps = torch.zeros(4, requires_grad=True), 0
            while not is_done(steps):
                (weight - torch.rand(4)).square().sum().backward()
                steps, total = steps + 1, weight.grad.sum().item()
                time.sleep(0.1)
            return steps, total, torch.rand(1).item(), torch.memory()
        print("training", flush=True)
        import signal; pressed = []; signal.signal(signal.SIGINT, lambda *_: pressed.append(1))
        beside = train(lambda steps: pressed)
        time.sleep = lambda seconds, sleep=time.sleep: sleep(0 if seconds == 0.1 else seconds)
        print(beside == train(lambda steps: steps == beside[0]))""")
    expect(cell).to_contain_text(re.compile(r"training\s*$"))
    page.locator("#borch-status").tap()
    run_speed_test(page)
    expect(page.locator("#borch-speeds")).to_contain_text("shared the machine")
    expect(page.locator("#borch-speed dl")).to_contain_text("since that was asked for")
    page.get_by_role("button", name="Close", exact=True).tap()
    phone.stop()
    assert phone.finish(cell).split() == ["training", "True"]


def test_a_notebook_that_the_address_names_is_not_covered_by_the_file_browser(phone):
    phone.open("part 2/수업 1.ipynb")
    expect(phone.page.locator(".jp-DirListing-item.jp-mod-selected")).to_contain_text("수업 1")
    assert_in_reach(phone.page, ".jp-NotebookPanel")
    assert phone.run("1 + 1") == "2" and phone.page.locator("#filebrowser").is_hidden()
    assert_in_reach(phone.page, ".jp-NotebookPanel [data-command='notebook:run-cell-and-select-next']")


def test_the_single_view_fits_and_its_title_follows_the_notebook(phone):
    page = phone.open("welcome.ipynb", "notebooks").page
    assert_bars_fit(page)
    assert phone.run("1 + 1") == "2"
    expect(page).to_have_title("welcome - Course <b>&")
    phone.menu("File", "Rename")
    page.locator(".jp-Dialog input").fill("a rather long  name.ipynb")
    page.keyboard.press("Enter")
    expect(page).to_have_title("a rather long name - Course <b>&")
    icons = page.locator("link[rel=icon]").evaluate_all("links => links.map((link) => link.href)")
    assert len(set(icons)) == 1 and icons[0].startswith("data:image/svg+xml")
    page.locator("#borch-status").tap()
    expect(page.locator("#borch-speed")).to_contain_text("MB in tensors")


def test_the_list_of_files_fits_and_a_tap_opens_one(phone):
    page = phone.page
    page.goto(f"{phone.url}tree/index.html")
    page.locator(".jp-DirListing-itemText", has_text="part 2").tap()
    assert_bars_fit(page, ".jp-DirListing-item")
    expect(page).to_have_title("Course <b>&")
    assert page.locator("#borch-logo img").evaluate("icon => icon.naturalWidth") > 0
    # Any sooner, the next tap would be the second of a double tap.
    page.wait_for_timeout(600)
    with phone.context.expect_page() as opened:
        page.locator(".jp-DirListing-itemText", has_text="notes.txt").tap()
    expect(opened.value.locator(".cm-content")).to_have_text("beside the lesson")
    expect(opened.value).to_have_title("notes.txt - Course <b>&")


@pytest.mark.long
def test_the_speed_test_on_an_idle_machine(browse, host):
    """`pytest -s` shows the panel."""
    with browse(host.url) as lab:
        lab.open().menu("Help", "Why Is It Slow")
        run_speed_test(lab.page)
        expect(lab.page.locator("#borch-speeds p")).to_have_count(0)
