"""The profiler's older home."""

from ..profiler import profile, record_function

__all__ = ["profile", "record_function"]
