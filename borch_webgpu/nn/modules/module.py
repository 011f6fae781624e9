"""`Module`, the base of every layer and model."""

import itertools
from collections import OrderedDict
from collections.abc import Callable, Iterator, Mapping
from typing import TYPE_CHECKING, Any, ParamSpec, Protocol, Self, TypeVar

from ..._core import bridge
from ..._core.calls import type_name
from ..._core.types import DTYPES
from ..._core.types import device as Device
from ..._tensor import Tensor
from ...autograd import no_grad
from ...sparse._clearing import clear_grads
from ..parameter import Buffer, Parameter
from . import _calling, _state
from ._calling import (  # noqa: F401
    global_forward_hooks,
    global_forward_pre_hooks,
    register_module_forward_hook,
    register_module_forward_pre_hook,
)
from ._hookable import HOOK_TABLES, Hookable
from ._state import _WrappedHook  # noqa: F401

__all__ = ["Module"]

_EXTRA_STATE_KEY_SUFFIX, _IncompatibleKeys = _state.EXTRA_STATE, _state.IncompatibleKeys
_MEMBER_TABLES = ("_parameters", "_buffers", "_modules")
_CALL_HOOKS = ("_forward_hooks", "_forward_pre_hooks", "_backward_hooks", "_backward_pre_hooks")
_GLOBAL_CALL_HOOKS = (global_forward_hooks, global_forward_pre_hooks)
_LOOKUP_ORDER = ("_parameters", "_modules", "_buffers")

if TYPE_CHECKING:
    _Inputs = ParamSpec("_Inputs")
    _Output = TypeVar("_Output", covariant=True)

    class _Forwards(Protocol[_Inputs, _Output]):
        """Lets mypy check a call of a module against its `forward`."""

        @property
        def forward(self) -> Callable[_Inputs, _Output]: ...


def _kind_of(value: object) -> str:
    return value.type() if isinstance(value, Tensor) else type_name(value)


def _joined(prefix: str, name: str) -> str:
    return f"{prefix}.{name}" if prefix else name


