"""Answers huggingface_hub as the Hub answers a desktop: from the site's copy, or else from the Hub's listings.

The library learns a file's commit, hash and size from the headers of a redirect, which no browser shows. The bodies
of the listings have the same facts.
"""

import hashlib
import json
from collections.abc import Iterator
from typing import Any

import httpx2
from huggingface_hub import constants
from huggingface_hub.errors import OfflineModeIsEnabled
from torch._fetch import Response, copies, fetch, run

from . import room, site_models
from .addresses import Address
from .site_models import Entry, SiteModel

# Each would cost a round trip for the server's consent.
_NEEDLESS_HEADERS = ("x-amzn-trace-id", "x-hf-download-counter")
LONE_COPY = "0" * 12
"""How a commit begins that is made up for the site's copy of one file."""


class HubUnreachable(OfflineModeIsEnabled):
    """For this type the library turns to its cache at once. For httpx's, it retries each file for half a minute."""


class _Refused(Exception):
    def __init__(self, response: httpx2.Response) -> None:
        self.response = response


class _Copy(httpx2.SyncByteStream):
    """Its failures are not httpx's, for which the library would begin the file again without end."""

    def __init__(self, response: Response) -> None:
        self._response = response

    def __iter__(self) -> Iterator[bytes]:
        return self._response.chunks()

    def close(self) -> None:
        self._response.close()


def _error(code: str, message: str, status: int = 404, **headers: str) -> httpx2.Response:
    return httpx2.Response(status, headers={"x-error-code": code, **headers}, json={"error": message})


def _with_code(response: httpx2.Response, asked: Address) -> httpx2.Response:
    """The library chooses its exception by a header, which CORS may hide. A private repository gives 401 too."""
    if response.status_code in (401, 404):
        missing = "Entry" if asked.path else "Repo" if asked.revision == "main" else "Revision"
        response.headers.setdefault(
            "x-error-code", f"{missing if response.status_code == 404 else 'Repo'}NotFound"
        )
    return response


def _description(address: Address, commit: str, listing: list[Entry]) -> httpx2.Response:
    """The answer to HEAD."""
    headers = {"x-repo-commit": commit}
    entry = next((one for one in listing if one["path"] == address.path and one["type"] == "file"), None)
    if entry is None:
        return _error("EntryNotFound", f"{address.name} has no {address.path}", **headers)  # type: ignore[arg-type]
    headers |= {"etag": f'"{entry.get("lfs", entry)["oid"]}"', "content-length": str(entry["size"])}
    return httpx2.Response(200, headers=headers)


def _from_site(request: httpx2.Request, address: Address, model: SiteModel) -> httpx2.Response:
    if address.asks == "revision":
        return httpx2.Response(200, json=model.info)
    if address.asks == "tree":
        listing = model.listing(address.path, request.url.params.get("recursive", "").lower() == "true")
        return httpx2.Response(200, json=listing) if listing else _error("EntryNotFound", "No such folder")
    described = _description(address, model.info["sha"], model.files)
    if request.method == "HEAD" or described.is_error:
        return described
    room.check(address._replace(revision=model.info["sha"]), model.listing(address.folder), model.open)
    return httpx2.Response(200, headers=described.headers, stream=_Copy(model.open(address.path)))


def _from_lone_copy(request: httpx2.Request, copy: copies.Copy) -> httpx2.Response:
    """For a file that `--with URL` has copied. Its commit is not known, so it is filed under a hash of its own."""
    name = LONE_COPY + hashlib.sha1(json.dumps(copy).encode()).hexdigest()[len(LONE_COPY) :]
    response = copies.respond(str(request.url), copy, request.method)
    headers = {**response.headers, "x-repo-commit": name, "etag": f'"{name}"'}
    return httpx2.Response(200, headers=headers, stream=_Copy(response))


