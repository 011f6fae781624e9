"""Results and gradients lie in memory as PyTorch's do, which `view` and seeded dropout depend on."""

import pytest
from harness import Case

LAYOUTS = """
def last(t): return t.movedim(1, -1).clone(memory_format=torch.contiguous_format).movedim(-1, 1)
def with_gaps(t): return last(torch.cat([t, t], -1))[..., : t.shape[-1]]
def same(t): return t
def seen(t): return t.detach().float(), [step for size, step in zip(t.shape, t.stride()) if size > 1]
def outcomes(function, *shapes, layouts=(same, last, with_gaps), dtype=None):
    import itertools
    found = []
    for chosen in itertools.product(layouts, repeat=len(shapes)):
        inputs = [lay(x(*shape, grad=False, dtype=dtype)).requires_grad_() for lay, shape in zip(chosen, shapes)]
        results = function(*inputs)
        results = results if isinstance(results, tuple) else (results,)
        pulls = [lay(x(*results[0].shape, grad=False, dtype=dtype)) for lay in (same, last)]
        gradients = [g for pull in pulls for g in torch.autograd.grad(results[0], inputs, pull, retain_graph=True)]
        found.append([seen(t) for t in (*results, *gradients)])
    return found
def each_rank(function, channels=4, samples=2):
    return [outcomes(lambda a: function(a, rank), (samples, channels, *(4, 6, 5)[-rank:])) for rank in (1, 2, 3)]
def op(name, rank): return getattr(F, f"{name}{rank}d")
"""

CONVOLUTIONS = {
    "conv1d": "outcomes(F.conv1d, (2, 3, 6), (4, 3, 2))",
    "conv2d": "outcomes(F.conv2d, (2, 3, 4, 5), (4, 3, 2, 2))",
    "grey": "outcomes(F.conv2d, (2, 1, 4, 5), (4, 1, 2, 2))",
    "pointwise": "outcomes(F.conv2d, (1, 3, 4, 5), (4, 3, 1, 1))",
    "transposed": "outcomes(F.conv_transpose2d, (2, 3, 4, 5), (3, 4, 2, 2))",
    "conv3d": "[outcomes(F.conv3d, (n, 2, 3, 4, 4), (3, 2, 2, k, k), layouts=(same, last)) for n, k in ((2, 2), (1, 2), (1, 4))]",
    "conv3d-float64": "outcomes(F.conv3d, (2, 2, 3, 4, 4), (3, 2, 2, 2, 2), layouts=(last,), dtype=torch.float64)",
}
OTHERS = {
    "max-pool": "each_rank(lambda a, rank: op('max_pool', rank)(a, 2, return_indices=True))",
    "max-pool1d-alone": "seen(F.max_pool1d(last(x(2, 3, 6, grad=False)), 2)), seen(F.max_pool1d(last(x(2, 3, 6)), 2))",
    "average-pool": "each_rank(lambda a, rank: op('avg_pool', rank)(a, 2))",
    "adaptive-max-pool": "each_rank(lambda a, rank: op('adaptive_max_pool', rank)(a, 3, True))",
    "adaptive-average-pool": "each_rank(lambda a, rank: op('adaptive_avg_pool', rank)(a, 3))",
    "unpool": "seen(F.max_unpool2d(*F.max_pool2d(last(x(2, 3, 4, 4)), 2, return_indices=True), 2))",
    "batch-norm": "each_rank(lambda a, _: F.batch_norm(a, None, None, training=True))",
    "long-batch-norm": "outcomes(lambda a: F.batch_norm(a, None, None, training=True), (2, 2, 46, 46))",
    "evaluation": "each_rank(lambda a, _: F.batch_norm(a, torch.zeros(4), torch.ones(4)))",
    "group-norm": "each_rank(lambda a, _: F.group_norm(a, 2))",
    "instance-norm": "each_rank(lambda a, _: F.instance_norm(a))",
    "instance-evaluation": "each_rank(lambda a, _: F.instance_norm(a, torch.zeros(4), torch.ones(4), use_input_stats=False))",
    "nearest": "each_rank(lambda a, _: F.interpolate(a, scale_factor=2))",
    "linear": "each_rank(lambda a, rank: F.interpolate(a, 3, mode=['linear', 'bilinear', 'trilinear'][rank - 1]))",
    "bicubic": "[outcomes(lambda a: F.interpolate(a, 3, mode='bicubic', antialias=aa), (2, 3, 4, 5)) for aa in (False, True)]",
    "lanczos": "outcomes(lambda a: F.interpolate(a, 3, mode='lanczos', antialias=True), (2, 3, 4, 5))",
    "nearest-exact": "each_rank(lambda a, _: F.interpolate(a, 3, mode='nearest-exact'))",
    "node-names": "a = last(x(2, 3, 4, 4)); [type(pool(a, 2).grad_fn).__name__ for pool in (F.max_pool2d, F.avg_pool2d)]",
    "from-one-pixel": "seen(F.interpolate(F.adaptive_avg_pool2d(last(x(2, 3, 4, 4)), 1), 3))",
    "one-permuted-image": """
        a = x(4, 5, 3).permute(2, 0, 1)
        [seen(f(b)) for b in (a, a[None], a[None, :1]) for f in (lambda t: F.max_pool2d(t, 2), lambda t: F.conv2d(t, x(2, t.shape[-3], 2, 2)))],\\
        seen(F.batch_norm(a[None], None, None, training=True)), seen(F.group_norm(a[None], 3)), seen(F.interpolate(a[None], 3))""",
    "grey-model": "seen(nn.Conv2d(1, 4, 3).to(memory_format=torch.channels_last)(torch.ones(2, 1, 5, 5)) * 0)",
    "seeded-dropout": """
        torch.manual_seed(0)
        net = nn.Sequential(nn.Conv2d(3, 4, 3), nn.BatchNorm2d(4), nn.ReLU(), nn.MaxPool2d(2), nn.Upsample(5), nn.Dropout())
        seen(net.to(memory_format=torch.channels_last)(x(2, 3, 8, 8)))""",
}
CASES = [
    Case(name, LAYOUTS + "\n".join(line.strip() for line in source.splitlines()))
    for name, source in (CONVOLUTIONS | OTHERS).items()
] + [
    Case("view-is-refused", LAYOUTS + "F.conv2d(last(x(2, 3, 4, 4)), x(2, 3, 1, 1)).view(2, -1)", raises=True)
]


@pytest.mark.parametrize("case", CASES)
def test_agrees_with_torch(case, tab):
    case.check(tab, "cpu")


# Layouts are chosen above the back ends. These are the ones whose kernels see channels-last strides.
@pytest.mark.parametrize("name", ["long-batch-norm", "group-norm", "nearest", "seeded-dropout"])
def test_agrees_on_the_gpu(name, tab):
    next(case for case in CASES if case.id == name).check(tab, "webgpu")
