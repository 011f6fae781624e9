"""A deep copy that never fails and calls none of the user's code, since `fork` copies memory."""

import contextlib
import copy
import enum
import functools
import io
import itertools
import random
import sys
import weakref
from collections import OrderedDict, defaultdict, deque
from collections.abc import Callable, Iterable, Mapping
from pathlib import PosixPath
from types import FunctionType, GeneratorType, MemberDescriptorType, MethodType, ModuleType
from typing import Any

from .._core.handles import Handle
from .._core.overriding import DisableTorchFunctionSubclass
from .._core.types import Named, Size, device
from .._tensor import Tensor
from ..random import Generator, default_generator
from . import iterators
from .buffers import Buffers, LooseBuffers, is_common_memory
from .lazy import LAZY_KINDS, Lazy
from .variables import Variable, is_memoized, is_users, named_by

_ATOMS = {type(None), bool, int, float, complex, str, bytes, range, object, PosixPath, Size, device}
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
_LONG = 256
_DEEPEST = 24


def _are_atoms(items: Any) -> bool:
    """Whether all are immutable, or plain tuples of such, found with no loop in Python."""
    kinds = set(map(type, items))
    if kinds == {tuple}:
        kinds = set(map(type, itertools.chain.from_iterable(items)))
    return kinds <= _ATOMS


def _worth_postponing(container: Any) -> Any:
    """The items of a long container, if they need copies and its keys do not."""
    is_keyed = isinstance(container, dict)
    if len(container) <= _LONG or (is_keyed and not _are_atoms(container)):
        return None
    items = container.values() if is_keyed else container
    return None if _are_atoms(items) else items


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
        self._depth = 0
        self._postponed: list[tuple[Any, Any]] = []
        self._for_lazy_items: Copier | None = None
        self._adopted: weakref.WeakValueDictionary[int, Any] | None = None
        """Another copier's work. Those copies hold this copier, and a cycle would keep all until a collection."""
        self._lenders: list[Any] = []
        """Their originals, which keeps the ids unique."""

    def __call__(self, value: Any) -> Any:
        if type(value) in _ATOMS:
            return value
        if id(value) in self.made:
            return self.made[id(value)]
        depth, finished = self._depth, len(self._originals)
        try:
            self._depth = depth + 1
            twin = self._note(value, self._copy(value))
            while not depth and self._postponed:
                self._copy_attributes(*self._postponed.pop())
        except BaseException:
            # A persistent worker lives on after the Stop button, and must not be left with half a copy.
            while len(self._originals) > finished:
                self.made.pop(id(self._originals.pop()), None)
            self._postponed.clear()
            raise
        finally:
            self._depth = depth
        return twin

    def copy_so_far(self, value: Any) -> Any:
        """The copy of `value` if there is one yet, or else `value`."""
        if id(value) in self.made or not self._adopted:
            return self.made.get(id(value), value)
        return self._adopted.get(id(value), value)

    def pairs(self) -> list[tuple[Any, Any]]:
        """Each original with its copy."""
        return [(original, self.made[id(original)]) for original in self._originals]

    def lend_to_lazy_items(self, pairs: Iterable[tuple[Any, Any]]) -> None:
        """Makes an object that is both in a long container and elsewhere, such as a dictionary's key, stay one."""
        if (later := self._for_lazy_items) is None:
            return
        kept = [(original, twin) for original, twin in pairs if type(twin).__weakrefoffset__]
        later._adopted = weakref.WeakValueDictionary({id(original): twin for original, twin in kept})
        later._lenders = [original for original, _ in kept]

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
        if self._adopted and id(value) in self._adopted:
            return self._adopted[id(value)]
        if issubclass(kind, Lazy):
            return self._lazy(value.untouched(), value.uncopied) if self._is_lazy else self(value.copy())
        if self._is_lazy and kind in LAZY_KINDS and (items := _worth_postponing(value)):
            # They are likely to be of one class, whose code must be known before any of it runs.
            self(type(next(iter(items))))
            return self._lazy(value, dict(zip(map(id, items), items, strict=True)))
        if kind is tuple:
            return value if _are_atoms(value) else tuple(map(self, value))
        if issubclass(kind, (type, FunctionType)):
            self._follow(self._note(value, value))
            return value
        if is_memoized(value):
            return self._memoized(value)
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

    def _memoized(self, function: Any) -> Any:
        """Python shows no cache's entries, so one that has some is shared, unless a copy could not hit them."""
        owner = function.__qualname__.rpartition(".")[0]
        is_method = owner and not owner.endswith("<locals>")
        if function.cache_info().currsize and not is_method:
            return function
        twin = self._note(function, functools.lru_cache(**function.cache_parameters())(function.__wrapped__))
        self(function.__wrapped__)
        return twin

    def _lazy(self, container: Any, uncopied: Mapping[int, Any]) -> Lazy:
        factory = [self(container.default_factory)] if isinstance(container, defaultdict) else []
        twin = LAZY_KINDS[type(container)](*factory, container)
        twin.copier = self._for_lazy_items = self._for_lazy_items or Copier()
        twin.uncopied = uncopied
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
            is_kept = (self._is_lazy or self._shares_tensors) and is_common_memory(array)
            return array if is_kept else self._buffers.of_array(array)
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
        # Objects that link to each other, as a graph's nodes do, would overflow the stack.
        if self._depth > _DEEPEST and kind.__hash__ is object.__hash__:
            self._postponed.append((value, twin))
        else:
            self._copy_attributes(value, twin)
        return twin

    def _image(self, image: Any) -> Any:
        """Pillow copies the pixels of a read-only image before it draws on them."""
        try:
            image.load()
        except Exception:
            # It is closed or damaged, which matters only to whoever asks for its pixels.
            return image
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
        recipe: Any
        try:
            recipe = value.__reduce_ex__(4)
        except Exception:
            recipe = ""
        if isinstance(recipe, str):
            self.shares_a_stream |= hasattr(kind, "__next__")
            return value
        make, args, *rest = recipe
        state, items, pairs = (*rest, None, None, None)[:3]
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
