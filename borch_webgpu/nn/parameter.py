"""Tensors that a module learns."""

from typing import Any

from .._tensor import Tensor


class Parameter(Tensor):
    """A leaf that a module registers when it is assigned as an attribute."""

    _outlives_scopes = True

    def __new__(cls, data: Tensor | None = None, requires_grad: bool = True) -> Any:
        parameter = (Tensor() if data is None else data).detach()
        parameter.__class__ = cls
        return parameter.requires_grad_(requires_grad)

    def __repr__(self) -> str:
        return f"Parameter containing:\n{super().__repr__()}"
