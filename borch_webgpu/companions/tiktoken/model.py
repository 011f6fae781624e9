"""Which of OpenAI's models has which encoding."""

import re

from .core import Encoding
from .registry import get_encoding

_GPT3 = "(ada|babbage|curie|davinci)"
_MODELS = {
    "gpt2": "gpt-?2",
    "r50k_base": f"{_GPT3}|text-(similarity-)?{_GPT3}-001"
    f"|text-search-{_GPT3}-doc-001|code-search-(ada|babbage)-code-001",
    "p50k_base": "text-davinci-00[23]|code-(davinci|cushman)-00[12]|(davinci|cushman)-codex",
    "p50k_edit": "(text|code)-davinci-edit-001",
    "o200k_harmony": "gpt-oss-.*",
    "o200k_base": r"(o1|o3|o4-mini|gpt-4\.1|gpt-4o)(-.*)?|(gpt-5|gpt-4\.5-|chatgpt-4o-|ft:gpt-4o).*",
    "cl100k_base": r"(gpt-4|gpt-3\.?5-turbo)(-.*)?|gpt-3\.5|(davinci|babbage)-002"
    r"|text-embedding-(ada-002|3-small|3-large)|ft:(gpt-4|gpt-3\.5-turbo|davinci-002|babbage-002).*",
}


def encoding_name_for_model(model_name: str) -> str:
    for name, models in _MODELS.items():
        if re.fullmatch(models, model_name):
            return name
    raise KeyError(
        f"Could not automatically map {model_name} to a tokeniser. Name one with `tiktoken.get_encoding`."
    )


def encoding_for_model(model_name: str) -> Encoding:
    return get_encoding(encoding_name_for_model(model_name))
