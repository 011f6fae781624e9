"""Refusals, and the line of the user's code that each is about."""

import linecache
import os
import sys
import traceback
from collections.abc import Iterable
from types import FrameType

import torch
from torch.onnx import OnnxExporterError

_OURS = tuple(os.path.dirname(file) + os.sep for file in (torch.__file__, __file__))


class Unsupported(Exception):
    """Why the op at hand cannot be exported. The tracer adds its name and the user's line."""


def _is_ours(frame: FrameType) -> bool:
    return frame.f_code.co_filename.startswith(_OURS)


def _quoted(steps: Iterable[tuple[FrameType, int]]) -> str:
    """The innermost line that is not ours, and if that is a library's, the user's own that led there."""
    places = [(frame.f_code.co_filename, number) for frame, number in steps if not _is_ours(frame)]
    own = [place for place in places if "site-packages" not in place[0]]
    return "".join(
        f"\n  {file}, line {number}\n    {linecache.getline(file, number).strip()}".rstrip()
        for file, number in dict.fromkeys(places[:1] + own[:1])
    )


def users_line() -> str:
    return _quoted(traceback.walk_stack(sys._getframe()))


def escape(error: Exception) -> OnnxExporterError | None:
    """If `error` came of a traced tensor that reached the runtime unheard, the refusal to raise in its place."""
    if "This tensor was released" not in str(error):
        return None
    steps = list(traceback.walk_tb(error.__traceback__))
    last = max((place for place, (frame, _) in enumerate(steps) if not _is_ours(frame)), default=0)
    names = [frame.f_code.co_qualname for frame, _ in steps[last + 1 :]]
    name = next((name for name in names if not name.startswith(("Module.", "Sequential."))), "this step")
    return refusal(
        f"`{name.removesuffix('.forward')}`", "it has no translation to ONNX here.", _quoted(steps[::-1])
    )


def refusal(what: str, why: object, line: str | None = None) -> OnnxExporterError:
    return OnnxExporterError(f"Cannot export {what}: {why}{users_line() if line is None else line}")
