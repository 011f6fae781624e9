import pytest

from conformance import modules

SAMPLES_PER_MODULE = 2


@pytest.fixture(scope="module")
def entries(tab):
    return modules.offered(tab, modules.all_entries())


def test_every_module_is_offered(entries):
    missing = {modules.name_of(info) for info in modules.all_entries() if info not in entries}
    assert not missing


@pytest.mark.timeout(1200)
def test_a_seeded_subset_agrees(tab, entries):
    totals = modules.report(tab, entries, ["cpu", "webgpu"], SAMPLES_PER_MODULE)
    assert set(totals) == {"agrees"}
