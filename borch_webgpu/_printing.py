"""How tensors print."""

from typing import Any

__all__: list[str] = []


def show(tensor: Any) -> str:
    return f"tensor({tensor.tolist()})"
