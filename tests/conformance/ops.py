"""Judges our ops by PyTorch's own table of samples, `op_db`.

    python -m tests.conformance.ops [NAME_REGEX] [--backend cpu|webgpu] [--missing]

A sample agrees when its values, dtypes and gradients do. One that does not must raise, or belong to an
entry that `differences/` lists with a reason; anything else is a silent difference, and fails the run.
"""

import collections
import random
import sys
import tomllib
import warnings
from pathlib import Path

import torch
from harness import assert_same, portable
from harness.compare import TOLERANCES

from . import command, op_call

HERE = Path(__file__).parent
DTYPES = (torch.float32, torch.int64, torch.bool)
# A few samples of `grid_sampler_3d` are 27 MB, and would take minutes to reach the tab.
LARGEST_SAMPLE = 4_000_000
CALLER = (HERE / "op_call.py").read_text()
DIFFERENCES = {
    label: reason
    for path in sorted((HERE / "differences").glob("*.toml"))
    for label, reason in tomllib.loads(path.read_text()).items()
}


def label_of(info):
    return f"{info.name}.{info.variant_test_name}" if info.variant_test_name else info.name


def all_entries():
    from torch.testing._internal.common_methods_invocations import op_db

    return op_db


def offered(tab, entries):
    names = [(info.name, label_of(info)) for info in entries]
    found = tab.run(CALLER + "[resolve(*pair) is not None for pair in names]", names=names)
    return [info for info, present in zip(entries, found, strict=True) if present]


def samples_of(info):
    """Each sample that real PyTorch can run, encoded, with the answer that it gives."""
    function = op_call.resolve(info.name, label_of(info))
    for dtype in DTYPES:
        if not info.supports_dtype(dtype, "cpu"):
            continue
        differentiable = info.supports_autograd and dtype in info.supported_backward_dtypes("cpu")
        for sample in info.sample_inputs("cpu", dtype, requires_grad=differentiable):
            arguments = ((sample.input, *sample.args), sample.kwargs)
            if any(t.layout != torch.strided for t in op_call.tensors_in(arguments)):
                continue
            try:
                encoded = portable.dumps(arguments)
            except (AttributeError, TypeError):
                continue  # It holds a function of PyTorch's test suite, which cannot travel.
            if len(encoded) <= LARGEST_SAMPLE:
                yield encoded, function, sample.summary()


def scaled_tolerances(expected):
    """A sum of large terms may cancel, so the absolute tolerance grows with the largest value."""
    finite = [
        t[t.isfinite()].abs() for t in op_call.tensors_in(expected) if t.is_floating_point() or t.is_complex()
    ]
    scale = max([1.0, *(float(t.detach().max()) for t in finite if t.numel())])
    return {dtype: (rtol, atol * min(scale, 1e3)) for dtype, (rtol, atol) in TOLERANCES.items()}


def compare(label, ours, theirs):
    """`agrees`, `raises`, `listed` or `silent`, and what went wrong."""
    if ours[0] == "error":
        return "raises", ours[1]
    actual, expected = portable.loads(ours[1]), portable.loads(theirs[1])
    if "empty" in label:
        actual, expected = (
            [t.zero_() for t in op_call.tensors_in(side) if not t.requires_grad]
            for side in (actual, expected)
        )
    try:
        for part in expected if isinstance(expected, dict) else range(len(expected)):
            assert_same(actual[part], expected[part], str(part), scaled_tolerances(expected[part]))
    except AssertionError as error:
        return "listed" if label in DIFFERENCES else "silent", " ".join(str(error).split())[:400]
    return "agrees", ""


def judge(tab, info, backends, most=None):
    """Yields the back end, the verdict and a description for each sample, or for `most` seeded picks."""
    label = label_of(info)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        samples = list(samples_of(info))
        if most and len(samples) > most:
            samples = random.Random(label).sample(samples, most)
        answers = [
            op_call.run_sample(function, portable.loads(encoded), portable.dumps)
            for encoded, function, _ in samples
        ]
    runnable = [
        (sample, answer) for sample, answer in zip(samples, answers, strict=True) if answer[0] == "value"
    ]
    source = (
        CALLER
        + "from portable import dumps, loads\n[run_sample(resolve(name, label), loads(s), dumps) for s in samples]"
    )
    for backend in backends:
        results = tab.run(
            source, backend, name=info.name, label=label, samples=[sample[0] for sample, _ in runnable]
        )
        for ((_, _, summary), answer), result in zip(runnable, results, strict=True):
            verdict, detail = compare(label, result, answer)
            yield backend, verdict, f"{detail}\n      {summary[:300]}"


def report(tab, entries, backends, most=None):
    """Prints what does not agree, and returns the count of each verdict."""
    totals = collections.Counter()
    for info in entries:
        counts = collections.Counter()
        for backend, verdict, description in judge(tab, info, backends, most):
            counts[verdict] += 1
            if verdict in ("raises", "silent") and counts[verdict] <= 2:
                print(f"  {label_of(info)} on {backend} {verdict}: {description}")
        if set(counts) - {"agrees"}:
            print(f"{label_of(info)}: {dict(counts)}", flush=True)
        totals += counts
    return totals


if __name__ == "__main__":
    totals = command.run(__doc__, all_entries, label_of, offered, report)
    sys.exit(totals["silent"] > 0 or totals["agrees"] < 0.99 * max(totals.total(), 1))