class HubTransport(httpx2.BaseTransport):
    def __init__(self) -> None:
        self._web = httpx2.HTTPTransport()
        self._infos: dict[Address, dict[str, Any]] = {}
        self._listings: dict[Address, list[Entry]] = {}

    def handle_request(self, request: httpx2.Request) -> httpx2.Response:
        address = Address.of(str(request.url)) if request.method in ("GET", "HEAD") else None
        if address and (model := site_models.answering(address)):
            return _from_site(request, address, model)
        if address and address.asks == "resolve" and (copy := run(copies.find(address.url))):
            return _from_lone_copy(request, copy)
        if constants.is_offline_mode():
            raise OfflineModeIsEnabled(
                f"Cannot reach {request.url}: offline mode is enabled by HF_HUB_OFFLINE."
            )
        for name in _NEEDLESS_HEADERS:
            request.headers.pop(name, None)
        if address is None:
            return self._web.handle_request(request)
        try:
            if address.asks == "resolve":
                return self._file(request, address)
            return _with_code(self._web.handle_request(request), address)
        except _Refused as refusal:
            return refusal.response
        except httpx2.ConnectError as error:
            raise HubUnreachable(_advice(address, error)) from None

    def _ask(self, like: httpx2.Request, url: str) -> httpx2.Response:
        headers = {name: value for name, value in like.headers.items() if name == "authorization"}
        request = httpx2.Request("GET", url, headers=headers, extensions=like.extensions)
        response = self._web.handle_request(request)
        response.request = request
        response.read()
        return response

    def _info(self, request: httpx2.Request, address: Address) -> dict[str, Any]:
        """A branch is asked for each time, since it may have moved."""
        asked = address._replace(asks="revision", path="")
        if asked in self._infos:
            return self._infos[asked]
        response = self._ask(request, asked.url)
        if response.is_error:
            raise _Refused(_with_code(response, asked))
        info = response.json()
        self._infos[asked._replace(revision=info["sha"])] = info
        return info

    def _listing(self, request: httpx2.Request, address: Address) -> list[Entry]:
        """Of the folder that the file is in."""
        asked = address._replace(asks="tree", path=address.folder)
        if asked not in self._listings:
            entries, url = [], asked.url
            while url and (response := self._ask(request, url)).status_code != 404:
                if response.is_error:
                    raise _Refused(response)
                entries += response.json()
                url = response.links.get("next", {}).get("url", "")
            self._listings[asked] = entries
        return self._listings[asked]

    def _file(self, request: httpx2.Request, address: Address) -> httpx2.Response:
        info = self._info(request, address)
        at_commit = address._replace(name=info["id"], revision=info["sha"])
        if info.get("gated"):
            probe = httpx2.Request(
                "HEAD", at_commit.url, headers=request.headers, extensions=request.extensions
            )
            if (status := self._web.handle_request(probe).status_code) in (401, 403):
                return _error(
                    "GatedRepo", f"Access to {info['id']} is restricted. Pass a token that has it.", status
                )
        listing = self._listing(request, at_commit)
        described = _description(address, info["sha"], listing)
        if request.method == "HEAD" or described.is_error:
            return described
        if "range" not in request.headers:
            token = [pair for pair in request.headers.items() if pair[0] == "authorization"]
            at_revision = address._replace(revision=info["sha"])
            room.check(
                at_revision, listing, lambda path: fetch(at_commit._replace(path=path).url, headers=token)
            )
        request.url = httpx2.URL(at_commit.url)
        return self._web.handle_request(request)


def _advice(address: Address, error: httpx2.ConnectError) -> str:
    problem = str(error).partition(" Whoever builds")[0]
    flag = "Whoever builds the site can put a copy on it: borch-notebook build --with"
    if address.kind != "model":
        return f"{problem} {flag} {address.url}" if address.asks == "resolve" else problem
    if site_models.named(address.name):
        return (
            f"{problem} The site has {address.name} only at one commit, and with one format of its weights."
        )
    return f"{problem} {flag} hf:{address.name}"


def adapt(http: Any) -> None:
    # Its own client would not let the site's models be read in offline mode.
    http.set_client_factory(
        lambda: httpx2.Client(transport=HubTransport(), follow_redirects=True, timeout=None)
    )
