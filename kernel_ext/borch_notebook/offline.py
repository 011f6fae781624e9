"""Decides which of a site's data a browser saves unasked, and lists what the lessons need from elsewhere."""

from collections import Counter
from dataclasses import replace
from pathlib import Path
from typing import TypedDict
from urllib.parse import unquote, urlsplit

from packaging.utils import canonicalize_name

from . import catalogue, copies, datasets, hub_models, packages
from .errors import note
from .packages import names, runtime, tested
from .survey import Needs

# Room for CIFAR-10 and ResNet-18 together, beside what every site has.
DEFAULT_LIMIT_MB = 250
# Labels, credits and the like are saved with the application.
SMALL_BYTES = 100_000
# By folder. They come first whatever the survey saw: a plot's Korean may come from any file.
ON_EVERY_SITE = {"mnist": "MNIST", "fonts": "the Korean font", "text": "Moby-Dick"}


class Data(TypedDict):
    name: str
    paths: list[str]
    unasked: bool


class Plan(TypedDict):
    """`service-worker.ts` reads this."""

    data: list[Data]
    absent: list[str]


def _name_of(extra: str) -> str:
    """What a student would call a value of `--with`."""
    if known := catalogue.extras().get(extra):
        return known.title.partition(",")[0]
    if hub_models.is_model(extra):
        return extra.removeprefix(hub_models.PREFIX)
    return ON_EVERY_SITE.get(extra) or unquote(urlsplit(extra).path.rpartition("/")[2]) or extra


def _data_on(site: Path) -> dict[str, set[str]]:
    """The site's files for each data set, model and copied address."""
    found: dict[str, set[str]] = {}
    for address, entry in copies.read_index(site / "data").items():
        folder = entry["parts"][0].partition("/")[0]
        if entry["size"] > SMALL_BYTES:
            paths = found.setdefault(address if folder == "copies" else hub_models.extra_in(folder), set())
            paths.update(f"data/{part}" for part in entry["parts"])
    return found


def _absent(site: Path, needs: Needs) -> list[str]:
    index = copies.read_index(site / "data")
    lock = runtime.read_lock(site / "borch/pyodide/pyodide-lock.json")["packages"]
    imports = [canonicalize_name(name) for entry in lock.values() for name in entry["imports"]]
    # The internet would not bring the last two either.
    settled = {
        *lock,
        *imports,
        *names.in_archives(site / "borch"),
        *packages.UNNEEDED,
        *packages.DESKTOP_ONLY,
    }

    def is_here(name: str) -> bool:
        if not datasets.is_data(name):
            return name in settled
        extra = catalogue.extras()[name]
        return any(extra.addresses(file)[0] in index for file in extra.files if file not in extra.elsewhere)

    lacking = [name for name in sorted({*needs.known, *needs.unknown}) if not is_here(name)]
    lacking += [address for address in sorted(needs.addresses) if address not in index]
    lacking += [model for model in sorted(needs.models) if hub_models.index_key(model) not in index]
    return list(dict.fromkeys(map(_name_of, lacking)))


def without_libraries(needs: Needs) -> Needs:
    """For the bundled lessons. Those that need a library name its flag, so the internet is not what they lack."""
    known = Counter({name: count for name, count in needs.known.items() if name not in tested.VERSIONS})
    return replace(needs, known=known, models=Counter())


def plan(site: Path, needs: Needs, limit_mb: int) -> Plan:
    """Takes what the lessons name before the rest, and the smallest first, each whole or not at all."""
    on_site = _data_on(site)
    sizes = {extra: sum((site / path).stat().st_size for path in paths) for extra, paths in on_site.items()}
    named = {*needs.known, *needs.addresses, *needs.models}
    room, data, over = limit_mb * 1_000_000, list[Data](), []
    for extra in sorted(
        on_site, key=lambda one: (one not in ON_EVERY_SITE, one not in named, sizes[one], one)
    ):
        if fits := sizes[extra] <= room:
            room -= sizes[extra]
        else:
            over.append(f"{_name_of(extra)} ({sizes[extra] / 1e6:.1f} MB)")
        data.append({"name": _name_of(extra), "paths": sorted(on_site[extra]), "unasked": fits})
    if over:
        note(f"Over --offline-limit {limit_mb}, so saved for offline use only once used: {', '.join(over)}")
    return {"data": data, "absent": _absent(site, needs)}
