"""Runs op_db's samples on the meta device. Results and gradients have PyTorch's shapes and dtypes, or we raise.

python -m tests.conformance.meta [NAME_REGEX]
"""

import collections
import sys

from harness import portable

from . import command, op_call
from .ops import CALLER, all_entries, offered
from .samples import label_of, samples_of

RUNNER = (
    CALLER
    + """
from portable import loads

def on_meta(value):
    if isinstance(value, torch.Tensor):
        return value.detach().to("meta").requires_grad_(value.requires_grad)
    if isinstance(value, dict):
        return {name: "meta" if name == "device" else on_meta(item) for name, item in value.items()}
    return type(value)(map(on_meta, value)) if type(value) in (list, tuple) else value

def layouts(name, label, text):
    args, keywords = sample = on_meta(loads(text))
    state = torch.get_rng_state()
    try:
        with torch.device("meta"):
            result = made_dense(resolve(name, label)(*args, **keywords))
            found = tensors_in([result, gradients(result, sample)])
    except (RuntimeError, TypeError) as error:
        return str(error)
    has_drawn = not torch.equal(state, torch.get_rng_state())
    return [(tuple(t.shape), str(t.dtype)) for t in found], has_drawn or not all(t.is_meta for t in found)

[layouts(*sample) for sample in samples]
"""
)


def judge(sample, outcome):
    if isinstance(outcome, str):
        return "refuses" if "meta" in outcome and "internal error" not in outcome else "wrong"
    layouts, touches_values = outcome
    expected = [(tuple(t.shape), str(t.dtype)) for t in op_call.tensors_in(portable.loads(sample.answer[1]))]
    return "agrees" if layouts == expected and not touches_values else "wrong"


def report(tab, entries, backends, most=None):
    """Prints what is wrong, and counts each verdict."""
    totals = collections.Counter()
    for info in entries:
        samples = samples_of(info, "wide", most)
        outcomes = tab.run(
            RUNNER, backends[0], samples=[(one.name, one.label, one.encoded) for one in samples]
        )
        for sample, outcome in zip(samples, outcomes, strict=True):
            totals[verdict := judge(sample, outcome)] += 1
            if verdict == "wrong":
                print(f"{sample.label} {verdict}: {outcome}\n      {sample.summary}")
    return totals


if __name__ == "__main__":
    sys.exit(
        command.run(command.parser(__doc__).parse_args(), all_entries, label_of, offered, report)["wrong"] > 0
    )
