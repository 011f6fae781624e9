"""Times borch-notebook beside pyborch and PyTorch on this machine, and prints the manual's table.

    python -m benchmarks.speed [PART...] [--only WORKLOAD,...] [--site DIR]

`steps` checks the losses of the steps that it times; `check` does only that, and `ours` only times us.
Each measurement has a browser of its own, so that none inherits compiled shaders or pooled memory.
"""

import argparse
import contextlib
import gc
import gzip
import importlib.util
import json
import subprocess
import sys
import tempfile
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import torch
from borch_notebook import catalogue
from borch_notebook.headless import kernel_site
from borch_notebook.kernel_files import ASSETS, write_kernel
from harness import Tab, desktop  # noqa: F401
from harness.library_kernel import LibraryKernel
from playwright.sync_api import sync_playwright

from . import BUILD, HERE, cpu, in_tab, library_workloads, loops, models, shapes, table

WORKLOADS = [*in_tab.WORKLOADS, *models.MODELS]
TRAINING = ["mlp", "cnn", "resnet18_b16", "resnet18_b128", "gpt"]
#: pyborch is given the workloads that take `torch` as a parameter.
PEER_MODES = dict.fromkeys(TRAINING, table.PEER_MODES) | {
    "matmul": ["eager", "tuned"],
    "chain": ["eager"],
    "item": ["eager"],
}
LOSS_TOLERANCE = 1e-2
#: How many losses can be compared, where not all. Changing the last bit of an untrained ResNet-50's input moves
#: PyTorch's own fourth loss by 3 %, and its third differs by 2 % between the CPU and CUDA.
COMPARABLE_LOSSES = {"resnet50": 2}
HAS_TORCHVISION = importlib.util.find_spec("torchvision") is not None
INSTALL_SOURCES = """
import pathlib, sys
pathlib.Path("/tmp/benchmarks.zip").write_bytes(archive)
sys.path.append("/tmp/benchmarks.zip")
"""
LOAD_PEER = """
const { loadPyodide } = await import("/pyodide/pyodide.mjs");
const python = await loadPyodide({ indexURL: "/pyodide/" });
const extractDir = python.runPython("import site; site.getsitepackages()[0]");
for (const name of [...(await (await fetch("/archives")).json()).slice(1), "/peer.whl"]) {
  python.unpackArchive(await (await fetch(name)).arrayBuffer(), "zip", { extractDir });
}
globalThis.borch = await import("/peer.js");
await globalThis.borch.init();
"""


def peer_wheel() -> Path:
    folder = BUILD / "peer"
    if not any(folder.glob("*.whl")):
        download = [sys.executable, "-m", "pip", "download", "--quiet", "--no-deps", "--only-binary=:all:"]
        subprocess.run(
            [*download, "--python-version=3.14", "--dest", str(folder), "pyborch==1.14.1"], check=True
        )
    return next(folder.glob("*.whl"))


