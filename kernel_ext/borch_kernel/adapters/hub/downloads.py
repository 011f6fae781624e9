"""`hf_hub_download` and `snapshot_download`: the site's models count as local, and a failure says what to do."""

import functools
from collections.abc import Callable
from pathlib import Path
from typing import Any

from . import site_models
from .addresses import Address
from .transport import LONE_COPY, HubUnreachable

Function = Callable[..., Any]


def advising(function: Function) -> Function:
    """The libraries bury the cause under advice for a desktop."""

    @functools.wraps(function)
    def call(*args: Any, **keywords: Any) -> Any:
        try:
            return function(*args, **keywords)
        except OSError as error:
            cause = error.__cause__
            while cause and not isinstance(cause, HubUnreachable):
                cause = cause.__cause__
            if cause:
                error.args = cause.args
            raise

    return call


def _reading_the_site(download: Function) -> Function:
    @functools.wraps(download)
    def call(repo_id: str, *args: Any, **keywords: Any) -> Any:
        filename = args[0] if args else keywords.get("filename")
        # With no files named, transformers is only looking at what the cache has.
        if keywords.get("local_files_only") and (filename or keywords.get("allow_patterns")):
            kind, revision = keywords.get("repo_type") or "model", keywords.get("revision") or "main"
            path = "/".join(filter(None, (keywords.get("subfolder"), filename)))
            address = Address("resolve", kind, repo_id, revision, path)
            keywords["local_files_only"] = not site_models.answering(address)
        return download(repo_id, *args, **keywords)

    return call


def _tidying(receive: Function) -> Function:
    def call(*, incomplete_path: Path, **keywords: Any) -> None:
        """A kernel that was ended could not remove its part. The caller holds this file's lock."""
        for stale in incomplete_path.parent.glob(f"{incomplete_path.stem}.*.incomplete"):
            stale.unlink()
        receive(incomplete_path=incomplete_path, **keywords)

    return call


def _keeping_true_commits(note_commit: Function) -> Function:
    def call(storage_folder: str, revision: str, commit_hash: str) -> None:
        """Offline, a branch that led to a lone copy would have lost all its other files."""
        known = Path(storage_folder, "refs", revision)
        is_true = known.exists() and not known.read_text().startswith(LONE_COPY)
        if not (is_true and commit_hash.startswith(LONE_COPY)):
            note_commit(storage_folder, revision, commit_hash)

    return call


def adapt(module: Any) -> None:
    if module.__name__.endswith("file_download"):
        module.hf_hub_download = advising(_reading_the_site(module.hf_hub_download))
        module._download_to_tmp_and_move = _tidying(module._download_to_tmp_and_move)
        note_commit = module._cache_commit_hash_for_specific_revision
        module._cache_commit_hash_for_specific_revision = _keeping_true_commits(note_commit)
    else:
        module.snapshot_download = advising(_reading_the_site(module.snapshot_download))
