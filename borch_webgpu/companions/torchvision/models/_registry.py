"""The functions that build models, and finding them by name."""

from collections.abc import Callable
from typing import Any

from torch import nn

from ._weights import IMAGENET_CLASSES, WeightsEnum

Builder = Callable[..., nn.Module]

_models: dict[str, tuple[Builder, type[WeightsEnum]]] = {}


def builder(name: str, known: type[WeightsEnum], make: Builder, *args: Any, **fixed: Any) -> Builder:
    """A function that calls `make(*args, **fixed)` with its own keywords, and loads weights if asked."""

    def build(
        pretrained: Any = False, progress: bool = True, *, weights: Any = None, **options: Any
    ) -> nn.Module:
        weights = weights or pretrained
        if not weights:
            return make(*args, **(fixed | options))
        if (classes := options.get("num_classes", IMAGENET_CLASSES)) != IMAGENET_CLASSES:
            raise ValueError(
                f"The parameter 'num_classes' expected value {IMAGENET_CLASSES} but got {classes} instead."
            )
        state = known.verify("IMAGENET1K_V1" if weights is True else weights).get_state_dict(progress)
        model = make(*args, **(fixed | options))
        model.load_state_dict(state)
        return model

    build.__name__ = build.__qualname__ = name
    build.__module__ = "torchvision.models"
    build.__doc__ = f"{name}, untrained unless `weights` is one of {known.__name__} or the name of one."
    _models[name] = build, known
    return build


def _entry(name: str) -> tuple[Builder, type[WeightsEnum]]:
    if name.lower() not in _models:
        raise ValueError(f"Unknown model {name}")
    return _models[name.lower()]


def list_models() -> list[str]:
    return sorted(_models)


def get_model_builder(name: str) -> Builder:
    return _entry(name)[0]


def get_model(name: str, **config: Any) -> nn.Module:
    return get_model_builder(name)(**config)


def get_model_weights(name: str | Builder) -> type[WeightsEnum]:
    return _entry(name if isinstance(name, str) else name.__name__)[1]


def get_weight(name: str) -> WeightsEnum:
    """The weights with a full name such as "ResNet18_Weights.DEFAULT"."""
    return get_model_weights(name.partition("_Weights.")[0]).verify(name)
