"""A plain file server on loopback."""

import contextlib
import threading
from collections.abc import Callable, Iterator
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from .errors import UsageError


class _Server(ThreadingHTTPServer):
    # A page asks for dozens of files at once.
    request_queue_size = 128

    def handle_error(self, request: object, client_address: object) -> None:
        """A browser hangs up on requests that it no longer needs."""


@contextlib.contextmanager
def serving(
    folders: dict[str, Path], port: int = 0, watch: Callable[[SimpleHTTPRequestHandler], None] | None = None
) -> Iterator[str]:
    """Serves each folder under its URL prefix, the first that matches, and yields the origin.

    `watch` is shown each request as it is answered.
    """

    class Handler(SimpleHTTPRequestHandler):
        extensions_map = {".mjs": "text/javascript", ".js": "text/javascript", ".svg": "image/svg+xml"}

        def translate_path(self, path: str) -> str:
            prefix = next((prefix for prefix in folders if path.startswith(prefix)), None)
            if prefix is None:
                return ""
            self.directory = str(folders[prefix])
            return super().translate_path(path[len(prefix) - 1 :])

        def log_request(self, code: int | str = "-", size: int | str = "-") -> None:
            if watch:
                watch(self)

        def log_message(self, format: str, *args: object) -> None:
            pass

    try:
        server = _Server(("127.0.0.1", port), Handler)
    except (OSError, OverflowError) as error:
        raise UsageError(f"Port {port} cannot be used: {error}. Choose another with --port.") from None
    threading.Thread(target=server.serve_forever, daemon=True).start()
    try:
        yield f"http://127.0.0.1:{server.server_port}"
    finally:
        server.shutdown()
        server.server_close()
