"""Dictionaries of tensors, and models, to and from safetensors files."""

import io
import os
from collections.abc import Collection
from typing import Any

import torch
from torch._replacing import replacing

from ._format import write
from ._reading import Reader, safe_open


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


def load_file(
    filename: str | os.PathLike[str], device: Any = "cpu", *, backend: str = "mmap"
) -> dict[str, torch.Tensor]:
    with safe_open(filename, "pt", device, backend=backend) as file:
        return file.get_tensors()


def storage_ptr(tensor: torch.Tensor) -> int:
    return tensor.untyped_storage().data_ptr()


def storage_size(tensor: torch.Tensor) -> int:
    return tensor.untyped_storage().nbytes()


def _stand_ins(state: dict[str, torch.Tensor], preferred: Collection[str] = ()) -> dict[str, str]:
    """For each name whose tensor is a part of another's, or the same, the name under which a file holds it."""
    names_by_storage: dict[tuple[int, int], list[str]] = {}
    for name in sorted(state, key=lambda name: (name not in preferred, name)):
        if storage_ptr(tensor := state[name]) and tensor.numel():
            # Storages over one NumPy array may start together and end apart.
            names_by_storage.setdefault((storage_ptr(tensor), storage_size(tensor)), []).append(name)
    found: dict[str, str] = {}
    for names in names_by_storage.values():
        if whole := next((name for name in names if state[name].nbytes == storage_size(state[name])), None):
            found |= {name: whole for name in names if name != whole}
    return found


def save_model(
    model: torch.nn.Module,
    filename: str | os.PathLike[str],
    metadata: dict[str, str] | None = None,
    force_contiguous: bool = True,
) -> None:
    """Tied weights are written once. Any layout can be written, so `force_contiguous` has nothing to force."""
    state = model.state_dict()
    tied = _stand_ins(state)
    kept = {name: tensor for name, tensor in state.items() if name not in tied}
    save_file(kept, filename, tied | (metadata or {}) if tied else metadata)


def load_model(
    model: torch.nn.Module,
    filename: str | os.PathLike[str],
    strict: bool = True,
    device: Any = "cpu",
    *,
    backend: str = "mmap",
) -> tuple[set[str], list[str]]:
    """Returns the missing and the unexpected names. A tied weight is missing only if its twin is."""
    stored = load_file(filename, device, backend=backend)
    tied = _stand_ins(model.state_dict(), preferred=stored)
    absent, unexpected = model.load_state_dict(stored, strict=False)
    missing, unexpected = set(absent) - tied.keys(), [*unexpected, *sorted(tied.keys() - set(absent))]
    if strict and (missing or unexpected):
        lines = [f"Error(s) in loading state_dict for {type(model).__name__}:"]
        for kind, names in (("Missing", missing), ("Unexpected", unexpected)):
            if names:
                quoted = ", ".join(f'"{name}"' for name in sorted(names))
                lines.append(f"    {kind} key(s) in state_dict: {quoted}")
        raise RuntimeError("\n".join(lines))
    return missing, unexpected
