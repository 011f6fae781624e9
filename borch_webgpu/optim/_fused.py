"""The optimisers whose arithmetic is a rule in borch.ts: one call steps a whole parameter group."""

import functools
import itertools
import operator
from collections.abc import Callable
from typing import Any

from .._core.forwarding import runtime
from .._scopes import keep_alive
from .._tensor import Tensor
from ..autograd import enable_grad, no_grad
from ..sparse._clearing import involves_sparse
from ..sparse._tensor import SparseTensor
from .optimizer import Group, Optimizer, Params

_NON_NEGATIVE = {
    "lr": "learning rate",
    "eps": "epsilon value",
    **{
        name: f"{name} value"
        for name in (
            "momentum",
            "weight_decay",
            "lr_decay",
            "initial_accumulator_value",
            "momentum_decay",
            "alpha",
        )
    },
}


def check_options(options: Group) -> None:
    """Refuses the values that no optimiser takes."""
    if isinstance(options["lr"], Tensor) and options["lr"].numel() != 1:
        raise ValueError("Tensor lr must be 1-element")
    for name, label in _NON_NEGATIVE.items():
        value = options.get(name, 0)
        if not isinstance(value, tuple) and not value >= 0:
            raise ValueError(f"Invalid {label}: {value}")
    for index, beta in enumerate(options.get("betas", ())):
        if not 0 <= beta < 1:
            raise ValueError(f"Invalid beta parameter at index {index}: {beta}")
    if options.get("differentiable"):
        raise NotImplementedError(
            "differentiable=True is not supported: a step is one fused kernel, which autograd does not record"
        )


def evaluate(closure: Callable[[], Any] | None) -> Any:
    if closure is None:
        return None
    with enable_grad():
        return closure()


def options_from(arguments: dict[str, Any], names: str) -> Group:
    """A constructor's arguments, in the order in which PyTorch's checkpoints list them."""
    return {name: arguments[name] for name in names.split()}


@functools.cache
def _layout(rule: str) -> tuple[tuple[str, ...], tuple[str, ...]]:
    return runtime.describe_rule(rule)


def _slots_of(state: dict[Any, Any], parameters: list[Tensor], slots: tuple[str, ...]) -> list[Any]:
    """Each parameter's tensors, or None for those not made yet. No bytecode runs for each parameter."""
    owns = list(map(state.get, parameters, itertools.repeat({})))
    return list(zip(*[map(operator.methodcaller("get", slot), owns) for slot in slots], strict=True))


class FusedOptimizer(Optimizer):
    """`foreach`, `fused` and `capturable` choose among PyTorch's implementations, and change nothing here."""

    _rule: str

    def __init__(self, params: Params, defaults: Group) -> None:
        check_options(defaults)
        super().__init__(params, defaults)

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        # Checkpoints of older PyTorch lack the newer options, and count steps in plain numbers.
        for group in self.param_groups:
            for name, default in self.defaults.items():
                group.setdefault(name, default)
        for own in self.state.values():
            for name in ("step", "mu_product", "eta", "mu"):
                if isinstance(own.get(name), (int, float)):
                    own[name] = keep_alive(runtime.tensor(float(own[name])))

    def step(self, closure: Callable[[], Any] | None = None) -> Any:
        """Updates the parameters. `closure` evaluates the loss afresh, and its result is returned."""
        loss = evaluate(closure)
        settings, slots = _layout(self._rule)
        state = self.state
        for group in self.param_groups:
            parameters = self._after_sparse_updates(group) if SparseTensor.in_use else group["params"]
            states = _slots_of(state, parameters, slots) if state else ()
            made = runtime.step_group(self._rule, parameters, states, [group[name] for name in settings])
            for index, slot, tensor in made or ():
                state[parameters[index]][slots[slot]] = tensor
        return loss

    def _after_sparse_updates(self, group: Group) -> list[Tensor]:
        """Steps the parameters that the runtime cannot, and returns those that it can be given."""
        for parameter in filter(involves_sparse, group["params"]):
            with no_grad():
                self._update_sparse(
                    parameter, -parameter.grad if group["maximize"] else parameter.grad, group
                )
        return [one for one in group["params"] if one.grad is not None and not involves_sparse(one)]

    def _update_sparse(self, parameter: Tensor, grad: Any, group: Group) -> None:
        if self._rule == "adam":
            raise RuntimeError("Adam does not support sparse gradients, please consider SparseAdam instead")
        raise RuntimeError(f"{type(self).__name__} does not support sparse gradients")
