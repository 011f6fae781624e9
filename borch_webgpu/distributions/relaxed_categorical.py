"""PyTorch's path to this class."""

from .relaxed import RelaxedOneHotCategorical

__all__ = ["RelaxedOneHotCategorical"]
