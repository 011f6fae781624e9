import sys
from pathlib import Path

# These also run as commands, where pytest has not set the path.
ROOT = Path(__file__).parents[2]
sys.path[:0] = [str(ROOT / "tests"), str(ROOT / "kernel_ext")]
