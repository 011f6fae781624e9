"""The kinds of excuse. Each lets one thing differ from PyTorch, and holds all else to the usual agreement."""

from collections.abc import Callable
from dataclasses import dataclass

import torch

from ..agreement import difference, forgiving


@dataclass(frozen=True)
class Excuse:
    reason: str

    def explains(self, sample, actual, expected):
        raise NotImplementedError


def _agrees_with(function, sample, actual):
    amended = sample.answer_of(function)
    return amended is not None and difference(actual, amended) is None


@dataclass(frozen=True)
class Ties(Excuse):
    """Indices may point at other elements of equal value, each once, and the gradient must follow them."""

    dim_position: int

    def explains(self, sample, actual, expected):
        (source, *rest), keywords = sample.arguments
        dim = keywords.get("dim", rest[self.dim_position - 1] if len(rest) >= self.dim_position else -1)
        has_values = isinstance(expected["result"], tuple)
        ours, theirs = (side["result"][1] if has_values else side["result"] for side in (actual, expected))
        if (
            keywords.get("stable")
            or source.dim() == 0
            or (ours.dtype, ours.shape) != (theirs.dtype, theirs.shape)
        ):
            return False

        def along(indices):
            return indices if indices.dim() == source.dim() else indices.unsqueeze(dim)

        def picked(tensor, indices):
            return tensor.gather(dim, along(indices)).view(indices.shape)

        def with_our_indices(tensor, *args, **keywords):
            return (picked(tensor, ours), ours) if has_values else ours

        return (
            bool(((ours >= 0) & (ours < source.size(dim))).all())
            and bool(along(ours).sort(dim).values.diff(dim=dim).all())
            and torch.allclose(picked(source, ours), picked(source, theirs), 0, 0, equal_nan=True)
            and _agrees_with(with_our_indices, sample, actual)
        )


@dataclass(frozen=True)
class TiedGradients(Excuse):
    """Where a sort gives no indices, equal elements along the first dimension may exchange their gradients."""

    def explains(self, sample, actual, expected):
        (source,), _ = sample.arguments

        def in_order(gradients):
            ascending, order = gradients[0].sort(0)
            return [ascending.gather(0, source.gather(0, order).argsort(dim=0, stable=True))]

        if not source.requires_grad or actual["gradients"][0].shape != source.shape:
            return False
        return (
            difference(*(side | {"gradients": in_order(side["gradients"])} for side in (actual, expected)))
            is None
        )


@dataclass(frozen=True)
class Signs(Excuse):
    """A left and a right singular vector may be negated together, and the gradient must follow them.

    Vectors that have no singular value may be any that complete an orthogonal matrix.
    """

    right_is_transposed: bool

    def columns(self, factors):
        left, _, right = factors
        return left, right.mT if self.right_is_transposed else right

    def explains(self, sample, actual, expected):
        ours, theirs = self.columns(actual["result"]), self.columns(expected["result"])
        if [vectors.shape for vectors in ours] != [vectors.shape for vectors in theirs]:
            return False
        pairs = expected["result"][1].size(-1)
        signs = torch.where((ours[0] * theirs[0]).sum(-2, keepdim=True) < 0, -1, 1)[..., :pairs]

        def with_our_choices(*args, **keywords):
            factors = sample.function(*args, **keywords)
            left, right = (
                torch.cat([vectors[..., :pairs] * signs, own[..., pairs:].detach()], -1)
                for vectors, own in zip(self.columns(factors), ours, strict=True)
            )
            return left, factors[1], right.mT if self.right_is_transposed else right

        return all(
            torch.allclose(own.mT @ own, torch.eye(own.size(-1)), atol=1e-5) for own in ours
        ) and _agrees_with(with_our_choices, sample, actual)


@dataclass(frozen=True)
class ExactGradients(Excuse):
    """The gradients may be those that PyTorch finds in float64."""

    def explains(self, sample, actual, expected):
        exact = zip(sample.answer_in_float64()["gradients"], expected["gradients"], strict=True)
        return (
            difference(actual, expected | {"gradients": [wide.to(own.dtype) for wide, own in exact]}) is None
        )


@dataclass(frozen=True)
class Rounding(Excuse):
    """In the samples that `applies` picks, the gradients may be off by the share `relative`."""

    relative: float
    applies: Callable

    def explains(self, sample, actual, expected):
        def within_bound(own, other, _):
            return torch.isclose(own, other, self.relative, 0)

        args, keywords = sample.arguments
        mended = actual | {"gradients": forgiving(actual["gradients"], expected["gradients"], within_bound)}
        return self.applies(*args, **keywords) and difference(mended, expected) is None


@dataclass(frozen=True)
class Oracle(Excuse):
    """Where PyTorch's own op is at fault, the answer must be that of `function`, which says the same in others."""

    function: Callable

    def explains(self, sample, actual, expected):
        return _agrees_with(self.function, sample, actual)
