"""Dictionaries of tensors, to and from safetensors files."""

import io
import os
from typing import Any

import torch
from torch._replacing import replacing

from ._format import Reader, safe_open, write


def save(tensors: dict[str, torch.Tensor], metadata: dict[str, str] | None = None) -> bytes:
    """The contents of a file that holds `tensors`. Tensors that share memory are each written in full."""
    file = io.BytesIO()
    write(tensors, metadata, file)
    return file.getvalue()


def save_file(
    tensors: dict[str, torch.Tensor], filename: str | os.PathLike[str], metadata: dict[str, str] | None = None
) -> None:
    with replacing(filename) as file:
        write(tensors, metadata, file)


def load(data: bytes) -> dict[str, torch.Tensor]:
    return Reader(io.BytesIO(data)).get_tensors()


def load_file(filename: str | os.PathLike[str], device: Any = "cpu") -> dict[str, torch.Tensor]:
    with safe_open(filename, "pt", device) as file:
        return file.get_tensors()
