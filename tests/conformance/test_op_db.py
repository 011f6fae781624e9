import pytest

from conformance import ops

SAMPLES_PER_ENTRY = 3


@pytest.fixture(scope="module")
def entries(tab):
    return ops.offered(tab, ops.all_entries())


def test_most_entries_are_offered(entries):
    assert len(entries) >= 350


def test_every_listed_difference_is_an_offered_entry(entries):
    assert set(ops.DIFFERENCES) <= {ops.label_of(info) for info in entries}


@pytest.mark.timeout(1200)
def test_a_seeded_subset_agrees(tab, entries):
    totals = ops.report(tab, entries, ["cpu", "webgpu"], SAMPLES_PER_ENTRY)
    assert totals["silent"] == 0
    assert totals["agrees"] >= 0.99 * totals.total()
