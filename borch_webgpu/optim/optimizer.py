"""The base of all optimisers: parameter groups, state, hooks and checkpoints."""

import copy
import functools
import warnings
from collections import OrderedDict, defaultdict, deque
from collections.abc import Callable, Iterable
from typing import Any

from .._core.calls import open_scopes, type_name
from .._hooks import RemovableHandle, add_hook
from .._scopes import keep_alive
from .._tensor import Tensor
from ..sparse._clearing import clear_grads

Group = dict[str, Any]
Params = Iterable[Tensor] | Iterable[Group] | Iterable[tuple[str, Tensor]]
ParamsT = Params
Hook = Callable[..., Any]

_HOOK_KINDS = ("step_pre", "step_post", "state_dict_pre", "state_dict_post", "load_pre", "load_post")


class _Required:
    def __repr__(self) -> str:
        return "<required parameter>"


required = _Required()
"""As a default, says that every parameter group must give this option."""


def _keep_all(value: Any, seen: set[int]) -> None:
    if isinstance(value, Tensor):
        if value._handle and not value._outlives_scopes:
            keep_alive(value)
    elif isinstance(value, (dict, list, tuple, set, deque)) and id(value) not in seen:
        seen.add(id(value))
        for item in value.values() if isinstance(value, dict) else value:
            _keep_all(item, seen)


def _supervised(step: Hook) -> Hook:
    """Runs the hooks around `step`, and lets what it stores outlive any open `torch.scope()`."""

    @functools.wraps(step)
    def supervised(self: "Optimizer", *args: Any, **keywords: Any) -> Any:
        state = vars(self)
        # A subclass's `step` may call its base's, which must not run the hooks again.
        if state.get("_stepping"):
            return step(self, *args, **keywords)
        hooks = state.get("_hooks") or defaultdict(dict)
        for hook in list(hooks["step_pre"].values()):
            if (changed := hook(self, (self, *args), keywords)) is not None:
                args, keywords = changed[0][1:], changed[1]
        state["_stepping"] = state["_opt_called"] = True
        try:
            result = step(self, *args, **keywords)
        finally:
            state["_stepping"] = False
            if open_scopes:
                _keep_all(state, set())
        for hook in list(hooks["step_post"].values()):
            hook(self, (self, *args), keywords)
        return result

    return supervised


def _loaded(value: Any, parameter: Tensor, key: Any = None) -> Any:
    """A copy of saved state, in the dtype of the parameter that it is for."""
    if isinstance(value, Tensor):
        follows = key != "step" and parameter.dtype.is_floating_point
        return keep_alive(value.detach().to(parameter.dtype if follows else value.dtype, copy=True))
    if isinstance(value, dict):
        return {name: _loaded(item, parameter, name) for name, item in value.items()}
    if isinstance(value, (list, tuple)):
        return type(value)(_loaded(item, parameter) for item in value)
    return value


