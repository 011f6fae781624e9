"""Training across processes, of which a tab has one."""

from ._absent import absent

__getattr__ = absent(
    __name__,
    "a browser tab is one process with one GPU. Train the model directly.",
)


def is_available() -> bool:
    return False


is_initialized = is_nccl_available = is_gloo_available = is_mpi_available = is_torchelastic_launched = (
    is_available
)
