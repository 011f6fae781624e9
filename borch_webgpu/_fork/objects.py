"""A deep copy that never fails and calls none of the user's code, since `fork` copies memory."""

import contextlib
import copy
import enum
import functools
import io
import itertools
import random
import sys
from collections import OrderedDict, defaultdict, deque
from collections.abc import Callable, Iterator
from types import FunctionType, GeneratorType, MemberDescriptorType, MethodType, ModuleType
from typing import Any

from .._core.handles import Handle
from .._core.overriding import DisableTorchFunctionSubclass
from .._core.types import Named, Size, device
from .._tensor import Tensor
from ..random import Generator, default_generator
from . import iterators
from .buffers import Buffers, LooseBuffers, is_common_memory
from .variables import Variable, is_users, named_by

_ATOMS = {type(None), bool, int, float, complex, str, bytes, range, object, Size, device}
_CONSTANT_KINDS = (ModuleType, Named, enum.Enum, int, float, str, bytes, BaseException)
# Objects of these belong to the notebook, or are a loader's own workers, and lead to everything there is.
_SURROUNDINGS = (
    "IPython",
    "ipy",
    "pyodide",
    "asyncio",
    "logging",
    "matplotlib",
    "torch._fork",
    "torch.jit._tracing",
)
_CONTAINERS = (list, set, deque, OrderedDict, defaultdict, dict)
_LONG_LIST = 256


def _are_atoms(items: Any) -> bool:
    """Whether all are immutable, or plain tuples of such, found with no loop in Python."""
    kinds = set(map(type, items))
    if kinds == {tuple}:
        kinds = set(map(type, itertools.chain.from_iterable(items)))
    return kinds <= _ATOMS


class _LongList(list[Any]):
    """Its items are copied as they are taken, so that all the workers together copy each about once."""

    __slots__ = ("_copy", "_uncopied")
    _copy: "Copier"
    _uncopied: dict[int, Any]

    def _own(self, item: Any) -> Any:
        return self._copy(item) if id(item) in self._uncopied else item

    def __getitem__(self, index: Any) -> Any:
        found = super().__getitem__(index)
        return list(map(self._own, found)) if isinstance(index, slice) else self._own(found)

    def __iter__(self) -> Iterator[Any]:
        return map(self._own, super().__iter__())

    def __reversed__(self) -> Iterator[Any]:
        return map(self._own, super().__reversed__())

    def __add__(self, other: list[Any]) -> list[Any]:  # type: ignore[override]
        return self[:] + other

    def __reduce_ex__(self, protocol: Any) -> tuple[Any, ...]:
        return list, (self[:],)

    def _collated(self, indices: list[int]) -> Any:
        """Collating writes to no sample, so it needs no copies."""
        from ..utils.data import default_collate

        items = map(super().__getitem__, indices)
        return default_collate([self._copy.made.get(id(item), item) for item in items])

    def copy(self) -> list[Any]:
        return self[:]

    def pop(self, index: Any = -1) -> Any:
        return self._own(super().pop(index))


