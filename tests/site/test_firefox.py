"""A smoke test in Firefox. A page on the site's origin holds the Lab in a frame, runs it, and reports back."""

import json
import queue
import shutil
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest
from borch_notebook.build import build
from harness.lab import Host, write_notebook

FIREFOX = shutil.which("firefox-esr") or shutil.which("firefox")
VULKAN_DRIVERS = Path("/usr/share/vulkan/icd.d")
LESSON = """
import torch, numpy, torchvision
torch.manual_seed(0)
mnist = torchvision.datasets.MNIST("data", train=False, download=True)
x, y = mnist.data[:64, None] / 255, mnist.targets[:64]
net = torch.nn.Sequential(torch.nn.Conv2d(1, 4, 4, 4), torch.nn.ReLU(), torch.nn.Flatten(), torch.nn.Linear(196, 10))
optimizer, losses = torch.optim.Adam(net.parameters(), 0.03), []
for _ in range(8):
    loss = torch.nn.functional.cross_entropy(net(x), y)
    optimizer.zero_grad(); loss.backward(); optimizer.step(); losses.append(loss.item())
torch.save(net.state_dict(), "net.pt")
print(torch.backend()[:6], losses[-1] < losses[0] / 2, len(torch.load("net.pt")), numpy.asarray(y)[0], "END")
"""
DRIVER = """<!doctype html><iframe src="%s" width="1200" height="800"></iframe><script type="module">
const find = (selector) => frames[0].document.querySelector(selector);
async function until(found) {
  while (!found()) await new Promise((resolve) => setTimeout(resolve, 200));
}
const report = (...body) => fetch("%s", { method: "POST", mode: "no-cors", body: JSON.stringify(body) });
setTimeout(() => report(`stuck at: ${find("body")?.innerText}`, []), 170_000);
const runButton = () => find("[data-command='notebook:run-cell-and-select-next']");
await until(() => find("#borch-compute")?.textContent && find(".jp-Cell") && runButton());
runButton().dispatchEvent(new MouseEvent("mousedown", { bubbles: true }));
await until(() => /END|Error/.test(find(".jp-OutputArea")?.textContent));
const foreign = frames[0].performance.getEntriesByType("resource").filter(({ name }) => !name.startsWith(location.origin));
report(find(".jp-OutputArea").textContent, foreign);
</script>"""


@pytest.mark.skipif(not (FIREFOX and VULKAN_DRIVERS.is_dir()), reason="needs Firefox and a Vulkan driver")
def test_trains_on_webgpu_in_firefox(tmp_path):
    reports = queue.Queue()

    class Listener(BaseHTTPRequestHandler):
        """It is Firefox's proxy too, so that the browser's own background requests end here."""

        def do_POST(self):
            if self.path == "/report":
                reports.put(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
            self.send_error(404)

        def log_message(self, *args):
            pass

    listener = ThreadingHTTPServer(("127.0.0.1", 0), Listener)
    threading.Thread(target=listener.serve_forever, daemon=True).start()
    build(tmp_path / "site", [write_notebook(tmp_path / "smoke.ipynb", LESSON)])
    host = Host(tmp_path / "site", driver=tmp_path)
    (tmp_path / "index.html").write_text(
        DRIVER
        % (f"{host.url}lab/index.html?backend=webgpu", f"http://127.0.0.1:{listener.server_port}/report")
    )
    preferences = {
        "dom.webgpu.enabled": True,
        "gfx.webgpu.ignore-blocklist": True,
        "network.proxy.type": 1,
        "network.proxy.failover_direct": False,
        "network.proxy.allow_bypass": False,
        "network.connectivity-service.enabled": False,
    }
    for scheme in ("http", "ssl"):
        preferences |= {
            f"network.proxy.{scheme}": "127.0.0.1",
            f"network.proxy.{scheme}_port": listener.server_port,
        }
    (tmp_path / "profile").mkdir()
    (tmp_path / "profile/user.js").write_text(
        "".join(
            f"user_pref({json.dumps(name)}, {json.dumps(value)});\n" for name, value in preferences.items()
        )
    )
    arguments = [
        FIREFOX,
        "--headless",
        "--no-remote",
        "--profile",
        tmp_path / "profile",
        f"{host.origin}/driver/",
    ]
    with subprocess.Popen(arguments, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as firefox:
        try:
            printed, foreign = reports.get(timeout=240)
        finally:
            firefox.terminate()
            host.stop()
            listener.shutdown()
    assert printed.strip().endswith("webgpu True 4 7 END") and foreign == [], printed
