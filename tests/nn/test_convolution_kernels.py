"""Each way of convolving on the GPU gives PyTorch's features and gradients, over seeded random geometries."""

import contextlib
import random

import pytest
import torch
from harness import Case

# Sums of small whole numbers are exact in any order, and so are Winograd's halves of them.
HELPERS = """
def n(*shape): return (x(*shape, grad=False) * 2).round()
def spoiled(t, *values):
    t.view(-1)[torch.tensor(_rng.choice(t.numel(), len(values), False))] = torch.tensor(values)
    return t
def parts(convolve, a, w, *bias, slopes=n, **settings):
    leaves = [t.requires_grad_() for t in (a, w, *bias)]
    y = convolve(*leaves, **settings)
    return y, torch.autograd.grad(y, leaves, slopes(*y.shape))
"""
NEVER_DIRECT = {"directResults": 0, "directTerms": 0, "directPairs": 0}
# A slab then holds 12 tiles of 8 channels.
WINOGRAD = NEVER_DIRECT | {"winogradFrom": 1, "winogradBytes": 6144}


@contextlib.contextmanager
def tuned(tab, tuning):
    usual = tab.javascript(
        f"const usual = {{ ...borch.tuning }}; Object.assign(borch.tuning, {tuning}); return usual"
    )
    try:
        yield
    finally:
        tab.javascript(f"Object.assign(borch.tuning, { {name: usual[name] for name in tuning} })")


def check(tab, way, sources, tuning):
    before = tab.javascript("return borch.variantRuns()")
    # oneDNN skips padding and has zeros of its own, so PyTorch's plain kernels are the judge.
    with tuned(tab, tuning), torch.backends.mkldnn.flags(enabled=False, allow_tf32=None):
        Case("parts", f"{HELPERS}[{', '.join(sources)}]").check(tab, "webgpu")
    after = tab.javascript("return borch.variantRuns()")
    ran = {name for name in after if after[name] > before[name] and name.startswith("convolution")}
    assert ran and all(name.split("/")[1].startswith(way) for name in ran)


def random_call(seed, channels, filters):
    """`channels` and `filters` are the choices for a group."""
    rng = random.Random(seed)
    rank, groups = (1, 2, 2, 3)[seed % 4], rng.choice([1, 3, 5])
    channels, filters = rng.choice(channels), rng.choice(filters)
    kernel = [rng.choice([[2, 3, 9, 19], [1, 2, 3, 3, 5], [1, 2, 3]][rank - 1]) for _ in range(rank)]
    stride, dilation, padding = (
        [rng.choice(choices) for _ in kernel] for choices in ([1, 1, 2, 3], [1, 1, 2, 3], [0, 1, 3])
    )
    image = [(size - 1) * gap + rng.randint(1, 9) for size, gap in zip(kernel, dilation, strict=True)]
    bias = f"n({groups * filters}), " if rng.random() < 0.5 else ""
    return (
        f"parts(F.conv{rank}d, n(2, {groups * channels}, *{image}), n({groups * filters}, {channels}, *{kernel}), {bias}"
        f"stride={stride}, padding={padding}, dilation={dilation}, groups={groups})"
    )


@pytest.mark.parametrize(("style", "seeds"), [("tab", range(8)), ("hardware_tab", [9])])
def test_groups_of_few_channels(style, seeds, request):
    sources = [random_call(seed, [1, 1, 1, 2, 3], [1, 1, 2, 4]) for seed in seeds]
    check(request.getfixturevalue(style), "direct", sources, {})


