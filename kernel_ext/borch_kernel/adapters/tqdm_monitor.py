"""tqdm would start a thread to watch its bars, and does well without it."""

from types import ModuleType


def adapt(module: ModuleType) -> None:
    module.tqdm.monitor_interval = 0
