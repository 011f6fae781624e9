"""An op's declarations as Python signatures. `borch_ts/dispatch/bind.ts` has the rules that they follow."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

from .package import Declaration

# `torch.int` and `Tensor.float` hide the built-in types in the stubs that define them.
INT, FLOAT, BOOL, STR = (f"builtins.{name}" for name in ("int", "float", "bool", "str"))
IMPORTS = """\
import builtins
from collections.abc import Sequence
from typing import Any, Literal, NamedTuple, Self, overload

from borch_webgpu._core import handles, types
from borch_webgpu._tensor import Tensor
from borch_webgpu.random import Generator

from . import return_types
"""
ACCEPTED = {
    "Tensor": "Tensor",
    "Operand": "Tensor | builtins.complex",
    "Scalar": FLOAT,
    "int": INT,
    "float": FLOAT,
    "bool": BOOL,
    "str": STR,
    "dtype": "types.dtype | builtins.type[builtins.complex]",
    "device": f"types.device | {STR} | {INT}",
    "int[]": f"{INT} | Sequence[{INT}]",
    "Size": f"Sequence[{INT}]",
    "float[]": f"{FLOAT} | Sequence[{FLOAT}]",
    "Tensor[]": "Sequence[Tensor]",
    "Tensor?[]": "Sequence[Tensor | None]",
    "Generator": "Generator",
    "Callback": "handles.Lent",
    "Memory": "handles.Memory",
    "any": "Any",
}
RETURNED = {
    **{name: ACCEPTED[name] for name in ("Tensor", "int", "float", "bool", "str", "any")},
    "Scalar": "Any",
    "None": "None",
    "dtype": "types.dtype",
    "device": "types.device",
    "Size": "types.Size",
    "int[]": f"tuple[{INT}, ...]",
    "Tensor[]": "tuple[Tensor, ...]",
    "Tensor?[]": "tuple[Tensor | None, ...]",
    "Generator": "handles.Handle",
}
OPTIONS = {
    "device": f"{ACCEPTED['device']} | None",
    "requires_grad": BOOL,
    "layout": "types.layout | None",
    "pin_memory": BOOL,
    "memory_format": "types.memory_format | None",
    "non_blocking": BOOL,
}


@dataclass(frozen=True)
class Parameter:
    name: str
    annotation: str
    default: str | None = None
    keyword_only: bool = False
    starred: bool = False

    def __str__(self) -> str:
        default = "" if self.default is None else f" = {self.default}"
        return f"{'*' * self.starred}{self.name}: {self.annotation}{default}"


@dataclass(frozen=True)
class Signature:
    parameters: tuple[Parameter, ...]
    returns: str
    doc: str

    def with_parameter(self, place: int, parameter: Parameter) -> "Signature":
        return replace(self, parameters=(*self.parameters[:place], parameter, *self.parameters[place + 1 :]))

    def text(self, name: str, is_method: bool) -> str:
        parts = ["self"] if is_method else []
        for parameter in self.parameters[is_method:]:
            if parameter.keyword_only and not any(part.startswith("*") for part in parts):
                parts.append("*")
            parts.append(str(parameter))
        return f"def {name}({', '.join(parts)}) -> {self.returns}:\n    {self.doc!r}"


def result_fields(declaration: Declaration) -> list[str]:
    """Those of a result that reads like `(values, indices)`, and none for any other."""
    returns = declaration["returns"]
    return returns.strip("()").split(", ") if returns.startswith("(") else []


def _returned(declaration: Declaration, result_name: Callable[[Declaration], str]) -> str:
    if result_fields(declaration):
        return f"return_types.{result_name(declaration)}"
    name = declaration["returns"]
    return f"{RETURNED[name[:-1]]} | None" if name.endswith("?") else RETURNED[name]


def _parameter(declared: Declaration, is_internal: bool) -> Parameter:
    name, default = declared["name"], declared["defaultText"]
    annotation = ACCEPTED[declared["type"]] + " | None" * declared["nullable"]
    # Constants reach the runtime as their names, which only this package may pass in their place.
    if name == "memory_format":
        annotation = OPTIONS[name]
    elif declared["type"] == "dtype" and is_internal:
        annotation += f" | {STR}"
    return Parameter(
        name, annotation, "..." if default and "inf" in default else default, declared["keywordOnly"]
    )


def _keywords_of_every_op(declaration: Declaration, is_method: bool) -> Iterator[Parameter]:
    shared = dict(OPTIONS) if declaration["hasOptions"] else {}
    if not is_method and declaration["surfaces"][0] not in ("Tensor", "runtime"):
        shared["out"] = "Tensor | None" if declaration["returns"] == "Tensor" else "Any"
    for name, annotation in shared.items():
        if all(declared["name"] != name for declared in declaration["parameters"]):
            yield Parameter(name, annotation, "...", keyword_only=True)


def signatures(
    declaration: Declaration, is_method: bool, result_name: Callable[[Declaration], str]
) -> Iterator[Signature]:
    """One, or two where Python needs them to say what the declaration says."""
    declared = declaration["parameters"]
    own = (_parameter(one, declaration["surfaces"] == ["runtime"]) for one in declared)
    parameters = (*own, *_keywords_of_every_op(declaration, is_method))
    plain = Signature(parameters, _returned(declaration, result_name), declaration["doc"])
    for place, (one, parameter) in enumerate(zip(declared, parameters, strict=False)):
        if one["variadic"]:
            item = ACCEPTED[one["type"].removesuffix("[]")]
            yield plain
            yield plain.with_parameter(place, Parameter(parameter.name, item, starred=True))
            return
        # With it a pool gives a pair, which its schema has no way to say.
        if one["name"] == "return_indices" and plain.returns == "Tensor":
            yield plain.with_parameter(place, replace(parameter, annotation="Literal[False]"))
            yield replace(plain, returns="Any")
            return
    yield plain


def definition(name: str, overloads: list[Signature], is_method: bool = False) -> str:
    decorator = "@overload\n" if len(overloads) > 1 else ""
    return "\n".join(decorator + one.text(name, is_method) for one in overloads)
