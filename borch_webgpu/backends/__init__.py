"""The switches of the libraries that PyTorch computes with. None of those is here, so they change nothing."""

import contextlib
import sys
from types import ModuleType, SimpleNamespace
from typing import Any


def _no() -> bool:
    return False


def _library(name: str, **members: Any) -> Any:
    module = sys.modules[f"{__name__}.{name}"] = ModuleType(f"{__name__}.{name}")
    vars(module).update(is_available=_no, is_built=_no, **members)
    return module


def _any_flags(*args: Any, **flags: Any) -> contextlib.AbstractContextManager[None]:
    return contextlib.nullcontext()


cudnn = _library(
    "cudnn",
    enabled=True,
    benchmark=False,
    deterministic=False,
    allow_tf32=True,
    conv=SimpleNamespace(fp32_precision="tf32"),
    version=lambda: None,
    flags=_any_flags,
)
cuda = _library(
    "cuda",
    matmul=SimpleNamespace(allow_tf32=False, fp32_precision="none"),
    sdp_kernel=_any_flags,
    **{
        f"enable_{kernel}_sdp": lambda enabled: None for kernel in ("flash", "mem_efficient", "math", "cudnn")
    },
)
mkldnn = _library("mkldnn", enabled=True, flags=_any_flags)
mps, mkl, openmp = map(_library, ("mps", "mkl", "openmp"))
