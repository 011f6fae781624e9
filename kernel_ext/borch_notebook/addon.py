"""The JupyterLite add-on, which `jupyter lite build` and `borch-notebook build` both run."""

import shutil
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from jupyterlite_core.addons.base import BaseAddon
from traitlets import Bool, Int, List, Unicode

from . import contents, course_kernel, languages, licences, notebooks, offline, pages, translations
from .errors import UsageError
from .kernel_files import ASSETS, write_kernel
from .packages import frontends
from .survey import survey

Tasks = Iterator[dict[str, Any]]


def _reporting(step: Callable[[Any], None]) -> Callable[[Any], bool]:
    """Makes a step fail with a sentence, where JupyterLite would print a traceback."""

    def task(addon: Any) -> bool:
        try:
            step(addon)
        except UsageError as error:
            print(f"error: {error}", file=sys.stderr)
            return False
        return True

    return task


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
        # Packages may bring extensions, which have to be there before JupyterLite lists them.
        yield self.task(name="kernel", actions=[self._write_kernel_and_extensions])

    def post_build(self, manager: Any) -> Tasks:
        yield self.task(name="site", actions=[self._finish_site])

    @_reporting
    def _write_kernel_and_extensions(self) -> None:
        site: Path = self.manager.output_dir
        own = [folder for folder in [self.manager.lite_dir / "files"] if folder.is_dir()]
        course, dist = [*own, *self.manager.contents], self.pyodide_dist or None
        files = contents.gather(course or [ASSETS / "notebooks"], site)
        for path in contents.notebooks_in(files).values():
            notebooks.read(path)
        self._files = translations.applied(files, self.manager.cache_dir / "translations")
        if course:
            self._needs, self._wheels = course_kernel.write(files, site, self.extras, dist, self.no_internet)
        else:
            self._wheels = write_kernel(site, self.extras, dist, no_internet=self.no_internet).for_interface
            self._needs = offline.without_libraries(survey(files)[0])
        shutil.copytree(ASSETS / "extensions", site / "extensions", dirs_exist_ok=True)
        for wheel in self._wheels:
            frontends.unpack_extensions(wheel, site / "extensions")

    @_reporting
    def _finish_site(self) -> None:
        site: Path = self.manager.output_dir
        files = self._files
        contents.write(files, site)
        welcome = contents.welcome_notebook(files)
        settings = {
            "borchWelcomePath": welcome,
            "borchWelcomeTranslations": translations.versions_of(welcome, files),
            "borchLocales": languages.write(site, self._wheels),
        }
        if self.storage_name:
            settings["contentsStorageName"] = self.storage_name
        pages.configure(site, self.title, settings)
        pages.add_boot_script(site, self.title)
        licences.write_page(site, self._wheels)
        pages.seal(site, offline.plan(site, self._needs, self.offline_limit))
