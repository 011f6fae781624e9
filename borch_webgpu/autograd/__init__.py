"""Automatic differentiation."""

from .._submodules import load_on_use as _load_on_use
from .anomaly_mode import detect_anomaly, set_detect_anomaly
from .function import Function
from .grad_mode import enable_grad, inference_mode, no_grad, set_grad_enabled
from .gradcheck import gradcheck, gradgradcheck
from .passes import backward, grad
from .variable import Variable

__getattr__ = _load_on_use(__name__)


def _profiler_enabled() -> bool:
    from ..profiler import _recording

    return bool(_recording)


def _disable_profiler() -> None:
    from ..profiler import _recording

    for recorder in list(_recording):
        recorder.stop()
