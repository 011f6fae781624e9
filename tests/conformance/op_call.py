"""Source that both sides run: calls one op_db entry on its samples, with gradients where it has them."""

import functools

import torch

# Entries whose samples are not laid out as the function of that name takes them.
ADAPTERS = {
    "where": lambda x, condition, other: torch.where(condition, x, other),
    "einsum": lambda tensors, equation: torch.einsum(equation, *tensors),
    "polygamma": lambda x, n: torch.polygamma(n, x),
    "special.polygamma": lambda x, n: torch.special.polygamma(n, x),
    "resize_": lambda x, shape: x.clone().resize_(shape),
    "resize_as_": lambda x, other: x.clone().resize_as_(other),
    "nn.functional.embedding": lambda w, i, **k: torch.nn.functional.embedding(i, w, **k),
    "nn.functional.embedding_bag": lambda w, i, **k: torch.nn.functional.embedding_bag(i, w, **k),
    "zero_": lambda x: x.clone().zero_(),
    "unfold": lambda x, *args: x.unfold(*args),
}
IN_PLACE_DRAWS = {"cauchy", "exponential", "geometric", "log_normal", "uniform", "normal.in_place"}


def resolve(name, label):
    """The function for an entry, or None if this `torch` does not offer it."""
    method = f"{name}_" if label in IN_PLACE_DRAWS else name
    try:
        found = functools.reduce(getattr, name.split("."), torch) if method == name else None
    except AttributeError:
        found = None
    if not callable(found) or isinstance(found, type):
        member = getattr(torch.Tensor, method, None) if "." not in name else None
        if member is None:
            return None
        found = member if callable(member) else lambda x: getattr(x, name)
    return ADAPTERS.get(name, found)


def tensors_in(value):
    if isinstance(value, torch.Tensor):
        return [value]
    if isinstance(value, dict):
        value = list(value.values())
    return [t for item in value for t in tensors_in(item)] if isinstance(value, (list, tuple)) else []


def gradients(result, arguments):
    inputs = [t for t in tensors_in(arguments) if t.requires_grad]
    outputs = [torch.view_as_real(t) if t.is_complex() else t for t in tensors_in(result) if t.requires_grad]
    if not inputs or not outputs:
        return []
    weights = [
        torch.tensor([(i * 7 % 11 - 3) / 4 for i in range(t.numel())], dtype=t.dtype).view(t.shape)
        for t in outputs
    ]
    return torch.autograd.grad(outputs, inputs, weights, materialize_grads=True)


def run_sample(function, sample, dumps):
    args, keywords = sample
    try:
        torch.manual_seed(42)
        result = function(*args, **keywords)
        return "value", dumps({"result": result, "gradients": gradients(result, sample)})
    except Exception as error:
        return "error", f"{type(error).__name__}: {str(error)[:300]}"
