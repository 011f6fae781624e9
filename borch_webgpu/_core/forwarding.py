"""Finds an op in borch.ts by its Python name, and makes a function of it. Python has no list of ops."""

import functools
import json
import re
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from . import bridge
from .calls import invoke

SPELLINGS = {
    "torch": "torch.{}",
    "Tensor": "Tensor.{}",
    "property": "Tensor.{}",
    "F": "torch.nn.functional.{}",
    "linalg": "torch.linalg.{}",
    "fft": "torch.fft.{}",
    "special": "torch.special.{}",
}


def camel_case(name: str) -> str:
    return re.sub(r"(?<=[a-z\d]{2})_([a-z])|(?<=^[a-z])_([a-z])", lambda match: match[0][1].upper(), name)


def snake_case(name: str) -> str:
    return re.sub(
        r"(?<=[A-Za-z\d][a-z\d])[A-Z]|(?<=^[a-z])[A-Z](?=[a-z])", lambda match: f"_{match[0].lower()}", name
    )


def signature_text(name: str, declaration: dict[str, Any]) -> str:
    parts: list[str] = []
    for parameter in declaration["parameters"]:
        if parameter["keywordOnly"] and not any(part.startswith("*") for part in parts):
            parts.append("*")
        default = "" if parameter["defaultText"] is None else f"={parameter['defaultText']}"
        parts.append(f"*{parameter['name']}" if parameter["variadic"] else parameter["name"] + default)
    if declaration["hasOptions"]:
        parts.append("**options")
    return f"{name}({', '.join(parts)})"


def describe(name: str, declarations: list[dict[str, Any]]) -> str:
    return "\n\n".join(
        f"{signature_text(name, one)} -> {one['returns']}\n    {one['doc']}" for one in declarations
    )


def entry(surface: str, name: str) -> dict[str, Any]:
    """The op's number and declarations, or else the surfaces that do have it."""
    camel = camel_case(name)
    # `maskedFill` is JavaScript's spelling, and PyTorch would not know it.
    if name.startswith("__") or snake_case(camel) != name:
        return {"elsewhere": []}
    return json.loads(bridge.look_up(surface, camel))


def find(surface: str, name: str, *, asks: bool = True, known_as: Any = None) -> Callable[..., Any] | None:
    """The op as a function. Unless it `asks`, no `__torch_function__` hears of its calls.

    Those that do are told that `known_as` was called, if users reach the op through that function.
    """
    found = entry(surface, name)
    if "number" not in found:
        return None
    op = found["number"]

    def forwarded(*args: Any, **keywords: Any) -> Any:
        return invoke(op, args, keywords, public)

    public = (known_as or forwarded) if asks else None
    bridge.shorten(forwarded, op, asks=asks)
    forwarded.__name__ = forwarded.__qualname__ = name
    forwarded.__module__ = SPELLINGS.get(surface, "torch.{}").removesuffix(".{}").replace("Tensor", "torch")
    forwarded.__doc__ = describe(name, found["declarations"])
    text = signature_text("", found["declarations"][0]).replace("inf", "1e999")
    forwarded.__text_signature__ = text  # type: ignore[attr-defined]
    return forwarded


def missing(owner: str, surface: str, name: str) -> AttributeError:
    message = f"{owner} has no attribute '{name}'"
    if name.startswith("__"):
        return AttributeError(message)
    places = [
        SPELLINGS[other].format(name)
        for other in entry(surface, name).get("elsewhere", [])
        if other in SPELLINGS
    ]
    if not places:
        return AttributeError(f"{message}: borch.ts has no such name (it looked for `{camel_case(name)}`)")
    role = "a tensor method" if surface == "Tensor" else "a function of this module"
    return AttributeError(
        f"{message}: borch.ts has `{camel_case(name)}`, but not as {role}. Use {' or '.join(places)}"
    )


def names(surface: str) -> list[str]:
    return [snake_case(name) for name in json.loads(bridge.list_surface(surface))]


def forward_module(
    namespace: dict[str, Any], surface: str
) -> tuple[Callable[[str], Any], Callable[[], list[str]]]:
    """A module's `__getattr__` and `__dir__`. A function, once found, is cached in `namespace`."""

    def get(name: str) -> Any:
        if name == "__all__":
            return [public for public in listing() if not public.startswith("_")]
        function = find(surface, name)
        if function is None:
            raise missing(f"module '{namespace['__name__']}'", surface, name)
        namespace[name] = function
        return function

    def listing() -> list[str]:
        return sorted({*namespace, *names(surface)})

    return get, listing


class _Runtime:
    """The ops that borch.ts offers to this package alone: `runtime.set_data(...)`."""

    def __getattr__(self, name: str) -> Any:
        function = find("runtime", name, asks=False)
        if function is None:
            raise missing("the runtime", "runtime", name)
        setattr(self, name, function)
        return function


if TYPE_CHECKING:
    from _borch_ops.runtime import RuntimeOps

    runtime: RuntimeOps
else:
    runtime = _Runtime()


@functools.cache
def op_number(surface: str, name: str) -> int:
    return int(entry(surface, name)["number"])
