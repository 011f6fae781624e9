"""A plain file server on loopback."""

import contextlib
import os
import socketserver
import sys
import threading
from collections.abc import Callable, Iterator
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from . import media_types
from .errors import UsageError


class _Server(ThreadingHTTPServer):
    # A page asks for dozens of files at once.
    request_queue_size = 128
    # On Windows this would take a port that is in use, and the browser might get the other server's site.
    allow_reuse_address = sys.platform != "win32"

    def server_bind(self) -> None:
        """Without looking up the machine's name, which can stall on macOS, and fail on a Korean one on Windows."""
        socketserver.TCPServer.server_bind(self)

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
        def guess_type(self, path: str | os.PathLike[str]) -> str:
            return media_types.of(Path(path).name)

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
        yield f"http://127.0.0.1:{server.server_address[1]}"
    finally:
        server.shutdown()
        server.server_close()
