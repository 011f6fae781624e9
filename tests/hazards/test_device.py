"""WebGPU's limits and failures. The tab is held to the default limits."""

import pytest
from harness import Case, RemoteError, Tab, portable, reference

CASES = [
    Case(
        "past-65535-workgroups",
        "t = torch.ones(17_000_001); t[-1] = 5; u = t * 2; u[-1].item(), u[16_777_300].item()",
    ),
    Case(
        "batches-past-65535",
        "a = torch.arange(70_000.0).view(-1, 1, 1).expand(-1, 2, 2); (a @ torch.ones(2, 2).expand(70_000, 2, 2))[-3:]",
    ),
    Case(
        "more-inputs-than-bindings",
        "parts = [x(3) * 2 for _ in range(40)]; grads(torch.cat(parts) + torch.stack(parts).flatten(), *parts)",
    ),
    Case(
        "more-parameters-than-bindings",
        "ps = [x(2) for _ in range(20)]; sum(p.sum() for p in ps).backward(); torch.optim.Adam(ps, amsgrad=True).step(); ps",
    ),
    Case(
        "views-at-odd-offsets",
        "a = x(101) * 1; b = torch.arange(101, dtype=torch.uint8) * 1; a[3:50] + a[51:98], b[1:8] + b[5:12]",
    ),
    Case(
        "written-buffer-is-also-read",
        "a = x(6, 6, grad=False) * 1; a.add_(a); a.mul_(a); a[0].add_(a[1]); a[:, 0].copy_(a[:, 5]); a",
    ),
    Case(
        "empty-tensors",
        "e = x(0, 3); grads((e * 2) @ x(3, 4), e), e.sum(0), x(2, 0) @ x(0, 3), torch.cat([e, x(1, 3)]), e.softmax(1)",
    ),
    Case(
        "uploads-between-batched-kernels",
        "total = torch.zeros(4) + 0\nfor i in range(150): total = total + torch.tensor([i, 1.0, 2, 3]) * i\ntotal",
    ),
    Case(
        "numpy-writes-between-kernels",
        "n = np.zeros(3, 'f'); t = torch.from_numpy(n); seen = []\nfor i in range(5): n[:] = i; seen.append(t * 2)\nseen",
    ),
    Case(
        "same-kernel-other-scalars",
        "a, i = x(5), torch.arange(5) * 1; [(a * k + 1 / k, i * 2**(20 * k) // 8, torch.arange(k, k + 4)) for k in (1, 2, 3)]",
    ),
    Case(
        "wide-and-narrow-dtypes",
        "[(torch.arange(9) * 30).to(d).flip(0) for d in (torch.uint8, torch.int16, torch.int64, torch.half, torch.double, torch.bool)]",
    ),
    Case(
        "scatter-add-without-float-atomics",
        "w = x(3, 5); exact_grads(F.embedding(torch.arange(400) % 3, w), w)",
    ),
    Case(
        "many-threads-update-one-element",
        """
        at, values = torch.arange(20_000) % 3, torch.arange(20_000) % 7 - 3
        def reduced(values, how, dtype): return torch.ones(4, dtype=dtype).scatter_reduce(0, at, values.to(dtype), how)
        [
            (reduced(values, "sum", d), reduced(values, "amax", d), reduced(values, "amin", d), reduced(values.sign() | 1, "prod", d))
            for d in (torch.float32, torch.int32)
        ]""",
    ),
    Case(
        "a-bad-label-raises", "F.cross_entropy(x(4, 3), torch.tensor([0, 1, 2, 7]) * 1).item()", raises=True
    ),
]


@pytest.mark.parametrize("case", CASES)
def test_agrees_with_torch(case, tab):
    case.check(tab, "webgpu")


def test_deterministic_algorithms_repeat_pytorchs_order_of_writes(tab):
    source = """
        torch.manual_seed(0)
        index, values, table = torch.randint(5, (20_000,)), torch.rand(20_000), torch.zeros(5, 1, requires_grad=True)
        torch.use_deterministic_algorithms(True)
        try:
            F.embedding(index, table).backward(values[:, None] * 2)
            written = [method(torch.zeros(5) * 1, 0, index, values * 2) for method in (torch.scatter_add, torch.scatter)]
            enabled = torch.are_deterministic_algorithms_enabled()
        finally:
            torch.use_deterministic_algorithms(False)
        enabled, [result.tolist() for result in (table.grad, *written)]"""
    assert tab.run(source, "webgpu") == portable.loads(reference(source)["value"])


@pytest.mark.parametrize(
    "case",
    [
        Case("tiled-matmul", "a, b = x(2, 70, 37), x(130, 37); grads(a @ b.T, a, b)"),
        Case("split-k", "a, b = x(128, 2100), x(2100, 256); (a @ b) / 50"),
        Case(
            "one-plan-with-other-offsets-and-layouts",
            "a, b = x(3, 20, 20), x(20, 20); a[0] @ b, a[1] @ b, a[2] @ a[2], a[1].T @ b, F.linear(a[0], b, b[0]), F.linear(a[0], b)",
        ),
        Case(
            "rows-that-share-a-workgroup",
            "a = x(37, 301); grads(a.softmax(1) + a.mean(0) + a.amax(1, True), a)",
        ),
        Case("a-long-row-is-split", "a = x(70_001); a.mean(), a.max(0)"),
    ],
)
def test_kernels_for_real_gpus_agree_with_torch(case, hardware_tab):
    case.check(hardware_tab, "webgpu")


def counts(tab):
    return tab.javascript("return borch.statistics()")


