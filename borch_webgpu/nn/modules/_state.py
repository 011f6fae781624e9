"""A module's state as a flat dictionary: `state_dict` and `load_state_dict`."""

import weakref
from collections import OrderedDict
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from ..._core.calls import warn
from ..._tensor import Tensor
from ...autograd import no_grad
from ..parameter import Parameter, is_lazy

EXTRA_STATE = "_extra_state"


class IncompatibleKeys(NamedTuple):
    missing_keys: list[str]
    unexpected_keys: list[str]

    def __repr__(self) -> str:
        if not self.missing_keys and not self.unexpected_keys:
            return "<All keys matched successfully>"
        return f"_IncompatibleKeys(missing_keys={self.missing_keys}, unexpected_keys={self.unexpected_keys})"


class _WrappedHook:
    """A loading hook that may want its module first. The reference is weak, to avoid a cycle."""

    __module__ = "torch.nn.modules.module"

    def __init__(self, hook: Callable[..., Any], module: Any = None) -> None:
        self.__setstate__({"hook": hook, "module": module})

    def __call__(self, *args: Any) -> Any:
        return self.hook(self.module(), *args) if self.module else self.hook(*args)

    def __getstate__(self) -> dict[str, Any]:
        return {"hook": self.hook, "with_module": bool(self.module), "module": self.module and self.module()}

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.hook = state["hook"]
        self.module: Any = None if state.get("module") is None else weakref.ref(state["module"])


def get_extra_state(module: Any) -> Any:
    """A subclass defines this and `set_extra_state` to keep something besides tensors in its `state_dict`."""
    raise RuntimeError(f"{type(module).__name__} does not define get_extra_state()")


def set_extra_state(module: Any, state: Any) -> None:
    raise RuntimeError(f"{type(module).__name__} does not define set_extra_state()")


def _own_tensors(module: Any) -> dict[str, Any]:
    members = {**module._parameters, **module._buffers}
    left_out = module._non_persistent_buffers_set
    return {name: tensor for name, tensor in members.items() if tensor is not None and name not in left_out}


def save_own(module: Any, destination: dict[str, Any], prefix: str, keep_vars: bool) -> None:
    for name, tensor in _own_tensors(module).items():
        destination[prefix + name] = tensor if keep_vars or is_lazy(tensor) else tensor.detach()
    if type(module).get_extra_state is not get_extra_state:
        destination[prefix + EXTRA_STATE] = module.get_extra_state()


def collect(module: Any, destination: Any, prefix: str, keep_vars: bool) -> Any:
    if destination is None:
        destination = OrderedDict()
        destination._metadata = OrderedDict()
    metadata = {"version": module._version}
    if hasattr(destination, "_metadata"):
        destination._metadata[prefix[:-1]] = metadata
    for hook in module._state_dict_pre_hooks.values():
        hook(module, prefix, keep_vars)
    module._save_to_state_dict(destination, prefix, keep_vars)
    for name, child in module._modules.items():
        if child is not None:
            child.state_dict(destination=destination, prefix=f"{prefix}{name}.", keep_vars=keep_vars)
    for hook in module._state_dict_hooks.values():
        if (replacement := hook(module, destination, prefix, metadata)) is not None:
            destination = replacement
    return destination


def _load_tensor(module: Any, name: str, key: str, given: Any, assign: bool) -> str | None:
    """Loads one entry, or says why it cannot."""
    own = module._parameters[name] if name in module._parameters else module._buffers[name]
    if not isinstance(given, Tensor):
        return (
            f'While copying the parameter named "{key}", expected torch.Tensor or Tensor-like object '
            f"from checkpoint but received {type(given)}"
        )
    if is_lazy(own) and is_lazy(given):
        return None
    if not own.shape and given.shape == (1,):
        given = given[0]
    if given.shape != own.shape:
        return (
            f"size mismatch for {key}: copying a param with shape {given.shape} from checkpoint, "
            f"the shape in current model is {own.shape}."
        )
    if not assign:
        if own.is_meta and not given.is_meta:
            warn(
                f"for {key}: copying from a non-meta parameter in the checkpoint to a meta parameter in the "
                "current model, which is a no-op. (Did you mean to pass `assign=True`?)"
            )
        elif given.is_meta and not own.is_meta:
            return f'While copying the parameter named "{key}": Cannot copy out of meta tensor; no data!'
        own.copy_(given)
    elif isinstance(own, Parameter):
        parameter = given if isinstance(given, Parameter) else Parameter(given, own.requires_grad)
        setattr(module, name, parameter.requires_grad_(own.requires_grad))
    else:
        setattr(module, name, given)
    return None


def load_own(
    module: Any,
    state_dict: dict[str, Any],
    prefix: str,
    local_metadata: dict[str, Any],
    strict: bool,
    missing_keys: list[str],
    unexpected_keys: list[str],
    error_msgs: list[str],
) -> None:
    for hook in list(module._load_state_dict_pre_hooks.values()):
        hook(state_dict, prefix, local_metadata, strict, missing_keys, unexpected_keys, error_msgs)
    names = list(_own_tensors(module))
    if type(module).set_extra_state is not set_extra_state:
        names.append(EXTRA_STATE)
    assign = local_metadata.get("assign_to_params_buffers", False)
    with no_grad():
        for name in names:
            if (key := prefix + name) not in state_dict:
                missing_keys.extend([key] if strict else [])
            elif name == EXTRA_STATE:
                module.set_extra_state(state_dict[key])
            elif problem := _load_tensor(module, name, key, state_dict[key], assign):
                error_msgs.append(problem)
    for key in state_dict if strict else ():
        first, dot, _ = key.removeprefix(prefix).partition(".")
        if key.startswith(prefix) and first not in (module._modules if dot else names):
            unexpected_keys.append(key)


def _load_tree(
    module: Any,
    entries: dict[str, Any],
    prefix: str,
    metadata_of: Callable[[str], dict[str, Any]],
    keys: IncompatibleKeys,
    problems: list[str],
) -> None:
    module._load_from_state_dict(entries, prefix, metadata_of(prefix[:-1]), True, *keys, problems)
    for name, child in module._modules.items():
        if child is not None:
            below = f"{prefix}{name}."
            part = {key: value for key, value in entries.items() if key.startswith(below)}
            _load_tree(child, part, below, metadata_of, keys, problems)
    for hook in module._load_state_dict_post_hooks.values():
        hook(module, keys)


def load(root: Any, state_dict: Mapping[str, Any], strict: bool, assign: bool) -> IncompatibleKeys:
    if not isinstance(state_dict, Mapping):
        raise TypeError(f"Expected state_dict to be dict-like, got {type(state_dict)}.")
    keys, problems = IncompatibleKeys([], []), list[str]()
    metadata = getattr(state_dict, "_metadata", None) or {}
    extra = {"assign_to_params_buffers": True} if assign else {}
    _load_tree(root, dict(state_dict), "", lambda path: {**metadata.get(path, {}), **extra}, keys, problems)
    for label, found in (("Unexpected", keys.unexpected_keys), ("Missing", keys.missing_keys)):
        if strict and found:
            quoted = ", ".join(f'"{key}"' for key in found)
            problems.insert(0, f"{label} key(s) in state_dict: {quoted}. ")
    if problems:
        raise RuntimeError(
            "\n\t".join([f"Error(s) in loading state_dict for {type(root).__name__}:", *problems])
        )
    return keys
