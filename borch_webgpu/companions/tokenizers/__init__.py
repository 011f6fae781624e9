"""Hugging Face's tokenizers, over the JavaScript engine by the same makers. Its answers are the Rust library's."""

from . import decoders, models, normalizers, pre_tokenizers, processors, trainers
from ._added import AddedToken
from ._components import NormalizedString, PreTokenizedString, Regex
from ._encoding import Encoding
from ._tokenizer import Tokenizer
from .implementations import BertWordPieceTokenizer, ByteLevelBPETokenizer
from .models import Token

__version__ = "0.23.3+borch"

# Pickles name these as the Rust library's do, so each opens the other's.
AddedToken.__module__ = Encoding.__module__ = Tokenizer.__module__ = __name__
