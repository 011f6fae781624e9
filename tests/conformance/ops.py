"""Judges our ops by PyTorch's own table of samples, `op_db`.

    python -m tests.conformance.ops [NAME_REGEX] [--backend cpu|webgpu] [--suite wide|half|errors] [--missing]
                                    [--repeats 3] [--without fusion] [--without replay]

The suites are the float32, int64 and bool samples, the float16 and bfloat16 ones, and the inputs that
PyTorch refuses. Each sample gets a verdict, and any but the first three fails the run:

    agrees    the values, dtypes and gradients are PyTorch's, or we raise its type of exception
    as exact  half-precision values differ, and ours are no further from the float64 answer
    listed    it differs just as an excuse in `differences/` allows
    silent    it differs in another way
    raises    we raise where PyTorch answers, or raise another type
    accepts   we answer where PyTorch raises

It also fails for an excuse that a run of all samples on both back ends never needs.
"""

import collections
import functools
import itertools
import sys
from pathlib import Path

from harness import portable

from . import agreement, command
from .differences import DIFFERENCES
from .samples import SUITES, first_sample, label_of, samples_of

HERE = Path(__file__).parent
CALLER = (HERE / "op_call.py").read_text()
RUNNER = (
    CALLER
    + "from portable import dumps, loads\n"
    + "[run_last_of(repeats, mode, resolve(name, label), lambda: loads(text), dumps)\n"
    + " for name, label, text in samples]"
)
BATCH_BYTES = 1_000_000
FAULTS = ("silent", "raises", "accepts")
UNSET_VALUES = {"empty", "empty_like", "empty_permuted", "empty_strided", "new_empty", "new_empty_strided"}


def all_entries():
    from torch.testing._internal.common_methods_invocations import op_db

    return op_db


def outcomes(tab, samples, backend, repeats=1):
    """What we make of each sample. They go in batches, since a message's time grows faster than its size."""
    sent = itertools.accumulate(len(one.encoded) + len(one.answer[1]) for one in samples)
    for _, batch in itertools.groupby(samples, lambda _: next(sent) // BATCH_BYTES):
        encoded = [(one.name, one.label, one.encoded) for one in batch]
        yield from tab.run(RUNNER, backend, samples=encoded, repeats=repeats, mode=backend)


def offered(tab, entries):
    """The entries whose first sample we answer. A name that only raises, or is never compared, is none."""
    firsts = [sample for sample in map(first_sample, entries) if sample]
    answered = {
        sample.label
        for sample, outcome in zip(firsts, outcomes(tab, firsts, "cpu"), strict=True)
        if outcome[0] == "value"
    }
    return [info for info in entries if label_of(info) in answered]


def _judge_refusal(refusal, outcome):
    _, message, (kind, *_) = refusal
    if outcome[0] == "value":
        return "accepts", message
    if kind.removeprefix("_") in outcome[2]:
        return "agrees", ""
    return "raises", f"{outcome[1]}\n      and not {message}"


def judge(sample, outcome):
    """The verdict on our outcome, and what differs."""
    if sample.answer[0] == "error":
        return _judge_refusal(sample.answer, outcome)
    if outcome[0] == "error":
        return "raises", outcome[1]
    actual, expected = portable.loads(outcome[1]), portable.loads(sample.answer[1])
    if sample.label in UNSET_VALUES:
        actual, expected = agreement.without_values(actual), agreement.without_values(expected)
    found = agreement.difference(actual, expected)
    if not found:
        return "agrees", ""
    if sample.label in DIFFERENCES and DIFFERENCES[sample.label].explains(sample, actual, expected):
        return "listed", found
    exact = sample.answer_in_float64()
    return "as exact" if exact and agreement.is_no_less_exact(actual, expected, exact) else "silent", found


def report(tab, entries, backends, most=None, suites=("wide",), used=None, repeats=1):
    """Prints the faults, adds the entries that needed their excuse to the set `used`, and counts each verdict."""
    totals = collections.Counter()
    for info in entries:
        counts = collections.Counter()
        samples = [sample for suite in suites for sample in samples_of(info, suite, most)]
        for backend in backends if samples else ():
            for sample, outcome in zip(samples, outcomes(tab, samples, backend, repeats), strict=True):
                verdict, detail = judge(sample, outcome)
                counts[verdict] += 1
                if verdict == "listed" and used is not None:
                    used.add(sample.label)
                if verdict in FAULTS and counts[verdict] <= 2:
                    print(f"  {sample.label} on {backend} {verdict}: {detail}\n      {sample.summary}")
        if set(counts) - {"agrees"}:
            print(f"{label_of(info)}: {dict(counts)}", flush=True)
        totals += counts
    return totals


def faults_in(totals):
    return {
        verdict: count for verdict, count in totals.items() if verdict not in ("agrees", "as exact", "listed")
    }


def unused_excuses(entries, used):
    return sorted({label_of(info) for info in entries} & DIFFERENCES.keys() - used)


def main():
    parser = command.parser(__doc__)
    parser.add_argument("--suite", choices=SUITES)
    parser.add_argument("--repeats", type=int, default=1, help="runs of each sample. The third is a replay")
    args, used = parser.parse_args(), set()
    reporter = functools.partial(
        report, suites=[args.suite] if args.suite else SUITES, used=used, repeats=args.repeats
    )
    totals = command.run(args, all_entries, label_of, offered, reporter)
    is_whole = not (args.most or args.backend or args.suite)
    unused = unused_excuses(command.chosen(args, all_entries, label_of), used) if is_whole else []
    for label in unused:
        print(f"No sample needs the excuse for {label}")
    return bool(faults_in(totals) or unused)


if __name__ == "__main__":
    sys.exit(main())
