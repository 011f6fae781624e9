"""A sparse tensor is two dense ones, and has no handle of its own: the runtime cannot take it for a dense one.

Gradients flow through the values. A leaf has a token in their place, since its `.grad` is made in Python.
"""

import copy
import weakref
from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING, Any, NoReturn, cast

import torch

from .._core.forwarding import runtime
from .._core.types import Size, layout
from .._core.types import device as Device
from .._core.types import dtype as DType
from .._tensor import Tensor
from . import _gradients
from ._dispatch import dispatch, unsupported
from ._places import add_at_, distinct, summed_by_slot
from ._printing import show

sparse_coo = layout("sparse_coo")

Blanks = Callable[[Tensor | None], Tensor]
"""The elements at some indices, or for None all, right only where no value is stored: zeros with a history.

Some of PyTorch's gradients, such as that of `@`, reach elements that are not stored, and these carry them.
"""


def _refusing(name: str) -> Any:
    def refuse(self: Any, *args: Any, **keywords: Any) -> NoReturn:
        raise unsupported(f"`{name}`")

    return refuse


class SparseTensor(Tensor):
    """Values at the columns of an index matrix. Those at equal columns add up, and all else is zero."""

    layout = sparse_coo
    is_sparse = True
    in_use = False
    """Lets a program with no sparse tensor skip looking for sparse gradients."""

    # On the class too, so that they do not count as attributes of the user's.
    _shape = Size()
    _index = _entries = cast(Tensor, None)
    _coalesced = False
    _version_shift = 0
    _blanks: Blanks | None = None
    _token: Tensor | None = None
    _gradient: Tensor | None = None

    if TYPE_CHECKING:  # Their handlers keep the layout.

        def detach(self) -> "SparseTensor": ...
        def to(self, *args: Any, **keywords: Any) -> "SparseTensor": ...

    def __new__(
        cls,
        indices: Tensor,
        values: Tensor,
        shape: Sequence[int],
        coalesced: bool = False,
        *,
        node: str | None = None,
        blanks: Blanks | None = None,
    ) -> "SparseTensor":
        """Checks nothing. `node` names the `grad_fn` of `values`, which must then be new."""
        self = object.__new__(cls)
        SparseTensor.in_use = indices._outlives_scopes = values._outlives_scopes = True
        self._index, self._entries, self._shape = indices, values, Size(shape)
        self._coalesced = coalesced or indices.shape[1] < 2
        if values.requires_grad:
            self._blanks = blanks
            if node:
                runtime.name_grad_fn(values, node)
        return self

    @property
    def device(self) -> Device:
        return self._entries.device

    @property
    def is_meta(self) -> bool:
        return self._entries.is_meta

    @classmethod
    def __torch_function__(cls, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        return dispatch(func, tuple(args), kwargs or {})

    def _tracked(self) -> Tensor:
        """The values, as an op must use them for gradients to reach this tensor."""
        if self._token is None or not torch.is_grad_enabled():
            return self._entries
        return self._tap(self._entries, self._index, self._coalesced)

    def _tap(self, values: Tensor, indices: Tensor | None, coalesced: bool = False) -> Tensor:
        """`values`, whose gradient goes to this leaf's `.grad` at `indices`, or for None everywhere."""
        leaf, shape = weakref.ref(self), self.shape

        def deliver(gradient: Tensor) -> None:
            if (alive := leaf()) is None or alive._token is None:
                return
            if indices is None or coalesced:
                found = gradient.clone(memory_format=torch.contiguous_format)
                _gradients.accumulate(
                    alive, found if indices is None else SparseTensor(indices, found, shape, True)
                )
                return
            # Values that add up to one element each get that element's gradient, which counts once.
            places, slots = distinct(indices, shape)
            once = gradient.new_zeros(places.shape[1], *gradient.shape[1:]).index_copy_(0, slots, gradient)
            _gradients.accumulate(alive, SparseTensor(places, once, shape, True))

        return _gradients.Tap.apply(self._token, values, deliver)

    def _find_blanks(self) -> Blanks | None:
        if not torch.is_grad_enabled():
            return None
        return self._blanks if self._token is None else self._leaf_blanks

    def _leaf_blanks(self, indices: Tensor | None) -> Tensor:
        shape = self.shape if indices is None else (indices.shape[1], *self._entries.shape[1:])
        return self._tap(self._entries.new_zeros(shape), indices)

    def _with_values(
        self, values: Tensor, node: str | None = None, blanks: Blanks | None = None
    ) -> "SparseTensor":
        return SparseTensor(self._index, values, self.shape, self._coalesced, node=node, blanks=blanks)

    def _mapped(self, linear: Callable[[Tensor], Tensor], node: str) -> "SparseTensor":
        """The result of an elementwise op that distributes over sums."""
        blanks = self._find_blanks()
        return self._with_values(linear(self._tracked()), node, blanks and (lambda at: linear(blanks(at))))

    def _become(self, other: "SparseTensor") -> "SparseTensor":
        """The end of an in-place op whose result is `other`."""
        if torch.is_grad_enabled():
            if self._token is not None:
                raise RuntimeError(
                    "a leaf Variable that requires grad is being used in an in-place operation."
                )
        elif self._entries.requires_grad:
            raise unsupported("Changing a result that requires grad under `no_grad`")
        self._version_shift = self._version + 1 - runtime.version_of(other._entries)
        self._index, self._entries, self._shape = other._index, other._entries, other._shape
        self._coalesced, self._blanks = other._coalesced, other._blanks
        return self

    @property
    def shape(self) -> Size:
        return self._shape

    @property
    def dtype(self) -> DType:
        return self._entries.dtype

    @property
    def _version(self) -> int:
        return runtime.version_of(self._entries) + self._version_shift

    def sparse_dim(self) -> int:
        return len(self._index)

    def dense_dim(self) -> int:
        return self._entries.dim() - 1

    def _nnz(self) -> int:
        return self._index.shape[1]

    def is_coalesced(self) -> bool:
        """Whether the indices are known to be distinct and in order."""
        return self._coalesced

    def _coalesced_(self, coalesced: bool) -> "SparseTensor":
        self._coalesced = coalesced
        return self

    def coalesce(self) -> "SparseTensor":
        """The same tensor with its indices in order, and the values at equal indices added up."""
        if self._coalesced:
            return self
        indices, slots = distinct(self._index, self.shape)
        values = summed_by_slot(self._tracked(), slots, indices.shape[1])
        return SparseTensor(
            indices, values, self.shape, True, node="CoalesceBackward0", blanks=self._find_blanks()
        )

    def _indices(self) -> Tensor:
        return self._index.detach()

    def _values(self) -> Tensor:
        """The stored values, outside the graph."""
        return self._entries.detach()

    def _require_coalesced(self, what: str) -> None:
        if not self._coalesced:
            raise RuntimeError(f"Cannot get {what} on an uncoalesced tensor, please call .coalesce() first")

    def indices(self) -> Tensor:
        self._require_coalesced("indices")
        return self._indices()

    def values(self) -> Tensor:
        self._require_coalesced("values")
        return runtime.name_grad_fn(runtime.alias(self._tracked()), "ValuesBackward0")

    def to_dense(self, dtype: Any = None, *, masked_grad: bool = True) -> Tensor:
        """Without `masked_grad`, elements that are not stored get a gradient too."""
        if dtype is not None:
            raise RuntimeError("dtype argument is not supported by sparse_to_dense")
        blanks = None if masked_grad or not self.sparse_dim() else self._find_blanks()
        if blanks is None:
            start = self._entries.new_zeros(self.shape)
        else:
            start = blanks(None).index_put(self._index.unbind(0), self._entries.new_zeros(()))
        return runtime.name_grad_fn(add_at_(start, self._index, self._tracked()), "ToDenseBackward0")

    @property
    def requires_grad(self) -> bool:
        return self._token is not None or self._entries.requires_grad

    @requires_grad.setter
    def requires_grad(self, wanted: bool) -> None:
        Tensor.requires_grad.fset(self, wanted)  # type: ignore[attr-defined]

    def requires_grad_(self, requires_grad: bool = True) -> "SparseTensor":
        if not self.is_leaf:
            self._entries.requires_grad_(requires_grad)
        elif not requires_grad:
            self._token = None
        elif self._token is None:
            self._token = torch.keep_alive(self._entries.new_zeros(()).requires_grad_())
        return self

    @property
    def is_leaf(self) -> bool:
        return not self._entries.requires_grad

    @property
    def grad_fn(self) -> Any:
        return self._entries.grad_fn

    @property
    def grad(self) -> Tensor | None:
        return self._gradient

    @grad.setter
    def grad(self, gradient: Tensor | None) -> None:
        if gradient is not None:
            if (gradient.shape, gradient.dtype) != (self.shape, self.dtype):
                raise RuntimeError(
                    "attempting to assign a gradient of another size or dtype than its tensor's"
                )
            gradient._outlives_scopes = True
        self._gradient = gradient

    @grad.deleter
    def grad(self) -> None:
        self._gradient = None

    @property
    def data(self) -> Tensor:
        return self.detach()

    @data.setter
    def data(self, source: Tensor) -> None:
        if not isinstance(source, SparseTensor):
            raise RuntimeError(
                "Attempted to call `variable.set_data(tensor)`, but `variable` and `tensor` have "
                "incompatible tensor type."
            )
        with torch.no_grad():
            self._become(source.detach())

    def type(self, dtype: Any = None, non_blocking: bool = False) -> Any:
        if dtype is None:
            return f"torch.sparse.{self.dtype._label}Tensor"
        return super().type(dtype.replace(".sparse.", ".") if isinstance(dtype, str) else dtype)

    def item(self) -> Any:
        return self._as_single().item()

    def _as_single(self) -> Tensor:
        if self.shape.numel() != 1:
            raise RuntimeError(f"a Tensor with {self.shape.numel()} elements cannot be converted to Scalar")
        return self.to_dense()

    def numpy(self, *, force: bool = False) -> NoReturn:
        raise TypeError("can't convert Sparse layout tensor to numpy. Use Tensor.to_dense() first.")

    def __iter__(self) -> Iterator[Tensor]:
        return map(self.__getitem__, range(len(self)))

    def __repr__(self) -> str:
        return f"Parameter containing:\n{show(self)}" if "_is_param" in vars(self) else show(self)

    def _attributes(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if not hasattr(SparseTensor, name)}

    def __copy__(self) -> Tensor:
        twin = self.detach().requires_grad_(self.requires_grad)
        vars(twin).update(self._attributes())
        return twin

    def __deepcopy__(self, memo: dict[int, Any]) -> Tensor:
        if not self.is_leaf:
            return super().__deepcopy__(memo)
        twin = self.detach().clone().requires_grad_(self.requires_grad)
        twin.grad = None if "_is_param" in vars(self) else copy.deepcopy(self.grad, memo)
        vars(twin).update(copy.deepcopy(self._attributes(), memo))
        return twin

    def __reduce_ex__(self, protocol: Any) -> tuple[Any, ...]:
        from .. import _utils

        if "_is_param" in vars(self):
            return _utils.reduce_tensor(self)
        parts = self._indices(), self._values(), self.shape, self._coalesced
        return _utils._rebuild_sparse_tensor, (sparse_coo, parts)

    storage, as_subclass, register_hook, register_post_accumulate_grad_hook = map(
        _refusing, ("storage", "as_subclass", "register_hook", "register_post_accumulate_grad_hook")
    )
