"""Mixed precision, as on a CPU. It gives PyTorch's dtypes and roundings; here it saves memory and no time."""

import functools
from collections.abc import Callable
from typing import Any, Self

from .._core.calls import warn
from .._core.forwarding import runtime
from .._core.types import DTYPES, device
from .._core.types import dtype as DType
from .._trees import tensors_of, with_tensors

_LOWER = (DTYPES["bfloat16"], DTYPES["float16"])


def _active_dtype() -> DType | None:
    name = runtime.autocast_dtype()
    return None if name is None else DTYPES[name]


class autocast:
    """In this block, products run in `dtype` and losses in float32. For a device that is absent it does nothing."""

    def __init__(
        self,
        device_type: str,
        dtype: DType | None = None,
        enabled: bool = True,
        cache_enabled: bool | None = None,
    ) -> None:
        if not isinstance(device_type, str):
            raise ValueError(f"Expected `device_type` of type `str`, got: `{type(device_type)}`")
        self.device = device(device_type).type
        self.fast_dtype = dtype or get_autocast_dtype(self.device)
        if enabled and self.device == "cuda":
            warn("CUDA is not available or torch_xla is imported. Disabling autocast.")
        elif enabled and self.fast_dtype not in _LOWER:
            warn("In CPU autocast, but the target dtype is not supported. Disabling autocast.")
        self._enabled = enabled and self.fast_dtype in _LOWER
        self._outer: list[DType | None] = []

    def __enter__(self) -> Self:
        if self.device == "cpu":
            self._outer.append(_active_dtype())
            runtime.set_autocast_dtype(self.fast_dtype if self._enabled else None)
        return self

    def __exit__(self, *exception: object) -> None:
        if self.device == "cpu":
            runtime.set_autocast_dtype(self._outer.pop())

    def __call__(self, func: Callable[..., Any]) -> Callable[..., Any]:
        @functools.wraps(func)
        def casting(*args: Any, **keywords: Any) -> Any:
            with self:
                return func(*args, **keywords)

        return casting


def is_autocast_enabled(device_type: str = "cuda") -> bool:
    return device_type == "cpu" and _active_dtype() is not None


def is_autocast_available(device_type: str) -> bool:
    return device(device_type).type != "meta"


def get_autocast_dtype(device_type: str) -> DType:
    return (_active_dtype() or _LOWER[0]) if device_type == "cpu" else _LOWER[1]


is_autocast_cpu_enabled = functools.partial(is_autocast_enabled, "cpu")
get_autocast_cpu_dtype = functools.partial(get_autocast_dtype, "cpu")
get_autocast_gpu_dtype = functools.partial(get_autocast_dtype, "cuda")


def custom_fwd(
    fwd: Callable[..., Any] | None = None, *, device_type: str, cast_inputs: DType | None = None
) -> Any:
    """For the `forward` of a `Function`. With `cast_inputs` it gets its floats in that dtype, and runs as it is."""
    if fwd is None:
        return functools.partial(custom_fwd, device_type=device_type, cast_inputs=cast_inputs)

    def cast(tensor: Any) -> Any:
        is_eligible = tensor.is_floating_point() and tensor.dtype is not DTYPES["float64"]
        return tensor.to(cast_inputs) if is_eligible else tensor

    @functools.wraps(fwd)
    def forward(ctx: Any, *args: Any, **keywords: Any) -> Any:
        is_on = is_autocast_enabled(device_type)
        ctx._autocast = autocast(device_type, enabled=is_on and cast_inputs is None)
        if is_on and cast_inputs is not None:
            args, keywords = with_tensors((args, keywords), map(cast, tensors_of((args, keywords))))
        with ctx._autocast:
            return fwd(ctx, *args, **keywords)

    return forward


def custom_bwd(bwd: Callable[..., Any] | None = None, *, device_type: str) -> Any:
    """For the `backward` that goes with a `custom_fwd`: it runs in the precision that `forward` did."""
    if bwd is None:
        return functools.partial(custom_bwd, device_type=device_type)

    @functools.wraps(bwd)
    def backward(ctx: Any, *args: Any, **keywords: Any) -> Any:
        with ctx._autocast:
            return bwd(ctx, *args, **keywords)

    return backward