class Copier:
    """Copies objects. What cannot be copied, such as a lock or an open file, is shared."""

    def __init__(
        self,
        buffers: Buffers | None = None,
        *,
        follows_code: bool = False,
        is_lazy: bool = True,
        shares_tensors: bool = False,
    ) -> None:
        self.variables: dict[Variable, Any] = {}
        """With `follows_code`, a copy of each variable that the copied objects' code names."""
        self.shares_a_stream = False
        self._shares_tensors = shares_tensors
        self._buffers = buffers or LooseBuffers()
        self._follows_code, self._is_lazy = follows_code, is_lazy
        self.made: dict[int, Any] = {}
        """The copies so far, by the `id` of their originals."""
        self._originals: list[Any] = []

    def __call__(self, value: Any) -> Any:
        if type(value) in _ATOMS:
            return value
        if id(value) not in self.made:
            self._note(value, self._copy(value))
        return self.made[id(value)]

    def users_functions(self) -> list[FunctionType]:
        functions = (found for found in self._originals if type(found) is FunctionType)
        return [function for function in functions if is_users(function.__globals__.get("__name__"))]

    def _note(self, value: Any, twin: Any) -> Any:
        # An id is only unique while its object lives.
        if id(value) not in self.made:
            self._originals.append(value)
        return self.made.setdefault(id(value), twin)

    def _copy(self, value: Any) -> Any:
        kind = type(value)
        if kind is tuple:
            return value if _are_atoms(value) else tuple(map(self, value))
        if kind is _LongList and not self._is_lazy:
            return self(value[:])
        is_long = self._is_lazy and kind is list and len(value) > _LONG_LIST
        if kind is _LongList or (is_long and not _are_atoms(value)):
            return self._long_list(value)
        if issubclass(kind, (type, FunctionType)):
            self._follow(self._note(value, value))
            return value
        self(kind)
        if issubclass(kind, Handle):
            return value if self._shares_tensors else self._held_by_runtime(value)
        if kind is MethodType:
            return MethodType(self(value.__func__), self(value.__self__))
        if kind is GeneratorType and iterators.is_unstarted(value):
            return iterators.called_again(value, self)
        if kind is iterators.Branch:
            return value.branch()
        if (numpy := sys.modules.get("numpy")) and issubclass(kind, (numpy.ndarray, numpy.generic)):
            return self._array(value) if issubclass(kind, numpy.ndarray) else value
        if self._is_shared(value):
            return value
        return self._instance(value)

    def _is_shared(self, value: Any) -> bool:
        kind = type(value)
        if issubclass(kind, _CONSTANT_KINDS) or str(kind.__module__).startswith(_SURROUNDINGS):
            return True
        # The global generators change their state with the worker.
        numpys = getattr(sys.modules.get("numpy.random.mtrand"), "_rand", None)
        if value is numpys or value is vars(random)["_inst"]:
            return True
        # A copy's finalizer would close what the original still uses.
        is_shared = hasattr(kind, "__del__") and kind not in (io.BytesIO, io.StringIO)
        self.shares_a_stream |= is_shared and hasattr(kind, "__next__")
        return is_shared

    def _follow(self, code: Any) -> None:
        for found in named_by(code) if self._follows_code else ():
            if not isinstance(found, Variable):
                self(found)
            elif found not in self.variables:
                self.variables[found] = None
                self.variables[found] = self._member(found.get(), found.exchange)

    def _member(self, value: Any, replace: Callable[[Any], object]) -> Any:
        """The copy of an attribute or a variable, which `replace` can make into something that has one."""
        twin, kind = self(value), type(value)
        if twin is value and hasattr(kind, "__next__") and not hasattr(kind, "__enter__"):
            replace(stem := iterators.Branch(value))
            return self(stem)
        return twin

    def _long_list(self, items: list[Any]) -> _LongList:
        twin = self._note(items, _LongList(list.copy(items)))
        twin._copy = Copier()
        if isinstance(items, _LongList):
            twin._uncopied = items._uncopied
        else:
            twin._uncopied = dict(zip(map(id, items), items, strict=True))
            # Its items are likely to be of one class, whose code must be known before any of it runs.
            self(type(items[0]))
        return twin

    def _held_by_runtime(self, value: Any) -> Any:
        if isinstance(value, Generator):
            return value if value is default_generator else value.clone_state()
        if not isinstance(value, Tensor) or not (value._handle or value.is_sparse) or value.is_shared():
            return value
        if value.is_sparse:
            return value.detach().clone()
        with DisableTorchFunctionSubclass():
            twin = self._note(value, self._buffers.of_tensor(value))
            if value.requires_grad:
                twin.requires_grad_()
        attributes = value._attributes()
        twin.__class__, twin._outlives_scopes = type(value), self._is_lazy
        vars(twin).update({name: self(item) for name, item in attributes.items()})
        return twin

    def _array(self, array: Any) -> Any:
        if not array.dtype.hasobject:
            return array if is_common_memory(array) else self._buffers.of_array(array)
        if array.dtype.kind != "O":
            return copy.deepcopy(array)
        twin = self._note(array, array.copy())
        if not _are_atoms(array.ravel()):
            for index in itertools.product(*map(range, array.shape)):
                twin[index] = self(array[index])
        return twin

    def _instance(self, value: Any) -> Any:
        kind = type(value)
        if hasattr(kind, "_ensure_mutable"):
            return self._image(value)
        base: Any = next((base for base in kind.__mro__ if base in _CONTAINERS), object)
        try:
            twin = self._note(value, base.__new__(kind))
        except TypeError:
            return self._built_in(value)
        if base is not object:
            self._fill(twin, value, base)
        self._copy_attributes(value, twin)
        return twin

    def _image(self, image: Any) -> Any:
        """Pillow copies the pixels of a read-only image before it draws on them."""
        image.load()
        twin = object.__new__(type(image))
        vars(twin).update(vars(image), info=dict(image.info))
        self._buffers.has_images = True
        if self._buffers.may_share:
            twin.readonly = 1
        else:
            twin.im, twin.readonly = image.im.copy(), 0
        return twin

    def _fill(self, twin: Any, value: Any, base: Any) -> None:
        if issubclass(base, dict):
            pairs = base.items(value)
            if not (_are_atoms(base.keys(value)) and _are_atoms(base.values(value))):
                pairs = [(self(key), self(item)) for key, item in pairs]
            if base is not OrderedDict:
                return dict.update(twin, pairs)
            for key, item in pairs:
                OrderedDict.__setitem__(twin, key, item)
            return None
        items = list(base.__iter__(value))
        items = items if _are_atoms(items) else list(map(self, items))
        return base.__init__(twin, items, *[value.maxlen] if base is deque else [])

    def _copy_attributes(self, value: Any, twin: Any) -> None:
        for owner in type(value).__mro__:
            if owner is defaultdict or "__slots__" in vars(owner):
                for slot in vars(owner).values():
                    if type(slot) is MemberDescriptorType:
                        with contextlib.suppress(AttributeError):
                            slot.__set__(twin, self(slot.__get__(value)))
        if type(value).__dictoffset__:
            own = vars(value)
            # An object may be its own dictionary of attributes.
            copies = twin if own is value else self._note(own, vars(twin))
            for name, item in list(own.items()):
                copies[name] = self._member(item, functools.partial(own.__setitem__, name))
            if own is value:
                twin.__dict__ = twin

    def _built_in(self, value: Any) -> Any:
        """An object with state that only C can see, which it may give out for pickling."""
        kind = type(value)
        try:
            recipe = value.__reduce_ex__(4)
        except Exception:
            recipe = ""
        if isinstance(recipe, str):
            self.shares_a_stream |= hasattr(kind, "__next__")
            return value
        make, args, state, items, pairs = (*recipe, None, None, None)[:5]
        twin = self._note(value, make(*self(args)))
        if state is not None and hasattr(kind, "__setstate__"):
            twin.__setstate__(self(state))
        else:
            self._copy_attributes(value, twin)
        for item in items or ():
            twin.append(self(item))
        for key, item in pairs or ():
            twin[self(key)] = self(item)
        return twin
