"""Reads a course, so that its site carries the packages and data that it uses.

Only names in the builder's own tables are added, so a typo never installs a stranger's package. For the
rest the teacher is shown a flag.
"""

import os
import posixpath
import sys
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from . import catalogue, hub_models, mentions, notebooks, packages
from .contents import Contents, notebooks_in
from .errors import UsageError

# The kernel's Python may be newer than this one.
STANDARD_LIBRARY = {*sys.stdlib_module_names, "annotationlib", "compression", "__main__"}
# It exists only on Colab, whatever package provides `google`.
COLAB = "google.colab"


@dataclass
class Needs:
    """Each is a value for `--with`, counted by the files that name it."""

    known: Counter[str] = field(default_factory=Counter)
    unknown: Counter[str] = field(default_factory=Counter)
    addresses: Counter[str] = field(default_factory=Counter)
    models: Counter[str] = field(default_factory=Counter)
    requirements: set[Requirement] = field(default_factory=set)
    """As `pip` lines have them, with their versions and extras."""


def _read(path: Path) -> mentions.Mentions:
    try:
        return mentions.read(cell.source for cell in notebooks.code_cells(notebooks.read(path)).values())
    except UsageError:
        # Whoever publishes or runs a broken notebook reports it.
        return mentions.Mentions()


def _beside(name: str, relative: str) -> str:
    return posixpath.normpath(posixpath.join(posixpath.dirname(name), relative))


def _nearness(folder: str, name: str) -> int:
    """How many folders the two share. One may be absolute, as a file that a notebook writes to /content is."""
    return len(os.path.commonprefix([folder.split("/"), name.split("/")]))


def _files_of(module: str, root: str) -> Iterator[str]:
    """The files that run when `module` is imported from the folder `root`."""
    for part in module.split("."):
        yield posixpath.join(root, "__init__.py")
        root = posixpath.join(root, part)
        yield f"{root}.py"
    yield f"{root}/__init__.py"


