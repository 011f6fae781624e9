"""A module's tensor as a function of other tensors, computed whenever it is read."""

import contextlib
from collections.abc import Iterator
from typing import Any

from ..._tensor import Tensor
from ...autograd import no_grad
from ..modules.container import ModuleDict, ModuleList
from ..modules.module import Module
from ..parameter import Parameter

_caches: list[dict[int, Tensor]] = []


@contextlib.contextmanager
def cached() -> Iterator[None]:
    """In this block each parametrized tensor is computed once."""
    _caches.append({})
    try:
        yield
    finally:
        _caches.pop()


@no_grad()
def _invert(functions: Any, value: Any) -> Any:
    for function in reversed(list(functions)):
        with contextlib.suppress(NotImplementedError):
            value = function.right_inverse(value) if hasattr(function, "right_inverse") else value
    return value


class ParametrizationList(ModuleList):
    """The functions, in the order in which they apply, and the tensors that the first one takes."""

    def __init__(self, modules: list[Module], original: Tensor) -> None:
        super().__init__(modules)
        parts = _invert(modules, original)
        self.is_tensor = isinstance(parts, Tensor)
        self.ntensors = 1 if self.is_tensor else len(parts)
        if self.is_tensor:
            # The same object, which an optimiser may already hold.
            original.data = parts
        for name, part in zip(self._names(), [original] if self.is_tensor else parts, strict=True):
            if not isinstance(original, Parameter):
                self.register_buffer(name, part)
            else:
                setattr(self, name, part if part is original else Parameter(part, original.requires_grad))

    def _names(self) -> list[str]:
        return ["original"] if self.is_tensor else [f"original{i}" for i in range(self.ntensors)]

    def right_inverse(self, value: Tensor) -> None:
        parts = _invert(self, value)
        for name, part in zip(self._names(), [parts] if self.is_tensor else parts, strict=True):
            getattr(self, name).data = part

    def forward(self) -> Tensor:
        values = [getattr(self, name) for name in self._names()]
        for function in self:
            values = [function(*values)]
        return values[0]


def _property(name: str) -> property:
    def read(module: Any) -> Tensor:
        compute, cache = module.parametrizations[name], _caches[0] if _caches else {}
        if id(compute) not in cache:
            cache[id(compute)] = compute()
        return cache[id(compute)]

    return property(read, lambda module, value: module.parametrizations[name].right_inverse(value))


def is_parametrized(module: Any, tensor_name: str | None = None) -> bool:
    names = module._modules.get("parametrizations", ())
    return len(names) > 0 if tensor_name is None else tensor_name in names


def register_parametrization(
    module: Any, tensor_name: str, parametrization: Module, *, unsafe: bool = False
) -> Any:
    """From now on `module.<tensor_name>` is `parametrization` of what it was."""
    parametrization.train(module.training)
    if is_parametrized(module, tensor_name):
        module.parametrizations[tensor_name].append(parametrization)
        return module
    if tensor_name not in module._parameters and tensor_name not in module._buffers:
        raise ValueError(
            f"Module '{module}' does not have a parameter, a buffer, or a parametrized element "
            f"with name '{tensor_name}'"
        )
    shape = getattr(module, tensor_name).shape
    functions = ParametrizationList([parametrization], getattr(module, tensor_name))
    if not unsafe and functions().shape != shape:
        raise ValueError(
            "Registering a parametrization may not change the shape of the tensor, unless `unsafe`."
        )
    delattr(module, tensor_name)
    if not is_parametrized(module):
        # A class of its own, to hold the properties.
        module.__class__ = type(f"Parametrized{type(module).__name__}", (type(module),), {})
        module.parametrizations = ModuleDict()
    setattr(type(module), tensor_name, _property(tensor_name))
    module.parametrizations[tensor_name] = functions
    return module


def remove_parametrizations(module: Any, tensor_name: str, leave_parametrized: bool = True) -> Any:
    """Makes the tensor plain again, with its current value or with its original one."""
    if not is_parametrized(module, tensor_name):
        raise ValueError(f"Module {module} does not have a parametrization on {tensor_name}")
    functions = module.parametrizations[tensor_name]
    if not (functions.is_tensor or leave_parametrized):
        raise ValueError("Cannot leave unparametrized a tensor that is parametrized in terms of several.")
    value = functions()
    plain = functions.original if functions.is_tensor else Parameter(value) if value.requires_grad else value
    if leave_parametrized:
        plain.data = value
    delattr(type(module), tensor_name)
    del module.parametrizations[tensor_name]
    (module.register_parameter if isinstance(plain, Parameter) else module.register_buffer)(
        tensor_name, plain
    )
    if not is_parametrized(module):
        del module.parametrizations
        module.__class__ = type(module).__bases__[0]
    return module