class Bench:
    def __init__(self, playwright: Any, scratch: Path, only: list[str] | None, site: Path | None) -> None:
        self.site = site
        self.playwright, self.only, self.sources = playwright, only, scratch / "benchmarks.zip"
        with zipfile.ZipFile(self.sources, "w") as archive:
            for path in HERE.glob("[!_]*.py"):
                archive.write(path, path.name)
        self.disagreements: list[str] = []
        torch.backends.cuda.matmul.allow_tf32 = torch.backends.cudnn.allow_tf32 = False

    def chosen(self, names: Any) -> list[str]:
        return [name for name in names if self.only is None or name in self.only]

    @contextlib.contextmanager
    def tab(self, files: dict[str, Any] | None = None, **options: Any) -> Iterator[Any]:
        tab = Tab(self.playwright, archives=[self.sources], files=files, timeout=900, **options)
        try:
            yield tab
        finally:
            tab.close()

    def agreement(self, name: str, ours: list[float], theirs: list[float] | None = None) -> str:
        """No time may come from skipped work: from the same seed, our losses must follow PyTorch's."""
        if name in models.NEED_TORCHVISION and not HAS_TORCHVISION:
            return "not checked: torchvision is not installed"
        theirs = theirs or in_tab.first_losses(torch, name, "cuda" if torch.cuda.is_available() else "cpu")
        gap = (
            (torch.tensor(ours) / torch.tensor(theirs) - 1)[: COMPARABLE_LOSSES.get(name)].abs().max().item()
        )
        if not gap <= LOSS_TOLERANCE:
            self.disagreements.append(f"{name}: our losses {ours} do not follow PyTorch's {theirs}")
        return f"{gap:.0e}" + (f", over {COMPARABLE_LOSSES[name]} steps" if name in COMPARABLE_LOSSES else "")

    def check(self) -> None:
        for name in self.chosen(WORKLOADS):
            with self.tab() as tab:
                ours = tab.run(f"import in_tab; in_tab.first_losses(torch, {name!r})")
            print(f"{name}, the gap to PyTorch's losses: {self.agreement(name, ours)}", flush=True)

    def cuda(self, name: str) -> table.Result | None:
        if not torch.cuda.is_available() or (name in models.NEED_TORCHVISION and not HAS_TORCHVISION):
            return None
        gc.collect()
        torch.cuda.empty_cache()
        torch.cuda.reset_peak_memory_stats()
        return in_tab.eager(torch, name, "cuda") | {"peak_bytes": torch.cuda.max_memory_allocated()}

    def peer(self, name: str) -> dict[str, table.Result]:
        if name not in PEER_MODES:
            return {}
        wheel, modes = peer_wheel(), PEER_MODES[name]
        files = {"/peer.whl": wheel, "/peer.js": zipfile.ZipFile(wheel).read("borch_webgpu/_borch.js")}
        code = f"import in_tab, json; json.dumps({{mode: in_tab.peer({name!r}, mode) for mode in {modes}}})"
        with self.tab(files, backend="cpu") as tab:
            return json.loads(
                tab.javascript(f"{LOAD_PEER} return python.runPythonAsync({json.dumps(code)});")
            )

    def steps(self, with_others: bool = True) -> None:
        for index, name in enumerate(self.chosen(WORKLOADS)):
            with self.tab() as tab:
                if index == 0:
                    print(f"{tab.backend}; PyTorch {torch.__version__} with TF32 off\n\n{table.HEAD}")
                ours = tab.run(f"import in_tab; in_tab.ours(torch, {name!r})")
            if with_others:
                self.compare(name, ours)
            else:
                print(table.row(name, ours, None, {}, ""), flush=True)

    def compare(self, name: str, ours: table.Result) -> None:
        peer, cuda = self.peer(name), self.cuda(name)
        agreement = self.agreement(name, ours["values"], cuda and cuda["values"])
        print(table.row(name, ours, cuda, peer, agreement), flush=True)

    def ours(self) -> None:
        self.steps(with_others=False)

    def libraries(self) -> None:
        """These run in the real kernel, which has the libraries' adapters."""
        with kernel_site(self.site, lambda folder: write_kernel(folder, ["transformers", "peft"])) as site:
            print(table.HEAD)
            for name in self.chosen(library_workloads.WORKLOADS):
                with contextlib.closing(LibraryKernel(self.playwright, site)) as kernel:
                    source = f"{INSTALL_SOURCES}\nimport in_tab; in_tab.ours(torch, {name!r})"
                    ours = kernel.run(source, "auto", archive=self.sources.read_bytes())
                self.compare(name, ours)

    def shapes(self) -> None:
        for name in self.chosen(shapes.TRIALS):
            with self.tab() as tab:
                (size, count), *later = tab.run(f"import shapes; shapes.shaders({name!r})").items()
                tuned = tab.javascript("return borch.statistics().tuner_pipelines")
            added = ", ".join(f"{more} at {size}" for size, more in later)
            print(f"{name}: {count} shaders at {size}, then {added}; {tuned} for the tuner", flush=True)

    def loops(self) -> None:
        mnist = {f"mnist/{path.name}": path for path in (ASSETS / "data/mnist").glob("*.gz")}
        files: dict[str, Any] = {f"/data/{name}": path for name, path in mnist.items()}
        index = {
            url: {"parts": [name], "size": path.stat().st_size, "headers": {}}
            for name, path in mnist.items()
            for url in catalogue.extras()["mnist"].addresses(path.name)
        }
        files["/data/index.json"] = json.dumps(index).encode()
        (raw := BUILD / "benchmark-data/MNIST/raw").mkdir(parents=True, exist_ok=True)
        for path in mnist.values():
            (raw / path.stem).write_bytes(gzip.decompress(path.read_bytes()))
        for name in self.chosen(loops.LOOPS):
            with self.tab(files) as tab:
                tab.javascript("globalThis.borchSiteUrl = location.origin + '/'")
                ours, result = tab.run(f"import loops; loops.timed(torch, {name!r})")
                counts = tab.javascript("return borch.statistics()")
            work = f"{counts['pipelines']} shaders, {counts['dispatches']} dispatches"
            print(f"{name}: {ours:.3g} s, result {result:.4g}, {work}")
            if name == "mnist_epoch" and not HAS_TORCHVISION:
                print("  PyTorch CPU: not timed, since torchvision is not installed")
                continue
            theirs, result = loops.timed(torch, name)
            print(
                f"  PyTorch CPU: {theirs:.3g} s, result {result:.4g}  ours/this {ours / theirs:.2f}",
                flush=True,
            )

    def overhead(self) -> None:
        with self.tab() as tab:
            op, bare = tab.run("import in_tab; in_tab.overhead(torch)")
        print(f"a small op: {op:.2f} us, or {op / bare:.1f} bare calls of {bare:.2f} us")

    def cpu(self) -> None:
        cpu.compare(self.playwright)

    def profile(self) -> None:
        with self.tab() as tab:
            for name in self.chosen([*TRAINING, *models.MODELS]):
                print(
                    f"{name}, ten steps:",
                    tab.run(f"import in_tab; in_tab.profile(torch, {name!r})"),
                    sep="\n",
                )


def main() -> None:
    usual = ["steps", "libraries", "shapes", "loops", "overhead", "cpu"]
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument(
        "parts", nargs="*", metavar="PART", help=f"{', '.join(usual)} (the default); check, ours, profile"
    )
    parser.add_argument(
        "--only", type=lambda text: text.split(","), help="names of workloads, trials and loops"
    )
    parser.add_argument("--site", type=Path, help="one that has transformers and peft, to save building it")
    args = parser.parse_args()
    if unknown := set(args.parts) - {*usual, "check", "ours", "profile"}:
        parser.error(f"unknown parts: {', '.join(unknown)}")
    with sync_playwright() as playwright, tempfile.TemporaryDirectory() as scratch:
        bench = Bench(playwright, Path(scratch), args.only, args.site)
        for part in args.parts or usual:
            if part != "check" or "steps" not in args.parts:
                getattr(bench, part)()
    if bench.disagreements:
        sys.exit("\n".join(bench.disagreements))


if __name__ == "__main__":
    main()
