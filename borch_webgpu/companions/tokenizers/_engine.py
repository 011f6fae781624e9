"""The way to `borch_ts/tokenizers`, which turns text into tokens. It is fetched when it is first needed."""

import functools
import json
from collections.abc import Callable
from typing import Any

from torch._core.bridge import page, wait


@functools.cache
def engine() -> Any:
    try:
        return wait(page.borch.loadTokenizers())
    except RuntimeError:
        raise
    except Exception as error:
        raise ConnectionError(
            f"Could not fetch the tokenizers' engine from this site ({error}). Connect, and restart the kernel."
        ) from None


def call(function: Callable[..., Any], *arguments: Any) -> Any:
    """A failure is a plain `Exception`, as the Rust library's are."""
    try:
        return function(*arguments)
    except Exception as error:
        raise Exception(getattr(error, "message", error)) from None


def to_json(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"))


@functools.lru_cache(16)
def _pipeline_for(config: str) -> Any:
    return call(engine().Pipeline.new, config)


def pipeline(**config: Any) -> Any:
    return _pipeline_for(to_json(config))


def is_text(value: object) -> bool:
    """Half of a surrogate pair is not text."""
    try:
        return isinstance(value, str) and (value.isascii() or bool(value.encode()))
    except UnicodeEncodeError:
        return False


def text_of(value: Any) -> str:
    if not is_text(value):
        raise TypeError("TextInputSequence must be str")
    return value
