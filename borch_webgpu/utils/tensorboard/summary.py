"""Summaries: what an event says under a tag. `FileWriter.add_summary` takes them."""

import math
from collections.abc import Iterable
from typing import Any

from tensorboard._messages import DOUBLE, FLOAT, STRING, Message, encode

from ..._tensor import Tensor

_TEXT_SETTING, _NUMBER_SETTING, _SUCCESS = 1, 3, 1


def summary_of(tag: str, **fields: Any) -> Message:
    if not isinstance(tag, str):
        raise TypeError(f"A tag is a str, not {type(tag).__name__}")
    return {"value": [{"tag": tag, **fields}]}


def for_plugin(name: str, content: bytes | None = None) -> Message:
    return {"plugin_data": {"plugin_name": name, "content": content}}


def shape_of(sizes: Iterable[int]) -> Message:
    return {"dim": [{"size": size} for size in sizes]}


def _number(value: Any) -> float:
    if not hasattr(value, "shape"):
        if not isinstance(value, str) and not hasattr(value, "__float__"):
            raise NotImplementedError(f"Got {type(value)}, but numpy array or torch tensor are expected.")
        return float(value)
    if math.prod(value.shape) != 1:
        raise AssertionError(f"Tensor should contain one element, but has the shape {tuple(value.shape)}.")
    return float(value.item())


def scalar(
    name: str, tensor: Any, collections: Any = None, new_style: bool = False, double_precision: bool = False
) -> Message:
    if not new_style:
        return summary_of(name, simple_value=_number(tensor))
    dtype, field = (DOUBLE, "double_val") if double_precision else (FLOAT, "float_val")
    return summary_of(name, tensor={"dtype": dtype, field: [_number(tensor)]}, metadata=for_plugin("scalars"))


def text(tag: str, text: str) -> Message:
    tensor = {"dtype": STRING, "tensor_shape": shape_of([1]), "string_val": [text.encode()]}
    return summary_of(tag + "/text_summary", tensor=tensor, metadata=for_plugin("text"))


def histogram_raw(
    name: str,
    min: Any,
    max: Any,
    num: Any,
    sum: Any,
    sum_squares: Any,
    bucket_limits: Any,
    bucket_counts: Any,
) -> Message:
    if len(bucket_limits) != len(bucket_counts):
        raise ValueError("len(bucket_limits) != len(bucket_counts)")
    totals = {"min": min, "max": max, "num": num, "sum": sum, "sum_squares": sum_squares}
    return summary_of(name, histo={**totals, "bucket_limit": bucket_limits, "bucket": bucket_counts})


def _setting(value: Any) -> Message:
    if not isinstance(value, (int, float, str, Tensor)):
        raise ValueError("value should be one of int, float, str, bool, or torch.Tensor")
    return {"string": value} if isinstance(value, str) else {"number": _number(value)}


def hparams(
    hparam_dict: Any = None, metric_dict: Any = None, hparam_domain_discrete: Any = None
) -> tuple[Message, ...]:
    """Three summaries: the experiment's columns, this session's settings, and its end."""
    domains = hparam_domain_discrete or {}
    if not all(isinstance(given, dict) for given in (hparam_dict, metric_dict, domains)):
        raise TypeError("hparam_dict, metric_dict and hparam_domain_discrete should be dictionaries.")
    for name, choices in domains.items():
        kind = type(hparam_dict.get(name))
        if not isinstance(choices, list) or not all(isinstance(choice, kind) for choice in choices):
            raise TypeError(
                f"hparam_domain_discrete[{name}] should be a list of same type as hparam_dict[{name}]."
            )
    settings = {name: _setting(value) for name, value in hparam_dict.items() if value is not None}
    columns = [
        {
            "name": name,
            "type": _TEXT_SETTING if "string" in setting else _NUMBER_SETTING,
            "domain_discrete": {"values": map(_setting, domains[name])} if name in domains else None,
        }
        for name, setting in settings.items()
    ]
    metrics = [{"name": {"tag": tag}} for tag in metric_dict]
    values = [{"key": name, "value": setting} for name, setting in settings.items()]
    parts: dict[str, Message] = {
        "experiment": {"experiment": {"hparam_infos": columns, "metric_infos": metrics}},
        "session_start_info": {"start": {"hparams": values}},
        "session_end_info": {"end": {"status": _SUCCESS}},
    }
    return tuple(
        summary_of(f"_hparams_/{tag}", metadata=for_plugin("hparams", encode("HParams", content)))
        for tag, content in parts.items()
    )


def _chart(title: str, kind: str, tags: list[str]) -> Message:
    if kind != "Margin":
        return {"title": title, "multiline": {"tag": tags}}
    if len(tags) != 3:
        raise AssertionError(f"Expected 3 tags, got {len(tags)}.")
    return {"title": title, "margin": {"series": [dict(zip(("value", "lower", "upper"), tags, strict=True))]}}


def custom_scalars(layout: dict[str, dict[str, Any]]) -> Message:
    categories = [
        {"title": name, "chart": [_chart(title, *chart) for title, chart in charts.items()]}
        for name, charts in layout.items()
    ]
    tensor = {"dtype": STRING, "tensor_shape": {}, "string_val": [encode("Layout", {"category": categories})]}
    return summary_of("custom_scalars__config__", tensor=tensor, metadata=for_plugin("custom_scalars"))
