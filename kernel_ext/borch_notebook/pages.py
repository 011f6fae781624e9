"""Gives JupyterLite's pages this site's name, icon and start-up script, and seals the build."""

import base64
import hashlib
import html
import json
import re
from pathlib import Path
from typing import Any

from . import no_internet, offline
from .kernel_files import ASSETS

ICON = "./borch/icon.svg"
# The pages that open with a kernel, and so should start one at once.
KERNEL_PAGES = {"lab/index.html", "notebooks/index.html", "consoles/index.html", "repl/index.html"}
PAGES = [*KERNEL_PAGES, "index.html", "tree/index.html", "edit/index.html"]
# A page's address names the open file, and would otherwise go with each request.
REFERRER = '<meta name="referrer" content="strict-origin">'
# While they glide, the moons of the loading screens have the whole window drawn anew for each frame.
MOONS = ".jupyterlite-moon, #jupyterlab-splash .orbit"
STEPPED_MOONS = f"<style>{MOONS} {{ animation-timing-function: steps(8) !important }}</style>"
HEAD = REFERRER + STEPPED_MOONS
# A runnable cell takes its theme from its address, which must not change the student's own settings.
OWN_SETTINGS = {"repl": {"enableMemoryStorage": True, "settingsStorageDrivers": ["memoryStorageDriver"]}}
# Tells the next build which files are this one's.
RECORD = "borch/built.json"
UNLISTED = {"service-worker.js", "build.json", "SHA256SUMS", RECORD}


def _tab_icon() -> str:
    """In the page itself, so that it costs no request, wherever Jupyter moves the page's address."""
    return f"data:image/svg+xml;base64,{base64.b64encode((ASSETS / ICON).read_bytes()).decode()}"


def configure(site: Path, title: str, settings: dict[str, Any]) -> None:
    file = site / "jupyter-lite.json"
    config = json.loads(file.read_text(encoding="utf-8"))
    config["jupyter-config-data"] |= {
        "appName": title,
        "faviconUrl": _tab_icon(),
        "defaultKernelName": "python3",
        **settings,
    }
    file.write_text(json.dumps(config, indent=2, sort_keys=True), encoding="utf-8")
    # The single-document views would show Jupyter's icon instead.
    for file in site.glob("*/jupyter-lite.json"):
        if f"{file.parent.name}/index.html" in PAGES:
            config = json.loads(file.read_text(encoding="utf-8"))
            config["jupyter-config-data"].pop("faviconUrl", None)
            config["jupyter-config-data"] |= OWN_SETTINGS.get(file.parent.name, {})
            file.write_text(json.dumps(config, indent=2), encoding="utf-8")
    icon = {"src": ICON, "type": "image/svg+xml", "sizes": "any"}
    app = {
        "name": title,
        "icons": [icon],
        "start_url": "./lab/index.html",
        "scope": "./",
        "display": "standalone",
    }
    (site / "manifest.webmanifest").write_text(json.dumps(app, indent=2), encoding="utf-8")
    # GitHub Pages would otherwise leave out files whose names begin with an underscore.
    (site / ".nojekyll").touch()


def add_boot_script(site: Path, title: str) -> None:
    script = (ASSETS / "boot.js").read_text(encoding="utf-8")
    policy = no_internet.POLICY if no_internet.is_imposed(site) else ""
    # JupyterLite adds its link late, and by then a browser has asked the host's root for /favicon.ico.
    head = f'{HEAD}<link rel="icon" href="{_tab_icon()}">'
    for page in PAGES:
        if not (site / page).exists():
            continue
        text = re.sub(
            r'<script id="borch-boot".*?</script>', "", (site / page).read_text(encoding="utf-8"), flags=re.S
        )
        attributes = (
            f'data-root="{".." if "/" in page else "."}"{" data-kernel" if page in KERNEL_PAGES else ""}'
        )
        text = text.replace(no_internet.POLICY, "").replace(head, "")
        text = text.replace(
            "<head>", f'<head>{policy}{head}<script id="borch-boot" {attributes}>{script}</script>', 1
        )
        text = re.sub("(?<=<title>).*(?=</title>)", lambda _: html.escape(title), text)
        # The user's language is not known yet, and the site's name is the same in each.
        text = re.sub('(?<=loading-indicator-text">).*?(?=</div>)', lambda _: html.escape(title), text)
        (site / page).write_text(text, encoding="utf-8")


def seal(site: Path, plan: offline.Plan) -> None:
    """Writes the service worker, with the hash of every file. Nothing may change afterwards."""
    files = {}
    for path in sorted(site.rglob("*")):
        name = path.relative_to(site).as_posix()
        # Many hosts do not serve hidden files, and one file that cannot be fetched would block offline use.
        if path.is_file() and name not in UNLISTED and not path.name.startswith("."):
            content = path.read_bytes()
            files[name] = (hashlib.sha256(content).hexdigest()[:24], len(content))
    build = hashlib.sha256(json.dumps([files, plan]).encode()).hexdigest()[:16]
    manifest = json.dumps({"build": build, "files": files, **plan})
    worker = (ASSETS / "service-worker.js").read_text(encoding="utf-8")
    (site / "service-worker.js").write_text(f"const MANIFEST = {manifest};\n{worker}", encoding="utf-8")
    (site / RECORD).write_text(manifest, encoding="utf-8")
    (site / "build.json").write_text(json.dumps({"build": build}), encoding="utf-8")
