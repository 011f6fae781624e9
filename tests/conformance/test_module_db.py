import pytest

from conformance import modules

SAMPLES_PER_MODULE = 2


@pytest.mark.timeout(1200)
def test_a_seeded_subset_of_every_module_agrees(tab):
    totals = modules.report(tab, modules.all_entries(), ["cpu", "webgpu"], SAMPLES_PER_MODULE)
    assert set(totals) == {"agrees"}
