"""`--with hf:ORG/NAME`: copies a model from the Hugging Face Hub into a site, with its licence."""

import contextlib
import http
import json
import os
import re
import tempfile
from pathlib import Path, PurePosixPath
from typing import Any
from urllib.parse import quote

from . import copies, downloads
from .errors import UsageError, note
from .packages import tested

PREFIX = "hf:"
NAME = re.compile(r"(\w[\w.-]*/)?\w[\w.-]*", re.ASCII)
_HUB = "https://huggingface.co"
_LONGEST_LISTING = 1000
_KEPT_FACTS = ("id", "sha", "author", "pipeline_tag", "library_name", "tags", "config", "safetensors")
_LICENCE = re.compile(r"(LICEN[CS]E|NOTICE|COPYING|USE_POLICY)[^/]*", re.IGNORECASE)
_DESCRIPTIONS = (".json", ".txt", ".jinja", ".model", ".spm", ".tiktoken", ".codes", ".md", ".py", ".yaml")
_FOR_OTHER_RUNTIMES = re.compile(r"(.*/)?(onnx|openvino|coreml|original|runs|checkpoint-\d+)/.*")
_SHARDS = r"(-\d+-of-\d+)?"
# Each folder gets the first of these that it has. A name with one more dot is a variant, such as `model.fp16`.
_FORMATS = [
    re.compile(pattern)
    for pattern in (
        rf"(\w+_)?model{_SHARDS}\.safetensors(\.index\.json)?",
        rf"(\w+_)?model{_SHARDS}\.bin(\.index\.json)?",
        r".*\.safetensors(\.index\.json)?",
        r".*\.(pt|pth|ckpt)",
    )
]

Entry = dict[str, Any]


def is_model(extra: str) -> bool:
    return extra.startswith(PREFIX)


def index_key(extra: str) -> str:
    """Where a site's index has the model's description. The Hub's names ignore case."""
    return f"hf/{extra.removeprefix(PREFIX).lower()}"


def extra_in(folder: str) -> str:
    """The value of `--with` that a folder of the site's data is for."""
    return folder.replace("hf--", PREFIX, 1).replace("--", "/") if folder.startswith("hf--") else folder


def _endpoint() -> str:
    """Hugging Face's own tools take a mirror from this variable."""
    return os.environ.get("HF_ENDPOINT", _HUB).rstrip("/")


def _ask(route: str) -> Any:
    url = f"{_endpoint()}/api/models/{route}"
    try:
        return json.loads(downloads.fetch_latest(url)[0].read_bytes())
    except ValueError:
        raise downloads.DownloadError(f"{url} did not answer as the Hugging Face Hub does.") from None


def _info(name: str) -> dict[str, Any]:
    if not NAME.fullmatch(name) or "--" in name or ".." in name:
        raise UsageError(f"--with hf:{name}: name a model as the Hub does, as in hf:distilbert/distilgpt2.")
    try:
        info = _ask(name)
    except downloads.DownloadError as error:
        if error.status in (http.HTTPStatus.UNAUTHORIZED, http.HTTPStatus.NOT_FOUND):
            raise UsageError(f"--with hf:{name}: the Hub has no public model of that name.") from None
        raise UsageError(f"--with hf:{name}: {error}") from None
    if info.get("gated"):
        raise UsageError(
            f"--with hf:{name}: that model is gated, and a site would give it to everyone who opens it. "
            "Choose an open one, or let each student fetch it with a token of their own."
        )
    return info


def _names(name: str, info: dict[str, Any]) -> list[str]:
    """Old models also go by their name alone, as "distilgpt2" does."""
    names, short = [info["id"], name], info["id"].rpartition("/")[2]
    with contextlib.suppress(downloads.DownloadError):
        names += [short] if _ask(short)["id"] == info["id"] else []
    return list(dict.fromkeys(names))


def chosen(paths: list[str]) -> list[str]:
    """What describes the model, and its weights in one format."""
    files = [PurePosixPath(path) for path in paths if not _FOR_OTHER_RUNTIMES.fullmatch(path)]
    kept = {file for file in files if file.suffix in _DESCRIPTIONS and not file.name.endswith(".index.json")}
    kept |= {file for file in files if _LICENCE.fullmatch(file.name)}
    for folder in {file.parent for file in files}:
        beside = [file for file in files if file.parent == folder]
        formats = ([file for file in beside if pattern.fullmatch(file.name)] for pattern in _FORMATS)
        # An index counts only beside weights of its format.
        kept.update(next((found for found in formats if any(file.suffix != ".json" for file in found)), ()))
    return [path for path in paths if PurePosixPath(path) in kept]


def _download(info: dict[str, Any], entry: Entry) -> Path:
    url = f"{_endpoint()}/{info['id']}/resolve/{info['sha']}/{quote(entry['path'])}"
    if "lfs" in entry:
        return downloads.fetch(url, f"sha256:{entry['lfs']['oid']}")
    return downloads.fetch(url, f"git:{entry['oid']}")


def _credit(info: dict[str, Any], licences: list[Path]) -> str:
    card = info.get("cardData") or {}
    licence = card.get("license_name") or card.get("license") or "none is stated"
    note(f"{info['id']} is on the site. Its licence: {licence}")
    facts = f"{info['id']}\n\nLicence: {licence}\nSource: {_HUB}/{info['id']}/tree/{info['sha']}\n"
    return "\n".join([facts, *(file.read_text(encoding="utf-8", errors="replace") for file in licences)])


def library_of(extra: str, data_dir: Path) -> str | None:
    """The package that loads a model which has been added."""
    [part] = copies.read_index(data_dir)[index_key(extra)]["parts"]
    library = json.loads((data_dir / part).read_bytes())["info"].get("library_name")
    return library if library in tested.VERSIONS else None


def add(extra: str, data_dir: Path) -> None:
    name = extra.removeprefix(PREFIX)
    info = _info(name)
    tree = _ask(f"{info['id']}/tree/{info['sha']}?recursive=true")
    if len(tree) >= _LONGEST_LISTING:
        raise UsageError(
            f"--with {extra}: that repository has {_LONGEST_LISTING} files or more, which is too many."
        )
    files = {entry["path"]: entry for entry in tree if entry["type"] == "file"}
    kept = {path: _download(info, files[path]) for path in chosen(list(files))}
    names, folder = _names(name, info), f"hf--{info['id'].replace('/', '--')}"
    for number, (path, file) in enumerate(kept.items()):
        places = [f"{_HUB}/{one}/resolve/{at}/{quote(path)}" for one in names for at in ("main", info["sha"])]
        # With its own extension, a host might rewrite it.
        copies.put(file, data_dir, f"{folder}/{number}.bin", places)
    folders = {str(parent) for path in kept for parent in PurePosixPath(path).parents}
    description = {
        "info": {fact: info[fact] for fact in _KEPT_FACTS if fact in info}
        | {"siblings": [{"rfilename": path} for path in kept]},
        "files": [entry for entry in tree if entry["path"] in kept or entry["path"] in folders],
        "left_out": [path for path in files if path not in kept],
    }
    with tempfile.TemporaryDirectory() as scratch:
        (file := Path(scratch, "model.json")).write_text(json.dumps(description), encoding="utf-8")
        copies.put(file, data_dir, f"{folder}/model.json", [index_key(one) for one in names])
    licences = [file for path, file in kept.items() if _LICENCE.fullmatch(path) or path == "README.md"]
    (data_dir / folder / "CREDIT.txt").write_text(_credit(info, licences), encoding="utf-8")
