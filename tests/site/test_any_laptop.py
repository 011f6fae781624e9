"""Browsers and addresses that lack something."""

from playwright.sync_api import expect

TRAINS = "import torch; x = torch.ones(300, 300); print(torch.backend(), (x @ x).mean().item())"


def test_with_no_adapter_it_runs_on_the_cpu_and_says_so_once(browse, host):
    with browse(
        host.url,
        without=["--enable-unsafe-webgpu"],
        flags=["--disable-gpu", "--disable-features=WebGPUService"],
    ) as lab:
        assert lab.open().run(TRAINS) == "cpu 300.0"
        lab.restart()
        expect(lab.notice("No WebGPU adapter")).to_have_count(1)
        expect(lab.page.locator("#borch-compute")).to_contain_text("CPU")


def test_a_software_adapter_computes_only_when_asked_to(browse, host):
    with browse(host.url, flags=["--use-webgpu-adapter=swiftshader"]) as lab:
        compute, dispatches = (
            lab.page.locator("#borch-compute"),
            "%%borchjs\nconsole.log(statistics().dispatches)",
        )
        assert lab.open().run(TRAINS) == "cpu 300.0" and lab.run(dispatches) == "0"
        expect(compute).to_contain_text("CPU")
        assert lab.run(f"torch.set_backend('webgpu'); {TRAINS}").endswith("(software) 300.0")
        assert lab.run(dispatches) != "0"
        expect(compute).to_contain_text("(software)")
        assert lab.run(f"torch.set_backend('auto'); {TRAINS}") == "cpu 300.0"


def test_a_mistyped_back_end_is_named(browse, host):
    with browse(host.url) as lab:
        lab.page.goto(f"{host.url}lab/index.html?backend=gpu")
        expect(lab.notice("Python could not start").first).to_contain_text(
            "must be 'auto', 'webgpu' or 'cpu', not 'gpu'"
        )


def test_plain_http_from_another_machine_names_the_cause(browse, host):
    url = host.url.replace("127.0.0.1", "classroom.test")
    with browse(url, flags=["--host-resolver-rules=MAP classroom.test 127.0.0.1"]) as lab:
        assert lab.open().run(TRAINS) == "cpu 300.0"
        expect(lab.notice("plain http://")).to_contain_text("Use https:// or localhost")


def test_a_file_address_names_the_cause(browse, site):
    with browse(f"{site.as_uri()}/") as lab:
        for page in ("index.html", "lab/index.html"):
            lab.page.goto(lab.url + page, wait_until="commit")
            expect(lab.page.locator("body")).to_contain_text("borch-notebook serve")


def test_no_jspi_names_the_browsers_that_work_and_loads_no_python(browse, host):
    with browse(host.url) as lab:
        requested = []
        lab.context.on("request", lambda request: requested.append(request.url))
        lab.context.add_init_script("delete WebAssembly.Suspending")
        lab.page.goto(f"{host.url}lab/index.html", wait_until="commit")
        expect(lab.page.locator("h1")).to_contain_text("JSPI")
        expect(lab.page.locator("p")).to_contain_text("Chrome or Edge 137")
        assert not [url for url in requested if "/borch/" in url]
