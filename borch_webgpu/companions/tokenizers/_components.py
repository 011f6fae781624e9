"""What the parts of a tokenizer share: each is a dataclass whose fields are its entry in `tokenizer.json`."""

import base64
import dataclasses
import json
from collections.abc import Collection
from typing import Any, ClassVar, NoReturn, Self, dataclass_transform

from ._engine import call, engine, to_json

Config = dict[str, Any]
BEHAVIORS = ("removed", "isolated", "merged_with_previous", "merged_with_next", "contiguous")


class Regex:
    """A regular expression, in Oniguruma's syntax."""

    def __init__(self, pattern: str) -> None:
        call(engine().checkPattern, pattern)
        self._pattern = pattern

    def __repr__(self) -> str:
        return f"Regex({self._pattern!r})"


def refuse_python_components(*_: Any, **__: Any) -> NoReturn:
    raise NotImplementedError(
        "A tokenizer's parts cannot be written in Python here, since a JavaScript engine runs them. "
        "Build the part from the library's own, such as Split and Replace, or change the text beforehand."
    )


class NormalizedString:
    __init__ = refuse_python_components


class PreTokenizedString:
    __init__ = refuse_python_components


def chosen(name: str, value: str, choices: Collection[str]) -> str:
    if value not in choices:
        raise ValueError(f"Unknown `{name}`: `{value}`. Use one of {', '.join(f'`{c}`' for c in choices)}")
    return value


def check_character(value: str) -> None:
    if len(value) != 1:
        raise ValueError(f"expected a string of length 1, not {value!r}")


def camel_case(name: str) -> str:
    return name.title().replace("_", "")


def from_camel_case(name: str) -> str:
    return "".join(f"_{letter.lower()}" if letter.isupper() else letter for letter in name).lstrip("_")


class Edited:
    """Tokenizers share parts, so a change to any tells them all to set up their engines again."""

    edits = 0

    def __setattr__(self, name: str, value: Any) -> None:
        Edited.edits += not name.startswith("_")
        super().__setattr__(name, value)


def _stored(name: str, value: Any) -> Any:
    match name:
        case "pattern":
            return {"Regex": value._pattern} if isinstance(value, Regex) else {"String": value}
        case "behavior":
            return camel_case(value)
        case "precompiled_charsmap":
            return base64.b64encode(value).decode()
    return [part._config() for part in value] if isinstance(value, Parts) else value


def _loaded(name: str, value: Any) -> Any:
    match name:
        case "pattern":
            return Regex(value["Regex"]) if "Regex" in value else value["String"]
        case "behavior":
            return from_camel_case(value)
        case "precompiled_charsmap":
            return base64.b64decode(value)
    return value


@dataclass_transform(eq_default=False)
class Component(Edited):
    """A direct subclass is a family, such as the normalizers, and its own subclasses are the kinds."""

    _kinds: ClassVar[dict[str, Any]]
    _stored_as: ClassVar[dict[str, str]] = {}
    """The fields that have other names in the file."""

    custom = staticmethod(refuse_python_components)

    def __init_subclass__(cls, **options: Any) -> None:
        if Component in cls.__bases__:
            cls._kinds = {}
        elif cls.__module__.startswith("tokenizers."):
            dataclasses.dataclass(cls, eq=False)
            cls._kinds[cls.__name__] = cls

    @classmethod
    def _keys(cls: Any) -> dict[str, str]:
        return {field.name: cls._stored_as.get(field.name, field.name) for field in dataclasses.fields(cls)}

    def _config(self) -> Config:
        fields = {key: _stored(name, getattr(self, name)) for name, key in self._keys().items()}
        return {"type": type(self).__name__, **fields}

    @classmethod
    def _from_fields(cls, config: Config) -> Self:
        return cls(**{name: _loaded(name, config[key]) for name, key in cls._keys().items() if key in config})

    @classmethod
    def _load(cls, config: Config) -> Self:
        if config["type"] not in cls._kinds:
            raise ValueError(f"there is no {cls.__name__} of the type {config['type']}")
        return cls._kinds[config["type"]]._from_fields(config)

    def __getstate__(self) -> bytes:
        return to_json(self._config()).encode()

    def __setstate__(self, state: bytes) -> None:
        vars(self).update(vars(self._load(json.loads(state))))


class Parts(list[Any]):
    """The members of a `Sequence`."""


class Chain:
    """A family's `Sequence`, whose one field lists its members."""

    def __post_init__(self: Any) -> None:
        [name] = self._keys()
        family: Any = type(self).__bases__[-1]
        parts = (family._load(part) if isinstance(part, dict) else part for part in getattr(self, name))
        setattr(self, name, Parts(parts))
        if not all(isinstance(part, family) for part in self._parts):
            raise TypeError(f"Each member of this Sequence must be a {family.__name__}")

    @property
    def _parts(self: Any) -> Parts:
        return getattr(self, *self._keys())

    def __len__(self) -> int:
        return len(self._parts)

    def __bool__(self) -> bool:
        return True

    def __getitem__(self, index: int) -> Any:
        return self._parts[index]

    def __setitem__(self, index: int, part: Component) -> None:
        self._parts[index] = part
        Edited.edits += 1
