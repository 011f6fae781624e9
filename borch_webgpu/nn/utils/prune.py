"""Pruning: a parameter becomes `<name>_orig` times the buffer `<name>_mask`, put together before each call."""

import numbers
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import torch

from ..._tensor import Tensor


class BasePruningMethod(ABC):
    """A way to choose what is pruned. An instance is also the hook that applies the mask."""

    PRUNING_TYPE: str
    _tensor_name: str

    @abstractmethod
    def compute_mask(self, t: Tensor, default_mask: Tensor) -> Tensor:
        """`default_mask`, with more of it set to zero according to the scores `t`."""

    def apply_mask(self, module: Any) -> Tensor:
        original = getattr(module, f"{self._tensor_name}_orig")
        return getattr(module, f"{self._tensor_name}_mask").to(original.dtype) * original

    def __call__(self, module: Any, inputs: Any) -> None:
        setattr(module, self._tensor_name, self.apply_mask(module))

    @classmethod
    def apply(
        cls, module: Any, name: str, *args: Any, importance_scores: Tensor | None = None, **kwargs: Any
    ) -> "BasePruningMethod":
        """Prunes `module.<name>`, on top of any earlier pruning. The arguments go to the constructor."""
        method = cls(*args, **kwargs)
        method._tensor_name = name
        key, earlier = _find_hook(module, name)
        if earlier is not None:
            method = PruningContainer(earlier, method)
        tensor = getattr(module, name)
        mask = method.compute_mask(_scores(tensor, importance_scores), _mask_of(module, name).clone())
        if earlier is None:
            module.register_parameter(f"{name}_orig", module._parameters.pop(name))
        else:
            del module._forward_pre_hooks[key]
        module.register_buffer(f"{name}_mask", mask)
        method(module, ())
        module.register_forward_pre_hook(method)
        return method

    def prune(
        self, t: Tensor, default_mask: Tensor | None = None, importance_scores: Tensor | None = None
    ) -> Tensor:
        """A pruned copy of `t`."""
        mask = torch.ones_like(t) if default_mask is None else default_mask
        return t * self.compute_mask(_scores(t, importance_scores), mask)

    def remove(self, module: Any) -> None:
        """Makes the pruned values the parameter's own."""
        name, pruned = self._tensor_name, self.apply_mask(module)
        parameter = module._parameters.pop(f"{name}_orig")
        parameter.data = pruned.data
        delattr(module, name)
        delattr(module, f"{name}_mask")
        setattr(module, name, parameter)


class PruningContainer(BasePruningMethod):
    """The methods that have pruned one tensor, in order. The last chooses among what the others left."""

    def __init__(self, *methods: BasePruningMethod) -> None:
        self._pruning_methods: tuple[BasePruningMethod, ...] = ()
        for method in methods:
            self.add_pruning_method(method)

    def add_pruning_method(self, method: BasePruningMethod) -> None:
        self._tensor_name = method._tensor_name
        self._pruning_methods += tuple(method) if isinstance(method, PruningContainer) else (method,)

    def __len__(self) -> int:
        return len(self._pruning_methods)

    def __iter__(self) -> Iterator[BasePruningMethod]:
        return iter(self._pruning_methods)

    def __getitem__(self, index: int) -> BasePruningMethod:
        return self._pruning_methods[index]

    def compute_mask(self, t: Tensor, default_mask: Tensor) -> Tensor:
        return _prune_further(self[-1], t, default_mask)


class Identity(BasePruningMethod):
    """Prunes nothing."""

    PRUNING_TYPE = "unstructured"

    def compute_mask(self, t: Tensor, default_mask: Tensor) -> Tensor:
        return default_mask


class CustomFromMask(BasePruningMethod):
    PRUNING_TYPE = "global"

    def __init__(self, mask: Tensor) -> None:
        self.mask = mask

    def compute_mask(self, t: Tensor, default_mask: Tensor) -> Tensor:
        if self.mask.shape != default_mask.shape:
            raise AssertionError(f"a mask of {self.mask.shape} cannot prune a tensor of {default_mask.shape}")
        return default_mask * self.mask.to(default_mask.dtype)


class _ByAmount(BasePruningMethod):
    """Prunes a number of units, or a fraction of them."""

    def __init__(self, amount: float) -> None:
        if not isinstance(amount, numbers.Real):
            raise TypeError(f"Invalid type for amount: {amount}. Must be int or float.")
        if amount < 0 or (amount > 1 and not isinstance(amount, numbers.Integral)):
            raise ValueError(
                f"amount={amount} should either be a float in the range [0, 1] or a non-negative integer"
            )
        self.amount: Any = amount

    def _count(self, units: int) -> int:
        count = int(self.amount) if isinstance(self.amount, numbers.Integral) else round(self.amount * units)
        if count > units:
            raise ValueError(
                f"amount={count} should be smaller than the number of parameters to prune={units}"
            )
        return count


class _Unstructured(_ByAmount):
    PRUNING_TYPE = "unstructured"

    @abstractmethod
    def _worth(self, t: Tensor) -> Tensor: ...

    def compute_mask(self, t: Tensor, default_mask: Tensor) -> Tensor:
        mask = default_mask.clone(memory_format=torch.contiguous_format)
        if count := self._count(t.numel()):
            mask.view(-1)[self._worth(t).flatten().topk(count, largest=False).indices] = 0
        return mask


