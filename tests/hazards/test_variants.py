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


STAGED = {"longestLoop": 24}
TILES = [
    "128x128-8x16",
    "128x128-8x8",
    "128x64-8x8",
    "64x128-8x8",
    "96x64-12x4",
    "64x64-4x4",
    "32x128-4x8",
    "32x32-4x4",
]
DIRECT = ["direct1x256", "direct4x64", "direct4x256", "starter"]
UNFOLDED = {"directResults": 0, "directTerms": 0, "directPairs": 0}


def products(style, method, turn):
    """Several tiles of each side, the last of them ragged. Each `turn` reads the operands another way."""
    left = ["rows(131, k)", "rows(k, 131).T"][turn % 2]
    right = ["rows(k, 203)", "rows(203, k).T"][turn // 2 % 2]

    def run(mode, k, splits, padding):
        source = f"""
k, rows = {k}, lambda count, length: n(count, length + {padding})[:, :length]
n(131, 203).addmm({left}, {right})"""
        variants = [f"matmul/{style}", f"product/{method}/{mode}"]
        return Run(f"{method}-{mode}", style, source, variants, {"candidate": method, "splits": splits})

    # With the padding, rows can be loaded in fours.
    return [run("whole", 39, 1, padding=1), run("split", 69, 3, padding=0)]


def staged_product(style):
    tuning = STAGED | {"splits": 2}
    return Run(
        f"{style}-staged-product", style, "n(99, 35).T @ n(33, 99).T", [f"product/staged/{style}"], tuning
    )


def convolutions(style):
    def variants(edge, taps):
        parts = [f"features/{edge}", f"weight/{edge}", f"image/{taps}"]
        return [f"convolution/{part}/{style}" for part in parts]

    inside = "a, w = n(2, 4, 7, 6), n(6, 2, 3, 2); pulled(F.conv2d(a, w, n(6), groups=2), a, w)"
    padded = "a, w = n(2, 3, 9, 8), n(5, 3, 3, 3); pulled(F.conv2d(a, w, None, 2, 1), a, w)"
    pointwise = "a, w = n(2, 4, 7, 6), n(6, 2, 1, 1); pulled(F.conv2d(a, w, n(6), groups=2), a, w)"
    mixing = [f"convolution/pointwise/{part}/{style}" for part in ("features", "image", "weight")]
    # Thread by thread, this sums again the rows whose weights are not finite.
    infinite = """
a, w = spoiled(n(2, 9, 5, 8), torch.inf, -torch.inf), spoiled(n(9, 70, 3, 3), *[torch.inf, -torch.inf, torch.nan] * 20)
F.conv_transpose2d(a, w, stride=2)"""
    tile = "32x128-4x8" if style == "tiled" else style
    return [
        Run(f"{style}-convolution", style, inside, variants("inside", "even-taps"), UNFOLDED),
        Run(f"{style}-padded-convolution", style, padded, variants("padded", "uneven-taps"), UNFOLDED),
        Run(f"{style}-pointwise-convolution", style, pointwise, mixing, UNFOLDED),
        Run(
            f"{style}-infinite-weights",
            style,
            infinite,
            [f"convolution/image/uneven-taps/{style}", f"product/{tile}/split"],
            {"candidate": tile, "splits": 3},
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
    return Run(f"{style}-maps", style, source, [f"map/{width}", "map/epilogue"])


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
    variants = [f"attention/{part}/{style}/{mode}" for part in ("output", "keys")]
    variants += [
        f"attention/{moving}",
        f"attention/{'decoding' if style == 'tiled' else 'queries/barrier-free'}/{mode}",
    ]
    return Run(
        f"{style}-attention-{mode}", style, source, variants, tuning | {"attentionTile": [4, 4, 4, 2, 2, 2]}
    )


RUNS = [
    *products("barrier-free", "barrier-free", 0),
    staged_product("barrier-free"),
    *(attention(style, mode) for style in ("barrier-free", "tiled") for mode in ("whole", "staged")),
    *convolutions("barrier-free"),
    *reductions("barrier-free", "barrier-free"),
    windows("whole", {}),
    windows("staged", {"longestLoop": 3}),
    *(run for turn, method in enumerate(TILES + DIRECT) for run in products("tiled", method, turn)),
    staged_product("tiled"),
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
    tab.javascript(f"Object.assign(borch.tuning, usual, {run.tuning})")
    before = runs_so_far(tab)
    # oneDNN has zeros of its own making, which PyTorch's plain kernels lack.
    with torch.backends.mkldnn.flags(enabled=False, allow_tf32=None):
        Case(run.id, WHOLE_NUMBERS + run.source).check(tab, "webgpu")
    assert set(run.variants) <= {name for name, count in runs_so_far(tab).items() if count > before[name]}


def test_every_variant_has_a_run(tab_in):
    assert set(runs_so_far(tab_in("tiled"))) == {name for run in RUNS for name in run.variants}