def test_depthwise_layers_as_models_have_them(tab):
    sources = [
        "parts(F.conv2d, n(3, 6, 64, 64), n(6, 1, 3, 3), stride=2, padding=1, groups=6)",
        "parts(F.conv2d, n(3, 4, 4, 6).permute(0, 3, 1, 2), n(6, 1, 3, 3), stride=2, padding=1, groups=6)",
        "parts(F.conv2d, n(1, 2, 9, 10), n(2, 1, 9, 10), padding='same', groups=2)",
        "parts(F.conv_transpose2d, n(2, 3, 3, 4), n(3, 1, 10, 2), n(3), stride=(5, 2), padding=(3, 0), groups=3)",
    ]
    check(tab, "direct", sources, {})


@pytest.mark.parametrize("candidate", ["", "32x32-4x4"])
def test_pointwise_layers_whether_or_not_they_load_in_fours(candidate, hardware_tab):
    sources = [
        f"parts(F.conv2d, n(3 * {2 * channels * size * 6} + {skip})[{skip}:].view(3, -1, {size}, 6), n(24, {channels}, 1, 1), n(24), groups=2)"
        for channels, size, skip in [(16, 6, 0), (16, 6, 1), (16, 5, 0), (17, 6, 0)]
    ]
    check(hardware_tab, "pointwise", sources, NEVER_DIRECT | {"candidate": candidate, "splits": 2})


@pytest.mark.parametrize(("style", "seeds"), [("tab", range(12, 16)), ("hardware_tab", [18])])
def test_unfolded_products(style, seeds, request):
    sources = [random_call(seed, [1, 5], [2, 7]) for seed in seeds]
    sources.append("parts(F.conv2d, n(2, 3, 7, 6), n(5, 3, 1, 1), stride=2)")
    check(request.getfixturevalue(style), ("features", "image", "weight"), sources, NEVER_DIRECT)


def test_winograd_on_any_size_and_padding(hardware_tab):
    rng = random.Random(0)
    sources = [
        f"parts(F.{name}, n({rng.randint(1, 3)}, 8, {rng.randint(5, 9)}, {rng.randint(5, 9)}), n(8, 8, 3, 3), n(8), "
        f"padding=({rng.randint(0, 3)}, {rng.randint(0, 3)}))"
        for name in ["conv2d", "conv_transpose2d"] * 4
    ]
    sources.append("parts(F.conv2d, n(1, 5, 1, 1), n(7, 5, 3, 3), padding=1)")
    check(hardware_tab, "winograd", sources, WINOGRAD)


@pytest.mark.parametrize("value", ["torch.inf", "torch.nan"])
def test_winograd_spreads_what_is_not_finite_as_the_plain_sum_does(value, hardware_tab):
    a, w, spoil = "n(3, 5, 5, 6)", "n(7, 5, 3, 3)", f"spoiled({{}}, {value}, -{value})".format
    sources = [
        f"parts(F.conv2d, {operands}, padding={padding})"
        for padding in (0, 1)
        for operands in (
            f"{spoil(a)}, {w}",
            f"{a}, {spoil(w)}",
            f"{a}, {w}, slopes=lambda *shape: {spoil('n(*shape)')}",
        )
    ]
    check(hardware_tab, "winograd", sources, WINOGRAD)


@pytest.mark.parametrize(
    ("weight", "groups"), [((8, 1, 3, 3), 8), ((8, 8, 3, 3), 1)], ids=["depthwise", "winograd"]
)
def test_a_new_batch_or_image_size_compiles_nothing(weight, groups, hardware_tab):
    def shaders_after(*sizes):
        source = f"""
            for batch, side in {sizes}:
                a, w = torch.ones(batch, 8, side, side, requires_grad=True), torch.ones({weight}, requires_grad=True)
                y = F.conv2d(a, w, padding=1, groups={groups})
                [t.tolist() for t in torch.autograd.grad(y, (a, w), y)]"""
        hardware_tab.run(source, "webgpu")
        return hardware_tab.javascript("return borch.shaders().map(({ name }) => name)")

    with tuned(hardware_tab, WINOGRAD if groups == 1 else {}):
        assert shaders_after((6, 8)) == shaders_after((5, 8), (1, 8), (2, 3), (1, 21))
