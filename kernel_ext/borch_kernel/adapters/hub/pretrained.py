"""transformers' `from_pretrained`, with one thread."""

from typing import Any

from .downloads import advising

_ALWAYS_SET = (
    # A pool here would read every weight before the first is put in its place.
    "HF_DEACTIVATE_ASYNC_LOAD",
    # For a model with no safetensors, a thread would ask a server to convert it.
    "DISABLE_SAFETENSORS_CONVERSION",
)


def adapt(module: Any) -> None:
    if module.__name__.endswith("hub"):
        module.cached_files = advising(module.cached_files)
    else:
        is_set = module.is_env_variable_true
        module.is_env_variable_true = lambda name: name in _ALWAYS_SET or is_set(name)
