"""Runs the course's notebooks in full, and prints each one's result and time. An error or a missed target fails it.

python -m benchmarks.course [NAME_PREFIX...] [--resnet18 FOLDER] [--output-dir DIR] [--set NAME=VALUE]
"""

import argparse
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from borch_course.targets import MISSED
from borch_notebook.kernel_files import write_kernel

COURSE = Path(__file__).parents[1] / "notebooks"
RESULTS = (
    "accuracy",
    "test loss",
    "unseen text",
    "under attack:",
    "largest difference",
    "examples:",
    "with nn",
    "unseen games",
)
# What a notebook needs beyond the default site.
EXTRAS = {
    "18-fine-tune-distilbert": ["transformers", "hf:distilbert/distilbert-base-uncased"],
    "19-lora": ["peft", "hf:HuggingFaceTB/SmolLM2-135M-Instruct"],
    "20-cartpole": ["gymnasium"],
}


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("prefixes", nargs="*", default=[""])
    parser.add_argument(
        "--resnet18", default="", metavar="FOLDER", help="a copy of the weights, to save the download"
    )
    parser.add_argument(
        "--output-dir", type=Path, default=Path("build/course"), help="for the executed notebooks"
    )
    parser.add_argument("--set", action="append", default=[], metavar="NAME=VALUE", help="as for `run`")
    args = parser.parse_args()
    args.output_dir.mkdir(parents=True, exist_ok=True)
    failed = False
    chosen = sorted(path for path in COURSE.glob("*.ipynb") if path.name.startswith(tuple(args.prefixes)))
    extras = [extra for notebook in chosen for extra in EXTRAS.get(notebook.stem, [])]
    if any("resnet18" in notebook.read_text(encoding="utf-8") for notebook in chosen):
        extras.append(f"resnet18={args.resnet18}")
    with tempfile.TemporaryDirectory() as site:
        write_kernel(Path(site), extras)
        for notebook in chosen:
            options = ["--site", site, "--output", str(args.output_dir / notebook.name)]
            options += [f"--set={setting}" for setting in args.set]
            start = time.perf_counter()
            done = subprocess.run(
                [sys.executable, "-m", "borch_notebook", "run", str(notebook), *options],
                capture_output=True,
                encoding="utf-8",
            )
            lines = [line for line in done.stdout.splitlines() if any(word in line for word in RESULTS)]
            print(f"{notebook.stem}: {time.perf_counter() - start:.0f} s; {'; '.join(lines)}", flush=True)
            misses = [line for line in done.stdout.splitlines() if line.startswith(MISSED)]
            if done.returncode != 0 or misses:
                failed = True
                print(f"  FAILED: {done.stderr[-600:] if done.returncode else misses[0]}", flush=True)
    sys.exit(failed)


if __name__ == "__main__":
    main()
