"""`hf_hub_download` and `snapshot_download`: the site's models count as local, and a failure says what to do."""

import functools
from collections.abc import Callable
from pathlib import Path
from typing import Any

from . import site_models
from .addresses import Address
from .transport import HubUnreachable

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
        # With no files named, transformers is only looking at what the cache has.
        names_files = args or keywords.get("filename") or keywords.get("allow_patterns")
        if keywords.get("local_files_only") and names_files:
            kind, revision = keywords.get("repo_type") or "model", keywords.get("revision") or "main"
            address = Address("revision", kind, repo_id, revision, "")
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


def adapt(module: Any) -> None:
    if module.__name__.endswith("file_download"):
        module.hf_hub_download = advising(_reading_the_site(module.hf_hub_download))
        module._download_to_tmp_and_move = _tidying(module._download_to_tmp_and_move)
    else:
        module.snapshot_download = advising(_reading_the_site(module.snapshot_download))
