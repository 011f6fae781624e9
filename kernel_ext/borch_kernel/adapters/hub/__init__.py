"""huggingface_hub in a tab. Its cache is its own, in a folder that the kernel keeps in the browser."""

from types import ModuleType


def adapt(constants: ModuleType) -> None:
    # The store has no links. And telemetry would call the Hub even for a model that the site has.
    vars(constants).update(
        HF_HUB_DISABLE_SYMLINKS=True, HF_HUB_DISABLE_TELEMETRY=True, HF_HUB_DISABLE_XET=True
    )
