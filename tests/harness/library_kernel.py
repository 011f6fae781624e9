"""The real kernel, with its adapters, on a site that has the libraries. It answers as a `Tab` does.

`python -m harness.library_kernel SITE`, from `tests`, writes or refreshes such a site for `borch-notebook run --site`.
"""

import contextlib
import sys
import textwrap
from pathlib import Path

from borch_notebook.browser import launch_options
from borch_notebook.headless import Chromium
from borch_notebook.kernel_files import write_kernel
from borch_notebook.server import serving

from . import portable
from .tab import Tab

LIBRARIES = ["transformers", "peft", "timm", "lightning", "gymnasium"]
INSTALL = """
import sys, types
sys.modules["portable"] = types.ModuleType("portable")
exec({source!r}, vars(sys.modules["portable"]))
del sys, types
"""
SERVE = "get_ipython().payload_manager.write_payload({{'source': 'test', 'outcome': __import__('portable').serve({request!r})}})"


class LibraryKernel:
    """`shown` has the type and bundle of each message that the kernel has sent, such as a display's."""

    def __init__(self, playwright, site):
        self.shown, self.foreign_requests = [], []
        self._open = contextlib.ExitStack()
        self.origin = self._open.enter_context(serving({"/": site}))
        browser = playwright.chromium.launch(**launch_options())
        self._open.callback(browser.close)
        chromium = Chromium(lambda: browser, self.origin, {}, "webgpu")
        self._kernel = self._open.enter_context(
            chromium.kernel(None, receive=lambda *message: self.shown.append(message))
        )
        browser.contexts[0].on("request", self._note)
        self.cell(INSTALL.format(source=Path(portable.__file__).read_text(encoding="utf-8")))

    def _note(self, request):
        if not request.url.startswith(("http://127.0.0.1:", "blob:", "data:")):
            self.foreign_requests.append(request.url)

    def cell(self, source):
        """Runs a notebook's cell, magics and all, whose names last. Returns Jupyter's reply, and fails if it raised."""
        reply = self._kernel.execute(textwrap.dedent(source))
        foreign, self.foreign_requests = self.foreign_requests, []
        assert not foreign, f"requests left the machine: {foreign}"
        assert reply["status"] == "ok", "\n".join(reply.get("traceback", []))[-3000:] or reply
        return reply

    def execute(self, source, backend="cpu", **variables):
        request = portable.dumps((textwrap.dedent(source), portable.dumps(variables), backend))
        return portable.loads(self.cell(SERVE.format(request=request))["payload"][0]["outcome"])

    def run(self, source, backend="cpu", **variables):
        return Tab.run(self, source, backend, **variables)

    def close(self):
        self._open.close()


if __name__ == "__main__":
    write_kernel(Path(sys.argv[1]), [*LIBRARIES, *sys.argv[2:]])
