"""The C libraries that are linked into matplotlib and Pillow."""

import shutil
import subprocess
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from ... import cache, downloads
from ...errors import UsageError, note
from .commands import run
from .toolchain import Toolchain, write

_DEBIAN_RELEASE = "trixie"


def _cmake(source: Path, tools: Toolchain, target: str, **options: object) -> Path:
    options |= {
        "CMAKE_SYSTEM_NAME": "Generic",
        "CMAKE_SYSTEM_PROCESSOR": "wasm32",
        "CMAKE_C_COMPILER": tools.target["CC"],
        "CMAKE_AR": tools.home / "bin/llvm-ar",
        "CMAKE_RANLIB": tools.home / "bin/llvm-ranlib",
        "CMAKE_TRY_COMPILE_TARGET_TYPE": "STATIC_LIBRARY",
        "CMAKE_POLICY_VERSION_MINIMUM": "3.5",
        "CMAKE_BUILD_TYPE": "Release",
        "CMAKE_INSTALL_PREFIX": tools.prefix,
        "CMAKE_INSTALL_LIBDIR": "lib",
    }
    built, settings = (
        tools.work / "build" / source.name,
        [f"-D{name}={value}" for name, value in options.items()],
    )
    run(source.name, ["cmake", "-GNinja", "-S", source, "-B", built, *settings], tools.host)
    run(source.name, ["ninja", "-C", built, target], tools.host | {"WASM_OPT": "-O2"})
    return built


def _freetype(source: Path, tools: Toolchain) -> None:
    unwanted = {f"FT_DISABLE_{one}": "ON" for one in ("ZLIB", "BZIP2", "PNG", "HARFBUZZ", "BROTLI")}
    _cmake(source, tools, "install", **unwanted)


def _jpeg(source: Path, tools: Toolchain) -> None:
    built = _cmake(source, tools, "jpeg-static", WITH_SIMD=0, ENABLE_SHARED=0, WITH_TURBOJPEG=0, BUILD=0)
    shutil.copy(built / "libjpeg.a", tools.prefix / "lib")
    for header in (built / "jconfig.h", source / "jpeglib.h", source / "jmorecfg.h", source / "jerror.h"):
        shutil.copy(header, tools.prefix / "include")


def _webp(source: Path, tools: Toolchain) -> None:
    programs = (
        "ANIM_UTILS",
        "CWEBP",
        "DWEBP",
        "GIF2WEBP",
        "IMG2WEBP",
        "VWEBP",
        "WEBPINFO",
        "WEBPMUX",
        "EXTRAS",
    )
    unwanted = [*(f"WEBP_BUILD_{one}" for one in programs), "WEBP_USE_THREAD", "WEBP_ENABLE_SIMD"]
    _cmake(source, tools, "install", **dict.fromkeys(unwanted, "OFF"))


def _qhull(source: Path, tools: Toolchain) -> None:
    code, archive = source / "src/libqhull_r", tools.prefix / "lib/libqhull_r.a"
    run(source.name, [tools.target["CC"], "-c", *sorted(code.glob("*.c"))], tools.host, code)
    run(source.name, ["llvm-ar", "rcs", archive, *sorted(code.glob("*.o"))], tools.host)
    shutil.copytree(code, tools.prefix / "include/libqhull_r")
    fields = f"Name: qhull_r\nDescription: Qhull\nVersion: 8.0.2\nLibs: {archive}\n"
    write(tools.prefix / "lib/pkgconfig/qhull_r.pc", fields)


@dataclass(frozen=True)
class Library:
    url: str
    hashes: tuple[str, ...]
    """Of the makers' archive, and then of Debian's copy if that differs."""
    licences: tuple[str, ...]
    make: Callable[[Path, Toolchain], None]


