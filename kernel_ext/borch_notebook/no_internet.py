"""`--no-internet`: a Content-Security-Policy that holds each page and its kernel to the site's origin."""

import json
from pathlib import Path

# `protocol.ts` looks for this id.
POLICY = (
    '<meta id="borch-no-internet" http-equiv="Content-Security-Policy" '
    "content=\"default-src 'self' data: blob: 'unsafe-inline' 'unsafe-eval'; form-action 'self'\">"
)
# `borch-notebook run` has a blank page of its own, so the script that it loads brings the policy.
_RUN_SCRIPT = "borch/run.js"
_ADDS_POLICY = f'document.head.insertAdjacentHTML("afterbegin", {json.dumps(POLICY)});\n'.encode()


def impose(site: Path) -> None:
    script = site / _RUN_SCRIPT
    script.write_bytes(_ADDS_POLICY + script.read_bytes())


def is_imposed(site: Path) -> bool:
    return (site / _RUN_SCRIPT).read_bytes().startswith(_ADDS_POLICY)
