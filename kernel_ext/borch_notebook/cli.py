"""The `borch-notebook` command."""

import argparse
import contextlib
import os
import sys
import tempfile
import time
import webbrowser
from pathlib import Path

import nbformat

from . import notebooks, settings, terminal
from .build import build
from .check import check
from .errors import UsageError
from .offline import DEFAULT_LIMIT_MB
from .output_folder import is_site
from .run import run, run_script
from .server import serving


def _build_into(output: Path, args: argparse.Namespace) -> None:
    build(
        output,
        args.contents,
        args.extras,
        args.pyodide_dist,
        args.title,
        args.storage_name,
        args.no_internet,
        args.offline_limit,
    )


def _build(args: argparse.Namespace) -> int:
    _build_into(args.output_dir, args)
    serve = f"borch-notebook serve --site {terminal.quote(str(args.output_dir))}"
    print(f"Built {args.output_dir}. Put it on any static host, or run: {serve}")
    return 0


def _path(text: str) -> Path:
    """The shells of Windows leave `~` to the program."""
    return Path(os.path.expanduser(text))


def _megabytes(text: str) -> int:
    if not text.isdecimal():
        raise argparse.ArgumentTypeError(f"{text} is not a whole number of megabytes")
    return int(text)


def _serve(args: argparse.Namespace) -> int:
    customised = args.contents or args.extras or args.title or args.storage_name or args.no_internet
    if args.site and (customised or args.offline_limit is not None or not is_site(args.site)):
        raise UsageError(
            f"--site {args.site} must be a site made by `borch-notebook build`, which is served as it is."
        )
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        site = args.site or (Path("site") if is_site(Path("site")) and not customised else None)
        if site is None:
            print("Building the site…", flush=True)
            _build_into(site := Path(scratch), args)
        with serving({"/": site}, args.port) as origin, contextlib.suppress(KeyboardInterrupt):
            print(f"Serving at {origin}/ (Ctrl+C stops it)", flush=True)
            if not args.no_browser:
                webbrowser.open(f"{origin}/lab/index.html")
            # On Windows, Ctrl+C ends a sleep, but no wait for a lock or an event.
            while True:
                time.sleep(3600)
    return 0


def _run(args: argparse.Namespace) -> int:
    notebook = notebooks.read(args.file)
    settings.apply(notebook, args.set)
    if args.output and (args.output.is_dir() or not args.output.parent.is_dir()):
        raise UsageError(f"--output {args.output}: that must be a file in a folder that exists.")
    file, is_script = args.file.resolve(), args.file.suffix.lower() == ".py"
    if args.arguments and not is_script:
        raise UsageError(
            f"Only a script takes arguments, such as {args.arguments[0]}. A notebook takes --set."
        )
    try:
        if not is_script:
            return (
                0
                if run(notebook, file.parent, args.site, args.backend, args.timeout, args.allow_errors)
                else 1
            )
        status = run_script(notebook, file, args.arguments or [], args.site, args.backend, args.timeout)
        return 0 if args.allow_errors else status
    finally:
        if args.output and any(cell.get("execution_count") for cell in notebook.cells):
            args.output.write_text(nbformat.v4.writes(notebook) + "\n", encoding="utf-8")


def _check(args: argparse.Namespace) -> int:
    if args.site and (args.extras or args.no_internet):
        raise UsageError(f"--site {args.site} is used as it is. Give --with and --no-internet to its build.")
    options = args.extras, args.pyodide_dist, args.no_internet, args.backend, args.timeout
    return 0 if check(args.folder, args.site, *options) else 1


def _seconds(text: str) -> float:
    if not 0 < float(text) <= 2_000_000:
        raise argparse.ArgumentTypeError("must be a positive number of seconds, up to 2,000,000")
    return float(text)


def parser() -> argparse.ArgumentParser:
    kernel = argparse.ArgumentParser(add_help=False)
    kernel.add_argument(
        "--with",
        dest="extras",
        action="append",
        default=[],
        metavar="NAME|URL",
        help="add a package, `science`, a data set, weights, a model as hf:ORG/NAME, or a copy of an address "
        "(NAME=FOLDER and URL=FILE take it from this machine)",
    )
    kernel.add_argument(
        "--pyodide-dist",
        metavar="URL|DIR|source",
        help="where compiled packages come from: a mirror of Pyodide's distribution, or their sources",
    )
    kernel.add_argument(
        "--no-internet", action="store_true", help="let code reach nothing but the site, as for an exam"
    )

    headless = argparse.ArgumentParser(add_help=False)
    headless.add_argument("--backend", choices=["auto", "webgpu", "cpu"], default="auto")
    headless.add_argument(
        "--site", type=_path, metavar="DIR", help="use this site's kernel, packages and data"
    )

    site = argparse.ArgumentParser(add_help=False, parents=[kernel])
    site.add_argument(
        "--contents",
        type=_path,
        action="append",
        default=[],
        metavar="DIR",
        help="notebooks and files to publish, in place of the bundled course, with the packages and data they name",
    )
    site.add_argument("--title", help="the site's name")
    site.add_argument(
        "--offline-limit",
        type=_megabytes,
        metavar="MB",
        help=f"the most data that a browser saves for offline use unasked (default: {DEFAULT_LIMIT_MB})",
    )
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
    command.add_argument(
        "--output-dir", type=_path, default=Path("site"), metavar="DIR", help="default: site"
    )
    command.set_defaults(act=_build)

    command = commands.add_parser("serve", parents=[site], help="serve a site on this machine")
    command.add_argument("--port", type=int, default=8000, metavar="N", help="default: 8000")
    command.add_argument("--no-browser", action="store_true", help="do not open a browser")
    command.add_argument(
        "--site", type=_path, metavar="DIR", help="default: ./site if it is one, or else a fresh build"
    )
    command.set_defaults(act=_serve)

    command = commands.add_parser(
        "run",
        usage="%(prog)s [options] FILE [-- ARG ...]",
        parents=[headless],
        help="execute a notebook or a script in headless Chromium",
    )
    command.add_argument("file", type=_path, metavar="FILE", help="a .ipynb or a .py")
    # With `*`, argparse would take none at once, and refuse those that follow an option.
    arguments = command.add_argument("arguments", nargs="+", metavar="ARG", help="a script's own, if any")
    arguments.required = False
    command.add_argument("--output", type=_path, metavar="OUT.ipynb", help="write the executed notebook")
    command.add_argument("--allow-errors", action="store_true", help="go on after a cell fails, and exit 0")
    command.add_argument("--timeout", type=_seconds, metavar="S", help="for the whole run (default: none)")
    command.add_argument(
        "--set", action="append", default=[], metavar="NAME=VALUE", help="override a setting"
    )
    command.set_defaults(act=_run)

    command = commands.add_parser("check", parents=[kernel, headless], help="run every notebook of a course")
    command.add_argument(
        "folder", type=_path, metavar="DIR", help="the course, as `build --contents` takes it"
    )
    command.add_argument(
        "--timeout", type=_seconds, default=600, metavar="S", help="for each notebook (default: 600)"
    )
    command.set_defaults(act=_check)
    return top


def main() -> None:
    terminal.use_utf8()
    args = parser().parse_args()
    try:
        sys.exit(args.act(args))
    except (UsageError, PermissionError) as error:
        sys.exit(f"borch-notebook: {error}")
