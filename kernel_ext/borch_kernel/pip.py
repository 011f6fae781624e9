"""The `pip` command, over micropip. What it installs lasts until the kernel restarts."""

import argparse
import contextlib
import importlib.metadata
import re
import shlex
import sys
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import NoReturn

import micropip
from packaging.requirements import InvalidRequirement, Requirement
from torch._fetch import run

from . import packages
from .adapters import micropip_install

# In a tab these have nothing to change.
_IDLE_FLAGS = """--user --system --no-cache-dir --no-cache --disable-pip-version-check --no-warn-script-location
--no-warn-conflicts --prefer-binary --break-system-packages --no-input --no-color --no-build-isolation -y --yes"""
_IDLE_OPTIONS = "--progress-bar --root-user-action --trusted-host --only-binary --upgrade-strategy"


class _Refusal(Exception):
    pass


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise _Refusal(f"{message}. In a browser tab, pip has only some of its commands and options.")


def _parser() -> _Parser:
    parser = _Parser("pip", add_help=False, allow_abbrev=False)
    parser.add_argument("words", nargs="*", action="extend")
    parser.add_argument("-q", "--quiet", action="count", default=0)
    parser.add_argument("-v", "--verbose", action="count")
    parser.add_argument("-V", "--version", action="store_true")
    parser.add_argument("-U", "--upgrade", action="store_true")
    parser.add_argument("--no-deps", "--no-dependencies", action="store_true")
    parser.add_argument("--pre", action="store_true")
    parser.add_argument("-i", "--index-url")
    for names in (
        ["--extra-index-url"],
        ["-f", "--find-links"],
        ["-r", "--requirement"],
        ["-c", "--constraint"],
        ["-e", "--editable"],
    ):
        parser.add_argument(*names, action="append", default=[])
    parser.add_argument(*_IDLE_FLAGS.split(), action="store_true")
    parser.add_argument(*_IDLE_OPTIONS.split())
    parser.set_defaults(status=0)
    return parser


@contextlib.contextmanager
def _standing_alone(options: argparse.Namespace) -> Iterator[None]:
    """What is refused in here fails the command, but keeps nothing else from being installed."""
    try:
        yield
    except _Refusal as error:
        print(f"ERROR: {error}", file=sys.stderr)
        options.status = 1


def _cannot_build(text: str) -> _Refusal:
    return _Refusal(f"{text}: a browser tab cannot build a package. Install it by its name, or from a wheel.")


def _read_options(line: str, folder: Path, options: argparse.Namespace) -> list[str]:
    """A line of options in a requirements file. Returns the requirements of the files that it names."""
    try:
        inner = _parser().parse_args(shlex.split(line))
    except ValueError as error:
        raise _Refusal(f"{line}: {error}") from None
    options.constraint += [folder / name for name in inner.constraint]
    options.index_url = inner.index_url or options.index_url
    options.extra_index_url += inner.extra_index_url
    options.find_links += inner.find_links
    options.editable += inner.editable
    options.pre |= inner.pre
    return [one for name in inner.requirement for one in _read_list(folder / name, options)]


def _read_list(path: Path, options: argparse.Namespace) -> list[str]:
    """A file's requirements. The indexes that it names go into `options`."""
    try:
        text = path.read_text(encoding="utf-8-sig")
    except (OSError, UnicodeError) as error:
        raise _Refusal(f"Could not open requirements file {path} as UTF-8: {error}") from None
    text, hashes = re.subn(r"--hash[= ]\S+", "", re.sub(r"(?m)(^|\s)#.*|\\\n", " ", text))
    if hashes:
        print(f"WARNING: The hashes in {path} are not checked in a browser tab.")
    found = []
    for line in text.splitlines():
        if line.lstrip().startswith("-"):
            with _standing_alone(options):
                found += _read_options(line, path.parent, options)
        elif line.strip():
            found.append(line.strip())
    return found


def _parse(text: str) -> Requirement | str:
    """A requirement, or the address of a wheel."""
    if text.endswith(".whl") and "@" not in text:
        return text if "://" in text else f"emfs:{Path(text).resolve()}"
    if "git+" in text or "/" in text.partition("@")[0] or text.startswith("."):
        raise _cannot_build(text)
    try:
        return Requirement(text)
    except InvalidRequirement as error:
        raise _Refusal(f"Invalid requirement: {text!r}: {error}") from None


def _versions() -> dict[str, str]:
    found = reversed(list(importlib.metadata.distributions()))
    return dict(sorted({packages.normalise(one.name): one.version for one in found}.items()))


def _is_sites(name: str) -> bool:
    return name in packages.on_site() or micropip_install.is_fixed(name)


def _added_by_extra(name: str, extra: str) -> list[str]:
    fields, added = importlib.metadata.metadata(name), []
    for other in micropip_install.needed(name, list(map(Requirement, fields.get_all("Requires-Dist", [])))):
        if (
            other.marker
            and other.marker.evaluate({"extra": extra})
            and not other.marker.evaluate({"extra": ""})
        ):
            other.marker = None
            added.append(str(other))
    if not added and extra not in map(packages.normalise, fields.get_all("Provides-Extra", [])):
        print(f"WARNING: {name} {fields['Version']} does not provide the extra '{extra}'.")
    return added


