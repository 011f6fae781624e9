"""What all distributions share: shapes, validation and printing."""

import copy
from collections.abc import Sequence
from typing import Any, Self

import torch

from .._core.types import Size
from .._tensor import Tensor
from . import constraints
from .utils import _exactly_one, broadcast_all, lazy_property, logits_to_probs, probs_to_logits

Shape = Sequence[int]
Value = Tensor | float


class Distribution:
    """A batch of `batch_shape` distributions, each over events of `event_shape`."""

    has_rsample = False
    has_enumerate_support = False
    arg_constraints: Any = {}
    support: Any = None
    _validate_args = True

    def __init__(
        self, batch_shape: Shape = (), event_shape: Shape = (), validate_args: bool | None = None
    ) -> None:
        self._batch_shape = Size(batch_shape)
        self._event_shape = Size(event_shape)
        if torch.compiler.is_exporting():
            # A trace has no values to check.
            self._validate_args = False
        elif validate_args is not None:
            self._validate_args = validate_args
        if self._validate_args:
            self._validate_parameters()

    @staticmethod
    def set_default_validate_args(value: bool) -> None:
        """Validation reads values back from the GPU, so a tight loop is faster without it."""
        if value not in (True, False):
            raise ValueError(f"expected True or False, but got {value!r}")
        Distribution._validate_args = value

    @property
    def batch_shape(self) -> Size:
        return self._batch_shape

    @property
    def event_shape(self) -> Size:
        return self._event_shape

    @property
    def mean(self) -> Tensor:
        raise NotImplementedError

    @property
    def mode(self) -> Tensor:
        raise NotImplementedError(f"{type(self)} does not implement mode")

    @property
    def variance(self) -> Tensor:
        raise NotImplementedError

    @property
    def stddev(self) -> Tensor:
        return self.variance.sqrt()

    def expand(self, batch_shape: Shape, _instance: Any = None) -> Self:
        """The same distribution with a larger batch shape."""
        raise NotImplementedError

    def sample(self, sample_shape: Shape = ()) -> Tensor:
        """Samples of shape `sample_shape + batch_shape + event_shape`."""
        with torch.no_grad():
            return self.rsample(sample_shape)

    def rsample(self, sample_shape: Shape = ()) -> Tensor:
        """Samples through which gradients reach the parameters."""
        raise NotImplementedError

    def log_prob(self, value: Tensor) -> Tensor:
        """The logarithm of the density, or of the probability, at `value`."""
        raise NotImplementedError

    def cdf(self, value: Tensor) -> Tensor:
        raise NotImplementedError

    def icdf(self, value: Tensor) -> Tensor:
        raise NotImplementedError

    def enumerate_support(self, expand: bool = True) -> Tensor:
        """Every possible value, along a new first dimension."""
        raise NotImplementedError

    def entropy(self) -> Tensor:
        raise NotImplementedError

    def perplexity(self) -> Tensor:
        return self.entropy().exp()

    def _extended_shape(self, sample_shape: Shape = ()) -> Size:
        return Size((*sample_shape, *self._batch_shape, *self._event_shape))

    def _validate_parameters(self) -> None:
        for name, constraint in self.arg_constraints.items():
            is_derived = name not in vars(self) and isinstance(getattr(type(self), name, None), lazy_property)
            if is_derived or constraints.is_dependent(constraint):
                continue
            value = getattr(self, name)
            if not torch.as_tensor(constraint.check(value)).all():
                raise ValueError(
                    f"Expected parameter {name} ({type(value).__name__} of shape {tuple(value.shape)}) "
                    f"of distribution {self!r} to satisfy the constraint {constraint!r}, "
                    f"but found invalid values:\n{value}"
                )

    def _validate_sample(self, value: Tensor) -> None:
        if not isinstance(value, Tensor):
            raise ValueError("The value argument to log_prob must be a Tensor")
        shape, expected = value.shape, self._extended_shape()
        if shape[len(shape) - len(self._event_shape) :] != self._event_shape:
            raise ValueError(
                f"The right-most size of value must match event_shape: {shape} vs {self._event_shape}."
            )
        if any(a != b and 1 not in (a, b) for a, b in zip(reversed(shape), reversed(expected), strict=False)):
            raise ValueError(
                f"Value is not broadcastable with batch_shape+event_shape: {shape} vs {expected}."
            )
        support = self.support
        if support is not None and not support.check(value).all():
            raise ValueError(
                f"Expected value argument ({type(value).__name__} of shape {tuple(shape)}) "
                f"to be within the support ({support!r}) of the distribution {self!r}, "
                f"but found invalid values:\n{value}"
            )

    def _check(self, value: Tensor) -> None:
        if self._validate_args:
            self._validate_sample(value)

    def __repr__(self) -> str:
        given = {name: vars(self)[name] for name in self.arg_constraints if name in vars(self)}
        shown = (f"{name}: {value if value.numel() == 1 else value.shape}" for name, value in given.items())
        return f"{type(self).__name__}({', '.join(shown)})"