class _Course:
    def __init__(self, contents: Contents) -> None:
        self._contents = contents
        self.lessons = list(notebooks_in(contents))
        self.scripts = [name for name, path in contents.items() if name.endswith(".py") and path.is_file()]
        self.reached: set[str] = set()
        self._mentions = {name: _read(contents[name]) for name in (*self.lessons, *self.scripts)}
        self._made = {
            _beside(name, file): text
            for name, found in self._mentions.items()
            for file, text in found.made.items()
        }
        self._saved = {
            _beside(name, folder) for name, found in self._mentions.items() for folder in found.saved_models
        }
        self._code = {*self.scripts, *(file for file in self._made if file.endswith(".py"))}
        # For each name, the folders that it could be imported from.
        self._roots: dict[str, set[str]] = defaultdict(set)
        for script in self._code:
            path = PurePosixPath(script.removesuffix(".py"))
            for module in (path, *path.parents):
                self._roots[module.name].add(posixpath.dirname(module))

    def _holds(self, root: str, module: str) -> bool:
        """A chapter's folder that is called `transformers` does not hold `transformers.AutoModel`."""
        top, inner, *_ = *module.split("."), ""
        folder = posixpath.join(root, top)
        is_module = not self._code.isdisjoint([f"{folder}.py", f"{folder}/__init__.py"])
        return is_module or folder in self._roots[inner]

    def _hides_package(self, top: str, root: str, entry: str) -> bool:
        """A plain folder called `regex` does not, nor does a `regex.py` in another chapter."""
        folder = posixpath.join(root, top)
        on_path = root == posixpath.dirname(entry) or self._mentions[entry].extends_path
        return on_path and (folder not in self._contents or f"{folder}/__init__.py" in self._contents)

    def _root_of(self, module: str, entry: str) -> str | None:
        """The nearest folder from which `entry` can get a module of the course's own, if it is one."""
        top = module.partition(".")[0]
        roots = sorted(root for root in self._roots[top] if self._holds(root, module))
        if packages.provider_of(top):
            roots = [root for root in roots if self._hides_package(top, root, entry)]
        return max(roots, key=lambda root: _nearness(root, entry), default=None)

    def _read_imports(self, name: str, entry: str, needs: Needs) -> Iterator[str]:
        """Notes the packages that the file `name` imports, and yields the course's own files that it does."""
        found = self._mentions[name]
        optional = {module.partition(".")[0] for module in found.optional_modules}
        for module in found.modules | found.optional_modules:
            top, inner = module.partition(".")[0], module.lstrip(".")
            if not top:
                yield from _files_of(inner, "/".join(name.split("/")[: len(inner) - len(module)]))
            elif top in STANDARD_LIBRARY or packages.is_built_in(top) or module.startswith(COLAB):
                continue
            elif (root := self._root_of(module, entry)) is not None:
                yield from _files_of(module, root)
            elif package := packages.provider_of(top):
                needs.known[package] += 1
            elif top not in optional:
                needs.unknown[canonicalize_name(top)] += 1

    def _requirements(self, found: mentions.Mentions, name: str, seen: set[str]) -> Iterator[Requirement]:
        """Those that the file `name` has, and those of the requirements files that it names."""
        yield from found.packages
        for file in {_beside(name, one) for one in found.requirement_files} - seen:
            seen.add(file)
            path = self._contents.get(file)
            shipped = path.read_text("utf-8-sig", "replace") if path and path.is_file() else ""
            yield from self._requirements(
                mentions.read_requirements(self._made.get(file) or shipped), file, seen
            )

    def _read_names(self, name: str, needs: Needs) -> None:
        found = self._mentions[name]
        for requirement in filter(packages.applies, self._requirements(found, name, set())):
            needs.requirements.add(requirement)
            if not packages.is_built_in(package := canonicalize_name(requirement.name)):
                (needs.known if packages.is_known(package) else needs.unknown)[package] += 1
        needs.known.update(filter(None, map(catalogue.data_set_named, found.data_sets)))
        needs.known.update(filter(None, (catalogue.weights_named(*one) for one in found.weights)))
        imported = {module.partition(".")[0] for module in found.modules | found.optional_modules}
        needs.known.update(imported & {"tiktoken"})
        needs.addresses.update(found.addresses)
        needs.models.update(
            hub_models.PREFIX + model for model in found.models if self._is_on_hub(model, name)
        )

    def _is_on_hub(self, model: str, name: str) -> bool:
        """A folder's path looks the same, if the course has that folder or writes it."""
        is_saved = _beside(name, model.partition("/checkpoint-")[0]) in self._saved
        is_own = is_saved or _beside(name, model.partition("/")[0]) in self._contents
        return bool(hub_models.NAME.fullmatch(model)) and not is_own

    def needs_of(self, starts: Iterable[str]) -> Needs:
        """What these files need, with all of the course's files that they import or run."""
        needs, seen = Needs(), set()
        # Each file goes with the notebook or script that is running, whose folder is on Python's path.
        waiting = [(start, start) for start in starts]
        while waiting:
            name, entry = step = waiting.pop()
            if step in seen or name not in self._mentions:
                continue
            seen.add(step)
            self.reached.add(name)
            waiting += [(file, entry) for file in self._read_imports(name, entry, needs)]
            waiting += [(script := _beside(entry, file), script) for file in self._mentions[name].scripts]
            self._read_names(name, needs)
        return needs


def survey(contents: Contents) -> tuple[Needs, Needs]:
    """What the lessons need, and what the scripts need that no lesson imports or runs.

    A real course has many of the latter, such as tests and a web app, and they should not cost a long compile.
    With no notebook, the scripts are the lessons.
    """
    course = _Course(contents)
    needed = course.needs_of(course.lessons or course.scripts)
    return needed, course.needs_of(set(course.scripts) - course.reached)
