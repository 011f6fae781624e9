"""Every variant of a kernel is run, is seen to have run, and gives PyTorch's values, whatever the adapter."""

import functools
import json
from dataclasses import dataclass, field

import pytest
import torch
from harness import Case, Tab

# Sums of small whole numbers are exact in any order.
WHOLE_NUMBERS = """
def n(*shape): return torch.tensor((_rng.standard_normal(shape) * 2).round(), dtype=torch.float32, requires_grad=True)
def pulled(output, *inputs): return output, torch.autograd.grad(output, inputs, n(*output.shape).detach())
def spoiled(t, *values):
    t.detach().view(-1)[torch.tensor(_rng.choice(t.numel(), len(values), False))] = torch.tensor(values)
    return t
"""


@dataclass(frozen=True)
class Run:
    """`source`, under `tuning`, runs each of `variants`."""

    id: str
    style: str
    source: str
    variants: list
    tuning: dict = field(default_factory=dict)
    workgroup_bytes: int = 16_384


LARGE_TILES = {"largeTilesFrom": 0}
SPLIT = {"enoughGroups": 4096, "leastSaved": 16, "shortestChunk": 16}
STAGED = {"longestLoop": 24}
UNFOLDED = {"directResults": 0, "directSources": 0, "directPairs": 0}
# A size that gets several tiles of each side, the last of them ragged.
SIZE_FOR = {64: 131, 128: 203}


def products(style, tile, rows, columns, k, **settings):
    """Between them, the runs read each operand both ways."""
    m, n, name = SIZE_FOR[rows], SIZE_FOR[columns], f"product/{tile}"

    def run(mode, source, tuning, *loads):
        loaded = [f"{name}/{load}" for load in loads if style == "tiled"]
        variants = [f"matmul/{style}", f"{name}/{mode}", *loaded]
        return Run(f"{tile}-{mode}", style, source, variants, LARGE_TILES | tuning, **settings)

    return [
        run("whole", f"n({m}, {n}).addmm(n({m}, {k}), n({k}, {n}))", {}, "a/along-k", "b/across-k"),
        run("split", f"n({m}, {n}).addmm(n({m}, {k + 32}), n({k + 32}, {n}))", SPLIT),
        run("staged", f"n({k}, {m}).T @ n({n}, {k}).T", STAGED, "a/across-k", "b/along-k"),
    ]


def convolutions(style):
    def variants(edge, taps):
        parts = [f"features/{edge}", f"weight/{edge}", f"image/{taps}"]
        return [f"convolution/{part}/{style}" for part in parts]

    inside = "a, w = n(2, 4, 7, 6), n(6, 2, 3, 2); pulled(F.conv2d(a, w, n(6), groups=2), a, w)"
    padded = "a, w = n(2, 3, 9, 8), n(5, 3, 3, 3); pulled(F.conv2d(a, w, None, 2, 1), a, w)"
    # Thread by thread, this sums again the rows whose weights are not finite.
    infinite = """
a, w = spoiled(n(2, 9, 5, 8), torch.inf, -torch.inf), spoiled(n(9, 70, 3, 3), *[torch.inf, -torch.inf, torch.nan] * 20)
F.conv_transpose2d(a, w, stride=2)"""
    tile = "128x128x8" if style == "tiled" else style
    return [
        Run(f"{style}-convolution", style, inside, variants("inside", "even-taps"), UNFOLDED),
        Run(f"{style}-padded-convolution", style, padded, variants("padded", "uneven-taps"), UNFOLDED),
        Run(
            f"{style}-infinite-weights",
            style,
            infinite,
            [f"convolution/image/uneven-taps/{style}", f"product/{tile}/split"],
            LARGE_TILES | SPLIT,
        ),
    ]


def convolutions_by_shape(way, source, tuning):
    variants = [f"convolution/{way}/{part}" for part in ("features", "image", "weight")]
    return Run(
        f"{way}-convolution",
        "tiled",
        f"a, w = {source}; pulled(F.conv2d(a, w, groups=a.shape[1] // w.shape[1]), a, w)",
        variants,
        tuning,
    )


def reductions(style, *ways):
    def run(mode, length, tuning):
        source = f"a, b = n(11, {length}), n({length}, 11); a.sum(1), b.sum(0), a.max(1), b.max(0), a.softmax(1), b.softmax(0)"
        return Run(
            f"{style}-reductions-{mode}", style, source, [f"reduce/{way}/{mode}" for way in ways], tuning
        )

    return [
        run("whole", 101, {}),
        run("split", 1501, {"longShare": 2, "splitShare": 2}),
        run("staged", 103 if style == "barrier-free" else 1503, {"longestLoop": 4}),
    ]


def meetings(way, subgroups):
    source = "n(3, 600).sum(1), n(40, 6).sum(1), n(300, 3).sum(0), n(5, 70).long().amax(1)"
    return [Run(f"meeting-in-{way}", "tiled", source, [f"reduce/{way}"], {"subgroups": subgroups})]


