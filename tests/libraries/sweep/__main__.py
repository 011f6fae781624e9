"""Verdicts are kept in build/sweep, so a run that was stopped goes on from where it was."""

import argparse
import collections
import contextlib
import importlib
import itertools
import json
import os
import sys

import harness.desktop  # noqa: F401
import torch
from borch_notebook.headless import KernelStopped, kernel_site
from borch_notebook.kernel_files import write_kernel
from harness.library_kernel import LIBRARIES, LibraryKernel
from harness.tab import ROOT
from playwright.sync_api import sync_playwright

from .judging import AGREES, DIFFERS, RAISES, UNBUILT, VERDICTS, judge

FOLDER = ROOT / "build/sweep"
ENOUGH = 0.9
# Imported modules stay in a kernel, so it is replaced now and then.
MODELS_A_KERNEL = 200


def _arguments():
    parser = argparse.ArgumentParser("make sweep ARGS=", description=__doc__)
    parser.add_argument("library", choices=["transformers", "timm"])
    parser.add_argument("names", nargs="*", help="only these, whatever their last verdicts")
    parser.add_argument(
        "--again", choices=["all", "rest"], help="also those with a verdict: all, or all but `agrees`"
    )
    parser.add_argument("--backend", choices=["cpu", "webgpu"], default="cpu")
    return parser.parse_intermixed_args()


def _sweep(library, names, backend, keep):
    waiting = iter(names)
    with (
        kernel_site(None, lambda site: write_kernel(site, LIBRARIES)) as site,
        sync_playwright() as playwright,
    ):
        for first in waiting:
            with contextlib.closing(LibraryKernel(playwright, site)) as kernel:
                for name in itertools.chain([first], itertools.islice(waiting, MODELS_A_KERNEL)):
                    try:
                        keep(name, *judge(library.trials(name), kernel, backend))
                    except KernelStopped as error:
                        keep(name, RAISES, str(error)[:200])
                        break


def _report(verdicts):
    """Returns whether enough agree, and none differs."""
    counts = collections.Counter(verdict for verdict, _ in verdicts.values())
    for name, (verdict, detail) in sorted(verdicts.items(), key=lambda item: VERDICTS.index(item[1][0])):
        print(f"{name}: {verdict}: {detail}")
    built = len(verdicts) - counts[UNBUILT]
    print(", ".join(f"{verdict}: {counts[verdict]}" for verdict in VERDICTS))
    print(f"{counts[AGREES]} agree, of {len(verdicts)} architectures and of {built} that the desktop built")
    return counts[AGREES] >= ENOUGH * built and not counts[DIFFERS]


def main():
    options = _arguments()
    # Some default configurations would fetch those of their backbones.
    os.environ["HF_HUB_OFFLINE"] = "1"
    library = importlib.import_module(f".{options.library}_models", __package__)
    names = options.names or library.names()
    if unknown := set(names) - set(library.names()):
        sys.exit(f"{options.library} has no architecture called {', '.join(sorted(unknown))}")
    FOLDER.mkdir(parents=True, exist_ok=True)
    log = FOLDER / f"{options.library}-{options.backend}.jsonl"
    log.touch()
    verdicts = {name: rest for name, *rest in map(json.loads, log.read_text().splitlines())}

    def keep(name, *verdict):
        verdicts[name] = verdict
        print(name, *verdict, sep=": ", file=sys.stderr)
        with log.open("a") as file:
            print(json.dumps([name, *verdict]), file=file)

    done = {name for name, (verdict, _) in verdicts.items() if verdict == AGREES or not options.again}
    if options.names or options.again == "all":
        done = set()
    torch.set_num_threads(1)
    _sweep(library, [name for name in names if name not in done], options.backend, keep)
    sys.exit(not _report({name: verdicts[name] for name in names}))


main()
