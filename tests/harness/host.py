"""The static host of the site under test, and what it gets to see."""

import contextlib
import os
import re
import threading
from urllib.parse import urlsplit

from borch_notebook import pages
from borch_notebook.server import serving

SUB_PATH = "/course/week one/"
# Versions, cache busters and the back end.
PLAIN_QUERY = re.compile(r"((_|v)=\w+|\d+|backend=\w+)?")


def reseal(site):
    """After a test has changed a built site."""
    pages.seal(site, {"data": [], "absent": []})


class Host:
    """A plain file server with the site under a sub-path. It can go away, and come back with another build."""

    at = {}
    """Each host, by its site's URL."""

    def __init__(self, site, **neighbours):
        self.folders = {
            SUB_PATH.replace(" ", "%20"): site,
            **{f"/{name}/": path for name, path in neighbours.items()},
        }
        self.requests, self.strays = [], []
        self._deployed = {site}
        self._stalled, self._released = None, threading.Event()
        self._stack = contextlib.ExitStack()
        self.origin = self._stack.enter_context(serving(self.folders, watch=self._watch))
        self.url = self.origin + next(iter(self.folders))
        Host.at[self.url] = self

    def _has(self, request):
        """A page of an earlier build may still ask for that build's files."""
        file = request.translate_path(request.path)
        inside = os.path.relpath(file, request.directory) if file else None
        return bool(file) and any(
            os.path.exists(os.path.join(root, inside)) for root in (request.directory, *self._deployed)
        )

    def _watch(self, request):
        # A browser may open a connection and then hang up in mid-line.
        if not hasattr(request, "headers"):
            return
        address, referrer = urlsplit(request.path), request.headers.get("Referer", "")
        is_typed = request.headers.get("Sec-Fetch-Dest") == "document" and not referrer
        if not (
            request.command in ("GET", "HEAD")
            and (address.path == "/favicon.ico" or self._has(request))
            and (is_typed or PLAIN_QUERY.fullmatch(address.query))
            and PLAIN_QUERY.fullmatch(urlsplit(referrer).query)
        ):
            self.strays.append(f"{request.command} {request.path} from {referrer or 'nowhere'}")
        self.requests.append(request.path)
        if self._stalled and self._stalled in request.path:
            self._released.wait()

    def stall(self, part):
        """Leaves each request with `part` in its path unanswered, until the host stops or deploys."""
        self._stalled, self._released = part, threading.Event()

    def release(self):
        self._stalled = None
        self._released.set()

    def stop(self):
        self.release()
        self._stack.close()

    def swap(self, site):
        """Serves another build from the next request on, and drops no connection."""
        self.folders[next(iter(self.folders))] = site
        self._deployed.add(site)

    def deploy(self, site):
        self.stop()
        self.swap(site)
        self._stack.enter_context(serving(self.folders, int(self.origin.rpartition(":")[2]), self._watch))
