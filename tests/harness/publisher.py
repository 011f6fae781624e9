"""Another origin on loopback, for downloads."""

import contextlib
import gzip
import json
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class Publisher:
    """Serves `files` by name: without CORS under /closed/, and allowing no header under /plain/. Other names misbehave."""

    def __init__(self):
        self.files, self.headers, self.requests = {}, {}, []
        self.hung_up = threading.Event()
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.publisher = self
        threading.Thread(target=self._server.serve_forever, args=(0.05,), daemon=True).start()
        self.url = f"http://127.0.0.1:{self._server.server_port}"

    def stop(self):
        self._server.shutdown()
        self._server.server_close()


class _Handler(BaseHTTPRequestHandler):
    def log_message(self, *args):
        pass

    def answer(self, body, status=200, **headers):
        self.send_response(status)
        if not self.path.startswith("/closed/"):
            for what in ("Origin",) if self.path.startswith("/plain/") else ("Origin", "Methods", "Headers"):
                self.send_header(f"Access-Control-Allow-{what}", "*")
        for name, value in ({"Content_Length": len(body)} | headers).items():
            self.send_header(name.replace("_", "-"), value)
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(body)

    def drip(self, pieces):
        self.answer(b"", Content_Length=pieces * 100_000)
        try:
            for _ in range(pieces):
                self.wfile.write(bytes(100_000))
                time.sleep(0.1)
        except OSError:
            self.server.publisher.hung_up.set()

    def serve(self):
        publisher, name = self.server.publisher, self.path.rpartition("/")[2]
        publisher.requests.append((self.command, self.path))
        if self.command == "OPTIONS":
            self.answer(b"")
        elif name == "echo":
            body = self.rfile.read(int(self.headers.get("Content-Length", 0))).decode()
            self.answer(json.dumps([self.command, self.headers["X-Course"], body]).encode())
        elif name.startswith("drip"):
            self.drip(int(name.removeprefix("drip")))
        elif name == "cut":
            self.answer(bytes(200_000), Content_Length=400_000)
        elif name == "silent":
            with contextlib.suppress(OSError):
                self.rfile.read(1)
        elif name not in publisher.files:
            self.answer(b"no such file", 404)
        elif self.path.startswith("/moved/"):
            self.answer(b"", 302, Location=f"/{name}")
        elif self.path.startswith("/gzip/"):
            self.answer(gzip.compress(publisher.files[name]), Content_Encoding="gzip")
        elif self.headers.get("If-None-Match", 0) == publisher.headers.get("ETag"):
            self.answer(b"", 304)
        else:
            self.answer(publisher.files[name], **publisher.headers)

    do_GET = do_HEAD = do_POST = do_PUT = do_OPTIONS = serve