def _install_one(wanted: Requirement | str, constraints: list[str], options: argparse.Namespace) -> None:
    indexes = [options.index_url or micropip.package_index.PYPI_URL, *options.extra_index_url]

    def install(text: str) -> None:
        micropip_install.unanswered.clear()
        settings = {"deps": not options.no_deps, "pre": options.pre, "constraints": constraints}
        run(
            micropip.install(
                text, index_urls=[url.rstrip("/") for url in indexes], reinstall=True, **settings
            )
        )

    micropip_install.extras_asked.clear()
    name = "" if isinstance(wanted, str) else packages.normalise(wanted.name)
    if options.upgrade and name in _versions() and not _is_sites(name):
        newer = Requirement(str(wanted))
        newer.specifier &= f">{_versions()[name]}"
        # That is micropip's error when there is none.
        with contextlib.suppress(ValueError):
            install(str(newer))
    install(str(wanted))
    # micropip passes over the extras of a package that it has already.
    followed: set[tuple[str, str]] = set()
    while not options.no_deps and (waiting := micropip_install.extras_asked - followed):
        followed.add(asked := min(waiting))
        for other in _added_by_extra(*asked):
            install(other)


def _why_not(wanted: Requirement | str, error: Exception, options: argparse.Namespace) -> str:
    flag = f"Whoever builds the site can add it: borch-notebook build --with {shlex.quote(str(wanted))}"
    if micropip_install.unanswered:
        return f"{micropip_install.unanswered[0].problem} {flag}"
    if isinstance(error, ImportError):
        return f"{error} {flag}"
    hint = (
        " A browser tab cannot search --find-links: name the wheel's address." if options.find_links else ""
    )
    if missing := re.match(r"Can't fetch metadata for '(.*?)'", str(error)):
        return f"No matching distribution found for {missing[1]}.{hint}"
    if missing := re.match(r"Can't find a pure Python 3 wheel for '(.*?)'", str(error)):
        return f"{missing[1]} has no wheel that runs in a browser.{hint}"
    return str(error)


def _install(texts: list[str], options: argparse.Namespace) -> int:
    """One at a time, so that `torchaudio`, which no browser has, does not keep the rest of its line out."""
    if not (texts or options.requirement or options.editable):
        raise _Refusal("You must give at least one requirement to install")
    wanted = []
    for text in [*texts, *options.editable]:
        with _standing_alone(options):
            if text in options.editable:
                raise _cannot_build(text)
            wanted.append(_parse(text))
    wanted = [one for one in wanted if isinstance(one, str) or not one.marker or one.marker.evaluate()]
    constraints = [
        f"{one.name}{one.specifier}" for one in wanted if isinstance(one, Requirement) and one.specifier
    ]
    constraints += [one for path in list(options.constraint) for one in _read_list(Path(path), options)]
    at_first = _versions()
    for one in wanted:
        before = _versions()
        try:
            _install_one(one, constraints, options)
        except (ValueError, KeyError, OSError, ImportError, RuntimeError, zipfile.BadZipFile) as error:
            print(f"ERROR: Could not install {one}: {_why_not(one, error, options)}", file=sys.stderr)
            options.status = 1
        else:
            if _versions() == before and not options.quiet:
                print(f"Requirement already satisfied: {one}")
    changed = {name: version for name, version in _versions().items() if at_first.get(name) != version}
    if changed and not options.quiet:
        print("Successfully installed", *(f"{name}-{version}" for name, version in changed.items()))
    providers = importlib.metadata.packages_distributions()
    imported = {
        packages.normalise(name) for module in sys.modules.keys() & providers for name in providers[module]
    }
    for name in sorted(changed.keys() & at_first.keys() & imported):
        print(
            f"WARNING: {name} {at_first[name]} is in use. Restart the kernel, and install it before its import."
        )
    return options.status


def _uninstall(names: list[str], options: argparse.Namespace) -> int:
    for name in map(packages.normalise, names):
        if name not in _versions() or _is_sites(name):
            reason = "it is part of this site" if _is_sites(name) else "it is not installed"
            print(f"WARNING: Skipping {name} as {reason}.")
        else:
            micropip.uninstall(name)
            print(f"Successfully uninstalled {name}")
    return 0


def _show(names: list[str], options: argparse.Namespace) -> int:
    missing = [name for name in names if packages.normalise(name) not in _versions()]
    for name in [name for name in names if name not in missing]:
        fields = importlib.metadata.metadata(name)
        print(*(f"{key}: {fields[key]}" for key in ("Name", "Version", "Summary") if key in fields), sep="\n")
    if missing:
        print(f"WARNING: Package(s) not found: {', '.join(missing)}", file=sys.stderr)
    return int(len(missing) == len(names))


def _list(names: list[str], options: argparse.Namespace) -> int:
    rows = [("Package", "Version"), ("-" * 24, "-" * 12), *_versions().items()]
    print(*(f"{name:24} {version}" for name, version in rows), sep="\n")
    return 0


def _freeze(names: list[str], options: argparse.Namespace) -> int:
    print(*(f"{name}=={version}" for name, version in _versions().items()), sep="\n")
    return 0


_COMMANDS = {"install": _install, "uninstall": _uninstall, "show": _show, "list": _list, "freeze": _freeze}


def main(arguments: list[str]) -> int:
    try:
        options = _parser().parse_intermixed_args(arguments)
        if options.version:
            print(
                f"pip over micropip {micropip.__version__} (python {sys.version_info[0]}.{sys.version_info[1]})"
            )
            return 0
        command, *names = options.words or [""]
        if command not in _COMMANDS:
            raise _Refusal(f"In a browser tab, pip has the commands {', '.join(_COMMANDS)}.")
        names += [one for path in options.requirement for one in _read_list(Path(path), options)]
        return _COMMANDS[command](names, options)
    except _Refusal as error:
        print(f"ERROR: {error}", file=sys.stderr)
        return 1
