"""Convolutions, pooling, normalisation and resampling."""

import math
import struct
from collections.abc import Callable
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

from ..extents import is_dynamic
from ..graph import Value
from .table import along, integers, listed, node, opset, plain, require, require_opset, rule, typed

_AWKWARD_FACTOR = "this `scale_factor`, without `recompute_scale_factor=True`,"


def _batched(op: str, dims: int, input: Tensor, *rest: Any, **attributes: Any) -> Value:
    """ONNX's op needs a batch, where PyTorch's also takes one sample of `dims` spatial dimensions."""
    rest = tuple(one for one in rest if one is not None)
    if input.ndim == dims + 2:
        return node(op, input, *rest, **attributes)
    return along("Squeeze", node(op, input[None], *rest, **attributes), [0])


@rule("conv1d conv2d conv3d")
def _conv(
    input: Tensor,
    weight: Tensor,
    bias: Tensor | None = None,
    stride: Any = 1,
    padding: Any = 0,
    dilation: Any = 1,
    groups: int = 1,
) -> Value:
    kernel = plain(weight.shape[2:])
    dims, dilations = len(kernel), plain(dilation, len(kernel))
    if padding == "same":
        totals = [step * (size - 1) for step, size in zip(dilations, kernel, strict=True)]
        pads = [total // 2 for total in totals] + [total - total // 2 for total in totals]
    else:
        pads = plain(0 if padding == "valid" else padding, dims) * 2
    window = {"kernel_shape": kernel, "strides": plain(stride, dims), "dilations": dilations, "pads": pads}
    return _batched("Conv", dims, input, weight, bias, group=int(groups), **window)


@rule("conv_transpose1d conv_transpose2d conv_transpose3d")
def _conv_transpose(
    input: Tensor,
    weight: Tensor,
    bias: Tensor | None = None,
    stride: Any = 1,
    padding: Any = 0,
    output_padding: Any = 0,
    groups: int = 1,
    dilation: Any = 1,
) -> Value:
    dims = weight.ndim - 2
    window = {
        "kernel_shape": plain(weight.shape[2:]),
        "strides": plain(stride, dims),
        "dilations": plain(dilation, dims),
        "pads": plain(padding, dims) * 2,
        "output_padding": plain(output_padding, dims),
    }
    return _batched("ConvTranspose", dims, input, weight, bias, group=int(groups), **window)


def _window(dims: int, kernel_size: Any, stride: Any, padding: Any, ceil_mode: bool) -> dict[str, Any]:
    kernel, strides, pads = (plain(one, dims) for one in (kernel_size, stride or kernel_size, padding))
    # PyTorch leaves out a last window that would start in the padding, and runtimes differ on it.
    may_overshoot = any(step + pad > size for size, step, pad in zip(kernel, strides, pads, strict=True))
    require(not (ceil_mode and may_overshoot), "`ceil_mode` with a stride and padding that exceed the kernel")
    return {"kernel_shape": kernel, "strides": strides, "pads": pads * 2, "ceil_mode": int(ceil_mode)}


def _is_whole(dims: int, input: Tensor, kernel_size: Any, padding: Any) -> bool:
    """Whether the kernel follows the input's size, as in `max_pool1d(x, x.size(2))`."""
    kernel = listed(kernel_size, dims)
    return is_dynamic(*kernel) and not any(listed(padding)) and kernel == list(input.shape[-dims:])


def _adaptive(dims: int, input: Tensor, output_size: Any, op: str, reduce: Callable[..., Tensor]) -> Any:
    sizes, counts = input.shape[-dims:], listed(output_size, dims)
    if counts == [1] * dims:
        return _batched(f"Global{op}", dims, input)
    if not is_dynamic(*sizes) and None not in counts and not any(map(int.__mod__, sizes, plain(counts))):
        kernel = list(map(int.__floordiv__, sizes, plain(counts)))
        return _batched(op, dims, input, kernel_shape=kernel, strides=kernel)
    for dim, size, count in zip(range(input.ndim - dims, input.ndim), sizes, counts, strict=True):
        if count is not None:
            spans = [slice(i * size // count, -(-(i + 1) * size // count)) for i in range(count)]
            input = torch.stack([reduce(input[(slice(None),) * dim + (span,)], dim) for span in spans], dim)
    return input


def _pooling(dims: int) -> None:
    @rule(f"max_pool{dims}d")
    def largest(
        input: Tensor,
        kernel_size: Any,
        stride: Any = None,
        padding: Any = 0,
        dilation: Any = 1,
        ceil_mode: bool = False,
        return_indices: bool = False,
    ) -> Value:
        require(not return_indices, "`return_indices`")
        if _is_whole(dims, input, kernel_size, padding):
            return _batched("GlobalMaxPool", dims, input)
        window = _window(dims, kernel_size, stride, padding, ceil_mode)
        return _batched("MaxPool", dims, input, dilations=plain(dilation, dims), **window)

    @rule(f"avg_pool{dims}d")
    def average(
        input: Tensor,
        kernel_size: Any,
        stride: Any = None,
        padding: Any = 0,
        ceil_mode: bool = False,
        count_include_pad: bool = True,
        divisor_override: int | None = None,
    ) -> Value:
        require(divisor_override is None, "`divisor_override`")
        if _is_whole(dims, input, kernel_size, padding):
            return _batched("GlobalAveragePool", dims, input)
        window = _window(dims, kernel_size, stride, padding, ceil_mode)
        if ceil_mode and count_include_pad:
            # The padding counts, and what a window covers beyond it does not.
            input = F.pad(input, [pad for pad in plain(padding, dims)[::-1] for _ in range(2)])
            window["pads"], count_include_pad = [0] * 2 * dims, False
        return _batched("AveragePool", dims, input, count_include_pad=int(count_include_pad), **window)

    @rule(f"adaptive_max_pool{dims}d")
    def adaptive_largest(input: Tensor, output_size: Any, return_indices: bool = False) -> Any:
        require(not return_indices, "`return_indices`")
        return _adaptive(dims, input, output_size, "MaxPool", torch.amax)

    @rule(f"adaptive_avg_pool{dims}d")
    def adaptive_average(input: Tensor, output_size: Any) -> Any:
        return _adaptive(dims, input, output_size, "AveragePool", torch.mean)


for _dims in (1, 2, 3):
    _pooling(_dims)


def _standardized(input: Tensor, dims: list[int], eps: float, centres: bool = True) -> Tensor:
    wide = input.float() if input.dtype is torch.float16 else input
    centred = wide - wide.mean(dims, keepdim=True) if centres else wide
    return (centred / ((centred**2).mean(dims, keepdim=True) + eps).sqrt()).to(input.dtype)


def _affine(input: Tensor, weight: Tensor | None, bias: Tensor | None, trailing: int = 0) -> Tensor:
    """`trailing` dimensions follow those of the weight."""
    index = (..., *[None] * trailing)
    scaled = input if weight is None else input * weight[index]
    return scaled if bias is None else scaled + bias[index]


def _without_update(norm: Callable[..., Tensor], flag: str, default: bool) -> Callable[..., Tensor]:
    """A graph has no running statistics to update, and an output that is measured does not depend on them."""

    def run(
        input: Tensor, running_mean: Any = None, running_var: Any = None, *args: Any, **kwargs: Any
    ) -> Tensor:
        measures = args[2] if len(args) > 2 else kwargs.get(flag, default)
        return norm(input, *((None, None) if measures else (running_mean, running_var)), *args, **kwargs)

    return run


@rule("F.batch_norm", stand_in=_without_update(F.batch_norm, "training", False))
def _batch_norm(
    input: Tensor,
    running_mean: Any,
    running_var: Any,
    weight: Tensor | None = None,
    bias: Tensor | None = None,
    training: bool = False,
    momentum: float = 0.1,
    eps: float = 1e-5,
) -> Any:
    if training:
        return _affine(_standardized(input, [0, *range(2, input.ndim)], eps), weight, bias, input.ndim - 2)
    weight = torch.ones_like(running_mean) if weight is None else weight
    bias = torch.zeros_like(running_mean) if bias is None else bias
    statistics = (typed(one, input.dtype) for one in (weight, bias, running_mean, running_var))
    return node("BatchNormalization", input, *statistics, epsilon=float(eps))


@rule("instance_norm", stand_in=_without_update(F.instance_norm, "use_input_stats", True))
def _instance_norm(
    input: Tensor,
    running_mean: Any = None,
    running_var: Any = None,
    weight: Tensor | None = None,
    bias: Tensor | None = None,
    use_input_stats: bool = True,
    momentum: float = 0.1,
    eps: float = 1e-5,
) -> Any:
    if not use_input_stats:
        return _batch_norm(input, running_mean, running_var, weight, bias, eps=eps)
    return _affine(_standardized(input, list(range(2, input.ndim)), eps), weight, bias, input.ndim - 2)


@rule("group_norm")
def _group_norm(
    input: Tensor, num_groups: int, weight: Any = None, bias: Any = None, eps: float = 1e-5
) -> Tensor:
    groups = _standardized(input.reshape(input.shape[0], num_groups, -1), [2], eps)
    return _affine(groups.reshape(input.shape), weight, bias, input.ndim - 2)


@rule("layer_norm")
def _layer_norm(
    input: Tensor, normalized_shape: Any, weight: Any = None, bias: Any = None, eps: float = 1e-5
) -> Any:
    count = len(listed(normalized_shape))
    if opset() < 17 or weight is None:
        return _affine(_standardized(input, list(range(-count, 0)), eps), weight, bias)
    affine = (typed(one, input.dtype) for one in (weight, bias) if one is not None)
    return node("LayerNormalization", input, *affine, axis=-count, epsilon=float(eps))


@rule("rms_norm")
def _rms_norm(input: Tensor, normalized_shape: Any, weight: Any = None, eps: float | None = None) -> Tensor:
    eps = torch.finfo(torch.promote_types(input.dtype, torch.float32)).eps if eps is None else eps
    dims = list(range(-len(listed(normalized_shape)), 0))
    return _affine(_standardized(input, dims, eps, centres=False), weight, None)


@rule("local_response_norm")
def _local_response_norm(
    input: Tensor, size: int, alpha: float = 1e-4, beta: float = 0.75, k: float = 1.0
) -> Tensor:
    squares = F.pad(input.square(), [0, 0] * (input.ndim - 2) + [size // 2, (size - 1) // 2])
    return input / (k + alpha * squares.unfold(1, size, 1).mean(-1)) ** beta


@rule("pixel_shuffle")
def _pixel_shuffle(input: Tensor, upscale_factor: int) -> Tensor:
    blocks = input.unflatten(-3, (-1, upscale_factor, upscale_factor))
    return blocks.movedim((-4, -3), (-3, -1)).flatten(-4, -3).flatten(-2)


@rule("pixel_unshuffle")
def _pixel_unshuffle(input: Tensor, downscale_factor: int) -> Tensor:
    blocks = input.unflatten(-1, (-1, downscale_factor)).unflatten(-3, (-1, downscale_factor))
    return blocks.movedim((-3, -1), (-4, -3)).flatten(-5, -3)


rule("channel_shuffle")(lambda input, groups: input.unflatten(1, (groups, -1)).transpose(1, 2).flatten(1, 2))


@rule("F.unfold")
def _patches(input: Tensor, kernel_size: Any, dilation: Any = 1, padding: Any = 0, stride: Any = 1) -> Tensor:
    (rows, columns), (down, across) = plain(padding, 2), plain(dilation, 2)
    (height, width), strides = plain(kernel_size, 2), plain(stride, 2)
    padded = F.pad(input, [columns, columns, rows, rows])
    windows = padded.unfold(-2, down * (height - 1) + 1, strides[0]).unfold(
        -2, across * (width - 1) + 1, strides[1]
    )
    return windows[..., ::down, ::across].flatten(-4, -3).movedim(-3, -1).flatten(-4, -2)


def _nearest(input: Tensor, sizes: list[Any], scales: list[Any], offset: float) -> Tensor:
    """Looks up PyTorch's pixels, since `Resize` divides where it multiplies, and may round to the next one."""
    for dim, (size, scale) in enumerate(zip(sizes, scales, strict=True), 2):
        length = input.shape[dim]
        step = torch.tensor(length / size if scale is None else 1 / scale, dtype=torch.float32)
        places = (torch.arange(size, dtype=torch.float32) + offset) * step
        input = input.index_select(dim, places.long().clamp(max=length - 1))
    return input


@rule("interpolate upsample")
def _interpolate(
    input: Tensor,
    size: Any = None,
    scale_factor: Any = None,
    mode: str = "nearest",
    align_corners: bool | None = None,
    recompute_scale_factor: bool | None = None,
    antialias: bool = False,
) -> Any:
    dims = input.ndim - 2
    scales: list[Any] = [None] * dims
    sizes = listed(size, dims)
    if size is None:
        factors = [float(factor) for factor in listed(scale_factor, dims)]
        sizes = [math.floor(length * factor) for length, factor in zip(input.shape[2:], factors, strict=True)]
        scales = scales if recompute_scale_factor or align_corners else factors
    for length, scale in zip(input.shape[2:], scales, strict=True):
        # Where the size comes out as the input's or twice that, some of PyTorch's kernels ignore the factor.
        if scale and 1 < scale < 3 and 0 < scale % 1 < 0.5:
            require(not is_dynamic(length) and length * (scale % 1) >= 1, _AWKWARD_FACTOR)
    if mode == "area":
        return _adaptive(dims, input, sizes, "AveragePool", torch.mean)
    if mode.startswith("nearest"):
        if mode != "nearest" or any(scale not in (1, 2, 4, 8) for scale in scales):
            return _nearest(input, sizes, scales, 0 if mode == "nearest" else 0.5)
        options: dict[str, Any] = {
            "mode": "nearest",
            "nearest_mode": "floor",
            "coordinate_transformation_mode": "asymmetric",
        }
    else:
        grid = "align_corners" if align_corners else "half_pixel"
        options = {"mode": "cubic" if mode == "bicubic" else "linear", "coordinate_transformation_mode": grid}
    if antialias:
        require(mode == "bilinear" and not align_corners and scales[0] is None, "this kind of `antialias`")
        require(input.is_floating_point(), "`antialias` on bytes")
        require_opset(18)
        options |= {"antialias": 1, "exclude_outside": 1}
    absent = None if opset() >= 13 else typed([], torch.float32)
    if scales[0] is None:
        return node("Resize", input, absent, absent, integers([*input.shape[:2], *sizes]), **options)
    # The runtime finds the sizes from the factors as float32, which must not round them down.
    is_exact = all(struct.unpack("f", struct.pack("f", scale))[0] == scale for scale in scales)
    require(is_exact, _AWKWARD_FACTOR)
    return node("Resize", input, absent, typed([1.0, 1.0, *scales], torch.float32), **options)


rule("upsample_nearest")(lambda input, size=None, scale_factor=None: _interpolate(input, size, scale_factor))
rule("upsample_bilinear")(
    lambda input, size=None, scale_factor=None: _interpolate(input, size, scale_factor, "bilinear", True)
)
