"""An infinity meets just the zeros that it meets in PyTorch: none of a tile's or a stride's making."""

import pytest
import torch
from harness import Case

# Each operand in turn, and then the gradient, has an infinity at its first, a middle and its last element.
SPOILING = """
def with_infinities(function, *shapes):
    found = []
    for spoiled in range(len(shapes) + 1):
        for part in (0, 0.55, 1):
            def ones(shape, number):
                t = torch.ones(shape)
                t.view(-1)[int(part * (t.numel() - 1))] = torch.inf if number == spoiled else 2
                return t
            inputs = [ones(shape, number).requires_grad_() for number, shape in enumerate(shapes)]
            result = function(*inputs)
            found.append((result, torch.autograd.grad(result, inputs, ones(result.shape, len(shapes)))))
    return found
"""

CALLS = {
    "matmul": "torch.matmul, (5, 19), (19, 7)",
    "transposed-1d": "lambda a, w: F.conv_transpose1d(a, w, None, 3, 1, 2), (2, 3, 5), (3, 2, 4)",
    "transposed-2d": "lambda a, w: F.conv_transpose2d(a, w, stride=2), (1, 2, 5, 4), (2, 3, 3, 3)",
    "transposed-3d": "lambda a, w: F.conv_transpose3d(a, w, stride=(1, 2, 3)), (1, 2, 3, 3, 2), (2, 2, 2, 3, 2)",
    "padded-groups": "lambda a, w: F.conv2d(a, w, padding=1, groups=2), (2, 4, 5, 5), (4, 2, 3, 3)",
    "dilated-strides": "lambda a, w: F.conv2d(a, w, stride=2, dilation=(2, 3)), (1, 2, 8, 9), (2, 2, 3, 2)",
    "wide-transposed": "lambda a, w: F.conv_transpose2d(a, w, None, 2, 1), (1, 9, 3, 4), (9, 9, 3, 3)",
    "bilinear": "lambda a: F.interpolate(a, (6, 11), mode='bilinear', align_corners=True), (1, 2, 6, 6)",
    "bicubic": "lambda a: F.interpolate(a, (6, 11), mode='bicubic'), (1, 2, 6, 6)",
    "same-size": "lambda a: F.interpolate(a, 6, mode='bicubic'), (1, 2, 6, 6)",
    "antialiased": "lambda a: F.interpolate(a, (6, 4), mode='bilinear', antialias=True), (1, 2, 6, 6)",
    "max-pool": "lambda a: F.max_pool2d(a, 3, 2, 1), (2, 6, 6)",
    "average-pool": "lambda a: F.avg_pool2d(a, 3, 2, 1, True), (2, 6, 6)",
}


@pytest.mark.parametrize("name", CALLS)
def test_agrees_with_torch(name, tab, backend):
    # oneDNN skips padding and has zeros of its own, so PyTorch's plain kernels are the judge.
    with torch.backends.mkldnn.flags(enabled=False, allow_tf32=None):
        Case(name, f"{SPOILING}with_infinities({CALLS[name]})").check(tab, backend)


def test_a_factor_that_changes_no_size(tab):
    source = """
        a = x(1, 2, 6, 5)
        [grads(F.interpolate(a, None, factor, mode, antialias=antialias), a)
         for factor in (1.1, (1.1, 2.0)) for mode in ("bilinear", "bicubic") for antialias in (False, True)]"""
    Case("unchanged", source).check(tab, "cpu")
