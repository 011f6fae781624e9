"""Graph export, which needs PyTorch's compiler."""

from ._absent import absent

__getattr__ = absent(
    __name__,
    "it needs PyTorch's compiler. Save the state_dict, and do this step in desktop PyTorch.",
)
