"""What the course's notebooks need besides PyTorch. It works in desktop Jupyter too, but for the pad."""

from .downloads import Download, write_csv
from .exercises import check
from .pad import Pad
from .texts import moby_dick

__all__ = ["Download", "Pad", "check", "moby_dick", "write_csv"]
