"""The Hugging Face Hub on loopback, at its least helpful: files lie behind a redirect, and CORS exposes no header."""

import hashlib
import json
import re
import shutil
import threading
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import quote, unquote, urlsplit

ROUTE = re.compile(r"/(?:api/models/)?(.+?)(?:/(revision|tree|resolve)/([^/]+)/?(.*))?")
LARGE_FILES = (".safetensors", ".bin")


@dataclass
class Repository:
    id: str
    folder: Path
    facts: dict = field(default_factory=dict)
    claimed_sizes: dict = field(default_factory=dict)
    cut_short: bool = False
    """Its large files break off half way, and then the Hub is out of reach."""

    def __post_init__(self):
        self.sha = hashlib.sha1(self.id.encode()).hexdigest()
        self.entries = [self._entry(file) for file in sorted(self.folder.rglob("*")) if file.is_file()]

    def _entry(self, file):
        path, size = file.relative_to(self.folder).as_posix(), file.stat().st_size
        is_large = file.suffix in LARGE_FILES
        with file.open("rb") as contents:
            hasher = hashlib.sha256() if is_large else hashlib.sha1(b"blob %d\0" % size)
            oid = hashlib.file_digest(contents, lambda: hasher).hexdigest()
        entry = {"type": "file", "path": path, "oid": oid[:40], "size": self.claimed_sizes.get(path, size)}
        return entry | {"lfs": {"oid": oid, "size": entry["size"], "pointerSize": 134}} if is_large else entry


class Hub:
    """`downloads` has the path of each file that it has begun to send."""

    def __init__(self):
        self.repositories, self.downloads, self.is_reachable = {}, [], True
        self._servers = [ThreadingHTTPServer(("127.0.0.1", 0), handler) for handler in (_Api, _Files)]
        for server in self._servers:
            server.hub, server.handle_error = self, lambda *request: None
            threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        self.url, self.files_url = (f"http://127.0.0.1:{server.server_port}" for server in self._servers)

    def publish(self, name, folder, short_name=None, **options):
        repository = Repository(name, Path(folder), **options)
        self.repositories |= dict.fromkeys(filter(None, [name, short_name]), repository)
        return repository

    def stop(self):
        for server in self._servers:
            server.shutdown()
            server.server_close()


class _Handler(BaseHTTPRequestHandler):
    def log_message(self, *args):
        pass

    def answer(self, status, body=b"", **headers):
        self.send_response(status)
        for name, value in (
            {"Access_Control_Allow_Origin": "*", "Content_Length": len(body)} | headers
        ).items():
            self.send_header(name.replace("_", "-"), value)
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(body)

    def do_OPTIONS(self):
        self.answer(200, Access_Control_Allow_Headers="authorization")

    def do_GET(self):
        if self.server.hub.is_reachable:
            name, asks, revision, path = ROUTE.fullmatch(unquote(urlsplit(self.path).path)).groups()
            self.serve(self.server.hub.repositories.get(name), asks, revision or "main", path)

    do_HEAD = do_GET


class _Api(_Handler):
    def serve(self, repository, asks, revision, path):
        if repository is None:
            return self.answer(401, b'{"error": "Invalid username or password."}')
        if revision != "main" and not repository.sha.startswith(revision):
            return self.answer(404, b"{}")
        if asks == "tree":
            depth = 99 if "recursive=true" in self.path.lower() else path.count("/") + bool(path)
            found = [
                one
                for one in repository.entries
                if one["path"].startswith(path) and one["path"].count("/") <= depth
            ]
            return self.answer(200, json.dumps(found).encode()) if found else self.answer(404, b"{}")
        if asks != "resolve":
            return self.answer(
                200, json.dumps({"id": repository.id, "sha": repository.sha, **repository.facts}).encode()
            )
        if repository.facts.get("gated") and self.headers["Authorization"] != "Bearer granted":
            return self.answer(401)
        return self.answer(
            302, Location=f"{self.server.hub.files_url}/{repository.id}/resolve/main/{quote(path)}"
        )


class _Files(_Handler):
    def serve(self, repository, asks, revision, path):
        file = repository.folder / path
        self.answer(200, Content_Length=file.stat().st_size)
        if self.command == "HEAD":
            return
        self.server.hub.downloads.append(path)
        with file.open("rb") as contents:
            if repository.cut_short and file.suffix in LARGE_FILES:
                self.server.hub.is_reachable = False
                self.wfile.write(contents.read(file.stat().st_size // 2))
            else:
                shutil.copyfileobj(contents, self.wfile, 2**20)
