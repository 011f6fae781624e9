"""A loop that never reads waits for room in the GPU's queue. Stop can end that wait, and so can a bad index."""

import pytest

# The block's last op is the one that fills the queue, so the calls that undo the blocks are the first to find it full.
LOOP = """
    from pyodide.ffi import create_once_callable
    from torch._core import bridge

    def state():
        modes = torch.is_grad_enabled(), torch.is_inference_mode_enabled(), torch.is_anomaly_enabled()
        return *modes, torch.is_autocast_enabled("cpu"), torch.get_rng_state().tolist()

    def step():
        with torch.random.fork_rng(), torch.autograd.detect_anomaly(), torch.no_grad():
            with torch.inference_mode(), torch.autocast("cpu"):
                torch.manual_seed(1)
                return row.cumsum(0)

    row = torch.ones(200_000)
    step()[0].item()
    before = state()
    {trouble}
    try:
        for _ in range(100_000): step()
    except (KeyboardInterrupt, IndexError) as error:
        outcome = type(error).__name__, [now == then for now, then in zip(state(), before)]
    outcome"""


@pytest.mark.parametrize(
    ("trouble", "error"),
    [
        ("bridge.page.queueMicrotask(create_once_callable(bridge.interrupt_waits))", "KeyboardInterrupt"),
        ("picked = row[torch.full((8,), 10**6) + row[:8].long()]", "IndexError"),
    ],
    ids=["stop", "bad-index"],
)
def test_blocks_undo_what_they_set_when_the_wait_ends_in_an_error(tab, trouble, error):
    assert tab.run(LOOP.format(trouble=trouble), "webgpu") == (error, [True] * 5)
