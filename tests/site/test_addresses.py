"""What the site's addresses carry: the chosen back end always, and the user's file names never to the host."""

import contextlib
import re
import urllib.error
import urllib.request

import nbformat
import pytest
from PIL import Image
from playwright.sync_api import expect

ON_CPU = re.compile(r"[?&]backend=cpu")
MARKDOWN = "![mine](secret%20plot.png) ![gone](../../secret-gone.png) ![rooted](/drive/secret%20plot.png) [notes](secret.txt)"
OUTPUTS = """
    from IPython.display import HTML, IFrame, Image, Video, display
    open("secret.html", "w").write("<p>my report")
    open("secret.txt", "w").write("my notes")
    open("secret_module.py", "w").write("1 / 0")
    display(Image(url="secret plot.png", alt="shown"), Video(url="secret.mp4"), IFrame("secret.html", 200, 50))
    display(HTML('<img srcset="/secret-2x.png 2x"><object data="/secret.svg"></object>'))
    import ipywidgets; display(ipywidgets.HTML('<img alt="widget" src="secret plot.png"><img alt="site" src="../files/secret plot.png">'))
    import secret_module"""


def open_from_list(tab, name):
    with tab.page.context.expect_page() as opening:
        tab.page.locator(".jp-DirListing-item", has_text=name).dblclick()
    return opening.value


@pytest.mark.parametrize("service_workers", ["allow", "block"])
def test_the_host_learns_no_name_of_the_users(browse, host, tmp_path, service_workers):
    """Closing the Lab checks the host's whole log. A first visit begins with no service worker."""
    Image.new("RGB", (7, 7)).save(tmp_path / "secret plot.png")
    notebook = nbformat.v4.new_notebook(cells=[nbformat.v4.new_markdown_cell(MARKDOWN)])
    notebook.metadata.kernelspec = {"name": "python3", "display_name": "Python 3"}
    nbformat.write(notebook, tmp_path / "secret.ipynb")
    with browse(host.url, service_workers=service_workers) as lab:
        lab.open().upload(tmp_path / "secret plot.png")
        lab.upload(tmp_path / "secret.ipynb").dblclick()
        for name in ("mine", "rooted"):
            expect(lab.notebook.get_by_alt_text(name)).to_have_js_property("naturalWidth", 7)
        cell = lab.start(OUTPUTS)
        assert "/drive/secret_module.py" in lab.finish(cell)
        for name in ("shown", "widget", "site"):
            expect(cell.get_by_alt_text(name)).to_have_js_property("naturalWidth", 7)
        expect(cell.frame_locator("iframe").locator("p")).to_have_text("my report")
        lab.save()
        if service_workers == "allow":
            lab.run("""display(HTML('<p style="background: url(secret.jpg)">styled'))""")
            lab.page.goto(f"{host.url}tree/index.html")
            expect(open_from_list(lab, "secret.txt").locator(".cm-content")).to_have_text("my notes")
            page = open_from_list(lab, "secret.ipynb")
            expect(page.get_by_alt_text("mine")).to_have_js_property("naturalWidth", 7)
            page.reload()
            expect(page.locator("#borch-compute")).to_contain_text("MB")
        else:
            lab.notebook.get_by_role("link", name="notes").click()
            expect(lab.page.locator(".jp-FileEditor .cm-content")).to_have_text("my notes")
            # All that this page loads would carry its address as the referrer.
            lab.open("welcome.ipynb", app="notebooks")
    assert not [path for path in host.requests if "secret" in path]


def test_the_host_notices_what_is_not_its_own(host):
    for path, headers in [
        ("lab/index.html", {}),
        ("lab/mine.png", {}),
        ("build.json?path=mine", {}),
        ("build.json", {"Referer": f"{host.url}edit/?path=mine"}),
    ]:
        with contextlib.suppress(urllib.error.HTTPError):
            urllib.request.urlopen(urllib.request.Request(host.url + path, headers=headers)).close()
    assert len(host.strays) == 3 and all("mine" in stray for stray in host.strays)


@pytest.mark.long
def test_the_back_end_is_kept_on_every_move(browse, host):
    def computes_on_cpu(page):
        expect(page.locator("#borch-compute")).to_contain_text("MB")
        assert "CPU" in page.locator("#borch-compute").inner_text() and ON_CPU.search(page.url)

    with browse(host.url) as lab:
        lab.page.goto(f"{host.url}?backend=cpu", wait_until="commit")
        computes_on_cpu(lab.page)

        lab.page.goto(f"{host.url}tree/index.html?path=welcome.ipynb&backend=cpu", wait_until="commit")
        computes_on_cpu(lab.page)
        # Jupyter rewrites the address after a rename.
        lab.menu("File", "Rename")
        lab.page.locator(".jp-Dialog input").fill("renamed.ipynb")
        lab.page.locator(".jp-Dialog .jp-mod-accept").click()
        expect(lab.page).to_have_url(re.compile("renamed"))
        lab.page.reload()
        computes_on_cpu(lab.page)
        with lab.context.expect_page() as opening:
            lab.page.locator("#borch-logo").click()
        lab.page.close()
        lab.page = opening.value
        notebook = open_from_list(lab, "renamed.ipynb")
        computes_on_cpu(notebook)
        notebook.close()
        with lab.context.expect_page() as opening:
            lab.page.get_by_role("menuitem", name="File", exact=True).click()
            for item in ("New", "Console"):
                lab.page.locator(".lm-Menu-itemLabel", has_text=re.compile(f"^{item}$")).click()
            lab.page.locator(".jp-Dialog .jp-mod-accept").click()
        opening.value.locator(".jp-Dialog .jp-mod-accept").click()
        computes_on_cpu(opening.value)
