"""What "Ready offline" covers, and how one build gives way to the next."""

import shutil

import nbformat
import pytest
from borch_notebook import copies, offline, settings
from borch_notebook.build import build
from borch_notebook.kernel_files import ASSETS, write_kernel
from borch_notebook.survey import survey
from harness.host import Host
from harness.lab import write_notebook
from playwright.sync_api import expect

WEB = "https://example.invalid"
READ = f"from urllib.request import urlopen; urlopen('{WEB}/{{}}').read()[:5]"
NEW_VERSION = "A new version of this site is ready"
CHECK_FOR_UPDATE = """async () => {
  const registration = await navigator.serviceWorker.ready;
  const { installing } = await registration.update();
  while (installing?.state === "installing") await new Promise((resolve) => setTimeout(resolve, 100));
}"""


@pytest.fixture(scope="module")
def editions(tmp_path_factory):
    """Three builds of a course. The limit has room for the copy that a lesson names, or else for the spare one."""
    folder = tmp_path_factory.mktemp("editions")
    write_notebook(folder / "lessons/welcome.ipynb", READ.format("marks.csv"), READ.format("absent.csv"))
    quick_start = nbformat.read(ASSETS / "notebooks/01-quick-start.ipynb", 4)
    settings.apply(quick_start, ["EPOCHS=1", "TRAIN_IMAGES=1280", "TEST_IMAGES=500", "TARGET=0.5"])
    nbformat.write(quick_start, folder / "lessons/quick.ipynb")
    (folder / "spare").write_bytes(b"spare" * 500_000)
    for name in ("First", "Later", "Third"):
        (folder / "marks").write_bytes(name.encode() * 600_000)
        extras = [f"{WEB}/marks.csv={folder / 'marks'}", f"{WEB}/spare.bin={folder / 'spare'}"]
        build(folder / name, [folder / "lessons"], extras, title=name, offline_limit=20)
    yield [folder / name for name in ("First", "Later", "Third")]
    shutil.rmtree(folder)


@pytest.fixture
def host(editions):
    serving = Host(editions[0])
    yield serving
    serving.stop()


def reload_button(tab, text=NEW_VERSION):
    return tab.notice(text).get_by_role("button", name="Save and reload")


def test_the_lessons_run_offline_also_after_an_update_and_the_rest_is_named(each_browser, host, editions):
    with each_browser(host.url) as lab:
        lab.page.goto(f"{host.url}lab/index.html?backend=cpu")
        lab.wait_for_kernel()
        status = lab.page.locator("#borch-offline")
        expect(status).to_have_text("Ready offline, except absent.csv and 1 more")
        assert "spare.bin (2.5 MB)" in status.get_attribute("title")

        host.stop()
        assert lab.run(READ.format("marks.csv")) == "b'First'"
        assert "If you are offline" in lab.run(READ.format("spare.bin"))
        assert (
            lab.run("from torch import _site; _site.read('fonts/Pretendard-Regular.ttf', False)[:4].hex()")
            == "'00010000'"
        )

        host.deploy(editions[0])
        lab.menu("File", "Save All Data for Offline Use")
        expect(status).to_have_text("Ready offline, except absent.csv")

        host.deploy(editions[1])
        lab.page.evaluate(CHECK_FOR_UPDATE)
        host.stop()
        reload_button(lab).click()
        lab.page.wait_for_function("document.title.includes('Later')")
        assert lab.wait_for_kernel().run(READ.format("marks.csv")) == "b'Later'"
        assert lab.run(READ.format("spare.bin")) == "b'spare'"
        expect(status).to_have_text("Ready offline, except absent.csv")

        lab.page.locator(".jp-DirListing-item", has_text="quick.ipynb").click()
        lab.page.keyboard.press("Enter")
        expect(lab.notebook).to_contain_text("TRAIN_IMAGES")
        expect(lab.page.locator("#jp-main-statusbar")).to_contain_text("Idle")
        lab.menu("Run", "Run All Cells")
        assert lab.run("accuracy >= TARGET") == "True"


@pytest.mark.long
def test_save_and_reload_gets_past_all_that_can_hold_an_update_up(each_browser, host, editions):
    with each_browser(host.url) as lab:
        other, bystander = lab.new_tab(), lab.new_tab()
        for tab in (lab, other):
            tab.page.goto(f"{host.url}tree/index.html")
            expect(tab.page.locator(".jp-DirListing-item").first).to_be_visible()
        # The saved build must be whole, or it would step aside by itself.
        lab.menu("File", "Save All Data for Offline Use")
        lab.wait_until_saved_offline()
        spare = copies.read_index(editions[0] / "data")[f"{WEB}/spare.bin"]["parts"][0]
        lab.page.evaluate(
            """async (name) => {
              const cache = await caches.open((await caches.keys())[0]);
              for (const key of await cache.keys()) if (name.includes(key.url.split("/").pop())) await cache.delete(key);
            }""",
            spare,
        )
        bystander.page.goto(f"{host.url}borch/icon.svg")

        host.deploy(editions[1])
        lab.page.bring_to_front()
        lab.page.evaluate(CHECK_FOR_UPDATE)
        reload_button(lab).click()
        expect(reload_button(lab, "Close this site's other tabs")).to_be_visible()

        # The build that was offered is replaced, and the old worker gets a download that never ends.
        host.deploy(editions[2])
        lab.page.evaluate(CHECK_FOR_UPDATE)
        host.stall(spare)
        asked = len(host.requests)
        lab.menu("File", "Save All Data for Offline Use")
        while not any(spare in path for path in host.requests[asked:]):
            lab.page.wait_for_timeout(100)
        expect(reload_button(lab)).to_have_count(1)
        other.page.close()
        reload_button(lab).click()
        lab.page.wait_for_function("document.querySelector('#jupyter-config-data')?.text.includes('Third')")
        assert lab.page.evaluate("navigator.serviceWorker.ready.then(({ waiting }) => !waiting)")


def test_the_bundled_course_lacks_only_its_weights(tmp_path):
    write_kernel(tmp_path)
    needs, _ = survey({path.name: path for path in (ASSETS / "notebooks").glob("*.ipynb")})
    plan = offline.plan(tmp_path, offline.without_libraries(needs), offline.DEFAULT_LIMIT_MB)
    assert plan["absent"] == ["ResNet-18 weights"]
    assert {one["name"] for one in plan["data"] if one["unasked"]} == {
        "MNIST",
        "the Korean font",
        "Moby-Dick",
    }


def test_a_package_that_only_the_internet_has_is_named(editions, tmp_path):
    lesson = write_notebook(tmp_path / "a.ipynb", "!pip install numpy torch fancy-plots\nimport PIL, tqdm")
    needs, _ = survey({lesson.name: lesson})
    assert offline.plan(editions[0], needs, 0)["absent"] == ["fancy-plots"]
