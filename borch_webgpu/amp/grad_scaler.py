"""Loss scaling, which keeps small float16 gradients from vanishing and skips the steps that overflow."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import torch

from .._core.calls import warn
from .._scopes import keep_alive
from .._tensor import Tensor

_SETTINGS = ("growth_factor", "backoff_factor", "growth_interval")


@dataclass
class _Unscaled:
    """What is known of one optimiser between its `unscale_` and the next `update`."""

    is_finite: Tensor | None
    """None if it had no gradients."""
    has_stepped: bool = False


class GradScaler:
    """Use `scale(loss).backward()`, `step(optimizer)` and `update()`. For `"cuda"` it disables itself."""

    __module__ = "torch.amp"

    _enabled = False
    """For a scaler in a checkpoint of the first release, which stored no fields."""

    def __init__(
        self,
        device: str = "cuda",
        init_scale: float = 2.0**16,
        growth_factor: float = 2.0,
        backoff_factor: float = 0.5,
        growth_interval: int = 2000,
        enabled: bool = True,
    ) -> None:
        if enabled and device == "cuda":
            warn("torch.cuda.amp.GradScaler is enabled, but CUDA is not available.  Disabling.")
        self._device, self._enabled = device, enabled and device != "cuda"
        if not self._enabled:
            return
        if growth_factor <= 1:
            raise AssertionError("The growth factor must be > 1.0.")
        if backoff_factor >= 1:
            raise AssertionError("The backoff factor must be < 1.0.")
        # These names are those of PyTorch's pickles.
        self._init_scale, self._growth_interval = init_scale, growth_interval
        self._growth_factor, self._backoff_factor = growth_factor, backoff_factor
        self._scale: Tensor | None = None
        self._init_growth_tracker = 0
        """How many steps in a row were finite."""
        self._per_optimizer_states: dict[int, _Unscaled] = {}

    def _set_scale(self, value: float) -> Tensor:
        self._scale = scale = keep_alive(torch.tensor(value, dtype=torch.float32))
        return scale

    def _scale_for(self, action: str) -> float:
        if self._scale is None:
            raise AssertionError(
                f"Attempted {action} but _scale is None.  This may indicate your script did not use "
                "scaler.scale(loss or outputs) earlier in the iteration."
            )
        return float(self._scale)

    def scale(self, outputs: Any) -> Any:
        """A tensor, or each of some, times the scale."""
        if not self._enabled:
            return outputs
        scale = self._set_scale(self._init_scale) if self._scale is None else self._scale
        if isinstance(outputs, Tensor):
            return outputs * scale
        if not isinstance(outputs, Iterable):
            raise ValueError("outputs must be a Tensor or an iterable of Tensors")
        scaled = map(self.scale, outputs)
        return type(outputs)(scaled) if isinstance(outputs, (list, tuple)) else scaled

    def unscale_(self, optimizer: Any) -> None:
        """Divides the optimiser's gradients by the scale, as is needed before they are clipped."""
        if not self._enabled:
            return
        inverse = torch.tensor(self._scale_for("unscale_"), dtype=torch.float32).reciprocal().item()
        if state := self._per_optimizer_states.get(id(optimizer)):
            raise RuntimeError(
                "unscale_() is being called after step()."
                if state.has_stepped
                else "unscale_() has already been called on this optimizer since the last update()."
            )
        found = [parameter.grad for group in optimizer.param_groups for parameter in group["params"]]
        gradients = [one._values() if one.is_sparse else one.detach() for one in found if one is not None]
        if any(gradient.dtype is torch.float16 for gradient in gradients):
            raise ValueError("Attempting to unscale FP16 gradients.")
        if any(gradient.is_complex() for gradient in gradients):
            raise NotImplementedError("Complex gradients cannot be unscaled")
        checks = [gradient.isfinite().all() for gradient in gradients]
        for gradient in gradients:
            gradient.mul_(inverse)
        is_finite = keep_alive(torch.stack(checks).all()) if checks else None
        self._per_optimizer_states[id(optimizer)] = _Unscaled(is_finite)

    def step(self, optimizer: Any, *args: Any, **kwargs: Any) -> Any:
        """`optimizer.step()` on the unscaled gradients, unless one of them is infinite or NaN."""
        if not self._enabled:
            return optimizer.step(*args, **kwargs)
        if "closure" in kwargs:
            raise RuntimeError("Closure use is not currently supported if GradScaler is enabled.")
        self._scale_for("step")
        if id(optimizer) not in self._per_optimizer_states:
            self.unscale_(optimizer)
        state = self._per_optimizer_states[id(optimizer)]
        if state.has_stepped:
            raise RuntimeError("step() has already been called since the last update().")
        if state.is_finite is None:
            raise AssertionError("No inf checks were recorded for this optimizer.")
        result = optimizer.step(*args, **kwargs) if state.is_finite else None
        state.has_stepped = True
        return result

    def update(self, new_scale: float | Tensor | None = None) -> None:
        """Ends an iteration. The scale shrinks after an overflow, and grows after many steps with none."""
        if not self._enabled:
            return
        scale = self._scale_for("update")
        if new_scale is None:
            self._adapt(scale)
        elif isinstance(new_scale, float) or not (new_scale.numel() != 1 or new_scale.requires_grad):
            self._set_scale(float(new_scale))
        else:
            raise AssertionError(
                "new_scale should be a float or a 1-element tensor with requires_grad=False."
            )
        self._per_optimizer_states.clear()

    def _adapt(self, scale: float) -> None:
        checks = [one.is_finite for one in self._per_optimizer_states.values() if one.is_finite is not None]
        if not checks:
            raise AssertionError("No inf checks were recorded prior to update.")
        if not all(checks):
            self._set_scale(scale * self._backoff_factor)
            self._init_growth_tracker = 0
            return
        self._init_growth_tracker += 1
        if self._init_growth_tracker == self._growth_interval:
            self._set_scale(scale * self._growth_factor)
            self._init_growth_tracker = 0
            if not math.isfinite(self.get_scale()):
                self._set_scale(scale)

    def is_enabled(self) -> bool:
        return self._enabled

    def get_scale(self) -> float:
        if not self._enabled:
            return 1.0
        return self._init_scale if self._scale is None else float(self._scale)

    def get_growth_factor(self) -> float:
        return self._growth_factor

    def set_growth_factor(self, new_factor: float) -> None:
        self._growth_factor = new_factor

    def get_backoff_factor(self) -> float:
        return self._backoff_factor

    def set_backoff_factor(self, new_factor: float) -> None:
        self._backoff_factor = new_factor

    def get_growth_interval(self) -> int:
        return self._growth_interval

    def set_growth_interval(self, new_interval: int) -> None:
        self._growth_interval = new_interval

    def state_dict(self) -> dict[str, Any]:
        if not self._enabled:
            return {}
        settings = {name: getattr(self, f"_{name}") for name in _SETTINGS}
        return {"scale": self.get_scale(), **settings, "_growth_tracker": self._init_growth_tracker}

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        if not self._enabled:
            return
        if not state_dict:
            raise RuntimeError(
                "The source state dict is empty, possibly because it was saved from a disabled instance of "
                "GradScaler."
            )
        self._init_scale, self._init_growth_tracker = state_dict["scale"], state_dict["_growth_tracker"]
        vars(self).update({f"_{name}": state_dict[name] for name in _SETTINGS})
        if self._scale is not None:
            self._set_scale(self._init_scale)

    def __reduce__(self) -> tuple[Any, ...]:
        if not self._enabled:
            return GradScaler, (self._device, 1.0, 2.0, 0.5, 1, False)
        if self._per_optimizer_states:
            raise AssertionError(
                "A GradScaler instance may only be pickled at the beginning of an iteration, or at the end "
                "after scaler.update()."
            )
        *settings, tracker = self.state_dict().values()
        return GradScaler, (self._device, *settings), {"_init_growth_tracker": tracker}
