"""Judges our layers by PyTorch's own table of samples, `module_db`.

    python -m tests.conformance.modules [NAME_REGEX] [--backend cpu|webgpu] [--missing]

A sample agrees when its outputs, the gradients of its inputs and parameters, the module's state afterwards
and its `repr` do, in training and in evaluation. The verdicts are those of `ops.py`.
"""

import collections
import random
import sys
import warnings

import torch
from harness import portable
from torch.utils._pytree import tree_map_only

from . import command, module_call, op_call
from .agreement import compare
from .ops import CALLER, HERE

# PyTorch's float32 gradients for these are further from its own float64 ones than the tolerance allows.
JUDGED_IN_FLOAT64 = {"CTCLoss"}

SOURCE = (
    # PyTorch pickles `F.gelu`, which some samples hold, under this module's name.
    "import sys; sys.modules.setdefault('torch._C._nn', F)\n"
    + CALLER
    + (HERE / "module_call.py").read_text()
    + "from portable import dumps, loads\n[run_module(name, loads(s), gradients, dumps) for s in samples]"
)


def name_of(info):
    return info.module_cls.__name__


def all_entries():
    from torch.testing._internal.common_modules import module_db

    return [info for info in module_db if getattr(torch.nn, name_of(info), None) is info.module_cls]


def offered(tab, entries):
    names = tab.run("dir(nn)")
    return [info for info in entries if name_of(info) in names]


def samples_of(info):
    """Each sample, encoded, with a description."""
    for training in (True, False):
        torch.manual_seed(0)
        options = {"device": "cpu", "dtype": torch.float32, "requires_grad": True, "training": training}
        for sample in info.module_inputs_func(info, **options):
            if sample.forward_input is None:
                continue
            constructor, call = (
                (part.args, part.kwargs) for part in (sample.constructor_input, sample.forward_input)
            )
            shapes = [tuple(t.shape) for t in op_call.tensors_in(call)]
            summary = f"{'train' if training else 'eval'} {sample.desc} {constructor} on {shapes}"
            yield portable.dumps((constructor, call, training)), " ".join(summary.split())[:300]


def converted(value, dtype):
    return tree_map_only(torch.Tensor, lambda t: t.to(dtype) if t.is_floating_point() else t, value)


def answer_to(name, sample):
    if name not in JUDGED_IN_FLOAT64:
        return module_call.run_module(name, sample, op_call.gradients, portable.dumps)
    return module_call.run_module(
        name,
        converted(sample, torch.float64),
        op_call.gradients,
        lambda answer: portable.dumps(converted(answer, torch.float32)),
    )


def judge(tab, info, backends, most=None):
    """Yields the back end, the verdict and a description for each sample, or for `most` seeded picks."""
    name = name_of(info)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        samples = list(samples_of(info))
        if most and len(samples) > most:
            samples = random.Random(name).sample(samples, most)
        answers = [answer_to(name, portable.loads(encoded)) for encoded, _ in samples]
    runnable = [
        (*sample, answer) for sample, answer in zip(samples, answers, strict=True) if answer[0] == "value"
    ]
    assert runnable, f"PyTorch itself runs no sample of {name}: {answers[:1]}"
    for backend in backends:
        results = tab.run(SOURCE, backend, name=name, samples=[encoded for encoded, _, _ in runnable])
        for (_, summary, answer), result in zip(runnable, results, strict=True):
            verdict, detail = compare(result, answer)
            yield backend, verdict, f"{detail}\n      {summary}"


def report(tab, entries, backends, most=None):
    """Prints the first samples of each module that do not agree, and returns the count of each verdict."""
    totals = collections.Counter()
    for info in entries:
        verdicts = list(judge(tab, info, backends, most))
        totals.update(verdict for _, verdict, _ in verdicts)
        faults = [one for one in verdicts if one[1] != "agrees"]
        for backend, verdict, description in faults[:2]:
            print(
                f"{name_of(info)} ({len(faults)} of {len(verdicts)}) on {backend} {verdict}: {description}",
                flush=True,
            )
    return totals


if __name__ == "__main__":
    totals = command.run(command.parser(__doc__).parse_args(), all_entries, name_of, offered, report)
    sys.exit(totals["agrees"] != totals.total())
