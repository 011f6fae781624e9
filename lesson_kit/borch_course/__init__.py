"""What the course's notebooks need besides PyTorch. It works in desktop Jupyter too, but for the pad."""

from .downloads import Download, write_csv
from .exercises import check
from .language import use_language
from .pad import Pad
from .targets import check_target
from .texts import moby_dick

__all__ = ["Download", "Pad", "check", "check_target", "moby_dick", "use_language", "write_csv"]
