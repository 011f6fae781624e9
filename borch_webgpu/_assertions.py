"""The assertions that libraries write so that a compiler can keep them."""

from collections.abc import Callable
from typing import Any

__all__ = ["_assert", "_assert_async", "_check", "_check_tensor_all", "_check_tensor_all_with", "_check_with"]

Message = Callable[[], object] | None


def _assert(condition: Any, message: str) -> None:
    if not condition:
        raise AssertionError(message)


def _assert_async(tensor: Any, assert_msg: str = "") -> None:
    if not tensor:
        raise RuntimeError(assert_msg or "Expected Tensor with single nonzero value, but got zero")


def _check_with(error_type: type[Exception], cond: bool, message: Message) -> None:
    if not isinstance(cond, bool):
        raise TypeError(f"cond must be a bool, but got {type(cond)}")
    if not cond:
        raise error_type("Expected cond to be True, but got False." if message is None else str(message()))


def _check(cond: bool, message: Message = None) -> None:
    _check_with(RuntimeError, cond, message)


def _check_tensor_all_with(error_type: type[Exception], cond: Any, message: Message = None) -> None:
    _check_with(error_type, cond.all().item(), message)


def _check_tensor_all(cond: Any, message: Message = None) -> None:
    _check_tensor_all_with(RuntimeError, cond, message)
