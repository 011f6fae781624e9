"""The Python packages that can be compiled, and how."""

import os
import shutil
import zipfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from ... import cache, downloads
from ...errors import UsageError, note
from .commands import run
from .libraries import LIBRARIES
from .toolchain import Toolchain, write


def _patch(file: Path, old: str, new: str) -> None:
    text = file.read_text(encoding="utf-8")
    if old not in text:
        raise ValueError(f"{file.name} has no {old!r}")
    write(file, text.replace(old, new))


def _wheel(source: Path, tools: Toolchain, *settings: str, **variables: str) -> None:
    options = ["--wheel", "--no-isolation", "--skip-dependency-check", *(f"-C{one}" for one in settings)]
    run(source.name, [tools.python, "-m", "build", *options, source], tools.target | variables)


def _meson_wheel(source: Path, tools: Toolchain, *options: str, **variables: str) -> None:
    options = (f"--cross-file={tools.work}/cross.ini", "--wrap-mode=nodownload", "-Db_lto=false", *options)
    # With a cross file, these name the compilers for this machine.
    _wheel(source, tools, *(f"setup-args={one}" for one in options), CC="clang", CXX="clang++", **variables)


def _pillow(source: Path, tools: Toolchain) -> None:
    settings = [
        "platform-guessing=disable",
        *(f"{one}=enable" for one in ("zlib", "jpeg", "freetype", "webp")),
    ]
    settings += [
        f"{one}=disable" for one in ("tiff", "raqm", "lcms", "jpeg2000", "imagequant", "xcb", "avif")
    ]
    flags = {
        "CFLAGS": f"-DNDEBUG -I{tools.prefix}/include -I{tools.prefix}/include/freetype2",
        "LDFLAGS": f"-L{tools.prefix}/lib -lsharpyuv",
    }
    _wheel(source, tools, *settings, **flags, WASM_OPT="-O2", MAX_CONCURRENCY=str(os.cpu_count()))


def _matplotlib(source: Path, tools: Toolchain) -> None:
    # Pyodide has no threads, and this timer's only work is a notice that the font list is slow to make.
    _patch(source / "lib/matplotlib/font_manager.py", "timer.start()", "pass")
    # Recent pybind11 lets an int match `double`, so each glyph drawn would warn of a float parameter.
    _patch(source / "src/ft2font_wrapper.cpp", "std::variant<double, T>", "std::variant<T, double>")
    _patch(source / "src/_backend_agg_wrapper.cpp", "std::variant<double, int>", "std::variant<int, double>")
    _meson_wheel(source, tools, "-Dsystem-freetype=true", "-Dsystem-qhull=true", "-Dmacosx=false")


def _pandas(source: Path, tools: Toolchain) -> None:
    # pandas imports CPython's pure-Python ZoneInfo, which Pyodide's standard library leaves out.
    copy = source / "pandas/compat/_zoneinfo.py"
    shutil.copy(tools.library / "zoneinfo/_zoneinfo.py", copy)
    _patch(copy, "from . import", "from zoneinfo import")
    importer = source / "pandas/_libs/tslibs/timezones.pyx"
    _patch(importer, "from zoneinfo._zoneinfo import", "from pandas.compat._zoneinfo import")
    _meson_wheel(source, tools, WASM_OPT="-O1")


def _pyyaml(source: Path, tools: Toolchain) -> None:
    _wheel(source, tools, PYYAML_FORCE_LIBYAML="0")


@dataclass(frozen=True)
class Recipe:
    version: str
    sha256: str
    """Of its source archive on PyPI."""
    make: Callable[[Path, Toolchain], None] = _wheel
    libraries: tuple[str, ...] = ()


RECIPES = {
    "matplotlib": Recipe(
        "3.10.8",
        "2299372c19d56bcd35cf05a2738308758d32b9eaed2371898d8f5bd33f084aa3",
        _matplotlib,
        ("freetype", "qhull"),
    ),
    "pillow": Recipe(
        "12.2.0",
        "a830b1a40919539d07806aa58e1b114df53ddd43213d9c8b75847eee6c0182b5",
        _pillow,
        ("freetype", "libjpeg-turbo", "libwebp"),
    ),
    "kiwisolver": Recipe("1.5.0", "d4193f3d9dc3f6f79aaed0e5637f45d98850ebf01f7ca20e69457f3e8946b66a"),
    "pandas": Recipe("3.1.2", "66c6613dbc2b5e47c1e716d8b74e78849e19ec8ef61b60d4752e725bf61e758b", _pandas),
    "regex": Recipe("2026.3.32", "f1574566457161678297a116fa5d1556c5a4159d64c5ff7c760e7c564bf66f16"),
    "pyyaml": Recipe("6.0.3", "d76623373421df22fb4cf8817020cbb7ef15c725b9d5e45f17e189bfc384190f", _pyyaml),
    "markupsafe": Recipe("3.0.3", "722695808f4b6457b320fdc131280796bdceb04ab50fe1795cd540799ebe1698"),
}


def _source_of(name: str, tools: Toolchain) -> Path:
    recipe = RECIPES[name]
    expected = f"sha256:{recipe.sha256}"
    if not downloads.cached(expected).exists():
        # `pip download` would run the package's build system, and matplotlib's downloads FreeType.
        unearth = [str(tools.python), "-m", "unearth", "--no-binary", f"--download={tools.work}"]
        run(f"fetching {name}", [*unearth, f"{name}=={recipe.version}"], tools.host)
        archive = tools.work / f"{name}-{recipe.version}.tar.gz"
        if not downloads.has_hash(archive, expected):
            raise UsageError(f"{archive.name} is not the file that was expected: its hash is not {expected}.")
        with cache.entry(downloads.cached(expected)) as partial:
            shutil.copyfile(archive, partial)
    return tools.unpack(downloads.cached(expected), name)


def build(name: str, tools: Toolchain, library_sources: dict[str, Path]) -> Path:
    """The wheel, with the licences of the libraries in it."""
    recipe, source = RECIPES[name], _source_of(name, tools)
    note(f"Compiling {source.name}")
    recipe.make(source, tools)
    [wheel] = source.glob("dist/*.whl")
    with zipfile.ZipFile(wheel, "a") as archive:
        for library in recipe.libraries:
            for licence in LIBRARIES[library].licences:
                member = zipfile.ZipInfo(f"{name}-{recipe.version}.dist-info/licenses/{library}/{licence}")
                archive.writestr(member, (library_sources[library] / licence).read_bytes())
    return wheel
