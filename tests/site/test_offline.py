"""With the host gone, and with the host changed."""

import os
import shutil

import pytest
from borch_notebook.build import build
from harness.host import Host
from harness.lab import write_notebook
from playwright.sync_api import expect


@pytest.fixture(scope="module")
def second_edition(lessons, tmp_path_factory):
    folder = tmp_path_factory.mktemp("second")
    shutil.copytree(lessons, folder / "lessons")
    write_notebook(folder / "lessons/welcome.ipynb", "print('second edition')")
    build(folder / "site", [folder / "lessons"], title="Second")
    # As when a teacher goes back to an earlier file, which a host then calls "not modified".
    os.utime(folder / "site/files/welcome.ipynb", (1e9, 1e9))
    return folder / "site"


def test_works_with_the_host_gone_and_the_browser_restarted(browse, host):
    with browse(host.url) as lab:
        lab.open().run("open('work.txt', 'w').write('kept')")
        lab.save()
        lab.wait_until_saved_offline()
        errors = lab.context.new_cdp_session(lab.page).send("Page.getInstallabilityErrors")[
            "installabilityErrors"
        ]
        assert errors == []
    host.stop()
    with browse(host.url) as lab:
        lab.page.goto(host.url)
        lab.wait_for_kernel()
        expect(lab.notebook).to_contain_text("work.txt")
        assert (
            lab.run("import numpy, torch; print(open('work.txt').read(), torch.tensor(numpy.ones(3)).sum())")
            == "kept tensor(3., dtype=torch.float64)"
        )
        assert "already satisfied" in lab.run("!pip install torch")
        assert (
            lab.run("from tokenizers import normalizers; print(normalizers.NFKC().normalize_str('①'))") == "1"
        )
        expect(
            lab.start("import ipywidgets; ipywidgets.Button(description='Drawn')").get_by_role(
                "button", name="Drawn"
            )
        ).to_be_visible()
        lab.open("part 2/수업 1.ipynb", app="notebooks")
        assert lab.run("print(open('notes.txt').read())") == "beside the lesson"


@pytest.mark.long
def test_a_kernel_that_was_still_loading_when_the_site_took_over_works_offline_too(browse, host):
    with browse(host.url) as lab:
        host.stall("borch/worker.js")
        lab.page.goto(f"{host.url}lab/index.html", wait_until="commit")
        lab.page.wait_for_function("navigator.serviceWorker.controller")
        host.release()
        lab.wait_for_kernel().wait_until_saved_offline()
        host.stop()
        assert lab.run("print(open('part 2/notes.txt').read())") == "beside the lesson"


@pytest.mark.long
def test_a_redeploy_switches_whole_and_offers_the_new_lesson(browse, site, second_edition, tmp_path):
    (neighbour := tmp_path / "neighbour").mkdir()
    (neighbour / "index.html").write_text("<p>another site")
    (neighbour / "worker.js").write_text("")
    host = Host(site, neighbour=neighbour)
    with browse(host.url) as lab:
        lab.page.goto(f"{host.origin}/neighbour/")
        lab.page.evaluate(
            "Promise.all([navigator.serviceWorker.register('worker.js'), caches.open('theirs')]).then(() => {})"
        )
        lab.open().run("'my own answer'")
        lab.save()
        lab.wait_until_saved_offline()
        host.deploy(second_edition)

        lab.open()
        assert "Course" in lab.page.title()
        with lab.page.expect_navigation():
            lab.notice("A new version of this site is ready").get_by_role(
                "button", name="Save and reload"
            ).click()
        lab.wait_for_kernel()
        assert "Second" in lab.page.title()
        expect(lab.notebook).to_contain_text("my own answer")

        lab.notice("new version of welcome.ipynb").get_by_role("button", name="Get it").click()
        expect(lab.notebook).to_contain_text("second edition")
        assert (
            lab.wait_for_kernel().run("'my own answer' in open('welcome (my copy).ipynb').read()") == "True"
        )
        scopes = lab.page.evaluate(
            "navigator.serviceWorker.getRegistrations().then((all) => all.map((one) => one.scope))"
        )
        assert f"{host.origin}/neighbour/" in scopes and lab.page.evaluate("caches.has('theirs')")
    host.stop()


def test_a_redeploy_before_the_site_was_saved_never_mixes_builds(browse, host, second_edition):
    with browse(host.url) as lab:
        lab.page.goto(f"{host.url}build.json")
        lab.page.evaluate(
            "navigator.serviceWorker.register('service-worker.js').then(() => navigator.serviceWorker.ready).then(() => {})"
        )
        host.deploy(second_edition)
        lab.page.goto(f"{host.url}lab/index.html", wait_until="commit")
        lab.wait_for_kernel()
        expect(lab.notebook).to_contain_text("second edition")
        assert "Second" in lab.page.title()


def test_a_first_visit_loads_with_no_service_worker_and_still_notices_a_redeploy(
    browse, host, second_edition
):
    with browse(host.url) as lab:
        host.stall("schemas/all.json")
        lab.page.goto(f"{host.url}lab/index.html", wait_until="commit")
        while not any("schemas/all.json" in path for path in host.requests):
            lab.page.wait_for_timeout(100)
        assert not any("service-worker.js" in path for path in host.requests)
        host.swap(second_edition)
        host.release()
        expect(lab.notice("This site has been updated")).to_be_visible()
