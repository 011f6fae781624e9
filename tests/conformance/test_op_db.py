from pathlib import Path

import pytest

from conformance import meta, ops
from conformance.differences import DIFFERENCES

LINES = (Path(__file__).parent / "absent.txt").read_text().splitlines()
ABSENT = {line for line in LINES if line and not line.startswith("#")}


@pytest.fixture(scope="module")
def entries(tab):
    return ops.offered(tab, ops.all_entries())


def test_exactly_the_listed_entries_are_absent(entries):
    absent = set(map(ops.label_of, ops.all_entries())) - set(map(ops.label_of, entries))
    assert not absent - ABSENT, "these are no longer offered"
    assert not ABSENT - absent, "these are offered now: take them out of absent.txt"


def test_every_listed_difference_is_an_offered_entry(entries):
    assert set(DIFFERENCES) <= set(map(ops.label_of, entries))


@pytest.mark.timeout(1200)
@pytest.mark.parametrize(
    ("suite", "backend", "part", "most"),
    [
        # Making an entry's samples is most of the time on the CPU, and compiling its shaders on the GPU.
        pytest.param("wide", "cpu", slice(0, None, 2), 3, id="wide-cpu"),
        pytest.param("wide", "webgpu", slice(1, None, 4), 2, id="wide-webgpu"),
        pytest.param("half", "cpu", slice(3, None, 4), 4, id="half-cpu"),
        pytest.param("half", "webgpu", slice(0, None, 9), 1, id="half-webgpu"),
        pytest.param("errors", "cpu", slice(None), None, id="errors"),
    ],
)
def test_a_seeded_subset_agrees(tab, entries, suite, backend, part, most):
    totals = ops.report(tab, entries[part], [backend], most, [suite])
    assert not ops.faults_in(totals)
    assert totals["agrees"] > len(entries[part]) / 2


@pytest.mark.parametrize(("backend", "every"), [("cpu", 8), ("webgpu", 24)])
def test_a_replay_with_new_values_agrees(tab, entries, backend, every):
    before = tab.javascript("borch.tuning.replay = true; return borch.statistics().replayed_calls")
    totals = ops.report(tab, entries[::every], [backend], 1, repeats=3)
    assert not ops.faults_in(totals)
    assert tab.javascript("return borch.statistics().replayed_calls") - before > len(entries) / every


def test_the_meta_device_gives_the_layouts_or_raises(tab, entries):
    totals = meta.report(tab, entries[::8], ["cpu"], 1)
    assert not totals["wrong"]
    assert totals["agrees"] > 0.75 * totals.total()
