"""Builds the assets whenever a wheel is built."""

import os
import subprocess
import sys
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class AssetsHook(BuildHookInterface):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        # In a checkout `make assets` does it, where its progress shows.
        if version != "editable":
            environment = {**os.environ, "PYTHONPATH": os.pathsep.join(["kernel_ext", *sys.path])}
            subprocess.run(
                [sys.executable, "tools/build_assets.py"], cwd=self.root, env=environment, check=True
            )
