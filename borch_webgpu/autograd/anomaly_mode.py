"""Stops a backward pass at the op whose gradient first holds a NaN. It reads every gradient."""

from .._core.forwarding import runtime


class set_detect_anomaly:
    """Sets the mode at once; as a context it also restores the old one."""

    def __init__(self, mode: bool, check_nan: bool = True) -> None:
        self._outer = runtime.swap_anomaly_mode(mode and check_nan)

    def __enter__(self) -> None:
        pass

    def __exit__(self, *exception: object) -> None:
        runtime.swap_anomaly_mode(self._outer)


class detect_anomaly(set_detect_anomaly):
    """The mode holds in this block."""

    def __init__(self, check_nan: bool = True) -> None:
        self._check_nan = check_nan

    def __enter__(self) -> None:
        super().__init__(True, self._check_nan)


def is_anomaly_enabled() -> bool:
    return runtime.swap_anomaly_mode(None)
