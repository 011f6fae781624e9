import pytest
from harness import Case, RemoteError


def convolution(name, call, *shapes):
    operands = ", ".join(f"x{shape} / 3" for shape in shapes)
    return Case(name, f"t = [{operands}]; grads(F.{call}, *t)")


# These run on the kernels of a real GPU as well.
KERNELS = [
    convolution("conv-unpadded", "conv2d(*t)", (3, 5, 9, 11), (7, 5, 3, 3), (7,)),
    convolution("conv-strided-odd-image", "conv2d(*t, 2, 1)", (2, 18, 9, 8), (67, 18, 3, 3), (67,)),
    convolution(
        "conv-phases-without-taps", "conv2d(*t, None, (2, 3), 0, (2, 1), 2)", (2, 4, 7, 2), (6, 2, 2, 1)
    ),
    convolution(
        "conv-transposed-3d",
        "conv_transpose3d(*t, (2, 1, 3), 1, (1, 0, 2), 2, 2)",
        (2, 4, 3, 4, 2),
        (4, 3, 2, 3, 3),
        (6,),
    ),
    Case(
        "batch-norm-short-rows",
        "a, w, b = x(6, 5, 7, 3), x(5), x(5); m, v = torch.zeros(5), torch.ones(5); grads(F.batch_norm(a, m, v, w, b, True), a, w, b), m, v",
    ),
    Case(
        "batch-norm-long-rows",
        "a, w, b = x(9, 2, 65, 63), x(2), x(2); m, v = torch.zeros(2), torch.ones(2); grads(F.batch_norm(a + 9, m, v, w, b, True) / 30, a, w, b), m, v",
    ),
    Case("layer-norm", "a, w, b = x(3, 11, 70), x(70), x(70); grads(F.layer_norm(a, (70,), w, b), a, w, b)"),
]

