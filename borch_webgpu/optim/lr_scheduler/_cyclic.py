"""Schedules that rise as well as fall."""

import math
from collections.abc import Callable, Sequence
from typing import Any

from ..optimizer import Group, Optimizer
from ._base import LRScheduler, cosine_between, for_each_group, saved_function, set_rate

PerGroup = float | Sequence[float]


class CosineAnnealingWarmRestarts(LRScheduler):
    """Follows a cosine down to `eta_min` and starts again, with each period `T_mult` times the last."""

    def __init__(
        self, optimizer: Optimizer, T_0: int, T_mult: int = 1, eta_min: float = 0.0, last_epoch: int = -1
    ) -> None:
        if not isinstance(T_0, int) or T_0 <= 0:
            raise ValueError(f"Expected positive integer T_0, but got {T_0}")
        if not isinstance(T_mult, int) or T_mult < 1:
            raise ValueError(f"Expected integer T_mult >= 1, but got {T_mult}")
        self.T_0 = T_0
        self.T_i = T_0
        self.T_mult = T_mult
        self.eta_min = eta_min
        self.T_cur: float = last_epoch
        super().__init__(optimizer, last_epoch)

    def get_lr(self) -> list[Any]:
        return [cosine_between(base, self.eta_min, self.T_cur / self.T_i) for base in self.base_lrs]

    def step(self, epoch: Any = None) -> None:
        """`epoch` may be a fraction, to move the rate within an epoch."""
        if epoch is None:
            self.last_epoch += 1
            self.T_cur += 1
        elif epoch < 0:
            raise ValueError(f"Expected non-negative epoch, but got {epoch}")
        else:
            self.last_epoch, self.T_cur, self.T_i = math.floor(epoch), epoch, self.T_0
        if self.T_mult == 1:
            self.T_cur %= self.T_i
        while self.T_cur >= self.T_i:
            self.T_cur -= self.T_i
            self.T_i *= self.T_mult
        self._set_rates(self.get_lr)


class _WithMomentum(LRScheduler):
    """Moves the momentum against the rate. In Adam and its kin, that is the first of the `betas`."""

    def _choose_momentum(self, optimizer: Optimizer, cycle_momentum: bool) -> None:
        self.cycle_momentum = cycle_momentum
        if cycle_momentum:
            if not optimizer.defaults.keys() & {"momentum", "betas"}:
                raise ValueError(
                    "optimizer must support momentum or beta1 with `cycle_momentum` option enabled"
                )
            self.use_beta1 = "betas" in optimizer.defaults

    def _set_momentum(self, group: Group, momentum: float) -> None:
        if self.use_beta1:
            group["betas"] = (momentum, *group["betas"][1:])
        else:
            group["momentum"] = momentum


def _store(optimizer: Optimizer, **options: PerGroup) -> None:
    for name, given in options.items():
        for group, value in zip(optimizer.param_groups, for_each_group(name, given, optimizer), strict=True):
            group[name] = value


class CyclicLR(_WithMomentum):
    """Goes up to `max_lr` and back in straight lines, to a height that `mode` or `scale_fn` may shrink."""

    def __init__(
        self,
        optimizer: Optimizer,
        base_lr: PerGroup,
        max_lr: PerGroup,
        step_size_up: int = 2000,
        step_size_down: int | None = None,
        mode: str = "triangular",
        gamma: float = 1.0,
        scale_fn: Callable[[float], float] | None = None,
        scale_mode: str = "cycle",
        cycle_momentum: bool = True,
        base_momentum: PerGroup = 0.8,
        max_momentum: PerGroup = 0.9,
        last_epoch: int = -1,
    ) -> None:
        if scale_fn is None and mode not in ("triangular", "triangular2", "exp_range"):
            raise ValueError("mode is invalid and scale_fn is None")
        base_lrs = for_each_group("base_lr", base_lr, optimizer)
        self.max_lrs = for_each_group("max_lr", max_lr, optimizer)
        self.total_size = float(step_size_up + (step_size_up if step_size_down is None else step_size_down))
        self.step_ratio = step_size_up / self.total_size
        self.mode = mode
        self.gamma = gamma
        self._scale_fn_custom = scale_fn
        self.scale_mode = scale_mode if scale_fn else "iterations" if mode == "exp_range" else "cycle"
        self._choose_momentum(optimizer, cycle_momentum)
        if cycle_momentum:
            self.base_momentums = for_each_group("base_momentum", base_momentum, optimizer)
            self.max_momentums = for_each_group("max_momentum", max_momentum, optimizer)
            _store(optimizer, max_momentum=max_momentum, base_momentum=base_momentum)
        if last_epoch == -1:
            for group, rate in zip(optimizer.param_groups, base_lrs, strict=True):
                set_rate(group, rate)
        super().__init__(optimizer, last_epoch)
        self.base_lrs = base_lrs

    def scale_fn(self, x: float) -> float:
        if self._scale_fn_custom:
            return self._scale_fn_custom(x)
        return (
            self.gamma**x
            if self.mode == "exp_range"
            else 0.5 ** (x - 1)
            if self.mode == "triangular2"
            else 1.0
        )

    def get_lr(self) -> list[Any]:
        position = 1 + self.last_epoch / self.total_size
        cycle = math.floor(position)
        phase, turn = position - cycle, self.step_ratio
        height = phase / turn if phase <= turn else (phase - 1) / (turn - 1)
        scale = self.scale_fn(cycle if self.scale_mode == "cycle" else self.last_epoch)
        if self.cycle_momentum:
            for group, low, high in zip(
                self.optimizer.param_groups, self.base_momentums, self.max_momentums, strict=True
            ):
                self._set_momentum(group, high - (high - low) * height * scale)
        return [
            low + (high - low) * height * scale for low, high in zip(self.base_lrs, self.max_lrs, strict=True)
        ]

    def state_dict(self) -> dict[str, Any]:
        saved = super().state_dict()
        saved["_scale_fn_custom"] = saved_function(saved.pop("_scale_fn_custom"))
        return saved

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        super().load_state_dict(state_dict | {"_scale_fn_custom": self._scale_fn_custom})
        if attributes := state_dict["_scale_fn_custom"]:
            vars(self._scale_fn_custom).update(attributes)


