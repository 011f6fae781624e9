"""Dictionaries of NumPy arrays, to and from safetensors files."""

import io
import os

import numpy as np
import torch

from . import torch as tensors
from ._reading import Reader, safe_open

Arrays = dict[str, np.ndarray]


def _as_tensor(array: np.ndarray) -> torch.Tensor:
    tensor = torch.from_numpy(np.require(array, array.dtype.newbyteorder("="), ["C", "W"]))
    # NumPy's int32 is a browser's default integer, and so has become int64.
    return tensor.to(getattr(torch, array.dtype.name))


def save(tensor_dict: Arrays, metadata: dict[str, str] | None = None) -> bytes:
    return tensors.save({name: _as_tensor(array) for name, array in tensor_dict.items()}, metadata)


def save_file(
    tensor_dict: Arrays, filename: str | os.PathLike[str], metadata: dict[str, str] | None = None
) -> None:
    tensors.save_file({name: _as_tensor(array) for name, array in tensor_dict.items()}, filename, metadata)


def load(data: bytes) -> Arrays:
    return Reader(io.BytesIO(data), as_arrays=True).get_tensors()


def load_file(filename: str | os.PathLike[str], *, backend: str = "mmap") -> Arrays:
    with safe_open(filename, "np", backend=backend) as file:
        return file.get_tensors()
