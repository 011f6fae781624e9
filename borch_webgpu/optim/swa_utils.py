"""Running averages of a model's weights: stochastic weight averaging, and the exponential moving average."""

import copy
import itertools
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from .. import Tensor, no_grad, tensor
from ..nn import Module
from ..nn.modules.batchnorm import _BatchNorm
from .lr_scheduler._base import LRScheduler, cosine_between, for_each_group
from .optimizer import Optimizer

Average = Callable[[Any, Any, Any], Any]
"""Takes the average so far, the newest value, and how many values the average holds."""


def get_swa_avg_fn() -> Average:
    """Weighs all values alike."""
    return lambda average, newest, count: average + (newest - average) / (count + 1)


def get_ema_avg_fn(decay: float = 0.999) -> Average:
    """Weighs each value `decay` times as much as the next."""
    if not 0 <= decay <= 1:
        raise ValueError(f"Invalid decay value {decay} provided. Please provide a value in [0,1] range.")
    return lambda average, newest, count: decay * average + (1 - decay) * newest


def _in_place(combine: Average) -> Average:
    @no_grad()
    def update(averages: Sequence[Tensor], values: Sequence[Tensor], count: Any) -> None:
        for average, newest in zip(averages, values, strict=True):
            average.copy_(combine(average, newest, count))

    return update


def get_swa_multi_avg_fn() -> Average:
    """`get_swa_avg_fn` for lists of tensors, in place."""
    return _in_place(get_swa_avg_fn())


def get_ema_multi_avg_fn(decay: float = 0.999) -> Average:
    """`get_ema_avg_fn` for lists of tensors, in place."""
    return _in_place(get_ema_avg_fn(decay))


class AveragedModel(Module):
    """A copy of `model` whose parameters, and with `use_buffers` its buffers, are averages over time."""

    def __init__(
        self,
        model: Module,
        device: Any = None,
        avg_fn: Average | None = None,
        multi_avg_fn: Average | None = None,
        use_buffers: bool = False,
    ) -> None:
        super().__init__()
        if avg_fn and multi_avg_fn:
            raise AssertionError("Only one of avg_fn and multi_avg_fn should be provided")
        self.module = copy.deepcopy(model) if device is None else copy.deepcopy(model).to(device)
        self.register_buffer("n_averaged", tensor(0))
        self.avg_fn = avg_fn
        self.multi_avg_fn = multi_avg_fn
        self.use_buffers = use_buffers

    def forward(self, *args: Any, **keywords: Any) -> Any:
        return self.module(*args, **keywords)

    @no_grad()
    def update_parameters(self, model: Module) -> None:
        """Takes `model`'s present weights into the averages."""
        ours, theirs = ([*one.parameters(), *one.buffers()] for one in (self.module, model))
        count = int(self.n_averaged)
        averaged = 0 if count == 0 else len(ours) if self.use_buffers else len(list(model.parameters()))
        if averaged:
            update = self.multi_avg_fn or _in_place(self.avg_fn or get_swa_avg_fn())
            update(ours[:averaged], theirs[:averaged], self.n_averaged)
        for own, newest in itertools.islice(zip(ours, theirs, strict=True), averaged, None):
            own.copy_(newest)
        self.n_averaged.add_(1)


@no_grad()
def update_bn(loader: Iterable[Any], model: Module, device: Any = None) -> None:
    """Works out each batch norm's running statistics afresh, in one pass over `loader`."""
    momenta = {layer: layer.momentum for layer in model.modules() if isinstance(layer, _BatchNorm)}
    if not momenta:
        return
    was_training = model.training
    for layer in momenta:
        layer.reset_running_stats()
        layer.momentum = None
    model.train()
    for batch in loader:
        inputs = batch[0] if isinstance(batch, (list, tuple)) else batch
        model(inputs if device is None else inputs.to(device))
    for layer, momentum in momenta.items():
        layer.momentum = momentum
    model.train(was_training)


class SWALR(LRScheduler):
    """Anneals the rate to `swa_lr` in `anneal_epochs`, and holds it there."""

    def __init__(
        self,
        optimizer: Optimizer,
        swa_lr: float | Sequence[float],
        anneal_epochs: int = 10,
        anneal_strategy: str = "cos",
        last_epoch: int = -1,
    ) -> None:
        if anneal_strategy not in ("cos", "linear"):
            raise ValueError(
                f"anneal_strategy must by one of 'cos' or 'linear', instead got {anneal_strategy}"
            )
        if not isinstance(anneal_epochs, int) or anneal_epochs < 0:
            raise ValueError(f"anneal_epochs must be equal or greater than 0, got {anneal_epochs}")
        for group, rate in zip(
            optimizer.param_groups, for_each_group("swa_lr", swa_lr, optimizer), strict=True
        ):
            group["swa_lr"] = rate
        self._anneal_strategy = anneal_strategy
        self.anneal_epochs = anneal_epochs
        super().__init__(optimizer, last_epoch)

    def _gap_left(self, step: int) -> float:
        progress = min(max(step / self.anneal_epochs, 0), 1) if self.anneal_epochs else 1
        return cosine_between(1, 0, progress) if self._anneal_strategy == "cos" else 1 - progress

    def get_lr(self) -> list[Any]:
        now, before = self._gap_left(self._step_count - 1), self._gap_left(self._step_count - 2)
        kept = now / before if now else 0
        return [
            group["swa_lr"] + (group["lr"] - group["swa_lr"]) * kept for group in self.optimizer.param_groups
        ]
