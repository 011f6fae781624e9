"""OpenAI's tiktoken, on the engine of `tokenizers`. Its encodings are those with GPT-2's vocabulary."""

from .core import Encoding
from .model import encoding_for_model, encoding_name_for_model
from .registry import get_encoding, list_encoding_names

__version__ = "0.14.0+borch"
