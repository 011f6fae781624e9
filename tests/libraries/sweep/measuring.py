"""Runs on both sides: gives a model known weights, and returns its outputs and a sample of each gradient."""

import zlib
from collections.abc import Mapping

import numpy as np
import torch

_KEPT = 512
# One table serves every model, since drawing each weight would take longer than running it.
_NOISE = torch.from_numpy(np.random.RandomState(0).standard_normal(65_521).astype("float32"))


def _noise(name, like):
    rolled = _NOISE.roll(zlib.crc32(name.encode()) % len(_NOISE))
    return rolled.repeat(like.numel() // len(_NOISE) + 1)[: like.numel()].view(like.shape)


def _fill(model):
    """A library's own initial values leave gates shut and attention flat, which would hide faults."""
    for name, parameter in model.named_parameters():
        if parameter.is_floating_point() and parameter.numel():
            noise = _noise(name, parameter)
            if sum(size > 1 for size in parameter.shape) > 1:
                parameter.copy_(0.7 * noise / max(parameter[0].numel(), 8) ** 0.5)
            else:
                parameter.copy_(0.1 * noise + ("bias" not in name.rpartition(".")[2]))


def _tensors(value, path):
    if isinstance(value, torch.Tensor):
        yield path, value
    elif isinstance(value, (Mapping, list, tuple)):
        for key, item in value.items() if isinstance(value, Mapping) else enumerate(value):
            yield from _tensors(item, f"{path}.{key}")


def _summary(tensor):
    """Evenly spaced elements, and the norm, which covers the rest."""
    flat = tensor.detach().flatten().double()
    finite = flat.masked_fill(flat.abs() > 1e30, 0)
    return (
        tuple(tensor.shape),
        str(tensor.dtype),
        flat[:: len(flat) // _KEPT | 1].tolist(),
        finite.norm().item(),
    )


def _doubled(value):
    return value.double() if isinstance(value, torch.Tensor) and value.is_floating_point() else value


def measure(model, inputs, jitter=0, in_float64=False):
    """`jitter` moves each weight by about that part of itself."""
    with torch.no_grad():
        _fill(model.eval())
        for name, parameter in model.named_parameters() if jitter else ():
            if parameter.is_floating_point():
                parameter.mul_(1 + jitter * _noise(f"jitter of {name}", parameter))
    if in_float64:
        model, inputs = model.double(), {name: _doubled(value) for name, value in inputs.items()}
    torch.manual_seed(0)
    outputs = dict(_tensors(model(**inputs), "output"))
    found = {path: _summary(output) for path, output in outputs.items()}
    terms = [
        (output.masked_fill(output.abs() > 1e8, 0) * _noise(path, output)).sum()
        for path, output in outputs.items()
        if output.requires_grad
    ]
    if terms:
        sum(terms).backward()
    reached = {name: one.grad for name, one in model.named_parameters() if one.grad is not None}
    return found | {f"gradient of {name}": _summary(gradient) for name, gradient in reached.items()}