# Each under the name of its source package in Debian.
LIBRARIES = {
    "freetype": Library(
        "https://download.savannah.gnu.org/releases/freetype/freetype-2.13.3.tar.xz",
        (
            "sha256:0550350666d427c74daeb85d5ac7bb353acba5f76956395995311a9c6f063289",
            "sha256:686ec73cbf6783b245dd068a09ce807b729ac0f8a46dd70f7867923c32fdf4de",
        ),
        ("LICENSE.TXT", "docs/FTL.TXT"),
        _freetype,
    ),
    "libjpeg-turbo": Library(
        "https://github.com/libjpeg-turbo/libjpeg-turbo/archive/refs/tags/2.1.5.tar.gz",
        ("sha256:254f3642b04e309fee775123133c6464181addc150499561020312ec61c1bf7c",),
        ("LICENSE.md", "README.ijg"),
        _jpeg,
    ),
    "libwebp": Library(
        "https://storage.googleapis.com/downloads.webmproject.org/releases/webp/libwebp-1.5.0.tar.gz",
        ("sha256:7d6fab70cf844bf6769077bd5d7a74893f8ffd4dfb42861745750c63c2a5c92c",),
        ("COPYING", "PATENTS"),
        _webp,
    ),
    "qhull": Library(
        "http://www.qhull.org/download/qhull-2020-src-8.0.2.tgz",
        ("sha256:b5c2d7eb833278881b952c8a52d20179eab87766b00b865000469a45c1838b7e",),
        ("COPYING.txt",),
        _qhull,
    ),
}


def _kept(name: str) -> Path | None:
    return next(filter(Path.exists, map(downloads.cached, LIBRARIES[name].hashes)), None)


def _debian_mirrors() -> set[str]:
    if not shutil.which("apt-get"):
        return set()
    listing = ["apt-get", "indextargets", "--no-release-info", "--format", "$(REPO_URI)"]
    uris = subprocess.run(listing, capture_output=True, text=True).stdout.split()
    return {uri for uri in uris if uri.endswith("/debian/")}


def _fetch_from_debian(names: Sequence[str], mirrors: set[str], folder: Path) -> None:
    """The machine's own apt state is left alone."""
    note(f"Fetching the sources of {', '.join(names)} through apt")
    # The list needs no signature, since only archives with our own hashes are taken.
    lines = [f"deb-src [trusted=yes] {uri} {_DEBIAN_RELEASE} main\n" for uri in sorted(mirrors)]
    write(folder / "sources.list", "".join(lines))
    (folder / "lists/partial").mkdir(parents=True)
    apt = ["apt-get", f"-oDir::Etc::sourcelist={folder}/sources.list", "-oDir::Etc::sourceparts=-"]
    apt += [f"-oDir::State::lists={folder}/lists", f"-oDir::Cache={folder}"]
    run("apt", [*apt, "update"])
    # Its status is not asked for: it also fetches Debian's own patches, which move and are not used.
    done = subprocess.run(
        [*apt, "source", "--download-only", *names], cwd=folder, capture_output=True, text=True
    )
    for name in names:
        expected = LIBRARIES[name].hashes[-1]
        archives = folder.glob(f"{name}_*.orig.tar.?z")
        if not (archive := next((one for one in archives if downloads.has_hash(one, expected)), None)):
            raise UsageError(
                f"apt did not deliver the source of {name}. Save {LIBRARIES[name].url} as "
                f"{downloads.cached(LIBRARIES[name].hashes[0])}, and build again.\n{done.stderr[-1000:]}"
            )
        with cache.entry(downloads.cached(expected)) as partial:
            shutil.copyfile(archive, partial)


def unpack(names: Sequence[str], tools: Toolchain) -> dict[str, Path]:
    """The folder of each library's source."""
    missing = [name for name in names if not _kept(name)]
    # A machine that cannot reach Pyodide's distribution often reaches only its package mirrors.
    if missing and (mirrors := _debian_mirrors()):
        _fetch_from_debian(missing, mirrors, tools.work / "apt")
    archives = {
        name: _kept(name) or downloads.fetch(LIBRARIES[name].url, LIBRARIES[name].hashes[0]) for name in names
    }
    return {name: tools.unpack(archive, name) for name, archive in archives.items()}


def build(name: str, source: Path, tools: Toolchain) -> None:
    note(f"Compiling {source.name}")
    LIBRARIES[name].make(source, tools)
