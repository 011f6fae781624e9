"""The safetensors format: the length of a JSON header, the header, and then the tensors' bytes."""

from ._format import SafetensorError, safe_open

__version__ = "0.7.0+borch"
