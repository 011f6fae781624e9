"""A Chromium tab with Pyodide, borch.ts and the Python surface, built from the working tree."""

import io
import json
import os
import subprocess
import sys
import textwrap
import threading
import zipfile
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from borch_notebook.browser import launch_options
from filelock import FileLock

from . import portable

# Pickles name the module that rebuilds their tensors, and in the tab it is top-level.
sys.modules["portable"] = portable
for _function in (portable._rebuild_tensor, portable._rebuild_array, portable._torch_attribute):
    _function.__module__ = "portable"

HERE = Path(__file__).parent
ROOT = HERE.parents[1]
PACKAGES = ROOT / "kernel_ext/borch_notebook/assets/borch/pyodide"
TYPES = {".js": "text/javascript", ".mjs": "text/javascript", ".wasm": "application/wasm", "": "text/html"}
PAGE = """<!doctype html><script>
const worker = new Worker("/worker.mjs", { type: "module" });
const broken = new Promise((resolve) => {
  worker.onerror = (event) => resolve({ error: event.message ?? "no worker" });
});
function ask(message) {
  const { port1, port2 } = new MessageChannel();
  worker.postMessage(message, [port2]);
  const answer = new Promise((resolve) => { port1.onmessage = ({ data }) => resolve(data); });
  const late = new Promise((resolve) => setTimeout(resolve, message[2] * 1000, { error: "timed out" }));
  return Promise.race([answer, broken, late]);
}
</script>"""


class RemoteError(Exception):
    """What Python in the tab raised. `kinds` names its class and that class's bases."""

    def __init__(self, kinds, message, trace):
        super().__init__(trace)
        self.kinds, self.message = kinds, message


def _sources():
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w") as files:
        files.write(HERE / "portable.py", "portable.py")
        for path in [*(ROOT / "borch_webgpu").rglob("*.py"), *(ROOT / "borch_webgpu").rglob("*.json")]:
            parts = path.relative_to(ROOT / "borch_webgpu").parts
            files.write(path, "/".join(parts[1:] if parts[0] == "companions" else ("torch", *parts)))
    return archive.getvalue()


def _bundle():
    # Another of pytest's workers may be writing the same file.
    with FileLock(ROOT / "build/borch.js.lock"):
        # A machine with no Node, such as a GPU host, runs the bundle that was built elsewhere.
        if (ROOT / "node_modules/.bin/esbuild").exists():
            subprocess.run(["node", "tools/bundle.mjs", "runtime"], cwd=ROOT, check=True)
        return (ROOT / "build/borch.js").read_bytes()


class Tab:
    """`options` go to borch.ts's `init`. `archives` are wheels to unpack, and `files` are served by path."""

    def __init__(self, playwright, *, archives=(), files=None, timeout=240, **options):
        wheels = [
            *(next(PACKAGES.glob(f"{name}-*.whl")) for name in ("numpy", "pillow", "chardet")),
            *archives,
        ]
        self.timeout = timeout
        self.foreign_requests = []
        self.files = {
            "/": PAGE.encode(),
            "/worker.mjs": (HERE / "worker.mjs").read_bytes(),
            "/borch.js": _bundle(),
            "/tokenizers.js": ROOT / "build/tokenizers.js",
            "/sources.zip": _sources(),
            "/archives": json.dumps(["/sources.zip", *(f"/{wheel.name}" for wheel in wheels)]).encode(),
            **{f"/{wheel.name}": wheel for wheel in wheels},
            **{f"/pyodide/{path.name}": path for path in (ROOT / "build/pyodide").iterdir()},
            **(files or {}),
        }
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), self._handler())
        threading.Thread(target=self._server.serve_forever, daemon=True).start()
        origin = f"http://127.0.0.1:{self._server.server_port}/"
        self._browser = playwright.chromium.launch(**launch_options())
        self._page = self._browser.new_page()
        self._page.on("request", lambda request: self._note(request.url, origin))
        if os.environ.get("BORCH_CONSOLE"):
            self._page.on("console", lambda message: print("console:", message.text[:3000], file=sys.stderr))
        self._page.goto(origin)
        self.backend = self._ask("start", {"autoUsesSoftware": True, **options})

    def _note(self, url, origin):
        if not url.startswith((origin, "blob:", "data:")):
            self.foreign_requests.append(url)

    def _handler(self):
        files = self.files

        class Handler(BaseHTTPRequestHandler):
            def do_GET(self):
                body = files.get(self.path)
                self.send_response(404 if body is None else 200)
                self.send_header(
                    "Content-Type", TYPES.get(Path(self.path).suffix, "application/octet-stream")
                )
                # Isolation makes `performance.now()` fine enough for benchmarks.
                self.send_header("Cross-Origin-Opener-Policy", "same-origin")
                self.send_header("Cross-Origin-Embedder-Policy", "require-corp")
                self.end_headers()
                self.wfile.write(body.read_bytes() if isinstance(body, Path) else body or b"")

            def log_message(self, *args):
                pass

        return Handler

    def _ask(self, command, argument):
        answer = self._page.evaluate("ask", [command, argument, self.timeout])
        assert not self.foreign_requests, f"requests left the origin: {self.foreign_requests}"
        if "error" in answer:
            raise RuntimeError(answer["error"])
        return answer.get("value")

    def execute(self, source, backend="auto", **variables):
        """The outcome of `source`: what it `printed`, and its encoded `value` or its `error`."""
        request = portable.dumps((textwrap.dedent(source), portable.dumps(variables), backend))
        return portable.loads(self._ask("python", request))

    def run(self, source, backend="auto", **variables):
        """The value of the last expression of `source`, with tensors as real PyTorch tensors."""
        outcome = self.execute(source, backend, **variables)
        print(outcome["printed"], end="")
        if "error" in outcome:
            raise RemoteError(*outcome["error"])
        return portable.loads(outcome["value"])

    def javascript(self, body):
        """Runs the body of an async function in the worker, with the bundle as `borch`."""
        return self._ask("javascript", body)

    def close(self):
        self._browser.close()
        self._server.shutdown()