class Batched(Distribution):
    """A distribution whose tensors and inner distributions all start with its batch dimensions."""

    _unbatched: tuple[str, ...] = ()
    """The exceptions, which only broadcast with them."""

    def _broadcast(self, validate_args: bool | None, **parameters: Value) -> None:
        """Initialises a distribution over scalars."""
        tensors = broadcast_all(*parameters.values())
        vars(self).update(zip(parameters, tensors, strict=True))
        Distribution.__init__(self, tensors[0].shape, (), validate_args)

    def expand(self, batch_shape: Shape, _instance: Any = None) -> Self:
        expanded = copy.copy(self) if _instance is None else _instance
        for name, part in vars(self).items():
            if isinstance(part, (Tensor, Distribution)) and name not in self._unbatched:
                shape = part.shape if isinstance(part, Tensor) else part.batch_shape
                part = part.expand((*batch_shape, *shape[len(self._batch_shape) :]))
            vars(expanded)[name] = part
        expanded._batch_shape = Size(batch_shape)
        return expanded

    def _blank(self, like: Tensor, sample_shape: Shape) -> Tensor:
        """Room for the noise behind samples."""
        return torch.empty(self._extended_shape(sample_shape), dtype=like.dtype)

    def _enumerated(self, values: Tensor, expand: bool) -> Tensor:
        shaped = values.view(-1, *[1] * len(self._batch_shape), *self._event_shape)
        return shaped.expand(self._extended_shape([-1])) if expand else shaped


class Trials(Batched):
    """Made of yes-or-no trials, which are given by either `probs` or `logits`."""

    arg_constraints: Any = {"probs": constraints.unit_interval, "logits": constraints.real}

    def __init__(
        self, probs: Value | None = None, logits: Value | None = None, validate_args: bool | None = None
    ) -> None:
        self._broadcast(validate_args, **_exactly_one(probs, logits))

    @lazy_property
    def logits(self) -> Tensor:
        return probs_to_logits(self.probs, is_binary=True)

    @lazy_property
    def probs(self) -> Tensor:
        return logits_to_probs(self.logits, is_binary=True)

    @property
    def param_shape(self) -> Size:
        return self._batch_shape

    def _count_trials(
        self, total_count: Value, probs: Value | None, logits: Value | None, validate_args: bool | None
    ) -> None:
        ((name, given),) = _exactly_one(probs, logits).items()
        count, chance = broadcast_all(total_count, given)
        self._broadcast(validate_args, total_count=count.type_as(chance), **{name: chance})


class LocationScale(Batched):
    """A fixed shape on the real line, stretched by `scale` and moved to `loc`."""

    arg_constraints: Any = {"loc": constraints.real, "scale": constraints.positive}
    support = constraints.real
    has_rsample = True
    loc: Tensor
    scale: Tensor

    def __init__(self, loc: Value, scale: Value, validate_args: bool | None = None) -> None:
        self._broadcast(validate_args, loc=loc, scale=scale)

    @property
    def mean(self) -> Tensor:
        return self.loc

    @property
    def mode(self) -> Tensor:
        return self.loc

    def _standardised(self, value: Tensor) -> Tensor:
        self._check(value)
        return (value - self.loc) / self.scale
