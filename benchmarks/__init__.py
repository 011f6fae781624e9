"""Measurements, each run as `python -m benchmarks.NAME`. They drive browsers with the tests' harness."""

import sys
from pathlib import Path

HERE = Path(__file__).parent
BUILD = HERE.parent / "build"

# A GPU host runs these from a bare checkout, where the project is not installed.
sys.path[:0] = [str(HERE), *(str(HERE.parent / name) for name in ("tests", "kernel_ext", "lesson_kit"))]
