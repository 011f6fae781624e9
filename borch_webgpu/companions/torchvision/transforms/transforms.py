"""Many tutorials write `from torchvision.transforms import transforms`."""

from . import *  # noqa: F403