class Optimizer:
    """Holds groups of parameters, each with its own options, and state for each parameter.

    A subclass passes its options as `defaults` and writes `step`.
    """

    def __init__(self, params: Params, defaults: Group) -> None:
        if isinstance(params, Tensor):
            raise TypeError(
                "params argument given to the optimizer should be an iterable of Tensors or dicts, "
                f"but got {params.type()}"
            )
        self.defaults = defaults
        self.state: defaultdict[Any, Any] = defaultdict(dict)
        self.param_groups: list[Group] = []
        self._hooks: dict[str, OrderedDict[int, Hook]] = {kind: OrderedDict() for kind in _HOOK_KINDS}
        groups: list[Any] = list(params)
        if not groups:
            raise ValueError("optimizer got an empty parameter list")
        for group in groups if isinstance(groups[0], dict) else [{"params": groups}]:
            self.add_param_group(group)

    def __init_subclass__(cls) -> None:
        if "step" in vars(cls):
            cls.step = _supervised(cls.step)  # type: ignore[method-assign]

    def __getstate__(self) -> dict[str, Any]:
        return {"defaults": self.defaults, "state": self.state, "param_groups": self.param_groups}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        vars(self).setdefault("_hooks", {kind: OrderedDict() for kind in _HOOK_KINDS})

    def __repr__(self) -> str:
        lines = [f"{type(self).__name__} ("]
        for index, group in enumerate(self.param_groups):
            lines += [""] * (index > 0) + [f"Parameter Group {index}"]
            lines += [f"    {key}: {group[key]}" for key in sorted(group) if key != "params"]
        return "\n".join([*lines, ")"])

    def step(self, closure: Callable[[], Any] | None = None) -> Any:
        """Updates the parameters. `closure` evaluates the loss afresh, and its result is returned."""
        raise NotImplementedError

    def zero_grad(self, set_to_none: bool = True) -> None:
        """Drops the parameters' gradients, or fills them with zeros."""
        for group in self.param_groups:
            clear_grads(group["params"], set_to_none)

    def add_param_group(self, param_group: Group) -> None:
        """Adds parameters, with options of their own. The others come from `defaults`."""
        if not isinstance(param_group, dict):
            raise TypeError(f"param_group must be a dict, but got {type(param_group)}")
        given = param_group["params"]
        if isinstance(given, set):
            raise TypeError(
                "optimizer parameters need to be organized in ordered collections, but the ordering of "
                "tensors in sets will change between runs. Please use a list instead."
            )
        items = [given] if isinstance(given, Tensor) else list(given)
        param_group["params"] = [item[1] if isinstance(item, tuple) else item for item in items]
        if names := [item[0] for item in items if isinstance(item, tuple)]:
            if len(names) != len(items):
                raise ValueError(
                    "all optimizer params should be with/without names. Some param names are missing"
                )
            param_group["param_names"] = names
        if self.param_groups and ("param_names" in param_group) != ("param_names" in self.param_groups[0]):
            raise ValueError("all optimizer param groups should be with/without names.")
        self._check_new(param_group["params"])
        for name, default in self.defaults.items():
            if param_group.setdefault(name, default) is required:
                raise ValueError(
                    f"parameter group didn't specify a value of required optimization parameter {name}"
                )
        self.param_groups.append(param_group)

    def _check_new(self, parameters: list[Tensor]) -> None:
        for parameter in parameters:
            if not isinstance(parameter, Tensor):
                raise TypeError(
                    f"optimizer can only optimize Tensors, but one of the params is {type_name(parameter)}"
                )
            if not (parameter.is_leaf or parameter.retains_grad):
                raise ValueError("can't optimize a non-leaf Tensor")
        distinct = set(map(id, parameters))
        if len(distinct) != len(parameters):
            warnings.warn("optimizer contains a parameter group with duplicate parameters", stacklevel=4)
        if not distinct.isdisjoint(map(id, self._parameters_in(self.param_groups))):
            raise ValueError("some parameters appear in more than one parameter group")

    @staticmethod
    def _parameters_in(groups: list[Group]) -> list[Any]:
        return [parameter for group in groups for parameter in group["params"]]

    @staticmethod
    def _group_tensors_by_device_and_dtype(
        tensorlistlist: list[list[Any]], with_indices: bool = False
    ) -> dict[Any, tuple[list[list[Any]], list[int]]]:
        """Splits parallel lists by the device and dtype of the first's tensors, for the `_foreach_` ops."""
        places = defaultdict(list)
        for place, tensor in enumerate(tensorlistlist[0]):
            places[tensor.device, tensor.dtype].append(place)
        return {
            kind: (
                [[tensors[place] for place in own if tensors] for tensors in tensorlistlist],
                own if with_indices else [],
            )
            for kind, own in places.items()
        }

    def state_dict(self) -> dict[str, Any]:
        """The state and the groups, with each parameter replaced by its number."""
        for hook in self._hooks["state_dict_pre"].values():
            hook(self)
        numbers: dict[int, int] = {}
        for number, parameter in enumerate(self._parameters_in(self.param_groups)):
            numbers.setdefault(id(parameter), number)
        saved = {
            "state": {
                numbers[id(key)] if isinstance(key, Tensor) else key: value
                for key, value in self.state.items()
            },
            "param_groups": [
                {key: value for key, value in group.items() if key != "params"}
                | {"params": [numbers[id(parameter)] for parameter in group["params"]]}
                for group in self.param_groups
            ],
        }
        return self._filtered("state_dict_post", saved)

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        """Takes over the options and state that `state_dict` saved, matching parameters by position."""
        saved = self._filtered("load_pre", dict(state_dict))
        groups = copy.deepcopy(saved["param_groups"])
        if len(groups) != len(self.param_groups):
            raise ValueError("loaded state dict has a different number of parameter groups")
        pairs = list(zip(groups, self.param_groups, strict=True))
        if any(len(group["params"]) != len(own["params"]) for group, own in pairs):
            raise ValueError(
                "loaded state dict contains a parameter group "
                "that doesn't match the size of optimizer's group"
            )
        owners = dict(zip(self._parameters_in(groups), self._parameters_in(self.param_groups), strict=True))
        state: defaultdict[Any, Any] = defaultdict(dict)
        for key, value in saved["state"].items():
            state[owners.get(key, key)] = _loaded(value, owners[key]) if key in owners else value
        for group, own in pairs:
            group["params"] = own["params"]
            if "param_names" in own:
                group.setdefault("param_names", own["param_names"])
        self.__setstate__({"state": state, "param_groups": groups})
        for hook in self._hooks["load_post"].values():
            hook(self)

    def _filtered(self, kind: str, saved: dict[str, Any]) -> dict[str, Any]:
        for hook in self._hooks[kind].values():
            if (replacement := hook(self, saved)) is not None:
                saved = replacement
        return saved

    def register_step_pre_hook(self, hook: Hook) -> RemovableHandle:
        """`hook(optimizer, args, kwargs)` runs before each step, and may return new `(args, kwargs)`."""
        return add_hook(self._hooks["step_pre"], hook)

    def register_step_post_hook(self, hook: Hook) -> RemovableHandle:
        """`hook(optimizer, args, kwargs)` runs after each step."""
        return add_hook(self._hooks["step_post"], hook)

    def register_state_dict_pre_hook(self, hook: Hook, prepend: bool = False) -> RemovableHandle:
        """`hook(optimizer)` runs before `state_dict`."""
        return add_hook(self._hooks["state_dict_pre"], hook, prepend=prepend)

    def register_state_dict_post_hook(self, hook: Hook, prepend: bool = False) -> RemovableHandle:
        """`hook(optimizer, state_dict)` runs after `state_dict`, and may return another."""
        return add_hook(self._hooks["state_dict_post"], hook, prepend=prepend)

    def register_load_state_dict_pre_hook(self, hook: Hook, prepend: bool = False) -> RemovableHandle:
        """`hook(optimizer, state_dict)` runs before `load_state_dict`, and may return another."""
        return add_hook(self._hooks["load_pre"], hook, prepend=prepend)

    def register_load_state_dict_post_hook(self, hook: Hook, prepend: bool = False) -> RemovableHandle:
        """`hook(optimizer)` runs after `load_state_dict`."""
        return add_hook(self._hooks["load_post"], hook, prepend=prepend)
