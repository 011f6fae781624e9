"""Finds the wheels for a requirement and all that it depends on."""

import contextlib
from collections.abc import Iterator
from dataclasses import dataclass, replace
from importlib.metadata import Distribution as Metadata
from pathlib import Path

from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet
from packaging.utils import canonicalize_name

from ..errors import UsageError, note
from . import direct, frontends, pypi, runtime, source, tested, wheels
from .distribution import SOURCE, Distribution

# Packages ask for these, and the kernel does their work or does without.
UNNEEDED = {"jedi", "parso", "jupyter", "pip", *frontends.SERVERS}
# Where the distribution's lock is not what the package asks for: pandas 3 reads time zones from tzdata.
_DEPENDS = {"pandas": ["numpy", "python-dateutil", "tzdata"]}


@dataclass(frozen=True)
class Package:
    version: str
    wheel: Path | None
    """None until it has been compiled."""
    depends: list[Requirement]
    from_distribution: bool = False


def _is_pure(file_name: str) -> bool:
    return file_name.endswith("-none-any.whl")


def _published(wheel: Path) -> Package:
    return Package(wheels.metadata_of(wheel).version, wheel, wheels.requirements_of(wheel))


class Resolver:
    """`fixed` are the packages that the kernel starts with, and `carried` those that the site has already."""

    def __init__(
        self, fixed: dict[str, Metadata], carried: dict[str, Metadata], distribution: Distribution
    ) -> None:
        self._fixed, self._on_site, self._distribution = fixed, fixed | carried, distribution
        self.added: dict[str, Package] = {}
        self.pins: dict[str, SpecifierSet] = {}
        """The versions to take where they can be had."""
        self._followed: set[str] = set()

    def add(self, requirements: list[Requirement]) -> None:
        """Adds all that they need, or else nothing."""
        with self._all_or_nothing():
            # A version that the user names comes before any that a dependency would choose.
            for requirement in requirements:
                self._choose(requirement)
                if (chosen := self.added.get(canonicalize_name(requirement.name))) and chosen.wheel:
                    frontends.refuse_if_useless(chosen.wheel)
            for requirement in requirements:
                self._follow(requirement)
            compiled = source.wheels([name for name, package in self.added.items() if not package.wheel])
            self.added |= {name: replace(self.added[name], wheel=wheel) for name, wheel in compiled.items()}
            if any(self._needs_its_own_numpy(package) for package in self.added.values()):
                self.added["numpy"] = self._from_distribution("numpy")

    @contextlib.contextmanager
    def _all_or_nothing(self) -> Iterator[None]:
        before = dict(self.added), set(self._followed)
        try:
            yield
        except UsageError:
            self.added, self._followed = before
            raise

    def _needs_its_own_numpy(self, package: Package) -> bool:
        """The distribution's packages are compiled and tested against its NumPy, which is older than PyPI's."""
        uses_numpy = any(one.name == "numpy" for one in package.depends)
        return package.from_distribution and uses_numpy and "numpy" not in self.added

    def _version_of(self, name: str) -> str | None:
        package = self.added.get(name) or self._on_site.get(name)
        return package.version if package else None

    def _choose(self, requirement: Requirement, dependant: str | None = None) -> None:
        name = canonicalize_name(requirement.name)
        if name in UNNEEDED:
            if not dependant:
                note(f"{name} is not added: the kernel does its work, or does without.")
            return
        present, wanted, reason = self._version_of(name), requirement.specifier, ""
        if requirement.url and not (present and dependant):
            if name in self._fixed:
                raise UsageError(
                    f"{requirement}: the kernel runs on its own {name}, which is never replaced."
                )
            self.added[name] = _published(direct.wheel_for(requirement))
            return
        is_settled = dependant or name in self._fixed or name in self.added
        if not present:
            self.added[name] = self._pinned(name, wanted) or self._find(
                name, wanted, may_differ=bool(dependant)
            )
        elif not (is_settled or wanted.contains(present, prereleases=True)):
            try:
                self.added[name] = self._find(name, wanted, may_differ=False)
            except UsageError as error:
                reason = f" {error}"
        if requirement.url or not wanted.contains(self._version_of(name) or "", prereleases=True):
            asked = f"{name} @ {requirement.url}" if requirement.url else f"{name}{wanted}"
            note(
                f"{dependant or '--with'} asks for {asked}, and the site has {self._version_of(name)}.{reason}"
            )

    def _added_by_extras(self, name: str, extras: set[str]) -> list[Requirement]:
        if not extras:
            return []
        if name in self.added:
            package = wheels.metadata_of(self.added[name].wheel or source.wheels([name])[name])
        else:
            package = self._on_site[name]
        provided = set(map(canonicalize_name, package.metadata.get_all("Provides-Extra") or []))
        needs = {extra: wheels.added_by(extra, package) for extra in sorted(map(canonicalize_name, extras))}
        for extra in needs:
            if not needs[extra] and extra not in provided:
                note(f"{name} {package.version} has no extra called {extra}.")
        return [one for listed in needs.values() for one in listed]

    def _follow(self, requirement: Requirement) -> None:
        name = canonicalize_name(requirement.name)
        if name in UNNEEDED or (key := f"{name}{sorted(requirement.extras)}") in self._followed:
            return
        self._followed.add(key)
        depends = for_extras = self._added_by_extras(name, requirement.extras)
        if package := self.added.get(name):
            depends = [*package.depends, *depends, *map(Requirement, tested.BROUGHT.get(name, ()))]
        left_out = tested.LEFT_OUT.get(name, ())
        depends = [one for one in dict.fromkeys(depends) if canonicalize_name(one.name) not in left_out]
        if package:
            self.added[name] = replace(package, depends=depends)
        stock = runtime.stock().get(name)
        for other in depends:
            # The distribution runs the package without what its lock leaves out.
            is_dispensable = stock and canonicalize_name(other.name) not in map(
                canonicalize_name, stock["depends"]
            )
            # Courses ask for gymnasium[classic-control], say, which needs pygame only to draw.
            is_dispensable = is_dispensable or (name in tested.VERSIONS and other in for_extras)
            try:
                with self._all_or_nothing():
                    self._choose(other, name)
                    self._follow(other)
            except UsageError as error:
                if not is_dispensable:
                    raise UsageError(f"{name} needs {other.name}: {error}") from None
                note(f"Going on without {other.name}, which {name} asks for: {error}")

    def _pinned(self, name: str, wanted: SpecifierSet) -> Package | None:
        if name in self.pins and name not in tested.HELD:
            with contextlib.suppress(UsageError):
                return self._find(name, wanted & self.pins[name], may_differ=False)
        return None

    def _find(self, name: str, wanted: SpecifierSet, may_differ: bool) -> Package:
        if version := tested.VERSIONS.get(name):
            if wanted.contains(version) or (may_differ and name in tested.HELD):
                return _published(pypi.exactly(name, version))
            note(f"{name}{wanted} is not the version that is tested in a browser, which is {version}.")
        stock = runtime.stock().get(name)
        if stock is None:
            return _published(pypi.newest(f"{name}{wanted}"))
        if not wanted.contains(stock["version"], prereleases=True):
            try:
                return _published(pypi.newest(f"{name}{wanted}"))
            except UsageError:
                if not may_differ and not (name in source.RECIPES and source.RECIPES[name].version in wanted):
                    raise
        elif _is_pure(stock["file_name"]):
            try:
                return _published(pypi.exactly(name, stock["version"]))
            except UsageError as error:
                # A few are published only as source, and the distribution has a wheel of each.
                if isinstance(error, pypi.Unreachable) and self._distribution.place == SOURCE:
                    raise
        elif stock["package_type"] == "package":
            with contextlib.suppress(UsageError):
                wheel = pypi.newest(f"{name}{wanted & SpecifierSet('>=' + stock['version'])}")
                # A newer wheel that is pure may have moved its compiled part to another package.
                if not _is_pure(wheel.name) or wheels.metadata_of(wheel).version == stock["version"]:
                    return _published(wheel)
        return self._from_distribution(name)

    def _from_distribution(self, name: str) -> Package:
        stock, wheel = runtime.stock()[name], self._distribution.wheel(name)
        depends = [Requirement(other) for other in _DEPENDS.get(name) or stock["depends"]]
        return Package(
            stock["version"] if wheel else source.RECIPES[name].version, wheel, depends, bool(wheel)
        )
