"""A product gives the same bits by whichever method the tuner picks, and they are PyTorch's values."""

import contextlib

import pytest
import torch
from harness import Case, Tab, assert_same
from harness.compare import HELPERS


@contextlib.contextmanager
def tuned(tab, **tuning):
    usual = tab.javascript(
        f"const usual = {{ ...borch.tuning }}; Object.assign(borch.tuning, {tuning}); return usual"
    )
    try:
        yield
    finally:
        tab.javascript(
            f"Object.assign(borch.tuning, {{ {', '.join(f'{name}: {usual[name]!r}' for name in tuning)} }})"
        )


def layers(*operands):
    return ", ".join(f"(x(*{shape}, grad=False){part} @ {right}).relu()" for shape, part, right in operands)


# Whole, one bunch of splits and several; aligned for loads of four, and not.
ALONG_K = layers(
    ((1, 8), "", "x(37, 8).T"),
    ((1, 300), "", "x(37, 300).T"),
    ((6, 301), "", "x(9, 301).T"),
    ((5, 304), "[:, 1:301]", "x(9, 300).T"),
    ((2, 3, 2, 44), "", "x(3, 7, 44).mT"),
    ((2, 9000), ".div(30)", "x(5, 9000).T"),
)
ACROSS_K = layers(
    ((300, 8), ".T", "x(300, 36)"), ((300, 8), "[:, :7].T", "x(300, 36)[:, :33]"), ((90, 3), ".T", "x(90, 5)")
)


CANDIDATES = ["direct1x256", "direct4x64", "32x32-4x4", "starter"]


@pytest.mark.parametrize(
    "case", [Case("along-k", ALONG_K), Case("across-k", ACROSS_K)], ids=lambda case: case.id
)
def test_methods_give_the_same_bits(hardware_tab, case):
    results = []
    for candidate in CANDIDATES:
        with tuned(hardware_tab, candidate=candidate):
            case.check(hardware_tab, "webgpu")
            results.append(hardware_tab.run(HELPERS + case.source, "webgpu"))
    for result in results[1:]:
        assert_same(result, results[0], tolerances={})


@pytest.mark.parametrize("candidate", CANDIDATES)
def test_a_sum_that_underflows_is_the_same_zero_by_every_method(hardware_tab, candidate):
    source = """
        a = torch.zeros(5, 8)
        a[:, -2:] = torch.tensor([-1.5e-19, 1.25e-19])
        (a @ torch.full((6, 8), 1e-19).T).view(torch.int32)"""
    with tuned(hardware_tab, candidate=candidate):
        bits = hardware_tab.run(source, "webgpu")
    # A GPU that keeps subnormal numbers has no zero here.
    assert bits.view(torch.float32).abs().max() < 1e-38 and not (bits == -(2**31)).any()


def test_a_split_product_is_added_in_place_once(hardware_tab):
    with tuned(hardware_tab, splits=3):
        Case(
            "in-place", "(x(9, 21, grad=False) * 1).add_(x(9, 50, grad=False) @ x(50, 21, grad=False))"
        ).check(hardware_tab, "webgpu")


TUNING = """
const { torch } = borch;
Object.assign(borch.tuning, { tunesSoftware: true, worthTiming: 0, leastTimedWork: 0, tunerShare: Infinity });
const [a, b] = [torch.randn([3, 40]), torch.randn([40, 9])];
const shelved = () => new Promise((resolve) => {
  const opening = indexedDB.open("borch-tuner");
  opening.onsuccess = () => {
    const request = opening.result.transaction("winners").objectStore("winners").getAll();
    request.onsuccess = () => resolve(request.result.flat());
  };
});
const results = new Set();
do results.add(await a.matmul(b).sum().item()); while ((await shelved()).length === 0);
return { results: results.size, winners: await shelved(), ...borch.statistics() };
"""


@pytest.mark.long
def test_a_contest_changes_no_result_and_its_winner_is_shelved(playwright):
    tab = Tab(playwright, hardwareKernels=True)
    try:
        tab.run("0", "webgpu")
        outcome = tab.javascript(TUNING)
    finally:
        tab.close()
    [(kind, winner)] = outcome["winners"]
    assert outcome["results"] == 1 and kind.startswith("matmul") and winner in kind
    assert outcome["tuner_pipelines"] == 4 and outcome["tuner_dispatches"] >= 12
