"""What `fork` gives a worker process, in a tab that has only one: its own copy of all that it can reach."""

from .objects import Copier
from .process import Process, Snapshot
from .variables import Variable

__all__ = ["Copier", "Process", "Snapshot", "Variable"]
