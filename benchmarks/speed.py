"""Times borch-notebook beside pyborch and PyTorch on this machine, and prints the ratios.

    python -m benchmarks.speed [PART...] [--only WORKLOAD,...]

Each measurement has a browser of its own, so that none inherits compiled shaders or pooled memory.
"""

import argparse
import contextlib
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
from borch_notebook.kernel_files import ASSETS
from harness import Tab
from playwright.sync_api import sync_playwright

from . import BUILD, HERE, in_tab, loops

TRAINING = ["mlp", "cnn", "resnet18_b16", "resnet18_b128", "gpt"]
PEER_MODES = {"matmul": ["eager", "tuned"], "chain": ["eager"], "item": ["eager"]}
MATMUL_GFLOP = 137.44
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
    def __init__(self, playwright: Any, scratch: Path, only: list[str] | None) -> None:
        self.playwright, self.only, self.sources = playwright, only, scratch / "benchmarks.zip"
        with zipfile.ZipFile(self.sources, "w") as archive:
            for name in ("workloads.py", "loops.py", "in_tab.py"):
                archive.write(HERE / name, name)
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

    def check(self) -> None:
        """No time may come from skipped work: from the same seed, our losses must follow PyTorch's."""
        with self.tab() as tab:
            print(f"{tab.backend}; PyTorch {torch.__version__}, {torch.get_num_threads()} threads")
            for name in self.chosen(TRAINING):
                ours = tab.run(f"import in_tab; in_tab.first_losses(torch, {name!r})")
                theirs = in_tab.first_losses(torch, name)
                gap = (torch.tensor(ours) / torch.tensor(theirs) - 1).abs().max().item()
                if not gap <= 1e-2:
                    sys.exit(f"{name}: our losses {ours} do not follow PyTorch's {theirs}")
                print(f"{name}: four losses within {gap:.0e} of PyTorch's")

    def peer(self, name: str) -> dict[str, dict[str, float]]:
        wheel, modes = peer_wheel(), PEER_MODES.get(name, ["eager", "compiled", "tuned"])
        files = {"/peer.whl": wheel, "/peer.js": zipfile.ZipFile(wheel).read("borch_webgpu/_borch.js")}
        code = f"import in_tab, json; json.dumps({{mode: in_tab.peer({name!r}, mode) for mode in {modes}}})"
        with self.tab(files, backend="cpu") as tab:
            return json.loads(
                tab.javascript(f"{LOAD_PEER} return python.runPythonAsync({json.dumps(code)});")
            )

    def steps(self, with_others: bool = True) -> None:
        for name in self.chosen(in_tab.WORKLOADS):
            with self.tab() as tab:
                ours = tab.run(f"import in_tab; in_tab.eager(torch, {name!r})")
                counts = tab.javascript("return borch.statistics()")
            others = (
                {f"pyborch {mode}": result for mode, result in self.peer(name).items()} if with_others else {}
            )
            peak = f"peak {counts['peak_gpu_bytes'] / 1e6:.0f} MB"
            if torch.cuda.is_available() and with_others:
                torch.cuda.empty_cache()
                torch.cuda.reset_peak_memory_stats()
                others["PyTorch CUDA"] = in_tab.eager(torch, name, "cuda")
                used, reserved = torch.cuda.max_memory_allocated(), torch.cuda.max_memory_reserved()
                peak += f" (PyTorch: {used / 1e6:.0f} allocated, {reserved / 1e6:.0f} reserved)"
            print(f"{name}: {counts['pipelines']} shaders, {peak}")
            for who, result in {"borch-notebook": ours, **others}.items():
                rate = f"  {MATMUL_GFLOP / result['ms']:.1f} TFLOP/s" if name == "matmul" else ""
                times = f"{result['ms']:9.4g} ms  ours/this {ours['ms'] / result['ms']:5.2f}"
                print(f"  {who:17}{times}  first step {result['first_step_ms']:.0f} ms{rate}", flush=True)

    def ours(self) -> None:
        self.steps(with_others=False)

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
            if name == "mnist_epoch" and not importlib.util.find_spec("torchvision"):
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
        with self.tab(backend="cpu") as tab:
            ours, numpy = tab.run(
                "import in_tab; in_tab.eager(torch, 'mlp')['ms'], in_tab.numpy_mlp()['ms']", "cpu"
            )
        print(
            f"mlp on the CPU back end: {ours:.3g} ms; Pyodide's NumPy: {numpy:.3g} ms  ours/this {ours / numpy:.2f}"
        )

    def profile(self) -> None:
        with self.tab() as tab:
            for name in self.chosen(TRAINING):
                print(
                    f"{name}, ten steps:",
                    tab.run(f"import in_tab; in_tab.profile(torch, {name!r})"),
                    sep="\n",
                )


def main() -> None:
    usual = ["check", "steps", "loops", "overhead", "cpu"]
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument(
        "parts", nargs="*", metavar="PART", help=f"{', '.join(usual)} (the default); ours, profile"
    )
    parser.add_argument("--only", type=lambda text: text.split(","), help="names of workloads and loops")
    args = parser.parse_args()
    if unknown := set(args.parts) - {*usual, "ours", "profile"}:
        parser.error(f"unknown parts: {', '.join(unknown)}")
    with sync_playwright() as playwright, tempfile.TemporaryDirectory() as scratch:
        bench = Bench(playwright, Path(scratch), args.only)
        for part in args.parts or usual:
            getattr(bench, part)()


if __name__ == "__main__":
    main()