CASES = [
    *KERNELS,
    convolution("conv-same-even-kernel", "conv1d(*t, padding='same')", (3, 10), (4, 3, 4)),
    convolution("conv-several-chunks", "conv2d(*t, padding=1) / 9", (5, 2, 19, 21), (3, 2, 3, 3), (3,)),
    Case(
        "conv-second-derivative",
        "a, w = x(2, 2, 5, 5), x(3, 2, 2, 2); second_grads(F.conv2d(a, w / 4, None, 2, 1).tanh(), a, w)",
    ),
    Case(
        "conv-float64",
        "a, w = x(1, 2, 5, dtype=torch.float64), x(2, 3, 2, dtype=torch.float64); grads(F.conv_transpose1d(a, w, stride=2), a, w)",
    ),
    Case(
        "max-pool", "a = x(2, 3, 9, 8); y, i = F.max_pool2d(a, 3, 2, 1, (1, 2), True, True); grads(y, a), i"
    ),
    Case(
        "avg-pool",
        "a = x(2, 3, 9, 8); grads(F.avg_pool2d(a, 3, 2, 1, True), a), grads(F.avg_pool2d(a, 3, 2, 1, True, False), a)",
    ),
    Case(
        "adaptive-pools",
        "a = x(2, 3, 7, 5); grads(F.adaptive_avg_pool2d(a, (3, 8)) + F.adaptive_max_pool2d(a, (3, 8)), a)",
    ),
    Case(
        "pools-second-derivative",
        "a = x(2, 6, 7); second_grads((F.max_pool2d(a, 2) * F.avg_pool2d(a, 2)).tanh(), a)",
    ),
    Case(
        "results-may-be-overwritten",
        "a = x(3, 2, 4, 4); grads(F.batch_norm(F.max_pool2d(a, 2).relu_(), None, None, training=True).relu_(), a)",
    ),
    Case(
        "norms-second-derivative",
        "a, w, b = x(5, 4, 4), x(4), x(4); y = F.batch_norm(a, None, None, w, b, True) + F.layer_norm(a, (4,), w, b) + F.group_norm(a, 2, w) + F.rms_norm(a, (4,), w); second_grads(y.tanh() / 4, a, w, b)",
    ),
    Case(
        "variance-far-from-zero",
        "a = x(5000, 2, grad=False) + 3000; v = torch.ones(2); F.batch_norm(a, torch.zeros(2), v, training=True, momentum=1.0); v",
    ),
    Case(
        "seeded-network-trains-then-evaluates",
        """
        torch.manual_seed(0)
        net = nn.Sequential(
            nn.Conv2d(2, 4, 3, padding="same", padding_mode="reflect"), nn.BatchNorm2d(4, momentum=None), nn.MaxPool2d(2),
            nn.ConvTranspose2d(4, 6, 3, 2, bias=False), nn.InstanceNorm2d(6, affine=True, track_running_stats=True),
            nn.LazyConv2d(4, 2, groups=2), nn.LazyBatchNorm2d(), nn.GroupNorm(2, 4), nn.AvgPool2d(2), nn.AdaptiveAvgPool2d((None, 2)),
            nn.Flatten(), nn.LayerNorm(24), nn.RMSNorm(24),
        )
        print(net)
        net(x(3, 2, 6, 6)), net(x(3, 2, 6, 6))
        print(net.eval())
        grads(net(x(1, 2, 6, 6)), *net.parameters()), net.state_dict()
        """,
    ),
    Case(
        "transposed-output-size",
        "nn.ConvTranspose2d(1, 1, 3, 2)(x(1, 1, 4, 4), output_size=(1, 1, 9, 10)).shape",
    ),
    Case(
        "node-names",
        "[type(f(x(2, 2, 4, 4)).grad_fn).__name__ for f in (nn.Conv2d(2, 2, 1), nn.MaxPool2d(2), nn.AvgPool2d(2), nn.AdaptiveAvgPool2d(1), nn.BatchNorm2d(2), nn.LayerNorm(4))]",
    ),
    Case(
        "resized-bytes-are-exact",
        "torch.manual_seed(0); a = torch.randint(0, 256, (1, 3, 37, 29), dtype=torch.uint8); [F.interpolate(a, size, mode=mode, antialias=smooth) for size in ((9, 13), (50, 29)) for mode in ('bilinear', 'bicubic') for smooth in (False, True)], F.interpolate(a, 11)",
    ),
    Case(
        "antialiased",
        "a = x(1, 2, 17, 9); [grads(F.interpolate(a, (5, 12), mode=mode, antialias=True), a) for mode in ('bilinear', 'bicubic', 'lanczos')]",
    ),
    Case(
        "scale-factors-near-whole-ones",
        "[F.interpolate(x(1, 1, *size, grad=False), scale_factor=f, mode=mode) for f in (1.0, 1.1, 2.1) for size, modes in (((4,), ('nearest', 'linear')), ((4, 7), ('nearest', 'nearest-exact', 'bilinear', 'bicubic')), ((4, 130), ('nearest',))) for mode in modes]",
    ),
    Case(
        "resizing-second-derivative",
        "a = x(1, 2, 3, 4); second_grads(nn.Upsample(scale_factor=(2, 1.5), mode='bilinear')(a).tanh(), a)",
    ),
    Case(
        "spatial-transformer",
        "a, t = x(2, 3, 5, 6), x(2, 2, 3); grads(F.grid_sample(a, F.affine_grid(t, (2, 3, 4, 7), False), align_corners=False), a, t)",
    ),
    Case(
        "patches-round-trip",
        "a = x(2, 3, 6, 5); grads(nn.Fold((6, 5), 3, 1, 1, 2)(nn.Unfold(3, 1, 1, 2)(a)), a)",
    ),
    Case(
        "shuffles",
        "a = x(2, 8, 2, 3); grads(nn.Sequential(nn.PixelShuffle(2), nn.PixelUnshuffle(2), nn.ChannelShuffle(2))(a), a)",
    ),
    Case(
        "fractional-pool-is-seeded",
        "torch.manual_seed(1); nn.FractionalMaxPool2d(2, output_ratio=0.6, return_indices=True)(x(2, 3, 11, 14))",
    ),
    Case(
        "group-statistics",
        "[t.detach() for t in torch.native_group_norm(x(2, 6, 5), x(6), None, 2, 6, 5, 3, 1e-5)]",
    ),
    Case(
        "spare-random-samples",
        "F.fractional_max_pool3d(x(2, 5, 6, 7), 2, 3, _random_samples=x(3, 2, 3, grad=False).sigmoid())",
    ),
    Case("wrong-channels", "nn.Conv2d(3, 4, 3)(x(2, 1, 8, 8))", raises=True),
    Case("wrong-rank", "nn.Conv2d(3, 4, 3)(x(8, 8))", raises=True),
    Case("wrong-dtype", "nn.Conv2d(1, 4, 3)(x(1, 1, 8, 8).double())", raises=True),
    Case("kernel-too-large", "nn.Conv2d(1, 4, 5)(x(1, 1, 3, 3))", raises=True),
    Case("pooled-to-nothing", "nn.MaxPool2d(2)(x(4, 1, 1))", raises=True),
    Case("batch-of-one", "nn.BatchNorm1d(3)(x(1, 3))", raises=True),
    Case("wrong-features", "nn.BatchNorm1d(3)(x(2, 4))", raises=True),
    Case("wrong-normalized-shape", "nn.LayerNorm(3)(x(2, 4))", raises=True),
]


@pytest.mark.parametrize("case", CASES)
def test_agrees_with_torch(case, tab, backend):
    case.check(tab, backend)


@pytest.mark.parametrize("case", KERNELS)
def test_kernels_for_real_gpus(case, hardware_tab):
    case.check(hardware_tab, "webgpu")


@pytest.mark.parametrize("call", ["conv1d(big, big // big)", "max_pool2d(big, 1)", "avg_pool2d(big, 1)"])
def test_integers_that_float64_would_round_are_refused(call, tab, backend):
    with pytest.raises(RemoteError, match="exact only while"):
        tab.run(f"big = torch.tensor([[[2**60 + 1]]]); F.{call}", backend)
