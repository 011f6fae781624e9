"""Refusals, and the line of the user's code that each is about."""

import linecache
import os
import sys
from types import FrameType

import torch
from torch.onnx import OnnxExporterError

_OURS = tuple(os.path.dirname(file) + os.sep for file in (torch.__file__, __file__))


class Unsupported(Exception):
    """Why the op at hand cannot be exported. The tracer adds its name and the user's line."""


def users_line() -> str:
    frame: FrameType | None = sys._getframe()
    while frame is not None and frame.f_code.co_filename.startswith(_OURS):
        frame = frame.f_back
    if frame is None:
        return ""
    file, number = frame.f_code.co_filename, frame.f_lineno
    return f"\n  {file}, line {number}\n    {linecache.getline(file, number).strip()}".rstrip()


def refusal(what: str, why: object, line: str | None = None) -> OnnxExporterError:
    return OnnxExporterError(f"Cannot export {what}: {why}{users_line() if line is None else line}")