class Module(Hookable):
    """Holds parameters, buffers and other modules. Subclasses define `forward`."""

    _version = 1
    training: bool
    _parameters: dict[str, Any]
    _buffers: dict[str, Any]
    _modules: dict[str, Any]
    _non_persistent_buffers_set: set[str]

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        if kwargs:
            raise TypeError(
                f"{type(self).__name__}.__init__() got an unexpected keyword argument '{next(iter(kwargs))}'"
            )
        if args:
            raise TypeError(
                f"{type(self).__name__}.__init__() takes 1 positional argument but {len(args) + 1} were given"
            )
        vars(self).update(self._blank_state())

    @staticmethod
    def _blank_state() -> dict[str, Any]:
        return {
            "training": True,
            "_non_persistent_buffers_set": set(),
            "_is_full_backward_hook": None,
            **{name: {} for name in _MEMBER_TABLES},
            **{name: OrderedDict() for name in HOOK_TABLES},
        }

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update({**self._blank_state(), **state})
        for buffer in self._buffers.values():
            if buffer is not None:
                buffer._outlives_scopes = True

    def _missing_forward(self, *args: Any, **kwargs: Any) -> Any:
        raise NotImplementedError(
            f'Module [{type(self).__name__}] is missing the required "forward" function'
        )

    forward: Callable[..., Any] = _missing_forward

    if TYPE_CHECKING:

        def __call__(
            self: _Forwards[_Inputs, _Output], *args: _Inputs.args, **kwargs: _Inputs.kwargs
        ) -> _Output: ...

    else:

        def __call__(self, *args: Any, **kwargs: Any) -> Any:
            if any(_GLOBAL_CALL_HOOKS) or any(getattr(self, table) for table in _CALL_HOOKS):
                return _calling.call_with_hooks(self, args, kwargs)
            return self.forward(*args, **kwargs)

    def __getattr__(self, name: str) -> Any:
        for table in _LOOKUP_ORDER:
            if name in (members := self.__dict__.get(table, ())):
                return members[name]
        raise AttributeError(f"'{type(self).__name__}' object has no attribute '{name}'")

    def __setattr__(self, name: str, value: Any) -> None:
        own = self.__dict__
        if isinstance(value, Parameter):
            self._make_room(name, "_parameters", "parameters")
            self.register_parameter(name, value)
        elif name in own.get("_parameters", ()):
            if value is not None:
                raise TypeError(
                    f"cannot assign '{_kind_of(value)}' as parameter '{name}' "
                    "(torch.nn.Parameter or None expected)"
                )
            self._parameters[name] = None
        elif isinstance(value, Module):
            self._make_room(name, "_modules", "module")
            self._modules[name] = value
        elif name in own.get("_modules", ()):
            if value is not None:
                raise TypeError(
                    f"cannot assign '{_kind_of(value)}' as child module '{name}' "
                    "(torch.nn.Module or None expected)"
                )
            self._modules[name] = None
        elif name in own.get("_buffers", ()):
            if value is not None and not isinstance(value, Tensor):
                raise TypeError(
                    f"cannot assign '{_kind_of(value)}' as buffer '{name}' "
                    "(torch.nn.Buffer, torch.Tensor or None expected)"
                )
            self.register_buffer(name, value, name not in self._non_persistent_buffers_set)
        elif isinstance(value, Tensor) and isinstance(value, Buffer):
            self._make_room(name, "_buffers", "buffer")
            self.register_buffer(name, value, value.persistent)
        else:
            object.__setattr__(self, name, value)

    def _make_room(self, name: str, table: str, kind: str) -> None:
        """Takes `name` out of every place but `table`, where it keeps its position."""
        own = self.__dict__
        if table not in own:
            raise AttributeError(f"cannot assign {kind} before Module.__init__() call")
        own.pop(name, None)
        self._non_persistent_buffers_set.discard(name)
        for other in _MEMBER_TABLES:
            if other != table:
                own[other].pop(name, None)

    def __delattr__(self, name: str) -> None:
        for table in _MEMBER_TABLES:
            if name in vars(self)[table]:
                del vars(self)[table][name]
                self._non_persistent_buffers_set.discard(name)
                return
        object.__delattr__(self, name)

    def __dir__(self) -> list[str]:
        names = {*super().__dir__(), *self._parameters, *self._buffers, *self._modules}
        return sorted(name for name in names if not name[0].isdigit())

    def _check_name(self, name: str, table: str, kind: str) -> None:
        if table not in vars(self):
            raise AttributeError(f"cannot assign {kind} before Module.__init__() call")
        if not isinstance(name, str):
            raise TypeError(f"{kind} name should be a string. Got {type_name(name)}")
        if "." in name:
            raise KeyError(f'{kind} name can\'t contain "."' + (f", got: {name}" if kind == "module" else ""))
        if not name:
            raise KeyError(f'{kind} name can\'t be empty string ""')
        if name not in vars(self)[table] and hasattr(self, name):
            raise KeyError(f"attribute '{name}' already exists")

    def register_parameter(self, name: str, param: Parameter | None) -> None:
        self._check_name(name, "_parameters", "parameter")
        if param is not None and not isinstance(param, Parameter):
            raise TypeError(
                f"cannot assign '{_kind_of(param)}' object to parameter '{name}' "
                "(torch.nn.Parameter or None required)"
            )
        if param is not None and not param.is_leaf:
            raise ValueError(f"Cannot assign non-leaf Tensor to parameter '{name}'.")
        self._parameters[name] = param

    def register_buffer(self, name: str, tensor: Tensor | None, persistent: bool = True) -> None:
        """Adds state that is not learned. A persistent buffer is part of `state_dict()`."""
        self._check_name(name, "_buffers", "buffer")
        if isinstance(tensor, Tensor):
            tensor._outlives_scopes = True
        elif tensor is not None:
            raise TypeError(
                f"cannot assign '{_kind_of(tensor)}' object to buffer '{name}' "
                "(torch Tensor or None required)"
            )
        self._buffers[name] = tensor
        (set.discard if persistent else set.add)(self._non_persistent_buffers_set, name)

    def add_module(self, name: str, module: "Module | None") -> None:
        if module is not None and not isinstance(module, Module):
            described = f"{module.__module__}.{module.__name__}" if hasattr(module, "__name__") else None
            raise TypeError(f"{described or _kind_of(module)} is not a Module subclass")
        self._check_name(name, "_modules", "module")
        self._modules[name] = module

    register_module = add_module

    def _member(self, name: str, kind: type, label: str) -> Any:
        if not hasattr(self, name):
            raise AttributeError(f"{self._get_name()} has no attribute `{name}`")
        if not isinstance(member := getattr(self, name), kind):
            raise AttributeError(f"`{name}` is not {label}")
        return member

    def get_submodule(self, target: str) -> "Module":
        """The module at a dotted path."""
        module = self
        for name in target.split(".") if target else ():
            module = module._member(name, Module, "an nn.Module")
        return module

    def set_submodule(self, target: str, module: "Module", strict: bool = False) -> None:
        if not target or not isinstance(module, Module):
            raise ValueError("set_submodule() needs a dotted path and an nn.Module")
        path, _, name = target.rpartition(".")
        parent = self.get_submodule(path)
        if strict or hasattr(parent, name):
            parent.get_submodule(name)
        setattr(parent, name, module)

    def get_parameter(self, target: str) -> Parameter:
        path, _, name = target.rpartition(".")
        return self.get_submodule(path)._member(name, Parameter, "an nn.Parameter")

    def get_buffer(self, target: str) -> Tensor:
        path, _, name = target.rpartition(".")
        owner = self.get_submodule(path)
        buffer = owner._member(name, object, "a buffer")
        if name not in owner._buffers:
            raise AttributeError(f"`{name}` is not a buffer")
        return buffer

    def named_modules(
        self, memo: "set[Module] | None" = None, prefix: str = "", remove_duplicate: bool = True
    ) -> Iterator[tuple[str, "Module"]]:
        memo = set() if memo is None else memo
        if self in memo:
            return
        if remove_duplicate:
            memo.add(self)
        yield prefix, self
        for name, child in self._modules.items():
            if child is not None:
                yield from child.named_modules(memo, _joined(prefix, name), remove_duplicate)

    def modules(self) -> Iterator["Module"]:
        for _, module in self.named_modules():
            yield module

    def named_children(self) -> Iterator[tuple[str, "Module"]]:
        seen = {id(None)}
        for name, child in self._modules.items():
            if id(child) not in seen:
                seen.add(id(child))
                yield name, child

    def children(self) -> Iterator["Module"]:
        for _, child in self.named_children():
            yield child

    def _named_tensors(self, table: str, prefix: str, recurse: bool, once: bool) -> Iterator[tuple[str, Any]]:
        seen = {id(None)}
        for path, module in self.named_modules(None, prefix, once) if recurse else [(prefix, self)]:
            for name, tensor in module.__dict__[table].items():
                if id(tensor) not in seen:
                    if once:
                        seen.add(id(tensor))
                    yield _joined(path, name), tensor

    def named_parameters(
        self, prefix: str = "", recurse: bool = True, remove_duplicate: bool = True
    ) -> Iterator[tuple[str, Parameter]]:
        yield from self._named_tensors("_parameters", prefix, recurse, remove_duplicate)

    def parameters(self, recurse: bool = True) -> Iterator[Parameter]:
        for _, parameter in self.named_parameters(recurse=recurse):
            yield parameter

    def named_buffers(
        self, prefix: str = "", recurse: bool = True, remove_duplicate: bool = True
    ) -> Iterator[tuple[str, Tensor]]:
        yield from self._named_tensors("_buffers", prefix, recurse, remove_duplicate)

    def buffers(self, recurse: bool = True) -> Iterator[Tensor]:
        for _, buffer in self.named_buffers(recurse=recurse):
            yield buffer

    def apply(self, fn: Callable[["Module"], object]) -> Self:
        """Calls `fn` on every module, children before their parent."""
        for child in self.children():
            child.apply(fn)
        fn(self)
        return self

    def train(self, mode: bool = True) -> Self:
        if not isinstance(mode, bool):
            raise ValueError("training mode is expected to be boolean")
        self.training = mode
        for child in self.children():
            child.train(mode)
        return self

    def eval(self) -> Self:
        return self.train(False)

    def requires_grad_(self, requires_grad: bool = True) -> Self:
        for parameter in self.parameters():
            parameter.requires_grad_(requires_grad)
        return self

    def zero_grad(self, set_to_none: bool = True) -> None:
        clear_grads(list(self.parameters()), set_to_none)

    def _apply(self, fn: Callable[[Tensor], Tensor], recurse: bool = True) -> Self:
        """Converts every tensor. On one device parameters stay the same objects, which optimisers hold."""
        for child in self.children() if recurse else ():
            child._apply(fn)
        with no_grad():
            for name, parameter in self._parameters.items():
                if parameter is None or (converted := fn(parameter)) is parameter:
                    continue
                gradient = parameter.grad
                if converted.is_meta != parameter.is_meta:
                    moved = self._parameters[name] = Parameter(converted, parameter.requires_grad)
                    moved.grad = None if gradient is None else fn(gradient)
                else:
                    parameter.data = converted
                    if gradient is not None:
                        gradient.data = fn(gradient)
        for name, buffer in self._buffers.items():
            if buffer is not None and (converted := fn(buffer)) is not buffer:
                converted.__class__, converted._outlives_scopes = type(buffer), True
                self._buffers[name] = converted
        return self

    def to(self, *args: Any, **kwargs: Any) -> Self:
        """Takes what `Tensor.to` takes. Only floating-point and complex tensors change dtype."""
        memory_format = kwargs.pop("memory_format", None)
        named = (getattr(given, "dtype", given) for given in (*args, *kwargs.values()))
        asks_dtype = any(isinstance(given, (type, type(DTYPES["bool"]))) for given in named)
        asks_device = any(isinstance(given, (str, Device, Tensor)) for given in (*args, *kwargs.values()))
        sample = Tensor().to(*args, **kwargs)
        dtype = sample.dtype
        if not (dtype.is_floating_point or dtype.is_complex):
            raise TypeError(
                f"nn.Module.to only accepts floating point or complex dtypes, but got desired dtype={dtype}"
            )

        def convert(tensor: Tensor) -> Tensor:
            if asks_device and tensor.is_meta != sample.is_meta:
                if tensor.is_meta:
                    raise NotImplementedError(
                        "Cannot copy out of meta tensor; no data! Please use torch.nn.Module.to_empty() instead "
                        "of torch.nn.Module.to() when moving module from meta to a different device."
                    )
                tensor = tensor.to(sample.device)
            if asks_dtype and (tensor.dtype.is_floating_point or tensor.dtype.is_complex):
                tensor = tensor.to(dtype)
            return tensor.to(memory_format=memory_format) if memory_format and tensor.ndim == 4 else tensor

        return self._apply(convert)

    def _cast_floats(self, dtype: str) -> Self:
        return self._apply(
            lambda tensor: tensor.to(DTYPES[dtype]) if tensor.dtype.is_floating_point else tensor
        )

    def type(self, dst_type: Any) -> Self:
        return self._apply(lambda tensor: tensor.type(dst_type))

    def float(self) -> Self:
        return self._cast_floats("float32")

    def double(self) -> Self:
        return self._cast_floats("float64")

    def half(self) -> Self:
        return self._cast_floats("float16")

    def bfloat16(self) -> Self:
        return self._cast_floats("bfloat16")

    def cpu(self) -> Self:
        return self._apply(lambda tensor: tensor.cpu() if tensor.is_meta else tensor)

    def cuda(self, device: Any = None) -> Self:
        return self.to("cuda")

    def to_empty(self, *, device: Any, recurse: bool = True) -> Self:
        return self._apply(lambda tensor: tensor.new_empty(tensor.shape, device=device), recurse)

    def share_memory(self) -> Self:
        for tensor in (*self.parameters(), *self.buffers()):
            tensor.share_memory_()
        return self

    def compile(self, *args: Any, **kwargs: Any) -> None:
        """Leaves the module as it is, as `torch.compile` does."""

    get_extra_state = _state.get_extra_state
    set_extra_state = _state.set_extra_state
    _save_to_state_dict = _state.save_own
    _load_from_state_dict = _state.load_own

    def state_dict(self, destination: Any = None, prefix: str = "", keep_vars: bool = False) -> Any:
        """The parameters and persistent buffers by dotted name. They share the module's memory."""
        return _state.collect(self, destination, prefix, keep_vars)

    def load_state_dict(
        self, state_dict: Mapping[str, Any], strict: bool = True, assign: bool = False
    ) -> Any:
        """Copies `state_dict` in, and returns the keys that were missing or unexpected."""
        return _state.load(self, state_dict, strict, assign)

    def _get_name(self) -> str:
        return type(self).__name__

    def extra_repr(self) -> str:
        return ""

    def _child_lines(self) -> Iterator[str]:
        return (f"({name}): {child!r}" for name, child in self._modules.items())

    def __repr__(self) -> str:
        extra, children = self.extra_repr(), list(self._child_lines())
        if not children and "\n" not in extra:
            return f"{self._get_name()}({extra})"
        body = "\n".join(itertools.chain([extra] if extra else [], children)).replace("\n", "\n  ")
        return f"{self._get_name()}(\n  {body}\n)"


bridge.shorten_member_of_module(Module.__getattr__, _LOOKUP_ORDER)
bridge.shorten_call_of_module(Module.__call__, "forward", _CALL_HOOKS, _GLOBAL_CALL_HOOKS)
