"""The profiler's older home."""

from .._absent import absent
from ..profiler import EventList, profile, record_function

__all__ = ["EventList", "profile", "record_function"]

__getattr__ = absent(__name__)
