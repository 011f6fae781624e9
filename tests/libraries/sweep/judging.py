"""One architecture's verdict."""

from pathlib import Path

import numpy as np
from harness import portable, reference

VERDICTS = AGREES, RAISES, DIFFERS, UNBUILT = "agrees", "raises", "differs", "not built on the desktop"
TOLERANCE = 1e-3
"""Of a tensor's largest element, and of its norm."""
NOISE_FLOOR = 1e-3
"""A gradient that is zero in theory is rounding noise, so none is measured on a finer scale than this of the largest."""
JITTER = 3e-6
"""About what rounding adds up to in a model's outputs."""

_MEASURING = (Path(__file__).parent / "measuring.py").read_text()


def source_of(trial, **options):
    return f"{_MEASURING}\ntorch.manual_seed(0)\n{trial.source}\nmeasure(model, inputs, **{options})"


def _error_in(outcome):
    kinds, message, trace = outcome["error"]
    place = [line.strip() for line in trace.splitlines() if line.startswith("  File")][-1:]
    return f"{kinds[0]}: {' '.join(message.split())[:200]} ({''.join(place).rpartition('/')[2]})"


def on_desktop(trials):
    """The first trial that gives finite numbers, with those; or else None, with the last reason."""
    reason = "no tiny form of it builds, or its inputs are not known"
    for trial in trials:
        outcome = reference(source_of(trial), **trial.variables)
        if "error" in outcome:
            reason = _error_in(outcome)
        elif (found := portable.loads(outcome["value"])) and np.isfinite(
            [one[3] for one in found.values()]
        ).all():
            return trial, found
        else:
            reason = "it gives no tensor, or NaN"
    return None, reason


def _gap(ours, theirs, floor):
    (*kind, values, norm), (*their_kind, expected, their_norm) = ours, theirs
    values, expected = np.array(values), np.array(expected)
    # What masks an element is the lowest float or an infinity, and would set the scale.
    is_mask = np.abs(expected) > 1e30
    if kind != their_kind or not np.array_equal(np.abs(values) > 1e30, is_mask):
        return np.inf
    values, expected = values[~is_mask], expected[~is_mask]
    count = max(np.prod(kind[0]), 1)
    scale = max(np.abs(expected).max(initial=0), max(their_norm, floor) / count**0.5, 1e-20)
    gaps = (
        np.abs(values - expected).max(initial=0) / scale,
        abs(norm - their_norm) / max(their_norm, floor, 1e-20),
    )
    return np.nan_to_num(np.max(gaps), nan=np.inf)


def compared(ours, theirs):
    if odd := sorted(ours.keys() ^ theirs.keys()):
        return DIFFERS, f"only one side has the {odd[0]}"
    gradients = [name for name in theirs if name.startswith("gradient")]
    floor = NOISE_FLOOR * max((theirs[name][3] for name in gradients), default=0)
    gaps = {name: _gap(ours[name], theirs[name], floor if name in gradients else 0) for name in theirs}
    if wrong := [name for name, gap in gaps.items() if gap > TOLERANCE]:
        return DIFFERS, f"{len(wrong)} of {len(gaps)} tensors, first the {wrong[0]} by {gaps[wrong[0]]:.1e}"
    return (
        AGREES,
        f"{len(gaps) - len(gradients)} outputs and {len(gradients)} gradients within {max(gaps.values()):.0e}",
    )


def _verdict(outcome, theirs):
    return (
        (RAISES, _error_in(outcome))
        if "error" in outcome
        else compared(portable.loads(outcome["value"]), theirs)
    )


def _is_unsteady(trial, theirs):
    """Whether the desktop differs from itself after a jitter, as when an input of a ReLU lies next to zero."""
    shaken = (reference(source_of(trial, jitter=jitter), **trial.variables) for jitter in (JITTER, -JITTER))
    return any(_verdict(outcome, theirs)[0] == DIFFERS for outcome in shaken)


def judge(trials, kernel, backend):
    """The verdict, and a line about it."""
    trial, theirs = on_desktop(trials)
    if trial is None:
        return UNBUILT, theirs
    verdict, detail = _verdict(kernel.execute(source_of(trial), backend, **trial.variables), theirs)
    if verdict == DIFFERS and _is_unsteady(trial, theirs):
        source = source_of(trial, in_float64=True)
        if "error" not in (exact := reference(source, **trial.variables)):
            rough = f"in float64, since float32 is unsteady on the desktop too ({detail})"
            verdict, detail = _verdict(
                kernel.execute(source, backend, **trial.variables), portable.loads(exact["value"])
            )
            detail = f"{detail} {rough}"
    return verdict, f"{detail}; {trial.remark}" if trial.remark else detail
