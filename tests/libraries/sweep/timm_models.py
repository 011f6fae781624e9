"""timm's families of architectures. Each is stood for by its smallest model, made shallow and narrow."""

import collections
import contextlib
import functools
import itertools
import re
import sys
from unittest import mock

import timm
import torch

from . import Trial

# NumPy draws the images, since the last bits of `randn` differ and a chaotic model would show that.
# With one image, PyTorch's CPU batch norm misreads the layout of some gradients, and is no oracle.
SOURCE = """
import timm
model = timm.create_model(name, num_classes=10, **settings)
inputs = {"x": torch.tensor(np.random.RandomState(0).randn(2, *size), dtype=torch.float32)}
"""
MOST_WEIGHTS = 90_000_000
MODELS_TRIED = 3
SIZES = [
    "zepto",
    "atto",
    "femto",
    "pico",
    "nano",
    "micro",
    "xxs",
    "xxtiny",
    "xxsmall",
    "tiny",
    "ti",
    "t",
    "xs",
    "xsmall",
    "mini",
    "small",
    "s",
    "medium",
    "m",
    "base",
    "b",
]
_DEPTHS = {"depth", "depths", "layers", "num_blocks", "stage_depths", "n_layers", "blocks", "block_config"}
_WIDTHS = {"embed_dim", "encoder_dim"}
# For those whose entry points do not show their sizes.
SETTINGS = {
    "deepseek_vit_412m": {"depth": 2},
    "mobilenetv5_300m": {"channel_multiplier": 0.125},
    "naflexvit_base_patch16_gap": {"depth": 2, "embed_dim": 192},
    "vgg11": {"mlp_ratio": 0.02},
}


def _smallest_first(name):
    words = re.findall(r"[a-z]+|\d+", name)[1:]
    size = min((SIZES.index(word) for word in words if word in SIZES), default=len(SIZES))
    return size + ("so" in words), [int(word) for word in words if word.isdigit()], name


@functools.cache
def _families():
    """The models of one of timm's modules whose names begin with one word. `tf_` and `test_` ones are families too."""
    found = collections.defaultdict(list)
    for module in timm.list_modules():
        for name in timm.list_models(module=module):
            stem = re.match(r"((tf|legacy|test)_)?[a-z]+(\d(?=_))?", name)[0]
            found[stem if stem == module else f"{module}/{stem}"].append(name)
    return {family: sorted(models, key=_smallest_first) for family, models in found.items()}


def names():
    return sorted(_families())


def _arguments_of(name):
    """What the model's entry point would pass to its class."""
    entry = timm.models.model_entrypoint(name)
    building = mock.patch.object(sys.modules[entry.__module__], "build_model_with_cfg", create=True)
    with building as build, contextlib.suppress(Exception), torch.device("meta"):
        entry()
    return build.call_args.kwargs if build.called else {}


def _shrinkings(name):
    """Two blocks a stage, since some alternate their kinds."""
    if name in SETTINGS:
        return [SETTINGS[name]]
    arguments, shallow, narrow = _arguments_of(name), {}, {}
    for key, value in arguments.items():
        if key in _DEPTHS and type(value) is int:
            shallow[key] = min(value, 2)
        elif key in _DEPTHS and isinstance(value, (list, tuple)) and all(type(one) is int for one in value):
            shallow[key] = tuple(min(one, 2) for one in value)
        elif key in _WIDTHS and type(value) is int and type(arguments.get("num_heads")) is int:
            narrow[key] = min(value, 16 * arguments["num_heads"])
    if isinstance(arguments.get("block_args"), list):
        shallow["depth_multiplier"] = 0.5
    return list({str(settings): settings for settings in (shallow | narrow, shallow, {})}.values())


def trials(family):
    for name in _families()[family][:MODELS_TRIED]:
        config = timm.models.get_pretrained_cfg(name)
        channels, *full = config.input_size if config else (3, 224, 224)
        for shrunk, side in itertools.product(_shrinkings(name), (64, 128, None)):
            size = (channels, *([side, side] if side else full))
            for settings in [shrunk | {"img_size": side}, shrunk] if side else [shrunk]:
                # A shrinking that does not suit an architecture fails in any number of ways.
                try:
                    with torch.device("meta"):
                        plan = timm.create_model(name, num_classes=10, **settings)
                except Exception:
                    continue
                if sum(one.numel() for one in plan.parameters()) > MOST_WEIGHTS:
                    break
                yield Trial(
                    SOURCE,
                    {"name": name, "settings": settings, "size": size},
                    f"{name} {settings} at {size[1]}",
                )
