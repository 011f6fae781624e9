"""Data loading and other tools. Each submodule loads when first used."""

import weakref

from .._submodules import load_on_use
from .._tensor import Tensor

__getattr__ = load_on_use(__name__)


def swap_tensors(t1: Tensor, t2: Tensor) -> None:
    """Each object becomes what the other was: its elements, gradient, class and attributes."""
    for name, tensor in (("t1", t1), ("t2", t2)):
        if weakref.getweakrefs(tensor):
            raise RuntimeError(f"Cannot swap {name} because it has weakref associated with it")
    t1._handle, t2._handle = t2._handle, t1._handle
    t1.__dict__, t2.__dict__ = t2.__dict__, t1.__dict__
    t1.__class__, t2.__class__ = t2.__class__, t1.__class__
