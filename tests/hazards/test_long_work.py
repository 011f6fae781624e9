"""No submission runs long enough for Windows to reset the GPU, and cutting work up changes no result."""

import contextlib

import pytest
from harness import Case, RemoteError, assert_same, portable, reference
from harness.compare import HELPERS

# Lists each submission's dispatches, as numbers of workgroups.
WATCH = """
const { stream } = borch.gpuIfAny();
const [{ dispatchWorkgroups }, { submit }] = [GPUComputePassEncoder.prototype, GPUQueue.prototype];
const [usual, rate] = [{ ...borch.tuning }, stream.pace.rate];
const watch = (globalThis.watch = { submissions: [], encoded: [], pace: stream.pace });
GPUComputePassEncoder.prototype.dispatchWorkgroups = function (x, y) {
  watch.encoded.push(x * y);
  dispatchWorkgroups.call(this, x, y);
};
GPUQueue.prototype.submit = function (commands) {
  if (watch.encoded.length > 0) watch.submissions.push(watch.encoded.splice(0));
  submit.call(this, commands);
};
watch.stop = () => {
  Object.assign(GPUComputePassEncoder.prototype, { dispatchWorkgroups });
  Object.assign(GPUQueue.prototype, { submit });
  Object.assign(borch.tuning, usual);
  delete performance.now;
  delete watch.pace.rate;
  watch.pace.rate = rate;
  return watch.submissions;
};
"""


@contextlib.contextmanager
def watched(tab, setup="", **tuning):
    submissions = []
    tab.javascript(f"await borch.synchronize(); {WATCH} Object.assign(borch.tuning, {tuning}); {setup}")
    try:
        yield submissions
    finally:
        submissions += tab.javascript("await borch.synchronize(); return watch.stop()")


def pinned(rate):
    return (
        f"Object.defineProperty(watch.pace, 'rate', {{ get: () => {rate}, set() {{}}, configurable: true }});"
    )


WHOLE = {"submitSeconds": 1e9, "queueSeconds": 1e9, "longestLoop": 2**30}
PRODUCTS = [
    Case("matmul", "F.linear(x(70, 50), x(130, 50), x(130))"),
    Case(
        "convolution", "a, w = x(2, 18, 7, 7), x(18, 9, 3, 3); grads(F.conv2d(a, w, None, 2, 1, 1, 2), a, w)"
    ),
]
REDUCTIONS = [
    Case("softmax", "x(300, 70).softmax(1)"),
    Case("extremes", "x(300, 70).max(1)"),
    Case("int64-sum", "torch.tensor(_rng.randint(-(2**40), 2**40, (300, 70), 'int64')).sum(1)"),
]
WINDOWS = [
    Case("max-pool", "a = x(3, 17, 17); grads(F.max_pool2d(a, 4, 1, 1, 2), a)"),
    Case("average-pool", "a = x(40, 17, 8); grads(F.adaptive_avg_pool2d(a, (3, 29)), a)"),
    Case("resample", "F.interpolate(x(1, 9, 40, 40) * 1, (9, 9), mode='bilinear', antialias=True)"),
]
OTHERS = [
    Case("in-place", "x(2000, grad=False).mul_(3)"),
    Case("sort", "x(2, 300).sort(1)"),
    Case("scan", "x(3, 3000, grad=False).cumsum(0), torch.tensor(_rng.randint(9, size=9000)).cumsum(0)"),
    Case(
        "gather-and-scatter",
        "w = torch.tensor(_rng.randint(9, size=(7, 5)), dtype=torch.float32, requires_grad=True)\n"
        "rows = F.embedding(torch.tensor(_rng.randint(7, size=300)), w); rows.backward(rows); rows, w.grad",
    ),
]


def on(fixture, cases):
    return [pytest.param(fixture, case, id=f"{fixture}-{case.id}") for case in cases]


def compare_with_whole(tab, case, setup="", **tuning):
    """The dispatches without limits and with them, once both are seen to give PyTorch's values, and the same bits."""
    source = HELPERS + case.source
    with watched(tab, **WHOLE) as whole:
        expected = tab.run(source, "webgpu")
    with watched(tab, setup, **{**WHOLE, **tuning}) as parts:
        actual = tab.run(source, "webgpu")
    assert_same(actual, expected, tolerances={})
    assert_same(actual, portable.loads(reference(source)["value"]))
    return sum(whole, []), parts


