"""The safetensors format: the length of a JSON header, the header, and then the tensors' bytes."""

from ._format import SafetensorError
from ._reading import safe_open

__version__ = "0.8.0+borch"