def _total_steps(total_steps: int | None, epochs: int | None, steps_per_epoch: int | None) -> int:
    counts: dict[str, Any] = {"total_steps": total_steps}
    if total_steps is None:
        counts = {"epochs": epochs, "steps_per_epoch": steps_per_epoch}
    if None in counts.values():
        raise ValueError("You must define either total_steps OR (epochs AND steps_per_epoch)")
    for name, count in counts.items():
        if not isinstance(count, int) or count <= 0:
            raise ValueError(f"Expected positive integer {name}, but got {count}")
    return math.prod(counts.values())


def _phase(end_step: float, start_lr: str, end_lr: str) -> dict[str, Any]:
    """A stretch of the schedule, between two rates that each group has under these names."""
    start, end = ("base_momentum" if name == "max_lr" else "max_momentum" for name in (start_lr, end_lr))
    return {
        "end_step": end_step,
        "start_lr": start_lr,
        "end_lr": end_lr,
        "start_momentum": start,
        "end_momentum": end,
    }


class OneCycleLR(_WithMomentum):
    """Warms up to `max_lr`, then anneals to far below where it began. It is stepped after every batch."""

    def __init__(
        self,
        optimizer: Optimizer,
        max_lr: PerGroup,
        total_steps: int | None = None,
        epochs: int | None = None,
        steps_per_epoch: int | None = None,
        pct_start: float = 0.3,
        anneal_strategy: str = "cos",
        cycle_momentum: bool = True,
        base_momentum: PerGroup = 0.85,
        max_momentum: PerGroup = 0.95,
        div_factor: float = 25.0,
        final_div_factor: float = 1e4,
        three_phase: bool = False,
        last_epoch: int = -1,
    ) -> None:
        peaks = for_each_group("max_lr", max_lr, optimizer)
        if not isinstance(pct_start, float) or not 0 <= pct_start <= 1:
            raise ValueError(f"Expected float between 0 and 1 pct_start, but got {pct_start}")
        if anneal_strategy not in ("cos", "linear"):
            raise ValueError(
                f"anneal_strategy must be one of 'cos' or 'linear', instead got {anneal_strategy}"
            )
        self.total_steps = _total_steps(total_steps, epochs, steps_per_epoch)
        top = pct_start * self.total_steps - 1
        self._schedule_phases = [_phase(top, "initial_lr", "max_lr")]
        if three_phase:
            self._schedule_phases.append(_phase(2 * top, "max_lr", "initial_lr"))
        self._schedule_phases.append(
            _phase(self.total_steps - 1, self._schedule_phases[-1]["end_lr"], "min_lr")
        )
        self._anneal_func_type = anneal_strategy
        self._choose_momentum(optimizer, cycle_momentum)
        if last_epoch == -1:
            starts = [peak / div_factor for peak in peaks]
            _store(
                optimizer,
                initial_lr=starts,
                max_lr=peaks,
                min_lr=[start / final_div_factor for start in starts],
            )
            if cycle_momentum:
                _store(optimizer, max_momentum=max_momentum, base_momentum=base_momentum)
        super().__init__(optimizer, last_epoch)

    def get_lr(self) -> list[Any]:
        step, phases = self.last_epoch, self._schedule_phases
        if step > self.total_steps:
            raise ValueError(
                f"Tried to step {step} times. The specified number of total steps is {self.total_steps}"
            )
        index = sum(step > phase["end_step"] for phase in phases[:-1])
        phase, begin = phases[index], phases[index - 1]["end_step"] if index else 0
        progress = (step - begin) / (phase["end_step"] - begin)

        def anneal(group: Group, option: str) -> float:
            start, end = group[phase[f"start_{option}"]], group[phase[f"end_{option}"]]
            is_cosine = self._anneal_func_type == "cos"
            return cosine_between(start, end, progress) if is_cosine else (end - start) * progress + start

        if self.cycle_momentum:
            for group in self.optimizer.param_groups:
                self._set_momentum(group, anneal(group, "momentum"))
        return [anneal(group, "lr") for group in self.optimizer.param_groups]
