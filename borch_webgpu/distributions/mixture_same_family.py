"""Mixtures of distributions of one kind."""

from typing import Any

from .._core.types import Size
from .._tensor import Tensor
from . import constraints
from .categorical import Categorical
from .distribution import Batched, Distribution, Shape


class MixtureSameFamily(Batched):
    """A `Categorical` chooses along the last batch dimension of the components."""

    def __init__(
        self,
        mixture_distribution: Categorical,
        component_distribution: Distribution,
        validate_args: bool | None = None,
    ) -> None:
        if not isinstance(mixture_distribution, Categorical):
            raise ValueError(
                "The Mixture distribution needs to be an instance of torch.distributions.Categorical"
            )
        if not isinstance(component_distribution, Distribution):
            raise ValueError(
                "The Component distribution need to be an instance of torch.distributions.Distribution"
            )
        *batch_shape, components = component_distribution.batch_shape
        choices = mixture_distribution.logits.shape[-1]
        if choices != components:
            raise ValueError(
                f"`mixture_distribution component` ({choices}) does not equal "
                f"`component_distribution.batch_shape[-1]` ({components})"
            )
        pairs = zip(reversed(mixture_distribution.batch_shape), reversed(batch_shape), strict=False)
        if any(a != b and 1 not in (a, b) for a, b in pairs):
            raise ValueError(
                f"`mixture_distribution.batch_shape` ({mixture_distribution.batch_shape}) "
                f"is not compatible with `component_distribution.batch_shape`({Size(batch_shape)})"
            )
        self.mixture_distribution = mixture_distribution
        self.component_distribution = component_distribution
        self._axis = -1 - len(component_distribution.event_shape)
        super().__init__(batch_shape, component_distribution.event_shape, validate_args)

    @property
    def support(self) -> Any:
        return constraints.MixtureSameFamilyConstraint(self.component_distribution.support)

    @property
    def mean(self) -> Tensor:
        return self._average(self.component_distribution.mean)

    @property
    def variance(self) -> Tensor:
        parts = self.component_distribution
        return self._average(parts.variance + (parts.mean - self.mean.unsqueeze(self._axis)) ** 2)

    def sample(self, sample_shape: Shape = ()) -> Tensor:
        chooser = self.mixture_distribution
        if len(chooser.batch_shape) != len(self._batch_shape):
            chooser = chooser.expand(self._batch_shape)
        chosen = chooser.sample(sample_shape)
        samples = self.component_distribution.sample(sample_shape)
        index = chosen.reshape(*chosen.shape, *[1] * -self._axis)
        return samples.take_along_dim(index, self._axis).squeeze(self._axis)

    def log_prob(self, value: Tensor) -> Tensor:
        self._check(value)
        each = self.component_distribution.log_prob(value.unsqueeze(self._axis))
        return (each + self.mixture_distribution.logits.log_softmax(-1)).logsumexp(-1)

    def cdf(self, value: Tensor) -> Tensor:
        return self._average(self.component_distribution.cdf(value.unsqueeze(self._axis)))

    def _average(self, per_component: Tensor) -> Tensor:
        probs = self.mixture_distribution.probs
        return (probs.reshape(*probs.shape, *[1] * len(self._event_shape)) * per_component).sum(self._axis)

    def __repr__(self) -> str:
        return f"MixtureSameFamily(\n  {self.mixture_distribution},\n  {self.component_distribution})"
