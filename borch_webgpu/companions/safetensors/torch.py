"""Dictionaries of tensors, to and from safetensors files."""

import os
from pathlib import Path
from typing import Any

import torch

from ._format import Reader, safe_open, serialize


def save(tensors: dict[str, torch.Tensor], metadata: dict[str, str] | None = None) -> bytes:
    """The contents of a file that holds `tensors`. Tensors that share memory are each written in full."""
    if not isinstance(tensors, dict):
        raise ValueError(f"Expected a dict of [str, torch.Tensor] but received {type(tensors)}")
    for name, tensor in tensors.items():
        if not isinstance(tensor, torch.Tensor):
            raise ValueError(f"Key `{name}` is invalid, expected torch.Tensor but received {type(tensor)}")
    return serialize(tensors, metadata)


def save_file(
    tensors: dict[str, torch.Tensor], filename: str | os.PathLike[str], metadata: dict[str, str] | None = None
) -> None:
    Path(filename).write_bytes(save(tensors, metadata))


def load(data: bytes) -> dict[str, torch.Tensor]:
    return Reader(data).get_tensors()


def load_file(filename: str | os.PathLike[str], device: Any = "cpu") -> dict[str, torch.Tensor]:
    return safe_open(filename, "pt", device).get_tensors()