class RandomUnstructured(_Unstructured):
    def _worth(self, t: Tensor) -> Tensor:
        return -torch.rand_like(t)


class L1Unstructured(_Unstructured):
    def _worth(self, t: Tensor) -> Tensor:
        return t.abs()


class _Structured(_ByAmount):
    """Prunes whole slices along `dim`."""

    PRUNING_TYPE = "structured"

    def __init__(self, amount: float, dim: int = -1) -> None:
        super().__init__(amount)
        self.dim = dim

    @abstractmethod
    def _worth(self, slices: Tensor) -> Tensor: ...

    def compute_mask(self, t: Tensor, default_mask: Tensor) -> Tensor:
        if t.dim() < 2:
            raise ValueError(
                "Structured pruning can only be applied to multidimensional tensors. "
                f"Found tensor of shape {t.shape} with {t.dim()} dims"
            )
        count = self._count(t.size(self.dim))
        if not count:
            return default_mask
        weakest = self._worth(t.movedim(self.dim, 0).flatten(1)).topk(count, largest=False).indices
        return default_mask.index_fill(self.dim, weakest, 0)


class RandomStructured(_Structured):
    def _worth(self, slices: Tensor) -> Tensor:
        return torch.rand(len(slices))


class LnStructured(_Structured):
    def __init__(self, amount: float, n: Any, dim: int = -1) -> None:
        super().__init__(amount, dim)
        self.n = n

    def _worth(self, slices: Tensor) -> Tensor:
        return slices.norm(self.n, 1)


def _find_hook(module: Any, name: str) -> tuple[Any, BasePruningMethod | None]:
    for key, hook in module._forward_pre_hooks.items():
        if isinstance(hook, BasePruningMethod) and hook._tensor_name == name:
            return key, hook
    return None, None


def _mask_of(module: Any, name: str) -> Tensor:
    mask = getattr(module, f"{name}_mask", None)
    return torch.ones_like(getattr(module, name)) if mask is None else mask


def _scores(tensor: Tensor, given: Tensor | None) -> Tensor:
    if given is not None and given.shape != tensor.shape:
        raise AssertionError(f"importance_scores has {given.shape}, but the tensor has {tensor.shape}")
    return tensor if given is None else given


def _prune_further(method: Any, scores: Tensor, mask: Tensor) -> Tensor:
    """Shows `method` only the elements, or the slices, that `mask` has left."""
    mask = mask.to(scores.dtype, copy=True)
    left: Any = ...
    if method.PRUNING_TYPE == "unstructured":
        left = mask == 1
    elif method.PRUNING_TYPE == "structured":
        dim = method.dim % mask.dim()
        left = (*[slice(None)] * dim, mask.movedim(dim, 0).flatten(1).sum(1) != 0)
    elif method.PRUNING_TYPE != "global":
        raise ValueError(f"Unrecognized PRUNING_TYPE {method.PRUNING_TYPE}")
    mask[left] = method.compute_mask(scores[left], mask[left]).to(mask.dtype)
    return mask


def _function_of(method: type[BasePruningMethod]) -> Callable[..., Any]:
    def prune(module: Any, name: str, *args: Any, **kwargs: Any) -> Any:
        method.apply(module, name, *args, **kwargs)
        return module

    prune.__doc__ = f"Prunes `module.<name>` by {method.__name__}, which takes the other arguments."
    return prune


identity = _function_of(Identity)
custom_from_mask = _function_of(CustomFromMask)
random_unstructured = _function_of(RandomUnstructured)
l1_unstructured = _function_of(L1Unstructured)
random_structured = _function_of(RandomStructured)
ln_structured = _function_of(LnStructured)


def global_unstructured(
    parameters: Iterable[tuple[Any, str]],
    pruning_method: type[BasePruningMethod],
    importance_scores: dict[tuple[Any, str], Tensor] | None = None,
    **kwargs: Any,
) -> None:
    """Prunes the tensors that the (module, name) pairs name as if they were one."""
    if pruning_method.PRUNING_TYPE != "unstructured":
        raise TypeError(
            'Only "unstructured" PRUNING_TYPE supported for the `pruning_method`. '
            f"Found method {pruning_method} of type {pruning_method.PRUNING_TYPE}"
        )
    pairs, given = list(parameters), importance_scores or {}
    scores = [_scores(getattr(*pair), given.get(pair)).flatten() for pair in pairs]
    masks = [_mask_of(*pair).flatten() for pair in pairs]
    whole = _prune_further(pruning_method(**kwargs), torch.cat(scores), torch.cat(masks))
    for (module, name), mask in zip(pairs, whole.split([len(part) for part in masks]), strict=True):
        custom_from_mask(module, name, mask.view_as(getattr(module, name)))


def remove(module: Any, name: str) -> Any:
    """Makes the pruning of `module.<name>` permanent."""
    key, hook = _find_hook(module, name)
    if hook is None:
        raise ValueError(
            f"Parameter '{name}' of module {module} has to be pruned before pruning can be removed"
        )
    hook.remove(module)
    del module._forward_pre_hooks[key]
    return module


def is_pruned(module: Any) -> bool:
    hooks = (hook for part in module.modules() for hook in part._forward_pre_hooks.values())
    return any(isinstance(hook, BasePruningMethod) for hook in hooks)
