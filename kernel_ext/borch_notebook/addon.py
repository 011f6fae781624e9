"""The JupyterLite add-on, which `jupyter lite build` and `borch-notebook build` both run."""

import shutil
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from jupyterlite_core.addons.base import BaseAddon
from traitlets import Bool, Int, List, Unicode

from . import contents, course_kernel, languages, notebooks, offline, pages
from .errors import UsageError
from .kernel_files import ASSETS, write_kernel
from .survey import survey

Tasks = Iterator[dict[str, Any]]


class BorchAddon(BaseAddon):
    __all__ = ["pre_build", "post_build"]

    extras = List(Unicode(), help="Packages, data sets and weights to put on the site.").tag(config=True)
    pyodide_dist = Unicode(help="A URL or a folder that mirrors Pyodide's distribution, or `source`.").tag(
        config=True
    )
    no_internet = Bool(help="Lets code reach nothing but the site.").tag(config=True)
    offline_limit = Int(
        offline.DEFAULT_LIMIT_MB, min=0, help="The most MB of data that browsers save unasked."
    ).tag(config=True)
    title = Unicode("borch-notebook", help="The site's name.").tag(config=True)
    storage_name = Unicode(help="Names the students' files in the browser. By default, the site's path.").tag(
        config=True
    )

    aliases = {
        "with": "BorchAddon.extras",
        "pyodide-dist": "BorchAddon.pyodide_dist",
        "offline-limit": "BorchAddon.offline_limit",
        "title": "BorchAddon.title",
        "storage-name": "BorchAddon.storage_name",
    }
    flags = {"no-internet": ({"BorchAddon": {"no_internet": True}}, no_internet.help)}

    def pre_build(self, manager: Any) -> Tasks:
        yield self.task(name="extensions", actions=[self._copy_extensions])

    def post_build(self, manager: Any) -> Tasks:
        yield self.task(name="site", actions=[self._finish_site])

    def _copy_extensions(self) -> None:
        shutil.copytree(ASSETS / "extensions", self.manager.output_dir / "extensions", dirs_exist_ok=True)

    def _finish_site(self) -> bool:
        site: Path = self.manager.output_dir
        own = [folder for folder in [self.manager.lite_dir / "files"] if folder.is_dir()]
        course, dist = [*own, *self.manager.contents], self.pyodide_dist or None
        try:
            files = contents.gather(course or [ASSETS / "notebooks"], site)
            for path in contents.notebooks_in(files).values():
                notebooks.read(path)
            if course:
                needs = course_kernel.write(files, site, self.extras, dist, self.no_internet)
            else:
                write_kernel(site, self.extras, dist, no_internet=self.no_internet)
                needs = offline.without_libraries(survey(files)[0])
            contents.write(files, site)
        except UsageError as error:
            print(f"error: {error}", file=sys.stderr)
            return False
        settings = {
            "borchWelcomePath": contents.welcome_notebook(files),
            "borchLocales": languages.write(site),
        }
        if self.storage_name:
            settings["contentsStorageName"] = self.storage_name
        pages.configure(site, self.title, settings)
        pages.add_boot_script(site, self.title)
        pages.seal(site, offline.plan(site, needs, self.offline_limit))
        return True
