"""Logs that TensorBoard reads. In a notebook, `%tensorboard --logdir DIR` shows their scalars."""

from .writer import FileWriter, SummaryWriter

__all__ = ["FileWriter", "SummaryWriter"]