LOOPING = on("tab", PRODUCTS + REDUCTIONS + WINDOWS) + on("hardware_tab", [PRODUCTS[0], *REDUCTIONS])


@pytest.mark.parametrize(("fixture", "case"), LOOPING + on("tab", OTHERS))
def test_a_grid_is_cut_into_submissions(request, fixture, case):
    whole, parts = compare_with_whole(request.getfixturevalue(fixture), case, submitSeconds=1e-12)
    assert max(whole) > 1 and parts == [[1]] * sum(whole)


@pytest.mark.parametrize(("fixture", "case"), LOOPING)
def test_a_long_loop_is_cut_into_stages(request, fixture, case):
    tab = request.getfixturevalue(fixture)
    # Where threads share a row, each has only a few elements of it.
    is_shared = case in REDUCTIONS and not tab.javascript("return borch.gpuIfAny().avoidBarriers")
    whole, parts = compare_with_whole(tab, case, longestLoop=1 if is_shared else 3)
    assert sum(map(len, parts)) > len(whole)


def test_a_check_waits_for_the_last_stage_of_its_totals(tab):
    source = "torch.multinomial(torch.tensor(weights) * 1, 1).item()"
    with watched(tab, longestLoop=2):
        assert tab.run(source, "webgpu", weights=[0.0, 0, 0, 0, 0, 1]) == 5
        with pytest.raises(RemoteError, match="invalid multinomial distribution"):
            tab.run(source, "webgpu", weights=[0.0] * 6)


# The next two tests count workgroups, so their outputs start one element in: no adapter takes those in fours.
def test_parts_wider_than_a_row_of_the_grid_do_not_overlap(tab):
    source = "t = torch.zeros(22_000_001, dtype=torch.uint8)[1:].add_(1); t[::50].sum().item(), t[-1].item()"
    # Fused with the fill, an addition that ran twice would not show.
    with watched(tab, pinned(1e7), submitSeconds=0.75, queueSeconds=1e9, fusion=0) as parts:
        assert tab.run(source, "webgpu") == (440_000, 1)
    assert [32_768] in parts


# The clock moves only when the GPU is waited for, and by what an adapter of that speed would have needed.
SIMULATED = """
let [clock, finished] = [0, 0];
performance.now = () => clock;
const endLot = watch.pace.endLot.bind(watch.pace);
watch.queued = [];
watch.pace.endLot = (done) => {
  const submitted = watch.submissions.flat().reduce((a, b) => a + b, 0);
  watch.queued.push((submitted - finished) / GROUPS_A_SECOND);
  endLot(done.then(() => {
    clock += (1000 * Math.max(submitted - finished, 0)) / GROUPS_A_SECOND;
    finished = Math.max(finished, submitted);
  }));
};
watch.pace.rate = FIRST_RATE;
"""


@pytest.mark.parametrize(
    ("first_rate", "groups_a_second"), [(1e6, 40_000), (2e7, 10_000)], ids=["fast", "slow"]
)
def test_submissions_and_the_queue_follow_the_adapters_speed(tab, first_rate, groups_a_second):
    source = "t = torch.empty(2**20 + 1)[1:].fill_(1)\nfor _ in range(20): t += t\nt[-1].item()"
    setup = SIMULATED.replace("GROUPS_A_SECOND", str(groups_a_second)).replace("FIRST_RATE", str(first_rate))
    with watched(tab, setup, fusion=0) as parts:
        try:
            assert tab.run(source, "webgpu") == 2**20
        finally:
            queued = tab.javascript("delete watch.pace.endLot; return watch.queued")
    seconds = [sum(part) / groups_a_second for part in parts]
    settled = seconds[-10:-2]
    assert 0.015 < max(settled) < 0.11 and not 0.015 < seconds[0] < 0.11
    assert len(queued) > 6 and max(queued[-4:]) < 0.8


def test_the_profiler_counts_a_cut_kernel_once(tab):
    body = """
        borch.torch.setBackend("webgpu");
        const input = borch.torch.ones([2000]);
        borch.startProfile();
        const output = input.exp();
        const { kernels } = await borch.stopProfile();
        borch.dispose([input, output]);
        return kernels.length"""
    with watched(tab, submitSeconds=1e-12) as parts:
        assert tab.javascript(body) == 1
    # On a real GPU a thread takes four elements.
    assert parts == [[1]] * (16 if tab.javascript("return borch.gpuIfAny().avoidBarriers") else 4)