def test_a_tensor_past_the_limit_is_refused_at_once_with_the_limit(tab):
    with pytest.raises(RemoteError, match=r"152\.6 MiB.*limit is 128\.0 MiB") as raised:
        tab.run("torch.empty(40_000_000)")
    assert raised.value.kinds[:2] == ["OutOfMemoryError", "RuntimeError"]


def test_a_fault_is_raised_once_and_work_goes_on(tab):
    with pytest.raises(RemoteError, match="index 9 is out of bounds"):
        tab.run("torch.ones(3)[torch.tensor([9, 0]) * 1].sum().item()", "webgpu")
    assert tab.run("torch.ones(3)[torch.tensor([2, 0]) * 1].sum().item()", "webgpu") == 2


# WGSL lets a weak compare-exchange fail for no reason. In shaders made meanwhile, each thread's first one does.
SPURIOUS_FAILURE = """
const { device } = borch.gpuIfAny();
globalThis.rewritten = 0;
device.createShaderModule = ({ code }) => {
  const flaky = code.replace(/atomicCompareExchangeWeak\\(&fault_flag\\[0\\],/g, () => (rewritten++, "flaky("));
  return GPUDevice.prototype.createShaderModule.call(device, { code: flaky === code ? code : `${flaky}
    struct Swap { old_value: i32, exchanged: bool }
    var<private> has_failed = false;
    fn flaky(expected: i32, value: i32) -> Swap {
      if (!has_failed) { has_failed = true; return Swap(atomicLoad(&fault_flag[0]), false); }
      let swap = atomicCompareExchangeWeak(&fault_flag[0], expected, value);
      return Swap(swap.old_value, swap.exchanged);
    }` });
};
"""


def test_a_fault_is_reported_when_the_first_exchange_fails(tab):
    # No other test divides these dtypes, so the shader is new. `neg` keeps the divisor from the CPU.
    source = "(torch.ones(3, dtype=torch.int16) // torch.tensor([1, 0, 0], dtype=torch.int8).neg()).tolist()"
    tab.javascript(SPURIOUS_FAILURE)
    try:
        with pytest.raises(RemoteError, match="ZeroDivisionError"):
            tab.run(source, "webgpu")
    finally:
        assert tab.javascript("delete borch.gpuIfAny().device.createShaderModule; return rewritten") == 1


def test_sizes_are_parameters_and_compile_nothing_new(tab):
    source = (
        "[(torch.ones(n, 8) @ torch.ones(8, n)).softmax(1).relu().sum(0).tolist() for n in sizes] and None"
    )
    tab.run(source, "webgpu", sizes=[5])
    before = counts(tab)
    tab.run(source, "webgpu", sizes=list(range(6, 40)))
    assert counts(tab)["pipelines"] == before["pipelines"]


def test_dispatches_share_submits_and_a_loop_without_reads_is_held_back(tab):
    before = counts(tab)
    # Each addition reads what another thread of the last one wrote, so no two of them fuse.
    source = "t = torch.zeros(2, 2)\nfor _ in range(13_000): t = t + t.T\nt.sum().item()"
    tab.run(source, "webgpu")
    after = counts(tab)
    assert after["dispatches"] - before["dispatches"] >= 13_000
    assert after["submits"] - before["submits"] < 13_000 / 10
    assert after["reads"] - before["reads"] >= 4


def test_an_optimiser_step_and_a_loader_read_nothing(tab):
    before = counts(tab)
    source = """
        net = nn.Linear(3, 2); optimizer = torch.optim.AdamW(net.parameters())
        for x, y in torch.utils.data.DataLoader(torch.utils.data.TensorDataset(torch.ones(9, 3), torch.ones(9).long()), 4):
            F.cross_entropy(net(x), y).backward(); nn.utils.clip_grad_norm_(net.parameters(), 1); optimizer.step()"""
    tab.run(source)
    assert counts(tab)["reads"] == before["reads"]


# A software adapter takes the machine's memory, so the device is made to refuse past a budget instead.
SMALL_GPU = """
const { device, pool } = borch.gpuIfAny();
const [create, pop] = [device.createBuffer.bind(device), device.popErrorScope.bind(device)];
let refused = false;
device.createBuffer = (wanted) => {
  refused = pool.liveBytes + pool.bytes + wanted.size > 200 * 2 ** 20;
  return create(wanted);
};
device.popErrorScope = () => {
  const real = pop();
  return refused && !(refused = false) ? Promise.resolve(new GPUOutOfMemoryError("full")) : real;
};
"""


def test_out_of_memory_collects_retries_then_raises_and_a_lost_device_raises(playwright):
    tab = Tab(playwright, defaultLimits=True)
    tab.javascript(SMALL_GPU)
    source = """
        import gc; gc.disable()
        def on_gpu(mebibytes): return torch.empty(mebibytes * 2**18)[:1].fill_(1)
        on_gpu(72)
        cycle = [on_gpu(80)]; cycle.append(cycle); del cycle
        held = on_gpu(128)
        try: on_gpu(96)
        except torch.OutOfMemoryError as error: message = str(error)
        message, held.item(), (torch.ones(3) + 1).sum().item()"""
    message, *later = tab.run(source, "webgpu")
    assert "Tried to allocate 96.0 MiB with 128.0 MiB held" in message and later == [1, 6]

    tab.javascript("const { device } = borch.gpuIfAny(); device.createBuffer({ size: 4, usage: 0 })")
    with pytest.raises(RemoteError, match="WebGPU rejected an earlier op"):
        tab.run("(torch.ones(3) + 1).sum().item()", "webgpu")

    tab.javascript("setTimeout(() => borch.gpuIfAny().device.destroy(), 300)")
    with pytest.raises(RemoteError, match="device was lost"):
        tab.run("while True: (torch.ones(3) + 1).sum().item()", "webgpu")
    tab.close()
