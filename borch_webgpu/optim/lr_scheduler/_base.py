"""What all schedulers share."""

import copy
import math
import warnings
from collections.abc import Callable
from types import FunctionType
from typing import Any

from ..._scopes import keep_alive
from ..._tensor import Tensor
from ..optimizer import Group, Optimizer


def check_optimizer(optimizer: Any) -> None:
    if not isinstance(optimizer, Optimizer):
        raise TypeError(f"{type(optimizer).__name__} is not an Optimizer")


def for_each_group(name: str, value: Any, optimizer: Optimizer) -> list[Any]:
    """An option that is given once for all parameter groups, or as a list with one value for each."""
    check_optimizer(optimizer)
    count = len(optimizer.param_groups)
    if not isinstance(value, (list, tuple)):
        return [value] * count
    if len(value) != count:
        raise ValueError(
            f"Expected {count} values for {name}, one for each parameter group, but got {len(value)}"
        )
    return list(value)


def set_rate(group: Group, rate: Any) -> None:
    if isinstance(group["lr"], Tensor):
        group["lr"].fill_(rate)
    else:
        group["lr"] = rate


def current_rates(optimizer: Optimizer, key: str = "lr") -> list[Any]:
    """A tensor is copied, since later steps overwrite it."""
    rates = [group[key] for group in optimizer.param_groups]
    return [keep_alive(rate.clone()) if isinstance(rate, Tensor) else rate for rate in rates]


def cosine_between(start: float, end: float, progress: float) -> float:
    return end + (start - end) / 2 * (math.cos(math.pi * progress) + 1)


def saved_function(function: Any) -> Any:
    """What a checkpoint keeps of a schedule's function: a callable object's attributes, or nothing."""
    return None if function is None or isinstance(function, FunctionType) else copy.copy(vars(function))


class LRScheduler:
    """Sets each group's `lr` on every `step`. A subclass writes `get_lr`, from `last_epoch` as a rule."""

    _is_initial = False
    _get_lr_called_within_step = False

    def __init__(self, optimizer: Optimizer, last_epoch: int = -1) -> None:
        check_optimizer(optimizer)
        self.optimizer = optimizer
        for index, (group, rate) in enumerate(
            zip(optimizer.param_groups, current_rates(optimizer), strict=True)
        ):
            if last_epoch == -1:
                group.setdefault("initial_lr", rate)
            elif "initial_lr" not in group:
                raise KeyError(
                    f"param 'initial_lr' is not specified in param_groups[{index}] when resuming scheduler "
                    "with last_epoch >= 0. Load the optimizer's state first."
                )
        self.base_lrs = current_rates(optimizer, "initial_lr")
        self.last_epoch = last_epoch
        self._initial_step()

    def _initial_step(self) -> None:
        self._step_count = 0
        self._is_initial = True
        try:
            self.step()
        finally:
            self._is_initial = False

    def state_dict(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "optimizer"}

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        vars(self).update(state_dict)

    def get_last_lr(self) -> list[Any]:
        """The rates that the last `step` set."""
        return self._last_lr

    def get_lr(self) -> list[Any]:
        """The rates for `last_epoch`, for `step` to set. To see the present ones, call `get_last_lr`."""
        raise NotImplementedError

    def step(self, epoch: Any = None) -> None:
        if self._step_count == 1 and not getattr(self.optimizer, "_opt_called", False):
            warnings.warn(
                "Detected call of `lr_scheduler.step()` before `optimizer.step()`. "
                "In that order the schedule's first rate is never used.",
                stacklevel=2,
            )
        self._step_count += 1
        if epoch is not None:
            warnings.warn(
                "The epoch parameter in `scheduler.step()` is deprecated: call it with none.", stacklevel=2
            )
        self._move_to(epoch)

    def _move_to(self, epoch: Any) -> None:
        """Goes on by one epoch from the present rates, or jumps to `epoch` by formula where there is one."""
        self.last_epoch = self.last_epoch + 1 if epoch is None else epoch
        self._set_rates(self.get_lr if epoch is None else getattr(self, "_get_closed_form_lr", self.get_lr))

    def _set_rates(self, compute: Callable[[], list[Any]]) -> None:
        self._get_lr_called_within_step = True
        try:
            rates = compute()
        finally:
            self._get_lr_called_within_step = False
        for group, rate in zip(self.optimizer.param_groups, rates, strict=False):
            set_rate(group, rate)
        self._note_rates()

    def _note_rates(self) -> None:
        self._last_lr = current_rates(self.optimizer)

    def _scaled(self, factor: float) -> list[Any]:
        """Scaling the present rates, not the initial ones, is what lets schedulers be chained."""
        if not self._get_lr_called_within_step:
            warnings.warn(
                "To get the last learning rate computed by the scheduler, please use `get_last_lr()`.",
                stacklevel=3,
            )
        return [group["lr"] if factor == 1 else group["lr"] * factor for group in self.optimizer.param_groups]


class _LRScheduler(LRScheduler):
    """The older name, which much course code still subclasses."""
