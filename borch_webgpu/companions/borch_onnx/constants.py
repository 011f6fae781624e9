"""The tensors in a trace that do have values: weights, and what is computed without the inputs."""

from typing import Any

import torch
from torch._core.forwarding import runtime

from .calls import Call
from .errors import Unsupported
from .graph import Value
from .traced import Traced, tensors_in

_NO_ELEMENTS = 0
WRITTEN_THROUGH_ALIAS = (
    "one of its tensors was changed by an in-place write through another view of the same memory. "
    "Use the op that returns a new tensor, or assign with `tensor[index] = value`."
)


def _storage(tensor: torch.Tensor) -> int:
    """Equal for tensors that are views of one another."""
    if tensor.is_sparse:
        return _NO_ELEMENTS
    return runtime.whole_storage(tensor).data_ptr()


def _layout(tensor: torch.Tensor) -> tuple[Any, ...]:
    return tensor.data_ptr(), tensor.shape, tensor.stride(), tensor.dtype


class Constants:
    def __init__(self, weights: dict[str, torch.Tensor]) -> None:
        # By layout, so that tied weights are one, and `weight.data` is `weight`.
        self._weights = {_layout(one): Value(name, one.detach()) for name, one in reversed(weights.items())}
        self._names = {_storage(one): name for name, one in reversed(weights.items())}
        self._copies: dict[Any, Value] = {}
        self._metas: dict[Any, tuple[torch.Tensor, torch.Tensor]] = {}
        self._origins: dict[int, tuple[torch.Tensor, Call, int]] = {}
        self._derived: set[int] = set()
        """The ids of what was computed from weights by a call that would still give the same."""
        # The rest are storages.
        self._sources: dict[int, set[int]] = {}
        """Of those that outlive the call, the ones that each was computed from, however indirectly."""
        self._fresh: set[int] = set()
        self._lost: set[int] = set()
        self._used: set[int] = set()
        self._before: dict[int, tuple[torch.Tensor, torch.Tensor]] = {}

    def check(self, tensor: torch.Tensor) -> None:
        if tensor.is_sparse:
            raise Unsupported("sparse tensors have no translation. Use `to_dense()`.")
        if tensor.is_meta:
            raise Unsupported("one of its tensors is on the meta device, and so has no values.")
        if self._lost and _storage(tensor) in self._lost:
            raise Unsupported(WRITTEN_THROUGH_ALIAS)

    def _lineage(self, tensor: torch.Tensor) -> set[int]:
        storage = _storage(tensor)
        return set() if storage == _NO_ELEMENTS else {storage, *self._sources.get(storage, ())}

    def _inherit(self, tensor: torch.Tensor, sources: list[torch.Tensor]) -> None:
        lasting = set().union(*map(self._lineage, sources)) - self._fresh
        self._sources.setdefault(_storage(tensor), set()).update(lasting)

    def comes_from_weights(self, tensor: torch.Tensor) -> bool:
        return not self._names.keys().isdisjoint(self._lineage(tensor))

    def note(self, call: Call, result: Any) -> None:
        """Keeps each result, and how it was made."""
        sources = tensors_in((call.args, call.kwargs))
        for place, made in enumerate(tensors_in(result)):
            if made.is_sparse or any(made is source for source in sources):
                continue
            self._origins[id(made)] = made, call, place
            if _storage(made) not in map(_storage, sources):
                self._fresh.add(_storage(made))
            self._inherit(made, sources)
            if made.numel() and self.comes_from_weights(made):
                self._derived.add(id(made))

    def origin(self, tensor: torch.Tensor) -> tuple[Call, int] | None:
        """The call that made `tensor`, and which of its results that was."""
        return self._origins[id(tensor)][1:] if id(tensor) in self._origins else None

    def derivation(self, tensor: torch.Tensor) -> tuple[Call, int] | None:
        return self.origin(tensor) if id(tensor) in self._derived else None

    def forget(self, tensor: torch.Tensor) -> None:
        """For one that is about to become traced, after which the calls that it was given to cannot be repeated."""
        for key, (made, call, _) in self._origins.items():
            if any(one is tensor for one in (made, *tensors_in((call.args, call.kwargs)))):
                self._derived.discard(key)

    def weight(self, tensor: torch.Tensor) -> Value | None:
        """Its initialiser, if it is one of the module's, as it was before the call."""
        if not tensor.numel() or self._is_changed(_storage(tensor)):
            return None
        return self._weights.get(_layout(tensor))

    def is_used(self, tensor: torch.Tensor) -> bool:
        return type(tensor) is not Traced and _storage(tensor) in self._used

    def _is_changed(self, storage: int) -> bool:
        return storage in self._before and not torch.equal(*self._before[storage])

    def use(self, tensor: torch.Tensor) -> None:
        self._used |= self._lineage(tensor)

    def copy(self, tensor: torch.Tensor) -> Value:
        """Its values now, since the model may go on to change them."""
        known = self._copies.get(_layout(tensor))
        if known is None or known.data is None or not tensor.equal(known.data):
            known = self._copies[_layout(tensor)] = Value(data=tensor.detach().clone())
        return known

    def meta(self, tensor: torch.Tensor) -> torch.Tensor:
        if (key := _layout(tensor)) not in self._metas:
            self._metas[key] = tensor.detach(), torch.empty_like(tensor, device="meta")
        return self._metas[key][1]

    def before_write(self, write: Call, target: torch.Tensor) -> None:
        """For a write of values that are known."""
        storage = _storage(target)
        self._inherit(target, tensors_in((write.args, write.kwargs)))
        if storage not in self._fresh and storage not in self._before:
            whole = runtime.whole_storage(target)
            self._before[storage] = whole, whole.clone()
        for key, (tensor, meta) in list(self._metas.items()):
            if _storage(tensor) == storage:
                # The traced views of it are now stale.
                meta.zero_()
                del self._metas[key]
        for key in list(self._derived):
            made, call, _ = self._origins[key]
            if storage in map(_storage, [made, *tensors_in((call.args, call.kwargs))]):
                self._derived.discard(key)

    def _describe(self, storage: int) -> str:
        return f"`{self._names[storage]}`" if storage in self._names else "a tensor that outlives the call"

    def lose(self, target: torch.Tensor) -> None:
        """For a write of values that are not."""
        storage = _storage(target)
        if storage not in self._fresh:
            raise Unsupported(f"it writes to {self._describe(storage)}, and an ONNX graph keeps no state.")
        self._lost.add(storage)

    def lose_those_viewed(self) -> None:
        """After a write to a traced tensor, which may be a view such as `buffer[:length]`."""
        for key, (tensor, meta) in list(self._metas.items()):
            if runtime.version_of(meta):
                del self._metas[key]
                self.lose(tensor)

    def restore(self) -> list[str]:
        """Undoes the writes to tensors that outlive the call, and names those that the graph also reads."""
        changed = list(filter(self._is_changed, self._before))
        for whole, before in self._before.values():
            whole.copy_(before)
        return [self._describe(key) for key in changed if key in self._used]
