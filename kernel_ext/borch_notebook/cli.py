"""The `borch-notebook` command."""

import argparse
import contextlib
import sys
import tempfile
import threading
import webbrowser
from pathlib import Path

import nbformat

from . import notebooks, settings
from .build import build, is_site
from .errors import UsageError
from .run import run
from .server import serving


def _build_into(output: Path, args: argparse.Namespace) -> None:
    build(output, args.contents, args.extras, args.pyodide_dist, args.title, args.storage_name)


def _build(args: argparse.Namespace) -> int:
    _build_into(args.output_dir, args)
    print(
        f"Built {args.output_dir}. Put it on any static host, or run: borch-notebook serve --site {args.output_dir}"
    )
    return 0


def _serve(args: argparse.Namespace) -> int:
    customised = args.contents or args.extras or args.title or args.storage_name
    if args.site and (customised or not is_site(args.site)):
        raise UsageError(
            f"--site {args.site} must be a site made by `borch-notebook build`, which is served as it is."
        )
    with tempfile.TemporaryDirectory() as scratch:
        site = args.site or (Path("site") if is_site(Path("site")) and not customised else None)
        if site is None:
            print("Building the site…", flush=True)
            _build_into(site := Path(scratch), args)
        with serving({"/": site}, args.port) as origin, contextlib.suppress(KeyboardInterrupt):
            print(f"Serving at {origin}/ (Ctrl+C stops it)", flush=True)
            if not args.no_browser:
                webbrowser.open(f"{origin}/lab/index.html")
            threading.Event().wait()
    return 0


def _run(args: argparse.Namespace) -> int:
    notebook = notebooks.read(args.file)
    settings.apply(notebook, args.set)
    if args.output and (args.output.is_dir() or not args.output.parent.is_dir()):
        raise UsageError(f"--output {args.output}: that must be a file in a folder that exists.")
    try:
        return (
            0
            if run(
                notebook, args.file.resolve().parent, args.site, args.backend, args.timeout, args.allow_errors
            )
            else 1
        )
    finally:
        if args.output and any(cell.get("execution_count") for cell in notebook.cells):
            args.output.write_text(nbformat.v4.writes(notebook) + "\n", encoding="utf-8")


def _seconds(text: str) -> float:
    if not 0 < float(text) <= 2_000_000:
        raise argparse.ArgumentTypeError("must be a positive number of seconds, up to 2,000,000")
    return float(text)


def parser() -> argparse.ArgumentParser:
    site = argparse.ArgumentParser(add_help=False)
    site.add_argument(
        "--contents",
        type=Path,
        action="append",
        default=[],
        metavar="DIR",
        help="notebooks and files to publish, in place of the bundled course",
    )
    site.add_argument(
        "--with",
        dest="extras",
        action="append",
        default=[],
        metavar="NAME",
        help="add a package, `science`, or fashion-mnist, cifar10 or resnet18 (as NAME=FOLDER to use a copy)",
    )
    site.add_argument("--pyodide-dist", metavar="DIR|URL", help="a mirror of Pyodide's distribution")
    site.add_argument("--title", help="the site's name")
    site.add_argument(
        "--storage-name",
        metavar="NAME",
        help="names students' files in the browser (default: the site's path)",
    )

    top = argparse.ArgumentParser(
        prog="borch-notebook", description="PyTorch notebooks that train on the tab's GPU."
    )
    commands = top.add_subparsers(required=True)

    command = commands.add_parser("build", parents=[site], help="build a static site")
    command.add_argument("--output-dir", type=Path, default=Path("site"), metavar="DIR", help="default: site")
    command.set_defaults(act=_build)

    command = commands.add_parser("serve", parents=[site], help="serve a site on this machine")
    command.add_argument("--port", type=int, default=8000, metavar="N", help="default: 8000")
    command.add_argument("--no-browser", action="store_true", help="do not open a browser")
    command.add_argument(
        "--site", type=Path, metavar="DIR", help="default: ./site if it is one, or else a fresh build"
    )
    command.set_defaults(act=_serve)

    command = commands.add_parser("run", help="execute a notebook or a script in headless Chromium")
    command.add_argument("file", type=Path, metavar="FILE", help="a .ipynb or a .py")
    command.add_argument("--output", type=Path, metavar="OUT.ipynb", help="write the executed notebook")
    command.add_argument("--allow-errors", action="store_true", help="go on after a cell fails, and exit 0")
    command.add_argument("--backend", choices=["auto", "webgpu", "cpu"], default="auto")
    command.add_argument("--site", type=Path, metavar="DIR", help="use this site's kernel, packages and data")
    command.add_argument("--timeout", type=_seconds, metavar="S", help="for the whole run (default: none)")
    command.add_argument(
        "--set", action="append", default=[], metavar="NAME=VALUE", help="override a setting"
    )
    command.set_defaults(act=_run)
    return top


def main() -> None:
    args = parser().parse_args()
    try:
        sys.exit(args.act(args))
    except UsageError as error:
        sys.exit(f"borch-notebook: {error}")
