"""Concrete (Gumbel-softmax) distributions: draws that near discrete ones as `temperature` falls, with gradients."""

import math
from typing import Any

import torch

from .._tensor import Tensor
from ..nn import functional as F
from . import constraints
from .bernoulli import Bernoulli
from .categorical import Categorical
from .distribution import Batched, Shape, Value
from .transformed_distribution import TransformedDistribution
from .transforms import ExpTransform, SigmoidTransform
from .utils import clamp_probs, probs_to_logits


class _Scores(Batched):
    """The noisy, tempered scores of `discrete`, before they are squashed."""

    arg_constraints: Any = {}
    has_rsample = True
    _unbatched = ("temperature",)

    def __init__(self, temperature: Value, discrete: Any, event_shape: Shape) -> None:
        self.temperature, self.discrete = temperature, discrete
        super().__init__(discrete.batch_shape, event_shape, validate_args=False)

    def _uniform(self, sample_shape: Shape) -> Tensor:
        return clamp_probs(self._blank(self.discrete.logits, sample_shape).uniform_())

    def _log_temperature(self) -> Tensor:
        return torch.as_tensor(self.temperature).log()


class _BinaryScores(_Scores):
    def rsample(self, sample_shape: Shape = ()) -> Tensor:
        noise = probs_to_logits(self._uniform(sample_shape), is_binary=True)
        return (probs_to_logits(self.discrete.probs, is_binary=True) + noise) / self.temperature

    def log_prob(self, value: Tensor) -> Tensor:
        gap = self.discrete.logits - value * self.temperature
        return self._log_temperature() + gap - 2 * F.softplus(gap)


class _ClassScores(_Scores):
    def rsample(self, sample_shape: Shape = ()) -> Tensor:
        noise = -(-self._uniform(sample_shape).log()).log()
        return ((self.discrete.logits + noise) / self.temperature).log_softmax(-1)

    def log_prob(self, value: Tensor) -> Tensor:
        [classes] = self._event_shape
        shares = (self.discrete.logits - value * self.temperature).log_softmax(-1)
        return shares.sum(-1) + math.lgamma(classes) + (classes - 1) * self._log_temperature()


class _Relaxed(TransformedDistribution):
    arg_constraints: Any = {}
    base_dist: _Scores

    @property
    def temperature(self) -> Value:
        return self.base_dist.temperature

    @property
    def logits(self) -> Tensor:
        return self.base_dist.discrete.logits

    @property
    def probs(self) -> Tensor:
        return self.base_dist.discrete.probs


class RelaxedBernoulli(_Relaxed):
    """A `Bernoulli` whose draws lie between 0 and 1."""

    support: Any = constraints.unit_interval

    def __init__(
        self,
        temperature: Value,
        probs: Value | None = None,
        logits: Value | None = None,
        validate_args: bool | None = None,
    ) -> None:
        scores = _BinaryScores(temperature, Bernoulli(probs, logits, validate_args), ())
        super().__init__(scores, SigmoidTransform(), validate_args)


class RelaxedOneHotCategorical(_Relaxed):
    """A `OneHotCategorical` whose draws lie anywhere on the simplex."""

    support: Any = constraints.simplex

    def __init__(
        self,
        temperature: Value,
        probs: Tensor | None = None,
        logits: Tensor | None = None,
        validate_args: bool | None = None,
    ) -> None:
        discrete = Categorical(probs, logits, validate_args)
        super().__init__(
            _ClassScores(temperature, discrete, discrete.param_shape[-1:]), ExpTransform(), validate_args
        )
