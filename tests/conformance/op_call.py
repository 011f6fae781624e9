"""Source that both sides run: calls one op_db entry on its samples, with gradients where it has them."""

import contextlib
import functools

import torch


def low_rank(name):
    """The factors are put together again, since their signs are free."""

    def approximate(a, b, **keywords):
        left, values, right = getattr(torch, name)(a @ b.mT, **keywords)
        return values, (left * values.unsqueeze(-2)) @ right.mT

    return approximate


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
    "linalg.pinv.singular": lambda a, b: torch.linalg.pinv(a @ b.mT, rtol=1e-4),
    "svd_lowrank": low_rank("svd_lowrank"),
    "pca_lowrank": low_rank("pca_lowrank"),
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
    return ADAPTERS.get(label) or ADAPTERS.get(name, found)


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


def made_dense(result):
    """A sparse result is compared by its layout and by the dense tensor that it stands for."""
    if isinstance(result, torch.Tensor) and result.layout != torch.strided:
        return str(result.layout), result.to_dense()
    return result


def run_sample(function, load, dumps):
    """Loading the arguments can fail too, if they name a dtype or a layout that this `torch` lacks."""
    try:
        args, keywords = sample = load()
        torch.manual_seed(42)
        result = made_dense(function(*args, **keywords))
        return "value", dumps({"result": result, "gradients": gradients(result, sample)})
    except Exception as error:
        return (
            "error",
            f"{type(error).__name__}: {str(error)[:300]}",
            [k.__name__ for k in type(error).__mro__],
        )


def with_other_values(sample, backend):
    """Reverses each tensor's elements, which keeps most of them valid. The CPU does it, so that they stay there."""
    torch.set_backend("cpu")
    for tensor in tensors_in(sample):
        with contextlib.suppress(RuntimeError, NotImplementedError):
            tensor.data.copy_(tensor.detach().flip(list(range(tensor.ndim))) if tensor.ndim else 1)
    torch.set_backend(backend)
    return sample


def run_last_of(repeats, backend, function, load, dumps):
    """The earlier runs have other values, so that the last is wrong if it replays any of them."""
    for _ in range(repeats - 1):
        run_sample(function, lambda: with_other_values(load(), backend), dumps)
    return run_sample(function, load, dumps)
