"""Distributions of transformed samples."""

from typing import Any

import torch

from .._tensor import Tensor
from .distribution import Batched, Distribution, Shape
from .independent import Independent
from .transforms import ComposeTransform, Transform, _widened
from .utils import _sum_rightmost


class TransformedDistribution(Batched):
    """Samples of `base_distribution`, passed through `transforms` in order."""

    def __init__(
        self,
        base_distribution: Distribution,
        transforms: Transform | list[Transform],
        validate_args: bool | None = None,
    ) -> None:
        self.transforms = [transforms] if isinstance(transforms, Transform) else transforms
        if not isinstance(self.transforms, list) or not all(
            isinstance(part, Transform) for part in self.transforms
        ):
            raise ValueError(f"transforms must be a Transform or a list of Transforms, but was {transforms}")
        whole = ComposeTransform(self.transforms)
        base_shape, base_events = base_distribution._extended_shape(), len(base_distribution.event_shape)
        needed = whole.domain.event_dim
        if len(base_shape) < needed:
            raise ValueError(
                f"base_distribution needs to have shape with size at least {needed}, but got {base_shape}."
            )
        shape = whole.forward_shape(base_shape)
        broadcast = whole.inverse_shape(shape)
        if tuple(broadcast) != base_shape:
            base_distribution = base_distribution.expand(broadcast[: len(broadcast) - base_events])
        if needed > base_events:
            base_distribution = Independent(base_distribution, needed - base_events)
        self.base_dist = base_distribution
        self.has_rsample = base_distribution.has_rsample
        batch_rank = len(shape) - whole.codomain.event_dim - max(base_events - needed, 0)
        super().__init__(shape[:batch_rank], shape[batch_rank:], validate_args)

    @property
    def support(self) -> Any:
        last = self.transforms[-1].codomain if self.transforms else self.base_dist.support
        return _widened(last, len(self._event_shape))

    def sample(self, sample_shape: Shape = ()) -> Tensor:
        with torch.no_grad():
            return ComposeTransform(self.transforms)(self.base_dist.sample(sample_shape))

    def rsample(self, sample_shape: Shape = ()) -> Tensor:
        return ComposeTransform(self.transforms)(self.base_dist.rsample(sample_shape))

    def log_prob(self, value: Tensor) -> Tensor:
        self._check(value)
        stretch: Tensor | int = 0
        event_dim = len(self._event_shape)
        for transform in reversed(self.transforms):
            source = transform.inv(value)
            extra = event_dim - transform.codomain.event_dim
            stretch = stretch + _sum_rightmost(transform.log_abs_det_jacobian(source, value), extra)
            value, event_dim = source, extra + transform.domain.event_dim
        return self.base_dist.log_prob(value) - stretch

    def cdf(self, value: Tensor) -> Tensor:
        return self._oriented(self.base_dist.cdf(ComposeTransform(self.transforms).inv(value)))

    def icdf(self, value: Tensor) -> Tensor:
        return ComposeTransform(self.transforms)(self.base_dist.icdf(self._oriented(value)))

    def _oriented(self, quantile: Tensor) -> Tensor:
        """A falling transform turns quantiles around."""
        sign = ComposeTransform(self.transforms).sign
        return sign * quantile + (1 - sign) / 2
