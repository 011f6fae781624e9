"""The package `_borch_ops`: what our modules and classes get from the runtime. They import it for mypy alone."""

import importlib
import inspect
import textwrap
from collections.abc import Iterable, Iterator
from dataclasses import replace

from .package import Declaration, Registry, import_torch
from .signatures import ACCEPTED, IMPORTS, Signature, definition, result_fields, signatures

# As in the runtime, the first overload that fits is taken, and `==` gives a tensor.
HEADER = f'# mypy: disable-error-code="overload-overlap, overload-cannot-match, override"\n{IMPORTS}'


def _class(heading: str, members: Iterable[str]) -> str:
    return f"class {heading}:\n" + textwrap.indent("\n".join(members), "    ")


class OpStubs:
    def __init__(self, registry: Registry) -> None:
        self.torch = import_torch(registry)
        self.forwarding = importlib.import_module("torch._core.forwarding")
        self.ops = {
            surface: {self.forwarding.snake_case(name): declared for name, declared in ops.items()}
            for surface, ops in registry.items()
        }

    def files(self) -> dict[str, str]:
        bodies = {
            "__init__": [],
            "tensor": [_class("TensorOps(handles.Handle)", self.tensor_members())],
            "runtime": [_class("RuntimeOps", self.runtime_members())],
            "return_types": self.result_classes(),
        }
        for surface, spelling in self.forwarding.SPELLINGS.items():
            if spelling.startswith("torch."):
                module = spelling.removesuffix(".{}")
                bodies[module.rpartition(".")[2]] = list(self.module_members(surface, module))
        return {f"_borch_ops/{name}.pyi": "\n".join([HEADER, *body, ""]) for name, body in bodies.items()}

    def result_name(self, declaration: Declaration) -> str:
        prefix = "linalg_" if declaration["surfaces"][0] == "linalg" else ""
        return prefix + self.forwarding.snake_case(declaration["name"])

    def overloads(self, declared: list[Declaration], is_method: bool = False) -> list[Signature]:
        return [one for each in declared for one in signatures(each, is_method, self.result_name)]

    def module_members(self, surface: str, module: str) -> Iterator[str]:
        """Its ops, but for those that its Python wraps, and the constants that it defines in bulk."""
        own = {
            name: value
            for name, value in vars(importlib.import_module(module)).items()
            if not (inspect.isfunction(value) and value.__code__.co_name == "forwarded")
        }
        for name, declared in self.ops[surface].items():
            if name not in own:
                yield definition(name, self.overloads(declared))
        if module == "torch":
            for name, value in self.torch._CONSTANTS_AND_TYPES.items():
                yield f"{name}: {'Any' if isinstance(value, type) else f'types.{type(value).__name__}'}"

    def tensor_members(self) -> Iterator[str]:
        for name, declared in self.ops["property"].items():
            yield "@property\n" + definition(name, self.overloads(declared, True), True)
        for name, declared in self.ops["Tensor"].items():
            overloads = self.overloads(declared, True)
            if name.endswith("_"):
                overloads = [replace(one, returns="Self") for one in overloads]
            yield definition(name, overloads, True)
        yield from self.operators()

    def operators(self) -> Iterator[str]:
        """Those that `install_operators` has given the class."""
        declared = {first["operator"]: first for first, *_ in self.ops["Tensor"].values()}
        for name, method in vars(self.torch.Tensor).items():
            if not inspect.isfunction(method) or method.__module__ != "torch._core.operators":
                continue
            operator = name.strip("_")
            declaration = declared.get(operator) or declared[operator.removeprefix("r")]
            returns = "Self" if declaration["name"].endswith("_") else "Tensor"
            if len(inspect.signature(method).parameters) == 1:
                yield f"def {name}(self) -> {returns}: ..."
                continue
            operand = declaration["parameters"][1]["type"]
            other = "object" if operator in ("eq", "ne") else ACCEPTED[operand]
            yield f"def {name}(self, other: {other}, /) -> {returns}: ..."

    def runtime_members(self) -> Iterator[str]:
        for name, declared in self.ops["runtime"].items():
            yield definition(name, self.overloads(declared)).replace("def ", "@staticmethod\ndef ", 1)

    def result_classes(self) -> list[str]:
        everything = (one for ops in self.ops.values() for declared in ops.values() for one in declared)
        fields = {self.result_name(one): result_fields(one) for one in everything if result_fields(one)}
        return [
            _class(f"{name}(NamedTuple)", (f"{field}: Tensor" for field in names))
            for name, names in fields.items()
        ]