def maps(style, width):
    source = "a = n(7, 9); (a * n(9) + 1).relu(), a[:, 1:] - n(8, 7).T, n(6, 8) + n(6, 1) + torch.arange(8), (a @ n(9, 8)).relu() + n(8)"
    return Run(f"{style}-maps", style, source, [f"map/alone/{width}", "map/epilogue/single"])


def windows(mode, tuning):
    source = "a = n(3, 9, 8); pulled(F.max_pool2d(a, 3, 1), a), pulled(F.avg_pool2d(a, 4, 2, 1), a)"
    source += ", F.interpolate(a[None] * 1, 5, mode='bicubic')"
    variants = [f"pool/{kind}/{way}/{mode}" for kind in ("max", "average") for way in ("forward", "backward")]
    return Run(f"windows-{mode}", "barrier-free", source, [*variants, f"resample/{mode}"], tuning)


def attention(style, mode):
    """The stages end within a block, and in one of them the early queries have nothing to do."""
    size, moving, tuning = (8, "fours", {}) if mode == "whole" else (7, "single", {"longestLoop": 44})
    if style == "tiled":
        size, moving = 8, "fours"
    source = f"""
q, k, v, attend = x(4, 50, {size}), x(2, 47, {size}), x(2, 47, {size}), F.scaled_dot_product_attention
token = attend(q.detach()[:, :2], k.detach(), v.detach(), enable_gqa=True)
token, grads(attend(q, k, v, is_causal=True, enable_gqa=True), q, k, v)"""
    variants = [f"attention/{part}/{style}/{mode}" for part in ("output", "queries", "keys")]
    variants += [f"attention/{moving}", *[f"attention/decoding/{mode}"] * (style == "tiled")]
    return Run(
        f"{style}-attention-{mode}", style, source, variants, tuning | {"attentionTile": [4, 4, 4, 2, 2]}
    )


RUNS = [
    *(attention(style, mode) for style in ("barrier-free", "tiled") for mode in ("whole", "staged")),
    *products("barrier-free", "barrier-free", 64, 64, 37),
    *convolutions("barrier-free"),
    *reductions("barrier-free", "barrier-free"),
    windows("whole", {}),
    windows("staged", {"longestLoop": 3}),
    *products("tiled", "64x64x16", 64, 64, 37),
    *products("tiled", "64x128x16", 64, 128, 37),
    *products("tiled", "128x64x16", 128, 64, 37),
    *products("tiled", "128x128x8", 128, 128, 37),
    *products("tiled", "128x128x16", 128, 128, 39, workgroup_bytes=32_768),
    Run(
        "large-tiles-at-the-usual-threshold",
        "tiled",
        "n(70, 70).baddbmm(n(128, 70, 5), n(128, 5, 70))[::25]",
        ["product/128x128x8/whole"],
    ),
    *convolutions("tiled"),
    convolutions_by_shape("direct", "n(2, 3, 7, 6), n(6, 1, 3, 3)", {}),
    convolutions_by_shape("winograd", "n(2, 9, 7, 6), n(10, 9, 3, 3)", {"winogradFrom": 9}),
    *reductions("tiled", "along-rows", "across-rows"),
    *meetings("subgroups", 1),
    *meetings("memory", 0),
    maps("barrier-free", "single"),
    maps("tiled", "fours"),
]


@pytest.fixture(scope="module")
def tab_in(playwright):
    """Gives a tab that keeps to one style of kernel. It is not shared, since plans outlive their tuning."""
    opened = []

    @functools.cache
    def open_tab(style):
        opened.append(Tab(playwright))
        opened[-1].javascript(
            f"borch.gpuIfAny().avoidBarriers = {json.dumps(style == 'barrier-free')};"
            "globalThis.usual = { ...borch.tuning };"
        )
        return opened[-1]

    yield open_tab
    for tab in opened:
        tab.close()


def runs_so_far(tab):
    return tab.javascript("return borch.variantRuns()")


@pytest.mark.parametrize("run", RUNS, ids=lambda run: run.id)
def test_a_variant_runs_and_agrees_with_torch(run, tab_in):
    tab = tab_in(run.style)
    if (
        tab.javascript("return borch.gpuIfAny().device.limits.maxComputeWorkgroupStorageSize")
        < run.workgroup_bytes
    ):
        pytest.skip("this adapter has too little workgroup memory")
    tab.javascript(
        f"Object.assign(borch.tuning, usual, {run.tuning}); borch.gpuIfAny().workgroupBytes = {run.workgroup_bytes}"
    )
    before = runs_so_far(tab)
    # oneDNN has zeros of its own making, which PyTorch's plain kernels lack.
    with torch.backends.mkldnn.flags(enabled=False, allow_tf32=None):
        Case(run.id, WHOLE_NUMBERS + run.source).check(tab, "webgpu")
    assert set(run.variants) <= {name for name, count in runs_so_far(tab).items() if count > before[name]}


def test_every_variant_has_a_run(tab_in):
    assert set(runs_so_far(tab_in("tiled"))) == {name for run in RUNS for name in run.variants}
