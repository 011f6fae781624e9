"""Fits Pyodide to a browser, without compiling it again."""

from .single_optimization import optimize_loop_once
from .stack_padding import pad_stack
from .unsigned_addresses import with_unsigned_addresses
from .wasm import Module

__all__ = ["adapted", "with_unsigned_addresses"]


def adapted(content: bytes) -> bytes:
    module = Module(content)
    # Padding moves the loop, and leaves a wrapper under its name.
    optimize_loop_once(module)
    pad_stack(module)
    return bytes(module)
