"""The JupyterLite add-on, which `jupyter lite build` and `borch-notebook build` both run."""

import shutil
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from jupyterlite_core.addons.base import BaseAddon
from traitlets import List, Unicode

from . import contents, pages
from .errors import UsageError
from .kernel_files import ASSETS, write_kernel

Tasks = Iterator[dict[str, Any]]


class BorchAddon(BaseAddon):
    __all__ = ["pre_build", "post_build"]

    extras = List(Unicode(), help="Packages, data sets and weights to put on the site.").tag(config=True)
    pyodide_dist = Unicode(help="A folder or a URL that mirrors Pyodide's distribution.").tag(config=True)
    title = Unicode("borch-notebook", help="The site's name.").tag(config=True)
    storage_name = Unicode(help="Names the students' files in the browser. By default, the site's path.").tag(
        config=True
    )

    aliases = {
        "with": "BorchAddon.extras",
        "pyodide-dist": "BorchAddon.pyodide_dist",
        "title": "BorchAddon.title",
        "storage-name": "BorchAddon.storage_name",
    }

    def pre_build(self, manager: Any) -> Tasks:
        yield self.task(name="extensions", actions=[self._copy_extensions])

    def post_build(self, manager: Any) -> Tasks:
        yield self.task(name="site", actions=[self._finish_site])

    def _copy_extensions(self) -> None:
        shutil.copytree(ASSETS / "extensions", self.manager.output_dir / "extensions", dirs_exist_ok=True)

    def _finish_site(self) -> bool:
        site: Path = self.manager.output_dir
        own = [folder for folder in [self.manager.lite_dir / "files"] if folder.is_dir()]
        try:
            files = contents.gather([*own, *self.manager.contents] or [ASSETS / "notebooks"], site)
            write_kernel(site, self.extras, self.pyodide_dist or None)
        except UsageError as error:
            print(f"error: {error}", file=sys.stderr)
            return False
        contents.write(files, site)
        settings = {"borchWelcomePath": contents.welcome_notebook(files)}
        if self.storage_name:
            settings["contentsStorageName"] = self.storage_name
        pages.configure(site, self.title, settings)
        pages.add_boot_script(site, self.title)
        pages.seal(site)
        return True
