"""Builds the assets whenever a wheel is built."""

import runpy
import sys
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class AssetsHook(BuildHookInterface):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        # In a checkout `make assets` does it, where its progress shows.
        if version != "editable":
            # Not PYTHONPATH, which pip's isolation prunes of whatever an editable install names.
            sys.path[:0] = [str(Path(self.root, folder)) for folder in ("kernel_ext", "tools")]
            runpy.run_path(str(Path(self.root, "tools/build_assets.py")), run_name="__main__")
