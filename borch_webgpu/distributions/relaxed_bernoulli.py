"""PyTorch's path to this class."""

from .relaxed import RelaxedBernoulli

__all__ = ["RelaxedBernoulli"]
